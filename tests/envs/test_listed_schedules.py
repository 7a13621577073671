"""Fleshler-Hoffman schedules and extinction."""

import gymnasium as gym
import numpy as np
import pytest
from scipy import stats

import ecoenvs
from ecoenvs.envs.schedules.env import FixedInterval


def test_a_list_holds_the_means_of_equal_slices_of_an_exponential():
    law, model = stats.expon(scale=6000), FixedInterval
    edges = law.ppf(np.linspace(0, 1, 13))
    means = [law.expect(lb=edges[n], ub=edges[n + 1], conditional=True) for n in range(12)]
    listed = model(schedule="fleshler-hoffman-interval", interval=6000).progression()
    assert listed.tolist() == np.round(means).tolist()


@pytest.mark.parametrize(
    "keywords",
    [
        {"schedule": "fleshler-hoffman-interval", "interval": 30},
        {"schedule": "fleshler-hoffman-ratio", "ratio": 25, "list_length": 60},
    ],
)
def test_each_pass_uses_the_whole_list_in_a_new_order(keywords):
    model = FixedInterval(**keywords)
    listed = model.progression()
    lengths = ecoenvs.event_record(model, "always-respond", 21 * listed.sum()).trials()["length"]
    passes = lengths.reshape(21, -1)
    assert (np.sort(passes) == listed).all() and len(np.unique(passes, axis=0)) == 21

    long = model.replace(max_episode_steps=300_000)
    earned = ecoenvs.rollout(long, episodes=1)["return"][0] / 300_000
    assert earned == pytest.approx(model.best_plan(0.05).rate, rel=0.01)


def test_an_episode_owes_nothing_to_the_list_of_the_last():
    env = gym.make("ecoenvs/FixedInterval-v0", schedule="fleshler-hoffman-ratio")

    def foods():
        env.reset(seed=1)
        return [env.step(1)[1] for _ in range(70)]

    assert foods() == foods()


def test_no_food_comes_in_extinction():
    model = FixedInterval(change={"at": 200, "schedule": "extinction"})
    record = ecoenvs.event_record(model, "always-respond")
    assert np.flatnonzero(record.foods[0]).tolist() == [*range(19, 200, 20)]
    assert not ecoenvs.event_record(model).responses[0, 200:].any()
    assert FixedInterval(schedule="extinction").optimal_rate() == 0
    with pytest.raises(ValueError, match="which takes nothing"):
        FixedInterval(schedule="extinction", interval=5)
