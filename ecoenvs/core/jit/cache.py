"""A disk cache for compiled kernels that cannot serve stale code.

numba's own cache watches only the file that defines a function. This one names each entry after
everything that the function can reach: its bytecode, the constants it reads and the kernels it
calls, in whichever file or notebook cell they were written.
"""

import contextlib
import dis
import functools
import hashlib
import inspect
import os
import pickle
import sys
import time
from collections.abc import Iterator
from pathlib import Path
from types import CodeType, DynamicClassAttribute, FunctionType, ModuleType
from typing import Any

import numba
import numpy as np
from numba.core import caching, compiler, serialize, sigutils
from numba.core.ccallback import CFunc
from numba.extending import is_jitted
from numba.misc.appdirs import AppDirs
from numba.np.ufunc.dufunc import DUFunc
from numba.np.ufunc.gufunc import GUFunc

from ecoenvs.core.jit import linking, lowering, pipeline
from ecoenvs.core.jit.extensions import Extension, extensions_of, is_library, is_users

LARGEST_CACHE = 1_000_000_000  # bytes
LONGEST_UNUSED = 90 * 24 * 3600  # seconds
CHECKSUM_BYTES = 32
# Marks among the ids that `fingerprint` has seen: this package has not changed, the hash of the
# extensions that any user's code may reach, and that compiled code is to be left alone.
SETTLED, EXTENDED, READ_ONLY = range(3)


def directory() -> Path:
    """Where compiled kernels are kept. It is always safe to delete."""
    chosen = os.environ.get("NUMBA_CACHE_DIR")
    return Path(chosen, "ecoenvs") if chosen else Path(AppDirs("ecoenvs", False).user_cache_dir)


def digest(*parts: object) -> str:
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:24]


def fingerprint(value: Any, seen: dict[int, str] | None = None) -> str:
    """A hash that changes whenever code compiled against `value` could."""
    seen = {} if seen is None else seen
    if is_jitted(value):
        if SETTLED in seen and is_settled(value) and "compiled_from" in vars(value):
            return value.compiled_from
        is_recursive = seen.get(id(value.py_func)) == value.py_func.__name__
        options = sorted(value.targetoptions.items()), value.locals
        fixed_signatures = () if value._can_compile else value.nopython_signatures
        compiler = getattr(value, "compiled_by", ())
        result = digest(fingerprint(value.py_func, seen), options, fixed_signatures, *compiler)
        if not is_recursive and READ_ONLY not in seen:
            forget_unless(value, result)
        return result
    if isinstance(value, FunctionType) and not is_library(value.__module__):
        if id(value) not in seen:
            seen[id(value)] = value.__name__  # what a recursive call will find
            reads = [(name, fingerprint(read, seen)) for name, read in values_read(value)]
            # Our own functions may move to another module without being compiled again.
            outside = (value.__module__, extended(value, seen)) if is_users(value) else ()
            seen[id(value)] = digest(bytecode(value.__code__), reads, *outside)
            if outside and READ_ONLY not in seen:
                forget_overloads_unless(extensions_of(value), seen[id(value)])
        return seen[id(value)]
    if isinstance(value, Extension):
        return fingerprint(value.source, seen)
    if isinstance(value, tuple | list):
        return digest(getattr(value, "_fields", ()), [fingerprint(part, seen) for part in value])
    if isinstance(value, np.ndarray):
        return digest(value.dtype, value.shape, hashlib.sha256(value.tobytes()).digest())
    if isinstance(value, ModuleType):  # `values_read` looks inside any that is not a library
        return value.__name__ if is_library(value.__name__) else "module"
    if isinstance(value, FunctionType):
        return f"{value.__module__}.{value.__name__}"
    return repr(value) if (parts := parts_of(value)) is None else fingerprint(parts, seen)


def parts_of(value: Any) -> tuple[Any, ...] | None:
    """What is compiled in from a container, a class, or another of numba's kinds of function."""
    if isinstance(value, dict):
        return tuple(value.items())
    if isinstance(value, numba.core.extending._Intrinsic):
        return value._defn, value._prefer_literal
    if isinstance(value, functools._lru_cache_wrapper):
        return (value.__wrapped__,)
    if isinstance(value, DUFunc):
        return value._dispatcher.py_func, value.targetoptions, value._frozen and value.types
    if isinstance(value, GUFunc):
        return value.gufunc_builder.py_func, value.signature, value.is_dynamic or value.types
    if isinstance(value, CFunc):
        return inspect.unwrap(value), value.address
    if not isinstance(value, type):
        return None
    if jitclass := getattr(value, "class_type", None):
        return (
            jitclass.struct,
            jitclass.jit_methods,
            jitclass.jit_static_methods,
            jitclass.jit_props,
        )
    members = tuple(getattr(value, "__members__", {}).values())  # of an enum
    return repr(value), members, getattr(value, "_fields", ()), getattr(value, "_field_defaults", 0)


def extended(function: FunctionType, seen: dict[int, str]) -> str:
    """A hash of what numba may compile in place of a user's function, or of anything in it."""
    if EXTENDED not in seen:
        general = extensions_of(None)
        seen[EXTENDED] = fingerprint(general, {EXTENDED: "", READ_ONLY: ""})
        forget_overloads_unless(general, seen[EXTENDED])
        fingerprint(general, {EXTENDED: seen[EXTENDED]})  # which does the same for what they call
    return digest(seen[EXTENDED], fingerprint(extensions_of(function), seen))


def quick_fingerprint(value: Any) -> str:
    """For choosing among code in memory. It trusts that this package has not changed since."""
    return fingerprint(value, {SETTLED: ""})


def is_settled(dispatcher: Any) -> bool:
    """True for a kernel of this package as it was written, or bound only to others of those."""
    if "is_settled" in vars(dispatcher):
        return True
    function = dispatcher.py_func
    name = function.__module__ or ""
    return (
        name.startswith("ecoenvs.")
        and function.__globals__ is vars(sys.modules[name])
        and not function.__closure__
    )


def forget_unless(dispatcher: Any, current: str) -> None:
    """Drop what is held in memory, failures too, if something it used has since been redefined."""
    if current != vars(dispatcher).get("compiled_from"):
        dispatcher.compiled_from = current
        dispatcher._compiler._failed_cache.clear()
        if isinstance(dispatcher._cache, KernelCache):
            dispatcher._reset_overloads()
        else:  # plain numba, which may have fixed signatures and a stale cache of its own
            dispatcher.recompile()


def forget_overloads_unless(extensions: tuple[Extension, ...], current: str) -> None:
    """The same for `@overload`, whose compiled code numba keeps apart."""
    for template, _ in extensions:
        if hasattr(template, "_impl_cache") and current != vars(template).get("compiled_from"):
            template.compiled_from = current
            template._impl_cache.clear()


def nested_code(code: CodeType) -> Iterator[CodeType]:
    yield code
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from nested_code(constant)


@functools.cache
def bytecode(code: CodeType) -> list[tuple[object, ...]]:
    """What a function does, apart from where in a file it stands."""
    return [
        (
            part.co_name,
            part.co_code,
            part.co_names,
            part.co_varnames,
            part.co_freevars,
            [constant for constant in part.co_consts if not isinstance(constant, CodeType)],
        )
        for part in nested_code(code)
    ]


@functools.cache
def names_in(code: CodeType) -> tuple[list[str], list[str]]:
    """All that it uses, and those that it loads as globals and not as attributes."""
    names = {name for part in nested_code(code) for name in part.co_names}
    loads = (one for part in nested_code(code) for one in dis.get_instructions(part))
    return sorted(names), sorted({one.argval for one in loads if one.opname == "LOAD_GLOBAL"})


def values_read(function: FunctionType) -> Iterator[tuple[str, Any]]:
    """The defaults, enclosed variables, globals and attributes that a function names."""
    code = function.__code__
    yield "defaults", (function.__defaults__, function.__kwdefaults__)
    names, loaded = names_in(code)
    cells = zip(code.co_freevars, function.__closure__ or (), strict=True)
    found = [(name, cell.cell_contents) for name, cell in cells]
    found += [(name, function.__globals__[name]) for name in loaded if name in function.__globals__]
    searched = set()
    for name, value in found:  # grows as modules and the user's objects are met
        yield name, value
        is_module = isinstance(value, ModuleType) and not is_library(value.__name__)
        is_object = is_users(value) and not hasattr(value, "__code__")  # which an overload can read
        if (is_module or is_object) and id(value) not in searched:
            searched.add(id(value))
            found += attributes_of(value, names)


def attributes_of(owner: Any, names: list[str]) -> Iterator[tuple[str, Any]]:
    """Those that it has of some names, with a method or a property as its function."""
    for name in names:
        is_exported = isinstance(owner, ModuleType) and name in vars(owner).get("__all__", ())
        value = getattr(owner, name) if is_exported else inspect.getattr_static(owner, name, None)
        if isinstance(value, staticmethod | classmethod):
            value = value.__func__
        elif isinstance(value, property | DynamicClassAttribute):
            value = value.fget
        if value is not None:
            yield name, value


def source_digest(module: ModuleType) -> str:
    """Its name counts too, because machine code finds classes by the name of their module."""
    return digest(module.__name__, Path(inspect.getfile(module)).read_bytes())


@functools.cache
def toolchain() -> str:
    """Everything outside a kernel's own reach that decides its machine code."""
    config = numba.config
    ours = [source_digest(module) for module in (lowering, linking, pipeline)]
    versions = sys.version, numba.__version__, np.__version__
    return digest(versions, config.BOUNDSCHECK, config.OPT, config.LOOP_VECTORIZE, ours)


@functools.cache
def announce_compiling() -> None:
    print("ecoenvs: compiling for this machine; later runs reuse the result.", file=sys.stderr)


def checksum(path: Path, contents: bytes) -> bytes:
    return hashlib.sha256(path.name.encode() + contents).digest()


def read_entry(path: Path) -> Any:
    data = path.read_bytes()
    expected, contents = data[:CHECKSUM_BYTES], data[CHECKSUM_BYTES:]
    if checksum(path, contents) != expected:
        raise pickle.UnpicklingError(f"{path} is damaged")
    with contextlib.suppress(OSError):
        os.utime(path)  # so that `prune` knows that it is in use
    return pickle.loads(contents)


def write_entry(path: Path, entry: Any) -> None:
    """It does not wait for the disk: the checksum shows up an entry that is half written."""
    contents = serialize.dumps(entry)
    with contextlib.suppress(OSError):
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(checksum(path, contents) + contents)
        prune(path.parent)


@functools.cache
def prune(folder: Path) -> None:
    """Once in a process, delete entries that are long unused, and the oldest of too many."""
    entries = []
    for path in folder.glob("*.nbc"):
        with contextlib.suppress(FileNotFoundError):  # another process was sooner
            status = path.stat()
            entries.append((status.st_mtime, status.st_size, path))
    total = 0
    for last_used, size, path in sorted(entries, reverse=True):
        total += size
        if total > LARGEST_CACHE or time.time() - last_used > LONGEST_UNUSED:
            path.unlink(missing_ok=True)


class KernelCache(caching.NullCache):
    """Stands in for the cache of one numba dispatcher. Its `suffix` tells kinds of entry apart."""

    def __init__(self, dispatcher: Any, suffix: str = "") -> None:
        self.dispatcher, self.suffix = dispatcher, suffix

    def name(self, signature: Any, context: Any) -> str:
        """It relies on a full `fingerprint` of the outermost kernel that is being compiled."""
        arguments = [repr(argument) for argument in sigutils.normalize_signature(signature)[0]]
        processor = context.codegen().magic_tuple()
        key = digest(quick_fingerprint(self.dispatcher), arguments, toolchain(), processor)
        return f"{self.dispatcher.py_func.__name__.strip('<>')}_{key}"

    def path(self, name: str) -> Path:
        return directory() / f"{name}{self.suffix}.nbc"

    def load_overload(self, signature: Any, context: Any) -> Any:
        # numba links functions by qualified name, so different code must never share one.
        name = self.dispatcher.py_func.__qualname__ = self.name(signature, context)
        context.refresh()
        try:
            function, typed, stored = read_entry(self.path(name))
        except (OSError, ImportError, AttributeError, pickle.UnpicklingError):
            announce_compiling()
            return None
        library = linking.restored(context.codegen(), *stored)
        return compiler.compile_result(
            typing_context=context.typing_context,
            target_context=context,
            entry_point=library,
            library=library,
            fndesc=function,
            signature=typed,
            objectmode=False,
            lifted=(),
        )

    def save_overload(self, signature: Any, result: Any) -> None:
        function, library = result.fndesc, result.library
        function.typemap = function.calltypes = None  # large, and needed no longer
        is_generator = inspect.isgeneratorfunction(self.dispatcher.py_func)
        # Only this process has those addresses, or knows how to resume a generator.
        if not library.has_dynamic_globals and not is_generator:
            entry = function, result.signature, library.stored()
            write_entry(self.path(self.name(signature, result.target_context)), entry)
