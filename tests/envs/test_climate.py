"""Climate-v0, as its page describes it."""

import copy

import gymnasium as gym
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import ecoenvs

ID = "ecoenvs/Climate-v0"
STEPS = {0: (0, 0), 1: (0, -1), 2: (1, 0), 3: (0, 1), 4: (-1, 0)}
GROUND, WATER, JELLY_BEAN, BANANA, TREE = range(5)


def test_moves_meals_and_views_agree_with_the_map():
    env = gym.make(ID, observation="symbols", precipitation=0.9)
    seen, info = env.reset(seed=0)
    forager, rng, met = ecoenvs.reference_policy(env), np.random.default_rng(0), set()
    for t in range(1, 3000):
        action = forager(seen) if rng.random() < 0.6 else rng.integers(5)
        dx, dy = STEPS[action]
        ahead, before = seen["view"][5 + dy, 5 + dx], info["position"]
        seen, reward, _, _, info = env.step(action)
        moved = tuple(info["position"] - before)
        assert moved in {TREE: [(0, 0)], WATER: [(0, 0), (dx, dy)]}.get(ahead, [(dx, dy)])
        assert reward == {JELLY_BEAN: 1, BANANA: 4}.get(ahead, 0)
        assert info["eaten"] == (ahead if reward else 0)
        assert seen["view"][5, 5] != TREE and (t % 50 == 0 or seen["view"][5, 5] <= WATER)
        met.add((ahead, moved != (0, 0)))
        if t % 7 == 0:
            land = env.unwrapped.region(*info["position"] - 5, 11, 11)
            assert np.array_equal(seen["view"], land.items + land.water)
            assert seen["body"][0] == pytest.approx(land.humidity[5, 5])
    assert {(TREE, False), (WATER, False), (WATER, True), (BANANA, True), (JELLY_BEAN, True)} <= met


@given(st.integers(1, 32), st.none() | st.integers(0, 70), st.integers(0, 100))
def test_any_view_on_any_land_shows_the_map(radius, extra, seed):
    size = None if extra is None else 2 * radius + 1 + extra
    env = gym.make(ID, observation="symbols", view_radius=radius, size=size, wading=1.0)
    env.reset(seed=seed)
    for action in np.repeat(np.random.default_rng(seed).integers(1, 5, 6), 25):
        seen, _, _, _, info = env.step(action)
        land = env.unwrapped.region(*info["position"] - radius, 2 * radius + 1, 2 * radius + 1)
        assert np.array_equal(seen["view"], land.items + land.water)


def test_the_four_observations_say_the_same_and_the_reference_reads_them_all():
    envs = {
        kind: gym.make(ID, observation=kind, phase=0.2)
        for kind in ("flat", "planes", "symbols", "rgb")
    }
    policies = {kind: ecoenvs.reference_policy(env) for kind, env in envs.items()}
    seen = {kind: env.reset(seed=1)[0] for kind, env in envs.items()}
    palette = np.array(envs["rgb"].unwrapped.model.palette())
    for _ in range(300):
        symbols, body = seen["symbols"]["view"], seen["symbols"]["body"]
        planes = symbols == np.arange(1, 5)[:, None, None]
        assert np.array_equal(seen["planes"]["view"], planes)
        assert np.array_equal(seen["flat"], np.concatenate([planes.ravel(), body]))
        assert np.array_equal(seen["rgb"]["view"], palette[symbols].repeat(4, 0).repeat(4, 1))
        (action,) = {policies[kind](seen[kind]) for kind in envs}
        seen = {kind: env.step(action)[0] for kind, env in envs.items()}


@pytest.mark.parametrize("phase", [None, 0, 0.2, 0.7])
def test_a_default_episode_has_a_whole_spell_of_each_kind(phase):
    env = gym.make(ID, phase=phase)
    regimes, truncated = [env.reset(seed=2)[1]["regime"]], False
    while not truncated:
        _, _, _, truncated, info = env.step(0)
        assert info["rain"] == (0.9 if info["regime"] else 0.2)
        regimes.append(info["regime"])
    spells = np.diff([0, *np.flatnonzero(np.diff(regimes)) + 1, len(regimes)])
    assert {3000, 5000} <= set(spells)
    if phase is not None:
        assert spells[0] == {0: 3000, 0.2: 1400, 0.7: 2400}[phase]


def test_phases_are_random_but_a_record_starts_at_its_start():
    assert gym.make_vec(ID, 400).reset(seed=0)[1]["regime"].mean() == pytest.approx(3 / 8, abs=0.07)
    assert set(gym.make_vec(ID, 20, precipitation=[0.3, 0.6, 0.9]).reset()[1]["rain"]) == {0.3}


@pytest.mark.parametrize(("limit", "ends_at"), [(20_000, 20_000), (-1, None)])
def test_gym_make_can_lengthen_or_remove_the_time_limit(limit, ends_at):
    env = gym.make(ID, max_episode_steps=limit)
    env.reset(seed=0)
    assert next((t for t in range(1, 20_100) if env.step(0)[3]), None) == ends_at


def test_rain_is_sensed_only_on_request():
    plain, sensing = (
        gym.make(ID, precipitation=0.4, senses_rain=on).reset(seed=0)[0] for on in (False, True)
    )
    assert np.array_equal(sensing, np.append(plain, np.float32(0.4)))


def test_a_flood_does_not_trap_the_forager():
    env = gym.make(ID, water_table=4, observation="symbols")
    assert (env.reset(seed=0)[0]["view"] == WATER).all()
    assert [env.step(2)[4]["position"][0] for _ in range(400)][-1] == pytest.approx(200, abs=40)


def test_a_copy_can_be_given_other_rain(tmp_path):
    env = gym.make(ID, precipitation=0.9)
    env.reset(seed=3)
    for _ in range(120):
        env.step(2)
    twin = copy.deepcopy(env)
    twin.unwrapped.set_precipitation(0.1)
    area = -64, -64, 128, 128
    assert np.array_equal(twin.unwrapped.region(*area).items, env.unwrapped.region(*area).items)
    ecoenvs.save(twin, tmp_path / "twin.npz")
    envs = env, twin, ecoenvs.load(tmp_path / "twin.npz")
    for _ in range(2000):
        assert [one.step(0)[4]["rain"] for one in envs] == [0.9, 0.1, 0.1]
    wet, dry, loaded = (one.unwrapped.region(*area).water for one in envs)
    assert dry.sum() < wet.sum() / 2
    assert np.array_equal(dry, loaded)


@pytest.mark.parametrize(("rain", "first"), [([0.1, 0.3, 0.6, 0.8], 0.6), (0.4, 0.4)])
def test_later_episodes_begin_at_their_phase_of_the_new_rain(rain, first):
    env = gym.make(ID, phase=0.5)
    env.reset(seed=0)
    env.unwrapped.set_precipitation(rain)
    assert env.reset()[1]["rain"] == first
    env.unwrapped.set_precipitation([0.1, 0.7])
    assert env.reset()[1]["rain"] == 0.7


def test_the_reference_earns_five_times_what_random_moves_do():
    reference, random = (
        ecoenvs.rollout(ID, name, 8)["return"].mean() for name in ("reference", "random")
    )
    assert reference > 5 * random > 0


def test_groves_pay_when_wet_and_shores_when_dry():
    def advantage(rain):
        env = gym.make(ID, precipitation=rain, max_episode_steps=3000)
        gains = (
            ecoenvs.rollout(env, "groves", 150)["return"]
            - ecoenvs.rollout(env, "shores", 150)["return"]
        )
        return gains.mean() / (gains.std() / np.sqrt(len(gains)))

    assert advantage(0.9) > 2
    assert advantage(0.2) < -2


def test_items_are_added_changed_and_removed_from_a_config(tmp_path):
    config = tmp_path / "mango.toml"
    config.write_text(
        "precipitation = 0.9\nview_radius = 2\n"
        "[items]\ntree = false\nbanana = {reward = 7}\nmango = {intensity = -3, reward = 2.5}\n"
    )
    env = gym.make(ID, config=config, view_radius=3)
    model = env.unwrapped.model
    assert model.legend()[2:] == ("jelly_bean", "banana", "mango")
    assert (model.view_radius, model.items[1].reward, model.items[1].wilting) == (3, 7, 0.4)
    env.reset(seed=0)
    assert 2.5 in [env.step(2)[1] for _ in range(300)]


@pytest.mark.parametrize(
    ("keywords", "message"),
    [
        ({"precipitaton": 0.4}, "did you mean precipitation"),
        ({"observation": "pixels"}, "'flat', 'planes', 'symbols', 'rgb', 'image' or 'directions'"),
        ({"view_radius": 0}, "view_radius = 0"),
        ({"size": 10}, "at least the view's 11"),
        ({"phase": 2}, "phase = 2"),
        ({"phase": 0.5, "precipitation": 0.4}, "no cycle"),
        ({"wading": 0}, "greater than 0"),
        ({"items": {"mango": {"near": {"palm": 1}}}}, "grows near"),
        ({"items": {"mango": {"colour": (250, 214, 50)}}}, "colour of its own"),
        ({"items": {"water": {}}}, "names of their own"),
        ({"items": {"tree": {"lifetime": 10**9}}}, "the most is"),
        ({"items": {"bananna": {"reward": 2}}}, "did you mean banana"),
        ({"items": {"tree": 3}}, "table of its properties"),
        ({"render_mode": None, "max_episode_steps": 0}, "max_episode_steps"),
    ],
)
def test_bad_parameters_are_named(keywords, message):
    with pytest.raises(ValueError, match=message):
        gym.make_vec(ID, 2, **keywords)


def test_what_cannot_fit_in_memory_is_refused():
    with pytest.raises(MemoryError, match="GB"):
        gym.make_vec(ID, 10**9)
    with pytest.raises(ValueError, match="width"):
        ecoenvs.World().region(0, 0, 10**6, 10**6)
