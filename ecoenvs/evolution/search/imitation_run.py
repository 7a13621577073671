"""A run in which the young imitate. Each row of its population is a genome and then a lesson."""

from collections.abc import Mapping

import numpy as np

from ecoenvs.core.resources import require_memory
from ecoenvs.core.state import State
from ecoenvs.evolution.evaluate.compiled import ReusableRunner
from ecoenvs.evolution.evaluate.trials import IMITATING, Trials, random, world_seeds
from ecoenvs.evolution.evaluate.workers import Workers
from ecoenvs.evolution.genes.decoder import GenomeDecoder
from ecoenvs.evolution.genes.imitation import BehaviourCopying, MemoryCopying
from ecoenvs.evolution.search.generational_run import GenerationalRun


class ImitationRun(GenerationalRun):
    def __init__(self, decoder: GenomeDecoder, copying: MemoryCopying | BehaviourCopying) -> None:
        super().__init__(decoder)
        self.copying, self.imitation, experiment = copying, copying.settings, self.experiment
        shape = experiment.population, copying.size
        lives = len(experiment.conditions) * max(experiment.worlds, experiment.final_worlds or 0)
        require_memory(16.0 * shape[0] * shape[1] * (lives + 3), "What a generation has to teach")
        self.learned = np.full(shape, np.nan)
        """What each of the latest generation had to teach at the end of one of its lives."""
        self.stages: dict[int, ReusableRunner] = {}
        """By condition, the worlds in which peers are watched."""

    def ask(self, species: int) -> np.ndarray:
        genomes, optimiser = super().ask(species), self.optimisers[species]
        rng = random(self.experiment, IMITATING, 0, len(self.history))
        if self.imitation.source == "parents":
            lessons = self.learned[optimiser.mothers]  # type: ignore[attr-defined]
        else:
            lessons = self.watch_peers(genomes, rng)
        return np.hstack((genomes, self.copying.miscopy(lessons, rng)))

    def watch_peers(self, genomes: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        count, organism = len(genomes), self.decoder.organisms[0]
        if self.imitation.copies == "behaviour":
            minds = self.demonstrate(genomes, rng)
        else:
            minds = organism.mind().minds(organism.env, count)
            self.decoder.express(genomes, None, minds)
        shown = self.copying.shown(minds, count)
        watched = np.arange(count) + rng.integers(1, count, (self.imitation.peers, count))
        return self.copying.pooled(shown[others] for others in watched % count)

    def demonstrate(self, genomes: np.ndarray, rng: np.random.Generator) -> State:
        """Each takes its first steps untaught, in a world of its own. They earn it nothing."""
        if (condition := self.coming_condition()) < 0:
            condition = int(rng.choice(len(self.decoder.organisms), p=self.experiment.chances))
        if condition not in self.stages:
            organism = self.decoder.organisms[condition]
            policy = self.copying.demonstrator(organism.mind())
            self.stages[condition] = ReusableRunner(organism.env, policy, len(genomes))
        runner = self.stages[condition].restarted()
        runner.reseed(world_seeds(rng, IMITATING, len(genomes)))
        self.decoder.express(genomes, runner.worlds, runner.minds)
        runner.run(steps=self.imitation.steps)
        return runner.minds

    def measure(self, workers: Workers, trials: Trials) -> np.ndarray:
        measured = workers.measure(trials)
        if self.imitation.source == "peers":
            return measured
        rng = random(self.experiment, IMITATING, 1, len(self.history))
        chances = self.experiment.chances[trials.courses[:, 0]]
        shown = rng.choice(len(chances), len(measured), p=chances / chances.sum())
        self.learned = measured[np.arange(len(measured)), shown, 1:]
        return measured[..., 0]

    def state(self) -> dict[str, np.ndarray]:
        return super().state() | {"learned": self.learned}

    def restore(self, arrays: Mapping[str, np.ndarray]) -> None:
        super().restore(arrays)
        self.learned = arrays["learned"]
