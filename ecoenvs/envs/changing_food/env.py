"""The two tasks. Their step is Climate's, and `world/changing_items.py` changes their plants."""

import itertools
from collections.abc import Mapping
from typing import Any, Self

import numpy as np
from gymnasium import spaces
from pydantic import model_validator

from ecoenvs import kit
from ecoenvs.envs import climate
from ecoenvs.envs.changing_food import senses
from ecoenvs.envs.changing_food.policies import Taster
from ecoenvs.world.agents.colours import CHANNELS, observe_colours
from ecoenvs.world.changing_items import Extinctions
from ecoenvs.world.items import Item, Items, Turnover
from ecoenvs.world.model import ViewRadius
from ecoenvs.world.rain.patterns import Precipitation, Pulse

COLOURS = {
    "red_berry": (214, 48, 58),
    "blue_berry": (70, 60, 190),
    "yellow_berry": (250, 214, 50),
    "white_berry": (245, 245, 240),
}
GROWTH: dict[str, Any] = {"intensity": -4.0, "humidity": 1.0, "densest": 0.05}
NOURISHING = list(itertools.combinations(COLOURS, 2))  # in each hidden state

BERRIES = tuple(
    Item(
        name=name,
        colour=colour,
        rewards_by_state=tuple(1 if name in pair else -1 for pair in NOURISHING),
        **GROWTH,
    )
    for name, colour in COLOURS.items()
)
HABITATS: dict[str, Any] = {"humidity": (-2, 2), "lake": (-4, 4), "elevation": (-0.5, 0.5)}
WORTHS = {"food_1": (0.5, 1), "food_2": (0.5, 1), "poison_1": (-1, -0.5), "poison_2": (-1, -0.5)}
SPECIES = tuple(
    Item(name=name, turnover=Turnover(reward=worth, **HABITATS), **GROWTH)
    for name, worth in WORTHS.items()
)


class ChangingFood(climate.Climate):
    """A forager who is told what its last meal was worth, and nothing else of what is good."""

    max_episode_steps: kit.Steps | None = None
    """The time limit. With None, its one episode never ends."""
    view_radius: ViewRadius = 4
    tells_worth: bool = False
    """Add each item's present reward to the observation. The oracle needs it."""

    def rules(self) -> kit.Rules:
        observe = kit.observer(self.observation, senses.feel, senses.see_meal)
        return super().rules()._replace(observe=observe)

    def params(self) -> dict[str, Any]:
        extremes = [abs(reward) for item in self.items for reward in item.possible_rewards()]
        return super().params() | {"best_meal": max(extremes, default=0.0) or 1.0}

    def body_senses(self) -> tuple[str, ...]:
        told = [f"worth of {item.name}" for item in self.items if self.tells_worth]
        return (*super().body_senses(), "nourished", "sickened", *told)

    def sees_colours(self) -> bool:
        return False

    def policies(self) -> Mapping[str, kit.Policy]:
        return {
            "reference": Taster(),
            "oracle": Taster(is_told=True),
            "fixed-diet": Taster(learns=False),
        }

    def picture(self, world: kit.Row) -> np.ndarray:
        from ecoenvs.display.legend import with_key

        worths = [f"{item.reward:+.2g}" for item in self.items_in(world)]
        colours = [(red, green, blue) for red, green, blue in world.params.palette.tolist()]
        title = "What each plant is now worth"
        return with_key(super().picture(world), title, worths, colours[kit.FIRST_ITEM :])


class ClimateReversal(ChangingFood):
    """Two of four berries nourish and two sicken. Which they are turns with a hidden state.

    Observation: the cells round the forager, what it has just eaten, and the reward of that.
    Actions: stay, north, east, south and west.
    Reward: 1 for a berry that now nourishes, and -1 for one that sickens.
    Episode: never ends, unless `max_episode_steps` is given.
    """

    items: Items = BERRIES


class ClimateTurnover(ChangingFood):
    """Each drought kills two of four species of plant, and brings two that were never seen.

    Observation: the colours of the cells round the forager, and the reward of its last step.
    Actions: stay, north, east, south and west.
    Reward: by the species that it eats, from 0.5 to 1 for a food and -1 to -0.5 for a poison.
    Episode: never ends, unless `max_episode_steps` is given.
    """

    items: Items = SPECIES
    precipitation: Precipitation = Pulse(wet_steps=60_000, dry_steps=40_000)
    extinctions: Extinctions = 2

    @model_validator(mode="after")
    def _check_observation(self) -> Self:
        if self.observation not in ("flat", "rgb", "image") and not self.tells_worth:
            raise ValueError(
                f'observation="{self.observation}" would name each plant, and so tell food from '
                'poison: use "flat", "rgb" or "image", which show colours'
            )
        return self

    def sees_colours(self) -> bool:
        return self.observation == "flat" and not self.tells_worth

    def observation_space(self) -> spaces.Space:
        if not self.sees_colours():
            return super().observation_space()
        cells = (2 * self.view_radius + 1) ** 2
        return spaces.Box(0, 1, (CHANNELS * cells + len(self.body_senses()),), np.float32)

    def rules(self) -> kit.Rules:
        in_colour = kit.bind(observe_colours, see=senses.see_meal, feel=senses.feel)
        rules = super().rules()
        return rules._replace(observe=in_colour) if self.sees_colours() else rules
