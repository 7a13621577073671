"""Products and sums of small matrices, by loops, which beat BLAS for one agent's single row."""

import numpy as np

from ecoenvs.core.jit.blocks import add_16_scaled, move_16
from ecoenvs.core.jit.kernel import bind, kernel
from ecoenvs.core.jit.lowering import flat, scratch
from ecoenvs.core.jit.sums import dot_by_16

LANES = 16  # hidden units are worked on this many at a time
PAIR, WIDE = 32, 64  # or this many, where there are enough
SPAN = LANES  # whichever of the three a kernel is bound to
ZERO, ONE = np.float32(0), np.float32(1)


@kernel
def add_span(total: np.ndarray, left: np.ndarray, right: np.ndarray, unit: int) -> None:
    """One row's product for a SPAN of units, which are held in registers meanwhile."""
    held, weights = scratch(SPAN, np.float32), flat(right)
    for lane in range(0, SPAN, LANES):
        move_16(held, lane, total, unit + lane)
    for inner in range(len(left)):
        for lane in range(0, SPAN, LANES):
            add_16_scaled(held, lane, weights, inner * len(total) + unit + lane, left[inner])
    for lane in range(0, SPAN, LANES):
        move_16(total, unit + lane, held, lane)


add_pair, add_wide = (bind(add_span, SPAN=span) for span in (PAIR, WIDE))


@kernel
def add_product(total: np.ndarray, left: np.ndarray, right: np.ndarray) -> None:
    """`total += left @ right`"""
    width = total.shape[1]
    for row in range(len(left)):
        for unit in range(0, width & -WIDE, WIDE):
            add_wide(total[row], left[row], right, unit)
        if width & PAIR:
            add_pair(total[row], left[row], right, width & -WIDE)
        if width & LANES:
            add_span(total[row], left[row], right, width - LANES)


@kernel
def add_transposed_product(total: np.ndarray, left: np.ndarray, right: np.ndarray) -> None:
    """`total += left @ right.T`"""
    for row in range(len(left)):
        for column in range(len(right)):
            total[row, column] += dot_by_16(left[row], right[column])


@kernel
def add_outer_product(total: np.ndarray, left: np.ndarray, right: np.ndarray) -> None:
    """`total += left.T @ right`"""
    width, into, out_of = total.shape[1], flat(total), flat(right)
    for row in range(len(left)):
        for unit in range(0, width, LANES):
            for outer in range(left.shape[1]):
                add_16_scaled(
                    into, outer * width + unit, out_of, row * width + unit, left[row, outer]
                )


@kernel
def repeat_row(matrix: np.ndarray, bias: np.ndarray) -> None:
    for row in range(len(matrix)):
        for unit in range(len(bias)):
            matrix[row, unit] = bias[unit]


@kernel
def add_rows(total: np.ndarray, matrix: np.ndarray) -> None:
    for row in range(len(matrix)):
        for unit in range(len(total)):
            total[unit] += matrix[row, unit]


@kernel
def fill_with_zeros(matrix: np.ndarray) -> None:
    values = flat(matrix)
    for i in range(len(values)):
        values[i] = ZERO
