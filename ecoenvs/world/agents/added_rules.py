"""Rules that are added to a world of many agents: a user's own, and the rift valley's switches.

An added rule names what it brings, and gives kernels to run round the world's own step. That step
is shown the world without the added fields, so it is compiled once whatever is added to it.
"""

import dataclasses
import functools
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from typing import TYPE_CHECKING, Any, ClassVar, Self

import numpy as np
from pydantic import model_validator

from ecoenvs.core.jit.errors import is_users, require_kernel
from ecoenvs.core.jit.kernel import Kernel, bind, kernel, unbound
from ecoenvs.core.jit.lowering import as_bytes, scratch
from ecoenvs.core.jit.named_fields import field_writer
from ecoenvs.core.jit.optional_fields import fields_before, optional_field
from ecoenvs.core.model import Rules
from ecoenvs.core.parameters import Parameters
from ecoenvs.core.population import Trait
from ecoenvs.core.state import Declared, Fields, Row, Shared, blank, bounded, transient, undeclared
from ecoenvs.world.agents.crowd import CrowdModel, is_active
from ecoenvs.world.agents.image import MOST_GAUGES, paint_gauges
from ecoenvs.world.agents.neighbours import NOBODY, cell_index_fields

if TYPE_CHECKING:
    Mixin = CrowdModel
else:  # for as a Model it would hide the defaults of the bases that follow it
    Mixin = Parameters

first = rest = inner = reset = before_step = after_step = birth = feel = unbound
begin_life = write_deeds = get_trait = set_trait = write_trait = unbound
field_name, first_sense, end_of_senses, has_own_causes = "", 0, 0, False

without_additions, killers_in = fields_before("added"), optional_field("killed_by")


@dataclasses.dataclass(frozen=True, kw_only=True)
class AddedRule:
    """What a rule of your own adds to a world of many agents: names, state and kernels.

    Kernels find the number of each name, with _ for a space, in `world.actions`, `world.causes`,
    `world.deeds` and `world.symbols`.
    """

    actions: Sequence[str] = ()
    """To the world's own step, an agent that takes one of these is idle."""
    senses: Sequence[str] = ()
    """Bodily senses, which `feel` fills."""
    deeds: Sequence[str] = ()
    """What `count_deed` counts in each life, for `info`."""
    causes_of_death: Sequence[str] = ()
    """For `kill`."""
    traits: Sequence[str] = ()
    """Keywords of the model of which each agent has its own value, in `world.NAME[agent]` and in
    `info`. Founders have the keyword's and a newborn its parent's, unless a gene sets it."""
    each_agent: Fields = dataclasses.field(default_factory=dict)
    """What every life begins with, by example. Each becomes an array by slot."""
    state: Callable[[], Fields] = dict
    """Gives any other state, which `reset` sets."""
    info: Fields = dataclasses.field(default_factory=dict)
    """Other entries of `info`, which `describe` fills."""

    reset: Kernel | None = None
    """`reset(world)`, once the founders are there."""
    before_step: Kernel | None = None
    """`before_step(world)`."""
    birth: Kernel | None = None
    """`birth(world, child, parent)`, with their slots. A founder's parent is NOBODY."""
    after_step: Kernel | None = None
    """`after_step(world)`, once the newborn have had their `birth`."""
    feel: Kernel | None = None
    """`feel(world, agent, senses)` gives each of its senses a value from 0 to 1."""
    describe: Kernel | None = None
    """`describe(world, agent, info)`."""

    def __post_init__(self) -> None:
        for role in ("actions", "senses", "deeds", "causes_of_death", "traits"):
            names = getattr(self, role)
            if isinstance(names, str) or not all(isinstance(one, str) for one in names):
                raise ValueError(f"an added rule's {role} is a list of names, not {names!r}")
        for given, needed in (("senses", "feel"), ("info", "describe")):
            if bool(getattr(self, given)) != (getattr(self, needed) is not None):
                raise ValueError(f"an added rule needs both {given} and {needed}, or neither")
        for role in ("reset", "before_step", "birth", "after_step", "feel", "describe"):
            require_kernel(role, getattr(self, role))


@kernel
def count_deed(world: Row, agent: int, deed: int) -> None:
    """Count one more of `world.deeds` for an agent."""
    if not (0 <= agent < len(world.alive) and 0 <= deed < len(world.added.deed_totals)):
        raise ValueError("count_deed needs the slot of an agent, and one of world.deeds")
    world.added.deed_counts[agent, deed] += 1
    world.added.deed_totals[deed] += 1


@kernel
def kill(world: Row, agent: int, cause: int) -> None:
    """Terminate an agent, for one of `world.causes`.

    Its body has gone by the end of the step. One who has already died keeps the first cause.
    """
    if not (0 <= agent < len(world.alive) and 1 <= cause <= world.added.causes):
        raise ValueError("kill needs the slot of an agent, and one of world.causes")
    if is_active(world, agent):
        world.terminated[agent], world.killed_by[agent] = True, cause


@kernel
def entry_or_zero(array: np.ndarray | None, index: int) -> int:
    return 0 if array is None else array[index]


@kernel
def cause_of_death(world: Row, agent: int) -> int:
    """The cause that `kill` was given, or 0."""
    return entry_or_zero(killers_in(world), agent)


@kernel
def in_turn(world: Row) -> None:
    first(world)
    rest(world)


@kernel
def in_turn_for(world: Row, agent: int, argument: Any) -> None:
    first(world, agent, argument)
    rest(world, agent, argument)


@kernel
def do_nothing(world: Row) -> None:
    pass


@kernel
def do_nothing_for(world: Row, agent: int, argument: Any) -> None:
    pass


def one_after_another(kernels: Iterable[Kernel | None], for_agent: bool = False) -> Kernel:
    join, nothing = (in_turn_for, do_nothing_for) if for_agent else (in_turn, do_nothing)
    given = [one for one in kernels if one is not None] or [nothing]
    return functools.reduce(lambda one, other: bind(join, first=one, rest=other), given)


# These go round the world's own rules, which are `inner`.


@kernel
def renew_field(world: Row, child: int, parent: int) -> None:
    everyone, inborn = as_bytes(world[field_name]), as_bytes(world.added.inborn[field_name])
    for byte in range(len(inborn)):
        everyone[child * len(inborn) + byte] = inborn[byte]


@kernel
def get_entry(world: Row, agent: int) -> float:
    return world[field_name][agent]


@kernel
def set_entry(world: Row, agent: int, value: float) -> None:
    world[field_name][agent] = value


@kernel
def inherit_trait(world: Row, child: int, parent: int) -> None:
    value = world.params[field_name] if parent == NOBODY else get_trait(world, parent)
    set_trait(world, child, value)


@kernel
def begin_any_life(world: Row, child: int, parent: int) -> None:
    world.added.deed_counts[child] = 0
    inner(world, child, parent)


@kernel
def reset_with_additions(world: Row) -> None:
    inner(without_additions(world))
    world.added.deed_totals[:] = 0
    for slot in range(len(world.alive)):
        begin_life(world, slot, NOBODY)
    for slot in range(len(world.alive)):
        if world.alive[slot]:
            birth(world, slot, NOBODY)
    reset(world)


@kernel
def step_with_additions(world: Row) -> None:
    before_step(world)
    action, chosen, first_newborn = world.action, world.added.chosen, world.next_id
    for agent in range(len(action)):
        chosen[agent], action[agent] = action[agent], world.added.inner_action[action[agent]]
    inner(without_additions(world))
    for agent in range(len(action)):
        if world.alive[agent] and world.id[agent] >= first_newborn:
            begin_life(world, agent, world.parent_slot[agent])
            birth(world, agent, world.parent_slot[agent])
        else:
            action[agent] = chosen[agent]
    after_step(world)


@kernel
def feel_in_flat(world: Row, agent: int, out: np.ndarray) -> None:
    feel(world, agent, out[len(out) + first_sense : len(out) + end_of_senses])


@kernel
def feel_in_body(world: Row, agent: int, out: Row) -> None:
    body = out.body
    feel(world, agent, body[len(body) + first_sense : len(body) + end_of_senses])


@kernel
def feel_in_image(world: Row, agent: int, out: np.ndarray) -> None:
    senses = scratch(MOST_GAUGES, np.float32)[: end_of_senses - first_sense]
    feel(world, agent, senses)
    paint_gauges(senses, world.params.gauges + first_sense, out)


@kernel
def without_additions_for(world: Row, agent: int, argument: Any) -> None:
    inner(without_additions(world), agent, argument)


@kernel
def describe_deeds(world: Row, agent: int, info: Row) -> None:
    write_deeds(info, world.added.deed_counts[agent])


@kernel
def describe_trait(world: Row, agent: int, info: Row) -> None:
    value = scratch(1, np.float64)
    value[0] = get_trait(world, agent)
    write_trait(info, value)


@kernel
def describe_death(world: Row, agent: int, info: Row) -> None:
    if world.killed_by[agent] or not has_own_causes:
        info.death = world.killed_by[agent]


class WithAdditions:
    """A class's tuple of names, which for a model goes on with those of its added rules."""

    def __set_name__(self, owner: type, name: str) -> None:
        self.name = name

    def __get__(self, model: Any, cls: Any) -> tuple[str, ...]:
        if model is None:
            return getattr(super(Extensible, cls), self.name)
        return (*getattr(super(Extensible, model), self.name), *model.added_names(self.name))


def numbered(names: Sequence[str], first: int = 0) -> Any:
    return transient({name.replace(" ", "_"): n for n, name in enumerate(names, first)})


def by_slot(example: Any, slots: int) -> Any:
    one = np.asarray(undeclared(example))
    array = np.broadcast_to(one, (slots, *one.shape))
    return dataclasses.replace(example, example=array) if isinstance(example, Declared) else array


def refuse_repeats(what: str, names: Iterable[str]) -> None:
    if repeated := [name for name, count in Counter(names).items() if count > 1]:
        raise ValueError(f"an added rule brings the {what} {repeated[0]!r}, which is there already")


class Extensible(Mixin):
    """A world of many agents that takes `added_rules`. Put it first among the bases."""

    actions: ClassVar[Any] = WithAdditions()
    causes_of_death: ClassVar[Any] = WithAdditions()

    def added_rules(self) -> list[AddedRule]:
        """Its `AddedRule`s, in the order in which their kernels run."""
        return []

    def added_names(self, role: str) -> list[str]:
        return [name for rule in self.added_rules() for name in getattr(rule, role)]

    @model_validator(mode="after")
    def _check_additions(self) -> Self:
        if not isinstance(self, CrowdModel):
            raise ValueError("rules can be added only to a grid world with many bodies")
        for role, what, names in (
            ("actions", "action", self.action_names),
            ("senses", "sense", self.body_senses),
            ("causes_of_death", "cause of death", lambda: self.causes_of_death),
        ):
            if added := self.added_names(role):
                refuse_repeats(what, names())
                if not set(added) <= set(names()):
                    raise ValueError(f"this class sets its own {role}, which lack {added}")
        for name in self.traits_with_fields():
            self.check_trait(name)
        entries = [name for role in ("deeds", "traits", "info") for name in self.added_names(role)]
        refuse_repeats("entry of info", [*self.info(), *entries])
        return self

    def check_trait(self, name: str) -> None:
        if not isinstance(vars(self).get(name), float):
            raise ValueError(
                f"the trait {name!r} must be a keyword of the model that holds a real number: "
                f"give the class a line such as `{name}: float = 0.5`"
            )
        ours = [base for base in type(self).__mro__ if not is_users(base)]
        if any(name in getattr(base, "model_fields", ()) for base in ours):
            raise ValueError(
                f"the world's own step reads one {name} for all, so it cannot be a trait: "
                "give your rule a keyword of its own"
            )

    def body_senses(self) -> tuple[str, ...]:
        return (*super().body_senses(), *self.added_names("senses"))

    def has_users_rules(self) -> bool:
        return super().has_users_rules() or is_users(type(self).added_rules)

    def state(self) -> Fields:
        fields = {**super().state(), **cell_index_fields(self.body_slots())}
        if self.added_names("causes_of_death"):
            causes = len(self.causes_of_death)
            fields["killed_by"] = bounded(blank(np.int64, self.agent_slots()), 0, causes)
        return fields

    def traits_with_fields(self) -> list[str]:
        """The added traits, less any that the world's own step reads from `world.traits`."""
        return [name for name in self.added_names("traits") if name not in self.body_traits()]

    def driven_traits(self) -> dict[str, Trait]:
        return super().driven_traits() | {
            name: Trait(bind(get_entry, field_name=name), bind(set_entry, field_name=name))
            for name in self.traits_with_fields()
        }

    def for_each_trait(self, generic: Kernel) -> Iterable[Kernel]:
        for name in self.added_names("traits"):
            access = self.driven_traits()[name]._asdict()
            yield bind(generic, field_name=name, write_trait=field_writer((name,)), **access)

    def inborn(self) -> dict[str, Any]:
        """What is set afresh for each life."""
        fields = {name: one for rule in self.added_rules() for name, one in rule.each_agent.items()}
        return fields | ({"killed_by": 0} if self.added_names("causes_of_death") else {})

    def driven_state(self) -> Fields:
        fields, rules = super().driven_state(), self.added_rules()
        if not rules:
            return fields
        slots, actions, deeds = self.agent_slots(), self.action_names(), self.added_names("deeds")
        is_added = np.isin(actions, self.added_names("actions"))
        inner_action = np.where(is_added, self.idle_action or 0, np.arange(len(actions)))
        bookkeeping = {
            "deed_counts": bounded(blank(float, slots, len(deeds)), 0, 2**53),
            "deed_totals": blank(np.int64, len(deeds)),
            "chosen": transient(blank(np.int64, slots)),
            "inner_action": Shared(inner_action),
            "causes": transient(len(self.causes_of_death)),
            "inborn": transient({name: by_slot(one, 1) for name, one in self.inborn().items()}),
        }
        added = [
            ("added", bookkeeping),
            ("actions", numbered(actions)),
            ("causes", numbered(self.causes_of_death, first=1)),
            ("deeds", numbered(deeds)),
            ("symbols", numbered(self.symbols())),
            *((name, blank(float, slots)) for name in self.traits_with_fields()),
        ]
        for rule in rules:
            added += [(name, by_slot(one, slots)) for name, one in rule.each_agent.items()]
            added += rule.state().items()
        refuse_repeats("field", [*fields, *(name for name, _ in added)])
        return {**fields, **dict(added)}

    def driven_info(self) -> Fields:
        info = {**super().driven_info(), **dict.fromkeys(self.added_names("deeds"), 0)}
        for rule in self.added_rules():
            info |= dict.fromkeys(rule.traits, 0.0)
            info |= {**rule.info, **({"death": 0} if rule.causes_of_death else {})}
        return info

    def extended_rules(self) -> Rules:
        own, rules = super().extended_rules(), self.added_rules()
        if not rules:
            return own
        hooks = {
            role: one_after_another([getattr(one, role) for one in rules], role == "birth")
            for role in ("reset", "before_step", "birth", "after_step")
        }
        renewals = [bind(renew_field, field_name=name) for name in self.inborn()]
        renewals += self.for_each_trait(inherit_trait)
        hooks["begin_life"] = bind(begin_any_life, inner=one_after_another(renewals, True))
        return own._replace(
            reset=bind(reset_with_additions, inner=own.reset, **hooks),
            step=bind(step_with_additions, inner=own.step, **hooks),
            observe=one_after_another(self.observers(own.observe), for_agent=True),
            describe=one_after_another(self.describers(own.describe), for_agent=True),
        )

    def observers(self, own: Kernel) -> Iterable[Kernel]:
        """Senses are found from the end of the body, with which a flat observation ends too."""
        yield bind(without_additions_for, inner=own)
        senses = self.body_senses()
        generic = {"flat": feel_in_flat, "image": feel_in_image}.get(self.observation, feel_in_body)
        for rule in self.added_rules():
            if rule.senses:
                start = senses.index(rule.senses[0]) - len(senses)
                place = {"first_sense": start, "end_of_senses": start + len(rule.senses)}
                yield bind(generic, feel=rule.feel, **place)

    def describers(self, own: Kernel) -> Iterable[Kernel | None]:
        yield bind(without_additions_for, inner=own)
        if deeds := self.added_names("deeds"):
            yield bind(describe_deeds, write_deeds=field_writer(tuple(deeds)))
        if self.added_names("causes_of_death"):
            yield bind(describe_death, has_own_causes="death" in self.info())
        yield from self.for_each_trait(describe_trait)
        yield from (rule.describe for rule in self.added_rules())
