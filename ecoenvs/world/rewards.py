"""Rewards that add up, on schedules: a part for any grid model. After Platanios et al. (2020)."""

import math
from collections import Counter
from collections.abc import Iterable, Mapping
from typing import Annotated, Any, Literal, Self

import numpy as np
from pydantic import Field, model_validator

from ecoenvs.core.jit.kernel import kernel
from ecoenvs.core.parameters import Parameters, Steps, whole_number
from ecoenvs.core.state import Fields, Row, Shared, blank
from ecoenvs.world.model import GridModel

Value = Annotated[float, Field(ge=-1e9, le=1e9)]

MOST_STAGES = 1000
MARKS = 100  # how many times in a window the score is noted


class Reward(Parameters):
    """A sum of the four kinds of reward. Add them with `+`."""

    action: Value = 0.0
    """For every step."""
    explore: Value = 0.0
    """For a step that leads further from the origin."""
    collect: dict[str, Value] = {}  # noqa: RUF012
    """For each item of the named type that is gained. It is taken back for each that is spent."""
    avoid: dict[str, Value] = {}  # noqa: RUF012
    """The opposite of `collect`."""

    def __add__(self, other: "Reward") -> "Reward":
        collect, avoid = Counter(self.collect), Counter(self.avoid)
        collect.update(other.collect)
        avoid.update(other.avoid)
        action, explore = self.action + other.action, self.explore + other.explore
        return Reward.from_keywords(action=action, explore=explore, collect=collect, avoid=avoid)


class Stage(Reward):
    steps: Steps | None = None
    """How many steps it lasts. A curriculum's last stage needs none."""


class RewardSchedule(Parameters):
    """Rewards that take turns."""

    schedule: Literal["fixed", "cyclical", "curriculum"] = "fixed"
    """Whether there is one stage, or they start again after the last, or stay at the last."""
    stages: Annotated[tuple[Stage, ...], Field(min_length=1, max_length=MOST_STAGES)]
    """The rewards, in order."""

    @model_validator(mode="before")
    @classmethod
    def _one_reward_is_a_fixed_schedule(cls, given: Any) -> Any:
        given = given.model_dump() if isinstance(given, Reward) else given
        if isinstance(given, Mapping) and "stages" not in given:
            reward = {name: value for name, value in given.items() if name != "schedule"}
            return {"schedule": given.get("schedule", "fixed"), "stages": [reward]}
        return given

    @model_validator(mode="after")
    def _check_stages(self) -> Self:
        if self.schedule == "fixed" and (len(self.stages) > 1 or self.stages[0].steps):
            raise ValueError('rewards in stages need schedule = "cyclical" or "curriculum"')
        timed = self.stages if self.schedule == "cyclical" else self.stages[:-1]
        if untimed := [index for index, stage in enumerate(timed) if stage.steps is None]:
            raise ValueError(f"stages {untimed} need `steps`: how long they last")
        return self


def Action(value: float = 1.0) -> Reward:
    return Reward.from_keywords(action=value)


def Explore(value: float = 1.0) -> Reward:
    return Reward.from_keywords(explore=value)


def Collect(item: str, value: float = 1.0) -> Reward:
    return Reward.from_keywords(collect={item: value})


def Avoid(item: str, value: float = 1.0) -> Reward:
    return Reward.from_keywords(avoid={item: value})


def in_stages(schedule: str, stages: Iterable[tuple[Reward, int | None]]) -> RewardSchedule:
    timed = [reward.model_dump() | {"steps": steps} for reward, steps in stages]
    return RewardSchedule.from_keywords(schedule=schedule, stages=timed)


def Cyclical(stages: Iterable[tuple[Reward, int]]) -> RewardSchedule:
    """From (reward, steps) pairs."""
    return in_stages("cyclical", stages)


def Curriculum(stages: Iterable[tuple[Reward, int | None]]) -> RewardSchedule:
    """From (reward, steps) pairs."""
    return in_stages("curriculum", stages)


def reward_rate(rewards: Any, window: int = 100_000) -> np.ndarray:
    """At each step, the mean reward over the last `window` steps, or over all so far."""
    window, totals = whole_number("window", window), np.cumsum(rewards, axis=0, dtype=float)
    totals[window:] = totals[window:] - totals[:-window]
    return (totals.T / np.minimum(np.arange(len(totals)) + 1, window)).T


class Rewarded(GridModel):
    """Call `clear_scores` in `reset`, and `pay` for each agent in each step.

    In the stage that `stage_at` gives, an item is worth `params.schedule.worth[stage, code]`,
    unless the schedule `follows_climate`, which keeps `params.worth` up to date.
    """

    rewards: RewardSchedule | None = None
    """The reward function, or a schedule of them. With None, each item pays its own `reward`."""
    rate_window: Steps = 100_000
    """The steps over which the reward rate is taken."""

    @model_validator(mode="after")
    def _check_rewards(self) -> Self:
        if self.rewards and self.items_change():
            raise ValueError("give either rewards, or items with rewards_by_state or a turnover")
        foods = [item.name for item in self.items if item.edible]
        for stage in self.rewards.stages if self.rewards else ():
            if unknown := sorted((stage.collect | stage.avoid).keys() - set(foods)):
                raise ValueError(f"rewards name {unknown}, but the items to collect are {foods}")
        return self

    def params(self) -> dict[str, Any]:
        own = Stage(collect={item.name: item.reward for item in self.items})
        schedule = self.rewards or RewardSchedule(stages=(own,))
        stages = schedule.stages
        ends = np.cumsum([stage.steps or 0 for stage in stages])
        worth = [
            [stage.collect.get(name, 0) - stage.avoid.get(name, 0) for name in self.symbols()]
            for stage in stages
        ]
        return super().params() | {
            "schedule": {
                "ends": Shared(ends),
                "follows_climate": self.items_change(),
                "cycle": int(ends[-1]) * (schedule.schedule == "cyclical"),
                "worth": Shared(np.array(worth, float)),
                "action": Shared(np.array([stage.action for stage in stages])),
                "explore": Shared(np.array([stage.explore for stage in stages])),
            },
            "mark_steps": math.ceil(self.rate_window / MARKS),
        }

    def state(self) -> Fields:
        slots = self.agent_slots()
        scores = {"score": blank(float, slots), "marks": blank(float, slots, MARKS + 1)}
        return {**super().state(), **scores}


@kernel
def stage_at(schedule: Row, t: int) -> int:
    """The stage that pays for the step that follows `t` others."""
    t = t % schedule.cycle if schedule.cycle else t
    first, last = 0, len(schedule.ends) - 1
    while first < last:
        middle = (first + last) // 2
        first, last = (first, middle) if t < schedule.ends[middle] else (middle + 1, last)
    return first


@kernel
def clear_scores(world: Row) -> None:
    for agent in range(len(world.score)):
        world.score[agent] = world.marks[agent, 0] = 0.0


@kernel
def outwards(size: int, before: int, after: int) -> int:
    """What a move along one axis adds to the squared distance from the origin."""
    if size:
        before, after = min(before, size - before), min(after, size - after)
    return (after + before) * (after - before)


@kernel
def pay(world: Row, agent: int, stage: int, gain: float, x: int, y: int) -> None:
    """Reward an agent that began the step at (x, y), and took items worth `gain`."""
    schedule, size = world.params.schedule, world.land.params.size
    explored = outwards(size, x, world.x[agent]) + outwards(size, y, world.y[agent]) > 0
    world.reward[agent] = gain + schedule.action[stage] + explored * schedule.explore[stage]
    world.score[agent] += world.reward[agent]
    mark = (world.t + world.params.mark_steps) // world.params.mark_steps
    world.marks[agent, mark % (MARKS + 1)] = world.score[agent]


@kernel
def rate_of(world: Row, agent: int) -> float:
    """An agent's reward rate between steps, over a window that may be up to 1% short."""
    apart = world.params.mark_steps
    mark = (max(world.t - world.params.rate_window, 0) + apart - 1) // apart
    earned = world.score[agent] - world.marks[agent, mark % (MARKS + 1)]
    return earned / max(world.t - mark * apart, 1)
