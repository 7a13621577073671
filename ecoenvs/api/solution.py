"""The exact answer to a solvable model, and exact answers about any other policy."""

from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from ecoenvs.core.model import Model
from ecoenvs.core.resources import require_memory
from ecoenvs.learners.player import Player
from ecoenvs.learners.solver import induction
from ecoenvs.learners.solver.choices import choices_of
from ecoenvs.learners.solver.outcomes import TOLERANCE
from ecoenvs.learners.solver.states import States
from ecoenvs.learners.tabular import Tabular, Timetable

if TYPE_CHECKING:
    from matplotlib.figure import Figure


class Evaluation(NamedTuple):
    value: np.ndarray
    """`[t, state]`: the return to be expected from there on."""
    start_value: float
    """The return to be expected of an episode."""


class Cohort(NamedTuple):
    """What becomes of many who follow one policy, as shares of those who began."""

    alive: np.ndarray
    """`[t]`: the share that has met no ending in t steps."""
    occupancy: np.ndarray
    """`[t, state]`: the share that is alive and in that state."""
    ended: dict[str, np.ndarray]
    """`[ending][t]`: the share that has met that ending within t steps."""


class Solution:
    """Arrays have an axis for the stage, then one for each of the state `variables`.

    Where a method takes a policy, that may be a name, a `Policy` or a player; a function from one
    observation to an action or to the chance of each; or a table of those by `[t, state]` or by
    `[state]`, or just one.
    """

    def __init__(self, model: Model) -> None:
        self.model, self._states = model, States(model, model.max_episode_steps)
        value, policy = induction.backward_induction(self._states)
        self.variables: dict[str, np.ndarray] = self._states.variables
        """The values along each state axis, by name."""
        self.value: np.ndarray = self._unfold(value)
        """`[t, state]`: the best return to be expected from there on. Its last row is final."""
        self.policy: np.ndarray = self._unfold(policy)
        """`[t, state]`: the best action, or the first of those that tie."""
        self.start_value = float(value[0] @ self._states.start)
        """The best return to be expected of an episode."""

    def __repr__(self) -> str:
        axes = ", ".join(["t", *self.variables])
        return f"Solution(start_value={self.start_value:.6g}, [{axes}]: {self.policy.shape})"

    def _unfold(self, by_state: np.ndarray) -> np.ndarray:
        return by_state.reshape(len(by_state), *self._states.shape)

    def _action_values(self, t: int) -> np.ndarray:
        values = induction.action_values(self._states, t, self.value[t + 1].ravel())
        return values.reshape(*self._states.shape, -1)

    @cached_property
    def action_values(self) -> np.ndarray:
        """`[t, state, action]`: the value of taking that action, and the best ones after it."""
        require_memory(8.0 * self.policy.size * self._states.actions, "The action values")
        values = np.empty((*self.policy.shape, self._states.actions))
        for t in range(len(values)):
            values[t] = self._action_values(t)
        return values

    def evaluate(self, policy: Any) -> Evaluation:
        """The exact value of a policy."""
        value = induction.policy_value(self._states, choices_of(self._states, policy))
        return Evaluation(self._unfold(value), float(value[0] @ self._states.start))

    def regret(self, policy: Any) -> float:
        """How far a policy's expected return falls short of the best."""
        return self.start_value - self.evaluate(policy).start_value

    def forward(self, policy: Any = None) -> Cohort:
        """Forward iteration from the start, under a policy: by default the best."""
        choices = choices_of(self._states, self.policy if policy is None else policy)
        occupancy, ended = induction.forward_iteration(self._states, choices)
        by_ending = dict(zip(self._states.problem.endings, ended.T, strict=True))
        return Cohort(occupancy.sum(axis=1), self._unfold(occupancy), by_ending)

    def player(self) -> Player:
        """The best policy as a function of observations, for a model with a `state_index`.

        If it pays to know the time and observations hide it, the player counts its steps.
        """
        states, policy = self._states, self.policy.reshape(len(self.policy), -1)
        rounding = TOLERANCE * np.abs(self.value).max()
        player = Player(self.model, Tabular(table=induction.as_table(states, policy)))
        if self.regret(player) <= rounding:
            return player
        player = Player(self.model, Timetable(actions=induction.as_timetable(states, policy)))
        if self.regret(player) <= rounding:
            return player
        raise ValueError(
            f"{type(self.model).__name__}'s state_index gives one number to states that need "
            "different actions, so no table by it is optimal: use the solution's policy[t, state]"
        )

    def plot(self, axes: Any = None, **fixed: float) -> "Figure":
        """A map of the best action, left blank where all actions are equally good.

        It shows the first two of `t` and the state variables that are not `fixed`, as in
        `plot(t=0)`. Any others are held at the middle of their range.
        """
        from ecoenvs.display.policy_map import policy_map

        scales = {"t": np.arange(len(self.policy)), **self.variables}
        shown = [name for name in scales if name not in fixed][:2]
        if fixed.keys() - scales.keys() or len(shown) < 2:
            raise ValueError(f"fix all but two at most of {list(scales)}, not {list(fixed)}")
        held = {name: len(scale) // 2 for name, scale in scales.items() if name not in shown}
        for name, value in fixed.items():
            if not (low := scales[name].min()) <= value <= (high := scales[name].max()):
                raise ValueError(f"{name} runs from {low} to {high}, so it cannot be {value!r}")
            held[name] = int(np.abs(scales[name] - value).argmin())
        stage, *place = (held.get(name, slice(None)) for name in scales)
        times = np.atleast_1d(scales["t"][stage])
        values = np.array([self._action_values(t)[tuple(place)] for t in times])
        best = self.policy[(stage, *place)]
        no_matter = np.ptp(values, axis=-1) <= induction.TIE * np.abs(values).max(axis=-1)
        return policy_map(
            np.ma.masked_array(best, no_matter.reshape(best.shape)),
            {name: scales[name] for name in shown},
            self.model.action_names(),
            {name: scales[name][index] for name, index in held.items()},
            axes,
        )
