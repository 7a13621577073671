"""The land's parameters and state, and the care that kernels cannot give it."""

import math
from typing import Annotated, Any, ClassVar, Self

import numpy as np
from numpy.lib.recfunctions import repack_fields
from pydantic import Field, field_validator, model_validator

from ecoenvs.core.jit.kernel import PLAIN_PYTHON
from ecoenvs.core.state import Constant, Fields, State, blank, bounded, record, transient
from ecoenvs.core.storage.logical_state import Stored
from ecoenvs.world.chunks.grid import (
    FARTHEST,
    FIRST_ITEM,
    FRAME,
    MARGIN,
    PATCH,
    PLOT,
    SIDE,
    SIGHTING,
)
from ecoenvs.world.chunks.patches import reindex_all
from ecoenvs.world.climate.catch_up import NEVER
from ecoenvs.world.climate.equations import Hydrology
from ecoenvs.world.items import PLANTS, Items, check_items, edited, item_tables, replayed_ticks
from ecoenvs.world.rain.functions import CompiledRain
from ecoenvs.world.rain.kernels import FAULT, UNSTEADY
from ecoenvs.world.rain.patterns import Choice, Function, OneClimate, Precipitation, Pulse
from ecoenvs.world.rain.tables import rain_tables
from ecoenvs.world.static_items import layout

PATCHES_KEPT = 12  # for each agent, before idle ones are let go
SPARE_SLOTS = 20  # as many as a lone forager comes to hold
MOST_CHANGES = 500  # of rain, within what the land remembers
LATEST = 2**60  # steps: beyond any phase and any run, and well short of overflowing

BETWEEN_EPISODES = (
    "a choice of climates is made as an episode begins, so it does not mix with set_precipitation: "
    'use reset(options={"precipitation": ..., "past_precipitation": []})'
)

# What files hold of each patch in use.
STORED = {
    "patches": ["x", "y", "tick", "regrown"],
    "plots": [name for name in PLOT.names or () if name != "shown"],
}


class Landscape(Hydrology):
    """Everything that decides what the land is like."""

    kept_whole: ClassVar[bool] = False
    """True for a torus with a long memory of its own, all of which is simulated at every tick."""

    climate: bool = True
    """Whether rain falls. If not, there is no water and nothing grows: all items are laid once."""
    precipitation: Precipitation = Pulse()
    """The rain, from 0 to 1: a number, a pattern, an array, a record, a function, or a
    choice of those for each episode."""
    size: Annotated[int, Field(ge=3, le=FARTHEST)] | None = None
    """The side of a torus, in cells. With None the land has no end."""
    items: Items = PLANTS
    """The types of plant and laid item. A table edits the standard ones; a list replaces them."""
    proposals: Annotated[float, Field(gt=0, le=10_000)] = 25.0
    """The sampler's proposals for each cell, in laying items that interact."""
    past_precipitation: tuple[OneClimate, ...] = ()
    """Set by `set_precipitation`: earlier rain that the land still remembers, the oldest first."""

    @field_validator("items", mode="before")
    @classmethod
    def _edit_standard_items(cls, given: Any) -> Any:
        return edited(cls.model_fields["items"].default, given)

    @model_validator(mode="after")
    def _check_items(self) -> Self:
        check_items(self.items, self.tick_steps)
        if self.past_precipitation and isinstance(self.precipitation, Choice):
            raise ValueError(BETWEEN_EPISODES)
        if not self.climate:
            if grown := [item.name for item in self.items if not item.laid]:
                raise ValueError(f"{grown} cannot grow with climate off: lay them, or turn it on")
            if self.precipitation != Pulse():
                raise ValueError("precipitation does nothing with climate off: set climate to true")
        return self

    def legend(self) -> tuple[str, ...]:
        """The name of each code that a cell can hold."""
        return ("ground", "water", *(item.name for item in self.items))

    def horizon(self) -> int:
        """How many ticks ago the oldest thing that matters to a patch can have happened."""
        return replayed_ticks(self.items, self.tick_steps)["horizon"]

    def land_params(self, agents: int, patches_per_step: int) -> Fields:
        return {
            **{name: getattr(self, name) for name in Hydrology.model_fields},
            **rain_tables(self.past_precipitation, self.precipitation),
            **item_tables(self.items, self.tick_steps),
            "size": self.size or 0,
            "across": math.isqrt(self.patches_in_all()) * self.kept_whole,
            "soil_memory": self.soil_memory(),
            **replayed_ticks(self.items, self.tick_steps),
            "first_body": FIRST_ITEM + len(self.items),
            "patches_kept": PATCHES_KEPT * agents,
            "patches_per_step": patches_per_step,
            "patches_in_all": self.patches_in_all(),
        }

    def patches_in_all(self) -> int:
        return min(math.ceil(self.size / SIDE) ** 2, FARTHEST) if self.size else FARTHEST

    def land(self, agents: int, patches_per_step: int) -> Fields:
        """One world's land by example, for agents who may newly see so many patches in a step."""
        if PLAIN_PYTHON:
            raise ValueError("the grid's arithmetic must be compiled: unset NUMBA_DISABLE_JIT")
        slots = min(patches_per_step + SPARE_SLOTS, self.patches_in_all())
        slots = self.patches_in_all() if self.kept_whole else slots
        parts: dict[str, Any] = {} if self.climate else {"no_climate": True}
        if not self.climate or any(item.laid for item in self.items):
            laid = layout.layout_fields(self.items, self.size, self.proposals, self.climate, agents)
            parts["layout"] = transient(laid)
        return {
            "params": Constant(self.land_params(agents, patches_per_step)),
            "key": np.uint64(0),
            "clock": bounded(0, 0, LATEST),
            "tick": transient(0),
            "next_tick_at": transient(0),
            "steady_rain": transient(UNSTEADY),  # until then, where that is known
            "uniform": False,
            "climate": bounded(0, 0, len(self.precipitation.climates()) - 1),
            "fault": transient(blank(FAULT)),
            "era_ends": bounded(blank(np.int64, len(self.past_precipitation)), NEVER, LATEST),
            "soil_history": blank(record(soil=np.float32, rain=np.float32), self.horizon() + 1),
            # Files hold only what is in use of these pools: see `export_land`.
            "patches": transient(blank(PATCH, slots)),
            "plots": transient(blank(PLOT, slots)),
            "directory": transient(blank(np.int32, directory_size(slots))),
            "sightings": transient(blank(SIGHTING, 4 if agents == 1 else 0)),
            "free": transient(0),
            "resident": transient(0),
            **parts,
        }

    def functions(self) -> list[CompiledRain]:
        """The user's rain functions, which are the only part of the land that can fail."""
        eras = (*self.past_precipitation, self.precipitation)
        return [
            part.function for era in eras for part in era.factors() if isinstance(part, Function)
        ]

    def raise_any_fault(self, lands: State) -> None:
        """Report the first place where a rain function gave something that is not rain."""
        faults = lands["fault"][lands["fault"]["happened"]]
        lands["fault"]["happened"] = False
        for fault in faults[:1]:
            culprit = next(one for one in self.functions() if one.address == fault["address"])
            culprit.raise_fault(*(int(fault[axis]) for axis in "txy"))

    def care_for_land(self, lands: State) -> None:
        self.raise_any_fault(lands)
        if "layout" in lands:
            layout.care_for_layout(lands["layout"])
        wanted = int((lands["resident"] + lands["params.patches_per_step"]).max())
        if wanted > lands["patches"].shape[1]:
            resize_pool(lands, min(math.ceil(1.5 * wanted), self.patches_in_all()))

    def memory_steps(self) -> int:
        """How long ago rain can have fallen and still affect the land."""
        return (self.horizon() + self.soil_memory() + 3) * self.tick_steps

    def with_precipitation(self, lands: State, precipitation: Any) -> Self:
        """Change the rain from the next step on, and return the parameters that say so."""
        if isinstance(self.precipitation, Choice):
            raise ValueError(BETWEEN_EPISODES)
        ends = np.column_stack([lands["era_ends"], lands["clock"] + 1])
        remembered = (ends > lands["clock"][:, None] - self.memory_steps()).any(axis=0)
        first = max(int(remembered.argmax()) - 1, 0)  # whose end is the next one's start
        past = (*self.past_precipitation, self.precipitation)[first:]
        if len(past) > MOST_CHANGES:
            raise ValueError(
                f"the rain may change {MOST_CHANGES} times in the {self.memory_steps():,} steps "
                "that the land remembers; for more, give an array or a function"
            )
        changed = self.replace(precipitation=precipitation, past_precipitation=past)
        tables = State(rain_tables(past, changed.precipitation), lands.rows)
        for name, array in tables.arrays():
            lands.replace(f"params.{name}", array)
        lands.replace("era_ends", ends[:, first:])
        lands["steady_rain"][:] = UNSTEADY
        lands["uniform"][:] &= not changed.precipitation.varies_in_space()
        return changed

    def export_land(self, lands: State) -> dict[str, np.ndarray]:
        """What the pools hold: only the patches in use, world after world."""
        used = lands["patches"]["used"]
        arrays = layout.export_layout(lands["layout"]) if "layout" in lands else {}
        for pool, names in STORED.items():
            arrays[f"land.{pool}"] = repack_fields(lands[pool][used][names])
        return arrays | {"land.patch_counts": used.sum(axis=1)}

    def unpack_land(self, lands: State, stored: Stored) -> None:
        """Take back what `export_land` gave, once the clock is set, and derive the rest."""
        lands["tick"][:] = lands["clock"] // self.tick_steps
        lands["next_tick_at"][:] = (lands["tick"] + 1) * self.tick_steps
        lands["steady_rain"][:] = UNSTEADY
        eras = len(self.past_precipitation) + lands["climate"]
        lands["uniform"][:] &= lands["params.uniform"][0, eras]
        most = {"": (0, self.patches_in_all())}
        counts = stored.take("land.patch_counts", blank(np.int64, lands.rows), most)
        if counts.sum() != stored.length("land.plots"):
            raise ValueError("its patches are not all there")
        wanted = int((counts + lands["params.patches_per_step"]).max())
        resize_pool(lands, min(max(wanted, lands["patches"].shape[1]), self.patches_in_all()))
        used = np.arange(lands["patches"].shape[1]) < counts[:, None]

        places = (0, (self.size - 1) // SIDE) if self.size else (-FARTHEST, FARTHEST)
        codes = 0, len(self.legend()) - 1
        ranges = {
            "patches": {"x": places, "y": places, "tick": (NEVER, lands["tick"].repeat(counts))},
            "plots": {"cell": codes, "laid": codes},
        }
        for pool, names in STORED.items():
            like = blank(repack_fields(lands[pool].dtype[names]), counts.sum())
            kept = stored.take(f"land.{pool}", like, ranges[pool])
            for name in names:
                lands[pool][name][used] = kept[name]
        lands["patches"]["used"] = used
        self.check_places(lands["patches"])
        frames = lands["plots"]["cell"][used].reshape(-1, FRAME, FRAME)
        own_cells = frames[:, MARGIN:-MARGIN, MARGIN:-MARGIN].reshape(-1, SIDE * SIDE)
        lands["plots"]["shown"][used, : SIDE * SIDE] = own_cells
        if "layout" in lands:
            layout.unpack_layout(lands["layout"], stored)
        reindex_all(lands.row(), lands.rows)

    def check_places(self, patches: np.ndarray) -> None:
        """No place has two patches. A torus kept whole has them all, in order, or none as yet."""
        worlds, slots = np.nonzero(patches["used"])
        x, y = patches["x"][worlds, slots], patches["y"][worlds, slots]
        if len(np.unique(np.column_stack([worlds, x, y]), axis=0)) < len(worlds):
            raise ValueError("two of its patches lie in one place")
        is_in_order = (y * math.isqrt(self.patches_in_all()) + x == slots).all()
        if self.kept_whole and not (is_in_order and patches["used"][np.unique(worlds)].all()):
            raise ValueError("its patches do not make up its torus")


def directory_size(slots: int) -> int:
    return 1 << (2 * slots).bit_length()


def resize_pool(lands: State, slots: int) -> None:
    if slots != lands["patches"].shape[1]:
        in_use = np.flatnonzero(lands["patches"]["used"].any(axis=0))
        lands.resize("plots", slots, keep=in_use.max(initial=-1) + 1)
        lands.resize("patches", slots)
        lands.resize("directory", directory_size(slots))
    reindex_all(lands.row(), lands.rows)
