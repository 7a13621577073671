"""Training in a folder. A run that is stopped and resumed ends exactly as one that was not."""

import contextlib
import math
import time
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
import torch
from sb3_contrib import RecurrentPPO
from sb3_contrib.common.recurrent.type_aliases import RNNStates
from stable_baselines3 import DQN
from stable_baselines3.common.callbacks import BaseCallback
from stable_baselines3.common.logger import configure
from stable_baselines3.common.utils import set_random_seed

from ecoenvs.core.files import FilePath
from ecoenvs.core.progress import progress
from ecoenvs.core.storage.logical_state import copy_by_name
from ecoenvs.core.storage.run_folder import RunFolder
from ecoenvs.sb3.agent import SB3Agent, opened
from ecoenvs.sb3.algorithms import Recipe
from ecoenvs.sb3.settings import PPOSettings

MODEL, LOGS = "model.npz", "tensorboard"
REPORTS = ("curve.csv", "curve.png", "agent.gif")  # which baselines/train.py adds
ROUND = 2048  # steps, at the least, between one entry in the logs and the next
SAVE_EVERY = 10  # seconds
REPLAY = ("observations", "next_observations", "actions", "rewards", "dones", "timeouts")


def working_arrays(algorithm: Any) -> dict[str, Any]:
    """The algorithm's own arrays, and not copies, of what it remembers from step to step."""
    env = algorithm.env.unwrapped
    arrays = {
        "bookkeeping": {name: getattr(env, name) for name in env.bookkeeping},
        "returns": algorithm.env.returns,
        "observations": algorithm._last_obs,
        "starts": algorithm._last_episode_starts,
    }
    if isinstance(algorithm, DQN):
        arrays["replay"] = {name: getattr(algorithm.replay_buffer, name) for name in REPLAY}
    return arrays


def under_way(algorithm: Any) -> dict[str, Any]:
    """The worlds in mid-episode, and what the algorithm remembers of them."""
    env = algorithm.env.unwrapped
    state = working_arrays(algorithm) | {"worlds": env.model.export(env.batch.worlds)}
    if isinstance(algorithm, RecurrentPPO):
        memory: Any = algorithm._last_lstm_states
        state["memory"] = np.array([[part.numpy() for part in lstm] for lstm in memory])
    if isinstance(algorithm, DQN):
        replay: Any = algorithm.replay_buffer
        state["dqn"] = replay.pos, replay.full, algorithm._n_calls, algorithm.exploration_rate
    return state


def fill(arrays: Mapping[str, Any], stored: Mapping[str, Any]) -> None:
    for name, array in arrays.items():
        if isinstance(array, dict):
            fill(array, stored[name])
        else:
            copy_by_name(array, stored[name], name)


def carry_on(algorithm: Any, state: Mapping[str, Any]) -> None:
    """Put back what `under_way` gave."""
    # A reset makes the arrays, and uses up the seeds that are waiting for it.
    algorithm._last_obs = algorithm._last_original_obs = algorithm.env.reset()
    algorithm._last_episode_starts = np.ones(algorithm.n_envs, bool)
    algorithm.env.unwrapped.batch.restore(state["worlds"], started=True)
    fill(working_arrays(algorithm), state)
    if isinstance(algorithm, RecurrentPPO):
        memory: Any = RNNStates(*map(tuple, torch.tensor(state["memory"])))
        algorithm._last_lstm_states = memory
    if isinstance(algorithm, DQN):
        replay: Any = algorithm.replay_buffer
        replay.pos, replay.full, algorithm._n_calls, algorithm.exploration_rate = state["dqn"]


class Rounds(BaseCallback):
    """Divides training into rounds, between which it logs, saves and may stop."""

    def __init__(
        self, agent: SB3Agent, folder: RunFolder, seconds: float, report: Callable[[float], None]
    ) -> None:
        super().__init__()
        self.agent, self.folder, self.report = agent, folder, report
        self.algorithm, self.began_at = agent.algorithm, agent.algorithm.num_timesteps
        self.clock, self.saved = time.process_time(), time.monotonic()
        self.deadline, self.stopped = self.saved + seconds, False
        self.lived, self.earned = 0, 0.0

    def begin_round(self) -> None:
        """Each round has a seed of its own, so no generator's state needs to be stored."""
        recipe, self.began_at = self.agent.recipe, self.algorithm.num_timesteps
        seed = int(np.random.SeedSequence([recipe.seed, self.began_at]).generate_state(1)[0])
        set_random_seed(seed)
        self.algorithm.action_space.seed(seed)
        if isinstance(recipe.settings, PPOSettings):
            left = 1 - self.began_at / recipe.settings.steps
            self.algorithm.ent_coef = recipe.settings.ent_coef * left
        self.lived, self.earned = 0, 0.0

    def end_round(self) -> None:
        agent, now = self.agent, time.process_time()
        agent.seconds, self.clock = agent.seconds + now - self.clock, now
        agent.curve.append((self.algorithm.num_timesteps, self.lived, self.earned))
        self.logger.record("rollout/reward_per_step", self.earned / self.lived)
        self.algorithm.dump_logs()
        self.report(self.algorithm.num_timesteps)
        self.stopped = time.monotonic() >= self.deadline
        if agent.finished or self.stopped or time.monotonic() >= self.saved + SAVE_EVERY:
            with self.folder.writing(MODEL) as path:
                agent.save(path, None if agent.finished else under_way(self.algorithm))
            self.saved = time.monotonic()

    def _on_training_start(self) -> None:
        self.begin_round()

    def _on_rollout_start(self) -> None:
        if self.algorithm.num_timesteps >= self.began_at + ROUND:
            self.end_round()
            self.begin_round()

    def _on_step(self) -> bool:
        env, infos = self.algorithm.env, self.locals["infos"]
        if "true_reward" in env.unwrapped.batch.info:
            self.earned += sum(info.get("true_reward", 0) for info in infos)
        else:
            self.earned += float(env.old_reward.sum())
        self.lived += sum("vacant" not in info for info in infos)
        return not self.stopped

    def _on_training_end(self) -> None:
        if self.stopped:  # the step that told the algorithm so is not in the file
            self.algorithm.num_timesteps = self.began_at
        else:
            self.end_round()


def resume(agent: SB3Agent, folder: RunFolder) -> None:
    with opened(folder.path / MODEL) as header:
        stored, wanted = header["recipe"], agent.recipe.described()
        parameters = agent.recipe.model.default_keywords() | stored["parameters"]
        folder.require_same(stored | {"parameters": parameters}, wanted)
        agent.restore(header)
        if not agent.finished:
            carry_on(agent.algorithm, header["under_way"])


def train(recipe: Recipe, folder: FilePath, seconds: float = math.inf) -> SB3Agent:
    """Start or resume a run, and go on until its steps are spent or `seconds` have passed."""
    agent, run = SB3Agent(recipe), RunFolder(folder, (MODEL, *REPORTS))
    algorithm, steps = agent.algorithm, recipe.settings.steps
    with run.claimed(lambda: None if run.files(MODEL) else run.require_unused()):
        if run.files(MODEL):
            resume(agent, run)
        if agent.finished:
            return agent
        if algorithm.num_timesteps == 0:  # compile the rules before the clock starts
            algorithm.env.unwrapped.batch.reset(0)
        logger = configure(str(run.path / LOGS), ["tensorboard"])
        algorithm.set_logger(logger)
        with contextlib.closing(logger), progress(f"Training on {recipe.env_id}", steps) as report:
            algorithm.learn(
                steps - algorithm.num_timesteps,
                Rounds(agent, run, seconds, report),
                log_interval=None,
                reset_num_timesteps=False,
            )
    algorithm.policy.set_training_mode(False)
    return agent
