"""Finding the table in a text file, as spreadsheets and weather services save them."""

import csv
import io
import itertools
import re
from collections.abc import Iterator
from pathlib import Path
from statistics import mode
from typing import NamedTuple

import numpy as np
import pandas as pd

from ecoenvs.world.rain.records.cells import is_number, plain, spellings
from ecoenvs.world.rain.records.layouts import aligned, with_notes
from ecoenvs.world.rain.records.readings import Readings, Source, check_size
from ecoenvs.world.rain.records.table import SUMMARY, read_table

LARGEST_FILE = 50_000_000  # bytes
MOST_LINES = 2_000_000
HEADER_WITHIN = 1000  # lines
DELIMITERS = ";\t|, "  # with one column the first wins, which leaves decimal commas whole
DATED = re.compile(r"(1[6-9]|20)\d\d[-/]?[01]\d[-/]?[0-3]\d.*")


class Header(NamedTuple):
    delimiter: str
    line: int
    """Its number, or that of the line above a table that has no header."""
    names: list[str]
    width_below: int
    """The usual number of cells in the lines of numbers just below it. 0 if there are none."""

    def rank(self) -> tuple[int, ...]:
        """A title may name the rain too, but has fewer cells, or not as many as the rows."""
        filled, misfit = sum(map(bool, self.names)), abs(len(self.names) - self.width_below)
        fits = self.width_below >= min(filled, 2) and misfit <= 1
        is_spaced = self.delimiter == " "
        return fits, filled > 1, not is_spaced, -misfit * is_spaced, filled


def read_text(path: Path) -> str:
    if path.stat().st_size > LARGEST_FILE:
        raise ValueError(f"it is larger than a record may be ({LARGEST_FILE:,} bytes)")
    with path.open(encoding="utf-8-sig", errors="replace") as file:
        text = file.read(LARGEST_FILE)
    if "\0" in text:
        raise ValueError('it is a workbook, an archive or text in UTF-16: save it as "CSV UTF-8"')
    if text.count("\n") > MOST_LINES:
        raise ValueError(f"it has more lines than a record may ({MOST_LINES:,})")
    return text


def split(line: str, delimiter: str) -> list[str]:
    line = line[:100_000].lstrip("#% ")
    cells = next(csv.reader([line], delimiter=delimiter, skipinitialspace=True), [])
    return line.split() if delimiter == " " else [cell.strip() for cell in cells]


def possible_headers(top: list[str], delimiter: str) -> Iterator[Header]:
    """Each line that is not blank, as this delimiter parts it."""
    lines = [(number, split(line, delimiter)) for number, line in enumerate(top, 1)]
    lines = [(number, cells) for number, cells in lines if any(cells)]
    widths = [len(cells) * any(map(is_number, cells[:50])) for _, cells in lines]
    for index, (number, cells) in enumerate(lines):
        below = [width for width in widths[index + 1 : index + 30] if width]
        is_near = any(widths[index + 1 : index + 6])
        yield Header(delimiter, number, cells, mode(below) if is_near else 0)


def find_header(top: list[str], column: str | None) -> Header:
    """The best line that names the column, or else the best line of words, or else none."""
    lines = [line for delimiter in DELIMITERS for line in possible_headers(top, delimiter)]
    if not lines:
        raise ValueError("it is empty")
    headers = [line for line in lines if not is_row(line.names)]
    wanted = spellings(column) if column else set()
    naming = [line for line in headers if wanted & set(map(plain, line.names))]
    beside_numbers = [line for line in naming if any(map(is_number, line.names))]
    if len({line.line for line in beside_numbers}) > 2:  # it is an element, on many rows
        naming = [line for line in naming if line not in beside_numbers]
    best = max(naming or headers or lines, key=Header.rank)
    if headers and not best.rank()[0] and max(headers, key=Header.rank).rank()[:2] == (1, 1):
        best = best if naming and best.delimiter != " " else max(headers, key=Header.rank)
    rows = [line for line in lines if is_row(line.names)]
    first = max(rows, key=Header.rank, default=best)
    if not naming and (not headers or first.rank()[:2] > best.rank()[:2]):
        start = next(row.line for row in rows if row.delimiter == first.delimiter)
        names = [str(number + 1) for number in range(len(first.names))]
        return first._replace(line=start - 1, names=names)
    for line in naming:  # the best may head a second table, and then the first one wins
        is_alike = len(set(map(plain, line.names)) & set(map(plain, best.names)) - {""}) > 1
        if is_alike and line.delimiter == best.delimiter and line.rank()[0] >= best.rank()[0]:
            return line
    return best


def is_row(cells: list[str]) -> bool:
    """Whether it has readings. Stations and months may be named by whole numbers."""
    cells = cells[:50]
    if len(cells) > 2 and cells == [str(number + 1) for number in range(len(cells))]:
        return False
    numbers = list(filter(is_number, cells))
    has_fraction = "." in "".join(numbers) and 2 * len(numbers) >= sum(map(bool, cells))
    is_led_by_number = re.fullmatch(r"[-+]?\d[-\d/.,: ]*", cells[0]) is not None
    return has_fraction or is_led_by_number or any(map(DATED.fullmatch, cells))


def rows_below(body: str, header: Header) -> dict[int, tuple[str, ...]]:
    """The cells of each row, by the number of its line."""
    if header.delimiter == " ":
        return dict(enumerate(aligned(body.split("\n"), len(header.names)), header.line + 1))
    ending = "\n\n"  # the last row is blank, unless a quotation runs into it
    reader = csv.reader(
        io.StringIO(body + ending), delimiter=header.delimiter, skipinitialspace=True
    )
    rows, line = {}, header.line + 1
    try:
        for cells in reader:
            rows[line] = tuple(cells)
            line = header.line + reader.line_num + 1
        line, cells = rows.popitem()  # type: ignore[assignment]
    except csv.Error:
        cells = [""]
    if cells:
        raise ValueError(f"line {line} opens a quotation that never closes")
    return rows


def even_table(
    rows: dict[int, tuple[str, ...]], header: Header, column: str | None
) -> pd.DataFrame:
    """A row that is wider than the header has had a cell split in two, and one that is narrower
    than most may have lost a cell before the rain's.
    """
    width, is_spaced = len(header.names), header.delimiter == " "
    check_size(len(rows) * width / 3)
    lines, widths = np.fromiter(rows, int), np.fromiter(map(len, rows.values()), int)
    usual = int(np.bincount(widths[widths > 0], minlength=1).argmax())
    named = (i for i, name in enumerate(header.names) if plain(name) in spellings(column or "?"))
    rain = 0 if is_spaced else next(named, width)
    for line in lines[widths != width].tolist():
        cells = rows[line]
        is_wide = any(map(str.strip, cells[width:])) or len(cells) > max(width, usual)
        if is_wide and any(map(is_number, cells[width:] if is_spaced else cells)):
            raise ValueError(
                f"line {line} has {len(cells)} cells, but the header has {width}: a number or "
                "text with a separator in it needs quotes, and each column one name"
            )
        is_narrow = rain < len(cells) < (width if is_spaced else min(width, usual))
        if is_narrow and is_number(cells[rain]) and not any(map(SUMMARY.search, cells)):
            raise ValueError(
                f"line {line} has {len(cells)} cells, but most have {max(usual, width * is_spaced)}"
                ": mark each empty cell, so that the rain's column is certain"
            )
        rows[line] = (*cells, *[""] * width)[:width]
    while rows and not "".join(next(reversed(rows.values()))).strip():
        rows.popitem()
    if not rows:
        raise ValueError(f"it has no rain below the header on line {header.line}")
    return pd.DataFrame(list(rows.values()), lines[: len(rows)], header.names, object)


def read_spreadsheet(path: Path, source: Source) -> Readings:
    text = read_text(path)
    top = [line.rstrip("\n") for line in itertools.islice(io.StringIO(text), HEADER_WITHIN)]
    header = find_header(top, source.column)
    body = "".join(text.split("\n", header.line)[header.line :])
    table = even_table(rows_below(body, header), header, source.column)
    readings = read_table(table, source, "line", point_is_usual=header.delimiter in ", ")
    return with_notes(readings, top[: max(header.line - 1, 0)], source)
