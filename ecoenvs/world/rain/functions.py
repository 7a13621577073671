"""Compiling a user's rain function, so that kernels can call it by its address."""

import dis
import inspect
import math
from collections.abc import Callable, Collection
from types import CellType, FunctionType, ModuleType
from typing import Any, NoReturn

import numba
import numpy as np
from numba.core import serialize
from numba.extending import overload

from ecoenvs.core.jit.cache import fingerprint, nested_code
from ecoenvs.core.jit.extensions import is_library

RainFunction = Callable[[int, int, int], float]

# Where a function is tried, to check it and later to recognise it.
PLACES = [
    (t, x, y)
    for t in (0, 1, 37, 500, 1_234, 3_100, 5_000, 7_777, 20_000, 123_456)
    for x, y in ((0, 0), (17, 5), (-90, 41), (300, -700))
]

compiled_functions: dict[str, Any] = {}


@overload(np.clip, strict=False)
def clip_a_number(a: Any, a_min: Any, a_max: Any) -> Any:
    """numba has np.clip for arrays only, but a rain function will use it on a number."""
    if isinstance(a, numba.types.Number):
        return lambda a, a_min, a_max: np.minimum(np.maximum(a, a_min), a_max)
    return None


def jit_with_helpers(value: Any, done: dict[Any, Any], names: Collection[str] = ()) -> Any:
    """Compile a plain function and those it calls, and copy the arrays they read.

    The originals are left alone. `names` are the attributes that may be read from a module.
    """
    if isinstance(value, np.ndarray):
        return value.copy()  # numba would go on reading a large one where it lies
    if isinstance(value, ModuleType) and not is_library(value.__name__):
        module = ModuleType(value.__name__)
        for name in vars(value).keys() & names:
            setattr(module, name, jit_with_helpers(vars(value)[name], done, {*names} - {name}))
        return module
    value = getattr(value, "py_func", value)
    if not isinstance(value, FunctionType) or is_library(value.__module__):
        return value
    if value not in done:
        names = {name for part in nested_code(value.__code__) for name in part.co_names}
        namespace = dict(value.__globals__)
        cells = tuple(CellType() for _ in value.__closure__ or ())
        defaults = tuple(jit_with_helpers(one, done) for one in value.__defaults__ or ())
        copy = FunctionType(value.__code__, namespace, None, defaults, cells)
        done[value] = numba.njit(boundscheck=True, no_cpython_wrapper=True)(copy)
        for name in names & namespace.keys():
            namespace[name] = jit_with_helpers(namespace[name], done, names)
        for cell, original in zip(cells, value.__closure__ or (), strict=True):
            cell.cell_contents = jit_with_helpers(original.cell_contents, done, names)
    return done[value]


def compile_guarded(function: RainFunction) -> Any:
    """A C function that gives NaN where `function` raises, since C would swallow the error."""
    inner = jit_with_helpers(function, {})

    def guarded(t: int, x: int, y: int) -> float:
        try:
            return float(inner(t, x, y))
        except Exception:
            return math.nan

    try:
        return numba.cfunc("float64(int64, int64, int64)")(guarded)
    except (numba.core.errors.NumbaError, numba.core.errors.UnsupportedBytecodeError) as error:
        raise ValueError(
            "numba cannot compile this rain function. It must take (t, x, y), return a number, "
            f"and use only numbers, arrays, math, numpy and other such functions.\n{error}"
        ) from None


def reads(function: FunctionType, which: slice) -> bool:
    """Whether a function uses any of some of its three arguments."""
    code = function.__code__
    if code.co_argcount < 3:  # it takes *args
        return True
    arguments = [step.argval for part in nested_code(code) for step in dis.get_instructions(part)]
    named = [name for one in arguments for name in (one if isinstance(one, tuple) else [one])]
    return any(name in named for name in code.co_varnames[which])


class CompiledRain:
    """A rain function as it was when given: later changes to what it reads have no effect."""

    def __init__(self, function: Any, expected: list[float | None] | None = None) -> None:
        self.function = getattr(function, "py_func", function)
        if not inspect.isfunction(self.function):
            raise ValueError(f"a rain function is a plain def or lambda, not {function!r}")
        key = fingerprint(self.function)
        if key not in compiled_functions:
            compiled_functions[key] = compile_guarded(self.function)
        self.at, self.address = compiled_functions[key].ctypes, compiled_functions[key].address
        self.varies_in_time = reads(self.function, slice(0, 1))
        self.varies_in_space = reads(self.function, slice(1, 3))
        self.pickled = serialize.dumps(self.function)  # lambdas too, with what they read now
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
    return CompiledRain(serialize.loads(function), samples)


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
