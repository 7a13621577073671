"""A learner that is pulled towards an instinctive act by a cue that predicts reward."""

import math
from typing import Annotated, Any

from pydantic import Field

from ecoenvs.core.jit.kernel import bind, kernel, unbound
from ecoenvs.core.model import Model
from ecoenvs.core.parameters import Chance
from ecoenvs.core.policy import Behaviour, Policy
from ecoenvs.core.random import uniform
from ecoenvs.core.state import Fields, Row, blank, transient
from ecoenvs.learners.cues import find_cues, require_bounded
from ecoenvs.learners.q_learning import highest
from ecoenvs.learners.tabular import last_choice, row_finder, table_shape

read = table_row = unbound


@kernel
def act(mind: Row, observation: Any) -> int:
    params, pulls = mind.params, mind.pulls
    state = mind.state = table_row(mind.task, observation, len(mind.values))
    best = highest(mind.values[state])
    for action in range(len(pulls)):
        pulls[action] = (1 - params.weight) * (mind.values[state, action] - best)
    if read(observation, mind.cue_place) > mind.cue_threshold:
        pulls[params.instinct] += params.weight * mind.cue_values[state]
    strongest, total = highest(pulls), 0.0
    for action in range(len(pulls)):  # a softmax, drawn in one pass
        odds = math.exp(params.sharpness * (pulls[action] - strongest))
        total += odds
        if uniform(mind.rng) * total < odds:
            mind.action = action
    return mind.action


@kernel
def learn(mind: Row, reward: float, observation: Any, terminated: bool) -> None:
    params, values, cue_values = mind.params, mind.values, mind.cue_values
    state, after = mind.state, table_row(mind.task, observation, len(values))
    discount = 0.0 if terminated else params.discount
    td_error = reward + discount * highest(values[after]) - values[state, mind.action]
    values[state, mind.action] += params.step_size * td_error
    td_error = reward + discount * cue_values[after] - cue_values[state]
    cue_values[state] += params.cue_step_size * td_error


class Pavlovian(Policy):
    """Q-learning, beside a prediction of reward that drives one act whether or not it pays.

    An action's pull is `1 - weight` times its advantage. While the cue is present, the instinct's
    also has `weight` times the reward that the situation predicts. A mind holds `values`, by state
    and action, and `cue_values`, by state.
    """

    instinct: Annotated[int, Field(ge=0)]
    """The action that the cue draws out."""
    cue: int
    """The entry of the observation that shows the cue, by being above the middle of its range."""
    weight: Chance = 0.6
    """How much of the pull is instinct. With 0 it is a pure reward learner."""
    step_size: Chance = 0.1
    """The learning rate of the values of actions."""
    cue_step_size: Chance = 0.005
    """The learning rate of the values of cues."""
    discount: Chance = 0.8
    """The weight of a reward that comes one step later."""
    sharpness: Annotated[float, Field(ge=0, le=1e6)] = 200.0
    """The inverse temperature of its choice among pulls."""

    def check_settings(self, model: Model) -> None:
        require_bounded(model, [self.cue])

    def memory(self, model: Model) -> Fields:
        states, actions = table_shape(model)
        if self.instinct >= actions:
            raise ValueError(f"instinct is an action from 0 to {actions - 1}, not {self.instinct}")
        _, (place,), (low,), (high,) = find_cues(model, [self.cue])
        learned = {"values": blank(float, states, actions), "cue_values": blank(float, states)}
        cue = {"cue_place": transient(place), "cue_threshold": (low + high) / 2}
        return {**learned, **cue, "pulls": transient(blank(float, actions)), **last_choice(model)}

    def behaviour(self, model: Model) -> Behaviour:
        finder, reader = row_finder(model), find_cues(model, [self.cue]).read
        return Behaviour(
            bind(act, table_row=finder, read=reader), learn=bind(learn, table_row=finder)
        )
