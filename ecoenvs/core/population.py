"""Models with many agents: births, and leaving all but one of them to a script."""

from typing import Any, ClassVar, Self

from pydantic import model_validator

from ecoenvs.core.jit.kernel import bind, kernel, large_kernel, unbound
from ecoenvs.core.jit.lowering import index_of, row_at
from ecoenvs.core.model import Model, Rules
from ecoenvs.core.observations import observation_field
from ecoenvs.core.policy import Policy, Random, seed_mind
from ecoenvs.core.random import mix
from ecoenvs.core.state import Fields, Repeated, Row, blank, transient
from ecoenvs.core.storage.logical_state import Migration, prefixed

reset = step = observe = begin = act = unbound

NO_ROOM = -1


class Population(Model):
    """A model with several agent slots."""

    breeds: ClassVar[bool] = False
    """True if agents are born during an episode, so that their names cannot be listed before."""

    others: str | None = None
    """The name of a policy for every agent but the first. With None, all are the user's."""

    @model_validator(mode="after")
    def _check_others(self) -> Self:
        if self.others is not None and self.others not in self.scripts():
            raise ValueError(f"others is one of {', '.join(self.scripts())}, not {self.others!r}")
        return self

    def scripts(self) -> dict[str, Policy]:
        return {"random": Random(), **self.policies()}

    def players(self) -> int:
        return self.agent_slots() if self.others is None else 1

    def driven_state(self) -> Fields:
        if self.players() == self.agent_slots():
            return self.state()
        others = {
            "minds": Repeated(self.scripts()[self.others or ""].mind(self), self.agent_slots()),
            "known_id": blank(int, self.agent_slots()),
            "observation": transient(observation_field(self.observation_space())),
        }
        return {**self.state(), "others": others}

    def all_migrations(self) -> list[Migration]:
        of_minds = [] if self.others is None else self.scripts()[self.others].all_migrations()
        return super().all_migrations() + [prefixed("others.minds.", one) for one in of_minds]

    def driven_rules(self) -> Rules:
        rules = self.rules()
        if self.players() == self.agent_slots():
            return rules
        script = self.scripts()[self.others or ""].behaviour(self)
        kernels = {"observe": rules.observe, "begin": script.begin, "act": script.act}
        return rules._replace(
            reset=bind(reset_with_others, reset=rules.reset),
            step=bind(step_with_others, step=rules.step, **kernels),
        )


@kernel
def reset_with_others(world: Row) -> None:
    for agent in range(len(world.alive)):
        world.others.known_id[agent] = -1
    reset(world)


@kernel
def step_with_others(world: Row) -> None:
    others, slots = world.others, len(world.alive)
    for agent in range(1, slots):
        if world.alive[agent]:
            mind = row_at(others.minds, index_of(world) * slots + agent)
            if others.known_id[agent] != world.id[agent]:
                others.known_id[agent] = world.id[agent]
                seed_mind(mind, mix(world.key, world.id[agent]), agent)
                mind.species = world.species[agent]
                begin(mind)
            observe(world, agent, others.observation)
            action = act(mind, others.observation)
            world.action[agent] = action if 0 <= action < world.params.action_count else 0
    step(world)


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
