"""The operant chamber: when should an animal respond, if food follows a schedule?

In each step the animal waits or responds. Food pays 1 and each response costs a little, so timing
pays. After Staddon, "The Dynamics of Behavior", and Wynne and Staddon (1988).
"""

from collections.abc import Mapping
from typing import Annotated, Any, ClassVar, Literal, Self

import numpy as np
from gymnasium import spaces
from pydantic import Field, ValidationInfo, field_validator, model_validator

from ecoenvs import kit
from ecoenvs.envs.schedules import policies, rules
from ecoenvs.envs.schedules.learning_to_time import LearningToTime
from ecoenvs.envs.schedules.rules import FOOD, NEVER, NOTHING, SETTINGS, Cost, Kind, Schedule
from ecoenvs.envs.schedules.senses import observe_clock, observe_traces, state_index
from ecoenvs.envs.schedules.trace_td import TraceTD
from ecoenvs.kit import LONGEST_TIME, Row, blank, bounded, kernel, record

RECENT_STEPS = 64
TALLY = record(
    foods=np.int64,
    responses=np.int64,
    last_response=np.int64,
    last_wait=np.int64,
    last_length=np.int64,
    # An event recorder, with a bit for each of RECENT_STEPS. The lowest is the latest step for
    # responses, and for the other two the step at which this trial started.
    recent_responses=np.int64,
    recent_foods=np.int64,
    recent_trial_ends=np.int64,
)


@kernel
def reset(world: Row) -> None:
    world.trial.used = 0
    rules.start_trial(world.trial, world.params.rules[0], 0, world.rng)
    tally = world.tally
    tally.foods = tally.responses = tally.last_response = tally.last_wait = tally.last_length = 0
    tally.recent_responses = tally.recent_foods = tally.recent_trial_ends = 0


@kernel
def step(world: Row) -> None:
    """The schedule runs for a step. Food, or the end of a probe, starts the next trial."""
    params, trial, tally = world.params, world.trial, world.tally
    now = world.t + 1
    responded = world.action[0]  # 0 or 1: arithmetic on it is faster than a choice
    outcome = rules.pass_step(trial, now, responded)
    world.reward[0] = (outcome == FOOD) - params.response_cost * responded
    note_response(tally, now, responded)
    if outcome != NOTHING:
        note_trial(tally, trial.wait, now - trial.start, outcome == FOOD)
        rules.start_trial(trial, params.rules[int(now >= params.change_at)], now, world.rng)


@kernel
def note_response(tally: Any, now: int, responded: int) -> None:
    tally.responses += responded
    tally.last_response += (now - tally.last_response) * responded
    tally.recent_responses = tally.recent_responses << 1 | responded


@kernel
def note_trial(tally: Any, wait: int, length: int, fed: bool) -> None:
    tally.foods += fed
    tally.last_wait, tally.last_length = wait, length
    remembered = length < RECENT_STEPS
    tally.recent_foods = (tally.recent_foods << length if remembered else 0) | fed
    tally.recent_trial_ends = (tally.recent_trial_ends << length if remembered else 0) | 1


@kernel
def describe(world: Row, agent: int, info: Row) -> None:
    tally = world.tally
    info.foods, info.responses = tally.foods, tally.responses
    info.wait, info.trial_length = tally.last_wait, tally.last_length


def recent_events(tally: Any, into_trial: Any) -> np.ndarray:
    """Responses, foods and trial ends, as booleans [kind, ..., step] that end with the latest."""
    foods, ends = tally["recent_foods"] << into_trial, tally["recent_trial_ends"] << into_trial
    bits = np.array([tally["recent_responses"], foods, ends])
    return (bits[..., None] >> np.arange(RECENT_STEPS)[::-1] & 1).astype(bool)


class ScheduleChange(Schedule):
    """The schedule that takes over part way through each episode."""

    at: kit.Steps
    """Trials that start at or after this step follow it."""


class Chamber(kit.Model, Schedule):
    """One animal, one key and one feeder, on any `Schedule`."""

    actions = ("wait", "respond")
    keys: ClassVar[Mapping[str, int]] = {"space": policies.RESPOND}
    idle_action = policies.WAIT
    endless = True
    migrations = (kit.Added("trial.used"),)

    max_episode_steps: kit.Steps | None = 1000
    response_cost: Cost = 0.05
    """What a response costs, where food is worth 1."""
    change: ScheduleChange | None = None
    """A second schedule. What it does not set stays as it was."""
    observation: Literal["traces", "clock"] = "traces"
    """Food and fading "traces" of the trial's start and the last response, or a "clock"."""
    half_life: Annotated[float, Field(ge=0.1, le=10_000)] = 10.0
    """Steps in which a memory trace fades to a half."""
    clock_steps: Annotated[int, Field(ge=1, le=1_000_000)] = 100
    """The clock, and a tabular learner's count of time, stops at this many steps."""

    @field_validator("change", mode="before")
    @classmethod
    def _keep_what_is_not_changed(cls, change: Any, before: ValidationInfo) -> Any:
        if not isinstance(change, Mapping):
            return change
        names = SETTINGS.get(str(change.get("schedule", before.data.get("schedule"))), ())
        kept = {name: before.data[name] for name in ("schedule", *names) if name in before.data}
        return kept | dict(change)

    @model_validator(mode="after")
    def _change_comes_in_time(self) -> Self:
        if self.change and self.change.at >= (self.max_episode_steps or NEVER):
            raise ValueError(
                f"change.at = {self.change.at} is too late: "
                f"it must be less than max_episode_steps = {self.max_episode_steps}"
            )
        return self

    def schedules(self) -> tuple[Schedule, Schedule]:
        """Before and after the change, if there is one."""
        return self, self.change or self

    def optimal_rate(self) -> float:
        """The most reward per step that the first schedule allows in the long run."""
        if self.schedule == "fleshler-hoffman-interval":
            raise ValueError(
                "the optimum on a list of intervals depends on which have been used, and is not "
                "worked out: best_plan(response_cost).rate is that of the best even pace"
            )
        return self.best_plan(float(self.kernel_params()["response_cost"])).rate

    def params(self) -> dict[str, Any]:
        own = {k: v for k, v in super().params().items() if k not in Schedule.model_fields}
        return own | {
            "rules": np.array([schedule.rule() for schedule in self.schedules()]),
            "change_at": self.change.at if self.change else NEVER,
            "half_life": np.float32(self.half_life),
        }

    def keywords(self) -> dict[str, Any]:
        change = self.change and self.change.model_dump(exclude=self.change.unused())
        return self.model_dump(exclude=self.unused()) | {"change": change}

    def state(self) -> kit.Fields:
        return {
            "trial": bounded(blank(rules.TRIAL), **rules.TRIAL_RANGES),
            "tally": bounded(blank(TALLY), last_response=(0, LONGEST_TIME)),
        }

    def rebuild(self, worlds: kit.State) -> None:
        super().rebuild(worlds)
        latest = np.maximum(worlds["trial"]["start"], worlds["tally"]["last_response"])
        if (latest > worlds["t"]).any():
            raise ValueError("its trial's start or its last response lies in the future")

    def info(self) -> kit.Fields:
        return {"foods": 0, "responses": 0, "wait": 0, "trial_length": 0}

    def observation_space(self) -> spaces.Space:
        if self.observation == "clock":
            return spaces.Discrete(self.state_count())
        return spaces.Box(0, 1, (3,), np.float32)

    def state_count(self) -> int:
        return 2 * (self.clock_steps + 1)

    def trait_ranges(self) -> dict[str, tuple[int, int]]:
        return {"change_at": (0, NEVER)}

    def rules(self) -> kit.Rules:
        observe = observe_clock if self.observation == "clock" else observe_traces
        return kit.Rules(reset, step, observe, describe, state_index=state_index)

    def policies(self) -> Mapping[str, kit.Policy]:
        return {
            "reference": policies.OptimalResponder(),
            "always-respond": policies.AlwaysRespond(),
            "linear-waiting": policies.LinearWaiting(),
            "learning-to-time": LearningToTime.paced_for(self.interval),
            "td-lambda": TraceTD(),
        }

    def picture(self, world: Row) -> np.ndarray:
        from ecoenvs.envs.schedules.render import draw_chamber

        schedule = self.schedules()[int(world.trial.start >= world.params.change_at)]
        recent = recent_events(world.tally, world.t - world.trial.start)
        return draw_chamber(world, schedule.label(), *recent)


class FixedInterval(Chamber):
    """The first response after `interval` steps brings food.

    Observation: food, and memory traces of the trial's start and the last response; or a clock.
    Actions: wait, respond.
    Reward: 1 for each food, less `response_cost` for each response.
    Episode: truncated at `max_episode_steps`.
    """


class Autocatalytic(Chamber):
    """The first response, after a wait, starts a delay of `beta` times that wait; then food.

    Observation: food, and memory traces of the trial's start and the last response; or a clock.
    Actions: wait, respond.
    Reward: 1 for each food, less `response_cost` for each response.
    Episode: truncated at `max_episode_steps`.
    """

    schedule: Kind = "autocatalytic"
    response_cost: Cost = 0.25  # food can come every third step, so a small cost would not tell
