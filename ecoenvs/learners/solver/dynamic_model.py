"""A dynamic state variable model: its author states the outcomes, and the rest follows.

    @kernel
    def day(bird, action, out):
        leads_to(out, 0.4, min(bird.reserves + 0.7, 5.0))
        leads_to(out, 0.6, bird.reserves - 0.3, ending=bird.reserves <= 0.3)

The solver interpolates between the points of a grid. The simulator keeps each value as it is.
"""

import functools
import math
from abc import abstractmethod
from collections.abc import Mapping
from typing import Any

import numpy as np
from gymnasium import spaces

from ecoenvs.core.jit.kernel import Kernel, bind, kernel, unbound
from ecoenvs.core.jit.named_fields import count_numbers, field_reader, field_writer, put_numbers
from ecoenvs.core.model import Rules
from ecoenvs.core.random import uniform
from ecoenvs.core.state import Fields, Row, Shared, blank, bounded, transient
from ecoenvs.learners.solver.grids import ROUNDING, Grid, interpolate, place_on
from ecoenvs.learners.solver.outcomes import TOLERANCE, Solvable

outcomes = write_variables = read_variables = unbound

# `out` is a table. Its first row is a header, and each of the others has room for an outcome.
COUNT, DRAW, LEAST = 0, 1, 2
CHANCE, REWARD, ENDING, DURATION, VALUES = 0, 1, 2, 3, 4
ROOM_FOR_ONE = 2


@kernel
def leads_to(
    out: np.ndarray,
    chance: float,
    state: Any,
    reward: float = 0.0,
    ending: int = 0,
    duration: float = 1.0,
) -> None:
    """With this `chance`, `reward` is earned now, and `duration` later the state is `state`.

    The state is the value of the one state variable, or a tuple with the value of each. An `ending`
    other than 0 or False terminates the episode, and says how. An action's chances sum to 1.
    """
    if count_numbers(state) != out.shape[1] - VALUES:
        raise ValueError("leads_to takes a state with one value for each of Problem.variables")
    if len(out) == ROOM_FOR_ONE:  # the simulator's: keep the outcome on which its draw falls
        row, is_kept = 1, out[0, DRAW] >= 0 and chance > 0
        out[0, DRAW] -= chance
        out[0, LEAST] = min(out[0, LEAST], chance)
    else:  # the solver's: list them all, and count on if there is no more room
        out[0, COUNT] += chance != 0
        row = int(out[0, COUNT])
        is_kept = chance != 0 and row < len(out)
    if is_kept:
        out[row, CHANCE], out[row, REWARD] = chance, reward
        out[row, ENDING], out[row, DURATION] = ending, duration
        put_numbers(out[row, VALUES:], state)


@kernel
def start_somewhere(world: Row) -> None:
    problem, draw, chosen = world.params.problem, uniform(world.rng), 0
    while chosen < len(problem.starts) - 1 and draw >= problem.start_chances[chosen]:
        draw -= problem.start_chances[chosen]
        chosen += 1
    write_variables(world, problem.starts[chosen])
    world.elapsed, world.ending = 0.0, 0


@kernel
def keep_on_grid(grid: Row, state: np.ndarray, has_ended: bool) -> None:
    """The state in which an episode ends may lie outside the grid, and is brought to its edge."""
    for variable in range(len(state)):
        low, high = grid.points[grid.first[variable]], grid.points[grid.first[variable + 1] - 1]
        value = state[variable]
        state[variable] = min(value, high) if value > low else low
        if grid.continuous[variable]:
            fits = abs(state[variable] - value) <= ROUNDING * (high - low)
        else:
            fits = state[variable] == value and place_on(grid, variable, value)[1] == 0
        if not (fits or has_ended):
            raise ValueError("a next state lies outside Problem.variables: solve says which")


@kernel
def follow_an_outcome(world: Row) -> None:
    problem, out = world.params.problem, world.drawn
    out[0, DRAW] = draw = uniform(world.rng)
    out[0, LEAST] = 0.0
    outcomes(world, world.action[0], out)
    if not (out[0, LEAST] >= 0 and abs(draw - out[0, DRAW] - 1) <= TOLERANCE):
        raise ValueError("chances must be at least 0 and sum to 1: solve says which do not")
    if not (math.isfinite(out[1, REWARD]) and 0 < out[1, DURATION] < math.inf):
        raise ValueError("a reward must be finite, and a duration finite and above 0")
    state, ending = out[1, VALUES:], int(out[1, ENDING])
    keep_on_grid(problem.grid, state, ending != 0)
    write_variables(world, state)
    world.reward[0], world.terminated[0] = out[1, REWARD], ending != 0
    world.elapsed += out[1, DURATION]
    world.ending = ending
    if ending == 0 and world.t + 1 == problem.horizon:
        world.reward[0] += interpolate(problem.grid, state, problem.final_value)
        world.terminated[0] = True


@kernel
def observe_variables(world: Row, agent: int, out: np.ndarray) -> None:
    read_variables(world, out)


@kernel
def describe(world: Row, agent: int, info: Row) -> None:
    info.elapsed, info.ending = world.elapsed, world.ending


@functools.cache
def accessors(names: tuple[str, ...], observed: tuple[str, ...]) -> tuple[Any, Any]:
    return field_writer(names), field_reader(observed)


class DynamicModel(Solvable):
    """A model given by its `actions`, its `outcomes` and its `problem`, which can then be solved.

    Observation: the state variables, and then the step if the problem has a horizon.
    Actions: as `actions` names them.
    Reward: that of each outcome, and `Problem.final_value` at the horizon.
    Episode: terminated by an ending or at the horizon.
    """

    @abstractmethod
    def outcomes(self) -> Kernel:
        """The kernel `outcomes(world, action, out)`, which calls `leads_to` for each."""

    @property
    def endless(self) -> bool:  # type: ignore[override]
        """Whether nothing but `max_episode_steps` is sure to end an episode."""
        return self.problem().horizon is None

    def grid(self) -> Grid:
        return Grid(self.problem().variables)

    def starts(self) -> tuple[np.ndarray, np.ndarray]:
        """The states in which an episode may start, as rows of values, and the chance of each."""
        given, grid = self.problem().start, self.grid()
        chances = given if isinstance(given, Mapping) else {tuple(np.ravel(given)): 1.0}
        if any(isinstance(one, str) or np.size(one) != len(grid.axes) for one in chances):
            raise ValueError(
                f"Problem.start needs a value for each of {tuple(grid.axes)}, in order"
            )
        points = np.array([np.ravel(one) for one in chances], float).reshape(-1, len(grid.axes))
        if misfit := grid.misfit(points):
            raise ValueError(f"In Problem.start, {misfit[1]}")
        weights = np.array(list(chances.values()), float)
        if not ((weights >= 0).all() and abs(weights.sum() - 1) < TOLERANCE):
            raise ValueError(f"the chances in Problem.start must sum to 1, unlike {given}")
        return points, weights

    def params(self) -> dict[str, Any]:
        problem, grid = self.problem(), self.grid()
        starts, chances = self.starts()
        shape = [len(axis) for axis in grid.axes.values()]
        final_value = np.broadcast_to(np.asarray(problem.final_value, float), shape)
        tables = {"starts": starts, "start_chances": chances, "final_value": final_value.ravel()}
        shared = {name: Shared(table) for name, table in tables.items()}
        described = shared | {"grid": grid.fields(), "horizon": problem.horizon or -1}
        return super().params() | {"problem": described}

    def state(self) -> Fields:
        axes = self.grid().axes
        own = {"elapsed": 0.0, "ending": 0, "drawn": transient(blank(float, 2, VALUES + len(axes)))}
        if taken := sorted(own.keys() & axes.keys()):
            raise ValueError(f"{type(self).__name__} keeps {taken} itself: rename the variables")
        return {name: bounded(axis[0], axis[0], axis[-1]) for name, axis in axes.items()} | own

    def observed_ranges(self) -> dict[str, tuple[float, float]]:
        ranges = {name: (axis[0], axis[-1]) for name, axis in self.grid().axes.items()}
        return ranges | ({"t": (0, horizon)} if (horizon := self.problem().horizon) else {})

    def observation_space(self) -> spaces.Space:
        low, high = np.array(list(self.observed_ranges().values()), np.float32).T
        return spaces.Box(low, high)

    def info(self) -> Fields:
        return {"elapsed": 0.0, "ending": 0}

    def rules(self) -> Rules:
        write, read = accessors(tuple(self.problem().variables), tuple(self.observed_ranges()))
        return Rules(
            bind(start_somewhere, write_variables=write),
            bind(follow_an_outcome, write_variables=write, outcomes=self.outcomes()),
            bind(observe_variables, read_variables=read),
            describe,
            outcomes=self.outcomes(),
        )

    def caption(self, world: Row) -> str:
        endings = self.problem().endings
        has_ended = 0 < world.ending <= len(endings)
        return endings[world.ending - 1] if has_ended else super().caption(world)
