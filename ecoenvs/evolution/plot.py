"""Fitness and genes over the generations of a run."""

import math
from collections.abc import Mapping

import numpy as np
from matplotlib.figure import Figure

from ecoenvs.display.charts import GREY, as_text, panels

MOST_PANELS = 12
MOST_LABELS = 14  # a larger legend would hide the lines


def draw_generations(
    history: np.ndarray, genes: Mapping[str, Mapping[str, str]], champion: float
) -> Figure:
    """`genes` has each gene's columns, by what follows the gene's name."""
    of_genes = {name for columns in genes.values() for name in columns.values()}
    own = set(history.dtype.names or ()) - of_genes
    groups: list[tuple[str, Mapping[str, str]]] = [("fitness", {"best": "best", "mean": "mean"})]
    if "births" in own:  # there is no fitness function
        groups = [("heads", {"population": "population", "births": "births"})]
    if "opponent_best" in own:
        groups.append(("opponent's fitness", {"best": "opponent_best", "mean": "opponent_mean"}))
    groups += list(genes.items())[: max(MOST_PANELS - len(groups), 0)]
    columns = min(len(groups), 2 if len(groups) == 4 else 3)
    figure, _ = panels(math.ceil(len(groups) / columns), columns)
    for axes, (title, lines) in zip(figure.axes, groups, strict=False):
        for name in lines.values():
            axes.plot(history["generation"], history[name], marker="." * (len(history) < 10))
        labels = [as_text(label.removeprefix("=").strip() or "mean") for label in lines]
        if axes is figure.axes[0] and "births" not in own and math.isfinite(champion):
            axes.axhline(champion, color=GREY, linestyle=":")
            labels.append("champion, in fresh worlds")
        is_choice = next(iter(lines)).startswith("=")
        axes.set(title=as_text(title), xlabel="generation", ylabel="share" * is_choice)
        axes.locator_params(axis="x", integer=True)
        if len(labels) <= MOST_LABELS:
            axes.legend(axes.lines, labels, frameon=False, fontsize=8, ncols=1 + len(lines) // 7)
    for spare in figure.axes[len(groups) :]:
        spare.remove()
    return figure
