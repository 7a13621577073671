"""A view as the colour of each cell, for worlds in which a symbol's look can change."""

import numpy as np

from ecoenvs.core.jit.blocks import move_4
from ecoenvs.core.jit.kernel import kernel, unbound
from ecoenvs.core.jit.lowering import scratch
from ecoenvs.core.state import Row
from ecoenvs.world.agents.senses import MOST_SYMBOLS, VIEW_ROOM, view_cells
from ecoenvs.world.chunks.grid import FIRST_ITEM, GROUND, WATER

see = feel = unbound

CHANNELS = 4  # of a cell: the red, green and blue of what stands there, and whether it is water
LOOKS_ROOM = CHANNELS * MOST_SYMBOLS
SHADE = np.float32(1 / 255)


@kernel
def observe_colours(world: Row, agent: int, out: np.ndarray) -> None:
    view, looks = scratch(VIEW_ROOM, np.uint8), scratch(LOOKS_ROOM, np.float32)
    palette, cells = world.params.palette, view_cells(world.params)
    for channel in range(CHANNELS):
        looks[CHANNELS * GROUND + channel] = 0
        looks[CHANNELS * WATER + channel] = channel == CHANNELS - 1
    for symbol in range(np.uint64(FIRST_ITEM), np.uint64(len(palette))):
        for channel in range(np.uint64(3)):
            looks[np.uint64(CHANNELS * symbol + channel)] = palette[symbol, channel] * SHADE
        looks[np.uint64(CHANNELS * symbol + 3)] = 0
    see(world, agent, view)
    for cell in range(cells):
        move_4(out, CHANNELS * cell, looks, CHANNELS * np.int64(view[np.uint64(cell)]))
    feel(world, agent, out[CHANNELS * cells :])
