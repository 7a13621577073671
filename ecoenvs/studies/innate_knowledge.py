"""What should a megapode chick be born knowing, and what should it learn?

Chicks are blank learners, or have evolved urges and cannot learn, or have evolved both their urges
and how fast they learn. Each run's champion is then hatched many times in new places. A response is
innate if it is right at hatching, and learned if it is right more often by the end of life.
"""

from pathlib import Path
from typing import Any

import numpy as np

from ecoenvs.api.policies import policy
from ecoenvs.core.progress import track
from ecoenvs.core.run.compiled_runner import CompiledRunner
from ecoenvs.display.charts import panels
from ecoenvs.envs.megapode.env import Megapode
from ecoenvs.envs.megapode.policies import CROUCHING, PASSING, PECKING, THINGS
from ecoenvs.envs.megapode.rules import ALIVE, BLUE, FATES, RED
from ecoenvs.learners.player import Player
from ecoenvs.studies.helpers.replicates import evolve_quietly
from ecoenvs.studies.study import Claim, Claims, estimate, write_rows

URGES = {"memory.urges": {"low": -1, "high": 1}}
KINDS: dict[str, dict[str, Any] | None] = {
    "blank": None,
    "innate only": {"genes": URGES, "life.parameters": {"step_size": 0}},
    "evolved to learn": {"genes": URGES | {"policy.step_size": {}}},
}
LESSONS = ("crouch at what looms", "peck at water", "eat the right berry only", "leave stones")


def newborn(kind: str, seed: int, generations: int) -> Any:
    if (settings := KINDS[kind]) is None:
        return policy("Megapode-v0", "blank")
    given = {"env": "Megapode-v0", "life": {"policy": "blank"}, "population": 32, "worlds": 3}
    run = evolve_quietly(given, generations=generations, seed=seed, **settings)
    return run.best.policy()


def knowledge(urges: np.ndarray, food: np.ndarray) -> np.ndarray:
    """For each lesson, the mean chance of the right response."""
    best = urges == urges.max(axis=2, keepdims=True)
    chances, each = best / best.sum(axis=2, keepdims=True), np.arange(len(food))
    berries = chances[each, food, PECKING] * chances[each, RED + BLUE - food, PASSING]
    looming, water, stone = (chances[:, THINGS.index(one)] for one in ("looming", "water", "stone"))
    return np.mean([looming[:, CROUCHING], water[:, PECKING], berries, stone[:, PASSING]], axis=1)


def hatch(chick: Player, seed: int, count: int) -> dict[str, Any]:
    runner = CompiledRunner(
        Megapode.from_keywords(), chick.policy, count, seed * count, like=chick.minds
    )
    inborn = runner.minds["urges"].copy()
    runner.run(episodes=1)
    return {
        "hours": runner.total_reward.mean(),
        "fates": np.bincount(runner.worlds["fate"], minlength=len(FATES)) / count,
        "at hatching": knowledge(inborn, runner.worlds["food"]),
        "at the end": knowledge(runner.minds["urges"], runner.worlds["food"]),
    }


def run(out: Path, quick: bool) -> Claims:
    seeds, generations, chicks = (2, 2, 20) if quick else (6, 30, 300)
    found = {}
    for kind in KINDS:
        runs = [
            hatch(newborn(kind, seed, generations), seed, chicks)
            for seed in track(range(seeds), kind)
        ]
        found[kind] = {name: np.array([one[name] for one in runs]) for name in runs[0]}
    report(found, out)

    blank, innate, learner = found.values()
    for name, other in (("blank chicks", blank), ("those that cannot learn", innate)):
        ours, theirs = (estimate(one["fates"][:, ALIVE]) for one in (learner, other))
        statement = f"More evolved learners live a week than {name}"
        yield Claim(statement, f"{ours} against {theirs}", ours.low > theirs.high)
    for lesson, before, after in zip(
        LESSONS, learner["at hatching"].T, learner["at the end"].T, strict=True
    ):
        is_learned = "berry" in lesson  # the one thing that genes cannot foresee
        held = estimate(after - before).low > 0 if is_learned else before.mean() > 0.8
        statement = f"To {lesson} ends up {'learned' if is_learned else 'innate (over 0.8)'}"
        value = f"{estimate(before)} at hatching, {estimate(after)} at the end"
        yield Claim(statement, value, bool(held))


def report(found: dict[str, dict[str, np.ndarray]], out: Path) -> None:
    figure, (fates, lessons) = panels(1, 2, size=(11, 3.8))
    shares = np.array([one["fates"].mean(axis=0) for one in found.values()])
    for fate, share, end in zip(FATES, shares.T, shares.cumsum(axis=1).T, strict=True):
        fates.barh(list(found), share, left=end - share, label=fate)
    fates.set(title="After a week", xlabel="share of chicks", ylim=(-0.5, 3.1))
    for shift, when in ((-0.2, "at hatching"), (0.2, "at the end")):
        means = found["evolved to learn"][when].mean(axis=0)
        lessons.barh(np.arange(len(LESSONS)) + shift, means, 0.4, label=when)
    lessons.set_yticks(range(len(LESSONS)), LESSONS)
    lessons.set(title="Evolved learners", xlabel="chance of the right response", ylim=(3.5, -1.2))
    for axes in (fates, lessons):
        axes.legend(frameon=False, ncols=4, columnspacing=0.8, handlelength=1, loc="upper center")
    figure.savefig(out / "innate-knowledge.png")

    known = [f"{lesson}, {when}" for when in ("at hatching", "at the end") for lesson in LESSONS]
    rows = [
        (kind, seed, *row)
        for kind, measures in found.items()
        for seed, row in enumerate(np.column_stack(list(measures.values())))
    ]
    write_rows(out / "chicks.csv", ("chicks", "seed", "hours", *FATES, *known), rows)
