"""The study of which habits can spread from rarity."""

from study_runs import verdicts


def test_hunting_invades_only_where_it_comes_by_degrees(tmp_path):
    found = verdicts("invasion", tmp_path, runs=5, founders=150, size=136, steps=4000)
    assert found["hunting-invades"] == found["hunting-stays-rare"] == "held"
    assert found["drift"] != "failed"
