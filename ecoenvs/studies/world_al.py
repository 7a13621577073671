"""Ackley and Littman (1992): how long do populations last that evolve, learn, or do both?

There are five strategies: evolution with learning (ERL), learning alone (L), evolution alone (E),
neither (F) and random moves (B). Without evolution children are exact clones, so founders still
compete. The paper's energy constants were not published, so each strategy is run at several values
of `metabolism`, ours included, and each population has a world and founders of its own. Orderings
are judged by log-rank tests, corrected for all of them together. One fails only if it is
significantly reversed. We know the paper's results through later accounts.

At the picked metabolism, the genomes of ERL populations are sampled at a hundredth, a tenth and the
whole of the cap. Each sample founds fresh worlds, with no mutation, and with learning on or off.
A gene's rate of change is the bit flips kept on its lines of descent, as a share of those that
would be kept with no selection. Early is the first tenth of the cap, and late is the rest.
"""

import itertools
from typing import Annotated, ClassVar

import numpy as np
from pydantic import Field

from ecoenvs.envs.world_al.env import Amount, WorldAL
from ecoenvs.studies.helpers import al_figure
from ecoenvs.studies.helpers.al_populations import (
    STRATEGIES,
    Fate,
    decoder_for,
    describe_lineage,
    follow,
)
from ecoenvs.studies.helpers.claims import (
    FAILED,
    HELD,
    INCONCLUSIVE,
    Claims,
    Finding,
    above,
    all_of,
    calibration,
    difference,
    prediction,
    share,
)
from ecoenvs.studies.helpers.job import Count, Job, Replicates, StudyDesign
from ecoenvs.studies.helpers.survival import LogRank, Survival, log_rank

DISCUSSION = """
The paper's picture appears only when living is cheap. Up to a metabolism of 0.15, ERL outlasts E, F
and B, and its populations that get through the first tenth of the run all reach the cap. At 0.2 it
does no better than F, and at the default no better than random moves either, since populations are
then so small that chance ends them. No ordering is significantly reversed.

The paper's central ordering, ERL over L, is not established at any metabolism. At 0.05 and 0.1 it
would pass as a single test, but falls just short of the corrected bar, a z of 3.09. Those samples
are small because long lives are costly: they were cut to the time that we had, before any result
was seen. Raise the counts in `fewer` to decide it. At 0.2 and 0.25, L is a little ahead.

In a million steps, the approach to plants becomes inborn and its genes are conserved, as the paper
reports. But those genomes still need learning: with it off they last no longer than the founders'.
"""

DEFAULT_METABOLISM = WorldAL().metabolism
ORDERINGS = (("ERL", "L"), ("L", "E"), ("ERL", "E"), ("ERL", "F"), ("ERL", "B"))
PAPERS_SURVIVORS = 0.07
WORLDS_AT_ONCE = 5  # that share the cost of setting up


class WorldALDesign(StudyDesign):
    cap: Annotated[int, Field(ge=100, le=10**12)] = 1_000_000
    """The most steps for which a population is followed."""
    seeds: Replicates = 100
    """Populations of each strategy at each metabolism."""
    fewer: tuple[tuple[Amount, Replicates], ...] = ((0.05, 10), (0.1, 15), (0.15, 30))
    """Metabolisms at which populations last long and cost much, each with the most to follow."""
    metabolisms: tuple[Amount, ...] = (0.05, 0.15, 0.2)
    """Values to try, besides the environment's default and the picked one."""
    picked_metabolism: Amount = 0.1
    """The value at which genes are studied."""
    garden_steps: Count = 20_000
    """The most steps for which a world that is founded from a sample is followed."""
    garden_worlds: Count = 2
    """Such worlds for each sample, with learning on and again with it off."""

    QUICK: ClassVar = {
        **{"cap": 300, "seeds": 2, "metabolisms": ()},
        **{"garden_steps": 100, "garden_worlds": 1},
    }

    def all_metabolisms(self) -> list[float]:
        return sorted({*self.metabolisms, DEFAULT_METABOLISM, self.picked_metabolism})

    def ages(self) -> tuple[int, ...]:
        return 0, self.cap // 100, self.cap // 10, self.cap


Survivals = dict[float, dict[str, Survival]]
"""By metabolism and strategy."""
Tests = dict[tuple[str, str], dict[float, LogRank]]
"""By ordering and metabolism."""
Lineages = dict[str, np.ndarray]
"""Each measure [population, age], which is NaN once the population has died out."""


def run(design: WorldALDesign, job: Job) -> Claims:
    survivals: Survivals = {metabolism: {} for metabolism in design.all_metabolisms()}
    treatments = list(itertools.product(survivals, STRATEGIES))
    for (metabolism, name), seed in zip(treatments, job.seeds(len(treatments)), strict=True):
        fates = follow_all(design, job, name, metabolism, seed)
        alive = [design.cap in fate.samples for fate in fates]
        steps = [fate.steps for fate in fates]
        survivals[metabolism][name] = Survival(np.array(steps), np.array(alive))
        if (metabolism, name) == (design.picked_metabolism, "ERL"):
            lineages = describe_all(design, job, fates)
    tests = compare_strategies(survivals)

    rows = [
        (metabolism, name, population, *fate)
        for metabolism, name in treatments
        for population, fate in enumerate(zip(*survivals[metabolism][name], strict=True))
    ]
    job.write_rows("survival", ("metabolism", "strategy", "population", "steps", "censored"), rows)
    results = [(*pair, value, *test) for pair in tests for value, test in tests[pair].items()]
    job.write_rows("orderings", ("longer", "shorter", "metabolism", "z", "p", "verdict"), results)
    seen = np.nonzero(np.isfinite(lineages["generations"]))
    when = {"population": seen[0], "age": np.take(design.ages(), seen[1])}
    job.write_table("genes", when | {name: values[seen] for name, values in lineages.items()})
    figure = al_figure.draw(survivals, tests, lineages, design.ages(), design.picked_metabolism)
    job.write_figure("world-al", figure)
    yield from judge_survival(design, survivals)
    yield from judge_genes(design, lineages)


def follow_all(
    design: WorldALDesign, job: Job, strategy: str, metabolism: float, seed: int
) -> list[Fate]:
    worlds = range(min(design.seeds, dict(design.fewer).get(metabolism, design.seeds)))
    cases = [
        (decoder_for(strategy, metabolism, seed), worlds[n : n + WORLDS_AT_ONCE], design.ages())
        for n in worlds[::WORLDS_AT_ONCE]
    ]
    return list(itertools.chain(*job.map(follow, cases, f"{strategy} at {metabolism}")))


def describe_all(design: WorldALDesign, job: Job, fates: list[Fate]) -> Lineages:
    garden = design.picked_metabolism, design.garden_steps, design.garden_worlds
    seeds = job.seeds(len(fates), 10**8)
    cases = [(fate, *garden, seed) for fate, seed in zip(fates, seeds, strict=True)]
    described = job.map(describe_lineage, cases, "Common gardens")
    lineages = {name: np.full((len(fates), len(design.ages())), np.nan) for name in described[0]}
    for population, measures in enumerate(described):
        for name, by_age in measures.items():
            lineages[name][population, : len(by_age)] = by_age
    return lineages


def compare_strategies(survivals: Survivals) -> Tests:
    comparisons = len(ORDERINGS) * len(survivals)
    return {
        (longer, shorter): {
            metabolism: log_rank(by_strategy[longer], by_strategy[shorter], comparisons)
            for metabolism, by_strategy in survivals.items()
        }
        for longer, shorter in ORDERINGS
    }


def summarise(tests: dict[str, LogRank]) -> Finding:
    """That all of them hold, with each listed under its own verdict."""
    verdict = all_of({name: Finding("", test.verdict) for name, test in tests.items()}).verdict
    groups = {
        words: [f"{name} (z = {one.z:z.1f})" for name, one in tests.items() if one.verdict == kind]
        for kind, words in ((HELD, "holds"), (FAILED, "reversed"), (INCONCLUSIVE, "undecided"))
    }
    listed = [f"{words}: {', '.join(names)}" for words, names in groups.items() if names]
    return Finding("; ".join(listed), verdict)


def judge_survival(design: WorldALDesign, survivals: Survivals) -> Claims:
    tests = compare_strategies(survivals)
    for (longer, shorter), by_metabolism in tests.items():
        yield prediction(
            f"{longer}-outlasts-{shorter}".lower(),
            f"{longer} outlasts {shorter} at every metabolism",
            summarise({f"{value:g}": test for value, test in by_metabolism.items()}),
        )
    picked = "This metabolism was picked by its outcome from about 20 settings, on other seeds."
    for name, metabolism, kind, after_look in (
        ("default", DEFAULT_METABOLISM, prediction, ""),
        ("picked", design.picked_metabolism, calibration, picked),
    ):
        where = f"At the {name} metabolism of {metabolism}"
        five = {" > ".join(pair): by_value[metabolism] for pair, by_value in tests.items()}
        yield kind(f"orderings-{name}", f"{where}, all five hold", summarise(five), after_look)
        yield kind(
            f"survivors-{name}",
            f"{where}, at least the paper's {PAPERS_SURVIVORS:.0%} of ERL populations "
            f"reach {design.cap:,} steps",
            share(survivals[metabolism]["ERL"].alive, low=PAPERS_SURVIVORS),
            after_look,
        )


def judge_genes(design: WorldALDesign, lineages: Lineages) -> Claims:
    """In the populations that reached the cap."""
    reached = np.isfinite(lineages["generations"][:, -1])
    of = {name: values[reached].T for name, values in lineages.items()}
    approach, off = of["approaches a plant"], of["steps without learning"]
    young = f"at {design.ages()[1]:,} steps"
    yield prediction(
        "plants-become-good",
        "At the cap, the inborn evaluation gives a plant in sight a positive weight",
        above(of["weight of a plant"][-1], 0),
    )
    yield prediction(
        "instincts-improve",
        f"Newborns are likelier to step onto a plant beside them at the cap than {young}",
        difference(approach[-1], approach[1]),
    )
    yield prediction(
        "lasts-without-learning",
        f"With learning off, genomes from the cap last more steps than those {young}",
        difference(off[-1], off[1]),
    )
    generations = np.diff(of["generations"][[0, 2, 3]], axis=0)
    goals, actions = (
        np.diff(of[f"change in plant {genes}"][[0, 2, 3]], axis=0) / generations.clip(1)
        for genes in ("goals", "actions")
    )
    yield prediction(
        "goals-conserved-early",
        "Early on, action genes for plants change faster than goals",
        difference(actions[0], goals[0]),
    )
    yield prediction(
        "actions-conserved-late",
        "Later, goals for plants change faster than action genes",
        difference(goals[1], actions[1]),
    )
