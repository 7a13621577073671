"""JellyBean-v0, with scent and colour vision. Making the map is most of its cost."""

import time
from typing import Any

import gymnasium as gym
import numpy as np

import ecoenvs
from measure.timing import Timer, random_actions

ID = "ecoenvs/JellyBean-v0"
TURN = 1


def replay(env: Any, actions: Any) -> float:
    """Steps a second from a reset, which is included."""
    start = time.perf_counter()
    env.reset(seed=0)
    for action in actions:
        env.step(action)
    return np.size(actions) / (time.perf_counter() - start)


def random_walk(worlds: int = 32, steps: int = 100_000) -> Timer:
    """It finds new land ever more slowly, so its rate depends on its length."""
    env = gym.make_vec(ID, worlds)
    env.reset()
    actions = np.random.default_rng(0).integers(3, size=(steps, worlds))
    return lambda: replay(env, actions)


def first_seconds(worlds: int = 16, seconds: float = 10) -> Timer:
    """Random walks from a reset, while much of the land is still new."""
    env = gym.make_vec(ID, worlds)
    env.reset()
    actions = random_actions(env.single_action_space, 100, worlds)

    def rate() -> float:
        steps, start = 0, time.perf_counter()
        env.reset(seed=0)
        while time.perf_counter() - start < seconds:
            for row in actions():
                env.step(row)
            steps += 100 * worlds
        return steps / (time.perf_counter() - start)

    return rate


def line(env: Any, course: int, aside: int, steps: int = 1500) -> list[int]:
    """The actions of a walk that steps round walls, after going `aside` to reach other tiles."""
    observation, info = env.reset(seed=0)
    actions = []
    for way, length in (((course + 1) % 4, aside), (course, steps)):
        while info["heading"]:  # a new policy takes itself to face north
            actions.append(TURN)
            observation, *_, info = env.step(TURN)
        act = ecoenvs.policy(env, "straight", course=way)
        for _ in range(length):
            actions.append(act(observation))
            observation, *_, info = env.step(actions[-1])
    if abs(info["position"]).max() < len(actions) / 2:
        raise RuntimeError("fewer than half the steps gained ground")
    return actions


def straight_walk() -> Timer:
    """The worst of four directions, on each of two lines of tiles."""
    env = gym.make(ID)
    walks = [line(env, course, aside) for course in range(4) for aside in (0, 64)]
    return lambda: min(replay(env, actions) for actions in walks)


def reset_time() -> str:
    env = gym.make(ID)
    env.reset()
    start = time.perf_counter()
    for seed in range(100):
        env.reset(seed=seed)
    return f"{10 * (time.perf_counter() - start):.1f} ms"
