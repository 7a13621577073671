"""BroodParasiteWorld-v0: can hosts guard their nests and still feed them, with parasites about?

The problem of `brood_parasite`, with the parasites as agents. Hosts nest by the water, and every
egg and chick takes food that they must leave the nest to find. That is when a parasite can lay
unseen. In a drought food is scarce and farther off; when the rains return, lakes flood the nests.
"""

from collections.abc import Mapping
from typing import Annotated, Any, Literal, Self

import numpy as np
from pydantic import Field, model_validator

from ecoenvs import kit
from ecoenvs.envs import breeder, host
from ecoenvs.envs.breeder import HOMING, Breeder
from ecoenvs.envs.brood_parasite.nest import (
    CHICK,
    EGG,
    LAYING,
    NOT_LEARNED,
    Nesting,
    build,
    draw_looks,
    forget,
    form,
    host_ranges,
    mimic,
    mismatch,
    nest_ranges,
    nested,
)
from ecoenvs.envs.brood_parasite.nest_sites import (
    ACCEPT,
    ACTIONS,
    DESERT,
    EJECT,
    FEMALE,
    IMPRINT,
    LAY,
    NO_SITE,
    SITE,
    TALLIES,
    abandon,
    flood_nests,
    has_egg,
    has_nest,
    host_acts,
    is_home,
    nest_body,
    parasite_lays,
    tend,
)
from ecoenvs.envs.habitat.env import (
    Habitat,
    Radius,
    describe_place,
    move_all,
    open_habitat,
    release,
    way_to,
)
from ecoenvs.kit import (
    Row,
    blank,
    bounded,
    eat,
    humidity_at,
    kernel,
    land_needs_care,
    large_kernel,
    observer,
)
from ecoenvs.world.agents.bodies import MOVE_KEYS, MOVES
from ecoenvs.world.agents.crowd import is_active, remove_terminated, see_others
from ecoenvs.world.chunks.torus import advance_land
from ecoenvs.world.model import have_begun

HOST, PARASITE = 0, 1
FEMALES_PER_PARASITE = 4

Food = Annotated[int, Field(ge=0, le=1_000_000)]


@large_kernel
def reset(world: Row) -> None:
    params, sites = world.params, 0
    open_habitat(world)
    for agent, female in enumerate(world.females):
        is_host = world.species[agent] == HOST
        release(world, agent, params.host_symbol if is_host else params.parasite_symbol)
        female.crop = female.rests = female.laid = female.fledged = female.lost = female.caught = 0
        female.own_ejected = female.foreign_ejected = female.foreign_fledged = female.flooded = 0
        female.site = sites if is_host else NO_SITE
        if is_host:
            site, sites = world.sites[sites], sites + 1
            build(site.nest, agent)
            draw_looks(site.own, agent, world.rng)
            mimic(site.foreign, agent, site.own, params, world.rng)
            forget(site.templates[EGG])
            forget(site.templates[CHICK])
            site.seen = site.nests = site.laid = site.due = site.provisions = site.looked = 0


@large_kernel
def step(world: Row) -> None:
    """Those who lay do so in the step's random order, and hosts judge what they last saw."""
    females = world.females
    move_all(world)
    for agent, female in enumerate(females):
        if female.crop < world.params.crop and is_active(world, agent):
            female.crop += eat(world, agent) > 0
    for species in (HOST, PARASITE):
        for agent in world.turn:
            if agent < len(females) and world.species[agent] == species and is_active(world, agent):
                if species == HOST and world.action[agent] >= LAY:
                    host_acts(world, agent, world.action[agent])
                elif world.action[agent] == LAY:
                    parasite_lays(world, agent)
    for agent in range(len(females)):
        if is_home(world, agent) and is_active(world, agent):
            tend(world, agent)
    if advance_land(world):
        flood_nests(world)


@large_kernel
def tidy_marsh(world: Row) -> None:
    """A host's brood dies with her."""
    remove_terminated(world)
    for agent in range(len(world.females)):
        if has_nest(world, agent) and not is_active(world, agent):
            abandon(world, agent)


@kernel
def feel_nest(world: Row, agent: int, body: np.ndarray) -> None:
    """She knows the way to her nest and how far on it is, but sees into it only from beside it."""
    params, site = world.params, world.sites[world.females[agent].site]
    nest, at = site.nest, nest_body(world, agent)
    dx, dy = way_to(world, agent, world.x[at], world.y[at])
    body[breeder.NEST_EAST] = min(max(0.5 + dx / (2 * HOMING), 0.0), 1.0)
    body[breeder.NEST_SOUTH] = min(max(0.5 + dy / (2 * HOMING), 0.0), 1.0)
    body[nest.stage] = 1.0
    body[breeder.DUE] = nest.stage != LAYING and world.t > site.due
    body[breeder.FED] = site.provisions / max(params.brood_limit * params.chick_food, 1)
    if nest.turn < nest.count and is_home(world, agent):
        template = site.templates[form(nest)]
        body[breeder.JUDGING], body[host.FIRST] = 1.0, nest.met == 0
        body[host.LOOK] = 0.5 + 0.5 * site.seen
        body[host.IMPRINTED] = template.learned_at != NOT_LEARNED
        body[host.MISMATCH] = mismatch(template, site.seen)


@kernel
def feel(world: Row, agent: int, body: np.ndarray) -> None:
    for sense in range(breeder.SENSE_COUNT):
        body[sense] = 0.0
    body[breeder.IS_PARASITE] = world.species[agent] == PARASITE
    body[breeder.CROP] = world.females[agent].crop / world.params.crop
    body[breeder.HAS_EGG] = has_egg(world, agent)
    body[breeder.HUMIDITY] = humidity_at(world, agent)
    body[breeder.NEST_EAST] = body[breeder.NEST_SOUTH] = 0.5
    if has_nest(world, agent):
        feel_nest(world, agent, body)


@kernel
def describe(world: Row, agent: int, info: Row) -> None:
    female = world.females[agent]
    describe_place(world, agent, info)
    info.laid, info.fledged, info.lost = female.laid, female.fledged, female.lost
    info.own_ejected, info.foreign_ejected = female.own_ejected, female.foreign_ejected
    info.foreign_fledged = female.foreign_fledged
    info.flooded, info.caught = female.flooded, female.caught


class BroodParasiteWorld(Habitat, Nesting):
    """Each female's reward is her own young fledged, whoever raised them."""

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
    """What it takes to lay once."""
    chick_food: Food = 3
    """What a brood must be brought for each chick that is to fledge."""
    laying_steps: kit.Steps = 25
    """The least time between a host's eggs."""
    parasite_laying_steps: kit.Steps = 200
    """The least time between a parasite's attempts."""
    incubation_steps: kit.Steps = 60
    nestling_steps: kit.Steps = 150
    shore: Radius = 3
    """A host can build only this near to water."""
    vigilance: Radius = 2
    """A parasite that lays this near to any host is caught."""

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

    def action_names(self) -> tuple[str, ...]:
        return (*MOVES, *ACTIONS)

    def species(self) -> tuple[str, ...]:
        return ("host", "parasite")

    def founder_species(self) -> list[int]:
        hosts, parasites = [HOST] * self.host_count(), [PARASITE] * self.parasite_count()
        return hosts + parasites if self.first == "host" else parasites + hosts

    def params(self) -> dict[str, Any]:
        return {name: value for name, value in super().params().items() if name != "num_parasites"}

    def rules(self) -> kit.Rules:
        observe = observer(self.observation, feel, see_others)
        return kit.Rules(reset, step, observe, describe, land_needs_care)

    def tidy_up(self) -> kit.Kernel:
        return tidy_marsh

    def state(self) -> kit.Fields:
        site = {
            **nested("nest", nest_ranges(self.num_agents)),
            **host_ranges(self.num_agents, self.clutch),
            "provisions": (0, (self.brood_limit or self.clutch) * self.chick_food),
        }
        return {
            **super().state(),
            "females": bounded(blank(FEMALE, self.num_agents), crop=(0, self.crop)),
            "sites": bounded(blank(SITE, self.host_count()), **site),
        }

    def rebuild(self, worlds: kit.State) -> None:
        super().rebuild(worlds)
        begun, species = have_begun(worlds), np.array(self.founder_species())
        sites = np.where(species == HOST, np.cumsum(species == HOST) - 1, NO_SITE)
        if ((worlds["species"] != species) | (worlds["females"]["site"] != sites))[begun].any():
            raise ValueError("one of its females has another's species or nest site")
        nests = worlds["sites"]["nest"]
        if (nests["turn"] > nests["count"]).any():
            raise ValueError("one of its hosts is judging an egg or chick that is not there")

    def body_senses(self) -> tuple[str, ...]:
        return breeder.SENSES

    def info(self) -> kit.Fields:
        return {**super().info(), **dict.fromkeys(TALLIES, 0)}

    def policies(self) -> Mapping[str, kit.Policy]:
        reference = Breeder(**dict(host.strategies(self)["reference"]))
        return {
            "reference": reference,
            "accept-all": reference.replace(eggs="accept", chicks="accept"),
            "brazen": reference.replace(stealthy=False),
        }

    def picture(self, world: Row) -> np.ndarray:
        from ecoenvs.envs.habitat.render import draw_marsh

        body = np.zeros(breeder.SENSE_COUNT, np.float32)
        feel(world, 0, body)
        return draw_marsh(self, world, float(body[breeder.FED]), bool(body[breeder.JUDGING]))
