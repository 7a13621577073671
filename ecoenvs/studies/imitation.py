"""When does imitation beat learning alone? Watkins names two kinds.

Parents: a life is too short to learn robot golf, but the young can copy what their mothers learned.
The course stays the same, or in each generation is one of its four mirror images.

Peers: each of eight cues has one right action, and a life is too short to learn them all. Genes can
hold the answers, but mutation keeps spoiling some. The young move half way to their peers' mean.

Even a copy that is all errors changes the values that a learner starts from, which can help by
itself. What faithful copying gains over that is what knowledge is worth.
"""

import itertools
from pathlib import Path
from typing import Any

import numpy as np

from ecoenvs.core.progress import track
from ecoenvs.display.charts import panels
from ecoenvs.envs.robot_golf.env import COURSE
from ecoenvs.studies.helpers.replicates import evolve_quietly
from ecoenvs.studies.study import Claims, gain_claim, write_table

ROUNDS, CHOICES = 100, 40  # in a life
MIRRORED = [[row[::across] for row in COURSE[::down]] for across in (1, -1) for down in (1, -1)]
GOLF: dict[str, Any] = {
    "env": "RobotGolf-v0",
    "life": {"policy": "q-learning", "parameters": {"step_size": 0.3}, "episodes": ROUNDS},
    "genes": {"policy.epsilon": {"high": 0.3}},
    "conditions": [{"parameters": {"course": course}} for course in MIRRORED],
    "fitness": {"scale": 1 / ROUNDS},
    "population": 8,
}
NICHES: dict[str, Any] = {
    "env": "Niches-v0",
    "parameters": {"niches": 8, "change": 1, "reliability": 1, "max_episode_steps": CHOICES},
    "life": {"policy": "q-learning", "parameters": {"step_size": 0.5, "discount": 0, "epsilon": 0}},
    "genes": {"memory.values": {"choices": [0, 1]}},
    "fitness": {"scale": 1 / CHOICES},
    "population": 100,
}
PARENTS, PEERS = {"source": "parents"}, {"source": "peers", "weight": 0.5}
SETTINGS: dict[str, tuple[dict[str, Any], dict[str, Any]]] = {
    "parents, one course": (GOLF | {"change": {"between_generations": 0}}, PARENTS),
    "parents, changing courses": (GOLF | {"change": {"between_generations": 1}}, PARENTS),
    "peers, rare mutation": (NICHES | {"optimiser": {"mutation_rate": 0.002}}, PEERS),
    "peers, common mutation": (NICHES | {"optimiser": {"mutation_rate": 0.1}}, PEERS),
}
ALONE = "learning alone"
ERRORS = (None, 0, 1, 0.05, 0.5)  # None is learning alone


def fitness(setting: str, error: float | None, seeds: int, generations: int) -> np.ndarray:
    """The population's mean, by seed and generation."""
    experiment, copying = SETTINGS[setting]
    imitation = None if error is None else copying | {"error": error}
    given = experiment | {"imitation": imitation, "generations": generations, "worlds": 1}
    runs = (evolve_quietly(given, seed=seed) for seed in range(seeds))
    return np.array([run.history["mean"] for run in runs])


def run(out: Path, quick: bool) -> Claims:
    seeds, generations = (2, 4) if quick else (6, 60)
    cases: list[tuple[str, float | None]] = list(
        itertools.product(SETTINGS, ERRORS[: 3 if quick else None])
    )
    curves = {case: fitness(*case, seeds, generations) for case in track(cases, "Evolving")}
    figure, grid = panels(2, 2, sharey="row")
    panel = dict(zip(SETTINGS, grid.flat, strict=True))
    columns = {"generation": np.arange(generations)}
    for (setting, error), curve in curves.items():
        label = ALONE if error is None else f"copying, {error:.0%} errors"
        columns[f"{setting}: {label}"] = curve.mean(axis=0)
        panel[setting].plot(curve.mean(axis=0), label=label)
        panel[setting].set(title=setting, xlabel="generation")
    grid[0, 0].set_ylabel("minus strokes in a round")
    grid[1, 0].set_ylabel("share of choices that are right")
    grid[1, 0].legend(frameon=False)
    figure.savefig(out / "imitation.png")
    write_table(out / "generations.csv", columns)

    late = {case: curve[:, -generations // 4 :].mean(axis=1) for case, curve in curves.items()}
    for setting, error in cases:
        if error is not None:
            more, less, rival = (0, 1, "a scrambled copy") if error == 1 else (error, None, ALONE)
            statement = f"Copying {setting}, with {more:.0%} errors, beats {rival}"
            yield gain_claim(statement, late[setting, more], late[setting, less], places=2)
