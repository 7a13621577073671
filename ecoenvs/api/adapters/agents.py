"""Many agents at array speed: a Gymnasium `VectorEnv` with one row per agent slot."""

import functools
from typing import Any

import numpy as np
from gymnasium.vector import AutoresetMode

from ecoenvs.api.adapters.base import EnvAdapter
from ecoenvs.api.adapters.vector import VectorEnv
from ecoenvs.core.jit.kernel import entry_point, kernel
from ecoenvs.core.jit.lowering import row_at
from ecoenvs.core.registry import full_id
from ecoenvs.core.run.batch import Seeds
from ecoenvs.core.state import Row, State, blank


@kernel
def count_step(worlds: Row, lives: Row, count: int) -> int:
    """Add a step to each life that acted in it, and return how many of them it has ended."""
    endings = 0
    for index in range(count):
        world, life = row_at(worlds, index), row_at(lives, index)
        alive, terminated, reward, over = world.alive, world.terminated, world.reward, world.over
        acting, ended, returns, lengths = life.acting, life.ended, life.returns, life.lengths
        for agent in range(len(acting)):
            acted, goes_on = acting[agent], alive[agent] & (not terminated[agent]) & (not over)
            returns[agent] += acted * reward[agent]
            lengths[agent] += acted
            acting[agent], ended[agent] = goes_on, acted & (not goes_on)
            endings += acted & (not goes_on)
    return endings


class AgentsEnv(VectorEnv):
    """What `make_vec_agents` gives: a `VectorEnv` with a row for each agent slot.

    Row `world * slots + slot`. A world that has ended is reset by the next step.

    An agent's last step is flagged once. Until another is born there, its row then has zeros
    throughout, `info["id"]` is -1, and its action is ignored. `info["alive"]` marks the rows that
    will act next. Where rows can be empty, `info["episode"]` has each finished life's statistics.
    """

    one_player = False
    bookkeeping = ("life_returns", "life_lengths")

    def __init__(self, env_id: str, num_worlds: int = 1, **keywords: Any) -> None:
        if fixed := keywords.keys() & {"num_envs", "autoreset_mode"}:
            raise ValueError(f"agent rows take num_worlds and reset on the next step, not {fixed}")
        super().__init__(
            env_id, num_envs=num_worlds, autoreset_mode=AutoresetMode.NEXT_STEP, **keywords
        )
        flags, sums = blank(bool, self.batch.slots), blank(float, self.batch.slots)
        fields = {"acting": flags, "ended": flags, "returns": sums, "lengths": sums}
        self._lives = State(fields, self.batch.size)
        self._reports_lives = not self.model.has_fixed_agents()
        self._count_step: Any = None

    @property
    def life_returns(self) -> np.ndarray:
        return self._lives["returns"].ravel()

    @property
    def life_lengths(self) -> np.ndarray:
        return self._lives["lengths"].ravel()

    def options(self) -> dict[str, Any]:
        sizes = {"num_worlds": self.batch.size, "threads": self.batch.pool.threads}
        return EnvAdapter.options(self) | sizes

    def resume(self) -> None:
        batch = self.batch
        self._lives["acting"].flat = acting = batch.acting() > batch.by_row(batch.over)
        self.life_returns[~acting] = self.life_lengths[~acting] = 0

    def reset(
        self, *, seed: Seeds = None, options: dict[str, Any] | None = None
    ) -> tuple[Any, dict[str, Any]]:
        if "reset_mask" in (options or {}):
            raise ValueError("the agents of a world share its episode, so there is no reset_mask")
        observations, info = super().reset(seed=seed, options=options)
        self.life_returns[:] = self.life_lengths[:] = 0
        self._count_step = None  # the options may have brought new worlds
        self.resume()
        return observations, self._with_agents(info)

    def step(self, actions: Any) -> tuple[Any, np.ndarray, np.ndarray, np.ndarray, dict[str, Any]]:
        observations, rewards, terminated, _, info = super().step(actions)
        batch, truncated = self.batch, np.zeros(self.num_envs, bool)
        if self._count_step is None:
            arguments = batch.worlds.row(), self._lives.row(), batch.size
            self._count_step = functools.partial(entry_point(count_step, *arguments), *arguments)
        if self._count_step():
            ended = self._lives["ended"].flatten()  # so not one who is born on the last step
            truncated = batch.by_row(batch.truncated) & ended
            if self._reports_lives:
                info["episode"], info["_episode"] = self._statistics(ended), ended
            self.life_returns[ended] = self.life_lengths[ended] = 0
        return observations, rewards, terminated, truncated, self._with_agents(info)

    def _statistics(self, ended: np.ndarray) -> dict[str, np.ndarray]:
        """Return and length, under the keys of Gymnasium's `RecordEpisodeStatistics`."""
        totals = {"r": self.life_returns, "l": self.life_lengths}
        return {key: np.where(ended, total, 0) for key, total in totals.items()}

    def _with_agents(self, info: dict[str, Any]) -> dict[str, Any]:
        batch = self.batch
        present = info["_id"] = info["_alive"] = batch.alive.copy()
        info["alive"], info["id"] = self._lives.fields["acting"].flatten(), batch.id.copy()
        if np.count_nonzero(present) < self.num_envs:
            info["id"][~present], info["_alive"] = -1, np.ones(self.num_envs, bool)
        return info

    def __getstate__(self) -> dict[str, Any]:
        return super().__getstate__() | {"_count_step": None}


def make_vec_agents(env_id: str, num_worlds: int = 1, **keywords: Any) -> AgentsEnv:
    """Every agent of `num_worlds` worlds. Keywords are `threads`, `render_mode` and the model's."""
    return AgentsEnv(full_id(env_id), num_worlds, **keywords)
