"""The steps by which numba compiles a kernel, and the wrapper that lets Python call one."""

import contextlib
import functools
from collections.abc import Iterator
from typing import Any

from numba import types
from numba.core import compiler, ir, lowering, typed_passes, untyped_passes
from numba.core.compiler_machinery import register_pass
from numba.core.environment import Environment
from numba.core.types.functions import BaseFunction

from ecoenvs.core.jit.linking import KernelLibrary
from ecoenvs.core.jit.lowering import bytes_in

NUMERIC = types.Number, types.Boolean, types.Array, types.BaseTuple, types.SliceType


@contextlib.contextmanager
def remembering_operators() -> Iterator[None]:
    """numba tries dozens of templates for each `+` or `[]`, several times. Here it does so once."""
    resolve, known = BaseFunction.get_call_type, {}

    def get_call_type(function: Any, context: Any, args: Any, kws: Any) -> Any:
        is_operator = getattr(function.typing_key, "__module__", None) == "_operator"
        if kws or not is_operator or not all(isinstance(kind, NUMERIC) for kind in args):
            return resolve(function, context, args, kws)
        if (key := (function, context, *args)) not in known:
            known[key] = resolve(function, context, args, kws)
        return known[key]

    BaseFunction.get_call_type = get_call_type  # type: ignore[method-assign, assignment]
    try:
        yield
    finally:
        BaseFunction.get_call_type = resolve  # type: ignore[method-assign]


class KernelLower(lowering.Lower):
    def init(self) -> None:
        super().init()
        self.context.get_abi_sizeof = functools.partial(bytes_in, self.context.target_data)

    def lower_block(self, block: Any) -> None:
        # A kernel counts no references, so deleting a variable would only be code to take out.
        block.body = [statement for statement in block.body if not isinstance(statement, ir.Del)]
        super().lower_block(block)


@register_pass(mutates_CFG=True, analysis_only=False)
class KernelLowering(typed_passes.NativeLowering):
    """Lowers into a `KernelLibrary`, which also stands for the kernel in numba's tables."""

    _name = "ecoenvs_lowering"
    lowering_class = KernelLower

    def run_pass(self, state: Any) -> bool:
        context, name = state.targetctx, state.func_id.func_qualname
        library = state.library = KernelLibrary(context.codegen(), name, state.flags.forceinline)
        state.flags.no_compile = state.flags.no_cpython_wrapper = True
        super().run_pass(state)
        library.finalize()
        context.insert_user_function(library, state.cr.fndesc, [library])
        state.cr = state.cr._replace(cfunc=library)
        return True


class KernelCompiler(compiler.Compiler):
    lowering_pass = KernelLowering
    # For closures and for arithmetic on whole arrays, which this package's kernels do not have.
    left_out: tuple[Any, ...] = untyped_passes.InlineClosureLikes, typed_passes.NopythonRewrites

    def define_pipelines(self) -> list[Any]:
        (pipeline,) = super().define_pipelines()
        pipeline.passes = [
            (self.lowering_pass if step is typed_passes.NativeLowering else step, description)
            for step, description in pipeline.passes
            if step not in self.left_out
        ]
        pipeline.finalize()
        return [pipeline]


def wrapped(result: Any) -> Any:
    """A compiled kernel, with a library of machine code that takes and gives Python's objects."""
    function, environment = result.fndesc, Environment.from_fndesc(result.fndesc)
    context = result.target_context.subtarget(environment=environment, fndesc=function)
    library = KernelLibrary(context.codegen(), result.library.name, is_inlined=False)
    library.add_linking_library(result.library)
    with context.push_code_library(library):
        if isinstance(function.restype, types.Generator):
            resume = context.get_generator_desc(function.restype)
            context.create_cpython_wrapper(library, resume, environment, None, release_gil=True)
        context.create_cpython_wrapper(library, function, environment, None, release_gil=True)
    library.finalize()
    return result._replace(library=library)


def executable(result: Any) -> Any:
    """The Python function that calls a `wrapped` kernel."""
    environment = Environment.from_fndesc(result.fndesc)
    return result.target_context.get_executable(result.library, result.fndesc, environment)
