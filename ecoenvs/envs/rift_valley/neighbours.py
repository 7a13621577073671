"""What lies next to a body: water, and which foragers."""

from typing import Any

import numpy as np

from ecoenvs import kit
from ecoenvs.envs.rift_valley.codes import FORAGER
from ecoenvs.kit import WATER, Row, ahead, blank, kernel, large_kernel, mix, transient
from ecoenvs.world.agents.bodies import MOVES
from ecoenvs.world.agents.crowd import ABSENT, shown_at
from ecoenvs.world.chunks.grid import in_frame, wrap
from ecoenvs.world.chunks.patches import plot_at

NOBODY = -1
RING = np.array([(0, -1), (1, 0), (0, 1), (-1, 0), (1, -1), (1, 1), (-1, 1), (-1, -1)])
SIDES = 4  # the cells of the ring that share an edge with its centre come first


def register_fields(slots: int) -> kit.Fields:
    """A hash table from cells to foragers, filled in only in those steps that need it."""
    register = blank(np.int32, 1 << (2 * slots).bit_length())
    return {"register": transient(register), "registered": transient(False)}


@kernel
def by_water(world: Row, body: int) -> bool:
    wet = False
    for move in range(len(MOVES)):
        x, y = ahead(world, body, move)
        wet |= plot_at(world.land, x, y).cell[np.uint64(in_frame(x, y))] == WATER
    return wet


@kernel
def line_for(world: Row, x: int, y: int) -> Any:
    """The line of the register that has the forager in a cell, or else the one it would take."""
    register = world.register
    line = np.int64(mix(mix(0, x), y)) & len(register) - 1
    while register[line] != NOBODY:
        if world.x[register[line]] == x and world.y[register[line]] == y:
            break
        line = line + 1 & len(register) - 1
    return line


@large_kernel
def forager_in(world: Row, x: int, y: int) -> Any:
    if not world.registered:
        register = world.register
        for line in range(len(register)):
            register[line] = NOBODY
        for agent in range(len(world.alive)):
            if world.symbol[agent] != ABSENT:
                register[line_for(world, world.x[agent], world.y[agent])] = agent
        world.registered = True
    return np.int64(world.register[line_for(world, x, y)])


@kernel
def neighbour(world: Row, body: int, side: int) -> int:
    """The forager in one cell of the ring round a body, or NOBODY. Ask before anyone has moved."""
    land = world.land
    x, y = wrap(land, world.x[body] + RING[side, 0]), wrap(land, world.y[body] + RING[side, 1])
    return forager_in(world, x, y) if shown_at(world, x, y) >= FORAGER else NOBODY
