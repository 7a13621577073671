"""Soil, humidity and the birth and death of water: steps 2 and 3 of Nisioti et al. (2021).

The long memory lies in the soil, which can be computed for any place and time from the rain alone.
Cells relax towards it within a few ticks, which is what lets land be simulated only when seen.
"""

import math
from typing import Annotated, Any

import numpy as np
from pydantic import Field

from ecoenvs.core.jit.kernel import kernel
from ecoenvs.core.jit.lowering import scratch
from ecoenvs.core.parameters import Parameters
from ecoenvs.core.random import mix, mix32
from ecoenvs.core.state import Row
from ecoenvs.world.chunks.grid import (
    CELLS,
    ELEVATION_STEPS,
    FRAME,
    GROUND,
    MARGIN,
    SIDE,
    WATER,
    Patch,
    Plot,
)

Rate = Annotated[float, Field(ge=0.001, le=1)]
i16 = np.int16

SOIL_HUMIDITY = 0.8  # the humidity of sodden soil far from any lake
LEVEL_PER_SOIL, LEVEL_PER_RAIN = 1.6, 0.1  # in standard deviations of the terrain

# Loops over cells count chances in 16-bit integers, which is three times as fast as in floats.
CERTAIN = 2048
PER_ELEVATION = 90  # for each step of elevation, so 1.41 for each standard deviation of depth
PER_HUMIDITY = 2  # for each 255th, so 0.25 over the whole range

# One hash serves four cells of a row.
QUADS = CELLS // 4
EAST_KEY, SOUTH_KEY = 0x9E3779B1, 0x85EBCA77
QUAD_KEYS = np.add.outer(np.arange(FRAME) * SOUTH_KEY, np.arange(FRAME // 4) * EAST_KEY)
QUAD_KEYS = QUAD_KEYS.ravel().astype(np.uint32)


class Hydrology(Parameters):
    """How rain becomes lakes."""

    tick_steps: Annotated[int, Field(ge=1, le=4096)] = 50
    """Steps between updates of the land."""
    soil_wetting: Rate = 0.3
    """The share of the way to heavier rain that the soil moves in a tick."""
    soil_drying: Rate = 0.03
    """The same for lighter rain. At 1 there is no buffer."""
    water_table: Annotated[float, Field(ge=-5, le=4)] = -2.1
    """The level of lakes without rain, in standard deviations of the terrain."""
    cohesion: Annotated[float, Field(ge=0, le=0.1)] = 0.08
    """What each wet neighbour adds to a cell's chance of being water."""

    def soil_memory(self) -> int:
        """The ticks after which less than 1% remains of how wet the soil once was."""
        return math.ceil(math.log(100) / min(self.soil_wetting, self.soil_drying))


@kernel
def soak(land: Row, soil: Any, rain: Any) -> float:
    """The soil after a tick of rain: it wets quickly and dries slowly."""
    rate = land.params.soil_wetting if rain > soil else land.params.soil_drying
    return soil + rate * (rain - soil)


@kernel
def lake_level(land: Row, soil: Any, rain: Any) -> float:
    """The water table, counted in what it adds to a cell's chance of being water."""
    level = land.params.water_table + LEVEL_PER_SOIL * soil + LEVEL_PER_RAIN * rain
    return level * (ELEVATION_STEPS * PER_ELEVATION)


@kernel
def dampness(soil: float) -> float:
    """The humidity far from any lake, in 255ths, ready to be rounded down."""
    return 255 * SOIL_HUMIDITY * soil + 0.5


@kernel
def humidify(plot: Plot, damp: np.ndarray, lake: np.ndarray) -> None:
    """Humidity follows the soil, and is raised towards 1 by the share of lake in the 9 x 9."""
    for i in range(CELLS):
        lack = np.uint16(np.uint8(255 - damp[i]) * lake[i])
        plot.humidity[i] = np.uint8(damp[i]) + np.uint8(lack * (65536 // 81 + 1) >> 16)


@kernel
def depth_at(plot: Plot, level: np.ndarray, i: int) -> Any:
    return i16(level[i] - PER_ELEVATION * plot.elevation[i])


@kernel
def set_water(plot: Plot, i: int, wet: Any) -> None:
    """Water drowns whatever stood in the cell, and leaves bare ground behind."""
    cell = plot.cell[i]
    plot.cell[i] = np.uint8(WATER) if wet else np.uint8(GROUND) if cell == WATER else cell


@kernel
def fill_basins(plot: Plot, level: np.ndarray) -> None:
    """Put water just where it is likelier than not, in place of several ticks of `flow`."""
    for i in range(CELLS):
        set_water(plot, i, depth_at(plot, level, i) > 0)


@kernel
def roll_dice(land: Row, patch: Patch, tick: int, dice: np.ndarray) -> None:
    """A random byte for each cell, four to an element, keyed by seed, place and tick."""
    west, north = (patch.x * SIDE - MARGIN) // 4, patch.y * SIDE - MARGIN
    corner = np.uint32(np.int64(mix(mix(land.key, 10), tick)) + west * EAST_KEY + north * SOUTH_KEY)
    for i in range(QUADS):
        dice[i] = mix32(corner + QUAD_KEYS[i])


@kernel
def flow(
    land: Row, patch: Patch, plot: Plot, tick: int, level: np.ndarray, pool: np.ndarray
) -> None:
    """Half the cells are drawn afresh: water is likelier in deep, humid cells among other water."""
    quads = scratch(QUADS, np.uint32)
    roll_dice(land, patch, tick, quads)
    dice, cohesion = quads.view(np.uint8), i16(land.params.cohesion * CERTAIN + 0.5)
    for i in range(CELLS):
        wet, die = plot.cell[i] == WATER, dice[i]
        chance = i16(
            CERTAIN // 2
            + depth_at(plot, level, i)
            + cohesion * (pool[i] - wet - 4)
            + PER_HUMIDITY * (plot.humidity[i] - 128)
        )
        is_drawn, draw = die < 128, i16(die * (CERTAIN // 128) + CERTAIN // 256)
        set_water(plot, i, draw < chance if is_drawn else wet)
