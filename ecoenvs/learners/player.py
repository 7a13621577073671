"""A compiled policy as a Python function of observations."""

from functools import cached_property
from typing import Any

import numpy as np

from ecoenvs.core.jit.kernel import Kernel, bind, entry_point, kernel, unbound
from ecoenvs.core.model import Model
from ecoenvs.core.observations import observation_field
from ecoenvs.core.policy import Behaviour, Policy, seed_mind, whole_action
from ecoenvs.core.random import check_seed
from ecoenvs.core.state import Fields, Row, State
from ecoenvs.learners.network.policy import TrainedNetwork
from ecoenvs.learners.registry import find_policy

act = learn = unbound


@kernel
def act_on(mind: Row, seen: Row) -> int:
    return whole_action(act(mind, seen.observation))


@kernel
def learn_from(mind: Row, reward: float, seen: Row, terminated: bool) -> None:
    learn(mind, reward, seen.observation, terminated)


class Player:
    """A policy with one agent's memory: `player(observation)` is its action.

    Call `reset()` each episode. Its memory is a newborn's, or else a copy of `like`.
    """

    slot = 0

    def __init__(
        self, model: Model, policy: Policy, seed: int = 0, like: Fields | None = None, slot: int = 0
    ) -> None:
        self.model, self.policy, self.slot = model, policy, slot
        self.space = model.observation_space()
        self.minds = policy.minds(model, 1) if like is None else State(like, 1)
        self._seen = State({"observation": observation_field(self.space)}, 1)
        self._act: Kernel | None = None
        self.reset(seed)

    @cached_property
    def behaviour(self) -> Behaviour:
        return self.policy.behaviour(self.model)

    @property
    def mind(self) -> Row:
        """What it remembers, by name."""
        return self.minds.row()

    def reset(self, seed: int | None = None) -> None:
        """Begin an episode, and restart its random choices if a seed is given."""
        if seed is not None:
            seed_mind(self.mind, np.uint64(check_seed(seed)), self.slot)
        self.behaviour.begin(self.mind)

    def __call__(self, observation: Any) -> int:
        self._perceive(observation)
        if self._act is None:
            self._rows = self.mind, self._seen.row()
            self._act = entry_point(bind(act_on, act=self.behaviour.act), *self._rows)
            self._learn = bind(learn_from, learn=self.behaviour.learn)
        return int(self._act(*self._rows))

    def learn(self, reward: float, observation: Any, terminated: bool) -> None:
        """Tell a learner what its last action led to."""
        if self._act is None:
            raise ValueError("there is nothing to learn from before the first action")
        self._perceive(observation)
        self._learn(self._rows[0], float(reward), self._rows[1], bool(terminated))

    def _perceive(self, observation: Any) -> None:
        if not self.space.contains(observation):
            raise ValueError(f"this policy acts on one observation, in the dtype of {self.space}")
        buffer = self._seen["observation"]
        if isinstance(buffer, State):
            for name, part in observation.items():
                buffer[name][0] = part
        else:
            buffer[0] = observation

    def __getstate__(self) -> dict[str, Any]:
        kept = {name: vars(self)[name] for name in ("model", "policy", "space", "minds", "_seen")}
        return kept | {"_act": None}


def as_player(model: Model, policy: str | Policy | Player, **parameters: Any) -> Player:
    """A policy that runs compiled, given by name, as itself or as a player with its memory."""
    if isinstance(policy, str | Policy):
        return Player(model, find_policy(model, policy, **parameters))
    if not isinstance(policy, Player):
        raise TypeError(f"this takes a policy's name, a Policy or a player, not {policy!r}")
    if parameters:
        raise ValueError(f"a player has its parameters already, so leave out {list(parameters)}")
    if policy.space != model.observation_space() or len(policy.model.actions) != len(model.actions):
        raise ValueError("this policy was made for other observations or actions")
    if isinstance(policy.policy, TrainedNetwork):
        policy.policy.memory(model)  # which refuses another number of slots or species
    return policy
