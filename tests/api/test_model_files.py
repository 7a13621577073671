"""The command line runs a user's file when it is named there, and at no other time."""

import subprocess
import sys

import pytest
from PIL import Image

from ecoenvs.api.model_files import id_from
from ecoenvs.core import registry

MODEL = """
import pathlib
from ecoenvs import kit

pathlib.Path("was-run").touch()

@kit.kernel
def grow(plant, flowers, out):
    kit.leads_to(out, 1.0, min(plant.size + 1, 5), flowers * plant.size, flowers)

class Herb(kit.DynamicModel):
    actions = ("grow", "flower")
    days: int = 4
    def outcomes(self): return grow
    def problem(self): return kit.Problem({"size": 6}, 0, self.days)
"""


@pytest.fixture
def command(tmp_path):
    (tmp_path / "herb.py").write_text(MODEL)

    def run(*words):
        program = [sys.executable, "-c", "from ecoenvs.cli import main; main()", *words]
        done = subprocess.run(program, cwd=tmp_path, capture_output=True, text=True)
        return done.stdout + done.stderr

    return run


@pytest.mark.slow
def test_a_named_file_is_solved_and_watched(command, tmp_path):
    assert "expected is 2\n" in command("solve", "herb.py", "--set", "days=3")
    assert "Herb-v0" in command("--model", "herb.py", "list")
    assert "Wrote" in command("watch", "herb.py:Herb", "--gif", "herb.gif", "--steps", "4")
    with Image.open(tmp_path / "herb.gif") as gif:
        assert gif.n_frames == 5


@pytest.mark.slow
def test_a_config_cannot_name_a_file_to_run(command, tmp_path):
    (tmp_path / "run.toml").write_text('env = "herb.py"\n[life]\npolicy = "fixed"\n')
    assert "herb.py" in command("evolve", "run.toml", "--out", "run")
    assert not (tmp_path / "was-run").exists()


def test_a_file_that_gives_no_one_model_is_refused(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", [*sys.path])
    before = set(registry.ENTRIES)
    for name, text, message in (
        ("json", "", "give the file another name"),
        ("holds_nothing", "", "defines no model"),
        ("two_herbs", MODEL + "class Weed(Herb): pass", "Herb-v0, Weed-v0: name one"),
    ):
        (tmp_path / f"{name}.py").write_text(text)
        with pytest.raises(ValueError, match=message):
            id_from(f"{name}.py")
    for env_id in set(registry.ENTRIES) - before:
        del registry.ENTRIES[env_id]
    with pytest.raises(FileNotFoundError, match=r"no Python file absent\.py"):
        id_from("absent.py")
