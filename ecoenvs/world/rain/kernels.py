"""Computing the rain at any step and place, from the tables that `rain_tables` builds."""

import math
from typing import Any

import numpy as np

from ecoenvs.core.jit.kernel import kernel, large_kernel
from ecoenvs.core.jit.lowering import call_address, scratch
from ecoenvs.core.random import CLIMATES, episode_key, fraction, mix
from ecoenvs.core.state import Row, record

# The patterns of rain. Those after SEASONS may differ from place to place.
STEADY, PULSE, SEASONS, NOISE, GRADIENT, VALLEY, FRONT, RECORD, FUNCTION = range(9)

ORDERS = ("random", "by_world", "in_turn")  # of a choice of climates
RANDOM, BY_WORLD, IN_TURN = range(len(ORDERS))

WET_REGIME = 0.5  # rain from here up is a wet spell
UNSTEADY = -1.0

FACTOR = record(
    pattern=np.int8,
    ends_term=np.bool_,
    repeat=np.bool_,
    salt=np.int32,
    wet=float,
    dry=float,
    period=np.int64,
    wet_steps=np.int64,
    width=float,
    east=float,
    south=float,
    speed=float,
    start=np.int64,
    length=np.int64,
    rows=np.int64,
    columns=np.int64,
    address=np.int64,
)
FACTOR_FIELDS = FACTOR.names or ()
Factor = Any  # a FACTOR record
Places = tuple[np.ndarray, np.ndarray]  # the x and the y of each
MOST_PLACES = 9  # in one call: as many as a patch has points of soil

# Where a user's function first gave something that is not rain.
FAULT = record(happened=np.bool_, address=np.int64, t=np.int64, x=np.int64, y=np.int64)


@kernel
def wet_share(factor: Factor, t: int, steps: int) -> float:
    """The share of the `steps` steps up to and including `t` that fall in a pulse's wet spells."""
    end = t % factor.period + 1
    if steps == 1:
        return np.float64(end <= factor.wet_steps)
    wet = min(end, factor.wet_steps)
    if steps <= end:
        return (wet - min(end - steps, factor.wet_steps)) / steps
    cycles, rest = divmod(steps - end, factor.period)
    return (
        wet + cycles * factor.wet_steps + max(0, factor.wet_steps - factor.period + rest)
    ) / steps


@kernel
def season(factor: Factor, t: int, steps: int) -> float:
    turn = 2 * math.pi / factor.period
    smoothing = 1.0
    if steps > 1 and factor.period > 1:
        smoothing = math.sin(steps * turn / 2) / (steps * math.sin(turn / 2))
    middle = t % factor.period - (steps - 1) / 2
    return 0.5 + 0.5 * smoothing * math.sin(turn * middle) * (factor.period > 1)


@kernel
def ease(share: float) -> float:
    share = min(max(share, 0.0), 1.0)
    return share * share * (3 - 2 * share)


@kernel
def weather(factor: Factor, key: Any, t: int, x: int, y: int) -> float:
    """Random values on a lattice in time (and space), blended smoothly."""
    u, v = (x / factor.width, y / factor.width) if factor.width else (0.0, 0.0)
    when, east, south = t // factor.period, math.floor(u), math.floor(v)
    later = ease(t % factor.period / factor.period)
    total = 0.0
    for corner in range(8 if factor.width else 2):
        dt, dx, dy = corner & 1, corner >> 1 & 1, corner >> 2
        weight = abs(1 - dt - later) * abs(1 - dx - ease(u - east)) * abs(1 - dy - ease(v - south))
        total += weight * fraction(mix(mix(mix(key, when + dt), east + dx), south + dy))
    return total


@kernel
def recorded(factor: Factor, values: np.ndarray, t: int, steps: int, x: int, y: int) -> float:
    """Before it begins a record's first value holds, and beyond its edges the nearest one."""
    row = int(min(max(y / factor.width, 0), factor.rows - 1))
    column = int(min(max(x / factor.width, 0), factor.columns - 1))
    index, into = divmod(t - steps + 1, factor.period)
    if index > 0:
        index = index % factor.length if factor.repeat else min(index, factor.length - 1)
    total, left = 0.0, steps
    while left:
        span, page = min(factor.period - into, left), max(index, 0) * factor.rows
        total += span * values[factor.start + (page + row) * factor.columns + column]
        left, into, index = left - span, 0, index + 1
        if index == factor.length:
            index = 0 if factor.repeat else index - 1
    return total / steps


@kernel
def from_function(land: Row, factor: Factor, t: int, steps: int, x: int, y: int) -> float:
    steps = steps if factor.period and t > 0 else 1  # it has a period if it depends on time
    total, fault = 0.0, land.fault
    for step in range(t - steps + 1, t + 1):
        value = call_address(factor.address, max(step, 0), x, y)
        if 0 <= value <= 1:
            total += value
        elif not fault.happened:
            fault.happened, fault.address = True, factor.address
            fault.t, fault.x, fault.y = max(step, 0), x, y
    return total / steps


@large_kernel
def local_rain(land: Row, factor: Factor, t: int, steps: int, x: int, y: int) -> float:
    size = land.params.size
    if size:  # a pattern about the origin reaches half way round a torus on each side
        half = size // 2 * (factor.pattern in (GRADIENT, VALLEY))
        x, y = (x + half) % size - half, (y + half) % size - half
    along = x * factor.east + y * factor.south
    if factor.pattern == RECORD:
        return recorded(factor, land.params.rain_records, t, steps, x, y)
    if factor.pattern == FUNCTION:
        return from_function(land, factor, t, steps, x, y)
    if factor.pattern == NOISE:
        wetness = weather(factor, mix(land.key, -1 - factor.salt), t, x, y)
    elif factor.pattern == GRADIENT:
        wetness = min(max(0.5 + along / factor.width, 0.0), 1.0)
    elif factor.pattern == VALLEY:
        wetness = ease(2 - 2 * math.hypot(x, y) / factor.width)
    else:
        wetness = wet_share(factor, t - math.floor(along / factor.speed), steps)
    return between(factor, wetness)


@kernel
def between(factor: Factor, wetness: float) -> float:
    return wetness * factor.wet + (1 - wetness) * factor.dry


@kernel
def rain_everywhere(factor: Factor, t: int, steps: int) -> float:
    if factor.pattern == STEADY:
        return factor.wet
    is_pulse = factor.pattern == PULSE
    return between(factor, wet_share(factor, t, steps) if is_pulse else season(factor, t, steps))


@kernel
def era_rain(land: Row, era: int, t: int, steps: int, places: Places, rains: np.ndarray) -> None:
    """A sum of products of factors. One that is the same everywhere is worked out once."""
    (xs, ys), terms = places, scratch(MOST_PLACES, np.float64)
    for i in range(len(xs)):
        rains[i], terms[i] = 0.0, 1.0
    for index in range(land.params.era_starts[era], land.params.era_starts[era + 1]):
        factor = land.params.factors[index]
        is_local = factor.pattern > SEASONS
        shared = 1.0 if is_local else rain_everywhere(factor, t, steps)
        for i in range(len(xs)):
            terms[i] *= local_rain(land, factor, t, steps, xs[i], ys[i]) if is_local else shared
            if factor.ends_term:
                rains[i], terms[i] = min(rains[i] + terms[i], 1.0), 1.0


@large_kernel
def changed_rain(land: Row, t: int, steps: int, places: Places, rains: np.ndarray) -> None:
    """Where the rain has been changed, each era counts its steps from its own start."""
    era, first, in_era = len(land.era_ends), t - steps + 1, scratch(MOST_PLACES, np.float64)
    for i in range(len(rains)):
        rains[i] = 0.0
    while t >= first:
        while era > 0 and t < land.era_ends[era - 1]:
            era -= 1
        has_start = era > 0 and land.era_ends[era - 1] > 0  # or it began with the episode
        start = land.era_ends[era - 1] if has_start else 0
        span = t + 1 - (max(first, start) if has_start else first)
        era_rain(land, era, t - start, span, places, in_era)
        for i in range(len(rains)):
            rains[i] += span * in_era[i]
        t -= span
    for i in range(len(rains)):
        rains[i] /= steps


@kernel
def rainfall_at(land: Row, t: int, steps: int, places: Places, rains: np.ndarray) -> None:
    """The mean rain at some cells over the `steps` steps up to and including `t`."""
    if len(land.era_ends):
        changed_rain(land, t, steps, places, rains)
    else:
        era_rain(land, land.climate, t, steps, places, rains)


@kernel
def rainfall(land: Row, t: int, steps: int, x: int, y: int) -> float:
    """The same at one cell."""
    xs, ys, rains = scratch(1, np.int64), scratch(1, np.int64), scratch(1, np.float64)
    xs[0], ys[0] = x, y
    rainfall_at(land, t, steps, (xs, ys), rains)
    return rains[0]


@kernel
def steady_rain(land: Row, t: int, steps: int) -> float:
    """The rain in each of the `steps` steps up to `t` if it plainly stays the same, or UNSTEADY."""
    starts = land.params.era_starts
    for index in range(starts[land.climate], starts[land.climate + 1]):
        factor = land.params.factors[index]
        is_one_spell = factor.pattern == PULSE and not 0 < wet_share(factor, t, steps) < 1
        if len(land.era_ends) or not (factor.pattern == STEADY or is_one_spell):
            return UNSTEADY
    return rainfall(land, t, 1, 0, 0)


@kernel
def present_era(land: Row) -> int:
    """The tables have a row for each earlier rain, or else for each climate of a choice."""
    return len(land.era_ends) + land.climate


@kernel
def cycle_share(land: Row) -> float:
    """How far through its cycle the rain is, or 0 if it has none."""
    cycle = max(land.params.cycles[present_era(land)], 1)
    start = max(land.era_ends[-1], 0) if len(land.era_ends) else 0
    return (land.clock - start) % cycle / cycle


@kernel
def choose_climate(land: Row, seed: Any, episode: int) -> None:
    """It draws from no stream, so the episode is the very one that this climate alone gives."""
    up_to, order = land.params.climate_chances, land.params.climate_order
    if order == RANDOM:
        lot, land.climate = fraction(mix(episode_key(seed, episode), CLIMATES)), 0
        while lot >= up_to[land.climate]:
            land.climate += 1
    else:
        turn = np.uint64(seed) if order == BY_WORLD else np.uint64(episode)
        land.climate = turn % np.uint64(len(up_to))
