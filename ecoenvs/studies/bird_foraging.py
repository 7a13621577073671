"""Dynamic programming and learning on the foraging bird (Frankenhuis, Panchanathan and Barto 2019).

The best policy and what becomes of those who follow it; Q-learning's exact regret; what cues are
worth; and how the costs of solving and of learning grow with the number of state variables.
"""

import itertools
import time
from pathlib import Path
from typing import Any

import numpy as np

from ecoenvs.api.learning import learn, solve
from ecoenvs.api.rollouts import rollout
from ecoenvs.api.solution import Solution
from ecoenvs.core.progress import track
from ecoenvs.core.resources import all_cores
from ecoenvs.core.run.compiled_runner import CompiledRunner
from ecoenvs.display.charts import BLUE, GREEN, GREY, PINK, panels
from ecoenvs.envs.bird_foraging.cues import BirdForagingCues
from ecoenvs.envs.bird_foraging.env import BirdForaging
from ecoenvs.learners.q_learning import QLearning, greedy
from ecoenvs.learners.solver.states import States
from ecoenvs.studies.helpers.bird_hazards import BirdAmongPredators
from ecoenvs.studies.study import Claim, Claims, estimate, write_table

GOOD_ENOUGH = 0.02  # the regret at which a learner counts as having learned


def run(out: Path, quick: bool) -> Claims:
    best = solve(BirdForaging())
    yield from optimum(out, best, 10_000 if quick else 1_000_000)
    yield from regret(out, best, *((4, 3000) if quick else (100, 100_000)))
    yield from cues(out, 3 if quick else 11)
    yield from dimensions(out, *((3, 2, 2, 12) if quick else (8, 4, 8, 22)))


def best_day_blind(best: Solution) -> np.ndarray:
    """The best of all the rules that give one patch for each level of reserves."""
    bird: Any = best.model
    rules = itertools.product(range(bird.patches), repeat=bird.capacity - bird.critical)
    return min(
        (np.array([0] * (bird.critical + 1) + list(rule)) for rule in rules), key=best.regret
    )


def optimum(out: Path, best: Solution, seasons: int) -> Claims:
    cohort, random = best.forward(), best.forward("random")
    day, reserves = np.indices(best.policy.shape).reshape(2, -1)
    by_state = {"patch": best.policy.ravel(), "survival": best.value[:-1].ravel()}
    write_table(out / "policy.csv", {"day": day, "reserves": reserves, **by_state})
    fates = {"alive": cohort.alive, **cohort.ended, "alive_if_random": random.alive}
    write_table(out / "cohort.csv", {"day": range(len(cohort.alive)), **fates})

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
    figure.savefig(out / "policy.png")

    patches = best.policy[0, 4:]
    simulated = estimate(rollout(best.model, best.player(), seasons)["return"])
    further = estimate(  # one 95% interval in twenty misses; a real bias would grow clearer here
        [
            rollout(best.model, best.player(), seasons, seed=batch * seasons)["return"].mean()
            for batch in track(range(1, 21), "Simulating")
        ]
    )
    yield Claim(
        "The hungrier the bird, the riskier its best patch on the first day",
        f"patches {patches.tolist()} for reserves 4 to 10 (exact)",
        bool((np.diff(patches) <= 0).all() and patches[0] > patches[-1]),
    )
    yield Claim(
        f"Simulated birds survive as often as the exact {best.start_value:.6f}",
        f"{simulated} in {seasons:,} seasons",
        simulated.low <= best.start_value <= simulated.high,
    )
    yield Claim(
        "The same, in a further sample twenty times as large",
        f"{further.mean:.5f} ± {further.error:.5f}",
        further.low <= best.start_value <= further.high,
    )


def regret(out: Path, best: Solution, lives: int, seasons: int) -> Claims:
    points = np.geomspace(100, seasons, 13).round().astype(int)
    figure, axes = panels(size=(6, 4))
    table: dict[str, Any] = {"seasons": points}
    final = {}
    learners: dict[str, dict[str, Any]] = {"step n^-0.7": {}, "step 0.1": {"step_size": 0.1}}
    for name, settings in learners.items():
        scores: Any = learn(
            best.model, lives=lives, episodes=points, score=best.regret, **settings
        ).scores
        means, errors = np.transpose([estimate(column) for column in scores.T])
        table |= {name: means, f"{name} error": errors}
        axes.loglog(points, means, label=name)
        axes.fill_between(points, *np.quantile(scores, (0.1, 0.9), axis=0), alpha=0.2, lw=0)
        final[name] = scores[:, -1]
    blind = best.regret(best_day_blind(best))
    axes.axhline(blind, color=GREY, ls=":", label="best policy blind to the day")
    axes.set(xlabel="seasons", ylabel="exact regret", title="Q-learning: mean and middle 80%")
    axes.legend(frameon=False)
    figure.savefig(out / "regret.png")
    write_table(out / "regret.csv", table)

    shrinking, fixed = (estimate(regrets) for regrets in final.values())
    within = (final["step n^-0.7"] < 0.01).sum()
    yield Claim(
        f"After {seasons:,} seasons Q-learning is within 0.01 of the best survival",
        f"regret {shrinking}; {within} of {lives} lives are within 0.01",
        shrinking.high < 0.01,
    )
    yield Claim(
        f"With a fixed step of 0.1 it stalls, short of the best day-blind policy ({blind:.4f})",
        f"regret {fixed}",
        fixed.low > blind,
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


def cues(out: Path, points: int) -> Claims:
    reliabilities, costs = np.linspace(0.5, 1, points), (0.0, 0.05, 0.25)
    cases = list(itertools.product(costs, reliabilities))
    solutions = [solve(BirdForagingCues(sampling_cost=c, reliability=r)) for c, r in cases]
    rows = np.array([(best.start_value, *habits(best)) for best in solutions])
    names = "survival", "share of days sampled", "difference in patch use between conditions"
    columns = ("sampling_cost", "reliability", "survival", "sampling", "switching")
    write_table(out / "cues.csv", dict(zip(columns, np.hstack([cases, rows]).T, strict=True)))

    measures = rows.T.reshape(3, len(costs), points)
    figure, all_axes = panels(1, 3, size=(12.5, 3.6))
    for axes, name, by_cost in zip(all_axes, names, measures, strict=True):
        axes.plot(reliabilities, by_cost.T, ".-", label=[f"a cue costs {cost:g}" for cost in costs])
        axes.set(xlabel="reliability of the cue", title=name.capitalize())
    all_axes[0].legend(frameon=False)
    figure.savefig(out / "cues.png")

    survival, sampling, switching = measures[:, costs.index(0.05)]
    on_grid = "(exact on 101 beliefs)"
    yield Claim(
        "Survival rises with the cue's reliability",
        f"{survival[0]:.4f} at 0.5 to {survival[-1]:.4f} at 1 {on_grid}",
        bool((np.diff(survival) > -1e-9).all() and survival[-1] > survival[0]),
    )
    yield Claim(
        "Useless cues give a generalist and good ones a switch: the bird buys only the good, "
        "and they at least double how far its use of patches differs between conditions",
        f"it samples on {sampling[0]:.0%} and {sampling[-1]:.0%} of days; "
        f"patch use differs by {switching[0]:.2f} and {switching[-1]:.2f} {on_grid}",
        bool(sampling[0] == 0 < sampling[-1] and switching[-1] > 2 * switching[0]),
    )


def seasons_to_learn(bird: BirdAmongPredators, lives: int, doublings: int) -> np.ndarray:
    """By life: the first checkpoint with a regret that is good enough, or else the limit."""
    best, learners = solve(bird), CompiledRunner(bird, QLearning(), lives, threads=all_cores())
    needed = np.full(lives, 2**doublings)
    for seasons in (2 ** np.arange(8, doublings, 0.5)).astype(int):
        learners.run(episodes=seasons)
        for life in np.flatnonzero(needed > seasons):
            if best.regret(greedy(learners.minds["values"][life])) < GOOD_ENOUGH:
                needed[life] = seasons
        if (needed <= seasons).all():
            break
    return needed


def dimensions(out: Path, solved: int, learned: int, lives: int, doublings: int) -> Claims:
    kinds, terms, seconds = range(1, solved + 1), [], []
    solve(BirdAmongPredators())  # so that compiling is not timed
    for count in track(kinds, "Solving larger birds"):
        bird, start = BirdAmongPredators(kinds=count), time.perf_counter()
        solve(bird)
        seconds.append(time.perf_counter() - start)
        terms.append(int(States(bird).transitions(0).first[-1]) * bird.days)
    write_table(out / "solving.csv", {"variables": kinds, "terms": terms, "seconds": seconds})

    figure, (left, right) = panels(1, 2)
    left.semilogy(kinds, terms, ".-", color=PINK)
    left.set(xlabel="state variables added", ylabel="terms summed", title="Dynamic programming")
    few, growth = kinds[:learned], []
    table: dict[str, Any] = {"variables": few}
    for attentive, name, colour in ((True, "full table", BLUE), (False, "ignores them", GREEN)):
        birds = [BirdAmongPredators(kinds=count, attentive=attentive) for count in few]
        needed = [seasons_to_learn(bird, lives, doublings) for bird in track(birds, "Learning")]
        logs = np.log(needed)
        means, errors = np.transpose([estimate(by_life) for by_life in logs])
        low, high = np.exp(means - errors), np.exp(means + errors)
        table |= {name: np.exp(means), f"{name} low": low, f"{name} high": high}
        table[f"{name} lives cut short"] = np.equal(needed, 2**doublings).sum(axis=1)
        right.semilogy(few, np.exp(means), ".-", color=colour, label=name)
        right.fill_between(few, low, high, color=colour, alpha=0.2, lw=0)
        growth.append(estimate(np.exp((logs[-1] - logs[0]) / (learned - 1))))
    right.set(xlabel="state variables added", ylabel=f"seasons to a regret of {GOOD_ENOUGH}")
    right.set(title="Q-learning", xticks=few)
    right.legend(frameon=False)
    figure.savefig(out / "dimensions.png")
    write_table(out / "learning.csv", table)

    factors = np.divide(terms[1:], terms[:-1])
    yield Claim(
        "Each added variable of three levels at least triples the work of dynamic programming",
        f"x {factors.min():.2f} to {factors.max():.2f}, over {solved} variables (exact)",
        bool(factors.min() >= 3),
    )
    yield Claim(
        "A learner with a full table is cursed too: each variable multiplies its seasons",
        f"x {growth[0]} a variable, over {learned} variables",
        growth[0].low > 1,
    )
    yield Claim(
        "A learner that ignores the variables, which here matter little, is cursed far less",
        f"x {growth[1]} a variable",
        growth[1].high < growth[0].low,
    )
