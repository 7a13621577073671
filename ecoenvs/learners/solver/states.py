"""Every state of a solvable model at once: what is seen in each, and what can follow it."""

import math
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from ecoenvs.core.jit.errors import ModelError, is_users
from ecoenvs.core.jit.kernel import bind, kernel, unbound
from ecoenvs.core.jit.lowering import row_at
from ecoenvs.core.model import Model
from ecoenvs.core.observations import observation_field
from ecoenvs.core.parameters import whole_number
from ecoenvs.core.resources import require_memory
from ecoenvs.core.run import driver
from ecoenvs.core.state import Row, Shared, State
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
FAULTS = (
    "a chance is negative or not a number",
    "a next state lies outside the problem's variables",
    "a reward is not finite",
    "an ending is not one of the problem's endings",
    "the chances do not sum to 1",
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
    out[COUNT] = 0
    for state in range(len(stops) // actions):
        for action in range(actions):
            outcomes(row_at(worlds, state), action, out)
            stops[state * actions + action] = out[COUNT]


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
    """

    def __init__(self, model: Model, limit: int | None = None) -> None:
        name = type(model).__name__
        if not isinstance(model, Solvable) or model.rules().outcomes is None:
            raise ValueError(
                f"{name} cannot be solved exactly: that takes a Solvable model with Rules.outcomes"
            )
        self.model, self.problem = model, model.problem()
        horizon = model.max_episode_steps if self.problem.horizon is None else self.problem.horizon
        if horizon is None:
            raise ValueError(f"{name} has no last step to work back from: set max_episode_steps")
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
        self._out = np.empty(HEADER + 2 * WIDTH)
        self._list = bind(list_outcomes, outcomes=model.rules().outcomes)
        self._transitions: Transitions | None = None
        self._numbered: tuple[Model, np.ndarray] | None = None

    def __reduce__(self) -> Any:
        return States, (self.model, self.horizon)

    def _start(self) -> np.ndarray:
        given, start = self.problem.start, np.zeros(self.count)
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
        except ModelError as error:
            for name in self._hidden:
                if f"no field '{name}'" in str(error):
                    raise ValueError(
                        f"{type(self.model).__name__}'s {role} reads world.{name}, which is not "
                        f"among its Problem.variables: {advice}"
                    ) from None
            raise

    @cached_property
    def _stationary(self) -> bool:
        """A user's promise is taken up only if the outcomes compile with no `world.t` to read."""
        if self.problem.stationary and is_users(type(self.model).problem):
            fields = {name: self._worlds[name] for name in self._worlds.fields if name != "t"}
            try:
                self._list(State.holding(fields, self.count).row(), 1, self._out, np.empty(0, int))
            except ModelError:
                return False
        return self.problem.stationary

    def transitions(self, t: int) -> Transitions:
        if self._transitions is None or not self._stationary:
            self._transitions = self._find_transitions(t)
        return self._transitions

    def _find_transitions(self, t: int) -> Transitions:
        self._common["t"][:] = t
        choices, endings = self.count * self.actions, len(self.problem.endings)
        stops = np.empty(choices, np.int64)
        with self._reading_only_variables("outcomes", "add it there, or make it a parameter"):
            self._list(self._worlds.row(), self.actions, self._out, stops)
        count = int(stops[-1])
        if len(self._out) < HEADER + WIDTH * count:
            needed = 48 * count + 8 * choices * (endings + 2)
            require_memory(needed, f"A list of {count:,} outcomes")
            self._out = np.empty(HEADER + WIDTH * count)
            self._list(self._worlds.row(), self.actions, self._out, stops)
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
            state, action = divmod(choice, self.actions)
            place = ", ".join(f"{name}={self._worlds[name][state]}" for name in self.variables)
            culprits = listed[stops[choice - 1] if choice else 0 : stops[choice]][:10].tolist()
            raise ValueError(
                f"In the outcomes of action {action} at t={t}, {place}: {FAULTS[fault]}. "
                f"As [chance, state, reward, ending] they are {culprits}"
            )
        return found

    def observations(self, t: int) -> State:
        """What the agent sees in each state, in the field "observation"."""
        if not self.problem.observed:
            raise ValueError(
                f"what this {type(self.model).__name__} observes does not follow from its "
                f"{' and '.join(self.variables)}, so a policy of observations has no exact value; "
                "estimate it with rollout"
            )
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
