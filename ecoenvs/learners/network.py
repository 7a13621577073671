"""A small network that learns as it lives, by one-step actor-critic, or stays as it was born."""

import math
from typing import Annotated, Any

import numpy as np
from gymnasium import spaces
from numba.cpython.unsafe.numbers import trailing_zeros
from pydantic import Field

from ecoenvs.core.jit.blocks import add_16_scaled, nonzero_among_64
from ecoenvs.core.jit.kernel import bind, kernel, unbound
from ecoenvs.core.jit.lowering import flat, scratch
from ecoenvs.core.model import Model
from ecoenvs.core.parameters import Chance
from ecoenvs.core.policy import Behaviour, Policy
from ecoenvs.core.random import uniform
from ecoenvs.core.state import Fields, Row, blank, bounded

list_inputs = perceive = unbound

LANES = 16  # hidden units are worked on this many at a time
ZERO, ONE = np.float32(0), np.float32(1)


@kernel
def nonzero_entries(seen: np.ndarray, places: np.ndarray, values: np.ndarray) -> np.int64:
    """List the inputs that matter. Views of a grid are mostly zeros."""
    count, in_blocks = np.uint64(0), len(seen) & -64
    for first in range(0, in_blocks, 64):
        bits = nonzero_among_64(seen, first)
        while bits:
            places[count] = first + np.int64(trailing_zeros(bits))
            count, bits = count + np.uint64(1), bits & bits - np.uint64(1)
    for place in range(in_blocks, len(seen)):
        places[count] = place
        count += np.uint64(seen[np.uint64(place)] != 0)
    for entry in range(np.int64(count)):
        values[entry] = seen[places[entry]]
    return np.int64(count)


@kernel
def one_hot(seen: np.ndarray, places: np.ndarray, values: np.ndarray) -> int:
    places[0], values[0] = max(0, min(seen[0], len(places) - 1)), ONE
    return 1


@kernel
def activate(mind: Row, seen: np.ndarray, moment: int) -> None:
    """Work out the hidden units for one of the two moments that a mind keeps."""
    places, values, hidden = mind.places[moment], mind.inputs[moment], mind.hidden[moment]
    count = mind.input_count[moment] = list_inputs(seen, places, values)
    weights, width, total = flat(mind.input_weights), len(hidden), scratch(LANES, np.float32)
    for first in range(0, width, LANES):
        for lane in range(LANES):
            total[lane] = ZERO
        add_16_scaled(total, 0, mind.hidden_bias, first, ONE)
        for entry in range(count):
            add_16_scaled(total, 0, weights, places[entry] * width + first, values[entry])
        for lane in range(LANES):
            hidden[np.uint64(first + lane)] = total[lane] / (ONE + abs(total[lane]))


@kernel
def output(mind: Row, unit: int, moment: int) -> float:
    """An action's preference, or, for the last unit, the value of the situation."""
    weights, hidden = mind.output_weights[unit], mind.hidden[moment]
    lanes = scratch(LANES, np.float32)
    for lane in range(LANES):
        lanes[lane] = ZERO
    for first in range(0, len(hidden), LANES):
        for lane in range(LANES):
            lanes[lane] += weights[np.uint64(first + lane)] * hidden[np.uint64(first + lane)]
    for lane in range(4):
        lanes[lane] = (lanes[lane] + lanes[lane + 8]) + (lanes[lane + 4] + lanes[lane + 12])
    return mind.output_bias[unit] + ((lanes[0] + lanes[2]) + (lanes[1] + lanes[3]))


@kernel
def is_foreseen(mind: Row, seen: np.ndarray) -> bool:
    """Whether `learn` has just worked out the hidden units for this very observation."""
    last, differences = mind.last_seen, np.int32(0)
    for place in range(len(seen)):
        differences |= np.int32(seen[place] != last[place])
    return mind.looked_ahead and differences == 0


@kernel
def begin(mind: Row) -> None:
    mind.looked_ahead = False


@kernel
def act(mind: Row, observation: np.ndarray) -> int:
    seen, chances = flat(observation), mind.chances
    mind.now = now = 1 - mind.now
    if not (mind.looked_ahead and is_foreseen(mind, seen)):
        perceive(mind, seen, now)
    mind.looked_ahead = False
    highest, total = np.float32(-np.inf), ZERO
    for action in range(len(chances)):
        chances[action] = output(mind, action, now)
        highest = max(highest, chances[action])
    for action in range(len(chances)):
        chances[action] = math.exp(chances[action] - highest)
        total += chances[action]
    draw, chosen = np.float32(uniform(mind.rng)), 0
    for action in range(len(chances)):
        chances[action] /= total
        draw -= chances[action]
        chosen += draw >= 0
    mind.action = min(chosen, len(chances) - 1)
    return mind.action


@kernel
def learn(mind: Row, reward: float, observation: np.ndarray, terminated: bool) -> None:
    """Climb the gradient of value + log chance of the action, in proportion to the surprise."""
    params, now, critic = mind.params, mind.now, len(mind.chances)
    if params.step_size == 0:
        return
    surprise = reward - output(mind, critic, now)
    if not terminated:
        seen, last = flat(observation), mind.last_seen
        perceive(mind, seen, 1 - now)
        for place in range(len(seen)):
            last[place] = seen[place]
        mind.looked_ahead = True
        surprise += params.discount * output(mind, critic, 1 - now)
    step = np.float32(params.step_size * surprise)

    hidden, places, inputs = mind.hidden[now], mind.places[now], mind.inputs[now]
    input_weights, output_weights = flat(mind.input_weights), flat(mind.output_weights)
    width, blame = len(hidden), scratch(LANES, np.float32)
    for first in range(0, width, LANES):
        for lane in range(LANES):
            blame[lane] = ZERO
        for unit in range(critic + 1):
            push = step * credit(mind, unit)
            add_16_scaled(blame, 0, output_weights, unit * width + first, push)
            add_16_scaled(output_weights, unit * width + first, hidden, first, push)
        for lane in range(LANES):
            slack = ONE - abs(hidden[np.uint64(first + lane)])
            blame[lane] *= slack * slack
        add_16_scaled(mind.hidden_bias, first, blame, 0, ONE)
        for entry in range(mind.input_count[now]):
            add_16_scaled(input_weights, places[entry] * width + first, blame, 0, inputs[entry])
    for unit in range(critic + 1):
        mind.output_bias[unit] += step * credit(mind, unit)


@kernel
def credit(mind: Row, unit: int) -> np.float32:
    """The slope of value + log chance of the last action, against one output."""
    if unit == len(mind.chances):
        return ONE
    return np.float32(unit == mind.action) - mind.chances[unit]


class Network(Policy):
    """One layer of softsign units feeds a softmax over actions, and an estimate of value.

    A mind holds `input_weights[input, unit]`, `hidden_bias`, `output_weights[output, unit]` and
    `output_bias`. The last output is the value.
    """

    hidden: Annotated[int, Field(ge=LANES, le=1024, multiple_of=LANES)] = LANES
    step_size: Chance = 0.01
    """With 0 it never learns."""
    discount: Chance = 0.9
    wiring: Annotated[int, Field(ge=0, lt=2**32)] = 0
    """The seed of the random input weights that it is born with, unless genes set them."""

    def params(self) -> dict[str, Any]:
        return {"step_size": self.step_size, "discount": self.discount}

    def memory(self, model: Model) -> Fields:
        space: Any = model.observation_space()
        if isinstance(space, spaces.Dict):
            raise ValueError('a network takes one array, not a Dict: use observation="flat"')
        inputs, actions = spaces.flatdim(space), len(model.action_names())
        # RandomState's numbers never change, so a stored genome keeps the wiring it evolved with.
        wiring = np.random.RandomState(self.wiring).normal(size=(inputs, self.hidden))
        return {
            "input_weights": (wiring / math.sqrt(min(inputs, 32))).astype(np.float32),
            "hidden_bias": blank(np.float32, self.hidden),
            "output_weights": blank(np.float32, actions + 1, self.hidden),
            "output_bias": blank(np.float32, actions + 1),
            "chances": blank(np.float32, actions),
            "action": bounded(0, 0, actions - 1),
            # These are kept for two moments, `now` and the next.
            "now": bounded(0, 0, 1),
            "places": bounded(blank(np.uint32, 2, inputs), 0, inputs - 1),
            "inputs": blank(np.float32, 2, inputs),
            "input_count": bounded(blank(np.int64, 2), 0, inputs),
            "hidden": blank(np.float32, 2, self.hidden),
            "last_seen": blank(space.dtype, math.prod(space.shape)),
            "looked_ahead": False,
        }

    def behaviour(self, model: Model) -> Behaviour:
        is_discrete = isinstance(model.observation_space(), spaces.Discrete)
        layer = bind(activate, list_inputs=one_hot if is_discrete else nonzero_entries)
        return Behaviour(bind(act, perceive=layer), begin, bind(learn, perceive=layer))
