"""Where a gene lies in the genome, and each address at which it acts."""

from typing import NamedTuple

import numpy as np

from ecoenvs.core.state import State
from ecoenvs.evolution.genes.gene import Address, Gene


class Locus(NamedTuple):
    """A gene's place in the genome."""

    name: str
    gene: Gene
    species: int
    columns: slice
    shape: tuple[int, ...]

    def read(self, genomes: np.ndarray) -> np.ndarray:
        return genomes[:, self.columns].reshape(len(genomes), *self.shape)

    def values(self, genomes: np.ndarray) -> np.ndarray:
        return self.gene.value(self.read(genomes))


class Site(NamedTuple):
    """One address at which a gene acts."""

    locus: Locus
    address: Address
    is_keyword: bool
    is_written: bool
    codes: np.ndarray | None = None
    """What kernels know each choice by."""

    def values(self, genomes: np.ndarray) -> np.ndarray:
        return self.locus.gene.effect(self.address.text, self.locus.read(genomes))

    def write(self, genomes: np.ndarray, state: State, prefix: str) -> None:
        """Give each genome to an equal run of the rows of a state."""
        if self.codes is None:
            values = self.values(genomes)
        else:
            values = self.codes[self.locus.gene.allele(self.locus.read(genomes))]
        path = prefix + self.address.name
        if not state[path].flags.writeable:  # all rows were sharing one copy
            state.replace(path, state[path].copy())
        rows = state[path].reshape(len(genomes), -1, *state[path].shape[1:])
        target = rows[(slice(None), slice(None), *self.address.part)]
        spare = (1,) * (target.ndim - values.ndim)
        target[...] = values.reshape(len(genomes), *spare, *values.shape[1:])
