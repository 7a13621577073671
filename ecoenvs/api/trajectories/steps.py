"""A step-by-step record of any model: a table with a row for each action that an agent takes."""

from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np

from ecoenvs.api.trajectories.playing import Columns, Episodes, as_table, in_groups
from ecoenvs.core.state import State
from ecoenvs.core.storage.logical_state import is_within, leaves, logical_arrays


def step_record(
    env: Any,
    policy: Any = "reference",
    episodes: int = 1,
    steps: int | None = None,
    seed: int = 0,
    fields: Iterable[str] | None = None,
    *,
    observations: bool = False,
    batched: bool = False,
) -> np.ndarray:
    """Play the episodes that `rollout` would, for at most so many `steps`, and keep every step.

    The columns are `episode`, `t`, `agent`, `slot`, `species` and the `fields` of the state as the
    agent chooses; then its `action`, `reward`, `terminated` and `truncated`, and `info_NAME` for
    each entry of the info after it. By default the fields are all that hold one number for the
    world, or one for each agent. `observations` adds `observation` and `next_observation`.
    """
    chosen = None if fields is None else [fields] if isinstance(fields, str) else list(fields)
    groups = in_groups(env, policy, episodes, steps, seed, batched)
    parts = (part for group in groups for part in rows_by_step(group, steps, chosen, observations))
    return as_table(parts, ("episode",))


def rows_by_step(
    group: Episodes, steps: int | None, fields: list[str] | None, observations: bool
) -> Iterator[Columns]:
    paths = state_paths(group, fields)
    for acting in group.turns(steps):
        state, (worlds, slots) = by_slot(group), acting.nonzero()
        row = {"episode": group.numbers[acting], "t": state["t"][acting]}
        row |= {"agent": state["id"][acting], "slot": slots, "species": state["species"][acting]}
        before = {path: state[path][acting] for path in paths}
        if observations:
            row |= group.observations(acting, "observation")
        group.step()
        after = {name: group[name][acting] for name in ("action", "reward", "terminated")}
        after["truncated"] = group.worlds["truncated"][worlds] | (group.taken == steps)
        if observations:
            after |= group.observations(acting, "next_observation")
        after |= group.infos(acting)
        yield row | {f"state_{k}" if k in row | after else k: v for k, v in before.items()} | after


def by_slot(group: Episodes) -> Columns:
    """Each stored number that there is one of for a world, or one of for each agent or body."""
    worlds, columns = group.worlds, {}
    each = [worlds[name].shape for name in ("alive", "symbol") if name in worlds]
    for name, array in logical_arrays(worlds).items():
        for path, values in leaves(name, array):
            if values.ndim == 1:
                columns[path] = np.broadcast_to(values[:, None], (len(values), group.slots))
            elif values.shape in each and values.shape[1] >= group.slots:
                columns[path] = values[:, : group.slots]
    return columns


def state_paths(group: Episodes, fields: list[str] | None) -> list[str]:
    paths = list(by_slot(group))
    for name in fields or ():
        if not any(is_within(path, name) for path in paths):
            raise ValueError(f"there is no field {name!r} to record; use {', '.join(paths)}")
    own = {name: group.worlds[name] for name in group.batch.model.state()}
    usual = [name for name, field in own.items() if not isinstance(field, State)]
    groups = usual if fields is None else fields
    return [path for path in paths if any(is_within(path, group) for group in groups)]
