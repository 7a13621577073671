"""A policy that has lost some senses or actions, to find what a behaviour depends on."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from gymnasium import spaces

from ecoenvs.core.jit.kernel import bind, kernel, unbound
from ecoenvs.core.jit.lowering import flat
from ecoenvs.core.policy import Behaviour, Policy
from ecoenvs.core.random import integer
from ecoenvs.core.state import Fields, Row, Shared
from ecoenvs.world.model import GridModel

act = learn = dull = unbound


@kernel
def zero(values: np.ndarray, entries: np.ndarray) -> None:
    for entry in entries:
        flat(values)[entry] = 0


@kernel
def dull_array(lost: Row, observation: np.ndarray) -> None:
    zero(observation, lost.entries)


@kernel
def dull_view_and_body(lost: Row, observation: Any) -> None:
    view = flat(observation["view"])
    zero(view, lost.view_entries)
    zero(observation.body, lost.entries)
    for symbol in lost.symbols:
        for cell in range(len(view)):
            view[cell] = 0 if view[cell] == symbol else view[cell]


@kernel
def act_without(mind: Row, observation: Any) -> int:
    lost = mind.knocked_out
    dull(lost, observation)
    action = act(mind, observation)
    for refused in lost.actions:
        if action == refused:
            return lost.instead[integer(mind.rng, len(lost.instead))]
    return action


@kernel
def learn_without(mind: Row, reward: float, observation: Any, terminated: bool) -> None:
    dull(mind.knocked_out, observation)
    learn(mind, reward, observation, terminated)


def lost_senses(model: Any, senses: list[str | int]) -> dict[str, Any]:
    """The entries of an observation that are to read 0, and the symbols that become ground."""
    space, is_grid = model.observation_space(), isinstance(model, GridModel)
    symbols, body = (model.symbols()[1:], model.body_senses()) if is_grid else ((), ())
    is_dict = isinstance(space, spaces.Dict)
    if is_dict and set(space) != {"view", "body"}:
        raise ValueError("a knock-out needs a Box, a Discrete, or a Dict of view and body")
    size = int(np.prod((space["body"] if is_dict else space).shape))
    entries, unseen = [], []
    for sense in senses:
        if sense in symbols:
            unseen.append(symbols.index(sense))
        elif sense in body:
            entries.append(size - len(body) + body.index(sense))
        elif type(sense) is int and 0 <= sense < size:
            entries.append(sense)
        else:
            known = ", ".join((*symbols, *body, *model.actions))
            raise ValueError(f"cannot knock out {sense!r}; use {known}, or an entry below {size}")
    lost: dict[str, Any] = {"entries": entries, "view_entries": [], "symbols": []}
    if is_grid and model.observation == "image" and {*symbols, *body} & set(senses):
        raise ValueError("neither a symbol nor a sense can be knocked out of an image")
    if unseen and model.observation == "rgb":
        raise ValueError("a symbol cannot be knocked out of an image")
    if unseen and model.observation == "symbols":
        lost["symbols"] = [plane + 1 for plane in unseen]
    elif unseen:
        viewed = int(np.prod(space["view"].shape)) if is_dict else size - len(body)
        planes = np.arange(viewed).reshape(len(symbols), -1)
        lost["view_entries" if is_dict else "entries"] += planes[unseen].ravel().tolist()
    return lost


class KnockedOut(Policy):
    """It keeps the params and memory of the policy that it wraps."""

    intact: Policy
    """The policy that acts and learns."""
    lost: Sequence[str | int]
    """Names of actions, symbols and bodily senses, or entries of an observation or of its body."""

    def params(self) -> dict[str, Any]:
        return self.intact.params()

    def memory(self, model: Any) -> Fields:
        lost = lost_senses(model, [one for one in self.lost if one not in model.actions])
        lost["actions"] = [n for n, action in enumerate(model.actions) if action in self.lost]
        left = [n for n in range(len(model.actions)) if n not in lost["actions"]]
        if not left:
            raise ValueError("a knock-out must leave at least one action")
        lost["instead"] = [model.idle_action] if model.idle_action in left else left
        tables = {name: Shared(np.array(numbers, np.int64)) for name, numbers in lost.items()}
        return {**self.intact.memory(model), "knocked_out": tables}

    def behaviour(self, model: Any) -> Behaviour:
        is_dict = isinstance(model.observation_space(), spaces.Dict)
        intact, dulled = self.intact.behaviour(model), dull_view_and_body if is_dict else dull_array
        return intact._replace(
            act=bind(act_without, act=intact.act, dull=dulled),
            learn=bind(learn_without, learn=intact.learn, dull=dulled),
        )
