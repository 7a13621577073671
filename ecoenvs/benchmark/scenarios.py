"""Social scenarios: focal agents among frozen partners, under climates that training never met.

An entrant trains on a substrate, and is scored in its scenarios. configs/scenarios.toml lists both.
"""

import copy
import csv
import difflib
import functools
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from types import MappingProxyType
from typing import Any, Literal, NamedTuple

import numpy as np
import pettingzoo

from ecoenvs.api.adapters.agents import AgentsEnv, make_vec_agents
from ecoenvs.api.rollouts import rollout
from ecoenvs.core.configs import SHIPPED, read_config
from ecoenvs.core.model import Model
from ecoenvs.core.policy import Policy
from ecoenvs.core.registry import build_model, parallel_env
from ecoenvs.learners.others import Others, Script
from ecoenvs.learners.registry import find_policy, look_up
from ecoenvs.training.agent import load_agent

CAPABILITIES = ("restraint", "enforcement", "coordination", "self-reliance", "defence", "stealth")
PARTNERS = Path(__file__).with_name("pretrained")
ANCHORS = Path(__file__).with_name("anchors.csv")
MOST_SCRIPTS, MOST_AGENTS = 2, 1  # kinds of partner in one scenario


class Anchors(NamedTuple):
    """The mean focal returns that score 0 and 1."""

    random: float
    best: float
    best_script: str

    def score(self, returns: Any) -> Any:
        return (returns - self.random) / (self.best - self.random)


@dataclass(frozen=True)
class Substrate:
    """A world to train in, as `ecoenvs.train(env_id, parameters=parameters)` does."""

    name: str
    env_id: str
    summary: str
    episodes: int
    keywords: Mapping[str, Any]
    scripts: Mapping[str, Mapping[str, Any]]
    """For each script, the name of a `policy` of the environment, and any changes to it."""
    trained: Mapping[str, Mapping[str, Any]]
    """For each trained partner, the keywords of `train` that made it."""

    @property
    def parameters(self) -> dict[str, Any]:
        """The environment's keywords, with the training climate."""
        return copy.deepcopy(dict(self.keywords))

    def model(self, **changes: Any) -> Model:
        return build_model(self.env_id, **self.parameters | changes)

    def policy(self, name: str) -> Policy:
        """One of its scripts or trained partners."""
        if name in self.trained:
            return trained_policy(self.file_of(name))
        if name not in self.scripts:
            known = ", ".join([*self.scripts, *self.trained])
            raise ValueError(f"{self.name} has no partner {name!r}; use one of {known}")
        return find_policy(self.model(), **self.scripts[name])

    def file_of(self, partner: str) -> Path:
        return PARTNERS / f"{self.name}-{partner}.npz"

    def team(self, partners: Sequence[str]) -> Others:
        """One for each slot. All its teams have one form, so they compile only once."""
        members: list[str] = []
        policies = {name: self.policy(name) for name in dict.fromkeys(partners)}
        for known, room in ((self.scripts, MOST_SCRIPTS), (self.trained, MOST_AGENTS)):
            if len(present := [name for name in policies if name in known]) > room:
                raise ValueError(f"a team has room for {room} of {present}")
            members += (present + list(known)[:1] * room)[:room]
        scripts = [Script(policies.get(name) or self.policy(name)) for name in members]
        return Others(scripts, list(map(members.index, partners)))


def stored_rows(scenario: str) -> list[dict[str, str]]:
    with ANCHORS.open(encoding="utf-8") as file:
        return [row for row in csv.DictReader(file) if row["scenario"] == scenario]


@functools.cache
def trained_policy(path: Path) -> Policy:
    return load_agent(path).policy


@dataclass(frozen=True)
class Scenario:
    """A test of focal agents among frozen partners, as `ecoenvs.scenario` gives it.

    The first `num_focal` agents are the user's. No one is born or dies.
    """

    name: str
    substrate: str
    """The name of the environment, with its keywords, in which agents train for it."""
    summary: str
    capabilities: tuple[str, ...]
    num_focal: int
    partners: Mapping[str, int]
    """How many there are of each of the substrate's scripts and trained agents, in slot order."""
    climate: str
    changes: Mapping[str, Any]
    """The keywords that differ from the substrate's, the climate's included."""

    @property
    def role(self) -> Literal["resident", "visitor"]:
        """Whether the focal agents outnumber their partners, as residents, or are visitors."""
        return "resident" if self.num_focal > sum(self.partners.values()) else "visitor"

    @property
    def env_id(self) -> str:
        return SUBSTRATES[self.substrate].env_id

    @property
    def episodes(self) -> int:
        """How many episodes the benchmark plays."""
        return SUBSTRATES[self.substrate].episodes

    @property
    def parameters(self) -> dict[str, Any]:
        """The keywords with which any many-agent interface, or `train`, makes it from `env_id`."""
        substrate = SUBSTRATES[self.substrate]
        team = substrate.team(list(Counter(self.partners).elements()))
        agents = {"num_focal": self.num_focal, "others": team}
        return substrate.parameters | copy.deepcopy(dict(self.changes)) | agents

    @property
    def measured(self) -> dict[str, float]:
        """The stored mean focal return of "random", and of each of the substrate's policies."""
        return {row["policy"]: float(row["return"]) for row in stored_rows(self.name)}

    @property
    def anchors(self) -> Anchors:
        """The returns that score 0 and 1."""
        low, high = (row for row in stored_rows(self.name) if row["anchor"])
        return Anchors(float(low["return"]), float(high["return"]), high["policy"])

    def model(self) -> Model:
        return build_model(self.env_id, **self.parameters)

    def parallel_env(self, **keywords: Any) -> pettingzoo.ParallelEnv:
        """The focal agents of one world, for PettingZoo."""
        return parallel_env(self.env_id, **self.parameters | keywords)

    def make_vec_agents(self, num_worlds: int = 1, **keywords: Any) -> AgentsEnv:
        """A row for each focal agent of many worlds."""
        return make_vec_agents(self.env_id, num_worlds, **self.parameters | keywords)

    def partner_or_policy(self, name: str) -> Policy:
        substrate = SUBSTRATES[self.substrate]
        if name in (partners := [*substrate.scripts, *substrate.trained]):
            return substrate.policy(name)
        try:
            return look_up(self.model(), name)
        except ValueError as error:
            raise ValueError(f"{error}; or one of the partners {', '.join(partners)}") from None

    def focal_returns(
        self,
        policy: Any,
        episodes: int | None = None,
        seed: int = 0,
        threads: int | None = None,
        *,
        batched: bool = False,
    ) -> np.ndarray:
        """The mean return of a focal agent in each episode, for any policy that `rollout` takes."""
        policy = self.partner_or_policy(policy) if isinstance(policy, str) else policy
        episodes = self.episodes if episodes is None else episodes
        table = rollout(self.model(), policy, episodes, seed, threads, batched=batched)
        return table["return"].copy()

    def score(self, policy: Any, **options: Any) -> float:
        """The mean of `focal_returns`, where the random policy has 0 and the best script 1."""
        return float(self.anchors.score(self.focal_returns(policy, **options).mean()))


def read_scenarios() -> tuple[Mapping[str, Substrate], Mapping[str, Scenario]]:
    table, scenarios = read_config(SHIPPED / "scenarios.toml"), {}
    substrates = {name: Substrate(name, **one) for name, one in table["substrates"].items()}
    for name, one in table["scenarios"].items():
        one["changes"] = one.get("changes", {}) | {
            "precipitation": table["climates"][one["climate"]]
        }
        one["capabilities"] = tuple(one["capabilities"])
        scenarios[name] = Scenario(name, name.partition("/")[0], **one)
    return MappingProxyType(substrates), MappingProxyType(scenarios)


SUBSTRATES, SCENARIOS = read_scenarios()


def scenario(name: str) -> Scenario:
    """One of the social scenarios, which docs/scenarios.md describes."""
    if name in SUBSTRATES:
        own = ", ".join(one.name for one in SCENARIOS.values() if one.substrate == name)
        raise ValueError(f"{name} is a substrate, to train on. Its scenarios are {own}.")
    if name not in SCENARIOS:
        close = difflib.get_close_matches(str(name), SCENARIOS, n=1)
        hint = f"Did you mean {close[0]}?" if close else f"They are {', '.join(SCENARIOS)}."
        raise ValueError(f"There is no scenario called {name!r}. {hint}")
    return SCENARIOS[name]
