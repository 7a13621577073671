"""One host's breeding life: can she learn which eggs and chicks are her own?

After Lotem (1993) and Shizuka and Lyon (2009), as Watkins tells it. The rules of a nest are in
`nest`, and the host's strategies in `host`.
"""

from collections.abc import Mapping
from typing import Annotated

import numpy as np

from ecoenvs import kit
from ecoenvs.envs import host
from ecoenvs.envs.brood_parasite import nest as nesting
from ecoenvs.envs.brood_parasite.nest import HATCHING, INCUBATING, LAYING, ROOM, YOUNG, Nesting
from ecoenvs.envs.host import ACCEPT, DESERT, EJECT, IMPRINT
from ecoenvs.kit import Field, Row, blank, bounded, chance, integer, kernel, record

FEMALES = 2
MOST_SEASONS = 1_000_000
NO_VISIT = -1
MISMATCH_BINS, BIN_WIDTH = 10, 0.05

LIFE = record(
    own=YOUNG,
    foreign=YOUNG,  # one parasite, or one race of them, plagues her all her life
    templates=(nesting.TEMPLATE, 2),  # of an EGG and of a CHICK
    seen=np.float32,  # how the one whose turn it is looks to her
    season=np.int32,
    nests=np.int32,  # built so far
    laid=np.int32,  # by her, in this nest
    visit=np.int32,  # the parasite comes when she has laid this many
    replacement=np.bool_,  # this is the season's second nest
    own_fledged=np.int32,
    foreign_fledged=np.int32,
    own_ejected=np.int32,
    foreign_ejected=np.int32,
)


@kernel
def start_nest(world: Row) -> None:
    life, params = world.life, world.params
    nesting.build(world.nest, nesting.HOST)
    nesting.lay(world.nest, life.own)
    life.nests += 1
    life.laid = 1
    visit = 2 + integer(world.rng, params.clutch - 1)  # so the first egg is always hers
    life.visit = visit if chance(world.rng, params.parasitism_rate) else NO_VISIT


@kernel
def end_nest(world: Row, failed: bool) -> None:
    """The young fledge, or after a season's first failure there may be time for another nest."""
    life, nest, params = world.life, world.nest, world.params
    if failed:
        nest.count = 0
    else:
        own = nesting.fledge(nest, params.brood_limit, world.rng)
        world.reward[0] = own
        life.own_fledged += own
        life.foreign_fledged += nest.count - own
    in_time = chance(world.rng, params.renest_chance)
    life.replacement = failed & in_time & (not life.replacement)
    life.season += not life.replacement
    if life.season < params.seasons:
        start_nest(world)
    else:
        world.terminated[0] = True


@kernel
def advance_nest(world: Row) -> None:
    """She lays until the clutch is full, and a parasite may too. Then it hatches and fledges."""
    life, nest, params = world.life, world.nest, world.params
    if nest.stage == LAYING and life.laid < params.clutch:
        nesting.lay(nest, life.own)
        life.laid += 1
        if life.laid == life.visit:
            nesting.parasitise(nest, params, life.foreign)
    elif nest.count == 0 or nest.stage == HATCHING:
        end_nest(world, failed=nest.count == 0)
    elif nest.stage == LAYING:
        nesting.begin_stage(nest, INCUBATING)
    else:
        nesting.hatch(nest, params, world.rng)
        for place in range(min(params.cross_foster, nest.count)):
            nest.young[place] = life.foreign


@kernel
def reset(world: Row) -> None:
    life = world.life
    nesting.start_life(life, nesting.HOST, nesting.PARASITE, world.params, world.rng)
    life.season = 0
    life.own_fledged = life.foreign_fledged = life.own_ejected = life.foreign_ejected = 0
    life.replacement = False
    start_nest(world)
    life.seen = nesting.perceive(world.nest, world.params, world.senses)


@kernel
def step(world: Row) -> None:
    """She judges one egg or chick. Once she has met them all, the nest moves on."""
    life, nest, params, action = world.life, world.nest, world.params, world.action[0]
    if action == EJECT:
        life.own_ejected += nesting.is_own(nest, nest.turn)
        life.foreign_ejected += not nesting.is_own(nest, nest.turn)
        nesting.eject(nest, params, world.rng)
    else:
        if action == IMPRINT:
            nesting.imprint(nest, life)
        nesting.accept(nest)

    if action == DESERT:
        end_nest(world, failed=True)
    elif nest.turn == nest.count:
        advance_nest(world)

    if not world.terminated[0]:
        if nest.stage == HATCHING:
            nesting.evict(nest, params)
        life.seen = nesting.perceive(nest, params, world.senses)


@kernel
def observe(world: Row, agent: int, out: np.ndarray) -> None:
    life, nest, params = world.life, world.nest, world.params
    out[LAYING] = out[INCUBATING] = out[HATCHING] = 0.0
    out[np.uint32(nest.stage)] = 1.0
    host.sense_young(nest, life, out)
    out[host.LOOK] = life.seen
    out[host.SEASON] = np.float32(life.season) / np.float32(params.seasons)
    out[host.REPLACEMENT] = life.replacement
    out[host.BROOD_SIZE] = nest.count / ROOM if params.see_brood_size else 0.0


@kernel
def describe(world: Row, agent: int, info: Row) -> None:
    life = world.life
    info.own_ejected, info.foreign_ejected = life.own_ejected, life.foreign_ejected
    info.foreign_fledged = life.foreign_fledged


@kernel
def state_index(params: Row, seen: np.ndarray) -> int:
    """Stage, whether it is the first, whether she has a template, a lone chick, and mismatch."""
    index = int(seen[INCUBATING] > 0) + int(seen[HATCHING] > 0) * 2
    index = 2 * min(index, HATCHING) + int(seen[host.FIRST] > 0)
    index = 2 * index + int(seen[host.IMPRINTED] > 0)
    index = 2 * index + int(seen[host.BROOD_SIZE] * ROOM == 1)
    return MISMATCH_BINS * index + min(int(seen[host.MISMATCH] / BIN_WIDTH), MISMATCH_BINS - 1)


class BroodParasite(Nesting, kit.Model):
    """A host meets her eggs and chicks one at a time, and some may be a parasite's.

    Observation: the stage, how this one looks, how far it is from her template, and the season.
    Actions: accept it, imprint on it, eject it, or desert the nest.
    Reward: her own young fledged, as each nest ends.
    Episode: her life, which terminates after `seasons`.
    """

    actions = host.ACTIONS
    keys = {"space": ACCEPT, "a": ACCEPT, "i": IMPRINT, "e": EJECT, "d": DESERT}  # noqa: RUF012
    render_fps = 4

    seasons: Annotated[int, Field(ge=1, le=MOST_SEASONS)] = 5
    """Breeding seasons in her life."""
    parasitism_rate: kit.Chance = 0.3
    """The chance that a parasite lays in a nest."""
    renest_chance: kit.Chance = 0.5
    """The chance that a deserted or emptied nest is replaced. It happens at most once a season."""
    cross_foster: Annotated[int, Field(ge=0, le=nesting.LARGEST_CLUTCH)] = 0
    """An experimenter swaps this many first chicks of every brood for the parasite's."""
    see_brood_size: bool = False
    """Let her see how many the nest holds, which betrays a lone cuckoo."""

    def rules(self) -> kit.Rules:
        return kit.Rules(reset, step, observe, describe, state_index=state_index)

    def state(self) -> kit.Fields:
        times = {"season": (0, self.seasons), "visit": (NO_VISIT, self.clutch)}
        return {
            "life": bounded(blank(LIFE), **nesting.host_ranges(FEMALES, self.clutch), **times),
            "nest": bounded(blank(nesting.NEST), **nesting.nest_ranges(FEMALES)),
        }

    def rebuild(self, worlds: kit.State) -> None:
        super().rebuild(worlds)
        life, nest = (worlds[name][~worlds["over"]] for name in ("life", "nest"))
        if (nest["turn"] >= nest["count"]).any():
            raise ValueError("its nest has no egg or chick for the host to judge")
        foreign = self.params()["foreign_eggs"] * (life["visit"] > life["laid"])
        to_come = (self.clutch - life["laid"] + foreign) * (nest["stage"] == LAYING)
        if (nest["count"] + to_come > ROOM).any():
            raise ValueError("its nest has no room for the eggs that are still to be laid")

    def info(self) -> kit.Fields:
        return dict.fromkeys(("own_ejected", "foreign_ejected", "foreign_fledged"), np.int32(0))

    def observation_space(self) -> kit.Box:
        low = np.zeros(host.OBSERVED, np.float32)
        low[host.LOOK] = -1
        return kit.Box(low, np.ones_like(low))

    def state_count(self) -> int:
        return 3 * 2 * 2 * 2 * MISMATCH_BINS

    def policies(self) -> Mapping[str, kit.Policy]:
        return host.strategies(self)

    def picture(self, world: Row) -> np.ndarray:
        from ecoenvs.envs.brood_parasite.render import draw_nest

        return draw_nest(world, self.parasite)
