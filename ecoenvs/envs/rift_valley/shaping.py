"""The training signal of RiftValley-v0: being alive and watered, and the makings of a tool."""

from ecoenvs.kit import Row, kernel

ALIVE, WATERED, MATERIAL, TOOL_USE = 20.0, 40.0, 2.0, 6.0  # in units of energy


@kernel
def potential(world: Row, agent: int) -> float:
    body = ALIVE + WATERED * world.hydration[agent]
    materials = world.stones[agent] + world.sticks[agent]
    return body + MATERIAL * materials + TOOL_USE * world.tool[agent]
