"""Matplotlib figures in the suite's style, with no global state and no window."""

import io
from typing import Any, BinaryIO

from matplotlib import rc_context
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator, NullFormatter

COLOURS = ("#2b7bba", "#e07b28", "#3d8f4f", "#d1456e", "#d9a916", "#6b7480")
BLUE, ORANGE, GREEN, PINK, YELLOW, GREY = COLOURS


class Chart(Figure):
    """A notebook shows a plain `Figure` only once pyplot has been used."""

    def _repr_png_(self) -> bytes:
        save(self, file := io.BytesIO(), "png")
        return file.getvalue()


def as_text(name: str) -> str:
    """A user's name for something, which matplotlib must not read as a formula."""
    return name.replace("$", r"\$")


def style(axes: Any) -> None:
    axes.spines[["top", "right"]].set_visible(False)
    axes.set_prop_cycle(color=COLOURS)


def panels(rows: int = 1, columns: int = 1, **options: Any) -> tuple[Figure, Any]:
    """A figure and its axes, as `matplotlib.pyplot.subplots` would give."""
    size = options.pop("size", (5.0 * columns, 3.6 * rows))
    figure = Chart(figsize=size, dpi=110, layout="constrained")
    axes = figure.subplots(rows, columns, **options)
    for one in figure.axes:
        style(one)
    return figure, axes


def log_axis(axes: Any, which: str) -> None:
    """Make "x" or "y" logarithmic, with plain numbers, once everything has been drawn."""
    axes.set(**{f"{which}scale": "log"})
    axis = getattr(axes, f"{which}axis")
    low, high = sorted(axis.get_view_interval())
    axis.set_major_locator(LogLocator(subs=(1,) if high > 500 * low else (1, 2, 5)))
    axis.set_major_formatter("{x:,.10g}")
    axis.set_minor_formatter(NullFormatter())


def watermark(figure: Figure, text: str) -> None:
    look: dict[str, Any] = {"color": PINK, "alpha": 0.4, "size": 2.8 * figure.get_figwidth()}
    figure.text(0.5, 0.5, text, ha="center", va="center", rotation=12, in_layout=False, **look)


def save(figure: Figure, file: BinaryIO, kind: str) -> None:
    """A PDF has text that can be edited, and no date, so that a rerun gives the same file."""
    with rc_context({"pdf.fonttype": 42}):
        figure.savefig(file, format=kind, metadata={"CreationDate": None} if kind == "pdf" else {})
