"""The fate of a cohort, as forward iteration finds it."""

from collections.abc import Mapping

import numpy as np
from matplotlib.figure import Figure

from ecoenvs.display.charts import ORANGE, as_text, panels


def cohort_chart(
    occupancy: np.ndarray, ended: Mapping[str, np.ndarray], variables: Mapping[str, np.ndarray]
) -> Figure:
    """How each variable is spread among the living at each step, and the shares alive and lost."""
    steps, losses = np.arange(len(occupancy)), any(share.any() for share in ended.values())
    count = len(variables) + losses
    figure, axes = panels(count, size=(7.0, 0.5 + 2.5 * count), sharex=True, squeeze=False)
    alive = occupancy.reshape(len(steps), -1).sum(axis=1)
    for axis, (name, values) in enumerate(variables.items(), start=1):
        others = tuple(set(range(1, occupancy.ndim)) - {axis})
        shares = occupancy.sum(axis=others) / np.where(alive > 0, alive, np.nan)[:, None]
        panel, darkest = axes[axis - 1, 0], np.nanmedian(shares.max(axis=1))
        look = {"cmap": "Blues", "vmin": 0, "vmax": darkest, "shading": "nearest"}
        mesh = panel.pcolormesh(steps, values, shares.T, rasterized=True, **look)
        panel.plot(steps, shares @ values, color=ORANGE, label="mean")
        panel.set_ylabel(as_text(name))
        panel.legend(loc="upper right")
        figure.colorbar(mesh, label="share of the living", extend="max")
    if losses:
        panel = axes[-1, 0]
        for name, share in {"alive": alive, **ended}.items():
            panel.plot(steps, share, label=f"{as_text(name)} ({share[-1]:.3g})")
        panel.set(ylabel="share of the cohort", ylim=(-0.02, 1.02))
        panel.legend(frameon=False)
    axes[-1, 0].set_xlabel("t")
    axes[-1, 0].locator_params("x", integer=True)
    return figure
