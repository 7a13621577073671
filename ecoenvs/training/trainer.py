"""The state of a training run, and one round of it: a rollout, and then the updates from it."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np

from ecoenvs.core.jit.kernel import entry_point
from ecoenvs.core.model import Model
from ecoenvs.core.observations import observation_field
from ecoenvs.core.random import replicate_seeds
from ecoenvs.core.resources import require_memory
from ecoenvs.core.run import driver
from ecoenvs.core.run.threads import ThreadPool
from ecoenvs.core.shaping import reward_before_shaping
from ecoenvs.core.state import State, aligned_zeros, blank, row_bytes, transient
from ecoenvs.core.storage.logical_state import Stored, logical_arrays
from ecoenvs.learners.network import ppo
from ecoenvs.learners.network.inputs import Encoding, encoding_of
from ecoenvs.learners.network.layers import initial_weights, weight_shapes
from ecoenvs.learners.network.matrices import LANES
from ecoenvs.learners.network.policy import group_count
from ecoenvs.training import experience, updates
from ecoenvs.training.settings import TrainingSettings

TRAINING_WORLDS = 2**40  # the first replicate, so that no `rollout` meets a world it was trained in
CACHE_LINES = 256  # bytes


class Diverged(ValueError):
    """The loss is no longer a number. `agent` has the last weights that gave one."""

    agent: Any = None


def laid_over(memory: np.ndarray, shapes: Mapping[str, tuple[int, ...]]) -> State:
    """Networks whose weights are views of the rows of `memory`, which they also have as `flat`."""
    fields, first = {"flat": memory}, 0
    for name, shape in shapes.items():
        fields[name] = memory[:, first : first + math.prod(shape)].reshape(len(memory), *shape)
        first += math.prod(shape)
    return State.holding(fields, len(memory))


def spaced(state: State) -> State:
    """With small rows far enough apart that threads never write to one line of the cache."""
    views = {}
    for path, array in state.arrays():
        if state.rows > 1 and array[0].nbytes < CACHE_LINES:
            views[path] = np.repeat(array, CACHE_LINES // max(array[0].nbytes, 1) + 2, axis=0)
            views[path] = views[path][:: len(views[path]) // state.rows]
    return state.viewing(views)


def input_scales(encoding: Encoding, indices: np.ndarray, values: np.ndarray, samples: int) -> Any:
    """The centre, scale and mean square of each input, from what random play has seen.

    Inputs that are mostly zero are not centred. Bounds within -1 and 1 are trusted over the sample.
    """
    low, high, size = encoding.low, encoding.high, encoding.size
    is_dense = np.bincount(indices, minlength=size) > samples / 2
    mean, square = (np.bincount(indices, values**power, size) / samples for power in (1, 2))
    largest = np.zeros(size)
    np.maximum.at(largest, indices, np.abs(values))
    is_small = (low >= -1) & (high <= 1) & (low < high)
    low, high = np.where(is_small, low, 0), np.where(is_small, high, 0)
    spread = np.maximum(np.sqrt(np.maximum(square - mean**2, 0)), largest / 10)
    centre = is_dense * np.where(is_small, (low + high) / 2, mean)
    width = np.where(is_small, (high - low) / math.sqrt(12), spread)
    width = np.where(is_dense, width, np.maximum(largest, 1))
    return centre, 1 / width, square - 2 * centre * mean + centre**2


def check_curriculum(model: Model, curriculum: Mapping[str, float]) -> None:
    """It writes straight into the worlds' params, so nothing else may depend on what it moves."""

    def all_but(name: str, one: Model) -> str:
        fields = driver.world_fields(one)
        return repr({**fields, "params": fields["params"] | {name: 0}})

    for name, first in curriculum.items():
        moved = model.replace(**{name: first})
        if name not in model.kernel_params() or all_but(name, moved) != all_but(name, model):
            raise ValueError(
                f"a curriculum moves numbers on which nothing else depends, not {name}"
            )


class Trainer:
    """Worlds are split into `shards`, on which the order of sums depends. Threads share them."""

    def __init__(
        self, model: Model, settings: TrainingSettings, seed: int, shards: int, threads: int
    ):
        self.model, self.settings, self.encoding = model, settings, encoding_of(model)
        check_curriculum(model, settings.curriculum)
        slots, actions = model.players(), len(model.actions)
        if settings.feedback:
            self.encoding = self.encoding.with_feedback(actions)
        self.groups = group_count(settings.sharing, model)
        worlds = math.ceil(settings.rows / slots)
        shards = min(shards, worlds)
        each = math.ceil(worlds / shards)
        sizes = self.encoding.size, actions, settings.hidden, settings.layers, settings.memory
        self.shapes = weight_shapes(*sizes)
        count = math.ceil(sum(map(math.prod, self.shapes.values())) / LANES) * LANES
        world = driver.world_fields(model)
        shard = experience.shard_fields(settings, each, slots, self.encoding.size, actions)
        require_memory(
            4.0 * count * (6 * self.groups + shards)
            + shards * (row_bytes(shard) + each * row_bytes(world)),
            f"Training {self.groups * count:,} weights in {shards * each:,} worlds",
        )
        self.worlds, self.shards = State(world, shards * each), spaced(State(shard, shards))
        weights = blank(np.float32, count)
        self.optimisers = State(
            {"weights": weights, "mean": weights, "square": weights, "steps": 0}, self.groups
        )
        self.networks = laid_over(self.optimisers["weights"], self.shapes)
        self.grads = laid_over(aligned_zeros((shards, count), np.dtype(np.float32)), self.shapes)
        self.update = State(
            {
                "centre": blank(np.float32, self.encoding.size),
                "scale": np.ones(self.encoding.size, np.float32),
                "rescaled": transient(blank(np.int64, 0)),
                **ppo.update_fields(settings.max_grad_norm),
            },
            1,
        )
        seen = {"observation": observation_field(model.observation_space())}
        self.seen = spaced(State(seen, shards))
        self.pool, self.seed = ThreadPool(shards, threads), seed
        self._compile()

    def _compile(self) -> None:
        kernels = driver.episode_kernels(self.model)
        true_reward = (
            reward_before_shaping if "shaping" in self.worlds else experience.reward_as_paid
        )
        gather = experience.gatherer(
            **kernels, list_inputs=self.encoding.list_inputs, true_reward=true_reward
        )
        shards, network, grads, update = (
            one.row() for one in (self.shards, self.networks, self.grads, self.update)
        )
        roots = shards, self.worlds.row(), self.seen.row(), network, self.groups
        prepare, self._rewards = self.pool.prepare, State({"scale": 1.0}, 1).row()
        self._gather = prepare(gather, *roots), *roots
        self._measure = prepare(updates.measure_returns, shards), shards
        rows = shards, self._rewards
        self._estimate = prepare(updates.estimate_advantages, *rows), *rows
        self._order = prepare(updates.order_samples, shards, 0), shards
        self._gradients = prepare(updates.minibatch_gradients, shards, network, grads, update, 0, 0)
        self._adam = entry_point(updates.adam_step, self.optimisers.row(), grads, 0, update)

    def begin(self) -> None:
        """Seed the worlds, and draw weights to suit the inputs that a random rollout meets."""
        rng, shards, update = np.random.default_rng(self.seed), self.shards, self.update.row()
        self.worlds["seed"][:] = replicate_seeds(self.seed, self.worlds.rows, TRAINING_WORLDS)
        shards["rng"]["key"] = rng.integers(2**63, size=shards.rows)
        stagger = self.settings.stagger
        if stagger := self.model.max_episode_steps if stagger is None else stagger:
            shards["first_limit"][:] = rng.integers(1, stagger + 1, shards["first_limit"].shape)
        self.gather()
        indices, values = self._inputs_seen()
        if not np.isfinite(values).all():
            raise ValueError(
                f"input {indices[~np.isfinite(values)][0]} of an observation is not finite"
            )
        samples = int(np.count_nonzero(shards["status"]))
        centre, scale, square = input_scales(self.encoding, indices, values.astype(float), samples)
        if self.settings.normalize:
            update.centre[:], update.scale[:] = centre, scale
        self._list_rescaled()
        self._draw_weights(
            np.random.RandomState(rng.integers(2**32)), max(np.sum(square * scale**2), 1.0)
        )
        shards["memory"][:] = 0

    def _list_rescaled(self) -> None:
        update = self.update.row()
        self.update.replace(
            "rescaled", np.flatnonzero((update.centre != 0) | (update.scale != 1))[None]
        )

    def _draw_weights(self, rng: np.random.RandomState, squared_length: float) -> None:
        update = self.update.row()
        for group in range(self.groups):
            weights = initial_weights(self.shapes, rng, squared_length)
            weights["input_weights"] *= update.scale[:, None]
            weights["hidden_bias"][:] = -update.centre @ weights["input_weights"]
            for name, array in weights.items():
                self.networks[name][group] = array

    def gather(self) -> None:
        shards = self.shards
        shards["column"][:] = 0
        for _, total in shards["totals"].arrays():
            total[:] = 0
        while flags := self.pool.run(*self._gather):
            if flags & driver.NEEDS_CARE:
                self.model.care(self.worlds)
            if flags & experience.NEEDS_ROOM:
                room = 2 * shards["inputs.values"].shape[1]
                for name in ("inputs.indices", "inputs.values"):
                    shards.resize(name, room, keep=shards["first_input"].max())

    def weights(self) -> dict[str, np.ndarray]:
        """A copy of them, by name, with an axis in front for the groups that share them."""
        return {name: self.networks[name].copy() for name in self.shapes}

    def _stored(self) -> State:
        parts = {"shards": self.shards, "optimisers": self.optimisers, "update": self.update}
        return State.holding(parts, 1)

    def export(self) -> dict[str, dict[str, np.ndarray]]:
        return {"worlds": self.model.export(self.worlds), "learner": logical_arrays(self._stored())}

    def restore(self, stored: Mapping[str, Mapping[str, np.ndarray]]) -> None:
        self.model.restore(self.worlds, stored["worlds"])
        Stored(stored["learner"]).fill(self._stored())
        self._list_rescaled()

    def total(self, name: str) -> float:
        return float(self.shards["totals"][name].sum())

    def train_on_rollout(self, progress: float) -> None:
        """Gather one and learn from it, `progress` of the way from the start to the end."""
        settings, update = self.settings, self.update.row()
        self._follow_curriculum(min(progress / settings.curriculum_share, 1))
        self.gather()
        self.pool.run(*self._measure)
        if not (steps := self.total("steps")):
            return
        size = ppo.size_of_returns(update, self.total("squared_return"), steps)
        self._rewards.scale = 1 / size if settings.normalize and size else 1.0
        self.pool.run(*self._estimate)
        sums = self.total("advantage"), self.total("squared_advantage")
        ppo.standardise_advantages(update, *sums, steps)
        update.learning_rate = settings.learning_rate * (1 - progress * settings.anneal)
        update.ent_coef = settings.ent_coef * settings.ent_decay**progress
        for _ in range(settings.n_epochs):
            for group in range(self.groups):
                self._epoch(group)

    def _follow_curriculum(self, share: float) -> None:
        for name, first in self.settings.curriculum.items():
            last = getattr(self.model, name)
            moved = share if isinstance(last, float) else math.floor(share)
            self.worlds["params"][name][:] = first + moved * (last - first)

    def _epoch(self, group: int) -> None:
        self.pool.run(*self._order, group)
        if not (samples := int(self.shards["ordered"].sum())):
            return
        parts = max(round(samples / self.settings.batch_size), 1)
        shards, grads, update = self.shards.row(), self.grads.row(), self.update.row()
        network, optimiser = self.networks.row(group), self.optimisers.row(group)
        update.sample_weight = parts / samples
        for part in range(parts):
            self.pool.run(self._gradients, shards, network, grads, update, part, parts)
            if not self._adam(optimiser, grads, self.shards.rows, update):
                raise Diverged(
                    f"The loss is NaN or infinite, since {self._what_is_not_finite()}. The last "
                    "good weights are this error's `agent`, and in the run's folder if it has one."
                )

    def _what_is_not_finite(self) -> str:
        if not np.isfinite(self._inputs_seen()[1]).all():
            return "an observation was"
        if not np.isfinite(self.shards["reward"]).all():
            return "a reward was"
        return "the weights have grown without bound: lower learning_rate"

    def _inputs_seen(self) -> tuple[np.ndarray, np.ndarray]:
        """The indices and values of all that were not zero, in the last rollout."""
        inputs = self.shards["inputs"]
        listed = np.arange(inputs["values"].shape[1]) < self.shards["first_input"][:, -1:]
        return inputs["indices"][listed], inputs["values"][listed]
