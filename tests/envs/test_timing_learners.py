"""The chamber's learners, against their equations."""

import gymnasium as gym
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import poisson

import ecoenvs
from ecoenvs.api.event_records import event_record
from ecoenvs.core.run.compiled_runner import CompiledRunner
from ecoenvs.envs.schedules.env import Autocatalytic, FixedInterval
from ecoenvs.envs.schedules.learning_to_time import LearningToTime
from ecoenvs.envs.schedules.trace_td import TraceTD
from ecoenvs.studies.helpers.estimates import estimate


def test_linear_waiting_closes_half_the_gap_to_half_the_interval():
    record = event_record(FixedInterval(interval=200), "linear-waiting", 1200, first_wait=36)
    assert record.trials()["wait"].tolist() == [36, 68, 84, 92, 96, 98]


def test_waits_grow_by_a_quarter_at_beta_two():
    record = event_record(Autocatalytic(), "linear-waiting", 1200, first_wait=64)
    assert record.trials()["wait"].tolist() == [64, 80, 100, 125]


@pytest.mark.parametrize(("beta", "direction"), [(1.1, 1), (0.9, -1)])
def test_short_waits_still_grow_or_shrink_in_whole_steps(beta, direction):
    record = event_record(Autocatalytic(beta=beta), "linear-waiting", 2000, animals=100)
    change = estimate([record.trials(i)["wait"][30] / 5 for i in range(100)])
    assert direction * (change.mean - 1) > 0.4
    assert change.mean == pytest.approx((0.75 + beta / 4) ** 30, abs=2 * change.error)


def test_noise_keeps_the_mean_wait_and_has_its_stated_size():
    model = FixedInterval(interval=100)
    keywords = {"first_wait": 50, "step_size": 0, "noise": 0.3}
    waits = event_record(model, "linear-waiting", 100_000, **keywords).trials()["wait"]
    assert (waits.mean(), waits.std()) == pytest.approx((50, 15), abs=1.5)


def test_a_runaway_wait_ends_by_truncation():
    model = Autocatalytic(beta=1000, max_episode_steps=3_000_000)
    row = ecoenvs.rollout(model, "linear-waiting", episodes=1)[0]
    assert (row["steps"], row["terminated"], row["foods"]) == (3_000_000, False, 2)
    assert row["trial_length"] == 1001 * row["wait"] > 1e6


@given(pace=st.floats(0.01, 10), states=st.integers(2, 256))
def test_activation_is_poisson(pace, states):
    table = LearningToTime(pace=pace, states=states).activation()
    expected = poisson.pmf(np.arange(states - 1), pace * np.arange(len(table))[:, None])
    np.testing.assert_allclose(table[:, :-1], expected, atol=1e-6)
    np.testing.assert_allclose(table.sum(axis=1), 1, atol=1e-5)
    assert table[-1, -1] > 0.9999


def test_learning_to_time_has_the_continuous_models_rates():
    # Responding in every step brings food at exactly 120 s, as the continuous model assumes.
    learner = LearningToTime(operant_level=1)
    lives = CompiledRunner(FixedInterval(interval=120, max_episode_steps=None), learner, 1)
    for trial, rates in {
        1: [1, 0.449, 0.202, 0.091, 0.041],
        65: [0.383, 0.209, 0.197, 0.231, 0.238],
        200: [0.051, 0.080, 0.195, 0.321, 0.388],
    }.items():
        lives.run(steps=120 * (trial - 1) + 1)  # it notices the last food as it next acts
        strengths = learner.activation()[:121:30] @ lives.minds["links"][0]
        np.testing.assert_allclose(strengths, rates, atol=0.002)


@pytest.mark.parametrize("model", [FixedInterval, Autocatalytic])
@pytest.mark.parametrize("observation", ["traces", "clock"])
def test_td_learns_most_of_the_optimum(model, observation):
    model = model(observation=observation, max_episode_steps=None)
    lives = CompiledRunner(model, TraceTD(), 10)
    lives.run(steps=50_000)
    before = lives.total_reward.mean()
    lives.run(steps=52_000)
    assert (lives.total_reward.mean() - before) / 2000 > 0.8 * model.optimal_rate()


def test_the_critic_learns_the_exact_values_of_a_fixed_policy():
    env = gym.make("ecoenvs/FixedInterval-v0", interval=5, half_life=3, max_episode_steps=4000)
    act = ecoenvs.policy(env, "td-lambda", operant_level=1, discount=0.9)
    observation, values = env.reset(seed=0)[0], []
    for _ in range(4000):
        observation, reward, terminated, _, _ = env.step(act(observation))
        values.append(act.mind.value)
        act.learn(reward, observation, terminated)
    exact = 0.9 ** np.arange(4, -1, -1) / (1 - 0.9**5) - 0.05 / (1 - 0.9)
    np.testing.assert_allclose(values[-5:], exact, atol=0.01)


def test_the_value_read_out_responds_with_odds_of_its_value():
    for value, chance in {-2: 0.1, 1: 0.55, 3: 0.775}.items():
        learner = TraceTD(read_out="value", critic_step=0, operant_level=0.1)
        lives = CompiledRunner(FixedInterval(max_episode_steps=None), learner, 1)
        lives.minds["critic"][:] = value / 2  # each of the two traces adds a weight
        lives.run(steps=20_000)
        assert lives.worlds["tally"]["responses"][0] / 20_000 == pytest.approx(chance, abs=0.015)
        assert not lives.minds["actor"].any()
