"""How predators and game arrive, find things in view, and steer."""

import numpy as np

from ecoenvs import kit
from ecoenvs.envs.rift_valley.codes import FORAGER, LAST_SYMBOL
from ecoenvs.envs.rift_valley.neighbours import RING
from ecoenvs.kit import Row, blank, bounded, chance, integer, kernel, large_kernel, scratch
from ecoenvs.world.agents.bodies import DX, DY, EAST, NORTH, SOUTH, STAY, WEST, look_round
from ecoenvs.world.agents.crowd import place, shown_at
from ecoenvs.world.agents.navigation import NOWHERE
from ecoenvs.world.agents.senses import VIEW_ROOM, see_surroundings, view_cells
from ecoenvs.world.chunks.grid import FARTHEST, WATER

MEAN_STAY = 4000  # the mean steps before an animal moves on of its own accord


def wildlife_fields(bodies: int) -> kit.Fields:
    """`busy` counts down a predator's digestion or game's flight, which is towards `heading`."""
    return {
        "busy": bounded(blank(np.int64, bodies), 0, kit.LONGEST_TIME),
        "heading": bounded(blank(np.int64, bodies), STAY, WEST),
        "to_water": bounded(blank(np.int64, bodies, 2), -FARTHEST, FARTHEST),
        "ties_reversed": kit.transient(False),
    }


@large_kernel
def pick_site(world: Row, body: int) -> bool:
    """Take an absent animal to a random cell near a camp, and say if that is free land."""
    params = world.params
    west, north = params.homes[integer(world.rng, len(params.homes))]
    x = world.x[body] = west + integer(world.rng, params.home_side)
    y = world.y[body] = north + integer(world.rng, params.home_side)
    world.heading[body] = random_move(world)
    world.hydration[body] = 1.0
    world.busy[body] = world.to_water[body, 0] = world.to_water[body, 1] = 0
    look_round(world, body)
    there = shown_at(world, x, y)
    return there != WATER and not params.blocks[there]


@kernel
def occupy_site(world: Row, body: int, symbol: int) -> None:
    place(world, body, world.x[body], world.y[body], symbol)


@kernel
def nearest(world: Row, body: int, lowest: int, highest: int) -> int:
    """The nearest cell of an animal's view with a symbol in a range, or NOWHERE."""
    view, last = scratch(VIEW_ROOM, np.uint8), view_cells(world.params) - 1
    see_surroundings(world, body, view)
    start, way = (last, -1) if world.ties_reversed else (0, 1)
    for listed in world.params.near_to_far:
        if lowest <= view[np.uint64(start + way * listed)] <= highest:
            return start + way * listed
    return NOWHERE


@large_kernel
def nearest_water(world: Row, body: int) -> int:
    return nearest(world, body, WATER, WATER)


@large_kernel
def nearest_forager(world: Row, body: int) -> int:
    return nearest(world, body, FORAGER, LAST_SYMBOL)


@kernel
def track_last_move(world: Row, body: int) -> None:
    """Keep the bearing of remembered water by dead reckoning."""
    world.to_water[body, 0] -= DX[world.move[body]]
    world.to_water[body, 1] -= DY[world.move[body]]


@kernel
def locate_water(world: Row, body: int) -> int:
    """The steps to the water that an animal sees or remembers, or 0 if it knows of none."""
    world.ties_reversed = chance(world.rng, 0.5)  # for this move, so that ties favour no side
    water, to_water = nearest_water(world, body), world.to_water[body]
    if water != NOWHERE:
        to_water[0], to_water[1] = world.params.offsets[water]
    elif abs(to_water[0]) + abs(to_water[1]) <= world.params.view_radius:  # it has dried up
        to_water[0] = to_water[1] = 0
    return abs(to_water[0]) + abs(to_water[1])


@kernel
def random_move(world: Row) -> int:
    return NORTH + integer(world.rng, 4)


@kernel
def move_along(world: Row, dx: int, dy: int) -> int:
    """A move along one axis or the other, in proportion to how far there is to go along it."""
    if dx == 0 and dy == 0:
        return STAY
    if chance(world.rng, abs(dx) / (abs(dx) + abs(dy))):
        return EAST if dx > 0 else WEST
    return SOUTH if dy > 0 else NORTH


@kernel
def move_towards(world: Row, cell: int) -> int:
    return move_along(world, world.params.offsets[cell, 0], world.params.offsets[cell, 1])


@kernel
def move_to_water(world: Row, body: int) -> int:
    return move_along(world, world.to_water[body, 0], world.to_water[body, 1])


@kernel
def move_away_from(world: Row, side: int) -> int:
    return move_along(world, -RING[side, 0], -RING[side, 1])
