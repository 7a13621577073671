"""Giving food to a neighbour. What one gains the other loses, in energy and in reward."""

import numpy as np

from ecoenvs import kit
from ecoenvs.envs.rift_valley.switches.parameters import SwitchParameters
from ecoenvs.kit import NOBODY, Row, count_deed, is_active, kernel, large_kernel, neighbours


@large_kernel
def hungriest_neighbour(world: Row, agent: int) -> int:
    hungriest = NOBODY
    for other in neighbours(world, agent, 1):
        if hungriest == NOBODY or world.energy[other] < world.energy[hungriest]:
            hungriest = other
    return hungriest


@large_kernel
def give(world: Row) -> None:
    """All choose whom to give to before any gift is made."""
    params, energy, takers = world.params, world.energy, world.gift_to
    for giver in range(len(world.alive)):
        gives = is_active(world, giver) and world.action[giver] == world.actions.give
        takers[giver] = hungriest_neighbour(world, giver) if gives else NOBODY
    for giver, taker in enumerate(takers):
        if taker != NOBODY:
            gift = min(params.gift_energy, energy[giver], params.max_energy - energy[taker])
            for agent, gain in ((giver, -gift), (taker, gift)):
                energy[agent] += gain
                world.reward[agent] += params.food_reward * gain
            if gift > 0:
                count_deed(world, giver, world.deeds.gave_food)
                count_deed(world, taker, world.deeds.was_given_food)


@large_kernel
def notice_hunger(world: Row) -> None:
    params = world.params
    for agent in range(len(world.alive)):
        other = hungriest_neighbour(world, agent) if is_active(world, agent) else NOBODY
        noticed = world.hunger_nearby[agent]
        noticed[0] = noticed[1] = 0
        if other != NOBODY:
            noticed[0] = max(1 - world.energy[other] / params.max_energy, 0.0)
            noticed[1] = params.kin and world.tag[other] == world.tag[agent]


@kernel
def feel(world: Row, agent: int, senses: np.ndarray) -> None:
    senses[0], senses[1] = world.hunger_nearby[agent]


def rule(model: SwitchParameters) -> kit.AddedRule:
    last = model.agent_slots() - 1
    return kit.AddedRule(
        actions=["give"],
        senses=["neighbour's hunger", "neighbour is kin"],
        deeds=["gave_food", "was_given_food"],
        each_agent={
            "gift_to": kit.bounded(NOBODY, NOBODY, last),
            "hunger_nearby": kit.bounded(kit.blank(np.float32, 2), 0, 1),
        },
        reset=notice_hunger,
        before_step=give,
        after_step=notice_hunger,
        feel=feel,
    )
