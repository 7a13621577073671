"""What the bird models share: a season, a body, and patches that differ in risk and cost."""

from typing import Annotated, Any, ClassVar, Self

import numpy as np
from pydantic import Field, model_validator

from ecoenvs import kit
from ecoenvs.envs.bird_foraging.rules import ALIVE, EATEN, STARVED
from ecoenvs.envs.bird_foraging.tables import LARGEST, MOST_PATCHES, Amount, tabulate, three_axes
from ecoenvs.kit import Row, bounded, kernel

TABLES = ("predation", "cost", "terminal_fitness")


@kernel
def observe_body(world: Row, agent: int, out: np.ndarray) -> None:
    out[0] = world.reserves / world.params.capacity
    out[1] = world.t / world.params.days


@kernel
def describe_body(world: Row, agent: int, info: Row) -> None:
    info.reserves = world.reserves
    info.starved, info.eaten = world.fate == STARVED, world.fate == EATEN


@kernel
def unscale(share: float, of: int) -> int:
    """The whole number that an observation gives as a share of the largest."""
    return int(share * of + 0.5)


@kernel
def body_index(bird: Row, observation: np.ndarray) -> int:
    day, reserves = unscale(observation[1], bird.days), unscale(observation[0], bird.capacity)
    return day * (bird.capacity + 1) + reserves


def check_season(worlds: kit.State, steps: int) -> None:
    """Refuse stored worlds that have missed the end of the season, and so would never end."""
    if (worlds["t"] > steps - ~worlds["over"]).any():
        raise ValueError(f"its 't' is past the end of a season of {steps:,} steps")


class Bird(kit.Solvable):
    """A bird that must outlive a season. The defaults are those of Mangel and Clark (1988)."""

    render_fps: ClassVar[int] = 3
    by_patch: ClassVar[tuple[str, ...]]
    """The fields that say what food each patch has."""

    days: Annotated[int, Field(ge=1, le=LARGEST)] = 19
    """The length of the season, in days. The bird makes one choice a day."""
    capacity: Annotated[int, Field(ge=1, le=LARGEST)] = 10
    """The most reserves that the bird can carry, in units of food."""
    critical: Amount = 3
    """It starves if its reserves fall to this many units."""
    start: Amount = 10
    """Its reserves on the first day, in units of food."""
    predation: Any = (0.0, 0.004, 0.02)
    """The chance of being eaten in a day: a number, an array by `[patch]`, `[patch, reserves]` or
    `[patch, reserves, day]`, or a function of all three."""
    cost: Any = 1.0
    """The reserves used in a day, in the same forms. A fraction is the chance of one unit more."""
    terminal_fitness: Any = 1.0
    """The reward for surviving: a number, an array by `[reserves]`, or a function of reserves."""

    @property
    def patches(self) -> int:
        return len(getattr(self, self.by_patch[0]))

    @model_validator(mode="after")
    def _check_and_tabulate(self) -> Self:
        if not self.critical < self.start <= self.capacity:
            raise ValueError(
                f"start = {self.start} must be above critical = {self.critical} "
                f"and no more than capacity = {self.capacity}"
            )
        lengths = {name: len(getattr(self, name)) for name in self.by_patch}
        if len(set(lengths.values())) > 1 or not 1 <= self.patches <= MOST_PATCHES:
            raise ValueError(
                f"lists by patch must have the same length, from 1 to {MOST_PATCHES:,}, but "
                + ", ".join(f"{name} has {length}" for name, length in lengths.items())
            )
        body = {"patch": self.patches, "reserves": self.capacity + 1, "day": self.days}
        forms = (body, 0, 1), (body, 0, LARGEST), ({"reserves": body["reserves"]}, -1e100, 1e100)
        for name, form in zip(TABLES, forms, strict=True):
            vars(self)[name] = tabulate(name, getattr(self, name), *form)
        return self

    def params(self) -> dict[str, Any]:
        numbers = {name: getattr(self, name) for name in ("days", "capacity", "critical", "start")}
        return numbers | {
            "predation": kit.Shared(three_axes(self.predation, self.patches)),
            "cost": kit.Shared(three_axes(self.cost, self.patches)),
            "terminal_fitness": kit.Shared(self.final_fitness()),
        }

    def final_fitness(self) -> np.ndarray:
        """By reserves, at the end of the season."""
        is_dead = np.arange(self.capacity + 1) <= self.critical
        return np.where(is_dead, 0.0, self.terminal_fitness)

    def state(self) -> kit.Fields:
        return {
            "reserves": bounded(0, 0, self.capacity),
            "fate": bounded(ALIVE, ALIVE, EATEN),
            "patch": bounded(0, -1, self.patches - 1),
            "meal": bounded(0, 0, LARGEST),
        }

    def rebuild(self, worlds: kit.State) -> None:
        super().rebuild(worlds)
        check_season(worlds, self.days)

    def info(self) -> kit.Fields:
        return {"reserves": 0, "starved": False, "eaten": False}

    def action_names(self) -> tuple[str, ...]:
        return tuple(f"patch {patch}" for patch in range(self.patches))

    def state_count(self) -> int:
        return (self.days + 1) * (self.capacity + 1)

    def season(self, start: Any, **others: Any) -> kit.Problem:
        """The problem over reserves and any other state variables, which follow them."""
        tables = kit.State(self.kernel_params(), 1).row()
        return kit.Problem(
            variables={"reserves": self.capacity + 1, **others},
            start=start,
            horizon=self.days,
            final_value=tables.terminal_fitness.reshape(-1, *[1] * len(others)),
            endings=("starved", "eaten"),
            stationary=tables.predation.shape[2] == tables.cost.shape[2] == 1,
        )

    def keywords(self) -> dict[str, Any]:
        tables = {name: np.array(getattr(self, name)) for name in TABLES}
        return self.model_dump(exclude=set(TABLES)) | tables

    @classmethod
    def with_functions(cls, keywords: dict[str, Any], functions: dict[str, Any]) -> dict[str, Any]:
        """Files hold a function's table, so none is needed. One that is given must agree."""
        if functions and cls.from_keywords(**keywords | functions) != cls.from_keywords(**keywords):
            raise ValueError(f"it was saved with another {' or '.join(functions)}")
        return keywords
