"""Compiled lifetimes for many genomes at once."""

import threading
import time
from collections.abc import Callable

import numpy as np

from ecoenvs.core.run.compiled_runner import CompiledRunner, lives_at_once
from ecoenvs.core.run.driver import world_fields
from ecoenvs.core.state import State, row_bytes, tile
from ecoenvs.evolution.evaluate.trials import Trials
from ecoenvs.evolution.genes.decoder import GenomeDecoder, Organism

BINDING = threading.Lock()  # kernels are bound and compiled by one thread at a time


class ReusableRunner:
    """A runner that can start again, which is far quicker than binding its kernels again."""

    def __init__(self, organism: Organism, count: int) -> None:
        with BINDING:
            self.lives = lives = CompiledRunner(organism.env, organism.mind(), count)
        self.newborn = [
            (state, path, array[0].copy())
            for state in (lives.state, lives.minds, lives.outputs)
            for path, array in state.arrays()
            if array.flags.writeable
        ]

    def renewed(self) -> CompiledRunner:
        for state, path, example in self.newborn:
            array = state[path]
            if array.shape[1:] == example.shape:
                array[:] = example
            else:  # a pool that had grown
                state.replace(path, tile(example, len(array)))
        return self.lives


def remember(minds: State, earlier: State) -> None:
    """Carry minds into new surroundings."""
    for path, array in minds.arrays():
        if array.flags.writeable and not path.startswith("task."):
            array[:] = earlier[path]


class CompiledEvaluator:
    """Runs trials on the thread that calls it. `check` is called now and then, and may raise."""

    def __init__(self, decoder: GenomeDecoder, check: Callable[[], object]) -> None:
        self.decoder, self.check = decoder, check
        self.seconds = 0.0
        """Spent inside lifetimes."""
        model, mind = decoder.organisms[0].env, decoder.organisms[0].mind()
        size = row_bytes(world_fields(model)) + 8 * decoder.size
        size += model.agent_slots() * row_bytes(mind.memory(model))
        self.room = 6 * len(decoder.organisms)
        self.at_once = lives_at_once(size * len(decoder.organisms), 1)
        self.nurseries: dict[tuple[int, int, int], ReusableRunner] = {}

    def measure(self, trials: Trials) -> np.ndarray:
        """What each life achieved, by genome and world.

        Where parents are imitated, a last axis has that and then what the life learned.
        """
        teaches = self.decoder.experiment.imitates_parents
        measured = np.zeros(trials.shape + (1 + sum(self.decoder.lesson_sizes),) * teaches)
        name = self.decoder.experiment.species[trials.species].fitness.measure
        alike: dict[tuple[int, ...], list[int]] = {}
        for world, course in enumerate(trials.courses.tolist()):
            alike.setdefault(tuple(course), []).append(world)
        for course, these in alike.items():
            count = len(trials.genomes) * len(these)
            for first in range(0, count, self.at_once):
                who, place = np.divmod(
                    np.arange(first, min(count, first + self.at_once)), len(these)
                )
                where = np.array(these)[place]
                genomes = trials.whole_genomes(who, where)
                seeds = trials.seeds[where] + trials.luck[who]
                builds = self.decoder.builds(genomes)
                for build in range(builds.max() + 1):
                    rows = np.flatnonzero(builds == build)
                    totals = self.live(genomes[rows], seeds[rows], course, name)
                    measured[who[rows], where[rows]] = totals
        return measured

    def lives(self, condition: int, genomes: np.ndarray, spell: int) -> CompiledRunner:
        if not all(site.is_written for site in self.decoder.sites):
            return ReusableRunner(self.decoder.organism(condition, genomes[0]), len(genomes)).lives
        key = condition, len(genomes), spell % 2  # the last spell's minds are still needed
        if key not in self.nurseries:
            if len(self.nurseries) >= self.room:
                del self.nurseries[next(iter(self.nurseries))]
            self.nurseries[key] = ReusableRunner(self.decoder.organisms[condition], len(genomes))
        return self.nurseries[key].renewed()

    def live(
        self, genomes: np.ndarray, seeds: np.ndarray, course: tuple[int, ...], measure: str
    ) -> np.ndarray:
        life, earlier = self.decoder.experiment.life, None
        totals = np.zeros(len(genomes))
        for spell, length in enumerate(life.spell_lengths(len(course))):
            lives = self.lives(course[spell], genomes, spell)
            lives.reseed(seeds + np.uint64(spell))
            self.decoder.express(genomes, lives.worlds, lives.minds)
            if earlier is not None:
                remember(lives.minds, earlier)
            started = time.perf_counter()
            if measure == "return":
                lives.run(**{life.unit: length}, report=self.check)
                totals += lives.per_founder(lives.total_reward)
            else:
                for episode in range(length):
                    lives.run(episodes=episode + 1, report=self.check)
                    by_slot = lives.outputs["info"][measure].reshape(len(totals), -1)
                    totals += lives.per_founder(by_slot)
            self.seconds += time.perf_counter() - started
            self.check()
            earlier = lives.minds
        if (imitation := self.decoder.experiment.imitation) and imitation.source == "parents":
            return np.column_stack((totals, imitation.shown(lives.minds, len(totals))))
        return totals
