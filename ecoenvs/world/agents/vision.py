"""Colour vision that turns with the agent: a part for any grid model.

It follows Platanios, Saparov and Mitchell (2020). A view's first row is the furthest ahead.
Each cell is a disc, whose colour is scaled by the share of its arc that lies in the field of view,
and dimmed by nearer items that cover that arc.
"""

from typing import Annotated, Any, Self

import numpy as np
from pydantic import Field, model_validator

from ecoenvs.core.jit.blocks import move_4
from ecoenvs.core.jit.kernel import kernel, large_kernel
from ecoenvs.core.jit.lowering import flat, scratch
from ecoenvs.core.state import Fields, Row, Shared, blank, bounded, record
from ecoenvs.world.agents.crowd import see_others
from ecoenvs.world.agents.senses import VIEW_ROOM, view_cells
from ecoenvs.world.chunks.grid import GROUND, in_frame, wrap
from ecoenvs.world.chunks.patches import plot_at
from ecoenvs.world.items import Channels, by_channel
from ecoenvs.world.model import GridModel

RGB = 3
SHADOW = record(cell=np.uint32, share=np.float32)


def arcs(radius: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each cell's bearing from straight ahead, half its arc, and its squared distance."""
    back, right = np.indices((2 * radius + 1,) * 2).reshape(2, -1) - radius
    squared = back**2 + right**2
    return np.arctan2(right, -back), np.arcsin(0.5 / np.sqrt(np.maximum(squared, 1))), squared


def share_within(bearings: np.ndarray, halves: np.ndarray, bearing: float, half: float) -> Any:
    """How much of each of some arcs lies within another."""
    middles = bearings - bearing + 2 * np.pi * np.arange(-1, 2)[:, None]
    common = np.minimum(middles + halves, half) - np.maximum(middles - halves, -half)
    return np.minimum(np.maximum(common, 0).sum(axis=0) / (2 * halves), 1).round(9)


def shadow_tables(radius: int, any_occlusion: bool) -> Fields:
    """For each cell, the further ones that it covers, and how much of each."""
    bearings, halves, squared = arcs(radius)
    shadows = [np.zeros(0, SHADOW)] * (len(squared) + 1)
    for cell in np.flatnonzero(squared * any_occlusion):
        shares = share_within(bearings, halves, bearings[cell], halves[cell])
        covered = np.flatnonzero(shares * (squared > squared[cell]))
        shadows[cell + 1] = np.array(list(zip(covered, shares[covered], strict=True)), SHADOW)
    starts = np.cumsum([len(shadow) for shadow in shadows])
    return {"shadows": Shared(np.concatenate(shadows, dtype=SHADOW)), "starts": Shared(starts)}


class Sighted(GridModel):
    """The model sets `world.heading[agent]`: 0 to 3, clockwise from north."""

    field_of_view: Annotated[float, Field(gt=0, le=360)] = 360.0
    """The angle that it sees, in degrees."""
    agent_appearance: Channels = (0.0, 0.0, 1.0)
    """What colour vision sees of an agent, by channel."""
    water_appearance: Channels = (0.19, 0.46, 0.78)
    """What colour vision sees of water, by channel."""

    @model_validator(mode="after")
    def _check_appearances(self) -> Self:
        self.appearances()
        return self

    def appearances(self) -> np.ndarray:
        """A row for each symbol, and a last one for the agent itself."""
        colours = dict(zip(self.symbols(), np.array(self.palette()) / 255, strict=True))
        looks = {
            "bare ground": (),
            "water_appearance": self.water_appearance if self.climate else (),
            **{item.name: item.appearance or tuple(colours[item.name]) for item in self.items},
            "agent_appearance": self.agent_appearance,
        }
        table = by_channel("appearance", looks)
        return np.vstack([table, *[table[-1]] * len(self.body_colours)]).astype(np.float32)

    def vision_bounds(self) -> np.ndarray:
        """The least and the most in each row, column and channel of a view."""
        looks, side = self.appearances(), 2 * self.view_radius + 1
        sums = np.vstack([looks, looks[: len(self.legend())] + looks[-1]])
        extremes = np.array([sums.min(axis=0), sums.max(axis=0, initial=1e-3)])
        return np.tile(extremes[:, None, None], (1, side, side, 1))

    def params(self) -> dict[str, Any]:
        bearings, halves, squared = arcs(self.view_radius)
        in_field = share_within(bearings, halves, 0, np.radians(self.field_of_view / 2))
        in_field[squared == 0] = 1
        cells = np.arange(len(squared), dtype=np.uint16).reshape(2 * self.view_radius + 1, -1)
        occlusion = self.by_symbol("occlusion", 0.0)
        return super().params() | {
            "eye": {
                "turned": Shared(np.array([np.rot90(cells, turns).ravel() for turns in range(4)])),
                "appearances": Shared(self.appearances()),
                "is_limited": bool(occlusion.any() or self.field_of_view < 360),
                "in_field": Shared(in_field.astype(np.float32)),
                "occlusion": occlusion.astype(np.float32),
                **shadow_tables(self.view_radius, bool(occlusion.any())),
            }
        }

    def state(self) -> Fields:
        return {**super().state(), "heading": bounded(blank(np.uint8, self.agent_slots()), 0, 3)}


@kernel
def turn_view(world: Row, agent: int, view: np.ndarray) -> None:
    north_up = scratch(VIEW_ROOM, np.uint8)
    see_others(world, agent, north_up)
    turned = world.params.eye.turned[world.heading[agent] & 3]
    for i in range(len(turned)):
        view[np.uint64(i)] = north_up[turned[np.uint64(i)]]


@large_kernel
def beneath(world: Row, agent: int, cell: int) -> int:
    """What lies under the body that stands in a cell of an agent's view."""
    land, radius = world.land, world.params.view_radius
    row, column = divmod(world.params.eye.turned[world.heading[agent] & 3, cell], 2 * radius + 1)
    x, y = wrap(land, world.x[agent] + column - radius), wrap(land, world.y[agent] + row - radius)
    return plot_at(land, x, y).cell[in_frame(x, y)]


@large_kernel
def illuminate(world: Row, agent: int, view: np.ndarray, light: np.ndarray) -> None:
    """How much of each cell of a turned view is seen, from 0 to 1."""
    eye, cells = world.params.eye, view_cells(world.params)
    for i in range(cells):
        light[i] = 1
    for i in range(cells if len(eye.shadows) else 0):
        code = view[i] if view[i] < world.land.params.first_body else beneath(world, agent, i)
        if eye.occlusion[code]:
            for index in range(eye.starts[i], eye.starts[i + 1]):
                light[eye.shadows[index].cell] -= eye.occlusion[code] * eye.shadows[index].share
    for i in range(cells):
        light[i] = max(light[i], np.float32(0)) * eye.in_field[i]


@kernel
def see_ahead(world: Row, agent: int, view: np.ndarray) -> None:
    """Symbols, turned with the agent. A cell of which less than half is seen looks bare."""
    turn_view(world, agent, view)
    if world.params.eye.is_limited:
        light = scratch(VIEW_ROOM, np.float32)
        illuminate(world, agent, view, light)
        for i in range(view_cells(world.params)):
            view[i] = view[i] if light[i] >= 0.5 else GROUND


@kernel
def paint(view: np.ndarray, cells: int, looks: np.ndarray, out: np.ndarray) -> None:
    channels = looks.shape[1]
    quick = cells - 1 if channels == RGB else 0
    for i in range(quick):  # each overruns into the next
        move_4(out, i * RGB, flat(looks), np.int64(view[np.uint64(i)]) * RGB)
    for i in range(quick, cells):
        for channel in range(channels):
            out[np.uint64(i * channels + channel)] = looks[view[i], channel]


@large_kernel
def see_colours(world: Row, agent: int, out: np.ndarray) -> int:
    """Write [row, column, channel] into a flat `out`, and return how much of it that took."""
    view, light = scratch(VIEW_ROOM, np.uint8), scratch(VIEW_ROOM, np.float32)
    looks, cells = world.params.eye.appearances, view_cells(world.params)
    channels = looks.shape[1]
    turn_view(world, agent, view)
    paint(view, cells, looks, out)
    for channel in range(channels):
        out[cells // 2 * channels + channel] += looks[len(looks) - 1, channel]
    for i in range(cells if len(world.x) > 1 else 0):
        if view[i] >= world.land.params.first_body:
            code = beneath(world, agent, i)
            for channel in range(channels):
                out[i * channels + channel] += looks[code, channel]
    if world.params.eye.is_limited:
        illuminate(world, agent, view, light)
        for i in range(cells):
            for channel in range(channels):
                out[np.uint64(i * channels + channel)] *= light[i]
    return cells * channels
