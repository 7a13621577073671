"""What an agent sees of the grid, in each kind of observation."""

from collections import UserDict
from typing import Any, Literal

import numpy as np
from gymnasium import spaces

from ecoenvs.core.jit.blocks import lowest_bit, move_4, move_16, nonzero_among_64
from ecoenvs.core.jit.kernel import Kernel, bind, kernel, large_kernel, unbound
from ecoenvs.core.jit.lowering import as_bytes, flat, scratch
from ecoenvs.core.observations import UnreadableObservation
from ecoenvs.core.state import Row
from ecoenvs.world.agents import image
from ecoenvs.world.agents.image import MOST_GAUGES
from ecoenvs.world.chunks.grid import PLOT, SIDE, in_patch, wrap
from ecoenvs.world.chunks.patches import find_in_sight, plot_at, run_length

ObservationKind = Literal["flat", "planes", "symbols", "rgb", "image", "directions"]

FARTHEST_SIGHT = 32  # cells
WIDEST_VIEW = 2 * FARTHEST_SIGHT + 1
VIEW_ROOM = WIDEST_VIEW * WIDEST_VIEW + 32  # enough scratch for any view, and for overrunning it
BLOCKED_ROOM = VIEW_ROOM + 32  # and for reading it 64 cells at a time
STRIDE = WIDEST_VIEW + 31
STRIDED_ROOM = STRIDE * WIDEST_VIEW
USUAL_SIDE = 11
PLOT_BYTES = PLOT.itemsize  # of which `shown` comes first

DIRECTIONS = ((0, -1), (1, 0), (0, 1), (-1, 0))  # north, east, south and west
NEXT_CELL = 4096  # the weight of a neighbouring cell. Those of a whole view add up to under 2**16
HALF_SENSED = np.float32(0.3 * NEXT_CELL)
MOST_SYMBOLS = 256
MOST_TOTALS = MOST_SYMBOLS * len(DIRECTIONS)

see = feel = unbound


@kernel
def copy_rows(
    pool: np.ndarray, upper: Any, lower: Any, rows: int, columns: int, side: int, view: np.ndarray
) -> None:
    """Each row is one move from the patch on the left, and one over its end from the right."""
    for row in range(side):
        left, right = upper if row < rows else lower
        move_16(view, row * side, pool, left + row * SIDE)
        move_16(view, row * side + columns, pool, right + row * SIDE)


@kernel
def look(land: Row, x: int, y: int, radius: int, view: np.ndarray) -> None:
    """Copy the square round a cell into `view`, row by row, overrunning it by up to 31 bytes."""
    side = 2 * radius + 1
    if side > 16 or land.params.size % SIDE:
        look_far(land, x, y, radius, view)
        return
    west, east = wrap(land, x - radius), wrap(land, x + radius)
    north, south = wrap(land, y - radius), wrap(land, y + radius)
    # Where in the pool's bytes the view's first row would start, in each of the four patches.
    top, column = (north & SIDE - 1) * SIDE, west & SIDE - 1
    upper = (
        find_in_sight(land, west, north) * PLOT_BYTES + top + column,
        find_in_sight(land, east, north) * PLOT_BYTES + top,
    )
    top -= SIDE * SIDE
    lower = (
        find_in_sight(land, west, south) * PLOT_BYTES + top + column,
        find_in_sight(land, east, south) * PLOT_BYTES + top,
    )
    pool, rows, columns = as_bytes(land.plots), SIDE - (north & SIDE - 1), min(SIDE - column, side)
    if side == USUAL_SIDE:  # as a constant, it unrolls
        copy_rows(pool, upper, lower, rows, columns, USUAL_SIDE, view)
    else:
        copy_rows(pool, upper, lower, rows, columns, side, view)


@large_kernel
def look_far(land: Row, x: int, y: int, radius: int, view: np.ndarray) -> None:
    """`look`, for a view that may span more than two patches each way."""
    strided, side = scratch(STRIDED_ROOM, np.uint8), 2 * radius + 1
    row = 0
    while row < side:
        north, column = wrap(land, y - radius + row), 0
        rows = run_length(land, north, side - row)
        while column < side:
            west = wrap(land, x - radius + column)
            shown, corner = plot_at(land, west, north).shown, in_patch(west, north)
            for line in range(rows):
                move_16(strided, (row + line) * STRIDE + column, shown, corner + line * SIDE)
            column += run_length(land, west, min(side - column, 16))
        row += rows
    for line in range(side):
        move_16(view, line * side, strided, line * STRIDE)
        for column in range(16, side, 16):
            move_16(view, line * side + column, strided, line * STRIDE + column)


@kernel
def see_surroundings(world: Row, agent: int, view: np.ndarray) -> None:
    look(world.land, world.x[agent], world.y[agent], world.params.view_radius, view)


@kernel
def view_cells(params: Row) -> int:
    return (2 * params.view_radius + 1) * (2 * params.view_radius + 1)


@kernel
def write_planes(params: Row, view: np.ndarray, out: np.ndarray) -> int:
    """A plane of 0 and 1 for each symbol but bare ground. Returns how much of `out` that took."""
    cells = np.uint64(view_cells(params))
    for plane in range(len(params.palette) - 1):
        start, symbol = np.uint64(plane) * cells, np.uint8(plane + 1)
        for i in range(cells):
            out[start + i] = view[i] == symbol
    return (len(params.palette) - 1) * view_cells(params)


@kernel
def observe_flat(world: Row, agent: int, out: np.ndarray) -> None:
    view = scratch(VIEW_ROOM, np.uint8)
    see(world, agent, view)
    feel(world, agent, out[write_planes(world.params, view, out) :])


@kernel
def observe_planes(world: Row, agent: int, out: Row) -> None:
    view = scratch(VIEW_ROOM, np.uint8)
    see(world, agent, view)
    write_planes(world.params, view, flat(out["view"]))
    feel(world, agent, out.body)


@kernel
def observe_symbols(world: Row, agent: int, out: Row) -> None:
    view, symbols = scratch(VIEW_ROOM, np.uint8), flat(out["view"])
    see(world, agent, view)
    feel(world, agent, out.body)  # meanwhile the view reaches the cache, to be read back whole
    if len(symbols) < 16:
        for i in range(len(symbols)):
            symbols[i] = view[i]
    else:
        for start in range(0, len(symbols), 16):
            within = min(start, len(symbols) - 16)
            move_16(symbols, within, view, within)


@kernel
def observe_in_place(world: Row, agent: int, out: Row) -> None:
    see(world, agent, flat(out["view"]))
    feel(world, agent, out.body)


@kernel
def observe_rgb(world: Row, agent: int, out: Row) -> None:
    view = scratch(VIEW_ROOM, np.uint8)
    see(world, agent, view)
    image.paint_view(world.params, view, out["view"])
    feel(world, agent, out.body)


@kernel
def observe_image(world: Row, agent: int, out: np.ndarray) -> None:
    view = scratch(VIEW_ROOM, np.uint8)
    body = scratch(MOST_GAUGES, np.float32)[: world.params.gauges]
    body[:] = 0  # for those that added rules paint afterwards
    see(world, agent, view)
    feel(world, agent, body)
    image.paint_image(world.params, view, body, out)


def direction_weights(radius: int) -> np.ndarray:
    """For each cell of a view, its weights in the four directions, as 16 bits each of one word.

    A cell that is d steps away weighs 1 / d**1.5, shared among the directions of those steps.
    """
    offsets = np.indices((2 * radius + 1,) * 2).reshape(2, -1)[::-1].T - radius
    distance = abs(offsets).sum(axis=1, keepdims=True).clip(1)
    weights = (offsets @ np.transpose(DIRECTIONS)).clip(0) / distance**2.5
    return np.rint(NEXT_CELL * weights).astype("<u2", order="C").view("<u8").ravel()


@kernel
def add_up_by_symbol(view: np.ndarray, weights: np.ndarray, totals: np.ndarray) -> None:
    """Bare ground, which is most of a view, is skipped."""
    for start in range(0, len(weights), 64):
        cells = nonzero_among_64(view, start)
        cells &= ~np.uint64(0) >> np.uint64(max(start + 64 - len(weights), 0))
        while cells:
            cell = np.uint64(start) + lowest_bit(cells)
            totals[view[cell]] += weights[cell]
            cells &= cells - np.uint64(1)


@kernel
def observe_directions(world: Row, agent: int, out: Row) -> None:
    """For each symbol but bare ground: how much of it lies north, east, south, west and here."""
    view, totals = scratch(BLOCKED_ROOM, np.uint8), scratch(MOST_SYMBOLS, np.uint64)
    sensed, symbols = flat(out["view"]), len(out["view"])
    see(world, agent, view)
    rounded = symbols + 16 & ~15  # whole vectors of symbols, ground included
    for symbol in range(np.uint64(rounded)):
        totals[symbol] = 0
    add_up_by_symbol(view, world.params.direction_weights, totals)
    here = view[np.uint64(view_cells(world.params) >> 1)]
    parts, strengths = totals.view(np.uint16), scratch(MOST_TOTALS, np.float32)
    for part in range(np.uint64(4 * rounded)):
        strengths[part] = np.float32(parts[part]) / (np.float32(parts[part]) + HALF_SENSED)
    for symbol in range(symbols):
        move_4(sensed, 5 * symbol, strengths, 4 * (symbol + 1))
        sensed[np.uint64(5 * symbol + 4)] = here == symbol + 1
    feel(world, agent, out.body)


OBSERVERS: dict[str, Kernel] = {
    "flat": observe_flat,
    "planes": observe_planes,
    "symbols": observe_symbols,
    "rgb": observe_rgb,
    "image": observe_image,
    "directions": observe_directions,
}


def observer(
    kind: ObservationKind, feel: Kernel, see: Kernel = see_surroundings, overruns: bool = True
) -> Kernel:
    """A model's `observe`, from `feel(world, agent, body)` and `see(world, agent, view)`."""
    generic = observe_in_place if kind == "symbols" and not overruns else OBSERVERS[kind]
    return bind(generic, see=see, feel=feel)


def grid_space(kind: ObservationKind, radius: int, symbols: int, body: int) -> spaces.Space:
    side = 2 * radius + 1
    if kind == "flat":
        return spaces.Box(0, 1, ((symbols - 1) * side * side + body,), np.float32)
    if kind == "image":
        return spaces.Box(0, 255, image.image_shape(radius, body), np.uint8)
    pixels = image.view_pixels(radius)
    highest, shape = {
        "planes": (1, (symbols - 1, side, side)),
        "symbols": (symbols - 1, (side, side)),
        "rgb": (255, (pixels, pixels, 3)),
        "directions": (1, (symbols - 1, len(DIRECTIONS) + 1)),
    }[kind]
    view = spaces.Box(0, highest, shape, np.float32 if kind == "directions" else np.uint8)
    return spaces.Dict({"view": view, "body": spaces.Box(0, 1, (body,), np.float32)})


# Policies read a view of cells back into symbols, and an array of bodily senses.


@kernel
def read_planes_into(task: Row, planes: np.ndarray, view: np.ndarray) -> int:
    cells = np.uint64(view_cells(task))
    for i in range(cells):
        view[i] = 0
    for plane in range(len(task.palette) - 1):
        for i in range(cells):
            view[i] |= np.uint8(plane + 1) * np.uint8(planes[np.uint64(plane) * cells + i] > 0)
    return (len(task.palette) - 1) * view_cells(task)


@kernel
def copy_body(source: np.ndarray, body: np.ndarray) -> None:
    for i in range(min(len(source), len(body))):
        body[i] = source[i]


@kernel
def read_flat(task: Row, observation: np.ndarray, view: np.ndarray, body: np.ndarray) -> None:
    copy_body(observation[read_planes_into(task, observation, view) :], body)


@kernel
def read_planes(task: Row, observation: Any, view: np.ndarray, body: np.ndarray) -> None:
    read_planes_into(task, flat(observation["view"]), view)
    copy_body(observation.body, body)


@kernel
def read_symbols(task: Row, observation: Any, view: np.ndarray, body: np.ndarray) -> None:
    symbols = flat(observation["view"])
    for i in range(len(symbols)):
        view[i] = symbols[i]
    copy_body(observation.body, body)


@kernel
def read_rgb(task: Row, observation: Any, view: np.ndarray, body: np.ndarray) -> None:
    image.read_view(task, observation["view"], view)
    copy_body(observation.body, body)


@kernel
def read_image(task: Row, observation: np.ndarray, view: np.ndarray, body: np.ndarray) -> None:
    image.read_view(task, observation, view)
    image.read_gauges(observation, body[: task.gauges])


class Readers(UserDict[str, Kernel]):
    def __missing__(self, kind: str) -> Kernel:
        raise UnreadableObservation(
            f'this policy reads the cells of a view, which observation="{kind}" does not give: '
            f"use one of {', '.join(self)}"
        )


READERS = Readers(
    flat=read_flat, planes=read_planes, symbols=read_symbols, rgb=read_rgb, image=read_image
)
