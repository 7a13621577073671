"""Many bodies on one land. They see each other, move all at once, and never share a cell.

A body is a slot of `world.x`, `world.y` and `world.symbol`: what others see there, or 0 for no
body. The agents come first, and a model may add bodies of its own after them.

A user's rule kills an agent by setting `world.terminated`. Its body is gone by the end of the step.
"""

from typing import Any, Self

import numpy as np

from ecoenvs.core.jit.blocks import lowest_bit, nonzero_among_64, prefetch
from ecoenvs.core.jit.kernel import Kernel, kernel, large_kernel
from ecoenvs.core.jit.lowering import row_at
from ecoenvs.core.population import Population
from ecoenvs.core.random import integer, mix, mix32
from ecoenvs.core.state import Fields, Row, State, blank, bounded, transient
from ecoenvs.world.agents.bodies import MOVES, STAY, ahead, arrive, look_round, settle, underfoot
from ecoenvs.world.agents.navigation import reads_cells
from ecoenvs.world.agents.senses import USUAL_SIDE, see_surroundings, view_cells
from ecoenvs.world.chunks.grid import FRAME, SIDE, WATER, in_frame, in_patch, on_land, wrap
from ecoenvs.world.chunks.patches import NONE, find, plot_at
from ecoenvs.world.model import GridModel

ABSENT = 0
CACHED_PATCHES = 500  # in less land than this, fetching ahead costs more than it saves
FETCHED_AHEAD = 8  # bodies


class CrowdModel(GridModel, Population):
    """A grid model with many bodies."""

    def body_slots(self) -> int:
        return self.agent_slots()

    def patches_per_step(self) -> int:
        return super().patches_per_step() // self.agent_slots() * self.body_slots()

    def state(self) -> Fields:
        bodies = self.body_slots()
        return {
            "land": self.land(bodies, self.patches_per_step()),
            **self.places(bodies),
            "symbol": bounded(blank(np.uint8, bodies), ABSENT, self.last_symbol()),
            "move": bounded(blank(np.uint8, bodies), STAY, len(MOVES) - 1),
            "turn": transient(blank(np.uint32, bodies)),
            "listed_bodies": transient(blank(np.uint32, bodies)),
        }

    def params(self) -> dict[str, Any]:
        return super().params() | {"has_users_rules": int(self.has_users_rules())}

    def seen_by_others(self) -> Self:
        """A script that reads a view's cells would only turn planes back into symbols."""
        script = self.scripts().get(self.others) if isinstance(self.others, str) else None
        if script and self.observation in ("flat", "planes") and reads_cells(script, self):
            return self.replace(observation="symbols")
        return super().seen_by_others()

    def last_symbol(self) -> int:
        return len(self.symbols()) - 1

    def tidy_up(self) -> Kernel:
        return remove_terminated

    def bodies_on_land(self, worlds: State) -> np.ndarray:
        on_land = worlds["symbol"] != ABSENT
        on_land[:, : self.agent_slots()] |= super().bodies_on_land(worlds)
        return on_land

    def rebuild(self, worlds: State) -> None:
        """Put each body back on the land."""
        super().rebuild(worlds)
        symbols = worlds["symbol"]
        if ((symbols != ABSENT) & (symbols < len(self.legend()))).any():
            raise ValueError("one of its bodies has the symbol of an item")
        active = worlds["alive"] & ~worlds["terminated"]
        if (symbols[:, : self.agent_slots()][active] == ABSENT).any():
            raise ValueError("one of its living agents has no body")
        show_bodies(worlds["land"].row(), worlds["x"], worlds["y"], symbols)


@large_kernel
def show_bodies(lands: Row, xs: np.ndarray, ys: np.ndarray, symbols: np.ndarray) -> None:
    for index in range(len(symbols)):
        land = row_at(lands, index)
        for body in range(symbols.shape[1]):
            x, y = xs[index, body], ys[index, body]
            if symbols[index, body] != ABSENT:
                shown = plot_at(land, x, y).shown
                if shown[in_patch(x, y)] >= land.params.first_body:
                    raise ValueError("two of its bodies share a cell")
                shown[in_patch(x, y)] = symbols[index, body]


@kernel
def shown_at(world: Row, x: int, y: int) -> Any:
    """The symbol in a cell that some body can see."""
    return plot_at(world.land, x, y).shown[np.uint64(in_patch(x, y))]


@kernel
def is_occupied(world: Row, x: int, y: int) -> bool:
    return shown_at(world, x, y) >= world.land.params.first_body


@kernel
def appear(world: Row, body: int, symbol: int) -> None:
    """Change how a body looks to others."""
    x, y = world.x[body], world.y[body]
    world.symbol[body] = plot_at(world.land, x, y).shown[np.uint64(in_patch(x, y))] = symbol


@large_kernel
def clear_crowd(world: Row) -> None:
    """Start an episode, after `open_land`, with no bodies."""
    for body in range(len(world.symbol)):
        world.symbol[body], world.move[body], world.x[body], world.y[body] = ABSENT, STAY, 0, 0


@large_kernel
def place(world: Row, body: int, x: int, y: int, symbol: int) -> bool:
    """Put an absent body in a cell, unless another is there."""
    world.x[body], world.y[body], world.move[body] = x, y, STAY
    look_round(world, body)
    if is_occupied(world, x, y):
        return False
    appear(world, body, symbol)
    settle(world, body)
    return True


@large_kernel
def place_within(world: Row, body: int, west: int, north: int, side: int, symbol: int) -> bool:
    """Put an absent body at random in a square, which on a torus may not cross the edge."""
    start = integer(world.rng, side * side)
    for tried in range(side * side):
        row, column = divmod((start + tried) % (side * side), side)
        if place(world, body, west + column, north + row, symbol):
            return True
    return False


@kernel
def remove(world: Row, body: int) -> None:
    """Take a body off the land. It can still observe in this step."""
    x, y = world.x[body], world.y[body]
    plot = plot_at(world.land, x, y)
    plot.shown[np.uint64(in_patch(x, y))] = plot.cell[np.uint64(in_frame(x, y))]
    world.symbol[body] = ABSENT


@kernel
def is_active(world: Row, agent: int) -> bool:
    """Whether a slot holds an agent that no rule has terminated."""
    return world.alive[agent] and not world.terminated[agent]


@kernel
def list_bodies(world: Row, start: int, stop: int) -> Any:
    """Put in `listed_bodies` the slots of a range that have one, and count them.

    Empty slots lie at random, so a loop over the list is quicker than one that tests each slot.
    """
    listed, symbols, count = world.listed_bodies, world.symbol, np.uint64(0)
    for body in range(np.uint64(start), np.uint64(stop)):
        listed[count] = body
        count += np.uint64(symbols[body] != ABSENT)
    return np.int64(count)


@kernel
def listed_body(world: Row, place: int, count: int) -> Any:
    """One of the `count` listed bodies. The ground round a later one is fetched meanwhile."""
    land, later = world.land, np.uint64(place + FETCHED_AHEAD)
    if land.resident > CACHED_PATCHES and place + FETCHED_AHEAD < count:
        x, y = world.x[world.listed_bodies[later]], world.y[world.listed_bodies[later]]
        plot = plot_at(land, x, y)
        for south in range(-1, 2):
            prefetch(plot.shown, in_patch(x, y) + south * SIDE)
            prefetch(plot.cell, in_frame(x, y) + south * FRAME)
    return world.listed_bodies[np.uint64(place)]


@large_kernel
def require_in_place(world: Row) -> None:
    land = world.land
    for body in range(len(world.symbol)):
        x, y, symbol = world.x[body], world.y[body], world.symbol[body]
        if symbol != ABSENT:
            is_on_land = x == on_land(land, x) and y == on_land(land, y)
            if not is_on_land or find(land, x, y) == NONE or shown_at(world, x, y) != symbol:
                raise ValueError(
                    "a rule has set the x, y or symbol of a body in a crowd: "
                    "use remove, place and appear from ecoenvs.world.agents.crowd"
                )


@large_kernel
def remove_terminated(world: Row) -> bool:
    """Remove the terminated, and terminate the removed. True if any body went."""
    require_in_place(world)
    any_went = False
    for agent in range(len(world.alive)):
        if world.symbol[agent] != ABSENT and not is_active(world, agent):
            remove(world, agent)
            any_went = True
        world.terminated[agent] = world.alive[agent] and world.symbol[agent] == ABSENT
    return any_went


@kernel
def move_crowd(world: Row) -> None:
    """Make each body's `move`, or set it to STAY if it fails.

    Cells that were occupied when the step began are refused. Bodies claim the others in an order
    drawn afresh in each step, so all who want a cell are equally likely to get it.
    """
    if world.params.has_users_rules:
        require_in_place(world)
    land, moves, symbols, turn = world.land, world.move, world.symbol, world.turn
    blocks, wading = world.params.blocks, np.uint32(world.params.wading * 65536)
    world.rng.draws += np.uint64(1)
    key = np.uint32(mix(world.rng.key, world.rng.draws))
    for body in range(len(symbols)):  # Fisher and Yates's shuffle
        earlier = np.uint64(mix32(key + body)) * np.uint64(body + 1) >> np.uint64(32)
        turn[body] = turn[earlier]
        turn[earlier] = body
    listed = np.uint64(0)
    for body in turn:
        world.listed_bodies[listed] = body
        listed += np.uint64(symbols[body] != ABSENT)
    count: Any = np.int64(listed)
    for place in range(count):  # each claims the cell ahead
        body = listed_body(world, place, count)
        symbol, move = symbols[body], moves[body]
        x, y = ahead(world, body, move)
        shown, cell = plot_at(land, x, y).shown, np.uint64(in_patch(x, y))
        there = shown[cell]
        bogged = (there == WATER) & (mix32(key - body - 1) >> 16 >= wading)
        goes = np.uint8(1 - (blocks[there] | bogged))  # as a number, it costs no branch
        shown[cell], moves[body] = there + goes * (symbol - there), goes * move
    for place in range(list_bodies(world, 0, len(symbols))):  # and then leaves its old one
        body = listed_body(world, place, count)
        x, y, move = world.x[body], world.y[body], moves[body]
        plot = plot_at(land, x, y)
        left_behind = plot.cell[np.uint64(in_frame(x, y))]
        left_behind += np.uint8(move == STAY) * (symbols[body] - left_behind)
        plot.shown[np.uint64(in_patch(x, y))] = left_behind
        x, y = ahead(world, body, move)
        arrive(world, body, x, y)


@large_kernel
def settle_crowd(world: Row) -> None:
    """After a tick, bring the land round every body up to date."""
    for body in range(len(world.symbol)):
        if world.symbol[body] != ABSENT:
            settle(world, body)


@kernel
def fetch_next_view(world: Row, agent: int) -> None:
    """While one agent looks, fetch the land that the next will see."""
    land, radius, after = world.land, world.params.view_radius, np.int64(agent) + 1
    if land.resident <= CACHED_PATCHES or after + 64 > len(world.symbol):
        return
    bodies = nonzero_among_64(world.symbol, after)
    if bodies:
        coming = np.uint64(after) + lowest_bit(bodies)
        x, y = world.x[coming], world.y[coming]
        plot = plot_at(land, x, y)
        prefetch(plot.cell, in_frame(x, y))
        prefetch(plot.humidity, in_frame(x, y))
        for corner in range(4):
            east, south = 2 * (corner & 1) - 1, (corner & 2) - 1
            column, row = wrap(land, x + east * radius), wrap(land, y + south * radius)
            shown = plot_at(land, column, row).shown
            for rows in range(0, USUAL_SIDE, 2):  # two to a line of the cache
                prefetch(shown, in_patch(column, row) - south * rows * SIDE)


@kernel
def see_others(world: Row, agent: int, view: np.ndarray) -> None:
    """An agent's view, whose centre shows what is underfoot in place of itself."""
    see_surroundings(world, agent, view)
    view[np.uint64(view_cells(world.params) // 2)] = underfoot(world, agent)
