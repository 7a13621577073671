"""The worlds in which genomes are tried, and the fitness that comes of them."""

import math
from typing import NamedTuple

import numpy as np

from ecoenvs.evolution.experiment import Experiment
from ecoenvs.evolution.genes.decoder import GenomeDecoder

# What random numbers are for. A world's seed begins with its purpose, so no two stages share one.
GENERATION, PLAYOFF, FINAL, CLIMATE, BREEDING, IMITATING = range(6)


class Trials(NamedTuple):
    """Each of these genomes of one species lives once in each of these worlds."""

    species: int
    genomes: np.ndarray
    luck: np.ndarray
    """By genome: what is added to each seed. With zeros, rivals meet the very same worlds."""
    seeds: np.ndarray
    """By world, like those that follow."""
    courses: np.ndarray
    """The condition in each spell of a life."""
    opponents: np.ndarray
    """The genome of the other species. It has no columns if there is none."""

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.genomes), len(self.seeds)

    def part(self, genomes: slice, worlds: slice) -> "Trials":
        by_world = self.seeds[worlds], self.courses[worlds], self.opponents[worlds]
        return Trials(self.species, self.genomes[genomes], self.luck[genomes], *by_world)

    def whole_genomes(self, genomes: np.ndarray, worlds: np.ndarray) -> np.ndarray:
        """The genes of both species for some lives, given as a genome and a world each."""
        own, other = self.genomes[genomes], self.opponents[worlds]
        return np.hstack((other, own) if self.species else (own, other)) if other.size else own


def random(experiment: Experiment, purpose: int, *numbers: int) -> np.random.Generator:
    return np.random.default_rng(
        np.random.SeedSequence(experiment.seed, spawn_key=(purpose, *numbers))
    )


def world_seeds(rng: np.random.Generator, purpose: int, count: int) -> np.ndarray:
    return rng.integers(2**59, size=count, dtype=np.uint64) | np.uint64(purpose << 60)


def next_condition(experiment: Experiment, generation: int, last: int) -> int:
    """The condition that a generation is born into, or -1 if it is scored in all of them."""
    if (rate := experiment.change.between_generations) is None:
        return -1
    rng, chances = random(experiment, CLIMATE, generation), experiment.chances
    changes = rng.random() < rate or generation == 0
    return int(rng.choice(len(chances), p=chances)) if changes else last


def draw_trials(
    experiment: Experiment,
    rng: np.random.Generator,
    purpose: int,
    conditions: np.ndarray,
    populations: list[np.ndarray],
    species: int,
) -> Trials:
    """One world for each entry of `conditions`, which all of a species' genomes will meet."""
    count, change = len(conditions), experiment.change
    seeds = world_seeds(rng, purpose, count)
    courses = np.tile(conditions[:, None], change.spells)
    for spell in range(1, change.spells):
        redrawn = rng.choice(len(experiment.conditions), count, p=experiment.chances)
        changes = rng.random(count) < change.between_spells
        courses[:, spell] = np.where(changes, redrawn, courses[:, spell - 1])
    others = populations[1 - species] if len(populations) > 1 else np.zeros((1, 0))
    opponents = others[rng.integers(len(others), size=count)]
    genomes = populations[species]
    luck = rng.integers(
        1 if experiment.common_worlds else 2**58, size=len(genomes), dtype=np.uint64
    )
    return Trials(species, genomes, luck, seeds, courses, opponents)


def worth(decoder: GenomeDecoder, trials: Trials, measured: np.ndarray) -> np.ndarray:
    """What each life adds to fitness, by genome and world."""
    experiment, count = decoder.experiment, len(trials.genomes)
    fitness = experiment.species[trials.species].fitness
    costs = np.full(count, 0.0 if trials.species else experiment.life.cost)
    for locus in decoder.loci:
        if locus.gene.cost and locus.species == trials.species:
            values = locus.values(trials.whole_genomes(np.arange(count), np.zeros(count, int)))
            costs += locus.gene.cost * abs(values).reshape(count, -1).sum(axis=1)
    with np.errstate(all="ignore"):
        return fitness.baseline + fitness.scale * measured - costs[:, None]


def fitness_of(lives: np.ndarray, chances: np.ndarray, mean: str) -> np.ndarray:
    """From `lives[genome, condition, world]`. A genome with a life that is not finite gets -inf.

    Under the geometric mean, a condition with an average of zero or less ends the lineage: 0.
    """
    with np.errstate(all="ignore"):
        averages = lives.mean(axis=2)
        if mean == "geometric":
            fitness = np.exp((np.log(np.maximum(averages, 0)) * chances).sum(axis=1))
        else:
            fitness = (averages * chances).sum(axis=1)
    return np.where(np.isfinite(averages).all(axis=1), fitness, -math.inf)
