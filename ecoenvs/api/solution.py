"""The exact answer to a solvable model, and exact answers about any other policy."""

from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from ecoenvs.core.model import Model
from ecoenvs.core.parameters import whole_number
from ecoenvs.display.notebook import plot_as_png
from ecoenvs.learners.player import Player
from ecoenvs.learners.solver import induction
from ecoenvs.learners.solver.choices import choices_of
from ecoenvs.learners.solver.following import StateTable, sees_its_variables
from ecoenvs.learners.solver.optimum import Optimum
from ecoenvs.learners.solver.outcomes import TOLERANCE
from ecoenvs.learners.solver.states import MOST_STAGES
from ecoenvs.learners.tabular import Tabular, Timetable

if TYPE_CHECKING:
    from matplotlib.figure import Figure


class Evaluation(NamedTuple):
    """The exact value of a policy, from `Solution.evaluate`."""

    value: np.ndarray
    """`[t, state]`: the return to be expected from there on."""
    start_value: float
    """The return to be expected of an episode."""


class Shares(NamedTuple):
    """The arrays of a `Cohort`."""

    alive: np.ndarray
    """`[t]`: the share that has met no ending in t steps."""
    occupancy: np.ndarray
    """`[t, state]`: the share that is alive and in that state."""
    ended: dict[str, np.ndarray]
    """`[ending][t]`: the share that has met that ending within t steps."""


class Cohort(Shares):
    """What becomes of many who follow one policy, as shares of those who began."""

    variables: dict[str, np.ndarray]
    """The values along each state axis, by name."""

    def mean(self, variable: str) -> np.ndarray:
        """`[t]`: a state variable's mean among those who are alive."""
        if variable not in self.variables:
            raise ValueError(f"the variables are {', '.join(self.variables)}, not {variable!r}")
        last = np.moveaxis(self.occupancy, 1 + list(self.variables).index(variable), -1)
        total = (last @ self.variables[variable]).reshape(len(last), -1).sum(axis=1)
        return total / np.where(self.alive > 0, self.alive, np.nan)

    def plot(self) -> "Figure":
        """The spread of each state variable over time, and the shares that are alive and lost."""
        from ecoenvs.display.cohort import cohort_chart

        return cohort_chart(self.occupancy, self.ended, self.variables)

    _repr_png_ = plot_as_png


class Solution:
    """The result of `solve`: the optimal policy and its values.

    Arrays have an axis for the stage if there is a horizon, then one for each of `variables`.

    Where a method takes a policy, that may be a name, a `Policy`, a player or another solution; a
    function from one observation to an action or to the chance of each; or a table of those by
    `[t, state]` or by `[state]`, or just one.
    """

    def __init__(
        self, model: Model, discount: float | None = None, currency: str = "return"
    ) -> None:
        self.model, self.currency = model, currency
        self._best = Optimum(model, discount, currency)
        self._states = self._best.states
        self.variables: dict[str, np.ndarray] = self._states.variables
        """The values along each state axis, by name."""
        self.value: np.ndarray = self._unfold(self._best.value)
        """`[t, state]`: the best return, or rate, from there on. Its last row is final."""
        self.policy: np.ndarray = self._unfold(self._best.policy)
        """`[t, state]`: the best action, or the first of those that tie."""
        self.start_value = float(self._best.value[0] @ self._states.start)
        """The best return, or rate, to be expected from the start."""

    def __repr__(self) -> str:
        axes = ", ".join([*([] if self._states.endless else ["t"]), *self.variables])
        name = "rate" if self.currency == "rate" else "start_value"
        return f"Solution({name}={self.start_value:.6g}, [{axes}]: {self.policy.shape})"

    def _unfold(self, by_state: np.ndarray) -> np.ndarray:
        unfolded = by_state.reshape(len(by_state), *self._states.shape, *by_state.shape[2:])
        return unfolded[0] if self._states.endless else unfolded

    def _require_rate(self) -> None:
        if self.currency != "rate":
            raise AttributeError("only a solution with currency='rate' has this")

    @property
    def rate(self) -> float:
        """The most reward per unit of time in the long run, from the start."""
        self._require_rate()
        return self.start_value

    @property
    def relative_value(self) -> np.ndarray:
        """`[state]`: the reward that it brings beyond the long-run rate, up to a constant."""
        self._require_rate()
        return self._unfold(vars(self._best.long_run)["relative"][None])

    @cached_property
    def action_values(self) -> np.ndarray:
        """`[t, state, action]`: the value of taking that action, and the best ones after it."""
        return self._unfold(self._best.action_values())

    def _choices(self, policy: Any) -> induction.Choices:
        return choices_of(self._states, policy.player() if isinstance(policy, Solution) else policy)

    def evaluate(self, policy: Any) -> Evaluation:
        """The exact value of a policy, in the currency of this solution."""
        value = self._best.evaluate(self._choices(policy))
        return Evaluation(self._unfold(value), float(value[0] @ self._states.start))

    def regret(self, policy: Any) -> float:
        """How far a policy's expected return, or its rate, falls short of the best."""
        return self.start_value - self.evaluate(policy).start_value

    def forward(self, policy: Any = None, steps: int | None = None) -> Cohort:
        """Forward iteration from the start, under a policy: by default the best.

        It lasts so many `steps`, or else to the horizon or `max_episode_steps`.
        """
        states, choices = self._states, self._choices(self.policy if policy is None else policy)
        if steps is None:
            steps = self.model.max_episode_steps if states.endless else states.horizon
        steps = whole_number("steps", steps, most=MOST_STAGES if states.endless else states.horizon)
        always = choices(0) if states.endless else None
        occupancy, ended = induction.forward_iteration(
            states, choices if always is None else lambda t: always, steps
        )
        by_ending = dict(zip(states.problem.endings, ended.T, strict=True))
        cohort = Cohort(occupancy.sum(axis=1), occupancy.reshape(-1, *states.shape), by_ending)
        cohort.variables = self.variables
        return cohort

    def player(self) -> Player:
        """The best policy as a function of observations. Call its `reset()` each episode.

        Between the points of a grid, it takes the action whose interpolated value is highest.
        """
        states, policy = self._states, self._best.policy
        if self.model.rules().state_index is None:
            merits = self._best.action_values() if sees_its_variables(self.model) else None
            return Player(self.model, StateTable(actions=self.policy, merits=merits))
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

        times = {} if self._states.endless else {"t": np.arange(len(self.policy))}
        scales = times | self.variables
        shown = [name for name in scales if name not in fixed][:2]
        if fixed.keys() - scales.keys() or not shown:
            raise ValueError(f"fix all but one at most of {list(scales)}, not {list(fixed)}")
        held = {name: len(scale) // 2 for name, scale in scales.items() if name not in shown}
        for name, value in fixed.items():
            if not (low := scales[name].min()) <= value <= (high := scales[name].max()):
                raise ValueError(f"{name} runs from {low} to {high}, so it cannot be {value!r}")
            held[name] = int(np.abs(scales[name] - value).argmin())
        place = tuple(held.get(name, slice(None)) for name in scales)
        stages = np.atleast_1d(times["t"][place[0]]) if times else [0]
        shape, within = (*self._states.shape, -1), place[len(times) :]
        values = np.array([self._best.action_values_at(t).reshape(shape)[within] for t in stages])
        best = self.policy[place]
        no_matter = np.ptp(values, axis=-1) <= induction.TIE * np.abs(values.max(axis=-1))
        return policy_map(
            np.ma.masked_array(best, no_matter.reshape(best.shape)),
            {name: scales[name] for name in shown},
            self.model.action_names(),
            {name: scales[name][index] for name, index in held.items()},
            axes,
        )

    _repr_png_ = plot_as_png


def playable(policy: Any) -> Any:
    """A solution, or its table of actions, as something to play. Anything else is left alone."""
    if isinstance(policy, Solution):
        return policy.player()
    return StateTable(actions=policy) if isinstance(policy, np.ndarray) else policy
