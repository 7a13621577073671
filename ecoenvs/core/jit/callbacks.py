"""Compiling a user's plain function of (t, x, y), so that kernels can call it by its address."""

import dis
import math
from collections.abc import Collection
from types import CellType, FunctionType, ModuleType
from typing import Any

import numba
import numpy as np
from numba.core import errors, serialize
from numba.extending import overload

from ecoenvs.core.jit.cache import nested_code
from ecoenvs.core.jit.extensions import is_library

COMPILE_ERRORS = errors.NumbaError, errors.UnsupportedBytecodeError
pickle_by_value = serialize.dumps  # lambdas too, with what they read now


@overload(np.clip, strict=False)
def clip_a_number(a: Any, a_min: Any, a_max: Any) -> Any:
    """numba has np.clip for arrays only, but a user's function will use it on a number."""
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


def compile_guarded(function: FunctionType) -> Any:
    """A C function that gives NaN where `function` raises, since C would swallow the error."""
    inner = jit_with_helpers(function, {})

    def guarded(t: int, x: int, y: int) -> float:
        try:
            return float(inner(t, x, y))
        except Exception:
            return math.nan

    return numba.cfunc("float64(int64, int64, int64)")(guarded)


def reads(function: FunctionType, which: slice) -> bool:
    """Whether a function uses any of some of its three arguments."""
    code = function.__code__
    if code.co_argcount < 3:  # it takes *args
        return True
    arguments = [step.argval for part in nested_code(code) for step in dis.get_instructions(part)]
    named = [name for one in arguments for name in (one if isinstance(one, tuple) else [one])]
    return any(name in named for name in code.co_varnames[which])
