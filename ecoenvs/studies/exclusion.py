"""Do learners that can exclude each other escape the tragedy of the commons?

Pérolat et al. (2017) report that theirs did, by excluding one another. Here eight foragers learn by
PPO, each from its own reward, on the commons of the [social scenarios](scenarios.md). They cannot
exclude, or can at a cost of half a berry, or can for free. They have a network each, or
share one. Each trained band then plays episodes that it never met.

A band has escaped if it earns more than half as much as a band of restrained scripts.
Runs are independent, and each gives one mean. The predictions came before any training, and the
lengths of the runs were then set from one pilot of each kind with costly exclusion.
"""

import itertools
from typing import Any, ClassVar

import numpy as np
from matplotlib.figure import Figure

from ecoenvs.api.rollouts import rollout
from ecoenvs.benchmark.scenarios import SUBSTRATES
from ecoenvs.core.model import Model
from ecoenvs.display.charts import BLUE, GREEN, GREY, ORANGE, PINK, panels
from ecoenvs.studies.helpers.claims import Claims, above, all_of, below, difference, prediction
from ecoenvs.studies.helpers.figures import draw_band
from ecoenvs.studies.helpers.job import Count, Job, Replicates, StudyDesign
from ecoenvs.studies.helpers.trained import trained
from ecoenvs.training.agent import Agent

DISCUSSION = """
Free exclusion averts the tragedy with either kind of network. Foragers in the bands that escape are
excluded about two fifths of the time, and share their harvest less equally. At half a berry only
bands with one network escape, while separate networks come to exclude less and strip the land.
Untrained foragers already exclude by chance, and the bands that escape do well from early on. So
this shows that exclusion is kept up, and not that they learn whom to exclude.
"""

COMMONS = SUBSTRATES["commons"]
RULES: dict[str, dict[str, Any]] = {
    "no exclusion": {"exclusion": False},
    "costly exclusion": {},
    "free exclusion": {"exclusion_cost": 0},
}
COLOURS = dict(zip(RULES, (ORANGE, BLUE, PINK), strict=True))
EACH, ONE = NETWORKS = "a network each", "one network"
SCRIPTS = "restrained", "greedy"
MEASURES = ("return", "equality", "sustainability", "steps_excluded")
CURVE_POINTS = 50

Case = tuple[str, str]  # of NETWORKS and RULES


class ExclusionDesign(StudyDesign):
    runs: Replicates = 6
    """Bands that share one network, under each rule."""
    steps: Count = 20_000_000
    """Agent steps of training for each of those."""
    separate_runs: Replicates = 3
    """Bands with a network each, under each rule."""
    separate_steps: Count = 60_000_000
    """Agent steps of training for each of those. A network learns from an eighth of them."""
    episodes: Count = 20
    """That score each band."""

    QUICK: ClassVar = {
        **dict.fromkeys(("runs", "separate_runs", "episodes"), 2),
        **dict.fromkeys(("steps", "separate_steps"), 10_000),
    }


def run(design: ExclusionDesign, job: Job) -> Claims:
    def play(policy: Any, model: Model) -> list[float]:
        table = rollout(model, policy, design.episodes, job.seed, job.threads)
        return [table[name].mean() if name in (table.dtype.names or ()) else 0 for name in MEASURES]

    scripts = {name: play(COMMONS.policy(name), COMMONS.model())[0] for name in SCRIPTS}
    sizes = {
        EACH: ("slot", design.separate_runs, design.separate_steps),
        ONE: ("all", design.runs, design.steps),
    }
    results, curves = {}, {}
    for number, case in enumerate(itertools.product(NETWORKS, RULES)):
        (sharing, runs, steps), model = sizes[case[0]], COMMONS.model(**RULES[case[1]])
        seeds, settings = job.seeds(runs, number * 10**7), {"hidden": 32, "sharing": sharing}
        bands = trained(job, model, seeds, ", ".join(case), steps=steps, **settings)
        results[case] = np.array([play(band, model) for band in bands])
        curves[case] = learning_curves(bands, steps)
    rows = [(*case, n, *one) for case, runs in results.items() for n, one in enumerate(runs)]
    job.write_rows("bands", ("networks", "rule", "run", *MEASURES), rows)
    job.write_figure("exclusion", draw(curves, results, scripts))
    yield from judge(results, scripts["restrained"])


def learning_curves(bands: list[Agent], steps: int) -> tuple[np.ndarray, np.ndarray]:
    """Millions of steps, and the reward in an episode's length [band, point] by then."""
    points = np.linspace(0, steps, CURVE_POINTS)
    rates = [np.interp(points, one.curve["steps"], one.curve["reward_per_step"]) for one in bands]
    return points / 1e6, np.array(rates) * COMMONS.parameters["max_episode_steps"]


def judge(results: dict[Case, np.ndarray], restrained: float) -> Claims:
    returns, equality = ({case: runs[:, n] for case, runs in results.items()} for n in (0, 1))
    bar, none = restrained / 2, "no exclusion"
    yield prediction(
        "tragedy-without-exclusion",
        "Learners that cannot exclude earn less than half as much as the restrained band",
        all_of({one: below(returns[one, none], bar) for one in NETWORKS}).worded(
            f"{{}}; the restrained band earns {restrained:.0f}"
        ),
    )
    for cost in ("free", "costly"):
        rule = f"{cost} exclusion"
        gains = {
            one: difference(returns[one, rule], returns[one, none], paired=False)
            for one in NETWORKS
        }
        yield prediction(
            f"{cost}-exclusion-helps", f"With {rule} they earn more than with none", all_of(gains)
        )
        yield prediction(
            f"{cost}-exclusion-escapes",
            f"With {rule} they earn more than half as much as the restrained band",
            all_of({one: above(returns[one, rule], bar) for one in NETWORKS}),
        )
    yield prediction(
        "exclusion-is-unequal",
        "With a network each, free exclusion makes the harvest less equal",
        difference(equality[EACH, none], equality[EACH, "free exclusion"], paired=False),
    )


def draw(
    curves: dict[Case, tuple[np.ndarray, np.ndarray]],
    results: dict[Case, np.ndarray],
    scripts: dict[str, float],
) -> Figure:
    figure, (*learning, ends) = panels(1, 3, size=(13, 4.2), sharey=True)
    for axes, networks, marker in zip(learning, NETWORKS, "o^", strict=True):
        for rule, colour in COLOURS.items():
            draw_band(axes, *curves[networks, rule], color=colour, label=rule)
            returns, *_, excluded = results[networks, rule].T
            ends.plot(excluded, returns, marker, color=colour, alpha=0.7)
        ends.plot([], [], marker, color=GREY, label=networks)
        axes.set(title=f"Learning, with {networks}", xlabel="millions of agent steps")
    for axes in figure.axes:
        for (name, level), colour in zip(scripts.items(), (GREEN, GREY), strict=True):
            label = f"{name} scripts" if axes is learning[0] else None
            axes.axhline(level, color=colour, linestyle=":", label=label)
    learning[0].set(ylabel="return of each forager", ylim=0)
    ends.set(title="Each trained band", xlabel="steps of an episode spent excluded")
    learning[0].legend(frameon=False)
    ends.legend(frameon=False)
    return figure
