"""From the raw results of runs to scores, with intervals by a bootstrap over each task's runs."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from ecoenvs.benchmark.protocol import TASKS, TRACKS, TaskRules

RESAMPLES = 10_000
BUDGET_SLACK = 1.05  # trainers round their steps up to a whole rollout

Results = Mapping[str, Sequence[Mapping[str, Any]]]  # by task, and then by run


def with_interval(scores: np.ndarray) -> dict[str, Any]:
    """The first of `scores` is from the runs as they came, and the rest from resamples of them."""
    low, high = np.percentile(scores[1:], (2.5, 97.5)).tolist()
    return {"score": round(float(scores[0]), 2), "interval": [round(low, 2), round(high, 2)]}


def combined(parts: Sequence[np.ndarray]) -> np.ndarray:
    """No part counts for over 100, so that none can make up for the rest. Nor is a mean under 0."""
    return np.maximum(np.minimum(parts, 100).mean(axis=0), 0)


def summarise(tasks: Sequence[TaskRules], results: Results) -> dict[str, Any]:
    by_track: dict[str, list[np.ndarray]] = defaultdict(list)
    by_capability: dict[str, list[np.ndarray]] = defaultdict(list)
    described: dict[str, Any] = {}
    for task in tasks:
        runs, rng = results[task.name], np.random.default_rng(list(TASKS).index(task.name))
        picks = np.vstack(
            [np.arange(len(runs)), rng.integers(len(runs), size=(RESAMPLES, len(runs)))]
        )
        measures = {}
        for measure in task.measures:
            values = np.array([np.mean(run["samples"][measure.name]) for run in runs])
            scores = measure.score(values[picks].mean(axis=1))
            by_track[task.track].append(scores)
            for capability in measure.capabilities:
                by_capability[capability].append(scores)
            raw = {
                "values": [float(f"{value:.6g}") for value in values],
                "anchors": list(measure.anchors),
            }
            measures[measure.name] = with_interval(scores) | raw
        steps = [run["steps_trained"] for run in runs]
        described[task.name] = {
            "steps_trained": None if None in steps else max(steps),
            "cpu_seconds": round(sum(run["cpu_seconds"] for run in runs), 1),
            "measures": measures,
        }
    tracks = {track: combined(by_track[track]) for track in TRACKS if track in by_track}
    missing = {task.track for task in TASKS.values() if task.name not in described}
    return {
        **with_interval(np.mean(list(tracks.values()), axis=0)),
        "complete": not missing,
        "over_budget": [
            task.name
            for task in tasks
            if (described[task.name]["steps_trained"] or 0) > BUDGET_SLACK * task.steps
        ],
        "tracks": {
            track: with_interval(scores) | {"complete": track not in missing}
            for track, scores in tracks.items()
        },
        "capabilities": {name: with_interval(combined(one)) for name, one in by_capability.items()},
        "tasks": described,
    }
