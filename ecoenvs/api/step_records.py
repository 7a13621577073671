"""A step-by-step record of any model: a table with a row for each action that an agent takes."""

from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np

from ecoenvs.api.adapters.base import model_of
from ecoenvs.api.rollouts import PlayerCopies, steps_of
from ecoenvs.api.solution import playable
from ecoenvs.core.parameters import whole_number
from ecoenvs.core.policy import Policy
from ecoenvs.core.random import replicate_seeds
from ecoenvs.core.resources import require_memory
from ecoenvs.core.run.batch import Batch
from ecoenvs.core.run.compiled_runner import CompiledRunner
from ecoenvs.core.state import State
from ecoenvs.core.storage.logical_state import is_within, leaves, logical_arrays
from ecoenvs.learners.player import Player, as_player

Columns = dict[str, np.ndarray]  # by world and agent slot


def step_record(
    env: Any,
    policy: Any = "reference",
    episodes: int = 1,
    steps: int | None = None,
    seed: int = 0,
    fields: Iterable[str] | None = None,
) -> np.ndarray:
    """Play the episodes that `rollout` would, for at most so many `steps`, and keep every step.

    The columns are `episode`, `t`, `agent` and the `fields` of the state as the agent chooses; then
    its `action`, `reward` and `terminated`, and `info_NAME` for each entry of the info after it.
    By default the fields are all that hold one number for the world, or one for each agent.
    """
    model, episodes = model_of(env), whole_number("episodes", episodes)
    if steps is None and model.max_episode_steps is None and model.endless:
        raise ValueError("these episodes never end: give steps, or set max_episode_steps")
    steps = None if steps is None else whole_number("steps", steps)
    policy, seeds = playable(policy), replicate_seeds(seed, episodes)
    if isinstance(policy, str | Policy | Player):
        groups = [seeds]
        policy = as_player(model, policy)
    elif callable(policy):
        groups = np.split(seeds, episodes)  # since a function may remember
    else:
        raise TypeError(f"a policy is a name, a Policy, a solution or a function, not {policy!r}")
    chosen = None if fields is None else [fields] if isinstance(fields, str) else list(fields)
    parts, size = [], 0
    for number, group in enumerate(groups):
        batch = Batch(model, len(group))
        batch.reset(group.tolist())
        for part in rows_by_step(batch, policy, steps, chosen):
            part["episode"] += number
            parts.append(part)
            size += part.nbytes
            require_memory(2.0 * size, "A record of so many steps")
    table = np.concatenate(parts)
    return table[table["episode"].argsort(kind="stable")]


def rows_by_step(
    batch: Batch, policy: Any, steps: int | None, fields: list[str] | None
) -> Iterator[np.ndarray]:
    worlds, slots = batch.worlds, batch.slots
    paths, running = state_paths(batch, fields), np.ones(batch.size, bool)
    episode = np.broadcast_to(np.arange(batch.size)[:, None], (batch.size, slots))
    playing, taken = play(batch, policy), 0
    while running.any() and taken != steps:
        acting = (worlds["alive"] > worlds["terminated"])[:, :slots] & running[:, None]
        state = by_slot(worlds, slots)
        row = {"episode": episode[acting], "t": state["t"][acting], "agent": state["id"][acting]}
        before = {path: state[path][acting] for path in paths}
        worlds, info = next(playing)
        after = {
            name: worlds[name][:, :slots][acting] for name in ("action", "reward", "terminated")
        }
        for name, values in info.arrays():
            told = values[acting.ravel()]
            for index in np.ndindex(told.shape[1:]):
                after["_".join(["info", name, *map(str, index)])] = told[:, *index]
        row |= {f"state_{k}" if k in row | after else k: v for k, v in before.items()} | after
        dtype = [(name, column.dtype) for name, column in row.items()]
        yield np.asarray(np.rec.fromarrays(list(row.values()), dtype))
        running &= ~worlds["over"]
        taken += 1


def play(batch: Batch, policy: Any) -> Iterator[tuple[State, State]]:
    """The worlds and the info after each step. The batch has just been reset."""
    is_ours = isinstance(policy, Player)
    if not is_ours or batch.model.calls_python():
        act = PlayerCopies(batch.model, policy, batch.worlds["seed"]) if is_ours else policy
        for _ in steps_of(batch, act, batched=is_ours):
            yield batch.worlds, batch.outputs["info"]
        return
    lives = CompiledRunner(batch.model, policy.policy, batch.size, like=policy.minds)
    lives.reseed(batch.worlds["seed"])
    while True:
        lives.run(episodes=1, steps=int(lives.steps.max()) + 1)
        yield lives.worlds, lives.outputs["info"]


def by_slot(worlds: State, slots: int) -> Columns:
    """Each stored number that there is one of for a world, or one of for each agent."""
    columns, every = {}, worlds["alive"].shape
    for name, array in logical_arrays(worlds).items():
        for path, values in leaves(name, array):
            if values.ndim == 1:
                columns[path] = np.broadcast_to(values[:, None], (len(values), slots))
            elif values.shape == every:
                columns[path] = values[:, :slots]
    return columns


def state_paths(batch: Batch, fields: list[str] | None) -> list[str]:
    paths = list(by_slot(batch.worlds, batch.slots))
    for name in fields or ():
        if not any(is_within(path, name) for path in paths):
            raise ValueError(f"there is no field {name!r} to record; use {', '.join(paths)}")
    own = {name: batch.worlds[name] for name in batch.model.state()}
    usual = [name for name, field in own.items() if not isinstance(field, State)]
    groups = usual if fields is None else fields
    return [path for path in paths if any(is_within(path, group) for group in groups)]
