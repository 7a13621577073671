"""What a forager senses. Each step reads its cell once, and draws one map for all the views."""

import numpy as np

from ecoenvs.kit import Row, kernel, large_kernel, rain_on, unbound
from ecoenvs.world.agents.senses import view_cells
from ecoenvs.world.chunks.grid import in_frame
from ecoenvs.world.chunks.patches import plot_at
from ecoenvs.world.chunks.torus import draw_padded_map

see_land = unbound


@kernel
def sense_cell(world: Row, agent: int) -> None:
    x, y = world.x[agent], world.y[agent]
    plot, cell = plot_at(world.land, x, y), np.uint64(in_frame(x, y))
    world.underfoot[agent], world.humidity[agent] = plot.cell[cell], plot.humidity[cell]


@kernel
def update_views(world: Row) -> None:
    world.rain = rain_on(world, 0)
    if world.padded_map.size:
        draw_padded_map(world.land, world.params.view_radius, world.padded_map)


@large_kernel
def sense_all(world: Row) -> None:
    for agent in range(len(world.alive)):
        sense_cell(world, agent)
    update_views(world)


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
