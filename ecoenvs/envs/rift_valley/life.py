"""Energy and thirst, births and deaths. Whatever is gained or lost is added to `world.totals`."""

from typing import Any

import numpy as np

from ecoenvs import kit
from ecoenvs.envs.rift_valley import codes, traits
from ecoenvs.envs.rift_valley.events import record_event
from ecoenvs.envs.rift_valley.neighbours import by_water, free_side
from ecoenvs.envs.rift_valley.switches.mixing import birthplace
from ecoenvs.kit import (
    NOBODY,
    STAY,
    Row,
    blank,
    bounded,
    chance,
    integer,
    kernel,
    large_kernel,
    transient,
)
from ecoenvs.world.agents.bodies import ahead, eat
from ecoenvs.world.agents.crowd import ABSENT, place, place_within, remove


def life_fields(slots: int, bodies: int, events: int) -> kit.Fields:
    counts = ("age", "fertile_at", "lineage", "generation", "calling")
    each = blank(np.int64, slots)
    totals = {
        # endowed + eaten = what the living hold + burnt + spilt + lost_at_death
        **dict.fromkeys(("endowed", "eaten", "burnt", "spilt", "lost_at_death"), 0.0),
        **dict.fromkeys(("births_refused", "materials_lost", "tool_uses_lost"), 0),
        **dict.fromkeys(("predators_arrived", "predators_dehydrated", "predators_left"), 0),
        **dict.fromkeys(("game_arrived", "game_hunted", "game_left"), 0),
        "events": blank(np.int64, events),
        "achieved": blank(np.int64, len(codes.ACHIEVEMENTS)),
    }
    return {
        **dict.fromkeys(counts, bounded(each, 0, 2 * kit.LONGEST_TIME)),
        "tag": bounded(each, 0, codes.MOST_TAGS - 1),
        "fate": bounded(each, 0, events - 1),
        "expecting": transient(each),
        "meal": transient(each),  # the symbol of what it last ate, and the energy that it got
        "gain": transient(blank(float, slots)),
        "energy": blank(float, slots),
        "hydration": blank(float, bodies),
        "achieved": blank(np.int64, slots, len(codes.ACHIEVEMENTS)),
        "population": transient(0),
        "totals": totals,
    }


@kernel
def reset_totals(totals: Row) -> None:
    totals.endowed = totals.eaten = totals.burnt = totals.spilt = totals.lost_at_death = 0.0
    totals.births_refused = totals.materials_lost = totals.tool_uses_lost = 0
    totals.predators_arrived = totals.predators_dehydrated = totals.predators_left = 0
    totals.game_arrived = totals.game_hunted = totals.game_left = 0
    totals.events[:] = totals.achieved[:] = 0


@kernel
def achieve(world: Row, agent: int, achievement: int) -> None:
    world.achieved[agent, achievement] += 1
    world.totals.achieved[achievement] += 1


@kernel
def forager_symbol(world: Row, agent: int) -> int:
    return codes.FORAGER + 2 * world.tag[agent] + (world.calling[agent] > 0)


@large_kernel
def nourish(world: Row, agent: int, food: Any, energy: float) -> None:
    """What a forager has no room for is spilt. Poison takes no more than it has."""
    if world.params.bodies and energy > 0:
        energy *= traits.digestion(world.params, world.traits[agent, codes.DIET], food)
    world.meal[agent], world.gain[agent] = food, energy
    held = min(max(world.energy[agent] + energy, 0.0), world.params.max_energy)
    world.totals.eaten += energy
    world.totals.spilt += world.energy[agent] + energy - held
    world.energy[agent] = held
    world.reward[agent] += world.params.food_reward * energy


@kernel
def burn(world: Row, agent: int, energy: float) -> None:
    spent = min(energy * world.params.hunger, world.energy[agent])
    world.energy[agent] -= spent
    world.totals.burnt += spent


@kernel
def eat_plant(world: Row, agent: int) -> None:
    food = eat(world, agent)
    nourish(world, agent, food, world.params.worth[food])
    achieve(world, agent, codes.ATE_PLANT)


@kernel
def drink(world: Row, body: int, thirst_steps: int) -> bool:
    """A body in or beside water drinks its fill, and any other dries. True if it needed to."""
    before = world.hydration[body]
    world.hydration[body] = 1.0 if by_water(world, body) else max(before - 1 / thirst_steps, 0.0)
    return world.hydration[body] > before


@large_kernel
def die(world: Row, agent: int, cause: int) -> None:
    record_event(world, agent, cause, world.t + 1)
    totals = world.totals
    totals.lost_at_death += world.energy[agent]
    totals.materials_lost += world.stones[agent] + world.sticks[agent]
    totals.tool_uses_lost += world.tool[agent]
    world.energy[agent] = 0.0
    world.stones[agent] = world.sticks[agent] = world.tool[agent] = 0
    world.terminated[agent] = True
    world.move[agent] = STAY
    world.population -= 1
    remove(world, agent)


@kernel
def metabolise(world: Row, agent: int) -> None:
    params = world.params
    upkeep = params.metabolism * (1 - traits.thrift(world, agent) if params.bodies else 1)
    burn(world, agent, upkeep + params.move_cost * (world.move[agent] != STAY))
    if params.thirst and drink(world, agent, params.thirst_steps):
        achieve(world, agent, codes.DRANK)
    if params.hunger and world.energy[agent] <= 0:
        die(world, agent, codes.STARVATION)
    elif world.hydration[agent] <= 0:
        die(world, agent, codes.THIRST)
    elif params.ageing and world.age[agent] >= params.lifespan:
        die(world, agent, codes.OLD_AGE)
    else:
        world.reward[agent] += params.step_reward


@large_kernel
def reset_forager(world: Row, agent: int, energy: float) -> None:
    world.energy[agent] = energy
    world.hydration[agent] = 1.0
    world.age[agent] = 0
    world.fertile_at[agent] = world.params.birth_interval
    world.calling[agent] = world.stones[agent] = world.sticks[agent] = world.tool[agent] = 0
    for achievement in range(len(codes.ACHIEVEMENTS)):
        world.achieved[agent, achievement] = 0


@large_kernel
def spawn_founders(world: Row) -> None:
    """Founders of mixed ages share out the camps. Each begins a lineage."""
    params = world.params
    world.population = world.next_id = params.num_agents
    world.last_birth = params.num_agents - 1
    for agent in range(len(world.alive)):
        world.alive[agent] = agent < params.num_agents
        reset_forager(world, agent, params.founder_energy * world.alive[agent])
        world.lineage[agent], world.generation[agent] = agent, 0
        world.tag[agent] = agent % params.kin_tags
        world.fate[agent], world.mate_slot[agent] = codes.FOUNDER, NOBODY
        if world.alive[agent]:
            world.age[agent] = integer(world.rng, params.lifespan // 2)
            world.totals.endowed += world.energy[agent]
            west, north = params.homes[agent % len(params.homes)]
            place_within(world, agent, west, north, params.home_side, forager_symbol(world, agent))
            record_event(world, agent, codes.FOUNDER, 0)


@kernel
def inherit(world: Row, child: int, parent: int) -> None:
    world.lineage[child] = world.lineage[parent]
    world.generation[child] = world.generation[parent] + 1
    mutates = chance(world.rng, world.params.tag_mutation)
    world.tag[child] = integer(world.rng, world.params.kin_tags) if mutates else world.tag[parent]


@large_kernel
def bear_child(world: Row, parent: int) -> bool:
    """Give birth into a free cell next to the parent, if there is one, and any mate needed."""
    beside = birthplace(world, parent)
    params, side = world.params, free_side(world, beside)
    mate = traits.choose_mate(world, parent) if params.mating else NOBODY
    if side == STAY or (params.mating and mate == NOBODY):
        return False
    x, y = ahead(world, beside, side)
    child = kit.give_birth(world, parent)
    reset_forager(world, child, params.newborn_energy)
    inherit(world, child, parent)
    world.mate_slot[child] = mate
    place(world, child, x, y, forager_symbol(world, child))
    record_event(world, child, codes.BIRTH, world.t + 1)
    world.population += 1
    world.energy[parent] -= params.newborn_energy
    world.fertile_at[parent] = world.age[parent] + params.birth_interval
    world.reward[parent] += params.birth_reward
    achieve(world, parent, codes.GAVE_BIRTH)
    return True


@large_kernel
def breed(world: Row) -> None:
    """The well-fed give birth, in an order drawn by lot. Those who find no room must wait."""
    expecting, count, room = world.expecting, 0, 0
    for agent in range(len(world.alive)):
        room += not world.alive[agent]
        is_fed = world.energy[agent] >= world.params.breeding_energy
        is_fertile = world.age[agent] >= world.fertile_at[agent]
        expecting[count] = agent
        count += is_fed & is_fertile & (world.symbol[agent] != ABSENT)
    while count and room:
        lot = integer(world.rng, count)
        room -= bear_child(world, expecting[lot])
        count -= 1
        expecting[lot] = expecting[count]
    world.totals.births_refused += count
