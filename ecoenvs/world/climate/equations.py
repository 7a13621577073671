"""The climate's constants, and its equations in plain NumPy, which `tick` is tested against.

Arrays are indexed [y, x], and wrap round at their edges.
"""

import math
from collections.abc import Mapping
from typing import Annotated, Any

import numpy as np
from pydantic import Field

from ecoenvs.core.parameters import Parameters
from ecoenvs.world.items import Item

Rate = Annotated[float, Field(ge=0.001, le=1)]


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


def count_in_square(present: np.ndarray, side: int) -> np.ndarray:
    padded = np.pad(present, side // 2, mode="wrap")
    return np.lib.stride_tricks.sliding_window_view(padded, (side, side)).sum(axis=(2, 3))


def soaked(land: Hydrology, soil: Any, rain: Any) -> Any:
    """Step 1: the soil after a tick's mean rain."""
    return soil + np.where(rain > soil, land.soil_wetting, land.soil_drying) * (rain - soil)


def humidity(soil: Any, water: np.ndarray) -> np.ndarray:
    """Step 2: each cell's humidity, from 0 to 1."""
    return 0.8 * soil + (1 - 0.8 * soil) * count_in_square(water, 9) / 81


def water_chance(land: Hydrology, soil: Any, rain: Any, water: np.ndarray, elevation: Any) -> Any:
    """Step 3: the chance that a cell is water, if it is among the half that are drawn afresh."""
    depth = land.water_table + 1.6 * soil + 0.1 * rain - elevation
    clustering = land.cohesion * (count_in_square(water, 3) - water - 4)
    return np.clip(0.5 + 1.41 * depth + clustering + 0.25 * (humidity(soil, water) - 0.5), 0, 1)


def plant_density(
    item: Item, soil: Any, water: np.ndarray, elevation: Any, plants: Mapping[str, np.ndarray]
) -> np.ndarray:
    """Step 4: a plant's steady density where it is sparse, and neither wilts nor is flooded."""
    score = item.intensity + item.humidity * humidity(soil, water) + item.elevation * elevation
    score += item.lake * count_in_square(water, 9) / 81
    score += sum(each * count_in_square(plants[name], 9) for name, each in item.near.items())
    return np.exp(score)
