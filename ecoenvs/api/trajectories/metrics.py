"""How a group fared: the social metrics of Pérolat et al. (2017), and Crafter's score."""

from typing import Any

import numpy as np

from ecoenvs.api.adapters.base import model_of
from ecoenvs.api.trajectories.lives import life_record
from ecoenvs.core.random import replicate_seeds

SUCCESS = "success_"


def social_metrics(
    env: Any,
    policy: Any = "reference",
    episodes: int = 10,
    steps: int | None = None,
    seed: int = 0,
    threads: int | None = None,
    *,
    batched: bool = False,
) -> np.ndarray:
    """Play the episodes that `rollout` would, for at most so many `steps`, with a row for each.

    Besides `seed`, `steps`, `return` and the number of `lives`, the columns are:

    - `population` and `efficiency`: the agents alive and the reward of all, for each step up to
      the time limit, so that the steps after an extinction count too
    - `equality`: 1 less the Gini coefficient of the lives' returns
    - `sustainability`: the mean step at which a life is rewarded, averaged over those that are
    - `success_NAME`: the share of the founders who had each of the model's `achievements()`
    """
    model = model_of(env)
    lives = life_record(model, policy, episodes, steps, seed, threads, batched=batched)
    limit = min(filter(None, (steps, model.max_episode_steps)), default=None)
    achievements = model.achievements() if hasattr(model, "achievements") else ()
    by_episode = np.split(lives, np.flatnonzero(np.diff(lives["episode"])) + 1)
    rows = [metrics_of(group, limit, achievements) for group in by_episode]
    columns = {"seed": replicate_seeds(seed, episodes)}
    columns |= {name: np.array([row[name] for row in rows]) for name in rows[0]}
    dtype = [(name, column.dtype) for name, column in columns.items()]
    return np.asarray(np.rec.fromarrays(list(columns.values()), dtype))


def metrics_of(lives: np.ndarray, limit: int | None, achievements: Any) -> dict[str, Any]:
    """Only the founders' achievements count, for they are the same whatever the policy."""
    founders, length = lives[lives["born"] == 0], (lives["born"] + lives["steps"]).max()
    times = lives["reward_time"][~np.isnan(lives["reward_time"])]
    return {
        "steps": length,
        "return": lives["return"].sum() / len(founders),
        "lives": len(lives),
        "population": lives["steps"].sum() / (limit or length),
        "efficiency": lives["return"].sum() / (limit or length),
        "equality": equality(lives["return"]),
        "sustainability": times.mean() if len(times) else 0.0,
        **{SUCCESS + name: (founders[f"info_{name}"] > 0).mean() for name in achievements},
    }


def equality(returns: np.ndarray) -> float:
    """NaN for unlike returns whose total is not positive, which have no Gini coefficient."""
    count, total = len(returns), returns.sum()
    if total <= 0:
        return np.nan if np.ptp(returns) else 1.0
    return 1 - (2 * np.arange(count) - count + 1) @ np.sort(returns) / (count * total)


def achievement_score(table: np.ndarray) -> float:
    """Crafter's score, from 0 to 100, of the episodes in a table from `social_metrics`.

    It is the geometric mean of the success rates, in percent and each with 1 added, less 1.
    """
    names = [name for name in np.asarray(table).dtype.names or () if name.startswith(SUCCESS)]
    if not names or not np.size(table):
        raise ValueError("give episodes from social_metrics, of a model that has achievements")
    return float(np.expm1(np.mean([np.log1p(100 * table[name].mean()) for name in names])))
