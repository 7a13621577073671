"""Commons-v0: can a band of foragers leave enough for their food to grow back?

Berries grow where berries are left, so each forager gains by taking what all would gain by leaving.
In a drought it takes more of them to reseed the ground, and stripped land does not recover. The
group's outcomes are those of Pérolat et al. (2017).
"""

from collections.abc import Mapping
from typing import Annotated

import numpy as np
from pydantic import Field

from ecoenvs import kit
from ecoenvs.envs.forager import Forager
from ecoenvs.kit import (
    FIRST_ITEM,
    GROUND,
    LONGEST_TIME,
    Row,
    bind,
    blank,
    bounded,
    chance,
    eat,
    integer,
    kernel,
    land_needs_care,
    large_kernel,
    observer,
    open_land,
    rain_on,
    transient,
    unbound,
)
from ecoenvs.world.agents.crowd import (
    clear_crowd,
    is_active,
    move_crowd,
    place_within,
    remove_terminated,
)
from ecoenvs.world.agents.senses import see_surroundings, view_cells
from ecoenvs.world.chunks.grid import in_frame, in_patch
from ecoenvs.world.chunks.patches import plot_at
from ecoenvs.world.chunks.torus import (
    TorusModel,
    advance_land,
    atlas_field,
    atlas_suits,
    draw_atlas,
    see_on_atlas,
    update_torus,
)
from ecoenvs.world.items import MOST_ITEMS, Item
from ecoenvs.world.model import have_begun

see_land = unbound

OUTCOMES = ("efficiency", "equality", "sustainability")

BERRY = Item(
    name="berry",
    colour=(150, 62, 200),
    intensity=-6.2,
    humidity=3.0,
    near={"berry": 0.5},
    densest=0.35,
    lifetime=600,
    wilting=0.15,
)


@large_kernel
def stock_the_land(world: Row) -> None:
    """An episode begins with plenty of the first item, of every age."""
    land = world.land
    for y in range(land.params.size if len(land.params.species) else 0):
        for x in range(land.params.size):
            plot, cell = plot_at(land, x, y), in_frame(x, y)
            if plot.cell[cell] in (GROUND, FIRST_ITEM):
                stocked = FIRST_ITEM if chance(world.rng, world.params.stock) else GROUND
                plot.cell[cell] = plot.shown[in_patch(x, y)] = stocked
                plot.wilting[cell] = 0
                plot.expiry[cell] = (
                    land.tick + 1 + integer(world.rng, land.params.species[0].lifetime)
                )


@large_kernel
def take_stock(world: Row, steps: int) -> None:
    """Efficiency, equality and sustainability after so many steps."""
    returns, ranked, agents = world.returns, world.ranked, len(world.returns)
    gap = agents
    while gap > 1:  # Shell's sort of `ranked`, which is nearly in order from last time
        gap = gap // 4 + 1 if gap > 2 else 1
        for rank in range(gap, agents):
            agent = ranked[rank]
            while rank >= gap and returns[ranked[rank - gap]] > returns[agent]:
                ranked[rank] = ranked[rank - gap]
                rank -= gap
            ranked[rank] = agent
    total = differences = mean_times = 0.0
    fed = 0
    for rank, agent in enumerate(ranked):
        total += returns[agent]
        differences += 2 * (2 * rank - agents + 1) * returns[agent]
    for agent in range(agents):
        if world.meals[agent]:
            mean_times, fed = mean_times + world.meal_times[agent] / world.meals[agent], fed + 1
    world.efficiency = total / max(steps, 1)
    world.equality = 1 - differences / (2 * agents * total) if total > 0 else 1.0
    world.sustainability = mean_times / max(fed, 1)


@kernel
def sense_cell(world: Row, agent: int) -> None:
    x, y = world.x[agent], world.y[agent]
    plot, cell = plot_at(world.land, x, y), np.uint64(in_frame(x, y))
    world.underfoot[agent], world.humidity[agent] = plot.cell[cell], plot.humidity[cell]


@kernel
def take_in(world: Row) -> None:
    """Work out once what all the foragers will sense."""
    world.rain = rain_on(world, 0)
    if world.atlas.size:
        draw_atlas(world.land, world.params.view_radius, world.atlas)


@large_kernel
def sense_all(world: Row) -> None:
    for agent in range(len(world.alive)):
        sense_cell(world, agent)
    take_in(world)


@kernel
def tidy_up(world: Row) -> None:
    if remove_terminated(world):
        take_stock(world, world.t + 1)
        take_in(world)


@large_kernel
def reset(world: Row) -> None:
    open_land(world)
    update_torus(world.land)
    stock_the_land(world)
    clear_crowd(world)
    for agent in range(len(world.alive)):
        place_within(world, agent, 0, 0, world.land.params.size, world.land.params.first_body)
        world.returns[agent] = world.meals[agent] = world.meal_times[agent] = 0
        world.eaten[agent], world.ranked[agent] = 0, agent
    take_stock(world, 0)
    sense_all(world)


@kernel
def step(world: Row) -> None:
    now, agents = world.t + 1, len(world.alive)
    for agent in range(agents):
        world.move[agent] = world.action[agent]
    move_crowd(world)
    for agent in range(agents):
        sense_cell(world, agent)
        world.eaten[agent] = 0
        if world.params.edible[world.underfoot[agent]] and is_active(world, agent):
            food = world.eaten[agent] = eat(world, agent)
            world.reward[agent], world.underfoot[agent] = world.params.worth[food], GROUND
            world.returns[agent] += world.reward[agent]
            world.meals[agent] += 1
            world.meal_times[agent] += now
    ticked = advance_land(world)
    if ticked:
        for agent in range(agents):
            sense_cell(world, agent)
    if ticked or now == world.params.max_episode_steps:
        take_stock(world, now)
    take_in(world)


@kernel
def feel(world: Row, agent: int, body: np.ndarray) -> None:
    body[0] = np.float32(world.humidity[agent]) * np.float32(1 / 255)


@kernel
def see(world: Row, agent: int, view: np.ndarray) -> None:
    see_land(world, agent, view)
    view[np.uint64(view_cells(world.params) >> 1)] = world.underfoot[agent]


@kernel
def describe(world: Row, agent: int, info: Row) -> None:
    info.position[0], info.position[1] = world.x[agent], world.y[agent]
    info.rain = world.rain if world.land.uniform else rain_on(world, agent)
    info.eaten = world.eaten[agent]
    info.efficiency, info.equality = world.efficiency, world.equality
    info.sustainability = world.sustainability


class Commons(TorusModel):
    cells_each = 64
    fixed_agents = True
    unaveraged_info = (*TorusModel.unaveraged_info, "eaten", *OUTCOMES)
    body_colours = {"forager": (226, 92, 44)}  # noqa: RUF012
    render_fps = 12

    items: Annotated[tuple[Item, ...], Field(max_length=MOST_ITEMS)] = (BERRY,)
    stock: kit.Chance = 0.25
    """The share of the ground that bears berries as an episode begins."""
    max_episode_steps: kit.Steps | None = 8000

    def species(self) -> tuple[str, ...]:
        return ("forager",)

    def has_atlas(self) -> bool:
        return atlas_suits(self.size, self.view_radius, self.num_agents)

    def rules(self) -> kit.Rules:
        sight = bind(see, see_land=see_on_atlas if self.has_atlas() else see_surroundings)
        observe = observer(self.observation, feel, sight, overruns=not self.has_atlas())
        return kit.Rules(reset, step, observe, describe, land_needs_care)

    def tidy_up(self) -> kit.Kernel:
        return tidy_up

    def state(self) -> kit.Fields:
        agents, atlas = self.num_agents, atlas_field(self.size, self.view_radius)
        return {
            **super().state(),
            "underfoot": transient(blank(np.uint8, agents)),
            "humidity": transient(blank(np.uint8, agents)),
            "atlas": transient(atlas if self.has_atlas() else atlas[:0]),
            "returns": blank(float, agents),
            "meal_times": blank(float, agents),
            "meals": bounded(blank(int, agents), 0, LONGEST_TIME),
            "eaten": bounded(blank(int, agents), 0, len(self.legend()) - 1),
            "ranked": transient(np.arange(agents)),
            "rain": transient(0.0),
            **dict.fromkeys(OUTCOMES, 0.0),
        }

    def rebuild(self, worlds: kit.State) -> None:
        super().rebuild(worlds)
        for index in np.flatnonzero(have_begun(worlds)).tolist():
            sense_all(worlds.row(index))

    def body_senses(self) -> tuple[str, ...]:
        return ("humidity",)

    def info(self) -> kit.Fields:
        group = dict.fromkeys(OUTCOMES, 0.0)
        return {"position": blank(np.int64, 2), "rain": 0.0, "eaten": 0, **group}

    def policies(self) -> Mapping[str, kit.Policy]:
        greedy = Forager(wet_haunt=None, dry_haunt=None)
        return {"reference": greedy.replace(leaves=0.2), "greedy": greedy}

    def picture(self, world: Row) -> np.ndarray:
        from ecoenvs.display.scene import draw_crowd
        from ecoenvs.display.sprites import forager

        caption = f"band {world.returns.sum():,.0f}   first {world.returns[0]:,.0f}"
        return draw_crowd(self, world, {"forager": forager}, caption)
