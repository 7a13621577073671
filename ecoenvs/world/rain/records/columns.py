"""Telling which of a table's columns hold its dates, by their names and by their contents."""

import re
from collections.abc import Sequence

from ecoenvs.world.rain.records.amounts import is_number
from ecoenvs.world.rain.records.dates import NO_DATES, YEAR, are_digit_dates, is_date, plain_name
from ecoenvs.world.rain.records.readings import Source

SAMPLE = 10_000  # rows, which hold every month even of an hourly record
DATE_NAME = re.compile(
    r".*(date|datum|fecha|yyyymm).*|data|time.?(stamp)?|day|doy|week|month|year|t"
)
PARTS = (  # of a date: its usual names, and whether a set of numbers can only be that part
    (r"year|yr|yyyy", lambda numbers: all(YEAR.fullmatch(str(one)) for one in numbers)),
    (r"month|mon?|mm", lambda numbers: numbers == set(range(1, 13))),
    (r"day|dy|dd", lambda numbers: numbers == set(range(1, 32))),
    (r"hour|hr|hh", lambda numbers: numbers == set(range(24))),
)
MONTH_NAME = re.compile(  # in the larger languages of western Europe
    r"(.*[\W_])?(jan|ene|gen|f.[bv]|m.r|a[bpv]r|ma[giy]|ju[iln]|a[gou][go\xfb]|se[pt]|o[cktu]t|nov|d.[cz]).*"
)
NUMBERED = re.compile(r"(?:m|month|d|day)?[ _]?(\d\d?)")


def column_named(name: str, header: Sequence[str]) -> int:
    found = [index for index, one in enumerate(header) if one == name] or [
        index for index, one in enumerate(header) if plain_name(one) == plain_name(name)
    ]
    if len(found) != 1:
        problem = f"{len(found)} columns are" if found else "no column is"
        raise ValueError(f"{problem} named {name!r}; the columns are {list(header[:30])}")
    return found[0]


def refuse_wide_table(header: Sequence[str]) -> None:
    names = [plain_name(name)[:60] for name in header]
    months = {found[2] for name in names if (found := MONTH_NAME.fullmatch(name))}
    numbers = {int(found[1]) for name in names if (found := NUMBERED.fullmatch(name))}
    if len(months) > 8 or numbers in (set(range(1, 13)), set(range(1, 32))):
        raise ValueError(
            "it is a wide table, with a column for each month or day, so no one column is the "
            "record: stack it, to one reading a row beside its year, month and any day"
        )


def date_columns(
    header: Sequence[str], samples: Sequence[Sequence[str]], rain: int, source: Source
) -> list[int]:
    """Whole dates if there are any, or else year, month and so on, or else a count of days."""
    if source.date_column is not None:
        given = source.date_column or ()
        return [
            column_named(name, header) for name in ([given] if isinstance(given, str) else given)
        ]
    names = {index: plain_name(name) for index, name in enumerate(header) if index != rain}
    named = [index for index, name in names.items() if DATE_NAME.fullmatch(name)]
    for index in [*named, *names]:
        cells = [row[index] for row in samples[:10]]
        if any(not (is_number(cell) or cell.isalpha()) and is_date(cell, source) for cell in cells):
            return [index]
    numbers = {index: whole_numbers({row[index] for row in samples}) for index in names}
    digits = [
        index
        for index in [*named, *names]
        if len(numbers[index]) > 1 and are_digit_dates(map(str, numbers[index]))
    ]
    parts = part_columns(names, numbers)
    whole = digits + [index for index in named if "dat" in names[index]]
    return parts if len(parts) > (2 if digits else 1) else (whole or named)[:1]


def whole_numbers(cells: set[str]) -> set[int]:
    """Empty, if any of the column's numbers is not whole."""
    numbers = list(filter(is_number, cells))
    return set(map(int, numbers)) if all(n.isdecimal() and len(n) < 12 for n in numbers) else set()


def part_columns(names: dict[int, str], numbers: dict[int, set[int]]) -> list[int]:
    parts = []
    for pattern, is_part in PARTS:
        named = [index for index, name in names.items() if re.fullmatch(pattern, name)]
        alike = [index for index in names if numbers[index] and is_part(numbers[index])]
        if not named and len(alike) != 1:
            break
        parts.append((named or alike)[0])
    return parts


def refuse_unknown_columns(header: Sequence[str], source: Source) -> None:
    """Dates that went unseen would hide missing rows, and the order of the rest."""
    if source.date_column is None:
        raise ValueError(
            f"no dates were recognised among its columns, {list(header[:30])}: give date_column, "
            f"as a name or as a list of year, month and day. {NO_DATES}"
        )
