"""Learning an environment by trial and error, and solving it exactly."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from ecoenvs.api.adapters.base import model_of
from ecoenvs.api.lifetimes import Learning, run_lives
from ecoenvs.api.solution import Solution
from ecoenvs.core.parameters import whole_number
from ecoenvs.core.policy import Policy
from ecoenvs.core.resources import all_cores
from ecoenvs.learners.player import Player
from ecoenvs.learners.registry import find_policy

DEFAULT_STEPS = 2_000_000
CHECKPOINTS = 50


def solve(env: Any) -> Solution:
    """The best policy and its value, by backward induction, if the model states its outcomes."""
    return Solution(model_of(env))


def learn(
    env: Any,
    learner: str | Policy = "q-learning",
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
    if not isinstance(learner, str | Policy):
        raise TypeError(f"a learner is a name such as 'q-learning', or a Policy, not {learner!r}")
    if episodes is not None and steps is not None:
        raise ValueError("give either episodes or steps, not both")
    if episodes is not None and model.max_episode_steps is None and model.endless:
        raise ValueError("these episodes never end: give steps, or set max_episode_steps")
    if score is not None and not callable(score):
        raise TypeError(f"score is a function of a policy, not {score!r}")
    unit, length = ("steps", steps) if episodes is None else ("episodes", episodes)
    lives = whole_number("lives", lives)
    return run_lives(
        model,
        find_policy(model, learner, **parameters),
        lives,
        unit,
        checkpoints(unit, DEFAULT_STEPS if length is None else length),
        seed,
        all_cores() if threads is None else whole_number("threads", threads),
        score,
        lives if keep is None else min(lives, whole_number("keep", keep, least=0)),
    )


def checkpoints(unit: str, length: Any) -> np.ndarray:
    if np.ndim(length) == 0:
        total = whole_number(unit, length)
        count = min(total, CHECKPOINTS)
        return np.array([total * point // count for point in range(1, count + 1)])
    points = np.array([whole_number(unit, point) for point in length])
    if len(points) == 0 or (np.diff(points) <= 0).any():
        raise ValueError(f"a list of {unit} must have each above the last, unlike {length!r}")
    return points
