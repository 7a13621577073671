"""Reading dates, however they are written."""

import re
from typing import Any

import numpy as np
import pandas as pd

from ecoenvs.world.rain.records.cells import each, plain
from ecoenvs.world.rain.records.readings import Source
from ecoenvs.world.rain.records.timeline import INTERVALS

# Any of these separates the parts of a date, in a cell and in a format alike.
SEPARATORS = re.compile(r"[-/.,\s]+")
FORMATS = ["%Y/%m/%d", "%d/%m/%Y", "%m/%d/%Y", "%d/%m/%y", "%m/%d/%y", "%Y/%m", "%m/%Y"]
WITH_NAMES = ["%d/%b/%Y", "%d/%b/%y", "%b/%d/%Y", "%Y/%b/%d", "%b/%Y", "%b/%y", "%Y/%b", "%b"]
FORMATS += [form.replace("b", month) for form in WITH_NAMES for month in "bB"]
FORMATS_OF_DIGITS = {6: "%Y%m", 8: "%Y%m%d"}
SERIAL_ZERO = "1899-12-30"  # from which spreadsheets count days

YEAR_NAME = r"year|yr|yyyy|jahr|a.o|anno|ann.e|(year|yr|age)[\W_]+(ce|ad)\W*"
DAY_OF_YEAR = r"doy|[yj].?day|day.of.(the.)?year|julian.*"
CLOCK_NAME = r"(.*[\W_])?(hour|hr|hh|hhmm|time|hora|heure|uhrzeit|zeit|stunde|tid)([\W_].*)?"
MINUTE_NAME = "minute|min?"
NO_DATES = "Only if the rows run oldest first, with none missing, add date_column = false"


def split_clock(cells: Any) -> tuple[list[str], list[str]]:
    """The days, and the times of day, which follow eight digits or begin two before a colon."""
    if re.fullmatch(r"\d{10}(\d\d)?", cells[len(cells) // 2]):
        days = [cell[:8] for cell in cells]
    else:
        days = [cell[: max(cell.find(":") - 2, 0)] if ":" in cell else cell for cell in cells]
    return days, list(map(str.removeprefix, cells, days))


def parse_days(days: Any, date_format: str | None) -> pd.DataFrame:
    """What each format that fits some of the first days makes of them all, with NaT for misfits."""
    days = [SEPARATORS.sub("/", re.sub(r"(?<=\d)T$", "", day.strip())).strip("/") for day in days]
    digits = {FORMATS_OF_DIGITS.get(len(day), "") for day in days[:20] if day.isdecimal()} - {""}
    read = pd.DataFrame(index=range(len(days)))
    for form in [date_format] if date_format else [*FORMATS, *digits]:
        options = {"format": SEPARATORS.sub("/", form).strip("/"), "errors": "coerce"}
        if pd.to_datetime(days[:20], **options).notna().any():
            read[form] = dates = pd.to_datetime(days, **options)
            if "%y" in form:  # pandas would put 1960 in the future
                is_past = dates.year <= pd.Timestamp.now().year
                read[form] = dates.where(is_past, dates - pd.DateOffset(years=100))
    return read


def are_dates(cells: list[str], date_format: str | None = None) -> np.ndarray:
    days = cells if has_clock(date_format) or not cells else split_clock(cells)[0]
    return parse_days(days, date_format).notna().to_numpy(bool).any(axis=1)


def has_clock(date_format: str | None) -> bool:
    return re.search("%[HI]", date_format or "") is not None


def read_days(days: pd.Series, date_format: str | None) -> np.ndarray:
    """In the format that fits the most. If it names months and no days, they stay months."""
    which, different = pd.factorize(days)
    read = parse_days(different, date_format)
    if read.empty:
        return np.full(len(days), "NaT", "M8[s]")
    form, *rivals = read.columns[read.count() == read.count().max()]
    for other in rivals:
        for first in np.flatnonzero((read[other] - read[form]).abs() > pd.Timedelta(0))[:1]:
            raise ValueError(
                f"{days.index.name} {days.index[which == first][0]}: {different[first]!r} is "
                f'{read[form][first]:%d %B} with date_format = "{form}" and '
                f'{read[other][first]:%d %B} with "{other}": add the one that is meant'
            )
    is_monthly = re.search("%[mbB]", form) and not re.search("%[dj]", form)
    return read[form].to_numpy().astype("M8[M]" if is_monthly else "M8[s]")[which]


def read_clocks(clocks: pd.Series) -> np.ndarray:
    """The time into the day by the local clock, and by UTC. NaT if it is no time of day."""
    which, different = pd.factorize(clocks)
    texts = different.astype(str).str.strip()
    scale = 1 if texts.str.match(r"\d{3}").any() else 100  # as in 0130, or else whole hours
    texts = texts.str.replace(
        r"^\d{1,4}(?=\s*[A-Z]*$)",
        lambda n: "{}:{:02}".format(*divmod(int(n[0]) * scale, 100)),
        regex=True,
    )
    stamps = ("1970-01-01 " + texts).str.replace("01 24:", "02 00:")
    local, utc = (
        pd.to_datetime(text, format="mixed", utc=True, errors="coerce").to_numpy("M8[s]")
        for text in (stamps.str.replace(r"(?<=:\d\d)\s*[-+][\d:]+$", "", regex=True), stamps)
    )
    times = np.array([local, utc]).view("m8[s]")
    known = times[0, ~np.isnat(local) & (texts != "")]
    if len(known) > 1 and known.max() == INTERVALS["day"]:  # each ends its interval
        times -= known.min()
    return times[:, which]


def steady_clock(local: np.ndarray, utc: np.ndarray) -> np.ndarray:
    """Summer time makes days uneven in UTC, and hours uneven by the local clock."""
    days = local[~np.isnat(local)].astype("M8[D]")
    return local if pd.Index(days.view(np.int64)).is_unique else utc


def read_dates(parts: pd.DataFrame, source: Source) -> tuple[np.ndarray, np.ndarray]:
    """Dates, or else counts, from one column or several. Also which rows have one."""
    names, first = [plain(name) for name in parts], parts.iloc[:, 0]
    if len(names) == 1 and (dates := typed_dates(pd.Index(first))) is not None:
        return dates, ~np.isnat(dates)
    texts = [as_text(cells) for _, cells in parts.items()]
    form, clocks = source.date_format, None
    if len(names) == 1 and not form and (counted := counts(texts[0], names[0])):
        return counted
    if form and "%z" in form:  # zones are read with the time of day
        form = re.split("T?%[HIz]", form)[0]
    if len(names) > 2 and not has_clock(form) and re.fullmatch(MINUTE_NAME, names[-1]):
        texts[-2:], names = [texts[-2] + ":" + texts[-1].str.zfill(2)], names[:-1]
    is_clock = len(names) == 4 or re.fullmatch(CLOCK_NAME, names[-1]) or len(texts[0].iloc[-1]) > 7
    if len(names) > 1 and is_clock and not has_clock(form):
        clocks, names = texts.pop(), names[:-1]
    joined = map(" ".join, zip(*(text.tolist() for text in texts), strict=True))
    days = pd.Series(list(joined), parts.index, object) if texts[1:] else texts[0]
    if clocks is None and not has_clock(form):
        days, clocks = (pd.Series(part, days.index, object) for part in split_clock(days.tolist()))
    if len(names) == 2 and re.fullmatch(DAY_OF_YEAR + "|day", names[1]):
        form = form or "%Y %j"
    dates = read_days(days, form)
    if clocks is not None and clocks.any():
        dates = steady_clock(*(dates + read_clocks(clocks)))
    return dates, ~np.isnat(dates)


def as_text(cells: pd.Series) -> pd.Series:
    """With 2018.0 as 2018. Cells that hardly repeat are whole dates, and are left as they are."""
    is_stamp = re.fullmatch(r"\d{10,}|.{9,}:.*", str(cells.iloc[len(cells) // 2]))
    if is_stamp and cells.dtype == object and pd.api.types.is_string_dtype(cells):
        return cells
    return each(cells, lambda cell: re.sub(r"^(\d+)\.0+$", r"\1", cell))


def counts(cells: pd.Series, name: str) -> tuple[np.ndarray, np.ndarray] | None:
    """Numbers that are not dates in digits. If the name says what they count, spans of time."""
    top = cells.iloc[:50]
    plain_numbers = top[top.str.fullmatch(r"-?\d+(\.\d+)?") & ~top.str.fullmatch(r"\d\d\.\d{4}")]
    if plain_numbers.empty or 2 * len(plain_numbers) < top.str.match(r"\s*-?\d").sum():
        return None
    if plain_numbers.iloc[0].isdecimal() and are_dates(plain_numbers[:1].tolist()).any():
        return None
    numbers = pd.to_numeric(cells, errors="coerce").to_numpy(float)
    known = np.abs(numbers) < 1e12
    if "dat" in name and ((numbers[known] >= 1e4) & (numbers[known] < 1e5)).all():
        dates = pd.to_datetime(np.where(known, numbers, np.nan), unit="D", origin=SERIAL_ZERO)
        return dates.round("min").to_numpy("M8[s]"), known
    if np.ptp(numbers[known] % 1) > 1e-6:
        raise ValueError(f"the numbers in {name!r} are neither dates nor counts. {NO_DATES}")
    whole = np.floor(np.where(known, numbers, 0)).astype(np.int64)
    words = "year" if re.fullmatch(YEAR_NAME, name) else re.sub(DAY_OF_YEAR, "day", name)
    are_years = re.search("year|yr|yyyy", words) or ("dat" in name and whole[known].min() >= 1000)
    if are_years and 1000 <= whole.max() < 10_000:
        return (whole - 1970).astype("M8[Y]"), known
    unit = next((span for unit, span in INTERVALS.items() if unit in words), None)
    return (whole if unit is None else (whole - 1) * unit), known


def typed_dates(index: pd.Index) -> np.ndarray | None:
    """Dates that pandas or xarray already knows as such."""
    if isinstance(index, pd.PeriodIndex):
        unit = {"M": "M", "Y-DEC": "Y"}.get(index.freqstr, "s")
        return index.to_timestamp().to_numpy().astype(f"M8[{unit}]")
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
