"""Where fixed traits, cue-driven switches and learning win (Frankenhuis et al. 2019, section 5).

Each kind of mind evolves by itself, and their champions are compared in fresh worlds. The costs are
assumptions: a switch pays for each response that it stores, and a learner pays one price.
"""

import functools
import itertools
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.colors import ListedColormap
from matplotlib.patches import Patch

from ecoenvs.core.progress import track
from ecoenvs.display.charts import BLUE, GREY, ORANGE, panels
from ecoenvs.envs.niches import Niches
from ecoenvs.studies.helpers.replicates import evolve_quietly
from ecoenvs.studies.study import Claim, Claims, Estimate, estimate, write_rows, write_table

NICHES, CHANGES, RELIABILITIES = (2, 4, 8), (0, 0.01, 0.05, 0.2, 0.8), (0.5, 0.7, 0.85, 0.99)
STEPS = 200
RESPONSE_COST, LEARNING_COST = 0.02, 0.08  # in a life that earns at most 1
CLOSE = 0.02  # a difference in fitness too small to call

KINDS = ("fixed", "switch", "learning")
FLAG = {"choices": [False, True]}
MINDS: dict[str, dict[str, Any]] = {
    "fixed": {"life": {"policy": "fixed"}, "genes": {"memory.preferences": {}}},
    "switch": {"life": {"policy": "switch"}, "genes": {"memory.preferences": {}}},
    "learning": {
        "life": {"policy": "reference"},
        "genes": {"policy.shifts_after_gain": FLAG, "policy.shifts_after_loss": FLAG},
    },
}
SEARCH: dict[str, dict[str, Any]] = {
    "fixed": {"population": 32, "generations": 6},
    "switch": {"population": 48, "generations": 60, "optimiser": {"mutation_size": 0.4}},
    "learning": {"population": 32, "generations": 3},
}


def cost(kind: str, world: Niches) -> float:
    return {"fixed": 0, "switch": RESPONSE_COST * world.niches, "learning": LEARNING_COST}[kind]


def exact(kind: str, world: Niches) -> float:
    """The share of steps on which the best mind of a kind is right, from the Markov chain."""
    count, usual, same = world.niches, world.params()["usual"], np.eye(world.niches)
    draw = np.array([usual] + [(1 - usual) / (count - 1)] * (count - 1))
    moves = (1 - world.change) * same + world.change * draw
    time_in = np.mean([np.linalg.matrix_power(moves, t)[0] for t in range(STEPS)], axis=0)
    if kind == "fixed":
        return time_in.max()
    if kind == "switch":
        cues = world.reliability * same + (1 - world.reliability) / (count - 1) * (1 - same)
        return (time_in[:, None] * cues).max(axis=0).sum()
    best = 0.0
    for after_gain, after_loss in itertools.product((0, 1), repeat=2):
        joint, right = np.outer(same[0], same[0]), 0.0  # by habit and niche
        for _ in range(STEPS):
            right += joint.trace() / STEPS
            gains, losses = joint * same, joint * (1 - same)
            joint = (np.roll(gains, after_gain, 0) + np.roll(losses, after_loss, 0)) @ moves
        best = max(best, right)
    return best


@functools.cache
def evolved(kind: str, world: Niches, seeds: int) -> Estimate:
    """The same share for evolved champions."""
    experiment = {"env": "Niches-v0", "parameters": dict(iter(world)), **MINDS[kind]}
    experiment |= {"fitness": {"scale": 1 / STEPS}, "worlds": 4, "final_worlds": 2000}
    runs = [evolve_quietly(experiment, seed=seed, **SEARCH[kind]) for seed in range(seeds)]
    return estimate([run.fitness for run in runs])


def contest(world: Niches, seeds: int) -> dict[str, Any]:
    row = world.model_dump(include={"niches", "change", "reliability"})
    for kind in KINDS:
        seen = world if kind == "switch" else world.replace(reliability=1)  # only it reads cues
        found = evolved(kind, seen, seeds)
        row[kind], row[f"{kind}_error"] = found.mean - cost(kind, world), found.error
        row[f"{kind}_exact"] = exact(kind, world) - cost(kind, world)
    ranked = sorted(KINDS, key=lambda kind: -row[f"{kind}_exact"])
    row["winner"], row["predicted"] = max(KINDS, key=row.__getitem__), ranked[0]
    return row | {"margin": row[f"{ranked[0]}_exact"] - row[f"{ranked[1]}_exact"]}


def draw_map(rows: list[dict[str, Any]], axes_values: tuple[Any, Any, Any], path: Path) -> None:
    niches, changes, reliabilities = axes_values
    colours = GREY, ORANGE, BLUE
    figure, _ = panels(1, len(niches), size=(1 + 4 * len(niches), 4))
    for axes, count in zip(figure.axes, niches, strict=True):
        cells = np.array([row for row in rows if row["niches"] == count]).reshape(len(changes), -1)
        winners = [[KINDS.index(cell["winner"]) for cell in line] for line in cells.T]
        axes.imshow(
            winners, cmap=ListedColormap(colours), vmin=0, vmax=2, origin="lower", aspect="auto"
        )
        for (y, x), cell in np.ndenumerate(cells.T):
            words = f"{cell[cell['winner']]:.2f}" + " *" * (cell["winner"] != cell["predicted"])
            axes.text(x, y, words, color="white", ha="center", va="center")
        axes.set_xticks(range(len(changes)), map(str, changes))
        axes.set_yticks(range(len(reliabilities)), map(str, reliabilities))
        axes.set(title=f"{count} conditions", xlabel="rate of change", ylabel="cue reliability")
    keys = [Patch(color=colour, label=kind) for kind, colour in zip(KINDS, colours, strict=True)]
    title = "The winner and its fitness (* where the closed form names another)"
    figure.legend(handles=keys, loc="outside upper center", ncols=3, frameon=False, title=title)
    figure.savefig(path)


def check_two_actions(out: Path, seeds: int, quick: bool) -> Claim:
    """With no costs, and experience that is right whenever the niche has not just changed."""
    rows = []
    grid = itertools.product((0.5, 0.7, 0.85), (0.1, 0.4, 1.0))
    for p, change in track(list(grid)[:: 7 if quick else 1], "Two actions"):
        world = Niches(niches=2, usual=p, change=change, reliability=1)
        q = 1 - change * 2 * p * (1 - p)
        gain = evolved("learning", world, seeds).mean - evolved("fixed", world, seeds).mean
        rows.append((p, change, q, gain, max(q - max(p, 1 - p), 0)))
    write_rows(out / "two_actions.csv", ("p", "change", "q", "gain", "predicted_gain"), rows)
    agree = [(gain > CLOSE) == (predicted > 0) for *_, gain, predicted in rows]
    worst = max(abs(gain - predicted) for *_, gain, predicted in rows)
    return Claim(
        "With two actions, learning beats a fixed trait just when q > max(p, 1 - p)",
        f"in {sum(agree)} of {len(rows)} worlds; gains are within {worst:.3f} of q - max(p, 1 - p)",
        all(agree),
    )


def run(out: Path, quick: bool) -> Claims:
    seeds = 2 if quick else 3
    values = ((2,), (0, 0.2), (0.99,)) if quick else (NICHES, CHANGES, RELIABILITIES)
    rows = [
        contest(Niches(niches=niches, change=change, reliability=reliability), seeds)
        for niches, change, reliability in track(list(itertools.product(*values)), "Mapping")
    ]
    write_table(out / "map.csv", {name: [row[name] for row in rows] for name in rows[0]})
    draw_map(rows, values, out / "plasticity.png")

    def claim(statement: str, cells: list[dict[str, Any]], kind: str | None = None) -> Claim:
        won = sum(cell["winner"] == (kind or cell["predicted"]) for cell in cells)
        value = f"in {won} of {len(cells)} worlds, by the mean of {seeds} seeds"
        return Claim(statement, value, 0 < won == len(cells))

    changing = [row for row in rows if row["change"] > 0]
    few = [row for row in changing if row["niches"] == NICHES[0] and row["reliability"] > 0.9]
    many = [row for row in changing if row["niches"] == NICHES[-1] and row["change"] == CHANGES[1]]
    gap, kind, row = max(
        ((abs(row[kind] - row[f"{kind}_exact"]), kind, row) for row in rows for kind in KINDS),
        key=lambda one: one[0],
    )
    yield claim(
        "Fixed traits win in a constant world", [r for r in rows if not r["change"]], "fixed"
    )
    yield claim("Switches win with few conditions and good cues", few, "switch")
    yield claim("Learning wins with many conditions that last", many, "learning")
    yield claim(
        f"The closed form names the winner wherever its margin is over {CLOSE}",
        [row for row in rows if row["margin"] > CLOSE],
    )
    yield Claim(
        f"Every kind evolves to within {CLOSE} of its closed-form fitness",
        f"the largest gap is {Estimate(gap, row[f'{kind}_error'])}, for {kind}",
        gap < CLOSE,
    )
    yield check_two_actions(out, seeds, quick)
