"""Every number and switch of the valley, with its plants and its rain."""

import functools
import math
from typing import Annotated, Self

import numpy as np
from pydantic import Field, model_validator

from ecoenvs import kit
from ecoenvs.envs.rift_valley.codes import ACTIONS, EVENTS, MOST_TAGS, SENSES, STARVATION
from ecoenvs.world.agents.crowd import CrowdModel
from ecoenvs.world.chunks.grid import FARTHEST
from ecoenvs.world.items import BANANA, JELLY_BEAN, TREE, Item, Items
from ecoenvs.world.rain.patterns import Pattern, Product, Pulse, Seasons, Steady, Valley

MOST_AGENTS = 1_000_000
FOUNDERS, WIDTH = 48, 96  # more founders than this get a wider valley, at the same density
SLOTS_EACH = 6  # for each founder, unless `max_agents` is given

Energy = Annotated[float, Field(ge=0, le=1e9)]
Reward = Annotated[float, Field(ge=-1e9, le=1e9)]
Density = Annotated[float, Field(ge=0, le=0.25)]
Coordinate = Annotated[int, Field(ge=-FARTHEST // 2, le=FARTHEST // 2)]

# An item's `reward` is the energy that it gives.
inedible = functools.partial(Item, edible=False, reward=0.0, intensity=-5.5)
NUT = inedible(name="nut", colour=(150, 92, 44), lifetime=1200, wilting=0.15)
ITEMS = (
    JELLY_BEAN.replace(reward=4.0, intensity=-6.0, humidity=2.0, lake=6.0, wilting=0.15),
    BANANA.replace(reward=8.0),
    TREE,
    NUT.replace(reward=20.0, intensity=-6.2, humidity=1.0),
    inedible(name="stone", colour=(140, 146, 156), lifetime=2000),
    inedible(name="stick", colour=(112, 76, 40), near={"tree": 0.2}, lifetime=1000, wilting=0.1),
)
TOOL_ITEMS = ("stone", "stick", "nut")

SEASONS = Seasons(wet=1.0, dry=0.6, period=2000)
PULSES = Pulse(wet=1.0, dry=0.5, wet_steps=6000, dry_steps=6000)


class ValleyParameters(CrowdModel):
    actions = ACTIONS
    causes_of_death = EVENTS[STARVATION:]

    num_agents: Annotated[int, Field(ge=1, le=MOST_AGENTS)] = FOUNDERS
    """The number of founders."""
    max_agents: Annotated[int, Field(ge=1, le=SLOTS_EACH * MOST_AGENTS)] | None = None
    """The most foragers alive at once. With None, six for each founder."""
    max_episode_steps: kit.Steps | None = 24_000
    log_events: bool = False
    """Keep every birth and death, in a table that grows."""

    items: Items = ITEMS
    water_table: Annotated[float, Field(ge=-5, le=4)] = -2.5
    valley: bool = True
    """Whether rain falls only on a valley round the origin."""
    seasons: bool = True
    """Whether rain swings between 0.6 and 1 of its peak every 2,000 steps."""
    pulses: bool = True
    """Whether rain is halved for 6,000 steps in every 12,000."""
    valley_width: Annotated[int, Field(ge=3, le=16_384)] | None = None
    """The valley's width in cells. With None it is 96, or wider if there are more than 48 founders
    to a camp, to keep their density.
    """
    camps: Annotated[
        tuple[tuple[Coordinate, Coordinate], ...], Field(min_length=1, max_length=10_000)
    ] = ((0, 0),)
    """Founders and wildlife start in squares of `valley_width` round these places."""
    nights: bool = True
    """Whether there are nights, when sight is short and predators are quick."""
    day_steps: kit.Steps = 100
    """Steps in a day and its night."""
    night_share: kit.Chance = 0.3
    """The share of `day_steps` that is night."""
    night_sight: Annotated[int, Field(ge=0, le=32)] = 2
    """How far a forager sees at night, in cells."""

    hunger: bool = True
    """Whether foragers burn energy, and starve without it."""
    max_energy: Annotated[float, Field(gt=0, le=1e9)] = 100.0
    """The most energy that a forager can hold."""
    founder_energy: Energy = 60.0
    """The energy that a founder starts with."""
    metabolism: Energy = 0.06
    """Energy burnt in each step."""
    move_cost: Energy = 0.01
    """Further energy burnt in each move."""
    thirst: bool = True
    """Whether foragers must drink."""
    thirst_steps: kit.Steps = 800
    """Steps that a forager lasts without water."""
    ageing: bool = True
    """Whether foragers die of old age."""
    lifespan: kit.Steps = 5000
    """The age of death, in steps. Founders are of any age up to half of it."""
    births: bool = True
    """Whether foragers breed."""
    breeding_energy: Energy = 80.0
    """The energy that a forager needs to give birth."""
    newborn_energy: Energy = 35.0
    """The energy that passes from a parent to its newborn."""
    birth_interval: kit.Steps = 400
    """Steps from being born, or giving birth, to being able to give birth."""

    predators: bool = True
    """Whether there are predators."""
    predator_density: Density = 0.0006
    """The most predators for each cell of the squares round the camps."""
    predator_thirst_steps: kit.Steps = 300
    """Steps that a predator lasts without water."""
    predator_pace: tuple[kit.Chance, kit.Chance] = (0.5, 0.9)
    """The chance of a move in each step, by day and by night."""
    kill_chance: kit.Chance = 0.25
    """The chance in each step that a hungry predator kills a forager next to it."""
    digestion_steps: kit.Steps = 400
    """Steps after a kill until a predator is hungry again."""

    game: bool = True
    """Whether there is game to hunt."""
    game_density: Density = 0.002
    """The most game for each cell of the squares round the camps."""
    hunters_needed: Annotated[int, Field(ge=1, le=8)] = 2
    """The hunters that must strike at once, from the eight cells round game, to kill it."""
    game_energy: Energy = 60.0
    """The energy in a kill, which its hunters share equally."""
    hunt_cost: Energy = 0.5
    """Energy burnt by each `hunt`, whether or not it succeeds."""
    return_steps: kit.Steps = 200
    """The mean steps between an absent animal's tries at settling."""

    tools: bool = True
    """Whether a stone and a stick make a tool, which opens nuts."""
    tool_uses: Annotated[int, Field(ge=1, le=1_000_000)] = 8
    """The nuts that one tool opens."""
    kin: bool = True
    """Whether foragers can tell those with their own tag from strangers."""
    kin_tags: Annotated[int, Field(ge=1, le=MOST_TAGS)] = 12
    """The number of kin tags."""
    tag_mutation: kit.Chance = 0.02
    """The chance that a newborn draws its tag afresh."""
    calls: bool = True
    """Whether foragers can call."""
    call_steps: kit.Steps = 10
    """Steps for which others can see a call."""

    food_reward: Reward = 1.0
    """The reward for each unit of energy eaten."""
    birth_reward: Reward = 0.0
    """The reward for giving birth."""
    step_reward: Reward = 0.0
    """The reward for each step survived."""

    @model_validator(mode="after")
    def _make_rain(self) -> Self:
        """Unless `precipitation` is given, the switches make it."""
        if "precipitation" not in self.model_fields_set:
            vars(self)["precipitation"] = self.own_rain()
        switched = [name for name in ("valley", "seasons", "pulses") if not getattr(self, name)]
        if switched and self.precipitation != self.own_rain() and not self.past_precipitation:
            raise ValueError(
                f"{switched[0]}=False shapes the default rain, not a precipitation given"
            )
        return self

    @model_validator(mode="after")
    def _check_valley(self) -> Self:
        if self.num_agents > (side := self.home_side()) ** 2:
            raise ValueError(f"num_agents is {self.num_agents}: they do not fit in {side} x {side}")
        for less, more in (
            ("num_agents", "max_agents"),
            ("founder_energy", "max_energy"),
            ("breeding_energy", "max_energy"),
            ("newborn_energy", "breeding_energy"),
        ):
            value, limit = getattr(self, less), getattr(self, more)
            if limit is not None and value > limit:
                raise ValueError(f"{less} is {value}, but may be at most {more}, {limit}")
        loose = {item.name for item in self.items if not item.edible and not item.blocks}
        if self.tools and not loose.issuperset(TOOL_ITEMS):
            raise ValueError(
                f"tools need the items {', '.join(TOOL_ITEMS)}, neither edible nor blocking: "
                "keep them, or set tools=False"
            )
        return self

    def body_senses(self) -> tuple[str, ...]:
        return SENSES

    def events(self) -> tuple[str, ...]:
        """The name of each value of `world.fate`."""
        return (*EVENTS, *self.causes_of_death[len(EVENTS) - STARVATION :])

    def width(self) -> int:
        each = self.num_agents / len(self.camps)
        return self.valley_width or math.ceil(WIDTH * math.sqrt(max(each / FOUNDERS, 1)))

    def home_side(self) -> int:
        return min(self.width(), self.size or FARTHEST)

    def homes(self) -> np.ndarray:
        """The north-west corner of the square round each camp, kept off the seams of a torus."""
        side = self.home_side()
        corners = np.array(self.camps) - side // 2
        return corners.clip(0, self.size - side) if self.size else corners

    def own_rain(self) -> Pattern:
        """A torus has no dry country, and so no valley."""
        parts: list[Pattern] = [Valley(wet=1.0, dry=0.0, width=self.width())]
        parts *= self.valley and not self.size
        parts += [SEASONS if self.seasons else Steady(level=(SEASONS.wet + SEASONS.dry) / 2)]
        parts += [PULSES if self.pulses else Steady(level=(PULSES.wet + PULSES.dry) / 2)]
        return Product(of=tuple(parts))

    def agent_slots(self) -> int:
        return (self.max_agents or SLOTS_EACH * self.num_agents) if self.births else self.num_agents

    def animal_slots(self, density: float) -> int:
        return math.ceil(density * self.home_side() ** 2 * len(self.camps))
