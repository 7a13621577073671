"""Asking early for a lone agent's land, which in a large batch has left the processor's cache.

Nothing here changes a world, and a wrong guess at an address is harmless.
"""

import numpy as np

from ecoenvs.core.jit.blocks import CACHE_LINE, prefetch
from ecoenvs.core.jit.kernel import kernel, large_kernel
from ecoenvs.core.jit.lowering import as_bytes
from ecoenvs.core.state import Row
from ecoenvs.world.agents.senses import PLOT_BYTES, USUAL_SIDE
from ecoenvs.world.chunks.grid import FRAME, PLOT, SIDE, in_frame, in_patch
from ecoenvs.world.chunks.patches import sighting
from ecoenvs.world.climate.catch_up import NEVER

RADIUS = USUAL_SIDE // 2
HUMIDITY_AT, LAID_AT = (PLOT.fields[name][1] for name in ("humidity", "laid"))  # type: ignore[index]
PART = 21 * CACHE_LINE  # a processor drops requests for much more than this at once
PARTS = LAID_AT // PART  # of a plot, up to the last field that a tick reads


@kernel
def fetch_surroundings(world: Row) -> None:
    """`Rules.fetch`: the view, and the humidity wherever the next move leads."""
    land, x, y = world.land, world.x[0], world.y[0]
    if not len(land.sightings):
        return
    pool = as_bytes(land.plots)
    top = in_patch(0, y - RADIUS)
    for column in (x - RADIUS, x + RADIUS):
        upper = sighting(land, column, y - RADIUS).slot * PLOT_BYTES
        lower = sighting(land, column, y + RADIUS).slot * PLOT_BYTES - SIDE * SIDE
        for rows in range(0, USUAL_SIDE, 2):  # two to a line of the cache
            cell = top + rows * SIDE
            prefetch(pool, cell + (upper if cell < SIDE * SIDE else lower))
    humidity = sighting(land, x, y).slot * PLOT_BYTES + HUMIDITY_AT + in_frame(x, y)
    for rows in range(-1, 2):
        prefetch(pool, humidity + rows * FRAME)


@kernel
def fetch_bytes(memory: np.ndarray, first: int, count: int) -> None:
    for byte in range(0, count, CACHE_LINE):
        prefetch(memory, first + byte)


@large_kernel
def fetch_tick_part(land: Row, part: int) -> bool:
    """First the land's tables, and then each patch that has been in sight."""
    if part == 0:
        fetch_bytes(as_bytes(land.soil_history), 0, 8 * CACHE_LINE)
        fetch_bytes(as_bytes(land.directory), 0, 4 * CACHE_LINE)
        fetch_bytes(as_bytes(land.params.species), 0, 4 * CACHE_LINE)
        return True
    part -= 1
    for seen in land.sightings:
        if seen.x != NEVER:
            if part < PARTS:
                prefetch(land.patches, seen.slot)
                fetch_bytes(as_bytes(land.plots), seen.slot * PLOT_BYTES + part * PART, PART)
                return True
            part -= PARTS
    return False


@kernel
def fetch_for_tick(world: Row, part: int) -> bool:
    """`Rules.fetch_part`: what a tick reads, if the next step brings one."""
    return world.land.clock + 1 >= world.land.next_tick_at and fetch_tick_part(world.land, part)
