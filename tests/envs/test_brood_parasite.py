"""The nest's rules in scripted lives, and each strategy's payoff against Lotem's formulas."""

from statistics import NormalDist

import gymnasium as gym
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import ecoenvs
from ecoenvs.core.run.compiled_runner import CompiledRunner
from ecoenvs.envs import host
from ecoenvs.envs.brood_parasite.env import BroodParasite
from ecoenvs.envs.brood_parasite.nest import HATCHING, INCUBATING, LAYING
from ecoenvs.envs.host import ACCEPT, DESERT, EJECT, IMPRINT, Host
from ecoenvs.studies import imprinting

ID = "ecoenvs/BroodParasite-v0"
SURE = {"noise": 0, "parasitism_rate": 1, "ejection_cost": 0}
chances = st.floats(0.05, 0.95)


def lives(strategy, hosts=20_000, changes=None, **keywords):
    model = BroodParasite(**keywords)
    act = ecoenvs.policy(model, strategy, **changes or {})
    return ecoenvs.rollout(model, act, hosts, threads=1)


def assert_mean(values, expected):
    assert abs(values.mean() - expected) <= 4.5 * values.std() / len(values) ** 0.5 + 1e-9


def season(seed=0, **keywords):
    """What a host that accepts everything meets, as o(wn) and x (foreign) by stage, and earns."""
    env = gym.make(ID, seasons=1, **SURE | keywords)
    seen, _ = env.reset(seed=seed)
    life, met, over = env.unwrapped.batch.worlds.row().life, ["", "", ""], False
    while not over:
        own = np.isclose(seen[host.LOOK], life.own["looks"][int(seen[HATCHING])])
        met[seen[:3].argmax()] += "o" if own else "x"
        seen, reward, over, _, _ = env.step(ACCEPT)
    return (*met, reward)


def test_a_clean_nest_fledges_the_clutch():
    assert season(parasitism_rate=0) == ("oooo", "oooo", "oooo", 4)
    assert season(parasitism_rate=0, brood_limit=3)[-1] == 3


def test_a_cuckoo_replaces_any_egg_but_the_first_then_hatches_first_and_evicts():
    expected = {(eggs, eggs, "x", 0) for eggs in ("oxoo", "ooxo", "ooox")}
    assert {season(seed) for seed in range(20)} == expected
    assert season(hatches_first=0)[2:] == ("ooox", 0)


def test_a_coot_adds_eggs_which_hatch_last_and_compete():
    seasons = [season(seed, parasite="coot") for seed in range(20)]
    assert {one[1] for one in seasons} == {"ooxxoo", "oooxxo", "ooooxx"}
    assert {one[2] for one in seasons} == {"ooooxx"}
    assert season(parasite="coot", brood_limit=6)[-1] == 4
    assert season(parasite="coot", hatches_first=1)[2] == "xoooox"


def test_the_largest_nest_holds_every_egg():
    met = season(parasite="coot", clutch=20, foreign_eggs=12, brood_limit=32)
    assert met[2:] == ("o" * 20 + "x" * 12, 20)


def test_imprinting_widens_a_template_at_one_nest_and_replaces_it_at_the_next():
    env = gym.make(ID, clutch=2, mimicry=0.6, **SURE)
    assert not env.reset(seed=0)[0][host.IMPRINTED]

    def mismatch_after(action):
        return pytest.approx(env.step(action)[0][host.MISMATCH], abs=1e-6)

    assert mismatch_after(IMPRINT) == 0.4  # on her own egg; then she sees the cuckoo's
    assert mismatch_after(IMPRINT) == 0  # on that too, and both now look right
    assert mismatch_after(ACCEPT) == 0
    assert mismatch_after(DESERT) == 0
    assert mismatch_after(ACCEPT) == 0
    assert mismatch_after(IMPRINT) == 0.4  # on the next nest's cuckoo alone: her own looks wrong


@pytest.mark.parametrize(("renest_chance", "nests"), [(0, 3), (1, 6)])
def test_a_season_has_at_most_one_replacement_nest(renest_chance, nests):
    env = gym.make(ID, seasons=3, renest_chance=renest_chance)
    env.reset(seed=0)
    assert [env.step(DESERT)[2] for _ in range(nests)] == [False] * (nests - 1) + [True]


def first_chicks(**keywords):
    envs = gym.make_vec(ID, 4000, **keywords)
    envs.reset(seed=0)
    for _ in range(8):
        seen = envs.step(np.zeros(4000, int))[0]
    assert seen[:, HATCHING].all()
    return seen


def test_a_naive_host_cannot_tell_a_lone_cuckoo_from_her_own_first_chick():
    own, cuckoo = first_chicks(parasitism_rate=0), first_chicks(parasitism_rate=1)
    assert np.array_equal(np.delete(own, host.LOOK, 1), np.delete(cuckoo, host.LOOK, 1))
    for seen in (own, cuckoo):  # appearances are uniform, by Kolmogorov's test
        assert abs(np.sort(seen[:, host.LOOK]) - np.linspace(-1, 1, 4000)).max() / 2 < 0.03
    sizes = first_chicks(see_brood_size=True)[:, host.BROOD_SIZE] * 32
    assert set(sizes) == {1, 4}


@given(chances, st.integers(3, 7), st.integers(0, 4), chances, chances, st.floats(0, 0.95))
def test_payoffs_against_cuckoos_match_the_formulas(p, x, n, breakage, renest, mimicry):
    world = {"noise": 0, "parasitism_rate": p, "clutch": x, "seasons": n + 1, "mimicry": mimicry}
    world |= {"ejection_cost": breakage, "renest_chance": renest, "chick_mimicry": mimicry}
    b, b_chick = x - 1 - breakage, renest * (1 - p) * x
    gains = {
        "accept-all": 0,
        "odd-one-out": (n + 1) * p * b,
        "first-egg": (n + 1) * p * b,
        "first-clutch": n * p * (1 - p) * b,
        "chicks": n * p * (1 - p) * (b_chick - x),
    }
    for strategy, gain in gains.items():
        assert_mean(lives(strategy, 4000, **world)["return"], (n + 1) * (1 - p) * x + gain)


@given(chances, chances, chances)
def test_later_seasons_when_only_some_cuckoos_hatch_first(p, m, renest):
    x, n, b = 4, 3, renest * (1 - p) * 4
    world = {"noise": 0, "parasitism_rate": p, "hatches_first": m, "renest_chance": renest}
    life, first = (lives("chicks", 8000, seasons=k, **world)["return"] for k in (n + 1, 1))
    assert_mean(life - first, n * (1 - p) * x + n * p * ((1 - m * p) * b - m * (1 - p) * x))


@given(chances, st.integers(2, 9), st.integers(1, 5))
def test_coots_that_imprint_on_chicks_lose_nothing_to_parasites(p, x, foreign):
    world = {"parasite": "coot", "noise": 0, "parasitism_rate": p}
    world |= {"clutch": x, "foreign_eggs": foreign}
    share = x / (x + foreign)
    assert_mean(lives("accept-all", 4000, **world)["return"], 5 * x * (1 - p + p * share))
    assert (lives("chicks", 100, **world)["return"] == 5 * x).all()


def test_cross_fostered_coots_reject_their_own_chicks():
    control, swapped = (lives("chicks", 9, parasite="coot", cross_foster=k, **SURE) for k in (0, 1))
    columns = ["return", "own_ejected", "foreign_fledged", "foreign_ejected"]
    assert set(control[columns].tolist()) == {(20, 0, 0, 10)}
    assert set(swapped[columns].tolist()) == {(0, 15, 15, 0)}


def test_relearning_confines_a_mistake_to_one_brood():
    world = SURE | {"parasite": "coot", "hatches_first": 0.5}
    assert set(lives("chicks", 500, {"relearn": False}, **world)["return"]) == {0, 20}
    assert set(lives("chicks", 500, **world)["return"]) == {0, 4, 8, 12, 16, 20}


def test_an_outnumbered_host_keeps_her_eggs_by_imprinting_but_not_by_picking_the_odd_one():
    assert (lives("first-egg", 50, foreign_eggs=5, **SURE)["return"] == 15).all()
    assert (lives("odd-one-out", 50, foreign_eggs=5, **SURE)["own_ejected"] == 15).all()


def test_deserting_saves_only_what_a_second_nest_is_worth():
    table = lives("first-egg", changes={"deserts": True}, noise=0)
    assert_mean(table["return"], 5 * (0.7 * 4 + 0.3 * 0.5 * 0.7 * 4))


@pytest.mark.parametrize(("noise", "threshold"), [(0.05, 0.1), (0.1, 0.15), (0.1, 0.3)])
def test_noisy_payoffs_match_signal_detection_theory(noise, threshold):
    error = NormalDist(0, noise)
    templates = [error.inv_cdf(q) for q in (np.arange(2000) + 0.5) / 2000]

    def accepted(gap):
        return np.array(
            [error.cdf(t - gap + threshold) - error.cdf(t - gap - threshold) for t in templates]
        )

    expected = 5 * np.mean(accepted(0) * (0.7 * 4 + 0.3 * 3 * (1 - accepted(0.3))))
    world = {"noise": noise, "ejection_cost": 0, "renest_chance": 0}
    assert_mean(lives("first-egg", changes={"threshold": threshold}, **world)["return"], expected)


def test_each_life_can_have_its_own_mimicry_and_strategy():
    batch = CompiledRunner(BroodParasite(**SURE), Host(), 4)
    batch.worlds["params"]["mimicry"][:] = 0.7, 0.7, 0.9, 0.9
    batch.minds["params"]["eggs"][1:] = host.LEARN_FIRST
    batch.minds["params"]["threshold"][3] = 0.05
    batch.run(episodes=1)
    assert batch.total_reward[:, 0].tolist() == [0, 15, 0, 15]


@given(
    st.sampled_from(["cuckoo", "coot"]),
    st.integers(2, 20),
    st.integers(1, 12),
    st.integers(0, 3),
    st.floats(0, 1),
)
def test_any_actions_keep_the_nest_in_order(parasite, clutch, foreign_eggs, cross_foster, level):
    keywords = {"clutch": clutch, "foreign_eggs": foreign_eggs, "cross_foster": cross_foster}
    keywords |= dict.fromkeys(("noise", "mimicry", "ejection_cost", "hatches_first"), level)
    envs = gym.make_vec(ID, 64, parasite=parasite, see_brood_size=True, **keywords)
    envs.reset(seed=0)
    nests = envs.batch.worlds["nest"]
    for actions in np.random.default_rng(0).choice(4, (150, 64), p=(0.6, 0.2, 0.19, 0.01)):
        seen, reward, over, _, _ = envs.step(actions)
        assert seen in envs.observation_space and (reward <= clutch).all()
        assert (over | ((nests["turn"] >= 0) & (nests["turn"] < nests["count"]))).all()
        assert (nests["count"] <= clutch + foreign_eggs).all()


def test_a_table_of_its_numbered_states_can_hold_the_reference_strategy():
    env = gym.make(ID, see_brood_size=True)
    model, act, chosen = env.unwrapped.model, ecoenvs.reference_policy(env), {}
    params = env.unwrapped.batch.worlds.row().params
    act.minds["params"]["threshold"][:] = 0.2  # the edge of a bin
    for seed in range(30):
        seen, over = env.reset(seed=seed)[0], False
        while not over:
            action = act(seen)
            assert chosen.setdefault(model.rules().state_index(params, seen), action) == action
            seen, _, over, _, _ = env.step(action)
    assert set(chosen.values()) == {ACCEPT, IMPRINT, EJECT}
    assert set(chosen) <= set(range(model.state_count()))


def test_the_picture_follows_the_stage():
    env = gym.make(ID, render_mode="rgb_array", parasitism_rate=0)
    seen, frames = env.reset(seed=0)[0], {}
    for _ in range(12):
        frames[seen[:3].argmax()] = env.render()[60:, :380].tobytes()
        seen = env.step(ACCEPT)[0]
    assert frames[LAYING] == frames[INCUBATING] != frames[HATCHING]


@pytest.mark.parametrize(
    "bad",
    [
        {"parasite": "cowbird"},
        {"parasitism_rate": 1.2},
        {"mimicry": -0.1},
        {"noise": float("nan")},
        {"clutch": 1},
        {"clutch": 21},
        {"foreign_eggs": 13},
        {"seasons": 0},
    ],
)
def test_impossible_parameters_are_refused(bad):
    with pytest.raises(ValueError, match=f"{next(iter(bad))} = "):
        gym.make(ID, **bad)


def test_the_break_even_rate_is_interpolated():
    assert imprinting.crossing(imprinting.RATES - 0.33) == pytest.approx(0.33)
    assert imprinting.crossing(imprinting.RATES + 1) == 0
