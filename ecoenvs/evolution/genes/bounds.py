"""Refusing a gene whose values would not fit an entry, or could index outside an array."""

from typing import Any

import numpy as np

from ecoenvs.core.policy import Policy
from ecoenvs.core.population import Population
from ecoenvs.core.storage.logical_state import logical_fields, require_within
from ecoenvs.evolution.genes.gene import Address, Gene
from ecoenvs.evolution.genes.organism import Organism
from ecoenvs.learners.rewards import InbornRewardLearner


def check_fits(gene: Gene, samples: list[Any], dtype: np.dtype) -> None:
    values = np.array(samples)
    if dtype.kind not in "fiub" or values.dtype.kind not in "fiub":
        raise ValueError(f"it would put {samples[0]!r} in an entry of type {dtype}")
    is_stepped = gene.choices is not None or (gene.whole and not gene.sets)
    if dtype.kind != "f" and not (is_stepped and (values.astype(dtype) == values).all()):
        raise ValueError(f"that entry holds {dtype}: give choices that fit, or whole = true")


def may_vary(owner: Any, dtype: np.dtype) -> bool:
    """Whether an entry of some params can take any value. Our own kernels index unchecked."""
    owner = owner.learner if isinstance(owner, InbornRewardLearner) else owner
    with_kernels = set(type(owner).__mro__) - {*Population.__mro__, Policy}
    is_ours = any(base.__module__.startswith("ecoenvs.") for base in with_kernels)
    return dtype.kind in "fb" or not is_ours


def check_is_no_index(organism: Organism, address: Address, samples: list[Any]) -> None:
    """A gene on an entry that is no keyword must keep within any range declared for it."""
    _, root, name, part = address
    if root == "memory":
        for path, array, ranges in logical_fields(organism.mind().minds(organism.env, 1)):
            if path == name:
                for sample in samples:
                    array[0, ...][part] = sample
                    require_within(path, array, ranges)
                return
    if root == "env" and (limits := organism.env.trait_ranges().get(name)):
        require_within(name, np.array(samples), {"": limits})
        return
    owner = organism.env if root == "env" else organism.policy
    if not may_vary(owner, organism.entries()[f"{root}.{name}"].dtype):
        raise ValueError(f"{name} may be an index, so evolve the keyword that it comes from")
