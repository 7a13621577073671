"""Times to extinction, where a population that is still alive at the end is censored."""

from typing import Any, NamedTuple

import numpy as np
from scipy import stats

from ecoenvs.studies.helpers.claims import decide
from ecoenvs.studies.helpers.estimates import tail


class Survival(NamedTuple):
    steps: np.ndarray
    """For which each population was followed."""
    alive: np.ndarray
    """Whether it was still alive then."""

    def censored(self) -> Any:
        return stats.CensoredData.right_censored(self.steps, self.alive)

    def curve(self) -> Any:
        """The Kaplan-Meier estimate of the share that outlives each step."""
        return stats.ecdf(self.censored()).sf


class LogRank(NamedTuple):
    z: float
    """Positive if the first sample lasts longer."""
    p: float
    """Two-sided, and not corrected."""
    verdict: str
    """On the claim that it does. That fails only if the second lasts significantly longer."""


def log_rank(longer: Survival, shorter: Survival, comparisons: int = 1) -> LogRank:
    with np.errstate(invalid="ignore", divide="ignore"):  # with no deaths there is no variance
        z = float(np.nan_to_num(stats.logrank(shorter.censored(), longer.censored()).statistic))
    margin = stats.norm.isf(tail(comparisons))
    return LogRank(z, float(2 * stats.norm.sf(abs(z))), decide((z - margin, z + margin), low=0))
