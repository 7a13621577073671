"""Scoring an agent beside the random and scripted policies, on the same unseen episodes."""

import time
from typing import Any

import numpy as np

from ecoenvs.api.rollouts import rollout
from ecoenvs.core.model import Model
from ecoenvs.learners.player import Player

UNSEEN_SEED = 2**40
HORIZON = 10_000  # the steps that count, where episodes never end
FEWEST, MOST = 2, 8192  # episodes
SECONDS = 4.0


def scripts(model: Model) -> list[str]:
    return ["random", "reference"] if "reference" in model.policies() else ["random"]


def quick_scores(agent: Player, threads: int | None = None) -> dict[str, Any]:
    """The mean return and its standard error, over as many episodes as a few seconds allow."""
    model = agent.model
    if getattr(model, "shaping", False):
        model = model.replace(shaping=False)
    if model.endless and model.max_episode_steps is None:
        model = model.replace(max_episode_steps=HORIZON)
    policies: dict[str, Any] = {"agent": agent, **{name: name for name in scripts(model)}}
    episodes = FEWEST
    for policy in policies.values():  # so that compiling is not timed
        rollout(model.replace(max_episode_steps=1), policy, 1)
    while True:
        began = time.perf_counter()
        returns = {
            name: rollout(model, policy, episodes, UNSEEN_SEED, threads)["return"]
            for name, policy in policies.items()
        }
        if episodes >= MOST or 4 * (time.perf_counter() - began) > SECONDS:
            break
        episodes *= 4
    scores = {
        name: {"mean": one.mean(), "standard_error": one.std(ddof=1) / np.sqrt(episodes)}
        for name, one in returns.items()
    }
    method = {"episodes": episodes, "max_episode_steps": model.max_episode_steps}
    return {**method, "seed": UNSEEN_SEED, "returns": scores}
