"""Rain from NumPy, pandas and xarray. The last two are known by their attributes, not imported."""

import contextlib
import re
from typing import Any

import numpy as np

from ecoenvs.world.rain.records.amounts import read_amounts
from ecoenvs.world.rain.records.columns import (
    SAMPLE,
    column_named,
    date_columns,
    refuse_unknown_columns,
    refuse_wide_table,
)
from ecoenvs.world.rain.records.dates import (
    are_digit_dates,
    joined,
    read_dates,
    steady_clock,
    unit_named,
)
from ecoenvs.world.rain.records.readings import Readings, Source, at_position, check_size
from ecoenvs.world.rain.records.timeline import has_dates

NORTHWARD = re.compile(r"[rx]?lat(itude)?|y|northing|south_north", re.IGNORECASE)
EASTWARD = re.compile(r"[rx]?lon(g|gitude)?|x|easting|west_east", re.IGNORECASE)
RATE_UNITS = re.compile(r"(/|per )\s*(s|h|d)|\b(s|h|hr|hour|d|day)(\^|\*\*)?-1")


def is_labelled(given: Any) -> bool:
    return hasattr(given, "iloc") or hasattr(given, "coords")


def is_record(given: Any) -> bool:
    """Whether it is a table, has units, or has its times labelled by more than row numbers."""
    if not is_labelled(given):
        return False
    if hasattr(given, "columns") or hasattr(given, "data_vars") or "units" in given.attrs:
        return True
    if hasattr(given, "iloc"):
        return not is_row_numbers(given.index)
    names = [str(dim) for dim in given.dims if dim in given.indexes]
    return not all(NORTHWARD.fullmatch(name) or EASTWARD.fullmatch(name) for name in names)


def is_row_numbers(index: Any) -> bool:
    is_plain = index.dtype.kind in "iu" and index.name is None
    return is_plain and not are_digit_dates(as_text(index[:SAMPLE]))


def as_floats(given: Any) -> np.ndarray:
    """With NaN for whatever is masked."""
    try:
        values: np.ndarray = np.ma.array(given, dtype=float, copy=True).filled(np.nan)
    except (TypeError, ValueError) as error:
        raise ValueError(f"rain must be an array of numbers ({error})") from None
    if values.ndim not in (1, 3) or values.size == 0:
        raise ValueError(f"an array of rain has shape (time,) or (time, y, x), not {values.shape}")
    return values


def read_values(given: Any, source: Source) -> Readings:
    if hasattr(given, "data_vars"):
        names = list(given.data_vars)
        given = given[names[rain_column([str(name) for name in names], source)]]
    if hasattr(given, "coords"):
        return read_data_array(given, source)
    if hasattr(given, "columns"):
        return read_frame(given, source)
    if hasattr(given, "iloc"):
        return Readings(amounts_of(given, source), times_of(given.index, source), at_position)
    return Readings(as_floats(given), None, at_position)


def rain_column(names: list[str], source: Source) -> int:
    refuse_wide_table(names)
    if source.column is None and len(names) != 1:
        raise ValueError(
            f'write {{"kind": "record", "values": ..., "column": ...}}, with one of {names[:30]}'
        )
    return 0 if source.column is None else column_named(source.column, names)


def as_text(column: Any) -> list[str]:
    return [str(cell).strip() for cell in column]


def amounts_of(series: Any, source: Source) -> np.ndarray:
    if series.dtype.kind in "fiub":
        return as_floats(series.to_numpy(float, na_value=np.nan))
    return as_floats(read_amounts(as_text(series), source, at_position))


def read_frame(frame: Any, source: Source) -> Readings:
    names = [str(name) for name in frame.columns]
    rain = rain_column(names, source)
    amounts = amounts_of(frame.iloc[:, rain], source)
    if source.date_column is None and not is_row_numbers(frame.index):
        with contextlib.suppress(ValueError):  # it may label stations, with dates in a column
            by_index = Readings(amounts, times_of(frame.index, source), at_position)
            if has_dates(by_index):
                return by_index
    samples = [as_text(row) for row in frame.head(SAMPLE).itertuples(index=False)]
    dates = date_columns(names, samples, rain, source)
    if not dates:
        if is_row_numbers(frame.index) and len(names) > 1:
            refuse_unknown_columns(names, source)
        return Readings(amounts, times_of(frame.index, source), at_position)
    parts = zip(*(as_text(frame.iloc[:, index]) for index in dates), strict=True)
    times = read_dates(list(map(joined, parts)), names[dates[0]], source, at_position)
    return Readings(amounts, times, at_position)


def times_of(index: Any, source: Source) -> np.ndarray | None:
    """The dates or the counts in a pandas index."""
    if source.date_column is False:
        return None
    if index.nlevels > 1:  # as from grouping by year and month
        return read_dates([joined(as_text(parts)) for parts in index], "", source, at_position)
    if index.hasnans:
        raise ValueError(f"{at_position(index.isna().argmax())} has no date")
    if hasattr(index, "to_timestamp"):
        index = index.to_timestamp()
    if getattr(index, "tz", None):
        local, utc = index.tz_localize(None), index.tz_convert(None)
        return steady_clock(local.to_numpy("M8[s]"), utc.to_numpy("M8[s]"))
    if index.dtype.kind in "Mm":
        return index.to_numpy(f"{index.dtype.kind}8[s]").astype(np.int64).astype("M8[s]")
    if hasattr(index, "calendar"):
        return model_dates(index)
    if is_row_numbers(index):  # which show dropped rows
        return np.sort(index.to_numpy(np.int64)) if index.is_unique else None
    if index.dtype.kind == "f" and unit_named(index.name) and not any(index % 1):
        index = index.astype(np.int64)
    if index.dtype.kind == "f":  # as in a NetCDF file whose times were not decoded
        return counted(index.to_numpy())
    return read_dates(as_text(index), str(index.name), source, at_position)


def counted(times: np.ndarray) -> np.ndarray:
    """How many of their usual spacings each comes after the earliest."""
    different, which = np.unique(times, return_inverse=True)
    spacings = np.diff(different)
    counts = np.rint(spacings / np.median(spacings)) if len(spacings) else spacings
    return np.append(0, counts).cumsum().astype(np.int64)[which]


def model_dates(index: Any) -> np.ndarray:
    """A climate model's calendar may have no leap days, or twelve months of 30 days."""
    months = np.array([12 * (date.year - 1970) + date.month - 1 for date in index], "M8[M]")
    if len(np.unique(months)) == len(months):
        return months.astype("M8[s]")
    first = min(index)
    start = months.min() + np.timedelta64(first.day - 1, "D")
    return start + np.array([date - first for date in index], "m8[s]")


def read_data_array(array: Any, source: Source) -> Readings:
    check_size(array.size)
    north, east = (
        [dim for dim in array.dims if names.fullmatch(str(dim))] for names in (NORTHWARD, EASTWARD)
    )
    others = [dim for dim in array.dims if dim not in north + east]
    time = sorted(others, key=array.sizes.get)[-1:]
    space = north + east if len(north) == len(east) == 1 else []
    spare = [dim for dim in array.dims if dim not in time + space]
    if not time or any(array.sizes[dim] > 1 for dim in spare):
        raise ValueError(
            f"its dimensions are {dict(array.sizes)}, but rain has time alone, or time with lat "
            "and lon (or y and x): rename them, or choose with .sel()"
        )
    array = array.squeeze(spare).transpose(*time, *space)
    if space:
        array = as_map(array, *space)
    times = times_of(array.indexes[time[0]], source) if time[0] in array.indexes else None
    are_rates = bool(RATE_UNITS.search(str(array.attrs.get("units"))))
    return Readings(as_floats(array.values), times, at_position, are_rates)


def as_map(array: Any, north: Any, east: Any) -> Any:
    """With its north-west corner first."""
    if north in array.indexes:
        array = array.sortby(north, ascending=False)
    if east in array.indexes:
        array = array.sortby(east)
        if "lon" in str(east).lower():  # it may lie across the meridian where longitudes wrap
            degrees = array[east].values
            jumps = np.diff(degrees, prepend=degrees[-1] - 360)
            if jumps.max() > 1.5 * jumps[0] >= 0:
                array = array.roll({east: -int(jumps.argmax())}, roll_coords=True)
    return array
