"""The values that state variables take, and linear interpolation between them.

A variable whose values are floats is continuous: they are a grid, and a state may lie between them.
"""

from collections.abc import Mapping
from typing import Any

import numpy as np

from ecoenvs.core.jit.kernel import kernel
from ecoenvs.core.parameters import whole_number
from ecoenvs.core.resources import require_memory
from ecoenvs.core.state import Fields, Row, Shared

ROUNDING = 1e-9  # how far past an end of its grid a value may lie, as a share of the range


class Grid:
    """Every combination of the variables' values, numbered as `numpy.ravel_multi_index` would."""

    def __init__(self, variables: Mapping[str, Any]) -> None:
        self.axes: dict[str, np.ndarray] = {}
        for name, given in variables.items():
            if not np.ndim(given):
                require_memory(8.0 * whole_number(name, given), f"The values of {name}")
            axis = np.asarray(given) if np.ndim(given) else np.arange(given)
            is_numbers = axis.ndim == 1 and axis.dtype.kind in "iuf" and np.isfinite(axis).all()
            if not (is_numbers and len(axis) and (axis[1:] > axis[:-1]).all()):
                raise ValueError(f"the variable {name!r} needs a count, or finite values that rise")
            self.axes[name] = axis.astype(float if axis.dtype.kind == "f" else np.int64)
        if not self.axes:
            raise ValueError("a Problem needs at least one state variable")

    def fields(self) -> Fields:
        """The grid as kernels read it: axis i is `points[first[i] : first[i + 1]]`."""
        axes = list(self.axes.values())
        return {
            "points": Shared(np.concatenate(axes, dtype=float)),
            "first": Shared(np.cumsum([0, *map(len, axes)])),
            "continuous": Shared(np.array([axis.dtype.kind == "f" for axis in axes])),
        }

    def misfit(self, points: np.ndarray) -> tuple[int, str] | None:
        """The first of some `points[row, variable]` that is no state, and what is wrong with it."""
        for values, (name, axis) in zip(points.T, self.axes.items(), strict=True):
            low, high = axis[0], axis[-1]
            if axis.dtype.kind == "f":
                slack = ROUNDING * (high - low)
                fits = (low - slack <= values) & (values <= high + slack)
                fault = f"outside its grid of {low:g} to {high:g}: limit it with min and max"
            else:
                fits = axis[np.searchsorted(axis[:-1], values)] == values
                fault = f"not one of its whole values, from {low} to {high}"
            if not fits.all():
                row = int(fits.argmin())
                return row, f"{name} would be {values[row]:g}, which is {fault}"
        return None

    def neighbours(self, points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The states round each point, and the weight of each, by point and neighbour."""
        states, weights = np.zeros((len(points), 1), np.int64), np.ones((len(points), 1))
        for values, axis in zip(points.T, self.axes.values(), strict=True):
            below = np.searchsorted(axis[1:], values, side="right")[:, None]
            states = states * len(axis) + below
            if axis.dtype.kind == "f":
                gaps = np.append(np.diff(axis), np.inf)
                share = np.maximum((values[:, None] - axis[below]) / gaps[below], 0)
                states = np.hstack([states, states + (share > 0)])
                weights = np.hstack([weights * (1 - share), weights * share])
        return states, weights


@kernel
def place_on(grid: Row, variable: int, value: float) -> tuple[int, float]:
    """The last of a variable's values at or below `value`, and the share of the way to the next."""
    axis = grid.points[grid.first[variable] : grid.first[variable + 1]]
    low, high = 0, len(axis)
    while high - low > 1:
        middle = (low + high) // 2
        low, high = (middle, high) if axis[middle] <= value else (low, middle)
    if high == len(axis) or value <= axis[low]:
        return low, 0.0
    return low, (value - axis[low]) / (axis[high] - axis[low])


@kernel
def interpolate(grid: Row, point: np.ndarray, by_state: np.ndarray) -> float:
    """What an array with a number for each state comes to at a point between them."""
    corners, total = 1, 0.0
    for is_continuous in grid.continuous:
        corners *= 2 if is_continuous else 1
    for corner in range(corners):
        state, weight, sides = 0, 1.0, corner
        for variable in range(len(grid.continuous)):
            index, share = place_on(grid, variable, point[variable])
            if grid.continuous[variable]:
                index += sides & 1
                weight *= share if sides & 1 else 1 - share
                sides >>= 1
            state = state * (grid.first[variable + 1] - grid.first[variable]) + index
        if weight > 0:
            total += weight * by_state[state]
    return total
