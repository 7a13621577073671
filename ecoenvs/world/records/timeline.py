"""Putting readings in order on an even calendar, which shows up those that are missing."""

from typing import Any, NamedTuple

import numpy as np

from ecoenvs.world.records.readings import Readings, check_size

DAY = np.timedelta64(1, "D")
INTERVALS: dict[str, np.timedelta64] = {
    "hour": np.timedelta64(1, "h"),
    "day": DAY,
    "week": 7 * DAY,
    "month": np.timedelta64(1, "M"),
    "year": np.timedelta64(12, "M"),
}
NOMINAL_START = np.datetime64("2001-01-01")  # of a record without dates


class Timeline(NamedTuple):
    slots: np.ndarray
    """How many intervals after the earliest each reading comes."""
    start: np.datetime64
    interval: np.timedelta64

    def length(self) -> int:
        return int(self.slots.max()) + 1

    def edges(self) -> np.ndarray:
        """When each interval begins, and when the last ends."""
        return self.start + self.interval * np.arange(self.length() + 1)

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
        return INTERVALS[every]
    return int(every) * DAY if every % 1 == 0 else np.timedelta64(round(every * 86_400), "s")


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


def timeline_of(readings: Readings, every: str | float | None) -> Timeline:
    times = np.arange(len(readings.amounts)) if readings.times is None else readings.times
    check_distinct(times, readings)
    if every is None and not (has_dates(readings) and len(times) > 1):
        raise ValueError(
            'it has no dates to tell how long each value covers: add every = "day" (or "hour", '
            '"week", "month", "year", or a number of days), or name its date_column'
        )
    interval = interval_of(times) if every is None else as_interval(every)
    unit = f"M8[{np.datetime_data(interval.dtype)[0]}]"
    if has_dates(readings):
        times = times.astype(unit)
        check_distinct(times, readings)
        start = times.min()
        spacing: Any = interval
    else:
        start = NOMINAL_START.astype(unit)
        spacing = commonest_spacing(times) if len(times) > 2 else np.ptp(times) or 1
    slots, rest = np.divmod(times - times.min(), spacing)
    if rest.any():
        index = int(rest.astype(bool).argmax())
        raise ValueError(
            f"{readings.place(index)}: {times[index]} is out of step, since readings begin at "
            f"{times.min()} and are mostly {spacing} apart. Correct it, or give the interval, "
            'as in every = "day"'
        )
    return Timeline(slots, start, interval)


def check_distinct(times: np.ndarray, readings: Readings) -> None:
    order = np.argsort(times, kind="stable")
    for index in np.flatnonzero(times[order][1:] == times[order][:-1])[:1]:
        one, other = order[index : index + 2]
        raise ValueError(
            f"{readings.place(one)} and {readings.place(other)} are both for "
            f"{str(times[one]).removesuffix('T00:00:00')}: keep one reading for each time, from "
            "one station. If the time is in several columns, list them as date_column; "
            "if these are not times, add date_column = false"
        )


def describe_hole(readings: Readings, timeline: Timeline, slot: int) -> str:
    before = readings.place(int((timeline.slots == slot - 1).argmax()))
    if not has_dates(readings):
        return f"the numbering skips after {before}"
    return f"there is no reading for {timeline.start + slot * timeline.interval}, after {before}"
