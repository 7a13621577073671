"""The climate's random numbers. They are keyed by seed, place and tick, and never drawn in turn.

So the same seeds fall whether land is watched at every tick or caught up in long strides.
"""

import math
from typing import Any

import numpy as np

from ecoenvs.core.jit.kernel import kernel
from ecoenvs.core.random import GOLDEN, mix, mix32
from ecoenvs.core.state import Row
from ecoenvs.world.chunks.grid import CELLS, FRAME, MARGIN, SIDE, Patch
from ecoenvs.world.items import BLOCK, ONE_SEED

f32 = np.float32

# One hash serves four cells of a row.
QUADS = CELLS // 4
EAST_KEY, SOUTH_KEY = 0x9E3779B1, 0x85EBCA77
QUAD_KEYS = np.add.outer(np.arange(FRAME) * SOUTH_KEY, np.arange(FRAME // 4) * EAST_KEY)
QUAD_KEYS = QUAD_KEYS.ravel().astype(np.uint32)

BLOCKS = FRAME // BLOCK  # along a frame
BLOCK_COUNT = BLOCKS * BLOCKS
CORNERS = np.add.outer(np.arange(BLOCKS) * BLOCK * FRAME, np.arange(BLOCKS) * BLOCK).ravel()
BATCH = 32  # seeds: one for each block, rounded up to whole vectors
SEED_ROOM = 2 * BATCH  # each seed's random bits, and then when and where each falls


@kernel
def roll_dice(land: Row, patch: Patch, tick: int, dice: np.ndarray) -> None:
    """A random byte for each cell, four to an element, keyed by seed, place and tick."""
    west, north = (patch.x * SIDE - MARGIN) // 4, patch.y * SIDE - MARGIN
    corner = np.uint32(np.int64(mix(mix(land.key, 10), tick)) + west * EAST_KEY + north * SOUTH_KEY)
    for i in range(QUADS):
        dice[i] = mix32(corner + QUAD_KEYS[i])


@kernel
def key_blocks(land: Row, patch: Patch, keys: np.ndarray) -> None:
    """A key for each block of a frame, the same in every frame that has the block."""
    for row in range(BLOCKS):
        row_key = mix(mix(land.key, 11), patch.y * (SIDE // BLOCK) + row)
        for column in range(BLOCKS):
            keys[row * BLOCKS + column] = mix(row_key, patch.x * (SIDE // BLOCK) + column)


@kernel
def seed_batches(land: Row, species: Any, since: int, now: int) -> int:
    """The most seeds that fall on a block between two ticks, or 0 if none can still matter."""
    most = (species.seeding * (now - since) + ONE_SEED - 1) >> 16
    return most if land.tick - now < species.reach else 0


@kernel
def drop_seeds(
    species: Any, kind: int, keys: np.ndarray, since: int, now: int, batch: int, seeds: np.ndarray
) -> Any:
    """List the random bits of each block's `batch`-th seed between two ticks. Returns how many."""
    count = np.uint64(0)
    for block in range(BLOCK_COUNT):
        fallen = species.seeding * since + np.int64(keys[block] >> np.uint64(kind & 31))
        seeds[count] = keys[block] + np.uint64((kind << 48) + (fallen >> 16) + batch) * GOLDEN
        # How long after `since` it falls, times the rate of seeding, and in which block.
        due = (batch + 1) * ONE_SEED - (fallen & ONE_SEED - 1)
        seeds[count + np.uint64(BATCH)] = due * 2048 + CORNERS[block]
        count += np.uint64(due <= species.seeding * (now - since))
    return np.int64(count)


@kernel
def log_of(number: Any) -> Any:
    """The natural logarithm of a positive float32 to within 0.001, in a form that vectorises."""
    bits = f32(number).view(np.int32)
    m = f32(np.int32(bits & 0x7FFFFF)) * f32(2**-23)
    mantissa = m * (f32(0.98655) + m * (f32(-0.41058) + m * f32(0.11718)))
    return f32(np.int32((bits >> 23) - 127)) * f32(math.log(2)) + mantissa


@kernel
def place_seeds(seeds: np.ndarray, cells: np.ndarray, log_draws: np.ndarray) -> None:
    """Give each seed a cell in its block, and the log of a uniform number for its score to beat."""
    for seed in range(BATCH):
        seeds[seed] = mix(seeds[seed], 0) >> np.uint64(1)
        bits, corner = np.int64(seeds[seed]), np.int64(seeds[BATCH + seed]) & 2047
        cells[seed] = corner + (bits >> 3 & 7) * FRAME + (bits & 7)
        log_draws[seed] = log_of((f32(np.int32(bits >> 6 & 0xFFFFFF)) + f32(0.5)) * f32(2**-24))


@kernel
def seedling(species: Any, seeds: np.ndarray, seed: int, since: int, now: int) -> tuple[int, Any]:
    """The tick at which it dies of age, after half to all of a lifetime, and its wilting point."""
    bits, due = np.int64(seeds[seed]), np.int64(seeds[BATCH + seed] >> np.uint64(11))
    born = since - -due // species.seeding if now - since > 1 else now
    shortest = (species.lifetime + 1) // 2
    life = shortest + ((bits >> 37 & 0xFFFF) * (species.lifetime - shortest + 1) >> 16)
    return born + life, species.wilting * f32(191 + (bits >> 30 & 127))
