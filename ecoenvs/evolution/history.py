"""What is noted of each generation."""

import math
from collections.abc import Iterator, Sequence

import numpy as np

from ecoenvs.core.storage.archive import LARGEST_HEADER
from ecoenvs.evolution.genes.decoder import GenomeDecoder
from ecoenvs.evolution.genes.locus import Locus

MOST_COLUMNS = 8  # for one gene
FITNESS = ("best", "mean", "worst", "failed")
COUNTS: tuple[str, ...] = (
    "generation",
    "condition",
    "failed",
    "opponent_failed",
    "step",
    "worlds",
    "births",
)
COUNTS += ("world", "deaths", "refoundings")


def fitness_columns(fitness: np.ndarray) -> list[float]:
    finite = fitness[np.isfinite(fitness)]
    return [finite.max(), finite.mean(), finite.min(), len(fitness) - len(finite)]


def gene_columns(locus: Locus, genomes: np.ndarray) -> Iterator[tuple[str, float]]:
    """The share of each choice, the mean of each entry, or the mean and variety of a large gene.

    Each comes with what follows the gene's name in its column's.
    """
    gene = locus.gene
    if gene.choices is not None:
        counts = np.bincount(gene.allele(locus.read(genomes)).ravel(), minlength=len(gene.choices))
        for choice, share in zip(gene.choices, (counts / counts.sum()).tolist(), strict=True):
            yield f"={choice}", share
        return
    values = locus.values(genomes)
    if math.prod(locus.shape) > MOST_COLUMNS:
        yield "", float(values.mean())
        yield " sd", float(values.std(axis=0).mean())
    else:
        for index, mean in np.ndenumerate(values.mean(axis=0)):
            yield str(list(index)) if index else "", float(mean)


class Columns:
    """The history's own columns, and then each gene's. One whose name is taken gets "gene "."""

    def __init__(self, own: Sequence[str], loci: Sequence[Locus], mutations: bool = False) -> None:
        self.loci = loci
        self.types: dict[str, type] = {name: np.int64 if name in COUNTS else float for name in own}
        self.displaced: dict[str, str] = {}
        """The names that were taken, by the names given in their place."""
        self.by_gene: dict[str, dict[str, str]] = {}
        """Each gene's columns, by what follows its name."""
        anything = np.zeros((1, loci[-1].columns.stop))
        for locus in loci:
            endings = [ending for ending, _ in gene_columns(locus, anything)]
            self.by_gene[locus.name] = {one: self.add(locus.name + one) for one in endings}
            if mutations:
                self.add(f"mutations in {locus.name}")
        self.dtype = np.dtype(list(self.types.items()))
        if len(str(self.dtype.descr).encode()) > LARGEST_HEADER - 1000:
            raise ValueError(f"a history of {len(self.types):,} columns is too wide to store")

    def add(self, wanted: str) -> str:
        name = wanted
        while name in self.types:
            name = f"gene {name}"
            self.displaced[name] = wanted
        self.types[name] = float
        return name

    def row(
        self, own: Sequence[float], genomes: np.ndarray, mutations: np.ndarray | None = None
    ) -> np.ndarray:
        """A table of one row."""
        values = list(own)
        if not len(genomes):  # an empty world
            return np.array([(*own, *[np.nan] * (len(self.types) - len(own)))], self.dtype)
        for locus in self.loci:
            values += [value for _, value in gene_columns(locus, genomes)]
            if mutations is not None:
                values.append(locus.read(mutations).mean())
        return np.array([tuple(values)], self.dtype)

    def restored(self, stored: np.ndarray) -> np.ndarray:
        """In format 1 a gene's column replaced its namesake, whose values are therefore unknown."""
        history = np.zeros(len(stored), self.dtype)
        for name in self.types:
            is_stored = name in (stored.dtype.names or ())
            history[name] = stored[name if is_stored else self.displaced[name]]
            if not is_stored:
                history[self.displaced[name]] = -1 if self.displaced[name] in COUNTS else np.nan
        history["generation"] = np.arange(len(history))
        return history


def generation_columns(decoder: GenomeDecoder) -> Columns:
    """Those of a run that scores whole generations."""
    opponents = [f"opponent_{name}" for name in FITNESS if decoder.experiment.opponent]
    return Columns(["generation", "condition", *FITNESS, *opponents], decoder.loci)
