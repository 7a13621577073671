"""Buffers that kernels write observations into, laid out after a Gymnasium space."""

from typing import Any

import numpy as np
from gymnasium import spaces

from ecoenvs.core.state import blank


class UnreadableObservation(ValueError):
    """A script needs the cells of a view, and the model gives only a summary of them."""


def observation_field(space: spaces.Space) -> Any:
    """One observation by example."""
    if isinstance(space, spaces.Dict):
        return {name: observation_field(part) for name, part in space.items()}
    if isinstance(space, spaces.Discrete):
        return blank(np.int64, 1)
    if isinstance(space, spaces.Box):
        return blank(space.dtype, *space.shape)
    raise ValueError(f"an observation space is a Box, a Discrete or a Dict of Boxes, not {space}")


def select(observations: Any, rows: Any) -> Any:
    """Some rows of a batch of observations, whether that is an array or a dict of arrays."""
    if isinstance(observations, dict):
        return {name: part[rows] for name, part in observations.items()}
    return observations[rows]


def clear(observations: Any, rows: Any) -> None:
    for part in observations.values() if isinstance(observations, dict) else [observations]:
        part[rows] = 0
