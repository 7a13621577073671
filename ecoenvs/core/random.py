"""Counter-based random numbers.

A stream is a key and a count of draws, both kept in the state, so a run depends on nothing but its
seed and its actions. A draw is the SplitMix64 hash (Steele, Lea and Flood 2014) of the two.
"""

import math
from typing import Any

import numpy as np

from ecoenvs.core.jit.kernel import kernel
from ecoenvs.core.parameters import whole_number
from ecoenvs.core.state import record

STREAM = record(key=np.uint64, draws=np.uint64)
Stream = Any  # a STREAM record

# What a key is for. Streams with different purposes are independent.
LAND, BODIES, SENSES, MINDS, REPLICATES = 1, 2, 3, 4, 5
CLIMATES, ITEM_CHANGES = -1, 16

GOLDEN = np.uint64(0x9E3779B97F4A7C15)


@kernel
def mix(key: Any, number: Any) -> Any:
    """A 64-bit hash of a key and an integer, itself fit to be a key."""
    z = np.uint64(key) + (np.uint64(number) + np.uint64(1)) * GOLDEN
    z = (z ^ (z >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    z = (z ^ (z >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return z ^ (z >> np.uint64(31))


@kernel
def mix32(key: Any) -> Any:
    """A 32-bit hash, for loops over cells: unlike `mix` it vectorises on every processor."""
    z = np.uint32(key)  # NumPy's functions keep to 32 bits, where numba's operators would widen
    z = np.multiply(np.uint32(z ^ (z >> np.uint32(16))), np.uint32(0x7FEB352D))
    z = np.multiply(np.uint32(z ^ (z >> np.uint32(15))), np.uint32(0x846CA68B))
    return np.uint32(z ^ (z >> np.uint32(16)))


@kernel
def episode_key(seed: Any, episode: int) -> Any:
    return mix(mix(0, seed), episode)


@kernel
def fraction(bits: Any) -> float:
    """A 64-bit hash as a number in [0, 1)."""
    return np.int64(np.uint64(bits) >> np.uint64(11)) * 2.0**-53


@kernel
def start_stream(stream: Stream, key: Any) -> None:
    stream.key = key
    stream.draws = 0


@kernel
def uniform(stream: Stream) -> float:
    """A number in [0, 1)."""
    stream.draws += np.uint64(1)
    return fraction(mix(stream.key, stream.draws))


@kernel
def chance(stream: Stream, probability: float) -> bool:
    """True with this probability."""
    return uniform(stream) < probability


@kernel
def integer(stream: Stream, count: int) -> int:
    """One of 0, 1, ... count - 1."""
    return int(uniform(stream) * count)


@kernel
def normal(stream: Stream) -> float:
    """A standard normal deviate."""
    radius = math.sqrt(-2.0 * math.log(1.0 - uniform(stream)))
    return radius * math.cos(2.0 * math.pi * uniform(stream))


def replicate_seeds(seed: int, count: int, first: int = 0) -> np.ndarray:
    """A seed for each of `count` replicates, from number `first` on.

    Each is a hash of `seed` and the replicate's number, so that two seeds share no replicate.
    They lie below 2**53, and so survive a spreadsheet, JSON or a column of floats.
    """
    numbers = np.arange(first, first + count, dtype=np.uint64)
    with np.errstate(over="ignore"):
        key = mix.py_func(REPLICATES, check_seed(seed))  # type: ignore[attr-defined]
        return mix.py_func(key, numbers) >> np.uint64(11)  # type: ignore[attr-defined]


def check_seed(seed: Any) -> int:
    return whole_number("seed", seed, least=0, most=2**64 - 1)
