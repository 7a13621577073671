"""The axes of an xarray DataArray: its time, its stations and which way up its map is."""

import re
from typing import Any

import numpy as np
import pandas as pd

from ecoenvs.world.rain.records.ages import AGE_NAME, PRESENT
from ecoenvs.world.rain.records.cells import plain, shown
from ecoenvs.world.rain.records.readings import Source

NORTHWARD = re.compile(r"(?i)([rx]|nav_)?lat(itude)?|y|northing|south_north")
EASTWARD = re.compile(r"(?i)([rx]|nav_)?lon(g|gitude)?|x|easting|west_east")


def degrees_by_cell(array: Any, names: re.Pattern[str]) -> Any:
    """Latitudes or longitudes that have two dimensions, as a regional model's do, or None."""
    for name, degrees in array.coords.items():
        known_as = (str(name), str(degrees.attrs.get("standard_name")))
        if degrees.ndim > 1 and any(map(names.fullmatch, known_as)):
            return degrees.isel({dim: 0 for dim in degrees.dims if "time" in plain(dim)})
    return None


def rise(degrees: Any, dim: Any) -> float:
    """The usual change from cell to cell, which is not upset where longitudes wrap."""
    return float(degrees.diff(dim).median()) if degrees.sizes[dim] > 1 else 0.0


def map_dimensions(array: Any) -> list[Any]:
    """That which runs north and that which runs east, or neither."""
    latitudes = degrees_by_cell(array, NORTHWARD)
    if latitudes is not None and latitudes.ndim == 2:
        return sorted(latitudes.dims, key=lambda dim: -abs(rise(latitudes, dim)))
    found = [dim for way in (NORTHWARD, EASTWARD) for dim in array.dims if way.fullmatch(str(dim))]
    return found if len(found) == 2 else []


def as_map(array: Any, north: Any, east: Any) -> Any:
    """With its north-west corner first."""
    for dim, names, sign in ((north, NORTHWARD, -1), (east, EASTWARD, 1)):
        if (degrees := degrees_by_cell(array, names)) is not None:
            array = array.isel({dim: slice(None, None, -1 if sign * rise(degrees, dim) < 0 else 1)})
        elif dim in array.indexes:
            array = array.sortby(dim, ascending=sign > 0)
    if east in array.indexes and "lon" in plain(east):  # it may lie across where longitudes wrap
        degrees = array[east].values
        jumps = np.diff(degrees, prepend=degrees[-1] - 360)
        if jumps.max() > 1.5 * jumps[0] >= 0:
            array = array.roll({east: -int(jumps.argmax())}, roll_coords=True)
    return array


def of_station(array: Any, station: str | None) -> Any:
    if station is None:
        return array
    known = []
    for name, labels in array.coords.items():
        if (
            labels.ndim == 1
            and "time" not in plain(name)
            and labels.dims[0] not in map_dimensions(array)
        ):
            known += (names := [plain(label) for label in labels.values.astype(str)])
            if plain(station) in names:
                return array.isel({labels.dims[0]: names.index(plain(station))})
    raise ValueError(
        f"it has no station {station!r}, but {shown(known) or 'only a map or a series'}"
    )


def bounded_days(dataset: Any) -> float:
    """The usual days between a Dataset's time bounds, or 0 if it has none."""
    for time in dataset.coords.values():
        if (name := time.attrs.get("bounds")) in dataset and "time" in plain(time.name):
            spans = np.diff(dataset[name].values).ravel()
            unit = plain(time.attrs.get("units")).partition(" ")[0]
            if spans.dtype.kind in "mO" or unit in ("days", "hours", "minutes", "seconds"):
                spans = pd.to_timedelta(spans, None if spans.dtype.kind in "mO" else unit)
                return spans.median() / pd.Timedelta(days=1)
    return 0


def time_axis(array: Any, source: Source) -> tuple[pd.Index, Source]:
    """The first dimension's labels, with a name that says what they count, and keys to match."""
    dim = source.age_column or array.dims[0]
    if dim not in array.coords:
        return pd.RangeIndex(len(array)), source
    axis = pd.Index(array[dim].values, name=str(dim))
    if getattr(array.indexes.get(dim), "freq", None) and axis.dtype.kind == "M":
        return array.indexes[dim], source
    units = plain(array[dim].attrs.get("units", ""))
    since = re.match(r"(\w+?)s? (?:since|after) (-?\d+)", units)
    if since and since[1] == "year":
        years = int(since[2]) + axis
        if len(axis) < 2 or (np.abs(np.diff(axis)).min() == 1 and not source.age_column):
            return pd.Index(np.floor(years).astype(int), name="year"), source
        return (PRESENT - years).rename("years BP"), source.replace(age_column="years BP")
    if since and since[1] == "month":
        first = pd.Period(re.sub(r".* (\d+)-(\d+).*", r"\1-\2", units), "M").ordinal
        return pd.PeriodIndex.from_ordinals(first + np.floor(axis).astype(int), freq="M"), source
    if since:
        import xarray

        coder = xarray.coders.CFDatetimeCoder(time_unit="s")
        return pd.Index(coder.decode(array[dim].variable).values, name=str(dim)), source
    if source.age_column or AGE_NAME.search(plain(dim)) or AGE_NAME.search(units):
        name = f"{dim} {units}".strip()
        return axis.rename(name), source.replace(age_column=name)
    return axis.rename(f"{dim} {units}".strip()), source
