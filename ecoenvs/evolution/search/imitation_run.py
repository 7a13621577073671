"""A run in which the young imitate. Each row of its population is a genome and then a lesson."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from ecoenvs.core.resources import require_memory
from ecoenvs.evolution.evaluate.trials import IMITATING, Trials, random
from ecoenvs.evolution.evaluate.workers import Workers
from ecoenvs.evolution.genes.decoder import GenomeDecoder
from ecoenvs.evolution.genes.imitation import Imitation
from ecoenvs.evolution.search.generational_run import GenerationalRun


class ImitationRun(GenerationalRun):
    def __init__(self, decoder: GenomeDecoder, imitation: Imitation) -> None:
        super().__init__(decoder)
        self.imitation, experiment = imitation, self.experiment
        shape = experiment.population, sum(decoder.lesson_sizes)
        lives = len(experiment.conditions) * max(experiment.worlds, experiment.final_worlds or 0)
        require_memory(16.0 * shape[0] * shape[1] * (lives + 3), "What a generation has to teach")
        self.learned = np.full(shape, np.nan)
        """What each of the latest generation knew at the end of one of its lives."""

    def ask(self, species: int) -> np.ndarray:
        genomes, optimiser = super().ask(species), self.optimisers[species]
        rng = random(self.experiment, IMITATING, 0, len(self.history))
        if self.imitation.source == "parents":
            lessons = self.learned[optimiser.mothers]  # type: ignore[attr-defined]
        else:
            lessons = self.watch_peers(genomes, rng)
        copies = self.imitation.miscopy(lessons, self.decoder.lesson_sizes, rng)
        return np.hstack((genomes, copies))

    def watch_peers(self, genomes: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        count, organism = len(genomes), self.decoder.organisms[0]
        minds = organism.mind().minds(organism.env, count)
        self.decoder.express(genomes, None, minds)
        inborn = self.imitation.shown(minds, count)
        watched = np.arange(count) + rng.integers(1, count, (self.imitation.peers, count))
        total: Any = sum(inborn[others] for others in watched % count)
        return total / self.imitation.peers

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
