"""BirdForagingWorld-v0: can a flock outlive the season, when hawks go where the birds gather?

The problem of `bird_foraging`, with places for patches. Food grows by the lakes, so that is where
birds gather, and a drought crowds them onto what shore is left. The rule of a day is the same.
"""

from collections.abc import Mapping
from typing import Annotated, Any, Self

import numpy as np
from pydantic import Field, model_validator

from ecoenvs import kit
from ecoenvs.envs.bird_foraging.bird import check_season
from ecoenvs.envs.bird_foraging.rules import ALIVE, EATEN, STARVED
from ecoenvs.envs.bird_foraging.tables import LARGEST, Amount
from ecoenvs.envs.bird_world import SENSES, RiskTaker, rules
from ecoenvs.envs.bird_world.shaping import potential
from ecoenvs.envs.habitat.env import Habitat, Radius
from ecoenvs.kit import LONGEST_TIME, Row, blank, bounded, land_needs_care, observer, transient
from ecoenvs.world.agents.crowd import see_others

BIRDS_PER_HAWK = 5


class BirdForagingWorld(kit.Shaped, Habitat):
    """Outlive the season among hawks, with the body of Mangel and Clark's (1988) bird.

    Observation: the view, then reserves, today's food, the season, the time of day and humidity.
    Actions: stay, north, east, south, west.
    Reward: 1 for being alive after the last nightfall.
    Episode: a bird terminates when it starves, is eaten or sees the season out.
    """

    endless = False
    unaveraged_info = (*Habitat.unaveraged_info, "flock_starved", "flock_eaten")
    body_colours = {"bird": (236, 124, 48), "hawk": (74, 56, 52)}  # noqa: RUF012

    days: Annotated[int, Field(ge=1, le=LARGEST)] = 19
    """Days in the season."""
    day_steps: Annotated[int, Field(ge=1, le=LARGEST)] = 50
    """Steps in a day."""
    capacity: Annotated[int, Field(ge=1, le=LARGEST)] = 10
    """The most reserves that a bird can carry."""
    critical: Amount = 3
    """It starves if its reserves fall to this."""
    start: Amount = 10
    """Its reserves on the first day."""
    cost: Annotated[float, Field(ge=0, le=LARGEST)] = 1.0
    """The reserves used in a day. A fraction is the chance of one unit more."""
    hawks: Annotated[int, Field(ge=0, le=1_000_000)] | None = None
    """How many hawks there are. By default, one for every five birds, rounded up."""
    predation: kit.Chance = 0.004
    """The chance in each step that a hawk takes a bird within its reach."""
    hawk_reach: Radius = 3
    """How near a hawk must be to take a bird, in cells along each axis."""
    hawk_sight: Radius = 12
    """How many cells off a hawk notices birds. At 0 it wanders."""
    hawk_speed: kit.Chance = 0.7
    """The share of steps in which a hawk moves."""

    @model_validator(mode="after")
    def _check_reserves(self) -> Self:
        if self.start not in range(self.critical + 1, self.capacity + 1):
            limits = f"critical + 1 = {self.critical + 1} to capacity = {self.capacity}"
            raise ValueError(f"start = {self.start} must be from {limits}")
        for item in self.items:
            meals = item.possible_rewards()
            is_whole = all(meal >= 0 and meal.is_integer() for meal in meals)
            if item.edible and not (is_whole and (item.rewards_by_state or len(set(meals)) == 1)):
                raise ValueError(
                    f"{item.name} has reward {' or '.join(map(str, set(meals)))}, but here that "
                    "is its food: a whole number of reserves, 0 or more"
                )
        return self

    def hawk_count(self) -> int:
        return -(-self.num_agents // BIRDS_PER_HAWK) if self.hawks is None else self.hawks

    def body_slots(self) -> int:
        return self.num_agents + self.hawk_count()

    def params(self) -> dict[str, Any]:
        """Without `hawks`, which may be None, since a change in the list would recompile."""
        return {k: v for k, v in super().params().items() if k != "hawks"}

    def potential(self) -> kit.Kernel:
        return potential

    def rules(self) -> kit.Rules:
        observe = observer(self.observation, rules.feel, see_others)
        return kit.Rules(rules.reset, rules.step, observe, rules.describe, land_needs_care)

    def tidy_up(self) -> kit.Kernel:
        return rules.record_added_deaths

    def state(self) -> kit.Fields:
        body = {
            "reserves": (0, self.capacity),
            "crop": (0, LONGEST_TIME),
            "fate": (ALIVE, rules.KILLED),
        }
        across = 0, self.size - 1
        return {
            **super().state(),
            "birds": bounded(blank(rules.BIRD, self.num_agents), **body),
            "hawks": bounded(blank(rules.HAWK, self.hawk_count()), x=across, y=across),
            "deaths": transient(blank(int, rules.KILLED + 1)),  # by fate
        }

    def rebuild(self, worlds: kit.State) -> None:
        super().rebuild(worlds)
        check_season(worlds, self.days * self.day_steps)
        for fate in (STARVED, EATEN, rules.KILLED):
            worlds["deaths"][:, fate] = (worlds["birds"]["fate"] == fate).sum(axis=1)

    def body_senses(self) -> tuple[str, ...]:
        return SENSES

    def info(self) -> kit.Fields:
        own = {"reserves": 0, "starved": False, "eaten": False}
        return {**super().info(), **own, "flock_starved": 0, "flock_eaten": 0}

    def policies(self) -> Mapping[str, kit.Policy]:
        return {
            "reference": RiskTaker(),
            "bold": RiskTaker(wary=False),
            "timid": RiskTaker(bold_below=0),
        }

    def picture(self, world: Row) -> np.ndarray:
        from ecoenvs.envs.bird_world.render import draw_flock

        return draw_flock(self, world)
