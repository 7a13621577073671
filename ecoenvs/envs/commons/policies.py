"""A scripted forager that can exclude others. It knows only what it observes."""

from typing import Any, Literal, get_args

import numpy as np

from ecoenvs import kit
from ecoenvs.envs.commons.exclusion import EXCLUDE, FEEDING, FORAGER
from ecoenvs.envs.forager import Forager, forage
from ecoenvs.kit import STAY, Row, large_kernel
from ecoenvs.world.agents.navigation import acting, head_for, set_out

Targets = Literal["nobody", "takers", "anyone"]
NOBODY, TAKERS, ANYONE = range(3)
OUT_OF_SIGHT = 1000  # moves


@large_kernel
def keep_watch(mind: Row, view: np.ndarray, body: np.ndarray) -> int:
    """Close on a target until it is the nearest in reach, and exclude it. Otherwise forage."""
    task, params, radius = mind.task, mind.params, mind.task.view_radius
    if body[1]:  # it is excluded
        return STAY
    to_target = to_bystander = OUT_OF_SIGHT
    food = cell = east = south = 0
    for dy in range(-radius, radius + 1 if params.excludes != NOBODY else -radius):
        for dx in range(-radius, radius + 1):
            look, moves = view[cell] - task.first_body, abs(dx) + abs(dy)
            food, cell = food + task.edible[view[cell]], cell + 1
            if look == FEEDING or (look == FORAGER and params.excludes == ANYONE):
                if moves < to_target:
                    to_target, east, south = moves, dx, dy
            elif look == FORAGER:
                to_bystander = min(to_bystander, moves)
    is_scarce = food <= params.scarce * cell
    if to_target < OUT_OF_SIGHT and (is_scarce or params.excludes == ANYONE):
        if max(abs(east), abs(south)) <= task.exclusion_reach and to_target < to_bystander:
            return EXCLUDE
        if params.excludes == TAKERS:
            mind.sparing = params.leaves > 0
            return head_for(mind, view, east, south)
    return forage(mind, view, body)


class Warden(Forager):
    """A forager that may also exclude others."""

    wet_haunt: str | None = None
    dry_haunt: str | None = None
    excludes: Targets = "takers"
    """It chases "takers", who feed where food is scarce, or excludes "anyone" who is in reach."""
    scarce: kit.Chance = 0.14
    """Food is scarce while no more than this share of its view is food."""

    def params(self) -> dict[str, Any]:
        return super().params() | {"excludes": get_args(Targets).index(self.excludes)}

    def behaviour(self, model: Any) -> kit.Behaviour:
        if not getattr(model, "exclusion", False):
            raise ValueError("a Warden needs the commons with exclusion=True")
        return kit.Behaviour(acting(keep_watch, model), set_out)
