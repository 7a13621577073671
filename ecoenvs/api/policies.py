"""Getting a policy for an environment, and scoring it."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from ecoenvs.api.face import model_of
from ecoenvs.core import driver
from ecoenvs.core.batch import Batch, check_seed
from ecoenvs.core.model import Model
from ecoenvs.core.parameters import whole_number
from ecoenvs.core.policy import Policy
from ecoenvs.core.resources import all_cores, require_memory
from ecoenvs.core.state import row_bytes
from ecoenvs.learners.lives import Lives, lives_at_once
from ecoenvs.learners.player import Player, find_policy
from ecoenvs.learners.teams import team


def policy(env: Any, name: str | Policy, seed: int = 0, **parameters: Any) -> Player:
    """One of an environment's named strategies, or "random", as a function of observations."""
    model = model_of(env, through_wrappers=True)
    return Player(model, find_policy(model, name, **parameters), seed)


def reference_policy(env: Any, seed: int = 0) -> Player:
    """A sensible way to behave, as `policy(observation)`. Call `policy.reset()` each episode."""
    return policy(env, "reference", seed)


def rollout(
    env: Any,
    policy: str | Policy | Callable[[Any], Any] | Sequence[Any] = "reference",
    episodes: int = 100,
    seed: int = 0,
    threads: int | None = None,
) -> np.ndarray:
    """Play episodes, and return a table with one row for each. `env` itself is not touched.

    The columns are `seed`, `return`, `steps`, `terminated` and the last `info`. Episode i is the
    one that `env.reset(seed=seed + i)` starts. Our own policies run compiled, each episode with a
    copy of the mind as it is now. Any other function of one observation is called from Python.

    With many agents, `policy` is for all of them, or is a list with one of ours for each slot.
    Then `return` is the mean of `returns`, by slot, and the info is that of the first slot.
    """
    model = model_of(env)
    episodes, seed = whole_number("episodes", episodes), check_seed(seed)
    if model.max_episode_steps is None and model.endless:
        raise ValueError("these episodes never end: make the env with max_episode_steps")
    columns: list[Any] = [
        ("seed", np.uint64),
        ("return", float),
        ("steps", np.int64),
        ("terminated", bool),
    ]
    columns += [("returns", float, (model.players(),))] * (model.players() > 1)
    info = [
        (name, np.asarray(value).dtype, np.shape(value)) for name, value in model.info().items()
    ]
    dtype = np.dtype([*columns, *info])
    require_memory(episodes * dtype.itemsize, f"A table of {episodes:,} episodes")
    table = np.zeros(episodes, dtype)
    table["seed"] = np.uint64(seed) + np.arange(episodes, dtype=np.uint64)
    if isinstance(policy, str | Policy):
        policy = Player(model, find_policy(model, policy))
    if isinstance(policy, Sequence):
        policy = team(model, as_players(model, policy))
    if isinstance(policy, Player):
        play_compiled(
            model,
            policy,
            table,
            all_cores() if threads is None else whole_number("threads", threads),
        )
    else:
        play_in_python(model, policy, table)
    return table


def as_players(model: Model, policies: Sequence[Any]) -> list[Player]:
    """Equal policies become one player."""
    made: dict[str, Player] = {}
    for one in policies:
        if not isinstance(one, Player | str | Policy):
            raise ValueError(f"a list of policies holds our own or their names, not {one!r}")
        if not isinstance(one, Player) and repr(one) not in made:
            made[repr(one)] = Player(model, find_policy(model, one))
    return [one if isinstance(one, Player) else made[repr(one)] for one in policies]


def play_compiled(model: Model, player: Player, table: np.ndarray, threads: int) -> None:
    if player.space != model.observation_space():
        raise ValueError("this policy was made for an environment with other observations")
    memory = player.minds.example()
    size = row_bytes(driver.world_fields(model)) + row_bytes(memory) * model.players()
    at_once = lives_at_once(size, threads)
    for start in range(0, len(table), at_once):
        rows = table[start : start + at_once]
        lives = Lives(model, player.policy, len(rows), threads=threads, like=player.minds)
        lives.reseed(rows["seed"])
        lives.run(episodes=1)
        rows["return"], rows["steps"] = lives.earned.mean(axis=1), lives.steps
        if lives.slots > 1:
            rows["returns"] = lives.earned
        survivors = lives.worlds["alive"] & ~lives.worlds["terminated"]
        rows["terminated"] = ~survivors[:, : lives.slots].any(axis=1)
        for name, array in lives.outputs["info"].arrays():
            rows[name] = array[:: lives.slots]


def play_in_python(model: Model, act: Callable[[Any], Any], table: np.ndarray) -> None:
    batch = Batch(model)
    for row in table:
        batch.reset(int(row["seed"]))
        getattr(act, "reset", lambda: None)()
        returns = np.zeros(batch.slots)
        while not batch.over[0]:
            acting = enumerate(batch.acting())
            batch.step([act(batch.observation_of(slot)) if acts else 0 for slot, acts in acting])
            returns += batch.reward
        row["return"], row["steps"] = returns.mean(), batch.worlds["t"][0]
        row["terminated"] = not batch.acting().any()
        if batch.slots > 1:
            row["returns"] = returns
        for name, value in batch.info_of(0).items():
            row[name] = value
