"""Climate ticks, and catching a patch up on those that passed while nobody was looking."""

import numpy as np

from ecoenvs.core.jit.blocks import move_16
from ecoenvs.core.jit.kernel import kernel, large_kernel
from ecoenvs.core.jit.lowering import scratch
from ecoenvs.core.state import Row, record
from ecoenvs.world.chunks.grid import (
    CELLS,
    FRAME,
    GAUGES,
    GROUND,
    MARGIN,
    SIDE,
    WATER,
    Patch,
    Plot,
    count_around,
)
from ecoenvs.world.climate.plants import BLOCK_COUNT, key_blocks, sow, wither
from ecoenvs.world.climate.terrain import raise_terrain
from ecoenvs.world.climate.water import dampness, fill_basins, flow, humidify, lake_level, soak
from ecoenvs.world.rain.kernels import rainfall

NEVER = -(2**62)  # the tick of a patch that has not been simulated
STRIDE_SHARE = 4  # in the far past, a stride is this fraction of the way to the present
LONGEST_STRIDE = 12  # ticks, unless lives are very long

READING = record(soil=np.float32, rain=np.float32)

SIDE_SQUARED = SIDE * SIDE
GAUGE_COUNT = GAUGES * GAUGES
GAUGE_SPACING = SIDE // (GAUGES - 1)
# The weight of each gauge along a frame: straight lines between them, and level in the margin.
GAUGE_WEIGHTS = np.array(
    [np.interp(np.arange(FRAME) - MARGIN, [0, GAUGE_SPACING, SIDE], one) for one in np.eye(GAUGES)],
    np.float32,
)


@kernel
def tick_rain(land: Row, tick: int, x: int, y: int) -> float:
    steps = land.params.tick_steps
    return rainfall(land, tick * steps, steps, x, y)


@kernel
def starting_soil(land: Row, tick: int, x: int, y: int) -> float:
    """The soil at a tick, from the rain that fell for as long as it remembers."""
    first = tick - land.params.soil_memory
    soil = tick_rain(land, first, x, y)
    for earlier in range(first + 1, tick + 1):
        soil = soak(land, soil, tick_rain(land, earlier, x, y))
    return soil


@large_kernel
def keep_diary(land: Row | None, since: int) -> None:
    """Where rain is the same everywhere, record soil and rain once for all patches."""
    if land is None:
        return
    diary = land.diary
    if land.tick - since >= len(diary):
        since = land.tick - len(diary)
        diary[since % len(diary)].soil = starting_soil(land, since, 0, 0)
    soil = diary[since % len(diary)].soil
    for tick in range(since + 1, land.tick + 1):
        reading = diary[tick % len(diary)]
        reading.rain = tick_rain(land, tick, 0, 0)
        reading.soil = soil = np.float32(soak(land, soil, reading.rain))


@kernel
def gauge_place(patch: Patch, gauge: int) -> tuple[int, int]:
    row, column = divmod(gauge, GAUGES)
    return patch.x * SIDE + column * GAUGE_SPACING, patch.y * SIDE + row * GAUGE_SPACING


@kernel
def interpolate(gauges: np.ndarray, field: np.ndarray) -> None:
    for y in range(FRAME):
        west = middle = east = np.float32(0)
        for row in range(GAUGES):
            west += GAUGE_WEIGHTS[row, y] * gauges[row * GAUGES]
            middle += GAUGE_WEIGHTS[row, y] * gauges[row * GAUGES + 1]
            east += GAUGE_WEIGHTS[row, y] * gauges[row * GAUGES + 2]
        for x in range(FRAME):
            field[y * FRAME + x] = (
                GAUGE_WEIGHTS[0, x] * west
                + GAUGE_WEIGHTS[1, x] * middle
                + GAUGE_WEIGHTS[2, x] * east
            )


@large_kernel
def read_gauges(
    land: Row, patch: Patch, plot: Plot, tick: int, damp: np.ndarray, level: np.ndarray
) -> None:
    """The dampness and the lake level in each cell at a tick, where rain differs by place.

    Over a stride of several ticks, they are those of its middle.
    """
    damps, levels = scratch(GAUGE_COUNT, np.float32), scratch(GAUGE_COUNT, np.float32)
    middle = (patch.tick + tick + 1) // 2
    for gauge in range(GAUGE_COUNT):
        x, y = gauge_place(patch, gauge)
        for passing in range(patch.tick + 1, tick + 1):
            rain = np.float32(tick_rain(land, passing, x, y))
            plot.soil[gauge] = soak(land, plot.soil[gauge], rain)
            if passing == middle:
                damps[gauge] = dampness(plot.soil[gauge])
                levels[gauge] = lake_level(land, plot.soil[gauge], rain)
    interpolate(damps, damp)
    interpolate(levels, level)


@kernel
def read_diary(
    land: Row, patch: Patch, plot: Plot, tick: int, damp: np.ndarray, level: np.ndarray
) -> None:
    """As `read_gauges`, where rain is the same everywhere."""
    reading = land.diary[(patch.tick + tick + 1) // 2 % len(land.diary)]
    same_damp = np.uint8(dampness(reading.soil))
    same_level = np.int16(lake_level(land, reading.soil, reading.rain))
    for i in range(CELLS):
        damp[i], level[i] = same_damp, same_level
    soil = land.diary[tick % len(land.diary)].soil
    for gauge in range(len(plot.soil)):
        plot.soil[gauge] = soil


@large_kernel
def clear_plot(land: Row, patch: Patch, plot: Plot) -> None:
    """Take a patch back to bare ground, as long ago as anything now in it can have begun."""
    if patch.tick == NEVER:
        raise_terrain(land, patch, plot)
        for i in range(len(plot.shown)):
            plot.shown[i] = GROUND
    patch.tick = land.tick - land.params.horizon
    for i in range(CELLS):
        plot.cell[i] = GROUND
    for gauge in range(0 if land.uniform else GAUGE_COUNT):
        x, y = gauge_place(patch, gauge)
        plot.soil[gauge] = starting_soil(land, patch.tick, x, y)


@kernel
def show(land: Row, plot: Plot) -> None:
    """Let the patch's own cells be seen, except where a body stands."""
    own = scratch(SIDE_SQUARED, np.uint8)
    for y in range(SIDE):
        for x in range(0, SIDE, 16):
            move_16(own, y * SIDE + x, plot.cell, (y + MARGIN) * FRAME + MARGIN + x)
    first_body = np.uint8(land.params.first_body)
    for i in range(SIDE_SQUARED):
        shown, beneath = plot.shown[i], own[i]
        plot.shown[i] = shown if shown >= first_body else beneath


@large_kernel
def catch_up(land: Row | None, patch: Patch, plot: Plot) -> None:
    """Simulate a patch up to the present: in strides through the far past, then tick by tick."""
    if land is None:
        return
    damp, level = scratch(CELLS, np.uint8), scratch(CELLS, np.int16)
    pool, lake = scratch(CELLS, np.uint8), scratch(CELLS, np.uint8)
    keys = scratch(BLOCK_COUNT, np.uint64)
    key_blocks(land, patch, keys)
    now, horizon, recent = land.tick, land.params.horizon, land.params.recent
    is_bare = now - patch.tick > horizon
    if is_bare:
        clear_plot(land, patch, plot)
    while patch.tick < now:
        behind = now - patch.tick
        longest = max(LONGEST_STRIDE, horizon // 8)
        tick = patch.tick + max(1, min(behind // STRIDE_SHARE, longest, behind - recent))
        if land.uniform:
            read_diary(land, patch, plot, tick, damp, level)
        else:
            read_gauges(land, patch, plot, tick, damp, level)
        striding = is_bare or tick - patch.tick > 1
        if striding:
            fill_basins(plot, level)
        count_around(plot, WATER, pool, lake)
        humidify(plot, damp, lake)
        if not striding:
            flow(land, patch, plot, tick, level, pool)
        wither(plot, tick)
        sow(land, plot, keys, lake, patch.tick, tick, now)
        patch.tick, is_bare = tick, False
    show(land, plot)
