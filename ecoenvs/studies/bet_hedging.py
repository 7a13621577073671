"""Do seeds evolve to hedge their bets, as Cohen (1966) showed that they should?

A gene sets the share of seeds that germinate each year, and a bad year kills all that do. CMA-ES
first maximises the geometric or the arithmetic mean of a lineage's growth over good and bad years,
which can only confirm the closed form. Then no mean is imposed: each generation lives through one
year, and breeds by what it yielded.
"""

import itertools
from typing import Annotated, Any, ClassVar

import numpy as np
from matplotlib.figure import Figure
from pydantic import Field

from ecoenvs.core.parameters import Chance
from ecoenvs.display.charts import BLUE, GREY, ORANGE, panels
from ecoenvs.envs.seed_bank import SeedBank
from ecoenvs.evolution.loop import Run
from ecoenvs.evolution.search.generational_run import Extinction
from ecoenvs.studies.helpers.claims import Claims, above, all_of, check, near, prediction, share
from ecoenvs.studies.helpers.estimates import estimate
from ecoenvs.studies.helpers.figures import draw_error_bars
from ecoenvs.studies.helpers.job import Count, Job, Replicates, StudyDesign
from ecoenvs.studies.helpers.replicates import evolve_quietly

MEANS = {"geometric": BLUE, "arithmetic": ORANGE}
GENE = "policy.germination"

Risky = Annotated[float, Field(gt=0, lt=1)]


class BetHedgingDesign(StudyDesign):
    chances: Annotated[tuple[Risky, ...], Field(min_length=1)] = (0.3, 0.5, 0.7, 0.9)
    """Chances of a good year, at each of which both means are maximised."""
    good_years: Risky = 0.5
    """The chance of a good year when selection goes one year at a time."""
    runs: Replicates = 10
    """Independent runs of each kind."""
    generations: Count = 40
    """Of CMA-ES."""
    years: Annotated[int, Field(ge=10)] = 2000
    """Of selection. The champions of each mean are followed for a tenth as long."""
    population: Replicates = 1000
    """Plants in each of those years."""
    mutation_rate: Chance = 0.02
    """The chance that a plant's gene differs from its parent's."""

    QUICK: ClassVar = {"runs": 2, "generations": 6, "years": 20}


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


def champion(design: BetHedgingDesign, mean: str, good_years: float, seed: int) -> float:
    """The share that CMA-ES finds."""
    search = {"optimiser": "cma-es", "population": 16, "generations": design.generations}
    search |= {"worlds": 2, "parameters": {"seeds": 2000}, "fitness": {"mean": mean}}
    return evolve_seeds(good_years, seed, **search).best.genes[GENE]


def year_by_year(design: BetHedgingDesign, seed: int, **settings: Any) -> np.ndarray:
    """The mean share in each year."""
    breeding = {"selection": "proportional", "elites": 0, "mutation_rate": design.mutation_rate}
    settings |= {"change": {"between_generations": 1}, "optimiser": breeding, "worlds": 1}
    settings |= {"population": design.population, "common_worlds": False}
    settings.setdefault("generations", design.years)
    return evolve_seeds(design.good_years, seed, **settings).history[GENE]


def dies_out(design: BetHedgingDesign, germination: float, seed: int) -> bool:
    """Of a population that has this share and never mutates."""
    alike = {GENE: {"start": germination, "spread": 0}}
    try:
        year_by_year(
            design.replace(mutation_rate=0), seed, genes=alike, generations=design.years // 10
        )
    except Extinction:
        return True
    return False


def run(design: BetHedgingDesign, job: Job) -> Claims:
    seeds, chances = job.seeds(design.runs), sorted({*design.chances, design.good_years})
    cases = list(itertools.product([design], MEANS, chances, seeds))
    found = np.reshape(job.map(champion, cases, "Optimising"), (len(MEANS), len(chances), -1))
    shares = {m: dict(zip(chances, one, strict=True)) for m, one in zip(MEANS, found, strict=True)}
    rows = [(m, p, optimum(p), *estimate(shares[m][p])) for m in MEANS for p in chances]
    names = "mean", "good_years", "geometric_optimum", "germination", "error"
    job.write_rows("germination", names, rows)
    lineages = np.array(job.map(year_by_year, [(design, seed) for seed in seeds], "Year by year"))
    job.write_table("years", {"year": range(design.years), "germination": lineages.mean(axis=0)})
    best = optimum(design.good_years)
    job.write_figure("bet-hedging", draw(chances, found, lineages, best))

    def deaths(mean: str) -> list[bool]:
        champions = zip(shares[mean][design.good_years].tolist(), seeds, strict=True)
        return job.map(dies_out, [(design, *one) for one in champions], "Following champions")

    hedged = {
        f"for {optimum(p):.4f}": near(found, optimum(p), 0.005)
        for p, found in shares["geometric"].items()
    }
    yield check(
        "geometric-optimum",
        "Under the geometric mean, germination evolves to within 0.005 of the closed form",
        all_of(hedged),
    )
    yield check(
        "arithmetic-optimum",
        "Under the arithmetic mean, over 0.995 of seeds germinate",
        all_of({f"at {p:g}": above(found, 0.995) for p, found in shares["arithmetic"].items()}),
    )
    fates = {
        "arithmetic": share(deaths("arithmetic"), low=0.5),
        "geometric": share(deaths("geometric"), high=0.5),
    }
    yield check(
        "gamblers-die-out",
        f"Most arithmetic champions die out within {design.years // 10} years, "
        "and most geometric ones do not",
        all_of(fates),
    )
    yield prediction(
        "selection-finds-it",
        f"Selection one year at a time, with no mean taken, comes within 0.03 of {best:.4f}",
        near(lineages[:, design.years // 2 :].mean(axis=1), best, 0.03),
    )


def draw(chances: list[float], found: np.ndarray, lineages: np.ndarray, best: float) -> Figure:
    """`found` is by mean, chance and seed."""
    figure, (left, right) = panels(1, 2, sharey=True)
    every = np.linspace(0, 1, 101)
    left.plot(every, [optimum(p) for p in every], "--", color=GREY, label="Cohen's optimum")
    for (mean, colour), shares in zip(MEANS.items(), found, strict=True):
        draw_error_bars(
            left, chances, shares.T, ls="", markersize=7, color=colour, label=f"{mean} mean"
        )
    left.set(title="Maximising a mean", xlabel="chance of a good year")
    left.set(ylabel="share of seeds that germinate", ylim=(-0.02, 1.04))
    left.legend(frameon=False, loc="lower right")
    right.plot(lineages.T, color=BLUE, alpha=0.12, linewidth=0.5)
    right.plot(lineages.mean(axis=0), color=BLUE, label=f"mean of {len(lineages)} populations")
    right.axhline(best, color=GREY, linestyle="--", label="Cohen's optimum")
    right.set(title="Selection one year at a time", xlabel="year")
    right.legend(frameon=False, loc="upper right")
    return figure
