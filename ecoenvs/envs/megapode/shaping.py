"""The training signal of Megapode-v0: the reserves that the chick can feel. It names no berry."""

from ecoenvs.kit import Row, kernel

ENERGY, WATER = 0.5, 0.1  # for each hour that they would last


@kernel
def potential(world: Row, agent: int) -> float:
    return ENERGY * world.energy + WATER * world.water
