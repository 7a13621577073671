"""Hunting by degrees: small game that one can catch, and big game that more are likelier to."""

from ecoenvs import kit
from ecoenvs.envs.rift_valley import game
from ecoenvs.envs.rift_valley.codes import HUNT
from ecoenvs.envs.rift_valley.switches.parameters import SwitchParameters
from ecoenvs.kit import Row, chance, count_deed, is_active, kernel, large_kernel, neighbours
from ecoenvs.world.agents.crowd import ABSENT


@large_kernel
def strike(world: Row) -> None:
    anyone_hunts = False
    for agent in range(len(world.alive)):
        world.hunting[agent] = is_active(world, agent) and world.action[agent] == HUNT
        anyone_hunts |= world.hunting[agent]
    for body in range(world.params.first_game, len(world.symbol) * anyone_hunts):
        if world.symbol[body] != ABSENT:
            resolve_hunt(world, body)


@kernel
def kill_chance(params: Row, hunters: int, is_small: bool) -> float:
    if is_small:
        return 1 - (1 - params.small_game_chance) ** hunters
    return params.hunt_chances[min(hunters, len(params.hunt_chances)) - 1]


@kernel
def resolve_hunt(world: Row, body: int) -> None:
    params, before = world.params, (world.busy[body], world.heading[body])
    hunters, is_small = game.startle(world, body), body >= params.first_small_game
    if hunters and chance(world.rng, kill_chance(params, hunters, is_small)):
        for agent in neighbours(world, body, 1):
            if world.hunting[agent] and is_small:
                count_deed(world, agent, world.deeds.caught_small_game)
            if world.hunting[agent] and hunters > 1:
                count_deed(world, agent, world.deeds.hunted_together)
        energy = params.small_game_energy if is_small else params.game_energy
        game.share_out(world, body, energy / hunters)
    elif hunters and not chance(world.rng, params.startle_chance):
        world.busy[body], world.heading[body] = before


def rule(model: SwitchParameters) -> kit.AddedRule:
    return kit.AddedRule(deeds=["caught_small_game", "hunted_together"], before_step=strike)
