"""A trained agent: how it acts, and its file of arrays and JSON."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

import numpy as np
import torch

from ecoenvs.api.adapters.base import model_of
from ecoenvs.api.adapters.single import Env
from ecoenvs.api.whole_world import WholeWorld
from ecoenvs.core.configs import read_config
from ecoenvs.core.files import FilePath
from ecoenvs.core.registry import model_class
from ecoenvs.core.storage.archive import read_archive, write_archive
from ecoenvs.sb3.algorithms import Recipe, build
from ecoenvs.sb3.settings import find_learner

KIND, FORMAT = "trained agent", 1


class SB3Agent:
    """A function from an observation, or rows of them, to actions. `reset` it each episode."""

    def __init__(self, recipe: Recipe) -> None:
        self.recipe, self.env_id = recipe, recipe.env_id
        self.algorithm = build(recipe)
        """The Stable-Baselines3 model. It takes observations as the environment gives them."""
        self.algorithm.policy.set_training_mode(False)
        self.curve: list[tuple[int, int, float]] = []
        """For each round of training: the steps so far, those lived in it, and their reward."""
        self.seconds = 0.0
        """The CPU time that training has taken."""
        self.memory: Any = None

    @property
    def finished(self) -> bool:
        return self.algorithm.num_timesteps >= self.recipe.settings.steps

    @property
    def steps_lived(self) -> int:
        """The steps of training, less those of empty slots."""
        return sum(lived for _, lived, _ in self.curve)

    def reset(self) -> None:
        """Begin an episode, with no memory of the last."""
        self.memory = None

    def __call__(self, observation: Any) -> Any:
        """PPO draws its action, as it did in training. DQN takes its best."""
        action, self.memory = self.algorithm.policy.predict(
            observation, self.memory, deterministic=self.recipe.learner == "dqn"
        )
        return action[()]

    def make_env(self, config: FilePath | None = None, **changes: Any) -> Env | WholeWorld:
        """The environment that it trained in, with any parameters changed."""
        keywords = self.recipe.keywords() | ({} if config is None else read_config(config))
        interface = WholeWorld if find_learner(self.recipe.learner).shared else Env
        return interface(self.env_id, **keywords | changes)

    def policy(self, env: Any = None, seed: int = 0) -> "SB3Agent":
        """Itself, with no memories and with torch seeded, once it is known to fit `env`."""
        trained = self.recipe.model
        model = trained if env is None else model_of(env, through_wrappers=True)
        ours = trained.observation_space(), trained.action_space()
        if (model.observation_space(), model.action_space()) != ours:
            raise ValueError(f"this agent needs the spaces it trained on: {ours[0]} and {ours[1]}")
        torch.manual_seed(seed)
        self.reset()
        return self

    def save(self, path: FilePath, under_way: Mapping[str, Any] | None = None) -> None:
        """Store it as arrays and JSON. `under_way` is what an unfinished run needs to go on."""
        policy, returns = self.algorithm.policy, self.algorithm.env.ret_rms
        moments = policy.optimizer.state
        header = {
            "recipe": self.recipe.described(),
            "steps": self.algorithm.num_timesteps,
            "seconds": self.seconds,
            "curve": np.array(self.curve, float).reshape(-1, 3),
            "weights": as_arrays(policy.state_dict()),
            "optimiser": {
                name: as_arrays(moments[weights])
                for name, weights in policy.named_parameters()
                if weights in moments
            },
            "returns": [float(returns.mean), float(returns.var), float(returns.count)],
            "under_way": under_way,
        }
        write_archive(path, KIND, FORMAT, header, {}, compress=False)

    def restore(self, header: Mapping[str, Any]) -> None:
        policy, returns = self.algorithm.policy, self.algorithm.env.ret_rms
        policy.load_state_dict(as_tensors(header["weights"]))
        for name, moments in header["optimiser"].items():
            policy.optimizer.state[policy.get_parameter(name)] = as_tensors(moments)
        returns.mean, returns.var, returns.count = map(np.float64, header["returns"])
        self.algorithm.num_timesteps, self.seconds = int(header["steps"]), float(header["seconds"])
        self.curve = [(int(at), int(lived), float(reward)) for at, lived, reward in header["curve"]]


def as_arrays(tensors: Mapping[str, torch.Tensor]) -> dict[str, np.ndarray]:
    return {name: tensor.numpy() for name, tensor in tensors.items()}


def as_tensors(arrays: Mapping[str, np.ndarray]) -> dict[str, torch.Tensor]:
    return {name: torch.tensor(array) for name, array in arrays.items()}


@contextmanager
def opened(path: FilePath) -> Iterator[dict[str, Any]]:
    """What a file holds. Whatever then fails to fit is reported as a fault of that file."""
    header, _ = read_archive(path, KIND, FORMAT)
    try:
        yield header
    except (AttributeError, KeyError, RuntimeError, TypeError, ValueError) as error:
        problem = f"it lacks {error}" if isinstance(error, KeyError) else error
        raise ValueError(f"Cannot use {path}: {problem}") from None


def stored_recipe(header: Mapping[str, Any], functions: dict[str, Any]) -> Recipe:
    stored = header["recipe"]
    keywords = model_class(stored["id"]).with_functions(stored["parameters"], functions)
    if "config" in keywords:
        raise ValueError("it names a config file")
    settings = find_learner(stored["learner"]).settings.checked(stored["settings"])
    return Recipe.of(stored["id"], stored["learner"], settings, stored["seed"], **keywords)


def load_agent(path: FilePath, **functions: Any) -> SB3Agent:
    """A run's `model.npz`, finished or not. A rain function is given again, as to `load`."""
    with opened(path) as header:
        agent = SB3Agent(stored_recipe(header, functions))
        agent.restore(header)
    return agent
