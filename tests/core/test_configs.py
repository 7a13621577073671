"""The shipped configs are found by name and by path, from any folder and from a wheel."""

import os
import shutil
import subprocess
import sys
import tarfile
import zipfile
from pathlib import Path

import gymnasium as gym
import pytest

import ecoenvs
from ecoenvs.core.configs import find_config, read_config, shipped_configs

ROOT = Path(__file__).parents[2]
FILES = sorted(path for path in (ROOT / "configs").rglob("*") if path.is_file())


@pytest.fixture(autouse=True)
def elsewhere(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def test_every_config_is_found_by_a_name_of_its_own_and_by_its_path():
    configs = [path for path in FILES if path.suffix == ".toml"]
    assert sorted(shipped_configs().values()) == configs
    for path in configs:
        assert find_config(path.stem) == find_config(path.relative_to(ROOT)) == path


def test_envs_and_worlds_take_shipped_configs_and_records():
    named = gym.make("ecoenvs/JellyBean-v0", config="oasis").unwrapped.model
    assert named == type(named).from_keywords(ROOT / "configs/jelly-bean/oasis.toml")
    assert named != type(named)()
    rain = {"kind": "record", "path": "configs/rainfall/seattle.csv", "column": "rain_mm"}
    for world in (ecoenvs.World(precipitation=rain), ecoenvs.World(config="seattle")):
        assert world.landscape.precipitation.full_rain == pytest.approx(6.27, abs=0.01)


@pytest.mark.parametrize("name", ["oasis", "configs/jelly-bean/oasis.toml"])
def test_a_file_of_ones_own_wins(name):
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    Path(name).write_text("mine = 1")
    assert read_config(name) == {"mine": 1}


def test_folders_of_ones_own_are_not_in_the_way():
    Path("bet-hedging").mkdir()
    Path("configs/evolution").mkdir(parents=True)
    for name in ("bet-hedging", "configs/evolution/bet-hedging.toml"):
        assert find_config(name) == ROOT / "configs/evolution/bet-hedging.toml"


@pytest.mark.parametrize("name", ["bet-hedgin", "bet-hedging.toml", "mine/bet-hedging"])
def test_a_missing_file_is_never_replaced_but_a_name_is_suggested(name):
    with pytest.raises(FileNotFoundError, match=r"Did you mean bet-hedging\?"):
        read_config(name)


def test_a_wheel_built_from_the_sdist_holds_every_module_and_finds_its_configs(tmp_path):
    def python(code, folder, **variables):
        command = [sys.executable, "-c", code]
        return subprocess.check_output(command, cwd=folder, env=os.environ | variables, text=True)

    for name in ("ecoenvs", "configs"):
        shutil.copytree(ROOT / name, f"source/{name}", ignore=shutil.ignore_patterns("*.pyc"))
    for name in ("pyproject.toml", "README.md"):
        shutil.copy(ROOT / name, "source")
    build = "from setuptools import build_meta; build_meta.build_{}({!r})"
    python(build.format("sdist", str(tmp_path)), "source")
    with tarfile.open(next(tmp_path.glob("*.tar.gz"))) as sdist:
        sdist.extractall("unpacked", filter="data")
    python(build.format("wheel", str(tmp_path)), next(Path("unpacked").iterdir()))
    with zipfile.ZipFile(next(tmp_path.glob("*.whl"))) as wheel:
        wheel.extractall("site")
        held = set(wheel.namelist())
    assert held >= {path.relative_to(ROOT).as_posix() for path in ROOT.glob("ecoenvs/**/*.py")}
    assert held >= {f"ecoenvs/{path.relative_to(ROOT).as_posix()}" for path in FILES}
    find = "from ecoenvs.core.configs import find_config; print(find_config('baselines'))"
    found = python(find, tmp_path, PYTHONPATH=str(tmp_path / "site"))
    assert Path(found.strip()) == tmp_path / "site/ecoenvs/configs/baselines.toml"
