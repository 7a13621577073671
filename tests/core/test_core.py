"""The driver, random numbers, threads and imports."""

import gc
import multiprocessing
import os
import pickle
import subprocess
import sys
import threading
import time
import tracemalloc

import gymnasium as gym
import numpy as np
import pettingzoo
import pytest
from scipy import stats
from toy import Gambler

import ecoenvs
from ecoenvs.core.jit.kernel import bind, kernel
from ecoenvs.core.jit.lowering import read_afresh
from ecoenvs.core.random import STREAM, mix, normal, start_stream, uniform
from ecoenvs.core.run.driver import fetch_any_ahead
from ecoenvs.core.run.threads import FINISHED, ThreadPool
from ecoenvs.core.state import State

ID = "toy/Gambler-v0"
ecoenvs.register(ID, Gambler)


def test_a_model_from_outside_the_package_conforms():
    assert "native_equals_sync" in ecoenvs.check(ID)


def test_conformance_catches_a_reset_that_leaves_state_behind():
    @kernel
    def forgetful_reset(world):
        world.purse = max(1, world.purse % world.params.goal)

    class Forgetful(Gambler):
        def rules(self):
            return super().rules()._replace(reset=forgetful_reset)

    ecoenvs.register("toy/Forgetful-v0", Forgetful)
    with pytest.raises(AssertionError):
        ecoenvs.check("toy/Forgetful-v0")


def test_the_gamblers_ruin_comes_out_as_theory_says():
    table = ecoenvs.rollout(gym.make(ID, luck=0.45), "random", episodes=40_000)
    odds = 0.55 / 0.45
    assert table["return"].mean() == pytest.approx((odds**3 - 1) / (odds**10 - 1), abs=0.006)


def test_a_python_function_rolls_out_like_steps_by_hand():
    env = gym.make(ID)
    for row in ecoenvs.rollout(env, lambda observation: 1, episodes=5, seed=3):
        env.reset(seed=int(row["seed"]))
        outcomes = [env.step(1) for _ in range(row["steps"])]
        assert outcomes[-1][1:3] == (row["return"], True)


def test_rollout_honours_a_time_limit_and_refuses_wrappers_that_change_the_task():
    env = gym.wrappers.RecordEpisodeStatistics(gym.wrappers.TimeLimit(gym.make(ID), 2))
    assert set(ecoenvs.rollout(env, "random")["steps"]) == {2}
    with pytest.raises(ValueError, match="cannot apply TransformReward"):
        ecoenvs.rollout(gym.wrappers.TransformReward(env, abs), "random")


def test_an_env_made_with_a_lambda_can_be_pickled():
    env = gym.make("ecoenvs/BirdForaging-v0", cost=lambda patch, reserves, day: 1 + day / 10)
    assert pickle.loads(pickle.dumps(env)).unwrapped.model == env.unwrapped.model


def test_a_bad_aec_action_is_refused_at_once_and_can_be_put_right():
    env = pettingzoo.make("aec", "ecoenvs/Commons-v0", num_agents=2)
    env.reset(seed=0)
    with pytest.raises(ValueError, match="9 is not an action"):
        env.step(9)
    env.step(1)
    env.step(1)
    assert env.unwrapped.batch.worlds["t"] == 1


def test_mix_is_splitmix64():
    # The first outputs for seed 1234567 of Vigna's reference implementation.
    expected = [6457827717110365317, 3203168211198807973, 9817491932198370423]
    assert [mix(np.uint64(1234567), count) for count in range(3)] == expected


@kernel
def draw(streams, uniforms, normals):
    start_stream(streams[0], 1)
    for i in range(len(uniforms)):
        uniforms[i], normals[i] = uniform(streams[0]), normal(streams[0])


def test_draws_have_their_distributions():
    uniforms, normals = np.empty((2, 50_000))
    draw(np.zeros(1, STREAM), uniforms, normals)
    assert stats.kstest(uniforms, "uniform").pvalue > 0.01
    assert stats.kstest(normals, "norm").pvalue > 0.01
    assert abs(np.corrcoef(uniforms[1:], uniforms[:-1])[0, 1]) < 0.02


def test_each_part_that_a_world_wants_is_fetched_once_before_its_step():
    @kernel
    def fetch(world):
        world.fetches += 1

    @kernel
    def fetch_part(world, part):
        world.parts += part == world.parts < world.wanted
        return part < world.wanted

    worlds = State({"fetches": 0, "parts": 0, "wanted": 0}, 200)
    worlds["wanted"][[3, 100, 101]] = 50, 30, 20
    fetch_ahead, reached = bind(fetch_any_ahead, fetch=fetch, fetch_part=fetch_part), (0, 0)
    for index in range(200):
        reached = fetch_ahead(worlds.row(), index, 200, reached)
    assert worlds["fetches"].tolist() == [0] * 2 + [1] * 198
    assert worlds["parts"][[3, 100, 101]].tolist() == [3, 30, 20]  # the first came too soon


def step_once(env, results):
    results.put(env.step(np.ones(4, int))[0].tolist())


@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
def test_a_threaded_env_works_after_a_fork():
    env = gym.make_vec(ID, 4, threads=2)
    env.reset(seed=0)
    context = multiprocessing.get_context("fork")
    results = context.Queue()
    context.Process(target=step_once, args=(env, results), daemon=True).start()
    assert results.get(timeout=30) == env.step(np.ones(4, int))[0].tolist()


@kernel
def add_to_each(tally, amount, start, stop):
    for index in range(start, stop):
        tally.counts[index] += amount
    if amount == start - stop:
        raise ValueError("too few")
    return 1 << start % 60


@pytest.mark.parametrize(("count", "threads", "pieces"), [(2, 2, 5), (1000, 2, 5), (37, 5, 1)])
def test_threads_do_each_world_once_awake_or_asleep(count, threads, pieces):
    pool, tally = ThreadPool(count, threads, pieces), State({"counts": np.zeros(count, int)}, 1)
    work = pool.prepare(add_to_each, tally.row(), 0)
    flags = pool.run(work, tally.row(), 1)
    assert flags >> count // threads % 60 & 1
    for amount in range(2, 2001):
        time.sleep(0.005) if amount % 100 == 0 else None
        assert pool.run(work, tally.row(), amount) == flags
        assert (tally["counts"] == amount * (amount + 1) // 2).all()


def test_an_error_in_any_thread_reaches_the_caller_and_is_not_kept():
    pool, tally = ThreadPool(3, 2), State({"counts": np.zeros(3, int)}, 1).row()
    work = pool.prepare(add_to_each, tally, 0)
    for failing_share in (1, 2) * 50:
        with pytest.raises(ValueError, match="too few"):
            pool.run(work, tally, -failing_share)
        assert pool.run(work, tally, 1) == 0b11
    with pytest.raises(TypeError, match="only rows and integers"):
        pool.prepare(add_to_each, tally, 0.5)
    with pytest.raises(TypeError, match="more than 16 words"):
        pool.prepare(add_to_each, *[tally] * 7, 0)


@kernel
def hold_first_share(gate, start, stop):
    while start == 0 and not read_afresh(gate.opened, 0):
        pass
    return 1 << start


def test_a_pool_that_is_stopped_from_another_thread_finishes_its_job():
    pool, gate = ThreadPool(2, 2), State({"opened": np.ones(1, int)}, 1).row()
    work, results = pool.prepare(hold_first_share, gate), []
    pool.run(work, gate)
    gate.opened[0] = False
    caller = threading.Thread(target=lambda: results.append(pool.run(work, gate)), daemon=True)
    caller.start()
    while caller.is_alive() and pool.table[-1, FINISHED] != 1:  # until the other share is done
        time.sleep(0.001)
    pool.stop()
    gate.opened[0] = True
    caller.join(10)
    assert results == [0b11]


def test_threads_end_with_their_env():
    before = set(threading.enumerate())
    env = gym.make_vec(ID, 4, threads=3)
    env.reset()
    workers = set(threading.enumerate()) - before
    del env
    gc.collect()
    for worker in workers:
        worker.join(10)
    assert len(workers) == 2 and not any(worker.is_alive() for worker in workers)


def test_memory_is_flat_over_thousands_of_resets():
    env = gym.make("ecoenvs/Climate-v0")
    env.reset(seed=0)
    tracemalloc.start()
    for _ in range(3000):
        env.reset()
        env.step(1)
    grown, _ = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert grown < 100_000


def python(code, **environment):
    return subprocess.check_output(
        [sys.executable, "-c", code], env=os.environ | environment, text=True
    )


def test_importing_loads_nothing_heavy():
    code = (
        "import ecoenvs, sys; print({'numba', 'torch', 'pygame', 'matplotlib'} & set(sys.modules))"
    )
    assert python(code) == "set()\n"


def test_every_id_gives_the_same_run_in_any_process():
    code = """
import hashlib, pickle, numpy as np, ecoenvs
from ecoenvs.envs import CATALOGUE
for name in CATALOGUE:
    env = ecoenvs.make_vec_agents(name, 2, max_episode_steps=300)
    run, rng = hashlib.sha256(pickle.dumps(env.reset(seed=5))), np.random.default_rng(0)
    for _ in range(400):
        actions = rng.integers(env.single_action_space.n, size=env.num_envs)
        run.update(pickle.dumps(env.step(actions)))
    print(run.hexdigest())
"""
    first, second = (python(code, PYTHONHASHSEED=seed).split() for seed in "12")
    twins = 1  # JellyBeanCyclical is JellyBean until its first swap
    assert first == second and len(set(first)) == len(first) - twins > 1


@pytest.mark.parametrize("seed", [-1, 1.5, "1", 2**64])
def test_a_bad_seed_is_refused(seed):
    with pytest.raises(ValueError, match="seed"):
        gym.make(ID).unwrapped.reset(seed=seed)


@pytest.mark.parametrize(
    "saved_as", [b"\xef\xbb\xbfluck = 0.25\r\n", b"luck=0.25", b"  luck = 0.25 # caf\xc3\xa9\n\n"]
)
def test_a_config_reads_the_same_however_it_was_saved(tmp_path, saved_as):
    (tmp_path / "a.toml").write_bytes(saved_as)
    assert gym.make(ID, config=tmp_path / "a.toml").unwrapped.model.luck == 0.25


@pytest.mark.parametrize(
    "saved_as", [b"luck = 0,25", "luck = 0.25".encode("utf-16"), b"luck: 0.25"]
)
def test_a_config_that_is_not_toml_is_named(tmp_path, saved_as):
    (tmp_path / "a.toml").write_bytes(saved_as)
    with pytest.raises(ValueError, match=r"a\.toml is not a TOML file in UTF-8"):
        gym.make(ID, config=tmp_path / "a.toml")
