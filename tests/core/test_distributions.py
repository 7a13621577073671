"""The draws that kit offers, against SciPy's distributions."""

import numpy as np
import pytest
from scipy import stats

from ecoenvs import kit
from ecoenvs.core.random import STREAM

POISSON, BINOMIAL, EXPONENTIAL, CATEGORICAL = range(4)


@kit.kernel
def fill(streams, kind, numbers, out):
    rng = streams[0]
    for index in range(len(out)):
        if kind == POISSON:
            out[index] = kit.poisson(rng, numbers[0])
        elif kind == BINOMIAL:
            out[index] = kit.binomial(rng, numbers[0], numbers[1])
        elif kind == EXPONENTIAL:
            out[index] = kit.exponential(rng, numbers[0])
        else:
            out[index] = kit.categorical(rng, numbers)


def draws(kind, *numbers, count=50_000):
    out = np.empty(count)
    fill(np.array([(7, 0)], STREAM), kind, np.array(numbers, float), out)
    return out


@pytest.mark.parametrize(
    ("kind", "numbers", "law"),
    [
        *((POISSON, [mean], stats.poisson(mean)) for mean in (0.05, 1, 7.3, 900, 1e6)),
        *(
            (BINOMIAL, pair, stats.binom(*pair))
            for pair in ((1, 0.5), (3, 0.5), (12, 0.85), (5000, 0.3), (10**9, 2e-9))
        ),
        (EXPONENTIAL, [2.5], stats.expon(scale=2.5)),
        (CATEGORICAL, [2, 0, 5, 1], stats.rv_discrete(values=(range(4), [1 / 4, 0, 5 / 8, 1 / 8]))),
    ],
)
def test_draws_follow_their_distribution(kind, numbers, law):
    sample = np.sort(draws(kind, *numbers))
    values = np.unique(sample)[:: 1 + len(np.unique(sample)) // 500]
    share = np.searchsorted(sample, values, side="right") / len(sample)
    assert np.abs(share - law.cdf(values)).max() < 1.95 / len(sample) ** 0.5
    assert sample.var() == pytest.approx(law.var(), rel=0.06)
    assert law.support()[0] <= sample[0] and sample[-1] <= law.support()[1]


def test_certainties():
    assert not draws(POISSON, 0).any() and not draws(BINOMIAL, 9, 0).any()
    assert not draws(BINOMIAL, 0, 0.5).any() and (draws(BINOMIAL, 9, 1) == 9).all()
    assert (draws(CATEGORICAL, 0, 3, 0) == 1).all()


@pytest.mark.parametrize(
    "arguments",
    [
        *((POISSON, mean) for mean in (-1, np.nan, 1e10)),
        *((BINOMIAL, *pair) for pair in ((-1, 0.5), (2.5, 0.5), (3, 1.1))),
        (EXPONENTIAL, -1),
        *((CATEGORICAL, *weights) for weights in ((0, 0), (2, -1), (1, np.inf))),
    ],
)
def test_impossible_parameters_are_refused(arguments):
    with pytest.raises(ValueError, match="takes"):
        draws(*arguments, count=1)
