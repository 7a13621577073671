"""The episodes of `rollout`, played a step at a time so that each can be looked at."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from ecoenvs.api.adapters.base import model_of
from ecoenvs.api.rollouts import ROWS_AT_ONCE, PlayerCopies, as_actor, steps_of
from ecoenvs.core.jit.kernel import bind
from ecoenvs.core.model import Model
from ecoenvs.core.parameters import whole_number
from ecoenvs.core.random import replicate_seeds
from ecoenvs.core.resources import require_memory
from ecoenvs.core.run import driver
from ecoenvs.core.run.batch import Batch
from ecoenvs.core.run.compiled_runner import CompiledRunner
from ecoenvs.learners.player import Player

Columns = dict[str, np.ndarray]


class Episodes:
    """Some episodes side by side, the first of which has the number `first`."""

    def __init__(
        self, model: Model, actor: Any, seeds: np.ndarray, first: int, batched: bool, threads: int
    ) -> None:
        self.batch = batch = Batch(model, len(seeds))
        batch.reset(seeds.tolist())
        self.worlds, self.info, self.slots = batch.worlds, batch.outputs["info"], batch.slots
        self.numbers = np.broadcast_to(first + np.arange(len(seeds))[:, None], self.acting().shape)
        self.running, self.taken = np.ones(len(seeds), bool), 0
        is_ours = isinstance(actor, Player)
        if is_ours and not model.calls_python():
            self._steps = self._compiled_steps(actor, seeds, threads)
        else:
            act = PlayerCopies(model, actor, seeds) if is_ours else actor
            self._steps = steps_of(batch, act, batched)

    def _compiled_steps(self, player: Player, seeds: np.ndarray, threads: int) -> Iterator[Any]:
        model = self.batch.model
        lives = CompiledRunner(model, player.policy, len(seeds), threads=threads, like=player.minds)
        lives.reseed(seeds)
        self.worlds, self.info = lives.worlds, lives.outputs["info"]
        while True:
            lives.run(episodes=1, steps=self.taken + 1)
            yield

    def __getitem__(self, name: str) -> np.ndarray:
        """A field that the driver keeps for each agent, by episode and slot."""
        return self.worlds[name][:, : self.slots]

    def acting(self) -> np.ndarray:
        return self["alive"] > self["terminated"]

    def turns(self, limit: int | None) -> Iterator[np.ndarray]:
        """Who is about to act, for as long as anyone is. Call `step` after each."""
        while self.running.any() and self.taken != limit:
            yield self.acting() & self.running[:, None]

    def step(self) -> None:
        next(self._steps)
        self.running &= ~self.worlds["over"]
        self.taken += 1

    def observations(self, chosen: np.ndarray, name: str) -> Columns:
        """What some agents observe now, with a column for each part."""
        batch = self.batch
        if self.worlds is not batch.worlds:  # compiled lives do not observe the newborn as yet
            advance = bind(driver.advance, **driver.episode_kernels(batch.model))
            advance(self.worlds.row(), batch.outputs.row(), driver.LOOK, 0, batch.size)
        seen = batch.latest()
        if not isinstance(seen, dict):
            return {name: seen[chosen.ravel()]}
        return {f"{name}_{part}": values[chosen.ravel()] for part, values in seen.items()}

    def infos(self, chosen: np.ndarray) -> Columns:
        """The latest info of some agents, with a column for each number."""
        columns = {}
        for name, values in self.info.arrays():
            told = values[chosen.ravel()]
            for index in np.ndindex(told.shape[1:]):
                columns["_".join(["info", name, *map(str, index)])] = told[:, *index]
        return columns


def in_groups(
    env: Any, policy: Any, episodes: int, steps: Any, seed: int, batched: bool, threads: int = 1
) -> Iterator[Episodes]:
    model, episodes = model_of(env), whole_number("episodes", episodes)
    if steps is not None:
        whole_number("steps", steps)
    elif model.max_episode_steps is None and model.endless:
        raise ValueError("these episodes never end: give steps, or set max_episode_steps")
    (actor, batched), seeds = as_actor(model, policy, batched), replicate_seeds(seed, episodes)
    at_once = max(ROWS_AT_ONCE // model.agent_slots(), 1) if batched else 1  # it may remember
    for first in range(0, episodes, at_once):
        yield Episodes(model, actor, seeds[first : first + at_once], first, batched, threads)


def as_table(parts: Iterator[Columns], order: tuple[str, ...]) -> np.ndarray:
    """Rows that come a few at a time, sorted by some columns and otherwise as they came."""
    tables, size = [], 0
    for part in parts:
        dtype = [(name, column.dtype, column.shape[1:]) for name, column in part.items()]
        tables.append(table := np.empty(len(part["episode"]), dtype))
        for name, column in part.items():
            table[name] = column
        size += table.nbytes
        require_memory(2.0 * size, "So long a record")
    table = np.concatenate(tables)
    tables.clear()
    return table[np.lexsort([table[name] for name in order[::-1]])]
