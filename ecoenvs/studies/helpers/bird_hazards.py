"""The foraging bird with as many more state variables as one likes, to show what they cost.

Each kind of predator is scarce, usual or common. Every night one kind, chosen at random, takes a
new level at random. The risk in every patch is in proportion to their mean level, from half the
usual risk to one and a half times.
"""

from typing import Annotated, Any

import numpy as np
from gymnasium import spaces
from pydantic import Field

from ecoenvs.envs.bird_foraging.bird import body_index, observe_body, unscale
from ecoenvs.envs.bird_foraging.env import BirdForaging
from ecoenvs.envs.bird_foraging.rules import Day, day_outcomes, forage, today
from ecoenvs.envs.bird_foraging.rules import reset as reset_body
from ecoenvs.envs.bird_foraging.tables import find_meal
from ecoenvs.kit import Fields, Problem, Row, Rules, bounded, integer, kernel

LEVELS = 3  # `world.predators` holds the level of every kind, as the digits of a number


@kernel
def with_level(predators: int, kind: int, level: int) -> int:
    place = LEVELS**kind
    return predators + (level - predators // place % LEVELS) * place


@kernel
def risky_day(world: Row, patch: int) -> Day:
    bird, digits, total = world.params, world.predators, 0
    for _ in range(bird.kinds):
        digits, total = digits // LEVELS, total + digits % LEVELS
    danger = 0.5 + total / (bird.kinds * (LEVELS - 1))
    reserves, predation, cost, critical, capacity = today(world, patch, 0.0)
    return reserves, min(1.0, predation * danger), cost, critical, capacity


@kernel
def reset(world: Row) -> None:
    reset_body(world)
    world.predators = integer(world.rng, world.params.mixes)


@kernel
def step(world: Row) -> None:
    bird, patch, rng = world.params, world.action[0], world.rng
    meal = find_meal(rng, bird.meal_chances[patch])
    forage(world, patch, bird.meals[patch, meal], risky_day(world, patch))
    world.predators = with_level(world.predators, integer(rng, bird.kinds), integer(rng, LEVELS))


@kernel
def outcomes(world: Row, patch: int, out: np.ndarray) -> None:
    bird, day = world.params, risky_day(world, patch)
    for kind in range(bird.kinds):
        for level in range(LEVELS):
            joint = 1 / (bird.kinds * LEVELS), bird.mixes, with_level(world.predators, kind, level)
            day_outcomes(day, bird.meals[patch], bird.meal_chances[patch], joint, out)


@kernel
def observe(world: Row, agent: int, out: np.ndarray) -> None:
    observe_body(world, agent, out)
    out[2] = world.predators / world.params.mixes


@kernel
def state_index(bird: Row, observation: np.ndarray) -> int:
    if not bird.attentive:
        return body_index(bird, observation)
    return body_index(bird, observation) * bird.mixes + unscale(observation[2], bird.mixes)


class BirdAmongPredators(BirdForaging):
    kinds: Annotated[int, Field(ge=1, le=12)] = 1
    """How many kinds of predator there are. Each is one more state variable."""
    attentive: bool = True
    """Whether a table has rows for each mix of predators, or only for reserves and day."""

    @property
    def mixes(self) -> int:
        return LEVELS**self.kinds

    def params(self) -> dict[str, Any]:
        own = {"kinds": self.kinds, "mixes": self.mixes, "attentive": self.attentive}
        return super().params() | own

    def state(self) -> Fields:
        return {**super().state(), "predators": bounded(0, 0, self.mixes - 1)}

    def observation_space(self) -> spaces.Box:
        return spaces.Box(0, 1, (3,), np.float32)

    def state_count(self) -> int:
        return super().state_count() * (self.mixes if self.attentive else 1)

    def rules(self) -> Rules:
        describe = super().rules().describe
        return Rules(reset, step, observe, describe, state_index=state_index, outcomes=outcomes)

    def problem(self) -> Problem:
        first = range(self.start * self.mixes, (self.start + 1) * self.mixes)
        return self.season(dict.fromkeys(first, 1 / self.mixes), predators=self.mixes)
