"""The Brelands' pigs (1961): performance rises, then decays, and hunger does not cure it.

Each pig has sessions of 100 steps. Every group's best session is found from the mean of other pigs
than those it is then measured in. The hungry pigs' meals double in worth half way through.
"""

from pathlib import Path

import numpy as np

from ecoenvs.core.progress import track
from ecoenvs.core.run.compiled_runner import CompiledRunner
from ecoenvs.display.charts import panels
from ecoenvs.envs.piggy_bank import PiggyBank
from ecoenvs.learners.registry import find_policy
from ecoenvs.studies.study import Claim, Claims, estimate, write_table

SESSION = 100
# The learner's settings, and its hunger in the second half.
GROUPS: dict[str, tuple[dict[str, float], float]] = {
    "Pavlovian": ({}, 1),
    "Pavlovian, made hungrier": ({}, 2),
    "pure reward learner": ({"weight": 0}, 1),
    "Pavlovian, cue learned as fast": ({"cue_step_size": 0.1}, 1),
}


def train(group: str, pigs: int, sessions: int) -> np.ndarray:
    """Meals and rootings, by pig and session."""
    (settings, hunger), sty = GROUPS[group], PiggyBank(max_episode_steps=SESSION)
    runner, counts = CompiledRunner(sty, find_policy(sty, "pavlovian", **settings), pigs), []
    for session in range(sessions):
        runner.worlds["params.hunger"][:] = hunger if session >= sessions // 2 else 1
        runner.run(episodes=session + 1)
        counts.append([runner.worlds[name].copy() for name in ("meals", "rootings")])
    return np.transpose(counts, (1, 2, 0))


def run(out: Path, quick: bool) -> Claims:
    pigs, sessions = (20, 200) if quick else (200, 1000)
    counts = {group: train(group, pigs, sessions) for group in track(list(GROUPS), "Training")}
    figure, both = panels(1, 2)
    columns = {"session": np.arange(1, sessions + 1)}
    for group, curves in counts.items():
        for axes, name, curve in zip(both, ("meals", "rootings"), curves, strict=True):
            columns[f"{name}: {group}"] = curve.mean(axis=0)
            axes.plot(columns["session"], curve.mean(axis=0), label=group)
            axes.set(xscale="log", xlabel="session", ylabel=f"{name} in a session")
    figure.legend(*both[0].get_legend_handles_labels(), loc="outside upper center", ncols=4)
    figure.savefig(out / "instinctive-drift.png")
    write_table(out / "sessions.csv", columns)

    drifting, hungry, pure, hasty = (meals for meals, _ in counts.values())

    def best(meals: np.ndarray) -> np.ndarray:
        return meals[1::2, meals[::2].mean(axis=0).argmax()]

    def last(meals: np.ndarray) -> np.ndarray:
        return meals[1::2, -sessions // 10 :].mean(axis=1)

    def change(statement: str, before: np.ndarray, after: np.ndarray, held: bool) -> Claim:
        return Claim(statement, f"from {estimate(before)} to {estimate(after)} meals", held)

    first, peak, end = drifting[1::2, 0], best(drifting), last(drifting)
    rises, decays = estimate(peak - first).low > 0, estimate(end).high < peak.mean() / 2
    uncured = estimate(last(hungry)).high < peak.mean() / 2
    steady = estimate(last(pure)).low > 0.95 * best(pure).mean()
    never_good = estimate(peak - best(hasty)).low > 0
    relief = best(hungry[:, sessions // 2 :])
    no_relief = estimate(relief).high < peak.mean() / 2
    yield change("Performance first rises", first, peak, rises)
    yield change("It then decays to under half of its best", peak, end, decays)
    yield change("With twice the hunger it stays under half", end, last(hungry), uncured)
    yield change(
        "A pure reward learner stays within 5% of its best", best(pure), last(pure), steady
    )
    yield change("A cue that is learned as fast lowers the best", peak, best(hasty), never_good)
    yield change("Hunger brings no relief even for a session", end, relief, no_relief)
