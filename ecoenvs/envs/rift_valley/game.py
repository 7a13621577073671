"""Big game, which grazes where the ground is damp and falls only to several hunters at once."""

import numpy as np

from ecoenvs.envs.rift_valley.codes import GAME, HUNTED_GAME
from ecoenvs.envs.rift_valley.life import achieve, nourish
from ecoenvs.envs.rift_valley.neighbours import NOBODY, RING, neighbour
from ecoenvs.envs.rift_valley.wildlife import STAYS, any_way, scout, towards
from ecoenvs.kit import (
    STAY,
    WATER,
    Row,
    ahead,
    chance,
    humidity_at,
    kernel,
    large_kernel,
    scratch,
    underfoot,
)
from ecoenvs.world.agents.crowd import ABSENT, place, remove, shown_at

RING_CELLS = len(RING)
GRAZING = 0.05  # the chance in each step of ambling on
FLIGHT = 8  # steps that it runs from a failed attack
PASTURE = 0.15  # the humidity below which there is no grass
STAYS_UNFED = 100  # the mean steps before it leaves such ground


@large_kernel
def game_arrives(world: Row, body: int) -> None:
    """The damper the ground, the likelier it is to stay."""
    if scout(world, body) and chance(world.rng, humidity_at(world, body)):
        place(world, body, world.x[body], world.y[body], world.land.params.first_body + GAME)
        world.books.game_come += 1


@kernel
def face_hunters(world: Row, body: int) -> None:
    """Enough hunters round it kill it, and share it equally. Too few only put it to flight."""
    party, count = scratch(RING_CELLS, np.int64), 0
    for side in range(RING_CELLS):
        agent = neighbour(world, body, side)
        if agent != NOBODY and world.hunting[agent]:
            party[count] = agent
            count += 1
            world.busy[body] = FLIGHT
            world.heading[body] = towards(world, -RING[side, 0], -RING[side, 1])
    if count >= world.params.hunters_needed:
        for agent in party[:count]:
            world.hunting[agent] = False  # one kill each in a step
            nourish(world, agent, world.params.game_energy / count)
            achieve(world, agent, HUNTED_GAME)
        remove(world, body)
        world.books.game_hunted += 1


@kernel
def amble(world: Row, body: int) -> int:
    """Any way but into water. Game that is in it already wades on."""
    move = any_way(world)
    x, y = ahead(world, body, move)
    return STAY if shown_at(world, x, y) == WATER and underfoot(world, body) != WATER else move


@large_kernel
def game_acts(world: Row, is_hunted: bool) -> None:
    for body in range(world.params.first_game, len(world.symbol)):
        if world.symbol[body] != ABSENT:
            if is_hunted:
                face_hunters(world, body)
            if world.busy[body]:
                world.busy[body] -= 1
                world.move[body] = world.heading[body]
            else:
                world.move[body] = amble(world, body) if chance(world.rng, GRAZING) else STAY


@large_kernel
def game_comes_and_goes(world: Row) -> None:
    for body in range(world.params.first_game, len(world.symbol)):
        if world.symbol[body] == ABSENT:
            if chance(world.rng, 1 / world.params.return_steps):
                game_arrives(world, body)
        elif chance(world.rng, 1 / (STAYS if humidity_at(world, body) >= PASTURE else STAYS_UNFED)):
            remove(world, body)
            world.books.game_left += 1
