"""What every model that lives on the grid has in common."""

import math
from collections.abc import Mapping
from typing import Annotated, Any, ClassVar, Literal, Self

import numpy as np
from gymnasium import spaces
from pydantic import Field, ValidationError, field_validator, model_validator

from ecoenvs.core.jit.errors import is_users
from ecoenvs.core.jit.kernel import Kernel, bind, kernel, large_kernel, unbound
from ecoenvs.core.jit.lowering import row_at
from ecoenvs.core.model import Model, Rules, Summary
from ecoenvs.core.random import LAND, mix, uniform
from ecoenvs.core.state import Fields, Row, Shared, State, blank, bounded
from ecoenvs.core.storage.logical_state import Added, Migration, Renamed, Stored
from ecoenvs.world.agents.bodies import MOVE_KEYS, MOVES, STAY, look_round
from ecoenvs.world.agents.image import STROKE
from ecoenvs.world.agents.overview import WEATHER, mask_blocked_moves, summarise_land
from ecoenvs.world.agents.senses import (
    FARTHEST_SIGHT,
    ObservationKind,
    direction_weights,
    grid_space,
)
from ecoenvs.world.changing_items import ChangingItems, update_all_params, with_changes
from ecoenvs.world.chunks import patches
from ecoenvs.world.chunks.grid import FARTHEST, FIRST_ITEM, SIDE
from ecoenvs.world.items import colour_of
from ecoenvs.world.rain.functions import CompiledRain, notes_a_function, put_functions_back
from ecoenvs.world.rain.kernels import choose_climate
from ecoenvs.world.rain.patterns import Choice, Pattern
from ecoenvs.world.rain.tables import has_own_calendar
from ecoenvs.world.region import Region, survey

ViewRadius = Annotated[int, Field(ge=1, le=FARTHEST_SIGHT)]
rule = tidy_up = describe = unbound

GROUND_COLOUR, WATER_COLOUR = (196, 178, 128), (48, 118, 200)


@kernel
def open_land(world: Row) -> None:
    """Begin an episode's landscape, in its climate, at the chosen or a random phase of the rain."""
    params, land = world.params, world.land
    choose_climate(land, world.seed, world.episodes - 1)
    first, spread = params.first_step, params.random_steps
    if len(params.climate_phases):
        first, spread = params.climate_phases[land.climate]
    patches.begin_land(land, mix(world.key, LAND), first + int(uniform(world.rng) * spread))


@kernel
def describe_with_climate(world: Row, agent: int, info: Row) -> None:
    describe(world, agent, info)
    info.climate = world.land.climate


@kernel
def land_needs_care(world: Row) -> bool:
    """A grid model's `Rules.needs_care`: whether the land is short of room or its rain failed."""
    return patches.needs_care(world.land)


@kernel
def with_tidying(world: Row) -> None:
    rule(world)
    tidy_up(world)


def followed_by(tidy_up: Kernel, rules: Rules) -> Rules:
    """The same rules, with `tidy_up` after each reset and step."""
    reset, step = (bind(with_tidying, rule=one, tidy_up=tidy_up) for one in rules[:2])
    return rules._replace(reset=reset, step=step)


@kernel
def look_round_all(world: Row) -> None:
    for agent in range(len(world.alive)):
        if world.alive[agent]:
            look_round(world, agent)


@large_kernel
def check_views(
    lands: Row, xs: np.ndarray, ys: np.ndarray, radius: int, seeing: np.ndarray, dying: np.ndarray
) -> None:
    """Refuse a land that lacks part of a body's view, and bring each view up to the present."""
    side = 2 * radius + 1
    for index in range(len(xs)):
        land = row_at(lands, index)
        for body in range(xs.shape[1]):
            west, north = xs[index, body] - radius, ys[index, body] - radius
            if seeing[index, body] and not patches.has_square(land, west, north, side):
                raise ValueError("it lacks the land round an agent")
            if seeing[index, body] and not dying[index, body]:
                patches.catch_up_area(land, west, north, side, side)


class GridModel(Model, ChangingItems):
    """A model whose world has `land`, and an `x` and a `y` for each agent."""

    actions: ClassVar[tuple[str, ...]] = MOVES
    keys = MOVE_KEYS
    idle_action: ClassVar[int | None] = STAY
    endless = True
    migrations: ClassVar[tuple[Migration, ...]] = (
        Renamed("land.diary", "land.soil_history"),
        Added("land.climate"),
    )
    unaveraged_info: ClassVar[tuple[str, ...]] = ("position", "rain")
    body_colours: ClassVar[Mapping[str, tuple[int, int, int]]] = {}
    """The kinds of body that agents can see, whose symbols follow those of the items."""
    has_inventory: ClassVar[bool] = False

    observation: ObservationKind = "flat"
    """The view's form: flat, planes of 0 and 1, symbols, rgb pixels, an image that shows the
    bodily senses too, or sums by direction."""
    view_radius: ViewRadius = 5
    """How many cells an agent sees each way."""
    phase: Annotated[float, Field(ge=0, le=1)] | Literal["random"] | None = None
    """Where in the rain's cycle episodes begin: from 0 to 1, or "random". None is random too,
    except that arrays, records and functions then begin at their start.
    """
    wading: Annotated[float, Field(gt=0, le=1)] = 0.5
    """The chance that a step into water succeeds."""

    @field_validator("phase", mode="wrap")
    @classmethod
    def _check_phase(cls, phase: Any, check: Any) -> Any:
        try:
            return check(phase)
        except ValidationError:
            raise ValueError('it is a number from 0 to 1, "random" or None') from None

    @model_validator(mode="after")
    def _check_grid(self) -> Self:
        if self.size is not None and self.size <= 2 * self.view_radius:
            side = 2 * self.view_radius + 1
            raise ValueError(f"size must be at least the view's {side} cells, not {self.size}")
        if self.phase and not (self.precipitation.cycle() or self.past_precipitation):
            raise ValueError(f"phase is {self.phase}, but this precipitation has no cycle")
        for item in self.items:
            if (item.requires or item.costs) and not self.has_inventory:
                raise ValueError(f"{item.name} requires or costs items, but agents here carry none")
        if len(set(self.palette())) < len(self.palette()):
            colours = dict(zip(self.symbols(), self.palette(), strict=True))
            raise ValueError(f"each symbol needs a colour of its own: {colours}")
        return self

    def symbols(self) -> tuple[str, ...]:
        """The name of each value in a view."""
        return (*self.legend(), *self.body_colours)

    def palette(self) -> list[tuple[int, ...]]:
        items = [colour_of(item, index) for index, item in enumerate(self.items)]
        return [GROUND_COLOUR, WATER_COLOUR, *items, *self.body_colours.values()]

    def body_senses(self) -> tuple[str, ...]:
        """The name of each value, all in [0, 1], that an agent senses besides its view."""
        raise NotImplementedError

    def observation_space(self) -> spaces.Space:
        sizes = len(self.symbols()), len(self.body_senses())
        return grid_space(self.observation, self.view_radius, *sizes)

    def by_symbol(self, field: str, for_bodies: Any) -> np.ndarray:
        """One property of the items, as an array that a symbol can index."""
        values = [getattr(item, field) for item in self.items]
        bodies = [for_bodies] * (len(self.symbols()) - len(self.legend()))
        return np.array([0] * FIRST_ITEM + values + bodies, type(for_bodies))

    def starts(self, rain: Pattern) -> tuple[int, int]:
        """The earliest step of some rain at which an episode begins, and how far they spread."""
        usual: Literal[0, "random"] = 0 if has_own_calendar(rain) else "random"
        phase = usual if self.phase is None else self.phase
        return (0, rain.cycle()) if phase == "random" else (round(phase * rain.cycle()), 0)

    def chooses_climate(self) -> bool:
        return isinstance(self.precipitation, Choice)

    def params(self) -> dict[str, Any]:
        first_step, random_steps = self.starts(self.precipitation)
        climates = self.precipitation.climates() if self.chooses_climate() else ()
        phases = np.array([self.starts(one) for one in climates], np.int64).reshape(-1, 2)
        summarised = list(map(self.symbols().index, self.summarised_symbols()))
        not_own = {*ChangingItems.model_fields, "phase"}
        own = {name: value for name, value in super().params().items() if name not in not_own}
        if self.observation == "directions":
            own["direction_weights"] = Shared(direction_weights(self.view_radius))
        strokes = np.tile(np.array(self.palette(), np.uint8), STROKE // 3)
        if self.items_change():
            own["changes"] = self.change_params()
        return own | {
            "first_step": first_step,
            "random_steps": random_steps,
            "climate_phases": Shared(phases),
            "summarised": Shared(np.array(summarised, np.int64)),
            "gauges": len(self.body_senses()) if self.observation == "image" else 0,
            "palette": np.array(self.palette(), np.uint8),
            "strokes": strokes if self.items_change() else Shared(strokes),
            "worth": self.by_symbol("reward", 0.0),
            "edible": self.by_symbol("edible", False),
            "blocks": self.by_symbol("blocks", True),
        }

    def sensing_radius(self) -> int:
        return self.view_radius

    def patches_per_step(self) -> int:
        """The most patches that a reset or a step can bring within an agent's senses."""
        ragged = bool(self.size and self.size % SIDE)
        across = math.ceil(2 * self.sensing_radius() / SIDE) + 1 + ragged
        return across**2 * self.agent_slots()

    def state(self) -> Fields:
        """The land and the agents' places, with room for each to move and jump in one step."""
        slots = self.agent_slots()
        return {"land": self.land(slots, 2 * self.patches_per_step()), **self.places(slots)}

    def places(self, bodies: int) -> Fields:
        edges = (0, self.size - 1) if self.size else (-FARTHEST, FARTHEST)
        return {axis: bounded(blank(np.int64, bodies), *edges) for axis in "xy"}

    def has_users_rules(self) -> bool:
        return is_users(type(self).rules)

    def tidy_up(self) -> Kernel:
        """What follows a user's reset or step, which may have moved or terminated any agent."""
        return look_round_all

    def driven_state(self) -> Fields:
        changes = {"changes": self.change_state()} if self.items_change() else {}
        return {**super().driven_state(), **changes}

    def driven_info(self) -> Fields:
        return {**super().driven_info(), **dict.fromkeys(self.climate_info(), 0)}

    def climate_info(self) -> list[str]:
        changes = ["hidden_state", "changes"] * self.items_change()
        return ["climate"] * self.chooses_climate() + changes

    def driven_rules(self) -> Rules:
        rules = super().driven_rules()
        if self.chooses_climate():
            rules = rules._replace(describe=bind(describe_with_climate, describe=rules.describe))
        rules = with_changes(rules) if self.items_change() else rules
        return followed_by(self.tidy_up(), rules) if self.has_users_rules() else rules

    def unaveraged(self) -> tuple[str, ...]:
        return (*super().unaveraged(), *self.climate_info())

    def can_mask(self) -> bool:
        """A user's rules may make use of any action, and sums by direction hide single cells."""
        return not self.has_users_rules() and self.observation != "directions"

    def mask_actions(self) -> Kernel | None:
        return (
            mask_blocked_moves if self.can_mask() and self.actions[: len(MOVES)] == MOVES else None
        )

    def summarised_symbols(self) -> tuple[str, ...]:
        return self.symbols()[1:]

    def summary(self) -> Summary:
        shares = (f"share of {name}" for name in self.summarised_symbols())
        return Summary((*WEATHER, *shares), summarise_land)

    def region(self, world: Row, x: int, y: int, width: int, height: int) -> Region:
        return survey(self, world.land, x, y, width, height)

    def with_other_rain(self, worlds: State, precipitation: Any) -> Self:
        """Change the rain of running worlds. Later episodes take their phase from its cycle."""
        changed = self.with_precipitation(worlds["land"], precipitation)
        for name in ("first_step", "random_steps"):
            worlds["params"][name][:] = changed.params()[name]
        return changed

    def trait_ranges(self) -> dict[str, tuple[int, int]]:
        return {"first_step": (0, 2**53), "random_steps": (0, 2**53), "palette": (0, 255)}

    def care(self, worlds: State) -> None:
        self.care_for_land(worlds["land"])

    @classmethod
    def with_functions(cls, keywords: dict[str, Any], functions: dict[str, Any]) -> dict[str, Any]:
        given = functions.pop("precipitation", [])
        given = given if isinstance(given, list) else [given]
        if given and not notes_a_function(keywords):
            raise ValueError("its rain is in the file; to change it, call set_precipitation after")
        rains = [CompiledRain(one) for one in given]
        return put_functions_back(super().with_functions(keywords, functions), rains)

    def export(self, worlds: State) -> dict[str, np.ndarray]:
        return super().export(worlds) | self.export_land(worlds["land"])

    def unpack(self, worlds: State, stored: Stored) -> None:
        super().unpack(worlds, stored)
        self.unpack_land(worlds["land"], stored)

    def rebuild(self, worlds: State) -> None:
        super().rebuild(worlds)
        if self.items_change():
            update_all_params(worlds.row(), have_begun(worlds))
        seeing = self.bodies_on_land(worlds)
        dying = np.zeros_like(seeing)
        dying[:, : self.agent_slots()] = worlds["terminated"]
        check_views(worlds["land"].row(), worlds["x"], worlds["y"], self.view_radius, seeing, dying)
        self.care_for_land(worlds["land"])

    def bodies_on_land(self, worlds: State) -> np.ndarray:
        """By world and body, those whose surroundings a step or an observation may read."""
        return worlds["alive"] | ((self.agent_slots() == 1) & have_begun(worlds)[:, None])


def have_begun(worlds: State) -> np.ndarray:
    """Which worlds have been reset, and so have land."""
    return (worlds["episodes"] > 0) | ~worlds["over"] | (worlds["land.resident"] > 0)
