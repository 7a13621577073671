"""What files hold of a grid world, and the edits to them that are refused or put right."""

import copy
import pickle

import gymnasium as gym
import numpy as np
import pytest

import ecoenvs
from ecoenvs.conformance.subject import play, same

NAMES = ("Climate", "Megapode", "Commons", "JellyBean", "RiftValley")


def running(name, steps=70, **keywords):
    env = gym.make(f"ecoenvs/{name}-v0", **keywords).unwrapped
    env.reset(seed=0)
    play(env, np.random.default_rng(0).integers(env.action_space.n, size=steps))
    return env


def edited(env, folder, change):
    ecoenvs.save(env, folder / "run.npz")
    with np.load(folder / "run.npz") as file:
        arrays = dict(file)
    change(arrays)
    np.savez(folder / "run.npz", **arrays)
    return ecoenvs.load(folder / "run.npz")


@pytest.mark.parametrize(
    ("name", "keywords", "derived"),
    [
        ("Climate", {"size": 50}, ("land.tick", "land.next_tick_at", "land.fault")),
        ("Commons", {}, ("padded_map", "ranked", "turn", "underfoot", "humidity")),
        ("Commons", {"size": 40}, ("others.minds.appeal",)),
        ("JellyBean", {"num_agents": 4, "climate": True}, ("last_x", "smelt.sums")),
        ("RiftValley", {"log_events": True}, ("cell_index", "expecting", "population", "daylight")),
    ],
)
def test_derived_state_is_left_out_and_rebuilt(name, keywords, derived):
    env = running(name, 175, **keywords)
    stored, twin = env.model.export(env.batch.worlds), copy.deepcopy(env)
    assert not stored.keys() & set(derived) and "shown" not in stored["land.plots"].dtype.names
    ours, theirs = (
        one.batch.worlds["land.plots"]["shown"][one.batch.worlds["land.patches"]["used"]]
        for one in (env, twin)
    )
    assert np.array_equal(ours, theirs)
    assert same(twin.batch.look(), env.batch.look()) and same(twin.batch.info, env.batch.info)
    actions = np.random.default_rng(1).integers(env.action_space.n, size=120)
    assert same(play(twin, actions), play(env, actions))


@pytest.mark.parametrize("name", NAMES)
@pytest.mark.parametrize("steps", [None, 3])
def test_a_world_is_copied_before_its_first_reset_and_after_its_end(name, steps, tmp_path):
    env = gym.make(f"ecoenvs/{name}-v0", max_episode_steps=3).unwrapped
    if steps:
        env.reset(seed=1)
        assert [env.step(0)[3] for _ in range(steps)][-1]
    for twin in (pickle.loads(pickle.dumps(env)), edited(env, tmp_path, len)):
        assert same(twin.reset(seed=0), env.reset(seed=0))
        assert same(twin.step(1), env.step(1))


def test_a_view_is_never_taken_from_land_that_the_file_lacks(tmp_path):
    env, outcomes = running("Climate", 0, observation="symbols", precipitation=0.9), set()
    for x in range(-40, 41):
        try:
            loaded = edited(env, tmp_path, lambda arrays, x=x: arrays["x"].fill(x))
        except ValueError as error:
            assert "land round" in str(error)
            continue
        region = env.region(x - 5, -5, 11, 11)
        assert np.array_equal(loaded.batch.look()["view"][0], region.items + region.water)
        outcomes.add(x)
    assert outcomes == set(range(-27, 27))


def share_a_cell(arrays):
    for axis in "xy":
        arrays[axis][0, 1] = arrays[axis][0, 0]


def swap_patches(arrays):
    arrays["land.patches"] = arrays["land.patches"][::-1]


@pytest.mark.parametrize(
    ("name", "keywords", "change", "message"),
    [
        ("Climate", {}, lambda arrays: arrays["land.patches"]["x"].fill(0), "one place"),
        ("Climate", {}, lambda arrays: arrays["land.patches"]["tick"].fill(10**9), "tick"),
        ("Climate", {}, lambda arrays: arrays["land.clock"].fill(2**63 - 1), "clock"),
        ("Commons", {"size": 64}, swap_patches, "torus"),
        ("Commons", {}, share_a_cell, "share a cell"),
        ("Commons", {}, lambda arrays: arrays["move"].fill(5), "move"),
        ("Commons", {}, lambda arrays: arrays["symbol"].fill(2), "symbol of an item"),
        ("Commons", {}, lambda arrays: arrays["symbol"].fill(0), "no body"),
        ("Commons", {}, lambda arrays: arrays["others.minds.heading"].fill(5), "heading"),
        ("RiftValley", {}, lambda arrays: arrays["tag"].fill(3), "symbol of another"),
        ("RiftValley", {}, lambda arrays: arrays["heading"].fill(-1), "heading"),
        ("RiftValley", {}, lambda arrays: arrays["logged"].fill(1), "log of births"),
    ],
)
def test_fields_that_disagree_are_refused(name, keywords, change, message, tmp_path):
    with pytest.raises(ValueError, match=message):
        edited(running(name, **keywords), tmp_path, change)


def test_a_pickled_land_keeps_what_it_follows():
    world = ecoenvs.World(seed=0, items={"acorn": {"laid": True}})
    world.follow(0, 0, 40, 40)
    world.advance(520)
    twin = pickle.loads(pickle.dumps(world))
    for one in (world, twin):
        one.advance(130)
    assert twin.t == 650
    assert same(vars(twin.region(0, 0, 40, 40)), vars(world.region(0, 0, 40, 40)))
