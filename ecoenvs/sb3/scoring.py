"""Scoring agents and scripts on the same episodes, none of which any run trains on."""

import numpy as np

from ecoenvs.api.policies import rollout
from ecoenvs.core.batch import Batch
from ecoenvs.core.model import Model
from ecoenvs.core.progress import progress
from ecoenvs.sb3.agent import Agent
from ecoenvs.sb3.settings import Trial

UNSEEN_SEED = 2**40
ROWS_AT_ONCE = 8192


def on_trial(model: Model, trial: Trial) -> Model:
    endless = model.endless and model.max_episode_steps is None
    return model.but(max_episode_steps=trial.horizon) if endless else model


def scripts(model: Model) -> list[str]:
    return ["random", "reference"] if "reference" in model.policies() else ["random"]


def score_script(model: Model, name: str, trial: Trial) -> np.ndarray:
    """`rollout`'s table for a named policy, in the place of whichever agents a learner plays."""
    return rollout(on_trial(model, trial), name, trial.episodes, UNSEEN_SEED, threads=1)


def score(agent: Agent, trial: Trial) -> np.ndarray:
    """The return of each episode. With many agents, it is the mean over slots."""
    model = on_trial(agent.recipe.model, trial)
    at_once = max(ROWS_AT_ONCE // model.agent_slots(), 1)
    returns = np.zeros(trial.episodes)
    with progress("Scoring", trial.episodes) as report:
        for first in range(0, trial.episodes, at_once):
            earned = returns[first : first + at_once]
            batch, running = Batch(model, len(earned)), np.ones(len(earned), bool)
            observations, actions = batch.reset(UNSEEN_SEED + first), np.zeros(batch.rows, int)
            act = agent.policy(seed=UNSEEN_SEED + first)
            while running.any():
                # A memory is kept by row, so an agent that has one is shown all the rows.
                acting = batch.by_row(running) & batch.alive
                if act.memory is not None or acting.all():
                    actions = act(observations)
                elif isinstance(observations, dict):
                    actions[acting] = act({k: rows[acting] for k, rows in observations.items()})
                else:
                    actions[acting] = act(observations[acting])
                batch.step(actions)
                observations = batch.observations()
                earned += running * batch.reward.reshape(batch.size, -1).mean(axis=1)
                running &= ~batch.over
                so_far = batch.worlds["t"].max() / (model.max_episode_steps or np.inf)
                report(first + len(earned) - running.sum() * (1 - so_far))
    return returns
