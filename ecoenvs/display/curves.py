"""Learning curves."""

import numpy as np
from matplotlib.figure import Figure

from ecoenvs.display.charts import BLUE, as_text, panels


def learning_curve(checkpoints: np.ndarray, curves: np.ndarray, unit: str, name: str) -> Figure:
    """The mean of `curves[life, checkpoint]`, in a band that holds the middle 80% of lives."""
    figure, axes = panels()
    axes.fill_between(checkpoints, *np.quantile(curves, (0.1, 0.9), axis=0), alpha=0.2, lw=0)
    axes.plot(checkpoints, curves.mean(axis=0), color=BLUE)
    axes.set(xlabel=unit, ylabel=name, title=f"Mean and middle 80% of {len(curves):,} lives")
    axes.locator_params(axis="x", nbins=5)
    return figure


def training_curve(curve: np.ndarray, title: str) -> Figure:
    """The true reward of each step, and the return of the lives that ended, by steps trained."""
    ended = curve[~np.isnan(curve["return"])]
    figure, axes = panels(columns=2 if len(ended) else 1)
    left, *rest = np.atleast_1d(axes)
    left.plot(curve["steps"] / 1e6, curve["reward_per_step"])
    left.set(xlabel="million agent steps", ylabel="reward per step")
    for right in rest:
        right.plot(ended["steps"] / 1e6, ended["return"], ".-")
        right.set(xlabel="million agent steps", ylabel="return of a life", xlim=left.get_xlim())
    figure.suptitle(as_text(title))
    return figure
