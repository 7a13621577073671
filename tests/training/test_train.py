"""`train`, its agents and its folder."""

import copy
import pickle
import shutil
import subprocess
import sys
import time
from pathlib import Path

import gymnasium as gym
import numpy as np
import pytest
import torch
from archives import rewrite

import ecoenvs
from ecoenvs import kit
from ecoenvs.training.trainer import Diverged

STORED = Path(__file__).parents[1] / "stored"
SMALL = {"hidden": 16, "layers": 1, "threads": 1}


@kit.kernel
def reset(world):
    world.cue = kit.integer(world.rng, 2)
    for agent in range(2):
        world.species[agent] = agent


@kit.kernel
def step(world):
    """At the end, one agent is paid to repeat the first cue, and the other to deny it."""
    for agent in range(2):
        if world.t == world.params.delay:
            is_right = world.action[agent] == world.cue ^ agent
            world.reward[agent], world.terminated[agent] = is_right * world.params.prize, True
        if world.seed % 2 and world.episodes > world.params.sane_episodes:
            world.reward[agent] = np.nan


@kit.kernel
def observe(world, agent, out):
    out.cue[0] = (1 + world.cue) * (world.t == 0)
    out.clock[0] = world.t * world.params.tick


class Recall(kit.Population):
    actions = ("zero", "one")
    delay: int = 0
    prize: float = 1.0
    tick: float = 100.0
    sane_episodes: int = 10**9

    def agent_slots(self):
        return 2

    def species(self):
        return ("echo", "contrary")

    def founder_species(self):
        return [0, 1]

    def state(self):
        return {"cue": 0}

    def observation_space(self):
        return kit.Dict({"cue": kit.Discrete(3), "clock": kit.Box(0, np.inf, (1,))})

    def rules(self):
        return kit.Rules(reset, step, observe)


ecoenvs.register("Recall-v0", Recall)


def score(agent, episodes=1000):
    return ecoenvs.rollout(agent.model, agent, episodes, threads=1)["return"].mean()


@pytest.mark.parametrize(("sharing", "best"), [("all", 0.5), ("species", 1), ("slot", 1)])
def test_agents_can_differ_only_if_their_weights_do(sharing, best):
    agent = ecoenvs.train("Recall-v0", steps=200_000, sharing=sharing, learning_rate=0.01, **SMALL)
    assert score(agent) == pytest.approx(best, abs=0.04)


@pytest.mark.parametrize(("memory", "best"), [(False, 0.5), (True, 1)])
def test_a_cue_is_recalled_only_with_memory(memory, best):
    settings = {"memory": memory, "sharing": "slot", "learning_rate": 0.01, **SMALL}
    agent = ecoenvs.train("Recall-v0", parameters={"delay": 4}, steps=600_000, **settings)
    assert score(agent) == pytest.approx(best, abs=0.05)


def test_the_size_of_rewards_does_not_matter():
    runs = [ecoenvs.train(Recall(prize=prize), steps=30_000, **SMALL) for prize in (1, 4096)]
    np.testing.assert_equal(runs[0].policy.weights, runs[1].policy.weights)


@pytest.mark.slow
def test_it_nearly_solves_the_bird():
    agent = ecoenvs.train("BirdForaging", steps=40_000_000, threads=1)
    best = ecoenvs.solve("BirdForaging")
    assert best.regret(agent.chances) < 0.01 < 0.3 < best.regret("random")
    assert agent.curve["return"][-20:].mean() == pytest.approx(best.start_value, abs=0.02)


@pytest.mark.slow
def test_feedback_lets_it_beat_any_reader_of_cues():
    """Memory of the cues alone earns about 176, and the script, which uses rewards, 185.6."""
    agent = ecoenvs.train("Niches", steps=3_000_000, threads=1)
    assert score(agent) > 0.97 * 185.6
    envs, total = gym.make_vec("ecoenvs/Niches-v0", 200), 0
    observations, _ = envs.reset(seed=0)
    for _ in range(200):
        observations, rewards, terminated, _, _ = envs.step(agent(observations))
        agent.learn(rewards, observations, terminated)
        total += rewards.mean()
    assert total > 0.97 * 185.6


@pytest.mark.slow
@pytest.mark.parametrize("observation", ["flat", "planes", "symbols"])
def test_each_kind_of_view_gives_the_same_inputs(observation):
    flat, other = (
        gym.make("ecoenvs/Climate-v0", observation=kind) for kind in ("flat", observation)
    )
    player = ecoenvs.policy(other, "network")
    player(other.reset(seed=3)[0])
    count, inputs = player.mind.activations.end_of_inputs[0], np.zeros(489, np.float32)
    inputs[player.mind.listed.indices[:count]] = player.mind.listed.values[:count]
    np.testing.assert_array_equal(inputs, flat.reset(seed=3)[0])


@pytest.fixture(scope="module")
def bird():
    return ecoenvs.train("BirdForaging", steps=100_000, memory=True, hidden=16, threads=1)


def test_one_observation_a_batch_and_torch_give_the_same_chances(bird):
    lives = np.random.default_rng(0).random((4, 3, 2), np.float32)
    module, memory = bird.to_torch(), None
    bird.reset()
    for observations in lives:
        logits, _, memory = module(torch.tensor(observations), memory)
        expected = logits.softmax(-1).detach().numpy()
        np.testing.assert_allclose(bird.chances(observations), expected, atol=1e-5)
        np.testing.assert_allclose(bird.chances(observations[1]), expected[1], atol=1e-5)
    bird.reset(rows=[2])
    fresh = module(torch.tensor(lives[0]))[0].softmax(-1).detach().numpy()
    is_fresh = np.isclose(bird.chances(lives[0]), fresh, atol=1e-6).all(axis=1)
    assert is_fresh.tolist() == [False, False, True]


def test_actions_are_drawn_by_their_chances(bird):
    bird.reset(seed=0)
    observations = np.full((20_000, 2), 0.5, np.float32)
    shares = np.bincount(bird(observations), minlength=3) / len(observations)
    bird.reset()
    assert shares == pytest.approx(bird.chances(observations[0]), abs=0.015)
    with pytest.raises(ValueError, match="finite observations"):
        bird(observations * np.nan)


def test_copies_and_files_act_as_the_agent_does(bird, tmp_path):
    bird.save(tmp_path / "bird.npz")
    twins = (
        copy.deepcopy(bird),
        pickle.loads(pickle.dumps(bird)),
        ecoenvs.load_agent(tmp_path / "bird.npz"),
    )
    expected = ecoenvs.rollout("BirdForaging", bird)
    for twin in (*twins, bird.network()):
        np.testing.assert_array_equal(ecoenvs.rollout("BirdForaging", twin), expected)
    assert twins[2].training == bird.training and twins[2].curve.tobytes() == bird.curve.tobytes()


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda header, arrays: arrays.update(input_weights=np.zeros((1, 1, 16))), "has shape"),
        (lambda header, arrays: arrays["output_bias"].fill(np.nan), "finite"),
        (lambda header, arrays: arrays.pop("deep_bias"), "weights are the arrays"),
        (lambda header, arrays: header.update(id="os:system"), "No environment"),
    ],
)
def test_an_edited_agent_is_refused(bird, tmp_path, change, message):
    bird.save(tmp_path / "bird.npz")
    rewrite(tmp_path / "bird.npz", change)
    with pytest.raises(ValueError, match=message):
        ecoenvs.load_agent(tmp_path / "bird.npz")


def test_a_seed_decides_the_weights():
    runs = [
        ecoenvs.train("Recall-v0", steps=30_000, seed=seed, hidden=16, threads=2)
        for seed in (0, 0, 1)
    ]
    first, again, other = (run.policy.weights["input_weights"] for run in runs)
    assert (first == again).all() and (first != other).all()


@pytest.mark.slow
@pytest.mark.parametrize(
    ("env_id", "steps"), [("Niches", 3_000_000), ("RiftValley", 600_000), ("Megapode", 1_000_000)]
)
def test_a_killed_run_resumes_to_the_same_weights(tmp_path, env_id, steps):
    """It is resumed on another number of threads, too."""
    settings = {"steps": steps, "memory": True, "hidden": 16}
    whole = ecoenvs.train(env_id, threads=2, **settings)
    program = f"""
import ecoenvs, ecoenvs.training.loop
ecoenvs.training.loop.CHECKPOINT_SECONDS = 0
ecoenvs.train({env_id!r}, threads=2, out={str(tmp_path)!r}, **{settings})
"""
    with subprocess.Popen([sys.executable, "-c", program]) as process:
        while len(list(tmp_path.glob("checkpoints/*.npz"))) < 3 and process.poll() is None:
            time.sleep(0.01)
        process.kill()
    assert 0 < ecoenvs.load_agent(tmp_path / "agent.npz").curve["steps"][-1] < steps
    resumed = ecoenvs.train(env_id, threads=1, out=tmp_path, **settings)
    np.testing.assert_equal(resumed.policy.weights, whole.policy.weights)


def test_a_folder_keeps_its_run(tmp_path):
    first = ecoenvs.train("Recall-v0", steps=20_000, out=tmp_path, **SMALL)
    again = ecoenvs.train("Recall-v0", steps=20_000, out=tmp_path, **SMALL)
    np.testing.assert_equal(first.policy.weights, again.policy.weights)
    for changes, message in (({"steps": 10_000}, "already has"), ({"seed": 1}, "seed was 0")):
        with pytest.raises(ValueError, match=message):
            ecoenvs.train("Recall-v0", **{"steps": 20_000, **changes}, out=tmp_path, **SMALL)
    longer = ecoenvs.train("Recall-v0", steps=40_000, out=tmp_path, **SMALL)
    assert longer.curve[: len(first.curve)].tobytes() == first.curve.tobytes()
    table = np.genfromtxt(tmp_path / "curve.csv", delimiter=",", names=True)
    assert table["steps"].tolist() == longer.curve["steps"].tolist()


def test_a_folder_of_other_work_is_refused(tmp_path):
    (tmp_path / "curve.csv").write_text("mine")
    with pytest.raises(ValueError, match=r"curve\.csv"):
        ecoenvs.train("Recall-v0", steps=1, out=tmp_path, **SMALL)


def test_a_nan_loss_is_explained_and_the_last_good_weights_survive(tmp_path):
    settings = {"parameters": {"sane_episodes": 800}, "sharing": "slot", "learning_rate": 0.01}
    with pytest.raises(Diverged, match="a reward was") as caught:
        ecoenvs.train("Recall-v0", steps=10**7, out=tmp_path, **settings, **SMALL)
    for agent in (caught.value.agent, ecoenvs.load_agent(tmp_path / "agent.npz")):
        assert score(agent) > 0.9


def test_weights_that_overflow_are_explained():
    with pytest.raises(Diverged, match="learning_rate") as caught:
        ecoenvs.train("Recall-v0", steps=10**6, learning_rate=1e38, **SMALL)
    assert 0.4 < score(caught.value.agent) < 0.6


class Unreadable(Recall):
    def observation_space(self):
        return gym.spaces.MultiBinary(3)


@pytest.mark.parametrize(
    ("env", "keywords", "error", "message"),
    [
        (Unreadable(), {}, ValueError, "a network takes a Box"),
        (Recall(tick=1e300, delay=2), {}, ValueError, "of an observation is not finite"),
        (
            "Climate",
            {"parameters": {"view_radius": 32}, "hidden": 4096, "rows": 10**7},
            MemoryError,
            "GB",
        ),
        ("Commons", {"hidden": 4096, "layers": 16, "sharing": "slot"}, MemoryError, "weights"),
        ("Niches", {"lerning_rate": 1}, ValueError, "did you mean learning_rate"),
        ("Niches", {"steps": 1, "seconds": 1}, ValueError, "not both"),
        ("Niches", {"curriculum": {"niches": 2}}, ValueError, "curriculum"),
        ("Climate", {"curriculum": {"water_table": -1}}, ValueError, "curriculum"),
    ],
)
def test_what_cannot_be_trained_is_refused(env, keywords, error, message):
    with pytest.raises(error, match=message):
        ecoenvs.train(env, **keywords)


@pytest.mark.slow
def test_training_needs_no_torch():
    program = "import ecoenvs, sys; ecoenvs.train('Niches', steps=1); print('torch' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", program], text=True) == "False\n"


def test_a_stored_run_opens_and_goes_on(tmp_path):
    shutil.copytree(STORED / "training-1", tmp_path, dirs_exist_ok=True)
    stored = ecoenvs.load_agent(tmp_path / "agent.npz")
    assert score(stored) > 160  # reading the cue alone earns 140
    settings = {
        name: stored.training[name] for name in stored.training.keys() - {"steps", "threads"}
    }
    longer = ecoenvs.train(
        "Niches", steps=stored.training["steps"] + 5000, out=tmp_path, **settings
    )
    assert longer.curve[: len(stored.curve)].tobytes() == stored.curve.tobytes()
    assert score(longer) > 160


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "steps"),
    [
        ("Climate", 2000),
        ("ClimateReversal", 2000),
        ("JellyBean", 2000),
        ("RiftValley", 2000),
        ("FeederWorld", 500),
        ("BroodParasiteWorld", 2000),
        ("BirdForagingWorld", -1),
        ("Megapode", 1008),
    ],
)
def test_pretrained_agents_are_far_better_than_random(name, steps):
    model = ecoenvs.pretrained(name).model.replace(max_episode_steps=steps)
    agent, random, script = (
        ecoenvs.rollout(model, policy, 8)["return"].mean()
        for policy in (ecoenvs.pretrained(name), "random", "reference")
    )
    assert agent - random > 0.4 * (script - random) > 0
