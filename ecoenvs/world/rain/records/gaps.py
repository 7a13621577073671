"""Refusing a record with gaps, or filling them as the user chose."""

from typing import Literal

import numpy as np

from ecoenvs.world.rain.records.readings import Readings
from ecoenvs.world.rain.records.timeline import Timeline, describe_hole, has_dates

Filling = Literal["error", "seasonal", "dry"]

CHOICES = (
    'Fill in the record, or add gaps = "seasonal" to use the mean for the calendar month, '
    'or gaps = "dry" if no rain fell'
)


def refuse_gaps(readings: Readings, known: np.ndarray, timeline: Timeline) -> None:
    """`known` is the readings' amounts, with NaN for each that is a code for a gap."""
    unknown, hole = np.isnan(known), timeline.first_hole()
    advice = CHOICES
    if unknown.any():
        index, *cell = (int(i) for i in np.unravel_index(unknown.argmax(), unknown.shape))
        where, value = readings.place(index), readings.amounts[index, *cell]
        if has_dates(readings):
            where += f" ({timeline.beginning(timeline.slots[index])})"
        if cell:
            where += f", in row {cell[0]} and column {cell[1]} from the north-west,"
        problem = f"{where} has no value"
        if not np.isnan(value):
            problem = f"{where} holds {value:g}, which is taken as a code for no value"
            advice += f'. If it stands for rain, say how much: codes = {{"{value:g}" = ...}}'
    elif hole is not None:
        problem = describe_hole(readings, timeline, hole)
        if np.diff(np.sort(timeline.slots)).min() > 1:
            advice = (
                "No two readings are one interval apart, so check that every is the time over "
                'which each value fell. If it is, and no rain fell between, add gaps = "dry"'
            )
    else:
        return
    all_values = timeline.length() * known[0].size
    raise ValueError(f"{problem} ({all_values - (~unknown).sum():,} missing in all). {advice}")


def filled(rates: np.ndarray, starts: np.ndarray, filling: Filling) -> np.ndarray:
    """A month that is never known takes the mean of the whole record."""
    unknown = np.isnan(rates)
    if filling != "seasonal":
        return np.where(unknown, 0, rates)
    if (share := unknown.mean(axis=0).max()) > 0.5:
        where = " in one of its cells, perhaps at sea" if rates.ndim > 1 else ""
        raise ValueError(
            f"{share:.0%} of the record from {starts[0]} to {starts[-1]} is missing{where}, and "
            'gaps = "seasonal" fills at most half: check its dates, or cut it down'
        )
    known = np.ma.array(rates, mask=unknown)
    whole, overall = rates.copy(), known.mean(axis=0)
    months = starts.astype("M8[M]").astype(int) % 12
    for month in np.unique(months):
        during = known[months == month]
        usual = np.ma.filled(during.mean(axis=0, keepdims=True), np.nan)
        whole[months == month] = np.where(
            during.mask, np.where(np.isnan(usual), overall, usual), during.data
        )
    return whole
