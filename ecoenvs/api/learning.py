"""Learning an environment by trial and error, and solving it exactly."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from threadpoolctl import threadpool_limits

from ecoenvs.api.adapters.base import model_of
from ecoenvs.api.lifetimes import Learning, learned_policy
from ecoenvs.api.solution import Solution
from ecoenvs.core.parameters import whole_number
from ecoenvs.core.policy import Policy
from ecoenvs.core.progress import progress
from ecoenvs.core.random import replicate_seeds
from ecoenvs.core.resources import require_memory
from ecoenvs.core.run import driver
from ecoenvs.core.run.compiled_runner import CompiledRunner, lives_at_once
from ecoenvs.core.run.threads import thread_count
from ecoenvs.core.state import row_bytes
from ecoenvs.learners.player import Player, as_player
from ecoenvs.learners.registry import find_policy

DEFAULT_STEPS = 2_000_000
CHECKPOINTS = 50


def solve(env: Any, *, discount: float | None = None, currency: str = "return") -> Solution:
    """The best policy and its value, if the model states its outcomes.

    By default it makes the most of an episode's return. With a `discount`, or with
    `currency="rate"` for the long-run rate of gain, a problem that has no horizon of its own goes
    on for ever, and its solution has no axis for the time.
    """
    return Solution(model_of(env), discount, currency)


def learn(
    env: Any,
    learner: str | Policy | Player = "q-learning",
    lives: int = 100,
    *,
    episodes: int | Sequence[int] | np.ndarray | None = None,
    steps: int | Sequence[int] | np.ndarray | None = None,
    seed: int = 0,
    threads: int | None = None,
    score: Callable[[Player], float] | None = None,
    keep: int | None = None,
    **parameters: Any,
) -> Learning:
    """Run independent lifetimes of a learner, compiled. `env` itself is not touched.

    Each life lasts so many `episodes` or `steps` (two million steps if neither is given), and is
    noted at up to 50 even checkpoints; a rising list gives the checkpoints themselves. Each has
    its own hash of `seed`. `score` is asked about each learned policy at each checkpoint. The minds
    of the first `keep` lives are kept, by default all. Other keywords are the learner's parameters.
    """
    model = model_of(env)
    if not isinstance(learner, str | Policy | Player):
        raise TypeError(f"a learner is a name such as 'q-learning', or a Policy, not {learner!r}")
    if episodes is not None and steps is not None:
        raise ValueError("give either episodes or steps, not both")
    if episodes is not None and model.max_episode_steps is None and model.endless:
        raise ValueError("these episodes never end: give steps, or set max_episode_steps")
    if score is not None and not callable(score):
        raise TypeError(f"score is a function of a policy, not {score!r}")
    unit, length = ("steps", steps) if episodes is None else ("episodes", episodes)
    lives = whole_number("lives", lives)
    if isinstance(learner, Player):  # each life begins with its memory
        newborn, learner = as_player(model, learner, **parameters).minds, learner.policy
    else:
        learner = find_policy(model, learner, **parameters)
        newborn = learner.minds(model, 1)
    points = checkpoints(unit, DEFAULT_STEPS if length is None else length)
    threads = thread_count(threads)
    keep = lives if keep is None else min(lives, whole_number("keep", keep, least=0))

    slots = model.players()
    mind_bytes = slots * row_bytes(newborn.example())
    needed = 80.0 * lives * len(points) + keep * (mind_bytes + 2000 * slots)
    require_memory(needed, f"The curves of {lives:,} lives and the minds of {keep:,} (see `keep`)")
    episodes_done, steps_done = np.zeros((2, lives, len(points)), np.int64)
    total_reward, completed_return, scores = np.zeros((3, lives, len(points)))
    seeds, minds = replicate_seeds(seed, lives), []
    at_once = lives_at_once(row_bytes(driver.world_fields(model)) + mind_bytes, threads)

    # Lives are what threads share, so a learner's matrix products must not start more.
    with progress("Learning", float(lives) * points[-1]) as show, threadpool_limits(1, "blas"):

        def report() -> None:
            show(float(start) * points[-1] + getattr(runner, unit).sum(dtype=float))

        for start in range(0, lives, at_once):
            group = slice(start, min(lives, start + at_once))
            runner = CompiledRunner(model, learner, len(seeds[group]), 0, threads, like=newborn)
            runner.reseed(seeds[group])
            for point, until in enumerate(points):
                runner.run(**{unit: until}, report=report)
                episodes_done[group, point] = runner.episodes
                steps_done[group, point] = runner.steps
                total_reward[group, point] = runner.per_founder(runner.total_reward)
                completed_return[group, point] = runner.per_founder(runner.completed_return)
                if score is not None:
                    scores[group, point] = [
                        score(learned_policy(model, learner, runner.minds.example(life * slots)))
                        for life in range(runner.count)
                    ]
                report()
            kept = min(keep, group.stop) - start
            minds += [runner.minds.example(row) for row in range(kept * slots)]

    returns = gain_per(completed_return, episodes_done)
    reward_rate = gain_per(total_reward, steps_done)
    curves = episodes_done, steps_done, returns, reward_rate, None if score is None else scores
    return Learning(model, learner, unit, points, *curves, minds)


def gain_per(total: np.ndarray, count: np.ndarray) -> np.ndarray:
    """The growth of one running total between checkpoints, over that of another."""
    gained, counted = np.diff(total, prepend=0), np.diff(count, prepend=0)
    return np.divide(gained, counted, out=np.full(total.shape, np.nan), where=counted > 0)


def checkpoints(unit: str, length: Any) -> np.ndarray:
    if np.ndim(length) == 0:
        total = whole_number(unit, length)
        count = min(total, CHECKPOINTS)
        return np.array([total * point // count for point in range(1, count + 1)])
    points = np.array([whole_number(unit, point) for point in length])
    if len(points) == 0 or (np.diff(points) <= 0).any():
        raise ValueError(f"a list of {unit} must have each above the last, unlike {length!r}")
    return points
