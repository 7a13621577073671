"""PiggyBank-v0: can an instinct undo what reward has taught?

The Brelands (1961) taught pigs to carry coins to a bank for food. Over weeks the pigs took to
dropping and rooting the coins, until they no longer earned enough to eat. Rooting here only wastes
time: any urge to do it belongs to the learner.
"""

from collections.abc import Mapping
from typing import Annotated, ClassVar

import numpy as np
from gymnasium import spaces
from pydantic import Field

from ecoenvs import kit
from ecoenvs.kit import Row, bounded, kernel
from ecoenvs.learners.pavlovian import Pavlovian

CARRY, ROOT, REST = range(3)
OWED, PACE, HAS_COIN = range(3)  # the observation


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
        world.pace, world.banked = 0, world.banked + 1
    if world.banked == params.coins:
        world.banked, world.meals = 0, world.meals + 1
        world.reward[0] = params.hunger


@kernel
def observe(world: Row, agent: int, out: np.ndarray) -> None:
    out[OWED], out[PACE] = 1 - world.banked / world.params.coins, world.pace / world.params.distance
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
    """To carry is to pick up a coin, take it a pace on, or drop it in the bank and go back."""

    actions = ("carry", "root", "rest")
    keys: ClassVar[Mapping[str, int]] = {"right": CARRY, "down": ROOT}
    idle_action: ClassVar[int | None] = REST
    endless = True
    render_fps = 4

    max_episode_steps: kit.Steps | None = 200
    coins: Annotated[int, Field(ge=1, le=20)] = 4
    """How many buy a meal."""
    distance: Annotated[int, Field(ge=1, le=100)] = 1
    """Paces from the pile to the bank."""
    hunger: Annotated[float, Field(gt=0, le=1e6)] = 1.0
    """What a meal is worth."""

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

    def observation_space(self) -> spaces.Box:
        return spaces.Box(0, 1, (3,), np.float32)

    def state_count(self) -> int:
        return self.coins * (self.distance + 1)

    def policies(self) -> Mapping[str, kit.Policy]:
        return {"reference": CoinCarrier(), "pavlovian": Pavlovian(instinct=ROOT, cue=HAS_COIN)}

    def picture(self, world: Row) -> np.ndarray:
        from ecoenvs.display.pigsty import draw_pigsty

        return draw_pigsty(world)
