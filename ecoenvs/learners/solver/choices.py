"""From any way of giving a policy to the chance of each action in each state."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from gymnasium import spaces

from ecoenvs.core.observations import select
from ecoenvs.core.policy import Policy, Random, learn_nothing
from ecoenvs.core.state import State
from ecoenvs.learners.network.policy import TrainedNetwork
from ecoenvs.learners.player import Player, as_player
from ecoenvs.learners.solver.following import Follower
from ecoenvs.learners.solver.induction import Choices
from ecoenvs.learners.solver.states import States
from ecoenvs.learners.tabular import LookUp, Timetable, as_chances

ASKED_AGAIN = 100  # states in each stage, to catch a function that answers at random


def choices_of(states: States, policy: Any) -> Choices:
    if isinstance(policy, str | Policy):
        policy = as_player(states.model, policy)
    if isinstance(policy, Player):
        return player_choices(states, policy)
    if callable(policy):
        return function_choices(states, policy)
    return table_choices(states, np.asarray(policy))


def table_choices(states: States, table: np.ndarray) -> Choices:
    """A table may leave out the stage, or the stage and the state."""
    each = (states.actions,) if table.dtype.kind == "f" else ()
    whole = (states.horizon, *states.shape)
    if table.shape not in [(*whole, *each), (*states.shape, *each), each]:
        raise ValueError(
            f"a policy table holds integer actions in the shape {whole}, {states.shape} or (), or "
            f"floats with one more axis of {states.actions} chances, "
            f"not {table.dtype} of shape {table.shape}"
        )
    by_stage = np.broadcast_to(table, (*whole, *each))
    return lambda t: as_chances(by_stage[t].reshape(states.count, *each), states.actions)


def function_choices(states: States, act: Callable[[Any], Any]) -> Choices:
    is_discrete = isinstance(states.model.observation_space(), spaces.Discrete)

    def choices(t: int) -> np.ndarray:
        seen = states.observations(t)["observation"]
        seen = seen.fields if isinstance(seen, State) else seen[:, 0] if is_discrete else seen
        answers = np.array([act(select(seen, state)) for state in range(states.count)])
        if answers.ndim != 1 + (answers.dtype.kind == "f"):
            raise ValueError(
                f"a policy gives an integer action or {states.actions} chances, not {answers[0]!r}"
            )
        chances = as_chances(answers, states.actions)
        sample = range(0, states.count, -(-states.count // ASKED_AGAIN))
        if not np.allclose(answers[sample], [act(select(seen, state)) for state in sample]):
            raise ValueError(
                "this policy gave two answers to one observation, so its exact value is unknown: "
                "have it return its chances of each action, or use rollout"
            )
        return chances

    return choices


def player_choices(states: States, player: Player) -> Choices:
    model = states.model
    if player.space != model.observation_space() or player.model.action_space().n != states.actions:
        raise ValueError("this policy was made for other observations or actions")
    if isinstance(player.policy, Random):
        return table_choices(states, np.full(states.actions, 1 / states.actions))
    if isinstance(player.policy, LookUp):
        chances = player.mind.chances
        rows = states.table_rows(player.model)
        return lambda t: chances[rows[t]]
    if isinstance(player.policy, Timetable | Follower):
        stages = len(player.mind.merits if "merits" in player.minds else player.mind.actions)
        if states.endless and stages > 1:
            raise ValueError("this policy changes with the time, so it needs a horizon")
    if isinstance(player.policy, Timetable):
        actions, rows = player.policy.actions, states.table_rows(player.model)
        return lambda t: as_chances(actions[t % stages, rows[t]], states.actions)

    copy = Player(player.model, player.policy, like=player.minds.example())
    if isinstance(policy := player.policy, TrainedNetwork):
        if policy.feedback or len(copy.mind.cells):
            raise ValueError("this agent has a memory, so its exact value is unknown: use rollout")

        def chances_of(observation: Any) -> np.ndarray:
            copy(observation)
            return copy.mind.chances.astype(float)

        return function_choices(states, chances_of)

    if isinstance(player.policy, Follower):

        def act_at(t: int, observation: Any) -> int:
            copy.mind.stage = t % stages
            return copy(observation)

        return lambda t: function_choices(states, partial(act_at, t))(t)
    before = [array.tobytes() for _, array in copy.minds.arrays()]

    def act(observation: Any) -> int:
        action = copy(observation)
        after = [array.tobytes() for _, array in copy.minds.arrays()]
        if after != before or copy.behaviour.learn is not learn_nothing:
            raise ValueError(
                f"{type(player.policy).__name__} learns, remembers or draws random numbers, so its "
                "exact value is unknown: give its chances of each action, or use rollout"
            )
        return action

    return function_choices(states, act)
