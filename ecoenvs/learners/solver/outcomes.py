"""How a model states what can follow an action, so that it can be both simulated and solved.

A solvable model derives from `Solvable`, names its state variables in `problem()`, and gives
`Rules.outcomes`, a kernel that calls `outcome` once for each thing that can happen:

    @kernel
    def outcomes(world, action, out):
        for purse, chance in ((world.purse + action, 0.4), (world.purse - action, 0.6)):
            outcome(out, chance, purse, reward=purse == 10, ending=purse == 0 or purse == 10)

It may read `world.params`, `world.t` and the state variables, and changes nothing. It is asked
about every state, even those in which an episode would already have ended. `step` then need not
repeat the rules:

    draw = sampler(outcomes)

    @kernel
    def step(world):
        world.purse, world.reward[0], world.terminated[0] = draw(world.rng, world, world.action[0])
"""

import math
from abc import abstractmethod
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from ecoenvs.core.jit.kernel import Kernel, bind, kernel, unbound
from ecoenvs.core.jit.lowering import scratch
from ecoenvs.core.model import Model
from ecoenvs.core.random import Stream, uniform
from ecoenvs.core.state import Row
from ecoenvs.learners.solver.gauges import gauges

outcomes = unbound
bad_chance = bad_total = ""  # what a sampler says, bound with its outcomes

# `out` is an array of floats: a header, then room for so many outcomes.
COUNT, DRAW, HEADER = 0, 1, 2
LEAST = COUNT  # a sampler counts nothing, and notes the least chance there
CHANCE, STATE, REWARD, ENDING, WIDTH = 0, 1, 2, 3, 4
ROOM_FOR_ONE = HEADER + WIDTH

TOLERANCE = 1e-9  # how far from 1 a sum of chances may be


class Problem(NamedTuple):
    """What an exact solver needs to know besides `Rules.outcomes`."""

    variables: Mapping[str, Any]
    """The fields of the world that make up a state. Each has a count n, for the values 0 to n - 1,
    or an array of its values. States are numbered as `numpy.ravel_multi_index` would: with
    `{"x": width, "y": height}`, a state's number is `x * height + y`."""
    start: Any
    """The number of the first state, or a mapping from numbers to chances. In a `DynamicModel`,
    a state is given as it is to `leads_to`."""
    horizon: int | None = None
    """The number of decisions. If None, it is the model's `max_episode_steps`."""
    final_value: Any = 0.0
    """What each state is worth once the horizon is reached."""
    endings: tuple[str, ...] = ("ended",)
    """Names for the endings 1, 2 and so on."""
    stationary: bool = False
    """True lists the outcomes once and not at every stage, unless they read `world.t`."""
    observed: bool = True
    """False if what is observed does not follow from `world.t` and the state variables."""


class Solvable(Model):
    """A model of one agent that `ecoenvs.solve` can solve."""

    @abstractmethod
    def problem(self) -> Problem:
        """Its state variables, its start and its horizon."""

    def caption(self, world: Row) -> str:
        """What has just happened."""
        return self.action_names()[world.action[0]] if world.t else "start"

    def picture(self, world: Row) -> np.ndarray:
        """A gauge for each state variable, and for the step if there is a last one."""
        problem, readings = self.problem(), {}
        for name, given in problem.variables.items():
            ends = (np.min(given), np.max(given)) if np.ndim(given) else (0, given - 1)
            readings[name] = float(world[name]), float(ends[0]), float(ends[1])
        if last := problem.horizon or self.max_episode_steps:
            readings["t"] = world.t, 0, last
        return gauges(self.caption(world), readings)


@kernel
def outcome(
    out: np.ndarray, chance: float, state: int, reward: float = 0.0, ending: int = 0
) -> None:
    """List an outcome: with this `chance`, state number `state` is next and `reward` is earned.

    An `ending` other than 0 or False terminates the episode, and says how. The chances of an
    action's outcomes sum to 1.
    """
    if len(out) == ROOM_FOR_ONE:  # a sampler's: keep the outcome on which its draw falls
        kept, place = (out[DRAW] >= 0) & (chance > 0), HEADER
        out[DRAW] -= chance
        out[LEAST] = chance if chance < out[LEAST] else out[LEAST]
        out[place + STATE] = state if kept else out[place + STATE]
        out[place + REWARD] = reward if kept else out[place + REWARD]
        out[place + ENDING] = ending if kept else out[place + ENDING]
    elif chance != 0:  # a solver's: list them all, and count on if there is no more room
        place = HEADER + WIDTH * int(out[COUNT])
        out[COUNT] += 1
        if place < len(out):
            out[place + CHANCE], out[place + STATE] = chance, state
            out[place + REWARD], out[place + ENDING] = reward, ending


@kernel
def draw_one(rng: Stream, *arguments: Any) -> tuple[int, float, int]:
    out = scratch(ROOM_FOR_ONE, np.float64)
    out[DRAW] = draw = uniform(rng)
    out[LEAST] = out[HEADER + STATE] = out[HEADER + REWARD] = out[HEADER + ENDING] = 0.0
    outcomes(*arguments, out)
    total = draw - out[DRAW]
    if not ((out[LEAST] >= 0) & (abs(total - 1) <= TOLERANCE)):
        if out[LEAST] < 0 or math.isnan(total):
            raise ValueError(bad_chance)
        raise ValueError(bad_total)
    return int(out[HEADER + STATE]), out[HEADER + REWARD], int(out[HEADER + ENDING])


def sampler(outcomes: Kernel) -> Kernel:
    """The kernel `draw(rng, *arguments)`, which picks one of `outcomes(*arguments, out)` by its
    chance, and returns its state, reward and ending. It raises a ValueError unless the chances
    are at least 0 and sum to 1."""
    place = f"In the outcomes that `{getattr(outcomes, '__name__', outcomes)}` gave in this step"
    advice = "For a Solvable model, ecoenvs.solve names the state and the action."
    return bind(
        draw_one,
        outcomes=outcomes,
        bad_chance=f"{place}, a chance is negative or not a number. {advice}",
        bad_total=f"{place}, the chances do not sum to 1: list what else can happen. {advice}",
    )
