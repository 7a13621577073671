"""BirdForaging-v0: its parameters and spaces. `rules` has its equation."""

from collections.abc import Mapping
from typing import Any, ClassVar

import numpy as np

from ecoenvs import kit
from ecoenvs.envs.bird_foraging.bird import Bird, body_index, describe_body, observe_body
from ecoenvs.envs.bird_foraging.rules import outcomes, reset, step
from ecoenvs.envs.bird_foraging.tables import Food, meal_tables
from ecoenvs.learners.solver.induction import Optimal


class BirdForaging(Bird):
    """Where should a bird forage, when richer patches are riskier and it must outlive the season?

    The model of Mangel and Clark (1988), as used by Frankenhuis, Panchanathan and Barto (2019).

    Observation: reserves as a share of `capacity`, and the day as a share of `days`.
    Actions: the patch in which to spend the day.
    Reward: `terminal_fitness` for surviving the last day, and otherwise 0.
    Episode: it terminates when the bird starves, is eaten or outlives the season.
    """

    keys: ClassVar[Mapping[str, int]] = {"left": 0, "down": 1, "right": 2}
    by_patch: ClassVar[tuple[str, ...]] = ("food_chance", "food")

    food_chance: tuple[kit.Chance, ...] = (0.0, 0.4, 0.6)
    """The chance of finding food in a day, in each patch. Its length is the number of patches."""
    food: tuple[Food, ...] = (0, 3, 5)
    """The units found in each patch: an amount, or chances by amount, as `{2: 0.5, 4: 0.5}`."""

    def params(self) -> dict[str, Any]:
        meals, chances = meal_tables((self.food_chance, self.food))
        return super().params() | {
            "meals": kit.Shared(meals),
            "meal_chances": kit.Shared(chances[0]),
        }

    def observation_space(self) -> kit.Box:
        return kit.Box(0, 1, (2,), np.float32)

    def trait_ranges(self) -> dict[str, tuple[int, int]]:
        return {"meals": (0, 1_000_000)}

    def rules(self) -> kit.Rules:
        return kit.Rules(
            reset, step, observe_body, describe_body, state_index=body_index, outcomes=outcomes
        )

    def problem(self) -> kit.Problem:
        return self.season(self.start)

    def policies(self) -> Mapping[str, kit.Policy]:
        return {"reference": Optimal()}

    def picture(self, world: kit.Row) -> np.ndarray:
        from ecoenvs.envs.bird_foraging.render import draw

        return draw(world, world.params.meal_chances)
