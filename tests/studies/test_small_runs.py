"""Small runs, on another seed, agree with the stored verdicts, and react to what should matter."""

import csv

import pytest
from study_runs import confirm, verdicts

SMALL = {
    "autocatalytic": {"animals": 200, "steps": 20_000},
    "bet-hedging": {"runs": 12, "generations": 25, "years": 700, "chances": [0.5]},
    "climate-pulse": {"maps": 8},
    "control": {"rounds": 200, "rollouts": [1, 16], "learners": 4, "practice": [1_000_000]},
    "imprinting": {"hosts": 3000, "noises": [0.075, 0.125]},
    "travelers-dilemma": {"pairs": 20, "rounds": 50_000, "claim_steps": [], "bonuses": []},
}


@pytest.mark.parametrize("name", SMALL)
def test_a_small_study_agrees_with_the_full_one(name, tmp_path):
    confirm(name, tmp_path, **SMALL[name])


def test_the_baldwin_study(tmp_path):
    sizes = {"generations": 50, "runs_with_learning": 20, "runs_without_learning": 10}
    noisy = ["rare-without-learning", "plasticity-as-replicated"]
    confirm("baldwin", tmp_path / "needle", noisy, **sizes)
    easy = verdicts("baldwin", tmp_path / "easy", switches=4, runs_without_learning=10)
    assert easy["rare-without-learning"] == "failed"


def test_the_bird_study(tmp_path):
    sizes = {"simulated": 1_500_000, "seasons": 100_000, "larger_learners": 4, "doublings": 19}
    confirm("bird-foraging", tmp_path, **sizes)
    with (tmp_path / "cohort.csv").open() as file:
        assert float(list(csv.DictReader(file))[-1]["alive"]) == pytest.approx(0.885622, abs=1e-6)
    assert "0.0183" in (tmp_path / "claims.csv").read_text(encoding="utf-8")
