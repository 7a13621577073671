"""A policy as a map of actions."""

from collections.abc import Mapping, Sequence
from typing import Any

import matplotlib
import numpy as np
from matplotlib.colors import ListedColormap
from matplotlib.figure import Figure
from matplotlib.patches import Patch
from matplotlib.ticker import MaxNLocator

from ecoenvs.display.charts import COLOURS, as_text, panels

LONGEST_LEGEND = 12


def policy_map(
    actions: np.ndarray,
    scales: Mapping[str, np.ndarray],
    names: Sequence[str],
    held: Mapping[str, float],
    axes: Any = None,
) -> Figure:
    """Draw `actions[x, y]` over two `scales` or one, with other variables `held` at some value."""
    if axes is None:
        _, axes = panels(size=(6.4, 3.8 if len(scales) == 2 else 1.8))
    few = len(names) <= len(COLOURS)
    palette = ListedColormap(COLOURS[: len(names)]) if few else matplotlib.colormaps["turbo"]
    limits = {"vmin": -0.5, "vmax": len(names) - 0.5}
    sides = list(scales.values())
    if len(scales) == 1:  # a band
        sides, actions = [*sides, np.arange(2)], np.ma.column_stack([actions, actions])
        axes.set_yticks([])
    mesh = axes.pcolormesh(*sides, actions.T, cmap=palette, shading="nearest", **limits)
    for axis, (name, scale) in zip((axes.xaxis, axes.yaxis), scales.items(), strict=False):
        axis.set_label_text(name)
        axis.set_major_locator(MaxNLocator("auto", integer=scale.dtype.kind in "iu"))
    axes.set_title(", ".join(["Best action", *(f"{name} = {at:g}" for name, at in held.items())]))
    used = np.unique(np.ma.compressed(actions))
    if len(used) > LONGEST_LEGEND:
        axes.figure.colorbar(mesh, label="action")
    elif len(used):
        keys = [Patch(color=mesh.to_rgba(action), label=as_text(names[action])) for action in used]
        axes.legend(handles=keys, loc="upper left", bbox_to_anchor=(1, 1), frameon=False)
    return axes.figure
