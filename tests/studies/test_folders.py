"""A study takes its parameters from the right places, and loses nothing that a folder holds."""

import csv
import json
from types import SimpleNamespace
from typing import ClassVar

import pytest

from ecoenvs.studies import study
from ecoenvs.studies.helpers.claims import check, exact
from ecoenvs.studies.helpers.job import StudyDesign


class Brief(StudyDesign):
    runs: int = 100
    noise: float = 0.1

    QUICK: ClassVar = {"runs": 2}


def run(design: Brief, job):
    job.write_table("table", {"runs": [design.runs], "noise": [design.noise]})
    yield check("ran", "It ran", exact(True, "=1+1"))


@pytest.fixture
def reproduce(monkeypatch, tmp_path):
    monkeypatch.setattr(study, "find", lambda name: SimpleNamespace(run=run))

    def table_after(quick=False, seed=1, name="brief", **settings):
        study.reproduce(name, tmp_path, quick, settings, seed)
        return (tmp_path / "table.csv").read_text().splitlines()[1]

    return table_after


def test_settings_win_over_the_quick_size_and_that_over_the_config(reproduce, tmp_path):
    (tmp_path / "config.toml").write_text("runs = 50\nnoise = 0.2")
    assert reproduce(quick=True).startswith("2,0.2,Quick run")
    assert reproduce(quick=True, runs=3, noise=0.3).startswith("3,0.3,Quick run")
    assert reproduce() == "50,0.2"
    assert reproduce(runs=60) == "60,0.2"


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"quick": True}, "full run"),
        ({"runs": 99}, "already has 100 runs"),
        ({"noise": 0.2}, "noise was 0.1 and is now 0.2"),
        ({"seed": 2}, "seed was 1 and is now 2"),
        ({"nose": 0.2}, "did you mean noise"),
    ],
)
@pytest.mark.parametrize("written_by", ["today", "format 1", "release 0.1"])
def test_only_the_same_run_or_a_larger_one_replaces_a_full_run(
    reproduce, tmp_path, change, message, written_by
):
    reproduce()
    if written_by == "format 1":
        record = {"format": 1, "study": "brief", "quick": False, "sizes": {"runs": 100}}
        (tmp_path / "study.json").write_text(json.dumps(record))
    elif written_by == "release 0.1":
        (tmp_path / "study.json").unlink()
        (tmp_path / "claims.csv").write_bytes(b"statement,value,held\r\nIt ran,exact,True\r\n")
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    with pytest.raises(ValueError, match=message):
        reproduce(**change)
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before
    assert reproduce(runs=200) == "200,0.1"


def test_another_studys_folder_is_refused(reproduce):
    reproduce(quick=True)
    with pytest.raises(ValueError, match="study was brief"):
        reproduce(name="other")


@pytest.mark.parametrize("name", ["table.csv", "paper.pdf", "study.json"])
def test_a_users_files_are_spared(reproduce, tmp_path, name):
    (tmp_path / name).write_text("{}")
    with pytest.raises(ValueError, match=name):
        reproduce()
    assert (tmp_path / name).read_text() == "{}"


def test_claims_are_recorded_as_text(reproduce, tmp_path):
    reproduce()
    with (tmp_path / "claims.csv").open() as file:
        (row,) = csv.DictReader(file)
    assert (row["id"], row["value"], row["verdict"]) == ("ran", "'=1+1 (exact)", "held")
