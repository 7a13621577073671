"""A stone and a stick make a tool, and only a tool opens nuts."""

import numpy as np

from ecoenvs import kit
from ecoenvs.envs.rift_valley import codes
from ecoenvs.envs.rift_valley.life import achieve, nourish
from ecoenvs.kit import Row, blank, bounded, kernel
from ecoenvs.world.chunks.patches import harvest


def tool_fields(slots: int, uses: int) -> kit.Fields:
    """A forager carries one stone and one stick at most. `tool` is the uses left in its tool."""
    most = {"stones": 1, "sticks": 1, "tool": uses}
    return {name: bounded(blank(np.int64, slots), 0, most[name]) for name in most}


@kernel
def gather(world: Row, agent: int, item: int) -> None:
    params = world.params
    if item == params.stone and not world.stones[agent]:
        world.stones[agent] = 1
        achieve(world, agent, codes.GATHERED_STONE)
    elif item == params.stick and not world.sticks[agent]:
        world.sticks[agent] = 1
        achieve(world, agent, codes.GATHERED_STICK)
    elif item == params.nut and world.tool[agent]:
        world.tool[agent] -= 1
        nourish(world, agent, item, params.worth[item])
        achieve(world, agent, codes.CRACKED_NUT)
    else:
        return
    harvest(world.land, world.x[agent], world.y[agent])


@kernel
def craft(world: Row, agent: int) -> None:
    has_materials = world.stones[agent] > 0 and world.sticks[agent] > 0
    if has_materials and world.action[agent] == codes.CRAFT and not world.tool[agent]:
        world.stones[agent] = world.sticks[agent] = 0
        world.tool[agent] = world.params.tool_uses
        achieve(world, agent, codes.MADE_TOOL)
