"""Refusing totals that would pass for readings."""

import math

import numpy as np

from ecoenvs.world.rain.records.readings import Readings

ROUNDING = 0.03  # the share by which a printed total may differ from the sum of its parts
LOPSIDED = 4  # rain falls off about as often, and as far, as it rises


def refuse_last_total(readings: Readings) -> None:
    amounts = readings.amounts
    if amounts.ndim > 1 or np.count_nonzero(amounts) <= 4:
        return
    if math.isclose(np.nansum(amounts[:-1]), amounts[-1], rel_tol=ROUNDING):
        raise ValueError(
            f"{readings.place(len(amounts) - 1)} is the total of those before it, or nearly: "
            "delete it. If it is a reading, give every reading a date"
        )


def refuse_running_total(amounts: np.ndarray) -> None:
    """A cumulative gauge rises, but for resets and a little noise. `amounts` are in order."""
    places = amounts.reshape(len(amounts), -1)
    wettest = places[:, np.nansum(places, axis=0).argmax()]
    levels = wettest[~np.isnan(wettest)]
    changes, is_reset = np.diff(levels), levels[1:] < levels[:-1] / 2
    rises, slips = changes[changes > 0], -changes[(changes < 0) & ~is_reset]
    is_rarely_reset = len(rises) >= 10 + LOPSIDED * is_reset.sum()
    if is_rarely_reset and rises.sum() > LOPSIDED * slips.sum():
        raise ValueError(
            "its values hardly ever fall, so they are a running total, as from a cumulative "
            "gauge: give the difference of each from the one before, or after a reset the value"
        )
