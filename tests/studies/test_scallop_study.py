"""The search for a burst, an even rate and a scallop, in that order."""

import numpy as np
import pytest
from study_runs import confirm

from ecoenvs.studies.fi_scallop import stages
from ecoenvs.studies.helpers.claims import all_of

BURST, EVEN, SCALLOP = [0.6, 0.2, 0.1, 0.1], [0.25] * 4, [0.1, 0.1, 0.2, 0.6]
BOTH_ENDS = [0.45, 0.05, 0.05, 0.45]


@pytest.mark.parametrize(
    ("blocks", "verdict"),
    [
        ([BURST, EVEN, SCALLOP], "held"),
        ([EVEN, BURST, BOTH_ENDS, EVEN, EVEN, SCALLOP, EVEN], "held"),
        ([SCALLOP, EVEN, BURST], "failed"),
        ([EVEN, BURST, SCALLOP, SCALLOP], "failed"),
        ([BURST, BOTH_ENDS, SCALLOP], "failed"),
    ],
)
def test_the_stages_must_come_in_order(blocks, verdict):
    assert all_of(stages(np.array([blocks] * 6))).verdict == verdict


def test_the_animals_that_choose_the_blocks_are_not_judged():
    assert all_of(stages(np.array([[BURST, EVEN, SCALLOP], [EVEN] * 3] * 3))).verdict == "failed"


def test_the_study(tmp_path):
    confirm("fi-scallop", tmp_path, animals=60, trials=150, discounts=())
