"""Item types as data: where each grows, how long it lasts, and what it does to whoever meets it."""

import colorsys
import difflib
import itertools
import math
from collections.abc import Mapping, Sequence
from typing import Annotated, Any, Self

import numpy as np
from pydantic import Field, model_validator

from ecoenvs.core.parameters import Chance, Parameters
from ecoenvs.core.state import Fields, record
from ecoenvs.world.chunks.grid import FIRST_ITEM
from ecoenvs.world.interactions import Interaction, Response, Rings

MOST_ITEMS = 64
MOST_COMPANIONS = 8  # item types that others may name in `near`
LONGEST_LIFE = 4096  # ticks
RECENT_TICKS = 8  # the fewest that are replayed one by one
GENERATIONS_REPLAYED = 6  # of plants that affect one another
BLOCK = 8  # seeds fall on each square of this side at a steady rate
ONE_SEED = 1 << 16  # the fixed-point unit of that rate
MOST_CHANNELS = 256  # of a scent or an appearance
GROWTH = ("humidity", "lake", "elevation", "near", "densest", "lifetime", "wilting", "turnover")

Worth = Annotated[float, Field(ge=-1e9, le=1e9)]
ByState = Annotated[tuple[Worth, ...], Field(min_length=2, max_length=256)]
Byte = Annotated[int, Field(ge=0, le=255)]
Count = Annotated[int, Field(ge=0, le=2**53)]
Channels = Annotated[tuple[Response, ...], Field(max_length=MOST_CHANNELS)]

SPECIES = record(
    seeding=np.int64,
    lifetime=np.int64,
    reach=np.int64,  # the ticks for which one of its seeds can still matter
    germination=np.float32,  # the log of the chance that a seed grows, where the rest are 0
    humidity=np.float32,
    lake=np.float32,
    elevation=np.float32,
    wilting=np.float32,
    near=(np.float32, MOST_COMPANIONS),
)


class Turnover(Parameters):
    """The ranges from which each new species draws. Where there is none, it is like its item."""

    reward: tuple[Worth, Worth] | None = None
    """The least and the most that it can be worth."""
    humidity: tuple[Response, Response] | None = None
    """Of its response to humidity. Its density at a humidity of a half is that of its item."""
    lake: tuple[Response, Response] | None = None
    """Of its response to lakes."""
    elevation: tuple[Response, Response] | None = None
    """Of its response to height."""


class Item(Parameters):
    """A kind of plant, or of thing that is `laid` once and for all.

    Where it is sparse, its density is `exp` of the sum of its intensity and its responses.
    """

    name: Annotated[str, Field(pattern=r"^\w[\w -]{0,39}$")]
    """What the legend, `near` and `rewards` call it."""
    reward: Worth = 1.0
    """The reward for eating one."""
    rewards_by_state: ByState | None = None
    """Its reward in each hidden state of the climate, in the place of `reward`."""
    turnover: Turnover | None = None
    """With this it is a succession of species, each with a new colour, worth and habitat."""
    edible: bool = True
    """Whether an agent can eat it or pick it up."""
    blocks: bool = False
    """Whether it keeps bodies out of its cell."""
    colour: tuple[Byte, Byte, Byte] | None = None
    """Red, green and blue, from 0 to 255. With None, one is chosen."""

    intensity: Response = -4.0
    """The log of its density, in items a cell, where every response is 0."""
    humidity: Response = 0.0
    """Added in proportion to the cell's humidity."""
    lake: Response = 0.0
    """Added in proportion to the share of water in the 9 x 9 round the cell."""
    elevation: Response = 0.0
    """Added for each standard deviation of height."""
    near: dict[str, Response] = {}  # noqa: RUF012
    """Added for each item of the named type in that 9 x 9."""
    densest: Annotated[float, Field(gt=0, le=0.9)] = 0.085
    """The share of cells that it fills where every seed grows."""
    lifetime: Annotated[int, Field(ge=1)] = 400
    """The longest that a plant lives, in steps. Each lives at least half of this."""
    wilting: Chance = 0.0
    """The humidity below which it dies. Each plant's own is within a quarter of this."""

    laid: bool = False
    """True if it is there from the start, whatever the climate, and never dies or comes back."""
    rings: Rings | None = None
    """How a laid item's intensity varies with the distance from the origin."""
    interactions: dict[str, Interaction] = {}  # noqa: RUF012
    """How it attracts or repels each named type of laid item."""

    scent: Channels = ()
    """The scent that it gives off in each step, by channel."""
    appearance: Channels = ()
    """What colour vision sees. By default its `colour`, from 0 to 1."""
    occlusion: Chance = 0.0
    """How much it hides of what is behind it."""
    requires: dict[str, Count] = {}  # noqa: RUF012
    """What an agent's inventory must hold for it to be picked up."""
    costs: dict[str, Count] = {}  # noqa: RUF012
    """What picking it up takes from that inventory."""

    @model_validator(mode="after")
    def _check_origin(self) -> Self:
        for name in GROWTH if self.laid else ("rings", "interactions"):
            if getattr(self, name) != Item.model_fields[name].default:
                needed = "false" if self.laid else "true"
                raise ValueError(f"{self.name} can have `{name}` only with laid = {needed}")
        if self.rewards_by_state and self.turnover:
            raise ValueError(f"{self.name} can have rewards_by_state or a turnover, but not both")
        return self

    def trait_ranges(self) -> list[tuple[float, float]]:
        """Those of its `turnover`, with its own value where that gives none."""
        ranges = dict(self.turnover or Turnover())
        return [ends or (getattr(self, name),) * 2 for name, ends in ranges.items()]

    def possible_rewards(self) -> tuple[float, ...]:
        """All that it can be worth, or the ends of their range."""
        return self.rewards_by_state or self.trait_ranges()[0]

    def life_ticks(self, tick_steps: int) -> int:
        return 0 if self.laid else math.ceil(self.lifetime / tick_steps)


Items = Annotated[tuple[Item, ...], Field(max_length=MOST_ITEMS)]

JELLY_BEAN = Item(
    name="jelly_bean",
    colour=(214, 64, 150),
    intensity=-7.5,
    humidity=0.8,
    lake=36.0,
    near={"tree": 0.1},
    wilting=0.12,
)
BANANA = Item(
    name="banana",
    colour=(250, 214, 50),
    reward=4.0,
    intensity=-13.5,
    humidity=8.0,
    lake=1.0,
    near={"tree": 1.0},
    wilting=0.4,
)
TREE = Item(
    name="tree",
    colour=(30, 96, 52),
    reward=0.0,
    edible=False,
    blocks=True,
    intensity=-7.0,
    humidity=1.5,
    lake=0.5,
    elevation=3.2,
    densest=0.12,
    lifetime=3000,
    wilting=0.1,
)
PLANTS = JELLY_BEAN, BANANA, TREE


def edited(standard: Sequence[Item], given: Any) -> Any:
    """A list replaces the standard items. A table adds to them, alters them or (False) removes."""
    if not isinstance(given, Mapping):
        return given
    items: dict[str, Any] = {item.name: item.model_dump() for item in standard}
    known = list(items)
    for name, changes in given.items():
        if name not in items and (like := difflib.get_close_matches(name, known, 1, 0.8)):
            raise ValueError(f"did you mean {like[0]}? To add {name}, give all the items as a list")
        if changes is False and name in items:
            del items[name]
        elif isinstance(changes, Mapping):
            items[name] = {**items.get(name, {}), **changes, "name": name}
        else:
            raise ValueError(f"{name} must be a table of its properties, or false to remove it")
    gone = {item.name for item in standard} - items.keys()
    for item, ties in itertools.product(standard, ("near", "interactions")):
        if item.name in items and ties not in given.get(item.name, {}):
            items[item.name][ties] = {k: v for k, v in getattr(item, ties).items() if k not in gone}
    return [Item.checked(item, f"in {name}, ") for name, item in items.items()]


def companions(items: Sequence[Item]) -> list[str]:
    """The types whose presence affects growth."""
    return [item.name for item in items if any(other.near.get(item.name) for other in items)]


def feeds_back(item: Item, items: Sequence[Item]) -> bool:
    """Whether a type both affects growth and is affected by other plants, perhaps its own kind."""
    return item.name in companions(items) and any(item.near.values())


def reach(item: Item, items: Sequence[Item], tick_steps: int) -> int:
    """How many ticks of a type's past must be replayed to know the present."""
    if feeds_back(item, items):
        generation = max(
            other.life_ticks(tick_steps) for other in items if feeds_back(other, items)
        )
        return GENERATIONS_REPLAYED * generation
    return item.life_ticks(tick_steps)


def replayed_ticks(items: Sequence[Item], tick_steps: int) -> dict[str, int]:
    """How far back a patch is caught up from, and how much of that goes tick by tick."""
    reaches = [reach(item, items, tick_steps) for item in items]
    exact = itertools.compress(reaches, [item.edible or feeds_back(item, items) for item in items])
    return {"horizon": max([RECENT_TICKS, *reaches]), "recent": max([RECENT_TICKS, *exact])}


def check_items(items: Sequence[Item], tick_steps: int) -> None:
    names = [item.name for item in items]
    if len({*names, "ground", "water"}) < len(names) + 2:
        raise ValueError(f"items need names of their own, other than ground and water: {names}")
    laid = [item.name for item in items if item.laid]
    for item in items:
        for ties, verb, group, allowed in (
            (item.near, "grows near", "items", names),
            (item.near, "grows near", "items that grow", [n for n in names if n not in laid]),
            (item.interactions, "interacts with", "laid items", laid),
            (item.requires | item.costs, "requires or costs", "items", names),
        ):
            if unknown := sorted(ties.keys() - set(allowed)):
                raise ValueError(f"{item.name} {verb} {unknown}, but the {group} are {allowed}")
        if item.life_ticks(tick_steps) > LONGEST_LIFE:
            most = LONGEST_LIFE * tick_steps
            raise ValueError(f"{item.name} has lifetime {item.lifetime}; the most is {most} steps")
    if len(companions(items)) > MOST_COMPANIONS:
        raise ValueError(f"at most {MOST_COMPANIONS} types of item may be named in `near`")


def colour_of(item: Item, index: int) -> tuple[int, int, int]:
    red, green, blue = colorsys.hsv_to_rgb(index * 0.382 % 1, 0.75, 240)
    return item.colour or (round(red), round(green), round(blue))


def by_channel(what: str, values: Mapping[str, Sequence[float]]) -> np.ndarray:
    """A row for each of some scents or appearances, in which an empty one is all zeros."""
    lengths = {name: len(value) for name, value in values.items() if value}
    if len(set(lengths.values())) > 1:
        raise ValueError(f"every {what} needs the same number of channels, not {lengths}")
    channels = max(lengths.values(), default=0)
    rows = [value or [0] * channels for value in values.values()]
    return np.array(rows, float).reshape(len(values), channels)


def item_tables(items: Sequence[Item], tick_steps: int) -> Fields:
    """What kernels need to grow the items."""
    names, named = [item.name for item in items], companions(items)
    species = np.zeros(len(items), SPECIES)
    for row, item in zip(species, items, strict=True):
        if item.laid:  # it sows nothing
            continue
        longest = item.life_ticks(tick_steps)
        mean_life = (longest + (longest + 1) // 2) / 2
        seeds_to_fill = BLOCK**2 * ONE_SEED / mean_life
        row["seeding"] = math.ceil(-seeds_to_fill * math.log(1 - item.densest))
        row["germination"] = item.intensity - math.log(row["seeding"] / seeds_to_fill)
        row["lifetime"], row["reach"] = longest, reach(item, items, tick_steps)
        for response in ("humidity", "lake", "elevation", "wilting"):
            row[response] = getattr(item, response)
        row["near"][: len(named)] = [item.near.get(name, 0) for name in named]
    codes = np.array([FIRST_ITEM + names.index(name) for name in named], np.int64)
    affected = [row["reach"] for row in species if row["near"].any()]
    return {"species": species, "companions": codes, "company_reach": int(max(affected, default=0))}
