"""The training signal of the sparse worlds."""

import copy

import gymnasium as gym
import numpy as np
import pytest

import ecoenvs
from ecoenvs.conformance.subject import Subject, same
from ecoenvs.conformance.suite import checks
from ecoenvs.core.registry import build_model
from ecoenvs.envs.breeder import EJECT, JUDGING, SENSE_COUNT
from ecoenvs.envs.brood_parasite.nest import is_own

SPARSE = ["BirdForagingWorld", "BroodParasiteWorld", "FeederWorld", "RiftValley", "Megapode"]


def test_it_leaves_each_ids_time_limit_alone():
    assert [build_model(name).max_episode_steps for name in SPARSE] == [
        None,
        4000,
        4000,
        24000,
        1008,
    ]


@pytest.mark.parametrize("name", SPARSE)
def test_it_changes_nothing_but_the_reward_and_info_keeps_the_true_one(name):
    plain, shaped = (ecoenvs.make_vec_agents(name, shaping=shaping) for shaping in (False, True))
    assert same(plain.reset(seed=0)[0], shaped.reset(seed=0)[0])
    differences = 0
    for actions in np.random.default_rng(0).integers(5, size=(400, plain.num_envs)):
        seen, reward, *endings, _ = plain.step(actions)
        also_seen, signal, *same_endings, info = shaped.step(actions)
        assert same([seen, endings, reward], [also_seen, same_endings, info["true_reward"]])
        differences += np.count_nonzero(signal != reward)
    assert differences > 0


@pytest.mark.parametrize("name", ["BirdForagingWorld", "Megapode"])
def test_every_whole_life_gains_the_same_from_it(name):
    """So the best policy is still the best (Ng, Harada and Russell 1999)."""
    model = build_model(name, shaping=True, max_episode_steps=10**6)
    tables = [ecoenvs.rollout(model, policy, 5) for policy in ("random", "reference")]
    gains = np.concatenate([table["return"] - table["true_return"] for table in tables])
    assert np.ptp(gains) < 1e-9 < abs(gains[0])
    assert tables[1]["true_return"].mean() > tables[0]["true_return"].mean()


def test_it_does_not_tell_a_host_whose_egg_she_ejected():
    env = gym.make("ecoenvs/BroodParasiteWorld-v0", shaping=True, precipitation=0.8, vigilance=0)
    act, world = ecoenvs.policy(env, "accept-all"), env.unwrapped.batch.worlds.row()
    seen, _ = env.reset(seed=0)
    for _ in range(100_000):
        nest = world.sites[0].nest
        if seen[JUDGING - SENSE_COUNT] and not is_own(nest, nest.turn):
            break
        seen, _, _, truncated, _ = env.step(act(seen))
        seen = env.reset()[0] if truncated else seen
    twin = copy.deepcopy(env)
    twin.unwrapped.batch.worlds["sites"]["nest"]["young"]["mother"][0, 0, nest.turn] = 0
    foreign, own = env.step(EJECT), twin.step(EJECT)
    assert foreign[4]["foreign_ejected"] == own[4]["own_ejected"] == 1
    assert foreign[1] == own[1]


@pytest.mark.slow
@pytest.mark.parametrize("check", checks())
@pytest.mark.parametrize("name", ["RiftValley", "Megapode"])
def test_conformance_with_shaping(name, check):
    checks()[check](Subject(f"ecoenvs/{name}-v0", {"shaping": True}))
