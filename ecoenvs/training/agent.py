"""A trained agent: a compiled policy that also takes batches, and its file."""

import functools
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from gymnasium import spaces

from ecoenvs.core.files import FilePath
from ecoenvs.core.jit.kernel import bind, kernel, unbound
from ecoenvs.core.jit.lowering import row_at
from ecoenvs.core.model import Model
from ecoenvs.core.observations import observation_field
from ecoenvs.core.random import check_seed, replicate_seeds
from ecoenvs.core.registry import full_id, model_class
from ecoenvs.core.state import Row, State
from ecoenvs.core.storage.archive import kind_of, read_archive, write_archive
from ecoenvs.display.notebook import plot_as_png
from ecoenvs.learners.network.inputs import NO_ACTION
from ecoenvs.learners.network.policy import REMEMBERED, Network, TrainedNetwork
from ecoenvs.learners.player import Player

if TYPE_CHECKING:
    import torch
    from matplotlib.figure import Figure

act = unbound

KIND, FORMAT = "network agent", 1
PRETRAINED = Path(__file__).with_name("pretrained")
CURVE = np.dtype(
    [
        ("steps", np.int64),
        *((name, float) for name in ("seconds", "reward_per_step", "return", "entropy")),
    ]
)


@kernel
def act_in_rows(minds: Row, seen: Row, actions: np.ndarray) -> None:
    for row in range(len(actions)):
        actions[row] = act(row_at(minds, row), row_at(seen, row).observation)


class Agent(Player):
    """What `train` gives. `agent(observation)` samples an action for one observation or a batch.

    Each row of a batch has a memory of its own, and row i is taken to be in slot i modulo the
    slots, as in `make_vec_agents`.
    """

    policy: TrainedNetwork

    def __init__(
        self,
        env_id: str | None,
        model: Model,
        policy: TrainedNetwork,
        training: Mapping[str, Any],
        curve: np.ndarray,
    ) -> None:
        self.env_id = env_id
        self.training = dict(training)
        """How it was made: the settings, aids included, the seed and the length of the run."""
        self.curve = curve
        """A table by `steps`, of the true `reward_per_step` and mean `return` while it trained."""
        self._batch: tuple[State, State] | None = None
        super().__init__(model, policy)

    def __repr__(self) -> str:
        steps = self.curve["steps"].max(initial=0)
        return f"Agent({self.env_id or type(self.model).__name__!r}, trained for {steps:,} steps)"

    def __getstate__(self) -> dict[str, Any]:
        own = ("env_id", "training", "curve", "_batch", "_seed")
        return super().__getstate__() | {name: vars(self)[name] for name in own}

    def reset(self, seed: int | None = None, rows: Any = None) -> None:
        """Begin an episode: forget, in all rows of a batch or in those that `rows` selects."""
        if seed is not None:
            self._seed, self._batch = check_seed(seed), None
        if rows is None:
            super().reset(seed)
        if self._batch is not None:
            rows, minds = slice(None) if rows is None else rows, self._batch[0]
            minds["cells"][rows], minds["action"][rows] = 0, NO_ACTION

    def learn(self, reward: Any, observation: Any, terminated: Any) -> None:
        """Its weights stay as they are, but with `feedback` it must be told each step's rewards."""
        if np.ndim(reward) == 0:
            return super().learn(reward, observation, terminated)
        self._room_for(len(reward))[0]["reward"][: len(reward)] = reward

    def __call__(self, observation: Any) -> Any:
        count = self._rows_in(observation)
        return super().__call__(observation) if count is None else self._act_on(observation, count)

    def chances(self, observation: Any) -> np.ndarray:
        """The chance of each action. An agent with memory takes it as the next step of its life."""
        count = self._rows_in(observation)
        self(observation)
        if count is None or self._batch is None:
            return self.mind.chances.copy()
        return self._batch[0]["chances"][:count].copy()

    def _rows_in(self, observation: Any) -> int | None:
        """The size of a batch, or None for one observation."""
        space: Any = self.space
        if isinstance(space, spaces.Dict) and isinstance(observation, Mapping):
            name = next(iter(space))
            space, observation = space[name], observation.get(name)
        is_batch = space.shape is not None and np.ndim(observation) == len(space.shape) + 1
        return len(observation) if is_batch else None

    def _act_on(self, observations: Any, count: int) -> np.ndarray:
        minds, seen = self._room_for(count)
        parts = observations if isinstance(self.space, spaces.Dict) else {"": observations}
        for name, space in getattr(self.space, "spaces", {"": self.space}).items():
            part = np.asarray(parts[name])
            if part.shape != (count, *space.shape) or not np.isfinite(part).all():
                raise ValueError(f"this agent acts on finite observations of {self.space}")
            rows = seen[f"observation.{name}"][:count]
            rows[:] = part.reshape(rows.shape)
        actions = np.zeros(count, np.int64)
        self._act_in_rows(minds.row(), seen.row(), actions)
        return actions

    def _room_for(self, count: int) -> tuple[State, State]:
        """Rows keep their minds from call to call, however many are asked about."""
        had = 0 if self._batch is None else self._batch[0].rows
        if self._batch is None or count > had:
            minds = self.policy.minds(self.model, max(count, 1))
            minds["rng"]["key"] = replicate_seeds(self._seed, minds.rows)
            minds["slot"][:] = np.arange(minds.rows) % self.model.players()
            minds["species"][:] = np.take(self.model.founder_species(), minds["slot"])
            for name in ("rng", *REMEMBERED) if self._batch else ():
                minds[name][:had] = self._batch[0][name]  # type: ignore[index]
            self._batch = minds, State({"observation": observation_field(self.space)}, minds.rows)
        return self._batch

    @functools.cached_property
    def _act_in_rows(self) -> Any:
        return bind(act_in_rows, act=self.behaviour.act)

    def network(self, group: int = 0, **parameters: Any) -> Network:
        """A `Network` born with these weights, to go on learning or to found an evolution run."""
        weights = {name: array[group] for name, array in self.policy.weights.items()}
        deep, hidden = weights["deep_bias"].shape
        sizes = {"hidden": hidden, "layers": deep + 1, "recurrent": weights["memory_bias"].size > 0}
        parameters = {"step_size": 0, "feedback": self.policy.feedback, **parameters}
        return Network.from_keywords(**parameters, **sizes, weights=weights)

    def to_torch(self, group: int = 0) -> "torch.nn.Module":
        """The same network as a module, which gives logits, values and the next memory."""
        from ecoenvs.training.torch_module import TorchNetwork

        return TorchNetwork({name: array[group] for name, array in self.policy.weights.items()})

    def plot(self) -> "Figure":
        """The learning curve."""
        from ecoenvs.display.curves import training_curve

        return training_curve(self.curve, self.env_id or type(self.model).__name__)

    _repr_png_ = plot_as_png

    def save(self, path: FilePath) -> None:
        """Store it as arrays and JSON, for `ecoenvs.load_agent`."""
        if self.env_id is None:
            raise ValueError("a file names its model by an id: `register` it, and train on that")
        header = {"id": self.env_id, "parameters": self.model.keywords(), "training": self.training}
        network = {"sharing": self.policy.sharing, "feedback": self.policy.feedback}
        arrays = {**self.policy.weights, "curve": self.curve}
        write_archive(path, KIND, FORMAT, header | {"network": network}, arrays)


def load_agent(path: FilePath, **functions: Any) -> Any:
    """An agent that was trained by `train`, or by the baselines, which needs the `sb3` extra.

    A file holds no code. If it trained with a function, such as `precipitation=f`, pass it again.
    """
    if kind_of(path) == "trained agent":
        from ecoenvs import sb3

        return sb3.load_agent(path, **functions)
    header, arrays = read_archive(path, KIND, FORMAT)
    try:
        env_id, curve = full_id(header["id"]), arrays.pop("curve").astype(CURVE)
        parameters = model_class(env_id).with_functions(header["parameters"], functions)
        model = model_class(env_id).checked(parameters)
        policy = TrainedNetwork.checked({**header["network"], "weights": arrays})
        return Agent(env_id, model, policy, header["training"], curve)
    except (KeyError, TypeError, ValueError) as error:
        problem = f"it lacks {error}" if isinstance(error, KeyError) else error
        raise ValueError(f"Cannot load {path}: {problem}") from None


def pretrained(env_id: str) -> Agent:
    """The agent that is shipped for a grid world. Its `training` says how it was made."""
    name = full_id(env_id).removeprefix("ecoenvs/")
    shipped = {path.stem: path for path in sorted(PRETRAINED.glob("*.npz"))}
    if name not in shipped:
        raise ValueError(f"{name} has no pretrained agent. These do: {', '.join(shipped)}.")
    return load_agent(shipped[name])
