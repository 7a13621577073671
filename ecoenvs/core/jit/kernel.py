"""The one decorator that compiles rules, and the way generic code is bound to a model's rules."""

import contextlib
import functools
import gc
import inspect
import sys
from collections.abc import Callable, Iterator
from types import FunctionType
from typing import Any, TypeVar, cast

import numba
from numba.core import sigutils
from numba.core.compiler_lock import global_compiler_lock
from numba.core.dispatcher import Dispatcher
from numba.core.errors import ForceLiteralArg
from numba.core.funcdesc import FunctionDescriptor
from numba.core.registry import CPUDispatcher
from numba.core.types.misc import unliteral
from numba.core.typing import make_concrete_template
from numba.extending import is_jitted

from ecoenvs.core.jit import errors, pipeline, plain_python
from ecoenvs.core.jit.cache import (
    KernelCache,
    fingerprint,
    is_settled,
    quick_fingerprint,
    source_digest,
)
from ecoenvs.core.jit.errors import ModelError

Function = TypeVar("Function", bound=Callable[..., Any])
Kernel = Callable[..., Any]

PLAIN_PYTHON = bool(numba.config.DISABLE_JIT)
if PLAIN_PYTHON:
    plain_python.install()

# The compiler makes millions of objects, and Python would look through them all a dozen times.
RARE_COLLECTIONS = 20_000, 1000

bound_kernels: dict[str, Kernel] = {}
under_way: list[Kernel] = []  # the kernel that is being compiled, after those that call it


def module_of(descriptor: Any, imported: Any = FunctionDescriptor.lookup_module) -> Any:
    """numba would import it, and so wait for ever if its top level is waiting for this thread."""
    return sys.modules.get(descriptor.modname) or imported(descriptor)


FunctionDescriptor.lookup_module = module_of


def kernel(function: Function) -> Function:
    """Compile a function of numbers, arrays and state rows, on first use.

    Kernels release the GIL and cannot allocate: counting references to arrays would cost more
    than most rules do, so numba's runtime is switched off. They may index and take views of
    arrays, but not create, copy or return them. Outside this package their indices are checked.
    """
    return compiled(function, inline=True)


def large_kernel(function: Function) -> Function:
    """A `kernel` that is called rather than copied into its callers: for long or rare work."""
    return compiled(function, inline=False)


@contextlib.contextmanager
def compiling(dispatcher: Any) -> Iterator[None]:
    """What is done once for a kernel and all that it calls."""
    with global_compiler_lock, contextlib.ExitStack() as afterwards:
        if not under_way:
            fingerprint(dispatcher)
            afterwards.callback(gc.set_threshold, *gc.get_threshold())
            gc.set_threshold(*RARE_COLLECTIONS)
            afterwards.enter_context(pipeline.remembering_operators())
        under_way.append(dispatcher)
        afterwards.callback(under_way.pop)
        yield


class OwnKernel(CPUDispatcher):
    """A kernel of this package. It indexes unchecked, and trusts Python to have validated.

    Its `overloads` are for other kernels to call, and its `entry_points` for Python.
    """

    compiler = pipeline.KernelCompiler

    def __init__(self, py_func: Any, local_types: Any, options: dict[str, Any]) -> None:
        super().__init__(py_func, local_types, options, self.compiler)
        self._cache = KernelCache(self)
        self.entry_points: dict[tuple[Any, ...], Kernel] = {}

    def _reset_overloads(self) -> None:
        super()._reset_overloads()
        self.entry_points.clear()

    def add_overload(self, result: Any) -> None:
        self.overloads[tuple(result.signature.args)] = result

    def get_call_template(self, args: Any, kws: Any) -> Any:
        # numba would compile a kernel afresh for each constant that it is called with.
        python_signature, args = self.fold_argument_types(tuple(map(unliteral, args)), kws)
        if tuple(args) not in self.overloads:
            with compiling(self):
                self.compile_for_kernels(tuple(args))
        name = self.py_func.__name__
        template = make_concrete_template(f"CallTemplate({name})", name, self.nopython_signatures)
        return template, python_signature, args, {}

    def compile(self, signature: Any) -> Kernel:
        """For Python to call."""
        args = tuple(sigutils.normalize_signature(signature)[0])
        with global_compiler_lock:
            if args not in self.entry_points:
                with compiling(self):
                    self.entry_points[args] = pipeline.executable(self.wrapped(args))
                self._insert([kind._code for kind in args], self.entry_points[args], False)
            return self.entry_points[args]

    def wrapped(self, args: tuple[Any, ...]) -> Any:
        cache = KernelCache(self, ".python")
        if result := cache.load_overload(args, self.targetctx):
            self._cache_hits[args] += 1
        else:
            self.compile_for_kernels(args)
            result = pipeline.wrapped(self.overloads[args])
            cache.save_overload(args, result)
        return result

    def compile_for_kernels(self, signature: Any) -> None:
        try:
            super().compile(signature)
        except ModelError as error:  # in a kernel that this one calls: hide the compiler's frames
            raise error.with_traceback(None) from None
        except ForceLiteralArg:
            raise
        except Exception as error:
            if (mistake := self.explain(error, signature)) is None:
                raise
            raise mistake from None

    def explain(self, error: Exception, signature: Any) -> ModelError | None:
        return errors.blamed(error, self.py_func, signature)


class UsersKernel(OwnKernel):
    """A kernel written anywhere else. Its indices are checked, and its mistakes explained."""

    compiler = errors.CheckedCompiler
    compiled_by = (source_digest(errors),)

    def __init__(self, py_func: Any, local_types: Any, options: dict[str, Any]) -> None:
        super().__init__(py_func, local_types, options)
        errors.note_source(py_func)

    def __call__(self, *arguments: Any, **keywords: Any) -> Any:
        fingerprint(self)  # which drops its code if anything that it uses has been redefined
        return super().__call__(*arguments, **keywords)

    def get_call_template(self, args: Any, kws: Any) -> Any:
        try:
            inspect.signature(self.py_func).bind(*args, **kws)
        except TypeError as error:
            problem = f"{self.__name__} is called with {len(args) + len(kws)} argument(s): {error}."
            raise ModelError(errors.pointing_at(self.__code__, None, problem)) from None
        return super().get_call_template(args, kws)

    def explain(self, error: Exception, signature: Any) -> ModelError:
        return errors.explained(error, self.__code__, signature)


def compiled(function: Function, inline: bool) -> Function:
    if PLAIN_PYTHON:
        vars(function)["py_func"] = function
        return function
    is_users = errors.is_users(function)
    options = {"nogil": True, "_nrt": False, "error_model": "numpy", "no_cfunc_wrapper": True}
    options |= {"nopython": True, "forceinline": inline, "boundscheck": is_users or None}
    return cast(Function, (UsersKernel if is_users else OwnKernel)(function, {}, options))


def bind(generic: Kernel, **values: Any) -> Kernel:
    """A kernel like `generic`, in which each global named here has the given value.

    This is how code that is written once comes to call one model's or one policy's kernels.
    """
    if PLAIN_PYTHON:
        return kernel(with_globals(generic, values))
    parts = generic, *values.values()
    if all(is_settled(one) if is_jitted(one) else type(one) in (bool, int, str) for one in parts):
        return bind_for_good(generic, **values)
    for role, value in values.items():
        errors.require_kernel(role, value)
    return bind_afresh(generic, values)


@functools.lru_cache(maxsize=None, typed=True)
def bind_for_good(generic: Kernel, **values: Any) -> Kernel:
    """Nothing in these can be redefined, so they need no looking through a second time."""
    bound = bind_afresh(generic, values)
    vars(bound)["is_settled"] = True
    return bound


def with_globals(generic: Kernel, values: dict[str, Any]) -> FunctionType:
    source = cast(Dispatcher, generic).py_func
    namespace = {**source.__globals__, **values}
    return FunctionType(source.__code__, namespace, None, source.__defaults__, source.__closure__)


def bind_afresh(generic: Kernel, values: dict[str, Any]) -> Kernel:
    copy = with_globals(generic, values)
    key = quick_fingerprint(copy)
    # One that was made from the same sources will do, unless those have since been redefined.
    if key not in bound_kernels or quick_fingerprint(cast(Any, bound_kernels[key]).py_func) != key:
        bound_kernels[key] = kernel(copy)
    return bound_kernels[key]


def entry_point(function: Kernel, *examples: Any) -> Kernel:
    """The machine code of a kernel, to be called without dispatch.

    It checks no types: call it only with arguments of exactly the types of `examples`.
    """
    if PLAIN_PYTHON:
        return function
    quick_fingerprint(function)
    types = tuple(numba.typeof(example) for example in examples)
    return cast(Kernel, cast(Dispatcher, function).compile(types))


def unbound(*arguments: Any) -> Any:
    """Holds the place of a kernel that `bind` will supply."""
    raise NotImplementedError("bind() supplies this kernel")
