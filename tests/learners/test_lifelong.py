"""The learners for one unbroken life, against the same algorithms written in torch."""

import gymnasium as gym
import numpy as np
import pytest
import torch

import ecoenvs
from ecoenvs.conformance.subject import play, same
from ecoenvs.core.registry import build_model
from ecoenvs.learners.network.layers import Weights
from ecoenvs.training.torch_module import TorchNetwork

BIRD = "ecoenvs/BirdForaging-v0"
LEARNERS = "ppo", "ppo-memory", "ppo-l2-init", "streaming"


def newborn(name, **parameters):
    """A player whose outputs are not all zero, and the same network in torch."""
    learner = ecoenvs.policy(BIRD, name, **parameters).policy
    rng, shapes = np.random.default_rng(0), learner.shapes(build_model(BIRD))
    weights = {name: rng.normal(0, 0.3, shape).astype(np.float32) for name, shape in shapes.items()}
    return ecoenvs.policy(BIRD, name, weights=weights, **parameters), TorchNetwork(weights)


def made_up_life(player, steps):
    """Observations, actions and rewards. It acts once more, which is when PPO learns."""
    rng = np.random.default_rng(1)
    seen = rng.random((steps + 1, *player.space.shape), np.float32)
    rewards, actions = rng.normal(size=steps), []
    for step in range(steps):
        actions.append(player(seen[step]))
        player.learn(rewards[step], seen[step + 1], False)
    player(seen[-1])
    return torch.tensor(seen), torch.tensor(actions), torch.tensor(rewards, dtype=torch.float32)


def forward(network, seen, memory):
    logits, values = [], []
    for one in seen:
        logit, value, memory = network(one[None], memory)
        logits.append(logit), values.append(value)
    return torch.distributions.Categorical(logits=torch.cat(logits)[:-1]), torch.cat(values)


def assert_same_weights(player, network):
    for name in Weights._fields:
        expected = network.weights[name].detach().numpy()
        np.testing.assert_allclose(player.mind[name], expected, atol=3e-4, err_msg=name)


@pytest.mark.parametrize("name", LEARNERS[:3])
def test_ppo_takes_torchs_steps(name):
    l2_init = 0.5 * (name == "ppo-l2-init")
    player, network = newborn(name, n_steps=16, n_epochs=3, l2_init=l2_init, learning_rate=0.02)
    seen, actions, rewards = made_up_life(player, 16)
    settings, first = player.policy, [one.detach().clone() for one in network.parameters()]
    memory = torch.zeros(1, len(player.mind.cells)) if settings.recurrent else None
    with torch.no_grad():
        old, values = forward(network, seen, memory)
        returns = torch.zeros(17)
        for step in range(16):
            returns[step + 1] = settings.gamma * returns[step] + rewards[step]
        surprises = rewards / returns[1:].square().mean().sqrt() + settings.gamma * values[1:]
        advantages = surprises - values[:-1]
        for step in range(14, -1, -1):
            advantages[step] += settings.gamma * settings.gae_lambda * advantages[step + 1]
        targets = values[:-1] + advantages
        advantages = (advantages - advantages.mean()) / (advantages.std(correction=0) + 1e-4)
    adam = torch.optim.Adam(network.parameters(), 0.02)
    for _ in range(3):
        policy, values = forward(network, seen, memory)
        ratio = (policy.log_prob(actions) - old.log_prob(actions)).exp()
        gain = torch.min(ratio * advantages, ratio.clamp(0.8, 1.2) * advantages)
        loss = 0.5 * (values[:-1] - targets) ** 2 - gain - settings.ent_coef * policy.entropy()
        pairs = zip(network.parameters(), first, strict=True)
        adam.zero_grad()
        (loss.mean() + l2_init * sum((now - then).square().sum() for now, then in pairs)).backward()
        torch.nn.utils.clip_grad_norm_(network.parameters(), 0.5)
        adam.step()
    assert_same_weights(player, network)


def test_the_streaming_learner_follows_its_equations():
    player, network = newborn("streaming", layers=2, caution=2.0)
    seen, actions, rewards = made_up_life(player, 1)
    settings, weights = player.policy, [one for one in network.parameters() if one.numel()]
    policy, values = forward(network, seen, None)
    td_error = (rewards[0] + settings.discount * values[1] - values[0]).item()
    bonus = settings.ent_coef * np.sign(td_error) * policy.entropy()
    traces = torch.autograd.grad(values[0] + (policy.log_prob(actions) + bonus)[0], weights)
    step = 1 / (2 * max(abs(td_error), 1) * sum(trace.abs().sum() for trace in traces))
    with torch.no_grad():
        for weight, trace in zip(weights, traces, strict=True):
            weight += step * td_error * trace
    assert_same_weights(player, network)
    kept = settings.discount * settings.trace_decay * traces[0]
    name = next(name for name, one in network.weights.items() if one is weights[0])
    np.testing.assert_allclose(player.mind.traces[name], kept, atol=1e-5)


@pytest.mark.parametrize("name", LEARNERS)
def test_each_learns_a_stationary_task_and_a_frozen_copy_is_its_twin_until_then(name):
    model = build_model("ClimateReversal", reversal_rate=0)
    ages = [64, 50_000, 150_000]
    learner, frozen = (
        ecoenvs.learn(model, name, 2, steps=ages, **more) for more in ({}, {"frozen_at": 50_000})
    )
    assert learner.reward_rate[:, -1].min() > 0.08  # the oracle earns 0.22
    assert same(learner.reward_rate[:, :2], frozen.reward_rate[:, :2])
    young = ecoenvs.learn(model, name, 2, steps=50_001, frozen_at=50_000)
    assert same(young.minds[0]["input_weights"], frozen.minds[0]["input_weights"])
    assert not same(young.minds[0]["input_weights"], learner.minds[0]["input_weights"])


def test_ppo_learns_across_episodes_that_terminate():
    settings = {"gamma": 1.0, "n_steps": 512, "batch_size": 256, "learning_rate": 0.001}
    result = ecoenvs.learn(BIRD, "ppo", 2, steps=400_000, **settings)
    assert (
        result.returns[:, -10:].mean() > ecoenvs.solve(BIRD).evaluate("random").start_value + 0.05
    )


def test_ppo_learns_across_episodes_that_are_truncated():
    assert (ecoenvs.learn("PiggyBank", "ppo", 2, steps=400_000).returns[:, -1] == 25).all()


def test_a_learner_among_the_others_is_saved_in_mid_rollout(tmp_path):
    env = gym.make("ecoenvs/TravelersDilemma-v0", others="ppo", max_episode_steps=500).unwrapped
    env.reset(seed=0)
    play(env, [50] * 100)
    ecoenvs.save(env, tmp_path / "run.npz")
    assert same(
        play(loaded := ecoenvs.load(tmp_path / "run.npz"), [50] * 300), play(env, [50] * 300)
    )
    assert loaded.batch.worlds["others.minds.optimiser.steps"].max() == 6
