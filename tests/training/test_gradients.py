"""The trainer's arithmetic, against torch's autograd and optimiser, and Stable-Baselines3's GAE."""

import numpy as np
import pytest
import torch
from gymnasium import spaces
from stable_baselines3.common.buffers import RolloutBuffer

from ecoenvs.core.registry import build_model
from ecoenvs.learners.network.layers import exp
from ecoenvs.learners.network.rollout import ACTS, DIES, VALUED
from ecoenvs.training.settings import TrainingSettings
from ecoenvs.training.torch_module import TorchNetwork
from ecoenvs.training.trainer import Trainer


def gathered(model, shards=1, **settings):
    """A trainer with random weights, whose last rollout began in mid-life."""
    trainer = Trainer(model, TrainingSettings(**settings), 0, shards, 1)
    trainer.begin()
    jolt(trainer, 0.2)
    trainer.gather()
    trainer.gather()
    trainer.pool.run(*trainer._estimate)
    return trainer


def jolt(trainer, size):
    weights = trainer.optimisers["weights"]
    weights += np.random.default_rng(0).normal(0, size, weights.shape).astype(np.float32)


def dense_inputs(shard, size):
    inputs = np.zeros((len(shard.status), size), np.float32)
    for sample, (first, end) in enumerate(
        zip(shard.first_input, shard.first_input[1:], strict=False)
    ):
        inputs[sample, shard.inputs.indices[first:end]] = shard.inputs.values[first:end]
    return inputs


def torch_loss(network, shard, settings, size):
    """PPO's loss as its paper has it, summed over the samples, one column after another."""
    rows, total = len(shard.known_id), 0
    by_column = {
        name: torch.tensor(np.reshape(shard[name], (-1, rows)))
        for name in ("status", "action", "log_chance", "value", "advantage")
    }
    inputs = torch.tensor(dense_inputs(shard, size)).reshape(-1, rows, size)
    memory, clipped = torch.tensor(shard.first_memory) if settings.memory else None, 0
    for column in range(settings.n_steps):
        status, action, old, value, advantage = (one[column] for one in by_column.values())
        logits, values, memory = network(inputs[column], memory)
        policy = torch.distributions.Categorical(logits=logits)
        ratio = (policy.log_prob(action) - old).exp()
        surrogate = torch.min(ratio * advantage, ratio.clamp(0.8, 1.2) * advantage)
        loss = -surrogate - 0.05 * policy.entropy() + 0.5 * (values - value - advantage) ** 2
        total = total + loss[(status == ACTS) | (status == DIES)].sum()
        clipped += (surrogate != ratio * advantage).sum()
        memory = None if memory is None else memory * (status == ACTS)[:, None]
    assert clipped > 0
    return total


@pytest.mark.parametrize(
    "settings",
    [
        {"hidden": 16, "layers": 1},
        {"hidden": 112, "layers": 3},
        {"hidden": 16, "layers": 1, "memory": True},
        {"hidden": 64, "layers": 2, "memory": True, "feedback": True},
    ],
)
@pytest.mark.parametrize("name", ["BirdForaging", "WorldAL"])
def test_gradients_equal_autograds(name, settings):
    """Both have deaths and truncation within a rollout, and WorldAL has births."""
    keywords = {"num_agents": 10, "max_agents": 20, "metabolism": 5} if name == "WorldAL" else {}
    model = build_model(name, max_episode_steps=14, **keywords)
    trainer = gathered(model, shards=2, rows=80, n_steps=12, **settings)
    assert {ACTS, DIES, VALUED} <= set(trainer.shards["status"].flat)
    jolt(trainer, 0.3)
    update = trainer.update.row()
    update.sample_weight, update.advantage_scale, update.ent_coef = 1, 1, 0.05
    trainer.pool.run(*trainer._order, 0)
    rows = trainer.shards.row(), trainer.networks.row(), trainer.grads.row(), update
    for part in range(3):
        trainer.pool.run(trainer._gradients, *rows, part, 3)

    network = TorchNetwork({name: array[0] for name, array in trainer.weights().items()})
    for shard in map(trainer.shards.row, range(2)):
        torch_loss(network, shard, trainer.settings, trainer.encoding.size).backward()
    for name, weight in network.weights.items():
        if weight.numel():
            expected = weight.grad.numpy()
            ours = trainer.grads[name].sum(axis=0)
            np.testing.assert_allclose(
                ours, expected, atol=2e-4 * abs(expected).max(), err_msg=name
            )


def test_advantages_equal_stable_baselines():
    trainer = gathered(build_model("BirdForaging"), rows=1, n_steps=100, gamma=0.9, gae_lambda=0.8)
    shard = trainer.shards.row()
    (acted,) = np.isin(shard.status[:-1], (ACTS, DIES)).nonzero()
    died = shard.status[acted] == DIES
    buffer = RolloutBuffer(len(acted), spaces.Discrete(1), spaces.Discrete(1), "cpu", 0.8, 0.9)
    buffer.rewards[:, 0], buffer.values[:, 0] = shard.reward[acted], shard.value[acted]
    buffer.episode_starts[1:, 0] = died[:-1]
    buffer.compute_returns_and_advantage(torch.tensor(shard.value[-1:]), died[-1:])
    assert died.sum() > 2
    np.testing.assert_allclose(shard.advantage[acted], buffer.advantages[:, 0], atol=1e-5)


def test_a_truncated_episode_is_valued_by_its_last_observation():
    trainer = gathered(build_model("Niches", max_episode_steps=3), rows=1, n_steps=8, gamma=0.9)
    shard = trainer.shards.row()
    last = np.flatnonzero(shard.status[1:] == VALUED)[0]
    expected = shard.reward[last] + 0.9 * shard.value[last + 1] - shard.value[last]
    assert shard.advantage[last] == pytest.approx(expected)


def test_the_step_is_torchs_adam_on_centred_and_scaled_inputs():
    trainer = gathered(build_model("BirdForaging"), hidden=16, layers=1, rows=8)
    update, rng = trainer.update.row(), np.random.default_rng(1)
    update.learning_rate = 0.01
    centre, scale = torch.tensor(update.centre), torch.tensor(update.scale)[:, None]
    assert centre.all() and (scale != 1).all()
    start = {name: torch.tensor(array[0]) for name, array in trainer.weights().items()}
    start["hidden_bias"] += centre @ start["input_weights"]
    start["input_weights"] /= scale
    normal = {name: weight.requires_grad_() for name, weight in start.items()}
    adam = torch.optim.Adam(normal.values(), 0.01)

    def folded():
        weights = normal["input_weights"] * scale
        return normal | {
            "input_weights": weights,
            "hidden_bias": normal["hidden_bias"] - centre @ weights,
        }

    for _ in range(5):
        adam.zero_grad()
        for name in normal:
            trainer.grads[name][:] = rng.normal(size=trainer.grads[name].shape)
        sum(
            (one * torch.tensor(trainer.grads[name][0])).sum() for name, one in folded().items()
        ).backward()
        torch.nn.utils.clip_grad_norm_(normal.values(), 0.5)
        adam.step()
        assert trainer._adam(trainer.optimisers.row(), trainer.grads.row(), 1, update)
    for name, weight in folded().items():
        np.testing.assert_allclose(trainer.networks[name][0], weight.detach(), atol=1e-5)


def test_the_vectorised_exponential():
    powers = np.linspace(-80, 80, 1001, dtype=np.float32)
    np.testing.assert_allclose([exp(x) for x in powers], np.exp(powers.astype(float)), rtol=1e-6)
