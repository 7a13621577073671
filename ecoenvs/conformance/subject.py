"""The environment under test, and ways to record and compare what it does."""

import copy
import pickle
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import gymnasium
import numpy as np

from ecoenvs.api.snapshots import load, save
from ecoenvs.core.model import Model
from ecoenvs.core.observations import UnreadableObservation
from ecoenvs.core.registry import build_model

EPISODE = 40  # steps: short enough that a brief check sees several endings


@dataclass
class Subject:
    env_id: str
    keywords: dict[str, Any] = field(default_factory=dict)

    def settings(self, **extra: Any) -> dict[str, Any]:
        """The checks choose their own time limits."""
        return {**self.keywords, "max_episode_steps": EPISODE, **extra}

    def all_agents(self, **extra: Any) -> dict[str, Any]:
        """The settings for an interface that leaves no agent to a script."""
        return self.settings(**{"others": None} if "others" in self.keywords else {}, **extra)

    @property
    def model(self) -> Model:
        return build_model(self.env_id, **self.settings())

    def scripts(self) -> list[str]:
        """The names of the model's policies that can read its kind of observation."""
        model, names = self.model, []
        for name, script in model.policies().items():
            with suppress(UnreadableObservation):
                script.behaviour(model)
                names.append(name)
        return names

    def single(self, **extra: Any) -> Any:
        return gymnasium.make(self.env_id, **self.settings(**extra))

    def vector(self, size: int, **extra: Any) -> Any:
        return gymnasium.make_vec(self.env_id, size, **self.settings(**extra))

    def copies(self, env: Any) -> dict[str, Any]:
        """An env copied in each of the ways that must keep its episode."""
        functions = {name: value for name, value in self.keywords.items() if callable(value)}
        with tempfile.TemporaryDirectory() as folder:
            save(env, Path(folder, "run.npz"))
            loaded = load(Path(folder, "run.npz"), **functions)
        pickled = pickle.loads(pickle.dumps(env))
        return {"deepcopy": copy.deepcopy(env), "pickle": pickled, "save and load": loaded}

    def actions(self, *shape: int) -> np.ndarray:
        return np.random.default_rng(0).integers(self.model.action_space().n, size=shape)


def play(env: Any, actions: Any, between: Callable[[], object] = lambda: None) -> list[Any]:
    """All that a single env returns for these actions, with a reset after each ending."""
    record = []
    for action in actions:
        record.append(outcome := env.step(action))
        between()
        if outcome[2] or outcome[3]:
            record.append(env.reset())
    return record


def require(condition: Any, failure: str) -> None:
    if not condition:
        raise AssertionError(failure)


def require_same(first: Any, second: Any, failure: str) -> None:
    require(same(first, second), failure)


def same(first: Any, second: Any) -> bool:
    """Equal bit for bit, through any nesting of dicts, sequences and arrays."""
    if isinstance(first, dict):
        return first.keys() == second.keys() and all(same(first[k], second[k]) for k in first)
    if isinstance(first, list | tuple) or getattr(first, "dtype", None) == np.dtype(object):
        return len(first) == len(second) and all(map(same, first, second))
    if first is None or second is None:
        return first is second
    return np.array_equal(first, second, equal_nan=np.asarray(first).dtype.kind == "f")


def require_never_overwritten(step: Callable[[Any], Any], actions: Any) -> None:
    kept = [(outcome := step(action), copy.deepcopy(outcome)) for action in actions]
    require(all(same(*pair) for pair in kept), "a later step changed what an earlier one returned")


@contextmanager
def refused(error: type[Exception], what: str) -> Iterator[None]:
    try:
        yield
    except error:
        return
    raise AssertionError(f"{what} should raise {error.__name__}")
