"""Items that the climate changes, and the two tasks that are made from them."""

import copy

import gymnasium as gym
import numpy as np
import pytest
from scipy import stats

import ecoenvs
from ecoenvs.conformance.subject import play, same
from ecoenvs.core.configs import read_config
from ecoenvs.core.registry import build_model

REVERSAL, TURNOVER = "ecoenvs/ClimateReversal-v0", "ecoenvs/ClimateTurnover-v0"
QUICK_PULSES = {"precipitation": {"kind": "pulse", "wet_steps": 600, "dry_steps": 400}, "phase": 0}
WALK = np.random.default_rng(0).integers(1, 5, 3000)


def begun(env_id, seed=0, **keywords):
    env = gym.make(env_id, **keywords).unwrapped
    env.reset(seed=seed)
    return env


def walked(env_id, worlds, steps, **keywords):
    """Observations, rewards and infos, by step and world."""
    envs, rng = gym.make_vec(env_id, worlds, **keywords), np.random.default_rng(0)
    envs.reset(seed=0)
    seen, rewards, _, _, infos = zip(
        *(envs.step(rng.integers(5, size=worlds)) for _ in range(steps)), strict=True
    )
    by_name = {name: np.array([info[name] for info in infos]) for name in infos[0]}
    return np.array(seen), np.array(rewards), by_name


def test_a_meal_pays_what_the_hidden_state_says_and_the_observation_shows_it():
    seen, rewards, info = walked(REVERSAL, 16, 1000, reversal_rate=0.01)
    table = np.array([[0] * 6] * 2 + [one.rewards_by_state for one in build_model(REVERSAL).items])
    paid_by_last_state = table[info["eaten"][1:], info["hidden_state"][:-1]]
    assert (rewards[1:] == paid_by_last_state).all() and (rewards != 0).sum() > 300
    assert (seen[..., -2] - seen[..., -1] == rewards).all()
    own_cell = seen[..., 81 + 40 : 5 * 81 : 81]
    assert (own_cell @ [2, 3, 4, 5] == info["eaten"]).all()


def test_reversals_are_a_bernoulli_process_among_equally_likely_states():
    *_, info = walked(REVERSAL, 64, 2000, reversal_rate=0.02, view_radius=1)
    states, turned = info["hidden_state"], np.diff(info["changes"], axis=0) == 1
    assert (turned == (np.diff(states, axis=0) != 0)).all()
    assert stats.binomtest(turned.sum(), turned.size, 0.02).pvalue > 0.001
    assert stats.binomtest(turned[1:][turned[:-1]].sum(), turned[:-1].sum(), 0.02).pvalue > 0.001
    moves = (np.diff(states, axis=0) % 6)[turned]
    assert stats.chisquare(np.bincount(moves)[1:]).pvalue > 0.001


def test_nothing_but_the_last_reward_depends_on_the_hidden_state():
    still, paid, _ = walked(REVERSAL, 8, 500, reversal_rate=0)
    turning, paid_otherwise, _ = walked(REVERSAL, 8, 500, reversal_rate=0.05)
    assert (still[..., :-2] == turning[..., :-2]).all() and (paid != paid_otherwise).any()


@pytest.mark.parametrize(
    ("env_id", "keywords"), [(REVERSAL, {"reversal_rate": 0.01}), (TURNOVER, QUICK_PULSES)]
)
def test_every_policy_meets_the_same_changes_and_a_saved_life_goes_on(env_id, keywords, tmp_path):
    walker, sitter = begun(env_id, **keywords), begun(env_id, **keywords)
    play(walker, WALK), play(sitter, 0 * WALK)
    ours, theirs = (one.batch.worlds for one in (walker, sitter))
    assert same(ours["params.worth"], theirs["params.worth"]) and ours["changes.count"] >= 3
    ecoenvs.save(walker, tmp_path / "life.npz")
    copies = ecoenvs.load(tmp_path / "life.npz"), copy.deepcopy(walker)
    expected = play(walker, WALK)
    assert all(same(play(one, WALK), expected) for one in copies)


@pytest.mark.parametrize(
    ("env_id", "control"), [(REVERSAL, {"reversal_rate": 0}), (TURNOVER, {"extinctions": 0})]
)
def test_in_a_stationary_control_nothing_changes(env_id, control):
    env = begun(env_id, **control, **QUICK_PULSES)
    before = env.batch.worlds["params.worth"].copy()
    play(env, WALK)
    assert same(env.batch.worlds["params.worth"], before) and (before > 0).sum() == 2


def test_each_drought_kills_two_species_everywhere_and_brings_two_never_seen():
    env, colours = begun(TURNOVER, **QUICK_PULSES), []
    params = env.batch.worlds["params"]
    for pulse in range(12):
        before = params["palette"][0].copy()
        while env.step(0)[-1]["changes"] == pulse:
            pass
        assert env.batch.worlds["t"][0] == 600 + 1000 * pulse
        (new,) = (params["palette"][0] != before).any(axis=1).nonzero()
        colours += map(tuple, params["palette"][0, new])
        assert len(new) == 2 and (np.sign(params["worth"][0, 2:]) == [1, 1, -1, -1]).all()
        for west in (-16, 5000):  # land that it has seen, and land that it has not
            growing = set(env.region(west, -16, 64, 64).items.flat)
            assert growing == {0, 2, 3, 4, 5} - set(new)
        play(env, [0] * 300)
        assert set(env.region(-16, -16, 64, 64).items.flat) == {0, 2, 3, 4, 5}
    assert len(set(colours)) == 24


def test_a_new_species_grows_where_its_habitat_says():
    plant = {"name": "herb", "intensity": -5, "turnover": {"elevation": (-1, 1)}}
    responses, slopes = [], []
    for seed in range(8):
        env = begun(TURNOVER, seed, items=[plant], extinctions=1, precipitation=0.2)
        land = env.region(0, 0, 256, 256)
        heights = land.elevation[~land.water]
        responses.append(env.batch.worlds["land.params.species"]["elevation"].item())
        slopes.append((land.elevation[land.has("herb")].mean() - heights.mean()) / heights.var())
    assert np.ptp(responses) > 0.8 and slopes == pytest.approx(responses, abs=0.25)


def test_the_flat_view_has_the_colours_of_the_pixels():
    flat, pixels = (begun(TURNOVER, observation=kind, **QUICK_PULSES) for kind in ("flat", "rgb"))
    plants = 0
    for action in WALK[:1500]:
        cells = flat.step(action)[0][: 4 * 81].reshape(9, 9, 4)
        painted, has_plant = pixels.step(action)[0]["view"][::4, ::4], cells[..., :3].any(axis=-1)
        assert (np.rint(255 * cells[has_plant, :3]) == painted[has_plant]).all()
        assert ((painted == flat.model.palette()[1]).all(axis=-1) == cells[..., 3]).all()
        plants += has_plant.sum()
    assert plants > 1500


@pytest.mark.parametrize(
    ("env_id", "keywords"), [(REVERSAL, {"reversal_rate": 0.001}), (TURNOVER, QUICK_PULSES)]
)
def test_the_reference_nearly_keeps_up_with_the_oracle_and_eating_anything_does_not(
    env_id, keywords
):
    def earned(policy):
        told = {"tells_worth": policy == "oracle", "max_episode_steps": 50_000}
        return ecoenvs.rollout(build_model(env_id, **keywords, **told), policy, 4)["return"].mean()

    oracle = earned("oracle")
    assert 0.85 * oracle < earned("reference") < oracle and abs(earned("fixed-diet")) < oracle / 5


@pytest.mark.parametrize(
    ("name", "food", "keywords"),
    [("Climate", "banana", {}), ("Commons", "berry", {"num_agents": 4})],
)
def test_drought_can_turn_a_plant_toxic_in_other_worlds(name, food, keywords):
    items = {food: {"rewards_by_state": [7, -7], "wilting": 0, "intensity": -3}}
    rows = ecoenvs.make_vec_agents(
        name, 4, items=items, hidden_state="drought", **QUICK_PULSES, **keywords
    )
    rows.reset(seed=0)
    rng = np.random.default_rng(0)
    rewards = np.array([rows.step(rng.integers(5, size=rows.num_envs))[1] for _ in range(1000)])
    assert 7 in rewards[:600] and -7 not in rewards[:600]
    assert -7 in rewards[600:] and 7 not in rewards[600:]


@pytest.mark.parametrize(
    ("name", "keywords", "message"),
    [
        ("Climate", {"reversal_rate": 0.1}, "no item has rewards_by_state"),
        ("Climate", {"extinctions": 2}, "no item has a turnover"),
        ("Climate", {"hidden_state": "drought"}, r"\[wet, dry\]"),
        (REVERSAL, {"items": {"red_berry": {"rewards_by_state": [1, 2]}}}, "same length"),
        (REVERSAL, {"items": {"red_berry": {"turnover": {}}}}, "not both"),
        (TURNOVER, {"extinctions": 5}, "only 4"),
        (TURNOVER, {"observation": "symbols"}, "tell food from poison"),
        ("JellyBean", {"items": {"onion": {"turnover": {}}}}, "laid = false"),
        ("JellyBeanCyclical", {"items": {"onion": {"rewards_by_state": [1, 2]}}}, "either"),
    ],
)
def test_bad_keywords_are_refused(name, keywords, message):
    with pytest.raises(ValueError, match=message):
        build_model(name, **keywords)


def test_the_oracle_says_what_it_needs():
    with pytest.raises(ValueError, match="tells_worth=True"):
        ecoenvs.policy(REVERSAL, "oracle")


def test_the_cyclical_id_is_the_shipped_config():
    shipped = build_model("JellyBean", **read_config("cyclical"))
    assert build_model("JellyBeanCyclical").keywords() == shipped.keywords()


def test_the_oracle_reads_the_worth_of_each_of_many_items():
    def earned(spare):
        never = {"edible": True, "reward": 0, "intensity": -30}
        items = [{"name": f"absent_{number}", **never} for number in range(spare)]
        items += build_model(REVERSAL).items
        model = build_model(REVERSAL, items=items, tells_worth=True, max_episode_steps=3000)
        return ecoenvs.rollout(model, "oracle", 8)["return"].mean()

    assert earned(12) == pytest.approx(earned(0), rel=0.15)
