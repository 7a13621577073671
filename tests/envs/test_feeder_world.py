"""Feeders keep the chamber's schedules, stretched by drought, and meals are contested fairly."""

import gymnasium as gym
import numpy as np
import pytest
from habitats import (
    BARE,
    arrange,
    assert_bodies_are_apart_and_shown,
    clearly_more,
    random_returns,
    returns,
    start,
)
from hypothesis import given, settings
from hypothesis import strategies as st

from ecoenvs.core.registry import build_model
from ecoenvs.envs.schedules.rules import SETTINGS

ID = "ecoenvs/FeederWorld-v0"
STAY, RESPOND = 0, 5


def round_one_feeder(birds, **keywords):
    env, world = start(ID, num_agents=birds, spacing=32, **BARE | keywords)
    x, y = world.feeders.x[0], world.feeders.y[0]
    arrange(world, {bird: (x - 1 + bird, y - 1) for bird in range(birds)})
    return env, world


@pytest.mark.parametrize(
    "schedule",
    [
        {"schedule": "fixed-interval", "interval": 7},
        {"schedule": "fixed-ratio", "ratio": 3},
        {"schedule": "autocatalytic", "beta": 2},
    ],
)
def test_a_bird_at_a_feeder_eats_one_step_after_an_animal_in_the_chamber(schedule):
    env, _ = round_one_feeder(1, response_cost=0, **schedule)
    chamber = gym.make("ecoenvs/FixedInterval-v0", response_cost=0, **schedule)
    chamber.reset(seed=0)
    responses = (np.random.default_rng(0).random(300) < 0.3).astype(int)
    there = [chamber.step(response)[1] for response in responses]
    here = [env.step(np.array([RESPOND * response]))[1][0] for response in responses]
    assert here[1:] == there[:-1]
    assert sum(here) > 15


@pytest.mark.parametrize(("rain", "interval"), [(0.9, 10), (0.4, 20), (0.0, 30)])
def test_dry_air_stretches_the_interval(rain, interval):
    env, _ = round_one_feeder(1, interval=10, precipitation=rain)
    meals = [t for t in range(130) if env.step(np.array([RESPOND]))[1][0] > 0]
    assert np.diff(meals) == pytest.approx(interval, abs=1)
    assert len(meals) >= 4


def test_a_meal_goes_to_anyone_beside_the_feeder_and_only_the_responder_pays():
    env, _ = round_one_feeder(3, interval=1, response_cost=0.25)
    steps = [env.step(np.array([RESPOND, STAY, STAY])) for _ in range(1500)]
    meals = steps[-1][4]["foods"]
    assert meals.sum() == 1499
    assert meals == pytest.approx(500, abs=60)
    assert sum(step[1] for step in steps) == pytest.approx(meals - [0.25 * 1500, 0, 0])


def test_food_waits_for_a_bird_that_flew_off_during_the_delay():
    env, world = round_one_feeder(1, schedule="autocatalytic", beta=5, response_cost=0)
    plan = [RESPOND, 1, *[STAY] * 20, 3]
    assert [env.step(np.array([action]))[1][0] for action in plan] == [0] * 22 + [1]
    assert world.feeders.tray.sum() == 0


@settings(max_examples=12)
@given(
    st.integers(0, 2**32), st.sampled_from(list(SETTINGS)), st.integers(11, 40), st.integers(3, 11)
)
def test_meals_and_costs_balance(seed, schedule, size, spacing):
    quick = {"interval": 3, "ratio": 2, "beta": 0.5}
    setting = SETTINGS[schedule][0]
    keywords = {"schedule": schedule, setting: quick[setting], "size": size, "spacing": spacing}
    env, world = start(ID, seed, num_agents=30, tick_steps=10, **keywords)
    rng, earned = np.random.default_rng(seed), 0
    for _ in range(80):
        _, rewards, _, _, info = env.step(rng.integers(6, size=30))
        earned += rewards
        assert earned == pytest.approx(info["foods"] - 0.1 * info["responses"])
        assert world.feeders.served.sum() == info["foods"].sum() + world.feeders.tray.sum()
        full = np.count_nonzero(world.land.plots.shown == world.params.food_symbol)
        assert full == np.count_nonzero(world.feeders.tray)
        assert_bodies_are_apart_and_shown(world, len(world.feeders))


def test_the_reference_needs_both_timing_and_travel():
    def score(policy):
        return returns(ID, policy, 8, max_episode_steps=1500)

    reference = score("reference")
    assert clearly_more(reference, score("untimed"))
    assert clearly_more(reference, score("sedentary"))
    assert clearly_more(reference, random_returns(ID, 8, max_episode_steps=1500))


def test_on_the_autocatalytic_schedule_the_reference_settles_and_nears_the_chamber_optimum():
    keywords = {"schedule": "autocatalytic", "beta": 2, "response_cost": 0.1}
    best = build_model("Autocatalytic", **keywords).optimal_rate()
    rate = returns(ID, "reference", 4, num_agents=2, **BARE, **keywords) / 4000
    assert ((0.95 * best < rate) & (rate <= best)).all()


def test_drought_and_rivals_both_cost_meals():
    def score(**keywords):
        return returns(ID, "reference", 5, max_episode_steps=1000, size=64, **keywords)

    wet = score(precipitation=0.7)
    assert clearly_more(wet, score(precipitation=0.2))
    assert clearly_more(wet, score(precipitation=0.7, num_agents=48))


@pytest.mark.parametrize(
    ("keywords", "complaint"),
    [
        ({"spacing": 65}, "spacing = 65"),
        ({"beta": 3}, "beta = 3.0 has no effect"),
        ({"drought_stretch": 0.5}, "drought_stretch"),
    ],
)
def test_bad_parameters_are_named(keywords, complaint):
    with pytest.raises(ValueError, match=complaint):
        build_model(ID, **keywords)
