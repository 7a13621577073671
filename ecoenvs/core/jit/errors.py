"""Mistakes in a user's kernels, told in a few lines that point at the source."""

import difflib
import inspect
import linecache
import random
import re
import traceback
from collections.abc import Collection, Iterable, Iterator
from types import CodeType, FunctionType
from typing import Any

import numpy as np
from numba import types
from numba.core import callconv, cpu, ir
from numba.core.compiler_machinery import register_pass
from numba.extending import is_jitted

from ecoenvs.core.jit.cache import bytecode, digest
from ecoenvs.core.jit.lowering import RowType
from ecoenvs.core.jit.pipeline import KernelCompiler, KernelLower, KernelLowering

ALLOCATION = (
    "a kernel cannot create or copy an array, list or string, as arithmetic on a whole array "
    "would. Loop over the elements (even world.action is an array), and keep room in state() or "
    "take it from scratch(length, dtype)."
)
DRAWS = (
    "draw from world.rng or mind.rng with uniform, chance, integer or normal, "
    "as in uniform(world.rng)."
)
# What numba says, and what that means.
MEANINGS = {
    r"NRT required|Only accept returning of array": ALLOCATION,
    r"Untyped global name '(\w+)'.*<class 'function'>": (
        "{} is a plain function: put @kernel on it."
    ),
    r"Untyped global name '(\w+)'.*<class '(\S+)'>": (
        "kernels cannot use {}, a {}. They read numbers, tuples, arrays and other kernels."
    ),
    r"The use of a reflected (\w+).*? variable '(\w+)'": (
        "kernels cannot use {1}, a {0}: use a tuple or an array."
    ),
    r"Cannot cast \w+ to array": "this field is an array: assign to an element, as in reward[0].",
    r"Cannot cast (\w+) to (\w+)": "{} cannot be used as {}.",
    r"Cannot bind .*TypeError: (.*)\"": "this call does not fit the function: {}.",
    r"Unknown attribute 'draws'": "the first argument must be a random stream, such as world.rng.",
    r"attribute 'instance_type'|>>> scratch": (
        "scratch takes a constant length and a NumPy type, as in scratch(8, np.float64)."
    ),
    r"Unknown attribute '(\w+)' of type Module\(<module '(\S+)'": (
        "{1}.{0} is not a kernel, or anything else that numba can compile."
    ),
    r"cannot index array\(\w+, (\d)d, \w\) with (\d+) indices": (
        "an array with {} dimension(s) has {} indices."
    ),
    r">>> (?:static_)?[gs]etitem\((?:bool|u?int\d+|float\d+),": "a single number has no elements.",
    r">>> [gs]etitem\(array\([^)]*\), float": "an index must be a whole number: use int().",
    r">>> setitem\(array\(\w+, 1d, \w\), (?:Literal\[int\]\(-?\d+\)|u?int\d+), array": (
        "a whole array is assigned to one element."
    ),
    r">>> (.+)": "numba cannot compile {}.",
}
UNKNOWN_FIELD = (
    r"Unknown attribute '(?P<name>\w+)' of type (?P<row>Row_\w+)",
    r"Cannot resolve setattr: \((?P<row>Row_\w+)\)\.(?P<name>\w+)",
)

# Machine code names a place by its bytecode, so that moving a kernel does not compile it again.
sources: dict[str, CodeType] = {}


class ModelError(TypeError):
    """A kernel cannot be compiled as it is written."""


class KernelIndexError(IndexError):
    """Raised by machine code, with the key of a kernel's source and an offset in its bytecode."""

    def __str__(self) -> str:
        key, offset = self.args
        code = sources[key]
        line = next(line for start, end, line in code.co_lines() if start <= offset < end)
        return pointing_at(code, line, "an index is out of range.")


def is_users(function: Any) -> bool:
    """Whether a function was written outside this package."""
    return (function.__module__ or "").partition(".")[0] != "ecoenvs"


def note_source(function: Any) -> str:
    sources[key := digest(function.__module__, bytecode(function.__code__))] = function.__code__
    return key


def pointing_at(code: CodeType, line: int | None, problem: str) -> str:
    """A problem, and its place as a traceback would show it. With no line, that of the `def`."""
    linecache.checkcache(code.co_filename)
    if line is None:
        line = code.co_firstlineno
        while linecache.getline(code.co_filename, line).lstrip().startswith("@"):
            line += 1
    text = linecache.getline(code.co_filename, line).strip()
    place = f'File "{code.co_filename}", line {line}, in {code.co_name}'
    return f"{problem}\n  {place}\n    {text}".rstrip()


def require_kernel(role: str, value: Any) -> None:
    if isinstance(value, FunctionType) and is_users(value):
        problem = f"{value.__name__}, given as `{role}`, is a plain function: put @kernel on it."
        raise ModelError(pointing_at(value.__code__, None, problem))
    if inspect.isgeneratorfunction(getattr(value, "py_func", None)):
        problem = f"{value.__name__}, given as `{role}`, would never run: take out its `yield`."
        raise ModelError(pointing_at(value.__code__, None, problem))


def rows_among(kinds: Iterable[Any]) -> Iterator[RowType]:
    for kind in kinds:
        if isinstance(kind, RowType):
            yield kind
            yield from rows_among(kind.fields.values())


def locals_of(error: Exception) -> list[dict[str, Any]]:
    """The variables of the frames that an error has passed through, the innermost first."""
    return [frame.f_locals for frame, _ in traceback.walk_tb(error.__traceback__)][::-1]


def no_such_field(name: Any, fields: Collection[str]) -> str:
    if set(fields) == {"key", "draws"}:
        return f"a random stream has no '{name}': {DRAWS}"
    close = difflib.get_close_matches(str(name), fields, n=1)
    hint = f"Did you mean '{close[0]}'?" if close else f"There are: {', '.join(fields)}."
    return f"there is no field {name!r} here. {hint if fields else ''}".strip()


def meaning(error: Exception, arguments: Iterable[Any]) -> str:
    if isinstance(error, KeyError):  # numba does not explain a field that a record lacks
        for value in locals_of(error)[0].values():
            if isinstance(value, RowType | types.Record):
                return no_such_field(error.args[0], value.fields)
    said = re.sub(r"\x1b\[[\d;]*m", "", str(error))
    rows = {row.name: row.fields for row in rows_among(arguments)}
    for pattern in UNKNOWN_FIELD:
        found = re.search(pattern, said)
        if found and found["row"] in rows and found["name"] != "draws":
            if found["name"] in rows[found["row"]]:
                return f"the field '{found['name']}' cannot hold this value."
            return no_such_field(found["name"], rows[found["row"]])
    for pattern, words in MEANINGS.items():
        if found := re.search(pattern, said):
            return words.format(*found.groups())
    lines = [line for line in said.splitlines() if line.strip() and "mode pipeline" not in line]
    return (lines or [type(error).__name__])[0].partition(". Raised from")[0]


def explained(error: Exception, code: CodeType, arguments: Iterable[Any]) -> ModelError:
    """Why a kernel failed to compile. numba's own account is kept as `__context__`."""
    places = [getattr(error, "loc", ""), error]
    for variables in locals_of(error):  # for an error that numba did not expect
        at_work = (variables.get(name) for name in ("constraint", "inst", "stmt", "expr"))
        places += [getattr(one, "loc", "") for one in at_work]
    named = re.search(rf"{re.escape(code.co_filename)} \((\d+)", " ".join(map(str, places)))
    return ModelError(pointing_at(code, named and int(named[1]), meaning(error, arguments)))


def blamed(error: Exception, caller: FunctionType, arguments: Iterable[Any]) -> ModelError | None:
    """The same for a kernel of this package, if it failed where it calls one of the user's."""
    line = linecache.getline(
        caller.__code__.co_filename, (getattr(error, "loc", None) or ir.unknown_loc).line
    )
    for role in re.findall(r"(\w+)\(", line):
        callee: Any = caller.__globals__.get(role)
        if is_jitted(callee) and is_users(callee):
            if callee.__code__.co_filename in str(error) or not callee.nopython_signatures:
                return explained(error, callee.__code__, arguments)
            returned = callee.nopython_signatures[-1].return_type
            problem = f"{callee.__name__}, given as `{role}`, returns {returned} and not a number."
            return ModelError(pointing_at(callee.__code__, None, problem))
    return None


class PointingCalls(callconv.CPUCallConv):
    """Has each failed bounds check in one function say where it was."""

    def return_user_exc(
        self, builder: Any, exc: Any, exc_args: Any = None, *loc: Any, **place: Any
    ) -> None:
        lower = self.context.lower
        if builder is lower.builder and exc_args == ("index is out of bounds",):
            function, here = lower.func_ir.func_id.func, lower.loc.line
            offsets = (start for start, _, line in function.__code__.co_lines() if line == here)
            exc, exc_args = KernelIndexError, (note_source(function), next(offsets, 0))
        super().return_user_exc(builder, exc, exc_args, *loc, **place)


class PointingContext(cpu.CPUContext):
    call_conv = property(PointingCalls)


class CheckedLower(KernelLower):
    def init(self) -> None:
        super().init()
        self.context.__class__, self.context.lower = PointingContext, self  # on its own copy

    def lower_inst(self, inst: Any) -> None:
        try:
            if isinstance(inst, ir.SetAttr):
                self.refuse_truncation(inst)
            if isinstance(inst, ir.Assign) and getattr(inst.value, "op", None) == "getattr":
                self.refuse_other_generators(inst.value)
            super().lower_inst(inst)
        except Exception as error:
            code = self.func_ir.func_id.code
            raise ModelError(pointing_at(code, inst.loc.line, meaning(error, ()))) from None

    def refuse_other_generators(self, attribute: Any) -> None:
        if getattr(self.typeof(attribute.value.name), "pymod", None) in (random, np.random):
            raise TypeError(f"this generator ignores the seed: {DRAWS}")

    def refuse_truncation(self, inst: Any) -> None:
        row, value = self.typeof(inst.target.name), self.typeof(inst.value.name)
        if not isinstance(row, RowType) or row.is_constant:
            return
        if isinstance(row.fields[inst.attr], types.Integer) and isinstance(value, types.Float):
            raise TypeError(
                f"'{inst.attr}' holds whole numbers, so a fraction would be lost: "
                "declare it as 0.0, or use int()."
            )


@register_pass(mutates_CFG=True, analysis_only=False)
class CheckedLowering(KernelLowering):
    _name = "ecoenvs_checked_lowering"
    lowering_class = CheckedLower


class CheckedCompiler(KernelCompiler):
    lowering_pass = CheckedLowering
    left_out = ()
