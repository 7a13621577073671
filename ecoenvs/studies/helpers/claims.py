"""Claims, and the rules that give each its verdict.

A claim says that a quantity lies in some range. It has held if the quantity's confidence interval
lies inside that range, and failed if it lies outside. Otherwise it is inconclusive.
`comparisons` is the number of claims in a family whose intervals must all be right together.
"""

from collections.abc import Iterator, Mapping
from functools import partial
from math import inf
from typing import Any, NamedTuple

import numpy as np

from ecoenvs.studies.helpers.estimates import binomial_interval, estimate, estimate_unpaired

HELD, FAILED, INCONCLUSIVE = VERDICTS = "held", "failed", "inconclusive"
NOT_JUDGED = "not judged"  # in a quick run
PREDICTION, CALIBRATION, CHECK = KINDS = "prediction", "calibration", "check"


class Finding(NamedTuple):
    value: str
    """What was measured, in words and numbers."""
    verdict: str

    def worded(self, template: str) -> "Finding":
        """The same, with its value in the place of the `{}` in `template`."""
        return self._replace(value=template.replace("{}", self.value))


class Claim(NamedTuple):
    id: str
    kind: str
    statement: str
    value: str
    verdict: str
    after_look: str
    """What was chosen after seeing results, if anything was."""


Claims = Iterator[Claim]


def claim(kind: str, name: str, statement: str, finding: Finding, after_look: str = "") -> Claim:
    return Claim(name, kind, statement, *finding, after_look)


prediction = partial(claim, PREDICTION)  # it could have come out otherwise with correct code
calibration = partial(claim, CALIBRATION)  # it follows from constants that we set to make it so
check = partial(claim, CHECK)  # it follows from the rules, so only a bug could make it fail


def decide(interval: tuple[float, float], low: float = -inf, high: float = inf) -> str:
    """The verdict on the claim that a quantity lies strictly between `low` and `high`."""
    least, most = interval
    if low < least and most < high:
        return HELD
    return FAILED if most <= low or least >= high else INCONCLUSIVE


def corrected(value: str, comparisons: int) -> str:
    return value if comparisons == 1 else f"{value} (corrected for {comparisons})"


def undecided(why: str) -> Finding:
    return Finding(why, INCONCLUSIVE)


TOO_FEW = undecided("too few runs to tell")


def within(values: Any, low: float = -inf, high: float = inf, comparisons: int = 1) -> Finding:
    """That the mean of one value for each seed lies in a band."""
    if len(values) < 2:
        return TOO_FEW
    found = estimate(values, comparisons)
    return Finding(corrected(str(found), comparisons), decide((found.low, found.high), low, high))


def above(values: Any, bar: float, comparisons: int = 1) -> Finding:
    return within(values, bar, inf, comparisons)


def below(values: Any, bar: float, comparisons: int = 1) -> Finding:
    return within(values, -inf, bar, comparisons)


def near(values: Any, target: float, tolerance: float, comparisons: int = 1) -> Finding:
    return within(values, target - tolerance, target + tolerance, comparisons)


def difference(
    more: Any, less: Any, by: float = 0, paired: bool = True, comparisons: int = 1
) -> Finding:
    """That the mean of `more` exceeds that of `less` by more than `by`."""
    if min(len(more), len(less)) < 2:
        return TOO_FEW
    if paired:
        gap = estimate(np.subtract(more, less, dtype=float), comparisons)
    else:
        gap = estimate_unpaired(more, less, comparisons)
    value = f"{estimate(more)} against {estimate(less)}; difference {gap}"
    return Finding(corrected(value, comparisons), decide((gap.low, gap.high), by))


def share(outcomes: Any, low: float = -inf, high: float = inf, comparisons: int = 1) -> Finding:
    """That the chance of an outcome lies in a band, from whether it came about in each run."""
    count, trials = int(np.count_nonzero(outcomes)), len(outcomes)
    least, most = binomial_interval(count, trials, comparisons)
    value = f"{count:,} of {trials:,}, a share of {least:.3g} to {most:.3g}"
    return Finding(corrected(value, comparisons), decide((least, most), low, high))


def exact(holds: Any, value: str) -> Finding:
    """For what was computed with no sampling error."""
    return Finding(f"{value} (exact)", HELD if holds else FAILED)


def all_of(parts: Mapping[str, Finding]) -> Finding:
    """It holds if every part does, and fails if any does. Each is named by its key."""
    verdicts = {part.verdict for part in parts.values()}
    verdict = FAILED if FAILED in verdicts else HELD if verdicts == {HELD} else INCONCLUSIVE
    return Finding("; ".join(f"{name}: {part.value}" for name, part in parts.items()), verdict)
