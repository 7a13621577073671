"""What hawks do, and what befalls a bird in a step and at nightfall."""

from typing import Any

import numpy as np

from ecoenvs import kit
from ecoenvs.envs.bird_foraging.rules import ALIVE, EATEN, RESERVES_ONLY, STARVED, draw_day
from ecoenvs.envs.bird_world import CROP, HUMIDITY, RESERVES, SEASON, TIME_OF_DAY
from ecoenvs.envs.habitat import env as habitat
from ecoenvs.envs.habitat.env import count_near, is_within, move_all, way_to
from ecoenvs.kit import Row, chance, integer, kernel, large_kernel, scratch, uniform
from ecoenvs.world.agents.bodies import EAST, NORTH, SOUTH, STAY, WEST, eat, humidity_at
from ecoenvs.world.agents.crowd import is_active, remove, remove_terminated
from ecoenvs.world.agents.senses import VIEW_ROOM
from ecoenvs.world.chunks.grid import wrap
from ecoenvs.world.chunks.torus import advance_land

BIRD = kit.record(reserves=np.int64, crop=np.int64, fate=np.int64)  # `crop` is the food found today
HAWK = kit.record(x=np.int64, y=np.int64)  # where it is bound

KILLED = EATEN + 1  # the fate of a bird that a user's rule has terminated
ENDINGS = {ALIVE: "survived", STARVED: "starved", EATEN: "eaten", KILLED: "died"}

FLOCK_RADIUS = 3  # cells: how near to a bird others must be, for a hawk to count them with it
SCANNING = 0.1  # the chance in each step that a hawk looks again for a flock
VEERING = 0.2  # the share of its moves that are at random, which gets it round trees


@large_kernel
def find_flock(world: Row, body: int, hawk: Any) -> None:
    """A hawk makes for the bird in sight that has most others round it, or else flies on."""
    bird = world.params.bird_symbol
    view = scratch(VIEW_ROOM, np.uint8)
    side = habitat.look_about(world, body, world.params.hawk_sight, view)
    largest = 0.0
    for cell in range(side * side):
        if view[cell] == bird:
            row, column = divmod(cell, side)
            flock = uniform(world.rng)  # to break ties
            for y in range(max(row - FLOCK_RADIUS, 0), min(row + FLOCK_RADIUS + 1, side)):
                for x in range(max(column - FLOCK_RADIUS, 0), min(column + FLOCK_RADIUS + 1, side)):
                    flock += view[y * side + x] == bird
            if flock > largest:
                largest = flock
                hawk.x = wrap(world.land, world.x[body] + column - side // 2)
                hawk.y = wrap(world.land, world.y[body] + row - side // 2)
    if largest == 0 and is_within(*way_to(world, body, hawk.x, hawk.y), FLOCK_RADIUS):
        size = world.land.params.size
        hawk.x, hawk.y = integer(world.rng, size), integer(world.rng, size)


@large_kernel
def steer_hawks(world: Row) -> None:
    for index, hawk in enumerate(world.hawks):
        body = len(world.birds) + index
        if chance(world.rng, SCANNING):
            find_flock(world, body, hawk)
        dx, dy = way_to(world, body, hawk.x, hawk.y)
        if not chance(world.rng, world.params.hawk_speed):
            world.move[body] = STAY
        elif chance(world.rng, VEERING):
            world.move[body] = NORTH + integer(world.rng, 4)
        elif integer(world.rng, abs(dx) + abs(dy)) < abs(dx):
            world.move[body] = EAST if dx > 0 else WEST
        else:
            world.move[body] = SOUTH if dy > 0 else NORTH


@large_kernel
def survive_or_die(world: Row, agent: int, hawks: int, nightfall: bool) -> None:
    """A day comes in parts: its risk while hawks are near, and its food and cost at nightfall."""
    bird, params = world.birds[agent], world.params
    predation = 1 - (1 - params.predation) ** hawks
    food, cost = bird.crop * nightfall, params.cost * nightfall
    day = bird.reserves, predation, cost, params.critical, params.capacity
    bird.reserves, _, bird.fate = draw_day(world.rng, day, (food,), (1.0,), RESERVES_ONLY)
    bird.crop -= food
    if bird.fate != ALIVE:
        world.terminated[agent] = True
        world.deaths[bird.fate] += 1
        remove(world, agent)
    elif world.t + 1 == params.days * params.day_steps:
        world.terminated[agent] = True
        world.reward[agent] = 1.0


@large_kernel
def count_deaths(world: Row) -> None:
    world.deaths[:] = 0
    for bird in world.birds:
        world.deaths[bird.fate] += bird.fate != ALIVE


@large_kernel
def record_added_deaths(world: Row) -> None:
    """Until the season's last step, a bird that has terminated is dead."""
    if world.t + 1 < world.params.days * world.params.day_steps:
        remove_terminated(world)
        for agent, bird in enumerate(world.birds):
            if bird.fate == ALIVE and not is_active(world, agent):
                bird.fate = KILLED
    count_deaths(world)


@large_kernel
def reset(world: Row) -> None:
    habitat.open_habitat(world)
    for agent, bird in enumerate(world.birds):
        habitat.release(world, agent, world.params.bird_symbol)
        bird.reserves = world.params.start
        bird.crop = 0
        bird.fate = ALIVE
    for index, hawk in enumerate(world.hawks):
        body = len(world.birds) + index
        habitat.release(world, body, world.params.hawk_symbol)
        hawk.x, hawk.y = world.x[body], world.y[body]
    count_deaths(world)


@large_kernel
def step(world: Row) -> None:
    """All fly. Each bird then feeds, may be taken by a hawk, and at nightfall may starve."""
    params = world.params
    nightfall = (world.t + 1) % params.day_steps == 0
    steer_hawks(world)
    move_all(world)
    for agent, bird in enumerate(world.birds):
        if is_active(world, agent):
            bird.crop += int(params.worth[eat(world, agent)])
            hawks = count_near(world, agent, params.hawk_symbol, params.hawk_reach)
            if hawks or nightfall:
                survive_or_die(world, agent, hawks, nightfall)
    advance_land(world)


@kernel
def feel(world: Row, agent: int, body: np.ndarray) -> None:
    bird, params = world.birds[agent], world.params
    day, hour = divmod(world.t, params.day_steps)
    body[RESERVES] = bird.reserves / params.capacity
    body[CROP] = min(bird.crop / params.capacity, 1.0)
    body[SEASON], body[TIME_OF_DAY] = day / params.days, hour / params.day_steps
    body[HUMIDITY] = humidity_at(world, agent)


@kernel
def describe(world: Row, agent: int, info: Row) -> None:
    bird = world.birds[agent]
    habitat.describe_place(world, agent, info)
    info.reserves = bird.reserves
    info.starved, info.eaten = bird.fate == STARVED, bird.fate == EATEN
    info.flock_starved, info.flock_eaten = world.deaths[STARVED], world.deaths[EATEN]
