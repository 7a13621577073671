"""Action masks for a batch. They are found apart from its steps, so they are free until asked."""

import numpy as np

from ecoenvs.core.jit.kernel import bind, kernel, unbound
from ecoenvs.core.jit.lowering import row_at
from ecoenvs.core.model import Model
from ecoenvs.core.run.threads import ThreadPool, Work
from ecoenvs.core.state import Row, State

mask_actions = unbound


@kernel
def fill_masks(worlds: Row, masks: Row, start: int, stop: int) -> int:
    """Where nobody is left to act, every action is allowed, since none matters."""
    for index in range(start, stop):
        world = row_at(worlds, index)
        for agent in range(world.params.players):
            allowed = row_at(masks, index * world.params.players + agent).allowed
            allowed[:] = True
            if world.alive[agent] and not world.terminated[agent]:
                mask_actions(world, agent, allowed)
                if not allowed.any():
                    raise ValueError("the model's mask_actions must allow at least one action")
    return 0


class ActionMasks:
    def __init__(self, model: Model, worlds: State, pool: ThreadPool) -> None:
        allowed = np.ones(len(model.action_names()), bool)
        masks = State({"allowed": allowed}, worlds.rows * model.players())
        self.allowed: np.ndarray = masks["allowed"]
        self._pool, self._arguments = pool, (worlds.row(), masks.row())
        self._fill: Work | None = None
        if (rule := model.mask_actions()) is not None:
            self._fill = pool.prepare(bind(fill_masks, mask_actions=rule), *self._arguments)

    def update(self) -> np.ndarray:
        """By row and action, in an array that the next update writes over."""
        if self._fill is not None:
            self._pool.run(self._fill, *self._arguments)
        return self.allowed
