"""The sampler's fields: for each type that interacts, the log-odds of one more in each cell.

They cover the layout's `frame`, in strips that are LANES cells wide. A field is `odds` plus its
commonest energy times `counts`, which are bytes, and so can be changed BAND rows at once.
"""

import math
from typing import Any

import numpy as np

from ecoenvs.core.jit.blocks import add_16, count_64
from ecoenvs.core.jit.kernel import kernel, large_kernel
from ecoenvs.core.jit.lowering import flat, scratch
from ecoenvs.core.state import Row, record
from ecoenvs.world.interactions import cross_energy, noise
from ecoenvs.world.items import MOST_ITEMS
from ecoenvs.world.static_items.energies import BAND, LANES

i32, u8, u32, u64 = np.int32, np.uint8, np.uint32, np.uint64

NO_WRAP = 1 << 20  # the period of an axis that does not wrap round
# A count of HIGH_COUNT or less fits its byte for this many more stamps. Each can change it by 2,
# or one of them by 4, since a stamp's sides may meet round the frame.
HIGH_COUNT, SAFE_STAMPS = 63, 31

FRAME = record(
    west=np.int64,
    north=np.int64,
    width=np.int64,
    height=np.int64,
    x_period=np.int64,
    y_period=np.int64,
    stamps=np.int64,  # since its counts were checked
)

cross_at = kernel(cross_energy)


@kernel
def from_origin(layout: Row, coordinate: int) -> int:
    """A coordinate, by the shorter way round on a torus."""
    size = layout.params.size
    return (coordinate + size // 2) % size - size // 2 if size else coordinate


@large_kernel
def weigh(layout: Row, x: int, y: int, weights: np.ndarray) -> None:
    """For a cell of the frame, the log-odds of each type that interacts, and for the rest the
    chance that it or an earlier one takes the cell if that is left empty.

    Those are laid afterwards. That is exact once the others' odds allow for them.
    """
    kinds, interacting = layout.params.kinds, layout.params.interacting
    x, y = from_origin(layout, layout.frame.west + x), from_origin(layout, layout.frame.north + y)
    distance, log_total = int(math.hypot(x, y)), 0.0
    for index in range(len(kinds)):
        kind = kinds[index]
        weights[index] = kind.intensity
        if kind.ring_scale:
            weights[index] -= kind.ring_depth * noise(distance + kind.ring_shift, kind.ring_scale)
        if index >= interacting:
            log_total = np.logaddexp(log_total, weights[index])
    so_far = 0.0
    for index in range(len(kinds)):
        weights[index] -= log_total
        if index >= interacting:
            weights[index] = so_far = so_far + math.exp(weights[index])


@kernel
def place_of(layout: Row, field: Any, x: Any, y: Any) -> Any:
    """Where a cell of one field lies among all."""
    _, strips, rows, _ = layout.odds.shape
    strip = u32(u32(field) * u32(strips) + u32(x) // u32(LANES))
    return u32(u32(strip * u32(rows) + u32(y)) * u32(LANES) + u32(x) % u32(LANES))


@kernel
def cell_at(layout: Row, field: int, place: int) -> tuple[int, int]:
    _, strips, rows, _ = layout.odds.shape
    line, lane = divmod(place, LANES)
    strip: Any = np.int64(u32(line) // u32(rows))
    return (strip - field * strips) * LANES + lane, line - strip * rows


@large_kernel
def clear_fields(layout: Row) -> None:
    """No items, so that each field is its type's intensity."""
    frame, fields, kinds = layout.frame, layout.odds, layout.params.kinds
    weights = scratch(MOST_ITEMS, np.float64)
    weigh(layout, 0, 0, weights)
    frame.stamps = 0
    for field in range(len(fields)):
        cells, counts = flat(fields[field]), flat(layout.counts[field])
        level = i32(weights[field] / kinds[field].unit)
        for i in range(u64(len(cells))):
            cells[i], counts[i] = level, 0
    for y in range(frame.height * layout.params.has_rings):
        for x in range(frame.width):
            weigh(layout, x, y, weights)
            for field in range(len(fields)):
                flat(fields)[place_of(layout, field, x, y)] = weights[field] / kinds[field].unit


@large_kernel
def carry_counts(layout: Row) -> None:
    """Move into a field's odds any counts that might soon overflow."""
    layout.frame.stamps = 0
    for field in range(len(layout.odds)):
        cells, counts = flat(layout.odds[field]), flat(layout.counts[field])
        highest, common = u8(0), layout.params.kinds[field].common
        for i in range(u64(len(counts))):
            highest = max(highest, u8(counts[i] + HIGH_COUNT))  # those too low wrap round
        for i in range(u64(len(counts) * (highest > 2 * HIGH_COUNT))):
            cells[i], counts[i] = cells[i] + common * counts[i], 0


@large_kernel
def stamp_stretched(layout: Row, kind: int, x: int, y: int, adding: bool, own: bool) -> None:
    """`stamp`, for crosses whose size depends on the x of a pair's first item."""
    frame, size = layout.frame, layout.params.size or NO_WRAP
    x_period, y_period = (frame.x_period, frame.y_period) if own else (NO_WRAP, NO_WRAP)
    for index in range(2 * len(layout.params.stretched)):
        pair, is_first = layout.params.stretched[index // 2], index % 2 == 0
        if kind != (pair.first if is_first else pair.second):
            continue
        field = pair.second if is_first else pair.first
        per_unit, cross = 1 / layout.params.kinds[field].unit, pair.cross
        values = cross[0], cross[1], cross[2], cross[3], cross[4], cross[5]
        least, most = -min(pair.reach, size // 2), min(pair.reach, (size - 1) // 2)
        for dx in range(least, most + 1):
            column = (x + dx) % x_period
            if column < frame.width:
                first_x = from_origin(layout, frame.west + (x if is_first else column))
                stretch = pair.stretch * noise(first_x, pair.scale)
                for dy in range(least, most + 1):
                    row = y + dy + y_period * ((y + dy < 0) - (y + dy >= y_period))
                    if row < frame.height and (dx != 0 or dy != 0):
                        energy = i32(cross_at(dx, dy, values, stretch) * per_unit)
                        place = place_of(layout, field, column, row)
                        flat(layout.odds)[place] += energy if adding else -energy


@kernel
def first_edge(centre: int, reach: int, period: int) -> int:
    """Where a square begins along one axis, which may be at the far end of one that wraps."""
    return centre - reach + (period if (centre < reach) & (period != NO_WRAP) else 0)


@kernel
def stamp_field(layout: Row, mark: Any, x: int, y: int, adding: bool, own: bool) -> None:
    """Stamp each strip that a square overlaps, in two parts where it wraps round the frame."""
    params, frame, (_, strips, rows, _) = layout.params, layout.frame, layout.odds.shape
    cells, counts, width, height = flat(layout.odds), flat(layout.counts), frame.width, frame.height
    x_period, y_period = (frame.x_period, frame.y_period) if own else (NO_WRAP, NO_WRAP)
    field, side, first, is_counted = mark.field, 2 * mark.reach + 1, mark.start, mark.is_counted
    left, upper = first_edge(x, mark.reach, x_period), first_edge(y, mark.reach, y_period)
    west = max(left, 0) & -LANES
    while west < min(left + side, width):
        to, column = (field * strips * LANES + west) * rows, west - left
        for top in (upper, upper - y_period):
            begin, end = max(top, 0), min(top + side, height)
            if is_counted:
                start, row = first + (column + LANES) * (side + BAND) - top, begin & -BAND
                while row < end:
                    count_64(counts, to + row * LANES, params.masks, start + row, 2 * adding - 1)
                    row += BAND
            else:
                for row in range(begin, end):
                    start = first + (row - top) * (side + LANES) + column
                    add_16(cells, to + row * LANES, params.stamp_values, start, adding)
        west, left = (west + LANES, left) if west + LANES < width else (0, left - x_period)


@large_kernel
def stamp(layout: Row, kind: int, x: int, y: int, adding: bool, own: bool) -> None:
    """Add an item's effects to the fields, or take them away. The frame's `own` wrap round it."""
    params, frame = layout.params, layout.frame
    if frame.stamps == SAFE_STAMPS:
        carry_counts(layout)
    frame.stamps += 1
    for index in range(params.kinds[kind].first_stamp, params.kinds[kind].end_stamp):
        stamp_field(layout, params.stamps[u64(index)], x, y, adding, own)
    if len(params.stretched):
        stamp_stretched(layout, kind, x, y, adding, own)
