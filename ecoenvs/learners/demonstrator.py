"""A policy that can be watched: it keeps a record of what it saw and what it did."""

from typing import Any

import numpy as np

from ecoenvs.core.jit.kernel import bind, kernel, unbound
from ecoenvs.core.model import Model
from ecoenvs.core.parameters import Steps
from ecoenvs.core.policy import Behaviour, Policy
from ecoenvs.core.state import Fields, Row
from ecoenvs.learners.tabular import row_finder

act = table_row = unbound


@kernel
def act_in_view(mind: Row, observation: Any) -> int:
    action, record = act(mind, observation), mind.demonstration
    place = record.count % len(record.acts)
    record.acts[place, 0] = table_row(mind.task, observation, record.situations)
    record.acts[place, 1] = action
    record.count += 1
    return action


class Demonstrator(Policy):
    """Behaves just as `policy` does, and keeps its params and memory.

    `demonstration.acts` has a row for each of its latest acts, in no order: the `state_index` of
    what it saw, and its action. Rows that it has not yet filled are NaN.
    """

    policy: Policy
    """The policy that acts and learns."""
    steps: Steps
    """How many acts the record holds."""

    def params(self) -> dict[str, Any]:
        return self.policy.params()

    def memory(self, model: Model) -> Fields:
        acts = np.broadcast_to(np.nan, (self.steps, 2))
        record = {"acts": acts, "count": 0, "situations": model.state_count()}
        return {**self.policy.memory(model), "demonstration": record}

    def behaviour(self, model: Model) -> Behaviour:
        inner = self.policy.behaviour(model)
        return inner._replace(act=bind(act_in_view, act=inner.act, table_row=row_finder(model)))
