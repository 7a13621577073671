"""The general path: a life is a Python function, or a Stable-Baselines3 algorithm."""

import numbers
import threading
import time
from typing import Any

import gymnasium
import numpy as np

from ecoenvs.api.adapters.single import Env
from ecoenvs.core.state import State
from ecoenvs.evolution.evaluate.trials import Trials
from ecoenvs.evolution.genes.decoder import GenomeDecoder

ONE_AT_A_TIME = threading.Lock()  # Stable-Baselines3 seeds generators that a whole process shares


def keywords_of(decoder: GenomeDecoder, genome: np.ndarray, condition: int) -> dict[str, Any]:
    """Those of one condition's environment, with a genome's traits."""
    model = decoder.organism(condition, genome, every=True).env
    return {name: getattr(model, name) for name in model.model_fields_set}


class LifetimeEnv(gymnasium.Env):
    """One life's environment. It moves through the spells, and pays the inborn reward if any.

    `earned` is the environment's own reward over the life's length, and `info["payoff"]` a step's.
    """

    def __init__(self, decoder: GenomeDecoder, genome: np.ndarray, course: Any, seed: int) -> None:
        life = decoder.experiment.life
        env_id = decoder.experiment.env
        envs = {one: Env(env_id, **keywords_of(decoder, genome, one)) for one in set(course)}
        self.envs = [envs[condition] for condition in course]
        self.ends = np.cumsum(life.spell_lengths(len(course))).tolist()
        self.counts_steps, self.world_seed = life.unit == "steps", seed
        self.observation_space = self.envs[0].observation_space
        self.action_space = self.envs[0].action_space
        self.age, self.spell, self.is_seeded, self.earned = 0, 0, False, 0.0
        self.reward = decoder.organism(course[0], genome).reward
        if self.reward is not None:
            self.feel = self.reward.rule(self.envs[0].model)
            self.reward_fields = State(self.reward.fields(self.envs[0].model), 1).row()

    @property
    def unwrapped(self) -> Env:
        return self.envs[self.spell]

    def reset(self, *, seed: int | None = None, options: Any = None) -> Any:
        """The worlds are those that rivals meet, whatever seed is given."""
        super().reset(seed=seed)
        self.current = self.envs[self.spell]
        own_seed = None if self.is_seeded else self.world_seed + self.spell
        self.is_seeded = True
        return self.current.reset(seed=own_seed)

    def step(self, action: Any) -> Any:
        observation, payoff, terminated, truncated, info = self.current.step(action)
        if self.age < self.ends[-1]:
            self.earned += payoff
        self.age += self.counts_steps or terminated or truncated
        if self.spell + 1 < len(self.ends) and self.age == self.ends[self.spell]:
            self.spell, self.is_seeded, truncated = self.spell + 1, False, True
        felt = payoff
        if self.reward is not None:
            seen = self.current.batch.outputs.row().observation
            felt = self.feel(self.reward_fields, payoff, seen)
        return observation, felt, terminated, truncated, info | {"payoff": payoff}


def find_algorithm(algorithm: Any) -> Any:
    from ecoenvs.sb3.algorithms import ALGORITHMS

    if isinstance(algorithm, str) and algorithm not in ALGORITHMS:
        raise ValueError(f"life.algorithm is {algorithm!r}; use {', '.join(ALGORITHMS)} or a class")
    return ALGORITHMS[algorithm] if isinstance(algorithm, str) else algorithm


def train(decoder: GenomeDecoder, genome: np.ndarray, env: LifetimeEnv) -> Any:
    """Let an algorithm live its life, and return it as it then is."""
    life = decoder.experiment.life
    algorithm = find_algorithm(life.algorithm)
    import torch

    is_dict = isinstance(env.observation_space, gymnasium.spaces.Dict)
    kind = "MultiInput" if is_dict else "Mlp"
    network = next(name for name in algorithm.policy_aliases if name.startswith(kind))
    settings = {"policy": network, "device": "cpu", **decoder.organism(0, genome).policy}
    try:
        learner = algorithm(env=env, seed=env.world_seed % 2**32, **settings)
    except TypeError as error:
        raise ValueError(
            f"Bad life.parameters or genes for {algorithm.__name__}: {error}"
        ) from None
    threads = torch.get_num_threads()
    torch.set_num_threads(1)  # its sums depend on how many threads share them
    try:
        return learner.learn(life.steps)
    finally:
        torch.set_num_threads(threads)


class PythonEvaluator:
    """Runs trials one life at a time."""

    def __init__(self, decoder: GenomeDecoder) -> None:
        self.decoder, self.seconds = decoder, 0.0

    def measure(self, trials: Trials) -> np.ndarray:
        measured = np.zeros(trials.shape)
        for who, where in np.ndindex(trials.shape):
            genome = trials.whole_genomes(np.array([who]), np.array([where]))[0]
            with ONE_AT_A_TIME:
                seed = int(trials.seeds[where] + trials.luck[who])
                env = LifetimeEnv(self.decoder, genome, trials.courses[where].tolist(), seed)
                started = time.perf_counter()
                measured[who, where] = self.live(genome, env)
                self.seconds += time.perf_counter() - started
        return measured

    def live(self, genome: np.ndarray, env: LifetimeEnv) -> float:
        decoder, function = self.decoder, self.decoder.experiment.life.function
        if function is None:
            train(decoder, genome, env)
            return env.earned
        keywords = decoder.organism(0, genome).policy
        score = function(env, decoder.genes(genome), env.world_seed, **keywords)
        if not isinstance(score, numbers.Real):
            raise ValueError(f"life.function must return a number, not {score!r}")
        return float(score)
