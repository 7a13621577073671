"""The added rules of the switches that are on, in the order in which they run."""

from ecoenvs import kit
from ecoenvs.envs.rift_valley import codes
from ecoenvs.envs.rift_valley.switches import (
    berries,
    calls,
    cubs,
    giving,
    hunting,
    sowing,
    watching,
)
from ecoenvs.envs.rift_valley.switches.parameters import SwitchParameters
from ecoenvs.kit import GROUND, Row, kernel


@kernel
def forget_meals(world: Row) -> None:
    for agent in range(len(world.alive)):
        world.meal[agent], world.gain[agent] = GROUND, 0.0


def switched_on(model: SwitchParameters) -> list[kit.AddedRule]:
    rules = [kit.AddedRule(before_step=forget_meals)] * (
        model.sowing or model.berries or model.watching
    )
    for is_on, switch in (
        (model.graded_hunting, hunting),
        (model.several_calls, calls),
        (model.berries, berries),
        (model.sowing, sowing),
        (model.giving, giving),
        (model.predators_breed, cubs),
    ):
        if is_on:
            rules.append(switch.rule(model))
    if model.watching:
        actions = [name for rule in rules for name in rule.actions]
        rules.append(watching.rule(model, [*codes.ACTIONS[codes.HUNT :], *actions]))
    if model.bodies:
        rules.append(kit.AddedRule(traits=codes.TRAITS))
    return rules
