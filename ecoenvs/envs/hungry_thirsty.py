"""HungryThirsty-v0: the four rooms of Singh, Lewis and Barto (2009)."""

from collections.abc import Mapping
from typing import Any, ClassVar, Literal, Self, get_args

import numpy as np
from pydantic import model_validator

from ecoenvs import kit
from ecoenvs.kit import Row, bounded, chance, integer, kernel

SIDE = 6
NORTH, EAST, SOUTH, WEST, EAT, DRINK = range(6)
X, Y, HUNGRY, THIRSTY = range(4)  # the observation

Corner = Literal["north-west", "north-east", "south-west", "south-east"]
CORNERS = np.array([0, SIDE - 1, SIDE * (SIDE - 1), SIDE * SIDE - 1])  # a cell is SIDE * y + x
ANYWHERE = -1

CELL, MARGIN, HEADER = 64, 16, 40  # pixels
FLOORS = (226, 214, 182), (218, 205, 171)
FUR, PINK = (150, 112, 84), (232, 168, 160)


def destination(cell: int, action: int) -> int:
    y, x = divmod(cell, SIDE)
    to_x, to_y = x + (action == EAST) - (action == WEST), y + (action == SOUTH) - (action == NORTH)
    walled = ({y, to_y} == {2, 3} and x != 5) or ({x, to_x} == {2, 3} and y not in (0, 4))
    return cell if walled or not (0 <= to_x < SIDE and 0 <= to_y < SIDE) else SIDE * to_y + to_x


LEADS_TO = np.array([[destination(cell, action) for action in range(6)] for cell in range(SIDE**2)])
PLACES = np.array([divmod(cell, SIDE)[::-1] for cell in range(SIDE**2)], np.float32) / (SIDE - 1)


def ways_to(goal: int) -> np.ndarray:
    """The first move of a shortest path from each cell."""
    distance = np.where(np.arange(SIDE**2) == goal, 0, SIDE**2)
    for _ in range(SIDE**2):
        distance = np.minimum(distance, distance[LEADS_TO].min(axis=1) + 1)
    return distance[LEADS_TO[:, :EAT]].argmin(axis=1)


WAYS = np.array([ways_to(corner) for corner in CORNERS])


@kernel
def free_corner(world: Row, taken: int) -> int:
    if taken == ANYWHERE:
        return integer(world.rng, 4)
    return (taken + 1 + integer(world.rng, 3)) % 4


@kernel
def reset(world: Row) -> None:
    food, water = world.params.food_corner, world.params.water_corner
    food = free_corner(world, water) if food == ANYWHERE else food
    water = free_corner(world, food) if water == ANYWHERE else water
    world.food, world.water = CORNERS[food], CORNERS[water]
    world.cell = integer(world.rng, SIDE * SIDE)
    world.meals = 0
    world.hungry = world.thirsty = True


@kernel
def step(world: Row) -> None:
    action = world.action[0]
    cell = world.cell = LEADS_TO[np.uint64(world.cell), np.uint64(action)]
    eats = (action == EAT) & (cell == world.food) & (not world.thirsty)
    drinks = (action == DRINK) & (cell == world.water)
    world.hungry = not eats
    world.thirsty = (world.thirsty | chance(world.rng, world.params.thirst)) & (not drinks)
    world.meals += eats
    world.reward[0] = eats


@kernel
def observe(world: Row, agent: int, out: np.ndarray) -> None:
    out[X], out[Y] = PLACES[np.uint64(world.cell), X], PLACES[np.uint64(world.cell), Y]
    out[HUNGRY], out[THIRSTY] = world.hungry, world.thirsty


@kernel
def describe(world: Row, agent: int, info: Row) -> None:
    info.meals = world.meals


@kernel
def cell_seen(seen: np.ndarray) -> int:
    last, half = np.float32(SIDE - 1), np.float32(0.5)
    return SIDE * int(seen[Y] * last + half) + int(seen[X] * last + half)


@kernel
def state_index(params: Row, seen: np.ndarray) -> int:
    return 4 * cell_seen(seen) + 2 * int(seen[HUNGRY]) + int(seen[THIRSTY])


@kernel
def forget_corners(mind: Row) -> None:
    mind.food = mind.water = 0
    mind.tried = NORTH


@kernel
def commute(mind: Row, seen: np.ndarray) -> int:
    if mind.tried == DRINK and seen[THIRSTY]:
        mind.water = (mind.water + 1) % 4
    if mind.tried == EAT and seen[HUNGRY]:
        mind.food = (mind.food + 1) % 4
    corner, deed = (mind.water, DRINK) if seen[THIRSTY] else (mind.food, EAT)
    mind.tried = deed if cell_seen(seen) == CORNERS[corner] else WAYS[corner, cell_seen(seen)]
    return mind.tried


class Commuter(kit.Policy):
    """Tries the corners in turn, then goes to water when thirsty and to food when not."""

    def memory(self, model: kit.Model) -> kit.Fields:
        corner = bounded(0, 0, len(CORNERS) - 1)
        return {"food": corner, "water": corner, "tried": bounded(NORTH, NORTH, DRINK)}

    def behaviour(self, model: kit.Model) -> kit.Behaviour:
        return kit.Behaviour(commute, forget_corners)


class HungryThirsty(kit.Model):
    """What should an animal find rewarding, if only eating counts?

    Observation: x and y from 0 to 1, whether it is hungry, and whether it is thirsty.
    Actions: four moves, eat (which fails while it is thirsty) and drink.
    Reward: 1 for each step on which it eats. Drinking is essential, and yet earns nothing.
    Episode: it is truncated at `max_episode_steps`.
    """

    actions = ("north", "east", "south", "west", "eat", "drink")
    keys: ClassVar[Mapping[str, int]] = {
        **{"up": NORTH, "right": EAST, "down": SOUTH, "left": WEST},
        **{"e": EAT, "d": DRINK},
    }
    endless = True

    max_episode_steps: kit.Steps | None = 80_000
    food: Corner | None = None
    """Where the food is. With None, each episode draws a corner that the water is not in."""
    water: Corner | None = None
    """Where the water is. With None, each episode draws a corner that the food is not in."""
    thirst: kit.Chance = 0.1
    """The chance, each step, that thirst returns."""

    @model_validator(mode="after")
    def _check_corners(self) -> Self:
        if self.food is not None and self.food == self.water:
            raise ValueError(f"food and water need different corners, not both {self.food!r}")
        return self

    def params(self) -> dict[str, Any]:
        number = {None: ANYWHERE} | {name: place for place, name in enumerate(get_args(Corner))}
        corners = {"food_corner": number[self.food], "water_corner": number[self.water]}
        return super().params() | corners

    def trait_ranges(self) -> dict[str, tuple[int, int]]:
        return dict.fromkeys(("food_corner", "water_corner"), (ANYWHERE, len(CORNERS) - 1))

    def rules(self) -> kit.Rules:
        return kit.Rules(reset, step, observe, describe, state_index=state_index)

    def state(self) -> kit.Fields:
        places = dict.fromkeys(("cell", "food", "water"), bounded(0, 0, SIDE * SIDE - 1))
        return {**places, "hungry": True, "thirsty": True, "meals": 0}

    def info(self) -> kit.Fields:
        return {"meals": 0}

    def observation_space(self) -> kit.Box:
        return kit.Box(0, 1, (4,), np.float32)

    def state_count(self) -> int:
        return 4 * SIDE * SIDE

    def policies(self) -> Mapping[str, kit.Policy]:
        return {"reference": Commuter()}

    def picture(self, world: Row) -> np.ndarray:
        from ecoenvs.display import canvas as colours
        from ecoenvs.display.canvas import BERRY, NIGHT, RAIN, SLATE, Canvas, pygame

        point = pygame.Vector2
        width = SIDE * CELL + 2 * MARGIN
        canvas = Canvas(size=(width, width + HEADER))
        first = pygame.Rect(MARGIN, MARGIN + HEADER, CELL, CELL)
        squares = [first.move(x * CELL, y * CELL) for y, x in np.ndindex(SIDE, SIDE)]
        for cell, square in enumerate(squares):
            canvas.fill(FLOORS[sum(divmod(cell, SIDE)) % 2], square)
        for cell, move in np.argwhere(LEADS_TO[:, :EAT] == np.arange(SIDE**2)[:, None]):
            square = squares[cell]
            corners = square.topleft, square.topright, square.bottomright, square.bottomleft
            start, end = sorted((corners[move], corners[(move + 1) % 4]))
            canvas.box(SLATE, pygame.Rect(start, point(end) - start).inflate(8, 8), 3)

        cells = world.water, world.food, world.cell
        pool, bush, face = (point(squares[cell].center) for cell in cells)
        canvas.disc(RAIN, pool, 26)
        canvas.disc(colours.PAPER, pool, 14, outline=1)
        canvas.disc(colours.LEAF, bush, 26)
        for angle in range(0, 360, 60):
            canvas.disc(BERRY, bush + point(16, 0).rotate(angle), 5)

        for side in (-1, 1):
            canvas.disc(FUR, face + point(14 * side, -15), 10)
            canvas.disc(PINK, face + point(14 * side, -15), 6)
        canvas.disc(FUR, face, 18)
        for side in (-1, 1):
            canvas.disc(NIGHT, face + point(7 * side, -2), 2.5)
            for whisker in (point(25 * side, 5), point(25 * side, 12)):
                pygame.draw.aaline(canvas, NIGHT, face + point(6 * side, 8), face + whisker)
        canvas.disc(PINK if world.hungry else BERRY, face + point(0, 8), 4)

        y = (MARGIN + HEADER) / 2
        canvas.write("hungry", 28, colours.SUN if world.hungry else SLATE, midleft=(MARGIN, y))
        canvas.write("thirsty", 28, RAIN if world.thirsty else SLATE, midleft=(MARGIN + 90, y))
        canvas.write(f"meals {world.meals:,}", 28, colours.MIST, midright=(width - MARGIN, y))
        return canvas.to_array()
