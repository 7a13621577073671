"""The commons, the stag hunt and the arms race, claim by claim."""

import numpy as np
import pytest
from study_runs import by_id, confirm, stored_verdicts

from ecoenvs.benchmark.schelling import SchellingDiagram
from ecoenvs.studies import arms_race, stag_hunt

EITHER_WAY = pytest.mark.parametrize(("sign", "verdict"), [(1, "held"), (-1, "failed")])


def noise(*shape):
    return np.random.default_rng(0).normal(0, 0.001, shape)


def test_the_commons(tmp_path):
    restraints = (0.12, 0.16, 0.2)
    confirm("commons", tmp_path, episodes=5, steps=3000, restraints=restraints)


@EITHER_WAY
def test_the_stag_hunts_claims_go_either_way(sign, verdict):
    def game(risk):
        hunt = sign * np.linspace(-risk, 1, 8) + noise(5, 8)
        return SchellingDiagram(("hunt", "gather"), hunt, np.zeros((5, 8)))

    risks = {"reference": 1, "hunter": 2}
    games = {(one, climate): game(risks[one]) for one in risks for climate in stag_hunt.CLIMATES}
    assert by_id(stag_hunt.judge(games)) == dict.fromkeys(stored_verdicts("stag-hunt"), verdict)


def test_the_stag_hunt(tmp_path):
    noisy = ["hunting-is-stable", "gathering-is-stable", "waiting-makes-the-risk"]
    confirm("stag-hunt", tmp_path, noisy, bands=5, steps=1500, settling=500)


def test_the_arms_race(tmp_path):
    noisy = ["mimicry-rises", "head-start", "hosts-tighten", "no-chick-imprinting"]
    too_slow = ["mimicry-rises-with-noise"]
    confirm("arms-race", tmp_path, noisy, too_slow, runs=3, generations=25, population=40)


@EITHER_WAY
def test_the_arms_races_claims_go_either_way(sign, verdict):
    def races(**rises):
        table = np.zeros((4, 10), [(trait, float) for trait in arms_race.TRAITS])
        for name, rise in rises.items():
            trait = getattr(arms_race, name.upper())
            table[trait] = 0.45 + 0.5 * sign * rise * np.linspace(0, 1, 10) + noise(4, 10)
        return table

    runs = {
        0.05: races(eggs=1, mimicry=1, tolerance=-1),
        0.15: races(mimicry=1),
        "head start": races(mimicry=1, chicks=-1),
        "no rejection": races(mimicry=-1),
        "coots": races(chicks=1),
    }
    found = by_id(arms_race.judge(arms_race.ArmsRaceDesign(), runs))
    assert found == dict.fromkeys(stored_verdicts("arms-race"), verdict)


def test_noise_gives_a_poor_mimic_something_to_gain():
    clear, noisy = (arms_race.cuckoo_payoffs(level, 300, 0, 1) for level in (0.05, 0.15))
    assert clear[4] == clear[8] == 0 and noisy[4] + 0.05 < noisy[8]  # mimicries of 0.2 and 0.4
