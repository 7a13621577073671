"""Tables that hold more than one record, or not one reading a row, as weather services give."""

import re

import numpy as np
import pandas as pd

from ecoenvs.world.rain.records.cells import (
    columns_called,
    columns_like,
    each,
    plain,
    shown,
    spellings,
    where,
)
from ecoenvs.world.rain.records.columns import date_columns
from ecoenvs.world.rain.records.dates import YEAR_NAME, read_dates
from ecoenvs.world.rain.records.readings import Readings, Source

STATION = (
    r".*(station|estaci|esta..o|poste|wban).*|stn|site|gauge|name|nom.*|id|1|event|core|location"
)
ELEMENT = r".*(param|elem|var|attr|type).*"
ANNUAL = r".*(ann|anu|a.o|year|jahr|tot).*|sum(me|a)"
VALUE = r"(data.?)?val(ue|eur|or)?|wert|amount"
MONTHS = (  # in the larger languages of western Europe
    *("jan|ene|gen", "f.[bv]", "m.r", "a[bpv]r", "ma[giy]", "ju[in]|giu"),
    *("jui?l|lug", "a[gou]", "se[pt]", "o[cktu]t", "nov", "d.[cz]"),
)
NUMBERED = re.compile(r"(?:m|month|d|day)?[ _]?(\d\d?)")


def with_notes(readings: Readings, notes: list[str], source: Source) -> Readings:
    """A note above the table that begins with the column's name may give its units, as NASA
    POWER's do. KNMI's say that -1 is a trace of rain, which would otherwise be a gap.
    """
    own = [
        note for note in notes if plain(note).lstrip("# ").startswith(f"{plain(source.column)} ")
    ]
    if re.search(r"-1 (for|voor) <0\.05", " ".join(own)) and not {"-1", -1} & set(source.codes):
        readings.amounts[readings.amounts == -1] = 0
    names = " ".join([readings.names, *notes[:5]])  # a long preamble speaks of much else
    return readings._replace(units=" ".join([readings.units, *own]), names=names)


def rows_holding(
    table: pd.DataFrame, name: str, columns: list[int]
) -> tuple[int, np.ndarray] | None:
    """The first of the columns that has this name in its cells, and the rows that have it."""
    wanted = {spelling.lstrip("0") for spelling in spellings(name)}
    for index in columns:
        found = where(table.iloc[:, index], lambda cell: plain(cell).lstrip("0") in wanted)
        if found.any():
            return index, found
    return None


def text_columns(table: pd.DataFrame) -> list[int]:
    middle = [plain(cell) for cell in table.iloc[len(table) // 2]]
    return [index for index, cell in enumerate(middle) if re.match(r"[^\W\d]", cell)]


def of_station(table: pd.DataFrame, source: Source) -> pd.DataFrame:
    if source.station in (None, "all"):
        return table
    columns = columns_like(STATION, table) + text_columns(table)
    if found := rows_holding(table, str(source.station), columns):
        return table[found[1]]
    known = f"its stations are {shown(table.iloc[:, columns[0]].unique())}" if columns else ""
    raise ValueError(f"no row is of station {source.station!r}: {known or 'no column names any'}")


def refuse_several_stations(table: pd.DataFrame, times: np.ndarray) -> None:
    """Stations whose dates follow on make one record. Cores would be mixed with no sign of it."""
    are_ages = times.dtype.kind == "f"
    for index in columns_like(STATION, table) if are_ages or not pd.Index(times).is_unique else ():
        stations = each(table.iloc[:, index], str).unique()
        if 1 < len(stations) <= len(table) / 2:
            merged = ', or "all" to merge them' * are_ages
            raise ValueError(
                f"it has several stations: add station = one of {shown(stations)}{merged}"
            )


def in_period(times: np.ndarray, source: Source) -> np.ndarray:
    """Which dates fall from the beginning of `start` to the end of `end`."""
    kept = np.ones(len(times), bool)
    if not (source.start or source.end) or not len(times):
        return kept
    if times.dtype.kind != "M":
        raise ValueError("start and end choose among dates or ages, and it has neither")
    for bound in filter(None, (source.start, source.end)):
        if not re.fullmatch(r"\d{4}(-\d\d){0,2}([ T][\d:]+)?", bound):
            raise ValueError(
                f'write start and end as "1990", "1990-06" or "1990-06-30", not {bound!r}'
            )
    if source.start:
        kept &= times >= np.datetime64(source.start)
    if source.end:
        kept &= times < np.datetime64(source.end) + 1
    if not kept.any():
        raise ValueError(f"it runs from {times.min()} to {times.max()}, outside start and end")
    return kept


def one_reading_a_row(
    table: pd.DataFrame, source: Source
) -> tuple[pd.DataFrame, Source, bool | None]:
    """A long table's rows of one element, and a wide table's months one under another.

    Also the keys that then read it, and whether a column of years shows the months to be rates.
    """
    chosen = next(iter(columns_called(source.column, table)), None)
    element = None
    if source.column and chosen is None:
        element = rows_holding(table, source.column, text_columns(table))
        table = table[element[1]] if element else table
    if months := month_columns(table, chosen, source):
        return stacked(table, months, source)
    if element:
        values, names = columns_like(VALUE, table), list(table)
        if not values and (names[0] != "1" and element[0] != len(names) - 2):
            raise ValueError(
                f"{source.column!r} is a value in column {table.columns[element[0]]!r}, but no "
                'column of amounts goes with it: name that column "value"'
            )
        names[(values or [min(element[0] + 1, len(names) - 1)])[0]] = source.column
        table = table.set_axis(names, axis=1)
    return table, source, None


def month_columns(table: pd.DataFrame, chosen: int | None, source: Source) -> range | None:
    """Those of a wide table. Numbered columns beside whole dates are stations, and not months."""
    names = [plain(name)[:60] for name in table]
    if names[0] == "1" and names[-1] == str(len(names)):  # it has no header
        return None
    numbers = [int(found[1]) if (found := NUMBERED.fullmatch(name)) else 0 for name in names]
    months = [
        next((n for n, month in enumerate(MONTHS, 1) if re.search(rf"(^|[\W_])({month})", name)), 0)
        for name in names
    ]
    if len(set(months) - {0}) <= 8:
        if set(numbers) - {0} not in (set(range(1, 13)), set(range(1, 32))):
            return None
        months = numbers
    if chosen is not None:
        is_told = months is numbers and (source.date_column is not None or source.age_column)
        others = table.iloc[:1000, [not month for month in months]]
        if is_told or has_finer_dates(others, "M8[M]" if 31 in months else "M8[Y]", source):
            return None
    runs = [range(i, i + 12) for i in range(len(names)) if months[i : i + 12] == [*range(1, 13)]]
    if len(runs) > 1 and source.column:  # as with tmax_jan and ppt_jan
        runs = [run for run in runs if plain(source.column) in names[run[0]]]
    if len(runs) != 1 or 31 in months:
        raise ValueError(
            "it is a wide table, but not of one set of months from January to December: stack "
            "it, to one reading a row beside its year, month and any day"
        )
    if chosen is not None and chosen >= runs[0].start and chosen not in columns_like(ANNUAL, table):
        stations = f". If its columns are stations, add date_column = {table.columns[0]!r}"
        raise ValueError(
            f"it is a wide table, and {source.column!r} is only a part of the year: leave out "
            f"column to read every month{stations * (months is numbers)}"
        )
    return runs[0]


def has_finer_dates(table: pd.DataFrame, unit: str, source: Source) -> bool:
    if not (dates := date_columns(table, -1, Source())):
        return False
    times, is_dated = read_dates(table.iloc[:, dates], source)
    if times.dtype.kind != "M":
        return not re.fullmatch(YEAR_NAME, plain(table.columns[dates[0]]))
    return bool((times != times.astype(unit))[is_dated].any())


def stacked(
    table: pd.DataFrame, months: range, source: Source
) -> tuple[pd.DataFrame, Source, bool | None]:
    before = table.iloc[:, : months.start]
    year = date_columns(before, -1, source.replace(date_format=None))[:1]
    if not year and len(table) > 1:
        raise ValueError(f"it is a wide table with no column of years among {shown(before)}")
    for index in set(text_columns(before)) - {*columns_like(STATION, before), *year}:
        kinds = shown(before.iloc[:, index].unique())
        named = {plain(name) for name in [*kinds, *table.columns]}
        is_unlisted = source.column and not spellings(source.column) & named
        if len(kinds) > 1 or (is_unlisted and index in columns_like(ELEMENT, before)):
            raise ValueError(f"its rows are of {kinds}: give the rain's as column, or as station")
    name, cells = source.column or "rain", table.iloc[:, months]
    long = before.iloc[np.arange(len(table)).repeat(12), [*year, *columns_like(STATION, before)]]
    long.insert(len(year), "month of year", np.tile(np.arange(1, 13), len(table)))
    long = long.set_axis(["year"] * len(year) + list(long.columns[len(year) :]), axis=1)
    long.insert(long.shape[1], f"{name} ", cells.to_numpy().ravel())
    # Its first and last years have cells for the months before it began and after it ended.
    is_known = where(long.iloc[:, -1], lambda cell: re.match(r"[.,]?\d", cell))
    long = long[np.logical_or.accumulate(is_known) & np.logical_or.accumulate(is_known[::-1])[::-1]]
    keys = {"date_column": tuple(long.columns[: len(year) + 1]), "column": f"{name} "}
    source = source.replace(date_format="%Y %m" if year else "%m", **keys)
    return long, source, are_means(cells, table.iloc[:, months.stop :])


def are_means(months: pd.DataFrame, after: pd.DataFrame) -> bool | None:
    """Whether the figure for each year is the mean of its months, or their sum, if it has one."""
    for index in columns_like(ANNUAL, after)[:1]:
        sums = months.apply(pd.to_numeric, errors="coerce").sum(axis=1)
        share = (pd.to_numeric(after.iloc[:, index], errors="coerce") / sums).median()
        if abs(share * 12 - 1) < 0.1 or abs(share - 1) < 0.1:
            return bool(share < 0.5)
    return None


def with_unlisted_days(readings: Readings, table: pd.DataFrame) -> Readings:
    """The Bureau of Meteorology gives one total for the days that a gauge went unread, and
    Daymet's years have 365 days, so that a leap year's last is taken to be dry.
    """
    amounts, times = readings.amounts, readings.times
    for name, cells in table.items():
        if plain(name).startswith("period over which"):
            days = pd.to_numeric(cells, errors="coerce").to_numpy()
            for last in np.flatnonzero(days > 1):
                first = last + 1 - int(days[last])
                if first >= 0 and np.isnan(amounts[first:last]).all():
                    amounts[first : last + 1] = amounts[last] / days[last]
        elif plain(name) == "yday" and times is not None and times.dtype == "M8[s]":
            day = pd.DatetimeIndex(times).day_of_year
            after = np.flatnonzero((day == 365)[:-1] & (np.diff(times) == np.timedelta64(2, "D")))
            if day.max() == 365 and (day[after + 1] == 1).all():
                return readings._replace(
                    amounts=np.insert(amounts, after + 1, 0),
                    times=np.insert(times, after + 1, times[after] + np.timedelta64(1, "D")),
                    rows=np.insert(readings.rows, after + 1, readings.rows[after]),
                )
    return readings
