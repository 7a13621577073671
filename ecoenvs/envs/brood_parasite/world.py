"""BroodParasiteWorld-v0: can hosts guard their nests and still feed them, with parasites about?

The problem of BroodParasite-v0, with the parasites as agents. Hosts nest by the water, and every
egg and chick takes food that they must leave the nest to find. That is when a parasite can lay
unseen. In a drought food is scarce and farther off; when the rains return, lakes flood the nests.
"""

from collections.abc import Mapping
from typing import Annotated, Any, Literal, Self

import numpy as np
from pydantic import Field, model_validator

from ecoenvs import kit
from ecoenvs.envs import breeder, host
from ecoenvs.envs.breeder import ACCEPT, ACTIONS, DESERT, EJECT, IMPRINT, LAY, Breeder
from ecoenvs.envs.brood_parasite import nest as nesting
from ecoenvs.envs.brood_parasite import world_rules as rules
from ecoenvs.envs.brood_parasite.nest import HOST, PARASITE, Nesting
from ecoenvs.envs.brood_parasite.shaping import potential
from ecoenvs.envs.brood_parasite.world_rules import NO_SITE
from ecoenvs.envs.habitat.env import Habitat, Radius
from ecoenvs.kit import Row, blank, bounded, land_needs_care, observer
from ecoenvs.world.agents.bodies import MOVE_KEYS, MOVES
from ecoenvs.world.agents.crowd import see_others
from ecoenvs.world.model import have_begun

FEMALES_PER_PARASITE = 4

Food = Annotated[int, Field(ge=0, le=1_000_000)]


class BroodParasiteWorld(kit.Shaped, Habitat, Nesting):
    """Hosts build, guard and feed nests by the water, and parasites lay in them.

    Observation: the view, then her nest and the way to it, the young that she judges, and her food.
    Actions: five moves, lay, and at her nest accept, imprint, eject or desert.
    Reward: her own young fledged, whoever raised them.
    Episode: nobody dies, and it is truncated at `max_episode_steps`.
    """

    actions = (*MOVES, *ACTIONS)
    keys = MOVE_KEYS | {"l": LAY, "space": ACCEPT, "i": IMPRINT, "e": EJECT, "x": DESERT}
    body_colours = {  # noqa: RUF012
        "host": (236, 124, 48),
        "parasite": (116, 132, 164),
        "new_nest": (214, 178, 104),
        "nest": (134, 96, 56),
    }

    max_episode_steps: kit.Steps | None = 4000
    num_parasites: Annotated[int, Field(ge=0)] | None = None
    """How many of `num_agents` are parasites. By default a quarter, rounded down."""
    first: Literal["host", "parasite"] = "host"
    """The species in the first slots, and so the one that a single user plays."""
    mimicry: kit.Chance = 0.8
    chick_mimicry: kit.Chance = 0.8
    crop: Annotated[int, Field(ge=1, le=1_000_000)] = 2
    """How much food a bird can carry. Any edible item is one unit."""
    egg_food: Food = 1
    """The units of food that it takes to lay once."""
    chick_food: Food = 3
    """The units of food that a brood must be brought for each chick that is to fledge."""
    laying_steps: kit.Steps = 25
    """The fewest steps between a host's eggs."""
    parasite_laying_steps: kit.Steps = 200
    """The fewest steps between a parasite's attempts."""
    incubation_steps: kit.Steps = 60
    """Steps from a full clutch until it can hatch."""
    nestling_steps: kit.Steps = 150
    """Steps from hatching until the chicks can fledge."""
    shore: Radius = 3
    """A host can build only within this many cells of water."""
    vigilance: Radius = 2
    """A parasite that lays within this many cells of any host is caught."""

    @model_validator(mode="after")
    def _check_birds(self) -> Self:
        least, most = (0, self.num_agents - 1) if self.first == "host" else (1, self.num_agents)
        if not least <= self.parasite_count() <= most:
            raise ValueError(
                f"num_parasites = {self.parasite_count()} must be from {least} to {most}, "
                f"with num_agents = {self.num_agents} and first = {self.first!r}"
            )
        if self.egg_food > self.crop:
            raise ValueError(f"egg_food = {self.egg_food} must fit in crop = {self.crop}")
        return self

    def parasite_count(self) -> int:
        given = self.num_parasites
        return self.num_agents // FEMALES_PER_PARASITE if given is None else given

    def host_count(self) -> int:
        return self.num_agents - self.parasite_count()

    def body_slots(self) -> int:
        return self.num_agents + self.host_count()

    def species(self) -> tuple[str, ...]:
        return ("host", "parasite")

    def founder_species(self) -> list[int]:
        hosts, parasites = [HOST] * self.host_count(), [PARASITE] * self.parasite_count()
        return hosts + parasites if self.first == "host" else parasites + hosts

    def params(self) -> dict[str, Any]:
        return {k: v for k, v in super().params().items() if k != "num_parasites"}

    def potential(self) -> kit.Kernel:
        return potential

    def rules(self) -> kit.Rules:
        observe = observer(self.observation, rules.feel, see_others)
        return kit.Rules(rules.reset, rules.step, observe, rules.describe, land_needs_care)

    def tidy_up(self) -> kit.Kernel:
        return rules.abandon_orphans

    def state(self) -> kit.Fields:
        site = {
            **nesting.nested("nest", nesting.nest_ranges(self.num_agents)),
            **nesting.host_ranges(self.num_agents, self.clutch),
            "provisions": (0, (self.brood_limit or self.clutch) * self.chick_food),
        }
        return {
            **super().state(),
            "females": bounded(blank(rules.FEMALE, self.num_agents), crop=(0, self.crop)),
            "sites": bounded(blank(rules.SITE, self.host_count()), **site),
        }

    def rebuild(self, worlds: kit.State) -> None:
        super().rebuild(worlds)
        begun = have_begun(worlds)
        species = np.array(self.founder_species())
        sites = np.where(species == HOST, np.cumsum(species == HOST) - 1, NO_SITE)
        if ((worlds["species"] != species) | (worlds["females"]["site"] != sites))[begun].any():
            raise ValueError("one of its females has another's species or nest site")
        nests = worlds["sites"]["nest"]
        if (nests["turn"] > nests["count"]).any():
            raise ValueError("one of its hosts is judging an egg or chick that is not there")

    def body_senses(self) -> tuple[str, ...]:
        return breeder.SENSES

    def info(self) -> kit.Fields:
        return {**super().info(), **dict.fromkeys(rules.TALLIES, 0)}

    def policies(self) -> Mapping[str, kit.Policy]:
        reference = Breeder(**dict(host.strategies(self)["reference"]))
        return {
            "reference": reference,
            "accept-all": reference.replace(eggs="accept", chicks="accept"),
            "brazen": reference.replace(stealthy=False),
        }

    def picture(self, world: Row) -> np.ndarray:
        from ecoenvs.envs.brood_parasite.render import draw_breeders

        return draw_breeders(self, world)
