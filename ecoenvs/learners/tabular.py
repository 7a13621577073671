"""Policies that look their action up in a table, by the model's `Rules.state_index`."""

from abc import abstractmethod
from typing import Annotated, Any

import numpy as np
from pydantic import PlainValidator

from ecoenvs.core.jit.kernel import Kernel, bind, kernel, unbound
from ecoenvs.core.model import Model
from ecoenvs.core.policy import Behaviour, Policy
from ecoenvs.core.random import uniform
from ecoenvs.core.resources import require_memory
from ecoenvs.core.state import Fields, Row, Shared, bounded

state_index = table_row = unbound


@kernel
def checked_row(task: Row, observation: Any, rows: int) -> np.uint64:
    row = state_index(task, observation)
    if not 0 <= row < rows:
        raise IndexError("the model's state_index gave a number outside 0 to state_count() - 1")
    return np.uint64(row)  # as an index, it then needs no test for being negative


def row_finder(model: Model) -> Kernel:
    """The kernel `table_row(task, observation, rows)`: `state_index`, held to a table's size."""
    if (numbering := model.rules().state_index) is None:
        raise ValueError(f"{type(model).__name__} has no Rules.state_index, so it fits no table")
    return bind(checked_row, state_index=numbering)


def table_shape(model: Model) -> tuple[int, int]:
    """Situations by actions."""
    rows, actions = model.state_count(), len(model.action_names())
    require_memory(8.0 * rows * actions, f"A table of {rows:,} states")
    return rows, actions


def last_choice(model: Model) -> Fields:
    """The memory of the `state` and `action` that are waiting to be learned from."""
    rows, actions = table_shape(model)
    return {"state": bounded(0, 0, rows - 1), "action": bounded(0, 0, actions - 1)}


def as_chances(table: np.ndarray, actions: int) -> np.ndarray:
    """The chance of each action, from integers (actions) or floats (chances, on the last axis)."""
    if table.dtype.kind in "iu":
        if (bad := (table < 0) | (table >= actions)).any():
            raise ValueError(f"a policy's actions are 0 to {actions - 1}, not {table[bad][0]}")
        return (table[..., None] == np.arange(actions)).astype(float)
    if table.dtype.kind != "f" or table.shape[-1:] != (actions,):
        raise ValueError(
            f"a policy gives integer actions, or {actions} chances along its last axis, "
            f"not {table.dtype} of shape {table.shape}"
        )
    total = table.sum(axis=-1, keepdims=True, dtype=float)
    if (bad := ~((table >= 0).all(axis=-1) & (abs(total[..., 0] - 1) < 1e-5))).any():
        raise ValueError(f"chances of actions are at least 0 and sum to 1, unlike {table[bad][0]}")
    return table / total


@kernel
def look_up(mind: Row, observation: Any) -> int:
    chances = mind.chances[table_row(mind.task, observation, len(mind.chances))]
    draw, chosen = uniform(mind.rng), 0
    for action in range(len(chances)):
        if draw >= 0 and chances[action] > 0:
            chosen = action
        draw -= chances[action]
    return chosen


class LookUp(Policy):
    """Follows a fixed table with a row for each situation."""

    @abstractmethod
    def entries(self, model: Model) -> np.ndarray:
        """An action for each row, or the chance of each action."""

    def memory(self, model: Model) -> Fields:
        rows, actions = table_shape(model)
        chances = as_chances(entries := self.entries(model), actions)
        if chances.shape != (rows, actions):
            raise ValueError(
                f"a table for {type(model).__name__} has {rows:,} rows, one for each "
                f"state_index, but this one has shape {entries.shape}"
            )
        return {"chances": Shared(chances)}

    def behaviour(self, model: Model) -> Behaviour:
        return Behaviour(bind(look_up, table_row=row_finder(model)))


class Tabular(LookUp):
    """Follows `table[state_index]`: an integer action, or the chance of each action."""

    table: Annotated[np.ndarray, PlainValidator(lambda table: np.array(table))]
    """An action, or a row of chances, for each state."""

    def entries(self, model: Model) -> np.ndarray:
        return self.table


@kernel
def start_counting(mind: Row) -> None:
    mind.stage = 0


@kernel
def look_up_in_time(mind: Row, observation: Any) -> int:
    stages, rows = mind.actions.shape
    action = mind.actions[mind.stage, table_row(mind.task, observation, rows)]
    mind.stage = (mind.stage + 1) % stages
    return action


class Timetable(Policy):
    """Counts the steps of each episode, and follows `actions[step, state_index]`."""

    actions: Annotated[np.ndarray, PlainValidator(lambda table: np.array(table))]
    """An action for each step and state."""

    def memory(self, model: Model) -> Fields:
        if self.actions.shape[1:] != (rows := model.state_count(),):
            raise ValueError(f"a timetable has {rows:,} columns, not shape {self.actions.shape}")
        return {"actions": Shared(self.actions), "stage": bounded(0, 0, len(self.actions) - 1)}

    def behaviour(self, model: Model) -> Behaviour:
        return Behaviour(bind(look_up_in_time, table_row=row_finder(model)), start_counting)
