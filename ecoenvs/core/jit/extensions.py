"""Finding the code that users have registered with numba, through `@overload` and the like.

A kernel never names such code: it calls a stub, an operator or a method, and numba looks it up.
"""

import functools
import os
import pickle
import sys
from collections.abc import Iterator
from pathlib import Path
from types import FunctionType
from typing import Any, NamedTuple

import numba
from numba.core import imputils
from numba.core.typing import templates

# Their functions are identified by name and version instead of being read.
LIBRARIES = {"numpy", "numba", "llvmlite"}
STANDARD_LIBRARY = str(Path(pickle.__file__).parent)
NUMBA = str(Path(numba.__file__).parent) + os.sep

TYPING, LOWERING = templates.builtin_registry, imputils.builtin_registry
REGISTRIES = (
    TYPING.functions,
    TYPING.attributes,
    LOWERING.functions,
    LOWERING.getattrs,
    LOWERING.setattrs,
    LOWERING.casts,
    LOWERING.constants,
)


class Extension(NamedTuple):
    template: Any  # where numba keeps what it has compiled from this, if anywhere
    source: tuple[Any, ...]  # its functions and options


def is_library(module: str | None) -> bool:
    """The file matters because a model of turtles may well be written in turtle.py."""
    package = (module or "").partition(".")[0]
    if package in sys.stdlib_module_names:
        file = getattr(sys.modules.get(package), "__file__", None)
        return file is None or file.startswith(STANDARD_LIBRARY)
    return package in LIBRARIES


def is_users(value: Any) -> bool:
    """True for a function or class from neither this package nor a library that it knows."""
    module = getattr(value, "__module__", "builtins") or ""
    if not module and isinstance(value, FunctionType):  # as some that numba generates have none
        return not value.__code__.co_filename.startswith(NUMBA)
    return module.partition(".")[0] != "ecoenvs" and not is_library(module)


def users_functions(values: Any) -> Iterator[FunctionType]:
    """The user's functions among some values, and inside numba's wrappers of them."""
    for value in values:
        value = value.__func__ if isinstance(value, staticmethod) else value
        if isinstance(value, FunctionType):
            cells = [cell for cell in value.__closure__ or () if cell != type(cell)()]
            inside = [value] if is_users(value) else [cell.cell_contents for cell in cells]
            yield from (one for one in inside if isinstance(one, FunctionType) and is_users(one))


@functools.cache
def index() -> tuple[dict[int | None, list[Extension]], list[int]]:
    """Extensions by the id of what they implement, and how far each registry has been read."""
    return {}, [0] * len(REGISTRIES)


def extensions_of(stub: Any) -> tuple[Extension, ...]:
    """What implements a user's function, or with None, an operator, method or library function."""
    found, read = index()
    for number, registry in enumerate(REGISTRIES):
        for entry in registry[read[number] :]:
            if isinstance(entry, tuple):  # an implementation, and what it implements
                template, key, parts, options = None, entry[1], entry[:1], repr(entry[-1:])
            else:
                template, key, parts = entry, getattr(entry, "key", None), vars(entry).values()
                options = repr([vars(entry).get(name) for name in ("_attr", "_jit_options")])
            if functions := tuple(users_functions(parts)):
                is_stub = is_users(key) and not isinstance(key, type) and callable(key)
                name = getattr(key, "__name__", None) or repr(key)
                extension = Extension(template, (name, options, *functions))
                found.setdefault(id(key) if is_stub else None, []).append(extension)
        read[number] = len(registry)
    return tuple(found.get(None if stub is None else id(stub), ()))
