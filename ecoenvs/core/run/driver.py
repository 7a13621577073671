"""The kernels that take any model through its episodes. `bind` supplies the model's rules."""

from typing import Any

import numpy as np

from ecoenvs.core.jit.kernel import bind, kernel, unbound
from ecoenvs.core.jit.lowering import clear_rows, row_at
from ecoenvs.core.model import Model
from ecoenvs.core.parameters import LONGEST_TIME
from ecoenvs.core.random import BODIES, SENSES, STREAM, episode_key, mix, start_stream
from ecoenvs.core.state import Constant, Fields, Row, blank, bounded

reset = step = observe = describe = needs_care = fetch = fetch_part = unbound
begin_episode = take_step = fetch_ahead = unbound
solitary = False

# What `advance` does with a world whose episode has not ended.
STEP, SKIP, LOOK = 0, 1, 2
# The flags that it returns.
ENDED, NEEDS_CARE = 1, 2

NO_PARENT = -1
FETCHED_AHEAD, PARTS_AHEAD = 2, 64  # in worlds


def world_fields(model: Model) -> Fields:
    """All that a world holds: the driver's bookkeeping and the model's own state."""
    slots = model.agent_slots()
    common: dict[str, Any] = {
        "params": model.kernel_params()
        | {
            "max_episode_steps": model.max_episode_steps or -1,
            "action_count": len(model.action_names()),
            "players": model.players(),
            "founder_species": np.array(model.founder_species()),
        },
        "seed": np.uint64(0),
        "episodes": bounded(0, 0, LONGEST_TIME),
        "key": np.uint64(0),
        "rng": blank(STREAM),
        "senses": blank(STREAM),
        "t": bounded(0, 0, LONGEST_TIME),
        "over": True,
        "truncated": False,
        "action": bounded(blank(np.int64, slots), 0, len(model.actions) - 1),
        "reward": blank(np.float64, slots),
        "terminated": blank(np.bool_, slots),
        "alive": blank(np.bool_, slots),
        "id": bounded(blank(np.int64, slots), 0, LONGEST_TIME),
        "parent": bounded(np.full(slots, NO_PARENT), NO_PARENT, LONGEST_TIME),
        "parent_slot": bounded(np.full(slots, NO_PARENT), NO_PARENT, slots - 1),
        "species": bounded(blank(np.int64, slots), 0, len(model.species()) - 1),
        "next_id": bounded(0, 0, LONGEST_TIME),
        "last_birth": bounded(0, 0, slots - 1),
    }
    common["params"] = Constant(common["params"])
    own = model.driven_state()
    if taken := sorted(common.keys() & own.keys()):
        raise ValueError(f"{type(model).__name__}.state() uses names that every world has: {taken}")
    return common | dict(own)


@kernel
def begin_any_episode(world: Row) -> None:
    world.key = episode_key(world.seed, world.episodes)
    world.episodes += 1
    start_stream(world.rng, mix(world.key, BODIES))
    start_stream(world.senses, mix(world.key, SENSES))
    world.t = 0
    world.over = world.truncated = False
    slots = 1 if solitary else len(world.alive)
    for agent in range(slots):
        world.alive[agent], world.terminated[agent], world.reward[agent] = True, False, 0.0
        world.action[agent] = 0
        if not solitary:
            world.id[agent] = agent
            world.parent[agent] = world.parent_slot[agent] = NO_PARENT
            world.species[agent] = world.params.founder_species[agent]
            world.next_id, world.last_birth = slots, 0
    reset(world)


@kernel
def take_any_step(world: Row) -> None:
    """An agent that terminates stays `alive` until the next step, to get its last observation."""
    alive, terminated, reward = world.alive, world.terminated, world.reward
    for agent in range(1 if solitary else len(alive)):
        alive[agent] &= not terminated[agent]
        terminated[agent], reward[agent] = False, 0.0
    step(world)
    world.t += 1
    survivors = False
    for agent in range(1 if solitary else world.params.players):
        survivors |= alive[agent] & (not terminated[agent])
    world.truncated = (world.params.max_episode_steps > 0) & (
        world.t >= world.params.max_episode_steps
    )
    world.over = world.truncated or not survivors


@kernel
def fetch_any_ahead(
    worlds: Row, index: int, stop: int, reached: tuple[int, int]
) -> tuple[int, int]:
    """While one world steps, ask for later ones' memory. Returns the world and part `reached`."""
    if index + FETCHED_AHEAD < stop:
        fetch(row_at(worlds, index + FETCHED_AHEAD))
    coming, part = reached if reached[0] > index else (index + 1, 0)
    while coming < min(index + PARTS_AHEAD, stop):
        if fetch_part(row_at(worlds, coming), part):
            return coming, part + 1
        coming, part = coming + 1, 0
    return coming, part


@kernel
def advance(worlds: Row, outputs: Row, order: int, start: int, stop: int) -> int:
    """Reset the worlds that are `over`, follow `order` in the rest, and report what agents see."""
    flags, fetched = 0, (0, 0)
    for index in range(start, stop):
        fetched = fetch_ahead(worlds, index, stop, fetched)
        world = row_at(worlds, index)
        if order != LOOK and world.over:
            begin_episode(world)
        elif order == STEP:
            take_step(world)
        elif order == SKIP:
            continue
        players, empty = 1 if solitary else world.params.players, 0
        for agent in range(players):
            output = row_at(outputs, index * players + agent)
            if solitary or world.alive[agent]:
                observe(world, agent, output.observation)
                describe(world, agent, output.info)
            elif agent + 1 < players and not world.alive[agent + 1]:
                empty += 1  # a run of empty rows is wiped much faster as one
            else:
                clear_rows(row_at(outputs, index * players + agent - empty), empty + 1)
                empty = 0
        flags |= ENDED * world.over | NEEDS_CARE * needs_care(world)
    return flags


def episode_kernels(model: Model, may_call_python: bool = False) -> dict[str, Any]:
    """What a generic kernel needs, by name, to run a model's episodes."""
    if model.calls_python() and not may_call_python:
        raise ValueError(
            "this runs compiled, so `others` cannot be a Python function or a Stable-Baselines3 "
            "agent: give a Policy, a genome or an agent from ecoenvs.train"
        )
    rules = model.driven_rules()
    # Known at compile time, this removes every loop over agents from models that have only one.
    solitary = type(model).agent_slots is Model.agent_slots
    return {
        "solitary": solitary,
        "begin_episode": bind(begin_any_episode, reset=rules.reset, solitary=solitary),
        "take_step": bind(take_any_step, step=rules.step, solitary=solitary),
        "observe": rules.observe,
        "describe": rules.describe,
        "needs_care": rules.needs_care,
        "fetch_ahead": bind(fetch_any_ahead, fetch=rules.fetch, fetch_part=rules.fetch_part),
    }
