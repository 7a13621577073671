"""Finding the table in a text file, as spreadsheets and weather services save them."""

import csv
import io
import re
from collections.abc import Iterator
from pathlib import Path
from statistics import mode
from typing import NamedTuple

import numpy as np
import pandas as pd

from ecoenvs.world.rain.records.cells import columns_called, is_number, plain
from ecoenvs.world.rain.records.layouts import with_notes
from ecoenvs.world.rain.records.readings import Readings, Source, check_size
from ecoenvs.world.rain.records.table import SUMMARY, read_table

LARGEST_FILE = 50_000_000  # bytes
MOST_LINES = 2_000_000
HEADER_WITHIN = 1000  # lines
DELIMITERS = ";\t|, "  # with one column the first wins, which leaves decimal commas whole
END = "\x01"  # a cell added to each line, since pandas pads short rows without saying so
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
    """One line at a time, since a title may open a quotation and not close it."""
    line = " ".join(line.split()) if delimiter == " " else line
    cells = csv.reader([line[:100_000].lstrip("#% ")], delimiter=delimiter, skipinitialspace=True)
    return [cell.strip() for cell in next(cells, [])]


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
    naming = [line for line in headers if columns_called(column, line.names)]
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


def aligned(lines: list[str], width: int) -> Iterator[str]:
    """Of lines that spaces part. A short row's cells go under a full row's that end with them."""
    full = next((line for line in lines if len(line.split()) == width), "")
    ends = [cell.end() for cell in re.finditer(r"\S+", full)]
    for line in lines:
        line = line.replace('"', "'") if line.count('"') % 2 else line  # inches, or a ditto mark
        if len(line.split()) < width:
            cells = {cell.end(): cell[0] for cell in re.finditer(r"\S+", line)}
            if cells.keys() <= set(ends):
                line = " ".join(cells.get(end, '""') for end in ends)
        yield " ".join(line.split())


def read_cells(lines: list[str], header: Header) -> tuple[pd.DataFrame, pd.Series]:
    """The text of each row's cells, and how many it has, by the number of its line."""
    room = range(max(len(header.names), header.width_below) + 2)
    check_size(len(lines) * len(header.names) / 3)
    text = f"{header.delimiter}{END}\n".join([header.delimiter.join(map(str, room)), *lines, ""])
    options = {"dtype": object, "na_filter": False, "skipinitialspace": True, "index_col": False}
    try:
        cells = pd.read_csv(io.StringIO(text), sep=header.delimiter, usecols=room, **options)
    except pd.errors.ParserError as error:
        line = header.line + int(re.findall(r"\d+", f"0 {error}")[-1])
        raise ValueError(f"line {line} opens a quotation that never closes") from None
    spans = np.ones(len(cells), int)
    if len(cells) < len(lines):  # a quotation may hold several lines
        spans += cells.sum(axis=1).str.count("\n").to_numpy()
    cells.index = pd.Index(header.line + 1 + spans.cumsum() - spans, name="line")
    is_past_end = np.logical_or.accumulate(cells.to_numpy() == END, axis=1)
    return cells.mask(is_past_end, ""), pd.Series((~is_past_end).sum(axis=1), cells.index)


def refuse_uneven(cells: pd.DataFrame, widths: pd.Series, header: Header, rain: int) -> None:
    """A row that is wider than the header has had a cell split in two, and one that is narrower
    than most may have lost a cell before the rain's. `widths` leaves out blank rows.
    """
    width, is_spaced = len(header.names), header.delimiter == " "
    usual = width if is_spaced else widths.mode()[0]
    is_wide = (widths > max(width, usual)) | (cells.iloc[:, width:].to_numpy() != "").any(axis=1)
    for line, *row in cells[is_wide].itertuples():
        if any(map(is_number, row[width:] if is_spaced else row)):
            raise ValueError(
                f"line {line} has {widths[line]} cells or more, but the header has {width}: a "
                "number or text with a separator in it needs quotes, and each column one name"
            )
    for line, *row in cells[widths < min(width, usual)].itertuples():
        if is_number(row[0 if is_spaced else rain]) and not any(map(SUMMARY.search, row)):
            raise ValueError(
                f"line {line} has {widths[line]} cells, but most have {usual}: mark each empty "
                "cell, so that the rain's column is certain"
            )


def read_spreadsheet(path: Path, source: Source) -> Readings:
    lines = read_text(path).split("\n")
    header = find_header(lines[:HEADER_WITHIN], source.column)
    notes, body = lines[: max(header.line - 1, 0)], lines[header.line :]
    if header.delimiter == " ":
        body = list(aligned(body, len(header.names)))
    cells, widths = read_cells(body, header)
    is_filled = (cells.to_numpy() != "").any(axis=1)
    if not is_filled.any():
        raise ValueError(f"it has no rain below the header on line {header.line}")
    rain = [*columns_called(source.column, header.names), -1][0]
    refuse_uneven(cells[is_filled], widths[is_filled], header, rain)
    table = cells.iloc[: np.flatnonzero(is_filled)[-1] + 1, : len(header.names)]
    table.columns = header.names
    readings = read_table(table, source, point_is_usual=header.delimiter in ", ")
    return with_notes(readings, notes, source)
