"""A climate for each world and each reset."""

import gymnasium as gym
import numpy as np
import pytest
from scipy import stats

import ecoenvs
from ecoenvs.world.rain.patterns import as_pattern

ID = "ecoenvs/Climate-v0"
CLIMATES = [0.3, {"kind": "pulse", "dry_steps": 700}, "gradient", [0.1, 0.9, 0.5]]


def choice(**keys):
    return {"kind": "choice", "of": CLIMATES, **keys}


def drawn(envs, steps):
    """The climate of each world, at the reset and after each step."""
    climates = [envs.reset(seed=0)[1]["climate"]]
    climates += [envs.step(np.zeros(envs.num_envs, int))[4]["climate"] for _ in range(steps)]
    return np.array(climates)


def brief(worlds, rain, **keywords):
    keywords |= {"max_episode_steps": 1, "autoreset_mode": "SameStep"}
    return gym.make_vec(ID, worlds, precipitation=rain, **keywords)


@pytest.mark.parametrize("phase", [None, 0.25])
def test_an_episode_is_the_very_one_that_its_climate_alone_gives(phase):
    rains = CLIMATES if phase is None else ["seasons", CLIMATES[1]]
    keywords = {"max_episode_steps": 300, "phase": phase}
    env = gym.make(ID, precipitation=choice(of=rains), **keywords)
    mixed = ecoenvs.rollout(env, episodes=24)
    assert set(mixed["climate"]) == set(range(len(rains)))
    for number, rain in enumerate(rains):
        alone = ecoenvs.rollout(gym.make(ID, precipitation=rain, **keywords), episodes=24)
        same = mixed["climate"] == number
        for name in alone.dtype.names:
            assert np.array_equal(mixed[name][same], alone[name][same])


def test_every_reset_draws_afresh_by_the_weights():
    climates = drawn(brief(32, choice(weights=[1, 3, 0, 4])), 24)
    counts = np.bincount(climates.ravel(), minlength=4)
    assert counts[2] == 0
    assert stats.chisquare(counts[[0, 1, 3]], climates.size * np.array([1, 3, 4]) / 8).pvalue > 0.01
    repeats = (climates[1:] == climates[:-1]).mean()
    assert repeats == pytest.approx((1 + 9 + 16) / 64, abs=0.06)
    assert np.array_equal(drawn(brief(5, choice(weights=[1, 3, 0, 4])), 24), climates[:, :5])


def test_worlds_keep_a_climate_each_or_take_them_in_turn():
    envs = brief(8, choice(order="by_world"))
    assert (drawn(envs, 3) == np.arange(8) % 4).all()
    unseeded = brief(8, choice(order="by_world")).reset()[1]["climate"]
    assert np.bincount(unseeded).tolist() == [2] * 4
    assert (np.arange(6) % 4 == drawn(brief(2, choice(order="in_turn")), 5).T).all()


def test_a_range_stands_for_evenly_spread_climates():
    ranges = {"dry_steps": {"low": 10, "high": 1000, "log": True}, "wet": {"low": 0, "high": 1}}
    rain = {"kind": "product", "of": [{"kind": "pulse", **ranges}, 0.5]}
    pulses = [one.of[0] for one in as_pattern(rain).of]
    assert [one.dry_steps for one in pulses] == np.geomspace(10, 1000, 256).round().tolist()
    wets = [one.wet for one in pulses]
    assert sorted(wets) == np.linspace(0, 1, 256).tolist()
    assert abs(stats.spearmanr(wets, range(256)).statistic) < 0.2
    mixed = as_pattern({"kind": "choice", "of": ["pulse", {"low": 0, "high": 1}], "samples": 4})
    assert mixed.chances().tolist() == [0.5] + [0.125] * 4
    envs = brief(16, {"low": 0.2, "high": 0.8})
    _, info = envs.reset(seed=3)
    levels = [envs.model.precipitation.of[number].level for number in info["climate"]]
    assert info["rain"].tolist() == levels and len(set(levels)) > 12


def test_a_snapshot_keeps_each_climate_and_those_to_come(tmp_path):
    envs = gym.make_vec(ID, 6, precipitation=choice(weights=[1, 2, 2, 1]), max_episode_steps=60)
    envs.reset(seed=1)
    envs.np_random = np.random.default_rng(0)  # which changes the seeds in mid-episode
    ecoenvs.save(envs, tmp_path / "run.npz")
    again = ecoenvs.load(tmp_path / "run.npz")
    for _ in range(130):
        one, other = (each.step(np.full(6, 2)) for each in (envs, again))
        assert np.array_equal(one[0], other[0])
        assert all(np.array_equal(one[4][name], other[4][name]) for name in ("climate", "rain"))


def test_options_bring_a_choice_and_a_world_makes_the_same():
    envs = gym.make_vec(ID, 8)
    assert "climate" not in envs.reset(seed=0)[1]
    rain = choice(of=[0.1, 0.5, 0.9])
    info = envs.reset(seed=0, options={"precipitation": rain})[1]
    assert info["_climate"].all()
    assert [ecoenvs.World(seed, precipitation=rain).rain() for seed in range(8)] == [*info["rain"]]
    for env, other in ((envs, 0.5), (ecoenvs.World(), rain)):
        with pytest.raises(ValueError, match="reset"):
            env.set_precipitation(other)


@pytest.mark.parametrize(
    ("rain", "message"),
    [
        (choice(weights=[1, 2]), "4 climates need as many weights"),
        (choice(weights=[0] * 4), "not all of them 0"),
        (choice(weights=[1] * 4, order="in_turn"), "weights do nothing"),
        (choice(of=[]), "at least 1"),
        (choice(samples=3), "samples"),
        ({"kind": "sum", "of": [choice(), 0.1]}, "outermost"),
        ({"low": 0.5, "high": 0.2}, "low <= high"),
        ({"low": 0.5}, "high"),
        ({"low": 0.5, "high": 2}, "less than or equal to 1"),
    ],
)
def test_a_bad_choice_is_explained(rain, message):
    with pytest.raises(ValueError, match=message):
        gym.make(ID, precipitation=rain)
