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


def column_named(name: str, header: Iterable[str]) -> int:
    names = list(header)
    found = [index for index, one in enumerate(names) if one == name] or [
        index for index, one in enumerate(names) if plain(one) in spellings(name)
    ]
    if len(found) != 1:
        problem = f"{len(found)} columns are" if found else "no column is"
        raise ValueError(f"{problem} named {name!r}; the columns are {shown(names)}")
    return found[0]


def shown(names: Iterable[Any]) -> list[str]:
    return [str(name).strip()[:60] for name in list(names)[:30]]


def is_number(cell: str) -> bool:
    return any(number.fullmatch(cell.strip()) for number in NUMBERS.values())


def as_number(cell: str, decimal: str) -> float:
    return float(re.sub(rf"[^-+\deE{decimal}]", "", cell.replace("\u2212", "-")).replace(",", "."))


def read_numbers(cells: pd.Series, source: Source, word: str, point_is_usual: bool) -> np.ndarray:
    """With NaN for a gap. The index numbers the rows, which the user knows by `word`."""
    if cells.dtype.kind in "fiub":
        return cells.to_numpy(float, na_value=np.nan, copy=True)
    marks = {plain(mark): meaning for mark, meaning in source.codes.items()}
    cells = each(cells, lambda cell: cell if plain(cell) in marks else unflagged(cell, source))
    different = cells.drop_duplicates()
    decimal = source.decimal or decimal_mark(different, word, point_is_usual)
    amounts = {}
    for row, cell in different.items():
        if NUMBERS[decimal].fullmatch(cell):
            amounts[cell] = as_number(cell, decimal)
        elif plain(cell) in marks or GAP_WORDS.fullmatch(cell):
            meaning = marks.get(plain(cell), "gap")
            amounts[cell] = np.nan if meaning == "gap" else meaning
        else:
            raise ValueError(f"{word} {row}: {cell[:40]!r} {why_not(cell[:40], decimal)}")
    return cells.map(amounts).to_numpy(float, copy=True)


def unflagged(cell: str, source: Source) -> str:
    return cell.rstrip(source.flags + " ") if is_number(cell.rstrip(source.flags + " ")) else cell


def decimal_mark(cells: pd.Series, word: str, point_is_usual: bool) -> str:
    """The mark that the first telling cell uses. 1,234 does not tell, and 1.234 only among
    columns that commas or spaces part.
    """
    doubt = None
    for row, cell in cells.items():
        marks = [mark for mark, number in NUMBERS.items() if number.fullmatch(cell)]
        if len(marks) == 1:
            return marks[0]
        if marks and not doubt and ("," in cell or ("." in cell and not point_is_usual)):
            doubt = (
                f'{word} {row}: {cell!r} is {as_number(cell, "."):g} with decimal = "." and '
                f'{as_number(cell, ",")} with decimal = ",": add the one that is meant'
            )
    if doubt:
        raise ValueError(doubt)
    return "."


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
