"""SeedBank-v0: what share of a plant's seeds should germinate, if the year may be a bad one?

Cohen's (1966) model of bet-hedging. An episode is one year, and its return is the growth of the
lineage in that year. Years multiply, so the policy with the best mean return dies out.
"""

from collections.abc import Mapping
from typing import Annotated, ClassVar

import numpy as np
from gymnasium import spaces
from pydantic import Field

from ecoenvs import kit
from ecoenvs.kit import Row, bounded, chance, kernel, uniform

WAIT, GERMINATE, UNDECIDED = range(3)  # the first two are the actions


@kernel
def reset(world: Row) -> None:
    world.good_year = chance(world.rng, world.params.good_years)
    world.decided = world.germinated = 0


@kernel
def step(world: Row) -> None:
    params = world.params
    world.decided += 1
    world.germinated += world.action[0] == GERMINATE
    if world.decided == params.seeds:
        share = world.germinated / params.seeds
        world.reward[0] = (
            share * params.seed_yield * world.good_year + (1 - share) * params.survival
        )
        world.terminated[0] = True


@kernel
def observe(world: Row, agent: int, out: np.ndarray) -> None:
    seeds = np.float32(world.params.seeds)
    out[WAIT] = np.float32(world.decided - world.germinated) / seeds
    out[GERMINATE] = np.float32(world.germinated) / seeds
    out[UNDECIDED] = np.float32(world.params.seeds - world.decided) / seeds


@kernel
def describe(world: Row, agent: int, info: Row) -> None:
    info.germinated = world.germinated


@kernel
def shuffle(mind: Row) -> None:
    mind.owed = uniform(mind.rng)


@kernel
def sow(mind: Row, seen: np.ndarray) -> int:
    mind.owed += mind.params.germination
    germinates = mind.owed >= 1
    mind.owed -= germinates
    return int(germinates)


class Hedger(kit.Policy):
    """Germinates a share of its seeds, rounded up or down at random to a whole number."""

    germination: kit.Chance = 0.5

    def memory(self, model: kit.Model) -> kit.Fields:
        return {"owed": 0.0}

    def behaviour(self, model: kit.Model) -> kit.Behaviour:
        return kit.Behaviour(sow, shuffle)


class SeedBank(kit.Model):
    """Each step settles one seed, before anything is known of the year."""

    actions = ("wait", "germinate")
    keys: ClassVar[Mapping[str, int]] = {"down": WAIT, "up": GERMINATE}

    seeds: Annotated[int, Field(ge=1, le=1_000_000)] = 20
    good_years: kit.Chance = 0.5
    """The chance of a good year. In a bad one, every seedling dies."""
    seed_yield: Annotated[float, Field(ge=0, le=1e9)] = 5.0
    """The seeds that a seedling sets in a good year."""
    survival: kit.Chance = 0.9
    """The share of waiting seeds that last the year."""

    def best_germination(self) -> float:
        """The share with the highest geometric mean growth."""
        gain = self.good_years * self.seed_yield - self.survival
        return gain / (self.seed_yield - self.survival) if gain > 0 else 0.0

    def rules(self) -> kit.Rules:
        return kit.Rules(reset, step, observe, describe)

    def state(self) -> kit.Fields:
        seeds = bounded(0, 0, self.seeds)
        return {"good_year": False, "decided": seeds, "germinated": seeds}

    def rebuild(self, worlds: kit.State) -> None:
        super().rebuild(worlds)
        if (worlds["germinated"] > worlds["decided"]).any():
            raise ValueError("more of its seeds have germinated than have been decided")
        if ((worlds["decided"] == self.seeds) & ~worlds["over"]).any():
            raise ValueError("its episode goes on, though every seed has been decided")

    def info(self) -> kit.Fields:
        return {"germinated": 0}

    def observation_space(self) -> spaces.Box:
        return spaces.Box(0, 1, (3,), np.float32)

    def policies(self) -> Mapping[str, kit.Policy]:
        hedger = Hedger(germination=self.best_germination())
        return {"reference": hedger, "all-at-once": Hedger(germination=1)}

    def picture(self, world: Row) -> np.ndarray:
        from ecoenvs.display.boards import draw_seeds

        return draw_seeds(world)
