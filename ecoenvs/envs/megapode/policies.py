"""A megapode chick: an urge for each response to each thing, which how it felt can change."""

from typing import Any

import numpy as np

from ecoenvs import kit
from ecoenvs.envs.megapode.rules import CROUCH, HYDRATION, LOOMING, PAIN, PECK, PLEASURE
from ecoenvs.kit import EAST, GROUND, NORTH, SOUTH, WATER, WEST, Row, chance, integer, kernel
from ecoenvs.learners.q_learning import best_action, highest
from ecoenvs.world.agents.navigation import acting

THINGS = ("looming", "water", "red berry", "blue berry", "stone")  # past the first, as in a view
RESPONSES = ("pass", "peck", "crouch")
PASSING, PECKING, CROUCHING = range(len(RESPONSES))
SHADOW, NOTHING = 0, -1
THIRSTY, TURNING = 0.6, 0.1


@kernel
def is_salient(symbol: int, body: np.ndarray) -> bool:
    return symbol != GROUND and (symbol != WATER or body[HYDRATION] < THIRSTY)


@kernel
def move_on(mind: Row, view: np.ndarray, body: np.ndarray) -> int:
    """Towards water or else the nearest thing, if it would peck at it. Otherwise it wanders."""
    radius = mind.task.view_radius
    side, nearest, east, south = 2 * radius + 1, 4 * radius + 1, 0, 0
    for cell in range(side * side):
        symbol = view[cell]
        if is_salient(symbol, body) and mind.urges[symbol, PECKING] == highest(mind.urges[symbol]):
            dx, dy = cell % side - radius, cell // side - radius
            distance = abs(dx) + abs(dy) + 2 * radius * (symbol != WATER)
            if distance < nearest and (dx != 0 or dy != 0):
                nearest, east, south = distance, dx, dy
    if abs(east) > abs(south):
        mind.heading = EAST if east > 0 else WEST
    elif south:
        mind.heading = SOUTH if south > 0 else NORTH
    elif chance(mind.rng, TURNING):
        mind.heading = NORTH + integer(mind.rng, 4)
    return mind.heading


@kernel
def hatch(mind: Row) -> None:
    mind.thing, mind.heading = NOTHING, NORTH + integer(mind.rng, 4)


@kernel
def respond(mind: Row, view: np.ndarray, body: np.ndarray) -> int:
    if mind.thing != NOTHING:  # it learns from how its last response felt
        error = body[PLEASURE] - body[PAIN] - mind.urges[mind.thing, mind.response]
        mind.urges[mind.thing, mind.response] += mind.params.step_size * error
    here = view[(2 * mind.task.view_radius + 1) ** 2 // 2]
    mind.thing = SHADOW if body[LOOMING] else np.int64(here) if is_salient(here, body) else NOTHING
    mind.response = PASSING
    if mind.thing != NOTHING:
        mind.response = best_action(mind.urges[mind.thing], mind.rng)
    if mind.response == PASSING:
        return move_on(mind, view, body)
    return PECK if mind.response == PECKING else CROUCH


class Chick(kit.Policy):
    """Makes the response that it has most urge to. A mind holds `urges`, by thing and response."""

    step_size: kit.Chance = 0.5
    """How far an urge moves towards how the response felt. With 0 it never learns."""
    wary: bool = False
    """Born with urges to crouch at what looms, and to peck at all else. Otherwise all are 0."""

    def memory(self, model: Any) -> kit.Fields:
        urges = np.zeros((len(THINGS), len(RESPONSES)))
        urges[SHADOW, CROUCHING] = urges[WATER:, PECKING] = 0.1 * self.wary
        urges[SHADOW, :CROUCHING] = -1.0 * self.wary
        return {
            "urges": urges,
            "thing": kit.bounded(NOTHING, NOTHING, len(THINGS) - 1),
            "response": kit.bounded(PASSING, PASSING, CROUCHING),
            "heading": kit.bounded(NORTH, NORTH, WEST),
        }

    def behaviour(self, model: Any) -> kit.Behaviour:
        return kit.Behaviour(acting(respond, model), hatch)
