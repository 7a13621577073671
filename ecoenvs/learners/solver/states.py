"""Every state of a solvable model at once: what is seen in each, and what can follow it."""

import math
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from ecoenvs.core.jit.errors import ModelError, is_users
from ecoenvs.core.jit.kernel import PLAIN_PYTHON, bind, kernel, unbound
from ecoenvs.core.jit.lowering import flat, row_at
from ecoenvs.core.model import Model
from ecoenvs.core.observations import observation_field
from ecoenvs.core.parameters import whole_number
from ecoenvs.core.resources import require_memory
from ecoenvs.core.run import driver
from ecoenvs.core.state import Row, Shared, State
from ecoenvs.learners.solver import dynamic_model as by_value
from ecoenvs.learners.solver.dynamic_model import DynamicModel
from ecoenvs.learners.solver.grids import Grid
from ecoenvs.learners.solver.outcomes import (
    CHANCE,
    COUNT,
    ENDING,
    HEADER,
    REWARD,
    STATE,
    TOLERANCE,
    WIDTH,
    Solvable,
)
from ecoenvs.learners.tabular import row_finder

outcomes = observe = table_row = unbound

MOST_CHOICES = 2_000_000_000  # states x actions x stages
MOST_STAGES = 1_000_000
LATER = 1  # the step whose observations show whether they tell the time
FAULTS = (
    "a chance is negative or not a number",
    "a next state lies outside the problem's variables",
    "a reward is not finite",
    "an ending is not one of the problem's endings",
    "the chances do not sum to 1",
)
UNEVEN_STAGES = (
    "a duration other than 1 needs a problem with no horizon, solved with a discount or with "
    "currency='rate'. For a deadline, make the time a state variable, and use discount=1"
)


class Transitions(NamedTuple):
    """One stage's outcomes. A choice is numbered `state * actions + action`."""

    first: np.ndarray
    """The outcomes of choice c that are not endings are those from first[c] to first[c + 1]."""
    next_state: np.ndarray
    chance: np.ndarray
    reward: np.ndarray
    """Expected, by choice."""
    ending: np.ndarray
    """The chance of each ending, by choice."""


@kernel
def list_outcomes(worlds: Row, actions: int, out: np.ndarray, stops: np.ndarray) -> None:
    counts = flat(out)
    counts[COUNT] = 0
    for state in range(len(stops) // actions):
        for action in range(actions):
            outcomes(row_at(worlds, state), action, out)
            stops[state * actions + action] = counts[COUNT]


@kernel
def sort_outcomes(
    listed: np.ndarray, stops: np.ndarray, states: int, into: Transitions
) -> tuple[int, int]:
    """Fill `into`. Returns the first choice that has one of the `FAULTS`, and which; or -1."""
    start = kept = 0
    for choice in range(len(stops)):
        total = 0.0
        for index in range(start, stops[choice]):
            chance, state = listed[index, CHANCE], listed[index, STATE]
            reward, ending = listed[index, REWARD], listed[index, ENDING]
            if not chance > 0:
                return choice, 0
            if ending == 0 and not (0 <= state < states and state == int(state)):
                return choice, 1
            if not math.isfinite(reward):
                return choice, 2
            if not 0 <= ending <= into.ending.shape[1]:
                return choice, 3
            total += chance
            into.reward[choice] += chance * reward
            if ending == 0:
                into.next_state[kept], into.chance[kept] = state, chance
                kept += 1
            else:
                into.ending[choice, int(ending) - 1] += chance
        if abs(total - 1) > TOLERANCE:
            return choice, 4
        start, into.first[choice + 1] = stops[choice], kept
    return -1, 0


@kernel
def observe_all(worlds: Row, outputs: Row, states: int) -> None:
    for state in range(states):
        observe(row_at(worlds, state), 0, row_at(outputs, state).observation)


@kernel
def number_all(params: Row, outputs: Row, size: int, rows: np.ndarray) -> None:
    for state in range(len(rows)):
        rows[state] = table_row(params, row_at(outputs, state).observation, size)


def repeated(one: Any, rows: int) -> Any:
    """A state of one row, seen as many, with nothing copied."""
    if isinstance(one, State):
        return State.holding({name: repeated(one[name], rows) for name in one.fields}, rows)
    return np.broadcast_to(one, (rows, *one.shape[1:]))


class States:
    """A model's `Problem`, checked and laid out. Arrays here have one flat axis for the state.

    With a `limit` below the problem's horizon, episodes are cut short there and earn no more.
    An `endless` problem has one stage, which stands for all.
    """

    def __init__(self, model: Model, limit: int | None = None, endless: bool = False) -> None:
        name = type(model).__name__
        self._dynamic = dynamic = model if isinstance(model, DynamicModel) else None
        stated = dynamic.outcomes() if dynamic else model.rules().outcomes
        if not isinstance(model, Solvable) or stated is None:
            raise ValueError(
                f"{name} cannot be solved exactly: that takes a Solvable model with Rules.outcomes"
            )
        self.model, self.problem = model, model.problem()
        horizon = model.max_episode_steps if self.problem.horizon is None else self.problem.horizon
        self.endless, horizon = endless, 1 if endless else horizon
        if horizon is None:
            raise ValueError(
                f"{name} has no last step to work back from: set max_episode_steps, "
                "or solve with a discount or with currency='rate'"
            )
        stages = min(horizon, limit or horizon)
        self.horizon = whole_number("the number of stages to solve", stages, most=MOST_STAGES)
        self.shape = tuple(
            whole_number(variable, len(values) if np.ndim(values) else values)
            for variable, values in self.problem.variables.items()
        )
        self.count, self.actions = math.prod(self.shape), len(model.action_names())
        if (choices := self.count * self.actions * self.horizon) > MOST_CHOICES:
            raise ValueError(
                f"{name} is too large to solve: {self.count:,} states x {self.actions} actions x "
                f"{self.horizon:,} stages make {choices:,} choices; the limit is {MOST_CHOICES:,}"
            )
        per_state = 16 * (self.horizon + len(self.shape)) + 8 * self.actions
        require_memory(self.count * per_state, f"Solving {self.count:,} states")
        self.variables = {
            variable: np.asarray(values) if np.ndim(values) else np.arange(values)
            for variable, values in self.problem.variables.items()
        }
        self.start = self._start()
        final_value = self.problem.final_value if stages == horizon else 0.0
        self.final_value = np.broadcast_to(final_value, self.shape).ravel()
        self._lay_out_worlds()
        self._out = self._room_for(2)
        self.durations: np.ndarray | None = None
        """The time that each choice can be expected to take, if any outcome's is not 1."""
        self.delays: np.ndarray | None = None
        """And that of each outcome that is no ending."""
        self._list = bind(list_outcomes, outcomes=stated)
        self._transitions: Transitions | None = None
        self._numbered: tuple[Model, np.ndarray] | None = None

    def __reduce__(self) -> Any:
        return States, (self.model, self.horizon, self.endless)

    def _start(self) -> np.ndarray:
        given, start = self.problem.start, np.zeros(self.count)
        if self._dynamic:
            points, chances = self._dynamic.starts()
            states, weights = self._grid.neighbours(points)
            np.add.at(start, states, weights * chances[:, None])
            return start
        for state, chance in (given if isinstance(given, Mapping) else {given: 1.0}).items():
            start[whole_number("Problem.start", state, least=0, most=self.count - 1)] = chance
        if not (start.min() >= 0 and abs(start.sum() - 1) < TOLERANCE):
            raise ValueError(f"the chances in Problem.start must sum to 1, unlike {given}")
        return start

    def _lay_out_worlds(self) -> None:
        """One world for each state. They share everything but their state variables.

        The model's other fields have no one value in a state, so they are left out.
        """
        own, fields = self.model.state(), driver.world_fields(self.model)
        self._hidden = [
            name for name in own if name not in self.variables and not isinstance(own[name], Shared)
        ]
        self._common = State({k: v for k, v in fields.items() if k not in self._hidden}, 1)
        self._common["alive"][:], self._common["over"][:] = True, False
        self._worlds = repeated(self._common, self.count)
        grids = np.meshgrid(*self.variables.values(), indexing="ij", copy=False)
        for variable, grid in zip(self.variables, grids, strict=True):
            if variable not in own or np.ndim(self._common[variable]) != 1:
                raise ValueError(f"the variable {variable!r} is not a number in state()")
            dtype = self._common[variable].dtype
            self._worlds.replace(variable, grid.astype(dtype, order="C").ravel())

    @contextmanager
    def _reading_only_variables(self, role: str, advice: str) -> Iterator[None]:
        try:
            yield
        except (ModelError, AttributeError) as error:
            for name in self._hidden:
                if f"no field '{name}'" in str(error):
                    raise ValueError(
                        f"{type(self.model).__name__}'s {role} reads world.{name}, which is not "
                        f"among its Problem.variables: {advice}"
                    ) from None
            raise

    def name_of(self, state: int) -> str:
        return ", ".join(f"{name}={self._worlds[name][state]:.10g}" for name in self.variables)

    @cached_property
    def _stationary(self) -> bool:
        """A user's promise is taken up only if the outcomes compile with no `world.t` to read."""
        is_wanted = self.problem.stationary or self.endless or self._dynamic
        if not (is_wanted and is_users(type(self.model).problem)):
            return self.problem.stationary
        fields = {name: self._worlds[name] for name in self._worlds.fields if name != "t"}
        stops = np.empty(self.count * self.actions if PLAIN_PYTHON else 0, np.int64)
        try:
            self._list(State.holding(fields, self.count).row(), self.actions, self._out, stops)
        except (ModelError, AttributeError):
            return False
        return True

    def transitions(self, t: int) -> Transitions:
        if self._transitions is None or not self._stationary:
            self._transitions = self._find_transitions(t)
        if self.endless and not self._stationary:
            raise ValueError(
                f"{type(self.model).__name__}'s outcomes depend on world.t, so they need a "
                "horizon: give Problem one, or make the time of day or year a state variable"
            )
        return self._transitions

    def _room_for(self, count: int) -> np.ndarray:
        if self._dynamic:
            return np.empty((1 + count, by_value.VALUES + len(self.shape)))
        return np.empty(HEADER + WIDTH * count)

    def _mistake(self, t: int, choice: int, fault: str) -> ValueError:
        state, action = divmod(int(choice), self.actions)
        place = f"action {action} at t={t}, {self.name_of(state)}"
        return ValueError(f"In the outcomes of {place}: {fault}")

    def _onto_grid(self, t: int, stops: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Share each outcome's chance among the states round it, listed as by `outcome`."""
        rows, grid = self._out[1 : 1 + stops[-1]], self._grid
        choice = np.repeat(np.arange(len(stops)), np.diff(stops, prepend=0))
        chance, reward, ending, duration = rows[:, : by_value.VALUES].T
        corner = [axis[0] for axis in grid.axes.values()]
        points = np.where(ending[:, None] == 0, rows[:, by_value.VALUES :], corner)
        if misfit := grid.misfit(points):
            raise self._mistake(t, choice[misfit[0]], misfit[1])
        states, weights = grid.neighbours(points)
        row, neighbour = weights.nonzero()
        if (is_timed := duration != 1).any():
            if not (is_sound := (duration > 0) & (duration < np.inf)).all():
                raise self._mistake(t, choice[is_sound.argmin()], "a duration must be above 0")
            if not self.endless:
                raise self._mistake(t, choice[is_timed.argmax()], UNEVEN_STAGES)
            self.durations = np.bincount(choice, chance * duration, len(stops))
            self.delays = duration[row][ending[row] == 0]
        shares = chance[row] * weights[row, neighbour]
        listed = np.column_stack([shares, states[row, neighbour], reward[row], ending[row]])
        return listed, np.searchsorted(row, stops)

    @cached_property
    def _grid(self) -> Grid:
        return Grid(self.variables)

    def _find_transitions(self, t: int) -> Transitions:
        self._common["t"][:] = t
        choices, endings = self.count * self.actions, len(self.problem.endings)
        stops = np.empty(choices, np.int64)
        with self._reading_only_variables("outcomes", "add it there, or make it a parameter"):
            self._list(self._worlds.row(), self.actions, self._out, stops)
        count = int(stops[-1])
        if len(self._out) < (1 + count if self._dynamic else HEADER + WIDTH * count):
            grids = sum(axis.dtype.kind == "f" for axis in self.variables.values())
            each = 160 * 2**grids if self._dynamic else 48
            needed = each * count + 8 * choices * (endings + 2)
            require_memory(needed, f"A list of {count:,} outcomes")
            self._out = self._room_for(count)
            self._list(self._worlds.row(), self.actions, self._out, stops)
        if self._dynamic:
            listed, stops = self._onto_grid(t, stops)
            count = len(listed)
        else:
            listed = self._out[HEADER:].reshape(-1, WIDTH)
        found = Transitions(
            first=np.zeros(choices + 1, np.uint64),
            next_state=np.empty(count, np.uint32),
            chance=np.empty(count),
            reward=np.zeros(choices),
            ending=np.zeros((choices, endings)),
        )
        choice, fault = sort_outcomes(listed, stops, self.count, found)
        if choice >= 0:
            culprits = listed[stops[choice - 1] if choice else 0 : stops[choice]][:10].tolist()
            told = f"{FAULTS[fault]}. As [chance, state, reward, ending] they are {culprits}"
            raise self._mistake(t, choice, told)
        return found

    def observations(self, t: int) -> State:
        """What the agent sees in each state, in the field "observation"."""
        if not self.problem.observed:
            raise ValueError(
                f"what this {type(self.model).__name__} observes does not follow from its "
                f"{' and '.join(self.variables)}, so a policy of observations has no exact value; "
                "estimate it with rollout"
            )
        outputs = self._observe_at(t)
        if self.endless:
            pairs = zip(outputs.arrays(), self._observe_at(LATER).arrays(), strict=True)
            if not all(np.array_equal(now, later) for (_, now), (_, later) in pairs):
                raise ValueError(
                    f"what this {type(self.model).__name__} observes changes with world.t, so "
                    "a policy of its observations cannot be matched to states with no horizon"
                )
        return outputs

    def _observe_at(self, t: int) -> State:
        self._common["t"][:] = t
        example = {"observation": observation_field(self.model.observation_space())}
        outputs = State(example, self.count)
        with self._reading_only_variables("observe", "add it there, or estimate with rollout"):
            self._observe(self._worlds.row(), outputs.row(), self.count)
        return outputs

    @cached_property
    def _observe(self) -> Any:
        return bind(observe_all, observe=self.model.rules().observe)

    def table_rows(self, model: Model) -> np.ndarray:
        """The `state_index` that a model gives to what is seen here, by stage and state."""
        if self._numbered is None or self._numbered[0] is not model:
            number = bind(number_all, table_row=row_finder(model))
            task, size = State(model.kernel_params(), 1).row(), model.state_count()
            rows = np.empty((self.horizon, self.count), np.int64)
            for t in range(self.horizon):
                number(task, self.observations(t).row(), size, rows[t])
            self._numbered = model, rows
        return self._numbered[1]
