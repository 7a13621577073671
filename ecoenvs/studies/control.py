"""What do Watkins's kinds of control cost in robot golf, in strokes and in computation?

Computation is counted in landings of a ball, imagined or real: those needed beforehand, and those
imagined for each stroke in play. A stored policy and a map of values both come from dynamic
programming, which is charged for its sweeps until no value moves by a millionth of a stroke.
"""

from typing import Annotated, Any, ClassVar, NamedTuple

import numpy as np
from matplotlib.figure import Figure
from pydantic import Field

from ecoenvs.api.learning import learn, solve
from ecoenvs.api.policies import policy
from ecoenvs.core.progress import track
from ecoenvs.core.run.compiled_runner import CompiledRunner
from ecoenvs.display.charts import COLOURS, GREY, log_axis, panels
from ecoenvs.envs.robot_golf.env import RobotGolf
from ecoenvs.envs.robot_golf.rules import ERRORS
from ecoenvs.learners.registry import find_policy
from ecoenvs.studies.helpers.claims import Claims, below, check, difference, exact, prediction
from ecoenvs.studies.helpers.estimates import estimate
from ecoenvs.studies.helpers.job import Count, Job, Replicates, StudyDesign

PRACTICE = (1000, 10_000, 20_000, 50_000, 100_000, 1_000_000, 10_000_000)


class ControlDesign(StudyDesign):
    rounds: Replicates = 1000
    """Rounds of golf that each kind of control plays."""
    rollouts: Annotated[tuple[Count, ...], Field(min_length=2)] = (1, 4, 16, 64)
    """Numbers of imagined rounds by which look-ahead judges each stroke, from few to many."""
    learners: Replicates = 10
    """Independent Q-learners."""
    practice: Annotated[tuple[Count, ...], Field(min_length=1)] = PRACTICE
    """Strokes after which they are scored, from few to many."""

    QUICK: ClassVar = {"rounds": 20, "learners": 2, "practice": (1000, 10_000, 100_000)}


class Result(NamedTuple):
    control: str
    strokes: np.ndarray
    """In a round, for each round or learner. An exact value is given twice."""
    beforehand: float
    each_stroke: float
    stored: int


def run(design: ControlDesign, job: Job) -> Claims:
    def play(name: str, **settings: Any) -> tuple[np.ndarray, float]:
        """Strokes in each round, and landings imagined for a stroke."""
        player = find_policy(golf, name, **settings)
        runner = CompiledRunner(golf, player, design.rounds, job.seed, job.threads)
        runner.run(episodes=1)
        imagined = runner.minds["imagined"].sum() if "imagined" in runner.minds else 0
        return runner.steps.copy(), imagined / runner.steps.sum()

    golf = RobotGolf.from_keywords()
    best, cells = solve(golf), golf.state_count()
    par, table = -best.start_value, cells * len(golf.actions)
    sweeps = (abs(np.diff(best.value, axis=0)).max(axis=1) > 1e-6).sum()
    results = []
    for control, name in (("stored policy", "reference"), ("value function", "value")):
        solved = best.evaluate(policy(golf, name).__call__)  # asked about each cell in turn
        strokes, imagined = np.full(2, -solved.start_value), play(name)[1]
        results.append(Result(control, strokes, sweeps * table * len(ERRORS), imagined, cells))
        yield check(
            f"{control.replace(' ', '-')}-is-optimal",
            f"The {control} plays as well as the exact optimum of {par:.3f} strokes",
            exact(abs(strokes[0] - par) < 1e-6, f"{strokes[0]:.3f}").worded(
                f"{{}}, imagining {imagined:.0f} landings a stroke"
            ),
        )
    for rollouts in track(design.rollouts, "Looking ahead"):
        strokes, imagined = play("look-ahead", rollouts=rollouts)
        results.append(Result("look-ahead", strokes, 0, imagined, 0))
    hasty, careful = results[2], results[-1]
    lives: dict[str, Any] = {"lives": design.learners, "seed": job.seed, "threads": job.threads}
    scores: Any = learn(golf, steps=design.practice, score=best.regret, **lives).scores
    for steps, regrets in zip(design.practice, scores.T, strict=True):
        results.append(Result("Q-learning", par + regrets, steps, 0, table))
    rows = [(one.control, *estimate(one.strokes), *one[2:]) for one in results]
    job.write_rows("control", ("control", "strokes", "error", *Result._fields[2:]), rows)
    job.write_figure("control", draw(results, par))

    few, many = design.rollouts[0], design.rollouts[-1]
    yield check(
        "more-rollouts-help",
        f"Look-ahead takes more strokes with {few} imagined rounds than with {many}",
        difference(hasty.strokes, careful.strokes),
    )
    yield prediction(
        "look-ahead-nears-optimum",
        f"With {many} it comes within a stroke of the optimum",
        below(careful.strokes, par + 1).worded(
            f"{{}}, imagining {careful.each_stroke:,.0f} landings a stroke"
        ),
    )
    yield check(
        "q-learning-converges",
        "Q-learning, with no model, comes within 0.1 strokes of the optimum",
        below(results[-1].strokes, par + 0.1).worded(
            f"{{}} after {design.practice[-1]:,} strokes of practice"
        ),
    )


def draw(results: list[Result], par: float) -> Figure:
    """Each panel leaves out the kinds of control that pay none of its cost."""
    figure, both = panels(1, 2, sharey=True)
    controls = dict.fromkeys(one.control for one in results)
    for axes, cost in zip(both, ("beforehand", "each_stroke"), strict=True):
        for control, marker, size, colour in zip(
            controls, "sDoo", (12, 6, 4, 4), COLOURS, strict=False
        ):
            if these := [one for one in results if one.control == control and getattr(one, cost)]:
                costs = [getattr(one, cost) for one in these]
                means, errors = np.transpose([estimate(one.strokes) for one in these])
                axes.errorbar(costs, means, errors, marker=marker, ms=size, c=colour, label=control)
        axes.axhline(par, color=GREY, linestyle=":", label="exact optimum")
        log_axis(axes, "x")
        axes.legend(frameon=False)
    log_axis(both[0], "y")
    both[0].set(title="Preparing", xlabel="landings beforehand, real or imagined")
    both[0].set(ylabel="strokes in a round (95% interval)")
    both[1].set(title="Thinking in play", xlabel="landings imagined for each stroke")
    return figure
