"""Can a linear waiter escape an autocatalytic schedule (Staddon; Wynne and Staddon 1988)?

An animal that waits half of the last interval between foods does well enough on a fixed interval.
If the delay to food is beta times its wait, each wait is 0.75 + 0.25 beta times the last. Staddon
predicts that an occasional early response would get it out of that trap: here we ask how many.
Most of this follows from the rule in closed form, and so checks the code.
"""

from typing import Annotated, Any, ClassVar

import numpy as np
from pydantic import Field

from ecoenvs.api.event_records import event_record
from ecoenvs.core.progress import track
from ecoenvs.core.run.compiled_runner import CompiledRunner
from ecoenvs.display.charts import GREY, panels
from ecoenvs.envs.schedules.env import Autocatalytic, FixedInterval
from ecoenvs.envs.schedules.policies import LinearWaiting
from ecoenvs.studies.helpers.claims import (
    Claim,
    Claims,
    above,
    all_of,
    below,
    check,
    near,
    prediction,
)
from ecoenvs.studies.helpers.estimates import estimate
from ecoenvs.studies.helpers.figures import draw_error_bars
from ecoenvs.studies.helpers.job import Job, Replicates, StudyDesign

DISCUSSION = """An occasional early response is not enough for this learner. The typical wait stops
growing once about a quarter of trials are early, but feeding depends on the mean wait, which rare
long runs dominate until a third are."""

FIRST_WAIT = 40
GROUPS = 10  # of animals, each of which gives one estimate of a pooled quantity
EARLY_CHANCES = np.linspace(0, 0.5, 11)
OCCASIONAL, OFTEN = 2, -1  # of those
# At beta = 2 an early trial halves the wait, and any other multiplies it by 1.25. So its log stops
# growing at this chance, but its mean, on which feeding depends, is finite only above 1/3.
BALANCE = np.log(1.25) / np.log(1.25 / 0.5)
THEORY: dict[str, Any] = {"color": GREY, "linestyle": "--", "linewidth": 1}


class AutocatalyticDesign(StudyDesign):
    animals: Annotated[int, Field(ge=2 * GROUPS, le=10**6)] = 200
    """Independent animals in each condition."""
    betas: Annotated[tuple[Annotated[float, Field(ge=0.25, le=2)], ...], Field(min_length=1)] = (
        0.5,
        0.9,
        1.0,
        1.1,
        2.0,
    )
    """Delays to food, as multiples of the wait. Escape is always tried at 2."""
    trials: Annotated[int, Field(ge=10, le=30)] = 20
    """For how many meals the waits are followed."""
    steps: Replicates = 100_000
    """The length of an attempt to escape, whose second half is scored."""
    noises: Annotated[tuple[Annotated[float, Field(ge=0, le=100)], ...], Field(min_length=1)] = (
        0,
        0.25,
        0.5,
        1,
        2,
        4,
    )
    """Coefficients of variation of the wait."""

    QUICK: ClassVar = {"animals": 20, "steps": 4000}


def run(design: AutocatalyticDesign, job: Job) -> Claims:
    figure, axes = panels(2, 3, size=(13, 7.4))
    yield half_the_interval(design, job, axes[0, 0])
    yield runaway_and_collapse(design, job, axes[0, 1], axes[0, 2])
    yield from escape(design, job, axes[1])
    for one in figure.axes[2:5]:
        one.legend(frameon=False)
    job.write_figure("autocatalytic", figure)


def half_the_interval(design: AutocatalyticDesign, job: Job, axes: Any) -> Claim:
    schedule, steps = FixedInterval(interval=100), 100 * design.trials
    record = event_record(schedule, LinearWaiting(), steps, design.animals, job.seed)
    shares = [record.trials(i)["wait"][-5:].mean() / 100 for i in range(design.animals)]
    record.plot(axes=axes)
    axes.set(title="Fixed interval of 100 steps", xlim=(0, 820), ylim=(0, 540))
    return check(
        "waits-half",
        "On a fixed interval the wait settles within 0.01 of half the interval",
        near(shares, 0.5, 0.01),
    )


def runaway_and_collapse(
    design: AutocatalyticDesign, job: Job, record_axes: Any, axes: Any
) -> Claim:
    trials, found = np.arange(design.trials), {}
    table = {"trial": trials + 1}
    for beta in track(design.betas, "Autocatalytic schedules"):
        theory = FIRST_WAIT * (0.75 + 0.25 * beta) ** trials
        steps = int(1.5 * (1 + beta) * theory.sum()) + 10 * design.trials
        learner = LinearWaiting(first_wait=FIRST_WAIT)
        record = event_record(Autocatalytic(beta=beta), learner, steps, design.animals, job.seed)
        waits = np.array([record.trials(i)["wait"][trials] for i in range(design.animals)])
        table[f"mean wait at beta {beta:g}"] = waits.mean(axis=0)
        axes.plot(trials + 1, waits.mean(axis=0), "o", markersize=3, label=f"beta = {beta:g}")
        axes.plot(trials + 1, theory, **THEORY)
        growth = theory[-1] / FIRST_WAIT
        found[f"beta {beta:g}"] = near(waits[:, -1] / waits[:, 0], growth, 0.1 * growth).worded(
            f"{{}} for {growth:.4g}"
        )
    record.plot(axes=record_axes)
    record_axes.set(title=f"Autocatalytic, beta = {beta:g}", xlim=(0, 2500), ylim=(0, 1700))
    axes.set(title="Waits run away or collapse", xlabel="trial", ylabel="mean wait", yscale="log")
    axes.set_xticks(range(0, design.trials + 1, 5))
    job.write_table("waits", table)
    return check(
        "waits-run-away",
        f"Waits shrink below beta = 1 and grow above it: wait {design.trials} over the first is "
        "within 10% of the closed form",
        all_of(found),
    )


def log_growth(early_chance: float, animals: int, seed: int) -> np.ndarray:
    """Growth of the log wait per trial at beta = 2, for each group of animals.

    It is read from the seventh wait, in the animals that do not hide it by responding early.
    """
    learner = LinearWaiting(first_wait=400, early_chance=early_chance)
    record = event_record(Autocatalytic(beta=2), learner, 19_000, animals, seed)
    waits = np.array([record.trials(i)["wait"][6] for i in range(animals)])
    growth = np.log(waits[waits > 1] / learner.first_wait) / 6
    return np.array([group.mean() for group in np.array_split(growth, GROUPS)])


def late_feeding(design: AutocatalyticDesign, job: Job, **settings: Any) -> np.ndarray:
    """By animal: food in the second half of a run at beta = 2, as a share of the most possible."""
    schedule, learner = Autocatalytic(beta=2, max_episode_steps=None), LinearWaiting(**settings)
    runner = CompiledRunner(schedule, learner, design.animals, job.seed, job.threads)
    runner.run(steps=design.steps // 2)
    before = runner.outputs["info.foods"].copy()
    runner.run(steps=design.steps)
    return (runner.outputs["info.foods"] - before) / (design.steps / 2 / 3)


def escape(design: AutocatalyticDesign, job: Job, axes: Any) -> Claims:
    growths, early = [], []
    for index, p in enumerate(track(EARLY_CHANCES.tolist(), "Early responses"), 1):
        growths.append(log_growth(p, 2 * design.animals, job.seed + index))
        early.append(late_feeding(design, job, early_chance=p))
    noisy = [late_feeding(design, job, noise=noise) for noise in track(design.noises, "Noise")]
    slopes, intercepts = np.polyfit(EARLY_CHANCES, growths, 1)

    p = np.linspace(0, 0.5, 151)
    axes[0].plot(p, np.log(1.25) * (1 - p / BALANCE), label="theory", **THEORY)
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
        "log-growth": ("early_chance", EARLY_CHANCES.round(4), growths),
        "feeding-early": ("early_chance", EARLY_CHANCES.round(4), early),
        "feeding-noisy": ("noise", np.array(design.noises), noisy),
    }
    for one, (name, (cause, values, found)) in zip(axes, curves.items(), strict=True):
        draw_error_bars(one, values, np.transpose(found), linestyle="", label="simulated")
        rows = [(x, *estimate(sample)) for x, sample in zip(values, found, strict=True)]
        job.write_rows(name, (cause, "mean", "error"), rows)

    yield check(
        "waits-balance",
        f"At beta = 2, waits stop growing when {BALANCE:.4f} of trials are early, within 0.05",
        near(-intercepts / slopes, BALANCE, 0.05),
    )
    yield check(
        "often-early-escapes",
        "An animal that responds early on half of its trials keeps over a tenth of the food",
        above(early[OFTEN], 0.1),
    )
    yield prediction(
        "occasionally-early-escapes",
        "So does one that responds early only now and then, on one trial in ten",
        above(early[OCCASIONAL], 0.1),
        after_look="One in ten is our reading of Staddon's occasional response.",
    )
    best = int(np.argmax(np.mean(noisy, axis=1)))
    yield prediction(
        "noise-is-no-escape",
        "Noise that keeps the mean wait is no escape: under a tenth of the food is left",
        below(noisy[best], 0.1, len(noisy)).worded(
            f"at best {{}}, with noise {design.noises[best]:g}"
        ),
    )
