"""The switches that are off by default, their numbers, and the items and animals that they add."""

import functools
import math
from typing import Annotated, Self

from pydantic import Field, model_validator

from ecoenvs import kit
from ecoenvs.envs.rift_valley.codes import TRAITS
from ecoenvs.envs.rift_valley.parameters import MOST_AGENTS, Density, Energy, ValleyParameters
from ecoenvs.world.items import MOST_ITEMS, Item

Radius = Annotated[int, Field(ge=1, le=32)]

SMALL_GAME_COLOUR = (214, 190, 160)
PREDATOR_ROOM = 10  # slots for each predator of `predator_density`, where they breed
BUSH_SHARE = 0.1  # of the cells round the camps, unless `max_bushes` is given
DIET_FOODS = ("banana", "nut", "game", "small game")

sown = functools.partial(Item, edible=False, reward=0.0, intensity=-1000, densest=1e-6)


class SwitchParameters(ValleyParameters):
    graded_hunting: bool = False
    """Whether a kill is a matter of chance that more hunters improve, and there is small game."""
    hunt_chances: Annotated[tuple[kit.Chance, ...], Field(min_length=1)] = (0.02, 0.3, 0.7, 0.9)
    """The chance that 1, 2, 3... hunters kill big game in a step. The last holds for more."""
    startle_chance: kit.Chance = 0.3
    """The chance that game flees from an attack that has failed."""
    small_game_density: Density = 0.002
    """The most small game for each cell of the squares round the camps."""
    small_game_energy: Energy = 12.0
    """The energy in small game, which its hunters share equally."""
    small_game_chance: kit.Chance = 0.5
    """The chance that each hunter catches small game."""

    several_calls: bool = False
    """Whether foragers have calls that are heard beyond sight, and have no meaning built in."""
    call_kinds: Annotated[int, Field(ge=1, le=6)] = 2
    """The number of those calls."""
    call_range: Radius = 12
    """How many cells each way one is heard."""
    call_cost: Energy = 0.05
    """The energy burnt by each."""

    giving: bool = False
    """Whether a forager can give food to the hungriest of those in the eight cells round it."""
    gift_energy: Energy = 10.0
    """The most energy that passes in a gift."""

    mixing: kit.Chance = 0.0
    """The chance that a child is born beside any forager drawn by lot, and not its own parent."""

    sowing: bool = False
    """Whether foragers keep seeds from the plants they eat, and can sow and irrigate bushes."""
    max_seeds: Annotated[int, Field(ge=1, le=1_000_000)] = 3
    """The seeds that a forager can carry."""
    sowing_cost: Energy = 1.0
    """The energy burnt in sowing a seed."""
    growing_steps: kit.Steps = 100
    """The moist steps from sowing to the first fruit."""
    fruiting_steps: kit.Steps = 300
    """The moist steps from the eating of a fruit to the next."""
    fruit_energy: Energy = 8.0
    """The energy in a fruit."""
    bush_humidity: kit.Chance = 0.4
    """The humidity below which a bush is dry, unless it has been irrigated."""
    bush_drought_steps: kit.Steps = 500
    """The mean steps that a dry bush lasts."""
    bush_mortality: kit.Chance = 0.0
    """The chance in each step that a bush dies, however moist it is."""
    irrigation_steps: kit.Steps = 1000
    """The steps for which irrigation keeps a bush moist."""
    irrigation_cost: kit.Chance = 0.1
    """The share of a forager's full hydration that it gives up to irrigate."""
    max_bushes: Annotated[int, Field(ge=1, le=100 * MOST_AGENTS)] | None = None
    """No seed takes while there are so many. With None, a tenth of the cells round the camps."""

    watching: bool = False
    """Whether foragers sense what another in sight has just done, eaten and gained."""
    berries: bool = False
    """Whether there are red and blue berries, of which one kind is poisonous, and not always."""
    berry_density: Annotated[float, Field(gt=0, le=0.05)] = 0.003
    """The share of damp ground that bears each kind, where none is eaten."""
    berry_energy: Energy = 8.0
    """The energy in a wholesome berry."""
    poison_energy: Energy = 20.0
    """The energy that a poisonous one takes away."""
    berry_swap_steps: kit.Steps = 3000
    """The mean steps until the poison passes to the other kind."""

    bodies: bool = False
    """Whether each forager has its own diet, sight, pace and mate_tolerance, which it passes on."""
    diet: kit.Chance = 0.5
    """With 1 a forager digests only the `diet_foods`, and with 0 only the others."""
    diet_foods: tuple[str, ...] = DIET_FOODS
    """The foods that a high `diet` is good for."""
    diet_curvature: Annotated[float, Field(gt=0, le=8)] = 0.5
    """Energy is multiplied by (2 x a diet's fit to a food) to this power."""
    sight: kit.Chance = 1.0
    """How far a forager sees, as a share of the way to the corners of its view."""
    sight_cost: kit.Chance = 0.25
    """The share of `metabolism` that pays for full sight. It goes as the square of `sight`."""
    pace: kit.Chance = 1.0
    """The chance that a forager makes the move that it has chosen."""
    pace_cost: kit.Chance = 0.5
    """The share of `metabolism` that pays for a full pace. It goes as the square of `pace`."""
    mating: bool = False
    """Whether a birth needs an adult mate nearby, with whom genes then cross over."""
    mating_range: Radius = 5
    """How many cells each way a mate may be."""
    mate_tolerance: kit.Chance = 1.0
    """The most by which the diet of a mate may differ from a parent's own."""

    predators_breed: bool = False
    """Whether predators live on their kills, breed, and pass on their pace with mutation."""
    predator_fast_steps: kit.Steps = 1100
    """The steps for which one kill feeds a predator of the usual pace."""
    predator_mutation: kit.Chance = 0.05
    """The standard deviation of a cub's pace round its parent's, of a range from 0 to 1."""

    @model_validator(mode="after")
    def _add_items(self) -> Self:
        """The items of a switch replace any of the same names."""
        added = self.bushes() * self.sowing + self.berry_plants() * self.berries
        if added and not self.climate:
            raise ValueError("nothing grows with climate off, so there is no sowing and no berries")
        names = {item.name for item in added}
        vars(self)["items"] = (*(item for item in self.items if item.name not in names), *added)
        if len(self.items) > MOST_ITEMS:
            raise ValueError(f"with those of sowing and berries there are over {MOST_ITEMS} items")
        return self

    @model_validator(mode="after")
    def _check_switches(self) -> Self:
        for switch, needed in (
            ("graded_hunting", "game"),
            ("mating", "births"),
            ("predators_breed", "predators"),
        ):
            if getattr(self, switch) and not getattr(self, needed):
                raise ValueError(f"{switch}=True needs {needed}=True")
        for trait in TRAITS:
            if not self.bodies and getattr(self, trait) != type(self).model_fields[trait].default:
                raise ValueError(f"{trait} has no effect without bodies=True")
        if self.sight_cost + self.pace_cost > 1:
            raise ValueError("sight_cost and pace_cost are shares of one metabolism: at most 1")
        if unknown := set(self.diet_foods) - {*self.foods(), *DIET_FOODS}:
            raise ValueError(f"diet_foods names {sorted(unknown)}; the foods are {self.foods()}")
        return self

    def bushes(self) -> list[Item]:
        return [
            sown(name="bush", colour=(70, 150, 70)),
            sown(name="dry_bush", colour=(170, 140, 70)),
            sown(name="fruit", colour=(250, 130, 30), edible=True, reward=self.fruit_energy),
        ]

    def berry_plants(self) -> list[Item]:
        """Their `reward` is 0, as what they give is not to be known from the parameters."""
        berry = functools.partial(Item, reward=0.0, intensity=math.log(self.berry_density))
        colours = {"red_berry": (206, 30, 50), "blue_berry": (60, 70, 210)}
        return [berry(name=name, colour=one, wilting=0.15) for name, one in colours.items()]

    def foods(self) -> list[str]:
        plants = [
            one.name for one in self.items if one.edible or (self.tools and one.name == "nut")
        ]
        return plants + ["game"] * self.game + ["small game"] * self.graded_hunting

    def symbols(self) -> tuple[str, ...]:
        return (*super().symbols(), *["small game"] * self.graded_hunting)

    def palette(self) -> list[tuple[int, ...]]:
        return super().palette() + [SMALL_GAME_COLOUR] * self.graded_hunting

    def bush_slots(self) -> int:
        return self.max_bushes or self.animal_slots(BUSH_SHARE)

    def first_cub(self) -> int:
        """Bodies are foragers, predators, room for their cubs, game and then small game."""
        return self.agent_slots() + self.animal_slots(self.predator_density * self.predators)

    def first_game(self) -> int:
        founders = self.first_cub() - self.agent_slots()
        return self.agent_slots() + founders * (PREDATOR_ROOM if self.predators_breed else 1)

    def first_small_game(self) -> int:
        return self.first_game() + self.animal_slots(self.game_density * self.game)

    def body_slots(self) -> int:
        small_game = self.animal_slots(self.small_game_density * self.graded_hunting)
        return self.first_small_game() + small_game
