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
def seed_member(mind: Row, member: Row) -> None:
    uniform(mind.rng)
    start_stream(member.rng, mix(mind.rng.key, mind.rng.draws))
    member.slot, member.species = mind.slot, mind.species


@kernel
def begin_by_slot(mind: Row) -> None:
    if mind.takes_first[mind.slot]:
        seed_member(mind, mind.first)
        first(mind.first)
    else:
        seed_member(mind, mind.rest)
        rest(mind.rest)


@kernel
def act_by_slot(mind: Row, observation: Any) -> int:
    if mind.takes_first[mind.slot]:
        return first(mind.first, observation)
    return rest(mind.rest, observation)


@kernel
def learn_by_slot(mind: Row, reward: float, observation: Any, terminated: bool) -> None:
    if mind.takes_first[mind.slot]:
        first(mind.first, reward, observation, terminated)
    else:
        rest(mind.rest, reward, observation, terminated)


class PolicyBySlot(Policy):
    """The agents in some `slots` follow the first policy, and the rest another."""

    first: SerializeAsAny[Policy]
    """The policy of the agents in `slots`."""
    rest: SerializeAsAny[Policy]
    """The policy of all the others."""
    slots: frozenset[int]
    """The agent slots that follow `first`."""

    def memory(self, model: Model) -> Fields:
        takes_first = Shared(np.isin(np.arange(model.agent_slots()), list(self.slots)))
        minds = {"first": self.first.mind(model), "rest": self.rest.mind(model)}
        return {"takes_first": takes_first, **minds}

    def behaviour(self, model: Model) -> Behaviour:
        generic = Behaviour(act_by_slot, begin_by_slot, learn_by_slot)
        parts = zip(generic, self.first.behaviour(model), self.rest.behaviour(model), strict=True)
        return Behaviour(*(bind(combined, first=one, rest=other) for combined, one, other in parts))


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
        combined = PolicyBySlot(first=member.policy, rest=whole.policy, slots=slots)
        minds = {"first": member.minds.example(), "rest": whole.minds.example()}
        whole = Player(model, combined, like={**combined.mind(model), **minds})
    return whole
