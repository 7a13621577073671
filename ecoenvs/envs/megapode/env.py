"""Megapode-v0: what must a chick be born knowing, and what can it afford to learn?"""

from collections.abc import Mapping
from typing import Annotated, ClassVar, Self

import numpy as np
from pydantic import Field, model_validator

from ecoenvs import kit
from ecoenvs.envs.megapode import rules
from ecoenvs.envs.megapode.policies import Chick
from ecoenvs.envs.megapode.shaping import potential
from ecoenvs.kit import Row, bounded
from ecoenvs.world.agents.bodies import MOVE_KEYS, MOVES
from ecoenvs.world.agents.fetching import fetch_for_tick, fetch_surroundings
from ecoenvs.world.items import Item
from ecoenvs.world.model import ViewRadius
from ecoenvs.world.rain.patterns import Precipitation, Steady

COLOURS = {"red_berry": (214, 52, 60), "blue_berry": (84, 72, 204), "stone": (150, 150, 146)}
THINGS = tuple(Item(name=name, colour=colour, intensity=-4.2) for name, colour in COLOURS.items())
Hours = Annotated[float, Field(gt=0, le=1e6)]


class Megapode(kit.Shaped, kit.GridModel):
    """A brush turkey hatches alone, with 48 hours of yolk (Watkins). A step is ten minutes.

    It must find which berry is food, find water by pecking at it, and crouch when something looms.

    Observation: the cells round it, its energy and water, any looming, and pleasure or pain.
    Actions: stay, north, east, south, west, peck and crouch.
    Reward: the hours that it lives.
    Episode: ends when it starves, is parched or is caught, and is truncated after a week.
    """

    actions = (*MOVES, "peck", "crouch")
    keys = MOVE_KEYS | {"e": rules.PECK, "c": rules.CROUCH}
    idle_action: ClassVar[int | None] = None

    max_episode_steps: kit.Steps | None = 7 * 24 * rules.STEPS_AN_HOUR
    view_radius: ViewRadius = 4
    precipitation: Precipitation = Steady(level=0.7)
    items: tuple[Item, ...] = THINGS
    yolk: Hours = 48.0
    """The energy that it hatches with, and the most that it can hold, in hours of life."""
    water_store: Hours = 48.0
    """The same for water, in hours."""
    meal: Hours = 4.0
    """The energy from the right berry, in hours."""
    sickness: Annotated[float, Field(ge=0, le=1e6)] = 6.0
    """The energy lost to the wrong berry, in hours."""
    grit: Annotated[float, Field(ge=0, le=1e6)] = 1.0
    """The energy lost to a stone, in hours."""
    red_is_food: kit.Chance = 0.5
    """The chance that it hatches where red berries nourish and blue ones sicken."""
    hawks: kit.Chance = 0.01
    """The chance, each step, that something looms."""
    lethality: kit.Chance = 1.0
    """The chance that a chick which does not then crouch is killed."""

    @model_validator(mode="after")
    def _check_things(self) -> Self:
        needed = list(COLOURS)
        given = [item.name for item in self.items if item.edible and not item.blocks]
        if len(given) < len(self.items) or given != needed:
            raise ValueError(f"items must be just {needed}, all edible and none blocking")
        return self

    def potential(self) -> kit.Kernel:
        return potential

    def rules(self) -> kit.Rules:
        observe = kit.observer(self.observation, rules.feel)
        own = rules.reset, rules.step, observe, rules.describe, kit.land_needs_care
        return kit.Rules(*own, fetch=fetch_surroundings, fetch_part=fetch_for_tick)

    def state(self) -> kit.Fields:
        return {
            **super().state(),
            "energy": 0.0,
            "water": 0.0,
            "feeling": bounded(0.0, -1, 1),
            "looming": False,
            "food": bounded(0, 0, rules.BLUE),
            "fate": bounded(rules.ALIVE, rules.ALIVE, rules.CAUGHT),
        }

    def body_senses(self) -> tuple[str, ...]:
        return rules.SENSES

    def info(self) -> kit.Fields:
        return {"food": 0, "fate": rules.ALIVE}

    def policies(self) -> Mapping[str, kit.Policy]:
        return {"reference": Chick(wary=True), "blank": Chick()}

    def picture(self, world: Row) -> np.ndarray:
        from ecoenvs.envs.megapode.render import draw_bush

        return draw_bush(self, world)
