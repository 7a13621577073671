"""What hosts and parasites sense on the land, and one strategy that plays either part."""

from typing import Any

import numpy as np

from ecoenvs import kit
from ecoenvs.envs import host
from ecoenvs.envs.brood_parasite.nest import HATCHING, INCUBATING, LAYING, STAGES
from ecoenvs.envs.habitat.env import MOVE_COUNT, is_within
from ecoenvs.envs.habitat.policies import HabitatForager, follow_shore, nearest, seek_food
from ecoenvs.envs.host import LOOK, Host, judge
from ecoenvs.kit import GROUND, STAY, WATER, Row, chance, integer, kernel, large_kernel
from ecoenvs.world.agents.navigation import acting, beside, head_for, set_out

ACTIONS = ("lay", *host.ACTIONS)
LAY, ACCEPT, IMPRINT, EJECT, DESERT = range(MOVE_COUNT, MOVE_COUNT + len(ACTIONS))

# The first seven are those of `host`, but with the look scaled to lie from 0 to 1.
SENSES = (
    *(*STAGES, "first", "look", "imprinted", "mismatch", "judging", "nest east", "nest south"),
    *("due", "fed", "crop", "has egg", "parasite", "humidity"),
)
SENSE_COUNT = len(SENSES)
JUDGING, NEST_EAST, NEST_SOUTH, DUE, FED, CROP, HAS_EGG, IS_PARASITE, HUMIDITY = range(7, 16)
HOMING = 16  # cells: the farthest that the way to the nest can be told, along each axis

RESTLESS = 0.1  # the share of moves homeward that are at random, which gets her round trees


@kernel
def can_build(mind: Row, view: np.ndarray) -> bool:
    sees_water, dx, dy = nearest(mind, view, WATER)
    has_room = False
    for move in range(1, MOVE_COUNT):
        has_room |= beside(mind, view, move) == GROUND
    return has_room and sees_water and is_within(dx, dy, mind.task.shore)


@large_kernel
def act_as_host(mind: Row, view: np.ndarray, body: np.ndarray) -> int:
    """A host is at her nest unless she needs food for an egg or a chick."""
    if body[JUDGING]:
        body[LOOK] = 2 * body[LOOK] - 1
        return ACCEPT + judge(mind, body)
    crop = round(body[CROP] * mind.task.crop)
    if not (body[LAYING] or body[INCUBATING] or body[HATCHING]):
        if body[HAS_EGG] and can_build(mind, view):
            return LAY
        return seek_food(mind, view) if crop < mind.task.crop else follow_shore(mind, view)
    if body[LAYING]:
        needs_food = crop < mind.task.egg_food
    else:
        needs_food = crop < mind.task.crop and body[FED] < 1 and not body[DUE]
    if needs_food:
        return seek_food(mind, view)
    dx, dy = round((2 * body[NEST_EAST] - 1) * HOMING), round((2 * body[NEST_SOUTH] - 1) * HOMING)
    if is_within(dx, dy, 1):
        return LAY if body[LAYING] and body[HAS_EGG] else STAY
    return 1 + integer(mind.rng, 4) if chance(mind.rng, RESTLESS) else head_for(mind, view, dx, dy)


@large_kernel
def act_as_parasite(mind: Row, view: np.ndarray, body: np.ndarray) -> int:
    """A parasite finds a new nest, and waits beside it until no host is near."""
    task = mind.task
    if round(body[CROP] * task.crop) < task.egg_food:
        return seek_food(mind, view)
    sees_nest, dx, dy = nearest(mind, view, task.new_nest_symbol)
    if not sees_nest or not body[HAS_EGG]:
        return follow_shore(mind, view)
    if not is_within(dx, dy, 1):
        return head_for(mind, view, dx, dy)
    sees_host, dx, dy = nearest(mind, view, task.host_symbol)
    is_watched = sees_host and is_within(dx, dy, task.vigilance + 1)  # a host may move first
    return STAY if is_watched and mind.params.stealthy else LAY


@kernel
def breed(mind: Row, view: np.ndarray, body: np.ndarray) -> int:
    return act_as_parasite(mind, view, body) if body[IS_PARASITE] else act_as_host(mind, view, body)


@kernel
def begin(mind: Row) -> None:
    set_out(mind)
    mind.learning = False
    mind.eggs_seen = mind.typical = 0


class Breeder(HabitatForager, Host):
    """As a host she judges her young by any of the strategies of `Host`."""

    stealthy: bool = True
    """As a parasite, whether she waits until no host is near before she lays."""

    def memory(self, model: Any) -> kit.Fields:
        return {**HabitatForager.memory(self, model), **Host.memory(self, model)}

    def behaviour(self, model: Any) -> kit.Behaviour:
        return kit.Behaviour(acting(breed, model), begin)
