"""Instinctive drift, innate knowledge, imitation, plasticity and optimal rewards."""

import numpy as np
import pytest
from study_runs import by_id, confirm, stored_verdicts, verdicts

import ecoenvs
from ecoenvs.envs.niches import Niches
from ecoenvs.studies import innate_knowledge as chicks
from ecoenvs.studies import optimal_reward as rewards
from ecoenvs.studies import plasticity
from ecoenvs.studies.helpers.rival_minds import RIVALS, SETTINGS, AnyMind, compete


def runs_near(value):
    """Eight made-up runs."""
    noise = np.random.default_rng(int(1000 * np.sum(value))).normal(1, 0.002, (8, *np.shape(value)))
    return value * noise


def test_pigs_drift_only_with_a_strong_instinct_and_hunger_relieves_them(tmp_path):
    confirm("instinctive-drift", tmp_path / "usual")
    assert verdicts("instinctive-drift", tmp_path / "weak", weight=0.2)["decays"] == "failed"


def test_watching_beats_practice_in_golf_but_not_among_peers(tmp_path):
    close = ["table-is-one-long-life", "watching-beats-a-long-life", "watching-erodes-genes"]
    noisy = [*close, "peers-repair-mutation", "watching-needs-a-lasting-world"]
    confirm("imitation", tmp_path, noisy=noisy, runs=6, peer_generations=20)


def test_a_golfer_that_shuns_what_it_watched_loses_to_practice(tmp_path):
    found = verdicts("imitation", tmp_path, runs=5, bonus=-20)
    assert found["watching-beats-practice"] != "held"


def test_the_inborn_crouch_saves_blank_chicks_only_where_hawks_kill():
    design = chicks.InnateKnowledgeDesign(chicks=200)
    (blank, given), (safe_blank, safe_given) = (
        [chicks.hatch(design, kind, bush, 0) for kind in (chicks.BLANK, chicks.CONTROL)]
        for bush in (chicks.USUAL, chicks.HARMLESS)
    )
    assert blank[0] < 0.4 < 0.7 < given[0] and abs(safe_given[0] - safe_blank[0]) < 0.1
    # With no urges, each of three responses is as likely, to looming and to either berry.
    assert blank[1:4] == pytest.approx([1 / 3, 2 / 9, 2 / 9])
    assert given[1:4] == pytest.approx([1, 2 / 9, 2 / 9])


@pytest.mark.parametrize("verdict", ["held", "failed"])
def test_each_claim_about_chicks_follows_its_measure(verdict):
    high = {
        (chicks.CONTROL, chicks.USUAL, chicks.SURVIVAL): 0.7,
        (chicks.LEARNER, chicks.USUAL, chicks.SURVIVAL): 0.9,
        (chicks.LEARNER, chicks.USUAL, chicks.CROUCH): 0.9,
        (chicks.LEARNER, chicks.USUAL, "ends eating the right berry"): 0.9,
        (chicks.LEARNER, chicks.CONSTANT, chicks.RED_ONLY): 0.9,
    }
    flip = 0 if verdict == "held" else 1
    found = {
        (kind, bush): {
            name: runs_near(abs(flip - high.get((kind, bush, name), 0.5)))
            for name in chicks.MEASURES
        }
        for kind in chicks.KINDS
        for bush in (chicks.USUAL, chicks.HARMLESS, chicks.CONSTANT)
    }
    assert by_id(chicks.judge(found)) == dict.fromkeys(stored_verdicts("innate-knowledge"), verdict)


@pytest.mark.parametrize(("rival", "right"), list(enumerate([0, 0.8, 0.8, 0.995])))
def test_in_a_new_niche_each_rival_is_right_as_often_as_theory_says(rival, right):
    world = Niches(niches=2, start=1, change=0, reliability=0.8)
    flags = {name.removeprefix("policy."): bool(each[rival]) for name, each in SETTINGS.items()}
    player = ecoenvs.policy(world, AnyMind(**flags))
    player.mind.preferences[:] = np.eye(2)
    shares = ecoenvs.rollout(world, player, 2000, threads=1)["return"] / 200
    assert shares.mean() == pytest.approx(right, abs=0.03)
    assert (set(shares) == {0, 1}) == (RIVALS[rival] == "irreversible switch")


@pytest.mark.parametrize(
    ("setting", "winner"),
    [({"between": 0}, 0), ({}, 1), ({"within": 0.01}, 2), ({"cue": 0.6}, 3)],
)
def test_each_rival_takes_over_where_it_is_worth_most(setting, winner):
    design = plasticity.PlasticityDesign(response_cost=0.05, reversal_cost=0.1, learning_cost=0.35)
    shares = compete(design.ecology(**setting), 200, 0.25, population=200, generations=100, seed=0)
    assert shares[winner] > 0.8


@pytest.mark.parametrize(("shift", "verdict"), [(0, "held"), (2, "failed")])
def test_each_claim_about_the_competition_follows_its_winner(shift, verdict):
    design = plasticity.PlasticityDesign()
    winners = [
        ({"between": 0}, 0),
        ({"between": plasticity.SLOW}, 0),
        ({"between": plasticity.FAST}, 1),
        ({}, 1),
        ({"within": plasticity.WITHIN_LIFE}, 2),
        ({"cue": plasticity.POOR_CUE}, 3),
        ({"between": 0, "scale": 0}, 3),
    ]
    shares = {design.ecology(**one): runs_near(np.eye(4)[(n + shift) % 4]) for one, n in winners}
    found = by_id(plasticity.judge_competition(design, shares))
    assert set(found.values()) == {verdict} and found.keys() < stored_verdicts("plasticity").keys()


def test_the_map_agrees_with_its_closed_forms_and_turns_on_the_cost_of_learning(tmp_path):
    found = verdicts("plasticity", tmp_path, learning_cost=0.2, map_runs=3)
    assert found["champions-match-closed-forms"] == found["two-action-rule"] == "held"
    assert found["many-niches-favour-learning"] == "failed"


def judged(geometric, optimism=90.0, published=100.0, arithmetic=(200.0, 20.0)):
    """Each reward is given as its meals in the easy and the hard half of the placements."""
    names = (*rewards.CONTROLS, *rewards.MEANS)
    eaten = dict(zip(names, (30.0, optimism, published, arithmetic, geometric), strict=True))
    places = np.zeros(len(rewards.PLACEMENTS), int)
    places[rewards.ANCESTRAL[::2]] = 1
    eaten = {name: runs_near(np.resize(meals, 2)[places]) for name, meals in eaten.items()}
    return by_id(rewards.judge(eaten))


def test_the_two_means_are_compared_only_if_each_search_wins_on_its_own():
    means = ("geometric-favours-other-rewards", "geometric-costs-meals")
    assert judged((120.0, 80.0)) == dict.fromkeys(stored_verdicts("optimal-reward"), "held")
    assert [judged((204.0, 20.0))[name] for name in means] == ["failed"] * 2
    for lost, search in (((100.0, 10.0), "geometric"), ((400.0, 40.0), "arithmetic")):
        found = judged(lost)
        assert found[f"{search}-search-works"] == "failed"
        assert [found[name] for name in means] == ["inconclusive"] * 2


def test_claims_about_rewards_fail_if_their_meals_are_reversed():
    assert judged((120.0, 80.0), published=20.0)["published-beats-fitness"] == "failed"
    assert judged((120.0, 80.0), optimism=40.0)["mostly-optimism"] == "failed"
    found = judged((120.0, 80.0), arithmetic=(10.0, 10.0))
    assert found["evolved-beats-fitness"] == found["evolved-beats-optimism"] == "failed"
