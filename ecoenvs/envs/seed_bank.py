"""SeedBank-v0: Cohen's model of bet-hedging."""

from collections.abc import Mapping
from typing import Annotated, ClassVar

import numpy as np

from ecoenvs import kit
from ecoenvs.kit import Field, Row, bounded, chance, kernel, uniform

WAIT, GERMINATE, UNDECIDED = range(3)  # the first two are the actions
MOST_SHOWN = 60  # seeds, in the picture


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
        new_seeds = share * params.seed_yield * world.good_year
        world.reward[0] = new_seeds + (1 - share) * params.survival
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
def draw_rounding(mind: Row) -> None:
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
    """The share of seeds that germinate."""

    def memory(self, model: kit.Model) -> kit.Fields:
        return {"owed": 0.0}

    def behaviour(self, model: kit.Model) -> kit.Behaviour:
        return kit.Behaviour(sow, draw_rounding)


class SeedBank(kit.Model):
    """What share of a plant's seeds should germinate, if the year may be a bad one?

    Cohen's (1966) model. Years multiply, so the policy with the best mean return dies out.

    Observation: the shares of seeds that wait, germinate and are undecided. The year is hidden.
    Actions: the next seed waits or germinates.
    Reward: after the last seed, the factor by which the lineage grows in this year.
    Episode: one year. It terminates when every seed is decided.
    """

    actions = ("wait", "germinate")
    keys: ClassVar[Mapping[str, int]] = {"down": WAIT, "up": GERMINATE}

    seeds: Annotated[int, Field(ge=1, le=1_000_000)] = 20
    """How many seeds the plant has. Each takes one step."""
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

    def observation_space(self) -> kit.Box:
        return kit.Box(0, 1, (3,), np.float32)

    def policies(self) -> Mapping[str, kit.Policy]:
        hedger = Hedger(germination=self.best_germination())
        return {"reference": hedger, "all-at-once": Hedger(germination=1)}

    def picture(self, world: Row) -> np.ndarray:
        from ecoenvs.display.canvas import BERRY, LEAF, PAPER, SOIL, SUN, Canvas, pygame

        is_over, waiting = world.decided == self.seeds, world.decided - world.germinated
        year = "a good year" if world.good_year else "a bad year"
        score = f"{world.germinated:,} germinated, {waiting:,} waiting"
        canvas = Canvas(year if is_over else "the year is unknown", score)
        canvas.fill(SOIL, (0, 150, *canvas.size))
        shown = min(self.seeds, MOST_SHOWN)
        for place, slot in enumerate(canvas.slots(shown, 150, 0)):
            x, size, seed = slot.centerx, min(slot.width / 2, 12), place * self.seeds / shown
            if seed < world.germinated:
                colour, top = (BERRY, 120) if is_over and not world.good_year else (LEAF, 90)
                pygame.draw.line(canvas, colour, (x, 160), (x, top), 3)
                for left in (x - size, x):
                    pygame.draw.ellipse(canvas, colour, (left, top - size / 2, size + 1, size))
            depth = 205 if world.germinated <= seed < world.decided else 163
            canvas.disc(SUN if seed < world.decided else PAPER, (x, depth), size / 2 + 1)
        return canvas.to_array()
