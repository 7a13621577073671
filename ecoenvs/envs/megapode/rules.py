"""What befalls a megapode chick in a step of ten minutes."""

import numpy as np

from ecoenvs import kit
from ecoenvs.kit import FIRST_ITEM, WATER, Row, ahead, arrive, can_enter, chance, eat, kernel
from ecoenvs.world.agents.bodies import MOVES

CHICK = 0
STEPS_AN_HOUR = 6
PECK, CROUCH = len(MOVES), len(MOVES) + 1
RED, BLUE, STONE = range(FIRST_ITEM, FIRST_ITEM + 3)
SENSES = ("energy", "water", "looming", "pleasure", "pain")
ENERGY, HYDRATION, LOOMING, PLEASURE, PAIN = range(len(SENSES))
FATES = ("alive", "starved", "parched", "caught")
ALIVE, STARVED, PARCHED, CAUGHT = range(len(FATES))
# How it feels to peck or crouch for nothing, and to see a hawk pass. A meal is 1, and sickness -1.
FUTILE, RELIEF = -0.2, 0.2


@kernel
def reset(world: Row) -> None:
    kit.open_land(world)
    world.x[CHICK] = world.y[CHICK] = 0
    kit.settle(world, CHICK)
    world.food = RED if chance(world.rng, world.params.red_is_food) else BLUE
    world.energy, world.water = world.params.yolk, world.params.water_store
    world.looming, world.feeling, world.fate = False, 0.0, ALIVE


@kernel
def peck(world: Row) -> float:
    """Drink, or swallow what is underfoot, and return how that felt."""
    params = world.params
    if kit.underfoot(world, CHICK) == WATER:
        relief, world.water = 1 - world.water / params.water_store, params.water_store
        return relief
    swallowed = eat(world, CHICK)
    if swallowed == world.food:
        world.energy = min(world.energy + params.meal, params.yolk)
        return 1.0
    if swallowed in (RED, BLUE):
        world.energy -= params.sickness
        return -1.0
    world.energy -= params.grit * (swallowed == STONE)
    return FUTILE


@kernel
def step(world: Row) -> None:
    params, action = world.params, world.action[CHICK]
    caught = world.looming and action != CROUCH and chance(world.rng, params.lethality)
    world.feeling = 0.0
    if action == PECK:
        world.feeling = peck(world)
    elif action == CROUCH:
        world.feeling = RELIEF if world.looming else FUTILE
    else:
        x, y = ahead(world, CHICK, action)
        if can_enter(world, x, y):
            arrive(world, CHICK, x, y)
    if world.looming and action != CROUCH:  # a fright, if it lives
        world.feeling = -1.0
    world.energy -= 1 / STEPS_AN_HOUR
    world.water -= 1 / STEPS_AN_HOUR
    world.fate = (
        CAUGHT if caught else STARVED if world.energy < 1e-9 else PARCHED * (world.water < 1e-9)
    )
    world.terminated[CHICK] = world.fate != ALIVE
    world.reward[CHICK] = (world.fate == ALIVE) / STEPS_AN_HOUR
    world.looming = chance(world.rng, params.hawks)
    if kit.pass_time(world.land, 1):
        kit.settle(world, CHICK)


@kernel
def feel(world: Row, agent: int, body: np.ndarray) -> None:
    body[ENERGY] = max(world.energy, 0) / world.params.yolk
    body[HYDRATION] = max(world.water, 0) / world.params.water_store
    body[LOOMING] = world.looming
    body[PLEASURE], body[PAIN] = max(world.feeling, 0), max(-world.feeling, 0)


@kernel
def describe(world: Row, agent: int, info: Row) -> None:
    info.food, info.fate = world.food, world.fate
