"""Where should a bird forage, when richer patches are riskier and it must outlive the season?

The patch-choice model of Mangel and Clark (1988), with which Frankenhuis, Panchanathan and Barto
(2019) introduce dynamic programming and reinforcement learning. `bird_day` has the rule of a day.
"""

from collections.abc import Mapping
from typing import Any, ClassVar

import numpy as np
from gymnasium import spaces

from ecoenvs import kit
from ecoenvs.envs.bird_foraging.bird import (
    Bird,
    body_index,
    describe_body,
    forage,
    forage_outcomes,
    hatch,
    observe_body,
)
from ecoenvs.envs.bird_foraging.rules import find_meal
from ecoenvs.envs.bird_foraging.tables import Food, meal_tables
from ecoenvs.kit import Row, kernel
from ecoenvs.learners.solver.induction import Optimal


@kernel
def step(world: Row) -> None:
    bird, patch = world.params, np.uint64(world.action[0])
    meal = find_meal(world.rng, bird.meal_chances[patch])
    forage(world, world.action[0], bird.meals[patch, np.uint64(meal)], 0.0)


@kernel
def outcomes(world: Row, patch: int, out: np.ndarray) -> None:
    bird = world.params
    for meal in range(bird.meals.shape[1]):
        setting = bird.meal_chances[patch, meal], 1, 0
        forage_outcomes(world, patch, bird.meals[patch, meal], 0.0, setting, out)


class BirdForaging(Bird):
    """Each day the bird sees its reserves and the date, and picks a patch."""

    keys: ClassVar[Mapping[str, int]] = {"left": 0, "down": 1, "right": 2}
    by_patch: ClassVar[tuple[str, ...]] = ("food_chance", "food")

    food_chance: tuple[kit.Chance, ...] = (0.0, 0.4, 0.6)
    """The chance of finding food in each patch."""
    food: tuple[Food, ...] = (0, 3, 5)
    """How much is found in each patch: an amount, or chances by amount, as `{2: 0.5, 4: 0.5}`."""

    def params(self) -> dict[str, Any]:
        meals, chances = meal_tables((self.food_chance, self.food))
        return super().params() | {
            "meals": kit.Shared(meals),
            "meal_chances": kit.Shared(chances[0]),
        }

    def action_names(self) -> tuple[str, ...]:
        return tuple(f"patch {patch}" for patch in range(self.patches))

    def observation_space(self) -> spaces.Box:
        return spaces.Box(0, 1, (2,), np.float32)

    def trait_ranges(self) -> dict[str, tuple[int, int]]:
        return {"meals": (0, 1_000_000)}

    def rules(self) -> kit.Rules:
        return kit.Rules(
            hatch, step, observe_body, describe_body, state_index=body_index, outcomes=outcomes
        )

    def problem(self) -> kit.Problem:
        return self.season(self.start)

    def policies(self) -> Mapping[str, kit.Policy]:
        return {"reference": Optimal()}

    def picture(self, world: Row) -> np.ndarray:
        from ecoenvs.envs.bird_foraging.render import draw

        return draw(world, world.params.meal_chances)
