"""The points at which a patch keeps its soil: its corners, and half way between them."""

import numpy as np

from ecoenvs.core.jit.kernel import kernel
from ecoenvs.world.chunks.grid import FRAME, MARGIN, SIDE, Patch
from ecoenvs.world.rain.kernels import Places

ACROSS = 3
POINTS = ACROSS * ACROSS
SPACING = SIDE // (ACROSS - 1)
# The weight of each point along a frame: straight lines between them, and level in the margin.
WEIGHTS = np.array(
    [np.interp(np.arange(FRAME) - MARGIN, [0, SPACING, SIDE], one) for one in np.eye(ACROSS)],
    np.float32,
)


@kernel
def locate(patch: Patch, places: Places) -> None:
    xs, ys = places
    for point in range(POINTS):
        row, column = divmod(point, ACROSS)
        xs[point], ys[point] = patch.x * SIDE + column * SPACING, patch.y * SIDE + row * SPACING


@kernel
def interpolate(points: np.ndarray, field: np.ndarray) -> None:
    for y in range(FRAME):
        west = middle = east = np.float32(0)
        for row in range(ACROSS):
            west += WEIGHTS[row, y] * points[row * ACROSS]
            middle += WEIGHTS[row, y] * points[row * ACROSS + 1]
            east += WEIGHTS[row, y] * points[row * ACROSS + 2]
        for x in range(FRAME):
            field[y * FRAME + x] = (
                WEIGHTS[0, x] * west + WEIGHTS[1, x] * middle + WEIGHTS[2, x] * east
            )
