"""Finding the dates in a table, and reading them however they are written."""

import re
from collections.abc import Callable, Mapping, Sequence
from datetime import datetime, timedelta

import numpy as np

from ecoenvs.world.records.amounts import is_number
from ecoenvs.world.records.readings import Source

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

PARTS = (r"year|yr|yyyy", r"month|mon?", r"day|dy|dd", r"hour|hr|hh")
DATE_NAME = re.compile(r".*(date|datum|fecha|yyyymm).*|data|time.?(stamp)?|day|week|month|year|t")


def plain_name(name: object) -> str:
    return " ".join(str(name).split()).casefold()


def column_named(name: str, header: Sequence[str]) -> int:
    found = [index for index, one in enumerate(header) if one == name] or [
        index for index, one in enumerate(header) if plain_name(one) == plain_name(name)
    ]
    if len(found) != 1:
        problem = f"{len(found)} columns are" if found else "no column is"
        raise ValueError(f"{problem} named {name!r}; the columns are {list(header[:30])}")
    return found[0]


def date_columns(
    header: Sequence[str], samples: Sequence[Sequence[str]], rain: int | None, source: Source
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
        if any(not is_number(row[index]) and is_date(row[index], source) for row in samples):
            return [index]
    parts = []
    for part in PARTS:
        found = [index for index, name in names.items() if re.fullmatch(part, name)]
        if not found:
            break
        parts.append(found[0])
    whole = [index for index in named if "dat" in names[index]]
    return parts if len(parts) > 1 else (whole or named)[:1]


def joined(parts: Sequence[str]) -> str:
    if len(parts) == len(PARTS) and parts[-1].isdecimal():
        return " ".join(parts) + ":00"
    return " ".join(parts).strip()


def formats_for(cell: str, source: Source) -> Sequence[str]:
    if source.date_format:
        return [source.date_format]
    if cell.isdecimal():
        return [FORMATS_OF_DIGITS[len(cell)]] if len(cell) in FORMATS_OF_DIGITS else []
    return FORMATS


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
            return np.array(cells, np.int64)
    days, seconds, ahead = zip(*(split_clock(cell, source) for cell in cells), strict=True)
    readings = {form: parse_days(days, form) for form in formats_for(days[0], source)}
    different = list(dict.fromkeys(days))
    whole = {form: read for form, read in readings.items() if len(read) == len(different)}
    if not whole:
        index = days.index(different[max(map(len, readings.values()), default=0)])
        raise ValueError(
            f"{place(index)}: {cells[index][:40]!r} is not a date"
            f"{' like those before it' if index else ''}. Correct it, or say how dates are "
            'written, as in date_format = "%d/%m/%Y", or where, with date_column (false for none)'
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
