"""Different policies for different agents of one world."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
from pydantic import SerializeAsAny

from ecoenvs.core.jit.kernel import bind, kernel, unbound
from ecoenvs.core.model import Model
from ecoenvs.core.policy import Behaviour, Policy
from ecoenvs.core.random import mix, start_stream, uniform
from ecoenvs.core.state import Fields, Row, Shared
from ecoenvs.core.storage.logical_state import Migration, prefixed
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

    def all_migrations(self) -> list[Migration]:
        parts = {"first.": self.first, "rest.": self.rest}
        return [prefixed(name, one) for name in parts for one in parts[name].all_migrations()]

    def behaviour(self, model: Model) -> Behaviour:
        generic = Behaviour(act_by_slot, begin_by_slot, learn_by_slot)
        parts = zip(generic, self.first.behaviour(model), self.rest.behaviour(model), strict=True)
        return Behaviour(*(bind(combined, first=one, rest=other) for combined, one, other in parts))


def distinct(policies: Sequence[Any]) -> tuple[list[Any], list[int]]:
    """The different ones among some policies, and the number among those of each."""

    def key(one: Any) -> Any:
        is_plain = isinstance(one, str | Policy) and "array(" not in repr(one)
        return (type(one), repr(one)) if is_plain else id(one)  # a repr abridges large arrays

    keys = list(map(key, policies))
    found = dict(zip(keys, policies, strict=True))
    return list(found.values()), list(map(list(found).index, keys))


def by_slot(
    model: Model, members: Sequence[tuple[Policy, Fields, Iterable[int]]]
) -> tuple[Policy, Fields]:
    """One policy and its mind, from several of each and the slots that they play."""
    *firsts, (whole, mind, _) = members
    for policy, own, slots in firsts:
        whole = PolicyBySlot(first=policy, rest=whole, slots=frozenset(slots))
        mind = {**whole.mind(model), "first": own, "rest": mind}
    return whole, mind


def team(model: Model, players: Sequence[Player]) -> Player:
    """One player for each of a world's agents, as a single policy."""
    if len(players) != model.players():
        raise ValueError(
            f"{model.players()} agents need as many policies, not {len(players)}. "
            "An id or a many-agent env gives you every focal agent, and gym.make only the first"
        )
    members = [
        (one.policy, one.minds.example(), [n for n, player in enumerate(players) if player is one])
        for one in dict.fromkeys(players)
    ]
    policy, mind = by_slot(model, members)
    return Player(model, policy, like=mind)
