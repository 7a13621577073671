"""Laying items in a rectangle, by Metropolis-Hastings proposals of births and deaths.

The rectangle is the layout's `frame`. Each accepted move is stamped on the fields of log-odds, so
that judging a proposal takes one look-up.
"""

import math
from typing import Any

import numpy as np

from ecoenvs.core.jit.kernel import kernel, large_kernel
from ecoenvs.core.jit.lowering import flat, scratch
from ecoenvs.core.random import fraction, mix, mix32
from ecoenvs.core.state import Row
from ecoenvs.world.climate.draws import log_of
from ecoenvs.world.items import MOST_ITEMS
from ecoenvs.world.static_items.fields import cell_at, place_of, stamp, weigh

f32, i32, u8, u32, u64 = np.float32, np.int32, np.uint8, np.uint32, np.uint64

WIDEST_FRAME = 128
FRAME_CELLS = WIDEST_FRAME * WIDEST_FRAME
ROUND = 256  # proposals whose random numbers are drawn together
BIRTH = 1  # the last bit of a move
MOVE_ROOM, SORTS = ROUND + FRAME_CELLS + 1, 2 * MOST_ITEMS
NUMBERS = np.arange(ROUND, dtype=u32)  # a loop's own count would widen the hashes to 64 bits
LOGS = np.array([-math.inf, *map(math.log, range(1, FRAME_CELLS + 2))], f32)


@kernel
def share(bits: Any, count: Any) -> Any:
    """One of `count` things, from 32 random bits."""
    return u32(u64(u32(bits)) * u64(u32(count)) >> u64(32))


@large_kernel
def draw_proposals(
    layout: Row,
    key: Any,
    moves: np.ndarray,
    firsts: np.ndarray,
    picks: np.ndarray,
    needed: np.ndarray,
) -> None:
    """For each of some proposals: a birth, what to choose among `moves`, and the log of a random
    number for the odds to beat. A choice is a first move, and bits that pick from there on.

    Three short loops overlap their work better than one long one.
    """
    fields, width, height = len(layout.odds), u32(layout.frame.width), u32(layout.frame.height)
    first, second, third = u32(key), u32(key >> u64(32)), u32(mix(key, 0))
    for i in range(ROUND):
        moves[i], picks[i] = mix32(np.add(first, NUMBERS[i])), mix32(np.add(second, NUMBERS[i]))
        luck = mix32(np.add(third, NUMBERS[i]))
        needed[i] = (f32(i32(luck >> u32(1))) + f32(0.5)) * f32(2**-31)
    for i in range(ROUND):
        kind, y = share(picks[i], fields), share(moves[i], height)
        place = place_of(layout, kind, share(u32(moves[i] * height), width), y)
        moves[i] = u32(place << u32(8)) + u32(kind + kind) + u32(BIRTH)
        firsts[i], picks[i] = (u32(i), u32(0)) if picks[i] & u32(BIRTH) else (u32(ROUND), picks[i])
    for i in range(ROUND):
        needed[i] = log_of(needed[i])


@large_kernel
def make_move(layout: Row, moves: np.ndarray, chosen: Any, count: int) -> int:
    """Carry out a death, or a birth if its cell is empty. Returns the new count of items."""
    move: Any = np.int64(moves[chosen])
    kind, is_birth = move >> 1 & 127, move & 1 == BIRTH
    x, y = cell_at(layout, kind, move >> 8)
    cell = u64(y * WIDEST_FRAME + x)
    if not is_birth:
        moves[chosen], layout.draft[cell] = moves[u64(ROUND + count - 1)], 0
    elif layout.draft[cell] == 0:
        moves[u64(ROUND + count)], layout.draft[cell] = move - BIRTH, layout.params.kinds[kind].code
    else:
        return count
    stamp(layout, kind, x, y, is_birth, True)
    return count + 2 * is_birth - 1


@large_kernel
def metropolis_hastings(layout: Row, key: Any) -> None:
    """Propose, with equal chances, a random type in a random cell or the end of a random item."""
    cells, counts, kinds = flat(layout.odds), flat(layout.counts), layout.params.kinds
    fields, area = len(layout.odds), layout.frame.width * layout.frame.height
    # A move is a place in the fields, then a byte of twice its type and 1 more for a birth.
    # A round of proposed births comes first, and then the death of each item that there is.
    moves, count = scratch(MOVE_ROOM, np.uint32), 0
    firsts, picks = scratch(ROUND, np.uint32), scratch(ROUND, np.uint32)
    needed = scratch(ROUND, np.float32)
    # By that byte: the field's commonest energy, and what a unit of it adds to the odds.
    commons, units = scratch(SORTS, np.int32), scratch(SORTS, np.float32)
    for field in range(fields):
        commons[2 * field] = commons[2 * field + BIRTH] = kinds[field].common
        units[2 * field], units[2 * field + BIRTH] = -kinds[field].unit, kinds[field].unit
    bonus, log_choices = scratch(2, np.float32), f32(math.log(fields * area))
    moves[ROUND], bonus[0], bonus[BIRTH] = 0, -np.inf, log_choices  # for the choice of move
    for turn in range(math.ceil(layout.params.proposals * area / ROUND)):
        draw_proposals(layout, mix(key, turn), moves, firsts, picks, needed)
        for i in range(u64(ROUND)):
            chosen = u64(firsts[i]) + u64(share(picks[i], count))
            place, sort = u32(moves[chosen] >> u32(8)), u64(u8(moves[chosen]))
            energy = i32(cells[place] + commons[sort] * counts[place])
            if needed[i] < f32(energy) * units[sort] + bonus[sort & u64(BIRTH)]:
                count = make_move(layout, moves, chosen, count)
                bonus[0] = LOGS[u64(count)] - log_choices
                bonus[BIRTH] = log_choices - LOGS[u64(count + 1)]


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
