"""One world as a Gymnasium `Env`."""

import inspect
from operator import index
from typing import Any

import gymnasium
import numpy as np
from gymnasium.error import ResetNeeded

from ecoenvs.api.adapters.base import RENDER_MODES, EnvAdapter
from ecoenvs.core.random import check_seed
from ecoenvs.core.run.driver import STEP


def limit_given_to_make() -> int | None:
    """The time limit, -1 included, of the `gym.make` call that is giving an env its spec.

    Gymnasium passes it only to `TimeLimit`, a wrapper that cannot lengthen an episode, and that
    the rules, the solver, snapshots and `env.unwrapped` never see.
    """
    frame = inspect.currentframe()
    while frame is not None and frame.f_code.co_name in ("limit_given_to_make", "__setattr__"):
        frame = frame.f_back
    if frame is None or frame.f_code is not gymnasium.make.__code__:
        return None
    return frame.f_locals["max_episode_steps"] or frame.f_locals["env_spec"].max_episode_steps


class Env(EnvAdapter, gymnasium.Env):
    """What `gym.make` gives: a Gymnasium `Env` of one agent in one world."""

    metadata = {"render_modes": RENDER_MODES, "render_fps": 10}  # noqa: RUF012

    def __init__(self, env_id: str, render_mode: str | None = None, **keywords: Any) -> None:
        self._open(env_id, 1, 1, render_mode, keywords)
        self.observation_space = self.batch.observation_space
        self.action_space = self.batch.action_space

    def __setattr__(self, name: str, value: Any) -> None:
        if name == "spec" and (limit := limit_given_to_make()) is not None:
            model = self.model.replace(max_episode_steps=limit)
            if model.max_episode_steps == self.model.max_episode_steps:
                self.batch.model = model
            else:
                self.batch = self.batch.with_model(model)
                self.observation_space = self.batch.observation_space
        super().__setattr__(name, value)

    def set_wrapper_attr(self, name: str, value: Any, *, force: bool = True) -> bool:
        """A parameter is refused here, and not left on a wrapper where nothing reads it."""
        if is_ours := force or hasattr(self, name) or name in self._parameter_names:
            setattr(self, name, value)
        return is_ours

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Any, dict[str, Any]]:
        super().reset(seed=None if seed is None else check_seed(seed))
        self._apply(options)
        self.batch.reset(seed)
        if self.render_mode == "human":
            self._show()
        return self.batch.observation_of(0), self.batch.info_of(0)

    def step(self, action: Any) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        batch = self.batch
        if batch.over.item() or not batch.started:
            batch.require_started()
            raise ResetNeeded("The episode has ended: call reset() before stepping again.")
        try:
            choice = index(action)
        except TypeError:
            choice = -1
        if not 0 <= choice < batch.action_count:
            raise batch.bad_action(action)
        batch.action[0] = choice
        terminated = truncated = False
        if batch.run(STEP):
            terminated, truncated = batch.terminated.item(0), batch.truncated.item()
        if self.render_mode == "human":
            self._show()
        return (
            batch.observation_of(0),
            batch.reward.item(0),
            terminated,
            truncated,
            batch.info_of(0),
        )

    def action_masks(self) -> np.ndarray:
        """Which actions may be of use now, as booleans."""
        return self.batch.action_masks()[0]

    def render(self) -> np.ndarray | None:
        return self._render_one()
