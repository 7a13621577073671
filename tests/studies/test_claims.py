"""Intervals against SciPy's own tests, and verdicts against cases whose truth is known."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from ecoenvs.studies.helpers import claims
from ecoenvs.studies.helpers.claims import FAILED, HELD, INCONCLUSIVE, Finding
from ecoenvs.studies.helpers.estimates import (
    Estimate,
    binomial_interval,
    estimate,
    estimate_unpaired,
)

ABOUT_TEN = np.array([9, 10, 11, 10])  # 10.0 ± 1.3


@given(st.integers(2, 100), st.integers(2, 100), st.integers(1, 20))
def test_intervals_for_means_are_students_and_welchs(count, other, comparisons):
    rng, level = np.random.default_rng(count), 1 - 0.05 / comparisons
    one, two = rng.normal(size=count), rng.normal(1, 3, other)
    for ours, test in (
        (estimate(one, comparisons), stats.ttest_1samp(one, 0)),
        (estimate_unpaired(one, two, comparisons), stats.ttest_ind(one, two, equal_var=False)),
    ):
        assert (ours.low, ours.high) == pytest.approx(tuple(test.confidence_interval(level)))


@pytest.mark.parametrize(("count", "trials"), [(0, 10), (10, 10), (19, 300), (1, 2)])
@pytest.mark.parametrize("comparisons", [1, 5])
def test_shares_have_the_exact_binomial_interval(count, trials, comparisons):
    theirs = stats.binomtest(count, trials).proportion_ci(1 - 0.05 / comparisons)
    assert binomial_interval(count, trials, comparisons) == pytest.approx(tuple(theirs))


@pytest.mark.parametrize(
    ("finding", "verdict"),
    [
        (claims.above(ABOUT_TEN, 8.6), HELD),
        (claims.above(ABOUT_TEN, 8.6, comparisons=2), INCONCLUSIVE),
        (claims.above(ABOUT_TEN, 11), INCONCLUSIVE),
        (claims.above(ABOUT_TEN, 11.4), FAILED),
        (claims.below(ABOUT_TEN, 11.4), HELD),
        (claims.below(ABOUT_TEN, 8.6), FAILED),
        (claims.near(ABOUT_TEN, 10, 1.4), HELD),
        (claims.near(ABOUT_TEN, 10, 1), INCONCLUSIVE),
        (claims.within(ABOUT_TEN, 12, 20), FAILED),
        (claims.within(ABOUT_TEN, 0, 8), FAILED),
        (claims.difference(ABOUT_TEN + 1, ABOUT_TEN), HELD),
        (claims.difference(ABOUT_TEN + 1, ABOUT_TEN, paired=False), INCONCLUSIVE),
        (claims.difference(ABOUT_TEN + 1, ABOUT_TEN, by=2), FAILED),
        (claims.difference(ABOUT_TEN, ABOUT_TEN + 1), FAILED),
        (claims.difference(ABOUT_TEN, ABOUT_TEN), FAILED),
        (claims.difference([2, 2], [1, 1, 1], paired=False), HELD),
        (claims.difference([True] * 3, [False] * 3), HELD),
        (claims.share([False] * 100, high=0.05), HELD),
        (claims.share([False] * 20, high=0.05), INCONCLUSIVE),
        (claims.share([True] * 19 + [False] * 281, high=0.05), INCONCLUSIVE),
        (claims.share([True] * 20, high=0.5), FAILED),
        (claims.share([True] * 20, low=0.5), HELD),
        (claims.share([], low=0.5), INCONCLUSIVE),
        (claims.exact(True, ""), HELD),
        (claims.exact(False, ""), FAILED),
        (claims.above([5], 0), INCONCLUSIVE),
        (claims.above([5, 5, np.nan], 0), INCONCLUSIVE),
    ],
)
def test_verdicts(finding, verdict):
    assert finding.verdict == verdict


@given(st.lists(st.sampled_from(claims.VERDICTS), min_size=1, max_size=4))
def test_a_joint_claim_is_as_good_as_its_worst_part(verdicts):
    parts = {str(place): Finding("", one) for place, one in enumerate(verdicts)}
    assert claims.all_of(parts).verdict == min(verdicts, key=[FAILED, INCONCLUSIVE, HELD].index)


def test_noise_decides_one_family_in_twenty_once_it_is_corrected():
    families = np.random.default_rng(0).normal(size=(400, 10, 5))

    def decided(comparisons):
        found = [[claims.above(one, 0, comparisons).verdict for one in all_] for all_ in families]
        return np.not_equal(found, INCONCLUSIVE).any(axis=1).mean()

    assert decided(10) == pytest.approx(0.05, abs=0.025)
    assert decided(1) == pytest.approx(1 - 0.95**10, abs=0.06)


@pytest.mark.parametrize(
    ("found", "text"),
    [
        (Estimate(8965.4, 111.2), "8,965 ± 111"),
        (Estimate(0.22314, 0.00772), "0.2231 ± 0.0077"),
        (Estimate(-0.0001, 0.16), "0.00 ± 0.16"),
        (estimate([0.1] * 3), "0.1 ± 0"),
    ],
)
def test_estimates_show_the_digits_that_are_known(found, text):
    assert str(found) == text
