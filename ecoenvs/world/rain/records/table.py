"""From a table, in a file or in pandas, to its readings."""

import re
from typing import Any

import numpy as np
import pandas as pd

from ecoenvs.world.rain.records import layouts
from ecoenvs.world.rain.records.ages import age_column, in_years
from ecoenvs.world.rain.records.cells import (
    column_named,
    each,
    is_number,
    plain,
    read_numbers,
    shown,
    unflagged,
    where,
)
from ecoenvs.world.rain.records.columns import date_columns
from ecoenvs.world.rain.records.dates import NO_DATES, read_dates
from ecoenvs.world.rain.records.readings import Readings, Source

SUMMARY = re.compile(r"(?i)\b((sub)?totals?|sum|summe|gesamt|annual|mean|average)\b")
TOTAL_LABEL = re.compile(rf"(?i)(\w+ )?{SUMMARY.pattern[4:]}( (for|of) .*| \d+| rain\w*)?\W*")


def read_table(
    table: pd.DataFrame, source: Source, dates: list[int] | None = None, point_is_usual: bool = True
) -> Readings:
    """The index numbers the rows, and is named for what it counts. `dates` are their columns."""
    table = layouts.of_station(table, source)
    table, source, are_rates = layouts.one_reading_a_row(table, source)
    if source.column is None:
        raise ValueError(f"say which column holds the rain: give as column one of {shown(table)}")
    rain = column_named(source.column, table)
    if dates is None:
        dates = [] if source.age_column else date_columns(table, rain, source)
    age = age_column(list(table), rain, dates, source)
    times = None
    if dates or age is not None:
        table = without_totals(table, rain, dates or [age])
    if age is not None:
        table = table[where(table.iloc[:, age], is_number) | has_rain(table, rain, source)]
        ages = read_numbers(table.iloc[:, age], source.replace(codes={}), point_is_usual)
        refuse_undated(table, np.isnan(ages), [age])
        times, kept = in_years(ages, table.columns[age], source)
    elif dates:
        times, is_dated = read_dates(table.iloc[:, dates], source)
        refuse_second_table(table, ~is_dated, [rain, *dates])
        refuse_undated(table, ~is_dated & has_rain(table, rain, source), dates)
        table, times = table[is_dated], times[is_dated]
        kept = layouts.in_period(times, source)
    else:
        table = undated_rows(table, rain, source)
        kept = layouts.in_period(np.arange(len(table)), source)
    table, times = table[kept], None if times is None else times[kept]
    if table.empty:
        raise ValueError("it has no rain below the header")
    if times is not None and source.station is None:
        layouts.refuse_several_stations(table, times)
    amounts = read_numbers(table.iloc[:, rain], source, point_is_usual)
    names = " ".join([source.column, *(table.columns[dates] if len(dates) == 1 else ())])
    readings = Readings(amounts, times, table.index.to_numpy(), table.index.name, source.column)
    readings = readings._replace(are_rates=are_rates, names=names)
    return layouts.with_unlisted_days(readings, table)


def has_rain(table: pd.DataFrame, rain: int, source: Source) -> np.ndarray:
    cells = table.iloc[:, rain]
    if cells.dtype.kind in "fiub":
        return cells.notna().to_numpy()
    return where(cells, lambda cell: is_number(unflagged(cell, source)))


def without_totals(table: pd.DataFrame, rain: int, dates: list[Any]) -> pd.DataFrame:
    """Without the rows that a date or a label calls totals. A word on most rows means nothing."""
    table, is_total = table.copy(deep=False), np.zeros(len(table), bool)
    for index in range(table.shape[1]):
        cells = table.iloc[:, index]
        if index == rain or cells.dtype.kind != "O":
            continue
        words = " ".join(map(str, cells.unique())).casefold()
        if not any(word in words for word in ("total", "sum", "gesamt", "annual", "mean", "aver")):
            continue
        says_so = where(cells, SUMMARY.search if index in dates else TOTAL_LABEL.fullmatch)
        if says_so.mean() <= 0.5:
            is_total |= says_so
        elif index in dates:
            table.isetitem(index, each(cells, lambda cell: SUMMARY.sub("", cell)))
    return table[~is_total]


def refuse_undated(table: pd.DataFrame, is_undated: np.ndarray, dates: list[int]) -> None:
    for index in np.flatnonzero(is_undated)[:1]:
        place = f"{table.index.name} {table.index[index]}"
        parts = shown(table.iloc[index, dates].fillna(""))
        if not all(parts):
            raise ValueError(f"{place} has rain but no date: date it, or delete it")
        like = "" if is_undated.all() else " like the others"
        raise ValueError(
            f"{place}: {' '.join(parts)!r} is not a date{like}"
            '. Correct it, or say how dates are written, as in date_format = "%d/%m/%Y", or '
            f"where, with date_column. {NO_DATES}"
        )


def refuse_second_table(table: pd.DataFrame, is_undated: np.ndarray, used: list[int]) -> None:
    """Joined exports may repeat the header, if the columns that are used stay where they were."""
    names, heading = [plain(table.columns[index]) for index in used], None
    is_near = is_undated | np.roll(is_undated, 1)
    is_near[: (~is_undated).argmax()] = False
    for row, *cells in table[is_near].itertuples():
        cells = [plain(cell) for cell in cells]
        has_numbers = any(map(is_number, cells))
        if has_numbers and heading:
            raise ValueError(
                f"{table.index.name} {heading} heads a table whose columns differ from the first: "
                "move its columns, numbers and all, to match"
            )
        if not has_numbers and sum(map(bool, cells)) > 1 and set(cells) & set(names):
            heading = row if [cells[index] for index in used] != names else None


def undated_rows(table: pd.DataFrame, rain: int, source: Source) -> pd.DataFrame:
    """Without a closing total. One further up might be a reading, whose loss would not show."""
    others = table.iloc[:, np.arange(table.shape[1]) != rain]
    if source.date_column is None and (others != "").any(axis=None):
        raise ValueError(  # dates that went unseen would hide missing rows, and their order
            f"no dates were recognised among its columns, {shown(table)}: give date_column, as a "
            f"name or as a list of year, month and day, or else age_column. {NO_DATES}"
        )
    is_total = np.any([where(cells, SUMMARY.search) for _, cells in table.items()], axis=0)
    if table.index.name != "line" or is_total[0]:  # then the word describes every reading
        return table
    for row in table.index[:-1][is_total[:-1]][:1]:
        raise ValueError(f"line {row} looks like a total: delete it, or date every reading")
    return table[~is_total]
