"""The batch: many worlds of one model. Every interface is a thin layer over it."""

import functools
import secrets
from collections.abc import Mapping, Sequence
from typing import Any, cast

import numpy as np
from gymnasium import spaces
from gymnasium.error import ResetNeeded

from ecoenvs.core.jit.kernel import bind
from ecoenvs.core.model import Model
from ecoenvs.core.observations import observation_field
from ecoenvs.core.parameters import whole_number
from ecoenvs.core.population import Population
from ecoenvs.core.random import check_seed
from ecoenvs.core.resources import require_memory
from ecoenvs.core.run import driver
from ecoenvs.core.run.action_masks import ActionMasks
from ecoenvs.core.run.buffer_pool import BufferPool
from ecoenvs.core.run.python_others import PythonOthers
from ecoenvs.core.run.threads import ThreadPool, Work
from ecoenvs.core.state import State, row_bytes

Seeds = int | np.integer | Sequence[int | None] | None

# Observations above this many bytes are written straight into new arrays instead of being copied.
LARGE_OUTPUT = 65_536
PIECES = 5  # of each thread's share, so that they finish together though some steps take longer


class Batch:
    """Owns the worlds, their seeds and their threads. Outputs have one row per agent slot."""

    def __init__(
        self, model: Model, size: int = 1, threads: int = 1, reports_masks: bool = False
    ) -> None:
        self.model, self.reports_masks = model, reports_masks
        self.size = whole_number("the number of worlds", size)
        self.slots = model.players()
        self.rows = self.size * self.slots
        self.pool = ThreadPool(self.size, threads, PIECES)
        self.observation_space = model.observation_space()
        self.action_space = model.action_space()
        self.action_count = int(self.action_space.n)
        world = driver.world_fields(model)
        output = {
            "observation": observation_field(self.observation_space),
            "info": model.driven_info(),
        }
        # Three observations may be on loan, and a batched space holds four more.
        row = 7 * row_bytes(output["observation"]) + 3 * row_bytes(output["info"]) + 64
        require_memory(self.size * row_bytes(world) + self.rows * row, f"A batch of {self.size:,}")
        self.worlds, self.outputs = State(world, self.size), State(output, self.rows)
        self.started = self.ended = False
        self._roots = self.worlds.row(), self.outputs.row()
        self._advance: Work | None = None
        self._others: PythonOthers | None = None
        if model.calls_python():
            self._others = PythonOthers(cast(Population, model), self.worlds, self.pool)

        names = "action", "reward", "terminated", "alive", "id"
        focal = {name: self.worlds[name][:, : self.slots] for name in names}
        rows = {name: part.reshape(-1) for name, part in focal.items()}
        self.action, self.reward, self.terminated, self.alive, self.id = rows.values()
        # Several slots of each world, but not all, cannot be one view, so those rows are copies.
        self._copies = {
            name: (rows[name].reshape(part.shape), part)
            for name, part in focal.items()
            if not np.may_share_memory(rows[name], part)
        }
        self.truncated = self.worlds["truncated"]  # by world, like `over`
        self.over = self.worlds["over"]
        self.info: dict[str, np.ndarray] = self.outputs["info"].fields
        if reports_masks:
            self.info = self.info | {"action_mask": self._masks.allowed.view(np.int8)}
        self._is_dict = isinstance(self.observation_space, spaces.Dict)
        self._is_discrete = isinstance(self.observation_space, spaces.Discrete)
        self._holder = self.outputs["observation"] if self._is_dict else self.outputs
        parts = list(self._holder.fields) if self._is_dict else ["observation"]
        self._buffers = {
            part: BufferPool(self._holder[part])
            for part in parts
            if self._holder[part].nbytes > LARGE_OUTPUT
        }

    @functools.cached_property
    def _masks(self) -> ActionMasks:
        return ActionMasks(self.model, self.worlds, self.pool)

    def action_masks(self) -> np.ndarray:
        """Which actions may be of use now, as new booleans by row and action."""
        self.require_started()
        return self._masks.update().copy()

    def run(self, order: int) -> bool:
        """Run the driver over all worlds, and say whether any episode has ended."""
        if self._advance is None:
            kernels = driver.episode_kernels(self.model, may_call_python=True)
            self._advance = self.pool.prepare(bind(driver.advance, **kernels), *self._roots, 0)
        try:
            if self._others is not None and order == driver.STEP:
                self._others.choose()
            if self._copies:
                np.copyto(*reversed(self._copies["action"]))
            flags = self.pool.run(self._advance, *self._roots, order)
            if self._copies:
                self._refresh_copies()
            if flags & driver.NEEDS_CARE:
                self.model.care(self.worlds)
            if self.reports_masks:
                self._masks.update()
        except BaseException:  # a rule's error or Ctrl-C, which leaves the step half told
            self.started = False
            raise
        self.ended = bool(flags & driver.ENDED)
        return self.ended

    def _refresh_copies(self) -> None:
        for copy, original in self._copies.values():
            copy[:] = original

    def reset(self, seed: Seeds = None, mask: np.ndarray | None = None) -> Any:
        """Start new episodes, where `mask` says or everywhere, and return all observations.

        World i takes `seed + i`. Without a seed it goes on to the next episode of the last one.
        """
        if mask is not None:
            self.require_started()
        chosen = np.ones(self.size, bool) if mask is None else mask.copy()
        unseeded = self.worlds["episodes"] == 0  # drawn only now, so that earlier copies differ
        if unseeded.any():
            self._seed(secrets.randbits(52), unseeded)
        if seed is not None:
            self._seed(seed, chosen)
        self.fresh_buffers()
        if mask is None:
            self.over[:] = True
            self.run(driver.SKIP)
        else:
            waiting = self.over & ~chosen
            self.over[:] = chosen
            self.run(driver.SKIP)
            self.over[waiting] = True
            self.run(driver.LOOK)
        self.started = True
        return self.observations()

    def _seed(self, seed: Seeds, chosen: np.ndarray) -> None:
        if isinstance(seed, Sequence | np.ndarray):
            if len(seed) != self.size:
                raise ValueError(f"{self.size} worlds need {self.size} seeds, not {len(seed)}")
            seeds = np.array([0 if one is None else check_seed(one) for one in seed], np.uint64)
            chosen = chosen & [one is not None for one in seed]
        else:
            seeds = np.uint64(check_seed(seed)) + np.arange(self.size, dtype=np.uint64)
        self.worlds["seed"][chosen] = seeds[chosen]
        self.worlds["episodes"][chosen] = 0

    def draw_from(self, generator: np.random.Generator) -> None:
        """Let a generator decide the rest of each episode, and all later ones."""
        seeds, bodies, senses = generator.integers(2**53, size=(3, self.size), dtype=np.uint64)
        self.worlds["seed"][:], self.worlds["episodes"][:] = seeds, 1
        for name, keys in (("rng", bodies), ("senses", senses)):
            self.worlds[name]["key"], self.worlds[name]["draws"] = keys, 0

    def with_model(self, model: Model) -> "Batch":
        """These worlds under other parameters, awaiting a reset. They keep their seeds."""
        batch = Batch(model, *self._settings())
        try:  # to keep what outlasts an episode, such as a log
            batch.restore(self.model.export(self.worlds), started=False)
        except ValueError:
            batch = Batch(model, *self._settings())
            for name in ("seed", "episodes"):
                batch.worlds[name][:] = self.worlds[name]
        return batch

    def _settings(self) -> tuple[int, int, bool]:
        return self.size, self.pool.threads, self.reports_masks

    def by_row(self, by_world: np.ndarray) -> np.ndarray:
        return by_world.repeat(self.slots)

    def require_started(self) -> None:
        if not self.started:
            raise ResetNeeded("Call reset() first: no episode is under way.")

    def step(self, actions: Any) -> bool:
        """Step the running worlds and reset the finished ones. True if any episode has ended."""
        self.require_started()
        actions = np.asarray(actions)
        if actions.shape != self.action.shape or actions.dtype.kind not in "iu":
            raise ValueError(
                f"actions must be integers of shape {self.action.shape}, "
                f"not {actions.dtype} of shape {actions.shape}"
            )
        actions = actions.astype(np.int64, copy=False)
        if not self.allows(actions):
            raise self.bad_action(actions.item(actions.view(np.uint64).argmax()))
        self.action[:] = actions
        self.fresh_buffers()
        return self.run(driver.STEP)

    def allows(self, actions: np.ndarray) -> bool:
        unsigned = actions.view(np.uint64)  # in which negatives wrap round to huge
        return unsigned.item(unsigned.argmax()) < self.action_count

    def bad_action(self, action: Any) -> ValueError:
        names = ", ".join(f"{i} ({name})" for i, name in enumerate(self.model.action_names()[:12]))
        allowed = names if self.action_count <= 12 else f"0 to {self.action_count - 1}"
        return ValueError(f"{action!r} is not an action; use one of the integers {allowed}")

    def restart_finished(self) -> None:
        """Reset the worlds that have just ended, writing over their rows of the last output."""
        self.run(driver.SKIP)

    def look(self) -> Any:
        """Observe again, changing nothing."""
        self.require_started()
        self.fresh_buffers()
        self.run(driver.LOOK)
        return self.observations()

    def acting(self) -> np.ndarray:
        """Which rows hold an agent that has another step to take, unless its world is over."""
        return self.alive > self.terminated

    def fresh_buffers(self) -> None:
        """Call it before a `run` whose `observations` will be handed out."""
        for part, buffers in self._buffers.items():
            self._holder.swap(part, *buffers.lend())

    def latest(self) -> Any:
        """The latest observations, in arrays that may be written over."""
        fields = self._holder.fields
        if self._is_dict:
            return fields
        return fields["observation"][:, 0] if self._is_discrete else fields["observation"]

    def observations(self) -> Any:
        """The latest observations, in arrays that the next reset or step will leave alone."""
        latest = self.latest()
        if self._is_dict:
            return {k: part if k in self._buffers else part.copy() for k, part in latest.items()}
        return latest if self._buffers else latest.copy()

    def observation_of(self, row: int) -> Any:
        """A copy of one agent's latest observation."""
        fields = self._holder.fields
        if self._is_dict:
            return {part: array[row].copy() for part, array in fields.items()}
        array = fields["observation"]
        return array[row, 0] if self._is_discrete else array[row].copy()

    def info_of(self, row: int) -> dict[str, Any]:
        """One agent's latest info: Python numbers, and copies of any arrays."""
        return {
            name: array.item(row) if array.ndim == 1 else array[row].copy()
            for name, array in self.info.items()
        }

    def restore(self, stored: Mapping[str, np.ndarray], started: bool) -> None:
        self.model.restore(self.worlds, stored)
        self._refresh_copies()
        if started and not self.worlds["episodes"].all():
            raise ValueError("it is under way in a world that was never reset")
        self.started = started

    def __reduce__(self) -> Any:
        memories = None if self._others is None else self._others.memories()
        stored = self.model.export(self.worlds), self.started, memories
        return Batch, (self.model, *self._settings()), stored

    def __setstate__(self, stored: tuple[Mapping[str, np.ndarray], bool, Any]) -> None:
        arrays, started, memories = stored
        self.restore(arrays, started)
        if self._others is not None:
            self._others.recall(memories)
