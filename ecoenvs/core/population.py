"""Models with many agents: births, and leaving some of them to other policies."""

import os
import pkgutil
from collections.abc import Callable, Sequence
from typing import Annotated, Any, ClassVar, NamedTuple, Self

import numpy as np
from pydantic import Field, field_serializer, field_validator, model_validator

from ecoenvs.core.jit.kernel import Kernel, bind, kernel, large_kernel, unbound
from ecoenvs.core.jit.lowering import index_of, row_at
from ecoenvs.core.model import Model, Rules
from ecoenvs.core.observations import UnreadableObservation, observation_field
from ecoenvs.core.policy import Policy, Random, learn_nothing, renew_mind, seed_mind, whole_action
from ecoenvs.core.random import mix
from ecoenvs.core.state import Fields, Repeated, Row, Shared, blank, transient
from ecoenvs.core.storage.logical_state import Added, Migration, prefixed

reset = step = observe = begin = act = learn = unbound
learns = remembers = any_in_python = False  # bound, so that what is not needed is not compiled
column = 0

NO_ROOM = -1
IN_PYTHON = "<Python>"  # what a file holds in place of others that are the user's own code
OTHERS = "ecoenvs.learners.others:Others"  # imported only for what is no script of the model's


def is_file_name(given: Any) -> bool:
    return isinstance(given, os.PathLike) or (isinstance(given, str) and given.endswith(".npz"))


class OtherAgents(NamedTuple):
    """How the agents that are not focal are played."""

    policy: Policy
    mind: Fields
    """What each of their lives begins with."""
    functions: Sequence[tuple[Callable[[Any], Any], np.ndarray]] = ()
    """Python functions, each with the slots that it plays in place of `policy`."""


class Trait(NamedTuple):
    """The kernels that reach an agent's own value of a keyword."""

    get_trait: Kernel
    """`get_trait(world, agent)`."""
    set_trait: Kernel
    """`set_trait(world, agent, value)`."""


class Population(Model):
    """A model with several agent slots."""

    breeds: ClassVar[bool] = False
    """True if agents are born during an episode, so that their names cannot be listed before."""
    causes_of_death: ClassVar[tuple[str, ...]] = ()
    """The names of the values of `info["death"]`, from 1 on."""

    others: Any = None
    """Who plays the agents that are not focal: a policy or its name, an agent, a genome, a file of
    either, a batched function, or a list with one for each slot. With None, all are the user's."""
    num_focal: Annotated[int, Field(ge=1)] | None = None
    """How many slots, from the first, are the user's, whoever is born in them. With None it is one
    if there are `others`. Given alone, it leaves the rest to "reference"."""

    @field_validator("others")
    @classmethod
    def _take_others(cls, given: Any) -> Any:
        if given is None or (isinstance(given, str) and not is_file_name(given)):
            return given
        return pkgutil.resolve_name(OTHERS).of(given)

    @model_validator(mode="after")
    def _check_others(self) -> Self:
        if self.num_focal is not None:
            if self.num_focal > (slots := self.agent_slots()):
                raise ValueError(f"num_focal is {self.num_focal}, but there are {slots} slots")
            if self.others is None:
                vars(self)["others"] = "reference"
        if isinstance(self.others, str) and self.others not in self.scripts():
            self.other_agents()
        return self

    @field_serializer("others")
    def _store_others(self, others: Any) -> Any:
        return others if isinstance(others, str | None) else others.stored(self)

    @classmethod
    def with_functions(cls, keywords: dict[str, Any], functions: dict[str, Any]) -> dict[str, Any]:
        stored = keywords.get("others")
        if is_file_name(stored) or isinstance(stored, list):
            raise ValueError("it names another file for its others")
        if stored == IN_PYTHON:
            if functions.get("others") is None:
                raise ValueError("its other agents were Python code; pass them again, as others=")
            keywords = keywords | {"others": functions.pop("others")}
        return super().with_functions(keywords, functions)

    def scripts(self) -> dict[str, Policy]:
        return {"random": Random(), **self.policies()}

    def other_agents(self) -> OtherAgents:
        if isinstance(self.others, str) and (script := self.scripts().get(self.others)):
            return OtherAgents(script, script.mind(self))
        return pkgutil.resolve_name(OTHERS).of(self.others).for_model(self)

    def seen_by_others(self) -> Self:
        """A script of its own that cannot read the user's kind of observation is shown symbols."""
        try:
            if isinstance(self.others, str) and (script := self.scripts().get(self.others)):
                script.behaviour(self)
        except UnreadableObservation:
            return self.replace(observation="symbols")
        return self

    def spend_energy(self) -> Kernel | None:
        """A kernel `spend(world, agent, energy)`, by which an agent pays for costly genes."""
        return None

    def body_traits(self) -> tuple[str, ...]:
        """Keywords of which each agent has its own value, in `world.traits[agent, trait]`."""
        return ()

    def driven_traits(self) -> dict[str, Trait]:
        """Those, and any that rules add."""
        return {
            name: Trait(bind(get_column, column=n), bind(set_column, column=n))
            for n, name in enumerate(self.body_traits())
        }

    def players(self) -> int:
        return self.agent_slots() if self.others is None else self.num_focal or 1

    def params(self) -> dict[str, Any]:
        return {name: one for name, one in super().params().items() if name != "num_focal"}

    def calls_python(self) -> bool:
        is_named = isinstance(self.others, str)
        return self.players() < self.agent_slots() and not is_named and self.others.in_python()

    def driven_state(self) -> Fields:
        if self.players() == (slots := self.agent_slots()):
            return self.state()
        _, mind, functions = self.other_agents()
        is_compiled = np.ones(slots, bool)
        for _, in_python in functions:
            is_compiled[in_python] = False
        others = {
            "minds": Repeated(mind, slots),
            "inborn": transient(mind),
            "is_compiled": Shared(is_compiled),
            "known_id": blank(int, slots),
            "last_reward": blank(float, slots),
            "observation": transient(observation_field(self.seen_by_others().observation_space())),
        }
        return {**self.state(), "others": others}

    def all_migrations(self) -> list[Migration]:
        if self.players() == self.agent_slots():
            return super().all_migrations()
        of_minds = self.other_agents().policy.all_migrations()
        own = [Added("others.last_reward"), *(prefixed("others.minds.", one) for one in of_minds)]
        return super().all_migrations() + own

    def extended_rules(self) -> Rules:
        """`rules()`, with any that are added to them."""
        return self.rules()

    def driven_rules(self) -> Rules:
        rules = self.extended_rules()
        if self.players() == self.agent_slots():
            return rules
        policy = self.other_agents().policy
        script = policy.behaviour(seen := self.seen_by_others())
        needs = {
            "learns": script.learn is not learn_nothing,
            "remembers": bool(policy.memory(seen)),
            "any_in_python": self.calls_python(),
        }
        kernels = {"step": rules.step, "observe": seen.extended_rules().observe, **script._asdict()}
        return rules._replace(
            reset=bind(reset_with_others, reset=rules.reset),
            step=bind(step_with_others, **needs, **kernels),
        )


@kernel
def get_column(world: Row, agent: int) -> float:
    return world.traits[agent, column]


@kernel
def set_column(world: Row, agent: int, value: float) -> None:
    world.traits[agent, column] = value


@kernel
def reset_with_others(world: Row) -> None:
    for agent in range(len(world.alive)):
        world.others.known_id[agent] = -1
    reset(world)


@kernel
def step_with_others(world: Row) -> None:
    """An agent learns from its last step just before its next, so that it is observed only once."""
    others, slots = world.others, len(world.alive)
    for agent in range(world.params.players, slots):
        if world.alive[agent] and (not any_in_python or others.is_compiled[agent]):
            mind = row_at(others.minds, index_of(world) * slots + agent)
            observe(world, agent, others.observation)
            if others.known_id[agent] != world.id[agent]:
                others.known_id[agent] = world.id[agent]
                if learns or remembers:
                    renew_mind(mind, others.inborn)
                seed_mind(mind, mix(world.key, world.id[agent]), agent)
                mind.species = world.species[agent]
                begin(mind)
            else:
                learn(mind, others.last_reward[agent], others.observation, False)
            action = whole_action(act(mind, others.observation))
            if not 0 <= action < world.params.action_count:
                raise ValueError("`others` chose an action that this environment does not have")
            world.action[agent] = action
    step(world)
    for agent in range(slots if learns else 0):
        others.last_reward[agent] = world.reward[agent]


@large_kernel
def give_birth(world: Row, parent: int) -> Any:
    """Put a newborn of the parent's species in a free slot, and return that slot or NO_ROOM.

    The model sets up the rest of its state. It first acts in the next step. Its `parent_slot` is
    where its parent was at the birth: once the parent has died, another may be born there.
    """
    slots = len(world.alive)
    for tried in range(slots):
        slot = (world.last_birth + 1 + tried) % slots
        if not world.alive[slot]:
            world.alive[slot], world.action[slot], world.last_birth = True, 0, slot
            world.id[slot], world.parent[slot] = world.next_id, world.id[parent]
            world.parent_slot[slot], world.species[slot] = parent, world.species[parent]
            world.next_id += 1
            return slot
    return NO_ROOM
