"""Predators that live on their kills, breed, and pass on their pace. Energy is counted in kills."""

from ecoenvs import kit
from ecoenvs.envs.rift_valley import predators, wildlife
from ecoenvs.envs.rift_valley.codes import PACE
from ecoenvs.envs.rift_valley.neighbours import free_side
from ecoenvs.envs.rift_valley.switches.parameters import SwitchParameters
from ecoenvs.kit import STAY, Row, ahead, chance, kernel, large_kernel, normal
from ecoenvs.world.agents.bodies import DX, DY
from ecoenvs.world.agents.crowd import ABSENT, place, remove

USUAL_PACE = 0.5  # which moves at `predator_pace`. A pace of 1 is twice as likely to move
CUB_ENERGY, BREEDING_ENERGY = 1.0, 2.5


@kernel
def upkeep(params: Row, pace: float) -> float:
    """Half is fixed, and half goes as the square of the pace."""
    return (1 + (pace / USUAL_PACE) ** 2) / (2 * params.predator_fast_steps)


@kernel
def bear_cub(world: Row, parent: int) -> None:
    side, cub = free_side(world, parent), len(world.alive)
    while cub < world.params.first_game and world.symbol[cub] != ABSENT:
        cub += 1
    if side != STAY and cub < world.params.first_game:
        x, y = ahead(world, parent, side)
        place(world, cub, x, y, world.symbol[parent])
        world.predator_energy[parent] -= CUB_ENERGY
        world.predator_energy[cub], world.hydration[cub], world.busy[cub] = CUB_ENERGY, 1.0, 0
        world.heading[cub] = wildlife.random_move(world)
        world.to_water[cub, 0] = world.to_water[parent, 0] - DX[side]
        world.to_water[cub, 1] = world.to_water[parent, 1] - DY[side]
        pace = world.traits[parent, PACE] + world.params.predator_mutation * normal(world.rng)
        world.traits[cub, PACE] = min(max(pace, 0.0), 1.0)
        world.predators_born += 1


@large_kernel
def live_and_breed(world: Row) -> None:
    """Only when all have died does another arrive, of the usual pace."""
    params, first, energy = world.params, len(world.alive), world.predator_energy
    for body in range(first, params.first_game):
        if world.symbol[body] != ABSENT:
            has_killed = world.busy[body] == params.digestion_steps
            energy[body] += has_killed - upkeep(params, world.traits[body, PACE])
            if energy[body] <= 0:
                remove(world, body)
                world.predators_starved += 1
            elif energy[body] >= BREEDING_ENERGY:
                bear_cub(world, body)
    if (
        not count(world)
        and first < params.first_game
        and chance(world.rng, 1 / params.return_steps)
    ):
        energy[first], world.traits[first, PACE] = CUB_ENERGY, USUAL_PACE
        predators.arrive(world, first)
        count(world)


@kernel
def count(world: Row) -> int:
    living, total = 0, 0.0
    for body in range(len(world.alive), world.params.first_game):
        if world.symbol[body] != ABSENT:
            living, total = living + 1, total + world.traits[body, PACE]
    world.predator_count, world.mean_predator_pace = living, total / max(living, 1)
    return living


@large_kernel
def reset(world: Row) -> None:
    for body in range(len(world.alive), len(world.symbol)):
        world.predator_energy[body], world.traits[body, PACE] = CUB_ENERGY, USUAL_PACE
    world.predators_born = world.predators_starved = 0
    count(world)


@kernel
def describe(world: Row, agent: int, info: Row) -> None:
    info.predators, info.predator_pace = world.predator_count, world.mean_predator_pace


def rule(model: SwitchParameters) -> kit.AddedRule:
    return kit.AddedRule(
        state=lambda: {
            "predator_energy": kit.blank(float, model.body_slots()),
            **dict.fromkeys(("predator_count", "predators_born", "predators_starved"), 0),
            "mean_predator_pace": 0.0,
        },
        info={"predators": 0, "predator_pace": 0.0},
        reset=reset,
        after_step=live_and_breed,
        describe=describe,
    )
