"""Reading dates, however they are written."""

import re
from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd

from ecoenvs.world.rain.records.cells import each, plain
from ecoenvs.world.rain.records.readings import Source
from ecoenvs.world.rain.records.timeline import INTERVALS

# Any of these separates the parts of a date, in a cell and in a format alike.
SEPARATORS = re.compile(r"[-/.,\s]+")
FORMATS = (
    *("%Y/%m/%d", "%d/%m/%Y", "%m/%d/%Y", "%d/%m/%y", "%m/%d/%y", "%Y/%m", "%m/%Y"),
    *(
        form.replace("b", month)
        for form in (
            "%d/%b/%Y",
            "%d/%b/%y",
            "%b/%d/%Y",
            "%Y/%b/%d",
            "%b/%Y",
            "%b/%y",
            "%Y/%b",
            "%b",
        )
        for month in "bB"
    ),
)
FORMATS_OF_DIGITS = {6: "%Y%m", 8: "%Y%m%d"}
SPREADSHEET_DAY_ZERO = "1899-12-30"

YEAR_NAME = r"year|yr|yyyy|jahr|a.o|anno|ann.e|(year|yr|age)[\W_]+(ce|ad)\W*"
DAY_OF_YEAR = r"doy|[yj].?day|day.of.(the.)?year|julian.*"
CLOCK_NAME = r"(.*[\W_])?(hour|hr|hh|hhmm|time|hora|heure|uhrzeit|zeit|stunde|tid)([\W_].*)?"
NO_DATES = "Only if the rows run oldest first, with none missing, add date_column = false"


def split_clock(cells: Any) -> tuple[list[str], list[str]]:
    """The days, and the times of day, which follow eight digits or begin two before a colon."""
    if re.fullmatch(r"\d{10}(\d\d)?", cells[len(cells) // 2]):
        days = [cell[:8] for cell in cells]
    else:
        days = [cell[: max(cell.find(":") - 2, 0)] if ":" in cell else cell for cell in cells]
    return days, list(map(str.removeprefix, cells, days))


def parse_days(days: Any, source: Source) -> dict[str, pd.DatetimeIndex]:
    """What each format that fits some of the first days makes of them all, with NaT for misfits."""
    days = [SEPARATORS.sub("/", re.sub(r"(?<=\d)T$", "", day.strip())).strip("/") for day in days]
    digits = {FORMATS_OF_DIGITS.get(len(day)) for day in days[:20] if day.isdecimal()} - {None}
    forms = [source.date_format] if source.date_format else [*FORMATS, *digits]
    read = {}
    for form in forms:
        options = {"format": SEPARATORS.sub("/", str(form)).strip("/"), "errors": "coerce"}
        if pd.to_datetime(days[:20], **options).notna().any():
            dates = pd.to_datetime(days, **options)
            if "%y" in str(form):  # pandas would put 1960 in the future
                is_past = ~(dates.year > pd.Timestamp.now().year)
                dates = dates.where(is_past, dates - pd.DateOffset(years=100))
            read[str(form)] = dates
    return read


def holds_dates(cells: list[str], source: Source, how_many: Callable[[Any], bool]) -> bool:
    days = cells if has_clock(source) or not cells else split_clock(cells)[0]
    return any(how_many(one.notna()) for one in parse_days(days, source).values())


def has_clock(source: Source) -> bool:
    return re.search("%[HI]", source.date_format or "") is not None


def read_days(days: pd.Series, source: Source, word: str) -> np.ndarray:
    """In the format that fits the most. If it names months and no days, they stay months."""
    which, different = pd.factorize(days)
    read = parse_days(different, source)
    if not read:
        return np.full(len(days), "NaT", "M8[s]")
    form, *others = sorted(read, key=lambda form: read[form].isna().sum())
    for other in others:
        differs = read[other].notna() & read[form].notna() & (read[other] != read[form])
        if read[other].isna().sum() == read[form].isna().sum() and differs.any():
            first = differs.argmax()
            raise ValueError(
                f"{word} {days.index[(which == first).argmax()]}: {different[first]!r} is "
                f'{read[form][first]:%d %B} with date_format = "{form}" and '
                f'{read[other][first]:%d %B} with "{other}": add the one that is meant'
            )
    is_monthly = re.search("%[mbB]", form) and not re.search("%[dj]", form)
    return read[form].to_numpy().astype("M8[M]" if is_monthly else "M8[s]")[which]


def read_clocks(clocks: pd.Series) -> np.ndarray:
    """The time into the day by the local clock, and by UTC. NaT if it is no time of day."""
    which, different = pd.factorize(clocks)
    has_minutes = any(re.match(r"\s*\d{3}", clock) for clock in different)  # as in 0130
    times = np.full((len(different), 2), "NaT", "m8[s]")
    for index, clock in enumerate(map(str.strip, different)):
        if digits := re.fullmatch(r"(\d{1,4})(\s*[A-Z]*)", clock):
            hour, minute = divmod(int(digits[1]), 100) if has_minutes else (int(digits[1]), 0)
            clock = f"{hour}:{minute:02}{digits[2]}"
        day = "1970-01-02 00" + clock[2:] if clock.startswith("24:") else f"1970-01-01 {clock}"
        if pd.notna(time := pd.to_datetime(day, errors="coerce")):
            times[index] = time.tz_localize(None).value // 10**9, time.value // 10**9
    known = times[~np.isnat(times[:, 0]) & (different != ""), 0]
    if len(known) > 1 and known.max() == INTERVALS["day"]:  # each ends its interval
        times -= known.min()
    return times[which].T


def steady_clock(local: np.ndarray, utc: np.ndarray) -> np.ndarray:
    """Summer time makes days uneven in UTC, and hours uneven by the local clock."""
    days = local[~np.isnat(local)].astype("M8[D]")
    return local if pd.Index(days.view(np.int64)).is_unique else utc


def read_dates(parts: pd.DataFrame, source: Source, word: str) -> tuple[np.ndarray, np.ndarray]:
    """Dates, or else counts, from one column or several. Also which rows have one."""
    names, first = [plain(name) for name in parts], parts.iloc[:, 0]
    if len(names) == 1 and (dates := typed_dates(pd.Index(first))) is not None:
        return dates, ~np.isnat(dates)
    texts = [as_text(parts.iloc[:, index]) for index in range(len(names))]
    if len(names) == 1 and not source.date_format and (counted := counts(texts[0], names[0])):
        return counted
    clocks = None
    if "%z" in (form := source.date_format or ""):  # zones are read with the time of day
        source = source.replace(date_format=re.split("T?%[HIz]", form)[0])
    if len(names) > 2 and not has_clock(source) and re.fullmatch("minute|min?", names[-1]):
        texts[-2:], names = [texts[-2] + ":" + texts[-1].str.zfill(2)], names[:-1]
    is_clock = len(names) == 4 or re.fullmatch(CLOCK_NAME, names[-1]) or len(texts[0].iloc[-1]) > 7
    if len(names) > 1 and is_clock and not has_clock(source):
        clocks, names = texts.pop(), names[:-1]
    joined = map(" ".join, zip(*(text.tolist() for text in texts), strict=True))
    days = pd.Series(list(joined), parts.index, object) if texts[1:] else texts[0]
    if clocks is None and not has_clock(source):
        days, clocks = (pd.Series(part, days.index, object) for part in split_clock(days.tolist()))
    if len(names) == 2 and re.fullmatch(DAY_OF_YEAR + "|day", names[1]):
        source = source.replace(date_format=source.date_format or "%Y %j")
    dates = read_days(days, source, word)
    if clocks is not None and clocks.any():
        dates = steady_clock(*(dates + read_clocks(clocks)))
    return dates, ~np.isnat(dates)


def as_text(cells: pd.Series) -> pd.Series:
    """With 2018.0 as 2018. Cells that hardly repeat are whole dates, and are left as they are."""
    if (
        cells.dtype == object
        and re.fullmatch(r"\d{10,}|.{9,}:.*", str(cells.iloc[len(cells) // 2]))
        and pd.api.types.is_string_dtype(cells)
    ):
        return cells
    return each(cells, lambda cell: re.sub(r"^(\d+)\.0+$", r"\1", cell))


def counts(cells: pd.Series, name: str) -> tuple[np.ndarray, np.ndarray] | None:
    """Numbers that are not dates in digits. If the name says what they count, spans of time."""
    top = cells.iloc[:50]
    plain_numbers = top[top.str.fullmatch(r"-?\d+(\.\d+)?") & ~top.str.fullmatch(r"\d\d\.\d{4}")]
    if plain_numbers.empty or 2 * len(plain_numbers) < top.str.match(r"\s*-?\d").sum():
        return None
    first = plain_numbers.iloc[0]
    if len(first) > 4 and first.isdecimal() and holds_dates([first], Source(), all):
        return None
    numbers = pd.to_numeric(cells, errors="coerce").to_numpy(float)
    known = np.abs(numbers) < 1e12
    if "dat" in name and ((numbers[known] >= 1e4) & (numbers[known] < 1e5)).all():
        dates = pd.to_datetime(
            np.where(known, numbers, np.nan), unit="D", origin=SPREADSHEET_DAY_ZERO
        )
        return dates.round("min").to_numpy("M8[s]"), known
    if np.ptp(numbers[known] % 1) > 1e-6:
        raise ValueError(f"the numbers in {name!r} are neither dates nor counts. {NO_DATES}")
    whole = np.floor(np.where(known, numbers, 0)).astype(np.int64)
    words = "year" if re.fullmatch(YEAR_NAME, name) else re.sub(DAY_OF_YEAR, "day", name)
    are_years = re.search("year|yr|yyyy", words) or ("dat" in name and whole[known].min() >= 1000)
    if are_years and 1000 <= whole.max() < 10_000:
        return (whole - 1970).astype("M8[Y]").astype("M8[s]"), known
    unit = next((span for unit, span in INTERVALS.items() if unit in words), None)
    return (whole if unit is None else (whole - 1) * unit), known


def typed_dates(index: pd.Index) -> np.ndarray | None:
    """Dates that pandas or xarray already knows as such."""
    if isinstance(index, pd.PeriodIndex):
        return index.to_timestamp().to_numpy().astype("M8[M]" if index.freqstr == "M" else "M8[s]")
    if getattr(index, "tz", None):
        local, utc = index.tz_localize(None), index.tz_convert(None)
        return steady_clock(local.to_numpy("M8[s]"), utc.to_numpy("M8[s]"))
    if index.dtype.kind in "Mm":
        return index.to_numpy(f"{index.dtype.kind}8[s]").view("M8[s]")
    if not hasattr(index[0], "calendar"):
        return None
    # A climate model's calendar may have no leap days, or twelve months of 30 days.
    months = np.array([12 * (date.year - 1970) + date.month - 1 for date in index], "M8[M]")
    if len(np.unique(months)) == len(months):
        return months.astype("M8[s]")
    first = min(index)
    start = months.min() + np.timedelta64(first.day - 1, "D")
    return start + np.array([date - first for date in index], "m8[s]")
