"""What RLlib and TorchRL need of us, checked without either."""

import subprocess
import sys

import cloudpickle
import gymnasium as gym
import numpy as np
import pettingzoo
import pytest
from gymnasium.wrappers.vector import DictInfoToList

import ecoenvs

BIRD = "ecoenvs/BirdForaging-v0"


def in_a_fresh_process(function):
    """What `function` returns in a worker that has imported nothing of ours, as Ray's have not."""
    program = "import pickle, sys; print(pickle.load(sys.stdin.buffer)())"
    sent = cloudpickle.dumps(function)
    done = subprocess.run([sys.executable, "-c", program], input=sent, capture_output=True)
    assert done.returncode == 0, done.stderr.decode()
    return done.stdout.decode().strip()


def test_a_worker_finds_the_native_vector_env_by_its_prefixed_id():
    def make():
        return type(gym.make_vec(f"ecoenvs:{BIRD}", 3, "vector_entry_point")).__module__

    assert in_a_fresh_process(make) == "ecoenvs.api.adapters.vector"


def test_a_worker_can_make_a_parallel_env():
    def make():
        return ecoenvs.parallel_env("Commons-v0", num_agents=2).possible_agents

    assert in_a_fresh_process(make) == "['forager_0', 'forager_1']"


def test_parallel_env_suggests_the_id_that_was_meant():
    with pytest.raises(ValueError, match="Did you mean ecoenvs/Commons-v0"):
        ecoenvs.parallel_env("Comons-v0")


def test_frameskip_is_refused_in_the_words_that_torchrl_waits_for():
    with pytest.raises(TypeError, match="unexpected keyword argument 'frameskip'"):
        gym.make(BIRD, frameskip=1)


def test_a_trainer_that_needs_possible_agents_is_pointed_to_the_roster():
    env = pettingzoo.make("parallel", "ecoenvs/WorldAL-v0")
    with pytest.raises(AttributeError, match="roster=True"):
        _ = env.possible_agents


def test_a_roster_begins_with_every_agent_and_infos_of_numbers():
    """RLlib takes its spaces from the agents at reset, and TorchRL makes tensors of their infos."""
    env = ecoenvs.parallel_env("WorldAL-v0", roster=True)
    observations, infos = env.reset(seed=0)
    assert list(observations) == list(infos) == env.agents == env.possible_agents
    assert not all(info["alive"] for info in infos.values())
    kinds = {np.asarray(value).dtype.kind for info in infos.values() for value in info.values()}
    assert kinds <= set("biuf")


def test_vector_infos_split_into_the_list_that_rllib_reads():
    envs = DictInfoToList(gym.make_vec(BIRD, 3))
    assert envs.reset(seed=5)[1] == [gym.make(BIRD).reset(seed=5 + i)[1] for i in range(3)]
