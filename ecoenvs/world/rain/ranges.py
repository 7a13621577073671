"""Rain in which some numbers are ranges, spread out into many kinds of rain without any."""

import itertools
from collections.abc import Iterator, Mapping
from typing import Any, Self

import numpy as np
from pydantic import model_validator

from ecoenvs.core.parameters import Parameters
from ecoenvs.core.random import replicate_seeds


class Span(Parameters):
    low: float
    """The least value."""
    high: float
    """The greatest value."""
    log: bool = False
    """Whether values are evenly spaced in their logarithm."""

    @model_validator(mode="after")
    def _check_ends(self) -> Self:
        if self.low > self.high or (self.log and self.low <= 0):
            raise ValueError("a range needs low <= high, and with log, low above 0")
        return self

    def values(self, count: int) -> np.ndarray:
        return (np.geomspace if self.log else np.linspace)(self.low, self.high, count)


def is_range(given: Any) -> bool:
    return isinstance(given, Mapping) and "kind" not in given and bool({"low", "high"} & {*given})


def has_range(given: Any) -> bool:
    """Whether a range is anywhere in some rain, as it was given."""
    if not isinstance(given, Mapping):
        return False
    parts = given["of"] if isinstance(given.get("of"), list | tuple) else ()
    return is_range(given) or any(map(has_range, (*given.values(), *parts)))


def spread(given: Any, count: int, kinds: Mapping[str, Any]) -> list[Any]:
    """A Latin hypercube: the first range rises evenly, and each other is shuffled its own way."""
    return filled_in(given, count, kinds, itertools.count()) if has_range(given) else [given]


def filled_in(
    given: Any, count: int, kinds: Mapping[str, Any], axes: Iterator[int], whole: bool = False
) -> list[Any]:
    if is_range(given):
        values = Span.checked(given).values(count)
        if axis := next(axes):
            values = values[replicate_seeds(axis, count).argsort()]
        return (values.round().astype(int) if whole else values).tolist()
    if not has_range(given):
        return [given] * count
    fields = getattr(kinds.get(str(given.get("kind"))), "model_fields", {})
    columns = {}
    for name, value in given.items():
        if name == "of":
            parts = [filled_in(part, count, kinds, axes) for part in value]
            columns[name] = list(zip(*parts, strict=True))
        else:
            is_whole = name in fields and fields[name].annotation is int
            columns[name] = filled_in(value, count, kinds, axes, is_whole)
    return [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]
