"""The geometry of patches, and the codes in their cells.

x grows to the east and y to the south. A patch owns 32 x 32 cells, but simulates a frame that
reaches 4 cells further each way. Random numbers are keyed by cell, so the overlap repeats what its
neighbours do, and no patch ever needs another.
"""

from typing import Any

import numpy as np

from ecoenvs.core.jit.kernel import kernel, large_kernel
from ecoenvs.core.jit.lowering import scratch
from ecoenvs.core.state import Row, record

SHIFT = 5
SIDE = 1 << SHIFT
MARGIN = 4
FRAME = SIDE + 2 * MARGIN
CELLS = FRAME * FRAME

FARTHEST = 2**44  # the largest coordinate

# What a cell holds. Item types follow, and then bodies.
GROUND, WATER, FIRST_ITEM = 0, 1, 2

ELEVATION_STEPS = 32  # per standard deviation of the terrain

PATCH = record(
    x=np.int64,  # in patches
    y=np.int64,
    tick=np.int64,  # how far it has been simulated
    regrown=np.int64,  # the tick from which nothing that was eaten here would still be standing
    next=np.int32,  # in its chain of the directory, or in the list of free slots
    used=np.bool_,
)
Patch = Any  # a PATCH record
SIGHTING = record(x=np.int64, y=np.int64, slot=np.int64)  # of a patch, since the last tick

PLOT = record(
    shown=(np.uint8, SIDE * SIDE + 32),  # the patch's own cells, with bodies; and room to overrun
    soil=(np.float32, 24),  # on the soil lattice, padded to a whole line of the cache
    humidity=(np.uint8, CELLS),  # in 255ths
    cell=(np.uint8, CELLS),
    elevation=(np.int8, CELLS),
    wilting=(np.uint8, CELLS),  # the humidity below which the plant here dies
    expiry=(np.uint16, CELLS),  # the last 16 bits of the tick at which it dies of age
    laid=(np.uint8, SIDE * SIDE),  # the laid items in its own cells, even those under water
)
Plot = Any  # a PLOT record: the cells of one patch

PAD = 192  # zeros round a counted frame, so that sums need no test for its edge
PADDED = PAD + CELLS + PAD


@kernel
def wrap(land: Row, coordinate: int) -> int:
    """Bring a coordinate back onto a torus from less than one turn away."""
    size = land.params.size  # 0 when the land has no end
    if not size:
        return coordinate
    return coordinate + size * ((coordinate < 0) - (coordinate >= size))


@kernel
def on_land(land: Row, coordinate: int) -> int:
    """As `wrap`, from any distance."""
    size = land.params.size
    return coordinate % size if size and not 0 <= coordinate < size else coordinate


@kernel
def in_frame(x: int, y: int) -> int:
    """A cell's index in its patch's frame."""
    return ((y & SIDE - 1) + MARGIN) * FRAME + (x & SIDE - 1) + MARGIN


@kernel
def in_patch(x: int, y: int) -> int:
    """A cell's index in what its patch shows."""
    return (y & SIDE - 1) * SIDE + (x & SIDE - 1)


@kernel
def add_threes(padded: np.ndarray, gap: int, sums: np.ndarray, cells: Any) -> None:
    before, middle, after = padded[PAD - gap :], padded[PAD:], padded[PAD + gap :]
    for i in range(cells):
        sums[i] = before[i] + middle[i] + after[i]


@large_kernel
def count_around(plot: Plot, code: int, in_3x3: np.ndarray, in_9x9: np.ndarray) -> None:
    """How many cells hold `code` in the squares centred on each cell, as sums of threes."""
    a, b = scratch(PADDED, np.uint8), scratch(PADDED, np.uint8)
    for i in range(PAD):
        a[i] = b[i] = a[PAD + CELLS + i] = b[PAD + CELLS + i] = 0
    cells = np.uint64(len(in_3x3))  # were it constant, `a` and `b` would lose their alignment
    inside = a[PAD:]
    for i in range(cells):
        inside[i] = plot.cell[i] == np.uint8(code)
    add_threes(a, 1, b[PAD:], cells)
    add_threes(b, FRAME, inside, cells)
    for i in range(cells):
        in_3x3[i] = inside[i]
    add_threes(a, 3, b[PAD:], cells)
    add_threes(b, 3 * FRAME, in_9x9, cells)
