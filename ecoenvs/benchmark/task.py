"""What a learning method is given in each run: a task, with environments to train in."""

import functools
from typing import TYPE_CHECKING, Any

import gymnasium
import numpy as np
import pettingzoo

from ecoenvs.api.adapters.agents import make_vec_agents
from ecoenvs.api.adapters.single import Env
from ecoenvs.benchmark.protocol import ADAPT, SOCIAL, TaskRules
from ecoenvs.core.random import replicate_seeds
from ecoenvs.core.registry import parallel_env

if TYPE_CHECKING:
    from ecoenvs.api.adapters.sb3_env import VecEnv

SCORING_SEED = 2**50  # plus the run's number. Worlds are hashes of it, so training meets none
POINTS = 100  # in the curve of a life


class ScoredLife(gymnasium.Env):
    """The one life that is scored. It is truncated at its end, and its `info` is empty."""

    def __init__(self, rules: TaskRules, seed: int) -> None:
        self._env, self._seed = Env(rules.env_id, **rules.parameters), seed
        self.observation_space = self._env.observation_space
        self.action_space = self._env.action_space
        self.length, self.steps = rules.life, 0
        self.earned = [0.0] * POINTS
        self.observation: Any = None
        """The latest."""

    def reset(self, *, seed: int | None = None, options: Any = None) -> tuple[Any, dict[str, Any]]:
        """The seed is ignored. After the life, it begins one that is not scored."""
        if 0 < self.steps < self.length:
            raise ValueError(f"the life is unbroken, but it was reset at step {self.steps:,}")
        self.observation, _ = self._env.reset(seed=None if self.steps else self._seed)
        return self.observation, {}

    def step(self, action: Any) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        self.observation, reward, *_ = self._env.step(action)
        if self.steps < self.length:
            self.earned[self.steps * POINTS // self.length] += reward
        self.steps += 1
        return self.observation, reward, False, self.steps == self.length, {}

    def reward_rates(self) -> np.ndarray:
        return np.array(self.earned) * POINTS / self.length


class Task:
    """What `evaluate` gives a method: one run of one task, for which it returns an agent."""

    def __init__(self, rules: TaskRules, run: int) -> None:
        self._rules, model = rules, rules.model()
        self.name, self.track, self.env_id = rules.name, rules.track, rules.env_id
        self.parameters = dict(rules.parameters)
        """The keywords of the environment on which it is scored."""
        self.seed = run
        """The number of the run, to seed the method with."""
        self.steps = rules.steps
        """The most agent steps that it may train for, before it is scored."""
        self.life_steps = rules.life
        """In the adapt track, the length of the life. No other may be over a tenth as long."""
        self.observation_space, self.action_space = model.observation_space(), model.action_space()

    def __repr__(self) -> str:
        return f"Task({self.name!r}, seed={self.seed}, steps={self.steps:,})"

    @property
    def training_parameters(self) -> dict[str, Any]:
        """`parameters`, with the time limit that the adapt track sets on practice."""
        limit = {"max_episode_steps": self.life_steps // 10} if self.track == ADAPT else {}
        return self.parameters | limit

    def make_env(self, **changes: Any) -> gymnasium.Env:
        """A Gymnasium env to train in, with any keywords changed. The social track has none."""
        if self.track == SOCIAL:
            raise ValueError(
                f"{self.name} has many agents: use parallel_env, make_vec or make_sb3_env"
            )
        return gymnasium.make(self.env_id, **self.training_parameters | changes)

    def make_vec(self, worlds: int, **changes: Any) -> gymnasium.vector.VectorEnv:
        """A row for each world, or in the social track for each of its agents."""
        make: Any = make_vec_agents if self.track == SOCIAL else gymnasium.make_vec
        return make(self.env_id, worlds, **self.training_parameters | changes)

    def make_sb3_env(self, worlds: int, **changes: Any) -> "VecEnv":
        """The same rows, for Stable-Baselines3."""
        from ecoenvs import sb3

        make = sb3.make_vec_agents if self.track == SOCIAL else sb3.make_vec_env
        return make(self.env_id, worlds, **self.training_parameters | changes)

    def parallel_env(self, **changes: Any) -> pettingzoo.ParallelEnv:
        """A PettingZoo env to train in."""
        return parallel_env(self.env_id, **self.training_parameters | changes)

    @functools.cached_property
    def life(self) -> ScoredLife:
        """In the adapt track, the scored life as a Gymnasium env, for a method's own loop."""
        if self.track != ADAPT:
            raise ValueError(f"only the adapt track has a life to live, and this is {self.name}")
        return ScoredLife(self._rules, int(replicate_seeds(SCORING_SEED + self.seed, 1)[0]))
