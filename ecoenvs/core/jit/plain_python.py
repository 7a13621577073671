"""What stands in for machine code when NUMBA_DISABLE_JIT=1 has kernels run as plain Python.

Each function does what the intrinsic of its name does. The variables that an intrinsic encloses
come to it as keywords. A row is a `core.state.Row`.
"""

import inspect
import warnings
from typing import Any

import numpy as np
from numba.core.extending import _Intrinsic


def install() -> None:
    _Intrinsic.__call__ = call_plain_version  # type: ignore[method-assign, assignment]
    warnings.filterwarnings(
        "ignore", "overflow encountered in scalar", module=r"ecoenvs\."
    )  # hashes


def call_plain_version(intrinsic: Any, *arguments: Any) -> Any:
    if "plain" not in vars(intrinsic):
        is_ours = intrinsic._defn.__module__.startswith("ecoenvs.")
        if not is_ours or intrinsic._name not in globals():
            raise NotImplementedError(f"{intrinsic._name} cannot run with NUMBA_DISABLE_JIT=1")
        enclosed = inspect.getclosurevars(intrinsic._defn).nonlocals
        intrinsic.plain = globals()[intrinsic._name], enclosed
    function, enclosed = intrinsic.plain
    return function(*arguments, **enclosed)


def flat(array: np.ndarray) -> np.ndarray:
    return array.reshape(-1, copy=False)


def scratch(length: int, dtype: Any) -> np.ndarray:
    return np.zeros(length, dtype)


def row_at(row: Any, index: int) -> Any:
    return row._state.row(index)


def index_of(row: Any) -> int:
    return row._index


def values_in(row: Any) -> list[np.ndarray]:
    return [array[row._index, ...] for _, array in row._state.arrays()]


def clear_rows(first: Any, count: int) -> None:
    for _, array in first._state.arrays():
        array[first._index : first._index + count] = 0


def copy_row(target: Any, source: Any) -> None:
    for to, value in zip(values_in(target), values_in(source), strict=True):
        if to.flags.writeable:
            to[...] = value


def add_fields(totals: np.ndarray, row: Any) -> None:
    totals += np.concatenate([np.empty(0), *map(np.ravel, values_in(row))])


def count_numbers(numbers: Any) -> int:
    return np.size(numbers)


def put_numbers(out: np.ndarray, numbers: Any) -> None:
    out[: np.size(numbers)] = numbers


def write_fields(row: Any, values: np.ndarray, names: tuple[str, ...]) -> None:
    for name, value in zip(names, values, strict=True):
        setattr(row, name, value)


def read_fields(row: Any, out: np.ndarray, names: tuple[str, ...]) -> None:
    out[: len(names)] = [row[name] for name in names]


def rows_of(matrix: np.ndarray, first: int, count: int) -> np.ndarray:
    return matrix[first : first + count]


def block(array: np.ndarray, start: int, length: int) -> np.ndarray:
    return flat(array)[int(start) : int(start) + length]


def move(target: np.ndarray, to: int, source: np.ndarray, start: int, length: int) -> None:
    block(target, to, length)[:] = block(source, start, length)


def add_16_scaled(
    target: np.ndarray, to: int, source: np.ndarray, start: int, scale: float
) -> None:
    block(target, to, 16)[:] += np.float32(scale) * block(source, start, 16)


def nonzero_among_64(array: np.ndarray, start: int) -> Any:
    return np.packbits(block(array, start, 64) != 0, bitorder="little").view("<u8")[0]


def lowest_bit(bits: Any) -> Any:
    return np.uint64((int(bits) & -int(bits)).bit_length() - 1)


def add(total: Any, left: Any, right: Any, turns_left: bool, turns_right: bool) -> None:
    total += (left.T if turns_left else left) @ (right.T if turns_right else right)


def dot_by_16(one: np.ndarray, other: np.ndarray) -> Any:
    lanes = (one * other).reshape(-1, 16).sum(axis=0)
    for half in (8, 4, 2, 1):
        lanes = lanes[:half] + lanes[half:]
    return lanes[0]
