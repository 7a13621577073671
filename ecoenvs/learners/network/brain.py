"""A small brain that treats the four directions alike, on the network's own passes.

    inputs            = how the body feels, and the most of each symbol in any direction or here
    company           = the most of any symbol that counts as company
    gains, others     = network(inputs) + company_weights * company
                        + sum over drives of drive_weights * (1 - that sense)
    logit of a move   = 3 * sum over senses of gains[sense] * sensed[sense, its direction]
    logit of the rest = others
    a symbol that it remembers, when out of sight, is sensed in each direction as
        steps that way to where it last saw one / (all the steps there + 10)
    an action that is a reflex to a symbol is taken only beside one, and then with
        log odds = reflex_bias + reflex_weights * company
    on seeing another eat a food or take an action:
        opinion of it += copying * (what it was seen to gain - opinion)
        and from then on, its gain or logit has trust * opinion added

So the network decides what to seek and what to shun, and never which way is north. What a lineage
gains for one direction it has for all four, with some hundreds of weights in place of thousands.
"""

from collections.abc import Sequence
from typing import Annotated, Any

import numpy as np
from pydantic import Field

from ecoenvs.core.jit.kernel import kernel, large_kernel
from ecoenvs.core.jit.lowering import flat, scratch
from ecoenvs.core.model import Model
from ecoenvs.core.parameters import Chance
from ecoenvs.core.policy import Behaviour, Policy
from ecoenvs.core.random import uniform
from ecoenvs.core.state import Fields, Row, Shared, blank, bounded, transient
from ecoenvs.core.storage.logical_state import Added
from ecoenvs.learners.network.layers import (
    backward,
    initial_weights,
    output_layer,
    pick_action,
    softmax,
    weight_shapes,
)
from ecoenvs.learners.network.matrices import LANES, ONE, ZERO
from ecoenvs.learners.network.policy import Hidden, Layers, activate, forget, mind_fields

COMPASS = ("north", "east", "south", "west")
PLACES = len(COMPASS) + 1  # in which a symbol is sensed. The last is the agent's own cell
GAIN = np.float32(3)
HALF_PULL = np.float32(10)  # the steps from a remembered place at which it is sensed as a half
NEXT_CELL, CORNER = 0.75, 0.36  # just under what is sensed from those cells, the second in two ways
OUTCOME = ("saw gain", "saw loss")  # the senses of how another has fared
NOW, NEXT = 0, 1  # rows of activations
ACTION, STIMULUS = 0, 1  # columns of reflexes


@kernel
def most_of(sensed: np.ndarray, symbol: int) -> np.float32:
    most = ZERO
    for place in range(PLACES):
        most = max(most, sensed[np.uint64(PLACES * symbol + place)])
    return most


@kernel
def company(mind: Row, sensed: np.ndarray) -> np.float32:
    most = ZERO
    for companion in range(len(mind.companions)):
        most = max(most, most_of(sensed, mind.companions[companion]))
    return most


@kernel
def think(mind: Row, observation: Any, row: int) -> None:
    """List the inputs, of which those from the body run from -1 to 1, and work out the outputs."""
    sensed, body, felt = flat(observation["view"]), observation.body, mind.felt
    indices, values = mind.listed.indices, mind.listed.values
    mind.activations.first_input[row] = first = row * len(mind.input_weights)
    end = np.uint64(first)
    for sense in range(len(felt)):
        indices[end], values[end] = sense, body[felt[sense]] * np.float32(2) - ONE
        end += np.uint64(1)
    for symbol in range(len(observation["view"])):
        most = most_of(sensed, symbol)
        indices[end], values[end] = len(felt) + symbol, most
        end += np.uint64(most > 0)
    for event in range(len(mind.events)):
        most = ZERO
        for sense in mind.events[event]:
            most = max(most, body[sense])
        indices[end], values[end] = len(felt) + len(observation["view"]) + event, most
        end += np.uint64(most > 0)
    mind.activations.end_of_inputs[row] = end
    activate(mind, mind, row)
    output_layer(mind, mind.activations, row, 1)
    outputs = mind.activations.outputs[row]
    for drive in range(len(mind.drives)):
        lack, weights = ONE - body[mind.drives[drive]], mind.drive_weights[drive]
        for output in range(len(outputs)):
            outputs[output] += lack * weights[output]
    nearness = company(mind, sensed)
    for output in range(len(outputs)):
        outputs[output] += nearness * mind.company_weights[output]


@kernel
def integrate_path(mind: Row, observation: Any) -> None:
    """Count, by dead reckoning, the steps back to where it last saw each remembered symbol."""
    sensed, body, went = flat(observation["view"]), observation.body, mind.went
    for place in range(len(mind.landmarks)):
        steps_back, is_in_sight = mind.steps_back[place], False
        for way in range(PLACES):
            is_in_sight |= sensed[np.uint64(PLACES * mind.landmarks[place] + way)] > 0
        mind.has_seen[place] |= is_in_sight
        is_away = np.float32(mind.has_seen[place] & ~is_in_sight)
        for axis in range(2):  # north, and east
            steps_back[axis] = is_away * (
                steps_back[axis] - body[went[axis]] + body[went[axis + 2]]
            )


@kernel
def recall(mind: Row, place: int, way: int) -> np.float32:
    """How strongly a remembered place is sensed in one direction."""
    steps_back = mind.steps_back[place]
    that_way = steps_back[way & 1] if way < 2 else -steps_back[way & 1]
    return max(that_way, ZERO) / (abs(steps_back[0]) + abs(steps_back[1]) + HALF_PULL)


@kernel
def weigh_moves(mind: Row, observation: Any, pulls: np.ndarray) -> None:
    """Its senses of direction are the symbols, going on and turning back, and then the body's."""
    sensed, gains = flat(observation["view"]), mind.activations.outputs[NOW]
    symbols, went, body = len(observation["view"]), mind.went, observation.body
    for way in range(4):
        pulls[way] = ZERO
    for symbol in range(symbols):
        for way in range(4):
            pulls[way] += gains[symbol] * sensed[np.uint64(PLACES * symbol + way)]
    for way in range(4 if len(went) else 0):
        pulls[way] += gains[symbols] * body[went[way]] + gains[symbols + 1] * body[went[way ^ 2]]
    for place in range(len(mind.landmarks)):
        for way in range(4):
            pulls[way] += gains[mind.landmarks[place]] * recall(mind, place, way)
    for bearing, senses in enumerate(mind.bearings):
        for way in range(4):
            pulls[way] += gains[first_bearing(mind) + bearing] * body[senses[way]]


@kernel
def first_bearing(mind: Row) -> int:
    """The output that is the gain on the first of the body's own senses of direction."""
    return len(mind.output_bias) - 1 - len(mind.others) - len(mind.bearings)


@large_kernel
def follow_others(mind: Row, body: np.ndarray) -> None:
    """Learn from what it has seen another gain or lose, and act on all that it has so learned."""
    outputs, opinions = mind.activations.outputs[NOW], mind.opinions
    outcome = body[mind.outcome[0]] - body[mind.outcome[1]]
    for lesson in range(len(opinions)):
        sense, output = mind.lessons[lesson]
        opinions[lesson] += mind.params.copying * body[sense] * (outcome - opinions[lesson])
        outputs[output] += mind.params.trust * opinions[lesson]


@kernel
def is_beside(sensed: np.ndarray, symbol: int) -> bool:
    """Whether it senses as much of a symbol as one in the eight cells round it would give."""
    first = PLACES * symbol
    along = max(sensed[np.uint64(first)], sensed[np.uint64(first + 2)])
    across = max(sensed[np.uint64(first + 1)], sensed[np.uint64(first + 3)])
    return (max(along, across) > NEXT_CELL) | (min(along, across) > CORNER)


@large_kernel
def chance_of_reflex(mind: Row, reflex: int, sensed: np.ndarray) -> float:
    log_odds = mind.reflex_bias[reflex] + mind.reflex_weights[reflex] * company(mind, sensed)
    return 1 / (1 + np.exp(-log_odds))


@kernel
def act(mind: Row, observation: Any) -> int:
    chances, moves, others, pulls = mind.chances, mind.moves, mind.others, scratch(4, np.float32)
    think(mind, observation, NOW)
    for cell in range(len(mind.cells)):
        mind.cells[cell] = mind.activations.memory_after[NOW, cell]
    if mind.params.copying and len(mind.opinions):
        follow_others(mind, observation.body)
    integrate_path(mind, observation)
    weigh_moves(mind, observation, pulls)
    for way in range(4):
        chances[moves[way]] = GAIN * pulls[way]
    outputs = mind.activations.outputs[NOW]
    for other in range(len(others)):
        chances[others[other]] = outputs[np.uint64(len(outputs) - 1 - len(others) + other)]
    reflexes, sensed = mind.reflexes, flat(observation["view"])
    for reflex in range(len(reflexes)):
        chances[reflexes[reflex, ACTION]] = -np.inf
    softmax(chances, chances)
    mind.action = pick_action(chances, uniform(mind.rng))
    for reflex in range(len(reflexes)):
        draw = uniform(mind.rng)  # in every step, so that a knock-out leaves later draws the same
        is_released = is_beside(sensed, reflexes[reflex, STIMULUS])
        if is_released and draw < chance_of_reflex(mind, reflex, sensed):
            mind.action = reflexes[reflex, ACTION]
    if mind.params.step_size:
        note_gradient(mind, observation)
    return mind.action


@kernel
def surprise(mind: Row, action: Any) -> np.float32:
    """The gradient of the log chance of what it did, by the logit of an action."""
    if mind.chances[mind.action] == 0:  # a reflex, in which the network had no part
        return ZERO
    return np.float32(np.int64(action) == mind.action) - mind.chances[action]


@large_kernel
def note_gradient(mind: Row, observation: Any) -> None:
    """That of the value + the log chance of the action, by each output."""
    sensed, grad, went = observation["view"], mind.activations.output_grad[NOW], mind.went
    for output in range(len(grad)):
        grad[output] = ZERO
    for way in range(4):
        pull = GAIN * surprise(mind, mind.moves[way])
        for symbol in range(len(sensed)):
            grad[symbol] += pull * sensed[symbol, way]
        if len(went):
            grad[len(sensed)] += pull * observation.body[went[way]]
            grad[len(sensed) + 1] += pull * observation.body[went[way ^ 2]]
        for place in range(len(mind.landmarks)):
            grad[mind.landmarks[place]] += pull * recall(mind, place, way)
        for bearing, senses in enumerate(mind.bearings):
            grad[first_bearing(mind) + bearing] += pull * observation.body[senses[way]]
    for other in range(len(mind.others)):
        grad[len(grad) - 1 - len(mind.others) + other] = surprise(mind, mind.others[other])
    grad[-1] = ONE


@large_kernel
def climb(mind: Row, reward: float, observation: Any, terminated: bool) -> None:
    """One-step actor-critic: follow the gradient in proportion to the TD error."""
    outputs, grad = mind.activations.outputs, mind.activations.output_grad[NOW]
    td_error = reward - outputs[NOW, -1]
    if not terminated:
        think(mind, observation, NEXT)
        td_error += mind.params.discount * outputs[NEXT, -1]
    for output in range(len(grad)):
        grad[output] *= np.float32(mind.params.step_size * td_error)
    backward(mind, mind.listed, mind.activations, NOW, 1, mind)


@kernel
def learn(mind: Row, reward: float, observation: Any, terminated: bool) -> None:
    if mind.params.step_size:
        climb(mind, reward, observation, terminated)


@kernel
def begin(mind: Row) -> None:
    forget(mind)
    mind.opinions[:] = 0
    mind.has_seen[:] = False


class Brain(Policy):
    """A network whose weights are shared between directions. It needs `observation="directions"`.

    A mind holds the same arrays as a `Network`'s. `inputs` and `outputs` name their rows.
    """

    migrations = (
        *map(Added, ("opinions", "drive_weights", "steps_back", "has_seen")),
        *map(Added, ("company_weights", "reflex_bias", "reflex_weights")),
    )

    hidden: Hidden = LANES
    """Units in each hidden layer."""
    layers: Layers = 1
    """Hidden layers."""
    recurrent: bool = False
    """Add a layer of memory, which each life begins empty."""
    drives: tuple[str, ...] = ()
    """Bodily senses, such as "hydration", whose lack adds to each output by a weight of its own."""
    remembers: tuple[str, ...] = ()
    """Symbols, such as "water", for which it keeps the way back to where it last saw one."""
    company: tuple[str, ...] = ()
    """Symbols, such as "kin", the most of which adds to each output by a weight of its own."""
    reflexes: tuple[tuple[str, str], ...] = ()
    """Pairs such as ("hunt", "game"): an action that is taken only beside that symbol, with a
    chance that is inborn and may depend on company.
    """
    step_size: Chance = 0.0
    """That of actor-critic learning within a life. With 0 it never learns."""
    discount: Chance = 0.9
    """The weight of the next step's value."""
    copying: Chance = 0.0
    """The step size of learning from what others are seen to gain. With 0 it never does."""
    trust: Annotated[float, Field(ge=-100, le=100)] = 3.0
    """The weight of what it has so learned, beside its network's outputs."""
    wiring: Annotated[int, Field(ge=0, lt=2**32)] = 0
    """The seed of the random hidden weights that it is born with, unless genes set them."""

    def params(self) -> dict[str, Any]:
        return {one: getattr(self, one) for one in ("step_size", "discount", "copying", "trust")}

    def check_settings(self, model: Any) -> None:
        if self.copying and not set(OUTCOME) <= set(model.body_senses()):
            raise ValueError("copying needs a world in which others are watched: watching=True")

    def inputs(self, model: Any) -> list[str]:
        return [*steady_senses(model), *model.symbols()[1:], *events(model)]

    def outputs(self, model: Any) -> list[str]:
        """The gain on each sense of direction, the logit of each other action, and the value."""
        habits = ["going on", "turning back"] if last_moves(model) else []
        others = [action for action in model.actions if action not in COMPASS]
        return [*model.symbols()[1:], *habits, *bearings(model), *others, "value"]

    def memory(self, model: Any) -> Fields:
        actions = list(model.actions)
        if getattr(model, "observation", None) != "directions" or not set(actions) >= set(COMPASS):
            raise ValueError(
                'a brain needs a grid with observation="directions", and the actions '
                f"{', '.join(COMPASS)}"
            )
        if self.remembers and not last_moves(model):
            raise ValueError("to remember a place, a brain must sense which way it has just gone")
        inputs, outputs = len(self.inputs(model)), len(self.outputs(model))
        shapes = weight_shapes(inputs, outputs - 1, self.hidden, self.layers, self.recurrent)
        weights = initial_weights(shapes, np.random.RandomState(self.wiring), inputs)
        room, senses, went = mind_fields(2, shapes), model.body_senses(), last_moves(model)
        lessons = [
            (senses.index(f"saw {name}"), output)
            for output, name in enumerate(self.outputs(model))
            if f"saw {name}" in senses and set(OUTCOME) <= set(senses)
        ]
        others = [action for action in actions if action not in COMPASS]
        acts, stimuli = ([pair[side] for pair in self.reflexes] for side in (ACTION, STIMULUS))
        places_among(others, acts, "reflexes")
        stimulus_places = places_among(model.symbols()[1:], stimuli, "reflexes")
        tables = {
            "reflexes": (list(zip(map(actions.index, acts), stimulus_places, strict=True)), 2),
            "events": (list(events(model).values()), 4),
            "bearings": (list(bearings(model).values()), 4),
            "lessons": (lessons, 2),
        }
        places = {
            "felt": [senses.index(sense) for sense in steady_senses(model)],
            "drives": places_among(senses, self.drives, "drives"),
            "landmarks": places_among(model.symbols()[1:], self.remembers, "remembers"),
            "companions": places_among(model.symbols()[1:], self.company, "company"),
            "outcome": [senses.index(sense) for sense in OUTCOME if sense in senses],
            "went": [senses.index(sense) for sense in went],
            "moves": [actions.index(way) for way in COMPASS],
            "others": [actions.index(action) for action in others],
        }
        return {
            **weights,
            **{name: Shared(np.array(numbers, np.uint32)) for name, numbers in places.items()},
            **{
                name: Shared(np.array(rows, np.uint32).reshape(-1, width))
                for name, (rows, width) in tables.items()
            },
            "drive_weights": blank(np.float32, len(self.drives), outputs),
            "company_weights": blank(np.float32, outputs),
            "reflex_bias": blank(np.float32, len(self.reflexes)),
            "reflex_weights": blank(np.float32, len(self.reflexes)),
            "steps_back": blank(np.float32, len(self.remembers), 2),
            "has_seen": blank(bool, len(self.remembers)),
            "opinions": blank(np.float32, len(lessons)),
            "cells": room["cells"],
            "action": bounded(0, -1, len(actions) - 1),
            "chances": transient(blank(np.float32, len(actions))),
            "listed": transient(room["listed"]),
            "activations": transient(room["activations"]),
        }

    def behaviour(self, model: Model) -> Behaviour:
        return Behaviour(act, begin, learn)


def places_among(known: Sequence[str], names: Sequence[str], keyword: str) -> list[int]:
    if unknown := [name for name in names if name not in known]:
        raise ValueError(
            f"{keyword} has {unknown[0]!r}, but this world has only {', '.join(known)}"
        )
    return [known.index(name) for name in names]


def last_moves(model: Any) -> list[str]:
    """The bodily senses that tell which way it last went, if it has them."""
    went = [f"went {way}" for way in COMPASS]
    return went if set(went) <= set(model.body_senses()) else []


def bearings(model: Any) -> dict[str, list[int]]:
    """Its other senses of direction, such as "heard 1": the places of their four bodily senses."""
    senses = list(model.body_senses())
    names = [sense.removesuffix(" north") for sense in senses if sense.endswith(" north")]
    return {
        name: [senses.index(f"{name} {way}") for way in COMPASS]
        for name in names
        if name != "went" and all(f"{name} {way}" in senses for way in COMPASS)
    }


def events(model: Any) -> dict[str, list[int]]:
    """Inputs that are 0 unless something is heard or seen: each is the most of four senses."""
    found = bearings(model)
    for place, sense in enumerate(model.body_senses()):
        if sense.startswith("saw ") and not any(place in four for four in found.values()):
            found[sense] = [place] * 4
    return found


def steady_senses(model: Any) -> list[str]:
    places, went = {place for four in events(model).values() for place in four}, last_moves(model)
    return [one for n, one in enumerate(model.body_senses()) if n not in places and one not in went]
