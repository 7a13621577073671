"""Scoring agents and scripts on the same episodes, none of which any run trains on."""

import numpy as np

from ecoenvs.api.rollouts import rollout
from ecoenvs.api.scores import UNSEEN_SEED
from ecoenvs.core.model import Model
from ecoenvs.sb3.agent import SB3Agent
from ecoenvs.sb3.settings import Trial


def on_trial(model: Model, trial: Trial) -> Model:
    """Without any training signal, and with a horizon if episodes never end."""
    if getattr(model, "shaping", False):
        model = model.replace(shaping=False)
    endless = model.endless and model.max_episode_steps is None
    return model.replace(max_episode_steps=trial.horizon) if endless else model


def score_script(model: Model, name: str, trial: Trial) -> np.ndarray:
    """`rollout`'s table for a named policy, in the place of whichever agents a learner plays."""
    return rollout(on_trial(model, trial), name, trial.episodes, UNSEEN_SEED, threads=1)


def score(agent: SB3Agent, trial: Trial) -> np.ndarray:
    """The return of each of the episodes that `score_script` plays."""
    act = agent.policy(seed=UNSEEN_SEED)
    # A bare function is shown no empty rows, but a memory is kept by row and needs them all.
    player = act if agent.recipe.learner == "recurrent-ppo" else act.__call__
    model = on_trial(agent.recipe.model, trial)
    return rollout(model, player, trial.episodes, UNSEEN_SEED, batched=True)["return"]
