"""What trainers ask for besides observations: action masks, and a compact global state."""

import copy
import warnings

import gymnasium as gym
import numpy as np
import pettingzoo
import pytest
from valleys import HECTIC, Stage

import ecoenvs
from ecoenvs.kit import STAY

VALLEY, COMMONS = "ecoenvs/RiftValley-v0", "ecoenvs/Commons-v0"
WOODED = {"items": {"tree": {"intensity": -2}}}
WOODED_VALLEY = HECTIC | {"items": HECTIC["items"] | WOODED["items"], "tool_uses": 1}
BESIDE = (4, 5), (5, 6), (6, 5), (5, 4)  # north, east, south and west, in a view


@pytest.mark.parametrize(
    ("name", "keywords", "ever_masked"),
    [
        ("Climate", WOODED, "north east south west"),
        ("Commons", {"num_agents": 64, "size": 32}, "north east south west"),
        ("FeederWorld", {}, "north east south west"),
        ("BirdForagingWorld", {}, "north east south west"),
        ("BroodParasiteWorld", {}, "north east south west"),
        ("RiftValley", WOODED_VALLEY | {"hunt_cost": 0}, "north east south west hunt craft"),
        ("RiftValley", HECTIC | {"calls": False, "game": False, "tools": False}, "call hunt craft"),
    ],
)
def test_a_masked_action_does_just_what_staying_does(name, keywords, ever_masked):
    trying, staying = (ecoenvs.make_vec_agents(name, 4, **keywords) for _ in range(2))
    trying.reset(seed=0), staying.reset(seed=0)
    rng, names, masked = np.random.default_rng(0), np.array(trying.model.actions), set()
    for _ in range(300):
        actions = rng.integers(len(names), size=trying.num_envs)
        allowed = trying.action_masks()[np.arange(len(actions)), actions]
        masked |= set(names[actions[~allowed]])
        _, rewards, *_, info = trying.step(actions)
        _, other_rewards, *_, other_info = staying.step(np.where(allowed, actions, STAY))
        assert np.array_equal(rewards, other_rewards)
        assert all(np.array_equal(info[key], other_info[key]) for key in info if key != "episode")
    assert masked >= set(ever_masked.split()) and "stay" not in masked


@pytest.mark.parametrize("night_sight", [0, 2])
def test_a_foragers_mask_follows_from_its_observation_alone(night_sight):
    keywords = WOODED_VALLEY | {"observation": "symbols", "night_sight": night_sight}
    rows = ecoenvs.make_vec_agents(VALLEY, 4, action_mask=True, **keywords)
    code = {name: number for number, name in enumerate(rows.model.symbols())}
    rows.reset(seed=0), rows.action_space.seed(0)
    met = []
    for _ in range(200):
        seen, *_, info = rows.step(rows.action_space.sample())
        view, body = seen["view"], dict(zip(rows.model.body_senses(), seen["body"].T, strict=True))
        here, blind = view[:, 5, 5], (body["daylight"] == 0) & (night_sight == 0)
        has = {name: (body[name] > 0) | (here == code[name]) for name in ("stone", "stick")}
        expected = np.ones_like(info["action_mask"])
        expected[:, 1:5] = np.transpose([view[:, y, x] != code["tree"] for y, x in BESIDE])
        expected[:, 5] = (view[:, 4:7, 4:7] == code["game"]).any(axis=(1, 2)) | blind
        expected[:, 6] = has["stone"] & has["stick"] & ((body["tool"] == 0) | (here == code["nut"]))
        assert np.array_equal(info["action_mask"][info["alive"]], expected[info["alive"]])
        assert info["action_mask"][~info["_id"]].all()
        met.append(expected[info["alive"], 1:7])
    assert np.ptp(np.concatenate(met), axis=0).all()


def test_a_forager_may_craft_with_a_stick_that_it_has_yet_to_pick_up():
    stage = Stage("0/")
    stage.worlds["sticks"][:] = stage.worlds["stones"][:] = 1
    stage.do("east").worlds["sticks"][:] = 0
    assert stage.env.action_masks()[0, stage.env.model.actions.index("craft")]
    assert stage.do("craft").info["made_tool"][0] == 1


def test_every_interface_gives_the_same_masks(tmp_path):
    keywords = {"num_agents": 64, "size": 32}
    rows = ecoenvs.make_vec_agents(COMMONS, **keywords)
    assert "action_mask" not in rows.reset(seed=5)[1]
    masks = rows.action_masks()
    assert masks.dtype == bool and not masks.all()
    assert np.array_equal(rows.call("action_masks"), masks)
    band = pettingzoo.make("parallel", COMMONS, action_mask="observation", **keywords)
    seen, infos = band.reset(seed=5)
    for source in (seen, infos):
        assert np.array_equal([one["action_mask"] for one in source.values()], masks)
    assert np.array_equal(list(band.action_masks().values()), masks)
    assert all(seen[agent] in band.observation_space(agent) for agent in band.agents)
    ecoenvs.save(band, tmp_path / "band.npz")
    actions = dict.fromkeys(band.agents, 1)
    twins = ecoenvs.load(tmp_path / "band.npz"), copy.deepcopy(band), band
    np.testing.assert_equal(*(stepped := [twin.step(actions) for twin in twins])[:2])
    np.testing.assert_equal(*stepped[1:])


def test_gymnasium_samples_by_the_mask_and_a_reset_brings_its_own():
    keywords = WOODED | {"max_episode_steps": 3, "action_mask": True}
    env = gym.make("ecoenvs/Climate-v0", **keywords)
    info = env.reset(seed=0)[1]
    assert env.get_wrapper_attr("action_masks")()[env.action_space.sample(info["action_mask"])]
    envs, plain = (
        gym.make_vec("ecoenvs/Climate-v0", 32, mode, **more, **keywords)
        for mode, more in (
            ("vector_entry_point", {"autoreset_mode": "SameStep"}),
            ("sync", {"vector_kwargs": {"autoreset_mode": "SameStep"}}),
        )
    )
    envs.reset(seed=0), plain.reset(seed=0)
    for _ in range(4):
        ours, theirs = (one.step(np.full(32, 2))[4]["action_mask"] for one in (envs, plain))
        assert np.array_equal(ours, theirs) and not ours.all()


def test_maskable_ppo_takes_no_masked_action():
    from sb3_contrib import MaskablePPO

    envs = ecoenvs.sb3.make_vec_env("ecoenvs/Climate-v0", 16, seed=0, **WOODED)
    agent = MaskablePPO("MlpPolicy", envs, n_steps=16, n_epochs=1, device="cpu", seed=0).learn(256)
    masks = agent.rollout_buffer.action_masks.reshape(-1, 5)
    assert not masks.all()
    assert masks[np.arange(256), agent.rollout_buffer.actions.ravel().astype(int)].all()
    given, predict = [], agent.policy.predict
    agent.policy.predict = lambda seen, action_masks: (
        given.append(action_masks) or predict(seen, action_masks=action_masks)
    )
    ecoenvs.rollout(envs.model.replace(max_episode_steps=10), agent, episodes=16)
    assert np.shape(given) == (10, 16, 5) and not np.all(given)


def test_pettingzoo_tests_pass_with_masks_and_the_compact_state():
    with warnings.catch_warnings(action="ignore"):  # it imports its own games in a deprecated way
        from pettingzoo.test import api_test, parallel_api_test, state_test

    keywords = {"action_mask": "observation", "state": "compact", "num_agents": 4, "max_cycles": 20}
    band, turns = (pettingzoo.make(kind, COMMONS, **keywords) for kind in ("parallel", "aec"))
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Observation")  # which any dict with a mask draws
        parallel_api_test(band, 30), api_test(turns, 30), state_test(turns, band, 30)


@pytest.mark.parametrize("keywords", [{"action_mask": "yes"}, {"state": "small"}])
def test_a_bad_option_is_named(keywords):
    with pytest.raises(ValueError, match=f"{next(iter(keywords))} is "):
        pettingzoo.make("parallel", COMMONS, **keywords)


def test_the_state_of_a_commons_is_that_of_its_whole_land():
    rain = {"kind": "seasons", "period": 400}
    rows = ecoenvs.make_vec_agents(COMMONS, 3, size=45, precipitation=rain, phase=0)
    rows.reset(seed=0), rows.action_space.seed(0)
    for _ in range(100):
        seen, *_, info = rows.step(rows.action_space.sample())
    assert rows.state() in rows.state_space
    for world in range(3):
        own = slice(16 * world, 16 * world + 16)
        land = rows.region(0, 0, 45, 45, index=world)
        free = np.ones((45, 45), bool)
        free[tuple(info["position"][own].T[::-1])] = False
        expected = {
            "time": 100 / 8000,
            "living forager": 1,
            "mean humidity": seen[own, -1].mean(),
            "rain": 0.9,
            "cycle sine": 1,
            "cycle cosine": 0.5,
            "share of water": (land.water & free).mean(),
            "share of berry": (land.has("berry") & free).mean(),
            "share of forager": 16 / 45**2,
        }
        assert rows.state_names == tuple(expected)
        assert np.allclose(rows.state()[own], list(expected.values()), atol=1e-6)


def test_the_state_of_a_valley_follows_the_living_whatever_they_observe():
    rows = ecoenvs.make_vec_agents(VALLEY, observation="symbols", nights=False, **HECTIC)
    band = pettingzoo.make("parallel", VALLEY, state="compact", nights=False, **HECTIC)
    assert band.state_space == pettingzoo.make("parallel", VALLEY, state="compact").state_space
    rows.reset(seed=0), band.reset(seed=0)
    for _ in range(40):
        seen, *_, info = rows.step(np.full(rows.num_envs, 2))
        band.step(dict.fromkeys(band.agents, 2))
        assert np.array_equal(rows.state()[0], band.state())
        state, alive = dict(zip(band.state_names, band.state(), strict=True)), info["alive"]
        assert state["living forager"] == pytest.approx(alive.mean())
        assert state["mean energy"] == pytest.approx(seen["body"][alive, 0].mean())
        for name in ("water", "game", "predator"):
            shown = seen["view"][alive] == rows.model.symbols().index(name)
            shown[:, 5, 5] = False  # where the land shows the forager itself
            assert state[f"share of {name}"] == pytest.approx(shown.mean())
