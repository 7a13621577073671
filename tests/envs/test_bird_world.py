"""A flock lives by the classic bird's rule, and hawks go where it gathers."""

import numpy as np
import pettingzoo
import pytest
from habitats import (
    BARE,
    arrange,
    assert_bodies_are_apart_and_shown,
    clearly_more,
    put,
    random_returns,
    returns,
    start,
)
from hypothesis import given, settings
from hypothesis import strategies as st

import ecoenvs
from ecoenvs.core.registry import build_model
from ecoenvs.world.chunks.grid import FIRST_ITEM

ID = "ecoenvs/BirdForagingWorld-v0"


def survival_at_rest(**keywords):
    env, world = start(ID, **BARE | keywords)
    while not world.over:
        rewards = env.step(np.zeros(env.num_envs, int))[1]
    return rewards.mean()


def test_without_food_survival_is_what_the_classic_model_solves_for():
    season = {"days": 8, "cost": 0.8}
    classic = build_model("BirdForaging", food_chance=[0], food=[0], predation=0, **season)
    exact = ecoenvs.solve(classic).start_value
    found = survival_at_rest(num_agents=900, hawks=0, day_steps=2, **season)
    assert 0.3 < exact < 0.7
    assert found == pytest.approx(exact, abs=0.05)


def test_each_hawk_within_reach_is_a_risk_in_each_step():
    hunt = {"hawks": 2, "hawk_reach": 15, "size": 31, "predation": 0.02}
    found = survival_at_rest(num_agents=900, days=2, day_steps=10, **hunt)
    assert found == pytest.approx(0.98 ** (2 * 20), abs=0.05)


def test_a_hawk_takes_only_birds_within_reach():
    env, world = start(ID, **BARE, num_agents=2, hawks=1, hawk_speed=0, predation=1)
    arrange(world, {0: (30, 3), 1: (5, 0), 2: (1, 0)})  # the first is near across the edge
    _, rewards, terminated, _, info = env.step(np.zeros(2, int))
    assert terminated.tolist() == info["eaten"].tolist() == [True, False]
    assert not rewards.any()


def test_food_counts_at_nightfall_and_is_clipped_once():
    seed = {"name": "seed", "reward": 3, "intensity": -1000}
    env, world = start(ID, **BARE | {"items": [seed]}, num_agents=2, hawks=0, day_steps=2, start=9)
    arrange(world, {0: (4, 4), 1: (9, 9)})
    put(world, 5, 4, FIRST_ITEM)
    assert env.step(np.array([2, 2]))[4]["reserves"].tolist() == [9, 9]
    assert env.step(np.array([0, 0]))[4]["reserves"].tolist() == [10, 8]


@pytest.mark.parametrize("seed", range(3))
def test_a_hawk_passes_a_lone_bird_for_a_flock(seed):
    env, world = start(ID, seed, **BARE, num_agents=4, hawks=1, predation=0)
    arrange(world, {0: (14, 16), 1: (22, 16), 2: (23, 17), 3: (23, 15), 4: (16, 16)})
    for _ in range(80):
        env.step(np.zeros(4, int))
    assert abs(world.x[4] - 23) <= 3 and abs(world.y[4] - 16) <= 3


@settings(max_examples=10)
@given(st.integers(0, 2**32), st.integers(11, 40), st.integers(1, 40), st.integers(1, 3))
def test_reserves_and_heads_balance(seed, size, birds, cost):
    keywords = {"size": size, "num_agents": birds, "cost": cost, "predation": 0.02}
    env, world = start(ID, seed, day_steps=7, days=8, tick_steps=1000, phase=0, **keywords)
    rng, survivors = np.random.default_rng(seed), 0
    while not world.over:
        before, berries = world.birds.copy(), env.region(0, 0, size, size).has("berry").sum()
        _, rewards, terminated, _, info = env.step(rng.integers(5, size=birds))
        after, nightfall = world.birds, world.t % 7 == 0
        picked = berries - env.region(0, 0, size, size).has("berry").sum()
        if nightfall:
            lived = world.alive & ~info["eaten"]
            least = np.clip(before.reserves + before.crop - cost, 0, 10)
            assert np.isin((after.reserves - least)[lived], (0, 1)).all()
            assert (after.reserves - least)[lived].sum() <= picked
        else:
            assert (after.crop - before.crop).sum() == picked
            assert np.array_equal(after.reserves, before.reserves)
        assert np.array_equal(terminated, info["starved"] | info["eaten"] | (rewards == 1))
        survivors += rewards.sum()
        assert info["alive"].sum() + world.deaths.sum() + survivors == birds
        assert_bodies_are_apart_and_shown(world)


def test_pettingzoo_hears_of_each_death_once():
    env, rng = (
        pettingzoo.make("parallel", ID, day_steps=5, predation=0.05),
        np.random.default_rng(0),
    )
    env.reset(seed=0)
    fates = []
    while env.agents:
        _, _, ended, _, infos = env.step({bird: rng.integers(5) for bird in env.agents})
        fates += [(bird, infos[bird]["eaten"]) for bird in ended if ended[bird]]
    assert sorted(bird for bird, _ in fates) == sorted(env.possible_agents)
    assert {eaten for _, eaten in fates} == {True, False}


def test_the_reference_beats_random_moves_and_needs_its_fear_of_hawks():
    reference, bold = returns(ID, "reference", 20), returns(ID, "bold", 20)
    assert clearly_more(reference, bold)
    assert clearly_more(bold, random_returns(ID, 20))


def test_hawks_that_find_flocks_take_more_than_hawks_that_wander():
    assert clearly_more(returns(ID, "bold", 20, hawk_sight=0), returns(ID, "bold", 20))


def test_a_drought_starves_the_flock():
    wet, dry = (returns(ID, "reference", 12, precipitation=rain, hawks=0) for rain in (0.7, 0.2))
    assert clearly_more(wet, dry)


@pytest.mark.parametrize(
    ("keywords", "complaint"),
    [
        ({"start": 3}, "start = 3"),
        ({"start": 11}, "capacity = 10"),
        ({"items": {"berry": {"reward": 0.5}}}, "berry has reward 0.5"),
        ({"size": 11, "hawks": 120}, "size = 11 has no room"),
        ({"num_agents": 10**400}, "num_agents"),
        ({"hawk_reach": 33}, "hawk_reach"),
    ],
)
def test_bad_parameters_are_named(keywords, complaint):
    with pytest.raises(ValueError, match=complaint):
        build_model(ID, **keywords)
