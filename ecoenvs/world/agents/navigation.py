"""How a scripted agent finds its way by what is in its view."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from ecoenvs.core.jit.kernel import Kernel, bind, kernel, large_kernel, unbound
from ecoenvs.core.jit.lowering import scratch
from ecoenvs.core.random import chance, integer, uniform
from ecoenvs.core.state import Row
from ecoenvs.world.agents.bodies import DX, DY, STAY
from ecoenvs.world.agents.senses import READERS, VIEW_ROOM
from ecoenvs.world.chunks.grid import WATER
from ecoenvs.world.items import MOST_ITEMS

read = decide = unbound

MOST_SENSES = 16 + MOST_ITEMS  # a body's own, and one that tells each item's worth
NOWHERE = -1
CLEAR_PULL = 3  # how many cells of a haunt, at the edge of sight, will turn an agent
TURNING = 0.02  # the chance in each step of a new heading, while there is nothing to go by


@kernel
def read_and_decide(mind: Row, observation: Any) -> int:
    view, body = scratch(VIEW_ROOM, np.uint8), scratch(MOST_SENSES, np.float32)
    read(mind.task, observation, view, body)
    return decide(mind, view, body)


def acting(decide: Kernel, model: Any, readers: Mapping[str, Kernel] = READERS) -> Kernel:
    """A policy's `act`, for any form of observation, from `decide(mind, view, body)`."""
    return bind(read_and_decide, read=readers[model.observation], decide=decide)


@kernel
def offset(mind: Row, cell: int) -> tuple[int, int]:
    """How far east and south of the agent a cell of its view lies."""
    radius = mind.task.view_radius
    row, column = divmod(cell, 2 * radius + 1)
    return column - radius, row - radius


@kernel
def beside(mind: Row, view: np.ndarray, move: int) -> int:
    """The symbol that a move leads to."""
    radius = mind.task.view_radius
    return view[(radius + DY[move]) * (2 * radius + 1) + radius + DX[move]]


@kernel
def best_in_view(mind: Row, view: np.ndarray, appeal: np.ndarray) -> int:
    """The cell with the most appeal for each step needed to reach it, or NOWHERE."""
    radius, best, best_rate, cell = mind.task.view_radius, NOWHERE, 0.0, 0
    for dy in range(-radius, radius + 1):
        for dx in range(-radius, radius + 1):
            if appeal[view[cell]] > best_rate * (abs(dx) + abs(dy) + 0.5):
                best, best_rate = cell, appeal[view[cell]] / (abs(dx) + abs(dy) + 0.5)
            cell += 1
    return best


@kernel
def step_towards(mind: Row, view: np.ndarray, dx: int, dy: int) -> int:
    """A move that gains ground if one is free, and otherwise a step to the side."""
    if dx == 0 and dy == 0:
        return STAY
    best, best_merit = STAY, -np.inf
    for move in range(1, 5):
        there = beside(mind, view, move)
        if not mind.task.blocks[there]:
            merit = 4.0 * (DX[move] * dx + DY[move] * dy > 0) + uniform(mind.rng)
            merit -= 2.0 * (there == WATER) + 8.0 * (mind.task.worth[there] < 0)
            merit -= 8.0 * (mind.sparing and mind.task.edible[there])
            goes_back = DX[move] == -DX[mind.last_move] and DY[move] == -DY[mind.last_move]
            merit -= 4.5 * goes_back * mind.detour
            if merit > best_merit:
                best, best_merit = move, merit
    mind.detour, mind.last_move = DX[best] * dx + DY[best] * dy <= 0, best
    return best


@large_kernel
def head_for(mind: Row, view: np.ndarray, dx: int, dy: int) -> int:
    """`step_towards`, compiled once for a script that calls it in many places."""
    return step_towards(mind, view, dx, dy)


@kernel
def roam(mind: Row, view: np.ndarray, haunt: int) -> int:
    """Hold a heading and keep out of water, but turn back when the last of a haunt drops behind."""
    radius, heading = mind.task.view_radius, mind.heading
    sighted, in_front, landmark = 0, False, NOWHERE
    for cell in range((2 * radius + 1) ** 2):
        if view[cell] == haunt:
            dx, dy = offset(mind, cell)
            in_front |= DX[heading] * dx + DY[heading] * dy >= -1
            sighted += 1
            landmark = cell if chance(mind.rng, 1 / sighted) else landmark
    at_shore = beside(mind, view, heading) == WATER and beside(mind, view, STAY) != WATER
    if sighted >= mind.params.landmarks and not in_front:
        dx, dy = offset(mind, landmark)
        mind.heading = 2 + 2 * (dx < 0) if DX[heading] == 0 else 1 + 2 * (dy > 0)  # towards it
    elif chance(mind.rng, 0.7 if at_shore else TURNING):
        mind.heading = (heading + 2 * integer(mind.rng, 2)) % 4 + 1  # left or right
    return step_towards(mind, view, DX[mind.heading], DY[mind.heading])


@kernel
def steer(mind: Row, view: np.ndarray, haunt: int, shunned: int) -> None:
    """Turn left or right, if that way has clearly more of a haunt, and less of what is shunned."""
    radius, east, south, cell = mind.task.view_radius, 0, 0, 0
    for dy in range(-radius, radius + 1):
        for dx in range(-radius, radius + 1):
            sign = int(view[cell] == haunt) - int(view[cell] == shunned)
            east, south, cell = east + sign * dx, south + sign * dy, cell + 1
    onward = DX[mind.heading] * east + DY[mind.heading] * south
    for turn in (mind.heading % 4 + 1, (mind.heading + 2) % 4 + 1):
        if DX[turn] * east + DY[turn] * south > onward + CLEAR_PULL * radius:
            mind.heading = turn


@kernel
def set_out(mind: Row) -> None:
    """Begin an episode with a random heading."""
    mind.heading, mind.last_move, mind.detour = 1 + integer(mind.rng, 4), STAY, False
    mind.seems_wet = mind.sparing = False
