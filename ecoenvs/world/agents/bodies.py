"""Bodies on the grid: where they stand, and what it takes to move."""

import numpy as np

from ecoenvs.core.jit.kernel import kernel, large_kernel
from ecoenvs.core.random import chance
from ecoenvs.core.state import Row
from ecoenvs.world.chunks.grid import (
    FIRST_ITEM,
    GROUND,
    SIDE,
    WATER,
    Plot,
    in_frame,
    in_patch,
    on_land,
    wrap,
)
from ecoenvs.world.chunks.patches import (
    NONE,
    catch_up_area,
    find,
    find_fresh,
    harvest,
    plant,
    plot_at,
)
from ecoenvs.world.rain.kernels import UNSTEADY, rainfall

MOVES = ("stay", "north", "east", "south", "west")
STAY, NORTH, EAST, SOUTH, WEST = range(5)
DX = np.array([0, 0, 1, 0, -1])
DY = np.array([0, -1, 0, 1, 0])

MOVE_KEYS = {"up": 1, "right": 2, "down": 3, "left": 4, "w": 1, "d": 2, "s": 3, "a": 4}


@kernel
def ahead(world: Row, agent: int, move: int) -> tuple[int, int]:
    """The cell that a move leads to."""
    land, index = world.land, np.uint64(move)
    return wrap(land, world.x[agent] + DX[index]), wrap(land, world.y[agent] + DY[index])


@large_kernel
def load_patch_under(world: Row, agent: int) -> int:
    """Update the land round an agent that a rule has moved, and return the slot of its patch."""
    look_round(world, agent)
    return find(world.land, world.x[agent], world.y[agent])


@kernel
def plot_under(world: Row, agent: int) -> Plot:
    slot = find_fresh(world.land, world.x[agent], world.y[agent])
    if slot == NONE:
        slot = load_patch_under(world, agent)
    return world.land.plots[np.uint64(slot)]


@kernel
def can_enter(world: Row, x: int, y: int) -> bool:
    """Whether a move into a cell succeeds. Trees and bodies bar it, and water slows it."""
    land = world.land
    slot = find_fresh(land, x, y)
    if slot == NONE:
        x, y = on_land(land, x), on_land(land, y)
        catch_up_area(land, x, y, 1, 1)
        slot = find(land, x, y)
    there = land.plots[np.uint64(slot)].shown[np.uint64(in_patch(x, y))]
    if there == WATER:
        return chance(world.rng, world.params.wading)
    return not world.params.blocks[there]


@kernel
def underfoot(world: Row, agent: int) -> int:
    """The code of what shares an agent's cell."""
    plot = plot_under(world, agent)
    x, y = world.x[agent], world.y[agent]
    shown = plot.shown[np.uint64(in_patch(x, y))]  # likelier than `cell` to be in the cache
    return shown if shown < world.land.params.first_body else plot.cell[np.uint64(in_frame(x, y))]


@kernel
def humidity_at(world: Row, agent: int) -> float:
    """The humidity of an agent's cell, from 0 to 1."""
    plot = plot_under(world, agent)
    return plot.humidity[np.uint64(in_frame(world.x[agent], world.y[agent]))] * (1 / 255)


@kernel
def rain_on(world: Row, agent: int) -> float:
    """The rain that is falling on an agent's cell, from 0 to 1."""
    if world.land.steady_rain != UNSTEADY:
        return world.land.steady_rain
    return rainfall(world.land, world.land.clock, 1, world.x[agent], world.y[agent])


@kernel
def look_round(world: Row, agent: int) -> None:
    """Bring the land within an agent's sight up to the present."""
    land, radius = world.land, world.params.view_radius
    x = world.x[agent] = on_land(land, world.x[agent])
    y = world.y[agent] = on_land(land, world.y[agent])
    catch_up_area(land, x - radius, y - radius, 2 * radius + 1, 2 * radius + 1)


@kernel
def settle(world: Row, agent: int) -> None:
    """Update an agent's surroundings after a tick, and let no tree grow where it stands."""
    look_round(world, agent)
    if world.params.blocks[underfoot(world, agent)]:
        harvest(world.land, world.x[agent], world.y[agent])


@kernel
def arrive(world: Row, agent: int, x: int, y: int) -> None:
    """Put an agent in a cell, updating any patch that this brings into sight."""
    radius, land = world.params.view_radius, world.land
    dx, dy = x - world.x[agent], y - world.y[agent]
    world.x[agent], world.y[agent] = x, y
    if land.params.across:  # all of it is kept up to date
        return
    # A patch comes into sight as the view's leading edge lands on the first of its cells.
    edge = wrap(land, x + dx * radius if dx else y + dy * radius)
    onward = dx + dy
    if (
        land.params.size % SIDE
        or abs(dx) + abs(dy) > 1
        or (edge + (onward < 0) & SIDE - 1) + (not onward) == 0
    ):
        look_round(world, agent)


@kernel
def eat(world: Row, agent: int) -> int:
    """Take any food in an agent's cell, and return its code, or 0."""
    food = underfoot(world, agent)
    if not world.params.edible[food]:
        return 0
    harvest(world.land, world.x[agent], world.y[agent])
    return food


@large_kernel
def put_item(world: Row, x: int, y: int, item: int) -> bool:
    """Put an item on bare ground, and say if there was room. It then lives as any other does."""
    land, kind = world.land, item - FIRST_ITEM
    if not 0 <= kind < len(land.params.species) or not land.params.species[kind].lifetime:
        raise ValueError("put_item needs the code of an item that grows, and is not laid")
    x, y = on_land(land, x), on_land(land, y)
    catch_up_area(land, x, y, 1, 1)
    plot = plot_at(land, x, y)
    has_body = plot.shown[in_patch(x, y)] >= land.params.first_body
    if plot.cell[in_frame(x, y)] != GROUND or (has_body and world.params.blocks[item]):
        return False
    plant(land, x, y, item)
    return True
