"""How a scripted agent finds its way by what is in its view."""

from collections.abc import Mapping
from typing import Any, cast

import numpy as np

from ecoenvs.core.jit.blocks import count_bits, equal_among_64, lowest_bit
from ecoenvs.core.jit.kernel import Kernel, bind, kernel, large_kernel, unbound
from ecoenvs.core.jit.lowering import scratch
from ecoenvs.core.policy import Policy, learn_nothing
from ecoenvs.core.random import chance, integer, uniform
from ecoenvs.core.state import Fields, Row, Shared, transient
from ecoenvs.world.agents.bodies import DX, DY, EAST, NORTH, SOUTH, STAY, WEST
from ecoenvs.world.agents.senses import BLOCKED_ROOM, MOST_SYMBOLS, READERS, VIEW_ROOM, view_cells
from ecoenvs.world.chunks.grid import WATER
from ecoenvs.world.items import MOST_ITEMS

read = decide = unbound

MOST_SENSES = 16 + MOST_ITEMS  # a body's own, and one that tells each item's worth
NOWHERE = -1
BACK = np.array([STAY, SOUTH, WEST, NORTH, EAST])  # what undoes each move
UNSEEN = 255  # steps: more than to any cell of a view
CLEAR_PULL = 3  # how many cells of a haunt, at the edge of sight, will turn an agent
TURNING = 0.02  # the chance in each step of a new heading, while there is nothing to go by


@kernel
def read_and_decide(mind: Row, observation: Any) -> int:
    view, body = scratch(BLOCKED_ROOM, np.uint8), scratch(MOST_SENSES, np.float32)
    read(mind.task, observation, view, body)
    return decide(mind, view, body)


def acting(decide: Kernel, model: Any, readers: Mapping[str, Kernel] = READERS) -> Kernel:
    """A policy's `act`, for any form of observation, from `decide(mind, view, body)`."""
    return bind(read_and_decide, read=readers[model.observation], decide=decide)


def reads_cells(script: Policy, model: Any) -> bool:
    """Whether all that a script does with an observation is to read it as `acting` does."""
    act, _, learn = script.behaviour(model)
    reader = cast(Any, act).py_func.__globals__.get("read")
    return reader is READERS[model.observation] and learn is learn_nothing


def view_tables(radius: int) -> Fields:
    """For a mind: where each cell of a view lies, and the steps to it."""
    south, east = np.indices((2 * radius + 1,) * 2).reshape(2, -1) - radius
    steps = (abs(east) + abs(south)).astype(np.uint8)
    steps = np.pad(steps, (0, -len(steps) % 64), constant_values=UNSEEN)
    tables: dict[str, Any] = {"east_of": east, "south_of": south, "steps_to": steps}
    return {name: transient(Shared(table)) for name, table in tables.items()}


@kernel
def offset(mind: Row, cell: int) -> tuple[int, int]:
    """How far east and south of the agent a cell of its view lies."""
    return mind.east_of[np.uint64(cell)], mind.south_of[np.uint64(cell)]


@kernel
def holding(view: np.ndarray, cells: int, start: int, symbol: int) -> Any:
    """A bit for each of the next 64 of a view's `cells` that holds a symbol."""
    in_view = ~np.uint64(0) >> np.uint64(max(start + 64 - cells, 0))
    return equal_among_64(view, start, symbol) & in_view


@kernel
def count_in(view: np.ndarray, cells: int, symbol: int) -> int:
    count = 0
    for start in range(0, cells, 64):
        count += count_bits(holding(view, cells, start, symbol))
    return count


@kernel
def list_cells(mind: Row, view: np.ndarray, symbol: int, found: np.ndarray) -> int:
    """Put in `found` the cells that hold a symbol, row by row, and count them."""
    cells, count = view_cells(mind.task), 0
    for start in range(0, cells, 64):
        bits = holding(view, cells, start, symbol)
        while bits:
            found[np.uint64(count)] = start + np.int64(lowest_bit(bits))
            bits, count = bits & bits - np.uint64(1), count + 1
    return count


@kernel
def steps_to_nearest(mind: Row, view: np.ndarray, symbol: int) -> Any:
    steps, least = mind.steps_to, np.uint8(UNSEEN)
    for cell in range(np.uint64(len(steps))):
        least = min(least, steps[cell] if view[cell] == np.uint8(symbol) else np.uint8(UNSEEN))
    return least


@kernel
def beside(mind: Row, view: np.ndarray, move: int) -> int:
    """The symbol that a move leads to."""
    radius = mind.task.view_radius
    return view[np.uint64((radius + DY[move]) * (2 * radius + 1) + radius + DX[move])]


@kernel
def best_in_view(mind: Row, view: np.ndarray, appeal: np.ndarray) -> int:
    """The cell with the most appeal for each step needed to reach it, or NOWHERE."""
    cells, steps, least = view_cells(mind.task), mind.steps_to, scratch(MOST_SYMBOLS, np.uint8)
    for symbol in range(len(appeal)):
        least[symbol] = steps_to_nearest(mind, view, symbol) if appeal[symbol] > 0 else UNSEEN
    best, best_rate = NOWHERE, 0.0
    for start in range(0, cells, 64):
        bits = np.uint64(0)  # only the nearest of each symbol can be the best
        for symbol in range(len(appeal)):
            if appeal[symbol] > 0:
                nearest = equal_among_64(steps, start, least[symbol])
                bits |= nearest & holding(view, cells, start, symbol)
        while bits:
            cell: Any = start + np.int64(lowest_bit(bits))
            bits &= bits - np.uint64(1)
            if appeal[view[cell]] > best_rate * (steps[cell] + 0.5):
                best, best_rate = cell, appeal[view[cell]] / (steps[cell] + 0.5)
    return best


@kernel
def step_towards(mind: Row, view: np.ndarray, dx: int, dy: int) -> int:
    """A move that gains ground if one is free, and otherwise a step to the side."""
    if dx == 0 and dy == 0:
        return STAY
    task, sparing, best, best_merit = mind.task, mind.sparing, STAY, -np.inf
    way_back = BACK[mind.last_move] if mind.detour else STAY
    for move in range(1, 5):
        there = beside(mind, view, move)
        if not task.blocks[there]:
            merit = 4.0 * (DX[move] * dx + DY[move] * dy > 0) + uniform(mind.rng)
            merit -= 2 * (there == WATER) + 8 * (task.worth[there] < 0)
            merit -= 8 * (sparing & task.edible[there])
            merit -= 4.5 * (move == way_back)
            best += (move - best) * (merit > best_merit)  # as a number, it costs no branch
            best_merit = max(merit, best_merit)
    mind.detour, mind.last_move = DX[best] * dx + DY[best] * dy <= 0, best
    return best


@large_kernel
def head_for(mind: Row, view: np.ndarray, dx: int, dy: int) -> int:
    """`step_towards`, compiled once for a script that calls it in many places."""
    return step_towards(mind, view, dx, dy)


@kernel
def roam(mind: Row, view: np.ndarray, haunt: int) -> int:
    """Hold a heading and keep out of water, but turn back when the last of a haunt drops behind."""
    heading, found = mind.heading, scratch(VIEW_ROOM, np.int16)
    sighted = 0 if haunt == NOWHERE else list_cells(mind, view, haunt, found)
    in_front, landmark = False, NOWHERE
    for seen in range(sighted):
        dx, dy = offset(mind, found[seen])
        in_front |= DX[heading] * dx + DY[heading] * dy >= -1
        landmark = found[seen] if chance(mind.rng, 1 / (seen + 1)) else landmark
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
