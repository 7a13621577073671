"""Gathering a rollout: the worlds step, and the network chooses for all who act in them.

A shard is one thread's worlds and their rollout, which has a row for each of their agent slots.
"""

from typing import Any

import numpy as np

from ecoenvs.core.jit.kernel import bind, kernel, large_kernel, unbound
from ecoenvs.core.jit.lowering import row_at
from ecoenvs.core.random import STREAM, uniform
from ecoenvs.core.run.driver import NEEDS_CARE
from ecoenvs.core.state import Fields, Row, blank, bounded, transient
from ecoenvs.learners.network.inputs import NO_ACTION, list_feedback
from ecoenvs.learners.network.layers import memory_size, pick_action, softmax
from ecoenvs.learners.network.rollout import (
    ACTS,
    BLOCK,
    DIES,
    EMPTY,
    ROLLOUT_SETTINGS,
    VALUED,
    evaluate,
    rollout_fields,
    stage,
)
from ecoenvs.training.settings import TrainingSettings

begin_episode = take_step = observe = needs_care = fetch_ahead = list_inputs = true_reward = unbound
solitary = False

NEEDS_ROOM = 4  # a flag, beside the driver's


def shard_fields(
    settings: TrainingSettings, worlds: int, slots: int, inputs: int, actions: int
) -> Fields:
    rows, cells = worlds * slots, memory_size(settings.hidden, settings.memory)
    shape = actions, settings.hidden, settings.layers, settings.memory
    rollout = rollout_fields(settings.n_steps, rows, rows * inputs, *shape)
    return {
        "params": {
            **{name: getattr(settings, name) for name in ROLLOUT_SETTINGS},
            "inputs": inputs,
            "observed": inputs - 2 * actions * settings.feedback,
            "by_slot": settings.sharing == "slot",
            "by_species": settings.sharing == "species",
        },
        "rng": blank(STREAM),
        "first_limit": blank(np.int64, worlds),
        "known_id": blank(np.int64, rows),
        "memory": blank(np.float32, rows, cells),
        "last_action": bounded(blank(np.int64, rows), NO_ACTION, actions - 1),
        "last_reward": blank(float, rows),
        "life_return": blank(float, rows),
        "discounted_return": blank(float, rows),
        **{name: transient(field) for name, field in rollout.items()},
    }


@kernel
def reward_as_paid(world: Row, agent: int) -> float:
    return world.reward[agent]


@kernel
def step_world(shard: Row, world: Row, first_row: int, before: int, limit: int) -> None:
    """Take the actions that were chosen for the samples from `before` on, and note the outcome."""
    slots, totals = 1 if solitary else world.params.players, shard.totals
    for agent in range(slots):
        world.action[agent] = shard.action[before + agent]
    take_step(world)
    is_cut = world.episodes == 1 and world.t == limit and not world.over
    world.over |= is_cut
    for agent in range(slots):
        sample, row = np.uint64(before + agent), np.uint64(first_row + agent)
        if shard.status[sample] == ACTS:
            shard.reward[sample] = world.reward[agent]
            shard.status[sample] = DIES if world.terminated[agent] else ACTS
            shard.last_action[row] = shard.action[sample]
            shard.last_reward[row] = true_reward(world, agent)
            shard.life_return[row] += true_reward(world, agent)
            totals.reward += true_reward(world, agent)
            if world.terminated[agent] or (world.over and not is_cut):
                totals.lives += 1
                totals.life_return += shard.life_return[row]


@kernel
def observe_world(shard: Row, world: Row, seen: Row, first_row: int, first: int) -> None:
    params = shard.params
    for agent in range(1 if solitary else world.params.players):
        sample, row = np.uint64(first + agent), np.uint64(first_row + agent)
        count = shard.first_input[sample]
        shard.status[sample], shard.action[sample] = EMPTY, 0
        if world.alive[agent] and not world.terminated[agent]:
            if shard.known_id[row] != world.id[agent]:
                shard.known_id[row], shard.last_action[row] = world.id[agent], NO_ACTION
                shard.life_return[row] = shard.discounted_return[row] = 0.0
                for cell in range(shard.memory.shape[1]):
                    shard.memory[row, cell] = 0
            shard.status[sample] = VALUED if world.over else ACTS
            shard.group[sample] = params.by_slot * agent + params.by_species * world.species[agent]
            observe(world, agent, seen.observation)
            count = list_inputs(seen.observation, 0, params.observed, shard.inputs, count)
            if params.observed < params.inputs:
                last = shard.last_action[row], shard.last_reward[row]
                count = list_feedback(*last, params.observed, shard.inputs, count)
        shard.first_input[sample + np.uint64(1)] = count


@kernel
def choose_for(shard: Row, network: Row, samples: np.ndarray) -> None:
    activations, chances = shard.activations, shard.chances
    stage(shard, samples, shard.memory)
    evaluate(network, shard, len(samples))
    for place in range(len(samples)):
        sample, outputs = np.uint64(samples[place]), activations.outputs[place]
        log_total = softmax(outputs, chances)
        action = shard.action[sample] = pick_action(chances, uniform(shard.rng))
        shard.log_chance[sample] = outputs[np.uint64(action)] - log_total
        shard.value[sample] = outputs[len(chances)]
    remembers = shard.memory.shape[1] > 0 and shard.column < shard.params.n_steps
    for place in range(len(samples) if remembers else 0):
        into, out_of = (
            shard.memory[samples[place] % len(shard.memory)],
            activations.memory_after[place],
        )
        for cell in range(len(into)):
            into[cell] = out_of[cell]


@large_kernel
def choose_actions(shard: Row, networks: Row, groups: int) -> None:
    rows = len(shard.known_id)
    if shard.column == 0:
        for row in range(rows):
            for cell in range(shard.memory.shape[1]):
                shard.first_memory[row, cell] = shard.memory[row, cell]
    for group in range(groups):
        count = 0
        for sample in range(shard.column * rows, (shard.column + 1) * rows):
            shard.order[count] = sample
            count += shard.status[sample] != EMPTY and shard.group[sample] == group
        for first in range(0, count, BLOCK):
            choose_for(
                shard, row_at(networks, group), shard.order[first : min(count, first + BLOCK)]
            )


@kernel
def gather(shard: Row, worlds: Row, first_world: int, seen: Row, networks: Row, groups: int) -> Any:
    """Fill the rest of a shard's columns, unless Python is needed first."""
    count, rows = len(shard.first_limit), len(shard.known_id)
    slots, flags = rows // count, 0
    while shard.column <= shard.params.n_steps and not flags:
        first = shard.column * rows
        if shard.first_input[first] + rows * shard.params.inputs > len(shard.inputs.values):
            return NEEDS_ROOM
        fetched = 0, 0
        for number in range(count):
            fetched = fetch_ahead(worlds, first_world + number, first_world + count, fetched)
            world, row = row_at(worlds, first_world + number), number * slots
            if world.over:
                begin_episode(world)
                for agent in range(slots):
                    shard.known_id[row + agent] = -1
            elif shard.column > 0:
                step_world(shard, world, row, first - rows + row, shard.first_limit[number])
            observe_world(shard, world, seen, row, first + row)
            flags |= NEEDS_CARE * needs_care(world)
        choose_actions(shard, networks, groups)
        shard.column += 1
    return flags


@kernel
def gather_all(
    shards: Row, worlds: Row, seen: Row, networks: Row, groups: int, start: int, stop: int
) -> int:
    flags = 0
    for index in range(start, stop):
        shard = row_at(shards, index)
        first_world = index * len(shard.first_limit)
        flags |= gather(shard, worlds, first_world, row_at(seen, index), networks, groups)
    return flags


def gatherer(**kernels: Any) -> Any:
    """`gather_all`, for a model's episode kernels, its `list_inputs` and its `true_reward`."""
    parts = {one.__name__: bind(one, **kernels) for one in (step_world, observe_world)}
    return bind(gather_all, gather=bind(gather, **kernels, **parts))
