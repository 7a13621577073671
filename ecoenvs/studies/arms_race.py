"""Egg mimicry and host rejection coevolve. When does the race start, and do hosts learn chicks?

A population of hosts and one of cuckoos breed by tournament, so a cuckoo that fledged nothing may
still be a parent. At first 5% of hosts reject eggs, 5% imprint on chicks, all tolerate a difference
of about 0.3, and mimicry is about 0.2. A trait's final value is its mean over the last fifth of the
generations. The race is run at several levels of `noise`, the error in each sight of an egg.
"""

from typing import Any, ClassVar

import numpy as np
from matplotlib import colormaps
from matplotlib.figure import Figure
from pydantic import Field

from ecoenvs.api.rollouts import rollout
from ecoenvs.core.parameters import Chance
from ecoenvs.display.charts import BLUE, GREEN, GREY, PINK, panels
from ecoenvs.envs.brood_parasite.env import BroodParasite
from ecoenvs.envs.host import Host
from ecoenvs.studies.helpers.claims import (
    Claims,
    above,
    below,
    calibration,
    check,
    difference,
    prediction,
)
from ecoenvs.studies.helpers.estimates import estimate
from ecoenvs.studies.helpers.figures import draw_error_bars
from ecoenvs.studies.helpers.job import Count, Job, Replicates, StudyDesign
from ecoenvs.studies.helpers.replicates import evolve_quietly

DISCUSSION = """
The race needs hosts that err sometimes, but not too often. With little noise a poor mimic fledges
nothing against rejecters, so only the cost of mimicry is selected, and it takes off only by a rare
chance. With much noise, rejection costs hosts too many of their own eggs to spread. Hosts loosen
their tolerance because the first, which we chose, is stricter than pays against poor mimics.
"""

DEFAULT_NOISE = BroodParasite().noise
FIRST_MIMICRY, HEAD_START, FIRST_TOLERANCE = 0.2, 0.7, 0.3
EGGS, CHICKS = "policy.eggs=first", "policy.chicks=first"
TOLERANCE, MIMICRY = "policy.threshold", "env.mimicry"
TRAITS = {
    MIMICRY: ("egg mimicry", PINK),
    EGGS: ("share of hosts that reject eggs", BLUE),
    CHICKS: ("share that imprint on chicks", GREEN),
    TOLERANCE: ("hosts' tolerance", GREY),
}
RARE = {"choices": ["accept", "first"], "chances": [0.95, 0.05]}
DEFENCES = {"policy.eggs": RARE, "policy.chicks": RARE}
EXPERIMENT: dict[str, Any] = {
    "env": "BroodParasite-v0",
    "life": {"policy": "accept-all", "episodes": 5},
    "genes": {TOLERANCE: {"start": FIRST_TOLERANCE}},
    "opponent": {
        "fitness": {"measure": "foreign_fledged"},
        # Perfect mimicry costs about 7% of what a cuckoo gains from hosts that accept everything.
        "genes": {MIMICRY: {"start": FIRST_MIMICRY, "spread": 0.05, "cost": 0.5}},
    },
    "optimiser": {"tournament": 2, "elites": 0, "mutation_rate": 0.1},
    "worlds": 16,
    "final_worlds": 1,
}
CONTROLS: dict[str, dict[str, Any]] = {
    "no rejection": {},
    "head start": {"genes": DEFENCES, "opponent": {"genes": {MIMICRY: {"start": HEAD_START}}}},
    "coots": {
        "genes": DEFENCES,
        "parameters": {"parasite": "coot"},
        "life": {"parameters": {"relearn": True}},
    },
}
MIMICRIES = np.linspace(0, 1, 21)


class ArmsRaceDesign(StudyDesign):
    runs: Replicates = 10
    """Independent races in each treatment."""
    generations: Count = 100
    """The length of a race."""
    population: int = Field(100, ge=2, le=1_000_000)
    """Hosts, and as many parasites."""
    noises: tuple[Chance, ...] = (0.02, 0.1, 0.2, 0.3)
    """Levels of noise to try, besides the environment's default and the picked one."""
    picked_noise: Chance = 0.15
    """The level at which the race is judged a second time."""
    lives: Count = 4000
    """Hosts' lives for each point of the curve of what mimicry pays."""

    QUICK: ClassVar = {"runs": 2, "generations": 5, "population": 20, "lives": 50, "noises": ()}

    def all_noises(self) -> list[float]:
        return sorted({*self.noises, DEFAULT_NOISE, self.picked_noise})


Histories = dict[float | str, np.ndarray]
"""Tables [run, generation], by the level of noise or the name of a control."""


def run(design: ArmsRaceDesign, job: Job) -> Claims:
    noises = design.all_noises()
    treatments: dict[float | str, dict[str, Any]] = {
        noise: {"genes": DEFENCES, "parameters": {"noise": noise}} for noise in noises
    }
    treatments.update(CONTROLS.items())
    experiment = EXPERIMENT | design.model_dump(include={"generations", "population"})

    def race(settings: dict[str, Any], seed: int) -> np.ndarray:
        return evolve_quietly(experiment, seed=seed, **settings).history

    runs = {
        name: np.array(job.map(race, [(one, seed) for seed in job.seeds(design.runs)], str(name)))
        for name, one in treatments.items()
    }
    pay = {noise: cuckoo_payoffs(noise, design.lives, job.seed, job.threads) for noise in noises}
    rows = [
        (name, label, *estimate(final(history, trait)))
        for name, history in runs.items()
        for trait, (label, _) in TRAITS.items()
        if trait in (history.dtype.names or ())
    ]
    job.write_rows("final", ("noise or control", "trait", "mean", "error"), rows)
    courses = {
        f"{name}: {label}": runs[name][trait].mean(axis=0)
        for name, history in runs.items()
        for trait, (label, _) in TRAITS.items()
        if trait in (history.dtype.names or ())
    }
    job.write_table("generations", {"generation": range(design.generations), **courses})
    job.write_table("payoffs", {"mimicry": MIMICRIES} | {f"noise {n}": pay[n] for n in noises})
    job.write_figure("arms-race", draw(design, runs, pay))
    yield from judge(design, runs)


def final(history: np.ndarray, trait: str) -> np.ndarray:
    return history[trait][:, -max(1, history.shape[1] // 5) :].mean(axis=1)


def cuckoo_payoffs(noise: float, lives: int, seed: int, threads: int) -> list[float]:
    """For each of the MIMICRIES: cuckoos fledged by a rejecter with the first hosts' tolerance."""
    host = Host(eggs="first", threshold=FIRST_TOLERANCE)
    models = [BroodParasite(noise=noise, mimicry=mimicry) for mimicry in MIMICRIES.tolist()]
    tables = [rollout(model, host, lives, seed, threads) for model in models]
    return [float(table["foreign_fledged"].mean()) for table in tables]


def judge(design: ArmsRaceDesign, runs: Histories) -> Claims:
    usual, picked = runs[DEFAULT_NOISE], runs[design.picked_noise]
    yield calibration(
        "rejection-spreads",
        "Egg rejection spreads from 5% to most hosts",
        above(usual[EGGS].max(axis=1), 0.5).worded("it peaks at {}"),
    )
    yield prediction(
        "mimicry-rises",
        f"At the default noise of {DEFAULT_NOISE}, mimicry rises from {FIRST_MIMICRY} to above 0.5",
        above(final(usual, MIMICRY), 0.5),
        after_look="The bar was 0.2 in an earlier run, which could not decide it.",
    )
    yield calibration(
        "mimicry-rises-with-noise",
        f"At a noise of {design.picked_noise}, it rises to above 0.5",
        above(final(picked, MIMICRY), 0.5),
        after_look="This noise was picked by its outcome on other seeds.",
    )
    yield calibration(
        "head-start",
        f"At the default noise, it rises from a head start of {HEAD_START}",
        above(final(runs["head start"], MIMICRY), HEAD_START),
        after_look="The head start was added once poor mimics were seen to gain nothing.",
    )
    yield check(
        "mimicry-needs-rejection",
        f"Where hosts cannot reject, its cost drives mimicry below {FIRST_MIMICRY}",
        below(final(runs["no rejection"], MIMICRY), FIRST_MIMICRY),
    )
    yield prediction(
        "hosts-tighten",
        "Hosts become less tolerant of odd eggs (first against final tolerance)",
        difference(usual[TOLERANCE][:, 0], final(usual, TOLERANCE)),
    )
    yield calibration(
        "no-chick-imprinting",
        "Against cuckoos that hatch first, imprinting on chicks stays below 10% as mimicry rises",
        below(final(runs["head start"], CHICKS), 0.1),
    )
    yield prediction(
        "coots-imprint",
        "Imprinting on chicks spreads to most coots",
        above(final(runs["coots"], CHICKS), 0.5),
    )


def draw(design: ArmsRaceDesign, runs: Histories, pay: dict[float, list[float]]) -> Figure:
    figure, ((payoff, mimicry, hosts), courses) = panels(2, 3, size=(13, 7.8))
    noises = design.all_noises()
    shades = colormaps["viridis"](np.linspace(0, 0.9, len(noises)))
    for noise, colour in zip(noises, shades, strict=True):
        payoff.plot(MIMICRIES, pay[noise], color=colour, label=f"{noise:g}")
    payoff.axvline(FIRST_MIMICRY, color=GREY, linestyle=":")
    payoff.set(title="What mimicry pays against the first rejecters", xlabel="egg mimicry")
    payoff.set(ylabel="cuckoos fledged in a host's life")
    payoff.legend(title="noise", frameon=False, loc="lower right")

    for trait, (label, colour) in TRAITS.items():
        finals = np.transpose([final(runs[noise], trait) for noise in noises])
        draw_error_bars(mimicry if trait == MIMICRY else hosts, noises, finals, color=colour)
        if trait == MIMICRY:
            mimicry.plot(np.add(noises, 0.005), finals.T, ".", color=colour, alpha=0.4)
        courses[0].plot([], color=colour, linewidth=2, label=label)
    mimicry.axhline(FIRST_MIMICRY, color=GREY, linestyle=":")
    mimicry.set(title="Final mimicry (a dot for each race)", ylabel="egg mimicry")
    hosts.set(title="Final hosts", ylabel="share of hosts, or tolerance")
    for axes in (mimicry, hosts):
        axes.set(xlabel="noise in each sight", ylim=(-0.02, 1.02))

    shown: list[tuple[float | str, str]] = [
        (DEFAULT_NOISE, f"Cuckoos, noise {DEFAULT_NOISE} (the default)"),
        (design.picked_noise, f"Cuckoos, noise {design.picked_noise} (picked)"),
        ("coots", f"Coots, noise {DEFAULT_NOISE}"),
    ]
    for axes, (name, title) in zip(courses, shown, strict=True):
        for trait, (_, colour) in TRAITS.items():
            axes.plot(runs[name][trait].T, color=colour, alpha=0.15, linewidth=0.7)
            axes.plot(runs[name][trait].mean(axis=0), color=colour, linewidth=2)
        axes.set(title=title, xlabel="generation", ylim=(-0.02, 1.02))
    courses[0].set(ylabel="mean in the population")
    keys = courses[0].get_legend_handles_labels()
    figure.legend(*keys, loc="outside lower center", ncols=len(TRAITS), frameon=False)
    return figure
