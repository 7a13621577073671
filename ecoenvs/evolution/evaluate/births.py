"""Runs one breeding population from one census to the next, on the calling thread."""

import math
import time
from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

import numpy as np

from ecoenvs.core.jit.blocks import CACHE_LINE
from ecoenvs.core.jit.kernel import PLAIN_PYTHON, Kernel, bind, entry_point
from ecoenvs.core.policy import Policy
from ecoenvs.core.population import Trait
from ecoenvs.core.random import STREAM
from ecoenvs.core.run.compiled_runner import CompiledRunner, nothing_first
from ecoenvs.core.run.driver import episode_kernels, world_fields
from ecoenvs.core.state import Fields, Repeated, Shared, State, blank
from ecoenvs.core.storage import logical_state as storage
from ecoenvs.evolution import pedigree
from ecoenvs.evolution.genes.bounds import may_vary
from ecoenvs.evolution.genes.decoder import IN_MIND, GenomeDecoder, blaming
from ecoenvs.evolution.search import births
from ecoenvs.evolution.search.births import LAST_DEAD, NOT_KNOWN
from ecoenvs.world.agents.added_rules import one_after_another

Stored = dict[str, np.ndarray]
"""A world and, for each of its living, their genes and all that they have learned."""

PER_AGENT = ("alleles", "mutations", "depth", "offspring", "individual")
COUNTERS = ("births", "next_id", "deaths", "agent_steps", "refoundings", "first_id")
TALLIES = ("known_id", "episodes", "steps", *(f"heredity.{name}" for name in COUNTERS))
NEWBORNS_EACH = 256  # room in the list of the newborn, for each slot
# What a checkpoint lacks if it was made before individuals were recorded.
MIGRATIONS = [storage.Added(f"heredity.{name}", 0) for name in COUNTERS[2:]]


class NewWorld(NamedTuple):
    seed: int
    alleles: np.ndarray
    """By agent slot."""
    evolves: bool = True
    """With False there is no mutation, and no refounding."""


class CensusTask(NamedTuple):
    """A new or stored world, and the step until which to run it."""

    world: NewWorld | Stored
    until: int


def with_individuals(world: Stored) -> Stored:
    """In a checkpoint with no record of individuals, each of the living begins a lineage."""
    if "individual" in world:
        return world
    living = world["world.alive"] & ~world["world.terminated"]
    everyone = np.full(living.sum(), NOT_KNOWN, births.INDIVIDUAL)
    everyone["id"] = everyone["lineage"] = world["world.id"][living]
    roots = pedigree.with_births(np.zeros(0, pedigree.BRANCH), everyone)
    everyone["parent"] = world["world.parent"][living]
    return world | {"individual": everyone, "pedigree": roots}


def byte_layout(mind: State, inherited: set[str]) -> Any:
    """A record of all in a mind that genes or a life can change. Weights start on cache lines."""
    own = [
        (path, array.dtype, array.shape[1:])
        for path, array in mind.arrays()
        if path in inherited or (array.flags.writeable and not path.startswith("task."))
    ]
    own.sort(key=lambda field: math.prod(field[2]) * field[1].itemsize % CACHE_LINE > 0)
    packed: Any = np.dtype(own, align=True)
    formats, offsets = zip(*packed.fields.values(), strict=True)
    size = packed.itemsize + -packed.itemsize % CACHE_LINE
    return np.dtype(
        {"names": packed.names, "formats": formats, "offsets": offsets, "itemsize": size}
    )


def expression(decoder: GenomeDecoder) -> tuple[Any, Fields]:
    """The layout of a mind, and the tables from which `births.develop` makes one."""
    organism, settings = decoder.organisms[0], decoder.experiment.optimiser
    mind = organism.mind().minds(organism.env, 1)
    paths = [IN_MIND[site.address.root] + site.address.name for site in decoder.sites]
    layout = byte_layout(mind, set(paths))
    unlearned = np.zeros(1, layout)
    for path in layout.names:
        unlearned[path] = mind[path]
    places, table, effects = settings.genomes(np.arange(settings.levels)), b"", []
    for (locus, address, _, _, codes), path in zip(decoder.sites, paths, strict=True):
        field, gene = mind[path][0, ...], locus.gene
        values = gene.effect(address.text, places) if codes is None else codes[gene.allele(places)]
        entries = np.arange(field.size).reshape(field.shape)[address.part]
        effect = np.zeros(entries.shape, births.EFFECT)
        effect["column"] = locus.read(np.arange(decoder.size)[None])[0]
        effect["offset"] = layout.fields[path][1] + entries * field.itemsize
        effect["table"], effect["width"] = len(table), field.itemsize
        effects.append(effect.ravel())
        table += values.astype(field.dtype).tobytes()
    unordered = np.zeros(decoder.size, bool)
    for locus in decoder.loci:
        unordered[locus.columns] = locus.gene.choices is not None
    tables = {
        "unlearned": unlearned.view(np.uint8),
        "table": np.frombuffer(table, np.uint8),
        "effects": np.concatenate(effects, dtype=births.EFFECT),
        "unordered": unordered,
    }
    return layout, {name: Shared(array) for name, array in tables.items()}


def cost_tables(decoder: GenomeDecoder) -> Fields:
    """The energy that each allele of a costly gene burns in a step, and where those genes are."""
    settings, loci = decoder.experiment.optimiser, [one for one in decoder.loci if one.gene.cost]
    places = settings.genomes(np.arange(settings.levels))
    costs = [one.gene.cost * abs(one.gene.value(places).astype(float)) for one in loci]
    columns = range(decoder.size)
    costly = [(column, gene) for gene, one in enumerate(loci) for column in columns[one.columns]]
    return {
        "life_cost": decoder.experiment.life.cost,
        "costs": Shared(np.array(costs).reshape(-1, settings.levels)),
        "costly": Shared(np.array(costly, np.int64).reshape(-1, 2)),
    }


def traits_of(decoder: GenomeDecoder) -> dict[str, Trait]:
    return getattr(decoder.organisms[0].env, "driven_traits", dict)()


def embodiment(decoder: GenomeDecoder) -> Kernel:
    """A kernel `embody(world, agent, mind)`, which sets each trait that has a gene."""
    with_genes = {site.address.name for site in decoder.sites if site.address.root == "env"}
    each = [
        bind(births.express_trait, trait_name=name, set_trait=trait.set_trait)
        for name, trait in traits_of(decoder).items()
        if name in with_genes
    ]
    return one_after_another(each, for_agent=True)


class BirthsEvaluator:
    """`check` is called now and then, and may raise. A `policy` wraps the run's, in its place."""

    def __init__(
        self, decoder: GenomeDecoder, check: Callable[[], object], policy: Policy | None = None
    ) -> None:
        self.check, self.settings = check, decoder.experiment.optimiser
        self.seconds = 0.0
        """Spent inside lifetimes."""
        self.pedigree = np.zeros(0, pedigree.BRANCH)
        organism = decoder.organisms[0]
        model: Any = organism.env.replace(max_episode_steps=None)
        layout, tables = expression(decoder)
        costs, slots = cost_tables(decoder), model.agent_slots()
        rows = slots + LAST_DEAD + self.settings.sampled_deaths
        heredity = {
            **tables,
            **costs,
            **dict.fromkeys((*COUNTERS, "newborns", "recent_deaths"), 0),
            "params": self.settings.params(),
            "rng": blank(STREAM),
            "minds": blank(np.uint8, slots, layout.itemsize),
            "next_living": blank(np.uint32, slots),
            "upkeep": blank(float, slots),
            "alleles": blank(np.uint16, rows, decoder.size),
            "mutations": blank(np.uint32, rows, decoder.size),
            "depth": blank(float, rows),
            "offspring": blank(np.int64, rows),
            "individual": blank(births.INDIVIDUAL, rows),
            "deeds": Repeated(model.driven_info(), rows),
            "newborn": blank(births.INDIVIDUAL, NEWBORNS_EACH * slots),
        }
        kernels = episode_kernels(model)
        mate_of = births.named_mate if "mate_slot" in world_fields(model) else births.no_mate
        embody = embodiment(decoder)
        self.welcome_founders = bind(births.welcome_founders, embody=embody)
        has_costs = costs["life_cost"] or len(costs["costly"].array)
        after_step = bind(
            births.keep_records,
            inherit_all=bind(births.pass_genes_on, mate_of=mate_of, embody=embody),
            record_all=bind(births.record_deaths, describe=kernels["describe"]),
            spend=model.spend_energy() if has_costs else births.spend_nothing,
        )
        self.runner = runner = CompiledRunner(
            model,
            policy or organism.mind(),
            1,
            more={"heredity": heredity},
            after_step=after_step,
            before_act=nothing_first if PLAIN_PYTHON else births.fetch_next_mind,
        )
        self.heredity: State = runner.state["heredity"]
        self.develop = entry_point(births.develop, self.heredity.row(), 0)
        records = self.heredity["minds"].reshape(-1).view(layout)
        runner.minds = runner.minds.viewing({path: records[path] for path in layout.names})
        self.params = [path for path in layout.names if path.startswith("params.")]
        self.begin_episode = kernels["begin_episode"]
        self.roots = runner.state.row(), runner.outputs.row()
        senses = {name: kernels[name] for name in ("observe", "describe")}
        self.observe_all = entry_point(bind(births.observe_all, **senses), *self.roots)

    def measure(self, task: CensusTask) -> Stored:
        """The world at the census, and under "dead." a sample of those who died on the way."""
        if isinstance(task.world, NewWorld):
            self.populate(task.world)
        else:
            with blaming("A world in the run's checkpoint is damaged"):
                self.restore(task.world)
        started = time.perf_counter()
        self.live_until(task.until)
        self.seconds += time.perf_counter() - started
        return self.export() | {f"dead.{name}": one for name, one in self.take_dead().items()}

    def live_until(self, step: int) -> None:
        """It pauses before the list of the newborn can fill, to prune them into the pedigree."""
        runner, heredity = self.runner, self.heredity
        while runner.steps[0] < step and not runner.episodes[0]:
            room = NEWBORNS_EACH - math.ceil(heredity["newborns"][0] / runner.slots)
            until = min(step, int(runner.steps[0]) + room)
            runner.run(episodes=1, steps=until, report=self.check)
            self.check()
            if room < NEWBORNS_EACH / 2 or runner.episodes[0]:
                self.prune()
            if runner.episodes[0] and heredity["params.refound"][0]:
                heredity["refoundings"][:] += 1
                heredity["first_id"][:] += runner.worlds["next_id"]
                self.found()
        self.prune()

    def prune(self) -> None:
        """Keep the ancestry of the living, and of those who may yet found the world again."""
        heredity = self.heredity
        newborn = heredity["newborn"][0, : heredity["newborns"][0]]
        tips = heredity["individual"]["id"][0, self.living() + self.last_dead()]
        self.pedigree = pedigree.pruned(pedigree.with_births(self.pedigree, newborn), tips)
        heredity["newborns"][:] = 0

    def populate(self, new_world: NewWorld) -> None:
        runner, heredity = self.runner, self.heredity
        for name in PER_AGENT:
            heredity[name][:] = 0
        for name in TALLIES:
            runner.state[name][:] = 0
        self.pedigree = self.pedigree[:0]
        self.start(evolves=new_world.evolves)
        heredity["alleles"][0, : runner.slots] = new_world.alleles
        self.make_newborn_minds(range(runner.slots))
        runner.worlds["episodes"][:] = 0
        runner.reseed(np.uint64(new_world.seed))
        self.found()

    def start(self, evolves: bool) -> None:
        for name in ("mutation_rate", "refound"):
            self.heredity["params"][name][:] = getattr(self.settings, name) * evolves
        self.heredity["newborns"][:] = self.heredity["recent_deaths"][:] = 0

    def found(self) -> None:
        runner = self.runner
        runner.episodes[:] = 0
        self.begin_episode(runner.worlds.row())
        runner.model.care(runner.worlds)
        self.welcome_founders(runner.state.row(), runner.minds.row())

    def make_newborn_minds(self, agents: Iterable[int]) -> None:
        heredity = self.heredity.row()
        for agent in agents:
            self.develop(heredity, agent)

    def living(self) -> list[int]:
        worlds = self.runner.worlds
        return np.flatnonzero(worlds["alive"][0] & ~worlds["terminated"][0]).tolist()

    def last_dead(self) -> list[int]:
        count = min(self.heredity["deaths"][0], LAST_DEAD) * self.heredity["params.refound"][0]
        return [self.runner.slots + row for row in range(count)]

    def records(self, rows: Any, weight: float = 1.0) -> Stored:
        """Who these individuals are, and what `info` last said of them."""
        kept = {name: self.heredity[name][0, rows] for name in PER_AGENT if name != "mutations"}
        deeds = {f"info.{path}": array[rows] for path, array in self.heredity["deeds"].arrays()}
        return kept | deeds | {"weight": np.full(len(rows), weight)}

    def take_dead(self) -> Stored:
        """The sample of those who have died since it was last taken."""
        deaths = int(self.heredity["recent_deaths"][0])
        sampled = min(deaths, self.settings.sampled_deaths)
        self.heredity["recent_deaths"][:] = 0
        rows = self.runner.slots + LAST_DEAD + np.arange(sampled)
        return self.records(rows, deaths / max(sampled, 1))

    def survivors(self) -> Stored:
        self.observe_all(*self.roots)
        return self.records(self.living())

    def export(self) -> Stored:
        """The world and its living agents. A mind's params are kept only if they have changed."""
        runner, living = self.runner, self.living()
        world = runner.model.export(runner.worlds)
        minds = {
            path: array[living] for path, array in storage.logical_arrays(runner.minds).items()
        }
        params = {path: runner.minds[path][living] for path in self.params}
        self.make_newborn_minds(living)
        for path, array in params.items():
            if array.tobytes() != runner.minds[path][living].tobytes():
                minds[path] = array
        return {
            **{f"world.{path}": array.copy() for path, array in world.items()},
            **{name: runner.state[name].copy() for name in TALLIES},
            **{name: self.heredity[name][0, living] for name in PER_AGENT},
            **{f"last_dead.{name}": self.heredity[name][0, self.last_dead()] for name in PER_AGENT},
            "pedigree": self.pedigree,
            **{f"mind.{path}": array for path, array in minds.items()},
        }

    def restore(self, world: Stored) -> None:
        world = with_individuals(world)
        runner, heredity, stored = self.runner, self.heredity, storage.Stored(world, MIGRATIONS)
        runner.model.restore(runner.worlds, storage.within("world.", world))
        for name in TALLIES:
            runner.state[name][:] = stored.take(name, runner.state[name], {"": (-1, np.inf)})
        self.start(evolves=True)
        living, last_dead = self.living(), self.last_dead()
        for name in PER_AGENT:
            ranges = {"": (0, self.settings.levels - 1 if name == "alleles" else np.inf)}
            ranges = {} if name == "individual" else ranges
            heredity[name][0, living] = stored.take(name, heredity[name][0, living], ranges)
            if last_dead:
                like = heredity[name][0, last_dead]
                heredity[name][0, last_dead] = stored.take(f"last_dead.{name}", like, ranges)
        self.pedigree = stored.take(
            "pedigree", np.zeros(stored.length("pedigree"), pedigree.BRANCH)
        )
        self.make_newborn_minds(living)
        self.restore_minds(storage.within("mind.", world), living)
        self.observe_all(*self.roots)

    def restore_minds(self, arrays: Stored, living: list[int]) -> None:
        minds = self.runner.minds
        stored = storage.Stored(arrays, self.runner.policy.all_migrations())
        for path, array, ranges in storage.logical_fields(minds):
            array[living] = stored.take(path, array[living], ranges)
        for path in stored.arrays.keys() & self.params:
            if may_vary(self.runner.policy, minds[path].dtype):
                minds[path][living] = stored.take(path, minds[path][living])
        stored.require_all_taken(minds)
