"""An episode's beginning, and the order of things within a step."""

from ecoenvs.envs.rift_valley.codes import CALL, HUNT
from ecoenvs.envs.rift_valley.events import log_is_filling
from ecoenvs.envs.rift_valley.game import game_acts, game_arrives, game_comes_and_goes
from ecoenvs.envs.rift_valley.life import (
    breed,
    burn,
    bury_the_terminated,
    found,
    graze,
    live_on,
    looks,
    open_books,
)
from ecoenvs.envs.rift_valley.predators import (
    predator_arrives,
    predators_act,
    predators_come_and_go,
)
from ecoenvs.envs.rift_valley.tools import craft, gather
from ecoenvs.envs.rift_valley.wildlife import TRIES_AT_FIRST
from ecoenvs.kit import STAY, Row, kernel, land_needs_care, large_kernel, open_land, pass_time
from ecoenvs.world.agents.crowd import (
    ABSENT,
    appear,
    clear_crowd,
    move_crowd,
    remove_terminated,
    require_in_place,
    settle_crowd,
)
from ecoenvs.world.rain.kernels import rainfall


@large_kernel
def read_the_sky(world: Row, t: int) -> None:
    """Episodes begin at dawn. `daylight` is the share of the day that is left, and 0 at night."""
    params, land = world.params, world.land
    hour, dusk = t % params.day_steps / params.day_steps, 1 - params.night_share
    world.is_night = params.nights and hour >= dusk
    world.daylight = 0.0 if world.is_night else 1 - params.nights * hour / max(dusk, 1e-9)
    middle = params.home_side // 2
    west, north = params.homes[0]
    world.rain = rainfall(land, land.clock, 1, west + middle, north + middle)


@large_kernel
def reset(world: Row) -> None:
    open_land(world)
    open_books(world.books)
    clear_crowd(world)
    found(world)
    for body in range(len(world.alive), len(world.symbol)):
        for _ in range(TRIES_AT_FIRST):
            if world.symbol[body] == ABSENT and body < world.params.first_game:
                predator_arrives(world, body)
            elif world.symbol[body] == ABSENT:
                game_arrives(world, body)
    read_the_sky(world, 0)


@large_kernel
def foragers_choose(world: Row) -> bool:
    """Take up each forager's action, and say whether any of them hunts."""
    params, any_hunt = world.params, False
    world.registered = False
    for agent in range(len(world.alive)):
        if world.symbol[agent] != ABSENT:
            world.age[agent] += 1
            action = world.action[agent]
            world.move[agent] = action if action < HUNT else STAY
            world.hunting[agent] = hunts = (action == HUNT) & params.game
            burn(world, agent, params.hunt_cost * hunts)
            any_hunt |= hunts
            calls = (action == CALL) & params.calls
            world.calling[agent] = params.call_steps if calls else max(world.calling[agent] - 1, 0)
            if looks(world, agent) != world.symbol[agent]:
                appear(world, agent, looks(world, agent))
    return any_hunt


@large_kernel
def all_move(world: Row) -> None:
    move_crowd(world)


@large_kernel
def foragers_live(world: Row) -> None:
    for agent in range(len(world.alive)):
        if world.symbol[agent] != ABSENT:
            graze(world, agent)
            if world.params.tools:
                gather(world, agent)
                craft(world, agent)
            live_on(world, agent)


@large_kernel
def step(world: Row) -> None:
    if world.params.has_users_rules:  # which may have run just before this
        tidy_up(world)
    any_hunt = foragers_choose(world)
    game_acts(world, any_hunt)
    predators_act(world)
    all_move(world)
    foragers_live(world)
    if world.params.births:
        breed(world)
    predators_come_and_go(world)
    game_comes_and_goes(world)
    if pass_time(world.land, 1):
        settle_crowd(world)
    read_the_sky(world, world.t + 1)


@large_kernel
def tidy_up(world: Row) -> None:
    require_in_place(world)
    bury_the_terminated(world)
    remove_terminated(world)


@kernel
def needs_care(world: Row) -> bool:
    return land_needs_care(world) or log_is_filling(world)
