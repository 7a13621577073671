"""Why hosts imprint on eggs but not on chicks, unless the parasite is a coot."""

import textwrap
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np

from ecoenvs.core.progress import track
from ecoenvs.core.run.compiled_runner import CompiledRunner
from ecoenvs.display.charts import GREY, panels
from ecoenvs.envs.brood_parasite.env import BroodParasite
from ecoenvs.learners.registry import find_policy
from ecoenvs.studies.study import Claim, Claims, Estimate, estimate, write_rows, write_table

SEEDS = 10
STRATEGIES = ("odd-one-out", "first-egg", "first-clutch", "chicks")
SETTINGS: dict[str, dict[str, Any]] = {
    "cuckoo": {"parasite": "cuckoo"},
    "coot": {"parasite": "coot"},
    "coot, first chick swapped": {"parasite": "coot", "cross_foster": 1},
    "cuckoo, eggs outnumber hers": {"parasite": "cuckoo", "foreign_eggs": 5},
}
# For the price of mistakes, she rejects from half way between her own eggs and the cuckoo's.
NOISES = (0.025, 0.05, 0.075, 0.1, 0.125)
RATES = np.linspace(0, 1, 21)
REED_WARBLERS = (0.19, 0.41)  # Davies, Brooke and Kacelnik (1996)


def payoffs(model: BroodParasite, strategy: str, hosts: int, **changes: Any) -> np.ndarray:
    """Own young fledged in a life, as the mean of so many hosts for each seed."""
    runner = CompiledRunner(model, find_policy(model, strategy, **changes), SEEDS)
    runner.run(episodes=hosts)
    return runner.total_reward[:, 0] / hosts


def gains(model: BroodParasite, strategy: str, hosts: int, **changes: Any) -> np.ndarray:
    return payoffs(model, strategy, hosts, **changes) - payoffs(model, "accept-all", hosts)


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


def compare_strategies(out: Path, axes: Any, hosts: int) -> Claims:
    gain = {
        (setting, strategy): estimate(gains(BroodParasite(**SETTINGS[setting]), strategy, hosts))
        for setting in track(list(SETTINGS), "Strategies")
        for strategy in STRATEGIES
    }
    rows = [(*key, *value) for key, value in gain.items()]
    write_rows(out / "strategies.csv", ("setting", "strategy", "gain", "error"), rows)
    for place, strategy in enumerate(STRATEGIES):
        means, errors = zip(*(gain[setting, strategy] for setting in SETTINGS), strict=True)
        at = np.arange(len(SETTINGS)) + 0.2 * (place - 1.5)
        axes.bar(at, means, 0.19, yerr=errors, label=strategy)
    axes.set_xticks(range(len(SETTINGS)), [textwrap.fill(name, 14) for name in SETTINGS], size=9)
    axes.set(title="What each strategy gains", ylabel="own young in a life, less accept-all's")
    axes.axhline(0, color=GREY, linewidth=0.8)
    axes.legend(frameon=False, loc="lower left")

    def claim(statement: str, setting: str, strategy: str, pays: bool) -> Claim:
        found = gain[setting, strategy]
        return Claim(statement, f"gain {found}", found.low > 0 if pays else found.high < 0)

    odd, first = (gain["cuckoo, eggs outnumber hers", name] for name in STRATEGIES[:2])
    yield claim("Imprinting on the first egg pays against cuckoos", "cuckoo", "first-egg", True)
    yield claim("Imprinting on chicks loses against cuckoos", "cuckoo", "chicks", False)
    yield claim("Imprinting on chicks pays in coots", "coot", "chicks", True)
    yield claim(
        "Swapping the first chick reverses it", "coot, first chick swapped", "chicks", False
    )
    yield Claim(
        "Where foreign eggs outnumber hers, imprinting pays and picking the odd one does not",
        f"gain {first} against {odd}",
        first.low > 0 >= odd.low,
    )


def check_formulas(out: Path, hosts: int) -> Claim:
    model = BroodParasite(noise=0)
    rows = [
        (strategy, formula, *estimate(gains(model, strategy, hosts)))
        for strategy, formula in lotem_gains(model).items()
    ]
    write_rows(out / "formulas.csv", ("strategy", "formula", "gain", "error"), rows)
    return Claim(
        "Without noise, each strategy gains what Lotem's argument gives",
        "; ".join(f"{row[0]} {Estimate(*row[2:])} for {row[1]:.4g}" for row in rows),
        all(abs(gain - formula) <= 1.5 * error for _, formula, gain, error in rows),  # about 99%
    )


def crossing(gain: np.ndarray) -> float:
    """The parasitism rate at which a gain, by `RATES`, first rises through zero."""
    paying = np.flatnonzero(gain > 0)
    if len(paying) == 0:
        return 1.0
    either_side = slice(max(paying[0] - 1, 0), paying[0] + 1)
    return float(np.interp(0, gain[either_side], RATES[either_side]))


def price_of_mistakes(out: Path, gain_axes: Any, rate_axes: Any, hosts: int) -> Claims:
    rows, break_even, rare, common = [], [], [], []
    for noise in track(NOISES, "Recognition errors"):
        models = [BroodParasite(noise=noise, parasitism_rate=rate) for rate in RATES]
        halfway = (1 - models[0].mimicry) / 2
        gain = np.array([gains(model, "first-egg", hosts, threshold=halfway) for model in models])
        rows += [(noise, rate, *estimate(one)) for rate, one in zip(RATES, gain, strict=True)]
        break_even.append(estimate([crossing(one_seed) for one_seed in gain.T]))
        rare.append(estimate(gain[0]))
        common.append(estimate(gain[-1]))
        gain_axes.plot(RATES, gain.mean(axis=1), label=f"noise {noise}")
    write_rows(out / "rejection.csv", ("noise", "parasitism_rate", "gain", "error"), rows)
    rates, errors = zip(*break_even, strict=True)
    write_table(out / "break_even.csv", {"noise": NOISES, "rate": rates, "error": errors})

    gain_axes.axhline(0, color=GREY, linewidth=0.8)
    gain_axes.set(title="Rejecting eggs, with mistakes", xlabel="parasitism rate", ylabel="gain")
    gain_axes.legend(frameon=False)
    rate_axes.axhspan(*REED_WARBLERS, color=GREY, alpha=0.15, label="reed warblers (published)")
    rate_axes.errorbar(NOISES, rates, errors, marker="o", label="this model")
    rate_axes.set(title="Where rejection starts to pay", xlabel="noise", ylabel="parasitism rate")
    rate_axes.legend(frameon=False)
    yield Claim(
        "With recognition errors, rejecting eggs pays only above some parasitism rate",
        "; ".join(f"{r} at noise {n}" for n, r in zip(NOISES, break_even, strict=True)),
        all(loss.high < 0 < gain.low for loss, gain in zip(rare, common, strict=True)),
    )
    yield Claim(
        "That rate rises with noise",
        f"from {break_even[0]} to {break_even[-1]}",
        all(less.high < more.low for less, more in pairwise(break_even)),
    )


def run(out: Path, quick: bool) -> Claims:
    hosts = 200 if quick else 10_000
    figure, axes = panels(1, 3)
    yield from compare_strategies(out, axes[0], hosts)
    yield check_formulas(out, hosts)
    yield from price_of_mistakes(out, axes[1], axes[2], hosts)
    figure.savefig(out / "imprinting.png")
