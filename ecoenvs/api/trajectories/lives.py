"""A record of any model with a row for each life."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from ecoenvs.api.trajectories.playing import Columns, Episodes, as_table, in_groups
from ecoenvs.core.run.threads import thread_count


def life_record(
    env: Any,
    policy: Any = "reference",
    episodes: int = 1,
    steps: int | None = None,
    seed: int = 0,
    threads: int | None = None,
    *,
    batched: bool = False,
) -> np.ndarray:
    """Play the episodes that `rollout` would, for at most so many `steps`, and keep every life.

    The columns are `episode`, `agent`, `slot`, `species` and `parent`; the step at which it was
    `born` and the `steps` that it took; its `return`, and the mean `reward_time` of its positive
    rewards; whether it `terminated`; and `info_NAME` for each entry of its last info.
    """
    groups = in_groups(env, policy, episodes, steps, seed, batched, thread_count(threads))
    parts = (part for group in groups for part in finished_lives(group, steps))
    return as_table(parts, ("episode", "agent"))


def finished_lives(group: Episodes, steps: int | None) -> Iterator[Columns]:
    totals = lengths, returns, rewards, times = np.zeros((4, *group.numbers.shape))
    for acting in group.turns(steps):
        group.step()
        reward = np.where(acting, group["reward"], 0)
        lengths += acting
        returns += reward
        rewards += reward > 0
        times += (reward > 0) * group.taken
        ended = acting & (group["terminated"] | ~group.running[:, None] | (group.taken == steps))
        if ended.any():
            yield {
                "episode": group.numbers[ended],
                "agent": group["id"][ended],
                "slot": ended.nonzero()[1],
                **{name: group[name][ended] for name in ("species", "parent")},
                "born": group.taken - lengths[ended].astype(np.int64),
                "steps": lengths[ended].astype(np.int64),
                "return": returns[ended],
                "reward_time": times[ended] / np.where(rewards[ended], rewards[ended], np.nan),
                "terminated": group["terminated"][ended],
                **group.infos(ended),
            }
            totals[:, ended] = 0
