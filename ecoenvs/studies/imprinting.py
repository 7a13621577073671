"""Why do hosts imprint on eggs but not on chicks, unless the parasite is a coot?

Scripted hosts live out their lives in BroodParasite, and a gain is the young that a strategy
fledges beyond those of a host who accepts everything. The model was built from Lotem's (1993)
argument and from Shizuka and Lyon's (2009) coots, so this study checks it and predicts nothing.
To find the price of mistakes, a host rejects from half way between her own eggs and the cuckoo's.
"""

import textwrap
from itertools import pairwise
from typing import Annotated, Any, ClassVar

import numpy as np
from pydantic import Field

from ecoenvs.core.progress import track
from ecoenvs.core.run.compiled_runner import CompiledRunner
from ecoenvs.display.charts import GREY, panels
from ecoenvs.envs.brood_parasite.env import BroodParasite
from ecoenvs.learners.registry import find_policy
from ecoenvs.studies.helpers.claims import (
    Claim,
    Claims,
    above,
    all_of,
    below,
    calibration,
    check,
    difference,
    near,
    within,
)
from ecoenvs.studies.helpers.estimates import estimate
from ecoenvs.studies.helpers.figures import draw_error_bars
from ecoenvs.studies.helpers.job import Count, Job, Replicates, StudyDesign

STRATEGIES = ("odd-one-out", "first-egg", "first-clutch", "chicks")
OUTNUMBERED = "cuckoo, eggs outnumber hers"
SETTINGS: dict[str, dict[str, Any]] = {
    "cuckoo": {"parasite": "cuckoo"},
    "coot": {"parasite": "coot"},
    "coot, first chick swapped": {"parasite": "coot", "cross_foster": 1},
    OUTNUMBERED: {"parasite": "cuckoo", "foreign_eggs": 5},
}
RATES = np.linspace(0, 1, 21)
REED_WARBLERS = (0.19, 0.41)  # Davies, Brooke and Kacelnik (1996)


class ImprintingDesign(StudyDesign):
    groups: Replicates = 10
    """Independent groups of hosts, each of which gives one mean."""
    hosts: Count = 10_000
    """Lives in each group."""
    noises: Annotated[tuple[Annotated[float, Field(gt=0, le=1)], ...], Field(min_length=2)] = (
        0.025,
        0.05,
        0.075,
        0.1,
        0.125,
    )
    """Errors in seeing an egg, from small to large."""

    QUICK: ClassVar = {"hosts": 200}


def gains(
    design: ImprintingDesign, job: Job, model: BroodParasite, strategy: str, **changes: Any
) -> np.ndarray:
    """By group: own young fledged in a life, less those of a host who accepts all."""
    fledged = []
    for host in find_policy(model, strategy, **changes), find_policy(model, "accept-all"):
        runner = CompiledRunner(model, host, design.groups, job.seed, job.threads)
        runner.run(episodes=design.hosts)
        fledged.append(runner.total_reward[:, 0] / design.hosts)
    return fledged[0] - fledged[1]


def lotem_gains(model: BroodParasite) -> dict[str, float]:
    """Lifetime gains against a single cuckoo egg, for a host that sees without error."""
    p, x, n = model.parasitism_rate, model.clutch, model.seasons - 1
    saved_by_egg = x - 1 - model.ejection_cost
    saved_by_chick = model.renest_chance * (1 - p) * x
    return {
        "odd-one-out": (n + 1) * p * saved_by_egg,
        "first-egg": (n + 1) * p * saved_by_egg,
        "first-clutch": n * p * (1 - p) * saved_by_egg,
        "chicks": n * p * (1 - p) * (saved_by_chick - x),
    }


def compare_strategies(design: ImprintingDesign, job: Job, axes: Any) -> Claims:
    gain = {
        (setting, strategy): gains(design, job, BroodParasite(**SETTINGS[setting]), strategy)
        for setting in track(list(SETTINGS), "Strategies")
        for strategy in STRATEGIES
    }
    rows = [(*key, *estimate(values)) for key, values in gain.items()]
    job.write_rows("strategies", ("setting", "strategy", "gain", "error"), rows)
    for place, strategy in enumerate(STRATEGIES):
        means, errors = np.transpose([estimate(gain[setting, strategy]) for setting in SETTINGS])
        at = np.arange(len(SETTINGS)) + 0.2 * (place - 1.5)
        axes.bar(at, means, 0.19, yerr=errors, label=strategy)
    axes.set_xticks(range(len(SETTINGS)), [textwrap.fill(name, 11) for name in SETTINGS], size=9)
    axes.set(title="What each strategy gains", ylabel="own young in a life, less accept-all's")
    axes.axhline(0, color=GREY, linewidth=0.8)
    axes.legend(frameon=False, loc="lower left")

    yield check(
        "first-egg-pays",
        "Against cuckoos, imprinting on the first egg brings a gain",
        above(gain["cuckoo", "first-egg"], 0),
    )
    yield check(
        "chicks-lose-against-cuckoos",
        "Against cuckoos, imprinting on chicks brings a loss",
        below(gain["cuckoo", "chicks"], 0),
    )
    yield calibration(
        "chicks-pay-in-coots",
        "In coots, whose own chicks hatch first, it brings a gain",
        above(gain["coot", "chicks"], 0),
    )
    yield calibration(
        "swapping-reverses",
        "It brings a loss if the first chick is swapped for a foreign one",
        below(gain["coot, first chick swapped", "chicks"], 0),
    )
    yield calibration(
        "imprinting-beats-odd-one-out",
        "Where foreign eggs outnumber hers, imprinting gains more than rejecting the odd one does",
        difference(gain[OUTNUMBERED, "first-egg"], gain[OUTNUMBERED, "odd-one-out"]),
    )


def check_formulas(design: ImprintingDesign, job: Job) -> Claim:
    model, rows, findings = BroodParasite(noise=0), [], {}
    for strategy, formula in lotem_gains(model).items():
        gain = gains(design, job, model, strategy)
        rows.append((strategy, formula, *estimate(gain)))
        findings[strategy] = near(gain, formula, 0.15).worded(f"{{}} for {formula:.4g}")
    job.write_rows("formulas", ("strategy", "formula", "gain", "error"), rows)
    return check(
        "lotems-formulas",
        "Without noise, each strategy gains what Lotem's argument gives, within 0.15 young",
        all_of(findings),
    )


def crossing(gain: np.ndarray) -> float:
    """The parasitism rate at which a gain, by `RATES`, first rises through zero."""
    paying = np.flatnonzero(gain > 0)
    if len(paying) == 0:
        return 1.0
    either_side = slice(max(paying[0] - 1, 0), paying[0] + 1)
    return float(np.interp(0, gain[either_side], RATES[either_side]))


def price_of_mistakes(design: ImprintingDesign, job: Job, gain_axes: Any, rate_axes: Any) -> Claims:
    rows, break_even = [], {}
    for noise in track(design.noises, "Recognition errors"):
        models = [BroodParasite(noise=noise, parasitism_rate=rate) for rate in RATES]
        halfway = (1 - models[0].mimicry) / 2
        gain = np.array([gains(design, job, one, "first-egg", threshold=halfway) for one in models])
        rows += [(noise, rate, *estimate(one)) for rate, one in zip(RATES, gain, strict=True)]
        break_even[noise] = [crossing(one_group) for one_group in gain.T]
        gain_axes.plot(RATES, gain.mean(axis=1), label=f"noise {noise}")
    job.write_rows("rejection", ("noise", "parasitism_rate", "gain", "error"), rows)
    thresholds = [(noise, *estimate(rates)) for noise, rates in break_even.items()]
    job.write_rows("break_even", ("noise", "rate", "error"), thresholds)

    gain_axes.axhline(0, color=GREY, linewidth=0.8)
    gain_axes.set(title="Rejecting eggs, with mistakes", xlabel="parasitism rate")
    gain_axes.set_ylabel("gain in own young")
    gain_axes.legend(frameon=False)
    rate_axes.axhspan(*REED_WARBLERS, color=GREY, alpha=0.15, label="reed warblers (published)")
    draw_error_bars(
        rate_axes, list(break_even), np.transpose([*break_even.values()]), label="this model"
    )
    rate_axes.set(
        title="Where rejection starts to pay",
        xlabel="noise in seeing an egg",
        ylabel="parasitism rate",
    )
    rate_axes.legend(frameon=False)
    yield check(
        "rejection-has-a-threshold",
        f"With noise of {noise:g}, rejecting eggs pays only above some parasitism rate",
        within(break_even[noise], 0, 1),
    )
    rises = {
        f"to {more:g}": above(np.subtract(break_even[more], break_even[less]), 0)
        for less, more in pairwise(break_even)
    }
    yield check("threshold-rises", "That rate rises with each step in noise", all_of(rises))


def run(design: ImprintingDesign, job: Job) -> Claims:
    figure, axes = panels(1, 3, size=(14, 4))
    yield from compare_strategies(design, job, axes[0])
    yield check_formulas(design, job)
    yield from price_of_mistakes(design, job, axes[1], axes[2])
    job.write_figure("imprinting", figure)
