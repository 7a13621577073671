"""A step-by-step record of animals in the operant chamber, made in compiled lifetimes."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from ecoenvs.api.adapters.base import model_of
from ecoenvs.core.parameters import whole_number
from ecoenvs.core.policy import Policy
from ecoenvs.core.progress import track
from ecoenvs.core.resources import require_memory
from ecoenvs.core.run.compiled_runner import CompiledRunner
from ecoenvs.display.notebook import plot_as_png
from ecoenvs.envs.schedules.env import RECENT_STEPS, Chamber, recent_events
from ecoenvs.learners.player import Player, as_player

if TYPE_CHECKING:
    from matplotlib.figure import Figure

TRIAL_COLUMNS = [("start", np.int64), ("length", np.int64), ("wait", np.int64), ("fed", bool)]


class EventRecord(NamedTuple):
    """What happened in each step, as booleans indexed [animal, step]."""

    responses: np.ndarray
    """Whether it responded."""
    foods: np.ndarray
    """Whether food came."""
    trial_ends: np.ndarray
    """Whether a trial ended."""

    def trials(self, animal: int = 0) -> np.ndarray:
        """A table of one animal's finished trials: `start`, `length`, `wait` and `fed`.

        The wait is the steps to the first response, or the whole trial if there was none.
        """
        bounds = np.append(0, np.flatnonzero(self.trial_ends[animal]) + 1)
        starts, ends = bounds[:-1], bounds[1:]
        times = np.append(np.flatnonzero(self.responses[animal]) + 1, bounds[-1])
        first = times[np.searchsorted(times[:-1], starts, side="right")]
        columns = starts, ends - starts, np.minimum(first, ends) - starts
        fed = self.foods[animal, ends - 1]
        return np.asarray(np.rec.fromarrays([*columns, fed], TRIAL_COLUMNS))

    def plot(self, animal: int = 0, axes: Any = None, height: int | None = None) -> Figure:
        """One animal's cumulative record."""
        from ecoenvs.display.cumulative_record import cumulative_record

        return cumulative_record(self.responses[animal], self.foods[animal], axes, height)

    def _repr_png_(self) -> bytes:
        return plot_as_png(self)


def event_record(
    env: Any,
    policy: str | Policy | Player = "reference",
    steps: int | None = None,
    animals: int = 1,
    seed: int = 0,
    **parameters: Any,
) -> EventRecord:
    """Record every response and food of animals on a schedule of reinforcement.

    Each has one episode, of the env's own length unless `steps` is given. It is naive, or has a
    copy of a player's memory. Animal i meets episode i of `rollout` with the same seed. Other
    keywords are the policy's. `env` itself is not touched.
    """
    model = model_of(env)
    if not isinstance(model, Chamber):
        raise ValueError(
            f"an event record needs an operant chamber, not {type(model).__name__}: "
            "ecoenvs.step_record records any model"
        )
    steps = whole_number("steps", model.max_episode_steps if steps is None else steps)
    animals = whole_number("animals", animals)
    shape = len(EventRecord._fields), animals, steps
    require_memory(np.prod(shape, dtype=float), f"A record of {animals:,} x {steps:,} steps")
    player = as_player(model, policy, **parameters)
    lives = CompiledRunner(
        model.replace(max_episode_steps=None), player.policy, animals, seed, like=player.minds
    )
    events = np.empty(shape, bool)
    for start in track(range(0, steps, RECENT_STEPS), "Recording"):
        stop = min(start + RECENT_STEPS, steps)
        lives.run(steps=stop)
        recent = recent_events(lives.worlds["tally"], stop - lives.worlds["trial"]["start"])
        events[..., start:stop] = recent[..., start - stop :]
    return EventRecord(*events)
