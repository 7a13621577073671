"""Predators. They must drink, so they keep to the lakes, where a drought drives their prey too."""

import numpy as np

from ecoenvs.envs.rift_valley.codes import FORAGER, LAST_SYMBOL, PREDATION, PREDATOR
from ecoenvs.envs.rift_valley.life import die, drink
from ecoenvs.envs.rift_valley.neighbours import NOBODY, SIDES, neighbour
from ecoenvs.envs.rift_valley.senses import NOWHERE, distance, nearest
from ecoenvs.envs.rift_valley.wildlife import STAYS, any_way, scout, towards
from ecoenvs.kit import STAY, WATER, Row, chance, integer, kernel, large_kernel, scratch
from ecoenvs.world.agents.bodies import DX, DY
from ecoenvs.world.agents.crowd import ABSENT, place, remove
from ecoenvs.world.agents.senses import VIEW_ROOM, see_surroundings

THIRSTY = 0.5  # the hydration at which it leaves its prey for water
RANGE = 10  # cells from water, beyond which it turns back
WANDERING = 0.1  # the chance in each move of going any way, which also gets it round trees
UNSEEN = 3  # no predator arrives within this many steps of a forager


@large_kernel
def predator_arrives(world: Row, body: int) -> None:
    """One settles only in sight of water, so there are more of them when there are more lakes."""
    if scout(world, body):
        view = scratch(VIEW_ROOM, np.uint8)
        see_surroundings(world, body, view)
        prey = nearest(world.params, view, FORAGER, LAST_SYMBOL, False)
        is_seen = prey != NOWHERE and distance(world.params, prey) <= UNSEEN
        if nearest(world.params, view, WATER, WATER, False) != NOWHERE and not is_seen:
            place(
                world, body, world.x[body], world.y[body], world.land.params.first_body + PREDATOR
            )
            world.books.predators_come += 1


@kernel
def pounce(world: Row, body: int) -> None:
    """Strike at one of the foragers next to it, chosen by lot."""
    victim, seen = NOBODY, 0
    for side in range(SIDES):
        agent = neighbour(world, body, side)
        if agent != NOBODY:
            seen += 1
            victim = agent if integer(world.rng, seen) == 0 else victim
    if victim != NOBODY and chance(world.rng, world.params.kill_chance):
        die(world, victim, PREDATION)
        world.busy[body] = world.params.digestion_steps


@kernel
def prowl(world: Row, body: int) -> int:
    """Go to water if thirsty or far from it, else after prey if hungry, and else straight on."""
    params, to_water, view = world.params, world.to_water[body], scratch(VIEW_ROOM, np.uint8)
    see_surroundings(world, body, view)
    mirrored = chance(world.rng, 0.5)
    water = nearest(params, view, WATER, WATER, mirrored)
    if water != NOWHERE:
        to_water[0], to_water[1] = params.offsets[water]
    away = abs(to_water[0]) + abs(to_water[1])
    if water == NOWHERE and away <= params.view_radius:  # its pool has dried up
        to_water[0] = to_water[1] = away = 0
    if chance(world.rng, WANDERING):
        world.heading[body] = any_way(world)
    elif away > RANGE or (away > 0 and world.hydration[body] < THIRSTY):
        return towards(world, to_water[0], to_water[1])
    elif not world.busy[body]:
        prey = nearest(params, view, FORAGER, LAST_SYMBOL, mirrored)
        if prey != NOWHERE:
            return towards(world, params.offsets[prey, 0], params.offsets[prey, 1])
    return world.heading[body]


@large_kernel
def predators_act(world: Row) -> None:
    params = world.params
    for body in range(len(world.alive), params.first_game):
        if world.symbol[body] != ABSENT:
            world.to_water[body, 0] -= DX[world.move[body]]
            world.to_water[body, 1] -= DY[world.move[body]]
            if world.busy[body]:
                world.busy[body] -= 1
            else:
                pounce(world, body)
            moves = chance(world.rng, params.predator_pace[int(world.is_night)])
            world.move[body] = prowl(world, body) if moves else STAY


@large_kernel
def predators_come_and_go(world: Row) -> None:
    params = world.params
    for body in range(len(world.alive), params.first_game):
        if world.symbol[body] == ABSENT:
            if chance(world.rng, 1 / params.return_steps):
                predator_arrives(world, body)
            continue
        drink(world, body, params.predator_thirst_steps)
        if world.hydration[body] <= 0:
            remove(world, body)
            world.books.predators_parched += 1
        elif chance(world.rng, 1 / STAYS):
            remove(world, body)
            world.books.predators_left += 1
