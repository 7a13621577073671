"""Different policies for different agents of one world."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from pydantic import SerializeAsAny

from ecoenvs.core.jit.kernel import bind, kernel, unbound
from ecoenvs.core.model import Model
from ecoenvs.core.policy import Behaviour, Policy
from ecoenvs.core.random import mix, start_stream, uniform
from ecoenvs.core.state import Fields, Row, Shared
from ecoenvs.learners.player import Player

first = rest = unbound


@kernel
def hand_down(mind: Row, member: Row) -> None:
    uniform(mind.rng)
    start_stream(member.rng, mix(mind.rng.key, mind.rng.draws))
    member.slot = mind.slot


@kernel
def begin_either(mind: Row) -> None:
    if mind.takes_first[mind.slot]:
        hand_down(mind, mind.first)
        first(mind.first)
    else:
        hand_down(mind, mind.rest)
        rest(mind.rest)


@kernel
def act_either(mind: Row, observation: Any) -> int:
    if mind.takes_first[mind.slot]:
        return first(mind.first, observation)
    return rest(mind.rest, observation)


@kernel
def learn_either(mind: Row, reward: float, observation: Any, terminated: bool) -> None:
    if mind.takes_first[mind.slot]:
        first(mind.first, reward, observation, terminated)
    else:
        rest(mind.rest, reward, observation, terminated)


class Either(Policy):
    """The agents in some `slots` follow the first policy, and the rest another."""

    first: SerializeAsAny[Policy]
    rest: SerializeAsAny[Policy]
    slots: frozenset[int]

    def memory(self, model: Model) -> Fields:
        takes_first = Shared(np.isin(np.arange(model.agent_slots()), list(self.slots)))
        minds = {"first": self.first.mind(model), "rest": self.rest.mind(model)}
        return {"takes_first": takes_first, **minds}

    def behaviour(self, model: Model) -> Behaviour:
        generic = Behaviour(act_either, begin_either, learn_either)
        parts = zip(generic, self.first.behaviour(model), self.rest.behaviour(model), strict=True)
        return Behaviour(*(bind(either, first=one, rest=other) for either, one, other in parts))


def team(model: Model, players: Sequence[Player]) -> Player:
    """One player for each of a world's agents, as a single policy."""
    if len(players) != model.players():
        raise ValueError(
            f"{model.players()} agents need as many policies, not {len(players)}. "
            "An id or a many-agent env gives you every agent, and gym.make only the first"
        )
    *members, whole = dict.fromkeys(players)
    for member in members:
        slots = frozenset(slot for slot, player in enumerate(players) if player is member)
        either = Either(first=member.policy, rest=whole.policy, slots=slots)
        minds = {"first": member.minds.example(), "rest": whole.minds.example()}
        whole = Player(model, either, like={**either.mind(model), **minds})
    return whole
