"""Many worlds as a native Gymnasium `VectorEnv`."""

import inspect
from typing import Any

import gymnasium
import numpy as np
from gymnasium.error import ResetNeeded
from gymnasium.vector import AutoresetMode
from gymnasium.vector.utils import batch_space

from ecoenvs.api.adapters.base import RENDER_MODES, EnvAdapter
from ecoenvs.api.adapters.dicts import one_each
from ecoenvs.core.run.batch import Seeds

DISABLED, SAME_STEP = AutoresetMode.DISABLED, AutoresetMode.SAME_STEP  # which are slow to look up


class VectorEnv(EnvAdapter, gymnasium.vector.VectorEnv):
    """What `gym.make_vec` gives: a Gymnasium `VectorEnv` with one agent in each world."""

    metadata = {"render_modes": RENDER_MODES, "render_fps": 10}  # noqa: RUF012

    def __init__(
        self,
        env_id: str,
        num_envs: int = 1,
        threads: int = 1,
        autoreset_mode: AutoresetMode | str = AutoresetMode.NEXT_STEP,
        render_mode: str | None = None,
        **keywords: Any,
    ) -> None:
        modes = {key: mode for mode in AutoresetMode for key in (mode, mode.value)}
        if autoreset_mode not in modes:
            names = [mode.value for mode in AutoresetMode]
            raise ValueError(f"autoreset_mode is one of {names}, not {autoreset_mode!r}")
        self._open(env_id, num_envs, threads, render_mode, keywords)
        self.autoreset_mode = self.metadata["autoreset_mode"] = modes[autoreset_mode]
        self.num_envs = self.batch.rows
        self.single_observation_space = self.batch.observation_space
        self.single_action_space = self.batch.action_space
        self.observation_space = batch_space(self.single_observation_space, self.num_envs)
        self.action_space = batch_space(self.single_action_space, self.num_envs)
        self._list_info_keys()

    def _list_info_keys(self) -> None:
        self._info_keys = [key for name in self.batch.info for key in (name, f"_{name}")]

    def options(self) -> dict[str, Any]:
        sizes = {"num_envs": self.num_envs, "threads": self.batch.pool.threads}
        return super().options() | sizes | {"autoreset_mode": self.autoreset_mode.value}

    def reset(
        self, *, seed: Seeds = None, options: dict[str, Any] | None = None
    ) -> tuple[Any, dict[str, Any]]:
        options = dict(options or {})
        mask = options.pop("reset_mask", None)
        if mask is not None:
            if options:
                raise ValueError(f"all worlds share {list(options)}, so there can be no reset_mask")
            mask = np.asarray(mask)
            if mask.dtype != bool or mask.shape != (self.num_envs,) or not mask.any():
                raise ValueError(
                    f"reset_mask must be {self.num_envs} booleans, at least one True, not {mask!r}"
                )
        if options:
            self._apply(options)
            self._list_info_keys()
        observations = self.batch.reset(seed, mask)
        if isinstance(seed, int | np.integer):
            super().reset(seed=int(seed))
        if self.render_mode == "human":
            self._show()
        return observations, self._info(mask)

    def step(self, actions: Any) -> tuple[Any, np.ndarray, np.ndarray, np.ndarray, dict[str, Any]]:
        batch = self.batch
        if self.autoreset_mode is DISABLED and batch.started and batch.over.any():
            raise ResetNeeded(
                f"Episodes have ended in worlds {np.flatnonzero(batch.over)[:10].tolist()}: "
                "reset them with options={'reset_mask': ...} before stepping again."
            )
        ended = batch.step(actions)
        outcome = batch.reward.copy(), batch.terminated.copy(), batch.truncated.copy()
        final: dict[str, Any] = {}
        if ended and self.autoreset_mode is SAME_STEP:
            final = self._final(batch.over.copy())
            batch.restart_finished()
        if self.render_mode == "human":
            self._show()
        info = self._info()
        info.update(final)
        return batch.observations(), *outcome, info

    def _info(self, mask: np.ndarray | None = None) -> dict[str, Any]:
        """The info of the rows in `mask`, or of all that hold an agent."""
        info = dict.fromkeys(self._info_keys, (self.batch.alive if mask is None else mask).copy())
        for name, array in self.batch.info.items():
            info[name] = array.copy()
            if mask is not None:
                info[name][~mask] = 0
        return info

    def _final(self, over: np.ndarray) -> dict[str, Any]:
        observations = np.full(self.num_envs, None, object)
        (rows,) = over.nonzero()
        for row, last in zip(rows.tolist(), one_each(self.batch.latest(), rows), strict=True):
            observations[row] = last
        return {
            "final_obs": observations,
            "_final_obs": over,
            "final_info": self._info(over),
            "_final_info": over.copy(),
        }

    def state(self) -> np.ndarray:
        """For each row, the compact global state of its world."""
        return self._compact_state()().repeat(self.batch.slots, axis=0)

    @property
    def state_names(self) -> tuple[str, ...]:
        """The name of each entry of `state()`."""
        return self._compact_state().names

    @property
    def single_state_space(self) -> gymnasium.spaces.Box:
        return self._compact_state().space

    @property
    def state_space(self) -> gymnasium.Space:
        return batch_space(self.single_state_space, self.num_envs)

    def render(self) -> tuple[np.ndarray, ...] | None:
        if self.render_mode == "rgb_array":
            return tuple(self.picture(index) for index in range(self.batch.size))
        self._render_one()
        return None

    def get_attr(self, name: str) -> tuple[Any, ...]:
        """As in `SyncVectorEnv`: an attribute or a parameter, once for each row."""
        return self.call(name)

    def set_attr(self, name: str, values: Any) -> None:
        if isinstance(values, list | tuple) and name not in self._parameter_names:
            if len(values) != self.num_envs or any(one is not values[0] for one in values):
                raise ValueError(f"the worlds of a native VectorEnv share one value of {name}")
            values = values[0]
        setattr(self, name, values)

    def call(self, name: str, *arguments: Any, **keywords: Any) -> tuple[Any, ...]:
        """Call a method once, on behalf of all the worlds, or read an attribute."""
        if name in ("reset", "step", "close"):
            raise ValueError(f"call {name}() on the vector env itself")
        if name == "render":
            return self.render() or (None,) * self.num_envs
        found = self._attribute(name)
        is_method = inspect.ismethod(found) or inspect.isfunction(found)
        if is_method:
            return tuple(self._call_for_rows(found, *arguments, **keywords))
        return (found,) * self.num_envs
