"""The codes that stand for gaps, and refusing a record with gaps or filling them as chosen."""

from typing import Literal

import numpy as np
import pandas as pd

from ecoenvs.world.rain.records.cells import as_numbers
from ecoenvs.world.rain.records.readings import Readings, Source
from ecoenvs.world.rain.records.timeline import Timeline

Filling = Literal["error", "seasonal", "dry", "skip"]

SURE_CODES = (999.9, 999.99, 8888, 9999, 9999.9, 9999.99, 32766, 32767, 65535, 99_999)
LIKELY_CODES = (99, 99.9, 99.99, 999)  # which could also be rain
STANDS_OUT = 1.25  # times the largest ordinary amount
ROUNDING = 1e-5  # weather models give amounts below zero by this share of their largest


def equals(amounts: np.ndarray, code: float) -> np.ndarray:
    return np.abs(amounts - code) <= 1e-7 * abs(code)  # it may have been stored in 32 bits


def decoded(amounts: np.ndarray, source: Source, is_proxy: bool) -> np.ndarray:
    """With the user's codes applied, and NaN for the usual codes for a gap.

    A proxy may be negative or large, so its codes are the same numbers with either sign.
    """
    sizes = np.abs(amounts) if is_proxy else amounts
    known = np.where(np.abs(amounts) < (1e19 if is_proxy else SURE_CODES[-1]), sizes, np.nan)
    for code in SURE_CODES:
        known[equals(sizes, code)] = np.nan
    likely = [equals(sizes, code) for code in LIKELY_CODES]
    largest = np.nanmax(known[~np.any(likely, axis=0)], initial=0)
    for code, found in zip(LIKELY_CODES, likely, strict=True):
        twice_running = amounts.ndim == 1 and not is_proxy and (found[1:] & found[:-1]).any()
        if twice_running or code > STANDS_OUT * largest:
            known[found] = np.nan
    negatives = np.unique(known[known < -ROUNDING * largest])
    if len(negatives) > 4 and np.median(negatives) < -0.01 * largest:  # codes would be fewer
        raise ValueError(
            "many of its values are negative, so they are not amounts of rain. For an isotope "
            'ratio or an anomaly, add proxy = "low is wet" or "high is wet"'
        )
    known[known < -ROUNDING * largest] = np.nan
    known = np.copysign(known, amounts) if is_proxy else np.maximum(known, 0)
    codes = as_numbers(pd.Series(list(source.codes), dtype=object)).bfill(axis=1)["."]
    for code, meaning in zip(codes, source.codes.values(), strict=True):
        known[equals(amounts, code)] = np.nan if meaning == "gap" else meaning
    return known


def refuse_gaps(readings: Readings, known: np.ndarray, timeline: Timeline | None) -> None:
    """`known` is the readings' amounts, with NaN for each gap. Ages have no timeline."""
    unknown, problem = np.isnan(known), timeline and timeline.first_hole(readings)
    advice = 'Add gaps = "skip" to let the samples on each side meet, or gaps = "dry"'
    if timeline:
        advice = (
            'Choose a whole stretch with start and end, or add gaps = "seasonal" to use the mean '
            'for the calendar month, or gaps = "dry" if no rain fell'
        )
    if unknown.any():
        index, *cell = (int(i) for i in np.unravel_index(unknown.argmax(), unknown.shape))
        place, value = readings.place(index), readings.amounts[index, *cell]
        if timeline and readings.has_dates():
            place += f" ({timeline.edges[timeline.slots[index]]})"
        if cell:
            place += f", in row {cell[0]} and column {cell[1]} from the north-west,"
        problem = f"{place} has no value"
        if not np.isnan(value):
            problem = f"{place} holds {value:g}, which is taken as a code for no value"
            advice += f'. If it stands for rain, say how much: codes = {{"{value:g}" = ...}}'
    elif timeline and problem and np.diff(np.sort(timeline.slots)).min() > 1:
        advice = (
            "No two readings are one interval apart, so check that every is the time over "
            'which each value fell. If it is, and no rain fell between, add gaps = "dry"'
        )
    if problem:
        count = (len(timeline.edges) - 1 if timeline else len(known)) * known[0].size
        raise ValueError(f"{problem} ({count - (~unknown).sum():,} missing in all). {advice}")


def filled(rates: np.ndarray, starts: np.ndarray, filling: Filling) -> np.ndarray:
    """A month that is never known takes the mean of the whole record."""
    if filling != "seasonal":
        return np.nan_to_num(rates)
    places = pd.DataFrame(rates.reshape(len(rates), -1))
    if (share := places.isna().mean().max()) > 0.5:
        where = " in one of its cells, perhaps at sea" if rates.ndim > 1 else ""
        raise ValueError(
            f"{share:.0%} of the record from {starts[0]} to {starts[-1]} is missing{where}, and "
            'gaps = "seasonal" fills at most half: check its dates, or choose start and end'
        )
    usual = places.groupby(starts.astype("M8[M]").astype(int) % 12).transform("mean").to_numpy()
    usual = np.where(np.isnan(usual), places.mean(), usual).reshape(rates.shape)
    return np.where(np.isnan(rates), usual, rates)
