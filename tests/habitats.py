"""Helpers for the tests of birds on the land."""

import numpy as np

import ecoenvs
from ecoenvs.core.registry import build_model
from ecoenvs.world.chunks.grid import SIDE, in_frame, in_patch

BARE = {"water_table": -5, "items": [], "precipitation": 0.9, "size": 32}


def start(env_id, seed=0, **keywords):
    """One world in which every agent is ours, and its state."""
    env = ecoenvs.make_vec_agents(env_id, **keywords)
    env.reset(seed=seed)
    return env, env.batch.worlds.row()


def returns(env_id, policy, episodes, **keywords):
    """By episode and agent."""
    return ecoenvs.rollout(build_model(env_id, **keywords), policy, episodes, threads=1)["returns"]


def random_returns(env_id, episodes, **keywords):
    env, rng = ecoenvs.make_vec_agents(env_id, episodes, **keywords), np.random.default_rng(0)
    running, total = env.reset(seed=0)[1]["alive"], np.zeros(env.num_envs)
    while running.any():
        _, rewards, _, _, info = env.step(rng.integers(env.single_action_space.n, size=len(total)))
        total += rewards * running
        running = running & info["alive"]
    return total.reshape(episodes, -1)


def clearly_more(better, worse):
    """By three standard errors, over episodes that are paired by seed."""
    gain = better.mean(axis=1) - worse.mean(axis=1)
    return gain.mean() > 3 * gain.std(ddof=1) / np.sqrt(len(gain))


def plot_of(world, x, y):
    return world.land.plots[y // SIDE * world.land.params.across + x // SIDE]


def arrange(world, places):
    """Move bodies, given as `{body: (x, y)}`, to cells that no other body is in."""
    for body in places:
        x, y = world.x[body], world.y[body]
        plot_of(world, x, y).shown[in_patch(x, y)] = plot_of(world, x, y).cell[in_frame(x, y)]
    for body, (x, y) in places.items():
        world.x[body], world.y[body] = x, y
        plot_of(world, x, y).shown[in_patch(x, y)] = world.symbol[body]


def put(world, x, y, code):
    plot_of(world, x, y).cell[in_frame(x, y)] = plot_of(world, x, y).shown[in_patch(x, y)] = code


def assert_bodies_are_apart_and_shown(world, fixtures=0):
    bodies = np.flatnonzero(world.symbol)
    cells = list(zip(world.x[bodies].tolist(), world.y[bodies].tolist(), strict=True))
    assert len(set(cells)) == len(bodies)
    shown = world.land.plots.shown[:, : SIDE * SIDE]
    assert np.count_nonzero(shown >= world.land.params.first_body) == len(bodies) + fixtures
    across = world.land.params.across
    at = shown[world.y // SIDE * across + world.x // SIDE, world.y % SIDE * SIDE + world.x % SIDE]
    assert np.array_equal(at[bodies], world.symbol[bodies])
