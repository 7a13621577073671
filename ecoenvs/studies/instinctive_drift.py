"""Do Pavlovian pigs drift as the Brelands' did (1961), and does hunger fail to cure it?

The drift is built into the learner's rule, and is no discovery: a coin that predicts food pulls the
pig towards rooting, with a `weight` that we chose, and that prediction is learned twenty times more
slowly than the values of actions. So the rise and the decay are calibrations, shown against the
weight. What the rule was not built for is hunger. The Brelands report that rooting "persisted and
gained in strength in spite of a severely increased drive". Here hunger multiplies the worth of a
meal, from half way through training.

A session has 100 steps, which is time for 12 meals. A group's best session is found from the mean
of other pigs than those that it is then measured in. The end is the last tenth of the sessions.
"""

from typing import Annotated, Any, ClassVar

import numpy as np
from pydantic import Field

from ecoenvs.core.parameters import Chance
from ecoenvs.core.run.compiled_runner import CompiledRunner
from ecoenvs.display.charts import BLUE, GREEN, GREY, ORANGE, PINK, YELLOW, panels
from ecoenvs.envs.piggy_bank import PiggyBank
from ecoenvs.learners.registry import find_policy
from ecoenvs.studies.helpers.claims import (
    Claims,
    all_of,
    below,
    calibration,
    difference,
    near,
    prediction,
)
from ecoenvs.studies.helpers.figures import draw_band, draw_error_bars
from ecoenvs.studies.helpers.job import Job, StudyDesign

DISCUSSION = """
The Brelands' pigs grew slower over weeks. Ours stop carrying within a few sessions, go without food
until the coin has lost some of its value, and then settle at a low rate.

Hunger scales only the reward. The values of actions catch up with it quickly and the coin's value
slowly, so more hunger repeats the first rise and decay: it cures the pigs for a while, which is the
opposite of what the Brelands report. Once both have caught up, their ratio is what it was, and so
is the drift. A rule in which hunger also strengthened the instinct at once would agree with the
Brelands, but only by assuming what they found.
"""

SESSION, MOST_MEALS = 100, 12
TUNED = "The weight and the two step sizes were picked to give a rise and a decay."
KNOWN = "An earlier version of this study had shown this with twice the hunger."


class DriftDesign(StudyDesign):
    pigs: Annotated[int, Field(ge=4, le=10**6)] = 200
    """In each group. Half find its best session, and half are measured."""
    sessions: Annotated[int, Field(ge=20, le=10**6)] = 1000
    """The length of training."""
    weight: Chance = 0.6
    """The Pavlovian weight of the pigs that the claims are about."""
    weights: Annotated[tuple[Chance, ...], Field(min_length=1)] = tuple(np.arange(21) / 20)
    """Those of the curve."""
    hungers: Annotated[tuple[Annotated[float, Field(gt=1)], ...], Field(min_length=1)] = (1.5, 2, 8)
    """What a meal is worth to each hungrier group in the second half, where it had been 1."""
    QUICK: ClassVar = {"pigs": 20, "sessions": 200, "weights": (0, 0.3, 0.6)}


def train(design: DriftDesign, seed: int, hunger: float, settings: dict[str, float]) -> np.ndarray:
    """Meals, by pig and session."""
    sty, meals = PiggyBank(max_episode_steps=SESSION), []
    runner = CompiledRunner(sty, find_policy(sty, "pavlovian", **settings), design.pigs, seed)
    for session in range(design.sessions):
        runner.worlds["params.hunger"][:] = hunger if session >= design.sessions // 2 else 1
        runner.run(episodes=session + 1)
        meals.append(runner.worlds["meals"].copy())
    return np.transpose(meals)


def best(meals: np.ndarray) -> np.ndarray:
    return meals[1::2, meals[::2].mean(axis=0).argmax()]


def end(meals: np.ndarray) -> np.ndarray:
    return meals[1::2, -meals.shape[1] // 10 :].mean(axis=1)


def run(design: DriftDesign, job: Job) -> Claims:
    def groups(cases: dict[Any, tuple[float, dict[str, float]]]) -> dict[Any, np.ndarray]:
        trained = job.map(train, [(design, job.seed, *case) for case in cases.values()], "Training")
        return dict(zip(cases, trained, strict=True))

    usual, half = {"weight": design.weight}, design.sessions // 2
    by_weight = groups({one: (1, {"weight": one}) for one in {0, design.weight, *design.weights}})
    by_hunger = groups({hunger: (hunger, usual) for hunger in design.hungers})
    hasty = train(design, job.seed, 1, usual | {"cue_step_size": 0.1})
    drifting, pure = by_weight[design.weight], by_weight[0]
    shown = {"no instinct": pure, f"weight {design.weight:g}": drifting, "coin learned fast": hasty}
    report(design, job, shown, dict(sorted(by_weight.items())), {1: drifting} | by_hunger)

    yield calibration(
        "rises",
        f"With a Pavlovian weight of {design.weight:g}, meals in a session first rise",
        difference(best(drifting), drifting[1::2, 0]),
        TUNED,
    )
    yield calibration(
        "decays",
        "They then fall to under half of their best",
        below(end(drifting), best(drifting).mean() / 2),
        TUNED,
    )
    yield calibration(
        "needs-a-strong-instinct",
        f"With any weight up to 0.4, pigs end within 5% of the {MOST_MEALS} possible meals",
        near(
            min((end(meals) for one, meals in by_weight.items() if one <= 0.4), key=np.mean),
            MOST_MEALS,
            0.05 * MOST_MEALS,
        ).worded("{} in the worst group"),
        "The bound of 0.4 was read from an earlier run.",
    )
    yield calibration(
        "needs-a-slow-cue",
        "If the coin's value is learned as fast as those of actions, the best session is worse",
        difference(best(drifting), best(hasty)),
        TUNED,
    )
    since_best = drifting[:, drifting[::2].mean(axis=0).argmax() :]
    worst = since_best[1::2, since_best[::2].mean(axis=0).argmin()]
    yield prediction(
        "drift-only-worsens",
        "As the Brelands report, drift only worsens: pigs regain under a meal after their worst",
        below(end(drifting) - worst, 1).worded("they regain {}"),
        "This was added after a pilot run had shown the pigs collapse and partly recover.",
    )
    before, count = end(drifting[:, :half]), len(by_hunger)
    relief = {f"hunger {one:g}": best(meals[:, half:]) for one, meals in by_hunger.items()}
    lasting = {f"hunger {one:g}": end(meals) for one, meals in by_hunger.items()}
    for name, when, gains in (
        ("hunger-brings-no-relief", "in their best session since, as the Brelands report", relief),
        ("drift-outlasts-hunger", "by the end of training", lasting),
    ):
        parts = {group: below(meals - before, 1, count) for group, meals in gains.items()}
        yield prediction(name, f"Hungrier pigs gain under a meal {when}", all_of(parts), KNOWN)


def report(
    design: DriftDesign,
    job: Job,
    shown: dict[str, np.ndarray],
    by_weight: dict[float, np.ndarray],
    by_hunger: dict[float, np.ndarray],
) -> None:
    sessions, half = np.arange(1, design.sessions + 1), design.sessions // 2
    figure, (course, weights, hunger) = panels(1, 3, size=(13, 4.4), sharey=True)
    for (name, meals), colour in zip(shown.items(), (GREY, BLUE, GREEN), strict=True):
        draw_band(course, sessions, meals, color=colour, label=name)
    course.set(title="Learning, and then drift", xlabel="session", xscale="log")
    course.set(ylabel="meals in a session", ylim=(-0.3, MOST_MEALS + 0.5))
    course.xaxis.set_major_formatter("{x:,g}")

    summary: dict[str, Any] = {"weight": by_weight}
    for name, measure, colour in (("best session", best, GREY), ("at the end", end, BLUE)):
        by_pig = np.transpose([measure(meals) for meals in by_weight.values()])
        draw_error_bars(weights, list(by_weight), by_pig, color=colour, label=name)
        summary[name] = by_pig.mean(axis=0)
    weights.set(title="Drift needs a strong enough instinct", xlabel="Pavlovian weight")

    hunger.set_prop_cycle(color=(BLUE, YELLOW, ORANGE, PINK))
    around = slice(max(0, half - 10), half + 50)
    for factor, meals in by_hunger.items():
        label = "no hungrier" if factor == 1 else f"{factor:g} times as hungry"
        draw_band(hunger, sessions[around] - half, meals[:, around], label=label)
    hunger.set(title="What more hunger does", xlabel="sessions since hunger rose")
    for axes in figure.axes:
        axes.legend(frameon=False, loc="upper center", bbox_to_anchor=(0.5, -0.17), ncols=2)
    job.write_figure("instinctive-drift", figure)

    curves = shown | {f"hunger {factor:g}": meals for factor, meals in by_hunger.items()}
    means = {name: meals.mean(axis=0) for name, meals in curves.items()}
    job.write_table("sessions", {"session": sessions} | means)
    job.write_table("weights", summary)
