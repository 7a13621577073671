"""Does deep RL struggle with a changing climate, and is meta-RL ill suited to it?

Nisioti et al. (2021) predict both. Each forager has one unbroken life in ClimateReversal and one in
ClimateTurnover, and is scored on the second half of it, as a share of what the reference earns in
those steps of the same world. PPO also lives in each task's stationary control.

Four learners begin from nothing and never stop learning. A copy of PPO is frozen half way. Two
more agents were trained across many other lives and then frozen: the shipped one, which has a
memory, and one with none that is trained here. Each of those is one training run, so its interval
covers only the lives. The fixed script has the diet that did best on other seeds.

The tasks were designed on pilot seeds until they had the properties that the calibrations state,
and the learners' settings were chosen there. The predictions are the paper's, or the usual
expectations of memory and of a cure for lost plasticity. The pilots had already gone against two.
"""

import itertools
from collections.abc import Mapping
from typing import Annotated, Any, ClassVar

import numpy as np
from matplotlib.figure import Figure
from pydantic import Field

from ecoenvs.api.learning import learn
from ecoenvs.core.model import Model
from ecoenvs.core.registry import build_model
from ecoenvs.core.run.batch import Batch
from ecoenvs.display.charts import COLOURS, GREY, panels
from ecoenvs.learners.registry import find_policy
from ecoenvs.studies.helpers.claims import (
    Claims,
    above,
    all_of,
    below,
    calibration,
    check,
    difference,
    near,
    prediction,
)
from ecoenvs.studies.helpers.figures import draw_band
from ecoenvs.studies.helpers.job import Count, Job, Replicates, StudyDesign
from ecoenvs.studies.helpers.trained import trained
from ecoenvs.training.agent import pretrained

DISCUSSION = """Deep RL does struggle, as predicted. Learning by gradients is far too slow for
reversals, and never finds the trick of remembering the last meal, even when it has a memory. The
prediction about meta-RL depends on the change. Where it returns to states that training has met,
the meta-trained agent is by far the best. Where it brings what is new, that agent does worse than
any learner, though a network of this size may simply be too weak to associate a colour with a meal.
Its training there is chancy: another run of it earned a tenth of the reference.
One setting of each learner was tried here, so these are floors."""

REVERSAL, TURNOVER = "ClimateReversal", "ClimateTurnover"
STATIONARY: dict[str, Any] = {
    REVERSAL: {"reversal_rate": 0},
    TURNOVER: {"extinctions": 0},
}
LEARNERS = "ppo", "ppo-memory", "ppo-l2-init", "streaming"
META, MEMORYLESS, FROZEN = "meta-trained", "trained with no memory", "ppo, frozen half way"
CONTROL, SCRIPT = "ppo, stationary", "fixed script"
POINTS = 20  # in the record of a life
FEATURES, RIDGE = 512, 10.0  # of the classifier

Rates = Mapping[str, np.ndarray]  # by forager: the reward per step, [seed, point]


class NonStationarityDesign(StudyDesign):
    seeds: Replicates = 30
    """Lives of each forager. One seed gives them all the same land and the same changes."""
    steps: Annotated[int, Field(ge=2000, multiple_of=POINTS)] = 1_000_000
    """The length of a life."""
    training: Count = 10_000_000
    """Steps of training for the agent with no memory."""
    classified: Count = 60
    """Worlds from whose observations the classifier learns. It is tested in as many others."""

    QUICK: ClassVar = {"seeds": 2, "steps": 2000, "training": 4096, "classified": 2}


def rates_of(model: Model, policy: Any, steps: int, seed: int) -> np.ndarray:
    """A learner's first weights are drawn from the seed too."""
    if "wiring" in getattr(type(policy), "model_fields", ()):
        policy = policy.replace(wiring=seed % 2**32)
    points = [steps * (point + 1) // POINTS for point in range(POINTS)]
    return learn(model, policy, 1, steps=points, seed=seed, threads=1, keep=0).reward_rate[0]


def best_diet(model: Any, steps: int, seed: int) -> Any:
    """Where plants are known only by colours that keep changing, it can but eat them all."""
    names = [] if model.sees_colours() else [item.name for item in model.items]
    diets = [one for size in range(1, len(names)) for one in itertools.combinations(names, size)]
    scripts = [find_policy(model, "fixed-diet", diet=diet) for diet in (None, *diets)]
    return max(scripts, key=lambda script: rates_of(model, script, steps, seed).mean())


def live(task: str, design: NonStationarityDesign, job: Job) -> Rates:
    model, apart = build_model(task), job.seeds(1, start=10**8)
    control, ppo = model.replace(**STATIONARY[task]), find_policy(model, "ppo")
    (memoryless,) = trained(job, model, apart, "Training", memory=False, steps=design.training)
    foragers = {
        **{name: (model, find_policy(model, name)) for name in ("reference", *LEARNERS)},
        "oracle": (model.replace(tells_worth=True), "oracle"),
        SCRIPT: (model, best_diet(model, design.steps // 2, apart[0])),
        FROZEN: (model, ppo.replace(frozen_at=design.steps // 2)),
        META: (model, pretrained(task)),
        MEMORYLESS: (model, memoryless),
        CONTROL: (control, ppo),
        "reference, stationary": (control, "reference"),
    }
    seeds = job.seeds(design.seeds)
    cases = [(*one, design.steps, seed) for one in foragers.values() for seed in seeds]
    found = np.reshape(job.map(rates_of, cases, task), (len(foragers), len(seeds), POINTS))
    return dict(zip(foragers, found, strict=True))


def shares_of(rates: Rates, yardstick: str = "reference") -> dict[str, np.ndarray]:
    late = {name: one[:, POINTS // 2 :].mean(axis=1) for name, one in rates.items()}
    return {
        name: one / late["reference, stationary" if "stationary" in name else yardstick]
        for name, one in late.items()
    }


def meals(task: str, seeds: range) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """A random walker's observations as it eats, whether each meal nourished, and its world."""
    batch, rng, found = Batch(build_model(task), len(seeds)), np.random.default_rng(seeds), []
    for _ in range(20):  # short lives, so as to meet many states
        batch.reset(rng.integers(2**52, size=len(seeds)).tolist())
        for _ in range(200):
            batch.step(rng.integers(batch.action_count, size=len(seeds)))
            (ate,) = batch.reward.nonzero()
            found.append((batch.latest()[ate], batch.reward[ate] > 0, ate))
    seen, nourished, worlds = map(np.concatenate, zip(*found, strict=True))
    return seen, nourished, worlds


def accuracies(task: str, design: NonStationarityDesign, job: Job) -> dict[str, np.ndarray]:
    """Ridge regression on the inputs and on random rectified features, tested world by world."""
    learned, tested = (meals(task, job.seeds(design.classified, start)) for start in (0, 10**7))
    projection = np.random.default_rng(job.seed).normal(size=(learned[0].shape[1], FEATURES)) / 4
    found = {}
    for name, hidden in (("masked", 2), ("shown", 0)):  # the last two senses tell the reward
        mask = np.arange(len(projection)) < len(projection) - hidden
        known, unknown = (
            np.hstack([seen * mask, np.maximum(seen * mask @ projection, 0)])
            for seen in (learned[0], tested[0])
        )
        moments = known.T @ known + RIDGE * np.eye(known.shape[1])
        weights = np.linalg.solve(moments, known.T @ (2.0 * learned[1] - 1))
        is_right = (unknown @ weights > 0) == tested[1]
        found[name] = np.bincount(tested[2], is_right) / np.bincount(tested[2])
    return found


def draw(rates: Mapping[str, Rates], steps: int) -> Figure:
    figure, axes = panels(1, 2, size=(11, 4.4), sharey=True)
    ages = (np.arange(POINTS) + 0.5) * steps / POINTS / 1e6
    solid = dict(zip((*LEARNERS, META), COLOURS, strict=False))
    styles: dict[str, dict[str, Any]] = {name: {"color": one} for name, one in solid.items()} | {
        CONTROL: {"color": COLOURS[0], "linestyle": ":"},
        FROZEN: {"color": COLOURS[0], "linestyle": "--"},
        MEMORYLESS: {"color": COLOURS[4], "linestyle": "--"},
        SCRIPT: {"color": GREY},
    }
    for panel, (task, found) in zip(axes, rates.items(), strict=True):
        for name, style in styles.items():
            yardstick = found["reference, stationary" if name == CONTROL else "reference"]
            label = name if task == REVERSAL else None
            draw_band(panel, ages, found[name] / yardstick.mean(), label=label, **style)
        panel.set(title=task, xlabel="age, in millions of steps")
    axes[0].set(ylabel="share of the reference (95% interval)")
    figure.legend(loc="outside right center", frameon=False)
    return figure


def judge_tasks(rates: Mapping[str, Rates]) -> Claims:
    shares = {task: shares_of(found) for task, found in rates.items()}
    for name, statement, foragers in (
        ("scripts-fail", "The best fixed script earns under half of the reference", [SCRIPT]),
        ("frozen-fails", "So does a frozen agent with no memory", [FROZEN, MEMORYLESS]),
    ):
        parts = {
            f"{task}, {one}": below(shares[task][one], 0.5) for task in shares for one in foragers
        }
        yield calibration(name, statement, all_of(parts))
    statement = "On reversals, the meta-trained agent, which has a memory, earns over 70% of it"
    yield calibration("memory-suffices", statement, above(shares[REVERSAL][META], 0.7))
    turnover, statement = shares[TURNOVER], "On turnover, PPO earns over 1.25 times its frozen copy"
    finding = difference(turnover["ppo"], 1.25 * turnover[FROZEN])
    yield calibration("learning-on-pays", statement, finding)
    of_oracle = shares_of(rates[TURNOVER], "oracle")
    parts = {name: below(of_oracle[name], 0.8) for name in (*LEARNERS, META)}
    yield calibration(
        "headroom", "There, each learner earns under 80% of the oracle", all_of(parts)
    )


def judge_predictions(shares: Mapping[str, Rates]) -> Claims:
    comparisons = {
        "ppo-struggles": ("PPO earns a smaller share than in the control", CONTROL, "ppo"),
        "meta-is-ill-suited": ("the meta-trained agent earns less than PPO", "ppo", META),
        "memory-helps": ("a memory helps PPO within one life", "ppo-memory", "ppo"),
        "l2-init-helps": ("a pull towards its first weights helps PPO", "ppo-l2-init", "ppo"),
    }
    family = len(comparisons) * len(shares)
    for (name, (statement, more, less)), task in itertools.product(comparisons.items(), shares):
        change = task.removeprefix("Climate").lower()
        finding = difference(shares[task][more], shares[task][less], comparisons=family)
        yield prediction(f"{name}-{change}", f"Under {change}, {statement}", finding)


def run(design: NonStationarityDesign, job: Job) -> Claims:
    guesses = {task: accuracies(task, design, job) for task in STATIONARY}
    yield check(
        "no-leak",
        "With the last reward masked, a classifier of single observations tells whether a meal "
        "nourished within 0.03 of chance, though it can with the reward shown",
        all_of(
            {f"{task}, masked": near(one["masked"], 0.5, 0.03) for task, one in guesses.items()}
            | {f"{task}, shown": above(one["shown"], 0.9) for task, one in guesses.items()}
        ),
        "A first run found 0.53 on turnover, where foods chose their colours before poisons did. "
        "The order was made random, and that task was run again.",
    )
    rates = {task: live(task, design, job) for task in STATIONARY}
    rows = [
        (task, name, seed, *curve)
        for task, found in rates.items()
        for name, curves in found.items()
        for seed, curve in zip(job.seeds(design.seeds), curves, strict=True)
    ]
    ages = [f"until {design.steps * (point + 1) // POINTS}" for point in range(POINTS)]
    job.write_rows("reward-rates", ("task", "forager", "seed", *ages), rows)
    job.write_figure("non-stationarity", draw(rates, design.steps))
    yield from judge_tasks(rates)
    yield from judge_predictions({task: shares_of(found) for task, found in rates.items()})
