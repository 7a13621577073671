"""The rules of the commons: all move, all eat, and the berries that are left reseed the land."""

from ecoenvs import kit
from ecoenvs.envs.commons.metrics import record_meal, reset_social_metrics, update_social_metrics
from ecoenvs.envs.commons.senses import sense_all, sense_cell, update_views
from ecoenvs.kit import GROUND, Row, chance, eat, integer, kernel, large_kernel, open_land
from ecoenvs.world.agents import crowd
from ecoenvs.world.chunks.grid import in_frame, in_patch
from ecoenvs.world.chunks.patches import plot_at
from ecoenvs.world.chunks.torus import advance_land, update_torus


@large_kernel
def stock_land(world: Row) -> None:
    """An episode begins with plenty of the first item, of every age."""
    land = world.land
    for y in range(land.params.size if len(land.params.species) else 0):
        for x in range(land.params.size):
            plot, cell = plot_at(land, x, y), in_frame(x, y)
            if plot.cell[cell] in (GROUND, kit.FIRST_ITEM):
                stocked = kit.FIRST_ITEM if chance(world.rng, world.params.stock) else GROUND
                plot.cell[cell] = plot.shown[in_patch(x, y)] = stocked
                plot.wilting[cell] = 0
                ticks_left = 1 + integer(world.rng, land.params.species[0].lifetime)
                plot.expiry[cell] = land.tick + ticks_left


@large_kernel
def reset(world: Row) -> None:
    open_land(world)
    update_torus(world.land)
    stock_land(world)
    crowd.clear_crowd(world)
    for agent in range(len(world.alive)):
        crowd.place_within(world, agent, 0, 0, world.land.params.size, world.land.params.first_body)
    reset_social_metrics(world)
    sense_all(world)


@kernel
def forage(world: Row, agent: int) -> None:
    """A forager eats the berry that it stands on."""
    world.eaten[agent] = 0
    if world.params.edible[world.underfoot[agent]] and crowd.is_active(world, agent):
        food = world.eaten[agent] = eat(world, agent)
        world.underfoot[agent] = GROUND
        world.reward[agent] = world.params.worth[food]
        record_meal(world, agent)


@kernel
def regrow(world: Row) -> None:
    regrown = advance_land(world)
    if regrown:
        sense_all(world)
    else:
        update_views(world)
    if regrown or world.t + 1 == world.params.max_episode_steps:
        update_social_metrics(world, world.t + 1)


@kernel
def step(world: Row) -> None:
    foragers = range(len(world.alive))
    for agent in foragers:
        world.move[agent] = world.action[agent]
    crowd.move_crowd(world)
    for agent in foragers:
        sense_cell(world, agent)
        forage(world, agent)
    regrow(world)


@kernel
def remove_terminated(world: Row) -> None:
    if crowd.remove_terminated(world):
        update_social_metrics(world, world.t + 1)
        update_views(world)
