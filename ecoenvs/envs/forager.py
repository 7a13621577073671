"""A scripted forager for grid worlds, and the ways of finding a path that other scripts share."""

from typing import Any

import numpy as np

from ecoenvs import kit
from ecoenvs.kit import (
    STAY,
    WATER,
    WEST,
    Row,
    bind,
    bounded,
    chance,
    integer,
    kernel,
    scratch,
    transient,
    unbound,
    uniform,
)
from ecoenvs.world.agents.bodies import DX, DY
from ecoenvs.world.agents.senses import READERS, VIEW_ROOM

read = unbound

NOWHERE = -1
STEERING = 0.15  # the chance in each step of looking for its haunt
CLEAR_PULL = 3  # how many cells of it, at the edge of sight, will turn it
TURNING = 0.02  # the chance in each step of a new heading, while there is nothing to go by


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
            merit -= (
                4.5
                * (DX[move] == -DX[mind.last_move] and DY[move] == -DY[mind.last_move])
                * mind.detour
            )
            if merit > best_merit:
                best, best_merit = move, merit
    mind.detour, mind.last_move = DX[best] * dx + DY[best] * dy <= 0, best
    return best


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
        across = 2 + 2 * (dx < 0) if DX[heading] == 0 else 1 + 2 * (dy > 0)
        mind.heading = across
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
    mind.heading, mind.last_move, mind.detour = 1 + integer(mind.rng, 4), STAY, False
    mind.seems_wet = mind.sparing = False


@kernel
def forage(mind: Row, observation: Any) -> int:
    view, body = scratch(VIEW_ROOM, np.uint8), scratch(1, np.float32)
    read(mind.task, observation, view, body)
    by_water, food, cells = False, 0, (2 * mind.task.view_radius + 1) ** 2
    for cell in range(cells):
        by_water |= view[cell] == WATER
        food += mind.appeal[view[cell]] > 0
    mind.sparing = food <= mind.params.leaves * cells and mind.params.leaves > 0
    if not by_water:  # where it would be humid in any weather
        mind.seems_wet = body[0] > mind.params.humid
    meal = NOWHERE if mind.sparing or not food else best_in_view(mind, view, mind.appeal)
    if meal != NOWHERE:
        dx, dy = offset(mind, meal)
        return step_towards(mind, view, dx, dy)
    haunt = mind.wet_haunt if mind.seems_wet else mind.dry_haunt
    if haunt != NOWHERE and chance(mind.rng, STEERING):
        steer(mind, view, haunt, mind.trees if haunt == WATER else WATER)  # trees mean high ground
    return roam(mind, view, NOWHERE)


class Forager(kit.Policy):
    """Goes for the best food in sight. With none, it makes for a haunt that depends on the air."""

    diet: tuple[str, ...] | None = None
    """The foods that it goes for. With None, all that pay."""
    wet_haunt: str | None = "tree"
    dry_haunt: str | None = "water"
    """A haunt is a symbol. In a world with no trees, the default for wet spells is none."""
    humid: kit.Chance = 0.45
    """The humidity, away from lakes, above which it takes the spell to be wet."""
    leaves: kit.Chance = 0.0
    """It eats only while more than this share of its view is food."""
    landmarks: int = 2
    """How many cells of a haunt it takes to turn `roam` back."""

    def memory(self, model: Any) -> kit.Fields:
        symbols, edible = model.symbols(), model.by_symbol("edible", False)
        foods = [name for name, is_food in zip(symbols, edible, strict=True) if is_food]
        if unknown := set(self.diet or ()) - set(foods):
            raise ValueError(f"the diet names {sorted(unknown)}, but the foods here are {foods}")
        haunts = {name: getattr(self, name) for name in ("wet_haunt", "dry_haunt")}
        for name, haunt in haunts.items():
            if name in self.model_fields_set and haunt not in (*symbols, None):
                raise ValueError(f"{name} is {haunt!r}, but must be None or one of {symbols}")

        def code(symbol: str | None) -> int:
            return symbols.index(symbol) if symbol in symbols else NOWHERE

        eaten = [self.diet is None or name in self.diet for name in symbols]
        return {
            "appeal": transient(model.by_symbol("reward", 0.0) * edible * eaten),
            "trees": transient(code("tree")),
            **{name: bounded(code(haunts[name]), NOWHERE, len(symbols) - 1) for name in haunts},
            "heading": bounded(STAY, STAY, WEST),
            "last_move": bounded(STAY, STAY, WEST),
            "detour": False,
            "seems_wet": False,
            "sparing": False,
        }

    def behaviour(self, model: Any) -> kit.Behaviour:
        return kit.Behaviour(bind(forage, read=READERS[model.observation]), set_out)
