"""Nests on the land: building one, laying in it, and raising what it holds.

`nest` has the rules of what goes on inside. Each host has one SITE, and one body for its nest.
"""

from typing import Any

import numpy as np

from ecoenvs.envs import breeder, host
from ecoenvs.envs.breeder import DESERT, EJECT, HOMING, IMPRINT, LAY
from ecoenvs.envs.brood_parasite import nest as nesting
from ecoenvs.envs.brood_parasite.nest import HATCHING, HOST, INCUBATING, LAYING, PARASITE, YOUNG
from ecoenvs.envs.habitat import env as habitat
from ecoenvs.envs.habitat.env import count_near, is_within, move_all, way_to
from ecoenvs.kit import GROUND, WATER, Row, integer, kernel, large_kernel, record
from ecoenvs.world.agents import crowd
from ecoenvs.world.agents.bodies import ahead, eat, humidity_at, underfoot
from ecoenvs.world.agents.crowd import ABSENT, is_active
from ecoenvs.world.chunks.torus import advance_land

# What each female counts. `lost` is of her own young, in any way but by her ejecting them.
TALLIES = (
    *("laid", "fledged", "lost", "own_ejected", "foreign_ejected", "foreign_fledged"),
    *("flooded", "caught"),
)
FEMALE = record(
    crop=np.int64,  # the food that she carries
    rests=np.int64,  # the step from which she can lay again
    site=np.int64,  # hers, or NO_SITE for a parasite
    **dict.fromkeys(TALLIES, np.int64),
)
SITE = record(
    nest=nesting.NEST,
    own=YOUNG,
    foreign=YOUNG,  # the looks that parasites' young have in this host's nests
    templates=(nesting.TEMPLATE, 2),
    seen=np.float32,  # how the one whose turn it is looks to her
    looked=np.bool_,  # whether `seen` is of that one: she gets one sight of each
    nests=np.int64,  # built so far
    laid=np.int64,  # by her, in this nest
    due=np.int64,  # the step from which the eggs can hatch, or the chicks fledge
    provisions=np.int64,  # the food that this brood has had
)
Site = Any  # a SITE record
NO_SITE = -1
BEFORE, AFTER = 1, -1


@kernel
def nest_body(world: Row, agent: int) -> int:
    return len(world.females) + world.females[agent].site


@kernel
def has_nest(world: Row, agent: int) -> bool:
    return world.females[agent].site != NO_SITE and world.symbol[nest_body(world, agent)] != ABSENT


@kernel
def is_beside(world: Row, agent: int, body: int) -> bool:
    return is_within(*way_to(world, agent, world.x[body], world.y[body]), 1)


@kernel
def is_home(world: Row, agent: int) -> bool:
    return has_nest(world, agent) and is_beside(world, agent, nest_body(world, agent))


@kernel
def has_egg(world: Row, agent: int) -> bool:
    female = world.females[agent]
    return female.crop >= world.params.egg_food and world.t >= female.rests


@kernel
def spend_egg(world: Row, agent: int, eggs: int, rest: int) -> None:
    female = world.females[agent]
    female.crop -= world.params.egg_food
    female.rests = world.t + rest
    female.laid += eggs


@large_kernel
def tally_losses(world: Row, nest: nesting.Nest, when: int) -> None:
    """Young that are in a nest BEFORE an event, and not AFTER it, are lost to their mothers."""
    for young in nest.young[: nest.count]:
        world.females[young.mother].lost += when


@large_kernel
def abandon(world: Row, agent: int) -> None:
    nest = world.sites[world.females[agent].site].nest
    tally_losses(world, nest, BEFORE)
    nest.count = nest.turn = 0
    crowd.remove(world, nest_body(world, agent))


@large_kernel
def start_nest(world: Row, agent: int, site: Site) -> bool:
    """Build on bare ground next to her, if there is water near."""
    params = world.params
    if count_near(world, agent, WATER, params.shore):
        first = integer(world.rng, 4)
        for turn in range(4):
            x, y = ahead(world, agent, 1 + (first + turn) % 4)
            if crowd.shown_at(world, x, y) == GROUND:
                nesting.build(site.nest, agent)
                site.nests += 1
                site.laid = site.provisions = 0
                site.looked = False
                return crowd.place(world, nest_body(world, agent), x, y, params.new_nest_symbol)
    return False


@large_kernel
def judge(world: Row, agent: int, site: Site, action: int) -> None:
    female, nest = world.females[agent], site.nest
    site.looked = False
    if action == EJECT:
        own = nesting.is_own(nest, nest.turn)
        female.own_ejected += own
        female.foreign_ejected += not own
        female.lost -= own
        tally_losses(world, nest, BEFORE)
        nesting.eject(nest, world.params, world.rng)
        tally_losses(world, nest, AFTER)
    else:
        if action == IMPRINT:
            nesting.imprint(nest, site)
        nesting.accept(nest)


@large_kernel
def host_acts(world: Row, agent: int, action: int) -> None:
    site = world.sites[world.females[agent].site]
    nest = site.nest
    home = is_home(world, agent)
    if action == DESERT and has_nest(world, agent):
        abandon(world, agent)
    elif action == LAY and has_egg(world, agent):
        room = home and nest.stage == LAYING and site.laid < world.params.clutch
        if room or (not has_nest(world, agent) and start_nest(world, agent, site)):
            nesting.lay(nest, site.own)
            site.laid += 1
            spend_egg(world, agent, 1, world.params.laying_steps)
    elif action != LAY and home and nest.turn < nest.count:
        judge(world, agent, site, action)


@large_kernel
def parasite_lays(world: Row, agent: int) -> None:
    """In a new nest beside her. If any host is near she is driven off, and her eggs are lost."""
    params, female = world.params, world.females[agent]
    if not has_egg(world, agent) or not count_near(world, agent, params.new_nest_symbol, 1):
        return
    first = integer(world.rng, len(world.sites))
    for turn in range(len(world.sites)):
        index = (first + turn) % len(world.sites)
        site, body = world.sites[index], len(world.females) + index
        if world.symbol[body] == params.new_nest_symbol and is_beside(world, agent, body):
            spend_egg(world, agent, params.foreign_eggs, params.parasite_laying_steps)
            female.lost += params.foreign_eggs  # unless they are found among those left, below
            if count_near(world, agent, params.host_symbol, params.vigilance):
                female.caught += 1
            elif site.nest.count + params.foreign_eggs + params.clutch - site.laid <= nesting.ROOM:
                site.foreign.mother = agent
                site.looked = False
                tally_losses(world, site.nest, BEFORE)
                nesting.parasitise(site.nest, params, site.foreign)
                tally_losses(world, site.nest, AFTER)
            return


@large_kernel
def fledge_brood(world: Row, agent: int, site: Site) -> None:
    """As many chicks fledge as were fed, and each pays its mother."""
    nest, params = site.nest, world.params
    tally_losses(world, nest, BEFORE)
    fed = site.provisions // params.chick_food if params.chick_food else params.brood_limit
    own = nesting.fledge(nest, min(fed, params.brood_limit), world.rng)
    tally_losses(world, nest, AFTER)
    world.females[agent].foreign_fledged += nest.count - own
    for young in nest.young[: nest.count]:
        world.females[young.mother].fledged += 1
        world.reward[young.mother] += world.alive[young.mother]
    nest.count = 0


@large_kernel
def tend_nest(world: Row, agent: int) -> None:
    """A host at her nest feeds any chicks, and once she has met all her young they may move on."""
    female, params = world.females[agent], world.params
    site = world.sites[female.site]
    nest = site.nest
    if nest.stage == HATCHING:
        meal = min(female.crop, params.brood_limit * params.chick_food - site.provisions)
        female.crop -= meal
        site.provisions += meal
    if nest.turn == nest.count:
        if nest.stage == LAYING and site.laid == params.clutch:
            nesting.begin_stage(nest, INCUBATING)
            crowd.appear(world, nest_body(world, agent), params.nest_symbol)
            site.due = world.t + params.incubation_steps
        elif nest.stage == INCUBATING and world.t >= site.due:
            nesting.hatch(nest, params, world.rng)
            site.due = world.t + params.nestling_steps
        elif nest.stage == HATCHING and world.t >= site.due:
            fledge_brood(world, agent, site)
    if nest.count == 0 and nest.stage != LAYING:
        abandon(world, agent)
    elif nest.turn < nest.count and not site.looked:
        if nest.stage == HATCHING:
            tally_losses(world, nest, BEFORE)
            nesting.evict(nest, params)
            tally_losses(world, nest, AFTER)
        site.seen = nesting.perceive(nest, params, world.senses)
        site.looked = True


@large_kernel
def flood_nests(world: Row) -> None:
    for agent in range(len(world.females)):
        if has_nest(world, agent) and underfoot(world, nest_body(world, agent)) == WATER:
            world.females[agent].flooded += 1
            abandon(world, agent)


@large_kernel
def reset(world: Row) -> None:
    params = world.params
    sites = 0
    habitat.open_habitat(world)
    for agent, female in enumerate(world.females):
        is_host = world.species[agent] == HOST
        habitat.release(world, agent, params.host_symbol if is_host else params.parasite_symbol)
        female.crop = female.rests = female.laid = female.fledged = female.lost = female.caught = 0
        female.own_ejected = female.foreign_ejected = female.foreign_fledged = female.flooded = 0
        female.site = sites if is_host else NO_SITE
        if is_host:
            site = world.sites[sites]
            sites += 1
            nesting.build(site.nest, agent)
            nesting.start_life(site, agent, agent, params, world.rng)
            site.seen = site.laid = site.due = site.provisions = site.looked = 0


@kernel
def is_active_as(world: Row, body: int, species: int) -> bool:
    return body < len(world.females) and world.species[body] == species and is_active(world, body)


@large_kernel
def step(world: Row) -> None:
    """All fly and feed. Hosts lay or judge, parasites lay, nests are tended, and lakes may rise."""
    move_all(world)
    for agent, female in enumerate(world.females):
        if female.crop < world.params.crop and is_active(world, agent):
            female.crop += eat(world, agent) > 0
    for body in world.turn:  # in the step's random order
        if is_active_as(world, body, HOST) and world.action[body] >= LAY:
            host_acts(world, body, world.action[body])
    for body in world.turn:
        if is_active_as(world, body, PARASITE) and world.action[body] == LAY:
            parasite_lays(world, body)
    for agent in range(len(world.females)):
        if is_home(world, agent) and is_active(world, agent):
            tend_nest(world, agent)
    if advance_land(world):
        flood_nests(world)


@large_kernel
def abandon_orphans(world: Row) -> None:
    """A host's brood dies with her."""
    crowd.remove_terminated(world)
    for agent in range(len(world.females)):
        if has_nest(world, agent) and not is_active(world, agent):
            abandon(world, agent)


@kernel
def feel_nest(world: Row, agent: int, body: np.ndarray) -> None:
    """She knows the way to her nest and how far on it is, but sees into it only from beside it."""
    params, site = world.params, world.sites[world.females[agent].site]
    nest, at = site.nest, nest_body(world, agent)
    dx, dy = way_to(world, agent, world.x[at], world.y[at])
    body[breeder.NEST_EAST] = min(max(0.5 + dx / (2 * HOMING), 0.0), 1.0)
    body[breeder.NEST_SOUTH] = min(max(0.5 + dy / (2 * HOMING), 0.0), 1.0)
    body[nest.stage] = 1.0
    body[breeder.DUE] = nest.stage != LAYING and world.t > site.due
    body[breeder.FED] = site.provisions / max(params.brood_limit * params.chick_food, 1)
    if nest.turn < nest.count and is_home(world, agent):
        host.sense_young(nest, site, body)
        body[breeder.JUDGING] = 1.0
        body[host.LOOK] = 0.5 + 0.5 * site.seen


@kernel
def feel(world: Row, agent: int, body: np.ndarray) -> None:
    for sense in range(breeder.SENSE_COUNT):
        body[sense] = 0.0
    body[breeder.IS_PARASITE] = world.species[agent] == PARASITE
    body[breeder.CROP] = world.females[agent].crop / world.params.crop
    body[breeder.HAS_EGG] = has_egg(world, agent)
    body[breeder.HUMIDITY] = humidity_at(world, agent)
    body[breeder.NEST_EAST] = body[breeder.NEST_SOUTH] = 0.5
    if has_nest(world, agent):
        feel_nest(world, agent, body)


@kernel
def describe(world: Row, agent: int, info: Row) -> None:
    female = world.females[agent]
    habitat.describe_place(world, agent, info)
    info.laid, info.fledged, info.lost = female.laid, female.fledged, female.lost
    info.own_ejected, info.foreign_ejected = female.own_ejected, female.foreign_ejected
    info.foreign_fledged = female.foreign_fledged
    info.flooded, info.caught = female.flooded, female.caught
