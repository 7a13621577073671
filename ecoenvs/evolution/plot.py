"""Fitness and genes over the generations of a run."""

import math
from collections.abc import Mapping

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from ecoenvs.display.charts import COLOURS, GREY, as_text, panels

MOST_PANELS = 12
MOST_LABELS = 14  # a larger legend would hide the lines


def draw_worlds(axes: Axes, by_world: np.ndarray) -> None:
    """A line for each, with a cross wherever it died out and was founded again."""
    for place, number in enumerate(np.unique(by_world["world"])):
        rows, colour = by_world[by_world["world"] == number], COLOURS[place % len(COLOURS)]
        times, heads = rows["generation"], rows["mean_population"]
        axes.plot(times, heads, color=colour, linewidth=1, marker="." * (len(rows) < 10))
        anew = np.diff(rows["refoundings"], prepend=0) > 0
        axes.plot(times[anew], heads[anew], "x", color=colour)
    if total := by_world["refoundings"][by_world["step"] == by_world["step"][-1]].sum():
        cross = Line2D([], [], color=GREY, marker="x", linestyle="")
        axes.legend([cross], [f"founded again ({total:,} in all)"], frameon=False, fontsize=8)
    axes.set(title="each world", xlabel="census", ylabel="mean number alive", ylim=(0, None))
    axes.locator_params(axis="x", integer=True)


def draw_generations(
    history: np.ndarray,
    genes: Mapping[str, Mapping[str, str]],
    champion: float,
    by_world: np.ndarray | None = None,
) -> Figure:
    """`genes` has each gene's columns, by what follows the gene's name."""
    of_genes = {name for columns in genes.values() for name in columns.values()}
    own = set(history.dtype.names or ()) - of_genes
    groups: list[tuple[str, Mapping[str, str]]] = [("fitness", {"best": "best", "mean": "mean"})]
    if "births" in own:  # there is no fitness function
        groups = [("population and births", {"population": "population", "births": "births"})]
    if by_world is not None and len(by_world):
        groups.append(("each world", {}))
    if "opponent_best" in own:
        groups.append(("opponent's fitness", {"best": "opponent_best", "mean": "opponent_mean"}))
    groups += list(genes.items())[: max(MOST_PANELS - len(groups), 0)]
    columns = min(len(groups), 2 if len(groups) == 4 else 3)
    figure, _ = panels(math.ceil(len(groups) / columns), columns)
    for axes, (title, lines) in zip(figure.axes, groups, strict=False):
        if by_world is not None and not lines:
            draw_worlds(axes, by_world)
            continue
        for name in lines.values():
            axes.plot(history["generation"], history[name], marker="." * (len(history) < 10))
        labels = [as_text(label.removeprefix("=").strip() or "mean") for label in lines]
        if axes is figure.axes[0] and "births" not in own and math.isfinite(champion):
            axes.axhline(champion, color=GREY, linestyle=":")
            labels.append("champion, in fresh worlds")
        is_choice = next(iter(lines)).startswith("=")
        axes.set(
            title=as_text(title),
            xlabel="census" if "births" in own else "generation",
            ylabel="share" * is_choice,
        )
        axes.locator_params(axis="x", integer=True)
        if len(labels) <= MOST_LABELS:
            axes.legend(axes.lines, labels, frameon=False, fontsize=8, ncols=1 + len(lines) // 7)
    for spare in figure.axes[len(groups) :]:
        spare.remove()
    return figure
