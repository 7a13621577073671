"""The "record" kind of rain, which is read at once and from then on is an array."""

from typing import Annotated, Any, Literal, Self

import numpy as np
from pydantic import Field, PositiveFloat, model_validator

from ecoenvs.core.configs import find_shipped
from ecoenvs.world.rain.records.amounts import decoded
from ecoenvs.world.rain.records.gaps import Filling, filled, refuse_gaps
from ecoenvs.world.rain.records.labelled import is_labelled, read_values
from ecoenvs.world.rain.records.readings import Readings, Source, check_size
from ecoenvs.world.rain.records.soaking import full_rate, running_total, soaked
from ecoenvs.world.rain.records.spreadsheet import read_spreadsheet
from ecoenvs.world.rain.records.timeline import DAY, describe_hole, has_dates, timeline_of
from ecoenvs.world.rain.records.totals import refuse_last_total, refuse_running_total

Days = Annotated[float, Field(ge=1 / 86_400, le=36_525)]


class Record(Source):
    """Measured rain in its own units, from a CSV file at `path` or from `values`."""

    kind: Literal["record"] = "record"
    values: Any = None
    """In place of a file: an array, or a pandas or xarray object."""
    every: Literal["hour", "day", "pentad", "week", "dekad", "month", "year"] | Days | None = None
    """How long each value covers. With None, the dates tell."""
    rates: bool | None = None
    """Whether values are rates, not totals. With None they are totals, unless their units say."""
    gaps: Filling = "error"
    """What a missing reading is: an error, its calendar month's mean, or dry."""
    full_rain: PositiveFloat | None = None
    """What counts as rain of 1: an amount a day, or a rate. With None it suits the record."""
    soak_days: Annotated[float, Field(ge=0, le=3653)] = 30
    """The longest that heavier rain may wait to soak in."""
    steps_per_day: Annotated[int, Field(ge=1, le=1_000_000)] = 24
    """The steps that a day of the record lasts."""
    width: Annotated[float, Field(ge=1)] = 32
    """The cells that each value of a grid covers, each way."""
    repeat: bool = True
    """Past its end it starts again, or else its mean holds."""

    @model_validator(mode="after")
    def _check_source(self) -> Self:
        if (self.path is None) == (self.values is None):
            raise ValueError("a record needs either a path, to a CSV file, or values")
        return self

    def as_array(self) -> dict[str, Any]:
        """The keys of the array that it comes to, which no longer needs the file."""
        if self.path is None:
            return self.scaled(read_values(self.values, self))
        try:
            return self.scaled(read_spreadsheet(find_shipped(self.path.expanduser()), self))
        except ValueError as error:
            raise ValueError(f"{self.path}: {error}") from None

    def daily_rates(self, readings: Readings) -> tuple[np.ndarray, np.ndarray]:
        """The rate in each interval, with no gaps, and the days at which they begin and end."""
        check_size(readings.amounts.size)
        timeline, known = timeline_of(readings, self.every), decoded(readings.amounts, self)
        if not has_dates(readings):
            refuse_last_total(readings)
        if not self.rates:
            refuse_running_total(known[np.argsort(timeline.slots)])
        if self.gaps == "error":
            refuse_gaps(readings, known, timeline)
        rates, dates = timeline.arranged(known), timeline.edges()
        edges = (dates.astype("M8[s]") - dates[0]) / DAY
        if not (readings.are_rates if self.rates is None else self.rates):
            rates = (rates.T / np.diff(edges)).T
        return filled(rates, dates[:-1], self.gaps), edges

    def steps_per_value(self, edges: np.ndarray) -> int:
        """The most steps of which every interval is a whole number."""
        steps = np.diff(edges) * self.steps_per_day
        whole = np.rint(steps).astype(np.int64)
        return int(np.gcd.reduce(whole)) if np.allclose(steps, whole, rtol=1e-7, atol=0) else 1

    def scaled(self, readings: Readings) -> dict[str, Any]:
        rates, edges = self.daily_rates(readings)
        steps = self.steps_per_value(edges)
        length = max(1, round(edges[-1] * self.steps_per_day / steps))
        check_size(length * rates[0].size)
        days = np.linspace(0, edges[-1], length + 1)
        fallen = running_total(rates.reshape(len(rates), -1), edges, days)
        full = full_rate(fallen, days, self.soak_days, self.full_rain)
        rain = soaked(fallen, days, full).reshape(length, *rates.shape[1:])
        mean = rain.mean(axis=0, keepdims=True)
        around = {"kind": "array", "values": mean, "width": self.width}
        return {
            "kind": "array",
            "values": rain if self.repeat else np.concatenate([rain, mean]),
            "steps_per_value": steps,
            "width": self.width,
            "repeat": self.repeat,
            "before": around if rain.ndim > 1 else mean.item(),
            "full_rain": full,
        }


def bare_record(given: Any) -> dict[str, Any]:
    try:
        return Record(values=given).as_array()
    except ValueError as error:
        raise ValueError(
            f'{error}. To add keys, write {{"kind": "record", "values": ...}}; the kind is '
            '"array" only for rain that was never measured, but made to lie in [0, 1]'
        ) from None


def unit_rain(given: Any) -> np.ndarray:
    """The values of an array that is in [0, 1] already, in order and with none missing."""
    readings = read_values(given, Source())
    values = readings.amounts
    as_record = '{"kind": "record", "values": ..., "every": "day"}'
    if has_dates(readings):
        as_record = '{"kind": "record", "values": ...}'
    bad = ~((values >= 0) & (values <= 1))
    if bad.any():
        index = [int(i) for i in np.unravel_index(bad.argmax(), bad.shape)]
        raise ValueError(
            f"rain lies in [0, 1], but the value at {index} is {values[*index]}. For measured "
            f"rain, in its own units or with gaps, write {as_record}"
        )
    if is_labelled(given) and len(values) > 1:
        if readings.times is not None and readings.times.dtype.kind == "m":
            readings = readings._replace(times=readings.times.astype(np.int64))
        timeline = timeline_of(readings, None if has_dates(readings) else "day")
        if (hole := timeline.first_hole()) is not None:
            raise ValueError(
                f"{describe_hole(readings, timeline, hole)}. Fill it in, or write {as_record} "
                "and choose how to fill its gaps"
            )
        values = timeline.arranged(values)
    values.flags.writeable = False
    return values
