"""Single entries of an observation, for policies that attend to only a few."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from gymnasium import spaces

from ecoenvs.core.jit.kernel import Kernel, kernel
from ecoenvs.core.jit.lowering import flat
from ecoenvs.core.model import Model


@kernel
def entry_of_array(observation: np.ndarray, cue: int) -> float:
    return flat(observation)[np.uint64(cue)]


@kernel
def entry_of_body(observation: Any, cue: int) -> float:
    return flat(observation.body)[np.uint64(cue)]


class Cues(NamedTuple):
    read: Kernel
    """`read(observation, place)`"""
    places: np.ndarray
    low: np.ndarray
    high: np.ndarray


def find_cues(model: Model, cues: Sequence[int]) -> Cues:
    """Cues count from 0, or back from -1, through an observation, or the `body` of a Dict."""
    space: Any = model.observation_space()
    read = entry_of_array
    if isinstance(space, spaces.Dict):
        if "body" not in space.spaces:
            raise ValueError(f"cues are read from the 'body' of a Dict, but it has {list(space)}")
        space, read = space["body"], entry_of_body
    if isinstance(space, spaces.Discrete):
        space = spaces.Box(0, int(space.n) - 1, (1,))
    low, high = space.low.ravel().astype(float), space.high.ravel().astype(float)
    for cue in cues:
        if not -len(low) <= cue < len(low):
            raise ValueError(f"there is no cue {cue}: the entries are 0 to {len(low) - 1}")
    places = np.array(cues, np.int64) % len(low)
    return Cues(read, places, low[places], high[places])


def require_bounded(model: Model, cues: Sequence[int]) -> None:
    """For a policy that divides each cue's range into parts."""
    found = find_cues(model, cues)
    for cue, low, high in zip(cues, found.low, found.high, strict=True):
        if not np.isfinite([low, high]).all():
            raise ValueError(f"cue {cue} needs a finite range to divide, not {low} to {high}")
