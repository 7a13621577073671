"""Compiled lifetimes for many genomes at once."""

import threading
import time
from collections.abc import Callable

import numpy as np

from ecoenvs.core.model import Model
from ecoenvs.core.policy import Policy
from ecoenvs.core.run.compiled_runner import CompiledRunner, lives_at_once
from ecoenvs.core.run.driver import world_fields
from ecoenvs.core.state import State, row_bytes, tile
from ecoenvs.evolution.evaluate.trials import Trials
from ecoenvs.evolution.genes.decoder import GenomeDecoder
from ecoenvs.evolution.genes.organism import Organism

BINDING = threading.Lock()  # kernels are bound and compiled by one thread at a time


class ReusableRunner:
    """A runner that can start again, which is far quicker than binding its kernels again."""

    def __init__(self, model: Model, policy: Policy, count: int) -> None:
        with BINDING:
            self.runner = runner = CompiledRunner(model, policy, count)
        self.initial = [
            (state, path, array[0].copy())
            for state in (runner.state, runner.minds, runner.outputs)
            for path, array in state.arrays()
            if array.flags.writeable
        ]

    def restarted(self) -> CompiledRunner:
        for state, path, example in self.initial:
            array = state[path]
            if array.shape[1:] == example.shape:
                array[:] = example
            else:  # a pool that had grown
                state.replace(path, tile(example, len(array)))
        return self.runner


def copy_memories(minds: State, earlier: State) -> None:
    """Keep what was learned in the last spell, but take the new environment's params."""
    for path, array in minds.arrays():
        if array.flags.writeable and not path.startswith("task."):
            array[:] = earlier[path]


class CompiledEvaluator:
    """Runs trials on the thread that calls it. `check` is called now and then, and may raise."""

    def __init__(self, decoder: GenomeDecoder, check: Callable[[], object]) -> None:
        self.decoder, self.check = decoder, check
        self.seconds = 0.0
        """Spent inside lifetimes."""
        self.copying = decoder.copying if decoder.experiment.imitates_parents else None
        """How each life is shown to its young, if it is."""
        model, mind = decoder.organisms[0].env, self.mind_of(decoder.organisms[0])
        size = row_bytes(world_fields(model)) + 8 * decoder.size
        size += model.agent_slots() * row_bytes(mind.memory(model))
        self.most_runners = 6 * len(decoder.organisms)
        self.at_once = lives_at_once(size * len(decoder.organisms), 1)
        self.runners: dict[tuple[int, int, int], ReusableRunner] = {}

    def mind_of(self, organism: Organism) -> Policy:
        return self.copying.demonstrator(organism.mind()) if self.copying else organism.mind()

    def measure(self, trials: Trials) -> np.ndarray:
        """What each life achieved, by genome and world.

        Where parents are imitated, a last axis has that and then what the life has to teach.
        """
        teaches = self.copying is not None
        measured = np.zeros(trials.shape + (1 + self.decoder.lesson_size,) * teaches)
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

    def runner_for(self, condition: int, genomes: np.ndarray, spell: int) -> CompiledRunner:
        if not all(site.is_written for site in self.decoder.sites):
            organism = self.decoder.organism(condition, genomes[0])
            return ReusableRunner(organism.env, organism.mind(), len(genomes)).runner
        key = condition, len(genomes), spell % 2  # the last spell's minds are still needed
        if key not in self.runners:
            if len(self.runners) >= self.most_runners:
                del self.runners[next(iter(self.runners))]
            organism = self.decoder.organisms[condition]
            self.runners[key] = ReusableRunner(organism.env, self.mind_of(organism), len(genomes))
        return self.runners[key].restarted()

    def live(
        self, genomes: np.ndarray, seeds: np.ndarray, course: tuple[int, ...], measure: str
    ) -> np.ndarray:
        life, earlier = self.decoder.experiment.life, None
        totals = np.zeros(len(genomes))
        for spell, length in enumerate(life.spell_lengths(len(course))):
            runner = self.runner_for(course[spell], genomes, spell)
            runner.reseed(seeds + np.uint64(spell))
            self.decoder.express(genomes, runner.worlds, runner.minds)
            if earlier is not None:
                copy_memories(runner.minds, earlier)
            started = time.perf_counter()
            if measure == "return":
                runner.run(**{life.unit: length}, report=self.check)
                totals += runner.per_founder(runner.total_reward)
            else:
                for episode in range(length):
                    runner.run(episodes=episode + 1, report=self.check)
                    by_slot = runner.outputs["info"][measure].reshape(len(totals), -1)
                    totals += runner.per_founder(by_slot)
            self.seconds += time.perf_counter() - started
            self.check()
            earlier = runner.minds
        if self.copying:
            return np.column_stack((totals, self.copying.shown(runner.minds, len(totals))))
        return totals
