"""Seeds, sowing and irrigation. A bush fruits again and again, until a drought or a flood kills it.

The land forgets what nobody looks at. So bushes are listed apart, and put on it at every tick.
"""

from typing import Any

import numpy as np

from ecoenvs import kit
from ecoenvs.envs.rift_valley.life import burn
from ecoenvs.envs.rift_valley.neighbours import item_at
from ecoenvs.envs.rift_valley.switches.parameters import SwitchParameters
from ecoenvs.kit import GROUND, WATER, Row, chance, count_deed, is_active, kernel, large_kernel
from ecoenvs.world.agents.neighbours import shortest
from ecoenvs.world.chunks.grid import FARTHEST, in_frame, wrap
from ecoenvs.world.chunks.patches import catch_up_area, harvest, plant, plot_at

# `wait` is the moist steps until it has fruit, and `water` the steps that irrigation has to run.
BUSH = kit.record(x=np.int64, y=np.int64, wait=np.int64, water=np.int64)


@kernel
def is_moist(world: Row, bush: Any) -> bool:
    humidity = plot_at(world.land, bush.x, bush.y).humidity[in_frame(bush.x, bush.y)] / 255
    return bush.water > 0 or humidity >= world.params.bush_humidity


@large_kernel
def show(world: Row, number: int) -> None:
    bush, symbols = world.bushes[number], world.symbols
    catch_up_area(world.land, bush.x, bush.y, 1, 1)
    unripe = symbols.bush if is_moist(world, bush) else symbols.dry_bush
    if item_at(world, bush.x, bush.y) != WATER:
        plant(world.land, bush.x, bush.y, unripe if bush.wait else symbols.fruit)


@kernel
def grow(world: Row) -> None:
    """At each tick, a moist bush ripens, any may die, and one under water does."""
    params, steps = world.params, world.land.params.tick_steps
    for number in range(world.bush_count - 1, -1, -1):
        bush = world.bushes[number]
        catch_up_area(world.land, bush.x, bush.y, 1, 1)
        dies = item_at(world, bush.x, bush.y) == WATER
        risk = steps * params.bush_mortality
        if is_moist(world, bush):
            bush.wait = max(bush.wait - steps, 0)
        else:
            risk += steps / params.bush_drought_steps
        if not dies and risk and chance(world.rng, risk):
            harvest(world.land, bush.x, bush.y)
            dies = True
        bush.water = max(bush.water - steps, 0)
        if dies:
            world.bush_count -= 1
            world.bushes[number] = world.bushes[world.bush_count]
        else:
            show(world, number)


@kernel
def keep_seed(world: Row, agent: int) -> None:
    """Any plant that it eats leaves it a seed. A bush whose fruit it was begins another."""
    world.seeds[agent] = min(world.seeds[agent] + 1, world.params.max_seeds)
    if world.meal[agent] == world.symbols.fruit:
        count_deed(world, agent, world.deeds.ate_fruit)
        for number, bush in enumerate(world.bushes[: world.bush_count]):
            if bush.x == world.x[agent] and bush.y == world.y[agent]:
                bush.wait = world.params.fruiting_steps
                show(world, number)


@kernel
def sow(world: Row, agent: int) -> None:
    x, y, number = world.x[agent], world.y[agent], world.bush_count
    if world.seeds[agent] and item_at(world, x, y) == GROUND and number < len(world.bushes):
        bush = world.bushes[number]
        bush.x, bush.y, bush.wait, bush.water = x, y, world.params.growing_steps, 0
        show(world, number)
        world.bush_count += 1
        world.seeds[agent] -= 1
        burn(world, agent, world.params.sowing_cost)
        count_deed(world, agent, world.deeds.sowed)


@kernel
def irrigate(world: Row, agent: int) -> None:
    """It gives some of its own water to all the bushes in the nine cells, if any is dry."""
    land, x, y, any_is_dry = world.land, world.x[agent], world.y[agent], False
    for cell in range(9):
        there = item_at(world, wrap(land, x + cell % 3 - 1), wrap(land, y + cell // 3 - 1))
        any_is_dry |= there == world.symbols.dry_bush
    if any_is_dry and world.hydration[agent] > world.params.irrigation_cost:
        world.hydration[agent] -= world.params.irrigation_cost
        count_deed(world, agent, world.deeds.irrigated)
        for number, bush in enumerate(world.bushes[: world.bush_count]):
            if max(abs(shortest(land, bush.x - x)), abs(shortest(land, bush.y - y))) <= 1:
                bush.water = world.params.irrigation_steps
                show(world, number)


@large_kernel
def farm(world: Row) -> None:
    for agent in range(len(world.alive)):
        if world.params.edible[world.meal[agent]]:
            keep_seed(world, agent)
    if world.land.clock % world.land.params.tick_steps == 0:
        grow(world)
    for agent in range(len(world.alive)):
        if is_active(world, agent) and world.action[agent] == world.actions.sow:
            sow(world, agent)
        elif is_active(world, agent) and world.action[agent] == world.actions.irrigate:
            irrigate(world, agent)


@kernel
def reset(world: Row) -> None:
    for bush in world.bushes:
        bush.x = bush.y = bush.wait = bush.water = 0
    world.bush_count = 0


@kernel
def feel(world: Row, agent: int, senses: np.ndarray) -> None:
    senses[0] = world.seeds[agent] / world.params.max_seeds


def rule(model: SwitchParameters) -> kit.AddedRule:
    def state() -> kit.Fields:
        place = (0, model.size - 1) if model.size else (-FARTHEST, FARTHEST)
        room, steps = model.bush_slots(), (0, kit.LONGEST_TIME)
        bushes = kit.bounded(kit.blank(BUSH, room), x=place, y=place, wait=steps, water=steps)
        return {"bushes": bushes, "bush_count": kit.bounded(0, 0, room)}

    return kit.AddedRule(
        actions=["sow", "irrigate"],
        senses=["seeds"],
        deeds=["sowed", "irrigated", "ate_fruit"],
        each_agent={"seeds": kit.bounded(0, 0, model.max_seeds)},
        state=state,
        reset=reset,
        after_step=farm,
        feel=feel,
    )
