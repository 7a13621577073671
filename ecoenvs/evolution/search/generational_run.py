"""The populations of a run, and how one generation leads to the next."""

import functools
from collections.abc import Mapping

import numpy as np

from ecoenvs.core.resources import require_memory
from ecoenvs.core.storage.logical_state import within
from ecoenvs.evolution.evaluate.trials import (
    BREEDING,
    FINAL,
    GENERATION,
    PLAYOFF,
    Trials,
    draw_trials,
    fitness_of,
    next_condition,
    random,
    worth,
)
from ecoenvs.evolution.evaluate.workers import Workers
from ecoenvs.evolution.genes.decoder import GenomeDecoder
from ecoenvs.evolution.history import fitness_columns, generation_columns
from ecoenvs.evolution.search.optimisers import Optimiser, Search

FINALISTS = 5


class Extinction(ValueError):
    """No genome of a generation could leave offspring."""

    def __init__(self, generation: int, reason: str) -> None:
        super().__init__(generation, reason)
        self.generation = generation

    def __str__(self) -> str:
        return "The population died out in generation {}: {}".format(*self.args)


class GenerationalRun:
    """Scores and breeds whole generations. Its lists have an entry for each species."""

    def __init__(self, decoder: GenomeDecoder) -> None:
        self.decoder = decoder
        self.experiment = experiment = decoder.experiment
        worlds = len(experiment.conditions) * max(experiment.worlds, experiment.final_worlds or 0)
        needed = 40.0 * experiment.population * (decoder.size + worlds)
        needed += 8.0 * worlds * (decoder.size + 4 * experiment.change.spells)
        require_memory(needed, f"A population of {experiment.population:,} in {worlds:,} worlds")
        self.searches = [self.search(species) for species in range(len(experiment.species))]
        self.optimisers: list[Optimiser] = [experiment.optimiser(one) for one in self.searches]
        self.columns = generation_columns(decoder)
        self.history: np.ndarray = np.zeros(0, self.columns.dtype)
        self.finalists: list[np.ndarray] = []
        """The fittest few of the latest generation, best first."""

    def search(self, species: int) -> Search:
        loci = [locus for locus in self.decoder.loci if locus.species == species]
        starts = [locus.gene.founders(locus.shape).ravel() for locus in loci]
        sizes = [len(start) for start in starts]
        return Search(
            self.experiment.population,
            np.concatenate(starts),
            np.repeat([locus.gene.spread for locus in loci], sizes),
            np.repeat([locus.gene.choices is not None for locus in loci], sizes),
            functools.partial(random, self.experiment, BREEDING, species),
        )

    def ask(self, species: int) -> np.ndarray:
        genomes, search = np.array(self.optimisers[species].ask()), self.searches[species]
        shape = search.population, search.size
        if genomes.shape != shape or not 0 <= genomes.min() <= genomes.max() <= 1:
            raise ValueError(f"an optimiser's ask() must give numbers from 0 to 1 in shape {shape}")
        return genomes

    def score(
        self,
        workers: Workers,
        purpose: int,
        populations: list[np.ndarray],
        species: int,
        worlds: int,
        condition: int = -1,
    ) -> tuple[np.ndarray, np.ndarray]:
        """Fitness by genome, and what each life was worth, by genome, condition and world."""
        experiment = self.experiment
        chances = experiment.chances if condition < 0 else np.ones(1)
        conditions = np.repeat(np.arange(len(chances)) if condition < 0 else condition, worlds)
        rng = random(experiment, purpose, species, len(self.history))
        trials = draw_trials(experiment, rng, purpose, conditions, populations, species)
        lives = worth(self.decoder, trials, self.measure(workers, trials))
        lives = lives.reshape(len(lives), len(chances), worlds)
        return fitness_of(lives, chances, experiment.species[species].fitness.mean), lives

    def measure(self, workers: Workers, trials: Trials) -> np.ndarray:
        return workers.measure(trials)

    def coming_condition(self) -> int:
        last = int(self.history["condition"][-1]) if len(self.history) else -1
        return next_condition(self.experiment, len(self.history), last)

    def advance(self, workers: Workers) -> None:
        """Live through one generation."""
        experiment, generation = self.experiment, len(self.history)
        condition = self.coming_condition()
        populations = [self.ask(species) for species in range(len(self.optimisers))]
        row: list[float] = [generation, condition]
        self.finalists = []
        for species, genomes in enumerate(populations):
            worlds = experiment.worlds
            fitness, _ = self.score(workers, GENERATION, populations, species, worlds, condition)
            self.check_survival(species, fitness)
            self.optimisers[species].tell(fitness.copy())
            self.finalists.append(genomes[np.argsort(-fitness, kind="stable")[:FINALISTS]])
            row += fitness_columns(fitness)
        self.history = np.append(self.history, self.columns.row(row, np.hstack(populations)))

    def check_survival(self, species: int, fitness: np.ndarray) -> None:
        every = f"every {'opponent' if species else 'genome'}'s fitness was"
        counts_offspring = self.experiment.species[species].fitness.mean == "geometric" or (
            getattr(self.experiment.optimiser, "selection", None) == "proportional"
        )
        if not np.isfinite(fitness).any():
            raise Extinction(len(self.history), f"{every} NaN or infinite")
        if counts_offspring and fitness.max() <= 0:
            advice = "If the measure is not a count of offspring, raise fitness.baseline."
            raise Extinction(len(self.history), f"{every} zero or less. {advice}")

    def champion(self, workers: Workers) -> tuple[np.ndarray, float, np.ndarray]:
        """A whole genome, its fitness, and its lives by condition and world.

        The best of a generation is partly lucky, so finalists play off in new worlds and in every
        condition. The winner is scored in yet others, which nothing was chosen by.
        """
        experiment, winners = self.experiment, []
        for species, finalists in enumerate(self.finalists):
            fitness, _ = self.score(workers, PLAYOFF, self.finalists, species, experiment.worlds)
            winners.append(finalists[[fitness.argmax()]])
        worlds = experiment.final_worlds or 4 * experiment.worlds
        fitness, lives = self.score(workers, FINAL, winners, 0, worlds)
        return np.hstack(winners)[0], float(fitness[0]), lives[0]

    def state(self) -> dict[str, np.ndarray]:
        arrays = {"history": self.history, "genome": np.hstack(self.finalists)[0]}
        for species, optimiser in enumerate(self.optimisers):
            arrays[f"finalists.{species}"] = self.finalists[species]
            arrays |= {
                f"optimiser.{species}.{name}": one for name, one in optimiser.state().items()
            }
        return arrays

    def restore(self, arrays: Mapping[str, np.ndarray]) -> None:
        self.history = self.columns.restored(arrays["history"])
        for species, optimiser in enumerate(self.optimisers):
            self.finalists.append(arrays[f"finalists.{species}"])
            optimiser.restore(within(f"optimiser.{species}.", arrays))
