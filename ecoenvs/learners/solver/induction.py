"""Stochastic dynamic programming: backward induction and forward iteration."""

from collections.abc import Callable, Iterable

import numpy as np

from ecoenvs.core.jit.kernel import kernel
from ecoenvs.core.model import Model
from ecoenvs.core.progress import track
from ecoenvs.core.resources import require_memory
from ecoenvs.learners.solver.states import States, Transitions
from ecoenvs.learners.tabular import LookUp, table_shape

Choices = Callable[[int], np.ndarray]
"""A policy as the solver sees it: for a stage, the chance of each action in each state."""

TIE = 1e-12  # values this close, in proportion, differ by rounding alone
LONG_WORK = 20_000_000  # states x actions x stages that deserve a progress bar


@kernel
def choice_value(stage: Transitions, choice: int, later: np.ndarray) -> float:
    place = np.uint64(choice)  # unsigned indices skip the test for negative ones
    value, index = stage.reward[place], stage.first[place]
    while index < stage.first[place + np.uint64(1)]:
        value += stage.chance[index] * later[stage.next_state[index]]
        index += np.uint64(1)
    return value


@kernel
def choose_best(
    stage: Transitions, later: np.ndarray, value: np.ndarray, policy: np.ndarray
) -> None:
    """Of actions that tie, the first is chosen."""
    actions = len(stage.reward) // len(later)
    for state in range(len(later)):
        best, chosen = choice_value(stage, state * actions, later), 0
        for action in range(1, actions):
            worth = choice_value(stage, state * actions + action, later)
            chosen = action if worth > best + TIE * abs(best) else chosen
            best = max(best, worth)
        value[state], policy[state] = best, chosen


@kernel
def value_choices(stage: Transitions, later: np.ndarray, values: np.ndarray) -> None:
    for choice in range(len(values)):
        values[choice] = choice_value(stage, choice, later)


@kernel
def spread(stage: Transitions, choosing: np.ndarray, later: np.ndarray) -> None:
    """Add to `later` where those who make each choice will be."""
    for choice in range(len(choosing)):
        for index in range(stage.first[choice], stage.first[choice + 1]):
            later[stage.next_state[index]] += choosing[choice] * stage.chance[index]


def stages(states: States, work: str, forwards: int | None = None) -> Iterable[int]:
    """From the last to the first, unless so many are to be taken `forwards`."""
    order = range(states.horizon)[::-1] if forwards is None else range(forwards)
    is_long = (states.count * states.actions + 1000) * len(order) > LONG_WORK
    return track(order, work) if is_long else order


def backward_induction(states: States, discount: float = 1.0) -> tuple[np.ndarray, np.ndarray]:
    """The best value and action, by stage and state."""
    value = np.empty((states.horizon + 1, states.count))
    policy = np.empty((states.horizon, states.count), np.int32)
    value[-1] = states.final_value
    for t in stages(states, "Solving"):
        later = value[t + 1] if discount == 1 else discount * value[t + 1]
        choose_best(states.transitions(t), later, value[t], policy[t])
    return value, policy


def action_values(states: States, t: int, later: np.ndarray) -> np.ndarray:
    """By state and action, given the value of each state at stage t + 1."""
    values = np.empty((states.count, states.actions))
    value_choices(states.transitions(t), later, values.ravel())
    return values


def policy_value(states: States, choices: Choices, discount: float = 1.0) -> np.ndarray:
    """By stage and state."""
    value = np.empty((states.horizon + 1, states.count))
    value[-1] = states.final_value
    for t in stages(states, "Evaluating"):
        later = discount * value[t + 1]
        value[t] = np.einsum("sa,sa->s", choices(t), action_values(states, t, later))
    return value


def forward_iteration(
    states: States, choices: Choices, steps: int
) -> tuple[np.ndarray, np.ndarray]:
    """By stage: the chance of being in each state, and of having met each ending by then."""
    require_memory(8.0 * steps * states.count, f"Forward iteration for {steps:,} steps")
    occupancy = np.zeros((steps + 1, states.count))
    ended = np.zeros((steps + 1, len(states.problem.endings)))
    occupancy[0] = states.start
    for t in stages(states, "Iterating forwards", forwards=steps):
        stage, choosing = states.transitions(t), (occupancy[t, :, None] * choices(t)).ravel()
        spread(stage, choosing, occupancy[t + 1])
        ended[t + 1] = ended[t] + choosing @ stage.ending
    return occupancy, ended


def as_table(states: States, policy: np.ndarray) -> np.ndarray:
    """A policy by `state_index`. If observations hide the stage, the earliest stage prevails."""
    table = np.zeros(table_shape(states.model)[0], np.int64)
    for t in reversed(range(states.horizon)):
        table[states.table_rows(states.model)[t]] = policy[t]
    return table


def as_timetable(states: States, policy: np.ndarray) -> np.ndarray:
    """A policy by stage and `state_index`."""
    shape = states.horizon, states.model.state_count()
    require_memory(4.0 * shape[0] * shape[1], "A table by stage and state_index")
    table = np.zeros(shape, np.int32)
    np.put_along_axis(table, states.table_rows(states.model), policy, axis=1)
    return table


class Optimal(LookUp):
    """Does what backward induction finds best."""

    def entries(self, model: Model) -> np.ndarray:
        states = States(model)
        return as_table(states, backward_induction(states)[1])
