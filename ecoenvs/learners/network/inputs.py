"""An observation as a list of its inputs that are not zero. Views of a grid are mostly zeros."""

import math
from typing import Any, NamedTuple

import numpy as np
from gymnasium import spaces

from ecoenvs.core.jit.blocks import lowest_bit, nonzero_among_64
from ecoenvs.core.jit.kernel import Kernel, bind, kernel, unbound
from ecoenvs.core.jit.lowering import flat
from ecoenvs.core.model import Model
from ecoenvs.core.state import Row

list_part = list_rest = unbound
PART = ""
INPUTS = 0  # of that part
SYMBOLS = False

NO_ACTION = -1  # as a life begins
MOST_INPUTS = 10_000_000

# Each kernel here adds to the `indices` and `values` of `inputs` from `count` on, and returns the
# new count. Its part of the observation begins at input number `first` and has `size` inputs.


@kernel
def nonzero_from(seen: np.ndarray, start: int) -> np.uint64:
    """A bit for each of the next 64 entries, or as many as there are, that is not zero."""
    if len(seen) >= 64:
        block = min(start, len(seen) - 64)
        return nonzero_among_64(seen, block) >> np.uint64(start - block)
    bits = np.uint64(0)
    for index in range(len(seen)):
        bits |= np.uint64(seen[index] != 0) << np.uint64(index)
    return bits


@kernel
def list_entries(part: np.ndarray, first: int, size: int, inputs: Row, count: int) -> int:
    """Numbers are inputs as they are. SYMBOLS have a plane of inputs each, but for the ground."""
    seen, indices, values, end = flat(part), inputs.indices, inputs.values, np.uint64(count)
    for start in range(0, len(seen), 64):
        bits = nonzero_from(seen, start)
        while bits:
            index = np.uint64(start) + lowest_bit(bits)
            if SYMBOLS:
                plane = min((int(seen[index]) - 1) * len(seen), size - len(seen))
                indices[end], values[end] = first + plane + np.int64(index), 1
            else:
                indices[end], values[end] = first + np.int64(index), seen[index]
            end, bits = end + np.uint64(1), bits & bits - np.uint64(1)
    return np.int64(end)  # type: ignore[return-value]


@kernel
def list_one_hot(part: np.ndarray, first: int, size: int, inputs: Row, count: int) -> int:
    inputs.indices[count], inputs.values[count] = first + max(0, min(part[0], size - 1)), 1
    return count + 1


@kernel
def list_nothing(observation: Any, first: int, size: int, inputs: Row, count: int) -> int:
    return count


@kernel
def list_parts(observation: Any, first: int, size: int, inputs: Row, count: int) -> int:
    count = list_part(observation[PART], first, INPUTS, inputs, count)
    return list_rest(observation, first + INPUTS, size - INPUTS, inputs, count)


@kernel
def list_feedback(action: int, reward: float, first: int, inputs: Row, count: int) -> int:
    """Each action has two inputs from `first` on: whether it was the last, and what it paid."""
    if action == NO_ACTION:
        return count
    inputs.indices[count], inputs.values[count] = first + 2 * action, 1
    inputs.indices[count + 1], inputs.values[count + 1] = first + 2 * action + 1, reward
    return count + 2


@kernel
def copy_entries(part: np.ndarray, first: int, size: int, copy: np.ndarray, count: int) -> int:
    """In the place of a list, keep a copy, and count the entries that this changes."""
    seen, changes = flat(part), np.int32(0)
    for index in range(len(seen)):
        place, value = np.uint64(first + index), np.float32(seen[index])
        changes, copy[place] = np.int32(changes + (copy[place] != value)), value
    return count + changes  # type: ignore[return-value]


class Encoding(NamedTuple):
    list_inputs: Kernel
    """`list_inputs(observation, 0, size, inputs, count)`"""
    low: np.ndarray
    high: np.ndarray
    """The bounds of each input."""

    @property
    def size(self) -> int:
        return len(self.low)

    def with_feedback(self, actions: int) -> "Encoding":
        """Its bounds, followed by those of `list_feedback`."""
        low, high = np.tile([0, -np.inf], actions), np.tile([1, np.inf], actions)
        return self._replace(low=np.append(self.low, low), high=np.append(self.high, high))


def encoding_of(model: Model, lister: Kernel | None = None) -> Encoding:
    """A Box gives its numbers, and a Discrete is one-hot. A Dict has its view first, if any.

    A `lister` takes the place of each part's own.
    """

    def of_part(space: Any, is_symbols: bool = False) -> Encoding:
        part = part_encoding(space, is_symbols)
        return part._replace(list_inputs=lister or part.list_inputs)

    space = model.observation_space()
    if not isinstance(space, spaces.Dict):
        return of_part(space)
    has_symbols = getattr(model, "observation", None) == "symbols"
    whole = Encoding(list_nothing, np.zeros(0), np.zeros(0))
    for name in sorted(space, key=lambda name: name != "view")[::-1]:
        part = of_part(space[name], has_symbols and name == "view")
        kernels = {"list_part": part.list_inputs, "list_rest": whole.list_inputs}
        low, high = np.append(part.low, whole.low), np.append(part.high, whole.high)
        whole = Encoding(bind(list_parts, PART=name, INPUTS=part.size, **kernels), low, high)
    return whole


def part_encoding(space: Any, is_symbols: bool) -> Encoding:
    if isinstance(space, spaces.Discrete) and space.start == 0:
        lister, size = list_one_hot, int(space.n)
    elif isinstance(space, spaces.Box):
        lister = bind(list_entries, SYMBOLS=True) if is_symbols else list_entries
        size = math.prod(space.shape) * (int(space.high.max()) if is_symbols else 1)
    else:
        raise ValueError(f"a network takes a Box, a Discrete from 0 or a Dict of them, not {space}")
    if size > MOST_INPUTS:
        raise ValueError(f"a network takes up to {MOST_INPUTS:,} inputs, and this has {size:,}")
    if lister is list_entries:
        return Encoding(lister, space.low.ravel().astype(float), space.high.ravel().astype(float))
    return Encoding(lister, np.zeros(size), np.ones(size))
