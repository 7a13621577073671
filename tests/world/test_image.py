"""The observation that is one plain image."""

import gymnasium as gym
import numpy as np
import pytest
from valleys import HECTIC

import ecoenvs
from ecoenvs.world.agents.image import image_shape

CLIMATE = "ecoenvs/Climate-v0"


def gauges(images, count):
    """The height of the white in each gauge, as a share of its seven pixels."""
    width = images.shape[2]
    tiles = images[:, width:, :, 0].reshape(len(images), -1, 8, width // 4, 4)[:, :, 1:, :, :3]
    return tiles.mean(axis=(2, 4)).reshape(len(images), -1)[:, :count] / 255


@pytest.mark.parametrize(
    ("name", "keywords"),
    [
        *(("Climate", {"view_radius": radius}) for radius in (1, 3, 5, 17, 32)),
        ("RiftValley", HECTIC | {"giving": True}),  # which adds senses
    ],
)
def test_it_shows_the_view_and_every_sense(name, keywords):
    pictured, told = (
        ecoenvs.make_vec_agents(name, 2, observation=kind, **keywords)
        for kind in ("image", "symbols")
    )
    pictured.reset(seed=0), told.reset(seed=0), told.action_space.seed(0)
    palette, felt = np.array(told.model.palette()), 0
    for _ in range(30):
        actions = told.action_space.sample()
        images, (seen, *_, info) = pictured.step(actions)[0], told.step(actions)
        images, view, body = (one[info["alive"]] for one in (images, seen["view"], seen["body"]))
        scale = -(-36 // view.shape[1])
        pixels = palette[view].repeat(scale, 1).repeat(scale, 2)
        assert np.array_equal(images[:, : pixels.shape[1], : pixels.shape[2]], pixels)
        assert np.allclose(gauges(images, body.shape[1]), body, atol=0.0003)
        felt += body.sum(axis=0)
    assert felt[-2:].all()


def test_the_reference_policy_reads_it():
    tables = [
        ecoenvs.rollout(gym.make(CLIMATE, observation=kind, max_episode_steps=500), episodes=4)
        for kind in ("image", "flat")
    ]
    assert np.array_equal(*tables) and tables[0]["return"].any()


@pytest.mark.parametrize(("radius", "senses"), [(1, 1), (3, 10), (5, 13), (9, 40), (32, 5)])
def test_sb3_s_cnn_looks_at_every_pixel(radius, senses):
    import torch

    height, width, _ = image_shape(radius, senses)
    pixels = seen = torch.ones(1, 1, height, width, requires_grad=True)
    for size, stride in ((8, 4), (4, 2), (3, 1)):  # the layers of its NatureCNN
        seen = torch.nn.functional.avg_pool2d(seen, size, stride)
    seen.sum().backward()
    assert pixels.grad.all()


def test_sb3_s_cnn_policy_trains_on_it():
    from stable_baselines3 import PPO
    from stable_baselines3.common.env_checker import check_env

    check_env(gym.make(CLIMATE, observation="image").unwrapped, skip_render_check=True)
    envs = ecoenvs.sb3.make_vec_env(CLIMATE, 4, observation="image")
    agent = PPO("CnnPolicy", envs, n_steps=8, batch_size=32, n_epochs=1, device="cpu", seed=0)
    first_layer = agent.policy.features_extractor.cnn[0].weight
    before = first_layer.detach().clone()
    agent.learn(32)
    assert (first_layer != before).any()
