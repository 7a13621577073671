"""Predators. They must drink, so they keep to the lakes, where a drought drives their prey too."""

from ecoenvs.envs.rift_valley import wildlife
from ecoenvs.envs.rift_valley.codes import PACE, PREDATION, PREDATOR
from ecoenvs.envs.rift_valley.life import die, drink
from ecoenvs.envs.rift_valley.neighbours import random_neighbour
from ecoenvs.envs.rift_valley.senses import distance
from ecoenvs.envs.rift_valley.wildlife import move_towards, nearest_forager, nearest_water
from ecoenvs.kit import NOBODY, STAY, Row, chance, kernel, large_kernel
from ecoenvs.world.agents.crowd import ABSENT, remove
from ecoenvs.world.agents.navigation import NOWHERE

THIRSTY = 0.5  # the hydration at which it leaves its prey for water
RANGE = 10  # cells from water, beyond which it turns back
WANDERING = 0.1  # the chance in each move of going any way, which also gets it round trees
UNSEEN = 3  # no predator arrives within this many steps of a forager


@large_kernel
def act(world: Row) -> None:
    for body in range(len(world.alive), world.params.first_game):
        if world.symbol[body] != ABSENT:
            wildlife.track_last_move(world, body)
            if world.busy[body]:  # digesting
                world.busy[body] -= 1
            else:
                attack(world, body)
            pace = world.params.predator_pace[int(world.is_night)]
            if world.params.predators_breed:
                pace *= 2 * world.traits[body, PACE]
            world.move[body] = choose_move(world, body) if chance(world.rng, pace) else STAY


@kernel
def attack(world: Row, body: int) -> None:
    victim = random_neighbour(world, body)
    if victim != NOBODY and chance(world.rng, world.params.kill_chance):
        die(world, victim, PREDATION)
        world.busy[body] = world.params.digestion_steps


@kernel
def choose_move(world: Row, body: int) -> int:
    """Go to water if thirsty or far from it, else after prey if hungry, and else straight on."""
    steps_to_water = wildlife.locate_water(world, body)
    if chance(world.rng, WANDERING):
        world.heading[body] = wildlife.random_move(world)
    elif steps_to_water > RANGE or (steps_to_water > 0 and world.hydration[body] < THIRSTY):
        return wildlife.move_to_water(world, body)
    elif not world.busy[body]:
        prey = nearest_forager(world, body)
        if prey != NOWHERE:
            return move_towards(world, prey)
    return world.heading[body]


@large_kernel
def arrive(world: Row, body: int) -> None:
    """One settles only in sight of water, so there are more of them when there are more lakes."""
    if wildlife.pick_site(world, body) and nearest_water(world, body) != NOWHERE:
        prey = nearest_forager(world, body)
        if prey == NOWHERE or distance(world.params, prey) > UNSEEN:
            wildlife.occupy_site(world, body, world.params.first_body + PREDATOR)
            world.totals.predators_arrived += 1


@large_kernel
def come_and_go(world: Row) -> None:
    params = world.params
    for body in range(len(world.alive), params.first_game):
        if world.symbol[body] == ABSENT:
            if not params.predators_breed and chance(world.rng, 1 / params.return_steps):
                arrive(world, body)
            continue
        drink(world, body, params.predator_thirst_steps)
        if world.hydration[body] <= 0:
            remove(world, body)
            world.totals.predators_dehydrated += 1
        elif chance(world.rng, 1 / wildlife.MEAN_STAY):
            remove(world, body)
            world.totals.predators_left += 1
