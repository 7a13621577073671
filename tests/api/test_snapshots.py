"""Files that `save` writes, and files that `load` should refuse."""

import math
import os
from pathlib import Path

import gymnasium as gym
import numpy as np
import pytest
from archives import rewrite
from toy import Gambler

import ecoenvs
from ecoenvs import kit
from ecoenvs.conformance.subject import play, same
from ecoenvs.core.run.batch import Batch
from ecoenvs.core.storage.logical_state import Stored

ID = "ecoenvs/Climate-v0"
WALK = np.repeat([2, 3, 4, 1, 2], 150)


def saved(tmp_path, **keywords):
    env = gym.make(ID, **keywords)
    env.reset(seed=0)
    play(env, WALK)
    ecoenvs.save(env, tmp_path / "run.npz")
    return env, tmp_path / "run.npz"


@pytest.mark.parametrize(
    "keywords",
    [
        {},
        {"max_episode_steps": -1, "size": 50, "items": {"tree": False, "mango": {}}},
        {
            "precipitation": {
                "kind": "sum",
                "of": [np.linspace(0, 0.5, 99), {"kind": "noise", "width": 40}],
            }
        },
    ],
)
def test_a_long_walk_carries_on_exactly(tmp_path, keywords):
    env, path = saved(tmp_path, **keywords)
    loaded = ecoenvs.load(path)
    assert loaded.model.max_episode_steps == env.unwrapped.model.max_episode_steps
    assert same(play(loaded, WALK[::-1]), play(env, WALK[::-1]))


def test_a_rain_function_must_be_given_again_and_is_checked(tmp_path):
    def rain(t, x, y):
        return 0.5 + 0.4 * math.sin(t / 200 + x / 30)

    env, path = saved(tmp_path, precipitation=rain)
    with pytest.raises(ValueError, match="pass that again"):
        ecoenvs.load(path)
    with pytest.raises(ValueError, match="not the one"):
        ecoenvs.load(path, precipitation=lambda t, x, y: 0.5)
    assert same(play(ecoenvs.load(path, precipitation=rain), WALK), play(env, WALK))


def test_load_does_not_silently_ignore_other_rain(tmp_path):
    with pytest.raises(ValueError, match="set_precipitation"):
        ecoenvs.load(saved(tmp_path)[1], precipitation=lambda t, x, y: 0.5)


def test_the_sb3_face_keeps_its_episode_statistics(tmp_path):
    env = ecoenvs.sb3.make_vec_env(ID, 3, seed=0, max_episode_steps=200, precipitation=0.9)
    env.reset()
    for _ in range(150):
        env.step(np.full(3, 2))
    ecoenvs.save(env, tmp_path / "run.npz")
    ends = [
        [one.step(np.full(3, 1)) for _ in range(50)][-1][3]
        for one in (env, ecoenvs.load(tmp_path / "run.npz"))
    ]
    ours, theirs = (
        [(info["episode"]["r"], info["episode"]["l"]) for info in infos] for infos in ends
    )
    assert ours == theirs and sum(earned for earned, _ in ours) > 0


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda header, arrays: header.update(format=99), "later ecoenvs"),
        (lambda header, arrays: header.update(kind="evolution run"), "not a snapshot"),
        (lambda header, arrays: header.update(id="os:system"), "No environment is registered"),
        (lambda header, arrays: header.update(face="os:system"), "Cannot load"),
        (lambda header, arrays: header["parameters"].update(view_radius=-1), "view_radius"),
        (lambda header, arrays: arrays.pop("x"), "lacks 'x'"),
        (lambda header, arrays: arrays.update(thirst=np.zeros(1)), "holds 'thirst'"),
        (lambda header, arrays: arrays.update(x=np.zeros((1, 1))), "float64"),
        (lambda header, arrays: arrays.update(x=np.zeros((2, 2), int)), "shape"),
        (lambda header, arrays: arrays.update(x=np.array([print])), "damaged"),
        (lambda header, arrays: arrays["land.plots"]["cell"].fill(99), "outside its range"),
        (lambda header, arrays: arrays["x"].fill(10**6), "land round"),
    ],
)
def test_a_bad_file_is_refused(tmp_path, change, message):
    _, path = saved(tmp_path)
    rewrite(path, change)
    with pytest.raises(ValueError, match=message):
        ecoenvs.load(path)


def test_a_truncated_file_is_refused(tmp_path):
    _, path = saved(tmp_path)
    path.write_bytes(path.read_bytes()[:5000])
    with pytest.raises(ValueError, match="damaged"):
        ecoenvs.load(path)


def test_a_failed_save_leaves_the_old_file(tmp_path, monkeypatch):
    env, path = saved(tmp_path)
    before = path.read_bytes()

    def disk_full(descriptor):
        raise OSError("No space left on device")

    env.step(1)
    monkeypatch.setattr(os, "fsync", disk_full)
    with pytest.raises(OSError, match="No space"):
        ecoenvs.save(env, path)
    assert [file.read_bytes() for file in tmp_path.iterdir()] == [before]


@pytest.mark.parametrize(
    "path",
    sorted((Path(__file__).parents[1] / "stored").glob("snapshot-*.npz")),
    ids=lambda path: path.stem,
)
def test_snapshots_from_every_release_open_whole(path, tmp_path):
    """Whatever both the file and today's export hold is equal, and the run goes on from either."""
    env = ecoenvs.load(path)
    with np.load(path) as file:
        arrays = {name: file[name] for name in file if not name.startswith("header.")}
    then = Stored(arrays, env.model.all_migrations()).arrays
    now = Stored(env.model.export(env.batch.worlds)).arrays
    shared = [name for name in now if name in then and now[name].shape == then[name].shape]
    assert then["t"][0] > 0 and len(shared) > 0.9 * len(now)
    for name in shared:
        assert same(then[name], now[name]), name
    ecoenvs.save(env, tmp_path / "again.npz")
    assert same(play(ecoenvs.load(tmp_path / "again.npz"), [1] * 60), play(env, [1] * 60))


class Renovated(Gambler):
    """A later version, whose purse has a new name and which has gained two fields."""

    migrations = (
        kit.Renamed("purse", "wallet.coins"),
        kit.Added("peak", lambda arrays: arrays["wallet.coins"]),
        kit.Added("debts"),
        kit.Dropped("notes"),
    )

    def state(self):
        wallet = {"coins": kit.bounded(0, 0, self.goal)}
        return {"wallet": wallet, "peak": 0, "debts": 7, "workings": kit.transient(0.0)}


def test_migrations_rename_add_and_drop_fields():
    old = Batch(Gambler(stake=4), 2)
    old.reset(seed=0)
    stored = old.model.export(old.worlds) | {"notes.first": np.zeros(2), "workings": np.ones(2)}
    new = Batch(Renovated(stake=4), 2)
    new.restore(stored, started=True)
    fields = [new.worlds[name].tolist() for name in ("wallet.coins", "peak", "debts", "workings")]
    assert fields == [[4, 4], [4, 4], [7, 7], [0, 0]]

    new.worlds["peak"][:] = 9
    current = {name: array.copy() for name, array in new.model.export(new.worlds).items()}
    assert "workings" not in current
    new.restore(current, started=True)
    assert new.worlds["peak"].tolist() == [9, 9]
    with pytest.raises(ValueError, match=r"'wallet\.coins' holds 11, outside its range of 0 to 10"):
        new.restore(current | {"wallet.coins": np.array([3, 11])}, started=True)
