"""The kernel cache never serves stale code, and is never needed."""

import os
import time

import numpy as np
import pytest
from new_processes import run_script

from ecoenvs.core.jit.errors import ModelError
from ecoenvs.core.jit.kernel import bind, entry_point, kernel, unbound
from ecoenvs.core.state import Constant, State

CALLER = """
import inner
from ecoenvs.core.jit.kernel import kernel

@kernel
def outer(x):
    return inner.scaled(x) + 1

print(outer(10), outer._cache_hits.total())
"""
INNER = """
from ecoenvs.core.jit.kernel import {decorator}

FACTOR = {factor}

@{decorator}
def scaled(x):
    return x {operator} FACTOR
"""


def run(folder, cache, decorator="kernel", factor=2, operator="*"):
    (folder / "inner.py").write_text(
        INNER.format(decorator=decorator, factor=factor, operator=operator)
    )
    return run_script(folder, cache, CALLER)


@pytest.mark.parametrize("decorator", ["kernel", "large_kernel"])
def test_editing_a_constant_or_callee_in_another_file_recompiles(tmp_path, decorator):
    first, notice = run(tmp_path, tmp_path, decorator)
    assert first == ["21", "0"] and notice.count("\n") == 1 and "compiling" in notice
    assert run(tmp_path, tmp_path, decorator) == (["21", "1"], "")
    assert run(tmp_path, tmp_path, decorator, factor=3)[0] == ["31", "0"]
    assert run(tmp_path, tmp_path, decorator, operator="+")[0] == ["13", "0"]


def test_a_damaged_or_unwritable_cache_only_costs_time(tmp_path):
    run(tmp_path, tmp_path)
    for entry in (tmp_path / "ecoenvs").iterdir():
        entry.write_bytes(entry.read_bytes()[:100])
    assert run(tmp_path, tmp_path)[0] == ["21", "0"]
    assert run(tmp_path, tmp_path / "caller.py" / "cache")[0] == ["21", "0"]


def test_an_entry_with_a_hole_in_it_is_compiled_again(tmp_path):
    run(tmp_path, tmp_path)
    for entry in (tmp_path / "ecoenvs").iterdir():
        data = entry.read_bytes()
        start = data.index(b"\x7fELF") + 64 if b"\x7fELF" in data else len(data) // 4
        entry.write_bytes(data[:start] + bytes(512) + data[start + 512 :])
    assert run(tmp_path, tmp_path)[0] == ["21", "0"]
    assert run(tmp_path, tmp_path)[0] == ["21", "1"]


def test_entries_that_are_long_unused_or_too_many_are_deleted(tmp_path):
    folder = tmp_path / "ecoenvs"
    run(tmp_path, tmp_path)
    ages = dict.fromkeys([entry.name for entry in folder.glob("outer*.python.nbc")], 100)
    ages |= {"unused.nbc": 100, "notes.txt": 100, "older.nbc": 2, "newer.nbc": 1}
    for name, days in ages.items():
        with (folder / name).open("ab") as file:
            if days < 100:
                file.truncate(600_000_000)
        os.utime(folder / name, (time.time() - days * 24 * 3600,) * 2)
    run(tmp_path, tmp_path)  # which uses the first entry
    run(tmp_path, tmp_path, factor=3)  # and this adds some
    left = {entry.name for entry in folder.iterdir()}
    assert ages.keys() - left == {"unused.nbc", "older.nbc"}


def test_a_kernel_of_this_package_can_move_without_being_compiled_again(tmp_path):
    script = """
import sys, types
from ecoenvs.core.jit.kernel import kernel
module = sys.modules["{0}"] = types.ModuleType("{0}")
exec("def double(x): return 2 * x", vars(module))
double = kernel(module.double)
print(double(4), double._cache_hits.total())
"""
    assert run_script(tmp_path, tmp_path, script.format("ecoenvs.here"))[0] == ["8", "0"]
    assert run_script(tmp_path, tmp_path, script.format("ecoenvs.there"))[0] == ["8", "1"]


# Ways to reach code that a kernel does not name. Each multiplies by FACTOR.
EXTENSIONS = {
    "stub(x)": """
def stub(x): ...
@overload(stub)
def implement(x):
    return lambda x: x * FACTOR
""",
    "configured(x)": """
class Settings:
    factor = FACTOR
def configured(x): ...
@overload(configured)
def implement(x):
    factor = Settings.factor
    return lambda x: x * factor
""",
    "jitable(x)": """
@register_jitable
def jitable(x): return x * FACTOR
""",
    "lowered(x)": """
def lowered(x): ...
type_callable(lowered)(lambda context: lambda x: x)
@lower_builtin(lowered, types.int64)
def lower(context, builder, signature, arguments):
    return builder.mul(arguments[0], arguments[0].type(FACTOR))
""",
    "callback(x)": """
@cfunc("int64(int64)")
def callback(x): return x * FACTOR
""",
    "ufunc(x)": """
@vectorize(["int64(int64)"])
def ufunc(x): return x * FACTOR
""",
    "through_a_class(x)": """
@jitclass([("x", types.int64)])
class Scaler:
    def __init__(self, x): self.x = x
    def scaled(self): return self.x * FACTOR
@njit(_nrt=True)
def through_a_class(x): return Scaler(x).scaled()
""",
    "x.scaled()": """
@overload_method(types.Integer, "scaled")
def method(x):
    return lambda x: x * FACTOR
""",
    "x.multiple": """
@overload_attribute(types.Integer, "multiple")
def attribute(x):
    return lambda x: x * FACTOR
""",
    "x[0]": """
@overload(operator.getitem)
def item(x, index):
    if isinstance(x, types.Integer):
        return lambda x, index: x * FACTOR
""",
}
PRELUDE = """
import operator
from numba import cfunc, njit, types, vectorize
from numba.experimental import jitclass
from numba.extending import *
from ecoenvs.core.jit.kernel import kernel
"""


def test_editing_what_is_registered_with_numba_recompiles(tmp_path):
    """Each kernel is called before the next extension exists, so that it depends on its own."""

    def results(factor):
        script = PRELUDE + f"FACTOR = {factor}\n"
        for call, source in EXTENSIONS.items():
            script += f"{source}print(kernel(lambda x: {call})(10))\n"
        return run_script(tmp_path, tmp_path, script)[0]

    assert results(2) == ["20"] * len(EXTENSIONS)
    assert results(3) == ["30"] * len(EXTENSIONS)


@pytest.mark.parametrize("call", ["stub(x)", "jitable(x)", "x.scaled()"])
def test_an_overload_follows_its_constants_in_a_notebook_and_is_still_cached(tmp_path, call):
    script = f"""{PRELUDE}{EXTENSIONS[call]}
step = kernel(lambda x: {call})
for FACTOR in (2, 3, 2):
    print(step(10))
print(step._cache_hits.total())
"""
    assert run_script(tmp_path, tmp_path, script)[0] == ["20", "30", "20", "1"]
    assert run_script(tmp_path, tmp_path, script)[0] == ["20", "30", "20", "3"]


def test_a_kernel_that_reads_enums_and_named_tuples_is_cached(tmp_path):
    script = """
import enum, typing
from ecoenvs.core.jit.kernel import kernel
class Diet(enum.Enum):
    SEEDS = {}
class Prices(typing.NamedTuple):
    seeds: int
PRICES = Prices(5)
cost = kernel(lambda: Diet.SEEDS.value * PRICES.seeds + Prices(1).seeds)
print(cost(), cost._cache_hits.total())
"""
    runs = [run_script(tmp_path, tmp_path, script.format(seeds))[0] for seeds in (2, 2, 3)]
    assert runs == [["11", "0"], ["11", "1"], ["16", "0"]]


rule = unbound


@kernel
def generic(x):
    return rule(x)


def test_redefining_a_helper_as_in_a_notebook_takes_effect():
    notebook = {"kernel": kernel, "__name__": "__main__"}
    exec("@kernel\ndef helper(x): return x + 1\n@kernel\ndef step(x): return helper(x)", notebook)
    results = []
    for change in (
        "",
        "@kernel\ndef helper(x): return x + 2",
        "@kernel\ndef helper(x): return x + 1",
    ):
        exec(change, notebook)
        results.append(entry_point(bind(generic, rule=notebook["step"]), 0)(0))
    assert results == [1, 2, 1]


def test_kernels_count_no_references_and_so_cannot_allocate():
    @kernel
    def allocates():
        return np.zeros(3).sum()

    with pytest.raises(ModelError, match="cannot create or copy"):
        allocates()


def test_a_kernel_cannot_change_a_parameter():
    @kernel
    def cheat(world):
        world.params.cost = 0

    with pytest.raises(ModelError, match="'cost' is a parameter"):
        cheat(State({"params": Constant(cost=1)}, 1).row())


def test_a_field_may_share_its_name_with_a_kernel(tmp_path):
    script = """
from ecoenvs import kit
from ecoenvs.core.state import State

@kit.kernel
def helper(world):
    return world.step + 1

@kit.kernel
def step(world):
    return helper(world)

print(step(State({"step": 4}, 1).row()))
"""
    assert run_script(tmp_path, tmp_path, script)[0] == ["5"]


def test_every_kernel_of_this_package_has_the_same_fingerprint_in_another_process(tmp_path):
    """Or it would be compiled at every start, as if it read something known by its address."""
    script = """
import gc
from ecoenvs.core.jit.cache import quick_fingerprint
from ecoenvs.core.jit.kernel import OwnKernel
from ecoenvs.core.registry import ENTRIES, build_model
import ecoenvs.evolution.evaluate.births, ecoenvs.training.trainer
rules = [build_model(name).driven_rules() for name in ENTRIES]
for one in [one for one in gc.get_objects() if type(one) is OwnKernel]:
    print(f"{one.__name__}:{quick_fingerprint(one)}")
"""
    first, second = (set(run_script(tmp_path, tmp_path, script)[0]) for _ in range(2))
    assert len(first) > 500 and first == second
