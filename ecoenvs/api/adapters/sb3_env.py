"""Many worlds as a native Stable-Baselines3 `VecEnv`."""

import time
from collections.abc import Sequence
from typing import Any

import gymnasium
import numpy as np
from stable_baselines3.common import vec_env
from stable_baselines3.common.monitor import Monitor
from stable_baselines3.common.vec_env.base_vec_env import VecEnvIndices

from ecoenvs.api.adapters.base import EnvAdapter
from ecoenvs.api.adapters.dicts import copies, one_each
from ecoenvs.core.observations import clear, observation_field
from ecoenvs.core.registry import full_id


class VecEnv(EnvAdapter, vec_env.VecEnv):
    """A Stable-Baselines3 `VecEnv`. A finished episode's info has `episode`, as with `Monitor`."""

    bookkeeping = ("episode_returns", "episode_lengths")

    def __init__(
        self,
        env_id: str,
        num_envs: int = 1,
        threads: int = 1,
        render_mode: str | None = None,
        seed: int | None = None,
        **keywords: Any,
    ) -> None:
        self._open(full_id(env_id), num_envs, threads, render_mode, keywords)
        metadata, batch = self.metadata, self.batch
        vec_env.VecEnv.__init__(self, batch.rows, batch.observation_space, batch.action_space)
        self.metadata = metadata
        self.episode_returns = np.zeros(self.num_envs)
        self.episode_lengths = np.zeros(self.num_envs, np.int64)
        self._started_at = time.time()
        if seed is not None:
            self.seed(seed)

    def options(self) -> dict[str, Any]:
        seed = None if self._seeds[0] is None else int(self._seeds[0])  # for the next reset
        sizes = {"num_envs": self.batch.size, "threads": self.batch.pool.threads}
        return super().options() | sizes | {"seed": seed}

    def reset(self) -> Any:
        if len(set(map(repr, self._options))) > 1:
            raise ValueError("the worlds of a native VecEnv share their options")
        self._apply(self._options[0])
        observations = self.batch.reset(self._seeds[: self.batch.size])
        self._reset_seeds()
        self._reset_options()
        self.episode_returns[:] = self.episode_lengths[:] = 0
        self.reset_infos = one_each(self.batch.info, np.arange(self.num_envs))
        return observations

    def step_async(self, actions: np.ndarray) -> None:
        self._actions = actions

    def step_wait(self) -> tuple[Any, np.ndarray, np.ndarray, list[dict[str, Any]]]:
        batch = self.batch
        acted = batch.acting()
        ended = batch.step(self._actions)
        rewards, infos = batch.reward.astype(np.float32), self._infos(acted)
        self.episode_returns += batch.reward
        self.episode_lengths += acted
        dones = batch.terminated >= acted  # it has died, or there was no one to act
        if ended:
            dones |= batch.by_row(batch.over)
        if np.count_nonzero(dones):
            self._note_endings((dones & acted).nonzero()[0], infos)
            self.episode_returns[dones] = self.episode_lengths[dones] = 0
        if ended:
            (rows,) = batch.by_row(batch.over).nonzero()
            batch.restart_finished()
            for row, info in zip(rows.tolist(), one_each(batch.info, rows), strict=True):
                self.reset_infos[row] = info
        if self.render_mode == "human":
            self._show()
        observations = batch.observations()
        if batch.slots > 1 and np.count_nonzero(batch.terminated):
            clear(observations, batch.terminated)  # the dead have had theirs, in their infos
        return observations, rewards, dones, infos

    def _infos(self, acted: np.ndarray) -> list[dict[str, Any]]:
        (rows,) = acted.nonzero()
        present = one_each(self.batch.info, rows)
        if len(rows) == self.num_envs:
            return present
        nothing = observation_field(self.observation_space)
        infos = copies({"vacant": True, "terminal_observation": nothing}, self.num_envs)
        for row, info in zip(rows.tolist(), present, strict=True):
            infos[row] = info
        return infos

    def _note_endings(self, rows: np.ndarray, infos: list[dict[str, Any]]) -> None:
        seconds = round(time.time() - self._started_at, 6)
        endings = zip(
            rows.tolist(),
            one_each(self.batch.latest(), rows),
            self.batch.terminated[rows].tolist(),
            self.episode_returns[rows].tolist(),
            self.episode_lengths[rows].tolist(),
            strict=True,
        )
        for row, observation, terminated, earned, length in endings:
            info = infos[row]
            info["terminal_observation"], info["TimeLimit.truncated"] = observation, not terminated
            info["episode"] = {"r": earned, "l": length, "t": seconds}

    def render(self, mode: str | None = None) -> np.ndarray | None:
        if self.render_mode == "human" and mode in (None, "human"):
            return self._render_one()
        return super().render(mode)

    def get_images(self) -> Sequence[np.ndarray]:
        return [self.picture(index) for index in range(self.batch.size)]

    def get_attr(self, attr_name: str, indices: VecEnvIndices = None) -> list[Any]:
        """The worlds share their attributes: those of this object, then the model's parameters."""
        return [self._attribute(attr_name) for _ in self._get_indices(indices)]

    def set_attr(self, attr_name: str, value: Any, indices: VecEnvIndices = None) -> None:
        self._require_all(indices)
        setattr(self, attr_name, value)

    def env_method(
        self, method_name: str, *args: Any, indices: VecEnvIndices = None, **kwargs: Any
    ) -> list[Any]:
        """Call a method of this object, once, on behalf of all the worlds."""
        method = getattr(self, method_name)
        self._require_all(indices)
        return self._call_for_rows(method, *args, **kwargs)

    def _require_all(self, indices: VecEnvIndices) -> None:
        if sorted(self._get_indices(indices)) != list(range(self.num_envs)):
            raise ValueError("the worlds of a native VecEnv share their attributes and methods")

    def env_is_wrapped(
        self, wrapper_class: type[gymnasium.Wrapper], indices: VecEnvIndices = None
    ) -> list[bool]:
        return [wrapper_class is Monitor for _ in self._get_indices(indices)]


class AgentsVecEnv(VecEnv):
    """One row per agent slot, in which each life is an episode.

    While a slot is empty, its row has zeros, is `done` and has `vacant` in its info. It adds to no
    episode statistics, and `SharedPPO` leaves it out of training.
    """

    one_player = False

    def env_is_wrapped(
        self, wrapper_class: type[gymnasium.Wrapper], indices: VecEnvIndices = None
    ) -> list[bool]:
        """`VecMonitor` and `evaluate_policy` ask this first, so here they can be refused."""
        if wrapper_class is Monitor and not self.model.has_fixed_agents():
            raise ValueError(
                f"the rows of {self.env_id} can be empty or unlike, which VecMonitor, "
                "evaluate_policy and EvalCallback would miscount. Each life's statistics are in "
                "info['episode'] already. To score an agent, use ecoenvs.rollout("
                f"{self.env_id!r}, lambda seen: agent.predict(seen)[0], batched=True)"
            )
        return super().env_is_wrapped(wrapper_class, indices)
