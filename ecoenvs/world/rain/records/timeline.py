"""Putting readings in order on an even calendar, which shows up those that are missing."""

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
    """How many intervals after the earliest each reading comes."""
    start: np.datetime64
    interval: np.timedelta64
    splits_months: bool

    def length(self) -> int:
        return int(self.slots.max()) + 1

    def beginning(self, slots: Any) -> Any:
        if self.splits_months:
            return part_start(part_number(self.start, self.interval) + slots, self.interval)
        return self.start + self.interval * slots

    def edges(self) -> np.ndarray:
        """When each interval begins, and when the last ends."""
        return self.beginning(np.arange(self.length() + 1))

    def first_hole(self) -> int | None:
        skips = np.sort(self.slots) != np.arange(len(self.slots))
        return int(skips.argmax()) if skips.any() else None

    def arranged(self, amounts: np.ndarray) -> np.ndarray:
        """In order, with NaN where there is no reading."""
        check_size(self.length() * amounts[0].size)
        whole = np.full((self.length(), *amounts.shape[1:]), np.nan)
        whole[self.slots] = amounts
        return whole


def has_dates(readings: Readings) -> bool:
    return readings.times is not None and readings.times.dtype.kind == "M"


def as_interval(every: str | float) -> np.timedelta64:
    if isinstance(every, str):
        return (INTERVALS | PARTS_OF_MONTHS)[every]
    return int(every) * DAY if every % 1 == 0 else np.timedelta64(round(every * 86_400), "s")


def part_number(days: Any, part: np.timedelta64) -> Any:
    """Which dekad or pentad, counted from 1970."""
    months, count = days.astype("M8[M]"), 30 * DAY // part
    return count * months.astype(np.int64) + np.minimum((days - months) // part, count - 1)


def part_start(number: Any, part: np.timedelta64) -> Any:
    months, within = np.divmod(number, 30 * DAY // part)
    return months.astype("M8[M]") + within * part


def commonest_spacing(times: np.ndarray) -> Any:
    spacings, counts = np.unique(np.diff(np.unique(times)), return_counts=True)
    return spacings[counts.argmax()]


def interval_of(dates: np.ndarray) -> np.timedelta64:
    """Days and months are told by the calendar, whatever the hour at which the gauge was read."""
    spacing = commonest_spacing(dates)
    if spacing < np.timedelta64(20, "h") or np.ptp(dates) < DAY:
        return spacing
    days, months = dates.astype("M8[D]"), dates.astype("M8[M]")
    if spacing >= 28 * DAY and np.ptp(days - months) <= 3 * DAY and np.ptp(months):
        return commonest_spacing(months)
    return commonest_spacing(days)


def part_of_month(dates: np.ndarray, interval: np.timedelta64) -> str | None:
    """Dekads and pentads are dated by their first days, or by their last."""
    first_days = dates.astype("M8[D]")
    for name, part in PARTS_OF_MONTHS.items():
        if interval.dtype == part.dtype and interval == part:
            for days in (first_days, first_days + DAY):
                if np.array_equal(days, part_start(part_number(days, part), part)):
                    return name
    return None


def timeline_of(readings: Readings, every: str | float | None) -> Timeline:
    times = np.arange(len(readings.amounts)) if readings.times is None else readings.times
    check_distinct(times, readings)
    if every is None and not (has_dates(readings) and len(times) > 1):
        lack = "one date cannot" if has_dates(readings) else "it has no dates to"
        raise ValueError(
            f'{lack} tell how long each value covers: add every = "day" (or "hour", "week", '
            '"dekad", "month", "year", or a number of days)'
        )
    interval = interval_of(times) if every is None else as_interval(every)
    splits_months = (every or part_of_month(times, interval)) in PARTS_OF_MONTHS
    unit = f"M8[{np.datetime_data(interval.dtype)[0]}]"
    if times.dtype.kind == "i":
        slots = numbered_slots(times, readings)
        return Timeline(slots, NOMINAL_START.astype(unit), interval, splits_months)
    dates = (times if has_dates(readings) else NOMINAL_START + times).astype(unit)
    if splits_months:
        parts = part_number(dates, interval)
        dates, slots = part_start(parts, interval), parts - parts.min()
    else:
        slots = even_slots(dates, interval, readings)
    check_distinct(dates, readings)
    return Timeline(slots, dates.min(), interval, splits_months)


def even_slots(dates: np.ndarray, interval: np.timedelta64, readings: Readings) -> np.ndarray:
    slots, rest = np.divmod(dates - dates.min(), interval)
    if rest.any():
        index = int(rest.astype(bool).argmax())
        raise ValueError(
            f"{readings.place(index)}: {dates[index]} is out of step, since readings begin at "
            f"{dates.min()} and are taken to be {interval} apart. Correct it, or give as every "
            'the time over which each value fell, such as "day" or "dekad"'
        )
    return slots


def numbered_slots(numbers: np.ndarray, readings: Readings) -> np.ndarray:
    """Numbers of no known unit count the intervals, unless they rise evenly by more."""
    steps = np.unique(np.diff(np.sort(numbers)))
    if len(steps) > 1 and steps[0] > 1:
        raise ValueError(
            f"the numbering skips after {readings.place(int(numbers.argmin()))}, and unevenly: "
            f"give dates, or name the numbers for what they count ({', '.join(INTERVALS)})"
        )
    return (numbers - numbers.min()) // (steps[0] if len(steps) else 1)


def check_distinct(times: np.ndarray, readings: Readings) -> None:
    order = np.argsort(times, kind="stable")
    for index in np.flatnonzero(times[order][1:] == times[order][:-1])[:1]:
        one, other = order[index : index + 2]
        time = str(times[one]).removesuffix("T00:00:00") if has_dates(readings) else "one time"
        raise ValueError(
            f"{readings.place(one)} and {readings.place(other)} are both for {time}: keep one "
            "reading for each time, from one station. If the time is in several columns, list "
            "them as date_column"
        )


def describe_hole(readings: Readings, timeline: Timeline, slot: int) -> str:
    before = readings.place(int((timeline.slots == slot - 1).argmax()))
    if not has_dates(readings):
        return f"the numbering skips after {before}"
    return f"there is no reading for {timeline.beginning(slot)}, after {before}"
