"""Tabular Q-learning (Watkins 1989)."""

from typing import Annotated, Any

import numpy as np
from pydantic import Field

from ecoenvs.core.jit.kernel import bind, kernel, unbound
from ecoenvs.core.model import Model
from ecoenvs.core.parameters import LONGEST_TIME, Chance
from ecoenvs.core.policy import Behaviour, Policy
from ecoenvs.core.random import chance, integer
from ecoenvs.core.state import Fields, Row, blank, bounded
from ecoenvs.learners.tabular import Tabular, last_choice, row_finder, table_shape

table_row = unbound

DEFAULT_EXPONENT = 0.7


@kernel
def highest(values: np.ndarray) -> float:
    best = values[0]
    for action in range(1, len(values)):
        best = max(best, values[action])
    return best


@kernel
def best_action(values: np.ndarray, rng: Any) -> int:
    """The action of highest value, or any of those that tie for it."""
    best, chosen, ties = highest(values), 0, 0
    for action in range(len(values)):
        chosen = action if values[action] == best else chosen
        ties += values[action] == best
    if ties > 1:
        for _ in range(integer(rng, ties)):
            chosen -= 1
            while values[chosen] != best:
                chosen -= 1
    return chosen


@kernel
def begin(mind: Row) -> None:
    if not mind.born:
        mind.born = True
        for state in range(len(mind.values)):
            for action in range(mind.values.shape[1]):
                mind.values[state, action] += mind.params.initial_value


@kernel
def act(mind: Row, observation: Any) -> int:
    state = table_row(mind.task, observation, len(mind.values))
    if chance(mind.rng, mind.params.epsilon):
        action = integer(mind.rng, mind.values.shape[1])
    else:
        action = best_action(mind.values[state], mind.rng)
    mind.state, mind.action = state, action
    return action


@kernel
def learn(mind: Row, reward: float, observation: Any, terminated: bool) -> None:
    params, values, taken = (
        mind.params,
        mind.values,
        (np.uint64(mind.state), np.uint64(mind.action)),
    )
    target = reward
    if not terminated:
        target += params.discount * highest(values[table_row(mind.task, observation, len(values))])
    mind.visits[taken] += 1
    step = params.step_size
    if params.step_exponent:  # in single precision, which is twice as quick
        step *= np.float32(mind.visits[taken]) ** np.float32(-params.step_exponent)
    values[taken] += step * (target - values[taken])


class QLearning(Policy):
    """Moves the value of each action towards its reward plus the best value that follows.

    The nth update of an action in a state has the step `step_size * n ** -step_exponent`. Give
    `step_size` alone for a fixed step. With neither, the step is `n ** -0.7`.

    A mind holds `values` and `visits`, each by `state_index` and action.
    """

    step_size: Chance | None = None
    """The share of the TD error by which a value first moves."""
    step_exponent: Annotated[float, Field(ge=0, le=1)] | None = None
    """How fast the step shrinks with visits. With 0 it is fixed."""
    epsilon: Chance = 0.2
    """The chance of acting at random."""
    discount: Chance = 1.0
    """Where episodes never terminate, set it below 1 or values will grow without end."""
    initial_value: float = 0.0
    """Added, as its first episode begins, to the values that a mind is born with (zeros)."""

    def params(self) -> dict[str, Any]:
        unless_given = {
            "step_size": 1.0,
            "step_exponent": DEFAULT_EXPONENT if self.step_size is None else 0.0,
        }
        return unless_given | super().params()

    def memory(self, model: Model) -> Fields:
        shape = table_shape(model)
        return {
            "values": blank(np.float64, *shape),
            "visits": bounded(blank(np.int64, *shape), 0, LONGEST_TIME),
            **last_choice(model),
            "born": False,
        }

    def behaviour(self, model: Model) -> Behaviour:
        finder = row_finder(model)
        return Behaviour(bind(act, table_row=finder), begin, bind(learn, table_row=finder))


def greedy(values: np.ndarray) -> Tabular:
    """The policy that always takes a best action, and neither explores nor learns."""
    best = values == values.max(axis=1, keepdims=True)
    return Tabular(table=best / best.sum(axis=1, keepdims=True))
