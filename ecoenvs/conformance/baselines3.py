"""Checks of the Stable-Baselines3 interface."""

import copy
import warnings
from typing import Any

import numpy as np
from gymnasium import spaces
from stable_baselines3 import PPO
from stable_baselines3.common.env_checker import check_env
from stable_baselines3.common.monitor import Monitor
from stable_baselines3.common.vec_env import DummyVecEnv

from ecoenvs.conformance.subject import EPISODE, Subject, require_never_overwritten, require_same
from ecoenvs.sb3 import make_vec_env

WORLDS = 4


def pair(subject: Subject) -> tuple[Any, Any]:
    """Our VecEnv, and the one that SB3 builds out of single envs."""
    native = make_vec_env(subject.env_id, WORLDS, **subject.settings())
    return native, DummyVecEnv([lambda: Monitor(subject.single())] * WORLDS)


def check_sb3_checker(subject: Subject) -> None:
    env = subject.single().unwrapped
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        # Its advice on the shapes of grids is for CnnPolicy, and does not apply to flattened ones.
        check_env(env, warn=not isinstance(env.observation_space, spaces.Dict))


def check_vec_env_equals_dummy(subject: Subject) -> None:
    runs = []
    for env in pair(subject):
        env.seed(20)
        record = [env.reset()]
        for actions in subject.actions(3 * EPISODE, WORLDS):
            observations, rewards, dones, infos = env.step(actions)
            for info in infos:
                info.setdefault("TimeLimit.truncated", False)
                if episode := info.get("episode"):
                    info["episode"] = round(episode["r"], 5), episode["l"]
            record.append([observations, rewards, dones, infos, copy.deepcopy(env.reset_infos)])
        runs.append(record)
    require_same(runs[0], runs[1], "the native VecEnv differs from DummyVecEnv")


def check_vec_env_outputs_are_never_overwritten(subject: Subject) -> None:
    env = make_vec_env(subject.env_id, 64, **subject.settings())
    env.reset()
    require_never_overwritten(env.step, subject.actions(50, 64))


def check_ppo_collects_the_same_experience(subject: Subject) -> None:
    buffers = []
    for env in pair(subject):
        kind = "MultiInputPolicy" if isinstance(env.observation_space, spaces.Dict) else "MlpPolicy"
        steps = EPISODE + 8
        ppo = PPO(kind, env, n_steps=steps, batch_size=steps, n_epochs=1, seed=0, device="cpu")
        buffer = ppo.learn(steps * WORLDS).rollout_buffer
        buffers.append([buffer.observations, np.round(buffer.rewards, 4), buffer.episode_starts])
    require_same(
        buffers[0], buffers[1], "PPO stored other experience than it does with DummyVecEnv"
    )
