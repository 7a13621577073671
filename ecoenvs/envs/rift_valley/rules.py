"""An episode's beginning, and the order of things within a step."""

from ecoenvs.envs.rift_valley import game, life, predators, tools
from ecoenvs.envs.rift_valley.codes import BIRTH, CALL, HUNT, OTHER, PACE
from ecoenvs.envs.rift_valley.events import log_is_filling
from ecoenvs.envs.rift_valley.neighbours import item_at
from ecoenvs.kit import (
    STAY,
    Row,
    chance,
    kernel,
    land_needs_care,
    large_kernel,
    open_land,
    pass_time,
)
from ecoenvs.world.agents import crowd
from ecoenvs.world.agents.added_rules import cause_of_death
from ecoenvs.world.agents.crowd import ABSENT
from ecoenvs.world.rain.kernels import rainfall

FIRST_TRIES = 4  # sites that each animal tries as an episode begins


@large_kernel
def reset(world: Row) -> None:
    open_land(world)
    life.reset_totals(world.totals)
    crowd.clear_crowd(world)
    life.spawn_founders(world)
    for body in range(len(world.alive), len(world.symbol)):
        for _ in range(FIRST_TRIES):
            if world.symbol[body] == ABSENT and body < world.params.first_cub:
                predators.arrive(world, body)
            elif world.symbol[body] == ABSENT and body >= world.params.first_game:
                game.arrive(world, body)
    update_daylight(world, 0)


@large_kernel
def step(world: Row) -> None:
    if world.params.has_users_rules:  # which may have run just before this
        remove_terminated(world)
    anyone_hunts = apply_actions(world)
    game.act(world, anyone_hunts and not world.params.graded_hunting)
    predators.act(world)
    crowd.move_crowd(world)
    forage_and_metabolise(world)
    if world.params.births:
        life.breed(world)
    predators.come_and_go(world)
    game.come_and_go(world)
    if pass_time(world.land, 1):
        crowd.settle_crowd(world)
    update_daylight(world, world.t + 1)


@large_kernel
def apply_actions(world: Row) -> bool:
    """Set each forager to move, hunt or call. True if any of them hunts."""
    params, anyone_hunts = world.params, False
    for agent in world.listed_bodies[: crowd.list_bodies(world, 0, len(world.alive))]:
        world.age[agent] += 1
        action = world.action[agent]
        world.move[agent] = action if action < HUNT else STAY
        if params.bodies and not chance(world.rng, world.traits[agent, PACE]):
            world.move[agent] = STAY
        world.hunting[agent] = hunts = (action == HUNT) & params.game
        if hunts:
            life.burn(world, agent, params.hunt_cost)
            anyone_hunts = True
        calls = (action == CALL) & params.calls
        world.calling[agent] = params.call_steps if calls else max(world.calling[agent] - 1, 0)
        if life.forager_symbol(world, agent) != world.symbol[agent]:
            crowd.appear(world, agent, life.forager_symbol(world, agent))
    return anyone_hunts


@large_kernel
def forage_and_metabolise(world: Row) -> None:
    count = crowd.list_bodies(world, 0, len(world.alive))
    for place in range(count):
        agent = crowd.listed_body(world, place, count)
        item = item_at(world, world.x[agent], world.y[agent])
        if world.params.edible[item]:
            life.eat_plant(world, agent)
        if world.params.tools:
            tools.gather(world, agent, item)
            tools.craft(world, agent)
        life.metabolise(world, agent)


@large_kernel
def update_daylight(world: Row, t: int) -> None:
    """Episodes begin at dawn. `daylight` is the share of the day that is left, and 0 at night."""
    params, land = world.params, world.land
    hour, dusk = t % params.day_steps / params.day_steps, 1 - params.night_share
    world.is_night = params.nights and hour >= dusk
    world.daylight = 0.0 if world.is_night else 1 - params.nights * hour / max(dusk, 1e-9)
    middle = params.home_side // 2  # `info` has the rain at the first camp
    west, north = params.homes[0]
    world.rain = rainfall(land, land.clock, 1, west + middle, north + middle)


@large_kernel
def remove_terminated(world: Row) -> None:
    """Those whom a user's rule has killed die as any other does."""
    crowd.require_in_place(world)
    for agent in range(len(world.alive)):
        if world.symbol[agent] != ABSENT and not crowd.is_active(world, agent):
            cause = cause_of_death(world, agent)
            life.die(world, agent, BIRTH + cause if cause else OTHER)
    crowd.remove_terminated(world)


@kernel
def needs_care(world: Row) -> bool:
    return land_needs_care(world) or log_is_filling(world)
