"""Inventories: a part for any grid model, whose agents then keep what they pick up."""

from typing import Any

import numpy as np

from ecoenvs.core.jit.kernel import kernel
from ecoenvs.core.parameters import LONGEST_TIME
from ecoenvs.core.state import Fields, Row, Shared, blank, bounded
from ecoenvs.world.agents.bodies import underfoot
from ecoenvs.world.chunks.grid import FIRST_ITEM
from ecoenvs.world.chunks.patches import harvest
from ecoenvs.world.model import GridModel


class Inventory(GridModel):
    """Call `empty_inventories` in `reset`, and `pick_up` in place of `eat`."""

    has_inventory = True

    def params(self) -> dict[str, Any]:
        def by_pair(field: str) -> Shared:
            rows = [
                [getattr(one, field).get(two.name, 0) for two in self.items] for one in self.items
            ]
            return Shared(np.array(rows, np.int64).reshape(len(rows), len(rows)))

        return super().params() | {"requires": by_pair("requires"), "costs": by_pair("costs")}

    def state(self) -> Fields:
        counts = blank(np.int64, self.agent_slots(), len(self.items))
        return {**super().state(), "inventory": bounded(counts, 0, LONGEST_TIME)}


@kernel
def empty_inventories(world: Row) -> None:
    world.inventory[:] = 0


@kernel
def pick_up(world: Row, agent: int, worth: np.ndarray) -> tuple[Any, float]:
    """Take the item underfoot if the inventory allows. Costs are paid as far as they can be.

    Returns its code or 0, and the change in the inventory's value at `worth` for each code.
    """
    code, held = np.int64(underfoot(world, agent)), world.inventory[agent]
    if not world.params.edible[code]:
        return 0, 0.0
    kind = code - FIRST_ITEM
    for other in range(len(held)):
        if held[other] < world.params.requires[kind, other]:
            return 0, 0.0
    harvest(world.land, world.x[agent], world.y[agent])
    held[kind] += 1
    gain = worth[code]
    for other in range(len(held)):
        spent = min(world.params.costs[kind, other], held[other])
        held[other] -= spent
        gain -= spent * worth[FIRST_ITEM + other]
    return code, gain
