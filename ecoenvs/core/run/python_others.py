"""Other agents whose policies are Python functions. Each is called once a step, for all worlds."""

import copy
from collections.abc import Callable
from typing import Any

import numpy as np
from gymnasium import spaces

from ecoenvs.core.jit.kernel import bind, kernel, unbound
from ecoenvs.core.jit.lowering import clear_rows, row_at
from ecoenvs.core.observations import observation_field, select
from ecoenvs.core.population import Population
from ecoenvs.core.run.threads import ThreadPool
from ecoenvs.core.state import Row, State

observe = unbound


@kernel
def observe_others(worlds: Row, seen: Row, start: int, stop: int) -> int:
    for index in range(start, stop):
        world = row_at(worlds, index)
        for agent in range(world.params.players, len(world.alive)):
            row = row_at(seen, index * len(world.alive) + agent)
            if not world.alive[agent]:
                clear_rows(row, 1)
            elif not world.others.is_compiled[agent]:
                observe(world, agent, row.observation)
    return 0


def has_memory(function: Any) -> bool:
    return hasattr(function, "reset") or hasattr(function, "learn")


def checked_actions(chosen: Any, count: int) -> np.ndarray:
    chosen = np.asarray(chosen)
    if chosen.shape != (count,) or chosen.dtype.kind not in "iu":
        raise ValueError(
            f"the policy must give one integer action for each of {count} observation(s), "
            f"not {chosen.dtype} of shape {chosen.shape}"
        )
    return chosen


class PythonOthers:
    """A function is shown the agents that are about to act.

    One with a memory is copied, and is shown the same rows each time, with zeros in empty ones.
    """

    def __init__(self, model: Population, worlds: State, pool: ThreadPool) -> None:
        self.model, self.worlds, self.pool = model, worlds, pool
        self.space, slots = model.observation_space(), model.agent_slots()
        self.seen = State({"observation": observation_field(self.space)}, worlds.rows * slots)
        self.functions: list[Callable[[Any], Any]] = []
        self.rows: list[np.ndarray] = []
        for function, own in model.other_agents().functions:
            self.functions.append(copy.deepcopy(function) if has_memory(function) else function)
            self.rows.append((slots * np.arange(worlds.rows)[:, None] + own).ravel())
        self.have_acted = False
        self._roots = worlds.row(), self.seen.row()
        self._observe: Any = None

    def memories(self) -> dict[int, Any]:
        """For a copy or a pickle: the functions that have come to remember anything."""
        numbered = enumerate(self.functions if self.have_acted else ())
        return {number: function for number, function in numbered if has_memory(function)}

    def recall(self, memories: dict[int, Any]) -> None:
        self.functions = [memories.get(*numbered) for numbered in enumerate(self.functions)]
        self.have_acted = bool(memories)

    def observations(self) -> Any:
        if self._observe is None:
            bound = bind(observe_others, observe=self.model.driven_rules().observe)
            self._observe = self.pool.prepare(bound, *self._roots)
        self.pool.run(self._observe, *self._roots)
        seen = self.seen["observation"]
        if isinstance(seen, State):
            return seen.fields
        return seen[:, 0] if isinstance(self.space, spaces.Discrete) else seen

    def choose(self) -> None:
        """Write their actions into the worlds."""
        worlds, seen, count = self.worlds, self.observations(), len(self.model.actions)
        acting = ((worlds["alive"] > worlds["terminated"]) > worlds["over"][:, None]).ravel()
        for function, rows in zip(self.functions, self.rows, strict=True):
            shown = rows if has_memory(function) else rows[acting[rows]]
            if not len(shown):
                continue
            observations = select(seen, shown)
            if has_memory(function):
                self.remind(function, rows, observations)
            chosen = checked_actions(function(observations), len(shown))[acting[shown]]
            if (bad := chosen[(chosen < 0) | (chosen >= count)]).size:
                raise ValueError(f"`others` chose {bad[0]}, but the actions are 0 to {count - 1}")
            worlds["action"].flat[shown[acting[shown]]] = chosen
        self.have_acted = True

    def remind(self, function: Any, rows: np.ndarray, observations: Any) -> None:
        """Tell it what the last step led to, and then in which rows a life is beginning."""
        ids, known_ids, rewards, terminated = (
            self.worlds[name].flat for name in ("id", "others.known_id", "reward", "terminated")
        )
        if self.have_acted and hasattr(function, "learn"):
            function.learn(rewards[rows], observations, terminated[rows])
        is_new = (known_ids[rows] != ids[rows]) | (not self.have_acted)
        known_ids[rows] = ids[rows]
        if is_new.any() and hasattr(function, "reset"):
            function.reset(rows=is_new)
