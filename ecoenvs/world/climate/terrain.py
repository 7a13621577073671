"""Fixed terrain, hashed from the seed. Its basins are where lakes can lie."""

import math

import numpy as np

from ecoenvs.core.jit.blocks import add_16_scaled, move_16
from ecoenvs.core.jit.kernel import kernel, large_kernel
from ecoenvs.core.jit.lowering import scratch
from ecoenvs.core.random import fraction, mix, mix32
from ecoenvs.core.state import Row
from ecoenvs.world.chunks.grid import ELEVATION_STEPS, FRAME, MARGIN, SIDE, Patch, Plot

# Layers of smooth noise: the cells between their random knots, and their share of the height.
SPACINGS = (15.3, 7.1, 3.4)
HEIGHTS = (0.7, 0.64, 0.317)  # their squares sum to 1
SPLINE_VARIANCE = (151 / 315) ** 2  # what blending leaves of the knots' variance
KNOT_RANGE = math.sqrt(12 / SPLINE_VARIANCE)

MOST_KNOTS = 16  # along a frame
ROW = 48  # a frame's row, padded to whole vectors
KNOTS = MOST_KNOTS * MOST_KNOTS
LINES = MOST_KNOTS * ROW
HEIGHT_CELLS = FRAME * ROW
SPLINE_ROOM = 4 * FRAME


@kernel
def knots_round_torus(land: Row, layer: int) -> int:
    return max(int(land.params.size / SPACINGS[layer]), 1)


@kernel
def centre(knots: np.ndarray, period: int) -> None:
    """Give a layer mean 0, or a small torus might lie wholly under water."""
    total = 0.0
    for row in range(period):
        for column in range(period):
            total += np.float64(knots[row * MOST_KNOTS + column])
    mean = np.float32(total / period**2)
    for i in range(KNOTS):
        knots[i] -= mean


@kernel
def blend(
    land: Row,
    first: int,
    layer: int,
    axis: int,
    weights: np.ndarray,
    nearest: np.ndarray,
    knots: np.ndarray,
) -> int:
    """Cubic B-spline `weights[knot, cell]` along a frame, and a key for each of those `knots`.

    A cell has weights for four knots, from its `nearest` on. Returns how many knots have any.
    """
    size, key = land.params.size, mix(mix(land.key, layer), axis)
    round_torus = knots_round_torus(land, layer)
    per_cell, offset = round_torus / size if size else 1 / SPACINGS[layer], fraction(key)
    first_knot = math.floor(first * per_cell + offset)
    for knot in range(MOST_KNOTS):
        knots[knot] = mix(key, (first_knot + knot) % round_torus if size else first_knot + knot)
    spline = scratch(SPLINE_ROOM, np.float32)
    for cell in range(FRAME):
        position = (first + cell) * per_cell + offset - first_knot
        nearest[cell] = knot = int(position)
        t = position - knot
        spline[cell] = (1 - t) * (1 - t) * (1 - t) * (1 / 6)
        spline[cell + FRAME] = (t * t * (3 * t - 6) + 4) * (1 / 6)
        spline[cell + 2 * FRAME] = (t * (t * (3 - 3 * t) + 3) + 1) * (1 / 6)
        spline[cell + 3 * FRAME] = t * t * t * (1 / 6)
    for i in range(LINES):
        weights[i] = 0
    for cell in range(FRAME):
        for later in range(4):
            weights[np.uint64((nearest[cell] + later) * ROW + cell)] = spline[cell + later * FRAME]
    return nearest[FRAME - 1] + 4


@kernel
def add_blend(
    target: np.ndarray,
    to: int,
    scales: np.ndarray,
    first: int,
    stride: int,
    lines: np.ndarray,
    count: int,
) -> None:
    """Add to a row of `target` the first `count` of `lines`, each times its scale."""
    total = scratch(ROW, np.float32)
    for i in range(ROW):
        total[i] = 0
    for line in range(count):
        scale = scales[np.uint64(first + line * stride)]
        for i in range(0, ROW, 16):
            add_16_scaled(total, i, lines, line * ROW + i, scale)
    for i in range(0, ROW, 16):
        add_16_scaled(target, to + i, total, i, np.float32(1))


@large_kernel
def generate_terrain(land: Row, patch: Patch, plot: Plot) -> None:
    """Fill a frame with elevation of mean 0 and variance 1, which wraps round on a torus."""
    across, down = scratch(LINES, np.float32), scratch(LINES, np.float32)
    column_keys, row_keys = scratch(MOST_KNOTS, np.uint32), scratch(MOST_KNOTS, np.uint32)
    knots, lines = scratch(KNOTS, np.float32), scratch(LINES, np.float32)
    height, nearest = scratch(HEIGHT_CELLS, np.float32), scratch(FRAME, np.int64)
    for i in range(HEIGHT_CELLS):
        height[i] = 0
    for layer in range(len(SPACINGS)):
        columns = blend(land, patch.x * SIDE - MARGIN, layer, 0, across, nearest, column_keys)
        rows = blend(land, patch.y * SIDE - MARGIN, layer, 1, down, nearest, row_keys)
        scale = np.float32(KNOT_RANGE * HEIGHTS[layer] / 2**32)
        period = knots_round_torus(land, layer) if land.params.size else MOST_KNOTS + 1
        for row in range(MOST_KNOTS if period <= MOST_KNOTS else rows):
            for column in range(MOST_KNOTS):
                bits = mix32(np.add(row_keys[row], column_keys[column]))
                knots[row * MOST_KNOTS + column] = np.float32(np.int32(bits)) * scale
        if period <= MOST_KNOTS:
            centre(knots, period)
        for i in range(LINES):
            lines[i] = 0
        for row in range(rows):
            add_blend(lines, row * ROW, knots, row * MOST_KNOTS, 1, across, columns)
        for y in range(FRAME):
            line = nearest[y] * ROW
            add_blend(height, y * ROW, down, line + y, ROW, lines[line:], 4)
    steps = scratch(HEIGHT_CELLS, np.int8)
    for i in range(HEIGHT_CELLS):
        rounded = np.int32(np.rint(height[i] * np.float32(ELEVATION_STEPS)))
        steps[i] = min(max(rounded, np.int32(-127)), np.int32(127))
    for y in range(FRAME):
        for x in (0, 16, FRAME - 16):
            move_16(plot.elevation, y * FRAME + x, steps, y * ROW + x)
