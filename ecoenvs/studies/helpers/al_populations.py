"""Ackley and Littman's five strategies, and populations of them followed to fixed ages."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from scipy.special import expit

from ecoenvs.envs.world_al.land import DIRECTIONS, KINDS
from ecoenvs.envs.world_al.policies import BIAS, INPUTS
from ecoenvs.envs.world_al.rules import ENERGY, HEALTH
from ecoenvs.evolution.assay import assay
from ecoenvs.evolution.evaluate.births import BirthsEvaluator
from ecoenvs.evolution.experiment import read_experiment
from ecoenvs.evolution.genes.decoder import GenomeDecoder
from ecoenvs.evolution.individuals import gene_values
from ecoenvs.evolution.search.births_run import BirthsRun

BITS, FLIP = 4, 0.002
EVALUATION, ACTION = "memory.evaluation_weights", "memory.action_weights"


class Strategy(NamedTuple):
    meaning: str
    evolves: bool
    learns: bool
    has_instincts: bool = True
    """Without action genes the weights are zeros, and so moves are random."""


STRATEGIES = {
    "ERL": Strategy("evolution and learning", evolves=True, learns=True),
    "L": Strategy("learning alone", evolves=False, learns=True),
    "E": Strategy("evolution alone", evolves=True, learns=False),
    "F": Strategy("neither", evolves=False, learns=False),
    "B": Strategy("random moves", evolves=False, learns=False, has_instincts=False),
}


class Sample(NamedTuple):
    """Those who were alive at some age of their population."""

    alleles: np.ndarray
    mutations: np.ndarray
    """For each weight, the mean count of bit flips on its line of descent."""
    generations: float


class Fate(NamedTuple):
    steps: int
    samples: dict[int, Sample]
    """By each age that it lived to see."""


def decoder_for(name: str, metabolism: float, seed: int = 0) -> GenomeDecoder:
    strategy = STRATEGIES[name]
    genes = (EVALUATION, ACTION) if strategy.has_instincts else (EVALUATION,)
    variation = {"mutation_rate": FLIP, "crossover": "one-point"}
    if not strategy.evolves:
        variation = {"mutation_rate": 0, "crossover": "none"}
    experiment: dict[str, Any] = {
        "env": "WorldAL-v0",
        "parameters": {"metabolism": metabolism},
        "life": {"policy": "erl", "parameters": {"learns": strategy.learns}, "steps": 1},
        "genes": {gene: {"low": -4, "high": 4} for gene in genes},
        "optimiser": {"kind": "births", "bits": BITS, "sampled_deaths": 0, **variation},
        "worlds": 1,
        "seed": seed,
    }
    return GenomeDecoder(read_experiment(experiment, {}))


def follow(decoder: GenomeDecoder, worlds: Sequence[int], ages: Sequence[int]) -> list[Fate]:
    """Found these worlds of a run, and let each live to the last of the ages or die out."""
    run, evaluator = BirthsRun(decoder), BirthsEvaluator(decoder, lambda: None)
    fates = []
    for world in worlds:
        evaluator.populate(run.new_world(world))
        samples = {}
        for age in ages:
            evaluator.live_until(age)
            if living := evaluator.living():
                alleles, mutations, depth = (
                    evaluator.heredity[name][0, living]
                    for name in ("alleles", "mutations", "depth")
                )
                samples[age] = Sample(alleles, mutations.mean(axis=0), float(depth.mean()))
        fates.append(Fate(int(evaluator.runner.steps[0]), samples))
    return fates


def describe_lineage(
    fate: Fate, metabolism: float, steps: int, worlds: int, seed: int
) -> dict[str, list[float]]:
    """What an ERL population was born with, at each age that it saw.

    Each sample founds the same `worlds`, with no mutation, and they run for at most `steps`.
    A change is the bit flips kept, as the generations that would keep so many with no selection.
    """
    learning, unlearning = decoder_for("ERL", metabolism), decoder_for("E", metabolism)
    evaluation_locus, action_locus = learning.loci
    measures = defaultdict(list)
    for sample in fate.samples.values():
        genes = gene_values(learning, sample.alleles)
        goals, actions = genes[EVALUATION].mean(axis=0), genes[ACTION]
        change = sample.mutations[None] / (BITS * FLIP)
        found = {
            "population size": len(genes),
            "generations": sample.generations,
            "weight of a plant": goals[inputs_for("plant")].mean(),
            "weight of a carnivore": goals[inputs_for("carnivore")].mean(),
            "weight of energy": goals[ENERGY],
            "weight of health": goals[HEALTH],
            "approaches a plant": chance_of_approach(actions, "plant"),
            "approaches a carnivore": chance_of_approach(actions, "carnivore"),
            "approaches a wall": chance_of_approach(actions, "wall"),
            "change in plant goals": evaluation_locus.read(change)[..., inputs_for("plant")].mean(),
            "change in plant actions": action_locus.read(change)[..., inputs_for("plant")].mean(),
        }
        for name, decoder in (("with", learning), ("without", unlearning)):
            garden = assay(decoder, sample.alleles, [], steps, worlds, seed, {})
            found[f"steps {name} learning"] = garden.worlds["lasted"].mean()
        for name, value in found.items():
            measures[name].append(float(value))
    return dict(measures)


def inputs_for(kind: str) -> np.ndarray:
    """Those that see it, by direction."""
    return len(DIRECTIONS) * KINDS.index(kind) + np.arange(len(DIRECTIONS))


def chance_of_approach(action_weights: np.ndarray, kind: str) -> float:
    """That a healthy, half-fed newborn moves towards one thing beside it. At random it is 1 / 4."""
    directions = np.arange(len(DIRECTIONS))
    seen = np.zeros((len(directions), INPUTS))
    seen[directions, inputs_for(kind)] = 1
    seen[:, [ENERGY, HEALTH, BIAS]] = 0.5, 1, 1
    ones = expit(action_weights @ seen.T)  # [agent, bit, direction]
    bits = np.array([directions >> 1, directions & 1])
    return float(np.where(bits, ones, 1 - ones).prod(axis=1).mean())
