"""What holds for every study: its quick run, its seeds and threads, and its stored result."""

import csv
import re
import runpy

import pytest
from study_runs import RESULTS

from ecoenvs.core.files import read_json
from ecoenvs.display import charts
from ecoenvs.studies import study
from ecoenvs.studies.helpers.claims import KINDS, NOT_JUDGED, VERDICTS
from ecoenvs.studies.helpers.job import QUICK_RUN, Job

NAMES = study.names()


def tables(folder):
    return {path.name: path.read_bytes() for path in folder.glob("*.csv")}


@pytest.mark.parametrize("name", NAMES)
def test_a_quick_study_says_so_and_depends_on_its_seed_alone(name, tmp_path, monkeypatch):
    def save_if_marked(figure, file, kind, save=charts.save):
        assert QUICK_RUN in [text.get_text() for text in figure.texts]
        save(figure, file, kind)

    monkeypatch.setattr(charts, "save", save_if_marked)
    claims = study.reproduce(name, out := tmp_path / "first", quick=True, threads=1)
    assert {claim.verdict for claim in claims} == {NOT_JUDGED}
    assert (out / f"{name}.png").stat().st_size > 10_000
    assert all(png.with_suffix(".pdf").read_bytes()[:4] == b"%PDF" for png in out.glob("*.png"))
    for path in out.glob("*.csv"):
        with path.open(encoding="utf-8") as file:
            assert {row["note"] for row in csv.DictReader(file)} <= {QUICK_RUN}

    monkeypatch.setattr(Job, "write_figure", lambda *_: None)
    study.reproduce(name, tmp_path / "threads", quick=True, threads=2)
    assert tables(tmp_path / "threads") == tables(out)
    assert study.reproduce(name, tmp_path / "seed", quick=True, seed=5, threads=1) != claims


@pytest.mark.parametrize("name", NAMES)
def test_the_stored_result_is_of_todays_defaults(name):
    record, design = read_json(RESULTS / f"{name}.json"), study.design_class(study.find(name))()
    assert record["parameters"] == design.model_dump(mode="json"), f"run scripts/claims.py {name}"
    assert (record["study"], record["quick"], record["seed"]) == (name, False, study.DEFAULT_SEED)
    ids = [claim["id"] for claim in record["claims"]]
    assert len(set(ids)) == len(ids) > 0
    for claim in record["claims"]:
        assert re.fullmatch(r"[a-z0-9.]+(-[a-z0-9.]+)*", claim["id"])
        assert claim["kind"] in KINDS and claim["verdict"] in VERDICTS
        assert not re.search(r"\bnan\b", claim["value"])


def test_the_claims_page_and_the_readmes_count_are_current():
    script = runpy.run_path(str(RESULTS.parents[1] / "scripts" / "claims.py"))
    assert set(script["stored"]()) == set(NAMES)
    for path, write in ("PAGE", "page"), ("README", "readme"):
        is_current = script[path].read_text(encoding="utf-8") == script[write]()
        assert is_current, "run python scripts/claims.py"
