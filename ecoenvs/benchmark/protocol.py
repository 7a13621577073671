"""The benchmark's tasks, as configs/benchmark.toml and the scenarios define them."""

import dataclasses
import difflib
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from ecoenvs.benchmark.scenarios import SCENARIOS, SUBSTRATES
from ecoenvs.core.configs import SHIPPED, read_config
from ecoenvs.core.model import Model
from ecoenvs.core.registry import build_model, full_id

TABLE = read_config(SHIPPED / "benchmark.toml")
VERSION: int = TABLE["version"]
TRACKS = EXACT, SURVIVE, ADAPT, SOCIAL = tuple(TABLE["tracks"])

QUICK_RUNS, QUICK_EPISODES, QUICK_SHARE = 2, 2, 500  # a trial has a 500th of the steps


class Measure(NamedTuple):
    """One number that a run yields: a mean return, or in a life the reward per step."""

    name: str
    anchors: tuple[float, float]
    """The values that score 0 and 100."""
    capabilities: tuple[str, ...]
    episodes: int = 0

    def score(self, value: Any) -> Any:
        low, high = self.anchors
        return 100 * (value - low) / (high - low)


@dataclasses.dataclass(frozen=True)
class TaskRules:
    """What an entry is trained for once in each run, and how it is then measured."""

    track: str
    short_name: str
    env_id: str
    parameters: Mapping[str, Any]
    runs: int
    steps: int
    measures: tuple[Measure, ...]
    life: int = 0

    @property
    def name(self) -> str:
        return f"{self.track}/{self.short_name}"

    def model(self) -> Model:
        return build_model(self.env_id, **self.parameters)

    def quick(self) -> "TaskRules":
        measures = tuple(one._replace(episodes=QUICK_EPISODES) for one in self.measures)
        steps, life = self.steps // QUICK_SHARE, self.life // QUICK_SHARE
        return dataclasses.replace(self, runs=QUICK_RUNS, steps=steps, life=life, measures=measures)

    def observed_as(self, observation: str | None) -> "TaskRules":
        """The form of a grid's view changes no reward, so it is the entry's to choose."""
        if observation is None or self.track == EXACT or not hasattr(self.model(), "observation"):
            return self
        changed = dataclasses.replace(
            self, parameters={**self.parameters, "observation": observation}
        )
        changed.model()
        return changed


def read_tasks() -> Iterator[TaskRules]:
    for track in (EXACT, SURVIVE, ADAPT):
        for name, one in TABLE[track].items():
            anchors, capabilities = tuple(one["anchors"]), tuple(one["capabilities"])
            measure = Measure(name, anchors, capabilities, one.get("episodes", 0))
            sizes = TABLE["tracks"][track] | {"life": one.get("life", 0), "measures": (measure,)}
            yield TaskRules(track, name, full_id(name), one.get("parameters", {}), **sizes)
    for name, substrate in SUBSTRATES.items():
        measures = tuple(
            Measure(one.name, one.anchors[:2], one.capabilities, one.episodes)
            for one in SCENARIOS.values()
            if one.substrate == name
        )
        sizes = TABLE["tracks"][SOCIAL] | {"measures": measures}
        yield TaskRules(SOCIAL, name, substrate.env_id, substrate.parameters, **sizes)


TASKS = {task.name: task for task in read_tasks()}


def tasks_named(names: str | Sequence[str]) -> list[TaskRules]:
    """Each name is that of a track, or of a task with or without its track."""
    wanted = [names] if isinstance(names, str) else list(names)
    known = {task.name: (task.track, task.name, task.short_name) for task in TASKS.values()}
    every = list(dict.fromkeys(name for own in known.values() for name in own))
    for name in wanted:
        if name not in every:
            close = difflib.get_close_matches(str(name), every, n=1)
            hint = f"Did you mean {close[0]}?" if close else f"Use {', '.join([*TRACKS, *TASKS])}."
            raise ValueError(f"The benchmark has no track or task {name!r}. {hint}")
    if not wanted:
        raise ValueError("name at least one track or task, or leave out `tasks` for them all")
    return [TASKS[task] for task, own in known.items() if set(own) & set(wanted)]
