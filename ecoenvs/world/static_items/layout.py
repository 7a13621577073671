"""Laid items on the land. They are the map's, less those in the ledger, and they never regrow.

The ledger is the only state. Tiles are remembered to save time, and any can be sampled again.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np

from ecoenvs.core.jit.kernel import kernel, large_kernel
from ecoenvs.core.jit.lowering import scratch
from ecoenvs.core.random import mix
from ecoenvs.core.state import Fields, Row, State, blank
from ecoenvs.core.storage.logical_state import Stored
from ecoenvs.world.chunks.grid import CELLS, GROUND, SIDE, WATER, Patch, Plot, in_frame, in_patch
from ecoenvs.world.items import Item
from ecoenvs.world.static_items import ledger
from ecoenvs.world.static_items.energies import BAND, LANES, energy_tables, longest_reach
from ecoenvs.world.static_items.fields import FRAME
from ecoenvs.world.static_items.ledger import SQUARE, bit_of, enter, entry_for, ledger_is_crowded
from ecoenvs.world.static_items.sampler import FRAME_CELLS
from ecoenvs.world.static_items.tiles import TILE, TILE_SIDE, locate, tile_geometry, tile_slot

FIRST_TILES = 48  # remembered by each world; one tile can depend on 16 others
MOST_TILES = 1024
TILE_MEMORY = 256_000_000  # bytes, beyond which a batch's worlds remember no more


def layout_fields(
    items: Sequence[Item], size: int | None, proposals: float, climate: bool, agents: int
) -> Fields:
    geometry, tables = tile_geometry(size), energy_tables(items, size)
    widest = geometry.pop("widest")
    # Wide enough that no pair of items interacts both ways round it.
    period = 0 if geometry["across"] == 1 else 2 * longest_reach(items)
    side = max(widest, period)
    fields = tables["interacting"], -(-side // LANES), -(-side // BAND) * BAND, LANES
    taken_per_step = 4 * agents + 28
    return {
        "params": {
            **tables,
            **geometry,
            "size": size or 0,
            "period": period,
            "proposals": float(proposals),
            "climate": climate,
            "first_body": len(tables["field_of"]),
            "taken_per_step": taken_per_step,
        },
        "key": np.uint64(0),
        "ledger": blank(ledger.ENTRY, 4 << taken_per_step.bit_length()),
        "entries": 0,
        "tiles": blank(TILE, FIRST_TILES),
        "tile_cells": blank(np.uint8, FIRST_TILES, widest, widest),
        "remembered": 0,
        "uses": 0,
        "may_grow": True,
        "frame": blank(FRAME),
        "odds": blank(np.int32, *fields),
        "counts": blank(np.int8, *fields),
        "draft": blank(np.uint8, FRAME_CELLS),
    }


@kernel
def begin_layout(layout: Row | None, land_key: Any) -> None:
    if layout is not None:
        layout.key, layout.entries, layout.remembered = mix(land_key, 12), 0, 0
        for entry in layout.ledger:
            entry.taken = 0


@large_kernel
def copy_from_map(layout: Row, patch: Patch, plot: Plot) -> None:
    """Find out what was laid in a patch and has not been taken."""
    tiles, columns = scratch(SIDE, np.int64), scratch(SIDE, np.int64)
    for x in range(SIDE):
        tiles[x], columns[x] = locate(layout, patch.x * SIDE + x)
    slot, slot_x, slot_y = -1, 0, 0
    for y in range(SIDE):
        tile_y, row = locate(layout, patch.y * SIDE + y)
        for x in range(SIDE):
            if slot < 0 or tiles[x] != slot_x or tile_y != slot_y:
                slot, slot_x, slot_y = tile_slot(layout, tiles[x], tile_y), tiles[x], tile_y
            plot.laid[y * SIDE + x] = layout.tile_cells[slot, row, columns[x]]
    for north in range(patch.y * SIDE, (patch.y + 1) * SIDE, SQUARE):
        for west in range(patch.x * SIDE, (patch.x + 1) * SIDE, SQUARE):
            taken = entry_for(layout, west // SQUARE, north // SQUARE).taken
            for cell in range(SQUARE * SQUARE if taken else 0):
                y, x = divmod(cell, SQUARE)
                if taken & bit_of(x, y):
                    plot.laid[in_patch(west + x, north + y)] = GROUND


@large_kernel
def place_laid_items(layout: Row, patch: Patch, plot: Plot, is_new: bool) -> None:
    """Laid items take the place of plants, but a lake hides them for as long as it lasts."""
    if is_new:
        copy_from_map(layout, patch, plot)
    if is_new and not layout.params.climate:
        for i in range(CELLS):
            plot.cell[i] = GROUND
        for i in range(len(plot.shown)):
            plot.shown[i] = GROUND
    first_body = np.uint8(layout.params.first_body)
    for y in range(SIDE if is_new or layout.params.climate else 0):
        for x in range(SIDE):
            own, framed = np.uint64(in_patch(x, y)), np.uint64(in_frame(x, y))
            if plot.laid[own] != GROUND and plot.cell[framed] != WATER:
                plot.cell[framed] = plot.laid[own]
                if plot.shown[own] < first_body:
                    plot.shown[own] = plot.laid[own]


@kernel
def lay(layout: Row | None, patch: Patch, plot: Plot, is_new: bool, tick: int) -> None:
    if layout is not None:
        place_laid_items(layout, patch, plot, is_new)
        patch.tick = tick


@kernel
def take_if_laid(layout: Row | None, plot: Plot, x: int, y: int) -> bool:
    """If the item in a cell was laid, put it in the ledger, and say so."""
    if layout is not None and plot.laid[in_patch(x, y)] == plot.cell[in_frame(x, y)] != GROUND:
        plot.laid[in_patch(x, y)] = GROUND
        enter(layout, x // SQUARE, y // SQUARE, bit_of(x, y))
        return True
    return False


@kernel
def layout_needs_care(layout: Row | None) -> bool:
    if layout is None:
        return False
    return ledger_is_crowded(layout) | (layout.may_grow & (layout.remembered == len(layout.tiles)))


def care_for_layout(layouts: State) -> None:
    if ledger_is_crowded(layouts.row(int(layouts["entries"].argmax()))):
        ledger.rebuild(layouts, *ledger.sorted_entries(layouts))
    room = layouts["tiles"].shape[1]
    if (layouts["remembered"] == room).any():
        if 2 * room <= MOST_TILES and 2 * layouts["tile_cells"].nbytes <= TILE_MEMORY:
            grow_tile_cache(layouts, 2 * room)
        else:
            layouts["may_grow"][:] = False


def grow_tile_cache(layouts: State, tiles: int) -> None:
    layouts.resize("tile_cells", tiles)
    layouts.resize("tiles", tiles)


def layout_for_survey(land: Row, width: int) -> Row | None:
    """A world's layout, or one like it that can remember all that a wide strip depends on."""
    if "layout" not in land._state:
        return None
    wanted = 4 * (width // TILE_SIDE + 9)
    if wanted <= len(land.layout.tiles):
        return land.layout
    roomy = State(land._state["layout"].example(land._index), 1)
    grow_tile_cache(roomy, wanted)
    return roomy.row()


def export_layout(layouts: State) -> dict[str, np.ndarray]:
    entries, counts = ledger.sorted_entries(layouts)
    arrays = {"key": layouts["key"], "ledger": entries, "ledger_counts": counts}
    return {f"land.layout.{name}": array for name, array in arrays.items()}


def unpack_layout(layouts: State, stored: Stored) -> None:
    length = stored.length("land.layout.ledger")
    entries = stored.take("land.layout.ledger", blank(ledger.ENTRY, length))
    counts = stored.take("land.layout.ledger_counts", layouts["entries"], {"": (0, length)})
    if counts.sum() != length:
        raise ValueError("its record of what has been eaten is not all there")
    layouts["key"][:] = stored.take("land.layout.key", layouts["key"])
    ledger.rebuild(layouts, entries, counts)
    layouts["remembered"][:] = 0
