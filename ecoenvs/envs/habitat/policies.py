"""What the scripted birds share: how they read an observation, and look for food and water."""

from typing import Any

import numpy as np

from ecoenvs import kit
from ecoenvs.envs.forager import Forager
from ecoenvs.envs.habitat.env import is_within
from ecoenvs.kit import WATER, Row, bind, kernel, large_kernel, scratch, unbound
from ecoenvs.world.agents.navigation import NOWHERE, best_in_view, offset, roam, step_towards
from ecoenvs.world.agents.senses import READERS, VIEW_ROOM

read = decide = unbound

MOST_SENSES = 16


@kernel
def read_and_decide(mind: Row, observation: Any) -> int:
    view, body = scratch(VIEW_ROOM, np.uint8), scratch(MOST_SENSES, np.float32)
    read(mind.task, observation, view, body)
    return decide(mind, view, body)


def acting(decide: kit.Kernel, model: Any) -> kit.Kernel:
    """A policy's `act`, for any form of observation, from `decide(mind, view, body)`."""
    return bind(read_and_decide, read=READERS[model.observation], decide=decide)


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
    for cell in range((2 * radius + 1) ** 2):
        if view[cell] == symbol:
            dx, dy = offset(mind, cell)
            if is_within(dx, dy, least - 1):
                least, east, south = max(abs(dx), abs(dy)), dx, dy
    return least <= radius, east, south


@large_kernel
def head_for(mind: Row, view: np.ndarray, dx: int, dy: int) -> int:
    return step_towards(mind, view, dx, dy)


@large_kernel
def follow_shore(mind: Row, view: np.ndarray) -> int:
    return roam(mind, view, WATER)


@large_kernel
def seek_food(mind: Row, view: np.ndarray) -> int:
    meal = best_in_view(mind, view, mind.appeal)
    return (
        follow_shore(mind, view) if meal == NOWHERE else head_for(mind, view, *offset(mind, meal))
    )
