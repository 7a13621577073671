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
BATCH = 32  # seeds: one for each block, and then repeats, to fill whole vectors
EACH_BLOCK = np.uint64(2**BLOCK_COUNT - 1)  # a bit for each seed that is no repeat
BLOCK_ROWS, BLOCK_COLUMNS = np.divmod(np.arange(BATCH) % BLOCK_COUNT, BLOCKS)
CORNERS = (BLOCK_ROWS * FRAME + BLOCK_COLUMNS) * BLOCK
SEED_ROOM = 2 * BATCH  # each seed's random bits, and then when each falls


@kernel
def roll_dice(land: Row, patch: Patch, tick: int, dice: np.ndarray) -> None:
    """A random byte for each cell, four to an element, keyed by seed, place and tick."""
    west, north = (patch.x * SIDE - MARGIN) // 4, patch.y * SIDE - MARGIN
    corner = np.uint32(np.int64(mix(mix(land.key, 10), tick)) + west * EAST_KEY + north * SOUTH_KEY)
    for i in range(QUADS):
        dice[i] = mix32(np.add(corner, QUAD_KEYS[i]))


@kernel
def key_blocks(land: Row, patch: Patch, keys: np.ndarray) -> None:
    """A key for each block of a frame, the same in every frame that has the block."""
    key, west, north = mix(land.key, 11), patch.x * (SIDE // BLOCK), patch.y * (SIDE // BLOCK)
    for block in range(BATCH):
        keys[block] = mix(mix(key, north + BLOCK_ROWS[block]), west + BLOCK_COLUMNS[block])


@kernel
def seed_batches(land: Row, species: Any, since: int, now: int) -> int:
    """The most seeds that fall on a block between two ticks, or 0 if none can still matter."""
    most = (species.seeding * (now - since) + ONE_SEED - 1) >> 16
    return most if land.tick - now < species.reach else 0


@kernel
def drop_seeds(
    species: Any, kind: int, keys: np.ndarray, since: int, batch: int, seeds: np.ndarray
) -> None:
    """Give each block's `batch`-th seed after a tick its random bits, and the time that it is due.

    That is how long after the tick it falls, times the rate of seeding.
    """
    seeding = species.seeding
    for block in range(BATCH):
        fallen = seeding * since + np.int64(keys[block] >> np.uint64(kind & 31))
        key = keys[block] + np.uint64((kind << 48) + (fallen >> 16) + batch) * GOLDEN
        seeds[block] = mix(key, 0) >> np.uint64(1)
        seeds[BATCH + block] = (batch + 1) * ONE_SEED - (fallen & ONE_SEED - 1)


@kernel
def has_fallen(species: Any, seeds: np.ndarray, seed: int, since: int, now: int) -> bool:
    return seeds[BATCH + seed] <= species.seeding * (now - since)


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
        bits = seeds[seed]
        cells[seed] = CORNERS[seed] + (bits >> 3 & 7) * FRAME + (bits & 7)
        log_draws[seed] = log_of((f32(np.int32(bits >> 6 & 0xFFFFFF)) + f32(0.5)) * f32(2**-24))


@kernel
def seedling(species: Any, seeds: np.ndarray, seed: int, since: int, now: int) -> tuple[int, Any]:
    """The tick at which it dies of age, after half to all of a lifetime, and its wilting point."""
    bits, due = seeds[seed], seeds[BATCH + seed]
    born = since - -due // species.seeding if now - since > 1 else now
    shortest = (species.lifetime + 1) // 2
    life = shortest + ((bits >> 37 & 0xFFFF) * (species.lifetime - shortest + 1) >> 16)
    return born + life, species.wilting * f32(191 + (bits >> 30 & 127))
