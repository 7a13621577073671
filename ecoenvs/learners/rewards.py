"""Inborn rewards, which may differ from the fitness that they serve (Singh, Lewis and Barto)."""

from typing import Annotated, Any, Self

import numpy as np
from pydantic import Field, model_validator

from ecoenvs.core.jit.kernel import Kernel, bind, kernel, unbound
from ecoenvs.core.model import Model
from ecoenvs.core.parameters import Parameters
from ecoenvs.core.policy import Behaviour, Policy, learn_nothing
from ecoenvs.core.state import Fields, Row, transient
from ecoenvs.core.storage.logical_state import Migration
from ecoenvs.learners.cues import find_cues, require_bounded

read = feel = learn = unbound

MOST_CUES = 12


@kernel
def intrinsic_reward(reward: Row, payoff: float, observation: Any) -> float:
    felt, pattern = reward.payoff * payoff, 0
    for cue in range(len(reward.places)):
        value = read(observation, reward.places[cue])
        felt += reward.weights[cue] * value
        pattern = 2 * pattern + (value > reward.middles[cue])
    return felt + reward.table[np.uint64(pattern)]


@kernel
def learn_from_intrinsic_reward(
    mind: Row, payoff: float, observation: Any, terminated: bool
) -> None:
    learn(mind, feel(mind.inborn_reward, payoff, observation), observation, terminated)


class InbornReward(Parameters):
    """What a step feels like: `payoff` x the env's reward + `weights` . cues + `table[pattern]`."""

    cues: Annotated[tuple[int, ...], Field(max_length=MOST_CUES)] = ()
    """The entries of the observation after the step that matter to it."""
    payoff: float = 1.0
    """The weight of the environment's own reward."""
    weights: tuple[float, ...] | None = None
    """One for each cue. By default, zeros."""
    table: tuple[float, ...] | None = None
    """One for each pattern of low and high cues, counting in binary. By default, zeros."""

    @model_validator(mode="after")
    def _check_lengths(self) -> Self:
        for name, needed in (("weights", len(self.cues)), ("table", 2 ** len(self.cues))):
            if (given := getattr(self, name)) is not None and len(given) != needed:
                raise ValueError(f"cues {self.cues} need {needed} in {name}, not {len(given)}")
        return self

    def params(self) -> dict[str, Any]:
        return {
            "payoff": self.payoff,
            "weights": np.array(self.weights or [0.0] * len(self.cues)),
            "table": np.array(self.table or [0.0] * 2 ** len(self.cues)),
        }

    def check_settings(self, model: Model) -> None:
        require_bounded(model, self.cues if any(self.table or ()) else ())

    def fields(self, model: Model) -> Fields:
        cues = find_cues(model, self.cues)
        bounds = zip(cues.low, cues.high, strict=True)
        return self.params() | {
            "places": transient(cues.places),
            "middles": np.array([(float(low) + float(high)) / 2 for low, high in bounds]),
        }

    def rule(self, model: Model) -> Kernel:
        """The kernel `feel(fields, payoff, observation)`."""
        return bind(intrinsic_reward, read=find_cues(model, self.cues).read)


class InbornRewardLearner(Policy):
    """Any learner, taught by its own `reward`. It keeps the learner's params and memory."""

    learner: Policy
    """The policy that acts and learns."""
    reward: InbornReward
    """What it learns from, in place of the environment's reward."""

    def params(self) -> dict[str, Any]:
        return self.learner.params()

    def memory(self, model: Model) -> Fields:
        return {**self.learner.memory(model), "inborn_reward": self.reward.fields(model)}

    def all_migrations(self) -> list[Migration]:
        return self.learner.all_migrations()

    def check_settings(self, model: Model) -> None:
        self.learner.check_settings(model)
        self.reward.check_settings(model)
        if self.learner.behaviour(model).learn is learn_nothing:
            name = type(self.learner).__name__
            raise ValueError(f"an inborn reward has no effect on {name}, which does not learn")

    def behaviour(self, model: Model) -> Behaviour:
        inner = self.learner.behaviour(model)
        taught = bind(learn_from_intrinsic_reward, learn=inner.learn, feel=self.reward.rule(model))
        return inner._replace(learn=taught)
