"""Ackley and Littman's agent, which is born with its goals, and a scripted one."""

import math
from typing import Annotated, Any

import numpy as np

from ecoenvs import kit
from ecoenvs.envs.world_al.land import AGENT, CARNIVORE, CORPSE, DIRECTIONS, PLANT, TREE, WALL
from ecoenvs.envs.world_al.rules import IN_TREE
from ecoenvs.kit import Field, Row, blank, bounded, chance, integer, kernel, uniform

BIAS = IN_TREE + 1
INPUTS = BIAS + 1

StepSize = Annotated[float, Field(ge=0, le=1000)]


@kernel
def weighted_sum(weights: np.ndarray, seen: np.ndarray) -> np.float32:
    """Summed in four parts, which a processor can work on at once."""
    a, b, c, d = weights[BIAS], np.float32(0), np.float32(0), np.float32(0)
    for first in range(0, BIAS, 4):
        a += weights[first] * seen[first]
        b += weights[first + 1] * seen[first + 1]
        c += weights[first + 2] * seen[first + 2]
        if first + 3 < BIAS:
            d += weights[first + 3] * seen[first + 3]
    return (a + b) + (c + d)


@kernel
def logistic(drive: float) -> Any:
    return np.float32(1) / (np.float32(1) + math.exp(-np.float32(drive)))


@kernel
def draw_bits(mind: Row, high: float, low: float) -> int:
    return 2 * chance(mind.rng, high) + chance(mind.rng, low)


@kernel
def act(mind: Row, seen: np.ndarray) -> int:
    last_seen = mind.last_seen
    for entry in range(BIAS):
        last_seen[entry] = seen[entry]
    for bit in range(2):
        mind.drives[bit] = weighted_sum(mind.action_weights[bit], seen)
        mind.chances[bit] = logistic(mind.drives[bit])
    mind.action = draw_bits(mind, mind.chances[0], mind.chances[1])
    return mind.action


@kernel
def learn(mind: Row, reward: float, seen: np.ndarray, terminated: bool) -> None:
    """Complementary reinforcement. The world's reward plays no part in it.

    Rehearsals all have one input, so they move only the two drives, and the weights move once.
    """
    params, before = mind.params, mind.last_seen
    if not params.learns:
        return
    evaluation = mind.evaluation_weights
    change = weighted_sum(evaluation, seen) - weighted_sum(evaluation, before)
    if change == 0:
        return
    target = mind.action if change > 0 else 3 - mind.action
    step = params.reward_step if change > 0 else params.punishment_step
    before[BIAS] = 1
    square, high, low = weighted_sum(before, before), mind.chances[0], mind.chances[1]
    high_push = low_push = 0.0
    for _ in range(params.rehearsals):
        high_push += step * ((target >> 1) - high) * high * (1 - high)
        low_push += step * ((target & 1) - low) * low * (1 - low)
        high = logistic(mind.drives[0] + square * high_push)
        low = logistic(mind.drives[1] + square * low_push)
        if (draw_bits(mind, high, low) == mind.action) == (change > 0):
            break
    for bit, push in enumerate((np.float32(high_push), np.float32(low_push))):
        weights = mind.action_weights[bit]
        for entry in range(INPUTS):
            weights[entry] += push * before[entry]


class Erl(kit.Policy):
    """Evolutionary reinforcement learning: a fixed evaluation network teaches an action network.

    A mind holds `evaluation_weights[input]` and `action_weights[bit, input]`, for genes to set.
    The last input is the bias. If an action raises the evaluation, the action network is trained
    towards its two bits until a fresh sample repeats it. If it lowers it, the network is trained
    towards their complement until a fresh sample differs.
    """

    learns: bool = True
    """Whether the action network is trained during life."""
    reward_step: StepSize = 1.0
    """The learning rate after an action that raised the evaluation."""
    punishment_step: StepSize = 0.25
    """The learning rate after an action that lowered it."""
    rehearsals: Annotated[int, Field(ge=1, le=1000)] = 20
    """The most rounds of training after one action."""

    def memory(self, model: Any) -> kit.Fields:
        return {
            "evaluation_weights": blank(np.float32, INPUTS),
            "action_weights": blank(np.float32, 2, INPUTS),
            "last_seen": blank(np.float32, INPUTS),
            "drives": blank(np.float32, 2),
            "chances": blank(np.float32, 2),
            "action": bounded(0, 0, len(DIRECTIONS) - 1),
        }

    def behaviour(self, model: Any) -> kit.Behaviour:
        return kit.Behaviour(act, learn=learn)


@kernel
def nearness(seen: np.ndarray, kind: int, direction: int) -> float:
    return seen[4 * (kind - 1) + direction]


@kernel
def set_out(mind: Row) -> None:
    mind.heading = integer(mind.rng, 4)


@kernel
def graze(mind: Row, seen: np.ndarray) -> int:
    danger = 0.0
    for direction in range(4):
        danger = max(danger, nearness(seen, CARNIVORE, direction))
    best, best_merit = 0, -np.inf
    for direction in range(4):
        merit = 0.3 * (direction == mind.heading) + 0.31 * uniform(mind.rng)
        merit += 2 * (nearness(seen, PLANT, direction) + nearness(seen, CORPSE, direction))
        merit += mind.params.wariness * (
            danger * nearness(seen, TREE, direction) - nearness(seen, CARNIVORE, direction)
        )
        for obstacle in (WALL, AGENT):
            merit -= 10 * (nearness(seen, obstacle, direction) == 1)
        if merit > best_merit:
            best, best_merit = direction, merit
    mind.heading = best
    return best


class Grazer(kit.Policy):
    """Holds a heading, turns to food, strikes nothing, and flees, by choice to a tree."""

    wariness: Annotated[float, Field(ge=0, le=1000)] = 5.0
    """The weight of a carnivore in sight, where food has 2."""

    def memory(self, model: Any) -> kit.Fields:
        return {"heading": bounded(0, 0, len(DIRECTIONS) - 1)}

    def behaviour(self, model: Any) -> kit.Behaviour:
        return kit.Behaviour(graze, set_out)
