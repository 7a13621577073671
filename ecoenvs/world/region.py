"""Maps of any part of the land, made from scratch copies so that looking changes nothing."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from ecoenvs.core.jit.kernel import large_kernel
from ecoenvs.core.parameters import whole_number
from ecoenvs.core.resources import require_memory
from ecoenvs.core.state import Row
from ecoenvs.world.chunks import grid
from ecoenvs.world.chunks.grid import FARTHEST, FIRST_ITEM, MARGIN, PATCH, PLOT, SIDE, WATER
from ecoenvs.world.chunks.land import Landscape
from ecoenvs.world.chunks.patches import NONE, climate_of, find
from ecoenvs.world.climate.catch_up import NEVER, catch_up
from ecoenvs.world.climate.soil_lattice import ACROSS, POINTS, WEIGHTS
from ecoenvs.world.climate.tick import LEVEL_PER_RAIN, LEVEL_PER_SOIL
from ecoenvs.world.rain.kernels import rainfall
from ecoenvs.world.static_items.layout import lay, layout_for_survey

LONGEST_SIDE = 16_384  # of a region


@dataclass(frozen=True)
class Region:
    """A rectangle of land whose north-west cell is (x, y). Arrays are indexed [y, x]."""

    x: int
    y: int
    water: np.ndarray
    """Whether each cell is under water."""
    depth: np.ndarray
    """How far each water cell lies below the water table, in the units of `elevation`."""
    humidity: np.ndarray
    """From 0 to 1."""
    items: np.ndarray
    """0 where there is none, and otherwise the item's index in `legend`."""
    elevation: np.ndarray
    """In standard deviations of the terrain."""
    legend: tuple[str, ...]
    """The name of each value of `items`."""

    def has(self, item: str) -> np.ndarray:
        """Which cells hold an item."""
        if item not in self.legend[FIRST_ITEM:]:
            raise ValueError(f"the items are {', '.join(self.legend[FIRST_ITEM:])}, not {item!r}")
        return self.items == self.legend.index(item)


@large_kernel
def simulate_copies(land: Row, layout: Row | None, patches: np.ndarray, plots: np.ndarray) -> None:
    """Fill in copies of the patches at the given places, as they are now."""
    for index in range(len(patches)):
        slot = find(land, patches[index].x * SIDE, patches[index].y * SIDE)
        patches[index].tick = NEVER
        if slot != NONE:
            patches[index], plots[index] = land.patches[slot], land.plots[slot]
        is_new = patches[index].tick == NEVER
        catch_up(climate_of(land), patches[index], plots[index])
        lay(layout, patches[index], plots[index], is_new, land.tick)


@large_kernel
def measure_rain(land: Row, times: np.ndarray, x: int, y: int, rain: np.ndarray) -> None:
    for index in range(len(times)):
        rain[index] = rainfall(land, times[index], 1, x, y)


def rain_gauge(landscape: Landscape, land: Row, times: Any, x: int, y: int) -> np.ndarray:
    """The rain in one cell at each of some steps."""
    x, y, _, _ = check_rectangle(x, y, 1, 1)
    if landscape.size:
        x, y = x % landscape.size, y % landscape.size
    rain = np.empty(len(times))
    measure_rain(land, np.array(times, np.int64), x, y, rain)
    landscape.raise_any_fault(land._state)
    return rain


def check_rectangle(x: Any, y: Any, width: Any, height: Any) -> tuple[int, int, int, int]:
    x, y = (whole_number(name, at, -FARTHEST, FARTHEST) for name, at in (("x", x), ("y", y)))
    width = whole_number("width", width, 1, LONGEST_SIDE)
    return x, y, width, whole_number("height", height, 1, LONGEST_SIDE)


def survey(landscape: Landscape, land: Row, x: int, y: int, width: int, height: int) -> Region:
    x, y, width, height = check_rectangle(x, y, width, height)
    require_memory(32 * width * height, f"A region of {width} x {height}")
    xs, ys = np.arange(x, x + width), np.arange(y, y + height)
    if landscape.size:
        xs, ys = xs % landscape.size, ys % landscape.size
    columns, column_of = np.unique(xs // SIDE, return_inverse=True)
    patches, plots = np.zeros(len(columns), PATCH), np.zeros(len(columns), PLOT)
    layers = {
        name: np.empty((height, width), PLOT[name].base)
        for name in ("cell", "humidity", "elevation")
    }
    soil = np.empty((height, width), np.float32)
    layout = layout_for_survey(land, width)
    for row in np.unique(ys // SIDE):
        patches["x"], patches["y"] = columns, row
        simulate_copies(land, layout, patches, plots)
        landscape.raise_any_fault(land._state)
        lines = np.flatnonzero(ys // SIDE == row)
        cells = (ys[lines, None] % SIDE + MARGIN) * grid.FRAME + xs % SIDE + MARGIN
        for name, layer in layers.items():
            layer[lines] = plots[name][column_of, cells]
        lattice = plots["soil"][:, :POINTS].reshape(-1, ACROSS, ACROSS)
        soil[lines] = (WEIGHTS.T @ lattice @ WEIGHTS).reshape(len(plots), -1)[column_of, cells]
    cell, elevation = layers["cell"], layers["elevation"] / np.float32(grid.ELEVATION_STEPS)
    level = landscape.water_table + (LEVEL_PER_SOIL + LEVEL_PER_RAIN) * soil
    return Region(
        x,
        y,
        water=cell == WATER,
        depth=np.maximum(level - elevation, 0) * (cell == WATER),
        humidity=layers["humidity"] / np.float32(255),
        items=np.where(cell >= FIRST_ITEM, cell, 0),
        elevation=elevation,
        legend=landscape.legend(),
    )
