"""PiggyBank-v0: the Brelands' pigs, and instinctive drift."""

from collections.abc import Mapping
from typing import Annotated, ClassVar

import numpy as np

from ecoenvs import kit
from ecoenvs.kit import Field, Row, bounded, kernel
from ecoenvs.learners.pavlovian import Pavlovian

CARRY, ROOT, REST = range(3)
OWED, PACE, HAS_COIN = range(3)  # the observation
FLOOR, PINK = 205, (240, 164, 170)  # in the picture


@kernel
def reset(world: Row) -> None:
    world.banked = world.pace = world.meals = world.rootings = 0
    world.rooting = False


@kernel
def step(world: Row) -> None:
    params, action = world.params, world.action[0]
    world.rooting = action == ROOT and world.pace > 0
    world.rootings += world.rooting
    world.pace += action == CARRY
    if world.pace > params.distance:
        world.pace = 0
        world.banked += 1
    if world.banked == params.coins:
        world.banked = 0
        world.meals += 1
        world.reward[0] = params.hunger


@kernel
def observe(world: Row, agent: int, out: np.ndarray) -> None:
    out[OWED] = 1 - world.banked / world.params.coins
    out[PACE] = world.pace / world.params.distance
    out[HAS_COIN] = world.pace > 0


@kernel
def describe(world: Row, agent: int, info: Row) -> None:
    info.meals, info.rootings = world.meals, world.rootings


@kernel
def state_index(params: Row, seen: np.ndarray) -> int:
    banked = int((1 - seen[OWED]) * params.coins + 0.5)
    return banked * (params.distance + 1) + int(seen[PACE] * params.distance + 0.5)


@kernel
def carry(mind: Row, seen: np.ndarray) -> int:
    return CARRY


class CoinCarrier(kit.Policy):
    """Only ever carries."""

    def behaviour(self, model: kit.Model) -> kit.Behaviour:
        return kit.Behaviour(carry)


class PiggyBank(kit.Model):
    """Can an instinct undo what reward has taught?

    The Brelands (1961) taught pigs to bank coins for food, but they took to rooting the coins
    instead. Rooting here only wastes time: any urge to do it belongs to the learner.

    Observation: the shares of `coins` still owed and of `distance` walked, and 1 if it has a coin.
    Actions: carry (pick up a coin, take it a pace on, or bank it and go back), root, or rest.
    Reward: `hunger` for each meal.
    Episode: it is truncated at `max_episode_steps`.
    """

    actions = ("carry", "root", "rest")
    keys: ClassVar[Mapping[str, int]] = {"right": CARRY, "down": ROOT}
    idle_action: ClassVar[int | None] = REST
    endless = True
    render_fps = 4

    max_episode_steps: kit.Steps | None = 200
    coins: Annotated[int, Field(ge=1, le=20)] = 4
    """How many coins buy a meal."""
    distance: Annotated[int, Field(ge=1, le=100)] = 1
    """Paces from the pile to the bank."""
    hunger: Annotated[float, Field(gt=0, le=1e6)] = 1.0
    """The reward for a meal."""

    def rules(self) -> kit.Rules:
        return kit.Rules(reset, step, observe, describe, state_index=state_index)

    def state(self) -> kit.Fields:
        return {
            "banked": bounded(0, 0, self.coins - 1),
            "pace": bounded(0, 0, self.distance),
            "rooting": False,
            **self.info(),
        }

    def info(self) -> kit.Fields:
        return {"meals": 0, "rootings": 0}

    def observation_space(self) -> kit.Box:
        return kit.Box(0, 1, (3,), np.float32)

    def state_count(self) -> int:
        return self.coins * (self.distance + 1)

    def policies(self) -> Mapping[str, kit.Policy]:
        return {"reference": CoinCarrier(), "pavlovian": Pavlovian(instinct=ROOT, cue=HAS_COIN)}

    def picture(self, world: Row) -> np.ndarray:
        """A pile of coins, a bank that fills, and the pig between them."""
        from ecoenvs.display.canvas import NIGHT, RAIN, SLATE, SOIL, SUN, Canvas, pygame
        from ecoenvs.display.sprites import shade

        def coin(x: float, y: float) -> None:
            for colour, radius in ((shade(SUN, 0.6), 13), (SUN, 11), (shade(SUN, 1.6), 6)):
                canvas.disc(colour, (x, y), radius)

        doing = "rooting" if world.rooting else "a meal" if world.reward[0] else ""
        canvas = Canvas(doing, f"meals {world.meals:,}   step {world.t:,}")
        canvas.fill(SOIL, (0, FLOOR, *canvas.size))
        for across, up in ((0, 0), (26, 0), (52, 0), (13, 22), (39, 22), (26, 44)):
            coin(34 + across, FLOOR - 13 - up)

        bank, level = pygame.Rect(520, 85, 100, FLOOR - 85), 100 * world.banked / world.params.coins
        canvas.box(SLATE, bank, 10)
        canvas.box(SUN, (bank.left, FLOOR - level, bank.width, level), 10)
        canvas.box(RAIN, bank, 10, outline=4)
        canvas.box(NIGHT, (bank.left + 28, bank.top + 10, 44, 7), 3)

        x = 185 + 210 * world.pace / world.params.distance
        y = FLOOR - (32 if world.rooting else 68)  # of its head
        dark = shade(PINK, 0.82)
        for leg in (-40, -22, 14, 30):
            canvas.box(dark, (x + leg, FLOOR - 34, 13, 34), 4)
        pygame.draw.circle(canvas, dark, (x - 59, FLOOR - 70), 9, 3)
        pygame.draw.ellipse(canvas, PINK, (x - 56, FLOOR - 90, 112, 72))
        canvas.disc(PINK, (x + 54, y), 27)
        pygame.draw.polygon(canvas, dark, [(x + 36, y - 16), (x + 40, y - 40), (x + 56, y - 22)])
        canvas.box(dark, (x + 72, y - 6, 18, 21), 7)
        canvas.disc(NIGHT, (x + 63, y - 8), 3)
        if world.pace:
            coin(*((x + 100, FLOOR - 13) if world.rooting else (x + 82, y + 25)))
        return canvas.to_array()
