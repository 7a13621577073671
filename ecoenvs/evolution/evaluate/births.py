"""Runs one breeding population from one census to the next, on the calling thread."""

import time
from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

import numpy as np

from ecoenvs.core.jit.kernel import bind, entry_point
from ecoenvs.core.random import STREAM
from ecoenvs.core.run.compiled_runner import CompiledRunner
from ecoenvs.core.run.driver import episode_kernels, world_fields
from ecoenvs.core.state import Fields, Shared, State, blank
from ecoenvs.core.storage import logical_state as storage
from ecoenvs.evolution.genes.decoder import IN_MIND, GenomeDecoder, blaming, may_vary
from ecoenvs.evolution.search import births

Stored = dict[str, np.ndarray]
"""A world and, for each of its living, their genes and all that they have learned."""

PER_AGENT = ("alleles", "mutations", "depth", "offspring")
TALLIES = ("known_id", "episodes", "steps", "heredity.births", "heredity.next_id")


class NewWorld(NamedTuple):
    seed: int
    alleles: np.ndarray
    """By agent slot."""
    mutates: bool = True


class CensusTask(NamedTuple):
    """A new or stored world, and the step until which to run it."""

    world: NewWorld | Stored
    until: int


def byte_layout(mind: State, inherited: set[str]) -> Any:
    """A record of all in a mind that genes or a life can change."""
    own = [
        (path, array.dtype, array.shape[1:])
        for path, array in mind.arrays()
        if path in inherited or (array.flags.writeable and not path.startswith("task."))
    ]
    return np.dtype(own, align=True)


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


class BirthsEvaluator:
    """`check` is called now and then, and may raise."""

    def __init__(self, decoder: GenomeDecoder, check: Callable[[], object]) -> None:
        self.check, self.settings = check, decoder.experiment.optimiser
        self.seconds = 0.0
        """Spent inside lifetimes."""
        organism = decoder.organisms[0]
        model, (layout, tables) = organism.env.replace(max_episode_steps=None), expression(decoder)
        slots = model.agent_slots()
        heredity = {
            **tables,
            "params": self.settings.params(),
            "rng": blank(STREAM),
            "minds": blank(np.uint8, slots, layout.itemsize),
            "alleles": blank(np.uint16, slots, decoder.size),
            "mutations": blank(np.uint32, slots, decoder.size),
            "depth": blank(float, slots),
            "offspring": blank(np.int64, slots),
            "births": 0,
            "next_id": 0,
        }
        mate_of = births.named_mate if "mate_slot" in world_fields(model) else births.no_mate
        after_step = bind(births.pass_genes_on, mate_of=mate_of)
        self.runner = runner = CompiledRunner(
            model, organism.mind(), 1, more={"heredity": heredity}, after_step=after_step
        )
        self.heredity: State = runner.state["heredity"]
        self.develop = entry_point(births.develop, self.heredity.row(), 0)
        records = self.heredity["minds"].reshape(-1).view(layout)
        runner.minds = runner.minds.viewing({path: records[path] for path in layout.names})
        self.params = [path for path in layout.names if path.startswith("params.")]
        self.roots = runner.state.row(), runner.outputs.row()
        observe_all = bind(births.observe_all, observe=episode_kernels(model)["observe"])
        self.observe_all = entry_point(observe_all, *self.roots)

    def measure(self, task: CensusTask) -> Stored:
        if isinstance(task.world, NewWorld):
            self.populate(task.world)
        else:
            with blaming("A world in the run's checkpoint is damaged"):
                self.restore(task.world)
        started = time.perf_counter()
        self.runner.run(episodes=1, steps=task.until, report=self.check)
        self.seconds += time.perf_counter() - started
        return self.export()

    def populate(self, new_world: NewWorld) -> None:
        runner, heredity = self.runner, self.heredity
        for name in PER_AGENT:
            heredity[name][:] = 0
        for name in TALLIES:
            runner.state[name][:] = 0
        heredity["alleles"][0] = new_world.alleles
        heredity["params.mutation_rate"][:] = self.settings.mutation_rate * new_world.mutates
        self.make_newborn_minds(range(runner.slots))
        runner.worlds["over"][:], runner.worlds["episodes"][:] = True, 0
        runner.reseed(np.uint64(new_world.seed))

    def make_newborn_minds(self, agents: Iterable[int]) -> None:
        heredity = self.heredity.row()
        for agent in agents:
            self.develop(heredity, agent)

    def living(self) -> list[int]:
        worlds = self.runner.worlds
        return np.flatnonzero(worlds["alive"][0] & ~worlds["terminated"][0]).tolist()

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
            **{f"mind.{path}": array for path, array in minds.items()},
        }

    def restore(self, world: Stored) -> None:
        runner, heredity, stored = self.runner, self.heredity, storage.Stored(world)
        runner.model.restore(runner.worlds, storage.within("world.", world))
        for name in TALLIES:
            runner.state[name][:] = stored.take(name, runner.state[name], {"": (-1, np.inf)})
        living = self.living()
        for name in PER_AGENT:
            ranges = {"": (0, self.settings.levels - 1 if name == "alleles" else np.inf)}
            heredity[name][0, living] = stored.take(name, heredity[name][0, living], ranges)
        heredity["params.mutation_rate"][:] = self.settings.mutation_rate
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
