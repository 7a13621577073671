"""The birth and death of plants: step 4 of Nisioti et al. (2021)."""

import math
from typing import Any

import numpy as np

from ecoenvs.core.jit.kernel import kernel
from ecoenvs.core.jit.lowering import scratch
from ecoenvs.core.random import GOLDEN, mix
from ecoenvs.core.state import Row
from ecoenvs.world.chunks.grid import (
    CELLS,
    ELEVATION_STEPS,
    FIRST_ITEM,
    FRAME,
    GROUND,
    SIDE,
    Patch,
    Plot,
    count_around,
)
from ecoenvs.world.items import BLOCK, MOST_COMPANIONS, ONE_SEED

f32 = np.float32
BLOCKS = FRAME // BLOCK  # along a frame
BLOCK_COUNT = BLOCKS * BLOCKS
CORNERS = np.add.outer(np.arange(BLOCKS) * BLOCK * FRAME, np.arange(BLOCKS) * BLOCK).ravel()
SEED_ROOM, TWICE_SEED_ROOM = 32, 64
COMPANY_CELLS = MOST_COMPANIONS * CELLS


@kernel
def ticks_left(plot: Plot, i: int, tick: int) -> Any:
    return np.int16(plot.expiry[i] - np.uint16(tick))


@kernel
def wither(plot: Plot, tick: int) -> None:
    """Plants die of age and of drought."""
    for i in range(CELLS):
        cell = plot.cell[i]
        dies = (ticks_left(plot, i, tick) <= 0) | (plot.humidity[i] < plot.wilting[i])
        plot.cell[i] = np.uint8(GROUND) if dies & (cell >= FIRST_ITEM) else cell


@kernel
def key_blocks(land: Row, patch: Patch, keys: np.ndarray) -> None:
    """A key for each block of a frame, the same in every frame that has the block."""
    for row in range(BLOCKS):
        row_key = mix(mix(land.key, 11), patch.y * (SIDE // BLOCK) + row)
        for column in range(BLOCKS):
            keys[row * BLOCKS + column] = mix(row_key, patch.x * (SIDE // BLOCK) + column)


@kernel
def scatter(
    species: Any, kind: int, keys: np.ndarray, since: int, ticks: int, turn: int, seeds: np.ndarray
) -> Any:
    """List the random bits of each block's `turn`-th seed in so many `ticks`. Returns how many."""
    count = np.uint64(0)
    for block in range(BLOCK_COUNT):
        fallen = species.seeding * since + np.int64(keys[block] >> np.uint64(kind & 31))
        seeds[count] = keys[block] + np.uint64((kind << 48) + (fallen >> 16) + turn) * GOLDEN
        # How long after `since` it falls, times the rate of seeding, and in which block.
        due = (turn + 1) * ONE_SEED - (fallen & ONE_SEED - 1)
        seeds[count + np.uint64(SEED_ROOM)] = due * 2048 + CORNERS[block]
        count += np.uint64(due <= species.seeding * ticks)
    return np.int64(count)


@kernel
def log_of(number: Any) -> Any:
    """The natural logarithm of a positive float32 to within 0.001, in a form that vectorises."""
    bits = f32(number).view(np.int32)
    m = f32(np.int32(bits & 0x7FFFFF)) * f32(2**-23)
    mantissa = m * (f32(0.98655) + m * (f32(-0.41058) + m * f32(0.11718)))
    return f32(np.int32((bits >> 23) - 127)) * f32(math.log(2)) + mantissa


@kernel
def suitability(
    species: Any, plot: Plot, i: Any, lake: np.ndarray, company: np.ndarray, companions: int
) -> Any:
    """The log of the chance that a seed of a species grows in a cell."""
    total = (
        species.germination
        + species.humidity * f32(1 / 255) * f32(plot.humidity[i])
        + species.lake * f32(1 / 81) * f32(lake[i])
        + species.elevation * f32(1 / ELEVATION_STEPS) * f32(plot.elevation[i])
    )
    for companion in range(companions):
        total += species.near[companion] * f32(company[np.uint64(companion * CELLS) + i])
    return total


@kernel
def sprout(
    all_species: np.ndarray, kind: int, plot: Plot, i: Any, bits: Any, born: int, tick: int
) -> None:
    """A seed takes bare ground, shades out a shorter-lived species, or succeeds an equal.

    So no plant is kept out by an older one, whose own past would then have to be known too.
    """
    species, there = all_species[kind], plot.cell[i]
    shortest = (species.lifetime + 1) // 2
    expiry = born + shortest + ((bits >> 37 & 0xFFFF) * (species.lifetime - shortest + 1) >> 16)
    wilting = species.wilting * f32(191 + (bits >> 30 & 127))
    if there < FIRST_ITEM:
        has_room = there == GROUND
    elif all_species[there - FIRST_ITEM].lifetime == species.lifetime:
        has_room = ticks_left(plot, i, expiry) < 0
    else:
        has_room = all_species[there - FIRST_ITEM].lifetime < species.lifetime
    if has_room & (plot.humidity[i] >= wilting) & (expiry > tick):
        plot.cell[i], plot.wilting[i], plot.expiry[i] = FIRST_ITEM + kind, wilting, expiry


@kernel
def sow(
    land: Row, plot: Plot, keys: np.ndarray, lake: np.ndarray, since: int, tick: int, now: int
) -> None:
    """Try the seeds that fall after tick `since` and up to `tick`, on the way to tick `now`.

    Each seed's cell, luck, lifetime and wilting point come from its number in its block, so the
    same seeds fall whether the land is watched at every tick or caught up in long strides.
    """
    company, unused = scratch(COMPANY_CELLS, np.uint8), scratch(CELLS, np.uint8)
    seeds, cells = scratch(TWICE_SEED_ROOM, np.uint64), scratch(SEED_ROOM, np.uint32)
    needed, growing = scratch(SEED_ROOM, np.float32), scratch(SEED_ROOM, np.uint8)
    companions = len(land.params.companions) if now - tick < land.params.company_reach else 0
    for index in range(companions):
        count_around(plot, land.params.companions[index], unused, company[index * CELLS :])
    for kind in range(len(land.params.species)):
        species = land.params.species[kind]
        turns = (species.seeding * (tick - since) + ONE_SEED - 1) >> 16
        for turn in range(turns if now - tick < species.reach else 0):
            count = scatter(species, kind, keys, since, tick - since, turn, seeds)
            for seed in range(SEED_ROOM):
                seeds[seed] = mix(seeds[seed], 0) >> np.uint64(1)
                bits, corner = np.int64(seeds[seed]), np.int64(seeds[SEED_ROOM + seed]) & 2047
                cells[seed] = corner + (bits >> 3 & 7) * FRAME + (bits & 7)
                needed[seed] = log_of(
                    (f32(np.int32(bits >> 6 & 0xFFFFFF)) + f32(0.5)) * f32(2**-24)
                )
            grown = np.uint64(0)
            for seed in range(count):
                growing[grown] = seed
                merit = suitability(
                    species, plot, np.uint64(cells[seed]), lake, company, companions
                )
                grown += np.uint64(needed[seed] < merit)
            for seed in growing[:grown]:
                born = tick
                if tick - since > 1:
                    born = (
                        since
                        - -np.int64(seeds[SEED_ROOM + seed] >> np.uint64(11)) // species.seeding
                    )
                sprout(
                    land.params.species, kind, plot, cells[seed], np.int64(seeds[seed]), born, tick
                )
