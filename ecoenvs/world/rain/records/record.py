"""The "record" kind of rain, which is read at once and from then on is an array."""

from typing import Annotated, Any, Literal, NamedTuple, Self

import numpy as np
from pydantic import Field, PositiveFloat, model_validator

from ecoenvs.core.configs import find_shipped
from ecoenvs.world.rain.records import totals
from ecoenvs.world.rain.records.ages import Proxy, oldest_first, rain_of_proxy, years_elapsed
from ecoenvs.world.rain.records.gaps import Filling, decoded, filled, refuse_gaps
from ecoenvs.world.rain.records.labelled import is_record as is_record
from ecoenvs.world.rain.records.labelled import read_netcdf, read_values
from ecoenvs.world.rain.records.readings import MILLENNIUM, Millennium, Readings, Source, check_size
from ecoenvs.world.rain.records.soaking import full_rate, running_total, soaked
from ecoenvs.world.rain.records.spreadsheet import read_spreadsheet
from ecoenvs.world.rain.records.timeline import DAY, timeline_of

Days = Annotated[float, Field(ge=1 / 86_400, le=36_525)]


class Intervals(NamedTuple):
    """A record in order, with no gaps."""

    labels: np.ndarray
    """When each interval begins, or its age in years, or its number."""
    amounts: np.ndarray
    """Each one's value, in the record's own units."""
    is_gap: np.ndarray
    """Which of those values were missing."""
    rates: np.ndarray
    """Its rain: an amount a day, or a rate in the record's own units."""
    edges: np.ndarray
    """The days of play at which each begins, and at which the last ends."""
    are_totals: bool
    skipped: int = 0
    """The ages that had no value, and were left out."""


class Record(Source):
    """Measured rain in its own units, from a file at `path` or from `values`."""

    kind: Literal["record"] = "record"
    values: Any = None
    """In place of a file: an array, or a pandas or xarray object."""
    every: Literal["hour", "day", "pentad", "week", "dekad", "month", "year"] | Days | None = None
    """How long each value covers. With None, the dates tell."""
    rates: bool | None = None
    """Whether values are rates, not totals. With None they are totals, unless their units say."""
    cumulative: bool | None = None
    """Whether values are running totals. With None, any that look like totals are refused."""
    gaps: Filling = "error"
    """What a missing reading is: an error, its calendar month's mean, dry, or an age to skip."""
    proxy: Proxy | None = None
    """If the values are not rain but a sign of it, which of them are wet and which dry."""
    full_rain: PositiveFloat | None = None
    """What counts as rain of 1: an amount a day, or a rate. With None it suits the record."""
    soak_days: Annotated[float, Field(ge=0, le=3653)] = 30
    """The longest that heavier rain may wait to soak in. In deep time none waits."""
    steps_per_day: Annotated[int, Field(ge=1, le=1_000_000)] = 24
    """The steps that a day of the record lasts."""
    steps_per_millennium: Millennium = MILLENNIUM
    """The steps that a thousand years last, in a record of ages."""
    width: Annotated[float, Field(ge=1)] = 32
    """The cells that each value of a grid covers, each way."""
    repeat: bool = True
    """Past its end it starts again, or else its mean holds."""

    @model_validator(mode="after")
    def _check_keys(self) -> Self:
        if (self.path is None) == (self.values is None):
            raise ValueError("a record needs either a path, to a file, or values")
        for one, other in (
            ("age_column", "date_column"),
            ("proxy", "full_rain"),
            ("proxy", "cumulative"),
            ("every", "steps_per_millennium"),
        ):
            if getattr(self, one) and getattr(self, other) and other in self.model_fields_set:
                raise ValueError(f"give {one} or {other}, not both")
        return self

    def as_array(self) -> dict[str, Any]:
        """The keys of the array that it comes to, which no longer needs the file."""
        return self.read()[1]

    def read(self) -> tuple[Intervals, dict[str, Any]]:
        try:
            intervals = self.intervals(self.readings())
            return intervals, self.scaled(intervals)
        except OSError as error:
            raise ValueError(f"{self.path}: it cannot be read: {error.strerror}") from None
        except ValueError as error:
            raise ValueError(f"{self.path}: {error}" if self.path else str(error)) from None

    def readings(self) -> Readings:
        source = Source(**{name: getattr(self, name) for name in Source.model_fields})
        if self.path is None:
            return read_values(self.values, source)
        path = find_shipped(self.path.expanduser())
        is_netcdf = path.suffix.casefold() in (".nc", ".nc4", ".cdf", ".netcdf")
        return read_netcdf(path, source) if is_netcdf else read_spreadsheet(path, source)

    def intervals(self, readings: Readings) -> Intervals:
        check_size(readings.amounts.size)
        known = decoded(readings.amounts, self, is_proxy=self.proxy is not None)
        if readings.has_ages():
            return self.intervals_of_ages(readings, known)
        if self.gaps == "skip" or "steps_per_millennium" in self.model_fields_set:
            raise ValueError('gaps = "skip" and steps_per_millennium are for ages: add age_column')
        timeline = timeline_of(readings, self.every)
        amounts, dates = timeline.arranged(known), timeline.edges
        if self.cumulative is None and self.proxy is None:
            totals.refuse_total_row(readings._replace(amounts=known))
            if not self.rates:
                totals.refuse_running_total(amounts, dates[:-1])
        if self.gaps == "error":
            refuse_gaps(readings, known, timeline)
        is_gap = np.isnan(amounts)
        if self.cumulative and len(amounts) > 1:
            amounts, unknown = totals.differences(amounts, dates[:-1])
            amounts, is_gap, dates = amounts[unknown:], is_gap[unknown:], dates[unknown:]
        edges = (dates.astype("M8[s]") - dates[0]) / DAY
        are_rates = self.proxy or self.rates
        if are_rates is None:
            are_rates = totals.are_rates(readings, amounts, np.diff(edges))
        days = np.ones(len(amounts)) if are_rates else np.diff(edges)
        rates = rain_of_proxy(amounts, self.proxy) if self.proxy else (amounts.T / days).T
        rates = filled(rates, dates[:-1], self.gaps)
        amounts = amounts if self.proxy else np.where(is_gap, (rates.T * days).T, amounts)
        labels = dates[:-1] if readings.has_dates() else np.arange(len(rates))
        return Intervals(labels, amounts, is_gap, rates, edges, not are_rates)

    def intervals_of_ages(self, readings: Readings, known: np.ndarray) -> Intervals:
        """Deep time, or with `every`, evenly spaced samples that last that long each."""
        if self.gaps == "seasonal" or self.cumulative:
            raise ValueError('ages have no seasons or running totals: use gaps = "skip" or "dry"')
        if self.gaps == "error":
            refuse_gaps(readings, known, None)
        ages, amounts = oldest_first(readings.times, known, self.gaps == "skip")
        skipped = len(np.unique(np.asarray(readings.times))) - len(ages)
        is_gap = np.isnan(amounts)
        rates = np.nan_to_num(rain_of_proxy(amounts, self.proxy) if self.proxy else amounts)
        amounts = amounts if self.proxy else rates
        edges = years_elapsed(ages) / 1000 * self.steps_per_millennium / self.steps_per_day
        are_rates = readings.has_units and readings.are_rates is not False
        are_totals = bool(self.every) and not (self.rates or self.proxy or are_rates)
        if self.every:
            if not np.allclose(np.diff(ages), ages[1] - ages[0], rtol=1e-3):
                raise ValueError("its ages are unevenly spaced: leave out every")
            dates = timeline_of(readings._replace(amounts=rates, times=None), self.every).edges
            edges = (dates.astype("M8[s]") - dates[0]) / DAY
            rates = (rates.T / np.diff(edges)).T if are_totals else rates
        return Intervals(ages, amounts, is_gap, rates, edges, are_totals, skipped)

    def steps_per_value(self, edges: np.ndarray) -> int:
        """The most steps of which every interval is a whole number."""
        steps = np.diff(edges) * self.steps_per_day
        whole = np.rint(steps).astype(np.int64)
        return int(np.gcd.reduce(whole)) if np.allclose(steps, whole, rtol=1e-7, atol=0) else 1

    def scaled(self, intervals: Intervals) -> dict[str, Any]:
        rates, edges = intervals.rates, intervals.edges
        steps = self.steps_per_value(edges)
        length = max(1, round(edges[-1] * self.steps_per_day / steps))
        check_size(length * rates[0].size)
        days = np.linspace(0, edges[-1], length + 1)
        fallen = running_total(rates.reshape(len(rates), -1), edges, days)
        is_deep_time = intervals.labels.dtype.kind == "f" and not self.every
        soak_days = 0 if is_deep_time else self.soak_days
        full = 1.0 if self.proxy else full_rate(fallen, days, soak_days, self.full_rain)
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
            "full_rain": None if self.proxy else full,
        }


def bare_record(given: Any) -> dict[str, Any]:
    try:
        return Record(values=given).as_array()
    except ValueError as error:
        raise ValueError(
            f'{error}. To add keys, write {{"kind": "record", "values": ...}}; the kind is '
            '"array" only for rain that was never measured, but made to lie in [0, 1]'
        ) from None


def in_order(given: Any) -> np.ndarray:
    """The values of a pandas or xarray object, by their times, with no row missing."""
    readings = read_values(given, Source())
    times = readings.times
    if times is None or len(times) == 1:
        return readings.amounts
    if not readings.has_dates():  # then any even spacing will do
        numbers = -times if readings.has_ages() else times.astype(np.int64)
        spacing = np.diff(np.unique(numbers)).min(initial=np.ptp(numbers) or 1)
        readings = readings._replace(times=np.rint((numbers - numbers.min()) / spacing).astype(int))
    readings = readings._replace(names="yearly")  # made-up rain has no totals to mistake
    timeline = timeline_of(readings, None if readings.has_dates() else "day")
    if hole := timeline.first_hole(readings):
        raise ValueError(
            f'{hole}. Fill it in, or write {{"kind": "record", "values": ...}} and choose how to '
            "fill its gaps"
        )
    return timeline.arranged(readings.amounts)
