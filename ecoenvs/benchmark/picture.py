"""An entry's scores as a picture: by track, by capability, and through its lives."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from matplotlib.figure import Figure

from ecoenvs.benchmark.protocol import TaskRules
from ecoenvs.benchmark.scores import Results
from ecoenvs.display.charts import BLUE, GREEN, GREY, as_text, panels, watermark


def draw_bars(axes: Any, scores: Mapping[str, Any], colour: str, title: str) -> None:
    means = np.array([one["score"] for one in scores.values()])
    ends = np.transpose([one["interval"] for one in scores.values()])
    axes.barh(list(scores), means, xerr=abs(ends - means), color=colour, ecolor="black", height=0.6)
    axes.set(title=title, xlim=(0, 100), xlabel="score, with its 95% interval")
    axes.set_ylim(max(len(scores), 4) - 0.5, -0.5)


def draw_scores(scores: Mapping[str, Any], tasks: Sequence[TaskRules], results: Results) -> Figure:
    lives = [task for task in tasks if task.life]
    figure, axes = panels(1, 2 + bool(lives), size=(4.4 * (2 + bool(lives)), 4.2))
    draw_bars(axes[0], scores["tracks"], BLUE, "By track")
    draw_bars(axes[1], scores["capabilities"], GREEN, "By capability")
    for task in lives:
        steps, rates = np.mean([run["curve"] for run in results[task.name]], axis=0).T
        axes[2].plot(steps / 1e6, task.measures[0].score(rates), label=task.short_name)
    if lives:
        axes[2].axhline(100, color=GREY, linewidth=0.7, linestyle=":")
        axes[2].set(title="Through a life", xlabel="millions of steps", ylabel="mean score")
        axes[2].set_ylim(top=120)
        axes[2].legend(frameon=False, loc="upper center", ncols=2)
    part = "" if scores["complete"] else f" on {len(tasks)} of the tasks"
    figure.suptitle(f"{as_text(scores['name'])} scores {scores['score']:.1f}{part}")
    if scores["quick"]:
        watermark(figure, "Quick trial: not a score")
    return figure
