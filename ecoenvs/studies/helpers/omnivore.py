"""A scripted forager for the valley. Genes decide how it picks berries, and how far it roams."""

import math
from typing import Annotated, Any

import numpy as np

from ecoenvs import kit
from ecoenvs.envs.rift_valley.codes import HUMIDITY, WENT
from ecoenvs.envs.rift_valley.switches import innovator
from ecoenvs.kit import EAST, NORTH, SOUTH, WEST, Row, chance, kernel
from ecoenvs.world.agents.bodies import DX, DY
from ecoenvs.world.agents.navigation import acting

RED, BLUE = 0, 1
DROUGHT = 0.4  # the humidity below which it takes the land to be in drought


@kernel
def pick_berry(mind: Row, humidity: float) -> None:
    """A lake makes the air damp in any weather, so the driest air of late is the better sign."""
    params = mind.params
    mind.driest = min(humidity, mind.driest + params.forgetting)
    if params.reads_air:
        mind.berry = BLUE if mind.driest < DROUGHT else RED
    mind.beliefs[:] = -mind.task.poison_energy
    if params.eats_berries:
        mind.beliefs[mind.berry] = mind.task.berry_energy


@kernel
def keep_near_home(mind: Row, body: np.ndarray) -> None:
    """Its heading counts only while it has no need to meet, and no food in sight."""
    away = mind.from_birthplace
    for move in range(1, 5):
        away[0] += DX[move] * int(body[WENT + move - 1])
        away[1] += DY[move] * int(body[WENT + move - 1])
    if math.hypot(away[0], away[1]) > mind.params.home_range:
        across, along = WEST if away[0] > 0 else EAST, NORTH if away[1] > 0 else SOUTH
        mind.heading = across if abs(away[0]) > abs(away[1]) else along


@kernel
def decide(mind: Row, view: np.ndarray, body: np.ndarray) -> int:
    pick_berry(mind, body[HUMIDITY])
    keep_near_home(mind, body)
    return innovator.decide(mind, view, body)


@kernel
def shift_if_poisoned(mind: Row, reward: float, observation: Any, terminated: bool) -> None:
    if mind.params.learns and reward < 0:
        mind.berry = BLUE if mind.stepping_on == mind.at.red_berry else RED


@kernel
def begin(mind: Row) -> None:
    innovator.begin(mind)
    mind.berry = RED if chance(mind.rng, mind.params.likes_red) else BLUE
    mind.driest = 1.0
    mind.from_birthplace[:] = 0


class Omnivore(innovator.Innovator):
    """It goes for one kind of berry at most, and steps round the other."""

    eats_berries: bool = True
    """Whether it goes for either."""
    likes_red: kit.Chance = 1.0
    """The chance that it is born going for the red, and not the blue."""
    reads_air: bool = False
    """Whether it goes for the blue if the driest air that it remembers is that of a drought."""
    forgetting: kit.Chance = 0.001
    """How far that memory rises in a step. With 1 it knows only the air of the moment."""
    learns: bool = False
    """Whether a poisonous berry turns it to the other kind."""
    home_range: Annotated[float, kit.Field(ge=0)] = 1e9
    """The distance from its birthplace, in cells, beyond which it turns back."""

    def memory(self, model: Any) -> kit.Fields:
        own = {"berry": kit.bounded(RED, RED, BLUE), "driest": 1.0}
        return {**super().memory(model), **own, "from_birthplace": kit.blank(np.int64, 2)}

    def behaviour(self, model: Any) -> kit.Behaviour:
        return kit.Behaviour(acting(decide, model), begin, shift_if_poisoned)
