"""Something to learn: of two kinds of berry one is poisonous, and now and then they swap."""

from ecoenvs import kit
from ecoenvs.envs.rift_valley.life import nourish
from ecoenvs.envs.rift_valley.switches.parameters import SwitchParameters
from ecoenvs.kit import Row, chance, count_deed, is_active, kernel, large_kernel


@kernel
def reset(world: Row) -> None:
    world.red_is_poison = chance(world.rng, 0.5)


@large_kernel
def digest(world: Row) -> None:
    params, poisonous, wholesome = world.params, world.symbols.red_berry, world.symbols.blue_berry
    if not world.red_is_poison:
        poisonous, wholesome = wholesome, poisonous
    for agent in range(len(world.alive)):
        if world.meal[agent] == wholesome and is_active(world, agent):
            nourish(world, agent, wholesome, params.berry_energy)
            count_deed(world, agent, world.deeds.ate_good_berry)
        elif world.meal[agent] == poisonous and is_active(world, agent):
            nourish(world, agent, poisonous, -params.poison_energy)
            count_deed(world, agent, world.deeds.was_poisoned)
    world.red_is_poison ^= chance(world.rng, 1 / params.berry_swap_steps)


def rule(model: SwitchParameters) -> kit.AddedRule:
    return kit.AddedRule(
        deeds=["ate_good_berry", "was_poisoned"],
        state=lambda: {"red_is_poison": False},
        reset=reset,
        after_step=digest,
    )
