"""A common garden: stored genomes found fresh worlds, in which nothing mutates."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from ecoenvs.core.parameters import whole_number
from ecoenvs.core.random import replicate_seeds
from ecoenvs.evolution.evaluate.births import BirthsEvaluator, NewWorld
from ecoenvs.evolution.genes.decoder import GenomeDecoder
from ecoenvs.evolution.individuals import individuals_table
from ecoenvs.evolution.knock_out import KnockedOut
from ecoenvs.evolution.search.births_run import check_breeding

COUNTS = ("world", "lasted", "population", "births", "deaths")
OUTCOME = np.dtype([*((name, np.int64) for name in COUNTS), ("mean_population", float)])


class Assay(NamedTuple):
    worlds: np.ndarray
    """A table of how the population fared in each."""
    individuals: np.ndarray
    """The survivors and the dead, who are sampled if a world has more of them than it has slots."""


def assay(
    evolved: GenomeDecoder,
    alleles: np.ndarray,
    knock_out: Sequence[str | int],
    steps: int,
    worlds: int,
    seed: int,
    parameters: Mapping[str, Any],
) -> Assay:
    """Each founder has one of these genomes, drawn by lot."""
    steps, worlds = whole_number("steps", steps), whole_number("worlds", worlds, most=1_000_000)
    experiment = evolved.experiment
    changed = {**experiment.parameters, **parameters}
    sample = max(experiment.optimiser.sampled_deaths, evolved.organisms[0].env.agent_slots())
    settings = experiment.optimiser.replace(sampled_deaths=sample)
    decoder = GenomeDecoder(
        experiment.model_copy(update={"parameters": changed, "optimiser": settings})
    )
    check_breeding(decoder)
    decoder.check_indices()
    if [one.shape for one in decoder.loci] != [one.shape for one in evolved.loci]:
        raise ValueError("these genes do not fit the senses or actions that the parameters give")
    intact = decoder.organisms[0].mind()
    policy = KnockedOut(intact=intact, lost=knock_out) if knock_out else intact
    evaluator = BirthsEvaluator(decoder, lambda: None, policy)
    runner, heredity = evaluator.runner, evaluator.heredity
    outcomes, records = np.zeros(worlds, OUTCOME), []
    for world, own_seed in enumerate(replicate_seeds(seed, worlds).tolist()):
        founders = np.random.default_rng(own_seed).choice(alleles, runner.slots)
        evaluator.populate(NewWorld(own_seed, founders, evolves=False))
        evaluator.live_until(steps)
        born, died, lived = (heredity[name][0] for name in ("births", "deaths", "agent_steps"))
        outcomes[world] = world, runner.steps[0], len(evaluator.living()), born, died, lived / steps
        records += [(world, evaluator.take_dead()), (world, evaluator.survivors())]
    return Assay(outcomes, individuals_table(decoder, records))
