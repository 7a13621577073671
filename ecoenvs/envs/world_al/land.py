"""The walled field: what its cells hold, and how plants, trees and corpses come and go."""

from typing import Any

import numpy as np

from ecoenvs.kit import Row, chance, integer, kernel, large_kernel, uniform

KINDS = ("plant", "tree", "wall", "corpse", "agent", "carnivore")
BARE, PLANT, TREE, WALL, CORPSE, AGENT, CARNIVORE = range(1 + len(KINDS))
NOBODY = -1

# As two bits, each direction is the complement of its opposite.
DIRECTIONS = ("north", "east", "west", "south")
LONGEST_WALL = 8  # cells


@kernel
def stride(world: Row, direction: int) -> int:
    """Cells are numbered row by row. This is what a step in some direction adds to the number."""
    length = 1 if direction == 1 or direction == 2 else world.params.size
    return length if direction & 1 else -length


@kernel
def body_in(world: Row, cell: Any) -> Any:
    return np.int64(world.occupant[cell])


@kernel
def is_free(world: Row, cell: int) -> bool:
    return world.ground[cell] == BARE and world.occupant[cell] == NOBODY


@large_kernel
def free_cell(world: Row) -> int:
    """Any bare cell with nobody in it, or NOBODY if the field is full."""
    cells = len(world.ground)
    for tried in range(2 * cells):
        cell = integer(world.rng, cells) if tried < cells else tried - cells
        if is_free(world, cell):
            return cell
    return NOBODY


@kernel
def scatter(world: Row, kind: int, count: int) -> int:
    """Put things in free cells, and say how many found room."""
    for placed in range(count):
        cell = free_cell(world)
        if cell == NOBODY:
            return placed
        world.ground[cell] = kind
    return count


@large_kernel
def lay_out(world: Row) -> None:
    """Walls round the edge and in short stretches within, then trees and plants."""
    params, size = world.params, world.params.size
    for cell in range(size * size):
        y, x = divmod(cell, size)
        world.ground[cell] = WALL if min(x, y) == 0 or max(x, y) == size - 1 else BARE
        world.occupant[cell] = NOBODY
        world.meat[cell] = 0.0
    cell = along = 0
    for laid in range(params.walls):
        if laid % LONGEST_WALL == 0 or world.ground[cell + along] != BARE:
            cell, along = free_cell(world), stride(world, integer(world.rng, 4))
        else:
            cell += along
        world.ground[cell] = WALL
    scatter(world, TREE, params.trees)
    world.plants = scatter(world, PLANT, params.plants)


@kernel
def sample_size(world: Row, rate: float) -> int:
    """How many cells to draw by lot, for each to be drawn `rate` times on average."""
    return int(rate * len(world.ground) + uniform(world.rng))


@kernel
def any_cell(world: Row) -> np.uint64:
    return np.uint64(integer(world.rng, len(world.ground)))


@kernel
def plants_around(world: Row, cell: int) -> int:
    size, count = world.params.size, 0
    for row in (cell - size, cell, cell + size):
        for near in range(row - 1, row + 2):
            count += world.ground[near] == PLANT
    return count


@large_kernel
def plants_spread(world: Row) -> None:
    params = world.params
    for _ in range(sample_size(world, params.seeding)):
        cell = any_cell(world)
        if world.ground[cell] == PLANT:
            dy, dx = divmod(integer(world.rng, 9), 3)
            seed = np.int64(cell) + (dy - 1) * params.size + dx - 1
            if is_free(world, seed) and plants_around(world, seed) <= params.crowding:
                world.ground[seed] = PLANT
                world.plants += 1
    if world.plants < params.fewest_plants and chance(world.rng, params.reseeding):
        world.plants += scatter(world, PLANT, 1)


@large_kernel
def corpses_rot(world: Row) -> None:
    for _ in range(sample_size(world, world.params.rotting)):
        cell = any_cell(world)
        if world.ground[cell] == CORPSE:
            world.ground[cell] = BARE
            world.meat[cell] = 0.0
