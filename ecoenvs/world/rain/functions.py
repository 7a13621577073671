"""A user's rain function: checking it, reporting its faults, and matching it to a stored run."""

import inspect
import pickle
from typing import Any, NoReturn

import numpy as np

from ecoenvs.core.jit.cache import fingerprint
from ecoenvs.core.jit.callbacks import COMPILE_ERRORS, compile_guarded, pickle_by_value, reads

# Where a function is tried, to check it and later to recognise it.
PLACES = [
    (t, x, y)
    for t in (0, 1, 37, 500, 1_234, 3_100, 5_000, 7_777, 20_000, 123_456)
    for x, y in ((0, 0), (17, 5), (-90, 41), (300, -700))
]

compiled_functions: dict[str, Any] = {}


class CompiledRain:
    """A rain function as it was when given: later changes to what it reads have no effect."""

    def __init__(self, function: Any, expected: list[float | None] | None = None) -> None:
        self.function = getattr(function, "py_func", function)
        if not inspect.isfunction(self.function):
            raise ValueError(f"a rain function is a plain def or lambda, not {function!r}")
        key = fingerprint(self.function)
        try:
            compiled_functions[key] = compiled_functions.get(key) or compile_guarded(self.function)
        except COMPILE_ERRORS as error:
            raise ValueError(
                "numba cannot compile this rain function. It must take (t, x, y), return a number, "
                f"and use only numbers, arrays, math, numpy and other such functions.\n{error}"
            ) from None
        self.at, self.address = compiled_functions[key].ctypes, compiled_functions[key].address
        self.varies_in_time = reads(self.function, slice(0, 1))
        self.varies_in_space = reads(self.function, slice(1, 3))
        self.pickled = pickle_by_value(self.function)
        self.samples = self.sample()
        if any(self.sample() != self.samples for _ in range(20)):
            raise ValueError(
                "this rain function gives different answers for one (t, x, y). Land is computed "
                "when it is first seen, so rain must not be random: try the 'noise' pattern"
            )
        if self.samples[0] is None:
            self.raise_fault(*PLACES[0])
        if expected is not None and not self.matches(expected):
            raise ValueError("the rain function no longer gives the rain that it gave in this run")

    def sample(self) -> list[float | None]:
        return [value if 0 <= (value := self.at(*place)) <= 1 else None for place in PLACES]

    def matches(self, samples: list[float | None]) -> bool:
        ours, theirs = np.array(self.samples, float), np.array(samples, float)
        return np.allclose(ours, theirs, rtol=0, atol=1e-9, equal_nan=True)

    def raise_fault(self, t: int, x: int, y: int) -> NoReturn:
        """Say what went wrong at a place, by letting Python call the function there."""
        place = f"at t={t}, x={x}, y={y}"
        try:
            self.function(t, x, y)
        except Exception as error:
            raise ValueError(f"the rain function raised {error!r} {place}") from error
        raise ValueError(f"the rain function gave {self.at(t, x, y)} {place}; rain lies in [0, 1]")

    def __repr__(self) -> str:
        return f"<rain function {self.function.__name__}>"

    def __deepcopy__(self, memo: Any) -> "CompiledRain":
        return self

    def __reduce__(self) -> Any:
        return unpickle, (self.pickled, self.samples)


def unpickle(function: bytes, samples: list[float | None]) -> CompiledRain:
    return CompiledRain(pickle.loads(function), samples)


def notes_a_function(stored: Any) -> bool:
    if isinstance(stored, dict):
        return stored.get("kind") == "function" or notes_a_function(list(stored.values()))
    return isinstance(stored, list) and any(map(notes_a_function, stored))


def put_functions_back(stored: Any, functions: list[CompiledRain]) -> Any:
    """Stored parameters, with each note of a rain function replaced by the one that matches it."""
    if isinstance(stored, list):
        return [put_functions_back(part, functions) for part in stored]
    if not isinstance(stored, dict):
        return stored
    if stored.get("kind") != "function":
        return {name: put_functions_back(part, functions) for name, part in stored.items()}
    for function in functions:
        if function.matches(stored["samples"]):
            return {"kind": "function", "function": function}
    if functions:
        raise ValueError("the function given as precipitation is not the one that this run used")
    raise ValueError("its rain came from a function; pass that again, as precipitation=...")
