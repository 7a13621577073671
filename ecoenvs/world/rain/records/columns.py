"""Telling which of a table's columns hold its dates, by their names and by their contents."""

import re

import pandas as pd

from ecoenvs.world.rain.records.ages import AGE_NAME
from ecoenvs.world.rain.records.cells import column_named, is_number, plain
from ecoenvs.world.rain.records.dates import (
    CLOCK_NAME,
    DAY_OF_YEAR,
    MINUTE_NAME,
    YEAR_NAME,
    are_dates,
)
from ecoenvs.world.rain.records.readings import Source

SAMPLE = 10_000  # rows, which hold every month even of an hourly record
DATE_NAME = re.compile(
    r".*(date|datum|fecha|yyyymm|aaaamm).*|data|time.?(stamp)?|day|doy|week|month|year|t"
)
PARTS = (  # of a date: its usual names, and the numbers that it takes
    (YEAR_NAME, set(range(1600, 2300))),
    (r"month.*|mon?|mm|monat|mes|mois", set(range(1, 13))),
    (r"day|dy|dd|tag|d.a|jour", set(range(1, 32))),
)
HOURS = set(range(24)), set(range(1, 25)), set(range(0, 2400, 100)), set(range(100, 2500, 100))


def date_columns(table: pd.DataFrame, rain: int, source: Source) -> list[int]:
    """Those that were given, or else the day's, with the time's if days come more than once."""
    if source.date_column is not None:
        given = [source.date_column] if isinstance(source.date_column, str) else source.date_column
        return [column_named(name, table) for name in given or ()]
    sample = table.iloc[:SAMPLE]
    names = {index: plain(name) for index, name in enumerate(table) if index != rain}
    names = {index: name for index, name in names.items() if not AGE_NAME.search(name)}
    cells = {index: [str(c).strip() for c in sample.iloc[:, index].unique()] for index in names}
    days = day_columns(names, cells, source)
    if not days or sample.iloc[:, days].duplicated().mean() < 0.4:
        return days
    others = [index for index in names if index not in days]
    clocks = [index for index in others if re.fullmatch(CLOCK_NAME, names[index])] or [
        index
        for index in others
        if whole_numbers(cells[index]) in HOURS or re.match(r"\d\d?:\d\d", cells[index][-1])
    ]
    minutes = [index for index in others if re.fullmatch(MINUTE_NAME, names[index])]
    return days + clocks[:1] + minutes[: len(clocks[:1])]


def day_columns(names: dict[int, str], cells: dict[int, list[str]], source: Source) -> list[int]:
    """Whole dates if there are any, or else year, month and so on, or else a count of days."""
    named = [index for index, name in names.items() if DATE_NAME.fullmatch(name)]
    for index in dict.fromkeys([*named, *names]):
        written = [cell for cell in cells[index][:10] if not (is_number(cell) or cell.isalpha())]
        if are_dates(written, source.date_format).any():
            return [index]
    numbers = {index: whole_numbers(cells[index]) for index in names}
    digits = [
        index
        for index in [*named, *names]
        if (len(numbers[index]) > 1 or index in named) and are_digit_dates(numbers[index])
    ]
    parts = part_columns(names, numbers)
    whole = digits + [index for index in named if "dat" in names[index]]
    years = [index for index, name in names.items() if re.fullmatch(YEAR_NAME, name)]
    return parts if len(parts) > (2 if digits else 1) else (whole or named or years)[:1]


def part_columns(names: dict[int, str], numbers: dict[int, set[int]]) -> list[int]:
    """The year, and then the month and day or the day of the year, as far as they are found."""
    parts: list[int] = []
    for pattern, possible in PARTS:
        free = {index: found for index, found in numbers.items() if index not in parts}
        named = [index for index in free if re.fullmatch(pattern, names[index])]
        named = [index for index in named if not parts or free[index] & possible or not free[index]]
        if parts:
            alike = [index for index, found in free.items() if found == possible]
        else:
            alike = [index for index, found in free.items() if found and found <= possible]
        if not named and len(alike) != 1:
            break
        parts.append((named or alike)[0])
    if len(parts) in (1, 2):
        of_year = DAY_OF_YEAR + "|day" * (len(parts) == 1)
        ordinal = [index for index, name in names.items() if re.fullmatch(of_year, name)]
        parts[1:] = ordinal[:1] or parts[1:]
    return parts


def whole_numbers(cells: list[str]) -> set[int]:
    """Empty, if any of the column's numbers is not whole."""
    numbers = pd.to_numeric(pd.Series(cells, dtype=object), errors="coerce").dropna()
    return set(map(int, numbers)) if (numbers % 1 == 0).all() else set()


def are_digit_dates(numbers: set[int]) -> bool:
    """Such as 20120131, which a count or a station's number is unlikely to be."""
    cells = [str(number) for number in numbers]
    are_long = all(re.match(r"(1[6-9]|2[0-2])\d{4}", cell) for cell in cells)
    return bool(cells and are_long and are_dates(cells).all())
