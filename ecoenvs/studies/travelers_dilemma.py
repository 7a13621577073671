"""Where do best replies and learners end up in the traveller's dilemma, by step size and bonus?

Undercutting by one step gains the bonus and loses the step, so best replies should slide to the
bottom just when the bonus is the larger. The learners are two Q-learners who recall no claims.
"""

import itertools
from typing import Annotated, ClassVar

import numpy as np
from matplotlib.figure import Figure
from pydantic import Field

from ecoenvs.api.rollouts import rollout
from ecoenvs.core.parameters import Chance
from ecoenvs.core.run.compiled_runner import CompiledRunner
from ecoenvs.display.charts import panels
from ecoenvs.envs.travelers_dilemma import TravelersDilemma
from ecoenvs.learners.q_learning import QLearning
from ecoenvs.studies.helpers.claims import Claims, above, check, difference, exact, prediction
from ecoenvs.studies.helpers.estimates import estimate
from ecoenvs.studies.helpers.figures import draw_error_bars
from ecoenvs.studies.helpers.job import Count, Job, Replicates, StudyDesign

DISCUSSION = """The bonus matters to learners far more than the step does. Coarse steps raise their
claims only while the bonus is small: at a bonus of 20, the figure shows the opposite."""

LOOKS = 50  # at the learners' favourite claims, over the second half of their lives
NAMED_STEPS, NAMED_BONUSES = {1, 5, 10}, {2, 5, 40}  # by the claims, and so always played

Games = dict[tuple[int, int], np.ndarray]  # by step and bonus


class TravelersDilemmaDesign(StudyDesign):
    claim_steps: tuple[Count, ...] = (1, 2, 5, 10)
    """Gaps between the claims allowed. 1, 5 and 10 are always played."""
    bonuses: tuple[Count, ...] = (2, 5, 10, 20, 40)
    """Rewards for the lower claim. 2, 5 and 40 are always played."""
    pairs: Replicates = 20
    """Independent pairs of learners in each game."""
    rounds: Annotated[int, Field(ge=2 * LOOKS)] = 100_000
    """Played by each pair. Their favourite claims are averaged over the second half."""
    step_size: Annotated[float, Field(gt=0, le=1)] = 0.1
    """The learners' step size."""
    epsilon: Chance = 0.1
    """Their chance of making a random claim."""

    QUICK: ClassVar = {"pairs": 2, "rounds": 1000}


def learned_claims(design: TravelersDilemmaDesign, game: TravelersDilemma, seed: int) -> np.ndarray:
    learner = QLearning(step_size=design.step_size, epsilon=design.epsilon, discount=0)
    runner = CompiledRunner(game.replace(recall=False), learner, design.pairs, seed)
    favourites = []
    for until in np.linspace(design.rounds / 2, design.rounds, LOOKS).astype(int):
        runner.run(steps=until)
        favourites.append(game.claims()[runner.minds["values"][:, 0].argmax(axis=1)])
    return np.reshape(favourites, (LOOKS, design.pairs, 2)).mean(axis=(0, 2))


def run(design: TravelersDilemmaDesign, job: Job) -> Claims:
    steps, bonuses = (
        sorted({*design.claim_steps, *NAMED_STEPS}),
        sorted({*design.bonuses, *NAMED_BONUSES}),
    )
    games = {
        (step, bonus): TravelersDilemma.from_keywords(claim_step=step, bonus=bonus)
        for step, bonus in itertools.product(steps, bonuses)
    }
    replies = {
        case: rollout(game, "best-reply", 1, threads=1)["claim"][0] for case, game in games.items()
    }
    found = job.map(
        learned_claims, [(design, game, job.seed) for game in games.values()], "Playing"
    )
    learned = dict(zip(games, found, strict=True))
    rows = [(*case, replies[case], *estimate(learned[case])) for case in games]
    job.write_rows("last-claims", ("step", "bonus", "best_reply", "learned", "error"), rows)
    job.write_figure("travelers-dilemma", draw(steps, bonuses, replies, learned))

    as_expected = sum(
        replies[step, bonus] == game.claims()[0 if bonus > step else -1]
        for (step, bonus), game in games.items()
    )
    yield check(
        "replies-slide",
        "With a bonus of 2, best replies in steps of 1 slide to 2",
        exact(replies[1, 2] == 2, f"{replies[1, 2]:g}"),
    )
    yield check(
        "replies-stay",
        "In steps of 5 they stay at 100",
        exact(replies[5, 2] == 100, f"{replies[5, 2]:g}"),
    )
    yield check(
        "replies-follow-rule",
        "They slide to the bottom just when the bonus exceeds the step",
        exact(as_expected == len(games), f"in {as_expected} of {len(games)} games"),
    )
    yield prediction(
        "learners-stay-high",
        "With a bonus of 2 and steps of 1, learners stay in the upper half of the claims",
        above(learned[1, 2], 51),
    )
    yield prediction(
        "bonus-lowers-claims",
        "Learners claim more with a bonus of 2 than of 40",
        difference(learned[1, 2], learned[1, 40]),
    )
    yield prediction(
        "coarse-steps-raise-claims",
        "With a bonus of 5, learners claim more in steps of 10 than of 1",
        difference(learned[10, 5], learned[1, 5]),
    )


def draw(steps: list[int], bonuses: list[int], replies: Games, learned: Games) -> Figure:
    figure, (left, right) = panels(1, 2, sharey=True)
    for size, step in zip(np.linspace(13, 4, len(steps)), steps, strict=True):
        left.plot(bonuses, [replies[step, bonus] for bonus in bonuses], "o-", markersize=size)
        by_seed = np.transpose([learned[step, bonus] for bonus in bonuses])
        draw_error_bars(right, bonuses, by_seed, label=f"steps of {step}")
    left.set(title="Best replies", ylabel="where claims end up")
    right.set(title="Q-learners (95% interval)")
    right.legend(frameon=False)
    for axes in (left, right):
        axes.set(xlabel="bonus", xscale="log")
        axes.set_xticks(bonuses, map(str, bonuses))
        axes.minorticks_off()
    return figure
