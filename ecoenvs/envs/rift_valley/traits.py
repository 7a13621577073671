"""Bodies that differ: diet, sight and pace, each with its price, and the choice of a mate."""

import numpy as np

from ecoenvs import kit
from ecoenvs.envs.rift_valley.codes import DIET, MATE_TOLERANCE, PACE, SIGHT, TRAITS
from ecoenvs.kit import NOBODY, Row, blank, bounded, integer, kernel, large_kernel, neighbours


def trait_fields(slots: int, bodies: int, any_differ: bool) -> kit.Fields:
    return {
        "traits": bounded(blank(float, bodies * any_differ, len(TRAITS)), 0, 1),
        "mate_slot": bounded(np.full(slots, NOBODY), NOBODY, slots - 1),
    }


@kernel
def digestion(params: Row, diet: float, food: int) -> float:
    """What multiplies the energy of a food. At a diet of a half it is 1 for all of them."""
    suitability = diet if params.is_diet_food[food] else 1 - diet
    return (2 * suitability) ** params.diet_curvature


@kernel
def thrift(world: Row, agent: int) -> float:
    """The share of `metabolism` that is saved by seeing less far and by going slower."""
    params, sight, pace = world.params, world.traits[agent, SIGHT], world.traits[agent, PACE]
    return params.sight_cost * (1 - sight * sight) + params.pace_cost * (1 - pace * pace)


@large_kernel
def choose_mate(world: Row, parent: int) -> int:
    """Any adult in range whose diet is near enough to its own, or NOBODY."""
    params, traits, chosen, suitors = world.params, world.traits, NOBODY, 0
    for other in neighbours(world, parent, params.mating_range):
        is_suitable = world.age[other] >= params.birth_interval
        if params.bodies:
            gap = abs(traits[other, DIET] - traits[parent, DIET])
            is_suitable &= gap <= traits[parent, MATE_TOLERANCE]
        suitors += is_suitable
        if is_suitable and integer(world.rng, suitors) == 0:
            chosen = other
    return chosen
