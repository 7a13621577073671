import gymnasium as gym
import pytest
from typer.testing import CliRunner

import ecoenvs
from ecoenvs.api.demography import Census
from ecoenvs.api.event_records import event_record
from ecoenvs.cli import app
from ecoenvs.learners.registry import LEARNERS

ID = "ecoenvs/Niches-v0"


@pytest.mark.parametrize("name", [*sorted(LEARNERS.keys() - {"brain"}), "random", "trusting"])
def test_a_name_works_in_every_call(name, tmp_path):
    env = gym.make(ID)
    player = ecoenvs.policy(env, name)
    assert player(env.reset(seed=0)[0]) in env.action_space
    assert ecoenvs.learn(env, name, 1, episodes=1).learner == player.policy
    assert (ecoenvs.rollout(env, name, 2) == ecoenvs.rollout(env, player, 2)).all()
    genes, life = {"env.reliability": {}}, {"policy": name}
    run = ecoenvs.evolve(env=ID, life=life, genes=genes, population=2, generations=1, threads=1)
    assert run.best.policy().policy == player.policy
    gif = tmp_path / "watched.gif"
    CliRunner().invoke(app, ["watch", ID, "--policy", name, "--steps", "2", "--gif", str(gif)])
    assert gif.read_bytes().startswith(b"GIF")


@pytest.mark.parametrize(
    "call",
    [
        lambda name: ecoenvs.rollout(ID, name),
        lambda name: ecoenvs.learn(ID, name),
        lambda name: Census("ecoenvs/RiftValley-v0", policy=name),
        lambda name: event_record("ecoenvs/FixedInterval-v0", name),
    ],
)
def test_an_unknown_name_is_answered_with_the_same_list(call):
    with pytest.raises(ValueError, match=r"use one of random, q-learning, network, ppo, .*, fixed"):
        call("nobody")
