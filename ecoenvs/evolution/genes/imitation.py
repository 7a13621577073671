"""Imitation: a newborn copies part of another's memory, or watches how another behaves.

What it takes in is its *lesson*, a row of numbers that travels behind its genes. NaN is nothing.
"""

from collections.abc import Iterable
from typing import Annotated, Any, Literal, Self

import numpy as np
from pydantic import Field, field_validator, model_validator

from ecoenvs.core.model import Model
from ecoenvs.core.parameters import Chance, Parameters
from ecoenvs.core.policy import Policy
from ecoenvs.core.state import State
from ecoenvs.learners.demonstrator import Demonstrator
from ecoenvs.learners.tabular import row_finder, table_shape

IDLE_SETTINGS = {"memory": ("steps", "bonus"), "behaviour": ("weight",)}


class Imitation(Parameters):
    source: Literal["parents", "peers"]
    """Its mother at the end of one of her lives, or its peers at the start of theirs."""
    copies: Literal["memory", "behaviour"] = "memory"
    """The contents of their minds, or only what they saw and did."""
    memory: Annotated[tuple[str, ...], Field(min_length=1)] = ("values",)
    """The arrays of the newborn's mind that imitation changes."""
    error: Chance = 0.0
    """The chance that an entry is mistaken for another of its array, or an act for any action."""
    peers: Annotated[int, Field(ge=1, le=1000)] = 10
    """How many peers it learns from."""
    weight: Chance = 1.0
    """For memory: how far each entry moves from the newborn's own value to the copied one."""
    steps: Annotated[int, Field(ge=1, le=1_000_000)] = 100
    """For behaviour: how many acts it watches, of its mother or of each peer."""
    bonus: Annotated[float, Field(ge=-1e15, le=1e15)] = 1.0
    """For behaviour: the value added to an action that was always taken in a situation."""

    @field_validator("memory", mode="before")
    @classmethod
    def _one_or_many(cls, names: Any) -> Any:
        return (names,) if isinstance(names, str) else names

    @model_validator(mode="after")
    def _refuse_idle_settings(self) -> Self:
        for name in IDLE_SETTINGS[self.copies]:
            if getattr(self, name) != Imitation.model_fields[name].default:
                raise ValueError(f"{name} has no effect when copies is {self.copies!r}")
        return self

    def copying(self, model: Model, policy: Policy) -> "MemoryCopying | BehaviourCopying":
        learnable = {
            path: array.shape[1:]
            for path, array in policy.minds(model, 2).arrays()
            if array.dtype.kind == "f" and array.flags.writeable and array.size
            if not path.startswith(("task.", "params."))
        }
        if not learnable.keys() >= set(self.memory):
            known = ", ".join(learnable) or "nothing to copy"
            raise ValueError(f"imitation.memory is {list(self.memory)}, but this mind has {known}")
        shapes = [learnable[name] for name in self.memory]
        if self.copies == "memory":
            return MemoryCopying(self, shapes)
        row_finder(model)  # which refuses a model whose situations have no numbers
        if set(shapes) != {table := table_shape(model)}:
            raise ValueError(
                "to copy behaviour, imitation.memory must be by state and action, "
                f"of shape {table}, not {shapes}"
            )
        return BehaviourCopying(self, shapes)


def count_as_visits(minds: State, name: str, taught: np.ndarray) -> None:
    """A lesson counts as experience, or a step size of 1 / visits would wipe it out."""
    if name == "values" and "visits" in minds and minds["visits"].shape == minds[name].shape:
        np.maximum(minds["visits"], taught.reshape(minds[name].shape), out=minds["visits"])


class MemoryCopying:
    """A lesson is the arrays of a mind, end to end."""

    def __init__(self, settings: Imitation, shapes: list[tuple[int, ...]]) -> None:
        self.settings, self.shapes = settings, shapes
        self.ends = np.cumsum([np.prod(shape, dtype=int) for shape in shapes])
        self.size = int(self.ends[-1])

    def demonstrator(self, policy: Policy) -> Policy:
        return policy

    def shown(self, minds: State, lives: int) -> np.ndarray:
        """What each life has to teach: the mean over its agents."""
        names = self.settings.memory
        arrays = [minds[name].reshape(lives, minds.rows // lives, -1) for name in names]
        return np.hstack([array.mean(axis=1) for array in arrays])

    def pooled(self, of_each_peer: Iterable[np.ndarray]) -> Any:
        return sum(of_each_peer) / self.settings.peers

    def miscopy(self, lessons: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        copies = []
        for part in np.split(lessons, self.ends[:-1], axis=1):
            others = np.take_along_axis(part, rng.integers(part.shape[1], size=part.shape), 1)
            copies.append(np.where(rng.random(part.shape) < self.settings.error, others, part))
        return np.hstack(copies)

    def teach(self, lessons: np.ndarray, minds: State) -> None:
        """Give each lesson to an equal run of minds."""
        weight, parts = self.settings.weight, np.split(lessons, self.ends[:-1], axis=1)
        for name, part in zip(self.settings.memory, parts, strict=True):
            own = minds[name].reshape(len(part), -1, part.shape[1])
            copied = part[:, None]
            if name == "values" and "initial_value" in minds["params"]:  # its life adds that anew
                copied = copied - minds["params"]["initial_value"].reshape(len(part), -1, 1)
            mixed = (1 - weight) * own + weight * copied
            minds[name][:] = np.where(np.isfinite(mixed), mixed, own).reshape(minds[name].shape)
            count_as_visits(minds, name, np.isfinite(mixed) & (weight > 0))


class BehaviourCopying:
    """A lesson is a situation and an action for each act that was watched. It holds no reward."""

    def __init__(self, settings: Imitation, shapes: list[tuple[int, ...]]) -> None:
        self.settings, self.shapes = settings, shapes
        self.size = 2 * settings.steps * (settings.peers if settings.source == "peers" else 1)

    def demonstrator(self, policy: Policy) -> Policy:
        return Demonstrator(policy=policy, steps=self.settings.steps)

    def shown(self, minds: State, lives: int) -> np.ndarray:
        """The latest acts of each life's first agent."""
        return minds["demonstration.acts"][:: minds.rows // lives].reshape(lives, -1)

    def pooled(self, of_each_peer: Iterable[np.ndarray]) -> np.ndarray:
        return np.hstack(list(of_each_peer))

    def miscopy(self, lessons: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        copies = lessons.copy()
        actions = copies[:, 1::2]
        mistaken = (rng.random(actions.shape) < self.settings.error) & np.isfinite(actions)
        actions[mistaken] = rng.integers(self.shapes[0][1], size=mistaken.sum())
        return copies

    def teach(self, lessons: np.ndarray, minds: State) -> None:
        """Each action gains `bonus` times its share of the acts seen in that situation."""
        acts = lessons.reshape(len(lessons), -1, 2)
        who, when = np.nonzero(np.isfinite(acts).all(axis=2))
        counts = np.zeros((len(lessons), *self.shapes[0]))
        seen = np.ravel_multi_index((who, *acts[who, when].astype(int).T), counts.shape)
        np.add.at(counts.reshape(-1), seen, 1)
        shares = counts / np.maximum(counts.sum(axis=2, keepdims=True), 1)
        gains = np.repeat(self.settings.bonus * shares, minds.rows // len(lessons), axis=0)
        for name in self.settings.memory:
            minds[name][:] += gains
            count_as_visits(minds, name, gains != 0)
