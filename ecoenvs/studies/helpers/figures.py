"""Drawing means with their 95% intervals. Values are [seed, x]."""

from typing import Any

import numpy as np

from ecoenvs.studies.helpers.estimates import estimate


def means_and_errors(by_seed: Any) -> np.ndarray:
    return np.transpose([estimate(values) for values in np.transpose(by_seed)])


def draw_band(axes: Any, x: Any, by_seed: Any, **style: Any) -> None:
    means, errors = means_and_errors(by_seed)
    (line,) = axes.plot(x, means, **style)
    axes.fill_between(x, means - errors, means + errors, color=line.get_color(), alpha=0.15, lw=0)


def draw_error_bars(axes: Any, x: Any, by_seed: Any, **style: Any) -> None:
    axes.errorbar(x, *means_and_errors(by_seed), **{"marker": "o", "markersize": 4} | style)
