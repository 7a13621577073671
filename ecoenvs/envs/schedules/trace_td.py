"""TD(lambda) over memory traces: an actor and a critic, each with eligibility traces.

Each memory trace excites the two nearest of a row of units, which are tuned to evenly spaced
heights of the trace. Traces fade ever more slowly, so late times are told apart less well than
early ones. The critic's value and the actor's log-odds of responding are linear in the units.
In place of the actor, responding may be read out from the critic's value.
"""

import math
from typing import Annotated, Any, Literal

import numpy as np

from ecoenvs import kit
from ecoenvs.envs.schedules.learning_to_time import NEGLIGIBLE
from ecoenvs.envs.schedules.senses import memory_traces
from ecoenvs.kit import Field, Row, blank, chance, kernel

# For each trace: the first of the two units that it excites, and the second's share.
Excited = tuple[tuple[int, float], tuple[int, float]]


@kernel
def excited_units(mind: Row, observation: Any) -> Excited:
    units = len(mind.critic) // 2
    trial, response = memory_traces(mind.task, observation)
    trial, response = trial * (units - 1), response * (units - 1)
    first, second = min(int(trial), units - 2), min(int(response), units - 2)
    return (first, trial - first), (units + second, response - second)


@kernel
def weighted_sum(weights: np.ndarray, excited: Excited) -> float:
    total = 0.0
    for unit, share in excited:
        total += (1 - share) * weights[unit] + share * weights[unit + 1]
    return total


@kernel
def make_eligible(eligibility: np.ndarray, excited: Excited, amount: float) -> None:
    for unit, share in excited:
        eligibility[unit] += amount * (1 - share)
        eligibility[unit + 1] += amount * share


@kernel
def update_weights(
    weights: np.ndarray, eligibility: np.ndarray, change: float, decay: float
) -> None:
    for unit in range(len(weights)):
        weights[unit] += np.float32(change) * eligibility[unit]
        faded = np.float32(decay) * eligibility[unit]
        eligibility[unit] = faded if abs(faded) > NEGLIGIBLE else np.float32(0)


@kernel
def begin(mind: Row) -> None:
    for unit in range(len(mind.critic)):
        mind.critic_eligibility[unit] = mind.actor_eligibility[unit] = 0


@kernel
def act(mind: Row, observation: Any) -> int:
    level = mind.params.operant_level
    excited = excited_units(mind, observation)
    mind.value = weighted_sum(mind.critic, excited)
    if mind.params.reads_value:
        promise = max(mind.value, 0.0)
        policy_rate = promise / (promise + 1)
    else:
        policy_rate = 1 / (1 + math.exp(-weighted_sum(mind.actor, excited)))
    rate = level + (1 - level) * policy_rate
    responds = chance(mind.rng, rate)
    make_eligible(mind.critic_eligibility, excited, 1.0)
    make_eligible(mind.actor_eligibility, excited, responds - rate)
    return int(responds)


@kernel
def learn(mind: Row, reward: float, observation: Any, terminated: bool) -> None:
    params = mind.params
    ahead = weighted_sum(mind.critic, excited_units(mind, observation))
    td_error = reward + params.discount * ahead - mind.value
    decay = params.discount * params.trace_decay
    # Eligibility can pile up to 1 / (1 - decay), so this keeps the critic from overshooting.
    critic_step = params.critic_step * (1 - decay)
    update_weights(mind.critic, mind.critic_eligibility, critic_step * td_error, decay)
    actor_step = 0.0 if params.reads_value else params.actor_step
    update_weights(mind.actor, mind.actor_eligibility, actor_step * td_error, decay)


class TraceTD(kit.Policy):
    """Learns when to respond from reward alone. It must be told rewards, through `learn`."""

    trace_decay: kit.Chance = 0.8
    """The share of its eligibility that a unit keeps in a step (lambda)."""
    discount: Annotated[float, Field(ge=0, lt=1)] = 0.95
    """What a reward one step later is worth (gamma)."""
    critic_step: Annotated[float, Field(ge=0, le=0.5)] = 0.2
    """The critic's learning rate."""
    actor_step: Annotated[float, Field(ge=0, le=100)] = 0.25
    """The actor's learning rate."""
    operant_level: kit.Chance = 0.02
    """Spontaneous responding, which keeps it exploring."""
    units: Annotated[int, Field(ge=2, le=1000)] = 16
    """The length of the row of units for each memory trace."""
    read_out: Literal["actor", "value"] = "actor"
    """With "value" there is no actor: it responds with chance V / (V + 1), or 0 if V is below 0."""

    def params(self) -> dict[str, Any]:
        return super().params() | {"reads_value": self.read_out == "value"}

    def memory(self, model: Any) -> kit.Fields:
        names = ("critic", "actor", "critic_eligibility", "actor_eligibility")
        return {"value": 0.0} | dict.fromkeys(names, blank(np.float32, 2 * self.units))

    def behaviour(self, model: Any) -> kit.Behaviour:
        return kit.Behaviour(act, begin, learn)
