"""Records of steps and of lives hold the episodes that stepping and rollout give."""

import gymnasium as gym
import numpy as np
import pandas as pd
import pytest
from scipy import stats
from valleys import HECTIC

import ecoenvs
from ecoenvs.core.registry import build_model

VALLEY = "ecoenvs/RiftValley-v0"


@pytest.mark.parametrize("policy", ["reference", lambda seen: 1 + int(seen[0] < 0.7)])
def test_it_is_what_stepping_gives(policy):
    env = gym.make("ecoenvs/BirdForaging-v0")
    record = pd.DataFrame(ecoenvs.step_record(env, policy, episodes=30, seed=5))
    table = ecoenvs.rollout(env, policy, episodes=30, seed=5)
    assert record.groupby("episode").size().tolist() == table["steps"].tolist()
    for episode, rows in record.groupby("episode"):
        _, info = env.reset(seed=int(table["seed"][episode]))
        for t, row in enumerate(rows.itertuples()):
            assert (row.t, row.reserves) == (t, info["reserves"])
            _, reward, terminated, _, info = env.step(row.action)
            assert (row.reward, row.terminated) == (reward, terminated)
            assert row.info_reserves == info["reserves"]


@pytest.mark.slow
def test_many_agents_each_have_their_rows():
    model = build_model("Commons", max_episode_steps=40)
    record, table = ecoenvs.step_record(model, episodes=2), ecoenvs.rollout(model, episodes=2)
    totals = pd.DataFrame(record).groupby(["episode", "agent"])["reward"].sum()
    np.testing.assert_allclose(totals.to_numpy(), table["returns"].ravel())
    assert {"x", "y"} < set(record.dtype.names) and totals.sum() > 0


@pytest.mark.slow
def test_the_others_may_be_a_python_function():
    env = gym.make("ecoenvs/TravelersDilemma-v0", others=lambda seen: np.zeros(len(seen), int))
    total = ecoenvs.step_record(env, "random", episodes=3)["reward"].sum()
    assert total == pytest.approx(ecoenvs.rollout(env, "random", episodes=3)["return"].sum())


def test_fields_and_length_can_be_chosen():
    record = ecoenvs.step_record("FixedInterval", steps=25, fields=["trial.start"])
    assert record["trial.start"].tolist() == [0] * 20 + [20] * 5
    assert "trial.due" not in record.dtype.names
    with pytest.raises(ValueError, match="no field 'trail'"):
        ecoenvs.step_record("FixedInterval", fields=["trail"])


def test_trajectories_with_births_and_deaths_are_what_the_agent_rows_show():
    rows = ecoenvs.make_vec_agents(VALLEY, observation="symbols", max_episode_steps=60, **HECTIC)
    record = ecoenvs.step_record(rows, episodes=2, observations=True)
    record = record[record["episode"] == 1]
    seen, info = rows.reset(seed=int(ecoenvs.rollout(rows, episodes=2)["seed"][1]))
    for t in range(60):
        step, slots = record[record["t"] == t], np.flatnonzero(info["alive"])
        assert np.array_equal(step["slot"], slots)
        assert np.array_equal(step["agent"], info["id"][slots])
        assert np.array_equal(np.column_stack([step["x"], step["y"]]), info["position"][slots])
        actions, before = np.zeros(rows.num_envs, int), seen
        actions[slots] = step["action"]
        seen, *outcome, info = rows.step(actions)
        for name, values in zip(("reward", "terminated", "truncated"), outcome, strict=True):
            assert np.array_equal(step[name], values[slots])
        for part in ("view", "body"):
            assert np.array_equal(step[f"observation_{part}"], before[part][slots])
            assert np.array_equal(step[f"next_observation_{part}"], seen[part][slots])
    assert record["agent"].max() >= 20 and record["terminated"].any()


def wander_or_craft(seen, action_masks):
    return np.where(action_masks[:, 6], 6, 1 + (seen[:, -12] * 997).astype(int) % 4)


@pytest.mark.parametrize("policy", ["reference", wander_or_craft])
def test_each_life_sums_up_its_steps(policy):
    model = build_model(VALLEY, **HECTIC)
    played = {"policy": policy, "episodes": 2, "steps": 100, "batched": True}
    lives, steps = ecoenvs.life_record(model, **played), ecoenvs.step_record(model, **played)
    by_life = pd.DataFrame(steps).groupby(["episode", "agent"])
    assert np.allclose(lives["return"], by_life["reward"].sum())
    assert np.array_equal(lives["born"], by_life["t"].min())
    assert np.array_equal(lives["steps"], by_life.size())
    for name in ("terminated", "info_made_tool", "info_death", "slot"):
        assert np.array_equal(lives[name], by_life[name].last())
    assert np.array_equal(lives["parent"], lives["info_parent"]) and lives["parent"].max() >= 0
    assert (by_life["truncated"].last() | lives["terminated"]).all()
    assert lives["info_made_tool"].any()


def test_social_metrics_are_those_that_the_commons_keeps_for_itself():
    model, band = build_model("Commons", max_episode_steps=150), ["greedy", "reference"] * 8
    ours, its = (one(model, band, 3, seed=4) for one in (ecoenvs.social_metrics, ecoenvs.rollout))
    for name in ("seed", "steps", "return", "efficiency", "equality", "sustainability"):
        assert np.allclose(ours[name], its[name])
    assert (ours["equality"] < 0.9).all() and (ours["population"] == 16).all()
    with pytest.raises(ValueError, match="has achievements"):
        ecoenvs.achievement_score(ours)


def test_an_extinct_valley_is_measured_to_the_time_limit_and_scored_by_its_founders():
    model = build_model(VALLEY, max_episode_steps=1000, game=False, **HECTIC)
    table, lives = (
        one(model, "random", 3) for one in (ecoenvs.social_metrics, ecoenvs.life_record)
    )
    assert (table["steps"] < 1000).all()
    assert np.allclose(table["efficiency"], table["return"] * 20 / 1000)
    returns = lives["return"][lives["episode"] == 0]
    gini = abs(returns[:, None] - returns).mean() / (2 * returns.mean())
    assert table["equality"][0] == pytest.approx(1 - gini)
    founders = lives[lives["parent"] < 0]
    rates = np.array([100 * (founders[f"info_{name}"] > 0).mean() for name in model.achievements()])
    assert len(rates) == 7 and len(founders) < len(lives)
    assert ecoenvs.achievement_score(table) == pytest.approx(stats.gmean(1 + rates) - 1)
