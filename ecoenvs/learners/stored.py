"""A policy and its memory as JSON values and arrays, and back again without running any code."""

import base64
import io
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from ecoenvs.core.model import Model
from ecoenvs.core.parameters import Parameters
from ecoenvs.core.policy import Policy, Random
from ecoenvs.core.state import Declared, Fields, Shared, State, undeclared
from ecoenvs.core.storage.logical_state import Stored, logical_arrays
from ecoenvs.learners.network.policy import TrainedNetwork
from ecoenvs.learners.pavlovian import Pavlovian
from ecoenvs.learners.player import Player
from ecoenvs.learners.registry import LEARNERS
from ecoenvs.learners.rewards import InbornRewardLearner
from ecoenvs.learners.tabular import Tabular, Timetable
from ecoenvs.learners.teams import PolicyBySlot

CLASS, ARRAY = "policy class", "npy in base64"
FOR_ANY_MODEL = (
    *map(type, LEARNERS.values()),
    *(Random, TrainedNetwork, Tabular, Timetable, Pavlovian, InbornRewardLearner, PolicyBySlot),
)


class NotStorable(Exception):
    """It holds code that no file may name."""


def policy_classes(model: Model) -> dict[str, type[Policy]]:
    """All that a file may name: the learners, and the classes of the model's own strategies."""
    return {one.__name__: one for one in (*FOR_ANY_MODEL, *map(type, model.policies().values()))}


def stored_policy(value: Any, model: Model | None) -> Any:
    """With no model to ask, any of this package's classes is taken to be one of its strategies."""
    if isinstance(value, Policy):
        kind = type(value)
        is_ours = kind.__module__.startswith("ecoenvs.")
        if not (is_ours if model is None else kind in policy_classes(model).values()):
            raise NotStorable
        return {CLASS: kind.__name__, **stored_policy(dict(value), model)}
    if isinstance(value, Parameters | Mapping):
        return {name: stored_policy(part, model) for name, part in dict(value).items()}
    if isinstance(value, list | tuple | frozenset):
        return [stored_policy(part, model) for part in value]
    if not isinstance(value, str | int | float | np.ndarray | None):
        raise NotStorable
    return value


def restored_policy(stored: Mapping[str, Any], model: Model) -> Policy:
    classes, name = policy_classes(model), stored.get(CLASS)
    if name not in classes:
        raise ValueError(f"{type(model).__name__} has no policy of the class {name!r}")
    values = {
        key: restored_policy(part, model) if isinstance(part, Mapping) and CLASS in part else part
        for key, part in stored.items()
        if key != CLASS
    }
    return classes[name].checked(values, f"Bad parameters for {name}: ")


def memory_of(player: Player) -> dict[str, np.ndarray]:
    """A copy of what it remembers, and of any real number or flag that genes or a life has set."""
    newborn = player.policy.minds(player.model, 1)
    remembered = logical_arrays(newborn)
    memory = {path: player.minds[path].copy() for path in remembered}
    memory["rng"] = remembered["rng"]  # each life has a stream of its own
    for path, usual in newborn.arrays():
        if path not in memory and may_be_set(path, usual):
            now = player.minds[path]
            memory |= {} if np.array_equal(now, usual) else {path: now.copy()}
    return memory


def may_be_set(path: str, array: np.ndarray) -> bool:
    """A whole number may be an index, and the task is that of the model at hand."""
    return array.dtype.kind in "fb" and "task" not in path.split(".")


def mind_with(policy: Policy, model: Model, memory: Mapping[str, np.ndarray]) -> Fields:
    """A newborn mind that has this memory, once that is known to fit."""
    fields = policy.mind(model)
    minds, stored = State(fields, 1), Stored(memory, policy.all_migrations())
    stored.fill(minds)
    for path, array in list(minds.arrays()):
        if path in stored.untaken and may_be_set(path, array):
            minds.replace(path, stored.take(path, array))
    stored.require_all_taken(minds)
    return with_values(fields, minds)


def with_values(fields: Fields, state: State) -> Fields:
    """The first row of a state, with all that `fields` declare about it."""

    def one(field: Any, value: Any) -> Any:
        if isinstance(field, Declared):
            return replace(field, example=one(undeclared(field), value))
        if isinstance(field, Mapping):
            return with_values(field, value)
        return Shared(value[0]) if isinstance(field, Shared) else value[0, ...]

    return {name: one(field, state[name]) for name, field in fields.items()}


def arrays_as_text(value: Any) -> Any:
    """For a JSON file, in which a list would lose an array's type and any empty axis."""
    if isinstance(value, np.ndarray):
        np.save(file := io.BytesIO(), value, allow_pickle=False)
        return {ARRAY: base64.b64encode(file.getvalue()).decode()}
    if isinstance(value, Mapping):
        return {name: arrays_as_text(part) for name, part in value.items()}
    return list(map(arrays_as_text, value)) if isinstance(value, list) else value


def arrays_from_text(value: Any) -> Any:
    if isinstance(value, Mapping) and ARRAY in value:
        return np.lib.format.read_array(io.BytesIO(base64.b64decode(str(value[ARRAY]))))
    if isinstance(value, Mapping):
        return {name: arrays_from_text(part) for name, part in value.items()}
    return list(map(arrays_from_text, value)) if isinstance(value, list) else value
