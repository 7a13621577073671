"""What the grid tells a trainer besides observations: the blocked moves, and the land in sum."""

import math

import numpy as np

from ecoenvs.core.jit.kernel import kernel
from ecoenvs.core.jit.lowering import scratch
from ecoenvs.core.state import Row
from ecoenvs.world.agents.bodies import DX, DY, MOVES, NORTH, rain_on
from ecoenvs.world.agents.senses import MOST_SYMBOLS, VIEW_ROOM, see_surroundings, view_cells
from ecoenvs.world.chunks.grid import SIDE
from ecoenvs.world.rain.kernels import cycle_share

WEATHER = ("rain", "cycle sine", "cycle cosine")


@kernel
def in_view(params: Row, dx: int, dy: int) -> int:
    """The index in a view of the cell that lies so far east and south of its centre."""
    return (params.view_radius + dy) * (2 * params.view_radius + 1) + params.view_radius + dx


@kernel
def mask_moves(params: Row, view: np.ndarray, symbols: int, allowed: np.ndarray) -> None:
    """Mask each move into a cell that shows one of the first `symbols`, if that blocks the way."""
    for move in range(NORTH, len(MOVES)):
        there = view[in_view(params, DX[move], DY[move])]
        allowed[move] = there >= symbols or not params.blocks[there]


@kernel
def mask_blocked_moves(world: Row, agent: int, allowed: np.ndarray) -> None:
    """Mask each move into a tree or a body that the agent sees beside it."""
    view = scratch(VIEW_ROOM, np.uint8)
    see_surroundings(world, agent, view)
    mask_moves(world.params, view, MOST_SYMBOLS, allowed)


@kernel
def count_on_torus(land: Row, counts: np.ndarray) -> None:
    for slot, patch in enumerate(land.patches):
        shown = land.plots[slot].shown
        for row in range(min(SIDE, land.params.size - patch.y * SIDE)):
            for column in range(min(SIDE, land.params.size - patch.x * SIDE)):
                counts[shown[row * SIDE + column]] += 1


@kernel
def summarise_land(world: Row, out: np.ndarray) -> None:
    """The weather, and each symbol's share of a torus kept whole, or else of the agents' views."""
    view, counts = scratch(VIEW_ROOM, np.uint8), scratch(MOST_SYMBOLS, np.int64)
    counts[:] = 0
    rain, agents = 0.0, 0
    for agent in range(len(world.alive)):
        if world.alive[agent] and not world.terminated[agent]:
            rain, agents = rain + rain_on(world, agent), agents + 1
            if not world.land.params.across:
                see_surroundings(world, agent, view)
                for cell in range(np.uint64(view_cells(world.params))):
                    counts[view[cell]] += 1
    if world.land.params.across:
        count_on_torus(world.land, counts)
    turn = 2 * math.pi * cycle_share(world.land)
    out[0], out[1], out[2] = (
        rain / max(agents, 1),
        (1 + math.sin(turn)) / 2,
        (1 + math.cos(turn)) / 2,
    )
    cells = max(counts.sum(), 1)
    for place, symbol in enumerate(world.params.summarised):
        out[len(WEATHER) + place] = counts[symbol] / cells
