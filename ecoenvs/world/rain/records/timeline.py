"""Putting readings in order on an even calendar, which shows up those that are missing."""

import re
from typing import Any, NamedTuple

import numpy as np

from ecoenvs.world.rain.records.readings import Readings, check_size

DAY = np.timedelta64(1, "D")
INTERVALS: dict[str, np.timedelta64] = {
    "hour": np.timedelta64(1, "h"),
    "day": DAY,
    "week": 7 * DAY,
    "month": np.timedelta64(1, "M"),
    "year": np.timedelta64(12, "M"),
}
PARTS_OF_MONTHS = {"dekad": 10 * DAY, "pentad": 5 * DAY}  # the last runs to the month's end
NOMINAL_START = np.datetime64("2001")  # of a record without dates


class Timeline(NamedTuple):
    slots: np.ndarray
    """The interval that each reading is for."""
    edges: np.ndarray
    """When each interval begins, and when the last ends."""

    def arranged(self, amounts: np.ndarray) -> np.ndarray:
        """In order, with NaN where there is no reading."""
        check_size(len(self.edges) * amounts[0].size)
        whole = np.full((len(self.edges) - 1, *amounts.shape[1:]), np.nan)
        whole[self.slots] = amounts
        return whole

    def first_hole(self, readings: Readings) -> str | None:
        for slot in np.flatnonzero(np.bincount(self.slots) == 0)[:1]:
            before = readings.place((self.slots == slot - 1).argmax())
            if readings.has_dates():
                return f"there is no reading for {self.edges[slot]}, after {before}"
            return f"the numbering skips after {before}"
        return None


def commonest_spacing(times: np.ndarray) -> Any:
    spacings = np.diff(np.sort(times))
    spacings, counts = np.unique(spacings[spacings.astype(bool)], return_counts=True)
    return spacings[counts.argmax()]


def part_starts(first: Any, months: int, part: str) -> np.ndarray:
    """The first days of the dekads or pentads of some months."""
    within = np.arange(0 * DAY, 30 * DAY, PARTS_OF_MONTHS[part])
    return np.add.outer(first.astype("M8[M]") + np.arange(months), within).ravel()


def interval_of(dates: np.ndarray) -> Any:
    """Days and months are told by the calendar, whatever the hour at which the gauge was read.
    Dekads and pentads are dated by their first days, or by their last.
    """
    seconds, days, months = (dates.astype(f"M8[{unit}]") for unit in "sDM")
    spacing = commonest_spacing(seconds)
    if spacing < np.timedelta64(20, "h") or np.ptp(seconds) < DAY:
        return spacing
    if spacing >= 28 * DAY and np.ptp(days - months) <= 3 * DAY and np.ptp(months):
        return commonest_spacing(months)
    spacing = commonest_spacing(days)
    for part, length in PARTS_OF_MONTHS.items():
        starts = part_starts(days.min(), np.ptp(months).astype(int) + 2, part)
        if spacing == length and any(np.isin(days + shift, starts).all() for shift in (0, 1)):
            return part
    return spacing


def refuse_one_month_a_year(readings: Readings, dates: np.ndarray) -> None:
    """A year's total and its January's may both be dated 1 January. Only their names can tell."""
    names = "yearly" if readings.names.startswith("yearly") else readings.names.casefold()
    says_years = re.search(r"ann?u[ae]l|year(?!s)|j.hr|(?<![a-z])(yr|a\xf1o)", names)
    says_months = dates.dtype == "M8[M]" or re.search(r"month|(?<![a-z])jan(uar|(?![a-z]))", names)
    if dates.dtype != "M8[Y]" and (says_months or not says_years):
        raise ValueError(
            f"its dates fall in one month of each year, such as {dates.min().astype('M8[M]')}. If "
            "each value is that month's rain, 11 months of each 12 are missing. Only if each is "
            'for a whole year, add every = "year"'
        )


def timeline_of(readings: Readings, every: str | float | None) -> Timeline:
    times = np.arange(len(readings.amounts)) if readings.times is None else readings.times
    check_distinct(times, readings)
    if every is None and not (readings.has_dates() and len(times) > 1):
        lack = "one date cannot" if readings.has_dates() else "it has no dates to"
        raise ValueError(
            f'{lack} tell how long each value covers: add every = "day" (or "hour", "week", '
            '"dekad", "month", "year", or a number of days)'
        )
    interval: Any = interval_of(times) if every is None else INTERVALS.get(str(every), every)
    if every is None and getattr(interval, "dtype", None) == "m8[M]" and interval.astype(int) >= 12:
        refuse_one_month_a_year(readings, times)
    if isinstance(interval, float):
        seconds = np.timedelta64(round(interval * 86_400), "s")
        interval = seconds if interval % 1 else int(interval) * DAY
    if times.dtype.kind == "i":
        slots = numbered_slots(times, readings)
        return Timeline(slots, calendar(NOMINAL_START, slots.max() + 1, interval))
    dates = times if readings.has_dates() else NOMINAL_START + times
    if isinstance(interval, str):
        count = np.ptp(dates.astype("M8[D]")) // PARTS_OF_MONTHS[interval] + 12
    else:
        dates = dates.astype(interval.dtype.str.replace("m8", "M8"))
        count = np.ptp(dates) // interval + 1
    edges = calendar(dates.min(), count, interval)
    slots = np.searchsorted(edges, dates.astype(edges.dtype), "right") - 1
    for index in () if isinstance(interval, str) else np.flatnonzero(edges[slots] != dates)[:1]:
        raise ValueError(
            f"{readings.place(index)}: {dates[index]} is out of step, since readings begin at "
            f"{dates.min()} and are taken to be {interval} apart. Correct it, or give as "
            'every the time over which each value fell, such as "day" or "dekad"'
        )
    check_distinct(edges[slots], readings)
    return Timeline(slots - slots.min(), edges[slots.min() : slots.max() + 2])


def calendar(start: Any, count: int, interval: Any) -> np.ndarray:
    """The edges of `count` intervals."""
    check_size(count)
    if isinstance(interval, str):
        return part_starts(start, count // 3 + 1, interval)[: count + 1]
    return start + interval * np.arange(count + 1)


def numbered_slots(numbers: np.ndarray, readings: Readings) -> np.ndarray:
    """Numbers of no known unit count the readings."""
    if len(numbers) > 1 and (step := np.diff(np.sort(numbers)).min()) > 1:
        raise ValueError(
            f"the numbering skips after {readings.place(numbers.argmin())}, and never rises by "
            f"less than {step}: name the numbers for what they count ({', '.join(INTERVALS)}), "
            "or give them as age_column. Only if the rows run oldest first, with none missing, "
            "add date_column = false"
        )
    return numbers - numbers.min()


def check_distinct(times: np.ndarray, readings: Readings) -> None:
    order = np.argsort(times, kind="stable")
    for index in np.flatnonzero(times[order][1:] == times[order][:-1])[:1]:
        one, other = order[index : index + 2]
        time = str(times[one]).removesuffix("T00:00:00") if readings.has_dates() else "one time"
        raise ValueError(
            f"{readings.place(one)} and {readings.place(other)} are both for {time}: keep one "
            "reading for each time. Choose among stations with station, or among elements by "
            "giving one as column. If the time is in several columns, list them as date_column"
        )
