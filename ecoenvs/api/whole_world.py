"""One world with every agent in the user's hands, in which to watch a shared policy."""

from typing import Any

import numpy as np

from ecoenvs.api.adapters.base import EnvAdapter


class WholeWorld(EnvAdapter):
    """It takes an action for every slot."""

    one_player = False

    def __init__(self, env_id: str, **keywords: Any) -> None:
        self._open(env_id, 1, 1, None, keywords)

    def reset(self, seed: int | None = None) -> tuple[Any, dict[str, Any]]:
        return self.batch.reset(seed), {}

    def step(self, actions: np.ndarray) -> tuple[Any, np.ndarray, bool, bool, dict[str, Any]]:
        ended = self.batch.step(actions)
        return self.batch.observations(), self.batch.reward.copy(), ended, False, {}
