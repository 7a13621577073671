"""PPO as a policy that learns while it lives, from its own one stream of experience."""

import math
from typing import Annotated, Any

import numpy as np
from pydantic import Field

from ecoenvs.core.jit.kernel import bind, kernel, large_kernel, unbound
from ecoenvs.core.model import Model
from ecoenvs.core.parameters import LONGEST_TIME, Chance
from ecoenvs.core.policy import Behaviour
from ecoenvs.core.random import STREAM, mix, start_stream
from ecoenvs.core.state import Fields, Row, blank, bounded, transient
from ecoenvs.learners.network import ppo
from ecoenvs.learners.network.inputs import encoding_of
from ecoenvs.learners.network.layers import weight_arrays_of
from ecoenvs.learners.network.policy import (
    Hidden,
    Layered,
    Layers,
    activate,
    choose,
    forget,
    list_into,
    mind_fields,
    value_of,
)
from ecoenvs.learners.network.rollout import ACTS, DIES, ROLLOUT_SETTINGS, VALUED, rollout_fields

perceive = unbound

Age = Annotated[int, Field(ge=0, le=LONGEST_TIME)]


@large_kernel
def note_first_weights(mind: Row) -> None:
    """Genes may have set them."""
    weights = weight_arrays_of(mind)
    for part, first in enumerate(weight_arrays_of(mind.first_weights)):
        for i in range(len(first)):
            first[i] = weights[part][i]


@kernel
def pull_towards_birth(mind: Row) -> None:
    """Add the gradient of `l2_init` times the squared distance from its first weights."""
    weights, first = weight_arrays_of(mind), weight_arrays_of(mind.first_weights)
    pull = np.float32(2 * mind.params.l2_init)
    for part, grad in enumerate(weight_arrays_of(mind.grads)):
        now, then = weights[part], first[part]
        for i in range(len(grad)):
            grad[i] += pull * (now[i] - then[i])


@large_kernel
def adam_step(mind: Row) -> None:
    weights, grads = weight_arrays_of(mind), weight_arrays_of(mind.grads)
    if mind.params.l2_init:
        if mind.optimiser.steps == 0:
            note_first_weights(mind)
        pull_towards_birth(mind)
    squares, first = 0.0, 0
    for grad in grads:
        squares += ppo.sum_of_squares(grad)
    if not np.isfinite(squares):
        raise ValueError("PPO's loss is not finite: so was a reward or an observation")
    mind.optimiser.steps += 1
    for part, grad in enumerate(grads):
        ppo.adam_moves(mind.optimiser, mind.update, np.sqrt(squares), grad, first)
        ppo.make_moves(weights[part], grad)
        first += len(grad)


@large_kernel
def improve(mind: Row) -> None:
    """Learn from a full rollout."""
    params, rollout, update, totals = mind.params, mind.rollout, mind.update, mind.rollout.totals
    totals.steps = totals.squared_return = totals.advantage = totals.squared_advantage = 0.0
    ppo.measure_returns(rollout)
    if not totals.steps:
        return
    size = ppo.size_of_returns(update, totals.squared_return, totals.steps)
    ppo.estimate_advantages(rollout, 1 / size if size else 1.0)
    ppo.standardise_advantages(update, totals.advantage, totals.squared_advantage, totals.steps)
    update.learning_rate, update.ent_coef = params.learning_rate, params.ent_coef
    parts = 1 if len(mind.cells) else max(round(totals.steps / params.batch_size), 1)
    update.sample_weight = parts / totals.steps
    start_stream(rollout.rng, mix(mind.rng.key, -mind.age))
    for _ in range(params.n_epochs):
        ppo.order_samples(rollout, 0)
        for part in range(parts):
            ppo.minibatch_gradient(rollout, mind, mind.grads, update, part, parts)
            adam_step(mind)


@kernel
def end_rollout(mind: Row, next_value: float) -> None:
    rollout, params = mind.rollout, mind.params
    if params.learning_rate > 0 and mind.age <= params.frozen_at:
        rollout.value[params.n_steps] = next_value
        improve(mind)
    rollout.column = 0


@kernel
def note_choice(mind: Row, sample: int) -> None:
    rollout, listed, activations = mind.rollout, mind.listed, mind.activations
    first, count = rollout.first_input[sample], activations.end_of_inputs[0]
    indices, values = rollout.inputs.indices[first:], rollout.inputs.values[first:]
    for entry in range(count):
        indices[entry], values[entry] = listed.indices[entry], listed.values[entry]
    rollout.first_input[sample + 1] = first + count
    rollout.action[sample] = mind.action
    rollout.log_chance[sample] = np.log(mind.chances[mind.action])
    rollout.value[sample] = activations.outputs[0, len(mind.chances)]


@kernel
def act(mind: Row, observation: Any) -> int:
    rollout = mind.rollout
    perceive(mind, observation, 0, len(mind.input_weights))
    activate(mind, mind, 0)
    if rollout.column == mind.params.n_steps:
        end_rollout(mind, value_of(mind, 0))
        activate(mind, mind, 0)  # by its new weights
    for cell in range(len(mind.cells) * (rollout.column == 0)):
        rollout.first_memory[0, cell] = mind.cells[cell]
    action = choose(mind, mind, 0)
    note_choice(mind, rollout.column)
    return action


@kernel
def learn(mind: Row, reward: float, observation: Any, terminated: bool) -> None:
    rollout = mind.rollout
    sample = min(rollout.column, mind.params.n_steps - 1)
    mind.reward = rollout.reward[sample] = reward
    rollout.status[sample] = DIES if terminated else ACTS
    rollout.column, mind.age = sample + 1, mind.age + 1


@kernel
def begin(mind: Row) -> None:
    """An episode that was truncated is taken to go on with the value that it last had."""
    rollout, sample = mind.rollout, mind.rollout.column
    if sample > 0 and rollout.status[sample - 1] == ACTS:
        if sample == mind.params.n_steps:
            end_rollout(mind, rollout.value[sample - 1])
        else:
            rollout.status[sample], rollout.value[sample] = VALUED, rollout.value[sample - 1]
            rollout.first_input[sample + 1] = rollout.first_input[sample]
            rollout.column += 1
    forget(mind)


class LifelongPPO(Layered):
    """PPO in one unbroken life. Its rates never fall, and it has no other agents' experience.

    The settings are named as in `ecoenvs.train`, whose updates it shares.
    """

    hidden: Hidden = 32
    layers: Layers = 2
    n_steps: Annotated[int, Field(ge=2, le=65_536)] = 64
    """Steps in a rollout. Gradients flow through memory for as many."""
    batch_size: Annotated[int, Field(ge=1, le=65_536)] = 64
    """Steps in a minibatch. With memory, that is always the whole rollout."""
    n_epochs: Annotated[int, Field(ge=1, le=1000)] = 1
    """Passes over each rollout."""
    learning_rate: Annotated[float, Field(ge=0, le=1)] = 0.005
    """Adam's step size."""
    ent_coef: Annotated[float, Field(ge=0)] = 0.07
    """The weight of the policy's entropy."""
    gamma: Chance = 0.7
    """The discount of each step."""
    gae_lambda: Chance = 0.7
    """The lambda of generalised advantage estimation."""
    clip_range: Annotated[float, Field(gt=0)] = 0.2
    """How far the chance of an action may move, as a ratio, before its gradient stops."""
    vf_coef: Annotated[float, Field(ge=0)] = 0.5
    """The weight of the value's squared error."""
    max_grad_norm: Annotated[float, Field(gt=0)] = 0.5
    """Longer gradients are scaled down to this."""
    l2_init: Annotated[float, Field(ge=0)] = 0.0
    """The weight in the loss of the squared distance from its first weights, which keeps a network
    able to learn (Kumar, Marklund and Van Roy 2023)."""
    frozen_at: Age = LONGEST_TIME
    """The age, in steps, after which its weights stay as they are."""

    def params(self) -> dict[str, Any]:
        own = "n_steps batch_size n_epochs learning_rate ent_coef l2_init frozen_at feedback"
        return {name: getattr(self, name) for name in own.split()}

    def rollout(self, inputs: int, actions: int) -> Fields:
        """What must outlast a step is stored, so that a saved life goes on exactly."""
        steps, sizes = self.n_steps, (actions, self.hidden, self.layers, self.recurrent)
        fields = dict(rollout_fields(steps, 1, steps * inputs, *sizes))
        fields["inputs"]["indices"] = bounded(fields["inputs"]["indices"], 0, inputs - 1)
        ranges = {
            "first_input": inputs * np.arange(steps + 2),
            "action": actions - 1,
            "column": steps,
        }
        working = "group", "advantage", "order", "activations", "chances", "shuffled", "ordered"
        return {
            **fields,
            **{name: bounded(fields[name], 0, most) for name, most in ranges.items()},
            **{name: transient(fields[name]) for name in (*working, "totals")},
            "params": {name: getattr(self, name) for name in ROLLOUT_SETTINGS},
            "rng": transient(blank(STREAM)),
            "discounted_return": blank(float, 1),
        }

    def memory(self, model: Model) -> Fields:
        shapes, weights = self.shapes(model), self.inborn_weights(model)
        moments = blank(np.float32, sum(map(math.prod, shapes.values())))
        return {
            **weights,
            **mind_fields(1, shapes),
            "age": 0,
            "first_weights": self.blank_weights(model),
            "grads": transient(self.blank_weights(model)),
            "optimiser": {"mean": moments, "square": moments, "steps": 0},
            "update": ppo.update_fields(self.max_grad_norm),
            "rollout": self.rollout(shapes["input_weights"][0], len(model.actions)),
        }

    def behaviour(self, model: Model) -> Behaviour:
        lister = bind(list_into, list_inputs=encoding_of(model).list_inputs)
        return Behaviour(bind(act, perceive=lister), begin, learn)
