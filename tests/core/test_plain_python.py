"""With NUMBA_DISABLE_JIT=1, a model runs as plain Python and draws the same numbers."""

import json
import os
import subprocess
import sys

import pytest

PROGRAM = """
import json
import gymnasium as gym
import numpy as np
import ecoenvs
from ecoenvs import kit

@kit.kernel
def reset(world):
    world.size = 20 + kit.integer(world.rng, 5)

@kit.kernel
def step(world):
    rng = world.rng
    world.size = kit.binomial(rng, world.size, 0.8) + kit.poisson(rng, 4.0 + world.action[0])
    world.reward[0] = kit.exponential(rng, 2.0) + kit.normal(rng) + kit.categorical(rng, (1.0, 2.0))
    world.terminated[0] = kit.chance(rng, 0.05)

@kit.kernel
def observe(world, agent, out):
    out[0] = min(world.size / 100, 1)

class Flock(kit.Model):
    actions = ("wait", "feed")
    max_episode_steps: int | None = 30
    def state(self): return {"size": 0}
    def observation_space(self): return kit.Box(0, 1, (1,))
    def rules(self): return kit.Rules(reset, step, observe)

@kit.kernel
def day(bird, action, out):
    kit.leads_to(out, 0.5, min(bird.fat + 0.31 * action, 1.0), bird.fat - 0.1 * action)
    kit.leads_to(out, 0.5, bird.fat * 0.6, bird.t)

class Bird(kit.DynamicModel):
    actions = ("rest", "feed")
    def outcomes(self): return day
    def problem(self): return kit.Problem({"fat": np.linspace(0, 1, 9)}, 0.4, horizon=6)

ecoenvs.register("Flock-v0", Flock)
envs = gym.make_vec("Flock-v0", 3, threads=2)
envs.reset(seed=2**63)
best = ecoenvs.solve(Bird())
found = [
    [envs.step(np.array([0, 1, 1]))[1] for _ in range(40)],
    ecoenvs.rollout("Flock-v0", "random", 20)["return"],
    best.value,
    ecoenvs.rollout(Bird(), best, 20)["return"],
    ecoenvs.learn("BirdForaging", lives=2, episodes=[30]).returns,
]
print(json.dumps(np.concatenate([np.ravel(one) for one in found]).tolist()))
"""


def run(path, typed="", **variables):
    command, env = [sys.executable, "-W", "error::RuntimeWarning", path], os.environ | variables
    return subprocess.run(command, env=env, input=typed, capture_output=True, text=True)


@pytest.mark.slow
def test_the_numbers_are_those_of_the_compiled_model(tmp_path):
    (path := tmp_path / "flock.py").write_text(PROGRAM)
    compiled, plain = run(path), run(path, NUMBA_DISABLE_JIT="1")
    assert (plain.returncode, plain.stderr) == (0, "")
    assert json.loads(plain.stdout) == pytest.approx(json.loads(compiled.stdout), rel=1e-13)


@pytest.mark.slow
def test_a_breakpoint_stops_in_a_kernel(tmp_path):
    stopping = PROGRAM.replace("    rng = world.rng\n", "    breakpoint()\n    rng = world.rng\n")
    (path := tmp_path / "flock.py").write_text(stopping)
    typed = "p f'at step {world.t} of {world.params.max_episode_steps}'\nquit\n"
    assert "at step 0 of 30" in run(path, typed, NUMBA_DISABLE_JIT="1").stdout
