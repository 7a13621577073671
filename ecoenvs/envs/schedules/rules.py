"""Schedules of reinforcement: the rules that say which responses bring food.

A `Schedule` is checked in Python and handed to kernels as a RULE record. Each source of food keeps
a TRIAL record. It sets `used` to 0 and calls `start_trial`, then `pass_step` as time goes by, and
`start_trial` again whenever a trial ends. Times are readings of the caller's clock, so a source
that nobody is near need not be stepped: what has come due is still there at the next call.
"""

import bisect
import math
from typing import Annotated, Any, Literal, NamedTuple, Self

import numpy as np
from pydantic import Field, model_validator

from ecoenvs import kit
from ecoenvs.kit import LONGEST_TIME, Stream, chance, integer, kernel, record, uniform

Kind = Literal[
    "fixed-interval",
    "variable-interval",
    "fixed-ratio",
    "variable-ratio",
    "peak",
    "autocatalytic",
    "fleshler-hoffman-interval",
    "fleshler-hoffman-ratio",
    "extinction",
]
FIXED_INTERVAL, VARIABLE_INTERVAL, FIXED_RATIO, VARIABLE_RATIO, PEAK, AUTOCATALYTIC = range(6)
LISTED_INTERVAL, LISTED_RATIO, EXTINCTION = range(6, 9)

# The parameters that each kind takes, in the order of the numbers above.
SETTINGS = {
    "fixed-interval": ("interval",),
    "variable-interval": ("interval",),
    "fixed-ratio": ("ratio",),
    "variable-ratio": ("ratio",),
    "peak": ("interval", "probe_chance", "probe_length"),
    "autocatalytic": ("beta",),
    "fleshler-hoffman-interval": ("interval", "list_length"),
    "fleshler-hoffman-ratio": ("ratio", "list_length"),
    "extinction": (),
}

NEVER = 2**62  # later than any clock reads, and still safe to add a time to
LONGEST_LIST = 60  # so that one word can note which entries have been used
MOST_PACES = 2000  # of each kind, among which the best for a Fleshler-Hoffman list is sought
NOTHING, FOOD, PROBE_OVER = range(3)  # what a step can bring; the last two end the trial

RULE = record(
    kind=np.int64,
    interval=np.int64,
    ratio=np.int64,
    beta=np.float64,
    probe_chance=np.float64,
    probe_steps=np.int64,
    list_length=np.int64,
)
TRIAL = record(
    start=np.int64,
    due=np.int64,  # no food comes before this time
    ends=np.int64,  # when a probe trial is given up
    required=np.int64,  # nor before this many responses
    responses=np.int64,
    wait=np.int64,  # steps to the first response, or so far if there has been none
    beta=np.float64,
    rounding=np.float64,  # in (0, 1], to round an autocatalytic delay without bias; else 0
    used=np.int64,  # a bit for each entry of a Fleshler-Hoffman list that this pass has drawn
)
TRIAL_RANGES = {
    **dict.fromkeys(("start", "required", "responses", "wait"), (0, LONGEST_TIME)),
    **dict.fromkeys(("due", "ends", "beta"), (0, NEVER)),
    "rounding": (0, 1),
}
Rule = Any  # a RULE record
Trial = Any  # a TRIAL record

Count = Annotated[int, Field(ge=1, le=10**9)]
Cost = Annotated[float, Field(ge=0, le=1000)]


@kernel
def geometric(rng: Stream, mean: int) -> int:
    """How many tries it takes if each succeeds with chance 1 / `mean`."""
    return 1 + int(math.log1p(-uniform(rng)) / math.log1p(-1 / mean))


@kernel
def fleshler_hoffman(mean: int, length: int, entry: int) -> int:
    """The mean of one of `length` equally likely slices of an exponential distribution, rounded."""
    left = length - entry  # slices from this one on
    later = (left - 1) * math.log(max(left - 1, 1))
    return max(1, int(mean * (1 + math.log(length) + later - left * math.log(left)) + 0.5))


@kernel
def draw_from_list(trial: Trial, mean: int, length: int, rng: Stream) -> int:
    """Each pass through the list uses every entry once, in a fresh random order."""
    whole_list = (1 << length) - 1
    if trial.used & whole_list == whole_list:
        trial.used = 0
    entry = integer(rng, length)
    while trial.used >> entry & 1:
        entry = integer(rng, length)
    trial.used |= 1 << entry
    return fleshler_hoffman(mean, length, entry)


@kernel
def start_trial(trial: Trial, rule: Rule, now: int, rng: Stream) -> None:
    """Decide what the next food will take."""
    trial.start = trial.due = now
    trial.ends = NEVER
    trial.required = 1
    trial.responses = trial.wait = 0
    trial.beta = trial.rounding = 0.0
    if rule.kind == AUTOCATALYTIC:
        trial.beta = rule.beta
        trial.rounding = 1 - uniform(rng)
    elif rule.kind == FIXED_RATIO:
        trial.required = rule.ratio
    elif rule.kind == VARIABLE_RATIO:
        trial.required = geometric(rng, rule.ratio)
    elif rule.kind == VARIABLE_INTERVAL:
        trial.due = now + geometric(rng, rule.interval)
    elif rule.kind == LISTED_INTERVAL:
        trial.due = now + draw_from_list(trial, rule.interval, rule.list_length, rng)
    elif rule.kind == LISTED_RATIO:
        trial.required = draw_from_list(trial, rule.ratio, rule.list_length, rng)
    elif rule.kind == EXTINCTION:
        trial.due = NEVER
    elif rule.kind == PEAK and chance(rng, rule.probe_chance):
        trial.due = NEVER
        trial.ends = now + rule.probe_steps
    else:
        trial.due = now + rule.interval


@kernel
def pass_step(trial: Trial, now: int, responded: int) -> int:
    """The step that ends at `now` passes, with (1) or without (0) a response. What comes of it?"""
    elapsed = now - trial.start
    trial.wait += (elapsed - trial.wait) * (trial.responses == 0)  # until the first response
    trial.responses += responded
    enough = trial.responses >= trial.required
    if trial.rounding > 0:  # autocatalytic: food needs no further response
        return FOOD * (enough & (elapsed - trial.wait + trial.rounding > trial.beta * trial.wait))
    if now >= trial.ends:
        return PROBE_OVER
    return FOOD * (responded & enough & (now >= trial.due))


class ResponsePlan(NamedTuple):
    """A way to respond on every trial, and its reward per step in the long run."""

    wait: int
    """Steps to the first response."""
    gap: int
    """Steps between later responses."""
    rate: float


class Schedule(kit.Parameters):
    """One schedule of reinforcement. Times are in steps."""

    schedule: Kind = "fixed-interval"
    """The kind of schedule, which decides which of the other settings apply."""
    interval: Count = 20
    """The steps from one food until a response can bring the next, or their mean."""
    ratio: Count = 10
    """The responses that each food takes, or their mean."""
    beta: Annotated[float, Field(ge=0, le=1000)] = 2.0
    """The delay from the first response to food, as a multiple of the wait before it."""
    probe_chance: kit.Chance = 0.25
    """The share of a peak schedule's trials that have no food."""
    probe_length: Annotated[float, Field(ge=1, le=1000)] = 3.0
    """How long those last, as a multiple of `interval`."""
    list_length: Annotated[int, Field(ge=1, le=LONGEST_LIST)] = 12
    """How many intervals or ratios a Fleshler-Hoffman list has."""

    @model_validator(mode="after")
    def _refuse_what_has_no_effect(self) -> Self:
        for name in sorted(self.unused() & self.model_fields_set):
            raise ValueError(
                f"{name} = {getattr(self, name)} has no effect on schedule = {self.schedule!r}, "
                f"which takes {', '.join(SETTINGS[self.schedule]) or 'nothing'}"
            )
        return self

    def unused(self) -> set[str]:
        """The parameters that belong to other kinds of schedule."""
        return set(Schedule.model_fields) - {"schedule", *SETTINGS[self.schedule]}

    def probe_steps(self) -> int:
        return round(self.probe_length * self.interval)

    def rule(self) -> np.ndarray:
        """The RULE record that kernels read."""
        kind = list(SETTINGS).index(self.schedule)
        values = kind, self.interval, self.ratio, self.beta, self.probe_chance, self.probe_steps()
        return np.array((*values, self.list_length), RULE)

    def label(self) -> str:
        """Its name and main setting, such as "fixed-ratio, ratio 10"."""
        settings = [f"{name} {getattr(self, name):g}" for name in SETTINGS[self.schedule][:1]]
        return ", ".join([self.schedule, *settings])

    def progression(self) -> np.ndarray:
        """A Fleshler-Hoffman schedule's list of intervals or ratios, from the least up."""
        if "list_length" in self.unused():
            raise ValueError(f"schedule = {self.schedule!r} has no list")
        mean, length = getattr(self, SETTINGS[self.schedule][0]), self.list_length
        return np.array([fleshler_hoffman(mean, length, entry) for entry in range(length)])

    def best_plan(self, response_cost: float) -> ResponsePlan:
        """The exact optimum, where food is worth 1. For a list of intervals, the best even pace."""
        if self.schedule == "autocatalytic":
            plan = ResponsePlan(1, NEVER, (1 - response_cost) / (1 + self.beta))
        elif self.schedule in ("fixed-ratio", "variable-ratio"):
            plan = ResponsePlan(1, 1, 1 / self.ratio - response_cost)
        elif self.schedule == "variable-interval":
            plan = best_pace(self.interval, response_cost)
        elif self.schedule == "fleshler-hoffman-ratio":
            plan = ResponsePlan(1, 1, float(1 / self.progression().mean() - response_cost))
        elif self.schedule == "fleshler-hoffman-interval":
            plan = best_pace_for_list(self.progression(), response_cost)
        elif self.schedule == "extinction":
            plan = ResponsePlan(NEVER, NEVER, 0.0)
        else:  # one response when food is due, which also shows up a probe trial
            probes = self.probe_chance if self.schedule == "peak" else 0
            length = (1 - probes) * self.interval + probes * self.probe_steps()
            plan = ResponsePlan(self.interval, NEVER, (1 - probes - response_cost) / length)
        return plan if plan.rate > 0 else ResponsePlan(NEVER, NEVER, 0.0)


def best_pace(interval: int, response_cost: float) -> ResponsePlan:
    """Evenly spaced responses: wait while one more step is worth more than the average step."""
    stays_empty = 1 - 1 / interval

    def rate(gap: int) -> float:
        return (1 - stays_empty**gap - response_cost) / gap

    def long_enough(gap: int) -> bool:
        return stays_empty**gap / interval <= rate(gap) + 1e-15 / interval

    gap = bisect.bisect_left(range(LONGEST_TIME), True, lo=1, key=long_enough)
    return ResponsePlan(gap, gap, rate(gap))


def best_pace_for_list(intervals: np.ndarray, response_cost: float) -> ResponsePlan:
    """Evenly spaced responses. The best gap is short, or just fits an interval some times over."""
    counts = np.arange(1, MOST_PACES + 1)
    gaps = np.union1d(counts, -(-intervals[:, None] // counts))
    responses = (-(-intervals // gaps[:, None])).mean(axis=1)
    rates = (1 - response_cost * responses) / (gaps * responses)
    gap = int(gaps[rates.argmax()])
    return ResponsePlan(gap, gap, float(rates.max()))
