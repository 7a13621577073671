"""How do solving and learning compare on the foraging bird (Frankenhuis et al. 2019)?

Dynamic programming gives the best policy, and forward iteration what becomes of those who follow
it. A Q-learner's regret is the survival that its greedy policy gives up, computed exactly. Cues are
valued on a grid of 101 beliefs. Last, kinds of predator are added as state variables of three
levels each, to see how the costs of solving and of learning grow.
"""

import itertools
from typing import Annotated, Any, ClassVar

import numpy as np
from pydantic import Field

from ecoenvs.api.learning import learn, solve
from ecoenvs.api.rollouts import rollout
from ecoenvs.api.solution import Solution
from ecoenvs.core.progress import track
from ecoenvs.core.run.compiled_runner import CompiledRunner
from ecoenvs.display.charts import BLUE, GREEN, GREY, PINK, log_axis, panels
from ecoenvs.envs.bird_foraging.cues import BirdForagingCues
from ecoenvs.envs.bird_foraging.env import BirdForaging
from ecoenvs.learners.q_learning import QLearning, greedy
from ecoenvs.learners.solver.states import States
from ecoenvs.studies.helpers.bird_hazards import BirdAmongPredators
from ecoenvs.studies.helpers.claims import (
    Claims,
    above,
    below,
    calibration,
    check,
    difference,
    exact,
    near,
    prediction,
)
from ecoenvs.studies.helpers.figures import means_and_errors
from ecoenvs.studies.helpers.job import Job, Replicates, StudyDesign

Variables = Annotated[int, Field(ge=2, le=12)]


class BirdForagingDesign(StudyDesign):
    simulated: Replicates = 4_000_000
    """Seasons in which the best policy is simulated."""
    learners: Replicates = 100
    """Independent Q-learners of each kind."""
    seasons: Annotated[int, Field(ge=200)] = 100_000
    """Those that each learns from."""
    fixed_step: Annotated[float, Field(gt=0, le=1)] = 0.1
    """The step size of the learners whose steps do not shrink."""
    reliabilities: Replicates = 11
    """How many reliabilities of the cue are tried, from 0.5 to 1."""
    sampling_cost: Annotated[float, Field(gt=0, le=0.2)] = 0.05
    """The cost of a cue in the claims. The figure also shows 0 and five times this."""
    solved_variables: Variables = 8
    """The most state variables that are added for the solver."""
    learned_variables: Variables = 4
    """The most that are added for learners."""
    larger_learners: Replicates = 8
    """Independent Q-learners for each number of variables."""
    good_enough: Annotated[float, Field(gt=0, lt=1)] = 0.02
    """The regret at which one counts as having learned."""
    doublings: Annotated[int, Field(ge=9, le=30)] = 22
    """One that has not learned is stopped after two to this power of seasons."""

    QUICK: ClassVar = {
        "simulated": 10_000,
        "learners": 4,
        "seasons": 3000,
        "reliabilities": 3,
        "solved_variables": 3,
        "learned_variables": 2,
        "larger_learners": 2,
        "doublings": 12,
    }


def run(design: BirdForagingDesign, job: Job) -> Claims:
    best = solve(BirdForaging())
    yield from optimum(design, job, best)
    yield from regret(design, job, best)
    yield from cues(design, job)
    yield from dimensions(design, job)


def best_day_blind(best: Solution) -> np.ndarray:
    """The best of all the rules that give one patch for each level of reserves."""
    bird: Any = best.model
    rules = itertools.product(range(bird.patches), repeat=bird.capacity - bird.critical)
    return min(
        (np.array([0] * (bird.critical + 1) + list(rule)) for rule in rules), key=best.regret
    )


def optimum(design: BirdForagingDesign, job: Job, best: Solution) -> Claims:
    cohort, random = best.forward(), best.forward("random")
    day, reserves = np.indices(best.policy.shape).reshape(2, -1)
    by_state = {"patch": best.policy.ravel(), "survival": best.value[:-1].ravel()}
    job.write_table("policy", {"day": day, "reserves": reserves, **by_state})
    fates = {"alive": cohort.alive, **cohort.ended, "alive_if_random": random.alive}
    job.write_table("cohort", {"day": range(len(cohort.alive)), **fates})

    figure, (left, right) = panels(1, 2, size=(11, 3.8))
    best.plot(left)
    left.set(xlabel="day", title="The best patch")
    for fate, share in cohort.ended.items():
        (line,) = right.plot(share, label=f"{fate}, best policy")
        right.plot(random.ended[fate], ":", color=line.get_color(), label=f"{fate}, random")
    right.set(
        xlabel="day", ylabel="share of birds", title="What kills them", xticks=range(0, 20, 3)
    )
    right.legend(frameon=False)
    job.write_figure("bird-foraging", figure)

    patches = best.policy[0, 4:]
    survived = rollout(best.model, best.player(), design.simulated, job.seed, job.threads)["return"]
    yield prediction(
        "hunger-raises-risk",
        "The hungrier the bird, the riskier its best patch on the first day",
        exact(
            (np.diff(patches) <= 0).all() and patches[0] > patches[-1],
            f"patches {patches.tolist()} for reserves 4 to 10",
        ),
    )
    yield check(
        "simulation-agrees",
        f"Simulated birds survive within 0.001 as often as the exact {best.start_value:.6f}",
        near(survived, best.start_value, 0.001),
    )


def regret(design: BirdForagingDesign, job: Job, best: Solution) -> Claims:
    points = np.geomspace(100, design.seasons, 13).round().astype(int)
    figure, axes = panels(size=(6.5, 4.2))
    table: dict[str, Any] = {"seasons": points}
    final = []
    learners: dict[str, dict[str, Any]] = {
        "shrinking steps": {},
        f"fixed steps of {design.fixed_step:g}": {"step_size": design.fixed_step},
    }
    for name, settings in learners.items():
        settings |= {"lives": design.learners, "seed": job.seed, "threads": job.threads}
        scores: Any = learn(best.model, episodes=points, score=best.regret, **settings).scores
        table[name], table[f"{name} error"] = means_and_errors(scores)
        axes.plot(points, table[name], label=name)
        axes.fill_between(points, *np.quantile(scores, (0.1, 0.9), axis=0), alpha=0.2, lw=0)
        final.append(scores[:, -1])
    blind = best.regret(best_day_blind(best))
    axes.axhline(blind, color=GREY, ls=":", label="best policy blind to the day")
    axes.set(xlabel="seasons of practice", ylabel="regret: chance of survival given up")
    axes.set(title="Q-learning: the mean, and the middle 80% of learners")
    log_axis(axes, "x")
    log_axis(axes, "y")
    axes.legend(frameon=False, loc="lower left")
    job.write_figure("regret", figure)
    job.write_table("regret", table)

    yield check(
        "q-learning-converges",
        f"After {design.seasons:,} seasons with shrinking steps, Q-learning's regret is under 0.01",
        below(final[0], 0.01),
    )
    yield prediction(
        "fixed-steps-stall",
        f"With fixed steps of {design.fixed_step:g}, its regret stays above the {blind:.4f} "
        "of the best policy that is blind to the day",
        above(final[1], blind),
    )


def habits(best: Solution) -> tuple[float, float]:
    """The share of days on which the best bird samples, and how far its use of patches differs
    between the two conditions: from 0 for a generalist to 1 for a perfect switch."""
    bird: Any = best.model
    days, belief = best.forward().occupancy[:-1], best.variables["belief"]
    samples, patch = np.divmod(best.policy, bird.patches)
    bountiful, meagre = (
        np.bincount(patch.ravel(), (days * chance).ravel()) / (days * chance).sum()
        for chance in (belief, 1 - belief)
    )
    return (days * samples).sum() / days.sum(), np.abs(bountiful - meagre).sum() / 2


def cues(design: BirdForagingDesign, job: Job) -> Claims:
    points = design.reliabilities
    reliabilities, costs = np.linspace(0.5, 1, points), design.sampling_cost * np.array([0, 1, 5])
    cases = list(itertools.product(costs, reliabilities))
    solutions = [solve(BirdForagingCues(sampling_cost=c, reliability=r)) for c, r in cases]
    rows = np.array([(best.start_value, *habits(best)) for best in solutions])
    names = "survival", "share of days sampled", "how patch use differs by condition"
    columns = ("sampling_cost", "reliability", "survival", "sampling", "switching")
    job.write_table("cues", dict(zip(columns, np.hstack([cases, rows]).T, strict=True)))

    measures = rows.T.reshape(3, len(costs), points)
    figure, all_axes = panels(1, 3, size=(12.5, 3.6))
    for axes, name, by_cost in zip(all_axes, names, measures, strict=True):
        axes.plot(reliabilities, by_cost.T, ".-", label=[f"a cue costs {cost:g}" for cost in costs])
        axes.set(xlabel="reliability of the cue", title=name.capitalize())
    all_axes[0].legend(frameon=False)
    job.write_figure("cues", figure)

    survival, sampling, switching = measures[:, 1]
    yield check(
        "reliable-cues-help",
        "Survival rises with the cue's reliability",
        exact(
            (np.diff(survival) > -1e-9).all() and survival[-1] > survival[0],
            f"from {survival[0]:.4f} at 0.5 to {survival[-1]:.4f} at 1",
        ),
    )
    yield prediction(
        "good-cues-make-a-switch",
        "Useless cues give a generalist and good ones a switch: the bird buys only the good, "
        "and they at least double how far its use of patches differs between conditions",
        exact(
            sampling[0] == 0 < sampling[-1] and switching[-1] > 2 * switching[0],
            f"it samples on {sampling[0]:.0%} and {sampling[-1]:.0%} of days; "
            f"patch use differs by {switching[0]:.2f} and {switching[-1]:.2f}",
        ),
    )


def seasons_to_learn(design: BirdForagingDesign, job: Job, bird: BirdAmongPredators) -> np.ndarray:
    """By life: the first checkpoint with a regret that is good enough, or else the limit."""
    best, needed = solve(bird), np.full(design.larger_learners, 2**design.doublings)
    learners = CompiledRunner(bird, QLearning(), len(needed), job.seed, job.threads)
    for seasons in (2 ** np.arange(8, design.doublings, 0.5)).astype(int):
        learners.run(episodes=seasons)
        for life in np.flatnonzero(needed > seasons):
            if best.regret(greedy(learners.minds["values"][life])) < design.good_enough:
                needed[life] = seasons
        if (needed <= seasons).all():
            break
    return needed


def dimensions(design: BirdForagingDesign, job: Job) -> Claims:
    kinds, few = range(1, design.solved_variables + 1), range(1, design.learned_variables + 1)
    birds = [BirdAmongPredators(kinds=count) for count in kinds]
    terms = [int(States(bird).transitions(0).first[-1]) * bird.days for bird in birds]
    job.write_table("solving", {"variables": kinds, "terms": terms})

    figure, (left, right) = panels(1, 2, size=(11, 4))
    left.plot(kinds, terms, "o-", color=PINK)
    left.set(title="Dynamic programming", ylabel="terms summed", xticks=kinds)
    table: dict[str, Any] = {"variables": few}
    growth = []
    for attentive, name, colour in ((True, "full table", BLUE), (False, "ignores them", GREEN)):
        birds = [BirdAmongPredators(kinds=count, attentive=attentive) for count in few]
        needed = np.transpose([seasons_to_learn(design, job, b) for b in track(birds, "Learning")])
        means, errors = means_and_errors(np.log(needed))
        low, middle, high = np.exp([means - errors, means, means + errors])
        table |= {name: middle, f"{name} low": low, f"{name} high": high}
        table[f"{name} lives cut short"] = (needed == 2**design.doublings).sum(axis=0)
        right.plot(few, middle, "o-", color=colour, label=name)
        right.fill_between(few, low, high, color=colour, alpha=0.2, lw=0)
        growth.append((needed[:, -1] / needed[:, 0]) ** (1 / (len(few) - 1)))
    right.set(ylabel=f"seasons to a regret of {design.good_enough:g}", xticks=few)
    right.set(title="Q-learning (95% interval)")
    right.legend(frameon=False)
    for axes in left, right:
        axes.set_xlabel("state variables added")
        log_axis(axes, "y")
    job.write_figure("dimensions", figure)
    job.write_table("learning", table)

    factors = np.divide(terms[1:], terms[:-1])
    yield check(
        "solving-is-cursed",
        f"Each of {len(kinds)} added variables at least triples the work of dynamic programming",
        exact(factors.min() >= 3, f"factors of {factors.min():.2f} to {factors.max():.2f}"),
    )
    yield prediction(
        "learning-is-cursed",
        f"Each of {len(few)} multiplies the seasons that a learner with a full table needs",
        above(growth[0], 1).worded("by {}"),
    )
    yield calibration(
        "ignoring-helps",
        "That factor is less for a learner that ignores the variables, which matter little",
        difference(*growth),
    )
