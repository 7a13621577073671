"""What predators and game have in common: they come from outside, and they steer."""

import numpy as np

from ecoenvs import kit
from ecoenvs.kit import (
    EAST,
    LONGEST_TIME,
    NORTH,
    SOUTH,
    STAY,
    WATER,
    WEST,
    Row,
    blank,
    bounded,
    chance,
    integer,
    kernel,
    large_kernel,
)
from ecoenvs.world.agents.bodies import look_round
from ecoenvs.world.agents.crowd import shown_at
from ecoenvs.world.chunks.grid import FARTHEST

STAYS = 4000  # the mean steps before an animal moves on of its own accord
TRIES_AT_FIRST = 4  # places that each animal looks at as an episode begins


def wildlife_fields(bodies: int) -> kit.Fields:
    """`busy` counts down a predator's digestion or game's flight, which is towards `heading`."""
    return {
        "busy": bounded(blank(np.int64, bodies), 0, LONGEST_TIME),
        "heading": bounded(blank(np.int64, bodies), STAY, WEST),
        "to_water": bounded(blank(np.int64, bodies, 2), -FARTHEST, FARTHEST),
    }


@large_kernel
def scout(world: Row, body: int) -> bool:
    """Take an absent animal to a random cell near a camp, and say if that is free land."""
    params = world.params
    west, north = params.homes[integer(world.rng, len(params.homes))]
    x = world.x[body] = west + integer(world.rng, params.home_side)
    y = world.y[body] = north + integer(world.rng, params.home_side)
    world.busy[body], world.heading[body], world.hydration[body] = 0, any_way(world), 1.0
    world.to_water[body, 0] = world.to_water[body, 1] = 0
    look_round(world, body)
    there = shown_at(world, x, y)
    return there != WATER and not params.blocks[there]


@kernel
def any_way(world: Row) -> int:
    return NORTH + integer(world.rng, 4)


@kernel
def towards(world: Row, dx: int, dy: int) -> int:
    """A move along one axis or the other, in proportion to how far there is to go along it."""
    if dx == 0 and dy == 0:
        return STAY
    if chance(world.rng, abs(dx) / (abs(dx) + abs(dy))):
        return EAST if dx > 0 else WEST
    return SOUTH if dy > 0 else NORTH
