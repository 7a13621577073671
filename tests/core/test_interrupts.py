"""After Ctrl-C at any instant, a threaded run is still the run that one thread would make."""

import random
import signal

import gymnasium as gym
import numpy as np
import pytest

import ecoenvs
from ecoenvs.core.jit.kernel import kernel
from ecoenvs.core.jit.lowering import read_afresh
from ecoenvs.core.run.threads import ThreadPool
from ecoenvs.core.state import State

pytestmark = pytest.mark.skipif(not hasattr(signal, "setitimer"), reason="needs an interval timer")
WORLDS = 96


@pytest.fixture
def interrupt():
    """Repeats a call until a KeyboardInterrupt, which up to two more may follow at once."""
    chance = random.Random(0)
    left = 0

    def press(number, frame):
        nonlocal left
        # Python ignores an interrupt in a finaliser, and `threading` may itself be upset by one.
        is_ours = frame.f_globals.get("__name__", "").startswith("ecoenvs")
        if left and is_ours and frame.f_code.co_name != "stop":
            left -= 1
            raise KeyboardInterrupt

    def interrupted(call, within):
        nonlocal left
        left = chance.randint(1, 3)
        signal.setitimer(signal.ITIMER_REAL, chance.uniform(1e-6, within), 5e-5)
        try:
            while left:
                call()
        except KeyboardInterrupt:
            return
        finally:
            left = 0
            signal.setitimer(signal.ITIMER_REAL, 0)
        pytest.fail("the interrupt was swallowed")

    before = signal.signal(signal.SIGALRM, press)
    yield interrupted
    signal.signal(signal.SIGALRM, before)


def test_a_reset_after_each_of_a_thousand_interrupted_steps_equals_one_threads(interrupt):
    def played(envs):
        observations = [envs.reset(seed=0)[0], *(envs.step(actions)[0] for _ in range(3))]
        return np.concatenate([gym.spaces.flatten(envs.observation_space, o) for o in observations])

    one, two = (gym.make_vec("ecoenvs/Climate-v0", WORLDS, threads=count) for count in (1, 2))
    actions = np.arange(WORLDS) % one.single_action_space.n
    expected = played(one)
    assert np.array_equal(played(two), expected)
    for _ in range(1000):
        interrupt(lambda: two.step(actions), within=1e-3)
        assert np.array_equal(played(two), expected)


@kernel
def count_slowly(tally, start, stop):
    for index in range(start, stop):
        for _ in range(500_000 * index):
            read_afresh(tally.counts, index)
        tally.counts[index] += 1
    return tally.counts[start]


@pytest.mark.parametrize("threads", [2, 3])
def test_no_share_is_left_unfinished_and_no_result_is_left_over(interrupt, threads):
    crew, tally = ThreadPool(threads, threads), State({"counts": np.zeros(threads, int)}, 1).row()
    work = crew.prepare(count_slowly, tally)
    crew.run(work, tally)
    for _ in range(100):
        interrupt(lambda: crew.run(work, tally), within=2e-3)
        tally.counts[:] = 0  # a thread that was still at work would add to these
        assert crew.run(work, tally) == 1 and (tally.counts == 1).all()


@pytest.mark.parametrize("call", ["rollout", "learn"])
def test_compiled_runs_give_the_same_result_after_an_interrupt(interrupt, call):
    env = gym.make("ecoenvs/HungryThirsty-v0", max_episode_steps=2_000)

    def returns(threads):
        if call == "rollout":
            return ecoenvs.rollout(env, "random", episodes=64, seed=0, threads=threads)["return"]
        return ecoenvs.learn(env, lives=16, steps=8_000, seed=0, threads=threads).reward_rate

    expected = returns(1)
    assert np.array_equal(returns(2), expected)
    for _ in range(20):
        interrupt(lambda: returns(2), within=2e-2)
        assert np.array_equal(returns(2), expected)
