"""A record as it was given, before it is put in order and checked."""

from collections.abc import Callable
from pathlib import Path
from typing import Literal, NamedTuple

import numpy as np
from pydantic import NonNegativeFloat

from ecoenvs.core.parameters import Parameters

MOST_VALUES = 20_000_000


class Source(Parameters):
    """Where the numbers are, and how they are written."""

    path: Path | None = None
    """A CSV file. In a config it is relative to that file."""
    column: str | None = None
    """The name of the rain's column."""
    date_column: Literal[False] | str | tuple[str, ...] | None = None
    """Several are joined, as year, month and day. With None it is looked for."""
    date_format: str | None = None
    """Such as "%d/%m/%Y". With None it is told from the column."""
    decimal: Literal[".", ","] | None = None
    """The decimal mark. With None it is told from the column."""
    codes: dict[str | float, NonNegativeFloat | Literal["gap"]] = {}  # noqa: RUF012
    """What each mark or special number stands for."""


class Readings(NamedTuple):
    amounts: np.ndarray
    """(time,) or (time, y, x), with NaN where nothing is known."""
    times: np.ndarray | None
    """Dates, or spans of time, or whole numbers that count something unknown."""
    place: Callable[[int], str]
    """Where the user will find the reading with some index."""
    are_rates: bool = False


def at_position(index: int) -> str:
    return f"position {index}"


def check_size(count: float) -> None:
    if count > MOST_VALUES:
        raise ValueError(
            f"this record comes to {count:,.0f} values, and the most is {MOST_VALUES:,}: "
            "use fewer years or a coarser grid"
        )
