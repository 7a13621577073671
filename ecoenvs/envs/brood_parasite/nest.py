"""The rules of one nest, for any world in which hosts breed and parasites lay.

A kernel here takes a `NEST` record, `settings` (the `params` of some `Nesting`) and a random
stream. A nest goes through `build`, `lay` and `parasitise`, incubation, `hatch` and `fledge`. At
each stage the host meets its young in turn, and must `accept` or `eject` each.

An appearance is a point on a circle, written from -1 to 1, so that two differ by at most 1 and
none is suspicious in itself.
"""

from statistics import NormalDist
from typing import Annotated, Any, Literal

import numpy as np

from ecoenvs import kit
from ecoenvs.kit import Field, Row, Stream, chance, integer, kernel, record, uniform

LARGEST_CLUTCH, MOST_FOREIGN_EGGS = 20, 12
ROOM = LARGEST_CLUTCH + MOST_FOREIGN_EGGS

STAGES = ("laying", "incubating", "hatching")
LAYING, INCUBATING, HATCHING = range(len(STAGES))
EGG, CHICK = 0, 1
HOST, PARASITE = 0, 1
APPEARANCES = (-1, 1)

# One of a female's young: whose it is, and how it looks as an EGG and as a CHICK.
YOUNG = record(mother=np.int64, looks=(np.float32, 2))
NEST = record(
    host=np.int64,
    stage=np.int32,
    count=np.int32,  # how many of `young` are in the nest
    turn=np.int32,  # which of them she meets now; `count` once she has met them all
    met=np.int32,  # how many she has judged at this stage
    young=(YOUNG, ROOM),
)
# The range of appearances that a host has learned, as offsets from the first of them.
TEMPLATE = record(first=np.float32, low=np.float32, high=np.float32, learned_at=np.int32)
NOT_LEARNED = -1
Young = Any  # records of these three kinds
Nest = Any
Template = Any
HostState = Any  # a record with `own`, `foreign`, `templates`, `seen`, `nests` and `laid`

# Equally likely errors of perception. Drawing from a table is several times faster than `normal`.
ERRORS = np.array([NormalDist().inv_cdf((i + 0.5) / 4096) for i in range(4096)], np.float32)

HALF = np.float32(0.5)  # so that sums with appearances stay in single precision

HABITS = {
    "cuckoo": {"foreign_eggs": 1, "hatches_first": 1.0, "removes_egg": True, "evicts": True},
    "coot": {"foreign_eggs": 2, "hatches_first": 0.0, "removes_egg": False, "evicts": False},
}


def nested(field: str, ranges: kit.Ranges) -> kit.Ranges:
    """The ranges of a record, named as parts of the one that holds it in `field`."""
    return {f"{field}.{name}": limits for name, limits in ranges.items()}


def young_ranges(females: int) -> kit.Ranges:
    return {"mother": (0, females - 1), "looks": APPEARANCES}


def nest_ranges(females: int) -> kit.Ranges:
    places = {"count": (0, ROOM), "turn": (0, ROOM)}
    young = nested("young", young_ranges(females))
    return {"host": (0, females - 1), "stage": (LAYING, HATCHING), **places, **young}


def host_ranges(females: int, clutch: int) -> kit.Ranges:
    """Of what every host has: the looks of her young and a parasite's, and what she has seen."""
    template = {"first": APPEARANCES, "low": (-1, 0), "high": (0, 1)}
    return {
        **nested("own", young_ranges(females)),
        **nested("foreign", young_ranges(females)),
        **nested("templates", template),
        "seen": APPEARANCES,
        "laid": (0, clutch),
    }


class Nesting(kit.Parameters):
    """What hosts and parasites are like."""

    parasite: Literal["cuckoo", "coot"] = "cuckoo"
    """A cuckoo removes an egg and its chick evicts the brood. A coot's chicks only take food."""
    clutch: Annotated[int, Field(ge=2, le=LARGEST_CLUTCH)] = 4
    """Eggs that a host lays in a nest."""
    brood_limit: Annotated[int, Field(ge=1, le=ROOM)] | None = None
    """The most chicks that a nest can fledge. By default, `clutch`."""
    foreign_eggs: Annotated[int, Field(ge=1, le=MOST_FOREIGN_EGGS)] | None = None
    """Eggs that a parasite lays in a nest. By default 1 for a cuckoo and 2 for a coot."""
    hatches_first: kit.Chance | None = None
    """The chance that a foreign egg hatches first. By default 1 for a cuckoo and 0 for a coot."""
    mimicry: kit.Chance = 0.7
    """The parasite's eggs differ from the host's by 1 - mimicry."""
    chick_mimicry: kit.Chance = 0.5
    """The same for chicks."""
    noise: Annotated[float, Field(ge=0, le=1)] = 0.05
    """The standard deviation of the error in each sight of an egg or chick."""
    ejection_cost: kit.Chance = 0.2
    """The chance that ejecting an egg breaks another, of her own."""

    def params(self) -> dict[str, Any]:
        return {"brood_limit": self.clutch} | HABITS[self.parasite] | super().params()


@kernel
def on_circle(look: float) -> float:
    """An appearance, or the difference of two, brought into -1 to 1."""
    turns = np.rint(HALF * look)
    return look - (turns + turns)


@kernel
def difference(look: float, other: float) -> float:
    return abs(on_circle(look - other))


@kernel
def imitate(look: float, mimicry: float, stream: Stream) -> float:
    """An appearance to one side or the other of `look`."""
    side = 2 * integer(stream, 2) - 1
    return on_circle(look + side * (1.0 - mimicry))


@kernel
def start_life(host: HostState, mother: int, parasite: int, settings: Row, stream: Stream) -> None:
    """Her young get looks of their own, which the parasite's mimic. She has learned nothing yet."""
    host.own.mother = mother
    host.foreign.mother = parasite
    host.nests = 0
    for age, template in enumerate(host.templates):
        host.own.looks[age] = 2.0 * uniform(stream) - 1.0
        template.first = template.low = template.high = 0.0
        template.learned_at = NOT_LEARNED
    host.foreign.looks[EGG] = imitate(host.own.looks[EGG], settings.mimicry, stream)
    host.foreign.looks[CHICK] = imitate(host.own.looks[CHICK], settings.chick_mimicry, stream)


@kernel
def egg_or_chick(nest: Nest) -> int:
    """Whether the host now meets an EGG or a CHICK."""
    return int(nest.stage == HATCHING)


@kernel
def perceive(nest: Nest, settings: Row, senses: Stream) -> float:
    """How the egg or chick whose turn it is looks to the host."""
    error = np.float32(settings.noise) * ERRORS[np.uint64(integer(senses, len(ERRORS)))]
    return on_circle(nest.young[nest.turn].looks[egg_or_chick(nest)] + error)


@kernel
def imprint(nest: Nest, host: HostState) -> None:
    """Widen this nest's template to take in what she sees. One from an older nest is replaced."""
    template = host.templates[egg_or_chick(nest)]
    if template.learned_at != host.nests:
        template.learned_at = host.nests
        template.first = host.seen
        template.low = template.high = 0.0
    offset = on_circle(host.seen - template.first)
    template.low, template.high = min(template.low, offset), max(template.high, offset)


@kernel
def mismatch(template: Template, look: float) -> float:
    """How far `look` lies outside the template, from 0 to 1. With none, nothing looks wrong."""
    middle = template.first + HALF * (template.low + template.high)
    outside = difference(look, middle) - HALF * (template.high - template.low)
    return outside if (outside > 0) & (template.learned_at != NOT_LEARNED) else 0.0


@kernel
def is_own(nest: Nest, place: int) -> bool:
    return nest.young[place].mother == nest.host


@kernel
def remove(nest: Nest, place: int) -> None:
    nest.count -= 1
    nest.turn -= place < nest.turn
    for later in range(place, nest.count):
        nest.young[later] = nest.young[later + 1]


@kernel
def begin_stage(nest: Nest, stage: int) -> None:
    nest.stage = stage
    nest.turn = nest.met = 0


@kernel
def build(nest: Nest, host: int) -> None:
    nest.host = host
    nest.count = 0
    begin_stage(nest, LAYING)


@kernel
def lay(nest: Nest, egg: Young) -> None:
    """Add an egg, if there is room. One `clutch` and one parasite's eggs always fit."""
    if nest.count < ROOM:
        nest.young[nest.count] = egg
        nest.count += 1


@kernel
def parasitise(nest: Nest, settings: Row, egg: Young) -> None:
    """A parasite lays her eggs. A cuckoo first takes the newest, unless it is the only one."""
    if settings.removes_egg and nest.count > 1:
        remove(nest, nest.count - 1)
    for _ in range(settings.foreign_eggs):
        lay(nest, egg)


@kernel
def accept(nest: Nest) -> None:
    nest.turn += 1
    nest.met += 1


@kernel
def eject(nest: Nest, settings: Row, stream: Stream) -> None:
    """Throw out the egg or chick whose turn it is. With an egg she may break her newest too."""
    remove(nest, nest.turn)
    nest.met += 1
    if egg_or_chick(nest) == EGG and chance(stream, settings.ejection_cost):
        for place in range(nest.count - 1, -1, -1):
            if is_own(nest, place):
                remove(nest, place)
                break


@kernel
def bring_forward(nest: Nest, place: int, to: int) -> None:
    for earlier in range(place, to, -1):
        one, other = nest.young[earlier], nest.young[earlier - 1]
        one.mother, other.mother = other.mother, one.mother
        for age in range(2):
            one.looks[age], other.looks[age] = other.looks[age], one.looks[age]


@kernel
def hatch(nest: Nest, settings: Row, stream: Stream) -> None:
    """Put the young in hatching order: her own and then the foreign, unless one hatches first."""
    own = 0
    for place in range(nest.count):
        if is_own(nest, place):
            bring_forward(nest, place, own)
            own += 1
    if own < nest.count and chance(stream, settings.hatches_first):
        bring_forward(nest, own, 0)
    begin_stage(nest, HATCHING)


@kernel
def evict(nest: Nest, settings: Row) -> None:
    """If the chick whose turn it is to hatch is a cuckoo, it empties the nest before she looks."""
    if settings.evicts and not is_own(nest, nest.turn):
        nest.young[0] = nest.young[nest.turn]
        nest.count, nest.turn = 1, 0


@kernel
def fledge(nest: Nest, fed: int, stream: Stream) -> int:
    """Chicks starve at random down to the number `fed`. Returns how many of the rest are hers."""
    while nest.count > fed:
        remove(nest, integer(stream, nest.count))
    own = 0
    for place in range(nest.count):
        own += is_own(nest, place)
    return own
