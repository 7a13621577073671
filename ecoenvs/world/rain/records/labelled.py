"""Rain from NumPy, pandas and xarray, and from NetCDF files, which need xarray."""

import re
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from ecoenvs.world.rain.records.cells import column_named, plain, shown
from ecoenvs.world.rain.records.columns import SAMPLE, are_digit_dates
from ecoenvs.world.rain.records.grids import (
    as_map,
    bounded_days,
    map_dimensions,
    of_station,
    time_axis,
)
from ecoenvs.world.rain.records.readings import Readings, Source, as_floats, check_size
from ecoenvs.world.rain.records.table import read_table
from ecoenvs.world.rain.records.totals import per_day


def is_record(given: Any) -> bool:
    """Whether it is a table, has units, or has its times labelled by more than row numbers."""
    if hasattr(given, "columns") or hasattr(given, "data_vars") or "units" in given.attrs:
        return True
    if isinstance(given, pd.Series):
        return not is_row_numbers(given.index)
    return any(dim in given.indexes for dim in given.dims if dim not in map_dimensions(given))


def is_row_numbers(index: pd.Index) -> bool:
    is_plain = index.dtype.kind in "iu" and index.name is None
    return is_plain and not are_digit_dates(set(index[:SAMPLE]))


def read_values(given: Any, source: Source) -> Readings:
    if hasattr(given, "data_vars"):
        names = [name for name in given.data_vars if not re.search("bnds|bounds|crs", str(name))]
        if source.column is None and len(names) != 1:
            raise ValueError(
                f"say which variable is the rain: give as column one of {shown(names)}"
            )
        name = names[column_named(source.column or str(names[0]), map(str, names))]
        return read_data_array(given[name], source, bounded_days(given))
    if hasattr(given, "coords"):
        return read_data_array(given, source)
    if isinstance(given, pd.DataFrame):
        return read_frame(given, source)
    if isinstance(given, pd.Series):
        readings = read_frame(given.to_frame("amount"), source.replace(column="amount"))
        return readings._replace(names=f"{readings.names} {given.name}")
    if source.start or source.end or source.station or source.age_column:
        raise ValueError("a plain array has no dates, ages or stations to choose by")
    amounts = as_floats(given)
    return Readings(amounts, None, np.arange(len(amounts)))


def read_frame(frame: pd.DataFrame, source: Source) -> Readings:
    """Its index has the times if it holds dates, or if no column could."""
    if frame.empty:
        raise ValueError("it has no readings")
    index, dates = frame.index, None
    if source.column is None and frame.shape[1] == 1:
        source = source.replace(column=str(frame.columns[0]))
    is_numbered = is_row_numbers(index)
    has_times = index.dtype.kind == "M" or isinstance(index, pd.PeriodIndex) or frame.shape[1] == 1
    is_open = source.date_column is None and not (source.age_column or source.station)
    if has_times and is_open and not is_numbered:
        dates = list(range(index.nlevels))
    table = frame.reset_index(drop=is_numbered, allow_duplicates=True).rename(columns=str)
    readings = read_table(table.rename_axis("position"), source, dates)
    if re.match("B?Y", getattr(index, "freqstr", None) or ""):  # as after resample("YS")
        readings = readings._replace(names="yearly")
    if readings.times is None and is_numbered and index.is_unique and source.date_column is None:
        return readings._replace(times=np.sort(index.to_numpy(np.int64)))  # shows dropped rows
    return readings


def read_data_array(array: Any, source: Source, days: float = 0) -> Readings:
    """`days` is how long each value covers, if there are time bounds to say so."""
    array = of_station(array, source.station)
    space = map_dimensions(array)
    time = sorted((dim for dim in array.dims if dim not in space), key=array.sizes.get)[-1:]
    spare = [dim for dim in array.dims if dim not in time + space]
    if not time or any(array.sizes[dim] > 1 for dim in spare):
        raise ValueError(
            f"its dimensions are {dict(array.sizes)}, but rain has time alone, or time with lat "
            "and lon (or y and x): choose a station with station, or use .sel() or .rename()"
        )
    array = array.squeeze(spare).transpose(*time, *space)
    check_size(len(array))
    axis, source = time_axis(array, source.replace(column=None, station=None))
    positions = read_frame(pd.DataFrame({"position": np.zeros(len(array))}, axis), source)
    check_size(len(positions.rows) * (array.size // len(array)))
    array = array[positions.rows] if len(positions.rows) < len(array) else array
    units = str(array.attrs.get("units", ""))
    amounts = as_floats((as_map(array, *space) if space else array).values)
    labels = (array.attrs.get(key, "") for key in ("long_name", "title", "frequency"))
    names = " ".join(map(str, [positions.names, array.name, units, *labels]))
    if days:
        names = "yearly" if days >= 360 else ""
    are_rates = says_rates(array, axis, days) if per_day(units) else False
    readings = positions._replace(amounts=amounts, units=units, has_units=True)
    return readings._replace(are_rates=are_rates, names=names)


def may_be_resampled(times: pd.Index) -> bool:
    """Whether they could be labels that `resample` gave, which never lie in mid-month."""
    return not all(10 < getattr(time, "day", 1) < 20 for time in times[:SAMPLE])


def says_rates(array: Any, times: pd.Index, days: float) -> bool | None:
    """Whether values in the units of a rate are means or sums, if more than the units says so."""
    methods = re.findall(r"time: (?:\w+: )*(mean|sum)", str(array.attrs.get("cell_methods")))
    if not days and may_be_resampled(times):  # resampling keeps the methods of a single day
        methods = []
    names = plain(f"{array.name} {array.attrs.get('long_name')} {array.attrs.get('statistic')}")
    is_long = re.search("month|week|dekad|pentad|season", names) and "daily" not in names
    words = re.findall(r"mean|average|rate|total|sum|accum", names) if is_long else []
    if methods or words:
        return (methods[-1:] or words)[0] in ("mean", "average", "rate")
    return True if days > 1 else None  # with bounds of their own, they were not resampled


def read_netcdf(path: Path, source: Source) -> Readings:
    try:
        import netCDF4  # noqa: F401
        import xarray
    except ModuleNotFoundError:
        raise ValueError("it is NetCDF: install ecoenvs with its [netcdf] extra") from None
    with xarray.open_dataset(path, decode_times=False, decode_timedelta=False) as dataset:
        return read_values(dataset, source)
