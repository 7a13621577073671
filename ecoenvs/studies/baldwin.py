"""Hinton and Nowlan (1987): learning leads evolution to a needle in a haystack."""

from pathlib import Path
from typing import Any

from ecoenvs.display.charts import BLUE, GREEN, GREY, PINK, panels
from ecoenvs.envs.combination_lock import OFF, ON, PLASTIC
from ecoenvs.studies.helpers.replicates import histories
from ecoenvs.studies.study import Claim, Claims, estimate, write_table

EXPERIMENT: dict[str, Any] = {
    "env": "CombinationLock-v0",
    "parameters": {"combination": [ON] * 20},
    "life": {"policy": "guesser"},
    "fitness": {"baseline": 1},
    "optimiser": {
        "selection": "proportional",
        "crossover": "one-point",
        "mutation_rate": 0,
        "elites": 0,
    },
    "population": 1000,
    "worlds": 1,
    "common_worlds": False,
}
LEARNERS = {"genes": {"memory.alleles": {"choices": [OFF, ON, PLASTIC], "chances": [1, 1, 2]}}}
FIXED = {"genes": {"memory.alleles": {"choices": [OFF, ON]}}, "parameters": {"guesses": 1}}
ALLELES = {"wrong": (OFF, PINK), "right": (ON, GREEN), "plastic": (PLASTIC, BLUE)}
ORIGINAL_PLATEAU = 0.46


def run(out: Path, quick: bool) -> Claims:
    generations = 8 if quick else 51  # the founders are generation 0
    experiment = EXPERIMENT | {"generations": generations}
    learning = histories(experiment, 2 if quick else 20, "With learning", **LEARNERS)
    fixed = histories(experiment, 3 if quick else 300, "Without learning", **FIXED)
    shares = {name: learning[f"memory.alleles={code}"] for name, (code, _) in ALLELES.items()}
    curves = shares | {"fitness": learning["mean"], "fitness_without_learning": fixed["mean"]}
    means = {name: curve.mean(axis=0) for name, curve in curves.items()}
    write_table(out / "generations.csv", {"generation": range(generations), **means})

    figure, (genes, fitness) = panels(1, 2)
    for name, (_, colour) in ALLELES.items():
        genes.plot(shares[name].T, color=colour, alpha=0.15, linewidth=0.7)
        genes.plot(means[name], color=colour, label=name)
    genes.set(
        title="Learning is gradually built in", xlabel="generation", ylabel="share of alleles"
    )
    for runs, colour, name in ((fixed, GREY, "without"), (learning, BLUE, "with")):
        fitness.plot(runs["mean"].T, color=colour, alpha=0.25, linewidth=0.7)
        label = f"{name} learning ({len(runs)} runs)"
        fitness.plot(runs["mean"].mean(axis=0), color=colour, linewidth=2, label=label)
    fitness.set(title="Finding the one good setting", xlabel="generation", ylabel="mean fitness")
    genes.legend(frameon=False)
    fitness.legend(loc="center right")
    figure.savefig(out / "baldwin.png")

    wrong, plastic, fit = (estimate(curves[one][:, -1]) for one in ("wrong", "plastic", "fitness"))
    found = fixed["mean"][:, -1] > 10
    yield Claim("With learning, wrong alleles fall below 0.005", str(wrong), wrong.mean < 0.005)
    yield Claim("Mean fitness rises above 19 of 20", str(fit), fit.mean > 19)
    yield Claim(
        "Plastic alleles end between 0.20 and 0.27, as in a later replication",
        str(plastic),
        0.2 <= plastic.mean <= 0.27,
    )
    yield Claim(
        f"Plastic alleles level off near {ORIGINAL_PLATEAU}, as in the original figure",
        str(plastic),
        abs(plastic.mean - ORIGINAL_PLATEAU) < 0.05,
    )
    yield Claim(
        "Without learning, the good setting takes over in fewer than 5% of runs",
        f"{found.sum()} of {len(found)} runs, a share of {estimate(found)}",
        estimate(found).high < 0.05,
    )
