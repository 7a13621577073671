"""Agents that are written in Python, in one form: the rows of a batch, or a single observation."""

import copy
import operator
from typing import Any

import numpy as np

from ecoenvs.core.observations import select
from ecoenvs.learners.others import as_predictor


def sb3_policy_of(agent: Any) -> Any:
    """None for anything else, such as a user's own agent that happens to have a `predict`."""
    learner = getattr(agent, "algorithm", None) if callable(agent) else agent
    return getattr(learner, "policy", learner) if hasattr(learner, "predict") else None


def as_python_agent(agent: Any) -> Any:
    if sb3_policy_of(agent) is not None:
        return as_predictor(agent)
    if isinstance(agent, type) or not callable(agent):
        raise ValueError(
            "a method returns an agent: a function from an observation to an action, a "
            f"Stable-Baselines3 model, or one of our policies. This one returned {agent!r:.80}"
        )
    if is_batched(agent) and hasattr(agent, "learn") and not hasattr(agent, "reset"):
        raise ValueError("a batched agent that learns needs a reset(), to be shown every row")
    return agent


def is_batched(agent: Any) -> bool:
    return getattr(agent, "batched", False)


def begun(agent: Any) -> Any:
    getattr(agent, "reset", lambda: None)()
    return agent


def one_action(chosen: Any) -> int:
    try:
        return operator.index(chosen)
    except TypeError:
        raise ValueError(f"an action is one integer, but the agent gave {chosen!r:.80}") from None


def batch_of_one(observation: Any) -> Any:
    if isinstance(observation, dict):
        return {name: part[None] for name, part in observation.items()}
    return np.asarray(observation)[None]


class Unbatched:
    """A batched agent, with one row."""

    def __init__(self, agent: Any) -> None:
        self.agent = agent

    def __call__(self, observation: Any) -> Any:
        return self.agent(batch_of_one(observation))[0]

    def chances(self, observation: Any) -> Any:
        return getattr(self.agent, "chances", self.agent)(batch_of_one(observation))[0]

    def reset(self) -> None:
        begun(self.agent)

    def learn(self, reward: float, observation: Any, terminated: bool) -> None:
        if hasattr(self.agent, "learn"):
            self.agent.learn(np.array([reward]), batch_of_one(observation), np.array([terminated]))


def unbatched(agent: Any) -> Any:
    return Unbatched(agent) if is_batched(agent) else agent


class Copies:
    """An agent with a copy of itself for each row, so that none learns or remembers for another."""

    def __init__(self, agent: Any, rows: int, seed: int) -> None:
        self.agents = [begun(copy.deepcopy(agent)) for _ in range(rows)]
        for row, one in enumerate(self.agents):
            reseed(one, np.random.SeedSequence([seed, row]))

    def reset(self) -> None:
        """They are new. Having this method, they are shown every row."""

    def __call__(self, observations: Any) -> list[int]:
        return [one_action(one(select(observations, row))) for row, one in enumerate(self.agents)]

    def learn(self, rewards: np.ndarray, observations: Any, terminated: np.ndarray) -> None:
        for row, one in enumerate(self.agents if hasattr(self.agents[0], "learn") else ()):
            one.learn(rewards.item(row), select(observations, row), terminated.item(row))


def reseed(agent: Any, seed: np.random.SeedSequence) -> None:
    """Copies of one NumPy generator would all draw the same numbers."""
    for name, value in list(getattr(agent, "__dict__", {}).items()):
        if isinstance(value, np.random.Generator):
            setattr(agent, name, np.random.default_rng(seed.spawn(1)[0]))
