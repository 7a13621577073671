"""Print a hash of seeded episodes of every id, to show that a change to the code changes no run.

    python scripts/episode_hashes.py > before.txt
    python scripts/episode_hashes.py | diff before.txt -

A line covers one policy on one id: all that the steps return, and the last picture.
"""

import hashlib
import sys
from typing import Any

import gymnasium as gym
import numpy as np

import ecoenvs
from ecoenvs.core.registry import build_model
from ecoenvs.envs import CATALOGUE

STEPS = 600


def plain(value: Any) -> Any:
    if isinstance(value, dict):
        return [(name, plain(part)) for name, part in value.items()]
    if isinstance(value, tuple):
        return [plain(part) for part in value]
    return np.asarray(value).tobytes()


def episode_hash(env: Any, policy: str) -> str:
    act, digest = ecoenvs.policy(env, policy, seed=1), hashlib.sha256()
    observation, _ = env.reset(seed=1)
    for _ in range(STEPS):
        observation, reward, terminated, truncated, _ = outcome = env.step(act(observation))
        act.learn(reward, observation, terminated)
        digest.update(repr(plain(outcome)).encode())
        if terminated or truncated:
            observation, _ = env.reset()
            act.reset()
    return f"{digest.hexdigest()[:16]} {hashlib.sha256(env.render().tobytes()).hexdigest()[:16]}"


def main(names: list[str]) -> None:
    for name in names or CATALOGUE:
        for policy in ("random", *build_model(name).policies()):
            needs: dict[str, Any] = {"tells_worth": True} if policy == "oracle" else {}
            env = gym.make(f"ecoenvs/{name}", render_mode="rgb_array", **needs)
            print(name, policy, episode_hash(env, policy), flush=True)


if __name__ == "__main__":
    main(sys.argv[1:])
