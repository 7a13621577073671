"""The standard world of Platanios, Saparov and Mitchell (2020), as their `JBW-v1` has it."""

from typing import Any

from ecoenvs.world.interactions import Box, Cross
from ecoenvs.world.items import Item


def laid(name: str, appearance: tuple[float, float, float], **properties: Any) -> Item:
    colour = tuple(round(255 * channel) for channel in appearance)
    usual = {"laid": True, "reward": 0.0, "scent": appearance, "colour": colour}
    return Item(name=name, appearance=appearance, **usual | properties)


OWN_KIND = Box(10, 100, 0, -6)
OTHER_FOOD = Box(10, 100, 2, -100)
OUT_OF_GROVES = Box(50, 100, -100, -100)

STANDARD_ITEMS = (
    laid(
        "banana",
        (0.96, 0.88, 0.20),
        scent=(1.92, 1.76, 0.40),
        intensity=1.5,
        interactions={"banana": OWN_KIND, "jelly_bean": OTHER_FOOD, "tree": OUT_OF_GROVES},
    ),
    laid("onion", (0.68, 0.01, 0.99), reward=-1.0, intensity=-3.0),
    laid(
        "jelly_bean",
        (0.82, 0.27, 0.20),
        reward=1.0,
        scent=(1.64, 0.54, 0.40),
        intensity=1.5,
        interactions={"banana": OTHER_FOOD, "jelly_bean": OWN_KIND, "tree": OUT_OF_GROVES},
    ),
    laid(
        "wall",
        (0.20, 0.47, 0.67),
        scent=(),
        edible=False,
        blocks=True,
        intensity=-12.0,
        interactions={"wall": Cross(20, 40, 8, -1000, -1000, -1)},
    ),
    laid(
        "tree",
        (0.00, 0.47, 0.06),
        edible=False,
        intensity=2.0,
        interactions={"tree": Box(100, 500, 0, -0.1)},
    ),
    laid(
        "truffle",
        (0.42, 0.24, 0.13),
        scent=(8.4, 4.8, 2.6),
        intensity=0.0,
        interactions={"tree": Box(4, 200, 2, 0), "truffle": Box(30, 1000, -0.3, -1)},
    ),
)
