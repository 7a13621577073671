"""The smallest model that exercises the whole protocol: a gambler's walk between two ends."""

import numpy as np
from gymnasium import spaces

from ecoenvs.core.jit.kernel import kernel
from ecoenvs.core.model import Model, Rules
from ecoenvs.core.parameters import Chance
from ecoenvs.core.random import chance


@kernel
def reset(world):
    world.purse = world.params.stake


@kernel
def step(world):
    if world.action[0] == 1:
        world.purse += 1 if chance(world.rng, world.params.luck) else -1
    world.terminated[0] = world.purse == 0 or world.purse == world.params.goal
    world.reward[0] = world.purse == world.params.goal


@kernel
def observe(world, agent, out):
    out[0] = world.purse / world.params.goal


@kernel
def describe(world, agent, info):
    info.purse = world.purse


class Gambler(Model):
    actions = ("pass", "bet")

    stake: int = 3
    goal: int = 10
    luck: Chance = 0.5

    def state(self):
        return {"purse": 0}

    def info(self):
        return {"purse": 0}

    def observation_space(self):
        return spaces.Box(0, 1, (1,), np.float32)

    def rules(self):
        return Rules(reset, step, observe, describe)
