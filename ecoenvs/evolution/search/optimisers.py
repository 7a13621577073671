"""Optimisers, behind ask and tell. They search rows of numbers from 0 to 1 for high fitness."""

import warnings
from collections.abc import Callable, Mapping
from typing import Annotated, Any, Literal, NamedTuple, Protocol

import numpy as np
from pydantic import Field
from threadpoolctl import ThreadpoolController

from ecoenvs.core.parameters import Chance, Parameters
from ecoenvs.evolution.search.births import Births

LARGEST_COVARIANCE = 2000  # genes
RARELY = 0.02


class Search(NamedTuple):
    """What an optimiser is told of its task. Arrays have an entry for each number in a genome."""

    population: int
    start: np.ndarray
    """NaN where founders may be anywhere."""
    spread: np.ndarray
    unordered: np.ndarray
    """True for a choice, where near and far mean nothing."""
    random: Callable[[int], np.random.Generator]
    """`random(generation)` gives the same numbers whenever it is asked, and so after a resume."""

    @property
    def size(self) -> int:
        return len(self.start)

    def founders(self) -> np.ndarray:
        rng, shape = self.random(0), (self.population, self.size)
        near = fold(self.start + self.spread * rng.standard_normal(shape))
        return np.where(np.isnan(self.start), rng.random(shape), near)


class Optimiser(Protocol):
    """Pass `evolve` any `optimiser` that makes one of these from a `Search`."""

    def ask(self) -> np.ndarray:
        """The next generation, of shape (population, size)."""

    def tell(self, fitness: np.ndarray) -> None:
        """The fitness of each, in order. One that failed has minus infinity."""

    def state(self) -> Mapping[str, np.ndarray]:
        """What a checkpoint must hold, after `tell`."""

    def restore(self, state: Mapping[str, np.ndarray]) -> None:
        """Bring a new optimiser to where `state` was taken."""


def fold(genomes: np.ndarray) -> np.ndarray:
    """Reflect what lies outside 0 to 1 back in."""
    return abs(genomes - 2 * np.rint(genomes / 2))


class GeneticSettings(Parameters):
    """A genetic algorithm with generations that do not overlap."""

    kind: Literal["genetic"] = "genetic"
    """The name that selects it in a config."""
    selection: Literal["tournament", "proportional"] = "tournament"
    """Parents win a tournament, or are drawn in proportion to their fitness."""
    tournament: Annotated[int, Field(ge=1, le=100)] = 3
    """Each parent is the fittest of this many."""
    crossover: Literal["uniform", "one-point", "none"] = "uniform"
    """How the genes of two parents are mixed."""
    mutation_rate: Chance | None = None
    """For each number. By default 0.02 for a choice, else 1 / genome size, from 0.02 to 0.5."""
    mutation_size: Chance = 0.1
    """A standard deviation, as a share of the gene's range. A choice is drawn afresh."""
    elites: Annotated[int, Field(ge=0)] = 1
    """The fittest so many pass on unchanged, and are scored again."""

    def __call__(self, search: Search) -> Optimiser:
        if self.elites >= search.population:
            raise ValueError(
                f"elites ({self.elites}) must be below population ({search.population})"
            )
        return GeneticAlgorithm(self, search)


class GeneticAlgorithm:
    def __init__(self, settings: GeneticSettings, search: Search) -> None:
        self.settings, self.search, self.generation = settings, search, 0
        self.genomes = search.founders().astype(np.float32)
        self.fitness = np.zeros(search.population)
        self.mothers = np.arange(search.population)
        """Where each one's mother stood in the last generation. An elite is its own."""

    def ask(self) -> np.ndarray:
        if self.generation:
            rng, elites = self.search.random(self.generation), self.settings.elites
            self.mothers, fathers = self.choose_parents(rng)
            young = self.cross(self.genomes[self.mothers], self.genomes[fathers], rng)
            young = self.mutate(young, rng)
            self.mothers[:elites] = np.argsort(-self.fitness, kind="stable")[:elites]
            young[:elites] = self.genomes[self.mothers[:elites]]
            self.genomes = young
        return self.genomes

    def choose_parents(self, rng: np.random.Generator) -> np.ndarray:
        count = len(self.genomes)
        if self.settings.selection == "proportional":
            shares = np.maximum(self.fitness, 0)
            return rng.choice(count, (2, count), p=shares / shares.sum())
        entrants = rng.integers(count, size=(self.settings.tournament, 2, count))
        return np.take_along_axis(entrants, self.fitness[entrants].argmax(axis=0)[None], 0)[0]

    def cross(self, mothers: np.ndarray, fathers: np.ndarray, rng: np.random.Generator) -> Any:
        count, size = mothers.shape
        if self.settings.crossover == "none" or size == 1:
            return mothers
        if self.settings.crossover == "uniform":
            return np.where(rng.integers(2, size=mothers.shape, dtype=bool), mothers, fathers)
        return np.where(np.arange(size) < rng.integers(1, size, (count, 1)), mothers, fathers)

    def mutate(self, young: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        rate: Any = self.settings.mutation_rate
        if rate is None:
            rate = np.where(
                self.search.unordered, RARELY, np.clip(1 / self.search.size, RARELY, 0.5)
            )
        if np.any(rate):
            who, where = np.nonzero(rng.random(young.shape, np.float32) < rate)
            nudged = young[who, where] + self.settings.mutation_size * rng.standard_normal(len(who))
            redrawn = rng.random(len(who))
            young[who, where] = np.where(self.search.unordered[where], redrawn, fold(nudged))
        return young

    def tell(self, fitness: np.ndarray) -> None:
        self.fitness = fitness
        self.generation += 1

    def state(self) -> Mapping[str, np.ndarray]:
        told = np.array(self.generation)
        return {"genomes": self.genomes, "fitness": self.fitness, "generation": told}

    def restore(self, state: Mapping[str, np.ndarray]) -> None:
        self.genomes, self.fitness = state["genomes"], state["fitness"]
        self.generation = int(state["generation"])


class CmaEsSettings(Parameters):
    """Hansen's covariance matrix adaptation, from the `cma` library."""

    kind: Literal["cma-es"] = "cma-es"
    """The name that selects it in a config."""
    diagonal: bool | None = None
    """Adapt only each gene's own variance. By default, for genomes of over 100 numbers."""

    def __call__(self, search: Search) -> Optimiser:
        diagonal = search.size > 100 if self.diagonal is None else self.diagonal
        if not diagonal and search.size > LARGEST_COVARIANCE:
            raise ValueError(f"diagonal must be true for over {LARGEST_COVARIANCE:,} numbers")
        if search.population < 4:
            raise ValueError(f"cma-es needs a population of at least 4, not {search.population}")
        return CmaEs(search, diagonal)


class CmaEs:
    """The library can only pickle itself, so its state is kept as the rankings that led to it."""

    def __init__(self, search: Search, diagonal: bool) -> None:
        self.search, self.diagonal = search, diagonal
        self.libraries = (
            ThreadpoolController()
        )  # sums in BLAS depend on how many threads share them
        self.rankings: list[np.ndarray] = []
        self.first_generation = 0
        anywhere = np.isnan(search.start)
        widths = np.where(anywhere, 0.25, np.maximum(search.spread, 1e-6))
        self.begin(np.array([np.where(anywhere, 0.5, search.start), widths]))

    def begin(self, origin: np.ndarray) -> None:
        """Start from a row of means and a row of standard deviations."""
        import cma

        self.origin = origin
        mean, widths = np.tile(origin, 2) if self.search.size == 1 else origin  # it needs two
        options = {
            "popsize": self.search.population,
            "CMA_stds": widths,
            "CMA_diagonal": self.diagonal,
            "CMA_mirrors": 0,
            "AdaptSigma": cma.sigma_adaptation.CMAAdaptSigmaCSA,
            "minstd": 1e-9,
            "maxstd": 1.0,
            "randn": lambda *shape: self.rng.standard_normal(shape),
            "seed": np.nan,
            "verbose": -9,
        }
        self.strategy = cma.CMAEvolutionStrategy(mean, 1.0, options)

    def ask(self) -> np.ndarray:
        self.rng = self.search.random(self.first_generation + len(self.rankings))
        with self.libraries.limit(limits=1, user_api="blas"):
            self.asked = self.strategy.ask()
        return fold(np.array(self.asked)[:, : self.search.size])

    def tell(self, fitness: np.ndarray) -> None:
        self.rankings.append(np.argsort(np.argsort(-fitness, kind="stable")).astype(np.int32))
        with self.libraries.limit(limits=1, user_api="blas"):
            self.strategy.tell(self.asked, self.rankings[-1].astype(float).tolist())

    def position(self) -> np.ndarray:
        return np.array([self.strategy.mean, self.strategy.stds])[:, : self.search.size]

    def state(self) -> Mapping[str, np.ndarray]:
        return {
            "origin": self.origin,
            "first_generation": np.array(self.first_generation),
            "rankings": np.array(self.rankings),
            "position": self.position(),
        }

    def restore(self, state: Mapping[str, np.ndarray]) -> None:
        self.begin(state["origin"])
        self.first_generation = int(state["first_generation"])
        for ranking in state["rankings"]:
            self.ask()
            self.tell(-ranking)
        if not np.allclose(self.position(), state["position"], rtol=1e-6, atol=1e-9):
            warnings.warn(
                "CMA-ES does not retrace its steps with these libraries, so it goes on from the "
                "stored means and standard deviations and learns their correlations again",
                stacklevel=1,
            )
            self.first_generation += len(self.rankings)
            self.rankings = []
            self.begin(state["position"])


OPTIMISERS: dict[str, type[Parameters]] = {
    "genetic": GeneticSettings,
    "cma-es": CmaEsSettings,
    "births": Births,
}
