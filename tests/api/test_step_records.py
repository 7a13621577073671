"""A step record holds the episodes that stepping and rollout give."""

import gymnasium as gym
import numpy as np
import pandas as pd
import pytest

import ecoenvs
from ecoenvs.core.registry import build_model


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
