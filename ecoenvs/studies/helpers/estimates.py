"""Means over independent seeds, with their confidence intervals."""

import math
from typing import Any, NamedTuple

import numpy as np
from scipy import special

ERROR_RATE = 0.05


class Estimate(NamedTuple):
    """A mean over independent seeds, and the half-width of its confidence interval."""

    mean: float
    error: float

    @property
    def low(self) -> float:
        return self.mean - self.error

    @property
    def high(self) -> float:
        return self.mean + self.error

    def __str__(self) -> str:
        """To the two leading digits of the error, but to no more than six of the mean."""
        if self.error == 0:
            return f"{self.mean:,.6g} ± 0"
        scale = max(self.error, abs(self.mean) / 10_000)
        places = max(0, 1 - math.floor(math.log10(scale))) if scale < math.inf else 0
        return f"{self.mean:z,.{places}f} ± {self.error:,.{places}f}"


def tail(comparisons: int) -> float:
    """The chance on each side of an interval. Bonferroni's correction shares it out, so that the
    intervals of that many comparisons all cover the truth at least 95% of the time."""
    return ERROR_RATE / 2 / comparisons


def squared_error(values: Any) -> tuple[float, int]:
    """The square of the mean's standard error, and its degrees of freedom."""
    if len(values) < 2:
        raise ValueError("an uncertainty needs at least two seeds")
    shifted = np.asarray(values, float) - float(values[0])  # so that equal values give exactly 0
    return float(shifted.var(ddof=1)) / len(values), len(values) - 1


def student(mean: float, variance: float, freedom: float, comparisons: int) -> Estimate:
    t = special.stdtrit(freedom, 1 - tail(comparisons))
    return Estimate(float(mean), float(t) * math.sqrt(variance))


def estimate(values: Any, comparisons: int = 1) -> Estimate:
    """Student's 95% interval, from one value for each seed."""
    values = np.asarray(values, float)
    variance, freedom = squared_error(values)
    return student(values.mean(), variance, freedom, comparisons)


def estimate_unpaired(more: Any, less: Any, comparisons: int = 1) -> Estimate:
    """Welch's interval for the difference between the means of independent samples."""
    sides = [squared_error(np.asarray(side, float)) for side in (more, less)]
    total = sum(variance for variance, _ in sides)
    freedom = 1 / sum((variance / total) ** 2 / n for variance, n in sides) if total else 1
    return student(np.mean(more) - np.mean(less), total, freedom, comparisons)


def binomial_interval(count: int, trials: int, comparisons: int = 1) -> tuple[float, float]:
    """Clopper and Pearson's exact interval for a chance."""
    rest, chance = trials - count, tail(comparisons)
    low = special.betaincinv(count, rest + 1, chance) if count else 0
    high = special.betaincinv(count + 1, rest, 1 - chance) if rest else 1
    return float(low), float(high)
