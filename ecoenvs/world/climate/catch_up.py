"""Catching a patch up on the ticks that passed while nobody was looking.

The long memory lies in the soil, which can be computed for any place and time from the rain alone.
Cells relax towards it within a few ticks, which is what lets land be simulated only when seen.
"""

import numpy as np

from ecoenvs.core.jit.blocks import move_16
from ecoenvs.core.jit.kernel import kernel, large_kernel
from ecoenvs.core.jit.lowering import scratch
from ecoenvs.core.state import Row
from ecoenvs.world.chunks import grid
from ecoenvs.world.chunks.grid import CELLS, FRAME, GROUND, MARGIN, SIDE, WATER, Patch, Plot
from ecoenvs.world.climate import soil_lattice
from ecoenvs.world.climate import tick as rules
from ecoenvs.world.climate.draws import BATCH, key_blocks
from ecoenvs.world.climate.soil_lattice import POINTS
from ecoenvs.world.climate.terrain import generate_terrain
from ecoenvs.world.rain.kernels import Places, steady_rain

NEVER = -(2**62)  # the tick of a patch that has not been simulated
STRIDE_SHARE = 4  # in the far past, a stride is this fraction of the way to the present
LONGEST_STRIDE = 12  # ticks, unless lives are very long
SIDE_SQUARED = SIDE * SIDE


@large_kernel
def starting_soil(land: Row, tick: int, places: Places, soils: np.ndarray) -> None:
    """The soil at a tick, from the rain that fell for as long as it remembers."""
    first, rains = tick - land.params.soil_memory, scratch(POINTS, np.float64)[: len(soils)]
    rules.rain_in_tick(land, first, places, soils)
    for earlier in range(first + 1, tick + 1):
        rules.rain_in_tick(land, earlier, places, rains)
        for point in range(len(soils)):
            soils[point] = rules.soak(land, soils[point], rains[point])


@large_kernel
def record_soil_history(land: Row | None, since: int) -> None:
    """Where rain is the same everywhere, record soil and rain once for all patches."""
    if land is None:
        return
    land.steady_rain = steady_rain(land, land.next_tick_at - 1, land.params.tick_steps)
    history, zero, found = land.soil_history, scratch(1, np.int64), scratch(1, np.float64)
    zero[0], origin = 0, (zero, zero)
    if land.tick - since >= len(history):
        since = land.tick - len(history)
        starting_soil(land, since, origin, found)
        history[since % len(history)].soil = found[0]
    soil = history[since % len(history)].soil
    for tick in range(since + 1, land.tick + 1):
        reading = history[tick % len(history)]
        rules.rain_in_tick(land, tick, origin, found)
        reading.rain = found[0]
        reading.soil = soil = np.float32(rules.soak(land, soil, reading.rain))


@large_kernel
def clear_plot(land: Row, patch: Patch, plot: Plot) -> None:
    """Take a patch back to bare ground, as long ago as anything now in it can have begun."""
    if patch.tick == NEVER:
        generate_terrain(land, patch, plot)
        for i in range(len(plot.shown)):
            plot.shown[i] = GROUND
    patch.tick = land.tick - land.params.horizon
    for i in range(CELLS):
        plot.cell[i] = GROUND
    if not land.uniform:
        places = scratch(POINTS, np.int64), scratch(POINTS, np.int64)
        soil_lattice.locate(patch, places)
        soils = scratch(POINTS, np.float64)
        starting_soil(land, patch.tick, places, soils)
        for point in range(POINTS):
            plot.soil[point] = soils[point]


@kernel
def update_shown(land: Row, plot: Plot) -> None:
    """Let the patch's own cells be seen, except where a body stands."""
    own = scratch(SIDE_SQUARED, np.uint8)
    for y in range(SIDE):
        for x in range(0, SIDE, 16):
            move_16(own, y * SIDE + x, plot.cell, (y + MARGIN) * FRAME + MARGIN + x)
    first_body = np.uint8(land.params.first_body)
    for i in range(SIDE_SQUARED):
        shown, beneath = plot.shown[i], own[i]
        plot.shown[i] = shown if shown >= first_body else beneath


@kernel
def stride(land: Row, patch: Patch, plot: Plot, now: int, seed_keys: np.ndarray) -> None:
    """Several ticks in one. In place of step 3, water lies just where it is likelier than not."""
    soil_humidity, level = scratch(CELLS, np.uint8), scratch(CELLS, np.int16)
    water_3x3, water_9x9 = scratch(CELLS, np.uint8), scratch(CELLS, np.uint8)
    rules.update_soil(land, patch, plot, (patch.tick, now), soil_humidity, level)
    for i in range(CELLS):
        rules.set_water(plot, i, rules.depth_at(plot, level, i) > 0)
    grid.count_around(plot, WATER, water_3x3, water_9x9)
    rules.update_humidity(plot, soil_humidity, water_9x9)
    rules.update_plants(land, plot, (patch.tick, now), water_9x9, seed_keys)
    patch.tick = now


@large_kernel
def catch_up(land: Row | None, patch: Patch, plot: Plot) -> None:
    """Simulate a patch up to the present: in strides through the far past, then tick by tick."""
    if land is None:
        return
    seed_keys = scratch(BATCH, np.uint64)
    key_blocks(land, patch, seed_keys)
    longest = max(LONGEST_STRIDE, land.params.horizon // 8)
    is_bare = land.tick - patch.tick > land.params.horizon
    if is_bare:
        clear_plot(land, patch, plot)
    while patch.tick < land.tick:
        behind = land.tick - patch.tick
        ticks = max(1, min(behind // STRIDE_SHARE, longest, behind - land.params.recent))
        if is_bare or ticks > 1:
            stride(land, patch, plot, patch.tick + ticks, seed_keys)
        else:
            rules.tick(land, patch, plot, seed_keys)
        is_bare = False
    update_shown(land, plot)
