"""Timing loops. Each maker sets up a workload and returns a function that gives one rate."""

import itertools
import math
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from typing import Any, NamedTuple

import gymnasium as gym
import numpy as np

import ecoenvs
from ecoenvs.core.registry import build_model
from ecoenvs.core.run.compiled_runner import CompiledRunner
from ecoenvs.learners.registry import find_policy

Timer = Callable[[], float]
SECONDS = 0.5  # for one timing


class Row(NamedTuple):
    """A line of the speed table: our rate should be `target` times the peer's."""

    work: str
    make: Callable[[], Timer]
    peer: str
    target: float


def timer(work: Callable[[], float], warm_up: int = 1) -> Timer:
    """`work` does a few milliseconds' worth, and returns how many steps that was."""
    for _ in range(warm_up):
        work()

    def rate() -> float:
        steps, start = 0.0, time.perf_counter()
        while (seconds := time.perf_counter() - start) < SECONDS:
            steps += work()
        return steps / seconds

    return rate


def random_actions(space: Any, *shape: int) -> Callable[[], np.ndarray]:
    """Fresh stretches of random actions, without the cost of drawing them while timing."""
    rng, size = np.random.default_rng(0), math.prod(shape)
    pool = rng.integers(space.n, size=8 * size + 4096)
    starts = itertools.cycle(rng.integers(len(pool) - size, size=10_007).tolist())
    return lambda: pool[next(starts) :][:size].reshape(shape)


def batched(env: Any, warm_up: int = 40) -> Timer:
    """Agent-steps a second of a vector env, under random actions."""
    env.reset(seed=0)
    actions = random_actions(env.single_action_space, 32, env.num_envs)

    def work() -> int:
        for row in actions():
            env.step(row)
        return 32 * env.num_envs

    return timer(work, warm_up)


def vector(env_id: str, size: int, **keywords: Any) -> Timer:
    return batched(gym.make_vec(env_id, size, **keywords))


def agent_rows(env_id: str, worlds: int, **keywords: Any) -> Timer:
    return batched(ecoenvs.make_vec_agents(env_id, worlds, **keywords))


def stepping(env: gym.Env, steps: int) -> Callable[[], int]:
    """Work that takes so many random steps in one world, resets included."""
    env.reset(seed=0)
    actions = random_actions(env.action_space, steps)

    def work() -> int:
        for action in actions().tolist():
            _, _, terminated, truncated, _ = env.step(action)
            if terminated or truncated:
                env.reset()
        return steps

    return work


def single(env_id: str, **keywords: Any) -> Timer:
    return timer(stepping(gym.make(env_id, **keywords), 1000))


def parallel(env: Any) -> Timer:
    """Steps of live agents a second, through PettingZoo's parallel API."""
    env.reset(seed=0)
    actions = random_actions(env.action_space(env.agents[0]), len(env.agents))

    def work() -> int:
        acting = len(env.agents)
        env.step(dict(zip(env.agents, actions().tolist(), strict=False)))
        if not env.agents:
            env.reset()
        return acting

    return timer(work)


def lifetimes(
    env_id: str,
    policy: Any,
    count: int = 64,
    stretch: int = 5000,
    threads: int = 1,
    **keywords: Any,
) -> Timer:
    """Steps a second of compiled lives, learning included."""
    model = build_model(env_id, **keywords)
    lives = CompiledRunner(model, find_policy(model, policy), count, threads=threads)

    def work() -> int:
        lives.run(steps=int(lives.steps[0]) + stretch)
        return count * stretch

    return timer(work)


def start_up_seconds(env_id: str) -> tuple[float, float]:
    """From starting Python to the end of a first step: with an empty cache, and then with it."""
    code = f"""
import os, gymnasium, ecoenvs
env = gymnasium.make({env_id!r})
env.reset()
env.step(0)
os._exit(0)
"""
    seconds = []
    with tempfile.TemporaryDirectory() as cache:
        for _ in range(4):
            start, environment = time.perf_counter(), os.environ | {"NUMBA_CACHE_DIR": cache}
            subprocess.run([sys.executable, "-c", code], env=environment, check=True)
            seconds.append(time.perf_counter() - start)
    return seconds[0], statistics.median(seconds[1:])
