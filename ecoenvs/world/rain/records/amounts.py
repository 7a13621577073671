"""Amounts of rain as people write them, and the codes that stand in for them."""

import re
from collections.abc import Callable, Sequence

import numpy as np

from ecoenvs.world.rain.records.readings import Source

GAP_WORDS = re.compile(
    r"[-\u2013\u2014.?*]*|m|nat|nan|#?n[/.]?[ad]\.?|<na>|null|none|missing|no data", re.IGNORECASE
)
TRACE_WORDS = re.compile(r"t|tr\.?|trace|<\s*[\d.,]+", re.IGNORECASE)
NUMBERS = {
    decimal: re.compile(
        rf"[-+]?(?=[{decimal}]?\d)(\d*|[1-9]\d{{0,2}}([{thousands} '\u2019\xa0\u202f]\d{{3}})+)"
        rf"([{decimal}]\d*)?([eE][-+]?\d+)?"
    )
    for decimal, thousands in (".,", ",.")
}

SURE_CODES = (999.9, 999.99, 8888, 9999, 9999.9, 9999.99, 32766, 32767, 65535)
LEAST_HUGE_CODE = 99_999
LIKELY_CODES = (99, 99.9, 99.99, 999)  # which could also be rain
STANDS_OUT = 1.25  # times the largest ordinary amount
ROUNDING = 1e-5  # weather models give amounts below zero by this share of their largest


def is_number(cell: str) -> bool:
    return any(number.fullmatch(cell) for number in NUMBERS.values())


def as_number(cell: str, decimal: str) -> float:
    return float(re.sub(rf"[^-+\deE{decimal}]", "", cell).replace(",", "."))


def decimal_mark(cells: Sequence[str], place: Callable[[int], str], point_is_usual: bool) -> str:
    """The mark that the first telling cell uses. 1,234 and 1.234 do not tell."""
    doubtful = None
    for index, cell in enumerate(cells):
        if "," not in cell and "." not in cell:
            continue
        marks = [mark for mark, number in NUMBERS.items() if number.fullmatch(cell)]
        if len(marks) == 1:
            return marks[0]
        if marks and doubtful is None and ("," in cell or not point_is_usual):
            doubtful = index
    if doubtful is not None:
        cell = cells[doubtful]
        raise ValueError(
            f'{place(doubtful)}: {cell!r} is {as_number(cell, "."):g} with decimal = "." and '
            f'{as_number(cell, ",")} with decimal = ",": add the one that is meant'
        )
    return "."


def read_amounts(
    cells: Sequence[str], source: Source, place: Callable[[int], str], point_is_usual: bool = True
) -> np.ndarray:
    """Text as numbers, with NaN for a gap."""
    decimal = source.decimal or decimal_mark(cells, place, point_is_usual)
    marks = {str(mark).casefold(): meaning for mark, meaning in source.codes.items()}
    amounts: dict[str, float] = {}
    for cell in dict.fromkeys(cells):
        if NUMBERS[decimal].fullmatch(cell):
            amounts[cell] = as_number(cell, decimal)
        elif (meaning := marks.get(cell.casefold())) is not None:
            amounts[cell] = np.nan if meaning == "gap" else meaning
        elif GAP_WORDS.fullmatch(cell):
            amounts[cell] = np.nan
        else:
            raise ValueError(f"{place(cells.index(cell))}: {cell[:40]!r} {why_not(cell, decimal)}")
    return np.array([amounts[cell] for cell in cells], float)


def why_not(cell: str, decimal: str) -> str:
    if is_number(cell):
        return f"does not fit the column's decimal mark, {decimal!r}: write all its numbers alike"
    if TRACE_WORDS.fullmatch(cell):
        return f'marks a trace of rain: to count it as none, add codes = {{"{cell}" = 0}}'
    return (
        "is not a plain number: correct it, or say what it stands for with "
        f'codes = {{"{cell[:40]}" = ...}}, giving an amount or "gap"'
    )


def equals(amounts: np.ndarray, code: float) -> np.ndarray:
    return np.abs(amounts - code) <= 1e-7 * abs(code)  # it may have been stored in 32 bits


def decoded(amounts: np.ndarray, source: Source) -> np.ndarray:
    """With the user's codes applied, and NaN for the usual codes for a gap."""
    known = np.where((amounts < LEAST_HUGE_CODE) & (amounts > -np.inf), amounts, np.nan)
    for code in SURE_CODES:
        known[equals(amounts, code)] = np.nan
    likely = [equals(amounts, code) for code in LIKELY_CODES]
    largest = np.nanmax(known[~np.any(likely, axis=0)], initial=0)
    for code, found in zip(LIKELY_CODES, likely, strict=True):
        twice_running = amounts.ndim == 1 and (found[1:] & found[:-1]).any()
        if twice_running or code > STANDS_OUT * largest:
            known[found] = np.nan
    known[known < -ROUNDING * largest] = np.nan
    known = np.maximum(known, 0)
    for mark, meaning in source.codes.items():
        if is_number(text := str(mark)):
            code = as_number(text, "." if NUMBERS["."].fullmatch(text) else ",")
            known[equals(amounts, code)] = np.nan if meaning == "gap" else meaning
    return known
