"""The experiments of some of the runs in stored/, as they were given to release 0.1.0."""

import functools

import numpy as np
from gymnasium import spaces

import ecoenvs
from ecoenvs.envs.niches import Niches


class UnboundedNiches(Niches):
    def observation_space(self):
        return spaces.Box(-np.inf, np.inf, (self.niches,), np.float32)


def scaled(env, genes, seed, by):
    return by * genes["size"]


def small(env, genes, **life):
    return {"env": env, "life": life, "genes": genes, "population": 4, "worlds": 1}


ecoenvs.register("UnboundedNiches-v0", UnboundedNiches)
PREFERENCES = {"memory.preferences": {}}
RUNS = {
    "levels-without-cue": small(
        "Niches-v0", PREFERENCES, policy="switch", parameters={"levels": 5}
    ),
    "reward-without-learning": small(
        "Niches-v0", PREFERENCES | {"reward.payoff": {}}, policy="switch", reward={}
    ),
    "unbounded-cue": small(
        "UnboundedNiches-v0", PREFERENCES, policy="switch", parameters={"cue": 0}
    ),
    "partial": small("Niches-v0", {"size": {}}, function=functools.partial(scaled, by=2)),
    "food-corner": small(
        "HungryThirsty-v0",
        {"env.food_corner": {"choices": [0, 1, 2, 3]}},
        policy="random",
        steps=50,
    ),
    "meals": small("BirdForaging-v0", {"env.meals": {"choices": [1, 2, 3]}}, policy="random"),
    "claims": small(
        "TravelersDilemma-v0", {"env.claims[1]": {"choices": [20, 50]}}, policy="random"
    ),
    "tee": small("RobotGolf-v0", {"env.tee": {"choices": [0, 1, 2]}}, policy="random"),
    "first-step": small(
        "Climate-v0", {"env.first_step": {"choices": [0, 4000]}}, policy="random", steps=50
    ),
}
