"""The study of learners in one unbroken life."""

import numpy as np
import pytest
from study_runs import by_id, verdicts

from ecoenvs.studies import non_stationarity as study


@pytest.mark.parametrize(("sign", "verdict"), [(1, "held"), (-1, "failed")])
def test_each_prediction_has_the_direction_that_it_states(sign, verdict):
    rng = np.random.default_rng(0)
    leads = {study.CONTROL: 1, study.META: -1, "ppo-memory": 1, "ppo-l2-init": 1, "ppo": 0}
    shares = {name: sign * lead + rng.normal(0, 0.01, 8) for name, lead in leads.items()}
    found = by_id(study.judge_predictions(dict.fromkeys(study.STATIONARY, shares)))
    assert len(found) == 8 and set(found.values()) == {verdict}


def test_only_the_second_half_counts_and_the_control_has_its_own_yardstick():
    late = np.arange(study.POINTS) >= study.POINTS // 2
    rates = {"reference": 2, "reference, stationary": 4, "ppo": 1, study.CONTROL: 1}
    shares = study.shares_of({name: np.where(late, one, 99)[None] for name, one in rates.items()})
    assert (shares["ppo"], shares[study.CONTROL]) == (0.5, 0.25)


@pytest.mark.slow
def test_the_tasks_have_their_designed_properties_on_other_seeds(tmp_path):
    found = verdicts("non-stationarity", tmp_path, seeds=6, steps=40_000, classified=40)
    assert [found[name] for name in ("no-leak", "memory-suffices")] == ["held"] * 2
    assert "failed" not in [found[name] for name in ("scripts-fail", "frozen-fails", "headroom")]
