"""Stored state of the small models, the animal worlds, World AL and the learners."""

import copy
import pickle
import re

import gymnasium as gym
import numpy as np
import pettingzoo
import pytest
from archives import rewrite

import ecoenvs
from ecoenvs.conformance.subject import play, same
from ecoenvs.envs.brood_parasite.nest import ROOM
from ecoenvs.learners.network.policy import Network
from ecoenvs.learners.switch import Switch

SOLITARY = [
    *("BirdForaging", "BirdForagingCues", "FixedInterval", "Autocatalytic", "BroodParasite"),
    *("HungryThirsty", "CombinationLock", "SeedBank", "Niches", "RobotGolf", "PiggyBank"),
]
SOCIAL = ["WorldAL", "BirdForagingWorld", "FeederWorld", "BroodParasiteWorld", "TravelersDilemma"]


def saved(tmp_path, name, steps=2):
    env = gym.make(f"ecoenvs/{name}-v0")
    env.reset(seed=0)
    play(env, [0] * steps)
    ecoenvs.save(env, tmp_path / "run.npz")
    return env, tmp_path / "run.npz"


def leaf(arrays, path):
    """An array of a file, or a field of its records: "sites:nest:count"."""
    for name in path.split(":"):
        arrays = arrays[name]
    return arrays


@pytest.mark.parametrize("name", SOLITARY + SOCIAL)
def test_an_env_can_be_copied_and_saved_before_its_first_reset(tmp_path, name):
    env = gym.make(f"ecoenvs/{name}-v0").unwrapped
    ecoenvs.save(env, tmp_path / "new.npz")
    twins = pickle.loads(pickle.dumps(env)), copy.deepcopy(env), ecoenvs.load(tmp_path / "new.npz")
    runs = [(one.reset(seed=1), play(one, [0, 1] * 10)) for one in (env, *twins)]
    assert all(same(run, runs[0]) for run in runs[1:])


@pytest.mark.parametrize("name", SOCIAL)
def test_a_many_agent_env_can_be_copied_before_its_first_reset(name):
    env = pettingzoo.make("parallel", f"ecoenvs/{name}-v0")
    assert same(copy.deepcopy(env).reset(seed=1), env.reset(seed=1))


@pytest.mark.parametrize(
    ("name", "path", "value", "message"),
    [
        ("HungryThirsty", "cell", 36, "'cell' holds 36"),
        ("BirdForaging", "reserves", 11, "'reserves' holds 11"),
        ("BirdForaging", "t", 19, "past the end"),
        ("BirdForagingCues", "belief", np.nan, "'belief' holds nan"),
        ("FixedInterval", "trial:start", 4, "in the future"),
        ("BroodParasite", "nest:count", 0, "no egg or chick"),
        ("BroodParasite", "nest:count", ROOM, "no room"),
        ("CombinationLock", "switch", 20, "the lock is open"),
        ("CombinationLock", "guesses_left", 0, "no guess is left"),
        ("SeedBank", "decided", 20, "every seed"),
        ("SeedBank", "germinated", 4, "more of its seeds"),
        ("Niches", "cue", 4, "'cue' holds 4"),
        ("RobotGolf", "ball", 288, "'ball' holds 288"),
        ("PiggyBank", "banked", 4, "'banked' holds 4"),
        ("TravelersDilemma", "claim", 1, "no action makes"),
        ("WorldAL", "cell", 0, "a body in it"),
        ("WorldAL", "cell", 555, "share a cell"),
        ("WorldAL", "present", False, "has no body"),
        ("WorldAL", "born_at", 9, "in the future"),
        ("WorldAL", "others.minds.heading", 4, "heading' holds 4"),
        ("BirdForagingWorld", "birds:fate", 9, "'birds.fate' holds 9"),
        ("BirdForagingWorld", "t", 950, "past the end"),
        ("FeederWorld", "feeders:x", 1, "own square"),
        ("FeederWorld", "others.minds.count", 13, "count' holds 13"),
        ("FeederWorld", "others.minds.known:misses", -1, "misses' holds -1"),
        ("BroodParasiteWorld", "females:site", 0, "nest site"),
        ("BroodParasiteWorld", "sites:nest:young:mother", 16, "mother' holds 16"),
        ("BroodParasiteWorld", "sites:nest:turn", ROOM, "not there"),
    ],
)
def test_a_state_that_no_episode_reaches_is_refused(tmp_path, name, path, value, message):
    _, file = saved(tmp_path, name)
    rewrite(file, lambda header, arrays: leaf(arrays, path).fill(value))
    with pytest.raises(ValueError, match=re.escape(message)):
        ecoenvs.load(file)


@pytest.mark.parametrize(
    ("name", "derived"),
    [
        ("WorldAL", ["occupant", "population", "carnivores", "plants"]),
        ("BirdForagingWorld", ["deaths"]),
        ("FeederWorld", ["others.minds.plans", "others.minds.size"]),
    ],
)
def test_derived_fields_stay_out_of_files_and_come_back(tmp_path, name, derived):
    env, file = saved(tmp_path, name, steps=700)
    with np.load(file) as arrays:
        assert not set(derived) & set(arrays)
    loaded = ecoenvs.load(file)
    for path in derived:
        assert np.array_equal(loaded.batch.worlds[path], env.unwrapped.batch.worlds[path])
    assert same(play(loaded, [1, 2, 3] * 100), play(env, [1, 2, 3] * 100))


@pytest.mark.parametrize("name", SOLITARY + SOCIAL)
@pytest.mark.parametrize("policy", ["reference", "random"])
def test_every_state_that_is_reached_can_be_restored(name, policy):
    env = gym.make(f"ecoenvs/{name}-v0").unwrapped
    player, spare = ecoenvs.policy(env, policy), copy.deepcopy(env)
    observation, _ = env.reset(seed=2)
    for step in range(1000):
        observation, _, terminated, truncated, _ = env.step(player(observation))
        if terminated or truncated or step % 37 == 0:
            stored = env.model.export(env.batch.worlds)
            env.model.restore(spare.batch.worlds, stored)
            assert same(env.model.export(spare.batch.worlds), stored)
        if terminated or truncated:
            observation, _ = env.reset()
            player.reset()


@pytest.mark.parametrize(
    ("name", "policy", "indices"),
    [
        ("PiggyBank", "q-learning", ["state", "action"]),
        ("PiggyBank", "pavlovian", ["state", "action"]),
        ("Niches", Switch(cue=0), ["phenotype"]),
        ("Niches", Network(), ["action", "now", "listed.indices", "activations.end_of_inputs"]),
        ("Niches", "reference", ["habit"]),
        ("FixedInterval", "learning-to-time", ["elapsed"]),
        ("BirdForagingCues", "reference", ["patch", "belief"]),
        ("BroodParasite", "odd-one-out", ["eggs_seen"]),
        ("CombinationLock", "reference", ["settings", "last"]),
        ("HungryThirsty", "reference", ["food", "water"]),
        ("WorldAL", "erl", ["action"]),
    ],
)
def test_a_stored_mind_is_held_to_its_ranges(name, policy, indices):
    from ecoenvs.core.storage.logical_state import Stored, logical_arrays

    env = gym.make(f"ecoenvs/{name}-v0")
    player, newborn = ecoenvs.policy(env, policy), ecoenvs.policy(env, policy)
    player(env.reset(seed=0)[0])
    arrays = logical_arrays(player.minds)
    Stored(arrays).fill(newborn.minds)
    assert same(logical_arrays(newborn.minds), arrays)
    for index in indices:
        with pytest.raises(ValueError, match=f"'{index}' holds 100000"):
            Stored(arrays | {index: np.full_like(arrays[index], 100_000)}).fill(newborn.minds)
