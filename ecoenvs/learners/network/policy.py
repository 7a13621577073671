"""The network as a policy: one that learns as it lives, and one that was trained and is fixed."""

from collections.abc import Mapping
from typing import Annotated, Any, Literal

import numpy as np
from pydantic import Field, PlainValidator

from ecoenvs.core.jit.blocks import rows_of
from ecoenvs.core.jit.kernel import Kernel, bind, kernel, unbound
from ecoenvs.core.model import Model
from ecoenvs.core.parameters import Chance
from ecoenvs.core.policy import Behaviour, Policy
from ecoenvs.core.random import uniform
from ecoenvs.core.state import Fields, Row, Shared, blank, bounded, transient
from ecoenvs.core.storage.logical_state import Added, Dropped
from ecoenvs.learners.network.inputs import NO_ACTION, copy_entries, encoding_of, list_feedback
from ecoenvs.learners.network.layers import (
    Weights,
    activation_fields,
    backward,
    hidden_layers,
    initial_weights,
    memory_size,
    output_layer,
    pick_action,
    softmax,
    weight_shapes,
)
from ecoenvs.learners.network.matrices import LANES, add_transposed_product

list_inputs = copy_inputs = perceive = unbound

REMEMBERED = ("cells", "action", "reward")  # from one step to the next

Hidden = Annotated[int, Field(ge=LANES, le=4096, multiple_of=LANES)]
Layers = Annotated[int, Field(ge=1, le=16)]
Sharing = Literal["all", "species", "slot"]


def weight_arrays(given: Mapping[str, Any]) -> dict[str, np.ndarray]:
    if not isinstance(given, Mapping) or set(given) != set(Weights._fields):
        raise ValueError(f"weights are the arrays {', '.join(Weights._fields)}")
    arrays = {name: np.array(given[name], np.float32) for name in Weights._fields}
    if not all(np.isfinite(array).all() for array in arrays.values()):
        raise ValueError("weights must be finite")
    return arrays


WeightArrays = Annotated[dict[str, np.ndarray], PlainValidator(weight_arrays)]


@kernel
def list_into(mind: Row, observation: Any, row: int, inputs: int) -> None:
    observed = inputs - 2 * len(mind.chances) * mind.params.feedback
    mind.activations.first_input[row] = first = row * inputs
    end = list_inputs(observation, 0, observed, mind.listed, first)
    if mind.params.feedback:
        end = list_feedback(mind.action, mind.reward, observed, mind.listed, end)
    mind.activations.end_of_inputs[row] = end


@kernel
def activate(mind: Row, net: Any, row: int) -> None:
    for cell in range(len(mind.cells)):
        mind.activations.memory_before[row, cell] = mind.cells[cell]
    hidden_layers(net, mind.listed, mind.activations, row, 1)


@kernel
def choose(mind: Row, net: Any, row: int) -> int:
    for cell in range(len(mind.cells)):
        mind.cells[cell] = mind.activations.memory_after[row, cell]
    output_layer(net, mind.activations, row, 1)
    softmax(mind.activations.outputs[row], mind.chances)
    mind.action, mind.reward = pick_action(mind.chances, uniform(mind.rng)), 0.0
    return mind.action


@kernel
def forget(mind: Row) -> None:
    mind.action = NO_ACTION
    for cell in range(len(mind.cells)):
        mind.cells[cell] = 0


def mind_fields(rows: int, weights: Mapping[str, tuple[int, ...]]) -> dict[str, Any]:
    """What a mind needs besides its weights, to work on so many observations."""
    (inputs, hidden), actions = weights["input_weights"], weights["output_bias"][0] - 1
    layers, memory = weights["deep_bias"][0] + 1, weights["memory_bias"][0] > 0
    activations = dict(activation_fields(rows, actions, hidden, layers, memory))
    for name in ("first_input", "end_of_inputs"):
        activations[name] = bounded(activations[name], 0, inputs * np.arange(1, rows + 1))
    activations["follows"] = transient(activations["follows"])
    indices = bounded(blank(np.uint32, rows * inputs), 0, inputs - 1)
    return {
        "cells": blank(np.float32, memory_size(hidden, memory)),
        "action": bounded(NO_ACTION, NO_ACTION, actions - 1),
        "reward": 0.0,
        "chances": blank(np.float32, actions),
        "listed": {"indices": indices, "values": blank(np.float32, rows * inputs)},
        "activations": activations,
    }


# A learner keeps two rows of activations: that of `now`, and that of the next observation.


@kernel
def count_changes(mind: Row, observation: Any) -> int:
    """How many entries differ from those of the observation that this was last given."""
    return copy_inputs(observation, 0, len(mind.foreseen), mind.foreseen, 0)


@kernel
def begin_learner(mind: Row) -> None:
    mind.has_looked_ahead = False
    forget(mind)


@kernel
def act_as_learner(mind: Row, observation: Any) -> int:
    if mind.has_looked_ahead and not count_changes(mind, observation):
        mind.now = 1 - mind.now  # `learn` has worked out its hidden units
    else:
        perceive(mind, observation, mind.now, len(mind.input_weights))
        activate(mind, mind, mind.now)
    mind.has_looked_ahead = False
    return choose(mind, mind, mind.now)


@kernel
def value_of(mind: Row, row: int) -> float:
    critic, total = len(mind.chances), rows_of(mind.activations.outputs, row, 1)
    total[0, 0] = mind.output_bias[critic]
    hidden = rows_of(mind.activations.hidden[-1], row, 1)
    add_transposed_product(total, hidden, rows_of(mind.output_weights, critic, 1))
    return total[0, 0]


@kernel
def td_error_of(mind: Row, observation: Any, terminated: bool) -> float:
    td_error = mind.reward - mind.activations.outputs[mind.now, len(mind.chances)]
    if not terminated:
        perceive(mind, observation, 1 - mind.now, len(mind.input_weights))
        activate(mind, mind, 1 - mind.now)
        count_changes(mind, observation)
        mind.has_looked_ahead = True
        td_error += mind.params.discount * value_of(mind, 1 - mind.now)
    return td_error


@kernel
def differentiate_outputs(mind: Row, scale: np.float32) -> None:
    """Set `output_grad` to a multiple of that of: value + log chance of the action."""
    output_grad, critic = mind.activations.output_grad[mind.now], len(mind.chances)
    for action in range(critic):
        output_grad[action] = scale * (np.float32(action == mind.action) - mind.chances[action])
    output_grad[critic] = scale


@kernel
def learn(mind: Row, reward: float, observation: Any, terminated: bool) -> None:
    """Climb that gradient in proportion to the TD error."""
    mind.reward = reward
    if mind.params.step_size != 0:
        td_error = td_error_of(mind, observation, terminated)
        differentiate_outputs(mind, np.float32(mind.params.step_size * td_error))
        backward(mind, mind.listed, mind.activations, mind.now, 1, mind)


class Layered(Policy):
    """The size of a network that learns, and the weights that it is born with."""

    hidden: Hidden = LANES
    """Units in each hidden layer."""
    layers: Layers = 1
    """Hidden layers."""
    recurrent: bool = False
    """Add a layer of memory, which each episode begins empty."""
    feedback: bool = False
    """Give it its last action, and the reward of that, as inputs too."""
    wiring: Annotated[int, Field(ge=0, lt=2**32)] = 0
    """The seed of the random hidden weights that it is born with, unless genes set them."""
    weights: WeightArrays | None = None
    """Weights to be born with instead, such as a trained agent's. They must be of its size."""

    def shapes(self, model: Model) -> dict[str, tuple[int, ...]]:
        actions = len(model.actions)
        inputs = encoding_of(model).size + 2 * actions * self.feedback
        return weight_shapes(inputs, actions, self.hidden, self.layers, self.recurrent)

    def inborn_weights(self, model: Model) -> dict[str, np.ndarray]:
        # RandomState's numbers never change, so a stored genome keeps the wiring it evolved with.
        rng, shapes = np.random.RandomState(self.wiring), self.shapes(model)
        weights = self.weights or initial_weights(shapes, rng, min(shapes["input_weights"][0], 32))
        require_shapes(weights, shapes)
        return weights

    def blank_weights(self, model: Model) -> Fields:
        return {name: blank(np.float32, *shape) for name, shape in self.shapes(model).items()}


class Network(Layered):
    """Softsign units feed a softmax over actions and a value. It learns by one-step actor-critic.

    A mind holds `input_weights[input, unit]`, `hidden_bias`, `output_weights[output, unit]` and
    `output_bias`, whose last output is the value. `layers.py` has those of any further layers.
    """

    migrations = (
        *map(Dropped, ("places", "inputs", "input_count", "hidden", "last_seen", "looked_ahead")),
        *map(
            Added,
            (*Weights._fields[2:6], "cells", "reward", "listed", "activations", "has_looked_ahead"),
        ),
        Added("foreseen"),
    )

    step_size: Chance = 0.01
    """With 0 it never learns."""
    discount: Chance = 0.9
    """The weight of the next step's value."""

    def params(self) -> dict[str, Any]:
        return {"step_size": self.step_size, "discount": self.discount, "feedback": self.feedback}

    def memory(self, model: Model) -> Fields:
        shapes = self.shapes(model)
        own = {
            "now": bounded(0, 0, 1),
            "has_looked_ahead": False,
            "foreseen": blank(np.float32, shapes["input_weights"][0]),
        }
        return {**self.inborn_weights(model), **mind_fields(2, shapes), **own}

    def learning(self) -> tuple[Kernel, Kernel]:
        """Its `begin`, and its `learn`, which calls `td_error_of`."""
        return begin_learner, learn

    def behaviour(self, model: Model) -> Behaviour:
        lister = bind(list_into, list_inputs=encoding_of(model).list_inputs)
        counter = bind(count_changes, copy_inputs=encoding_of(model, copy_entries).list_inputs)
        act, td_error = (
            bind(one, perceive=lister, count_changes=counter)
            for one in (act_as_learner, td_error_of)
        )
        begin, teach = self.learning()
        return Behaviour(act, begin, bind(teach, td_error_of=td_error))


def require_shapes(
    weights: Mapping[str, np.ndarray], shapes: Mapping[str, tuple[int, ...]]
) -> None:
    for name, shape in shapes.items():
        if weights[name].shape != shape:
            raise ValueError(
                f"{name} has shape {weights[name].shape}, where these observations, actions and "
                f"layers need {shape}"
            )


@kernel
def act_as_trained(mind: Row, observation: Any) -> int:
    all_of, params = mind.networks, mind.params
    own = np.uint64(params.by_slot * mind.slot + params.by_species * mind.species)
    net = Weights(
        all_of.input_weights[own],
        all_of.hidden_bias[own],
        all_of.memory_weights[own],
        all_of.memory_bias[own],
        all_of.deep_weights[own],
        all_of.deep_bias[own],
        all_of.output_weights[own],
        all_of.output_bias[own],
    )
    perceive(mind, observation, 0, len(net.input_weights))
    activate(mind, net, 0)
    return choose(mind, net, 0)


@kernel
def note_reward(mind: Row, reward: float, observation: Any, terminated: bool) -> None:
    mind.reward = reward


class TrainedNetwork(Policy):
    """Acts by fixed weights, of which all its minds share one copy. `ecoenvs.train` makes them."""

    weights: WeightArrays
    """As a `Network` has them, but with an axis in front for the groups of agents that share."""
    sharing: Sharing = "all"
    """Whether all agents have the same weights, or each species or each slot has its own."""
    feedback: bool = False
    """Whether its last action and reward are among its inputs, so that `learn` must be called."""

    def params(self) -> dict[str, Any]:
        groups = {"by_slot": self.sharing == "slot", "by_species": self.sharing == "species"}
        return {**groups, "feedback": self.feedback}

    def shapes(self, model: Model) -> dict[str, tuple[int, ...]]:
        """Those that one group's weights must have."""
        _, deep, hidden = self.weights["deep_bias"].shape
        if hidden % LANES:
            raise ValueError(f"the hidden units are a multiple of {LANES}, not {hidden}")
        sizes = hidden, deep + 1, self.weights["memory_bias"].size > 0
        inputs = encoding_of(model).size + 2 * len(model.actions) * self.feedback
        return weight_shapes(inputs, len(model.actions), *sizes)

    def memory(self, model: Model) -> Fields:
        shapes, groups = self.shapes(model), group_count(self.sharing, model)
        require_shapes(self.weights, {name: (groups, *shape) for name, shape in shapes.items()})
        own = mind_fields(1, shapes)
        return {
            "networks": {name: Shared(array) for name, array in self.weights.items()},
            **{name: own.pop(name) for name in REMEMBERED},
            **{name: transient(field) for name, field in own.items()},
        }

    def behaviour(self, model: Model) -> Behaviour:
        lister = bind(list_into, list_inputs=encoding_of(model).list_inputs)
        behaviour = Behaviour(bind(act_as_trained, perceive=lister), forget)
        return behaviour._replace(learn=note_reward) if self.feedback else behaviour


def group_count(sharing: Sharing, model: Model) -> int:
    return {"all": 1, "species": len(model.species()), "slot": model.agent_slots()}[sharing]
