"""What Climate-v0 is held to, besides its rates under random actions."""

import itertools
import os
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

import gymnasium as gym
import numpy as np
import psutil

import ecoenvs
from ecoenvs.studies.helpers.estimates import estimate
from measure.timing import Timer, start_up_seconds, timer

ID = "ecoenvs/Climate-v0"
NORTH, EAST, SOUTH, TREE = 1, 2, 3, 4


def eastward(views: np.ndarray) -> np.ndarray:
    """Go east, and round any tree in the way."""
    sideways = np.where(views[:, 4, 5] == TREE, SOUTH, NORTH)
    return np.where(views[:, 5, 6] == TREE, sideways, EAST)


def straight_walk() -> Timer:
    env: Any = gym.make_vec(ID, 1024, observation="symbols", max_episode_steps=-1)
    seen = env.reset(seed=0)[0]

    def work() -> int:
        nonlocal seen
        for _ in range(32):
            seen, _, _, _, info = env.step(eastward(seen["view"]))
        if info["position"][:, 0].mean() < env.batch.worlds["t"][0] / 2:
            raise RuntimeError("fewer than half the steps gained ground")
        return 32 * 1024

    return timer(work, warm_up=30)


def megabytes() -> float:
    return psutil.Process().memory_info().rss / 1e6


def memory_on_a_long_walk() -> str:
    """Run in a process of its own, so that nothing else that was timed is counted."""
    code = "from measure.climate import walk_east; print(walk_east(), end='')"
    scripts = Path(__file__).parents[1]
    return subprocess.check_output([sys.executable, "-c", code], cwd=scripts, text=True)


def walk_east() -> str:
    env = gym.make(ID, observation="symbols", max_episode_steps=-1)
    seen, used = env.reset(seed=0)[0], []
    rng = np.random.default_rng(0)
    for _ in range(10):
        for _ in range(1_000_000):
            action = rng.choice([NORTH, SOUTH]) if seen["view"][5, 6] == TREE else EAST
            seen, _, _, _, info = env.step(action)
        used.append(megabytes())
    east = info["position"][0]
    return f"{used[0]:.1f} MB after 1 M steps, {used[-1]:.1f} MB after 10 M, {east:,} cells east"


def memory_of_many_worlds() -> str:
    """Run in a process of its own, so that the figure includes Python and the libraries."""
    code = f"""
import gymnasium as gym, ecoenvs, psutil
env = gym.make_vec({ID!r}, 1024)
env.reset(seed=0)
for _ in range(16_100):
    env.step(env.action_space.sample())
print(psutil.Process().memory_info().rss)
"""
    used = int(subprocess.check_output([sys.executable, "-c", code]))
    return f"{used / 1e6:.0f} MB in all, after a whole episode"


def start_up() -> str:
    return "{:.1f} s the first time, then {:.2f} s".format(*start_up_seconds(ID))


def vector_instructions() -> str:
    """How many instructions in each phase of the tick work on 128 bits or more at a time."""
    code = r"""
import re, ecoenvs
from ecoenvs.world.chunks import grid
from ecoenvs.world.climate import tick
ecoenvs.World().region(0, 0, 1, 1)
for phase in (grid.count_around, tick.update_humidity, tick.update_water, tick.wither):
    (assembly,) = phase.inspect_asm().values()
    wide = re.findall(r"^\s+(?:vp\w+.*%[yz]mm|p\w+.*%xmm|\w+\s+v\d+\.(?:16b|8h))", assembly, re.M)
    print(f"{phase.__name__} {len(wide)}", end=", ")
"""
    with tempfile.TemporaryDirectory() as cache:
        environment = os.environ | {"NUMBA_CACHE_DIR": cache}
        return subprocess.check_output([sys.executable, "-c", code], env=environment, text=True)[
            :-2
        ]


def what_is_wise() -> str:
    """Pick the best script for each climate on some seeds, and compare the two on others."""
    envs = {
        name: gym.make(ID, precipitation=rain, max_episode_steps=3000)
        for name, rain in (("wet", 0.9), ("dry", 0.2))
    }
    diets, haunts = (None, ("banana",), ("jelly_bean",)), ("tree", "water", None)

    def returns(climate: str, script: Any, seed: int, episodes: int) -> np.ndarray:
        diet, haunt = script
        policy = ecoenvs.policy(
            envs[climate], "reference", diet=diet, wet_haunt=haunt, dry_haunt=haunt
        )
        return ecoenvs.rollout(envs[climate], policy, episodes, seed)["return"]

    scripts = list(itertools.product(diets, haunts))
    best = {
        c: scripts[np.argmax([returns(c, script, 0, 300).mean() for script in scripts])]
        for c in envs
    }
    lines = [
        f"best when {climate}: diet {diet or 'all'}, haunt {haunt}"
        for climate, (diet, haunt) in best.items()
    ]
    for climate, other in (("wet", "dry"), ("dry", "wet")):
        own, rival = (returns(climate, best[which], 10**6, 1000) for which in (climate, other))
        lines.append(f"when {climate}: {estimate(own)} against the other's {estimate(rival)}")
    return "\n".join(lines)


def scripted_scores() -> str:
    tables = {
        name: ecoenvs.rollout(ID, name, 400, 10**6)
        for name in ("random", "reference", "groves", "shores")
    }
    return ", ".join(f"{name} {estimate(table['return'])}" for name, table in tables.items())
