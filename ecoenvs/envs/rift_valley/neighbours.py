"""What lies next to a body: water, free cells and foragers."""

import numpy as np

from ecoenvs.envs.rift_valley.codes import FORAGER
from ecoenvs.kit import NOBODY, STAY, WATER, Row, ahead, integer, kernel
from ecoenvs.world.agents.bodies import MOVES
from ecoenvs.world.agents.crowd import shown_at
from ecoenvs.world.agents.neighbours import body_in
from ecoenvs.world.chunks.grid import in_frame, wrap
from ecoenvs.world.chunks.patches import plot_at

RING = np.array([(0, -1), (1, 0), (0, 1), (-1, 0), (1, -1), (1, 1), (-1, 1), (-1, -1)])
SIDES = 4  # the cells of the ring that share an edge with its centre come first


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
def neighbour(world: Row, body: int, side: int) -> int:
    """The forager in one cell of the ring round a body, or NOBODY."""
    land = world.land
    x, y = wrap(land, world.x[body] + RING[side, 0]), wrap(land, world.y[body] + RING[side, 1])
    return body_in(world, x, y) if shown_at(world, x, y) >= FORAGER else NOBODY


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
