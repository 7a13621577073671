"""Watkins's kinds of control in robot golf, by strokes and by computation.

Computation is counted in landings of a ball, imagined or real: those needed beforehand, and those
imagined for each stroke in play. A stored policy and a map of values both come from dynamic
programming, which is charged for its sweeps until no value moves by a millionth of a stroke.
"""

from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from ecoenvs.api.learning import learn, solve
from ecoenvs.api.policies import policy
from ecoenvs.core.progress import track
from ecoenvs.core.run.compiled_runner import CompiledRunner
from ecoenvs.display.charts import GREY, panels
from ecoenvs.envs.robot_golf.env import RobotGolf
from ecoenvs.envs.robot_golf.rules import ERRORS
from ecoenvs.learners.registry import find_policy
from ecoenvs.studies.study import Claim, Claims, Estimate, estimate, write_rows


class Result(NamedTuple):
    control: str
    strokes: Estimate
    beforehand: float
    each_stroke: float
    stored: int


def play(golf: RobotGolf, name: str, rounds: int, **settings: Any) -> tuple[Estimate, float]:
    """Strokes in a round, and landings imagined for each."""
    runner = CompiledRunner(golf, find_policy(golf, name, **settings), rounds)
    runner.run(episodes=1)
    imagined = runner.minds["imagined"].sum() if "imagined" in runner.minds else 0
    return estimate(runner.steps), imagined / runner.steps.sum()


def run(out: Path, quick: bool) -> Claims:
    golf, rounds = RobotGolf.from_keywords(), 20 if quick else 1000
    best, cells = solve(golf), golf.state_count()
    par, table = -best.start_value, cells * len(golf.actions)
    sweeps = (abs(np.diff(best.value, axis=0)).max(axis=1) > 1e-6).sum()
    results = []
    for control, name in (("stored policy", "reference"), ("value function", "value")):
        exact = best.evaluate(policy(golf, name).__call__)  # asked about each cell in turn
        strokes, imagined = Estimate(-exact.start_value, 0), play(golf, name, rounds)[1]
        results.append(Result(control, strokes, sweeps * table * len(ERRORS), imagined, cells))
    for rollouts in track((1, 4, 16, 64), "Looking ahead"):
        strokes, imagined = play(golf, "look-ahead", rounds, rollouts=rollouts)
        results.append(Result("look-ahead", strokes, 0, imagined, 0))
    practice = [10**power for power in range(3, 6 if quick else 8)]
    scores: Any = learn(golf, lives=2 if quick else 10, steps=practice, score=best.regret).scores
    for steps, regrets in zip(practice, scores.T, strict=True):
        results.append(Result("Q-learning", estimate(par + regrets), steps, 0, table))
    rows = [(one.control, *one.strokes, *one[2:]) for one in results]
    write_rows(out / "control.csv", ("control", "strokes", "error", *Result._fields[2:]), rows)
    draw(results, par, out / "control.png")

    stored, value, hasty, _, _, careful, *_, practised = results
    for one in (stored, value):
        yield Claim(
            f"The {one.control} plays as well as the exact optimum of {par:.3f} strokes",
            f"{one.strokes.mean:.3f}, exact, imagining {one.each_stroke:.0f} landings a stroke",
            abs(one.strokes.mean - par) < 1e-6,
        )
    yield Claim(
        "Look-ahead improves from 1 rollout to 64",
        f"from {hasty.strokes} to {careful.strokes}",
        careful.strokes.high < hasty.strokes.low,
    )
    yield Claim(
        "With 64 rollouts it is within a stroke of the optimum, at over 10 times the thought",
        f"{careful.strokes}, imagining {careful.each_stroke:,.0f} landings a stroke",
        careful.strokes.high < par + 1 and careful.each_stroke > 10 * value.each_stroke,
    )
    yield Claim(
        "Q-learning, with no model, comes within 0.1 strokes of the optimum",
        f"{practised.strokes} after {practised.beforehand:,} strokes of practice",
        practised.strokes.high < par + 0.1,
    )


def draw(results: list[Result], par: float, path: Path) -> None:
    figure, both = panels(1, 2, sharey=True)
    labels = "landings beforehand", "landings imagined for each stroke"
    for axes, cost, label in zip(both, ("beforehand", "each_stroke"), labels, strict=True):
        controls = dict.fromkeys(one.control for one in results)
        for control, marker in zip(controls, "sxoo", strict=True):
            these = [one for one in results if one.control == control]
            means, errors = np.transpose([one.strokes for one in these])
            costs = [getattr(one, cost) for one in these]
            axes.errorbar(costs, means, errors, marker=marker, label=control)
        axes.axhline(par, color=GREY, linestyle=":", label="exact optimum")
        axes.set(xscale="symlog", yscale="log", xlabel=label)
        axes.set_xlim(-0.5, 3 * max(getattr(one, cost) for one in results))
        axes.set_yticks(ticks := (5, 7, 10, 20, 50), map(str, ticks))
        axes.minorticks_off()
    both[0].set_ylabel("strokes in a round (95% interval)")
    both[1].legend(frameon=False)
    figure.savefig(path)
