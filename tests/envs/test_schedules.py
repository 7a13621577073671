"""The chamber and its schedules, against scripted trials and theory."""

import gymnasium as gym
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import ecoenvs
from ecoenvs.api.event_records import event_record
from ecoenvs.core.random import STREAM
from ecoenvs.display.cumulative_record import cumulative_record
from ecoenvs.envs.schedules import rules as schedules
from ecoenvs.envs.schedules.env import Autocatalytic, FixedInterval
from ecoenvs.envs.schedules.senses import state_index
from ecoenvs.studies.helpers.estimates import estimate

FIXED, AUTOCATALYTIC = "ecoenvs/FixedInterval-v0", "ecoenvs/Autocatalytic-v0"


def play(env, script):
    """Each "|" is a response and each "." a wait."""
    env.reset(seed=0)
    return [env.step(int(mark == "|")) for mark in script]


@pytest.mark.parametrize(
    ("keywords", "script", "food"),
    [
        (
            {"interval": 4},
            "|||||....|..||",
            "...F.....F...F",
        ),
        (
            {"schedule": "fixed-ratio", "ratio": 3},
            "|..|.||||.....",
            ".....F..F.....",
        ),
        (
            {"schedule": "autocatalytic", "beta": 2},
            "|....||.|...|..",
            "..F........F..F",
        ),
        (
            {"schedule": "autocatalytic", "beta": 0},
            "..||.",
            "..FF.",
        ),
        (  # the trial that is under way at step 4 still has the old interval
            {"interval": 3, "change": {"at": 4, "interval": 5}},
            "||||||||||||||||",
            "..F..F....F....F",
        ),
        (
            {"interval": 2, "change": {"at": 4, "schedule": "autocatalytic", "beta": 1}},
            "||||..|...",
            ".F.F.....F",
        ),
    ],
)
def test_food_comes_when_the_schedule_says(keywords, script, food):
    outcomes = play(gym.make(FIXED, response_cost=0.125, **keywords), script)
    expected = [(f == "F") - 0.125 * (r == "|") for r, f in zip(script, food, strict=True)]
    assert [outcome[1] for outcome in outcomes] == expected
    assert [outcome[0][0] for outcome in outcomes] == [f == "F" for f in food]


def test_traces_fade_and_info_describes_the_last_trial():
    env = gym.make(FIXED, interval=4, half_life=2)
    assert env.reset()[0].tolist() == [0, 1, 0]
    outcomes = play(env, ".|..|..")
    seen = [outcome[0] for outcome in outcomes]
    np.testing.assert_allclose(seen[3], [0, 2 / 6, 2 / 4])
    np.testing.assert_allclose(seen[4], [1, 1, 1])
    np.testing.assert_allclose(seen[6], [0, 0.5, 0.5])
    assert outcomes[-1][4] == {"foods": 1, "responses": 2, "wait": 2, "trial_length": 5}


@given(script=st.text(".|", min_size=1, max_size=80), half_life=st.floats(0.1, 10_000))
def test_traces_and_clock_number_the_same_states(script, half_life):
    keywords = {"schedule": "peak", "interval": 5, "clock_steps": 9, "half_life": half_life}
    traces, clock = gym.make(FIXED, **keywords), gym.make(FIXED, observation="clock", **keywords)
    params = clock.unwrapped.batch.worlds.row().params
    for (seen, *_), (reading, *_) in zip(play(traces, script), play(clock, script), strict=True):
        assert state_index(params, seen) == state_index(params, np.array([reading])) == reading
        assert 0 <= reading < clock.unwrapped.model.state_count()


def test_the_clock_counts_flags_and_stops():
    env = gym.make(FIXED, observation="clock", interval=4, clock_steps=3)
    assert [outcome[0] for outcome in play(env, ".|...|.")] == [2, 5, 7, 7, 7, 1, 2]


def test_variable_schedules_are_geometric():
    for keywords in (
        {"schedule": "variable-interval", "interval": 5},
        {"schedule": "variable-ratio", "ratio": 5},
    ):
        lengths = event_record(FixedInterval(**keywords), "always-respond", 50_000).trials()
        shares = np.bincount(lengths["length"])[:8] / len(lengths)
        np.testing.assert_allclose(shares, [0, *(0.2 * 0.8 ** np.arange(7))], atol=0.012)


def test_peak_probes_run_long_and_end_without_food():
    model = FixedInterval(schedule="peak", interval=30, probe_chance=0.4, probe_length=2.5)
    trials = event_record(model, "always-respond", 50_000).trials()
    assert set(trials[["length", "fed"]].tolist()) == {(30, True), (75, False)}
    assert trials["fed"].mean() == pytest.approx(0.6, abs=0.05)


def test_autocatalytic_delays_are_rounded_without_bias():
    lengths = event_record(Autocatalytic(beta=1.3), "reference", 30_000).trials()["length"]
    assert set(lengths) == {2, 3}
    assert lengths.mean() == pytest.approx(2.3, abs=0.015)


def test_a_source_of_food_needs_no_chamber_and_may_be_left_alone():
    trial, rng = np.zeros(1, schedules.TRIAL)[0], np.zeros(1, STREAM)[0]
    schedules.start_trial(trial, schedules.Schedule(interval=50).rule()[()], 1000, rng)
    assert schedules.pass_step(trial, 1049, 1) == schedules.NOTHING
    assert schedules.pass_step(trial, 2000, 1) == schedules.FOOD
    rule = schedules.Schedule(schedule="autocatalytic", beta=3).rule()[()]
    schedules.start_trial(trial, rule, 2000, rng)
    visits = [(2005, 0), (2010, 1), (2039, 0), (2040, 0)]
    assert [schedules.pass_step(trial, *visit) for visit in visits] == [0, 0, 0, schedules.FOOD]


SCHEDULES = st.one_of(
    st.fixed_dictionaries({"schedule": st.just(kind), **settings})
    for kind, settings in {
        "fixed-interval": {"interval": st.integers(1, 40)},
        "variable-interval": {"interval": st.integers(1, 40)},
        "fixed-ratio": {"ratio": st.integers(1, 20)},
        "variable-ratio": {"ratio": st.integers(1, 20)},
        "peak": {"interval": st.integers(1, 20), "probe_chance": st.floats(0, 1)},
        "autocatalytic": {"beta": st.floats(0, 5)},
    }.items()
)


@given(keywords=SCHEDULES, cost=st.floats(0, 0.3))
def test_the_reference_earns_the_exact_optimum_and_others_no_more(keywords, cost):
    model = FixedInterval(response_cost=cost, max_episode_steps=10_000, **keywords)
    for name in ("reference", "always-respond", "linear-waiting"):
        rate = estimate(ecoenvs.rollout(model, name, 20, threads=1)["return"] / 10_000)
        slack = 2 * rate.error + 2e-4  # for sampling, and the unfinished last trial
        assert rate.mean < model.optimal_rate() + slack
        assert name != "reference" or rate.mean > model.optimal_rate() - slack


@given(interval=st.integers(1, 500), cost=st.floats(0, 0.9))
def test_the_best_pace_on_a_variable_interval_beats_every_other(interval, cost):
    gaps = np.arange(1, 5000)
    rates = (1 - (1 - 1 / interval) ** gaps - cost) / gaps
    assert schedules.best_pace(interval, cost).rate == pytest.approx(rates.max())


def test_the_reference_follows_a_change():
    model = FixedInterval(change={"at": 500, "interval": 50})
    row = ecoenvs.rollout(model, episodes=1)[0]
    assert row["foods"] == row["responses"] == 25 + 10


@pytest.mark.parametrize("env_id", [FIXED, AUTOCATALYTIC])
def test_timing_pays_by_default(env_id):
    best = ecoenvs.rollout(env_id, "reference", 10)["return"].mean()
    for name in ("always-respond", "random"):
        assert ecoenvs.rollout(env_id, name, 50)["return"].mean() < best / 2


def test_a_change_survives_a_config_and_a_snapshot(tmp_path):
    config = 'schedule = "variable-ratio"\nratio = 3\n[change]\nat = 20\nratio = 7\n'
    (tmp_path / "run.toml").write_text(config)
    env = gym.make(AUTOCATALYTIC, config=tmp_path / "run.toml")
    assert env.unwrapped.model.change.label() == "variable-ratio, ratio 7"
    play(env, "|" * 10)
    ecoenvs.save(env, tmp_path / "run.npz")
    twin = ecoenvs.load(tmp_path / "run.npz")
    assert [twin.step(1)[1:] for _ in range(99)] == [env.step(1)[1:] for _ in range(99)]


@pytest.mark.parametrize(
    ("keywords", "message"),
    [
        ({"interval": 0}, "interval = 0"),
        ({"interval": 2.5}, "interval = 2.5"),
        ({"schedule": "fixed"}, "variable-ratio"),
        ({"schedule": "peak", "probe_chance": 1.5}, "probe_chance = 1.5"),
        ({"schedule": "autocatalytic", "beta": float("nan")}, "beta = nan"),
        ({"response_cost": -1}, "response_cost = -1"),
        ({"ratio": 5}, "ratio = 5 has no effect"),
        ({"change": {"at": 5, "beta": 1}}, "beta = 1.0 has no effect"),
        ({"change": {"interval": 5}}, "change.at"),
        ({"change": {"at": 1000, "interval": 5}}, "too late"),
        ({"clock_steps": 10**9}, "clock_steps"),
    ],
)
def test_impossible_parameters_are_refused(keywords, message):
    with pytest.raises(ValueError, match=message):
        gym.make(FIXED, **keywords)


def test_an_event_record_is_what_stepping_gives():
    env = gym.make(FIXED, schedule="peak", interval=30, probe_chance=0.5, max_episode_steps=700)
    record = event_record(env, "linear-waiting", animals=2, seed=4, response_rate=0.3)
    seed = int(ecoenvs.rollout(env, episodes=2, seed=4)["seed"][1])
    act = ecoenvs.policy(env, "linear-waiting", seed=seed, response_rate=0.3)
    observation, _ = env.reset(seed=seed)
    events, trials = [], []
    for _ in range(700):
        observation, _, _, _, info = env.step(action := act(observation))
        events.append((action, observation[0], observation[1] == 1))
        trials += [(info["trial_length"], info["wait"])] * int(observation[1] == 1)
    np.testing.assert_array_equal(np.array(record)[:, 1].T, events)
    assert record.trials(1)[["length", "wait"]].tolist() == trials
    assert len(event_record(env, steps=5).trials()) == 0


def test_a_cumulative_record_climbs_marks_food_and_resets():
    pen, marks = cumulative_record([1, 0, 1, 1, 1], [0, 0, 1, 0, 0], height=3).axes[0].lines
    assert pen.get_ydata().tolist() == [0, 1, 1, 2, 0, 1]
    assert marks.get_xydata().tolist() == [[3, 2]]
    with pytest.raises(ValueError, match="only 0 and 1"):
        cumulative_record([1, 0], [0.95, 0])


def test_a_record_takes_a_player_with_what_it_has_learned():
    chamber = FixedInterval(interval=100)
    player = ecoenvs.policy(chamber, "linear-waiting")
    player.mind.wait = 70.0
    assert event_record(chamber, player).trials()["wait"][:3].tolist() == [70, 60, 55]
    assert player.mind.wait == 70
    with pytest.raises(ValueError, match="other observations"):
        event_record(chamber.replace(observation="clock"), player)


def test_records_with_neighbouring_seeds_share_no_animal():
    records = [event_record(FixedInterval(), "random", animals=5, seed=seed) for seed in (0, 1)]
    assert len(np.unique(np.vstack([one.responses for one in records]), axis=0)) == 10
    table = ecoenvs.rollout(FixedInterval(), "random", episodes=5, seed=1)
    assert records[1].responses.sum(axis=1).tolist() == table["responses"].tolist()
