"""Stable-Baselines3's PPO as an entry, with the baselines' settings and few steps.

ecoenvs evaluate baselines/sb3_entry.py --task exact --task survive --task social --out runs/sb3
"""

import tempfile

from ecoenvs.benchmark.task import Task
from ecoenvs.sb3.agent import SB3Agent
from ecoenvs.sb3.algorithms import Recipe, use_one_core
from ecoenvs.sb3.settings import Plan
from ecoenvs.sb3.training import train

MOST_STEPS = 200_000


def method(task: Task) -> SB3Agent:
    use_one_core()
    learner = "shared-ppo" if task.track == "social" else "ppo"
    settings, _ = Plan("baselines").choose(task.env_id, learner)
    settings = settings.replace(steps=min(task.steps, MOST_STEPS), rows=64)
    recipe = Recipe.of(task.env_id, learner, settings, task.seed, **task.training_parameters)
    with tempfile.TemporaryDirectory() as folder:
        return train(recipe, folder)
