"""Linear waiting on fixed-interval and autocatalytic schedules (Staddon; Wynne and Staddon 1988).

An animal that waits half of the last interval between foods does well enough on a fixed interval.
If the delay to food is beta times its wait, each wait is 0.75 + 0.25 beta times the last. Staddon
predicts that an occasional early response would get it out of that trap: here we ask how many.
"""

from pathlib import Path
from typing import Any

import numpy as np

from ecoenvs.api.event_records import event_record
from ecoenvs.core.progress import track
from ecoenvs.core.run.compiled_runner import CompiledRunner
from ecoenvs.display.charts import GREY, panels
from ecoenvs.envs.schedules.env import Autocatalytic, FixedInterval
from ecoenvs.envs.schedules.policies import LinearWaiting
from ecoenvs.studies.study import Claim, Claims, Estimate, estimate, write_table

BETAS = (0.5, 0.9, 1.0, 1.1, 2.0)
TRIALS, FIRST_WAIT = 20, 40
EARLY_CHANCES = np.linspace(0, 0.5, 11)
NOISES = (0.0, 0.25, 0.5, 1.0, 2.0, 4.0)
GROUPS = 10  # of animals, each of which gives one estimate of a pooled quantity
THEORY: dict[str, Any] = {"color": GREY, "linestyle": "--", "linewidth": 1}


def run(out: Path, quick: bool) -> Claims:
    animals = 20 if quick else 200
    figure, axes = panels(2, 3, size=(14, 7.4))
    yield half_the_interval(axes[0, 0], animals)
    yield from runaway_and_collapse(axes[0, 1], axes[0, 2], out, animals)
    yield from escape(axes[1], out, animals, steps=4_000 if quick else 100_000)
    for one in figure.axes[2:5]:
        one.legend(frameon=False)
    figure.savefig(out / "autocatalytic.png")


def half_the_interval(axes: Any, animals: int) -> Claim:
    record = event_record(FixedInterval(interval=100), LinearWaiting(), 100 * TRIALS, animals)
    share = estimate([record.trials(i)["wait"][-5:].mean() / 100 for i in range(animals)])
    record.plot(axes=axes)
    axes.set(title="Fixed interval of 100 steps", xlim=(0, 820), ylim=(0, 540))
    statement = "On a fixed interval the wait settles at half the interval"
    return Claim(statement, f"{share} of the interval", abs(share.mean - 0.5) < 0.01)


def runaway_and_collapse(record_axes: Any, axes: Any, out: Path, animals: int) -> Claims:
    table = {"trial": np.arange(1, TRIALS + 1)}
    for beta in track(BETAS, "Autocatalytic schedules"):
        factor = 0.75 + 0.25 * beta
        theory = FIRST_WAIT * factor ** np.arange(TRIALS)
        steps = int(1.5 * (1 + beta) * theory.sum())
        learner = LinearWaiting(first_wait=FIRST_WAIT)
        record = event_record(Autocatalytic(beta=beta), learner, steps, animals)
        waits = np.array([record.trials(i)["wait"][:TRIALS] for i in range(animals)])
        table[f"mean wait at beta {beta:g}"] = waits.mean(axis=0)
        axes.plot(table["trial"], waits.mean(axis=0), "o", markersize=3, label=f"beta = {beta:g}")
        axes.plot(table["trial"], theory, **THEORY)
        if beta != 1:
            growth = estimate(waits[:, -1] / waits[:, 0])
            yield Claim(
                f"Waits {'grow' if beta > 1 else 'shrink'} at beta = {beta:g}",
                f"wait {TRIALS} is {growth} x the first (theory {theory[-1] / theory[0]:.4g})",
                growth.low > 1 if beta > 1 else growth.high < 1,
            )
    record.plot(axes=record_axes)
    record_axes.set(title=f"Autocatalytic, beta = {BETAS[-1]:g}", xlim=(0, 2500), ylim=(0, 1700))
    axes.set(title="Waits run away or collapse", xlabel="trial", ylabel="mean wait", yscale="log")
    axes.set_xticks(range(0, TRIALS + 1, 5))
    write_table(out / "waits.csv", table)


def log_growth(early_chance: float, animals: int, seed: int) -> np.ndarray:
    """Growth of the log wait per trial at beta = 2, for each group of animals.

    It is read from the seventh wait, in the animals that do not hide it by responding early.
    """
    learner = LinearWaiting(first_wait=400, early_chance=early_chance)
    record = event_record(Autocatalytic(beta=2), learner, 19_000, animals, seed)
    waits = np.array([record.trials(i)["wait"][6] for i in range(animals)])
    growth = np.log(waits[waits > 1] / learner.first_wait) / 6
    return np.array([group.mean() for group in np.array_split(growth, GROUPS)])


def late_feeding(learner: LinearWaiting, animals: int, steps: int) -> Estimate:
    """Food in the second half of a long run at beta = 2, as a share of the most there can be."""
    runner = CompiledRunner(Autocatalytic(beta=2, max_episode_steps=None), learner, animals)
    runner.run(steps=steps // 2)
    before = runner.outputs["info.foods"].copy()
    runner.run(steps=steps)
    return estimate((runner.outputs["info.foods"] - before) / (steps / 2 / 3))


def escape(axes: Any, out: Path, animals: int, steps: int) -> Claims:
    growths, early = [], []
    for index, p in enumerate(track(EARLY_CHANCES.tolist(), "Early responses")):
        growths.append(log_growth(p, 2 * animals, seed=index * 2 * animals))
        early.append(late_feeding(LinearWaiting(early_chance=p), animals, steps))
    noisy = [late_feeding(LinearWaiting(noise=n), animals, steps) for n in track(NOISES, "Noise")]
    slopes, intercepts = np.polyfit(EARLY_CHANCES, growths, 1)
    threshold = estimate(-intercepts / slopes)
    growth = [estimate(groups) for groups in growths]

    # An early trial halves the wait, and any other multiplies it by 1.25. So its log stops growing
    # at p = 0.2435, but its mean, on which feeding depends, is finite only above p = 1/3.
    p = np.linspace(0, 0.5, 151)
    axes[0].plot(p, np.log(1.25) + p * np.log(0.5 / 1.25), label="theory", **THEORY)
    axes[0].axhline(0, color=GREY, linewidth=0.5)
    axes[0].set(title="The typical wait, beta = 2", ylabel="growth of log wait per trial")
    axes[1].plot(p, np.maximum(0, 3 * p - 1) / np.maximum(2 * p, 0.1), label="theory", **THEORY)
    axes[1].set(title="Feeding with early responses")
    axes[2].set(title="Feeding with noisy waits", xlabel="coefficient of variation of the wait")
    for one in axes[:2]:
        one.set_xlabel("share of trials with an early response")
    for one in axes[1:]:
        one.set(ylabel="food late in the run / most possible", ylim=(-0.02, 0.55))
    curves = {
        "log-growth": ("early_chance", EARLY_CHANCES, growth),
        "feeding-early": ("early_chance", EARLY_CHANCES, early),
        "feeding-noisy": ("noise", np.array(NOISES), noisy),
    }
    for one, (name, (cause, values, estimates)) in zip(axes, curves.items(), strict=True):
        means, errors = np.transpose(estimates)
        one.errorbar(values, means, errors, fmt="o", markersize=4, label="simulated")
        write_table(out / f"{name}.csv", {cause: values.round(4), "mean": means, "error": errors})

    best_noisy = max(noisy)
    yield Claim(
        "At beta = 2, waits stop growing with early responses on about a quarter of trials",
        f"on {threshold} of trials (theory 0.2435)",
        threshold.low > 0.2 and threshold.high < 0.3,
    )
    yield Claim(
        "An animal that often responds early escapes: it keeps over a tenth of the food",
        f"{early[-1]} if early on half of trials, {early[5]} on a quarter, {early[0]} on none",
        early[-1].low > 0.1,
    )
    yield Claim(
        "Noise that keeps the mean wait is no escape: under a tenth of the food is left",
        f"at best {best_noisy}, with coefficients of variation up to {NOISES[-1]:g}",
        best_noisy.high < 0.1,
    )
