"""Matplotlib figures in the suite's style, with no global state and no window."""

from typing import Any

from matplotlib.figure import Figure

COLOURS = ("#2b7bba", "#e07b28", "#3d8f4f", "#d1456e", "#d9a916", "#6b7480")
BLUE, ORANGE, GREEN, PINK, YELLOW, GREY = COLOURS


def as_text(name: str) -> str:
    """A user's name for something, which matplotlib must not read as a formula."""
    return name.replace("$", r"\$")


def style(axes: Any) -> None:
    axes.spines[["top", "right"]].set_visible(False)
    axes.set_prop_cycle(color=COLOURS)


def panels(rows: int = 1, columns: int = 1, **options: Any) -> tuple[Figure, Any]:
    """A figure and its axes, as `matplotlib.pyplot.subplots` would give."""
    size = options.pop("size", (5.0 * columns, 3.6 * rows))
    figure = Figure(figsize=size, dpi=110, layout="constrained")
    axes = figure.subplots(rows, columns, **options)
    for one in figure.axes:
        style(one)
    return figure, axes
