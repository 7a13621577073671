"""Making machine code only where it will run, and only once.

numba copies each callee into its caller and then optimises both and makes machine code of them, so
the world engine would be compiled once for every function between it and the driver. Here a
`kernel` stops at simplified LLVM code, for its callers to copy. A `large_kernel` gives them nothing
to copy, and they find its machine code by name. A caller's cache entry holds that code too, so that
the entry is whole by itself.
"""

from typing import Any, NamedTuple

import llvmlite.binding as llvm
from llvmlite.binding.newpassmanagers import FunctionPassManager, ModulePassManager, NewPassManager
from numba.core import environment
from numba.core.codegen import JITCodeLibrary, RuntimeLinker

# llvmlite hides this method behind one that does nothing, and so leaks a megabyte at each compile.
FunctionPassManager._dispose = ModulePassManager._dispose = NewPassManager._dispose

# How the names of numba's global variables begin.
ENVIRONMENT = "_ZN08NumbaEnv"  # the Python objects that a function uses, as `print` does
ADDRESSES = "numba.dynamic.globals", RuntimeLinker.PREFIX  # which only this process has

NOTHING = llvm.parse_assembly("").as_bitcode()


class MachineCode(NamedTuple):
    code: bytes
    environments: dict[str, list[Any]]


Needs = dict[str, MachineCode]  # by the symbols that each defines, callees before callers

loaded: dict[str, list[Any]] = {}  # likewise, with the environments that must be kept alive


class KernelLibrary(JITCodeLibrary):
    """The code of one kernel for one signature, or of the wrapper by which Python calls it."""

    def __init__(self, codegen: Any, name: str, is_inlined: bool) -> None:
        super().__init__(codegen, name)
        self.enable_object_caching()
        self.is_inlined = is_inlined
        self.needs: Needs = {}
        self.environments: list[Any] = []

    def _optimize_functions(self, module: Any) -> None:
        for function in defined_in(module):  # numba would set up passes for each declaration too
            builder = self._codegen._pass_builder()
            builder.getFunctionPassManager().run(function, builder)

    def finalize(self) -> None:
        module = self._final_module
        own = [one.name for one in defined_in(module) if one.linkage == llvm.Linkage.external]
        self.copy_callees(own)
        self.scan_variables()
        if self.needs_machine_code():
            self._optimize_final_module()
            self.scan_variables()
        is_copied = self.is_inlined or bool(self._dynamic_globals)
        if self.needs_machine_code():
            self.make_machine_code(" ".join(own))
            module = module.clone() if is_copied else llvm.parse_bitcode(NOTHING)
        for name in own if is_copied else ():
            module.get_function(name).linkage = llvm.Linkage.linkonce_odr
        self._shared_module, self._finalized = module, True

    def needs_machine_code(self) -> bool:
        """An environment is set up, and a recursive call is found, in machine code alone."""
        return not self.is_inlined or bool(self.environments or self._dynamic_globals)

    def copy_callees(self, own: list[str]) -> None:
        module, callees = self._final_module, dict.fromkeys(self._linking_libraries)
        for callee in callees:
            self._reload_init |= callee._reload_init
            self.needs |= needs_of(callee)
            if not isinstance(callee, KernelLibrary):
                module.link_in(callee._get_module_for_linking(), preserve=True)
        for function in defined_in(module):
            if function.name not in own:  # another process may give its name to other code
                function.linkage = llvm.Linkage.internal
        for callee in callees:
            if isinstance(callee, KernelLibrary):
                module.link_in(callee._get_module_for_linking(), preserve=True)

    def scan_variables(self) -> None:
        """Note the addresses and the environments that the code uses."""
        self.link_environments(llvm.Linkage.linkonce_odr)  # so that those unused are dropped
        passes = llvm.create_new_module_pass_manager()
        passes.add_global_dead_code_eliminate_pass()
        passes.run(self._final_module, self._codegen._pass_builder())
        self.link_environments(llvm.Linkage.common)
        names = [variable.name for variable in self._final_module.global_variables]
        self._dynamic_globals = [name for name in names if name.startswith(ADDRESSES)]
        self.environments = list(filter(None, map(environment.lookup_environment, names)))

    def link_environments(self, linkage: Any) -> None:
        for variable in self._final_module.global_variables:
            if variable.name.startswith(ENVIRONMENT):
                variable.linkage = linkage

    def make_machine_code(self, symbols: str) -> None:
        self._finalize_final_module()
        set_up(symbols, self.environments, self._codegen)
        if not self._dynamic_globals:
            constants = {one.env_name: list(one.consts) for one in self.environments}
            self.needs[symbols] = MachineCode(self._get_compiled_object(), constants)

    def get_pointer_to_function(self, name: str) -> int:
        return self._codegen._engine.get_function_address(name)

    def get_asm_str(self) -> str:
        """For an inlined kernel, what it would be on its own."""
        if not self.is_inlined:
            return super().get_asm_str()
        alone = JITCodeLibrary(self._codegen, self.name)
        alone._final_module = self._shared_module.clone()
        for function in defined_in(alone._final_module):
            function.linkage = llvm.Linkage.external
        alone._optimize_final_module()
        return alone.get_asm_str()

    def stored(self) -> tuple[Any, ...]:
        bitcode = self._shared_module.as_bitcode()
        return self.name, self.is_inlined, bitcode, self.needs, self._reload_init


def restored(
    codegen: Any, name: str, is_inlined: bool, bitcode: bytes, needs: Needs, starters: set[Any]
) -> KernelLibrary:
    """A library from what it gave to be `stored`, with all its machine code loaded."""
    for start in starters:
        start()
    for symbols, (code, environments) in needs.items():
        if symbols not in loaded:
            codegen.unserialize_library((symbols, "object", (code, NOTHING)))
            set_up(symbols, [restored_environment(*one) for one in environments.items()], codegen)
    library = KernelLibrary(codegen, name, is_inlined)
    library.needs, library._reload_init = needs, starters
    library._shared_module = llvm.parse_bitcode(bitcode)
    library._finalized = library._disable_inspection = True
    return library


def restored_environment(name: str, constants: list[Any]) -> Any:
    """It is given this module's globals, which kernels never look up, to spare an import."""
    found = environment._rebuild_env(__name__, constants, name)
    found.consts.extend(constants[len(found.consts) :])  # a wrapper may add to its kernel's
    return found


def set_up(symbols: str, environments: list[Any], codegen: Any) -> None:
    loaded[symbols] = environments
    for one in environments:
        codegen.set_env(one.env_name, one)


def defined_in(module: Any) -> list[Any]:
    return [function for function in module.functions if not function.is_declaration]


def needs_of(library: Any) -> Needs:
    """The machine code of kernels that a library calls, directly or not."""
    if isinstance(library, KernelLibrary):
        return library.needs
    callees = library._linking_libraries
    return {name: code for callee in callees for name, code in needs_of(callee).items()}
