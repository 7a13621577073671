"""What the scripted birds share: how they look for food and water."""

from typing import Any

import numpy as np

from ecoenvs import kit
from ecoenvs.envs.forager import Forager
from ecoenvs.envs.habitat.env import is_within
from ecoenvs.kit import WATER, Row, large_kernel, scratch
from ecoenvs.world.agents.navigation import (
    NOWHERE,
    best_in_view,
    head_for,
    list_cells,
    offset,
    roam,
)
from ecoenvs.world.agents.senses import VIEW_ROOM


class HabitatForager(kit.Policy):
    """A script that finds its way as the `Forager` does."""

    def params(self) -> dict[str, Any]:
        return super().params() | {"landmarks": Forager().landmarks}

    def memory(self, model: Any) -> kit.Fields:
        return Forager().memory(model)


@large_kernel
def nearest(mind: Row, view: np.ndarray, symbol: int) -> tuple[bool, int, int]:
    """Whether a symbol is in view, and how far east and south the nearest lies."""
    radius = mind.task.view_radius
    least, east, south = radius + 1, 0, 0
    found = scratch(VIEW_ROOM, np.int16)
    for seen in range(list_cells(mind, view, symbol, found)):
        dx, dy = offset(mind, found[seen])
        if is_within(dx, dy, least - 1):
            least, east, south = max(abs(dx), abs(dy)), dx, dy
    return least <= radius, east, south


@large_kernel
def follow_shore(mind: Row, view: np.ndarray) -> int:
    return roam(mind, view, WATER)


@large_kernel
def seek_food(mind: Row, view: np.ndarray) -> int:
    meal = best_in_view(mind, view, mind.appeal)
    if meal == NOWHERE:
        return follow_shore(mind, view)
    return head_for(mind, view, *offset(mind, meal))
