"""Calling large kernels where they lie, instead of compiling them again into every caller.

numba copies each callee into its caller and optimises the two together, so the world engine would
be compiled once for every function between it and the driver. Here a large kernel gives callers
nothing to copy, and they find its machine code by name. A caller's cache entry holds that code
too, so that the entry is whole by itself.
"""

from typing import Any

import llvmlite.binding as llvm

Needs = dict[str, Any]  # the machine code of large kernels by symbol, callees before callers

loaded: set[str] = set()


def needs_of(result: Any) -> Needs:
    """The large kernels that newly compiled code calls, directly or not."""

    def below(library: Any) -> Needs:
        if hasattr(library, "callers_need"):
            return library.callers_need
        callees = library._linking_libraries
        return {name: code for callee in callees for name, code in below(callee).items()}

    return below(result.library)


def offer(result: Any, needs: Needs, code: Any, is_inlined: bool) -> None:
    """Make a kernel ready to be called by others."""
    library = result.library
    library.callers_need = needs
    if not is_inlined and not library.has_dynamic_globals:
        library._shared_module = llvm.parse_assembly("")
        name, kind, (machine_code, _) = code
        alone = name, kind, (machine_code, library._shared_module.as_bitcode())
        library.callers_need = needs | {result.fndesc.mangled_name: alone}
        loaded.add(result.fndesc.mangled_name)


def load(needs: Needs, context: Any) -> None:
    for name, code in needs.items():
        if name not in loaded:
            context.codegen().unserialize_library(code)
            loaded.add(name)
