"""Megapode-v0: what must a chick be born knowing, and what can it afford to learn?

A brush turkey hatches alone, with 48 hours of yolk (Watkins). It pecks at anything salient, and has
to find what is food, find water by pecking at it, and crouch when something looms. Which berry is
food differs from one hatching to the next. A step is ten minutes.
"""

from collections.abc import Mapping
from typing import Annotated, ClassVar, Self

import numpy as np
from pydantic import Field, model_validator

from ecoenvs import kit
from ecoenvs.kit import (
    FIRST_ITEM,
    WATER,
    Row,
    ahead,
    arrive,
    bounded,
    can_enter,
    chance,
    eat,
    kernel,
    land_needs_care,
    observer,
    open_land,
    pass_time,
    settle,
    underfoot,
)
from ecoenvs.world.agents.bodies import MOVE_KEYS, MOVES
from ecoenvs.world.agents.senses import FARTHEST_SIGHT, fetch_surroundings
from ecoenvs.world.items import Item
from ecoenvs.world.rain.patterns import Precipitation, Steady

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

THINGS = tuple(
    Item(name=name, colour=colour, intensity=-4.2)
    for name, colour in (
        ("red_berry", (214, 52, 60)),
        ("blue_berry", (84, 72, 204)),
        ("stone", (150, 150, 146)),
    )
)
Hours = Annotated[float, Field(gt=0, le=1e6)]


@kernel
def reset(world: Row) -> None:
    open_land(world)
    world.x[CHICK] = world.y[CHICK] = 0
    settle(world, CHICK)
    world.food = RED if chance(world.rng, world.params.red_is_food) else BLUE
    world.energy, world.water = world.params.yolk, world.params.water_store
    world.looming, world.feeling, world.fate = False, 0.0, ALIVE


@kernel
def peck(world: Row) -> float:
    """Drink, or swallow what is underfoot, and return how that felt."""
    params = world.params
    if underfoot(world, CHICK) == WATER:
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
    if pass_time(world.land, 1):
        settle(world, CHICK)


@kernel
def feel(world: Row, agent: int, body: np.ndarray) -> None:
    body[ENERGY] = max(world.energy, 0) / world.params.yolk
    body[HYDRATION] = max(world.water, 0) / world.params.water_store
    body[LOOMING] = world.looming
    body[PLEASURE], body[PAIN] = max(world.feeling, 0), max(-world.feeling, 0)


@kernel
def describe(world: Row, agent: int, info: Row) -> None:
    info.food, info.fate = world.food, world.fate


class Megapode(kit.GridModel):
    """Reward is the hours that it lives. Reserves are counted in the hours that they would last."""

    actions = (*MOVES, "peck", "crouch")
    keys = MOVE_KEYS | {"e": PECK, "c": CROUCH}
    idle_action: ClassVar[int | None] = None

    max_episode_steps: kit.Steps | None = 7 * 24 * STEPS_AN_HOUR
    view_radius: Annotated[int, Field(ge=1, le=FARTHEST_SIGHT)] = 4
    precipitation: Precipitation = Steady(level=0.7)
    items: tuple[Item, ...] = THINGS
    yolk: Hours = 48.0
    """The energy that it hatches with, and the most that it can hold."""
    water_store: Hours = 48.0
    meal: Hours = 4.0
    sickness: Annotated[float, Field(ge=0, le=1e6)] = 6.0
    """The energy lost to the wrong berry."""
    grit: Annotated[float, Field(ge=0, le=1e6)] = 1.0
    """The energy lost to a stone."""
    red_is_food: kit.Chance = 0.5
    """The chance that it hatches where red berries nourish and blue ones sicken."""
    hawks: kit.Chance = 0.01
    """The chance, each step, that something looms."""
    lethality: kit.Chance = 1.0
    """The chance that a chick which does not then crouch is killed."""

    @model_validator(mode="after")
    def _check_things(self) -> Self:
        needed = [item.name for item in THINGS]
        given = [item.name for item in self.items if item.edible and not item.blocks]
        if len(given) < len(self.items) or given != needed:
            raise ValueError(f"items must be just {needed}, all edible and none blocking")
        return self

    def rules(self) -> kit.Rules:
        observe = observer(self.observation, feel)
        return kit.Rules(reset, step, observe, describe, land_needs_care, fetch=fetch_surroundings)

    def state(self) -> kit.Fields:
        return {
            **super().state(),
            "energy": 0.0,
            "water": 0.0,
            "feeling": bounded(0.0, -1, 1),
            "looming": False,
            "food": bounded(0, 0, BLUE),
            "fate": bounded(ALIVE, ALIVE, CAUGHT),
        }

    def body_senses(self) -> tuple[str, ...]:
        return SENSES

    def info(self) -> kit.Fields:
        return {"food": 0, "fate": ALIVE}

    def policies(self) -> Mapping[str, kit.Policy]:
        from ecoenvs.envs.megapode.policies import Chick

        return {"reference": Chick(wary=True), "blank": Chick()}

    def picture(self, world: Row) -> np.ndarray:
        from ecoenvs.envs.megapode.render import draw_bush

        return draw_bush(self, world)
