"""Limits on memory and cores are heeded, and long or repeated work does not use ever more."""

import subprocess
import sys

import gymnasium as gym
import numpy as np
import pytest
from PIL import Image, ImageSequence

from ecoenvs.core import resources
from ecoenvs.display.gif import write_gif

MB = 1_000_000


@pytest.mark.parametrize(
    ("membership", "root", "limit", "used", "total", "unlimited"),
    [
        ("0::/job/step", "", "memory.max", "memory.current", "", "max"),
        ("4:memory:/job/step", "memory", *resources.MEMORY_FILES["memory"], str(2**63 - 4096)),
    ],
)
def test_the_limit_of_a_container_or_of_any_group_above_counts(
    tmp_path, monkeypatch, membership, root, limit, used, total, unlimited
):
    (tmp_path / "cgroup").write_text(f"3:cpu,cpuacct:/other\n{membership}\n")
    for group, most in (("job", str(500 * MB)), ("job/step", unlimited)):
        folder = tmp_path / root / group
        folder.mkdir(parents=True)
        (folder / limit).write_text(most + "\n")
        (folder / used).write_text(f"{400 * MB}\n")
        (folder / "memory.stat").write_text(f"anon 1\n{total}inactive_file {200 * MB}\n")
    monkeypatch.setattr(resources, "MEMBERSHIPS", tmp_path / "cgroup")
    monkeypatch.setattr(resources, "CONTROL_GROUPS", tmp_path)
    resources.require_memory(299 * MB, "This")
    with pytest.raises(MemoryError, match=r"only 0\.3 GB"):
        resources.require_memory(301 * MB, "This")


@pytest.mark.parametrize("memory", ["SLURM_MEM_PER_NODE", "SLURM_MEM_PER_CPU"])
def test_a_slurm_job_keeps_to_what_it_was_given(monkeypatch, memory):
    monkeypatch.setenv("SLURM_CPUS_ON_NODE", "1")
    monkeypatch.setenv(memory, "40")
    assert resources.all_cores() == 1
    with pytest.raises(MemoryError):
        gym.make_vec("ecoenvs/HungryThirsty-v0", 1_000_000)


def test_a_gif_shows_every_frame_exactly(tmp_path):
    rng = np.random.default_rng(0)
    colours = rng.integers(0, 4, (12, 3), np.uint8) * 85
    frames = [colours[rng.integers(0, 6, (30, 40))]]
    for side in (5, 0, 20, 1):  # of a patch that changes
        frames.append(frames[-1].copy())
        frames[-1][7 : 7 + side, 3 : 3 + side] = colours[rng.integers(0, 12, (side, side))]
    write_gif(tmp_path / "a.gif", frames, fps=20)
    with Image.open(tmp_path / "a.gif") as gif:
        assert (gif.info["loop"], gif.info["duration"]) == (0, 50)
        shown = [np.asarray(frame.convert("RGB")) for frame in ImageSequence.Iterator(gif)]
    assert np.array_equal(shown, frames)


def growth(setup, work, folder=None):
    """How many bytes some work adds to the peak memory of a new process."""
    peak = "int(open('/proc/self/status').read().split('VmHWM:')[1].split()[0]) * 1024"
    script = f"{setup}\nbefore = {peak}\n{work}\nprint({peak} - before)"
    return int(subprocess.check_output([sys.executable, "-c", script], cwd=folder))


on_linux = pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")


@on_linux
@pytest.mark.slow
def test_a_long_gif_takes_no_more_memory_than_a_short_one(tmp_path):
    setup = """
import numpy as np
from ecoenvs.display.gif import write_gif
def write(count):
    write_gif("a.gif", (np.full((300, 300, 3), 16 * (i % 16), np.uint8) for i in range(count)), 10)
write(5)
"""
    assert growth(setup, "write(400)", tmp_path) < 5 * MB  # the frames come to 36 MB


@on_linux
@pytest.mark.slow
def test_each_new_rain_function_takes_little_more_than_its_machine_code():
    setup = """
import gc, math
from ecoenvs.world.rain.patterns import CompiledRain
def sweep(start, stop):
    for period in range(start, stop):
        CompiledRain(lambda t, x, y: abs(math.sin(t / period)))
        gc.collect()
sweep(1, 6)
"""
    assert growth(setup, "sweep(6, 26)") < 20 * 0.4 * MB


def test_plain_pygame_over_pygame_ce_is_explained():
    script = "import pygame; del pygame.IS_CE; import ecoenvs.display.canvas"
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert "pip uninstall -y pygame pygame-ce && pip install pygame-ce" in done.stderr


@on_linux
@pytest.mark.slow
@pytest.mark.parametrize(("name", "worlds"), [("HungryThirsty", 300_000), ("Climate", 400)])
def test_the_memory_guard_counts_all_that_a_vector_env_takes(monkeypatch, name, worlds):
    setup = f"""
import ecoenvs, gymnasium as gym
def play(worlds):
    envs = gym.make_vec("ecoenvs/{name}-v0", worlds)
    last = envs.reset(seed=0)
    for _ in range(20):
        last = envs.step(envs.action_space.sample())
play(2)
"""
    used = growth(setup, f"play({worlds})")
    monkeypatch.setattr(resources, "available_memory", lambda: 1.4 * used)
    gym.make_vec(f"ecoenvs/{name}-v0", worlds)
    monkeypatch.setattr(resources, "available_memory", lambda: 0.95 * used)
    with pytest.raises(MemoryError):
        gym.make_vec(f"ecoenvs/{name}-v0", worlds)
