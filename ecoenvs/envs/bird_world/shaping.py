"""The training signal of BirdForagingWorld-v0: life, and food that a bird can use. Not hawks."""

from ecoenvs.kit import Row, kernel

ALIVE, FULL = 0.5, 1.4


@kernel
def potential(world: Row, agent: int) -> float:
    bird, params = world.birds[agent], world.params
    stores = min(bird.reserves + bird.crop, params.capacity + params.cost)
    return ALIVE + FULL * (stores - params.critical) / (params.capacity - params.critical)
