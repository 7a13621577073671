"""Where do best replies and learners end up in the traveller's dilemma, by step size and bonus?

Undercutting by one step gains the bonus and loses the step, so best replies should slide to the
bottom just when the bonus is the larger. The learners are two Q-learners who recall no claims.
"""

import itertools
from pathlib import Path

import numpy as np

from ecoenvs.api.rollouts import rollout
from ecoenvs.core.progress import track
from ecoenvs.core.run.compiled_runner import CompiledRunner
from ecoenvs.display.charts import panels
from ecoenvs.envs.travelers_dilemma import TravelersDilemma
from ecoenvs.learners.q_learning import QLearning
from ecoenvs.studies.study import Claim, Claims, estimate, write_rows

STEPS, BONUSES = (1, 2, 5, 10), (2, 5, 10, 20, 40)
LEARNER = {"step_size": 0.1, "epsilon": 0.1, "discount": 0}
LOOKS = 50  # at the learners' favourite claims, over the second half of their lives


def learned_claims(game: TravelersDilemma, seeds: int, rounds: int) -> np.ndarray:
    runner = CompiledRunner(game.replace(recall=False), QLearning.checked(LEARNER), seeds)
    favourites = []
    for until in np.linspace(rounds / 2, rounds, LOOKS).astype(int):
        runner.run(steps=until)
        favourites.append(game.claims()[runner.minds["values"][:, 0].argmax(axis=1)])
    return np.reshape(favourites, (LOOKS, seeds, 2)).mean(axis=(0, 2))


def run(out: Path, quick: bool) -> Claims:
    seeds, rounds = (2, 1000) if quick else (20, 100_000)
    cases = list(itertools.product(STEPS, BONUSES))
    replies, learned, as_expected = {}, {}, 0
    for step, bonus in track(cases, "Playing"):
        game = TravelersDilemma.from_keywords(claim_step=step, bonus=bonus)
        replies[step, bonus] = end = rollout(game, "best-reply", episodes=1)["claim"][0]
        as_expected += end == game.claims()[0 if bonus > step else -1]
        learned[step, bonus] = learned_claims(game, seeds, rounds)
    estimates = {case: estimate(claims) for case, claims in learned.items()}
    rows = [(*case, replies[case], *estimates[case]) for case in cases]
    write_rows(out / "last-claims.csv", ("step", "bonus", "best_reply", "learned", "error"), rows)

    figure, (left, right) = panels(1, 2, sharey=True)
    for width, step in zip((7, 5, 3, 1.5), STEPS, strict=True):
        left.plot(BONUSES, [replies[step, bonus] for bonus in BONUSES], linewidth=width)
        means, errors = np.transpose([estimates[step, bonus] for bonus in BONUSES])
        right.errorbar(BONUSES, means, errors, marker="o", label=f"steps of {step}")
    left.set(title="Best replies", ylabel="where claims end up")
    right.set(title="Q-learners (95% interval)")
    right.legend(frameon=False)
    for axes in (left, right):
        axes.set(xlabel="bonus", xscale="log")
        axes.set_xticks(BONUSES, map(str, BONUSES))
        axes.minorticks_off()
    figure.savefig(out / "travelers-dilemma.png")

    by_bonus = estimate(learned[1, 2] - learned[1, 40])
    by_step = estimate(learned[10, 5] - learned[1, 5])
    yield Claim(
        "Best replies in steps of 1 slide to 2", f"{replies[1, 2]}, exact", replies[1, 2] == 2
    )
    yield Claim("In steps of 5 they stay at 100", f"{replies[5, 2]}, exact", replies[5, 2] == 100)
    yield Claim(
        "They slide to the bottom just when the bonus exceeds the step",
        f"{as_expected} of {len(cases)} cases, exact",
        as_expected == len(cases),
    )
    yield Claim(
        "In the standard game, learners stay in the upper half of the claims",
        str(estimates[1, 2]),
        estimates[1, 2].low > 51,
    )
    yield Claim(
        "Learners claim less with a bonus of 40 than of 2", f"by {by_bonus}", by_bonus.low > 0
    )
    yield Claim(
        "With a bonus of 5, learners claim more in steps of 10 than of 1",
        f"by {by_step}",
        by_step.low > 0,
    )
