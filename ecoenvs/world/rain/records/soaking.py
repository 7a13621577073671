"""From amounts in any unit to rain in [0, 1], with none lost.

Most of a year's rain falls on a few days. Dividing by the wettest would leave the land a desert,
and clipping would throw the storms away. So the ground takes in rain at up to a full rate, which
is rain of 1, and the rest waits its turn.

`fallen` is the running total at each of the times `days`, with a column for each place.
"""

import math

import numpy as np

LEAST_FULL = 2  # times the mean, so that even rain is 0.5 and wetter spells can show


def running_total(rates: np.ndarray, edges: np.ndarray, days: np.ndarray) -> np.ndarray:
    """What has fallen by each of `days`, if each rate holds from its edge to the next."""
    totals = np.zeros((len(edges), rates.shape[1]))
    np.cumsum(rates * np.diff(edges)[:, None], axis=0, out=totals[1:])
    within = np.searchsorted(edges, days, side="right") - 1
    since = (days - edges[within])[:, None]
    return totals[within] + since * rates[np.minimum(within, len(rates) - 1)]


def waiting(fallen: np.ndarray, days: np.ndarray, full: float) -> np.ndarray:
    excess = fallen - full * days[:, None]
    return excess - np.minimum.accumulate(excess, axis=0)


def least_full_rate(fallen: np.ndarray, days: np.ndarray, soak_days: float) -> float:
    """The lowest at which no rain waits longer than `soak_days`.

    The spell that leaves the most waiting sets the next rate to try, until none needs more.
    """
    full = fallen[-1].max() / days[-1]
    while True:
        queue = waiting(fallen, days, full)
        end, place = np.unravel_index(queue.argmax(), queue.shape)
        if end == 0:
            return full
        start = np.flatnonzero(queue[:end, place] == 0)[-1]
        needed = (fallen[end, place] - fallen[start, place]) / (days[end] - days[start] + soak_days)
        if needed <= full:
            return full
        full = needed


def rounded_up(rate: float) -> float:
    """To three figures, so that it can be copied into a config."""
    unit = 10.0 ** (math.floor(math.log10(rate)) - 2)
    return float(f"{math.ceil(rate / unit - 1e-6) * unit:.3g}")


def full_rate(fallen: np.ndarray, days: np.ndarray, soak_days: float, given: float | None) -> float:
    least = least_full_rate(fallen, days, soak_days)
    if given is None and least == 0:
        raise ValueError("no rain falls in it, so it has no scale: check it, or give full_rain")
    if given is None:
        return rounded_up(max(least, LEAST_FULL * fallen[-1].max() / days[-1]))
    if given < least * (1 - 1e-6):
        raise ValueError(
            f"at full_rain = {given:g} its rain cannot all soak in within soak_days = "
            f"{soak_days:g}, and dry spells would be hidden: use {rounded_up(least):g} or more"
        )
    return given


def soaked(fallen: np.ndarray, days: np.ndarray, full: float) -> np.ndarray:
    """The rain between each of `days` and the next. What would outlast the record comes early."""
    taken = fallen - waiting(fallen, days, full)
    taken = np.maximum(taken, fallen[-1] - full * (days[-1] - days[:, None]))
    return np.clip(np.diff(taken, axis=0) / (full * np.diff(days)[:, None]), 0, 1)
