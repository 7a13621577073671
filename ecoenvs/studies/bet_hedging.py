"""Lineages grow by the geometric mean over years, so seeds evolve to hedge (Cohen 1966)."""

import itertools
from pathlib import Path
from typing import Any

import numpy as np

from ecoenvs.core.progress import track
from ecoenvs.display.charts import BLUE, GREY, ORANGE, panels
from ecoenvs.envs.seed_bank import SeedBank
from ecoenvs.evolution.loop import Run
from ecoenvs.evolution.search.generational_run import Extinction
from ecoenvs.studies.helpers.replicates import evolve_quietly
from ecoenvs.studies.study import Claim, Claims, estimate, write_rows, write_table

GOOD_YEARS = (0.3, 0.5, 0.7, 0.9)
MEANS = {"geometric": BLUE, "arithmetic": ORANGE}
GENE = "policy.germination"
# No mean is taken here: each generation lives through one year, and breeds by what it yielded.
YEAR_BY_YEAR: dict[str, Any] = {
    "change": {"between_generations": 1},
    "optimiser": {"selection": "proportional", "elites": 0, "mutation_rate": 0.02},
    "population": 1000,
    "worlds": 1,
    "common_worlds": False,
}


def evolve_seeds(good_years: float, seed: int, **settings: Any) -> Run:
    experiment = {
        "env": "SeedBank-v0",
        "life": {"policy": "reference"},
        "genes": {GENE: {}},
        "conditions": [
            {"chance": good_years, "parameters": {"good_years": 1}},
            {"chance": 1 - good_years, "parameters": {"good_years": 0}},
        ],
    }
    return evolve_quietly(experiment, seed=seed, **settings)


def optimum(good_years: float) -> float:
    return SeedBank(good_years=good_years).best_germination()


def years_survived(germination: float, seed: int, years: int) -> int:
    """Of a population that has this share and never mutates."""
    alike = {"genes": {GENE: {"start": germination, "spread": 0}}, "generations": years}
    unchanging = {**YEAR_BY_YEAR["optimiser"], "mutation_rate": 0}
    try:
        evolve_seeds(0.5, seed, **YEAR_BY_YEAR | alike | {"optimiser": unchanging})
    except Extinction as extinction:
        return extinction.generation
    return years


def run(out: Path, quick: bool) -> Claims:
    seeds, generations, years = (range(2), 6, 20) if quick else (range(10), 40, 2000)
    search = {"optimiser": "cma-es", "population": 16, "generations": generations, "worlds": 2}
    search |= {"parameters": {"seeds": 2000}}
    shares = {
        (mean, p): [
            evolve_seeds(p, seed, fitness={"mean": mean}, **search).best.genes[GENE]
            for seed in seeds
        ]
        for mean, p in track(list(itertools.product(MEANS, GOOD_YEARS)), "Optimising")
    }
    found = {key: estimate(values) for key, values in shares.items()}
    rows = [(mean, p, optimum(p), *one) for (mean, p), one in found.items()]
    names = "mean", "good_years", "geometric_optimum", "germination", "error"
    write_rows(out / "germination.csv", names, rows)

    lineages = np.array(
        [
            evolve_seeds(0.5, seed, generations=years, **YEAR_BY_YEAR).history[GENE]
            for seed in track(seeds, "Year by year")
        ]
    )
    write_table(out / "years.csv", {"year": range(years), "germination": lineages.mean(axis=0)})
    selected = estimate(lineages[:, years // 2 :].mean(axis=1))
    trial_years = years // 10
    lasted = {
        mean: np.array([years_survived(shares[mean, 0.5][s], s, trial_years) for s in seeds])
        for mean in MEANS
    }

    figure, (left, right) = panels(1, 2)
    chances = np.linspace(0, 1, 101)
    left.plot(chances, [optimum(p) for p in chances], color=GREY, label="(pY - s) / (Y - s)")
    for mean, colour in MEANS.items():
        values, errors = zip(*(found[mean, p] for p in GOOD_YEARS), strict=True)
        left.errorbar(GOOD_YEARS, values, errors, fmt="o", color=colour, label=f"{mean} mean")
    left.set(title="The evolved share", xlabel="chance of a good year", ylabel="germination")
    left.legend(frameon=False, loc="lower right")
    right.plot(lineages.T, color=BLUE, alpha=0.12, linewidth=0.5)
    right.plot(lineages.mean(axis=0), color=BLUE)
    right.axhline(optimum(0.5), color=GREY)
    right.set(
        title="Selection one year at a time", xlabel="year", ylabel="germination", ylim=(0, 1)
    )
    figure.savefig(out / "bet-hedging.png")

    yield Claim(
        "Under the geometric mean, germination evolves to within 0.005 of the closed form",
        "; ".join(f"{found['geometric', p]} for {optimum(p):.4f}" for p in GOOD_YEARS),
        all(abs(found["geometric", p].mean - optimum(p)) < 0.005 for p in GOOD_YEARS),
    )
    yield Claim(
        "Under the arithmetic mean, every seed germinates",
        "; ".join(str(found["arithmetic", p]) for p in GOOD_YEARS),
        all(found["arithmetic", p].mean > 0.995 for p in GOOD_YEARS),
    )
    yield Claim(
        f"The arithmetic champions die out within {trial_years} years; the geometric do not",
        f"they last {estimate(lasted['arithmetic'])} and {estimate(lasted['geometric'])} years",
        bool(lasted["arithmetic"].max() < trial_years == lasted["geometric"].min()),
    )
    yield Claim(
        "Selection one year at a time, with no mean taken, comes within 0.03 of the same share",
        f"{selected} for {optimum(0.5):.4f}",
        abs(selected.mean - optimum(0.5)) < 0.03,
    )
