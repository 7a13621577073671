"""The policy protocol, shared by scripted strategies, learners and genomes."""

from __future__ import annotations

from abc import abstractmethod
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple

import numpy as np

from ecoenvs.core.jit.kernel import Kernel, kernel, large_kernel
from ecoenvs.core.jit.rows import copy_row
from ecoenvs.core.parameters import Parameters
from ecoenvs.core.random import MINDS, STREAM, integer, mix, start_stream
from ecoenvs.core.state import Fields, Row, State, blank, bounded, transient
from ecoenvs.core.storage.logical_state import Added, Migration, inherited_migrations

if TYPE_CHECKING:
    from ecoenvs.core.model import Model


@kernel
def no_op(mind: Row) -> None:
    pass


@kernel
def learn_nothing(mind: Row, reward: float, observation: Any, terminated: bool) -> None:
    pass


class Behaviour(NamedTuple):
    """A policy's kernels. Each deals with one agent, and sees only what that agent observes.

    Besides the policy's own `memory()`, a `mind` has `params` (the policy's), `task` (the model's
    params), `rng` (a random stream of its own) and its agent's `slot` and `species`.
    """

    act: Kernel
    """`act(mind, observation)` returns an action."""
    begin: Kernel = no_op
    """`begin(mind)` is called as each episode starts. What it leaves alone is remembered."""
    learn: Kernel = learn_nothing
    """`learn(mind, reward, observation, terminated)` is told what the last action led to."""


class Policy(Parameters):
    """A way to behave: validated parameters, memory by example, and compiled kernels."""

    migrations: ClassVar[tuple[Migration, ...]] = (Added("species"),)
    """How this class's `memory()` has changed since files of it were stored, the oldest first."""

    @abstractmethod
    def behaviour(self, model: Model) -> Behaviour:
        """The kernels by which it acts and learns in a model."""

    def memory(self, model: Model) -> Fields:
        """One agent's memory as it is born, by example."""
        return {}

    def check_settings(self, model: Model) -> None:
        """Refuse settings that would have no effect. A stored run keeps them, and is not asked."""

    def mind(self, model: Model) -> Fields:
        """All that a newborn mind holds. Its stream has still to be seeded."""
        fixed = {"params": self.params(), "task": model.kernel_params()}
        slot = bounded(0, 0, model.agent_slots() - 1)
        species = bounded(0, 0, len(model.species()) - 1)
        common = {"rng": blank(STREAM), "slot": slot, "species": species}
        return {**fixed, **common, **self.memory(model)}

    def minds(self, model: Model, count: int) -> State:
        return State(self.mind(model), count)

    def all_migrations(self) -> list[Migration]:
        return inherited_migrations(type(self))


@kernel
def seed_mind(mind: Row, seed: Any, agent: int) -> None:
    start_stream(mind.rng, mix(mix(mix(np.uint64(MINDS), 0), seed), agent))
    mind.slot = agent


@large_kernel
def renew_mind(mind: Row, inborn: Row) -> None:
    """A newborn knows nothing of what the last agent in its slot had learned."""
    key, draws, slot = mind.rng.key, mind.rng.draws, mind.slot
    copy_row(mind, inborn)
    mind.rng.key, mind.rng.draws, mind.slot = key, draws, slot


@kernel
def whole_action(action: Any) -> int:
    """What an `act` kernel returned. For an integer, the check compiles to nothing."""
    if action % 1 != 0:
        raise ValueError("a policy's act returned a fraction, but an action is a whole number")
    return np.int64(action)  # type: ignore[return-value]


@kernel
def act_at_random(mind: Row, observation: Any) -> int:
    return integer(mind.rng, mind.action_count)


class Random(Policy):
    """Every action is equally likely."""

    def memory(self, model: Model) -> Fields:
        return {"action_count": transient(len(model.actions))}

    def behaviour(self, model: Model) -> Behaviour:
        return Behaviour(act_at_random)
