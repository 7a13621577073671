"""Imitation: a newborn begins with part of its memory copied from others.

What it copies is its *lesson*, a row of numbers that travels behind its genes. NaN copies nothing.
"""

from typing import Annotated, Any, Literal

import numpy as np
from pydantic import Field, field_validator

from ecoenvs.core.parameters import Chance, Parameters
from ecoenvs.core.state import State


class Imitation(Parameters):
    source: Literal["parents", "peers"]
    """What its mother had learned by the end of a life, or what its peers were born with."""
    memory: Annotated[tuple[str, ...], Field(min_length=1)] = ("values",)
    """The arrays of a mind that are copied."""
    error: Chance = 0.0
    """The chance that an entry is mistaken for another of the same array."""
    weight: Chance = 1.0
    """How far each entry moves from the newborn's own value to the one that it copies."""
    peers: Annotated[int, Field(ge=1, le=1000)] = 10
    """How many peers it watches. It copies their mean."""

    @field_validator("memory", mode="before")
    @classmethod
    def _one_or_many(cls, names: Any) -> Any:
        return (names,) if isinstance(names, str) else names

    def shown(self, minds: State, lives: int) -> np.ndarray:
        """What each life has to teach: the mean over its agents."""
        arrays = [minds[name].reshape(lives, minds.rows // lives, -1) for name in self.memory]
        return np.hstack([array.mean(axis=1) for array in arrays])

    def miscopy(
        self, lessons: np.ndarray, sizes: list[int], rng: np.random.Generator
    ) -> np.ndarray:
        copies = []
        for part in np.split(lessons, np.cumsum(sizes)[:-1], axis=1):
            others = np.take_along_axis(part, rng.integers(part.shape[1], size=part.shape), 1)
            copies.append(np.where(rng.random(part.shape) < self.error, others, part))
        return np.hstack(copies)

    def teach(self, lessons: np.ndarray, sizes: list[int], minds: State) -> None:
        """Give each lesson to an equal run of minds."""
        parts = np.split(lessons, np.cumsum(sizes)[:-1], axis=1)
        for name, part in zip(self.memory, parts, strict=True):
            own = minds[name].reshape(len(part), -1, part.shape[1])
            mixed = (1 - self.weight) * own + self.weight * part[:, None]
            minds[name][:] = np.where(np.isfinite(mixed), mixed, own).reshape(minds[name].shape)
            is_table = "visits" in minds and minds["visits"].shape == minds[name].shape
            if name == "values" and is_table and self.weight:
                # A copy counts as experience, or a step size of 1 / visits would wipe it out.
                copied = np.isfinite(mixed).reshape(minds[name].shape)
                np.maximum(minds["visits"], copied, out=minds["visits"])

    def sizes(self, minds: State) -> list[int]:
        """How many numbers each array adds to a lesson."""
        learnable = {
            path: array[0].size
            for path, array in minds.arrays()
            if array.dtype.kind == "f" and array.flags.writeable and array.size
            if not path.startswith(("task.", "params."))
        }
        if not learnable.keys() >= set(self.memory):
            known = ", ".join(learnable) or "nothing to copy"
            raise ValueError(f"imitation.memory is {list(self.memory)}, but this mind has {known}")
        return [learnable[name] for name in self.memory]
