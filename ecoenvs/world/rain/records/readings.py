"""A record as it was given, before it is put in order and checked. This needs no pandas."""

from pathlib import Path
from typing import Annotated, Any, Literal, NamedTuple

import numpy as np
from pydantic import BeforeValidator, Field, NonNegativeFloat

from ecoenvs.core.parameters import Parameters

MOST_VALUES = 20_000_000
MILLENNIUM = 400  # steps, so that a cycle of precession is about as long as the default pulse

Millennium = Annotated[float, Field(gt=0, le=1e9)]
Name = Annotated[str, Field(coerce_numbers_to_str=True)]
Moment = Annotated[str, BeforeValidator(str)]


class Source(Parameters):
    """Where the numbers are, and how they are written."""

    path: Path | None = None
    """A table in a text file, or a NetCDF file. In a config it is relative to that config."""
    column: Name | None = None
    """The rain's column, variable or element. Columns with no header are numbered from 1."""
    date_column: Literal[False] | Name | tuple[Name, ...] | None = None
    """Several are joined, as year, month and day. With None it is looked for."""
    date_format: str | None = None
    """Such as "%d/%m/%Y". With None it is told from the column."""
    decimal: Literal[".", ","] | None = None
    """The decimal mark. With None it is told from the column."""
    codes: dict[str | float, NonNegativeFloat | Literal["gap"]] = {}  # noqa: RUF012
    """What each mark or special number stands for."""
    flags: str = "*#$E"
    """The characters that may follow a number, and leave it as it is."""
    station: Name | None = None
    """The name or number of the station whose readings are kept."""
    start: Moment | None = None
    """The first year, month, day or age that is kept."""
    end: Moment | None = None
    """The last year, month, day or age that is kept."""
    age_column: Name | None = None
    """The column of ages before present, in place of dates."""
    age_unit: Literal["years", "ka", "Ma"] | None = None
    """What the ages count. With None, their column's name tells."""


class Readings(NamedTuple):
    amounts: np.ndarray
    """(time,) or (time, y, x), with NaN where nothing is known."""
    times: np.ndarray | None
    """Dates, spans of time, whole numbers that count something unknown, or ages as floats."""
    rows: np.ndarray
    """The number of each reading's line or position, by which the user will find it."""
    row_word: str = "position"
    units: str = ""
    """What the source says of its units."""
    are_rates: bool | None = None
    """Whether the source shows them to be rates, if it does show."""
    has_units: bool = False
    """Whether `units` is a DataArray's attribute, and not just a column's name or a note."""
    names: str = ""
    """What else it calls them. It begins "yearly" if each is known to cover a year."""

    def place(self, index: Any) -> str:
        return f"{self.row_word} {self.rows[index]}"

    def has_dates(self) -> bool:
        return self.times is not None and self.times.dtype.kind == "M"

    def has_ages(self) -> bool:
        return self.times is not None and self.times.dtype.kind == "f"


def is_labelled(given: Any) -> bool:
    return hasattr(given, "iloc") or hasattr(given, "coords")


def as_floats(given: Any) -> np.ndarray:
    """With NaN for whatever is masked."""
    try:
        values: np.ndarray = np.ma.array(given, dtype=float, copy=True).filled(np.nan)
    except (TypeError, ValueError) as error:
        raise ValueError(f"rain must be an array of numbers ({error})") from None
    if values.ndim not in (1, 3) or values.size == 0:
        raise ValueError(f"an array of rain has shape (time,) or (time, y, x), not {values.shape}")
    return values


def check_size(count: float) -> None:
    if count > MOST_VALUES:
        raise ValueError(
            f"this record comes to {count:,.0f} values, and the most is {MOST_VALUES:,}: "
            "choose fewer years, with start and end, or use a coarser grid"
        )
