"""Nests on the land: building one, laying in it, and raising what it holds.

`nest` has the rules of what goes on inside. Each host has one SITE, and one body for its nest.
"""

from typing import Any

import numpy as np

from ecoenvs.envs import breeder, host
from ecoenvs.envs.breeder import DESERT, EJECT, HOMING, IMPRINT, LAY
from ecoenvs.envs.brood_parasite.nest import (
    CHICK,
    EGG,
    HATCHING,
    HOST,
    INCUBATING,
    LAYING,
    NEST,
    NOT_LEARNED,
    PARASITE,
    ROOM,
    TEMPLATE,
    YOUNG,
    accept,
    build,
    draw_looks,
    eject,
    evict,
    fledge,
    forget,
    form,
    hatch,
    imprint,
    incubate,
    is_own,
    lay,
    mimic,
    mismatch,
    parasitise,
    perceive,
    starve,
)
from ecoenvs.envs.habitat.env import (
    count_near,
    describe_place,
    is_within,
    move_all,
    open_habitat,
    release,
    way_to,
)
from ecoenvs.kit import (
    GROUND,
    WATER,
    Row,
    ahead,
    eat,
    humidity_at,
    integer,
    kernel,
    large_kernel,
    record,
    underfoot,
)
from ecoenvs.world.agents.crowd import (
    ABSENT,
    appear,
    is_active,
    place,
    remove,
    remove_terminated,
    shown_at,
)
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
    nest=NEST,
    own=YOUNG,
    foreign=YOUNG,  # the looks that parasites' young have in this host's nests
    templates=(TEMPLATE, 2),
    seen=np.float32,  # how the one whose turn it is looks to her
    looked=np.bool_,  # whether `seen` is of that one: she gets one sight of each
    nests=np.int64,  # built so far
    laid=np.int64,  # by her, in this nest
    due=np.int64,  # the step from which the eggs can hatch, or the chicks fledge
    provisions=np.int64,  # the food that this brood has had
)
Site = Any  # a SITE record
NO_SITE = -1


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
def note_losses(world: Row, nest: Any, change: int) -> None:
    """Call it with 1 before young may be lost from a nest, and then with -1 for those left."""
    for young in nest.young[: nest.count]:
        world.females[young.mother].lost += change


@large_kernel
def abandon(world: Row, agent: int) -> None:
    nest = world.sites[world.females[agent].site].nest
    note_losses(world, nest, 1)
    nest.count = nest.turn = 0
    remove(world, nest_body(world, agent))


@large_kernel
def start_nest(world: Row, agent: int, site: Site) -> bool:
    """Build on bare ground next to her, if there is water near."""
    params = world.params
    if count_near(world, agent, WATER, params.shore):
        first = integer(world.rng, 4)
        for turn in range(4):
            x, y = ahead(world, agent, 1 + (first + turn) % 4)
            if shown_at(world, x, y) == GROUND:
                build(site.nest, agent)
                site.nests, site.laid, site.provisions = site.nests + 1, 0, 0
                site.looked = False
                return place(world, nest_body(world, agent), x, y, params.new_nest_symbol)
    return False


@large_kernel
def judge(world: Row, agent: int, site: Site, action: int) -> None:
    female, nest = world.females[agent], site.nest
    site.looked = False
    if action == EJECT:
        own = is_own(nest, nest.turn)
        female.own_ejected += own
        female.foreign_ejected += not own
        female.lost -= own
        note_losses(world, nest, 1)
        eject(nest, world.params, world.rng)
        note_losses(world, nest, -1)
    else:
        if action == IMPRINT:
            imprint(site.templates[form(nest)], site.seen, site.nests)
        accept(nest)


@large_kernel
def host_acts(world: Row, agent: int, action: int) -> None:
    site = world.sites[world.females[agent].site]
    nest, home = site.nest, is_home(world, agent)
    if action == DESERT and has_nest(world, agent):
        abandon(world, agent)
    elif action == LAY and has_egg(world, agent):
        room = home and nest.stage == LAYING and site.laid < world.params.clutch
        if room or (not has_nest(world, agent) and start_nest(world, agent, site)):
            lay(nest, site.own)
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
            elif site.nest.count + params.foreign_eggs + params.clutch - site.laid <= ROOM:
                site.foreign.mother, site.looked = agent, False
                note_losses(world, site.nest, 1)
                parasitise(site.nest, params, site.foreign)
                note_losses(world, site.nest, -1)
            return


@large_kernel
def leave_nest(world: Row, agent: int, site: Site) -> None:
    """As many chicks fledge as were fed, and each pays its mother."""
    nest, params = site.nest, world.params
    note_losses(world, nest, 1)
    if params.chick_food:
        starve(nest, site.provisions // params.chick_food, world.rng)
    own = fledge(nest, params, world.rng)
    note_losses(world, nest, -1)
    world.females[agent].foreign_fledged += nest.count - own
    for young in nest.young[: nest.count]:
        world.females[young.mother].fledged += 1
        world.reward[young.mother] += world.alive[young.mother]
    nest.count = 0


@large_kernel
def tend(world: Row, agent: int) -> None:
    """A host at her nest feeds any chicks, and once she has met all her young they may move on."""
    female, params = world.females[agent], world.params
    site = world.sites[female.site]
    nest = site.nest
    if nest.stage == HATCHING:
        meal = min(female.crop, params.brood_limit * params.chick_food - site.provisions)
        female.crop, site.provisions = female.crop - meal, site.provisions + meal
    if nest.turn == nest.count:
        if nest.stage == LAYING and site.laid == params.clutch:
            incubate(nest)
            appear(world, nest_body(world, agent), params.nest_symbol)
            site.due = world.t + params.incubation_steps
        elif nest.stage == INCUBATING and world.t >= site.due:
            hatch(nest, params, world.rng)
            site.due = world.t + params.nestling_steps
        elif nest.stage == HATCHING and world.t >= site.due:
            leave_nest(world, agent, site)
    if nest.count == 0 and nest.stage != LAYING:
        abandon(world, agent)
    elif nest.turn < nest.count and not site.looked:
        if nest.stage == HATCHING:
            note_losses(world, nest, 1)
            evict(nest, params)
            note_losses(world, nest, -1)
        site.seen, site.looked = perceive(nest, params, world.senses), True


@large_kernel
def flood_nests(world: Row) -> None:
    for agent in range(len(world.females)):
        if has_nest(world, agent) and underfoot(world, nest_body(world, agent)) == WATER:
            world.females[agent].flooded += 1
            abandon(world, agent)


@large_kernel
def reset(world: Row) -> None:
    params, sites = world.params, 0
    open_habitat(world)
    for agent, female in enumerate(world.females):
        is_host = world.species[agent] == HOST
        release(world, agent, params.host_symbol if is_host else params.parasite_symbol)
        female.crop = female.rests = female.laid = female.fledged = female.lost = female.caught = 0
        female.own_ejected = female.foreign_ejected = female.foreign_fledged = female.flooded = 0
        female.site = sites if is_host else NO_SITE
        if is_host:
            site, sites = world.sites[sites], sites + 1
            build(site.nest, agent)
            draw_looks(site.own, agent, world.rng)
            mimic(site.foreign, agent, site.own, params, world.rng)
            forget(site.templates[EGG])
            forget(site.templates[CHICK])
            site.seen = site.nests = site.laid = site.due = site.provisions = site.looked = 0


@large_kernel
def step(world: Row) -> None:
    """Those who lay do so in the step's random order, and hosts judge what they last saw."""
    females = world.females
    move_all(world)
    for agent, female in enumerate(females):
        if female.crop < world.params.crop and is_active(world, agent):
            female.crop += eat(world, agent) > 0
    for species in (HOST, PARASITE):
        for agent in world.turn:
            if agent < len(females) and world.species[agent] == species and is_active(world, agent):
                if species == HOST and world.action[agent] >= LAY:
                    host_acts(world, agent, world.action[agent])
                elif world.action[agent] == LAY:
                    parasite_lays(world, agent)
    for agent in range(len(females)):
        if is_home(world, agent) and is_active(world, agent):
            tend(world, agent)
    if advance_land(world):
        flood_nests(world)


@large_kernel
def tidy_marsh(world: Row) -> None:
    """A host's brood dies with her."""
    remove_terminated(world)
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
        template = site.templates[form(nest)]
        body[breeder.JUDGING], body[host.FIRST] = 1.0, nest.met == 0
        body[host.LOOK] = 0.5 + 0.5 * site.seen
        body[host.IMPRINTED] = template.learned_at != NOT_LEARNED
        body[host.MISMATCH] = mismatch(template, site.seen)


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
    describe_place(world, agent, info)
    info.laid, info.fledged, info.lost = female.laid, female.fledged, female.lost
    info.own_ejected, info.foreign_ejected = female.own_ejected, female.foreign_ejected
    info.foreign_fledged = female.foreign_fledged
    info.flooded, info.caught = female.flooded, female.caught
