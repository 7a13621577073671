"""Laying items in a rectangle, by Metropolis-Hastings proposals of births and deaths.

The rectangle is the layout's `frame`. Each accepted move is stamped on the fields of log-odds, so
that judging a proposal takes one look-up.
"""

import math
from typing import Any

import numpy as np

from ecoenvs.core.jit.blocks import add_16
from ecoenvs.core.jit.kernel import kernel, large_kernel
from ecoenvs.core.jit.lowering import flat, scratch
from ecoenvs.core.random import fraction, mix, mix32
from ecoenvs.core.state import Row, record
from ecoenvs.world.climate.draws import log_of
from ecoenvs.world.interactions import cross_energy, noise
from ecoenvs.world.items import MOST_ITEMS
from ecoenvs.world.static_items.energies import LANES

f32, i32, u32, u64 = np.float32, np.int32, np.uint32, np.uint64

WIDEST_FRAME = 128
FRAME_CELLS = WIDEST_FRAME * WIDEST_FRAME
NO_WRAP = 1 << 20  # the period of an axis that does not wrap round
ROUND = 256  # proposals whose random numbers are drawn together
ITEM_ROOM, UNIT_ROOM = ROUND + FRAME_CELLS + 1, 2 * MOST_ITEMS

FRAME = record(
    west=np.int64,
    north=np.int64,
    width=np.int64,
    height=np.int64,
    x_period=np.int64,
    y_period=np.int64,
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


@large_kernel
def clear_frame(layout: Row) -> None:
    """No items, so that each field is its type's intensity."""
    frame, fields, kinds = layout.frame, layout.odds, layout.params.kinds
    weights = scratch(MOST_ITEMS, np.float64)
    weigh(layout, 0, 0, weights)
    for field in range(len(fields)):
        cells, level = flat(fields[field]), i32(weights[field] / kinds[field].unit)
        for i in range(len(cells)):
            cells[i] = level
    for i in range(FRAME_CELLS):
        layout.draft[i] = 0
    for y in range(frame.height * layout.params.has_rings):
        for x in range(frame.width):
            weigh(layout, x, y, weights)
            for field in range(len(fields)):
                fields[field, y, x] = weights[field] / kinds[field].unit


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
                        layout.odds[field, row, column] += energy if adding else -energy


@large_kernel
def stamp(layout: Row, kind: int, x: int, y: int, adding: bool, own: bool) -> None:
    """Add an item's effects to the fields, or take them away. The frame's `own` wrap round it."""
    params, frame, odds = layout.params, layout.frame, layout.odds
    values = params.stamp_values
    x_period, y_period = (frame.x_period, frame.y_period) if own else (NO_WRAP, NO_WRAP)
    cells, stride, width, height = flat(odds), odds.shape[2], frame.width, frame.height
    for index in range(params.kinds[kind].first_stamp, params.kinds[kind].end_stamp):
        mark = params.stamps[u64(index)]
        reach, side, field = mark.reach, 2 * mark.reach + 1, mark.field * odds.shape[1]
        top = y - reach - y_period * (y + reach >= y_period)
        while top < height:
            first_row, end_row = max(top, 0), min(top + side, height)
            left = x - reach - x_period * (x + reach >= x_period)
            while left < width:
                for block in range(max(left, 0) & -LANES, min(left + side, width), LANES):
                    start = mark.start + (first_row - top) * (side + LANES) + block - left
                    to = (field + first_row) * stride + block
                    for _ in range(end_row - first_row):
                        add_16(cells, to, values, start, adding)
                        to, start = to + stride, start + side + LANES
                left += x_period
            top += y_period
    if len(params.stretched):
        stamp_stretched(layout, kind, x, y, adding, own)


@kernel
def share(bits: Any, count: Any) -> Any:
    """One of `count` things, from 32 random bits."""
    return u32(u64(u32(bits)) * u64(u32(count)) >> u64(32))


@large_kernel
def draw_proposals(
    layout: Row, key: Any, items: np.ndarray, picks: np.ndarray, needed: np.ndarray
) -> None:
    """For each of some proposals: an item that might be born, the bits that choose between that
    and the end of another, and the log of a random number for the odds to beat.
    """
    fields, rows, stride = layout.odds.shape
    width, height = u32(layout.frame.width), u32(layout.frame.height)
    first, second, third = u32(key), u32(key >> u64(32)), u32(mix(key, 0))
    for i in range(ROUND):
        place, pick, luck = mix32(first + i), mix32(second + i), mix32(third + i)
        kind, row = share(pick, fields), share(place, height)
        line, column = u32(kind * u32(rows) + row), share(u32(place * height), width)
        items[i], picks[i] = u32(kind << u32(24)) + u32(line * u32(stride)) + column, pick
        needed[i] = log_of((f32(i32(luck >> u32(1))) + f32(0.5)) * f32(2**-31))


@large_kernel
def metropolis_hastings(layout: Row, key: Any) -> None:
    """Propose, with equal chances, a random type in a random cell or the end of a random item."""
    odds, draft, kinds = layout.odds, layout.draft, layout.params.kinds
    cells, (fields, rows, stride) = flat(odds), odds.shape
    area = layout.frame.width * layout.frame.height
    # An item is its place in the fields, with its type in the top byte. Those proposed come first.
    items, count = scratch(ITEM_ROOM, np.uint32), 0
    picks, needed = scratch(ROUND, np.uint32), scratch(ROUND, np.float32)
    # For a death and a birth: what a unit of each field, and the choice of move, add to the odds.
    units, bonus = scratch(UNIT_ROOM, np.float32), scratch(2, np.float32)
    for field in range(fields):
        units[2 * field], units[2 * field + 1] = -kinds[field].unit, kinds[field].unit
    log_choices = f32(math.log(fields * area))
    items[ROUND], bonus[0], bonus[1] = 0, -np.inf, log_choices
    for turn in range(math.ceil(layout.params.proposals * area / ROUND)):
        draw_proposals(layout, mix(key, turn), items, picks, needed)
        for i in range(u64(ROUND)):
            is_birth = u64(picks[i]) & u64(1)  # as a number, it costs no branch
            victim = u64(ROUND) + u64(share(picks[i], count))
            item = items[victim ^ (victim ^ i) & -is_birth]
            kind, place = u64(item >> u32(24)), u32(item & u32(0xFFFFFF))
            if needed[i] >= f32(cells[place]) * units[kind + kind + is_birth] + bonus[is_birth]:
                continue
            line = np.int64(u32(place // u32(stride)))
            index: Any = np.int64(kind)
            x, y = place - line * stride, line - index * rows
            cell = u64(y * WIDEST_FRAME + x)
            if not is_birth:
                count -= 1
                items[victim], draft[cell] = items[ROUND + count], 0
                bonus[0], bonus[1] = f32(math.log(count)) - log_choices, -bonus[0]
            elif draft[cell] == 0:
                items[ROUND + count], draft[cell] = item, kinds[kind].code
                count += 1
                bonus[0], bonus[1] = -bonus[1], log_choices - f32(math.log(count + 1))
            else:
                continue
            stamp(layout, index, x, y, is_birth == 1, True)


@large_kernel
def lay_independent_items(layout: Row, key: Any) -> None:
    """Give empty cells to the types that interact with nothing."""
    kinds, first = layout.params.kinds, layout.params.interacting
    chances = scratch(MOST_ITEMS, np.float64)
    weigh(layout, 0, 0, chances)
    for y in range(layout.frame.height if first < len(kinds) else 0):
        for x in range(layout.frame.width):
            if layout.params.has_rings:
                weigh(layout, x, y, chances)
            cell = y * WIDEST_FRAME + x
            luck, kind = fraction(mix(key, cell)), first
            if luck < chances[len(kinds) - 1] and layout.draft[cell] == 0:
                while luck >= chances[kind]:
                    kind += 1
                layout.draft[cell] = kinds[kind].code
