"""What lets compiled code hand work to other threads, with no Python and no GIL in between."""

import functools
import os
from typing import Any

import numba
from llvmlite import ir
from numba import types
from numba.core import callconv, cgutils
from numba.extending import intrinsic

from ecoenvs.core.jit.cache import is_settled, quick_fingerprint
from ecoenvs.core.jit.kernel import Kernel, large_kernel
from ecoenvs.core.jit.lowering import WORD, RowType

MOST_WORDS = 16  # of arguments: two for a row, and one for an integer
IN_PYTHON = 1  # an error in Python code that a kernel called, which stays with its thread

# Python's own locks, which are there on every system and do not need the GIL.
acquire_lock = types.ExternalFunction("PyThread_acquire_lock", types.intc(types.intp, types.intc))
release_lock = types.ExternalFunction("PyThread_release_lock", types.void(types.intp))
# Lets any thread that is waiting for this core have it, and otherwise returns at once.
offer_core = types.ExternalFunction(
    "SwitchToThread" if os.name == "nt" else "sched_yield", types.intc()
)


@functools.cache
def standing_alone(function: Any) -> Kernel:
    """The same kernel with machine code of its own, for Python and for `call_words` alike."""
    alone = large_kernel(function.py_func)
    if is_settled(function):
        vars(alone)["is_settled"] = True
    return alone


def address_of(large: Any, *examples: Any) -> int:
    """Where the code of a large kernel lies, for arguments like these rows and integers."""
    kinds = tuple(map(numba.typeof, examples))
    if not all(isinstance(kind, RowType) or kind == types.int64 for kind in kinds):
        raise TypeError(f"{large.__name__} must take only rows and integers, not {kinds}")
    if sum(1 + isinstance(kind, RowType) for kind in kinds) > MOST_WORDS:
        raise TypeError(f"{large.__name__} takes more than {MOST_WORDS} words of arguments")
    quick_fingerprint(large)
    large.get_call_template(kinds, {})
    result = large.overloads[kinds]
    return result.library.get_pointer_to_function(result.fndesc.mangled_name)


@intrinsic
def call_words(typing: Any, address: Any, words: Any) -> Any:
    """Call a kernel, which ignores any words beyond its own. Returns its result and its error.

    The error is 0, `IN_PYTHON`, or else one for `raise_again`.
    """
    pair = types.UniTuple(types.int64, 2)

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        data = context.make_array(words)(context, builder, arguments[1]).data
        values = [builder.load(builder.gep(data, [WORD(i)])) for i in range(MOST_WORDS)]
        kinds = [types.int64] * MOST_WORDS
        function_type = context.call_conv.get_function_type(types.int64, kinds)
        function = builder.inttoptr(arguments[0], function_type.as_pointer())
        status, result = context.call_conv.call_function(
            builder, function, types.int64, kinds, values
        )
        details = builder.ptrtoint(status.excinfoptr, WORD)
        error = builder.select(status.is_user_exc, details, builder.zext(status.is_error, WORD))
        return context.make_tuple(builder, pair, [result, error])

    return pair(types.int64, words), generate


@intrinsic
def raise_again(typing: Any, error: Any) -> Any:
    """Raise an error that `call_words` returned, in this thread or another."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        with builder.if_then(cgutils.is_not_null(builder, arguments[0])):
            details = builder.inttoptr(arguments[0], callconv.excinfo_ptr_t)
            status = context.call_conv._get_return_status(
                builder, callconv.RETCODE_USEREXC, details
            )
            context.call_conv.return_status_propagate(builder, status)

    return types.void(types.int64), generate


def atomic(operation: str) -> Any:
    """Makes `change(array, index, number)`, which returns what an int64 element was before."""

    @intrinsic
    def change(typing: Any, array: Any, index: Any, number: Any) -> Any:
        def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> ir.Value:
            data = context.make_array(array)(context, builder, arguments[0]).data
            element = builder.gep(data, [arguments[1]])
            return builder.atomic_rmw(operation, element, arguments[2], "seq_cst")

        return types.int64(array, types.int64, types.int64), generate

    return change


atomic_add, atomic_or, atomic_swap = map(atomic, ("add", "or", "xchg"))
