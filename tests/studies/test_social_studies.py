"""The social dilemmas, and learners that can exclude."""

import numpy as np
import pytest
from study_runs import by_id, confirm, stored_verdicts

from ecoenvs.studies import exclusion, social_dilemmas


def test_the_social_dilemmas(tmp_path):
    close = ["wardens-deter", "rejecting-is-dominant", "stealth-is-dominant"]
    confirm("social-dilemmas", tmp_path, [*close, "short-hunt-is-a-stag-hunt"], episodes=6)


@pytest.mark.parametrize(("gains", "verdict"), [((5, -5), "held"), ((5, 0), "inconclusive")])
def test_each_script_must_be_clearly_best_somewhere(gains, verdict):
    found = {str(gain): gain + np.array([-1.0, 0, 1, 0]) for gain in gains}
    assert social_dilemmas.both_signs(found).verdict == verdict


@pytest.mark.parametrize(("without", "able", "verdict"), [(20, 80, "held"), (80, 20, "failed")])
def test_the_claims_about_exclusion_go_either_way(without, able, verdict):
    def bands(rule):
        earned = without if rule == "no exclusion" else able
        return np.array([earned, 1 - earned / 100]) + np.array([[-0.001], [0], [0.001]])

    results = {(one, rule): bands(rule) for one in exclusion.NETWORKS for rule in exclusion.RULES}
    expected = dict.fromkeys(stored_verdicts("exclusion"), verdict)
    assert by_id(exclusion.judge(results, restrained=100)) == expected
