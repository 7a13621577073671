"""Draws from common distributions, for kernels. Each takes one number from its stream."""

import math
from typing import Any

from ecoenvs.core.jit.kernel import kernel, large_kernel
from ecoenvs.core.random import Stream, uniform

LARGEST_COUNT = 1e9  # beyond it, rounding spoils the chance of the likeliest count
NEGLIGIBLE = 1e-20


@kernel
def exponential(stream: Stream, mean: float) -> float:
    """The wait for an event that comes at the rate 1 / `mean`."""
    if not mean >= 0:
        raise ValueError("exponential takes a mean of at least 0")
    return -mean * math.log1p(-uniform(stream))


@large_kernel
def count_at(draw: float, mode: int, log_chance: float, rise: float, slope: float) -> int:
    """Inversion outwards from the mode, where P(k + 1) / P(k) = (rise - slope k) / (k + 1)."""
    low = high = mode
    below = above = math.exp(log_chance)
    draw -= above
    while draw >= 0 and max(below, above) > NEGLIGIBLE:
        above *= max(rise - slope * high, 0.0) / (high + 1)
        high += 1
        draw -= above
        if draw < 0:
            return high
        below *= low / (rise - slope * (low - 1)) if low > 0 else 0.0
        low -= 1
        draw -= below
        if draw < 0:
            return low
    return mode


@kernel
def poisson(stream: Stream, mean: float) -> int:
    """How many events come, if `mean` are expected."""
    if not 0 <= mean <= LARGEST_COUNT:
        raise ValueError("poisson takes a mean from 0 to a billion")
    mode = int(mean)
    log_chance = mode * math.log(mean) - math.lgamma(mode + 1) - mean if mode else -mean
    return count_at(uniform(stream), mode, float(log_chance), float(mean), 0.0)


@kernel
def binomial(stream: Stream, trials: int, probability: float) -> int:
    """How many of the trials succeed."""
    if not (0 <= trials <= LARGEST_COUNT and trials == int(trials) and 0 <= probability <= 1):
        raise ValueError(
            "binomial takes from 0 to a billion whole trials, and a chance from 0 to 1"
        )
    n, rarer = int(trials), min(probability, 1 - probability)
    mode, odds = int((n + 1) * rarer), rarer / (1 - rarer)
    log_chance = n * math.log1p(-rarer)
    if mode > 0:
        ways = math.lgamma(n + 1) - math.lgamma(mode + 1) - math.lgamma(n - mode + 1)
        log_chance += ways + mode * math.log(odds)
    count = count_at(uniform(stream), mode, log_chance, n * odds, odds)
    return count if probability <= 0.5 else n - count


@kernel
def categorical(stream: Stream, weights: Any) -> int:
    """An index into an array or a tuple of `weights`, chosen in proportion to them."""
    total = 0.0
    for weight in weights:
        total += weight if weight >= 0 else math.nan
    if not 0 < total < math.inf:
        raise ValueError("categorical takes finite weights of at least 0, and one above 0")
    draw, chosen = uniform(stream) * total, 0
    for index, weight in enumerate(weights):
        if draw >= 0 and weight > 0:
            chosen = index
        draw -= weight
    return chosen
