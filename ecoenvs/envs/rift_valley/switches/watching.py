"""Seeing what another has just done, eaten and gained. What is learned from it is up to a mind."""

from collections.abc import Sequence

import numpy as np

from ecoenvs import kit
from ecoenvs.envs.rift_valley.codes import SIGHT
from ecoenvs.envs.rift_valley.switches.calls import COMPASS, share_towards
from ecoenvs.envs.rift_valley.switches.parameters import SwitchParameters
from ecoenvs.kit import Row, count_deed, flat, is_active, kernel, large_kernel, neighbours

STRIKING = 20.0  # the gain or loss of energy that is sensed as 1
OUTCOMES = ("saw gain", "saw loss", *(f"saw {way}" for way in COMPASS))
GAIN, LOSS, FIRST_WAY = range(3)
UNREMARKABLE = -1


@large_kernel
def watch(world: Row) -> None:
    """Of those in sight who ate or did more than walk, each watches who gained or lost most."""
    params, watched, seen = world.params, world.watched, flat(world.seen)
    radius = min(params.view_radius, params.night_sight) if world.is_night else params.view_radius
    for agent in range(len(watched)):
        watched[agent] = kit.NOBODY
    for i in range(len(seen)):
        seen[i] = 0
    for actor in range(len(watched)):
        is_notable = world.meal[actor] or world.action_sense[world.action[actor]] != UNREMARKABLE
        if is_notable and is_active(world, actor):
            for watcher in neighbours(world, actor, radius):
                rival = watched[watcher]
                is_first = rival == kit.NOBODY or abs(world.gain[actor]) > abs(world.gain[rival])
                if is_first and is_in_sight(world, watcher, actor):
                    watched[watcher] = actor
    for watcher, actor in enumerate(watched):
        if actor != kit.NOBODY:
            take_in(world, watcher, actor)


@kernel
def is_in_sight(world: Row, watcher: int, actor: int) -> bool:
    params, (dx, dy) = world.params, kit.offset_to(world, watcher, actor)
    cell = (params.view_radius + dy) * (2 * params.view_radius + 1) + params.view_radius + dx
    return not params.bodies or params.remoteness[cell] <= world.traits[watcher, SIGHT]


@kernel
def take_in(world: Row, watcher: int, actor: int) -> None:
    seen, gain = world.seen[watcher], min(max(world.gain[actor] / STRIKING, -1.0), 1.0)
    seen[GAIN], seen[LOSS] = max(gain, 0.0), max(-gain, 0.0)
    dx, dy = kit.offset_to(world, watcher, actor)
    for way in range(len(COMPASS)):
        seen[FIRST_WAY + way] = share_towards(way, dx, dy)
    for sense in (world.food_sense[world.meal[actor]], world.action_sense[world.action[actor]]):
        if sense != UNREMARKABLE:
            seen[sense] = 1
    if world.meal[actor]:
        count_deed(world, watcher, world.deeds.watched_a_meal)


@kernel
def feel(world: Row, agent: int, senses: np.ndarray) -> None:
    for sense in range(len(senses)):
        senses[sense] = world.seen[agent, sense]


def rule(model: SwitchParameters, actions: Sequence[str]) -> kit.AddedRule:
    senses = [*OUTCOMES, *(f"saw {name}" for name in (*model.foods(), *actions))]

    def sense_of(names: Sequence[str], shown: Sequence[str]) -> kit.Shared:
        numbers = [senses.index(f"saw {one}") if one in shown else UNREMARKABLE for one in names]
        return kit.Shared(np.array(numbers))

    return kit.AddedRule(
        senses=senses,
        deeds=["watched_a_meal"],
        each_agent={
            "watched": kit.bounded(kit.NOBODY, kit.NOBODY, model.agent_slots() - 1),
            "seen": kit.bounded(kit.blank(np.float32, len(senses)), 0, 1),
        },
        state=lambda: {
            "food_sense": sense_of(model.symbols(), model.foods()),
            "action_sense": sense_of(model.action_names(), actions),
        },
        after_step=watch,
        feel=feel,
    )
