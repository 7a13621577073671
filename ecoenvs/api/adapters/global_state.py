"""A whole world in a few numbers, however many agents it has: the input of a centralised critic."""

from typing import Any

import numpy as np
from gymnasium import spaces

from ecoenvs.core.jit.kernel import bind, kernel, unbound
from ecoenvs.core.jit.lowering import row_at
from ecoenvs.core.model import Model
from ecoenvs.core.observations import observation_field
from ecoenvs.core.run.batch import Batch
from ecoenvs.core.state import Row, State, blank
from ecoenvs.learners.network.inputs import encoding_of

observe = list_inputs = summarise = unbound


@kernel
def fill_states(worlds: Row, works: Row, start: int, stop: int) -> int:
    for index in range(start, stop):
        world, work = row_at(worlds, index), row_at(works, index)
        limit, living, senses = world.params.max_episode_steps, work.living, work.senses
        work.time[0] = min(world.t / limit, 1) if limit > 0 else 0
        living[:] = senses[:] = work.summary[:] = 0
        first = len(work.indices) - len(senses)
        for agent in range(len(world.alive)):
            if world.alive[agent] and not world.terminated[agent]:
                living[world.species[agent]] += 1
                observe(world, agent, work.observation)
                for entry in range(list_inputs(work.observation, 0, len(work.indices), work, 0)):
                    if work.indices[entry] >= first:
                        senses[work.indices[entry] - first] += work.values[entry]
        agents = max(living.sum(), 1)
        for sense in range(len(senses)):
            senses[sense] /= agents
        for species in range(len(living)):
            living[species] /= len(world.alive)
        summarise(world, work.summary)
    return 0


def as_observed(model: Model) -> tuple[Model, tuple[str, ...] | None]:
    """The model that is quickest to observe, and the names of any senses that follow its view."""
    seen: Any = model.replace(others=None, num_focal=None) if hasattr(model, "others") else model
    if not hasattr(model, "body_senses"):
        return seen, None
    seen = seen.model_copy(update={"observation": "symbols"})  # even if it refuses them to agents
    space = seen.observation_space()
    has_view = isinstance(space, spaces.Dict) and set(space) == {"view", "body"}
    return seen, seen.body_senses() if has_view else None


class GlobalState:
    """The share of the time limit that has passed, the share of the slots that each species fills,
    the mean of what the living sense besides a view, and the model's own `summary`."""

    def __init__(self, batch: Batch) -> None:
        self.batch, (seen, senses) = batch, as_observed(batch.model)
        encoding, summary = encoding_of(seen), batch.model.summary()
        if senses is None:
            senses = tuple(f"observation {entry}" for entry in range(encoding.size))
        self._parts = parts = {
            "time": ["time"],
            "living": [f"living {name}" for name in seen.species()],
            "senses": [f"mean {name}" for name in senses],
            "summary": summary.names,
        }
        self.names = tuple(name for names in parts.values() for name in names)
        low, high = np.zeros(len(self.names), np.float32), np.ones(len(self.names), np.float32)
        means = 1 + len(seen.species()) + np.arange(len(senses))  # which are 0 once all are dead
        low[means] = np.minimum(encoding.low[encoding.size - len(senses) :], 0)
        high[means] = np.maximum(encoding.high[encoding.size - len(senses) :], 0)
        self.space = spaces.Box(low, high)
        self._work = {
            **{part: blank(float, len(names)) for part, names in parts.items()},
            "observation": observation_field(seen.observation_space()),
            "indices": blank(np.int32, encoding.size),
            "values": blank(np.float32, encoding.size),
        }
        kernels = {"observe": seen.driven_rules().observe, "list_inputs": encoding.list_inputs}
        self._kernel = bind(fill_states, **kernels, summarise=summary.fill)
        self._works: State | None = None

    def __call__(self) -> np.ndarray:
        """A new array, with a row for each world."""
        batch = self.batch
        batch.require_started()
        if self._works is None:
            self._works = State(self._work, batch.size)
            roots = batch.worlds.row(), self._works.row()
            self._call = batch.pool.prepare(self._kernel, *roots), *roots
        batch.pool.run(*self._call)
        return np.concatenate([self._works[part] for part in self._parts], 1, dtype=np.float32)
