"""Mixing at birth, which leaves the young among foragers who are no kin of theirs."""

from ecoenvs.kit import Row, chance, integer, kernel
from ecoenvs.world.agents.crowd import ABSENT


@kernel
def birthplace(world: Row, parent: int) -> int:
    """The forager beside whom a child is born: its parent, or any of the living drawn by lot."""
    if world.params.mixing and chance(world.rng, world.params.mixing):
        while True:
            other = integer(world.rng, len(world.alive))
            if world.symbol[other] != ABSENT:
                return other
    return parent
