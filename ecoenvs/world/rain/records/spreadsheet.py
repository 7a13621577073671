"""A column of rain in a CSV file, as spreadsheets and weather services save them."""

import csv
import io
import itertools
import re
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from ecoenvs.world.rain.records.amounts import is_number, read_amounts
from ecoenvs.world.rain.records.columns import (
    SAMPLE,
    column_named,
    date_columns,
    refuse_unknown_columns,
    refuse_wide_table,
)
from ecoenvs.world.rain.records.dates import is_date, joined, plain_name, read_dates
from ecoenvs.world.rain.records.readings import Readings, Source

LARGEST_FILE = 50_000_000  # bytes
MOST_LINES = 2_000_000
HEADER_WITHIN = 200  # lines
DELIMITERS = ";\t|,"  # with one column the first wins, which leaves decimal commas whole
SUMMARY = re.compile(r"\b((sub)?totals?|sum|summe|gesamt|annual|mean|average)\b", re.IGNORECASE)


class Line(NamedTuple):
    number: int
    cells: list[str]

    def filled(self) -> int:
        return sum(map(bool, self.cells))

    def names(self) -> set[str]:
        return {plain_name(cell) for cell in self.cells if cell}

    def is_summary(self) -> bool:
        return any(map(SUMMARY.search, self.cells))


def read_text(path: Path) -> str:
    try:
        if path.stat().st_size > LARGEST_FILE:
            raise ValueError(f"it is larger than a record may be ({LARGEST_FILE:,} bytes)")
        with path.open(encoding="utf-8-sig", errors="replace") as file:
            text = file.read(LARGEST_FILE)
    except OSError as error:
        raise ValueError(f"it cannot be read: {error.strerror}") from None
    if "\0" in text:
        raise ValueError('it is a workbook, or text in UTF-16: save it as "CSV UTF-8"')
    if text.count("\n") > MOST_LINES:
        raise ValueError(f"it has more lines than a record may ({MOST_LINES:,})")
    return text


def lines_of(text: str, delimiter: str) -> Iterator[Line]:
    reader = csv.reader(io.StringIO(text + "\n\n"), delimiter=delimiter, skipinitialspace=True)
    number, last = 1, text.count("\n") + 2  # which is blank, unless a quotation runs into it
    try:
        for cells in reader:
            if cells and reader.line_num == last:
                raise csv.Error
            yield Line(number, [cell.strip() for cell in cells])
            number = reader.line_num + 1
    except csv.Error:
        raise ValueError(f"line {number} opens a quotation that never closes") from None


def find_header(text: str, column: str | None) -> tuple[str, Line]:
    """The delimiter, and the fullest line that names the column. A title may name it too.

    If that line has an earlier one's names, it heads a second table, and the earlier one wins.
    """
    tops, failures = [], []
    for delimiter in DELIMITERS:
        try:
            for line in itertools.islice(lines_of(text, delimiter), HEADER_WITHIN):
                tops.append((delimiter, line))
        except ValueError as error:
            failures.append(error)
    naming = [top for top in tops if column and plain_name(column) in top[1].names()]
    if naming:
        fullest = max(naming, key=lambda top: top[1].filled())
        alike = (top for top in naming if len(top[1].names() & fullest[1].names()) > 1)
        return next(alike, fullest)
    for _, line in tops:
        refuse_wide_table(line.cells)
    if len(failures) == len(DELIMITERS):
        raise failures[0]
    words = [line for _, line in tops if line.filled() and not any(map(is_number, line.cells))]
    problem = f"no column is named {column!r}" if column else "say which column holds the rain"
    if not words:
        raise ValueError(f"{problem}: it needs a line of column names, above the numbers")
    likeliest = max(words, key=Line.filled)
    names = [name[:60] for name in likeliest.cells[:30]]
    raise ValueError(f"{problem}; give as column one of those on line {likeliest.number}: {names}")


def even_rows(rows: list[Line], header: Line, rain: int) -> list[Line]:
    """Each as wide as the header. One that is wider has had a cell split in two, and one that
    is narrower than most may have lost a cell before the rain's.
    """
    width = len(header.cells)
    usual = Counter(len(row.cells) for row in rows if row.cells).most_common(1)[0][0]
    for row in rows:
        is_wide = any(row.cells[width:]) or len(row.cells) > max(width, usual)
        if is_wide and any(map(is_number, row.cells)):
            raise ValueError(
                f"line {row.number} has {len(row.cells)} cells, but the header has {width}: "
                "a number or text with a comma in it needs quotes, and each column a name"
            )
        is_narrow = rain < len(row.cells) < min(width, usual)
        if is_narrow and is_number(row.cells[rain]) and not row.is_summary():
            raise ValueError(
                f"line {row.number} has {len(row.cells)} cells, but most have {usual}: "
                "add a separator where one is empty, so that the rain's column is certain"
            )
        row.cells.extend([""] * (width - len(row.cells)))
    return rows


def dated_rows(rows: list[Line], rain: int, dates: list[int], source: Source) -> list[Line]:
    """Without blank lines, notes, repeated headers and totals. Dates will show if more is lost."""

    def is_reading(row: Line) -> bool:
        parts = [row.cells[index] for index in dates]
        if is_number(row.cells[rain]) and all(parts) and not SUMMARY.search(" ".join(parts)):
            return True
        if all(parts) and (joined(parts).isdecimal() or is_date(joined(parts), source)):
            return True
        if is_number(row.cells[rain]) and not row.is_summary():
            raise ValueError(f"line {row.number} has rain but no date: date it, or delete it")
        return False

    return list(filter(is_reading, rows))


def undated_rows(rows: list[Line], header: Line, rain: int, source: Source) -> list[Line]:
    """Without a closing total. One further up might be a reading, whose loss would not show."""
    if any(row.filled() > bool(row.cells[rain]) for row in rows):
        refuse_unknown_columns(header.cells, source)
    if rows[0].is_summary():  # then the word describes every reading
        return rows
    for row in filter(Line.is_summary, rows[:-1]):
        raise ValueError(f"line {row.number} looks like a total: delete it, or date every reading")
    return rows[:-1] if rows[-1].is_summary() else rows


def refuse_second_table(rows: list[Line], header: Line, used: list[int], source: Source) -> None:
    """Joined exports may repeat the header, if the columns that are used stay where they were."""
    names, heading = [plain_name(header.cells[index]) for index in used], None
    for row in itertools.dropwhile(lambda row: not is_number(row.cells[used[0]]), rows):
        if any(map(is_number, row.cells)):
            if heading and [plain_name(heading.cells[index]) for index in used] != names:
                raise ValueError(
                    f"line {heading.number} heads a table whose columns differ from those on "
                    f"line {header.number}: move its columns, numbers and all, to match"
                )
            heading = None
        elif row.filled() > 1 and row.names() & set(names):
            heading = heading if any(is_date(cell, source) for cell in row.cells) else row


def read_spreadsheet(path: Path, source: Source) -> Readings:
    text = read_text(path)
    delimiter, header = find_header(text, source.column)
    refuse_wide_table(header.cells)
    rain = column_named(source.column or "", header.cells)
    rows = [line for line in lines_of(text, delimiter) if line.number > header.number]
    while rows and not rows[-1].filled():
        rows.pop()
    rows = rows and even_rows(rows, header, rain)
    dates = date_columns(header.cells, [row.cells for row in rows[:SAMPLE]], rain, source)
    refuse_second_table(rows, header, [rain, *dates], source)
    if dates:
        rows = dated_rows(rows, rain, dates, source)
    elif rows:
        rows = undated_rows(rows, header, rain, source)
    if not rows:
        raise ValueError(f"it has no rain below the header on line {header.number}")
    numbers = [row.number for row in rows]

    def place(index: int) -> str:
        return f"line {numbers[index]}"

    amounts = read_amounts([row.cells[rain] for row in rows], source, place, delimiter == ",")
    if not dates:
        return Readings(amounts, None, place)
    days = [joined([row.cells[index] for index in dates]) for row in rows]
    return Readings(amounts, read_dates(days, header.cells[dates[0]], source, place), place)
