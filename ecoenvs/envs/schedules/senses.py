"""What the animal in the chamber perceives, and how policies read it back.

A trial starts with food, or without it as the episode begins or a probe trial ends. Either start
is a time marker. A memory trace is 1 at its event and then fades as h / (h + steps), which is a
half after h steps and, unlike an exponential, never underflows in a long wait.
"""

from typing import Any

import numpy as np

from ecoenvs.kit import Row, kernel

FED, TRIAL_TRACE, RESPONSE_TRACE = range(3)


@kernel
def trace(half_life: np.float32, steps: int) -> Any:
    return half_life / (half_life + np.float32(steps))


@kernel
def clock_reading(params: Row, steps: int, fed: bool, responded: bool) -> int:
    """Twice the steps into the trial, plus 1 for food (at step 0) or a response (later)."""
    return 2 * min(steps, params.clock_steps) + (fed | responded)


@kernel
def observe_traces(world: Row, agent: int, out: Any) -> None:
    half_life, tally = world.params.half_life, world.tally
    steps, since_response = world.t - world.trial.start, world.t - tally.last_response
    out[RESPONSE_TRACE] = trace(half_life, since_response) if tally.responses else 0
    out[TRIAL_TRACE] = trace(half_life, steps)
    out[FED] = tally.recent_foods & (steps == 0)


@kernel
def observe_clock(world: Row, agent: int, out: Any) -> None:
    steps = world.t - world.trial.start
    fed = world.tally.recent_foods & (steps == 0)
    out[0] = clock_reading(world.params, steps, fed, world.trial.responses > 0)


@kernel
def is_clock(observation: Any) -> bool:
    return len(observation) == 1


@kernel
def sees_food(observation: Any) -> bool:
    return observation[0] == 1  # true of the traces and of the clock alike


@kernel
def sees_trial_start(observation: Any) -> bool:
    return observation[0] < 2 if is_clock(observation) else observation[TRIAL_TRACE] == 1


@kernel
def memory_traces(params: Row, observation: Any) -> tuple[float, float]:
    """Of the trial's start and the last response. The clock says only if the trial has had one."""
    if is_clock(observation):
        steps, flag = divmod(int(observation[0]), 2)
        return trace(params.half_life, steps), 1.0 if flag and steps else 0.0
    return observation[TRIAL_TRACE], observation[RESPONSE_TRACE]


@kernel
def state_index(params: Row, observation: Any) -> int:
    """The clock's reading, which the traces also imply."""
    if is_clock(observation):
        return int(observation[0])
    start = observation[TRIAL_TRACE]
    steps = int(min(params.half_life * (1.0 / start - 1.0) + 0.5, params.clock_steps))
    return clock_reading(params, steps, sees_food(observation), observation[RESPONSE_TRACE] > start)
