"""Who is near a body in a crowd."""

from typing import Any

import numpy as np

from ecoenvs.core.jit.kernel import kernel, large_kernel
from ecoenvs.core.jit.lowering import scratch
from ecoenvs.core.random import mix
from ecoenvs.core.state import Fields, Row, transient
from ecoenvs.world.agents.crowd import ABSENT, is_active
from ecoenvs.world.agents.senses import FARTHEST_SIGHT, VIEW_ROOM
from ecoenvs.world.chunks.grid import in_patch, on_land
from ecoenvs.world.chunks.patches import NONE, find, run_length

NOBODY = -1


def cell_index_fields(bodies: int) -> Fields:
    """A hash table from cells to bodies, made afresh only when it fails to find one."""
    return {"cell_index": transient(np.full(1 << (2 * bodies).bit_length(), NOBODY, np.int32))}


@kernel
def bucket_for(world: Row, x: int, y: int) -> Any:
    """The bucket that has the body in a cell, or else the one it would take."""
    cell_index = world.cell_index
    bucket = np.int64(mix(mix(0, x), y)) & len(cell_index) - 1
    while cell_index[bucket] != NOBODY:
        body = cell_index[bucket]
        if world.x[body] == x and world.y[body] == y and world.symbol[body] != ABSENT:
            break
        bucket = bucket + 1 & len(cell_index) - 1
    return bucket


@large_kernel
def body_in(world: Row, x: int, y: int) -> Any:
    """The body in a cell that shows one."""
    cell_index = world.cell_index
    if cell_index[bucket_for(world, x, y)] == NOBODY:
        for bucket in range(len(cell_index)):
            cell_index[bucket] = NOBODY
        for body in range(len(world.symbol)):
            if world.symbol[body] != ABSENT:
                cell_index[bucket_for(world, world.x[body], world.y[body])] = body
    return np.int64(cell_index[bucket_for(world, x, y)])


@large_kernel
def list_neighbours(world: Row, body: int, radius: int, found: np.ndarray) -> int:
    if not 0 <= body < len(world.symbol):
        raise ValueError("neighbours needs the slot of a body")
    if not 0 <= radius <= FARTHEST_SIGHT:
        raise ValueError("neighbours needs a radius from 0 to 32")
    land, side, count = world.land, 2 * radius + 1, 0
    side = min(side, land.params.size) if land.params.size else side
    west, north = world.x[body] - side // 2, world.y[body] - side // 2
    for row in range(side):
        y, column = on_land(land, north + row), 0
        while column < side:
            x = on_land(land, west + column)
            slot, run = find(land, x, y), run_length(land, x, side - column)
            for along in range(0 if slot == NONE else run):
                symbol = land.plots[slot].shown[np.uint64(in_patch(x, y) + along)]
                is_itself = (row == side // 2) & (column + along == side // 2)
                if symbol >= land.params.first_body and not is_itself:
                    other = body_in(world, x + along, y)
                    if 0 <= other < len(world.alive) and is_active(world, other):
                        found[count] = other
                        count += 1
            column += run
    return count


@kernel
def neighbours(world: Row, body: int, radius: int) -> np.ndarray:
    """The slots of the living agents within so many cells each way of a body, row by row."""
    found = scratch(VIEW_ROOM, np.int32)
    return found[: list_neighbours(world, body, radius, found)]


# A kernel cannot return an array. So numba copies this one's source into each place that calls it,
# which also gives each of those a list of its own.
vars(neighbours).get("targetoptions", {})["inline"] = "always"


@kernel
def shortest(land: Row, difference: int) -> int:
    size = land.params.size
    return difference + size * ((2 * difference < -size) - (2 * difference > size))


@kernel
def offset_to(world: Row, body: int, other: int) -> tuple[int, int]:
    """How far east and south of a body another lies, by the shortest way round a torus."""
    dx, dy = world.x[other] - world.x[body], world.y[other] - world.y[body]
    return shortest(world.land, dx), shortest(world.land, dy)
