"""The notebooks run in a real kernel, and things draw themselves in it."""

import base64
import io
from pathlib import Path
from types import SimpleNamespace

import gymnasium as gym
import nbformat
import numpy as np
import pettingzoo
import pytest
from IPython.core.formatters import DisplayFormatter
from nbclient import NotebookClient
from PIL import Image

import ecoenvs
from ecoenvs import kit

NOTEBOOKS = Path(__file__).parents[1] / "docs/notebooks"
DRAWN = {  # the last line of each cell that must show a picture
    "train": ["env", "agent", "env", "world"],
    "evolve": ["run", "plt.show()", "valley"],
    "solve": ["bird", "best", "best.forward()"],
}
BIRD = "ecoenvs/BirdForaging-v0"
MAKERS = {
    "gym.make": lambda **more: gym.make(BIRD, **more),
    "in a TimeLimit": lambda **more: gym.make(BIRD, max_episode_steps=9, **more),
    "make_vec": lambda **more: gym.make_vec(BIRD, 3, **more),
    "in a vector wrapper": lambda **more: gym.vector.VectorWrapper(gym.make_vec(BIRD, 3, **more)),
    "parallel": lambda **more: pettingzoo.make("parallel", BIRD, **more),
    "aec": lambda **more: pettingzoo.make("aec", BIRD, **more),
}


def pixels(png):
    return np.asarray(Image.open(io.BytesIO(base64.b64decode(png) if type(png) is str else png)))


@pytest.mark.slow
@pytest.mark.parametrize("path", sorted(NOTEBOOKS.glob("*.ipynb")), ids=lambda path: path.stem)
def test_a_notebook_runs_and_shows_its_pictures(path, tmp_path, monkeypatch):
    monkeypatch.setenv("IPYTHONDIR", str(tmp_path))
    notebook = nbformat.read(path, 4)
    assert not any(cell.get("outputs") for cell in notebook.cells), "store it without outputs"
    NotebookClient(notebook, resources={"metadata": {"path": tmp_path}}).execute()
    pictures = [
        (cell.source.splitlines()[-1], pixels(output.data["image/png"]))
        for cell in notebook.cells
        for output in cell.get("outputs", ())
        if "image/png" in output.get("data", ())
    ]
    assert [line for line, picture in pictures if picture.std() > 10] == DRAWN[path.stem]


@pytest.fixture
def shown(monkeypatch, capsys):
    """The picture that a notebook would show for something, or None."""
    formatter = DisplayFormatter()
    shell = SimpleNamespace(display_formatter=formatter)
    monkeypatch.setattr("IPython.get_ipython", lambda: shell)
    for one in formatter.formatters.values():
        one.enabled = True

    def show(thing):
        png = formatter.format(thing)[0].get("image/png")
        assert "Traceback" not in capsys.readouterr().err  # IPython prints errors, and goes on
        return None if png is None else pixels(png)

    return show


@pytest.mark.parametrize("render_mode", [None, "rgb_array", "human"])
@pytest.mark.parametrize("make", MAKERS.values(), ids=MAKERS)
def test_an_env_draws_itself_and_is_left_as_it_was(shown, make, render_mode):
    env = make(render_mode=render_mode)
    batch = env.unwrapped.batch

    def shown_with_no_change():
        before = [array.tobytes() for _, array in batch.worlds.arrays()], batch.started
        picture = shown(env)
        assert ([array.tobytes() for _, array in batch.worlds.arrays()], batch.started) == before
        return picture

    unstarted = shown_with_no_change()
    env.reset(seed=0)
    assert np.array_equal(unstarted, env.unwrapped.picture())
    batch.step(np.ones(batch.rows, int))
    assert np.array_equal(shown_with_no_change(), env.unwrapped.picture())
    assert not np.array_equal(unstarted, env.unwrapped.picture())
    env.close()


def test_what_has_no_picture_stays_text(shown, monkeypatch):
    env = gym.make(BIRD, max_episode_steps=9)
    assert shown(gym.make("CartPole-v1")) is None
    monkeypatch.setattr(type(env.unwrapped.model), "picture", kit.Model.picture)
    assert shown(env) is None


def test_results_and_their_plots_draw_themselves_without_pyplot(shown):
    results = [
        ecoenvs.solve(BIRD),
        ecoenvs.learn(BIRD, lives=2, episodes=100),
        ecoenvs.event_record("FixedInterval", steps=100),
    ]
    for result in results:
        assert shown(result).std() > 10
        assert np.array_equal(shown(result), shown(result.plot()))
