"""The pool of patches: finding them, bringing them up to date, and letting idle ones go."""

from typing import Any

import numpy as np

from ecoenvs.core.jit.kernel import kernel, large_kernel
from ecoenvs.core.jit.lowering import row_at
from ecoenvs.core.jit.optional_fields import optional_field, without_last_field
from ecoenvs.core.state import Row
from ecoenvs.world.chunks.grid import (
    FIRST_ITEM,
    GROUND,
    SHIFT,
    SIDE,
    Plot,
    in_frame,
    in_patch,
    wrap,
)
from ecoenvs.world.climate.catch_up import NEVER, catch_up, record_soil_history
from ecoenvs.world.climate.tick import ticks_left
from ecoenvs.world.rain.kernels import UNSTEADY, present_era
from ecoenvs.world.static_items.layout import begin_layout, lay, layout_needs_care, take_if_laid

NONE = -1
IDLE_TICKS = 2  # unseen for longer, a patch may be let go if its world holds too many
SWEEP_TICKS = 64  # between searches for patches so stale that rebuilding costs no more

layout_of = optional_field("layout")
climate_of = without_last_field("layout", none_with="no_climate")  # one type, so compiled once


@kernel
def bucket_of(land: Row, x: int, y: int) -> int:
    """Neighbours seldom share one, and nor do groups that are a power of two apart."""
    district = ((x + 32 >> 6) * 0x2545F4914F6CDD1D + (y + 32 >> 6) * 0x1B03738712FAD5C9) >> 40
    return (x + y * 0x9E3779B5 + district) & len(land.directory) - 1


@kernel
def find(land: Row, x: int, y: int) -> Any:
    """The slot of the patch that owns a cell, or NONE."""
    x, y = x >> SHIFT, y >> SHIFT
    if land.params.across:  # a torus kept whole has its patches in order
        return y * land.params.across + x
    slot = np.int64(land.directory[np.uint64(bucket_of(land, x, y))])
    while slot != NONE:
        patch = land.patches[np.uint64(slot)]
        if (patch.x == x) & (patch.y == y):
            break
        slot = np.int64(patch.next)
    return slot


@kernel
def sighting(land: Row, x: int, y: int) -> Any:
    """Where a lone agent's land notes the patch that owns a cell. Any 2 x 2 have one each."""
    return land.sightings[np.uint64((x >> SHIFT & 1) + 2 * (y >> SHIFT & 1))]


@kernel
def was_sighted(land: Row, x: int, y: int) -> bool:
    """If so the patch is up to date, and a large batch is spared a wait for the directory."""
    if not len(land.sightings):
        return False
    return sighting(land, x, y).x == x >> SHIFT and sighting(land, x, y).y == y >> SHIFT


@kernel
def forget_sightings(land: Row) -> None:
    for index in range(len(land.sightings)):
        land.sightings[index].x = NEVER


@kernel
def find_in_sight(land: Row, x: int, y: int) -> Any:
    """As `find`, but sooner if a lone agent can see the cell."""
    return sighting(land, x, y).slot if was_sighted(land, x, y) else find(land, x, y)


@kernel
def find_fresh(land: Row, x: int, y: int) -> Any:
    """As `find`, but NONE if the patch is out of date. One under a dead agent may lag by a tick."""
    if was_sighted(land, x, y):
        return sighting(land, x, y).slot
    slot = find(land, x, y)
    return NONE if slot == NONE or land.patches[np.uint64(slot)].tick < land.tick - 1 else slot


@kernel
def plot_at(land: Row, x: int, y: int) -> Plot:
    """The cells of the patch that owns a cell. It must be in some agent's view."""
    return land.plots[np.uint64(find(land, x, y))]


@kernel
def add_to_directory(land: Row, slot: int) -> None:
    patch = land.patches[slot]
    bucket = bucket_of(land, patch.x, patch.y)
    patch.next, land.directory[bucket] = land.directory[bucket], slot
    land.resident += 1


@large_kernel
def reindex(land: Row) -> None:
    """Rebuild the directory and the list of free slots from which patches are `used`."""
    for bucket in range(len(land.directory)):
        land.directory[bucket] = NONE
    land.free, land.resident = NONE, 0
    forget_sightings(land)
    for slot in range(len(land.patches) - 1, -1, -1):
        if land.patches[slot].used:
            add_to_directory(land, slot)
        else:
            land.patches[slot].next, land.free = land.free, slot


@large_kernel
def reindex_all(lands: Row, count: int) -> None:
    for index in range(count):
        reindex(row_at(lands, index))


@large_kernel
def refresh(land: Row, slot: int, x: int, y: int) -> int:
    """Bring a patch up to date, making it if its slot is NONE. Returns its slot."""
    if slot == NONE:
        slot = land.free
        if slot == NONE:
            raise ValueError("too much new land came into sight in one step: take fewer jumps")
        patch = land.patches[slot]
        land.free = patch.next
        patch.x, patch.y, patch.used = x >> SHIFT, y >> SHIFT, True
        patch.tick = patch.regrown = NEVER
        add_to_directory(land, slot)
    patch, plot = land.patches[slot], land.plots[slot]
    is_new = patch.tick == NEVER
    catch_up(climate_of(land), patch, plot)
    lay(layout_of(land), patch, plot, is_new, land.tick)
    return slot


@kernel
def run_length(land: Row, coordinate: int, wanted: int) -> int:
    """How many of `wanted` cells, from this one on, lie in the same patch."""
    length = min(wanted, SIDE - (coordinate & SIDE - 1))
    return min(length, land.params.size - coordinate) if land.params.size else length


@large_kernel
def catch_up_area(land: Row, west: int, north: int, width: int, height: int) -> None:
    """Bring a rectangle of land up to the present."""
    row = 0
    while row < height:
        y, column = wrap(land, north + row), 0
        while column < width:
            x = wrap(land, west + column)
            slot = find(land, x, y)
            if slot == NONE or land.patches[slot].tick != land.tick:
                slot = refresh(land, slot, x, y)
            if len(land.sightings):
                seen = sighting(land, x, y)
                seen.x, seen.y, seen.slot = x >> SHIFT, y >> SHIFT, slot
            column += run_length(land, x, width - column)
        row += run_length(land, y, height - row)


@large_kernel
def has_square(land: Row, west: int, north: int, side: int) -> bool:
    """Whether the pool has a patch for every cell of a square."""
    row = 0
    while row < side:
        y, column = wrap(land, north + row), 0
        while column < side:
            x = wrap(land, west + column)
            slot = find(land, x, y)
            if slot == NONE or not land.patches[slot].used:
                return False
            column += run_length(land, x, side - column)
        row += run_length(land, y, side - row)
    return True


@large_kernel
def next_tick(land: Row) -> None:
    """Move on to the clock's tick. What is let go depends on this world's history alone."""
    since, land.tick = land.tick, land.clock // land.params.tick_steps
    land.next_tick_at = (land.tick + 1) * land.params.tick_steps
    forget_sightings(land)
    land.steady_rain = UNSTEADY
    if land.uniform:
        record_soil_history(climate_of(land), since)
    crowded = land.resident > land.params.patches_kept
    if not land.params.across and (crowded or land.tick % SWEEP_TICKS == 0):
        last_seen = since - (IDLE_TICKS if crowded else land.params.horizon)
        for patch in land.patches:
            patch.used &= patch.tick >= last_seen or patch.regrown > land.tick
        reindex(land)


@kernel
def pass_time(land: Row, steps: int) -> bool:
    """Advance the clock, and say whether a tick has come."""
    land.clock += steps
    if land.clock < land.next_tick_at:
        return False
    next_tick(land)
    return True


@large_kernel
def begin_land(land: Row, key: Any, clock: int) -> None:
    """A new landscape, none of which has been seen."""
    land.key, land.clock, land.tick = key, clock, NEVER
    land.uniform, land.fault.happened = land.params.uniform[present_era(land)], False
    for era in range(len(land.era_ends)):
        land.era_ends[era] = NEVER
    for slot, patch in enumerate(land.patches):
        patch.used = land.params.across > 0
        patch.y, patch.x = divmod(slot, max(land.params.across, 1))
        patch.tick = patch.regrown = NEVER
    begin_layout(layout_of(land), key)
    reindex(land)
    next_tick(land)


@kernel
def needs_care(land: Row) -> bool:
    """Whether a rain function has failed, or the next step might run out of room."""
    wanted = min(land.resident + land.params.patches_per_step, land.params.patches_in_all)
    return land.fault.happened | (wanted > len(land.patches)) | layout_needs_care(layout_of(land))


@kernel
def harvest(land: Row, x: int, y: int) -> None:
    """Remove the item in a cell. A plant's patch is kept until it would have died anyway."""
    slot = np.uint64(find(land, x, y))
    patch, plot, i = land.patches[slot], land.plots[slot], in_frame(x, y)
    if not take_if_laid(layout_of(land), plot, x, y):
        patch.regrown = max(patch.regrown, land.tick + ticks_left(plot, i, land.tick))
    plot.cell[i] = GROUND
    if plot.shown[in_patch(x, y)] < land.params.first_body:
        plot.shown[in_patch(x, y)] = GROUND


@kernel
def plant(land: Row, x: int, y: int, item: int) -> None:
    """Put an item in a cell, to live its whole lifetime. Its patch is kept for that long."""
    slot, species = np.uint64(find(land, x, y)), land.params.species[item - FIRST_ITEM]
    patch, plot, i = land.patches[slot], land.plots[slot], in_frame(x, y)
    expiry = land.tick + species.lifetime
    plot.cell[i], plot.expiry[i], plot.wilting[i] = item, expiry, 255 * species.wilting
    patch.regrown = max(patch.regrown, expiry)
    if plot.shown[in_patch(x, y)] < land.params.first_body:
        plot.shown[in_patch(x, y)] = item
