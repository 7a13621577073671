"""The training signal of RiftValley-v0: being alive, fed and watered, and the makings of a tool."""

from ecoenvs.kit import Row, kernel

ALIVE, WATERED, ENERGY, MATERIAL, TOOL_USE = 20.0, 40.0, 0.5, 2.0, 6.0  # in units of energy


@kernel
def potential(world: Row, agent: int) -> float:
    body = ALIVE + WATERED * world.hydration[agent] + ENERGY * world.energy[agent]
    materials = world.stones[agent] + world.sticks[agent]
    return body + MATERIAL * materials + TOOL_USE * world.tool[agent]
