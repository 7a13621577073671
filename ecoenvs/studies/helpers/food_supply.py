"""How much food a climate grows.

Soil wets fast and dries slowly, so climates with the same mean rain do not feed a forager alike.
To compare them fairly, match them on this.
"""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from ecoenvs.api.world import World
from ecoenvs.core.progress import track
from ecoenvs.world.items import PLANTS
from ecoenvs.world.rain.patterns import Pulse


def food_supply(rain: Pulse | float, seeds: Sequence[int], side: int, **land: Any) -> np.ndarray:
    """By seed: the worth of the food on 1,000 cells of ungrazed land, averaged over time.

    A pulse is surveyed 16 times in a cycle, or every 1,000 steps if that is more often.
    `land` has any other keywords of the `World`, with its `items` as a list.
    """
    cycle = (rain if isinstance(rain, Pulse) else Pulse()).cycle()
    times = max(16, cycle // 1000) if isinstance(rain, Pulse) else 2
    foods = [item for item in land.get("items", PLANTS) if item.edible]
    supply = np.zeros(len(seeds))
    for index, seed in enumerate(seeds):
        world = World(seed, precipitation=rain, **land)
        for _ in range(times):
            world.advance(cycle // times)
            region = world.region(0, 0, side, side)
            supply[index] += sum(food.reward * region.has(food.name).mean() for food in foods)
    return 1000 * supply / times


def match_supply(
    rain: Callable[[float], Pulse | float],
    low: float,
    high: float,
    seeds: Sequence[int],
    side: int,
    like: Pulse,
    **land: Any,
) -> float:
    """The number, from `low` to `high`, whose `rain` grows as much food as the pulse `like`."""
    wanted = food_supply(like, seeds, side, **land).mean()
    for _ in track(range(8), "Matching the food supply"):
        middle = (low + high) / 2
        too_wet = food_supply(rain(middle), seeds, side, **land).mean() > wanted
        low, high = (low, middle) if too_wet else (middle, high)
    return round((low + high) / 2, 3)
