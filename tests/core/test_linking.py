"""Kernels call one another alike whether they are copied or linked, new or from the cache."""

import gc

import numpy as np
import pytest
from new_processes import run_script

from ecoenvs.core.jit.kernel import kernel, large_kernel

IMPORTS = """
import numba
from ecoenvs.core.jit.kernel import kernel, large_kernel
"""


def test_only_large_kernels_and_those_that_python_calls_become_machine_code(tmp_path):
    script = f"""{IMPORTS}
small = kernel(lambda x: x + 1)
large = large_kernel(lambda x: 2 * small(x))
middle = kernel(lambda x: large(x) + small(x))
print(kernel(lambda x: middle(x))(1))
from ecoenvs.core.jit.linking import loaded
print(len(loaded), middle(2), large(2), len(loaded))
"""
    assert run_script(tmp_path, tmp_path, script)[0] == ["6", "2", "9", "6", "4"]


def test_a_kernel_can_print_whoever_calls_it(tmp_path):
    script = f"""{IMPORTS}
small = kernel(lambda x: print(x))
large = large_kernel(lambda x: print(-x))
both = kernel(lambda x: (small(x), large(x)))
both(1)
numba.njit(lambda: both(2))()
"""
    assert run_script(tmp_path, tmp_path, script)[0] == ["1", "-1", "2", "-2"]
    assert run_script(tmp_path, tmp_path, script) == (["1", "-1", "2", "-2"], "")


def test_a_kernel_that_is_given_another_is_cached(tmp_path):
    script = f"""{IMPORTS}
double = kernel(lambda x: 2 * x)
twice = kernel(lambda rule, x: rule(rule(x)))
print(kernel(lambda x: twice(double, x))(3))
"""
    assert run_script(tmp_path, tmp_path, script)[0] == ["12"]
    assert run_script(tmp_path, tmp_path, script) == (["12"], "")


def test_helpers_that_two_processes_named_alike_are_kept_apart(tmp_path):
    script = f"""{IMPORTS}
def times(factor):
    helper = numba.njit(lambda x: factor * x)
    return kernel(lambda x: helper(x))
double, triple = times(2), times(3)
"""
    for name in ("double", "triple"):
        run_script(tmp_path, tmp_path, f"{script}kernel(lambda x: {name}(x))(1)")
    both = f"{script}print(kernel(lambda x: double(x) + triple(x))(1))"
    assert run_script(tmp_path, tmp_path, both)[0] == ["5"]


def test_kernels_may_call_each_other_in_a_circle(tmp_path):
    script = f"""{IMPORTS}
@kernel
def is_even(n):
    if n == 0:
        return True
    return is_odd(n - 1)
@kernel
def is_odd(n):
    if n == 0:
        return False
    return is_even(n - 1)
print(*kernel(lambda: (is_even(10), is_even(7)))())
"""
    for _ in range(2):
        assert run_script(tmp_path, tmp_path, script)[0] == ["True", "False"]


@pytest.mark.parametrize("decorator", [kernel, large_kernel])
def test_a_kernel_may_yield(decorator):
    @decorator
    def countdown(start):
        while start:
            yield start
            start -= 1

    assert list(countdown(3)) == [3, 2, 1]


def test_an_array_too_large_to_copy_into_the_code_is_read_where_it_lies():
    table = np.arange(200_000)
    look_up = large_kernel(lambda index: table[index])
    assert kernel(lambda index: look_up(index) + 1)(199_999) == 200_000


def test_compiling_leaves_the_garbage_collector_as_it_was():
    before = gc.get_threshold()
    with pytest.raises(TypeError):
        kernel(lambda: np.zeros(3).sum())()
    assert gc.get_threshold() == before
