"""Does learning lead evolution to a needle in a haystack, as Hinton and Nowlan (1987) found?

A genome sets each switch of a combination lock right, wrong or plastic. A learner guesses its
plastic switches, and is the fitter the sooner it opens the lock. Without learning there are no
plastic alleles, so only the one right genome is fitter than the rest. Parents are chosen in
proportion to fitness, with one crossover and no mutation.
"""

from typing import Annotated, Any, ClassVar

import numpy as np
from matplotlib.figure import Figure
from pydantic import Field

from ecoenvs.display.charts import BLUE, GREEN, GREY, PINK, panels
from ecoenvs.envs.combination_lock import OFF, ON, PLASTIC
from ecoenvs.studies.helpers.claims import Claims, above, below, near, prediction, share, within
from ecoenvs.studies.helpers.job import Count, Job, Replicates, StudyDesign
from ecoenvs.studies.helpers.replicates import evolve_quietly

ALLELES = {"wrong": (OFF, PINK), "right": (ON, GREEN), "plastic": (PLASTIC, BLUE)}
ORIGINAL_PLATEAU = 0.46
MOST_DRAWN = 100  # runs


class BaldwinDesign(StudyDesign):
    switches: Annotated[int, Field(ge=2, le=60)] = 20
    """The length of the combination."""
    guesses: Count = 1000
    """The most that a learner makes in its life."""
    population: Replicates = 1000
    """Genomes in each generation."""
    generations: Count = 50
    """Those that follow the founders."""
    runs_with_learning: Replicates = 20
    """Independent populations of learners."""
    runs_without_learning: Replicates = 2500
    """Independent populations that cannot learn. It takes many to measure a rare event."""

    QUICK: ClassVar = {"generations": 7, "runs_with_learning": 2, "runs_without_learning": 3}


def history(design: BaldwinDesign, learns: bool, seed: int) -> np.ndarray:
    plastic = {"choices": [OFF, ON, PLASTIC], "chances": [1, 1, 2]}
    guesses = design.guesses if learns else 1
    experiment = {
        "env": "CombinationLock-v0",
        "parameters": {"combination": [ON] * design.switches, "guesses": guesses},
        "life": {"policy": "guesser"},
        "genes": {"memory.alleles": plastic if learns else {"choices": [OFF, ON]}},
        "fitness": {"baseline": 1},
        "optimiser": {
            "selection": "proportional",
            "crossover": "one-point",
            "mutation_rate": 0,
            "elites": 0,
        },
        "population": design.population,
        "generations": design.generations + 1,
        "worlds": 1,
        "common_worlds": False,
    }
    return evolve_quietly(experiment, seed=seed).history


def run(design: BaldwinDesign, job: Job) -> Claims:
    def histories(learns: bool, runs: int, description: str) -> np.ndarray:
        cases = [(design, learns, seed) for seed in job.seeds(runs)]
        return np.array(job.map(history, cases, description))

    learning = histories(True, design.runs_with_learning, "With learning")
    fixed = histories(False, design.runs_without_learning, "Without learning")["mean"]
    shares = {name: learning[f"memory.alleles={code}"] for name, (code, _) in ALLELES.items()}
    curves = shares | {"fitness": learning["mean"], "fitness_without_learning": fixed}
    means = {name: curve.mean(axis=0) for name, curve in curves.items()}
    job.write_table("generations", {"generation": range(design.generations + 1), **means})
    job.write_figure("baldwin", draw(shares, learning["mean"], fixed))

    wrong, plastic, fitness = (curves[name][:, -1] for name in ("wrong", "plastic", "fitness"))
    best = design.switches
    yield prediction(
        "wrong-alleles-vanish", "With learning, wrong alleles fall below 0.005", below(wrong, 0.005)
    )
    yield prediction(
        "fitness-rises", f"Mean fitness rises above {best - 1} of {best}", above(fitness, best - 1)
    )
    yield prediction(
        "plasticity-as-replicated",
        "Plastic alleles end between 0.20 and 0.27, as in a later replication",
        within(plastic, 0.2, 0.27),
    )
    yield prediction(
        "plasticity-as-original",
        f"Plastic alleles end within 0.05 of {ORIGINAL_PLATEAU}, as in the original figure",
        near(plastic, ORIGINAL_PLATEAU, 0.05),
    )
    yield prediction(
        "rare-without-learning",
        "Without learning, the good setting takes over in fewer than 5% of runs",
        share(fixed[:, -1] > best / 2, high=0.05),
        after_look="The number of runs was raised when 300 proved too few.",
    )


def draw(shares: dict[str, np.ndarray], learning: np.ndarray, fixed: np.ndarray) -> Figure:
    figure, (genes, fitness) = panels(1, 2)
    faint: dict[str, Any] = {"alpha": 0.2, "linewidth": 0.7}
    for name, (_, colour) in ALLELES.items():
        genes.plot(shares[name][:MOST_DRAWN].T, color=colour, **faint)
        genes.plot(shares[name].mean(axis=0), color=colour, linewidth=2, label=name)
    genes.set(title="What was learned becomes inborn", ylabel="share of alleles")
    for runs, colour, name in ((learning, BLUE, "with"), (fixed, GREY, "without")):
        fitness.plot(runs[:MOST_DRAWN].T, color=colour, **faint)
        label = f"{name} learning ({len(runs):,} runs)"
        fitness.plot(runs.mean(axis=0), color=colour, linewidth=2, label=label)
    fitness.set(title="Finding the one good setting", ylabel="mean fitness")
    for axes in (genes, fitness):
        axes.set_xlabel("generation")
        axes.legend(loc="center right", edgecolor="none")
    return figure
