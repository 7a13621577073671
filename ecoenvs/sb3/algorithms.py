"""From a recipe to a Stable-Baselines3 algorithm, with its worlds and its scaling."""

import math
from dataclasses import dataclass
from typing import Any

import torch
from gymnasium import spaces
from sb3_contrib import QRDQN, TRPO, RecurrentPPO
from stable_baselines3 import A2C, DQN, PPO
from stable_baselines3.common import torch_layers
from stable_baselines3.common.utils import LinearSchedule
from stable_baselines3.common.vec_env import VecNormalize

from ecoenvs.api.adapters.base import for_one_player
from ecoenvs.api.adapters.sb3_env import AgentsVecEnv, VecEnv
from ecoenvs.core.model import Model
from ecoenvs.core.parameters import whole_number
from ecoenvs.core.registry import build_model, full_id
from ecoenvs.sb3.settings import DQNSettings, Settings, find_learner
from ecoenvs.sb3.shared_ppo import SharedPPO

ALGORITHMS = {one.__name__: one for one in (A2C, DQN, PPO, QRDQN, RecurrentPPO, TRPO)}
SEEDS_PER_RUN, LAST_SEED = 10**6, 4000  # world i of a run trains on seed x SEEDS_PER_RUN + i
LEAST_VARIANCE = 0.01  # so that an input which hardly varies is magnified ten times at most


@dataclass(frozen=True)
class Recipe:
    """All that decides what a run learns."""

    env_id: str
    model: Model
    learner: str
    settings: Settings
    seed: int

    @classmethod
    def of(
        cls, env_id: str, learner: str, settings: Settings, seed: int = 0, /, **keywords: Any
    ) -> "Recipe":
        """Unless the learner is shared, it plays one agent among others, as in `gym.make`."""
        env_id, model = full_id(env_id), build_model(env_id, **keywords)
        if not find_learner(learner).shared:
            model = for_one_player(model)
        elif model.players() == 1:
            raise ValueError(f"{learner} needs many agents, and this {env_id} has one: use ppo")
        is_dict = isinstance(model.observation_space(), spaces.Dict)
        if is_dict and isinstance(settings, DQNSettings) and settings.td_steps > 1:
            raise ValueError(
                f"on Dict observations dqn needs td_steps = 1, not {settings.td_steps}"
            )
        return cls(env_id, model, learner, settings, whole_number("seed", seed, 0, LAST_SEED))

    def described(self) -> dict[str, Any]:
        return {
            "id": self.env_id,
            "learner": self.learner,
            "seed": self.seed,
            "settings": self.settings.model_dump(),
            "parameters": self.model.keywords(),
        }

    def keywords(self) -> dict[str, Any]:
        return {name: getattr(self.model, name) for name in self.model.model_fields_set}


class Standardised(torch_layers.BaseFeaturesExtractor):
    """Centres and scales each input by all that it has been trained on.

    It is part of the network, so a policy takes raw observations and is saved with its scales.
    """

    running_mean: torch.Tensor
    running_square: torch.Tensor
    batches: torch.Tensor

    def __init__(self, observation_space: spaces.Space) -> None:
        is_dict = isinstance(observation_space, spaces.Dict)
        extractor = torch_layers.CombinedExtractor if is_dict else torch_layers.FlattenExtractor
        flatten = extractor(observation_space)  # type: ignore[arg-type]
        super().__init__(observation_space, flatten.features_dim)
        self.flatten = flatten
        # DQN copies to its target network whatever is named "running_".
        self.register_buffer("running_mean", torch.zeros(self.features_dim))
        self.register_buffer("running_square", torch.ones(self.features_dim))
        self.register_buffer("batches", torch.tensor(0))

    def forward(self, observations: Any) -> torch.Tensor:
        inputs = self.flatten(observations)
        if self.training:
            with torch.no_grad():
                self.batches += 1
                self.running_mean.lerp_(inputs.mean(dim=0), 1 / self.batches.item())
                self.running_square.lerp_(inputs.square().mean(dim=0), 1 / self.batches.item())
        variance = (self.running_square - self.running_mean.square()).clamp_(min=0)
        return (inputs - self.running_mean).mul_((variance + LEAST_VARIANCE).rsqrt_())


def build(recipe: Recipe) -> Any:
    """The untrained algorithm. It learns from rewards divided by the spread of its returns."""
    options = recipe.settings.model_dump(exclude={"steps"})
    worlds = math.ceil(options.pop("rows") / recipe.model.players())
    learner = find_learner(recipe.learner)
    interface = AgentsVecEnv if learner.shared else VecEnv
    env = interface(recipe.env_id, worlds, **recipe.keywords())
    adam = {"eps": 1e-5, "fused": True}
    network: dict[str, Any] = {"net_arch": list(options.pop("layers")), "optimizer_kwargs": adam}
    if options.pop("standardise"):
        network["features_extractor_class"] = Standardised
    policy = "MultiInput" if isinstance(env.observation_space, spaces.Dict) else "Mlp"
    if "lstm_hidden_size" in options:
        network["lstm_hidden_size"], policy = options.pop("lstm_hidden_size"), f"{policy}Lstm"
    if "td_steps" in options:
        options["n_steps"] = options.pop("td_steps")
    options["learning_rate"] = LinearSchedule(options["learning_rate"], 0, 1)
    algorithm = (SharedPPO if learner.shared else ALGORITHMS[learner.title])(
        f"{policy}Policy",
        # Any image is transposed first, so that a replay buffer gets what the network takes.
        VecNormalize(PPO._wrap_env(env), norm_obs=False, gamma=recipe.settings.gamma),
        policy_kwargs=network,
        seed=recipe.seed * SEEDS_PER_RUN,
        device="cpu",
        **options,
    )
    if isinstance(env.observation_space, spaces.Discrete):
        # DQN fails to unscale these, so it stores each reward as it was scaled at the time.
        algorithm._vec_normalize_env = None
    return algorithm


def use_one_core() -> None:
    """Set up torch, for the whole process, in the way that is fastest for networks this small."""
    torch.set_num_threads(1)
    torch.distributions.Distribution.set_default_validate_args(False)
