"""The map of laid items, made a tile at a time, and the same in whatever order it is asked for.

Tiles take four turns, like the squares of a 2 x 2 pattern. Each is sampled given its neighbours of
earlier turns. Along an axis where those come later, it has a margin that wraps round and is thrown
away, since items that repel one another would pile up against an empty side.
"""

from typing import Any

import numpy as np

from ecoenvs.core.jit.kernel import kernel, large_kernel
from ecoenvs.core.jit.lowering import scratch
from ecoenvs.core.random import mix
from ecoenvs.core.state import Row, record
from ecoenvs.world.interactions import LONGEST_REACH
from ecoenvs.world.static_items import sampler
from ecoenvs.world.static_items.fields import NO_WRAP, clear_fields, stamp
from ecoenvs.world.static_items.sampler import FRAME_CELLS, WIDEST_FRAME

TILE_SIDE = LONGEST_REACH  # so that tiles of one turn never interact
OFFSET = TILE_SIDE // 2  # the origin is in the middle of a tile of the first turn
TURNS = 4
MISSING = -1

TILE = record(x=np.int64, y=np.int64, last_used=np.int64)


def tile_geometry(size: int | None) -> dict[str, int]:
    """A small torus is one tile. A larger has an even number, the last two wider to fill it."""
    if size is None:
        return {"across": 0, "spare": 0, "widest": TILE_SIDE}
    if size < 2 * TILE_SIDE:
        return {"across": 1, "spare": size - TILE_SIDE, "widest": size}
    pairs, spare = divmod(size, 2 * TILE_SIDE)
    return {"across": 2 * pairs, "spare": spare, "widest": TILE_SIDE + (spare + 1) // 2}


@kernel
def tile_start(layout: Row, tile: int) -> int:
    across, spare = layout.params.across, layout.params.spare
    widened = spare * tile if across == 1 else spare * max(tile - across + 2, 0) // 2
    return tile * TILE_SIDE + widened - OFFSET


@kernel
def tile_length(layout: Row, tile: int) -> int:
    return tile_start(layout, tile + 1) - tile_start(layout, tile)


@large_kernel
def locate(layout: Row, coordinate: int) -> tuple[int, int]:
    """The tile that a coordinate lies in, and how far into it."""
    size, across = layout.params.size, layout.params.across
    if size:
        coordinate = (coordinate + OFFSET) % size - OFFSET
    tile = (coordinate + OFFSET) // TILE_SIDE
    if size and tile >= across - 1:
        tile = across - 1 - (coordinate < tile_start(layout, across - 1))
    return tile, coordinate - tile_start(layout, tile)


@kernel
def turn_of(x: int, y: int) -> int:
    return (x & 1) + 2 * (y & 1)


@large_kernel
def neighbour(layout: Row, x: int, y: int, which: int) -> tuple[int, int, bool]:
    """One of the 3 x 3 tiles round a tile, and whether the tile must be sampled given it."""
    other_x, other_y, across = x + which % 3 - 1, y + which // 3 - 1, layout.params.across
    if across:
        other_x, other_y = other_x % across, other_y % across
    matters = layout.params.interacting > 0 and turn_of(other_x, other_y) < turn_of(x, y)
    return other_x, other_y, matters


@large_kernel
def cached_slot(layout: Row, x: int, y: int) -> Any:
    """The slot in which a tile is remembered, or MISSING."""
    layout.uses += 1
    for slot in range(layout.remembered):
        tile = layout.tiles[slot]
        if (tile.x == x) & (tile.y == y):
            tile.last_used = layout.uses
            return slot
    return MISSING


@kernel
def make_room(layout: Row) -> int:
    """A free slot, or else that of the tile that has gone unused for longest."""
    if layout.remembered < len(layout.tiles):
        layout.remembered += 1
        return layout.remembered - 1
    oldest = 0
    for slot in range(len(layout.tiles)):
        if layout.tiles[slot].last_used < layout.tiles[oldest].last_used:
            oldest = slot
    return oldest


@kernel
def span(layout: Row, tile: int) -> tuple[int, int, int]:
    """Along one axis of a tile's frame: the margin before the tile, the length and the period."""
    length = tile_length(layout, tile)
    if tile & 1:
        return 0, length, NO_WRAP
    period = max(length, layout.params.period)
    return (period - length) // 2, period, period


@large_kernel
def stamp_neighbour(layout: Row, slot: int, west: int, north: int) -> None:
    """Let a finished tile, whose corner is at this place in the frame, act on the fields."""
    tile, cells = layout.tiles[slot], layout.tile_cells[slot]
    for y in range(tile_length(layout, tile.y)):
        for x in range(tile_length(layout, tile.x)):
            kind = layout.params.field_of[cells[y, x]]
            if kind >= 0:
                stamp(layout, kind, west + x, north + y, True, False)


@large_kernel
def sample_tile(layout: Row, x: int, y: int) -> None:
    frame, key = layout.frame, mix(mix(layout.key, x), y)
    left, frame.width, frame.x_period = span(layout, x)
    top, frame.height, frame.y_period = span(layout, y)
    frame.west, frame.north = tile_start(layout, x) - left, tile_start(layout, y) - top
    width, height = tile_length(layout, x), tile_length(layout, y)
    clear_fields(layout)
    for cell in range(FRAME_CELLS):
        layout.draft[cell] = 0
    for which in range(9):
        other_x, other_y, matters = neighbour(layout, x, y, which)
        if matters:
            west = left + (-tile_length(layout, other_x), 0, width)[which % 3]
            north = top + (-tile_length(layout, other_y), 0, height)[which // 3]
            stamp_neighbour(layout, cached_slot(layout, other_x, other_y), west, north)
    if layout.params.interacting:
        sampler.metropolis_hastings(layout, mix(key, 0))
    sampler.lay_independent_items(layout, mix(key, 1))
    slot = make_room(layout)
    tile, cells = layout.tiles[slot], layout.tile_cells[slot]
    tile.x, tile.y, tile.last_used = x, y, layout.uses
    for row in range(height):
        for column in range(width):
            cells[row, column] = layout.draft[(top + row) * WIDEST_FRAME + left + column]


@large_kernel
def tile_slot(layout: Row, x: int, y: int) -> Any:
    """The slot of a tile, which is first sampled if need be, after any that it depends on."""
    xs, ys = scratch(TURNS, np.int64), scratch(TURNS, np.int64)
    xs[0], ys[0], waiting = x, y, int(cached_slot(layout, x, y) == MISSING)
    while waiting:
        for which in range(9):
            other_x, other_y, matters = neighbour(layout, xs[waiting - 1], ys[waiting - 1], which)
            if matters and cached_slot(layout, other_x, other_y) == MISSING:
                xs[waiting], ys[waiting] = other_x, other_y
                waiting += 1
                break
        else:
            waiting -= 1
            sample_tile(layout, xs[waiting], ys[waiting])
    return cached_slot(layout, x, y)
