"""Policies that play what the solver found, by working out the state from what they observe."""

from abc import abstractmethod
from typing import Annotated, Any, Literal

import numpy as np
from gymnasium import spaces
from pydantic import PlainValidator

from ecoenvs.core.jit.kernel import kernel
from ecoenvs.core.jit.lowering import flat
from ecoenvs.core.model import Model
from ecoenvs.core.parameters import Chance
from ecoenvs.core.policy import Behaviour, Policy
from ecoenvs.core.random import mix
from ecoenvs.core.resources import require_memory
from ecoenvs.core.state import Fields, Row, Shared, bounded
from ecoenvs.learners.solver.dynamic_model import DynamicModel
from ecoenvs.learners.solver.grids import interpolate
from ecoenvs.learners.solver.induction import TIE
from ecoenvs.learners.solver.optimum import Optimum
from ecoenvs.learners.solver.states import States
from ecoenvs.learners.tabular import as_chances, start_counting


@kernel
def weigh_actions(mind: Row, observation: np.ndarray) -> int:
    """The action whose interpolated merit is highest, or the first of those that tie."""
    if len(observation) > len(mind.grid.continuous):  # it sees the time, so need not count
        mind.stage = int(observation[-1]) % len(mind.merits)
    merits = mind.merits[mind.stage]
    mind.stage = (mind.stage + 1) % len(mind.merits)
    best, chosen = interpolate(mind.grid, observation, merits[0]), 0
    for action in range(1, len(merits)):
        merit = interpolate(mind.grid, observation, merits[action])
        if merit > best and (best == -np.inf or merit - best > TIE * abs(best)):
            best, chosen = merit, action
    return chosen


@kernel
def key_of(observation: np.ndarray) -> Any:
    """A hash of an observation."""
    key = np.uint64(0)
    for byte in flat(observation).view(np.uint8):
        key = mix(key, byte)
    return key


@kernel
def keys_of(observations: np.ndarray, keys: np.ndarray) -> None:
    for state in range(len(keys)):
        keys[state] = key_of(observations[state])


@kernel
def recognise_state(mind: Row, observation: np.ndarray) -> int:
    keys, actions, key = mind.keys[mind.stage], mind.actions[mind.stage], key_of(observation)
    mind.stage = (mind.stage + 1) % len(mind.keys)
    low, high = 0, len(keys) - 1
    while low < high:
        middle = (low + high) // 2
        low, high = (middle + 1, high) if keys[middle] < key else (low, middle)
    if keys[low] != key:
        raise ValueError(
            "no state of the solved problem looks like this observation at this step: "
            "call reset() as each episode begins, and play the model that was solved"
        )
    return actions[low]


def by_observation(states: States, policy: np.ndarray) -> Fields:
    """By stage, the sorted hashes of what can be observed, and the action for each."""
    name = type(states.model).__name__
    if isinstance(states.model.observation_space(), spaces.Dict):
        raise ValueError(f"{name} observes a Dict, so it needs a state_index to play a solution")
    require_memory(12.0 * policy.size, "A table by stage and observation")
    keys, actions = np.empty(policy.shape, np.uint64), np.empty(policy.shape, np.int32)
    for t in range(len(policy)):
        keys_of(states.observations(t)["observation"], keys[t])
        order = keys[t].argsort()
        keys[t], actions[t] = keys[t, order], policy[t, order]
        if len(clash := np.flatnonzero((np.diff(keys[t]) == 0) & (np.diff(actions[t]) != 0))):
            pair = " and ".join(f"({states.name_of(order[clash[0] + one])})" for one in (0, 1))
            raise ValueError(
                f"{name}'s states {pair} look alike but need different actions, "
                "so no function of its observations can follow this policy"
            )
    return {"keys": Shared(keys), "actions": Shared(actions)}


def sees_its_variables(model: Model) -> bool:
    return type(model).observation_space is DynamicModel.observation_space


class Follower(Policy):
    """Follows a plan by stage and state, and counts the steps of each episode to know the stage."""

    @abstractmethod
    def plan(self, model: Model) -> tuple[States, np.ndarray, np.ndarray | None]:
        """The states, the action by stage and state, and any values of all the actions."""

    def memory(self, model: Any) -> Fields:
        states, policy, merits = self.plan(model)
        stage = {"stage": bounded(0, 0, len(policy) - 1)}
        if not sees_its_variables(model):
            return {**stage, **by_observation(states, policy)}
        merits = as_chances(policy, states.actions) if merits is None else merits
        by_action = np.ascontiguousarray(merits.transpose(0, 2, 1))
        return stage | {"merits": Shared(by_action), "grid": model.grid().fields()}

    def behaviour(self, model: Model) -> Behaviour:
        act = weigh_actions if sees_its_variables(model) else recognise_state
        return Behaviour(act, start_counting)


class Solved(Follower):
    """Does what the solver finds best."""

    discount: Chance | None = None
    """What a reward is worth for each unit of time that it is delayed."""
    currency: Literal["return", "rate"] = "return"
    """Whether to make the most of the total reward, or of its rate in the long run."""

    def plan(self, model: Model) -> tuple[States, np.ndarray, np.ndarray | None]:
        best = Optimum(model, self.discount, self.currency)
        return best.states, best.policy, best.action_values() if sees_its_variables(model) else None


class StateTable(Follower):
    """Follows `actions[t, state]` or `actions[state]`, with an axis for each state variable."""

    actions: Annotated[np.ndarray, PlainValidator(lambda table: np.array(table))]
    """An action for each state, or for each step and state."""
    merits: Annotated[np.ndarray | None, PlainValidator(lambda table: table)] = None
    """The value of each action by stage and state, to choose by between the points of a grid."""

    def plan(self, model: Model) -> tuple[States, np.ndarray, np.ndarray | None]:
        states = States(model, model.max_episode_steps, is_endless(model, self.actions))
        whole = states.horizon, *states.shape
        if self.actions.dtype.kind not in "iu" or self.actions.shape not in (whole, states.shape):
            raise ValueError(
                f"a policy table holds integer actions in the shape {whole} or {states.shape}, "
                f"not {self.actions.dtype} of shape {self.actions.shape}"
            )
        as_chances(np.unique(self.actions), states.actions)
        return states, np.broadcast_to(self.actions, whole).reshape(-1, states.count), self.merits


def is_endless(model: Any, table: np.ndarray) -> bool:
    """Whether a table has no axis for the step, and its model no horizon."""
    problem = model.problem() if hasattr(model, "problem") else None
    return bool(problem and problem.horizon is None and table.ndim == len(problem.variables))
