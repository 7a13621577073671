"""What `others=` may be given, and how a file holds it."""

import contextlib
import copy
import inspect
import os
import pickle
import pkgutil
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

import cloudpickle
import numpy as np

from ecoenvs.core.model import Model
from ecoenvs.core.policy import Policy, Random
from ecoenvs.core.population import IN_PYTHON, OtherAgents, is_file_name
from ecoenvs.core.state import Fields
from ecoenvs.core.storage.archive import kind_of
from ecoenvs.learners.network.policy import TrainedNetwork
from ecoenvs.learners.player import Player
from ecoenvs.learners.registry import find_policy
from ecoenvs.learners.stored import (
    NotStorable,
    arrays_from_text,
    memory_of,
    mind_with,
    restored_policy,
    stored_policy,
)
from ecoenvs.learners.teams import by_slot, distinct


def load_player(path: str | os.PathLike[str]) -> Any:
    """The genome or the trained agent that a file holds."""
    loader = "load_genome" if kind_of(path) == "genome" else "load_agent"
    return pkgutil.resolve_name(f"ecoenvs:{loader}")(path)


class Script(NamedTuple):
    """A compiled policy, and the memory with which each life begins."""

    policy: Policy | Mapping[str, Any]
    """Itself, or as a file holds it."""
    memory: Mapping[str, np.ndarray] | None = None
    made_for: Model | None = None

    def mind(self, model: Model) -> tuple[Policy, Fields]:
        if self.made_for is not None and (
            self.made_for.observation_space() != model.observation_space()
            or len(self.made_for.actions) != len(model.actions)
        ):
            raise ValueError("this policy was made for other observations or actions")
        policy = self.policy
        if not isinstance(policy, Policy):
            policy = restored_policy(policy, model)
        if self.memory is None:
            return policy, policy.mind(model)
        return policy, mind_with(policy, model, self.memory)


class Predictor:
    """A Stable-Baselines3 policy as a batched function. It samples, unless it is a DQN's."""

    batched = True

    def __init__(self, policy: Any) -> None:
        self.policy = policy

    def __call__(self, observations: Any) -> np.ndarray:
        return self.policy.predict(observations)[0]

    def chances(self, observations: Any) -> np.ndarray:
        if not hasattr(self.policy, "get_distribution"):
            return self(observations)
        tensors, _ = self.policy.obs_to_tensor(observations)
        return self.policy.get_distribution(tensors).distribution.probs.detach().numpy()

    def __deepcopy__(self, memo: Any) -> "Predictor":
        return copy.copy(self)  # the weights are shared, and a memory is replaced, never changed


class MaskedPredictor(Predictor):
    def __call__(self, observations: Any, action_masks: Any = None) -> np.ndarray:
        return self.policy.predict(observations, action_masks=action_masks)[0]


class RecurrentPredictor(Predictor):
    memory: Any = None
    starts: Any = None

    def reset(self, rows: np.ndarray | None = None) -> None:
        self.starts = rows
        if rows is None:
            self.memory = None

    def __call__(self, observations: Any) -> np.ndarray:
        actions, self.memory = self.policy.predict(observations, self.memory, self.starts)
        self.starts = None
        return actions

    def chances(self, observations: Any) -> np.ndarray:
        raise ValueError("the exact track scores a policy with no memory")


def takes_masks(act: Callable[..., Any]) -> bool:
    with contextlib.suppress(ValueError):  # for a function with no signature
        return "action_masks" in inspect.signature(act).parameters
    return False


def as_predictor(given: Any) -> Predictor | None:
    """None unless it is a Stable-Baselines3 agent, model or policy."""
    if not hasattr(learner := getattr(given, "algorithm", given), "predict"):
        return None
    policy = getattr(learner, "policy", learner)
    if takes_masks(policy.predict):
        return MaskedPredictor(policy)
    return (RecurrentPredictor if hasattr(policy, "lstm_actor") else Predictor)(policy)


Member = str | Script | Callable[[Any], Any]


def as_member(given: Any) -> Member:
    if is_file_name(given):
        given = load_player(given)
    if hasattr(given, "decoder"):  # a genome
        given = given.policy()
    if isinstance(given, str):
        return given
    if isinstance(given, Policy):
        return Script(given)
    if isinstance(given, Player):
        if isinstance(given.policy, TrainedNetwork):  # which begins each life with a blank memory
            return Script(given.policy)
        return Script(given.policy, memory_of(given), given.model)
    if predictor := as_predictor(given):
        return predictor
    if isinstance(given, type) or not callable(given):
        raise ValueError(
            "it takes a policy's name, a Policy, a player, an agent, a genome, the .npz file of "
            "either, a batched function, or a list of those"
        )
    if hasattr(given, "reset") and "rows" not in inspect.signature(given.reset).parameters:
        raise ValueError("a function with a memory needs reset(rows), to forget in some rows only")
    return given


class Others:
    """Who plays the other agents. It never changes, so copies of an environment share it."""

    def __init__(self, members: Sequence[Member], by_slot: Sequence[int] | None = None) -> None:
        self.members = tuple(members)
        self.by_slot = by_slot
        """For each slot that is not focal, the number of its member. None if there is just one."""

    @classmethod
    def of(cls, given: Any) -> "Others":
        if isinstance(given, Others):
            return given
        if isinstance(given, Mapping):
            return cls.restored(arrays_from_text(given))
        if isinstance(given, list | tuple):
            members, numbers = distinct(given)
            return cls([as_member(one) for one in members], numbers)
        return cls([as_member(given)])

    def for_model(self, model: Model) -> OtherAgents:
        count = model.agent_slots() - model.players()
        numbers = np.array([0] * count if self.by_slot is None else self.by_slot)
        if len(numbers) != count:
            raise ValueError(f"{count} other slots need as many policies, not {len(numbers)}")
        scripts, functions = [], []
        for number, member in enumerate(self.members):
            slots = model.players() + np.flatnonzero(numbers == number)
            if isinstance(member, str):
                member = Script(find_policy(model, member))
            if isinstance(member, Script):
                scripts.append((*member.mind(model), slots.tolist()))
            else:
                functions.append((member, slots))
        policy, mind = by_slot(model, scripts or [(Random(), Random().mind(model), [])])
        return OtherAgents(policy, mind, functions)

    def in_python(self) -> bool:
        return any(map(callable, self.members))

    def stored(self, model: Model | None = None) -> Any:
        """As JSON values and arrays, or IN_PYTHON if any of them is the user's own code."""

        def one(member: Member) -> Any:
            if isinstance(member, str):
                return member
            if not isinstance(member, Script):
                raise NotStorable
            return {"policy": stored_policy(member.policy, model), "memory": member.memory}

        try:
            return {"members": list(map(one, self.members)), "by_slot": self.by_slot}
        except NotStorable:
            return IN_PYTHON

    @classmethod
    def restored(cls, stored: Mapping[str, Any]) -> "Others":
        try:
            members: list[Member] = [
                one if isinstance(one, str) else Script(dict(one["policy"]), one["memory"])
                for one in stored["members"]
            ]
            numbers = stored["by_slot"]
            is_whole = set(numbers or [0]) <= set(range(len(members)))
        except (KeyError, TypeError):
            is_whole = False
        if not is_whole:
            raise ValueError("a table is not a policy: give a name, a file's path or a list")
        return cls(members, numbers)

    def __repr__(self) -> str:
        kinds = [one.policy if isinstance(one, Script) else one for one in self.members]
        names = [one if isinstance(one, str) else type(one).__name__ for one in kinds]
        return f"<others: {', '.join(names)}>"

    def __deepcopy__(self, memo: Any) -> "Others":
        return self

    def __reduce__(self) -> Any:
        return unpickle, (cloudpickle.dumps(self.members), self.by_slot)  # which takes a lambda


def unpickle(members: bytes, by_slot: Sequence[int] | None) -> Others:
    return Others(pickle.loads(members), by_slot)
