"""The best policy of a model in a chosen currency, by whichever method that takes."""

import numbers
from typing import TYPE_CHECKING, Any

import numpy as np

from ecoenvs.core.model import Model
from ecoenvs.core.resources import require_memory
from ecoenvs.learners.solver import induction
from ecoenvs.learners.solver.outcomes import Solvable
from ecoenvs.learners.solver.states import States

if TYPE_CHECKING:
    from ecoenvs.learners.solver.long_run import LongRun


class Optimum:
    """Its `value` and `policy` are by stage and state. With no horizon there is one stage."""

    def __init__(self, model: Model, discount: Any = None, currency: str = "return") -> None:
        if currency not in ("return", "rate"):
            raise ValueError(f"currency is 'return' or 'rate', not {currency!r}")
        if discount is not None and currency == "rate":
            raise ValueError(
                "a long-run rate is not discounted: give currency='rate' or a discount"
            )
        is_number = isinstance(discount, numbers.Real) and not isinstance(discount, bool)
        if discount is not None and not (is_number and 0 <= discount <= 1):
            raise ValueError(f"discount is a number from 0 to 1, not {discount!r}")
        endless = discount is not None or currency == "rate"
        if endless and isinstance(model, Solvable) and model.problem().horizon is not None:
            if currency == "rate":
                raise ValueError(f"{type(model).__name__} has a horizon, and so no long-run rate")
            endless = False
        self.discount = 1.0 if discount is None else float(discount)
        self.states = states = States(model, model.max_episode_steps, endless)
        self.long_run: LongRun | None = None
        if endless:
            from ecoenvs.learners.solver.long_run import Discounted, Rate  # SciPy is slow to load

            self.long_run = (
                Rate(states) if currency == "rate" else Discounted(states, self.discount)
            )
            self.long_run.solve()
            self.value, self.policy = self.long_run.value[None], self.long_run.policy[None]
        else:
            self.value, self.policy = induction.backward_induction(states, self.discount)

    def action_values_at(self, t: int) -> np.ndarray:
        """By state and action."""
        if self.long_run:
            return self.long_run.action_values
        return induction.action_values(self.states, t, self.discount * self.value[t + 1])

    def action_values(self) -> np.ndarray:
        """By stage, state and action."""
        require_memory(8.0 * self.policy.size * self.states.actions, "The action values")
        values = np.empty((*self.policy.shape, self.states.actions))
        for t in range(len(values)):
            values[t] = self.action_values_at(t)
        return values

    def evaluate(self, choices: induction.Choices) -> np.ndarray:
        """Another policy's value, by stage and state."""
        if self.long_run:
            return self.long_run.evaluate(choices(0))[None]
        return induction.policy_value(self.states, choices, self.discount)
