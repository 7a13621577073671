"""Reading dates, however they are written."""

import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from datetime import datetime, timedelta
from typing import Any

import numpy as np

from ecoenvs.world.rain.records.readings import Source
from ecoenvs.world.rain.records.timeline import INTERVALS

# Any of these separates the parts of a date, in a cell and in a format alike.
SEPARATORS = re.compile(r"[-/.,\s]+")
FORMATS = (
    *("%Y/%m/%d", "%d/%m/%Y", "%m/%d/%Y", "%d/%m/%y", "%m/%d/%y", "%Y/%m", "%m/%Y"),
    *(
        form.replace("%b", month)
        for form in ("%d/%b/%Y", "%d/%b/%y", "%b/%d/%Y", "%Y/%b/%d", "%b/%Y", "%b/%y", "%Y/%b")
        for month in ("%b", "%B")
    ),
)
FORMATS_OF_DIGITS = {4: "%Y", 6: "%Y%m", 8: "%Y%m%d", 10: "%Y%m%d%H"}
SPREADSHEET_DAY_ZERO = np.datetime64("1899-12-30", "s")
CLOCK = re.compile(
    r"[T\s]+(\d\d?):(\d\d)(?::(\d\d)(?:\.\d+)?)?\s*([AP]M)?\s*(?:Z|UTC|([-+]\d\d):?(\d\d)?)?$",
    re.IGNORECASE,
)

YEAR = re.compile(r"(1[6-9]|2[0-2])\d\d")
NO_DATES = "Only if the rows run oldest first, with none missing, add date_column = false"


def plain_name(name: object) -> str:
    return " ".join(str(name).split()).casefold()


def joined(parts: Sequence[str]) -> str:
    if len(parts) == 4 and parts[-1].isdecimal():  # the last is the hour
        return " ".join(parts) + ":00"
    return " ".join(parts).strip()


def formats_for(cell: str, source: Source) -> Sequence[str]:
    if source.date_format:
        return [source.date_format]
    if cell.isdecimal():
        return [FORMATS_OF_DIGITS[len(cell)]] if len(cell) in FORMATS_OF_DIGITS else []
    return ("%b", "%B") if cell.isalpha() else FORMATS


def parse_day(text: str, form: str) -> datetime | None:
    try:
        day = datetime.strptime(SEPARATORS.sub("/", text), SEPARATORS.sub("/", form))
    except (ValueError, re.error):
        return None
    is_future = "%y" in form and day.year > datetime.now().year
    return day.replace(year=day.year - 100) if is_future else day


def split_clock(cell: str, source: Source) -> tuple[str, int, int]:
    """The day, the seconds into it, and the seconds by which that clock is ahead of UTC."""
    clock = CLOCK.search(cell) if ":" in cell and len(cell) < 60 else None
    if not clock or ":" in (source.date_format or ""):
        return cell, 0, 0
    hours, minutes, seconds, half, zone, zone_minutes = clock.groups("0")
    hour = int(hours) if half == "0" else int(hours) % 12 + 12 * (half.upper() == "PM")
    ahead = 3600 * int(zone) + 60 * int(zone_minutes) * (-1 if zone[0] == "-" else 1)
    return cell[: clock.start()], 3600 * hour + 60 * int(minutes) + int(seconds), ahead


def is_date(cell: str, source: Source) -> bool:
    day = split_clock(cell, source)[0]
    return any(parse_day(day, form) for form in formats_for(day, source))


def are_digit_dates(cells: Iterable[str]) -> bool:
    """Such as 20120131, which a count or a station's number is unlikely to be."""
    return all(len(cell) > 4 and YEAR.match(cell) and is_date(cell, Source()) for cell in cells)


def unit_named(name: object) -> np.timedelta64 | None:
    words = plain_name(name).replace("doy", "day")
    return next((span for unit, span in INTERVALS.items() if unit in words), None)


def as_counts(numbers: Any, name: object) -> np.ndarray:
    """Spans of time since number 1, if the name says what is counted."""
    counts, unit = np.array(numbers, np.int64), unit_named(name)
    return counts if unit is None else (counts - 1) * unit


def steady_clock(local: np.ndarray, utc: np.ndarray) -> np.ndarray:
    """Summer time makes days uneven in UTC, and hours uneven by the local clock."""
    return local if len(np.unique(local.astype("M8[D]"))) == len(local) else utc


def read_dates(
    cells: Sequence[str], name: str, source: Source, place: Callable[[int], str]
) -> np.ndarray:
    """Dates in the one format that fits them all, or whole numbers that count days or the like."""
    if not source.date_format and all(cell.isdecimal() and len(cell) < 12 for cell in cells):
        if "dat" in plain_name(name) and all(len(cell) == 5 for cell in cells):
            return SPREADSHEET_DAY_ZERO + np.array(cells, np.int64).astype("m8[D]")
        may_be_years = re.search("year|yr|yyyy|dat", plain_name(name))
        if not is_date(cells[0], source) or (len(cells[0]) == 4 and not may_be_years):
            return as_counts(cells, name)
    days, seconds, ahead = zip(*(split_clock(cell, source) for cell in cells), strict=True)
    readings = {form: parse_days(days, form) for form in formats_for(days[0], source)}
    different = list(dict.fromkeys(days))
    whole = {form: read for form, read in readings.items() if len(read) == len(different)}
    if not whole:
        index = days.index(different[max(map(len, readings.values()), default=0)])
        raise ValueError(
            f"{place(index)}: {cells[index][:40]!r} is not a date"
            f"{' like those before it' if index else ''}. Correct it, or say how dates are "
            f'written, as in date_format = "%d/%m/%Y", or where, with date_column. {NO_DATES}'
        )
    (form, read), *others = whole.items()
    for other_form, other in others:
        if day := next((day for day in read if read[day] != other[day]), None):
            raise ValueError(
                f"{place(days.index(day))}: {day!r} is {read[day]:%d %B} with "
                f'date_format = "{form}" and {other[day]:%d %B} with "{other_form}": '
                "add the one that is meant"
            )
    since_1970 = {day: seconds_since_1970(date) for day, date in read.items()}
    local = (np.array([since_1970[day] for day in days]) + seconds).astype("M8[s]")
    return steady_clock(local, local - np.array(ahead, "m8[s]"))


def seconds_since_1970(date: datetime) -> int:
    return (date.replace(tzinfo=None) - datetime(1970, 1, 1)) // timedelta(seconds=1)


def parse_days(days: Sequence[str], form: str) -> Mapping[str, datetime]:
    """Each different day, up to the first that the format does not fit."""
    read: dict[str, datetime] = {}
    for day in days:
        if day not in read:
            if (date := parse_day(day, form)) is None:
                break
            read[day] = date
    return read
