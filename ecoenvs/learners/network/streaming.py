"""An actor-critic that learns from each step as it comes, and stores none.

    trace   = discount * trace_decay * trace + the gradient of (value + log chance + entropy bonus)
    step    = min(step_size, 1 / (caution * max(|TD error|, 1) * the sum of |trace|))
    weights += step * TD error * trace

The bound on the step is that of Elsayed, Vasan and Mahmood (2024), and keeps an update from
overshooting. Unlike their agent, this has one network for actor and critic, and normalises nothing.
"""

from typing import Annotated, Any

import numpy as np
from pydantic import Field

from ecoenvs.core.jit.kernel import Kernel, kernel, large_kernel, unbound
from ecoenvs.core.jit.lowering import scratch
from ecoenvs.core.model import Model
from ecoenvs.core.parameters import LONGEST_TIME, Chance
from ecoenvs.core.state import Fields, Row
from ecoenvs.learners.network.layers import backward, weight_arrays_of
from ecoenvs.learners.network.lifelong import Age
from ecoenvs.learners.network.matrices import WIDE, ZERO
from ecoenvs.learners.network.policy import Network, begin_learner, differentiate_outputs

td_error_of = unbound

FADED = np.float32(1e-12)  # a fainter trace is dropped, before it is so small as to be slow


@kernel
def add_entropy_gradient(mind: Row, weight: float) -> None:
    chances, logits = mind.chances, mind.activations.outputs[mind.now]
    mean_logit = ZERO
    for action in range(len(chances)):
        mean_logit += chances[action] * logits[action]
    for action in range(len(chances)):
        flattening = chances[action] * (mean_logit - logits[action])
        mind.activations.output_grad[mind.now, action] += weight * flattening


@kernel
def sum_of_sizes(values: np.ndarray) -> Any:
    lanes, total = scratch(WIDE, np.float32), ZERO
    for lane in range(WIDE):
        lanes[lane] = ZERO
    for first in range(0, len(values) & -WIDE, WIDE):
        for lane in range(WIDE):
            lanes[lane] += abs(values[np.uint64(first + lane)])
    for lane in range(WIDE if len(values) >= WIDE else 0):
        total += lanes[lane]
    for value in values[len(values) & -WIDE :]:
        total += abs(value)
    return total


@large_kernel
def follow_traces(mind: Row, td_error: float) -> None:
    params, weights, traces = mind.params, weight_arrays_of(mind), weight_arrays_of(mind.traces)
    length = 0.0
    for trace in traces:
        length += sum_of_sizes(trace)
    step = min(params.step_size, 1 / (params.caution * max(abs(td_error), 1) * length))
    move, decay = np.float32(step * td_error), np.float32(params.discount * params.trace_decay)
    for part, trace in enumerate(traces):
        own = weights[part]
        for i in range(len(trace)):
            own[i] += move * trace[i]
            trace[i] = decay * trace[i] if abs(trace[i]) > FADED else ZERO


@kernel
def learn(mind: Row, reward: float, observation: Any, terminated: bool) -> None:
    mind.reward, mind.age = reward, mind.age + 1
    if mind.params.step_size > 0 and mind.age <= mind.params.frozen_at:
        td_error = td_error_of(mind, observation, terminated)
        differentiate_outputs(mind, np.float32(1))
        add_entropy_gradient(mind, mind.params.ent_coef * np.sign(td_error))
        backward(mind, mind.listed, mind.activations, mind.now, 1, mind.traces)
        follow_traces(mind, td_error)


@kernel
def begin(mind: Row) -> None:
    begin_learner(mind)
    for trace in weight_arrays_of(mind.traces):
        for i in range(len(trace)):
            trace[i] = ZERO


class StreamingActorCritic(Network):
    """The network with eligibility traces, and a step that is bounded so as not to overshoot."""

    step_size: Chance = 1.0
    """The largest step. With 0 it never learns."""
    discount: Chance = 0.7
    trace_decay: Chance = 0.3
    """The lambda of its traces."""
    caution: Annotated[float, Field(gt=0)] = 0.3
    """Its bound on the step is divided by this. Their paper calls it kappa."""
    ent_coef: Annotated[float, Field(ge=0)] = 0.2
    """The weight of the policy's entropy, for each unit of TD error."""
    frozen_at: Age = LONGEST_TIME
    """The age, in steps, after which its weights stay as they are."""

    def params(self) -> dict[str, Any]:
        own = "trace_decay", "caution", "ent_coef", "frozen_at"
        return super().params() | {name: getattr(self, name) for name in own}

    def memory(self, model: Model) -> Fields:
        return {**super().memory(model), "age": 0, "traces": self.blank_weights(model)}

    def learning(self) -> tuple[Kernel, Kernel]:
        return begin, learn
