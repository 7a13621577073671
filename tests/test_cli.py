"""The commands, as a user types them."""

import csv
import json
import sys
import tomllib
from pathlib import Path

import gymnasium as gym
import pygame
import pytest
from PIL import Image

from ecoenvs import __version__, cli, load_agent, rollout, solve
from ecoenvs.core.files import read_json
from ecoenvs.display.window import Window
from ecoenvs.envs import CATALOGUE


@pytest.fixture
def ecoenvs(monkeypatch, capsys, tmp_path):
    monkeypatch.chdir(tmp_path)

    def run(*words, main=cli.main):
        monkeypatch.setattr(sys, "argv", ["ecoenvs", *words])
        with pytest.raises(SystemExit) as stop:
            main()
        return stop.value.code, capsys.readouterr().out

    return run


def test_the_version_is_that_of_the_citation_and_the_changelog(ecoenvs):
    assert ecoenvs("--version") == (0, f"ecoenvs {__version__}\n")
    root = Path(__file__).parents[1]
    assert f"\nversion: {__version__}\n" in (root / "CITATION.cff").read_text(encoding="utf-8")
    assert f"\n## {__version__}\n" in (root / "CHANGELOG.md").read_text(encoding="utf-8")


def test_list_names_every_id(ecoenvs):
    _, printed = ecoenvs("list")
    assert all(f"ecoenvs/{name}" in printed for name in CATALOGUE)


def test_watch_writes_a_gif(ecoenvs):
    status, _ = ecoenvs(
        "watch",
        "Climate",
        "--gif",
        "a.gif",
        "--steps",
        "20",
        "--every",
        "2",
        "--set",
        "precipitation=0.9",
        "--set",
        "observation=flat",
    )
    with Image.open("a.gif") as gif:
        assert (status, gif.n_frames) == (0, 11)


@pytest.mark.slow
def test_train_scores_an_agent_that_can_be_watched_and_solved(ecoenvs):
    words = ["BirdForaging", "--steps", "200000", "--threads", "1", "--with", "gamma=1", "--gif"]
    status, printed = ecoenvs("train", *words, "--out", "run")
    scores, agent = json.loads(Path("run/scores.json").read_text()), load_agent("run/agent.npz")
    assert status == 0 and "Curriculum: none" in " ".join(printed.split())
    assert agent.training["gamma"] == 1
    table, best = rollout(agent.model, agent, 50_000), solve(agent.model)
    for name, policy in (("agent", agent), ("random", "random")):
        score = scores["returns"][name]
        gap = scores["returns"]["reference"]["mean"] - score["mean"]
        assert gap == pytest.approx(best.regret(policy) - best.regret("reference"), abs=0.06)
    assert table["return"].mean() == pytest.approx(scores["returns"]["agent"]["mean"], abs=0.06)
    watched = ["BirdForaging", "--policy", "run/agent.npz", "--gif", "a.gif", "--steps", "9"]
    assert ecoenvs("watch", *watched)[0] == 0 and Path("run/agent.gif").exists()


def test_play_follows_the_keys_until_escape(ecoenvs, monkeypatch):
    keys, show, frames = [pygame.K_RIGHT] * 9 + [pygame.K_ESCAPE], Window.show, []

    def press_and_show(window, frame):
        frames.append(frame)
        pygame.event.post(pygame.event.Event(pygame.KEYDOWN, key=keys.pop(0)))
        show(window, frame)

    monkeypatch.setattr(Window, "show", press_and_show)
    meadow = "items=[{name='herb', intensity=9, densest=0.9}]"
    status, printed = ecoenvs(
        "play", "Climate", "--seed", "0", "--set", meadow, "--set", "water_table=-5"
    )
    twin = gym.make("ecoenvs/Climate-v0", **tomllib.loads(meadow), water_table=-5)
    twin.reset(seed=0)
    assert (status, len(frames)) == (0, 10)
    assert "east: right, d, 2" in printed
    assert float(printed.split()[-1]) == sum(twin.step(2)[1] for _ in range(9)) > 0


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["watch", "Climat"], "Did you mean ecoenvs/Climate-v0"),
        (["watch", "Climate", "--set", "precipitation=2"], "less than or equal to 1"),
        (["watch", "Climate", "--set", "size"], "NAME=VALUE"),
        (["watch", "Climate", "--config", "absent.toml"], "absent.toml"),
        (["watch", "Climate", "--gif", "a.gif", "--steps", "999999"], "more than a GIF may have"),
        (["train", "Climate", "--out", "a", "--with", "gama=0.9"], "did you mean gamma"),
        (["train", "Climate", "--out", "a", "--with", "seed=1"], "no such parameter"),
        (["train", "Climate", "--out", "a", "--steps", "5", "--seconds", "5"], "not both"),
        (["train", "Climate", "--out", "a", "--with", "rows=10000000"], "memory"),
        (["watch", "SeedBank", "--policy", "pretrained"], "no pretrained agent"),
        (["reproduce", "nothing"], "climate-pulse"),
        (["reproduce", "baldwin", "--set", "switch=3"], "did you mean switches?"),
        (["reproduce", "baldwin", "--seed", "-1"], "seed must be"),
        (["reproduce", "baldwin", "--threads", "0"], "threads must be"),
        (["reproduce", "--set", "runs=3"], "needs the name of a study"),
    ],
)
def test_mistakes_get_one_message(ecoenvs, words, message):
    assert message in ecoenvs(*words)[0]


def test_reproduce_takes_settings_a_seed_and_threads(ecoenvs):
    options = "--set", "maps=2", "--set", "side=128", "--seed", "7", "--threads", "1"
    status, printed = ecoenvs("reproduce", "climate-pulse", *options)
    record = read_json(Path("runs/climate-pulse/study.json"))
    assert status == 0 and "verdict" in printed and "Quick" not in printed
    assert (record["seed"], record["parameters"]["maps"]) == (7, 2)


def test_reproduce_describes_a_study_and_runs_nothing(ecoenvs):
    status, printed = ecoenvs("reproduce", "baldwin", "--describe")
    assert status == 0 and "Hinton" in printed and "runs_with_learning" in printed
    assert not Path("runs").exists()


def test_reproduce_climate_pulse(ecoenvs):
    status, printed = ecoenvs("reproduce", "climate-pulse", "--quick", "--out", "out")
    with Path("out/climate-pulse/cover.csv").open() as file:
        water = {int(row["step"]): float(row["water"]) for row in csv.DictReader(file)}
    assert status == 0 and "±" in printed and "Quick run" in printed
    assert not any(word in printed for word in ("verdict", "held", "failed", "inconclusive"))
    assert water[2950] > 3 * water[7950]
    assert Path("out/climate-pulse/climate-pulse.png").stat().st_size > 100_000
