"""What lies next to a body: water, free cells and foragers."""

from typing import Any

import numpy as np

from ecoenvs import kit
from ecoenvs.envs.rift_valley.codes import FORAGER
from ecoenvs.kit import STAY, WATER, Row, ahead, integer, kernel, large_kernel, mix
from ecoenvs.world.agents.bodies import MOVES
from ecoenvs.world.agents.crowd import ABSENT, shown_at
from ecoenvs.world.chunks.grid import in_frame, wrap
from ecoenvs.world.chunks.patches import plot_at

NOBODY = -1
RING = np.array([(0, -1), (1, 0), (0, 1), (-1, 0), (1, -1), (1, 1), (-1, 1), (-1, -1)])
SIDES = 4  # the cells of the ring that share an edge with its centre come first


def cell_index_fields(slots: int) -> kit.Fields:
    """A hash table from cells to foragers, filled in only in those steps that need it."""
    cell_index = kit.blank(np.int32, 1 << (2 * slots).bit_length())
    return {"cell_index": kit.transient(cell_index), "is_indexed": kit.transient(False)}


@kernel
def item_at(world: Row, x: int, y: int) -> int:
    """The ground, water or item in a cell that a body can see, which is always up to date."""
    return plot_at(world.land, x, y).cell[np.uint64(in_frame(x, y))]


@kernel
def by_water(world: Row, body: int) -> bool:
    wet = False
    for move in range(len(MOVES)):
        x, y = ahead(world, body, move)
        wet |= item_at(world, x, y) == WATER
    return wet


@kernel
def bucket_for(world: Row, x: int, y: int) -> Any:
    """The bucket that has the forager in a cell, or else the one it would take."""
    cell_index = world.cell_index
    bucket = np.int64(mix(mix(0, x), y)) & len(cell_index) - 1
    while cell_index[bucket] != NOBODY:
        if world.x[cell_index[bucket]] == x and world.y[cell_index[bucket]] == y:
            break
        bucket = bucket + 1 & len(cell_index) - 1
    return bucket


@large_kernel
def forager_in(world: Row, x: int, y: int) -> Any:
    if not world.is_indexed:
        cell_index = world.cell_index
        for bucket in range(len(cell_index)):
            cell_index[bucket] = NOBODY
        for agent in range(len(world.alive)):
            if world.symbol[agent] != ABSENT:
                cell_index[bucket_for(world, world.x[agent], world.y[agent])] = agent
        world.is_indexed = True
    return np.int64(world.cell_index[bucket_for(world, x, y)])


@kernel
def neighbour(world: Row, body: int, side: int) -> int:
    """The forager in one cell of the ring round a body, or NOBODY. Ask before anyone has moved."""
    land = world.land
    x, y = wrap(land, world.x[body] + RING[side, 0]), wrap(land, world.y[body] + RING[side, 1])
    return forager_in(world, x, y) if shown_at(world, x, y) >= FORAGER else NOBODY


@kernel
def random_neighbour(world: Row, body: int) -> int:
    """One of the foragers north, east, south or west of a body, or NOBODY."""
    chosen, seen = NOBODY, 0
    for side in range(SIDES):
        agent = neighbour(world, body, side)
        if agent != NOBODY:
            seen += 1
            chosen = agent if integer(world.rng, seen) == 0 else chosen
    return chosen


@kernel
def free_side(world: Row, body: int) -> int:
    """The move to a free cell next to a body, tried clockwise from a random side, or STAY."""
    first = integer(world.rng, SIDES)
    for turn in range(SIDES):
        move = 1 + (first + turn) % SIDES
        x, y = ahead(world, body, move)
        if not world.params.blocks[shown_at(world, x, y)]:
            return move
    return STAY
