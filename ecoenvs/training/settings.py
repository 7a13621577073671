"""The settings of PPO, and each id's own defaults for them."""

from typing import Annotated, Any

from pydantic import Field

from ecoenvs.core.configs import SHIPPED, read_config
from ecoenvs.core.parameters import Chance, Parameters, Steps
from ecoenvs.learners.network.policy import Hidden, Layers, Sharing


class TrainingSettings(Parameters):
    """How an agent is trained. The names are those of Stable-Baselines3, where it has one."""

    steps: Steps = 10_000_000
    """Agent steps to train for, unless `seconds` is given."""
    hidden: Hidden = 64
    """Units in each hidden layer."""
    layers: Layers = 2
    """Hidden layers."""
    memory: bool = False
    """Add a recurrent layer, for tasks in which the last observation is not enough."""
    feedback: bool = False
    """Give the network its last action and true reward as inputs too, to adapt by."""
    sharing: Sharing = "all"
    """Which agents share their weights: all, those of a species, or those of one slot."""
    rows: Annotated[int, Field(ge=1, le=10_000_000)] = 256
    """Agent slots that gather experience side by side. It is rounded up to whole worlds."""
    n_steps: Annotated[int, Field(ge=1, le=4096)] = 32
    """Steps of each world in a rollout. Gradients flow through memory for as many."""
    batch_size: Annotated[int, Field(ge=1, le=100_000_000)] = 1024
    """Agent steps in a minibatch."""
    n_epochs: Annotated[int, Field(ge=1, le=1000)] = 1
    """Passes over each rollout."""
    learning_rate: Annotated[float, Field(ge=0)] = 3e-3
    """Adam's step size at the start."""
    ent_coef: Annotated[float, Field(ge=0)] = 0.02
    """The weight of the policy's entropy at the start."""
    ent_decay: Chance = 0.1
    """The share of `ent_coef` that is left at the end. It falls geometrically."""
    anneal: bool = True
    """Let the step size fall evenly to zero."""
    gamma: Chance = 0.99
    """The discount of each step."""
    gae_lambda: Chance = 0.9
    """The lambda of generalised advantage estimation."""
    clip_range: Annotated[float, Field(gt=0)] = 0.2
    """How far the chance of an action may move, as a ratio, before its gradient stops."""
    vf_coef: Annotated[float, Field(ge=0)] = 0.5
    """The weight of the value's squared error."""
    max_grad_norm: Annotated[float, Field(gt=0)] = 0.5
    """Longer gradients are scaled down to this."""
    normalize: bool = True
    """Centre and scale the inputs, and scale rewards by the size of the returns."""
    stagger: Annotated[int, Field(ge=0, le=2**53)] | None = None
    """Each world's first episode is cut short at a random step up to this, so that a rollout
    holds all stages of an episode. By default it is the time limit."""
    aids: dict[str, Any] = Field(default_factory=dict)
    """Keywords of the environment for training alone, such as `shaping`. Scores never use them."""
    curriculum: dict[str, float] = Field(default_factory=dict)
    """Where some parameters begin. Real ones move evenly to their true values; counts jump last."""
    curriculum_share: Annotated[float, Field(gt=0, le=1)] = 0.5
    """The share of the run that the curriculum takes."""


def settings_for(env_id: str | None, **given: Any) -> TrainingSettings:
    """Those of configs/training.toml for this id, if it has any, under those that are given."""
    by_id = read_config(SHIPPED / "training.toml")
    return TrainingSettings.checked(
        by_id.get(env_id or "", {}) | given, "Bad settings for training: "
    )
