"""Ways to behave in the chamber that rest on a timer: the optimum, and linear waiting."""

import math
from typing import Annotated, Any

import numpy as np
from pydantic import Field

from ecoenvs import kit
from ecoenvs.envs.schedules.senses import sees_food, sees_trial_start
from ecoenvs.kit import LONGEST_TIME, Row, chance, kernel, normal, transient, uniform

WAIT, RESPOND = 0, 1


@kernel
def respond(mind: Row, observation: Any) -> int:
    return RESPOND


class AlwaysRespond(kit.Policy):
    """Misses no food, and pays for a response in every step."""

    def behaviour(self, model: Any) -> kit.Behaviour:
        return kit.Behaviour(respond)


@kernel
def start_counting(mind: Row) -> None:
    mind.now = 0


@kernel
def follow_plan(mind: Row, observation: Any) -> int:
    if sees_trial_start(observation):
        wait, mind.gap = mind.plans[int(mind.now >= mind.task.change_at)]
        mind.next_response = mind.now + wait
    mind.now += 1
    if mind.now < mind.next_response:
        return WAIT
    mind.next_response = mind.now + mind.gap
    return RESPOND


def best_plans(model: Any) -> np.ndarray:
    """The best wait and gap on each of a model's schedules."""
    cost = float(model.kernel_params()["response_cost"])
    return np.array([schedule.best_plan(cost)[:2] for schedule in model.schedules()])


class OptimalResponder(kit.Policy):
    """Knows the schedules, and earns the most that each allows in the long run."""

    def memory(self, model: Any) -> kit.Fields:
        plans = best_plans(model)
        return {"plans": transient(plans), "now": 0, "next_response": 0, "gap": plans[0, 1]}

    def behaviour(self, model: Any) -> kit.Behaviour:
        return kit.Behaviour(follow_plan, start_counting)


@kernel
def this_trials_wait(mind: Row) -> int:
    params, wait = mind.params, mind.wait
    if params.early_chance > 0 and chance(mind.rng, params.early_chance):
        return 1
    if params.noise > 0:
        variance = math.log1p(params.noise**2)
        wait *= math.exp(math.sqrt(variance) * normal(mind.rng) - variance / 2)
    return max(1, int(min(wait, LONGEST_TIME) + uniform(mind.rng)))  # rounded without bias


@kernel
def wait_linearly(mind: Row, observation: Any) -> int:
    params = mind.params
    if sees_trial_start(observation):
        if sees_food(observation):
            mind.wait += params.step_size * (params.fraction * mind.elapsed - mind.wait)
        mind.elapsed = 0
        mind.pause = this_trials_wait(mind)
    mind.elapsed += 1
    if mind.elapsed > mind.pause:
        return int(chance(mind.rng, params.response_rate))
    return int(mind.elapsed == mind.pause)


class LinearWaiting(kit.Policy):
    """Staddon's timer: after each food, the wait moves towards a fraction of the last interval."""

    fraction: Annotated[float, Field(gt=0, le=1)] = 0.5
    """The share of the last interval between foods that the wait moves towards."""
    step_size: kit.Chance = 0.5
    """The share of the way there that the wait moves after each food."""
    first_wait: Annotated[float, Field(ge=1, le=LONGEST_TIME)] = 5.0
    """The wait in the first trial, in steps."""
    response_rate: Annotated[float, Field(gt=0, le=1)] = 1.0
    """The chance of a response in each step after the first response."""
    early_chance: kit.Chance = 0.0
    """The share of trials on which it responds at once."""
    noise: Annotated[float, Field(ge=0, le=100)] = 0.0
    """The coefficient of variation of lognormal noise in the wait, which keeps its mean."""

    def memory(self, model: Any) -> kit.Fields:
        return {"wait": self.first_wait, "pause": 0, "elapsed": 0}

    def behaviour(self, model: Any) -> kit.Behaviour:
        return kit.Behaviour(wait_linearly)
