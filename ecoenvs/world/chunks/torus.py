"""A torus kept whole, where what is eaten in one patch matters to regrowth in the next."""

import math
from typing import Annotated, Any, ClassVar, Self

import numpy as np
from pydantic import Field, model_validator

from ecoenvs.core.jit.blocks import move_4, move_8, move_16, move_32
from ecoenvs.core.jit.kernel import kernel, large_kernel
from ecoenvs.core.jit.lowering import flat
from ecoenvs.core.state import Row, blank
from ecoenvs.world.agents.crowd import CrowdModel, settle_crowd
from ecoenvs.world.agents.senses import USUAL_SIDE
from ecoenvs.world.chunks.grid import FRAME, MARGIN, SIDE, Plot, in_frame, in_patch, wrap
from ecoenvs.world.chunks.patches import catch_up_area, find, pass_time, plot_at, run_length

MOST_AGENTS = 1_000_000


class TorusModel(CrowdModel):
    """A fixed band of agents on a torus kept whole."""

    kept_whole = True
    cells_each: ClassVar[int]

    num_agents: Annotated[int, Field(ge=1, le=MOST_AGENTS)] = 16
    """The number of agents."""
    size: Annotated[int, Field(ge=4, le=16_384)]
    """The side of the torus in cells. By default, the least multiple of 32 with room for all."""

    @model_validator(mode="before")
    @classmethod
    def _fit_the_land_to_the_band(cls, given: dict[str, Any]) -> dict[str, Any]:
        agents = given.get("num_agents", cls.model_fields["num_agents"].default)
        agents = agents if isinstance(agents, int | float | np.integer) and agents > 0 else 1
        cells = cls.cells_each * min(agents, MOST_AGENTS)
        return {"size": SIDE * math.ceil(math.sqrt(cells) / SIDE), **given}

    @model_validator(mode="after")
    def _check_room(self) -> Self:
        if self.occupants() > self.size**2:
            kinds = ", ".join(self.body_colours)
            raise ValueError(f"size = {self.size} has no room for {self.occupants()} of {kinds}")
        return self

    def agent_slots(self) -> int:
        return self.num_agents

    def occupants(self) -> int:
        """The most cells that can be taken at once."""
        return self.body_slots()


@kernel
def copy_four_cells(source: Plot, start: int, target: Plot, to: int) -> None:
    move_4(target.cell, to, source.cell, start)
    move_4(target.wilting, to, source.wilting, start)
    move_4(target.expiry, to, source.expiry, start)


@large_kernel
def copy_row(land: Row, x: int, y: int, target: Plot, to: int, count: int) -> None:
    while count:
        x = wrap(land, x)
        source, start, run = plot_at(land, x, y), in_frame(x, y), run_length(land, x, count)
        for i in range(0, run & -4, 4):
            copy_four_cells(source, start + i, target, to + i)
        if run < 4:
            target.cell[to], target.wilting[to] = source.cell[start], source.wilting[start]
            target.expiry[to] = source.expiry[start]
        copied = max(run & -4, 1)
        x, to, count = x + copied, to + copied, count - copied


@kernel
def copy_margin(land: Row, x: int, y: int, target: Plot, to: int) -> None:
    x = wrap(land, x)
    if MARGIN == run_length(land, x, MARGIN) == 4:
        copy_four_cells(plot_at(land, x, y), in_frame(x, y), target, to)
    else:
        copy_row(land, x, y, target, to, MARGIN)


@large_kernel
def share_margins(land: Row) -> None:
    """Replace each patch's guess at the cells round it with the cells themselves."""
    for slot, patch in enumerate(land.patches):
        plot, west, north = land.plots[slot], patch.x * SIDE, patch.y * SIDE
        width, height = min(SIDE, land.params.size - west), min(SIDE, land.params.size - north)
        for row in range(-MARGIN, height + MARGIN):
            y, start = wrap(land, north + row), (row + MARGIN) * FRAME
            copy_margin(land, west - MARGIN, y, plot, start)
            copy_margin(land, west + width, y, plot, start + MARGIN + width)
            if not 0 <= row < height:
                copy_row(land, west, y, plot, start + MARGIN, width)


@kernel
def update_torus(land: Row) -> None:
    catch_up_area(land, 0, 0, land.params.size, land.params.size)


@kernel
def advance_land(world: Row) -> bool:
    """Let a step pass on the land, and say whether it has changed."""
    if not pass_time(world.land, 1):
        return False
    share_margins(world.land)
    update_torus(world.land)
    settle_crowd(world)
    return True


# A crowded torus is seen fastest on a padded map: one array of all that is shown, wrapped round by
# a view's radius, from which each row of a view is a single move.

BORDER = 16
CELLS_PER_VIEWER = 512  # with more land than this for each, drawing it costs more than it saves


def blank_padded_map(size: int, radius: int, viewers: int) -> np.ndarray:
    """It is empty where views are better taken from the patches."""
    suits = size % SIDE == 0 and 4 <= radius <= 7 and size**2 <= CELLS_PER_VIEWER * viewers
    return blank(np.uint8, (size + 2 * radius) * suits, size + 2 * BORDER)


@large_kernel
def draw_padded_map(land: Row, radius: int, padded_map: np.ndarray) -> None:
    (rows, stride), cells, across = padded_map.shape, flat(padded_map), land.params.across
    for row in range(rows):
        y = wrap(land, row - radius)
        first, line = np.uint64(find(land, 0, y)), in_patch(0, y)
        for patch in range(across):
            shown = land.plots[first + np.uint64(patch)].shown
            move_32(cells, row * stride + BORDER + patch * SIDE, shown, line)
        move_16(cells, row * stride, land.plots[first + np.uint64(across - 1)].shown, line + 16)
        move_16(cells, (row + 1) * stride - BORDER, land.plots[first].shown, line)


@kernel
def copy_view(cells: np.ndarray, corner: int, stride: int, side: int, view: np.ndarray) -> None:
    last = side - 1
    for row in range(last):
        move_16(view, row * side, cells, corner + row * stride)
    for column in (0, side - 8):  # so as not to overrun
        move_8(view, last * side + column, cells, corner + last * stride + column)


@kernel
def see_on_padded_map(world: Row, agent: int, view: np.ndarray) -> None:
    radius, stride = world.params.view_radius, world.padded_map.shape[1]
    corner = world.y[agent] * stride + world.x[agent] + BORDER - radius
    if 2 * radius + 1 == USUAL_SIDE:
        copy_view(flat(world.padded_map), corner, stride, USUAL_SIDE, view)
    else:
        copy_view(flat(world.padded_map), corner, stride, 2 * radius + 1, view)
