"""Compiled lifetimes: a policy and a model run together, with no Python between steps."""

import functools
from collections.abc import Callable
from typing import Any

import numpy as np

from ecoenvs.core.jit.kernel import Kernel, bind, kernel, unbound
from ecoenvs.core.jit.lowering import row_at
from ecoenvs.core.model import Model
from ecoenvs.core.observations import observation_field
from ecoenvs.core.parameters import LONGEST_TIME, whole_number
from ecoenvs.core.policy import Policy, renew_mind, seed_mind, whole_action
from ecoenvs.core.random import replicate_seeds
from ecoenvs.core.resources import require_memory
from ecoenvs.core.run import driver
from ecoenvs.core.run.threads import ThreadPool
from ecoenvs.core.state import Fields, Row, State, blank, row_bytes

begin_episode = take_step = observe = describe = needs_care = begin = act = learn = unbound
before_act = after_step = renew = unbound
solitary = False  # bound to True for a model that never has more than one agent

UNFINISHED, BAD_ACTION = 4, 8  # flags, beside the driver's
STEPS_PER_CALL = 1_000_000  # agent-steps between chances for Ctrl-C and progress bars
BYTES_AT_ONCE = 50_000_000  # how much state is held by those who run lives a group at a time


def lives_at_once(bytes_each: int, threads: int) -> int:
    return threads * max(1, BYTES_AT_ONCE // (bytes_each * threads))


@kernel
def nothing_more(life: Row, minds: Row, first: int) -> None:
    pass


@kernel
def nothing_first(life: Row, agent: int) -> None:
    pass


@kernel
def keep_mind(mind: Row, inborn: Row) -> None:
    pass


@kernel
def live(
    life: Row, minds: Row, inborn: Row, outputs: Row, first: int, episodes: int, steps: int
) -> int:
    """Carry one life on until it has had `episodes` or `steps`. Its agents start at row `first`."""
    world = life.world
    slots = 1 if solitary else len(life.total_reward)
    while life.episodes < episodes and life.steps < steps:
        if world.over:
            begin_episode(world)
            for agent in range(slots):
                life.known_id[agent] = -1
                life.founders += world.alive[agent]
            life.foundings += 1
            if needs_care(world):
                return driver.NEEDS_CARE
        for agent in range(slots):
            if world.alive[agent] and not world.terminated[agent]:
                before_act(life, agent)
                mind, seen = row_at(minds, first + agent), row_at(outputs, first + agent)
                if life.known_id[agent] != world.id[agent]:  # new to the episode, or newborn
                    life.known_id[agent] = world.id[agent]
                    if world.parent[agent] != driver.NO_PARENT:
                        renew(mind, inborn)
                    mind.species = world.species[agent]
                    begin(mind)
                    observe(world, agent, seen.observation)
                world.action[agent] = whole_action(act(mind, seen.observation))
                if not 0 <= world.action[agent] < life.action_count:
                    return BAD_ACTION
        take_step(world)
        after_step(life, minds, first)
        for agent in range(slots):
            if world.alive[agent] and life.known_id[agent] == world.id[agent]:
                mind, seen = row_at(minds, first + agent), row_at(outputs, first + agent)
                observe(world, agent, seen.observation)
                learn(mind, world.reward[agent], seen.observation, world.terminated[agent])
                life.total_reward[agent] += world.reward[agent]
                if not solitary and world.terminated[agent]:  # its last chance to tell how it ended
                    describe(world, agent, seen.info)
        life.steps += 1
        if world.over:
            life.episodes += 1
            for agent in range(slots):
                life.completed_return[agent] = life.total_reward[agent]
        if needs_care(world):
            return driver.NEEDS_CARE
    return 0


live_one = unbound


@kernel
def live_all(
    lives: Row,
    minds: Row,
    inborn: Row,
    outputs: Row,
    episodes: int,
    steps: int,
    start: int,
    stop: int,
) -> int:
    flags, budget = 0, STEPS_PER_CALL
    for index in range(start, stop):
        life = row_at(lives, index)
        world, before = life.world, life.steps
        if life.episodes >= episodes or before >= steps:
            continue
        slots = len(life.total_reward)
        pause = min(steps, before + 1 + budget // slots)
        flags |= live_one(
            life, minds, row_at(inborn, index), outputs, index * slots, episodes, pause
        )
        for agent in range(slots):
            if world.alive[agent]:
                describe(world, agent, row_at(outputs, index * slots + agent).info)
        budget -= (life.steps - before) * slots
        if flags or budget <= 0:
            return flags | UNFINISHED
    return 0


@kernel
def seed_minds(minds: Row, seeds: np.ndarray, slots: int) -> None:
    for index in range(len(seeds)):
        for agent in range(slots):
            seed_mind(row_at(minds, index * slots + agent), seeds[index], agent)


class CompiledRunner:
    """`count` worlds, each with its own minds, which keep what they learn between episodes.

    Life i meets the episodes that `env.reset` gives with the ith of the `replicate_seeds`. Before
    `run`, each life may be given its own seed (`reseed`), parameters (`worlds["params"]`) and
    inborn memory (`minds`). With `like`, every mind starts as a copy of that one.

    Unless they have `heredity`, the newborn begin with the mind that the founders began with.

    A life may hold `more` fields, for a kernel `after_step(life, minds, first)` that is called
    between a step and what is learned from it. That is how genes pass to the newborn. A kernel
    `before_act(life, agent)` is called as each agent's turn comes.
    """

    def __init__(
        self,
        model: Model,
        policy: Policy,
        count: int,
        seed: int = 0,
        threads: int = 1,
        like: State | None = None,
        more: Fields | None = None,
        after_step: Kernel = nothing_more,
        before_act: Kernel = nothing_first,
    ) -> None:
        self.model, self.policy = model, policy
        self.count = whole_number("the number of lives", count)
        self.slots = slots = model.players()
        self.pool = ThreadPool(self.count, threads)
        life = {
            "world": driver.world_fields(model),
            "action_count": len(model.action_names()),
            "known_id": blank(np.int64, slots),
            "episodes": 0,
            "steps": 0,
            "founders": 0,
            "foundings": 0,
            "total_reward": blank(np.float64, slots),
            "completed_return": blank(np.float64, slots),
            **(more or {}),
        }
        mind = policy.mind(model) if like is None else like.example()
        output = {
            "observation": observation_field(model.observation_space()),
            "info": model.driven_info(),
        }
        each = row_bytes(life) + slots * (row_bytes(mind) + row_bytes(output))
        require_memory(self.count * each, f"A batch of {self.count:,}")
        self.state = State(life, self.count)
        self.worlds: State = self.state["world"]
        self.minds = State(mind, self.count * slots)
        self.outputs = State(output, self.count * slots)
        self._renews = getattr(model, "breeds", False) and "heredity" not in life
        self.reseed(replicate_seeds(seed, self.count))

        self.episodes: np.ndarray = self.state["episodes"]
        """Episodes finished so far, by life."""
        self.steps: np.ndarray = self.state["steps"]
        """Steps taken so far, by life."""
        self.total_reward: np.ndarray = self.state["total_reward"]
        """Reward so far, by life and agent slot."""
        self.completed_return: np.ndarray = self.state["completed_return"]
        """The part of `total_reward` that came from finished episodes."""

        kernels = driver.episode_kernels(model)
        renew = renew_mind if self._renews else keep_mind
        hooks = {"before_act": before_act, "after_step": after_step, "renew": renew}
        one = bind(live, **kernels, **policy.behaviour(model)._asdict(), **hooks)
        self._live_all = bind(live_all, live_one=one, describe=kernels["describe"])

    @functools.cached_property
    def _compiled(self) -> tuple[Any, ...]:
        """The machine code, and the states that it was compiled for."""
        inborn = self.minds.every(self.slots) if self._renews else self.minds
        roots = self.state.row(), self.minds.row(), inborn.row(), self.outputs.row()
        return self.pool.prepare(self._live_all, *roots, 0, 0), *roots

    def per_founder(self, rewards: np.ndarray) -> np.ndarray:
        """A world's total of some rewards by slot, over the agents that begin an episode.

        With no births that is the mean over agents. It does not depend on the empty slots.
        """
        founders = self.state["founders"] / np.maximum(self.state["foundings"], 1)
        return rewards.sum(axis=1) / np.maximum(founders, 1)

    def reseed(self, seeds: Any) -> None:
        """Give each life its seed, for its world and for its minds."""
        self.worlds["seed"][:] = seeds
        if self._renews:  # what the newborn begin with is noted at the next `run`
            vars(self).pop("_compiled", None)
        seed_minds(self.minds.row(), self.worlds["seed"], self.slots)

    def run(
        self,
        episodes: int | None = None,
        steps: int | None = None,
        report: Callable[[], object] = lambda: None,
    ) -> None:
        """Carry on until every life has had, in all, that many `episodes` or `steps`.

        `report` is called now and then.
        """
        if episodes is None and steps is None:
            raise ValueError("say how many episodes or steps the lives should last")
        until = [
            LONGEST_TIME if limit is None else whole_number(name, limit, least=0)
            for name, limit in (("episodes", episodes), ("steps", steps))
        ]
        while flags := self.pool.run(*self._compiled, *until):
            if flags & BAD_ACTION:
                raise ValueError(
                    f"{type(self.policy).__name__} chose an action outside "
                    f"0 to {len(self.model.action_names()) - 1}"
                )
            if flags & driver.NEEDS_CARE:
                self.model.care(self.worlds)
            report()
