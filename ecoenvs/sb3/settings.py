"""How each baseline is trained and scored, read from a TOML file and checked."""

from collections.abc import Mapping
from typing import Annotated, Any, NamedTuple

from pydantic import Field

from ecoenvs.core.configs import read_config
from ecoenvs.core.files import FilePath
from ecoenvs.core.parameters import Chance, Parameters, Steps
from ecoenvs.core.registry import full_id

Count = Annotated[int, Field(ge=1, le=100_000)]
Width = Annotated[int, Field(ge=1, le=4096)]
Several = Annotated[int, Field(ge=2, le=100_000)]


class Settings(Parameters):
    """What every learner has. Most settings are Stable-Baselines3's of the same name."""

    steps: Steps
    """The budget, over all rows. The learning rate falls to 0 as it is spent."""
    rows: Count
    """How many agents are stepped at once. It is rounded up to whole worlds."""
    layers: Annotated[tuple[Width, ...], Field(max_length=16)]
    """The width of each hidden layer."""
    standardise: bool
    """Whether the network centres and scales each of its inputs."""
    gamma: Chance
    """The discount for each step."""
    learning_rate: Annotated[float, Field(gt=0, le=1)]
    """The optimiser's step size at the start."""
    batch_size: Several
    """Transitions in each gradient step."""


class PPOSettings(Settings):
    n_steps: Several
    """Steps of each row between updates."""
    n_epochs: Count
    """Passes over each rollout."""
    gae_lambda: Chance
    """The lambda of generalised advantage estimation."""
    normalize_advantage: bool
    """Whether advantages are standardised in each batch."""
    ent_coef: Chance
    """It falls to 0 with the learning rate."""


class RecurrentSettings(PPOSettings):
    lstm_hidden_size: Width
    """Units in the LSTM."""


class DQNSettings(Settings):
    td_steps: Count
    """The rewards that a target sums: Stable-Baselines3's `n_steps`."""
    buffer_size: Annotated[int, Field(ge=1, le=10**8)]
    """Transitions in the replay buffer."""
    learning_starts: Steps
    """Steps before the first update."""
    train_freq: Count
    """Steps of each row between updates."""
    gradient_steps: Count
    """Gradient steps in each update."""
    target_update_interval: Steps
    """Steps between copies to the target network."""
    exploration_fraction: Annotated[float, Field(gt=0, le=1)]
    """The share of the budget over which epsilon falls."""
    exploration_final_eps: Chance
    """The chance of a random action after that."""


class Learner(NamedTuple):
    title: str
    settings: type[Settings]
    shared: bool = False
    """Whether it plays every agent of a world, and not the first alone."""


LEARNERS = {
    "ppo": Learner("PPO", PPOSettings),
    "dqn": Learner("DQN", DQNSettings),
    "recurrent-ppo": Learner("RecurrentPPO", RecurrentSettings),
    "shared-ppo": Learner("SharedPPO", PPOSettings, shared=True),
}


def find_learner(name: str) -> Learner:
    if name not in LEARNERS:
        raise ValueError(f"the learner is one of {', '.join(LEARNERS)}, not {name!r}")
    return LEARNERS[name]


class Trial(Parameters):
    """How a policy is scored."""

    episodes: Annotated[int, Field(ge=2, le=10**7)]
    """How many episodes are scored."""
    horizon: Steps
    """The steps that count, where episodes never end."""


class Plan:
    """A settings file: a table of `defaults`, and one for each id, which names its learners."""

    def __init__(self, path: FilePath) -> None:
        self.path, tables = path, read_config(path)
        for name, table in tables.items():
            if not isinstance(table, dict):
                raise ValueError(f"{path}: {name} belongs in [defaults] or in the table of an id")
        self.defaults = tables.pop("defaults", {})
        try:
            self.ids = {full_id(name): table for name, table in tables.items()}
            for table in (self.defaults, *self.ids.values()):
                for name, value in table.items():
                    if isinstance(value, dict):
                        find_learner(name)
                    elif name in LEARNERS:
                        raise ValueError(f"{name} = {value!r} is not a table, as {name} = {{}} is")
        except ValueError as error:
            raise ValueError(f"{path}: {error}") from None
        for env_id, learner in self.entries():
            self.choose(env_id, learner)

    def entries(self) -> list[tuple[str, str]]:
        """Each id with each of its learners."""
        return [
            (env_id, name)
            for env_id, table in self.ids.items()
            for name in LEARNERS
            if name in table
        ]

    def choose(
        self, env_id: str, learner: str, changes: Mapping[str, Any] | None = None
    ) -> tuple[Settings, Trial]:
        """A learner's settings on any id, listed or not. The more particular table wins."""
        kind, own = find_learner(learner).settings, self.ids.get(full_id(env_id), {})
        known = {name for other in LEARNERS.values() for name in other.settings.model_fields}
        others = known - kind.model_fields.keys() | LEARNERS.keys()

        def common(table: Mapping[str, Any]) -> dict[str, Any]:
            return {name: value for name, value in table.items() if name not in others}

        family = self.defaults.get("ppo", {}) if issubclass(kind, PPOSettings) else {}
        chosen = common(self.defaults) | family | self.defaults.get(learner, {})
        chosen |= common(own) | own.get(learner, {})
        chosen |= changes or {}
        trial = {name: chosen.pop(name) for name in Trial.model_fields if name in chosen}
        preface = f"Bad settings for {learner} on {env_id} ({self.path}): "
        return kind.checked(chosen, preface), Trial.checked(trial, preface)
