"""The names and the numbers in a table's cells, as people write them."""

import re
from collections.abc import Callable, Iterable
from typing import Any

import numpy as np
import pandas as pd

from ecoenvs.world.rain.records.readings import Source

GAP_WORDS = re.compile(
    r"(?i)[-\u2013\u2014.?*]*|m|nat|nan|#?n[/.]?[ad]\.?|<na>|null|none|missing|no data"
)
TRACE_WORDS = re.compile(r"(?i)t|tr\.?|trace|<\s*[\d.,]+")
NUMBERS = {
    decimal: re.compile(
        rf"[-+\u2212]?(?=[{decimal}]?\d)"
        rf"(\d*|[1-9]\d{{0,2}}([{thousands} '\u2019\xa0\u202f]\d{{3}})+)"
        rf"([{decimal}]\d*)?([eE][-+]?\d+)?"
    )
    for decimal, thousands in (".,", ",.")
}


def each(cells: pd.Series, function: Callable[[str], Any]) -> pd.Series:
    """A function of each cell's text, which is called once for each different cell."""
    which, different = pd.factorize(cells, use_na_sentinel=False)
    results = np.array([function(str(cell).strip()) for cell in different] or [False], object)
    return pd.Series(results[which], cells.index, object)


def where(cells: pd.Series, test: Callable[[str], Any]) -> np.ndarray:
    return each(cells, test).to_numpy(bool)


def plain(name: object) -> str:
    return " ".join(str(name).split()).casefold()


def spellings(name: str) -> set[str]:
    """As it is read from a file in UTF-8, and from one in Latin-1."""
    return {plain(name), plain(name.encode("cp1252", "xmlcharrefreplace").decode(errors="replace"))}


def columns_called(name: str | None, header: Iterable[str]) -> list[int]:
    wanted = spellings(name) if name else ()
    return [index for index, one in enumerate(header) if plain(one) in wanted]


def columns_like(pattern: str, header: Iterable[str]) -> list[int]:
    return [index for index, one in enumerate(header) if re.fullmatch(pattern, plain(one))]


def column_named(name: str, header: Iterable[str]) -> int:
    names = list(header)
    found = [index for index, one in enumerate(names) if one == name] or columns_called(name, names)
    if len(found) != 1:
        problem = f"{len(found)} columns are" if found else "no column is"
        raise ValueError(f"{problem} named {name!r}; the columns are {shown(names)}")
    return found[0]


def shown(names: Iterable[Any]) -> list[str]:
    return [str(name).strip()[:60] for name in list(names)[:30]]


def is_number(cell: str) -> bool:
    return any(number.fullmatch(cell.strip()) for number in NUMBERS.values())


def as_numbers(cells: pd.Series) -> pd.DataFrame:
    """A column for each decimal mark, with NaN where a cell is no number by it.

    pandas' `thousands` would read 1,5 as 15, so the groups of digits are checked first.
    """
    cells, read = cells.astype(str).str.replace("\u2212", "-"), {}
    for mark, number in NUMBERS.items():
        digits = cells.str.replace(rf"[^-+\deE{mark}]", "", regex=True).str.replace(",", ".")
        read[mark] = digits.where(cells.str.fullmatch(number)).astype(float)
    return pd.DataFrame(read)


def read_numbers(cells: pd.Series, source: Source, point_is_usual: bool) -> np.ndarray:
    """With NaN for a gap. 1,234 does not tell the decimal mark, and 1.234 only if it is usual."""
    if cells.dtype.kind in "fiub":
        return cells.to_numpy(float, na_value=np.nan, copy=True)
    marks = {plain(mark): meaning for mark, meaning in source.codes.items()}
    cells = each(cells, lambda cell: cell if plain(cell) in marks else unflagged(cell, source))
    different = cells.drop_duplicates()
    read = as_numbers(different)
    told = read[read.count(axis=1) == 1].notna().idxmax(axis=1).tolist()
    doubts = different[(read.max(axis=1) > read.min(axis=1)).to_numpy()]
    for row, cell in () if source.decimal or told else doubts.items():
        if "," in cell or not point_is_usual:
            point, comma = as_numbers(pd.Series([cell])).iloc[0]
            raise ValueError(
                f'{cells.index.name} {row}: {cell!r} is {point:g} with decimal = "." and '
                f'{comma} with decimal = ",": add the one that is meant'
            )
    decimal = source.decimal or [*told, "."][0]
    amounts = dict(zip(different, read[decimal], strict=True))
    for row, cell in different[read[decimal].isna().to_numpy()].items():
        if plain(cell) not in marks and not GAP_WORDS.fullmatch(cell):
            raise ValueError(
                f"{cells.index.name} {row}: {cell[:40]!r} {why_not(cell[:40], decimal)}"
            )
        if marks.get(plain(cell), "gap") != "gap":
            amounts[cell] = marks[plain(cell)]
    return cells.map(amounts).to_numpy(float, copy=True)


def unflagged(cell: str, source: Source) -> str:
    return cell.rstrip(source.flags + " ") if is_number(cell.rstrip(source.flags + " ")) else cell


def why_not(cell: str, decimal: str) -> str:
    if is_number(cell):
        return f"does not fit the column's decimal mark, {decimal!r}: write all its numbers alike"
    if TRACE_WORDS.fullmatch(cell):
        return f'marks a trace of rain: to count it as none, add codes = {{"{cell}" = 0}}'
    if is_number(cell[:-1]):
        return f'is not a plain number: if its flag leaves it as it is, add flags = "{cell[-1]}"'
    return (
        "is not a plain number: correct it, or say what it stands for with "
        f'codes = {{"{cell}" = ...}}, giving an amount or "gap"'
    )
