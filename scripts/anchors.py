"""Measure the values that score 0 and 100, to compare with those in configs/benchmark.toml.

    python scripts/anchors.py [TRACK_OR_TASK ...]

The scenarios' anchors are measured by scripts/scenarios.py.
"""

import sys

import numpy as np

import ecoenvs
from ecoenvs.api.adapters.base import for_one_player
from ecoenvs.benchmark.protocol import ADAPT, EXACT, SURVIVE, TaskRules, tasks_named
from ecoenvs.studies.helpers.estimates import estimate

SEED = 2**49  # apart from training and from scoring
TIMES_THE_EPISODES = 3  # of all an entry's runs together
LIFE_SHARE = 5  # scripts need no long life


def samples(task: TaskRules, policy: str) -> np.ndarray:
    if task.track == SURVIVE:
        episodes = TIMES_THE_EPISODES * task.runs * task.measures[0].episodes
        return ecoenvs.rollout(for_one_player(task.model()), policy, episodes, SEED)["return"]
    model = task.model().replace(tells_worth=policy == "oracle")
    lives = ecoenvs.learn(model, policy, 2 * task.runs, steps=task.life // LIFE_SHARE, seed=SEED)
    return lives.reward_rate.mean(axis=1)


def main() -> None:
    for task in tasks_named(sys.argv[1:] or (EXACT, SURVIVE, ADAPT)):
        if task.track == EXACT:
            best = ecoenvs.solve(task.model())
            found = [
                f"{one:.6f}" for one in (best.evaluate("random").start_value, best.start_value)
            ]
        else:
            policies = "random", "oracle" if task.track == ADAPT else "reference"
            found = [str(estimate(samples(task, policy))) for policy in policies]
        print(task.name, *found, f"stored: {task.measures[0].anchors}", sep=" | ", flush=True)


if __name__ == "__main__":
    main()
