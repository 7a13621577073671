"""Genes: what each may be, and where in an organism it acts.

To an optimiser a genome is a row of numbers from 0 to 1. A gene gives them their meaning.
"""

import re
from typing import Annotated, Any, NamedTuple, Self

import numpy as np
from pydantic import Field, model_validator

from ecoenvs.core.parameters import Chance, Parameters

ROOTS = ("env", "policy", "memory", "reward")
ADDRESS = re.compile(rf"({'|'.join(ROOTS)})\.(\w+(?:\.\w+)*)(?:\[([-\d:, ]+)\])?")

Bound = Annotated[float, Field(ge=-1e15, le=1e15)]
Knots = Annotated[tuple[Bound, ...], Field(min_length=2)]


class Address(NamedTuple):
    """Such as `policy.step_size`, `env.worth[2]` or `memory.values[:, 0]`."""

    text: str
    root: str
    name: str
    part: tuple[int | slice, ...]

    @classmethod
    def parse(cls, text: str) -> Self:
        if not (match := ADDRESS.fullmatch(text)):
            raise ValueError(
                f"it must begin with one of {', '.join(ROOTS)}, as in policy.step_size or "
                "env.worth[2], or say what it `sets`"
            )
        root, name, index = match.groups()
        return cls(text, root, name, tuple(map(subscript, index.split(","))) if index else ())


def subscript(text: str) -> int | slice:
    if ":" not in text:
        return int(text)
    return slice(*(int(end) if end.strip() else None for end in text.split(":", 2)))


class Gene(Parameters):
    """A number from `low` to `high`, or one of some `choices`, for each entry that it addresses."""

    low: Bound = 0.0
    """Its least value."""
    high: Bound = 1.0
    """Its greatest value."""
    log: bool = False
    """Search evenly over orders of magnitude."""
    whole: bool = False
    """Take only whole numbers."""
    choices: tuple[bool | int | float | str, ...] | None = None
    """The values that it may take, in place of a range."""
    chances: tuple[Annotated[float, Field(gt=0)], ...] | None = None
    """How common each choice is among founders and mutants. By default they are equal."""
    start: Any = None
    """The founders' value, or one for each entry. By default they are spread over the range."""
    spread: Chance = 0.1
    """The founders' standard deviation round `start`, as a share of the range."""
    cost: float = 0.0
    """Fitness lost in each life for each unit of its absolute value."""
    sets: dict[str, Knots] = Field(default_factory=dict)
    """For a trait: the values of each address, at even steps from `low` to `high` or by choice."""
    shape: tuple[Annotated[int, Field(ge=1)], ...] = ()
    """For a gene that only a Python function reads."""

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.low >= self.high:
            raise ValueError(f"low ({self.low}) must be below high ({self.high})")
        if self.log and self.low <= 0:
            raise ValueError(f"a log scale needs low above 0, not {self.low}")
        if self.whole and (self.low % 1 or self.high % 1):
            raise ValueError(f"a whole gene needs whole bounds, not {self.low} and {self.high}")
        if self.choices is None:
            if self.chances is not None:
                raise ValueError("chances are for a gene with choices")
            return self
        if (self.low, self.high, self.log, self.whole, self.start) != (0, 1, False, False, None):
            raise ValueError(
                "a gene with choices takes chances, not low, high, log, whole or start"
            )
        words = {isinstance(choice, str) for choice in self.choices}
        if len(words) != 1 or len(set(self.choices)) < len(self.choices):
            raise ValueError("choices must all differ, and be all words or all numbers")
        if self.cost and True in words:
            raise ValueError("a cost needs choices that are numbers, or true and false")
        for name, values in {"chances": self.chances or self.choices, **self.sets}.items():
            if len(values) != len(self.choices):
                raise ValueError(f"{name} needs a value for each of {len(self.choices)} choices")
        return self

    @property
    def top(self) -> float:
        """Where the scale ends. Whole numbers are rounded down, so `high` needs room above it."""
        return self.high + self.whole

    def allele(self, genes: np.ndarray) -> np.ndarray:
        """The number of the choice that each entry stands for."""
        edges = np.cumsum(self.chances or [1.0] * len(self.choices or ()))
        alleles = np.zeros(genes.shape, np.intp)
        for edge in edges[:-1] / edges[-1]:
            alleles += genes >= edge
        return alleles

    def value(self, genes: np.ndarray) -> np.ndarray:
        if self.choices is not None:
            return np.array(self.choices)[self.allele(genes)]
        genes = np.array(genes, float, order="C")
        if self.log:
            values = self.low * np.exp(genes * np.log(self.top / self.low))
        else:
            values = self.low + genes * (self.top - self.low)
        values = np.clip(values, self.low, self.high)
        return np.floor(values).astype(np.int64) if self.whole else values

    def position(self, values: np.ndarray) -> np.ndarray:
        """The inverse of `value`."""
        values = values + 0.5 * self.whole
        if self.log:
            return np.log(values / self.low) / np.log(self.top / self.low)
        return (values - self.low) / (self.top - self.low)

    def effect(self, address: str, genes: np.ndarray) -> np.ndarray:
        """What it puts at an address: its own value, unless it is a trait that `sets` others."""
        if not self.sets:
            return self.value(genes)
        knots = np.array(self.sets[address])
        if self.choices is not None:
            return knots[self.allele(genes)]
        return np.interp(self.value(genes), np.linspace(self.low, self.high, len(knots)), knots)

    def samples(self, address: str) -> list[Any]:
        """Every choice, or the ends and middle of what it can put at an address."""
        if self.sets or self.choices is not None:
            return list(self.sets.get(address) or self.choices or ())
        return self.value(np.array([0.0, 0.5, 1.0])).tolist()

    def founders(self, shape: tuple[int, ...]) -> np.ndarray:
        """The position of `start` for each entry, or NaN if there is none."""
        if self.start is None:
            return np.full(shape, np.nan)
        try:
            start = np.broadcast_to(np.array(self.start, float), shape)
        except (TypeError, ValueError):
            raise ValueError(f"start must be one number, or numbers of shape {shape}") from None
        if not ((self.low <= start) & (start <= self.high)).all():
            raise ValueError(f"start must lie from {self.low} to {self.high}, not {self.start}")
        return self.position(start)
