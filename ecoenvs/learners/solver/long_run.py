"""Problems with no horizon, by policy iteration: discounted return, and the long-run rate of gain.

Values satisfy their equations to within rounding, so there is no tolerance to choose.
"""

from abc import ABC, abstractmethod

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components
from scipy.sparse.linalg import splu

from ecoenvs.core.jit.kernel import kernel
from ecoenvs.learners.solver.induction import choice_value, choose_best
from ecoenvs.learners.solver.states import States, Transitions

MOST_POLICIES = 2000
ROUNDS, SWEEPS = 25, 15  # of modified policy iteration, which often leaves no equations to solve
ROUNDING = 4e-15  # as a share of the largest value
TIE = 1e-12  # as a share of the sums compared: a gain this small may be rounding
LONGEST_MEMORY = 1e9  # steps that a value may rest on, beyond which rounding swamps it
UNSETTLED = (
    "the values do not converge, since they rest on chances too small, or a discount too near 1, "
    "to tell from rounding: give a lower discount, or give Problem a horizon"
)


@kernel
def follow(stage: Transitions, choices: np.ndarray, value: np.ndarray, spare: np.ndarray) -> None:
    """Bring `value` nearer to that of making these choices, by two steps for each of `SWEEPS`."""
    for _ in range(SWEEPS):
        for state in range(len(value)):
            spare[state] = choice_value(stage, choices[state], value)
        for state in range(len(value)):
            value[state] = choice_value(stage, choices[state], spare)


def as_matrix(stage: Transitions, states: int) -> sparse.csr_array:
    """The chance of each next state, by choice."""
    first, count = stage.first.astype(np.int64), int(stage.first[-1])
    parts = stage.chance[:count], stage.next_state[:count].astype(np.int64), first
    return sparse.csr_array(parts, shape=(len(first) - 1, states))


def solved(matrix: sparse.sparray, right: np.ndarray) -> np.ndarray:
    try:
        return splu(sparse.csc_array(matrix)).solve(right)
    except RuntimeError:  # it is singular
        raise ValueError(UNSETTLED) from None


def steady(moves: sparse.csr_array, *incomes: np.ndarray) -> np.ndarray:
    """For each income, the x for which x = income + moves @ x."""
    size = moves.shape[0]
    found = solved(sparse.eye_array(size) - moves, np.column_stack([np.ones(size), *incomes])).T
    if not (np.abs(found[0]) < LONGEST_MEMORY).all():
        raise ValueError(UNSETTLED)
    return found[1:]


def among_best(values: np.ndarray, scale: np.ndarray | float) -> np.ndarray:
    return values >= (values.max(axis=1) - TIE * scale)[:, None]


class LongRun(ABC):
    """One currency. Once solved, it has the best `value`, `policy` and `action_values` by state."""

    value: np.ndarray
    action_values: np.ndarray

    def __init__(self, states: States, stage: Transitions) -> None:
        self.states, self.stage, self.moves = states, stage, as_matrix(stage, states.count)
        self.shape = states.count, states.actions

    def improve(self, policy: np.ndarray) -> None:
        """Howard's policy iteration, from a first guess."""
        every = np.arange(self.states.count)
        for _ in range(MOST_POLICIES):
            is_best = self.appraise(every * self.states.actions + policy)
            is_kept = is_best[every, policy]
            if is_kept.all():
                self.policy = is_best.argmax(axis=1).astype(np.int32)
                return
            policy = np.where(is_kept, policy, self.action_values.argmax(axis=1))
        raise ValueError(UNSETTLED)

    def mixing(self, chances: np.ndarray) -> sparse.csr_array:
        """The matrix that averages over each state's choices, by a policy's chances of them."""
        (choices,) = chances.ravel().nonzero()
        entries = chances.ravel()[choices], (choices // self.states.actions, choices)
        return sparse.csr_array(entries, shape=(self.states.count, chances.size))

    @abstractmethod
    def solve(self) -> None: ...

    @abstractmethod
    def appraise(self, choices: np.ndarray) -> np.ndarray:
        """Value a choice in each state, and say which actions would be best just before it."""

    @abstractmethod
    def evaluate(self, chances: np.ndarray) -> np.ndarray:
        """The value of each state, to a policy that has these chances of each action."""


class Discounted(LongRun):
    """The sum of rewards, each multiplied by `discount` for every unit of time before it."""

    def __init__(self, states: States, discount: float) -> None:
        stage = states.transitions(0)
        delays = 1.0 if states.delays is None else states.delays
        weight = stage.chance[: stage.first[-1]] * discount**delays
        super().__init__(states, stage._replace(chance=weight))
        if discount == 1:
            self.require_an_end()

    def require_an_end(self) -> None:
        """Cross out each state in which all actions may lead to an ending, until none is left."""
        may_end = self.stage.ending.any(axis=1)
        doomed = np.zeros(self.states.count, bool)
        while not doomed.all():
            found = (may_end | (self.moves @ doomed > 0)).reshape(self.shape).all(axis=1)
            if (found == doomed).all():
                raise ValueError(
                    f"from {self.states.name_of(int(found.argmin()))} an episode can go on for "
                    "ever, so its total reward need not converge: give a discount below 1, "
                    "currency='rate' or a horizon"
                )
            doomed = found

    def solve(self) -> None:
        """If every choice weighs the future alike, a change common to all states is extrapolated
        (MacQueen's bounds), and only the differences between states have to settle."""
        weights = self.moves @ np.ones(self.states.count)
        is_discounted = weights.max() < 1 - 1e-6
        is_even = is_discounted and np.ptp(weights) < ROUNDING
        value, later = np.zeros((2, self.states.count))
        policy = np.empty(len(value), np.int32)
        firsts = np.arange(len(value)) * self.states.actions
        for _ in range(ROUNDS):
            choose_best(self.stage, later, value, policy)
            common = np.mean(value - later) if is_even else 0.0
            unsettled = np.abs(value - later - common).max()
            value += common * weights[0] / (1 - weights[0]) if is_even else 0.0
            if is_discounted and unsettled <= ROUNDING * np.abs(value).max():
                self.policy = self.adopt(value, np.abs(value)).argmax(axis=1).astype(np.int32)
                return
            follow(self.stage, firsts + policy, value, later)
            value, later = later, value
        self.improve(policy)

    def appraise(self, choices: np.ndarray) -> np.ndarray:
        reward = self.stage.reward[choices]
        return self.adopt(*steady(self.moves[choices], reward, np.abs(reward)))

    def adopt(self, value: np.ndarray, scale: np.ndarray) -> np.ndarray:
        self.value = value
        self.action_values = (self.stage.reward + self.moves @ value).reshape(self.shape)
        return among_best(self.action_values, scale + 1e-3 * scale.max())

    def evaluate(self, chances: np.ndarray) -> np.ndarray:
        mixing = self.mixing(chances)
        return steady(mixing @ self.moves, mixing @ self.stage.reward)[0]


def rates_of(
    moves: sparse.csr_array, reward: np.ndarray, time: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """A policy's long-run rate from each state, and the relative value of each.

    They satisfy rate = moves @ rate and relative = reward - rate * time + moves @ relative. Each
    closed set of states has one rate, and a relative value of 0 in its first state.
    """
    moves.sum_duplicates()
    _, sets = connected_components(moves, connection="strong")
    sources, targets = moves.nonzero()
    is_passing = np.isin(sets, sets[sources[sets[sources] != sets[targets]]])
    closed, passing = np.flatnonzero(~is_passing), np.flatnonzero(is_passing)
    _, firsts, membership = np.unique(sets[closed], return_index=True, return_inverse=True)

    # In the equations of a closed set, its rate takes the place of its first relative value.
    rows, is_free = np.arange(len(closed)), np.ones(len(closed))
    is_free[firsts] = 0
    within = sparse.eye_array(len(closed)) - moves[closed][:, closed]
    timing = sparse.csr_array((time[closed], (rows, firsts[membership])), shape=within.shape)
    unknowns = solved(within * is_free + timing, reward[closed])
    if not (np.abs(unknowns * is_free) <= LONGEST_MEMORY * np.abs(reward).max()).all():
        raise ValueError(UNSETTLED)
    rate, relative = np.zeros((2, len(reward)))
    rate[closed], relative[closed] = unknowns[firsts[membership]], unknowns * is_free

    if len(passing):
        onward, usual = moves[passing], rate[closed[0]]
        inside = onward[:, passing]
        rate[passing] = usual  # which is then exact, if all closed sets have one rate
        rate[passing] += steady(inside, onward @ (rate - usual))[0]
        relative[passing] = steady(inside, (reward - rate * time)[passing] + onward @ relative)[0]
    return rate, relative


class Rate(LongRun):
    """Reward per unit of time in the long run. It may differ from one state to another."""

    def __init__(self, states: States) -> None:
        super().__init__(states, states.transitions(0))
        if (ends := self.stage.ending.any(axis=1)).any():
            state, action = divmod(int(ends.argmax()), states.actions)
            raise ValueError(
                f"action {action} at {states.name_of(state)} can end the episode, which leaves no "
                "long run: have it lead to the state that comes next, or use discount=1 for the "
                "total reward of a life"
            )
        self.time = np.ones(ends.size) if states.durations is None else states.durations

    def solve(self) -> None:
        self.improve((self.stage.reward / self.time).reshape(self.shape).argmax(axis=1))

    def appraise(self, choices: np.ndarray) -> np.ndarray:
        """An action is judged first by the rate that it leads to, and then by relative value."""
        reward, time = self.stage.reward, self.time
        self.value, self.relative = rates_of(self.moves[choices], reward[choices], time[choices])
        reached = (self.moves @ self.value) / self.moves.sum(axis=1)
        keeps_rate = among_best(reached.reshape(self.shape), np.abs(self.value).max())
        foregone = self.value[:, None] * time.reshape(self.shape)
        worth = (reward + self.moves @ self.relative).reshape(self.shape) - foregone
        self.action_values = np.where(keeps_rate, worth, -np.inf)
        scale = np.abs(self.relative).max() + np.abs(reward[choices]).max()
        return among_best(self.action_values, scale)

    def evaluate(self, chances: np.ndarray) -> np.ndarray:
        mixing = self.mixing(chances)
        return rates_of(mixing @ self.moves, mixing @ self.stage.reward, mixing @ self.time)[0]
