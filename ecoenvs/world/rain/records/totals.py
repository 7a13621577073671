"""Totals that would pass for readings or for rates."""

import math
import re

import numpy as np

from ecoenvs.world.rain.records.readings import Readings
from ecoenvs.world.rain.records.timeline import DAY

LOPSIDED = 4  # rain falls off about as often, and as far, as it rises
JITTER = 1e-3  # the share of its largest by which a running total may slip, as it is stored
WETTEST_CLIMATE = 15  # mm a day: few places have more, but most months' sums are more
RATE_UNITS = {  # and how many of each there are in a day
    r"(/|per[ _]|[ _.*](?=\w+(\^|\*\*)?-1))\s*(" + names + r")(?![a-z])": in_a_day
    for names, in_a_day in (("s|secs?|seconds?", 86_400), ("h|hrs?|hours?", 24), ("d|days?", 1))
}


def per_day(units: str) -> int:
    """What turns a rate in these units into an amount a day. 0 if they are not of a rate."""
    units = units.casefold().replace("mm_day", "mm/day")
    return next((count for rate, count in RATE_UNITS.items() if re.search(rate, units)), 0)


def are_round(amounts: np.ndarray) -> bool:
    """Whether they have at most two decimals, as a gauge's readings and their sums do."""
    return np.allclose(amounts, amounts.round(2), rtol=3e-7, atol=0, equal_nan=True)


def are_rates(readings: Readings, amounts: np.ndarray, days: np.ndarray) -> bool:
    """Values for a week or a month may have been summed, and kept the units of a day's.

    Sums of rates per hour or second, or over a year, are always too large to pass for rates.
    """
    shown, in_a_day, usual = readings.are_rates, per_day(readings.units), np.median(days)
    if shown is None and readings.has_units and (in_a_day > 1 or not 1 < usual < 360):
        shown = True
    if not in_a_day or usual <= 1:
        return bool(shown)
    if readings.has_units and are_round(amounts.T * days) and not are_round(amounts):
        return True  # they are a gauge's totals, divided by their days
    is_mm = re.search("mm|kg", readings.units)
    if shown is None or (shown and is_mm and np.nanmean(amounts) * in_a_day > WETTEST_CLIMATE):
        raise ValueError(
            f"each value covers {usual:g} days, and {readings.units.strip()[:80]!r} calls it a "
            "rate, but it may be a sum that kept its units: add rates = true for mean rates, or "
            "rates = false for totals"
        )
    return shown


def refuse_total_row(readings: Readings) -> None:
    """A printed total may differ a little from the sum of its parts."""
    amounts, is_dated = np.maximum(readings.amounts, 0), readings.has_dates()
    if amounts.ndim > 1 or np.count_nonzero(amounts) <= 4:
        return
    for index in (-1, 0) if is_dated else (-1,):
        others = np.nansum(amounts) - amounts[index]
        if others and math.isclose(others, amounts[index], rel_tol=0.01 if is_dated else 0.03):
            raise ValueError(
                f"{readings.place(index)} is the total of the others, or nearly: delete it. "
                "If it is a reading, add cumulative = false"
            )


def daily_resets(amounts: np.ndarray, starts: np.ndarray) -> np.ndarray | None:
    """Which values begin a day's running total, if they only ever fall at one time of day."""
    levels, hours = wettest_place(amounts), starts.astype("M8[s]") - starts.astype("M8[D]")
    changes, jitter = np.diff(levels, prepend=np.nan), JITTER * np.nanmax(levels, initial=0)
    falls = np.unique(hours[changes < -jitter])
    if len(falls) != 1 or starts[1].astype("M8[s]") - starts[0] >= DAY:
        return None
    begins = hours == falls[0]
    rises, holds = (changes > jitter) & ~begins, (changes >= -jitter) & (levels > jitter) & ~begins
    is_held_to_the_end = holds.sum() >= 10 or (changes < -jitter).sum() >= 3
    return begins if rises.sum() >= 2 and is_held_to_the_end else None


def wettest_place(amounts: np.ndarray) -> np.ndarray:
    places = amounts.reshape(len(amounts), -1)
    return places[:, np.nansum(places, axis=0).argmax()]


def refuse_running_total(amounts: np.ndarray, starts: np.ndarray) -> None:
    """A cumulative gauge rises, but for resets and a little noise. `amounts` are in order."""
    levels = wettest_place(amounts)
    levels = levels[~np.isnan(levels)]
    changes, is_reset = np.diff(levels), levels[1:] < levels[:-1] / 2
    rises, slips = changes[changes > 0], -changes[(changes < 0) & ~is_reset]
    is_rarely_reset = len(rises) >= 10 + LOPSIDED * is_reset.sum()
    if daily_resets(amounts, starts) is not None:
        sign = "fall only at one time of day, so they are a running total that resets daily"
    elif is_rarely_reset and rises.sum() > LOPSIDED * slips.sum():
        sign = "hardly ever fall, so they are a running total, as from a cumulative gauge"
    else:
        return
    raise ValueError(
        f"its values {sign}: add cumulative = true to take the difference of each from the one "
        "before, or cumulative = false if each is only its own interval's rain"
    )


def differences(totals: np.ndarray, starts: np.ndarray) -> tuple[np.ndarray, int]:
    """What fell in each interval, and how many to leave out since it is not known for them."""
    begins = daily_resets(totals, starts)
    if begins is None:
        levels = wettest_place(totals)
        known = np.flatnonzero(~np.isnan(levels))
        begins = np.zeros(len(totals), bool)
        begins[known[1:]] = levels[known[1:]] < levels[known[:-1]] / 2
    fallen = np.empty_like(totals)
    for run in np.split(np.arange(len(totals)), np.flatnonzero(begins[1:]) + 1):
        highest = np.fmax.accumulate(np.nan_to_num(totals[run]))  # so that noise adds no rain
        fallen[run] = np.diff(highest, axis=0, prepend=0)
    return fallen, int(not begins[0])
