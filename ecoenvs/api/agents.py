"""Many agents at array speed: a Gymnasium `VectorEnv` with one row per agent slot."""

from typing import Any

import numpy as np
from gymnasium.vector import AutoresetMode

from ecoenvs.api.vector import VectorEnv
from ecoenvs.core.batch import Seeds
from ecoenvs.core.registry import full_id


class AgentsEnv(VectorEnv):
    """Row `world * slots + slot`. A world that has ended is reset by the next step.

    An agent's last step is flagged once. Until another is born there, its row then has zeros
    throughout, `info["id"]` is -1, and its action is ignored. `info["alive"]` marks the rows that
    will act next.
    """

    one_player = False

    def __init__(self, env_id: str, num_worlds: int = 1, **keywords: Any) -> None:
        if fixed := keywords.keys() & {"num_envs", "autoreset_mode"}:
            raise ValueError(f"agent rows take num_worlds and reset on the next step, not {fixed}")
        super().__init__(
            env_id, num_envs=num_worlds, autoreset_mode=AutoresetMode.NEXT_STEP, **keywords
        )

    def options(self) -> dict[str, Any]:
        return {"num_worlds": self.batch.size, "threads": self.batch.crew.threads}

    def reset(
        self, *, seed: Seeds = None, options: dict[str, Any] | None = None
    ) -> tuple[Any, dict[str, Any]]:
        if "reset_mask" in (options or {}):
            raise ValueError("the agents of a world share its episode, so there is no reset_mask")
        return super().reset(seed=seed)

    def step(self, actions: Any) -> tuple[Any, np.ndarray, np.ndarray, np.ndarray, dict[str, Any]]:
        self._acted = self.batch.acting()
        return super().step(actions)

    def _truncated(self) -> np.ndarray:
        """One who is born on the last step has never acted, and so has no ending."""
        if not self.batch.ended:
            return np.zeros(self.num_envs, bool)
        return self.batch.by_row(self.batch.truncated) & self._acted

    def _info(self, mask: np.ndarray | None = None) -> dict[str, Any]:
        batch, info = self.batch, super()._info()
        present = info["_id"] = info["_alive"] = batch.alive.copy()
        info["alive"], info["id"] = batch.acting(), batch.id.copy()
        if batch.ended:
            info["alive"] &= ~batch.by_row(batch.over)
        if np.count_nonzero(present) < self.num_envs:
            info["id"][~present], info["_alive"] = -1, np.ones(self.num_envs, bool)
        return info


def make_vec_agents(env_id: str, num_worlds: int = 1, **keywords: Any) -> AgentsEnv:
    """Every agent of `num_worlds` worlds. Keywords are `threads`, `render_mode` and the model's."""
    return AgentsEnv(full_id(env_id), num_worlds, **keywords)
