"""No kind of run loses what a folder holds, and what it stores comes back or is called damaged."""

import csv
import errno
import json
import os
import shutil
import sys
from pathlib import Path

import numpy as np
import pytest
from experiments import SEEDS, evolve, outcome, stop_after

import ecoenvs
from ecoenvs.core.storage.archive import kind_of, read_archive, write_archive
from ecoenvs.core.storage.run_folder import RunFolder
from ecoenvs.studies.helpers.job import Job

STORED = Path(__file__).parents[1] / "stored"


def habit(env, genes, seed):
    return 7.0


def of_genes(genes):
    sizes = {"population": 4, "generations": 2, "worlds": 1, "final_worlds": 1}
    return {"env": "SeedBank-v0", "life": {"function": habit}, "genes": genes} | sizes


PLAIN = of_genes({"x": {}})


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def read_rows(path):
    with path.open(encoding="utf-8", newline="") as file:
        return list(csv.reader(file))


@pytest.mark.parametrize("name", ["mean", "best", "generation", "condition", "failed"])
def test_a_gene_never_takes_a_column_of_the_history(name):
    history = evolve(of_genes({name: {"low": 0.2, "high": 0.3}})).history
    assert history[["generation", "condition", "best", "mean", "failed"]][1].tolist() == (
        (1, -1, 7, 7, 0)
    )
    assert 0.2 < history[f"gene {name}"][1] < 0.3


def test_genes_keep_their_fractions_and_their_own_lines_whatever_their_names():
    run = evolve(of_genes({"births": {}, "fitness": {}, "a": {"shape": [9]}, "a sd": {"low": 0.9}}))
    assert 0 < run.history["births"][0] < 1
    assert run.history["a sd"][0] < 0.5 < run.history["gene a sd"][0]
    drawn = [(axes.get_title(), len(axes.lines)) for axes in run.plot().axes]
    assert drawn == [("fitness", 3), ("births", 1), ("fitness", 1), ("a", 2), ("a sd", 1)]


def test_a_stored_history_in_which_a_gene_replaced_the_mean_resumes(tmp_path):
    folder = shutil.copytree(STORED / "evolution-1-gene-called-mean", tmp_path / "run")
    before = [float(row[3]) for row in read_rows(folder / "history.csv")[1:]]
    history = evolve(folder / "config.json", folder, generations=3).history
    assert history["gene mean"][:2].tolist() == before
    assert np.isnan(history["mean"]).tolist() == [True, True, False]


def test_names_stay_text_in_plots_and_spreadsheets(tmp_path):
    genes = {"=1+1": {}, r"$\nope$": {"choices": ["$^$", "_b"]}, "@größe→": {}}
    run = evolve(of_genes(genes), tmp_path)
    names = read_rows(tmp_path / "history.csv")[0][6:]
    assert names == ["'=1+1", r"$\nope$=$^$", r"$\nope$=_b", "'@größe→"]
    assert len(run.plot().axes[2].get_legend().get_texts()) == 2
    Job(RunFolder(tmp_path, ["table.csv"]), 0, 1, False).write_table(
        "table", {"-a": [" =2+2", -1.5]}
    )
    assert read_rows(tmp_path / "table.csv") == [["'-a"], ["' =2+2"], ["-1.5"]]


@pytest.mark.filterwarnings("error")
def test_a_run_with_thousands_of_columns_resumes(tmp_path):
    wide = of_genes({f"a gene with a long name {n}": {"shape": [8]} for n in range(250)})
    with pytest.raises(KeyboardInterrupt):
        evolve(wide, tmp_path, report=stop_after(0))
    assert outcome(evolve(wide, tmp_path)) == outcome(evolve(wide))


@pytest.mark.parametrize("compress", [False, True])
def test_a_flipped_bit_is_called_damage_or_changes_nothing(compress, tmp_path):
    path, numbers = tmp_path / "file.npz", np.arange(600.0)
    write_archive(path, "genome", 1, {"note": "kept"}, {"numbers": numbers}, compress)
    whole = path.read_bytes()
    for place in [*range(250), *range(len(whole) - 400, len(whole))]:
        for bit in (0, 1, 3, 7):
            flipped = bytearray(whole)
            flipped[place] ^= 1 << bit
            path.write_bytes(flipped)
            try:
                kind, (header, arrays) = kind_of(path), read_archive(path, "genome", 1)
            except ValueError as error:
                assert "is damaged" in str(error)
            else:
                assert (kind, header["note"]) == ("genome", "kept")
                assert np.array_equal(arrays["numbers"], numbers)


@pytest.mark.parametrize(
    "name", ["config.json", "versions.json", "history.csv", "best.json", "history.png"]
)
def test_a_users_file_is_never_written_over(name, tmp_path):
    (tmp_path / name).write_text(json.dumps(SEEDS))
    (tmp_path / ".download.0123abcd.part").write_text("half")
    before = contents(tmp_path)
    with pytest.raises(ValueError, match=f"not a run.*{name}"):
        evolve(SEEDS, tmp_path)
    assert contents(tmp_path) == before


def test_other_files_are_left_alone_and_only_our_drafts_are_removed(tmp_path):
    names = [".gitkeep", ".DS_Store", "slurm-7.out", ".film.mp4.0123abcd.part", "deep/.a.1.part"]
    for name in [*names, "checkpoints/mine.npz"]:
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text("mine")
    before = contents(tmp_path)
    (draft := tmp_path / "checkpoints" / ".0000001.npz.0123abcd.part").write_text("half")
    evolve(PLAIN, tmp_path)
    assert len(evolve(PLAIN, tmp_path, generations=5).history) == 5
    assert contents(tmp_path).items() >= before.items() and not draft.exists()


@pytest.mark.parametrize(
    ("lost", "message"), [("*", r"no checkpoint.*history\.csv"), ("*[56].npz", "already has 6")]
)
def test_results_are_kept_when_checkpoints_are_lost(lost, message, tmp_path):
    evolve(PLAIN, tmp_path, generations=6)
    for path in (tmp_path / "checkpoints").glob(lost):
        path.unlink()
    before = contents(tmp_path)
    with pytest.raises(ValueError, match=message):
        evolve(PLAIN, tmp_path, generations=4)
    assert contents(tmp_path) == before


@pytest.mark.skipif(sys.platform == "win32", reason="Windows has other locks")
@pytest.mark.parametrize("code", [errno.ENOSYS, errno.ENOLCK])
def test_without_flock_a_live_run_holds_its_folder_and_a_dead_one_does_not(
    code, tmp_path, monkeypatch
):
    def no_flock(*_):
        raise OSError(code, os.strerror(code))

    def intrude(row):
        left.append((tmp_path / ".lease").read_text())
        with pytest.raises(ValueError, match=r"another process.*\.lease"):
            evolve(PLAIN, tmp_path, generations=1)

    monkeypatch.setattr("fcntl.flock", no_flock)
    monkeypatch.setattr("ecoenvs.core.storage.run_folder.LEASE_SECONDS", 1.0)
    left = []
    evolve(PLAIN, tmp_path, generations=1, report=intrude)
    host = next(line for line in left[0].splitlines() if line.startswith("host="))
    (tmp_path / ".lease").write_text(left[0].replace(host, "host=another-node"))
    assert len(evolve(PLAIN, tmp_path).history) == 2


BIRTHS = ["evolution-1-world-al", "evolution-1-rift-valley", "evolution-2-world-al"]


@pytest.mark.parametrize("name", BIRTHS)
def test_a_stored_run_with_births_opens_whole_and_resumes(name, tmp_path):
    from ecoenvs.core.storage.logical_state import within
    from ecoenvs.evolution.evaluate.births import BirthsEvaluator

    folder = shutil.copytree(STORED / name, tmp_path / "run")
    best = ecoenvs.load_genome(folder / "best.npz")
    genes = {name: np.asarray(value).tolist() for name, value in best.genes.items()}
    assert genes == json.loads((folder / "best.json").read_text())["genes"]

    stored = within("0.", read_archive(folder / "checkpoints" / "0000002.npz", "genome", 2)[1])
    evaluator = BirthsEvaluator(best.decoder, lambda: None)
    evaluator.restore(stored)
    for path, array in evaluator.runner.minds.arrays():
        if f"mind.{path}" in stored and path.startswith("params."):
            assert np.array_equal(array[evaluator.living()], stored[f"mind.{path}"])
    if "observation" in stored:
        seen = evaluator.runner.outputs["observation"][evaluator.living()]
        has_acted = (stored["known_id"] == stored["world.id"])[0, evaluator.living()]
        assert np.array_equal(seen[has_acted], stored["observation"][has_acted])
    again = evaluator.export()
    assert not any(path.startswith(("observation", "mind.params")) for path in again)
    added = ("heredity.", "individual", "last_dead.", "pedigree", "mind.species")
    kept = [path for path in again if path in stored or not path.startswith(added)]
    for path in [path for path in kept if not path.startswith("world.")] + ["world.id"]:
        assert np.array_equal(again[path], stored[path]), path

    rows = read_rows(folder / "history.csv")
    history = evolve(folder / "config.json", folder, generations=3).history
    assert read_rows(folder / "history.csv")[:3] == rows
    assert history["step"][2] == 3 * history["step"][0] and history["births"][2] > 0


@pytest.mark.parametrize("field", ["alleles", "mind.slot"])
def test_a_checkpoint_with_a_mind_out_of_range_is_refused(field, tmp_path):
    folder = shutil.copytree(STORED / "evolution-2-world-al", tmp_path / "run")
    path = folder / "checkpoints" / "0000002.npz"
    header, arrays = read_archive(path, "genome", 2)
    arrays[f"0.{field}"][0] = 60_000
    write_archive(path, "genome", 2, header, arrays)
    with pytest.raises(ValueError, match=r"damaged.*holds 60000, outside its range"):
        evolve(folder / "config.json", folder, generations=3)
