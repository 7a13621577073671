"""Senses by direction, and the brain that shares its weights between directions."""

import gymnasium as gym
import numpy as np
import pytest

import ecoenvs
from ecoenvs.core.registry import build_model
from ecoenvs.learners.network.brain import Brain
from ecoenvs.learners.network.layers import Weights
from ecoenvs.learners.player import Player

pytestmark = pytest.mark.slow
VALLEY = build_model("RiftValley-v0", observation="directions")


def by_direction(view, symbols):
    """The documented sums, cell by cell."""
    radius, sums = len(view) // 2, np.zeros((symbols, 4))
    for (row, column), symbol in np.ndenumerate(view):
        south, east = row - radius, column - radius
        if distance := abs(south) + abs(east):
            sums[symbol] += np.clip([-south, east, south, -east], 0, None) / distance**2.5
    here = np.arange(symbols) == view[radius, radius]
    return np.column_stack([sums / (sums + 0.3), here])[1:]


@pytest.mark.parametrize(
    ("name", "settings"),
    [
        ("Climate", {"view_radius": 1}),
        ("Climate", {"view_radius": 32}),
        ("RiftValley", {}),
        ("Commons", {}),
        ("JellyBean", {}),
    ],
)
def test_directions_sum_up_the_same_episode_as_symbols_show(name, settings):
    """In the valley, that needs the scripted others to act as they always do."""
    envs = [
        gym.make(f"ecoenvs/{name}-v0", observation=kind, **settings)
        for kind in ("symbols", "directions")
    ]
    symbols, total = len(envs[0].unwrapped.model.symbols()), 0
    for env in envs:
        env.reset(seed=3)
    for action in np.random.default_rng(0).integers(envs[0].action_space.n, size=100):
        (cells, _, has_died, *_), (sensed, *_) = (env.step(action) for env in envs)
        assert sensed["view"] == pytest.approx(by_direction(cells["view"], symbols), abs=0.01)
        assert np.array_equal(sensed["body"], cells["body"])
        total += sensed["view"].sum()
        if has_died:
            break
    assert total > 0


def test_a_policy_that_cannot_read_an_observation_says_so():
    with pytest.raises(ValueError, match="reads the cells of a view"):
        ecoenvs.rollout(gym.make("ecoenvs/Climate-v0", observation="directions"), "reference")
    with pytest.raises(ValueError, match='observation="directions"'):
        ecoenvs.rollout("Climate", "brain")


def random_brain(**settings):
    player, rng = Player(VALLEY, Brain(**settings)), np.random.default_rng(0)
    for name in Weights._fields:
        player.minds[name][:] = rng.normal(0, 0.2, player.minds[name].shape)
    return player


def random_observation(seed):
    rng, space = np.random.default_rng(seed), VALLEY.observation_space()
    seen = {name: rng.random(part.shape, np.float32) for name, part in space.items()}
    seen["view"][::3] = 0
    return seen


def test_turning_the_world_turns_the_moves_and_nothing_else():
    player, seen, turned = random_brain(), random_observation(1), random_observation(1)
    turned["view"][:, :4] = np.roll(seen["view"][:, :4], 1, axis=1)
    turned["body"][-4:] = np.roll(seen["body"][-4:], 1)
    player(seen)
    before = player.mind.chances.copy()
    player(turned)
    assert player.mind.chances == pytest.approx(before[[0, 4, 1, 2, 3, 5, 6, 7]], rel=1e-4)
    assert np.ptp(before[1:5]) > 0.02


@pytest.mark.parametrize("recurrent", [False, True])
def test_only_a_brain_with_memory_heeds_the_past(recurrent):
    player, chances = random_brain(recurrent=recurrent), []
    for past in (1, 2):
        player.reset()
        player(random_observation(past))
        player(random_observation(3))
        chances.append(player.mind.chances.copy())
    assert np.array_equal(*chances) != recurrent


def by_the_equations(weights, seen):
    """The log chance of each action, and the value."""
    view, felt, went = seen["view"], seen["body"][:-4], seen["body"][-4:]
    inputs = np.concatenate([2 * felt - 1, view.max(axis=1)])
    sums = inputs @ weights["input_weights"] + weights["hidden_bias"]
    outputs = weights["output_weights"] @ (sums / (1 + abs(sums))) + weights["output_bias"]
    moves = 3 * outputs[:-5] @ np.vstack([view[:, :4], went, np.roll(went, 2)])
    logits = np.concatenate([outputs[-5:-4], moves, outputs[-4:-1]])
    return logits - np.log(np.exp(logits).sum()), outputs[-1]


@pytest.mark.parametrize("seed", range(4))
def test_it_learns_along_the_gradient_of_its_equations(seed):
    player, seen, after = random_brain(step_size=0.1), *map(random_observation, (seed, 9))
    names = "input_weights", "hidden_bias", "output_weights", "output_bias"
    weights = {name: player.minds[name][0].astype(float) for name in names}
    player.reset(seed)
    action = player(seen)
    log_chances, value = by_the_equations(weights, seen)
    assert player.mind.chances == pytest.approx(np.exp(log_chances), rel=1e-3)
    td_error = 2 + 0.9 * by_the_equations(weights, after)[1] - value
    player.learn(2, after, False)
    for name in names:
        nudge = np.random.default_rng(seed).normal(0, 1e-6, weights[name].shape)
        nudged = by_the_equations(weights | {name: weights[name] + nudge}, seen)
        rise = nudged[0][action] + nudged[1] - log_chances[action] - value
        change = player.minds[name][0] - weights[name]
        assert (change * nudge).sum() == pytest.approx(0.1 * td_error * rise, rel=0.01)
