"""Big game, which grazes where the ground is damp and falls only to several hunters at once."""

import numpy as np

from ecoenvs.envs.rift_valley import wildlife
from ecoenvs.envs.rift_valley.codes import GAME, HUNTED_GAME
from ecoenvs.envs.rift_valley.life import achieve, nourish
from ecoenvs.envs.rift_valley.neighbours import RING, neighbour
from ecoenvs.kit import NOBODY, STAY, WATER, Row, chance, kernel, large_kernel
from ecoenvs.world.agents.bodies import ahead, humidity_at, underfoot
from ecoenvs.world.agents.crowd import ABSENT, list_bodies, listed_body, remove, shown_at

GRAZING = 0.05  # the chance in each step of ambling on
FLIGHT = 8  # steps that it runs from a failed attack
PASTURE = 0.15  # the humidity below which there is no grass
MEAN_STAY_UNFED = 100  # the mean steps before it leaves such ground


@large_kernel
def act(world: Row, anyone_hunts: bool) -> None:
    count = list_bodies(world, world.params.first_game, len(world.symbol))
    for place in range(count):
        body = listed_body(world, place, count)
        if anyone_hunts:
            resolve_hunt(world, body)
        if world.busy[body]:  # fleeing
            world.busy[body] -= 1
            world.move[body] = world.heading[body]
        else:
            world.move[body] = amble(world, body) if chance(world.rng, GRAZING) else STAY


@kernel
def resolve_hunt(world: Row, body: int) -> None:
    """Enough hunters round it kill it. Too few only put it to flight."""
    hunters = startle(world, body)
    if hunters >= world.params.hunters_needed:
        share_out(world, body, world.params.game_energy / hunters)


@kernel
def startle(world: Row, body: int) -> int:
    """Set it to flee from any hunters in the eight cells round it, and count them."""
    hunters = 0
    for side in range(len(RING)):
        agent = neighbour(world, body, side)
        if agent != NOBODY and world.hunting[agent]:
            hunters += 1
            world.busy[body] = FLIGHT
            world.heading[body] = wildlife.move_away_from(world, side)
    return hunters


@kernel
def share_out(world: Row, body: int, portion: float) -> None:
    """Kill it, and give each of its hunters the same."""
    for side in range(len(RING)):
        agent = neighbour(world, body, side)
        if agent != NOBODY and world.hunting[agent]:
            world.hunting[agent] = False  # one kill each in a step
            nourish(world, agent, np.int64(world.symbol[body]), portion)
            achieve(world, agent, HUNTED_GAME)
    remove(world, body)
    world.totals.game_hunted += 1


@kernel
def amble(world: Row, body: int) -> int:
    """Any way but into water. Game that is in it already wades on."""
    move = wildlife.random_move(world)
    x, y = ahead(world, body, move)
    return STAY if shown_at(world, x, y) == WATER and underfoot(world, body) != WATER else move


@large_kernel
def arrive(world: Row, body: int) -> None:
    """The damper the ground, the likelier it is to stay."""
    if wildlife.pick_site(world, body) and chance(world.rng, humidity_at(world, body)):
        params = world.params
        is_small = body >= params.first_small_game
        wildlife.occupy_site(
            world, body, params.small_game if is_small else params.first_body + GAME
        )
        world.totals.game_arrived += 1


@large_kernel
def come_and_go(world: Row) -> None:
    for body in range(world.params.first_game, len(world.symbol)):
        if world.symbol[body] == ABSENT:
            if chance(world.rng, 1 / world.params.return_steps):
                arrive(world, body)
            continue
        has_grass = humidity_at(world, body) >= PASTURE
        if chance(world.rng, 1 / (wildlife.MEAN_STAY if has_grass else MEAN_STAY_UNFED)):
            remove(world, body)
            world.totals.game_left += 1
