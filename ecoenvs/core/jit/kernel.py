"""The one decorator that compiles rules, and the way generic code is bound to a model's rules."""

import functools
import inspect
import sys
from collections.abc import Callable
from types import FunctionType
from typing import Any, TypeVar, cast

import numba
from llvmlite.binding.newpassmanagers import FunctionPassManager, ModulePassManager, NewPassManager
from numba.core.compiler import Compiler
from numba.core.dispatcher import Dispatcher
from numba.core.errors import ForceLiteralArg
from numba.core.funcdesc import FunctionDescriptor
from numba.core.registry import CPUDispatcher
from numba.core.types.misc import unliteral
from numba.extending import is_jitted

from ecoenvs.core.jit import errors, plain_python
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

bound_kernels: dict[str, Kernel] = {}

# llvmlite hides this method behind one that does nothing, and so leaks a megabyte at each compile.
FunctionPassManager._dispose = ModulePassManager._dispose = NewPassManager._dispose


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


class OwnKernel(CPUDispatcher):
    """A kernel of this package. It indexes unchecked, and trusts Python to have validated."""

    pipeline = Compiler

    def __init__(self, py_func: Any, local_types: Any, options: dict[str, Any]) -> None:
        super().__init__(py_func, local_types, options, self.pipeline)
        self._cache = KernelCache(self)

    def get_call_template(self, args: Any, kws: Any) -> Any:
        # numba would compile a kernel afresh for each constant that it is called with.
        return super().get_call_template(tuple(map(unliteral, args)), kws)

    def compile(self, signature: Any) -> Any:
        try:
            return super().compile(signature)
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

    pipeline = errors.CheckedCompiler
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
