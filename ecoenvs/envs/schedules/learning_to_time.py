"""Learning-to-Time, after Machado (1997).

The start of a trial sets off a chain of behavioural states. Activation X passes down it, so that
state j has X_j(t) = exp(-pace t) (pace t)^j / j!. Each state has a link W_j to responding, which
weakens while the state is active without food and strengthens if it is active when food comes.
"""

import math
from typing import Annotated, Any, Self

import numpy as np

from ecoenvs import kit
from ecoenvs.envs.schedules.senses import sees_food, sees_trial_start
from ecoenvs.kit import Field, Row, bounded, chance, kernel

SLOWEST_PACE = 1e-3
NEGLIGIBLE = np.float32(1e-12)  # numbers that dwindle far below this make arithmetic slow


@kernel
def reinforce(links: np.ndarray, gains: np.ndarray) -> None:
    for j in range(len(links)):
        links[j] += gains[j] * (np.float32(1) - links[j])


@kernel
def extinguish(links: np.ndarray, active: np.ndarray, extinction: float) -> None:
    for j in range(len(links)):
        links[j] = max(links[j] - np.float32(extinction) * active[j] * links[j], NEGLIGIBLE)


@kernel
def response_strength(links: np.ndarray, active: np.ndarray) -> float:
    strength = np.float32(0)
    for j in range(len(links)):
        strength += active[j] * links[j]
    return float(strength)


@kernel
def act(mind: Row, observation: Any) -> int:
    params, activation = mind.params, mind.activation
    if sees_food(observation):
        reinforce(mind.links, mind.gains[mind.elapsed])
    if sees_trial_start(observation):
        mind.elapsed = 0
    mind.elapsed = min(mind.elapsed + 1, len(activation) - 1)
    active = activation[mind.elapsed]
    strength = response_strength(mind.links, active)
    extinguish(mind.links, active, params.extinction)
    return int(chance(mind.rng, params.operant_level + params.top_rate * strength))


class LearningToTime(kit.Policy):
    """Responds with chance `operant_level` + `top_rate` x the sum of X_j W_j."""

    pace: Annotated[float, Field(ge=SLOWEST_PACE, le=10)] = 8 / 120
    """States passed per step (lambda)."""
    extinction: kit.Chance = 0.001
    """The share of its link that a fully active state loses in a step (alpha)."""
    reinforcement: Annotated[float, Field(ge=0, le=100)] = 0.05
    """The effect of one food (beta d)."""
    first_links: kit.Chance = 0.6
    """Link j starts as this to the power j, as if food had so far come for every response."""
    top_rate: kit.Chance = 1.0
    """The response rate when the active states have full links (A)."""
    operant_level: kit.Chance = 0.02
    """Spontaneous responding, without which an animal that has stopped is never fed again."""
    states: Annotated[int, Field(ge=2, le=256)] = 24
    """The length of the chain. The last state keeps all that reaches it."""

    @classmethod
    def paced_for(cls, interval: int) -> Self:
        """With time scaled so that `interval` steps do what 120 do by default."""
        pace = max(8 / interval, SLOWEST_PACE)
        return cls(pace=pace, extinction=0.001 * pace / (8 / 120))

    def activation(self, lag: float = 0.0) -> np.ndarray:
        """X[t, j] at `lag` steps before each t, until it has all reached the last state."""
        steps = np.arange((self.states + 8 * math.sqrt(self.states)) / self.pace + 2)
        mean = self.pace * (steps - lag).clip(0)
        table = np.empty((len(mean), self.states), np.float32)
        share, rest = np.exp(-mean), np.ones(len(mean))
        for j in range(self.states - 1):
            table[:, j], rest, share = share, rest - share, share * mean / (j + 1)
        table[:, -1] = rest
        table[table < NEGLIGIBLE] = 0
        return table

    def params(self) -> dict[str, Any]:
        return self.model_dump(include={"extinction", "top_rate", "operant_level"})

    def memory(self, model: Any) -> kit.Fields:
        activation = self.activation(lag=0.5)  # in the middle of each step
        return {
            "activation": kit.Shared(activation),
            "gains": kit.Shared(-np.expm1(-self.reinforcement * self.activation())),  # at its end
            "links": (self.first_links ** np.arange(self.states)).astype(np.float32),
            "elapsed": bounded(0, 0, len(activation) - 1),
        }

    def behaviour(self, model: Any) -> kit.Behaviour:
        return kit.Behaviour(act)
