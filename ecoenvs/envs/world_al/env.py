"""World AL's parameters, state, rules and policies, put together as a model."""

from collections.abc import Mapping
from typing import Annotated, Any, Self

import numpy as np
from pydantic import Field, model_validator

from ecoenvs import kit
from ecoenvs.envs.world_al import rules
from ecoenvs.envs.world_al.land import BARE, CORPSE, DIRECTIONS, NOBODY, PLANT, WALL
from ecoenvs.envs.world_al.policies import Erl, Grazer
from ecoenvs.kit import LONGEST_TIME, Row, blank, bounded, is_users, transient
from ecoenvs.world.model import followed_by

Amount = Annotated[float, Field(ge=0, le=rules.FULL)]
Store = Annotated[float, Field(gt=0, le=rules.FULL)]
Count = Annotated[int, Field(ge=0, le=1_000_000)]
Reach = Annotated[int, Field(ge=1, le=100)]


class WorldAL(kit.Population):
    """Agents eat, breed and are eaten in a walled field. Energy and health run from 0 to 100.

    Observation: the nearest thing in each direction, then energy, health and being in a tree.
    Actions: north, east, west, south. What a move does depends on what is in the way.
    Reward: the energy eaten.
    Episode: an agent terminates when it dies, and it is truncated at `max_episode_steps`.
    """

    actions = DIRECTIONS
    keys = {"up": 0, "right": 1, "left": 2, "down": 3, "w": 0, "d": 1, "a": 2, "s": 3}  # noqa: RUF012
    breeds = True
    endless = True
    causes_of_death = (*rules.DEATHS, "other")
    unaveraged_info = ("position", "parent", "death", "population")
    migrations = (kit.Added("other_deaths"),)

    max_episode_steps: kit.Steps | None = 5000
    size: Annotated[int, Field(ge=4, le=4000)] = 100
    """The side of the field in cells, with its outer wall."""
    walls: Count = 160
    """Cells of wall within it."""
    trees: Count = 100
    """How many trees there are. One that falls is replaced elsewhere."""
    treefall: kit.Chance = 0.0005
    """The chance that a tree falls in a step."""

    plants: Count = 600
    """How many plants there are at the start."""
    fewest_plants: Count = 50
    """Below this many plants, new ones spring up anywhere."""
    reseeding: kit.Chance = 1.0
    """The chance in a step that one does."""
    seeding: kit.Chance = 0.02
    """The chance that a plant drops a seed in a step."""
    crowding: Annotated[int, Field(ge=0, le=8)] = 1
    """A seed grows only with at most this many plants in the eight cells round it."""
    plant_energy: Amount = 15.0
    """The energy in a plant."""
    corpse_energy: Store = 30.0
    """The energy in a fresh corpse."""
    mouthful: Store = 10.0
    """The energy taken from a corpse in a step."""
    rotting: kit.Chance = 0.005
    """The chance that a corpse rots away in a step."""

    num_agents: Annotated[Count, Field(ge=1)] = 100
    """How many agents there are at the start."""
    max_agents: Count = 400
    """The most agents alive at once. Beyond that, births wait."""
    sight: Reach = 4
    """How many cells an agent sees in each direction."""
    founder_energy: Store = 60.0
    """The energy of each agent at the start."""
    metabolism: Amount = 0.25
    """The energy that an agent burns in a step."""
    breeding_energy: Store = 90.0
    """The energy at which an agent or a carnivore gives birth."""
    birth_cost: Amount = 50.0
    """The energy that a birth takes from an agent."""
    newborn_energy: Store = 40.0
    """The energy of a newborn agent."""
    mating_distance: Annotated[int, Field(ge=0, le=100)] = 3
    """How many rows and columns away a mate may be."""
    healing: Amount = 0.5
    """The health that a body regains in a step."""
    wall_damage: Amount = 10.0
    """The health lost by walking into a wall."""
    agent_damage: Amount = 10.0
    """The health that an agent's blow takes."""

    carnivore_interval: kit.Steps = 200
    """Steps between the arrivals of new carnivores."""
    max_carnivores: Count = 100
    """The most carnivores alive at once."""
    carnivore_sight: Reach = 6
    """How many cells a carnivore sees in each direction."""
    carnivore_pace: kit.Chance = 1.0
    """The chance that a carnivore acts in a step."""
    carnivore_damage: Amount = 25.0
    """The health that a carnivore's bite takes."""
    carnivore_energy: Store = 50.0
    """The energy that a new carnivore has, and that its parent gives up."""
    carnivore_metabolism: Amount = 0.3
    """The energy that a carnivore burns in a step."""

    @model_validator(mode="after")
    def _check(self) -> Self:
        for less, more in (
            ("num_agents", "max_agents"),
            ("birth_cost", "breeding_energy"),
            ("carnivore_energy", "breeding_energy"),
        ):
            if (value := getattr(self, less)) > (limit := getattr(self, more)):
                raise ValueError(f"{less} is {value}, but may be at most {more}, {limit}")
        things = self.walls + self.trees + self.plants + self.num_agents
        if things > (room := (self.size - 2) ** 2):
            raise ValueError(
                f"walls, trees, plants and num_agents come to {things:,}, "
                f"but size {self.size} has {room:,} cells within its wall"
            )
        return self

    def rules(self) -> kit.Rules:
        return kit.Rules(rules.reset, rules.step, rules.observe, rules.describe)

    def driven_rules(self) -> kit.Rules:
        driven = super().driven_rules()
        is_changed = is_users(type(self).rules)
        return followed_by(rules.remove_terminated, driven) if is_changed else driven

    def agent_slots(self) -> int:
        return self.max_agents

    def params(self) -> dict[str, Any]:
        return super().params() | {"fading": 0.5 / max(self.sight - 1, 1)}

    def state(self) -> kit.Fields:
        cells, bodies = self.size**2, self.max_agents + self.max_carnivores
        return {
            "ground": bounded(blank(np.uint8, cells), BARE, CORPSE),
            "occupant": transient(blank(np.int32, cells)),
            "meat": bounded(blank(float, cells), 0, rules.FULL),
            "present": blank(bool, bodies),
            "cell": bounded(blank(np.int64, bodies), 0, cells - 1),
            "born_at": bounded(blank(np.int64, bodies), 0, LONGEST_TIME),
            "fate": bounded(blank(np.int64, bodies), rules.LIVING, rules.OTHER_CAUSE),
            **dict.fromkeys(("energy", "health"), bounded(blank(float, bodies), 0, rules.FULL)),
            "mate_slot": bounded(blank(np.int64, self.max_agents), NOBODY, self.max_agents - 1),
            "deaths": blank(np.int64, len(rules.DEATHS)),
            "other_deaths": 0,
            **dict.fromkeys(("population", "carnivores", "plants"), transient(0)),
        }

    def observation_space(self) -> kit.Box:
        return kit.Box(0, 1, (rules.IN_TREE + 1,), np.float32)

    def info(self) -> kit.Fields:
        counts = dict.fromkeys(("age", "parent", "death", "population"), 0)
        return {"position": blank(np.int64, 2), **counts}

    def policies(self) -> Mapping[str, kit.Policy]:
        return {"reference": Grazer(), "erl": Erl()}

    def rebuild(self, worlds: kit.State) -> None:
        """Check the outer wall, which alone keeps kernels within the arrays, and place bodies."""
        super().rebuild(worlds)
        ground, cell, present = worlds["ground"], worlds["cell"], worlds["present"]
        edge = np.pad(np.zeros((self.size - 2,) * 2, bool), 1, constant_values=True).ravel()
        begun = (worlds["episodes"] > 0) | ~worlds["over"] | worlds["alive"].any(axis=1)
        if (ground[:, edge] != WALL)[begun].any() or edge[cell[begun]].any():
            raise ValueError("its field has lost its wall, or has a body in it")
        if (worlds["born_at"] > worlds["t"][:, None]).any():
            raise ValueError("one of its bodies is born in the future")

        agents, carnivores = np.hsplit(present, [self.max_agents])
        active = worlds["alive"] & ~worlds["terminated"]
        if (active & ~agents).any():
            raise ValueError("one of its living agents has no body")
        agents &= active
        world, body = np.nonzero(present)
        worlds["occupant"][:] = NOBODY
        worlds["occupant"][world, cell[world, body]] = body
        if np.count_nonzero(worlds["occupant"] != NOBODY) < len(body):
            raise ValueError("two of its bodies share a cell")
        worlds["population"][:] = agents.sum(axis=1)
        worlds["carnivores"][:] = carnivores.sum(axis=1)
        worlds["plants"][:] = (ground == PLANT).sum(axis=1)

    def picture(self, world: Row) -> np.ndarray:
        from ecoenvs.envs.world_al.render import draw_field

        return draw_field(self, world)

    def coloured_picture(self, world: Row, colours: np.ndarray) -> np.ndarray:
        from ecoenvs.envs.world_al.render import draw_field

        return draw_field(self, world, colours)
