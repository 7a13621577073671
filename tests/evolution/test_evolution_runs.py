"""A run is the same however it is shared out or interrupted, and its folder is kept safe."""

import errno
import json
import os
import shutil
import subprocess
import sys
import threading
from pathlib import Path
from unittest import mock

import numpy as np
import psutil
import pytest
from experiments import NICHES, SEEDS, evolve, outcome, stop_after
from typer.testing import CliRunner

import ecoenvs
from ecoenvs.cli import app
from ecoenvs.core.storage.archive import read_archive, write_archive
from ecoenvs.evolution.evaluate import workers
from ecoenvs.evolution.search.generational_run import Extinction

STORED = Path(__file__).parents[1] / "stored"
RESULTS = ("history.csv", "best.json")


@pytest.fixture(autouse=True)
def small_plots(monkeypatch):
    monkeypatch.setattr("ecoenvs.evolution.plot.MOST_PANELS", 1)


@pytest.fixture(scope="module")
def whole(tmp_path_factory):
    folder = tmp_path_factory.mktemp("whole")
    return evolve(NICHES, folder), folder


def contents(folder, names=None):
    files = [folder / name for name in names] if names else folder.rglob("[a-z0-9]*.*")
    return {file.name: file.read_bytes() for file in files}


def interrupted(folder, generation=3, **settings):
    with pytest.raises(KeyboardInterrupt):
        evolve(NICHES, folder, report=stop_after(generation), **settings)


@pytest.mark.parametrize("threads", [2, 5])
def test_threads_change_nothing(whole, threads):
    assert outcome(evolve(NICHES, threads=threads)) == outcome(whole[0])


def test_a_thread_builds_one_evaluator_for_a_whole_run(monkeypatch):
    built = mock.Mock(wraps=workers.evaluator_for)
    monkeypatch.setattr(workers, "evaluator_for", built)
    evolve(NICHES)
    assert built.call_count == 1


def test_the_seed_changes_the_run(whole):
    assert outcome(evolve(NICHES, seed=1))[0] != outcome(whole[0])[0]


def test_a_dask_worker_can_be_killed_in_mid_run():
    distributed = pytest.importorskip("distributed")
    longer = NICHES | {"life": NICHES["life"] | {"episodes": 100}}
    loopback = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
    loopback |= {
        "worker_dashboard_address": "127.0.0.1:0",
        "scheduler_kwargs": {"dashboard": False},
    }
    with distributed.LocalCluster(n_workers=2, threads_per_worker=1, **loopback) as cluster:
        victim = psutil.Process(cluster.workers[0].pid)
        killer = threading.Timer(0.02, victim.kill)

        def report(row):
            if row["generation"] == 1:
                killer.start()

        run = evolve(longer, scheduler=cluster.scheduler_address, report=report)
        assert not victim.is_running() or victim.status() == psutil.STATUS_ZOMBIE
    assert outcome(run) == outcome(evolve(longer))


def test_the_command_resumes_after_kill_9(tmp_path):
    config = tmp_path / "experiment.json"
    config.write_text(json.dumps(NICHES | {"generations": 60}))
    arguments = ["evolve", str(config), "--out", str(tmp_path / "killed")]
    command = [sys.executable, "-c", "from ecoenvs.cli import main; main()", *arguments]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as process:
        for _ in range(3):
            assert process.stdout.readline().startswith(b"Generation")
        process.kill()
    assert not (tmp_path / "killed" / "best.npz").exists()
    output = CliRunner().invoke(app, arguments, catch_exceptions=False).output
    assert "Generation 2:" not in output and "Generation 59:" in output
    evolve(config, tmp_path / "whole")
    assert contents(tmp_path / "killed", RESULTS) == contents(tmp_path / "whole", RESULTS)


@pytest.mark.parametrize(
    "settings",
    [
        {"optimiser": "cma-es"},
        {"change": {"between_generations": 0.3}, "opponent": {"genes": {"env.change": {}}}},
    ],
)
def test_resuming_after_ctrl_c(settings, tmp_path):
    interrupted(tmp_path, **settings)
    assert outcome(evolve(NICHES, tmp_path, **settings)) == outcome(evolve(NICHES, **settings))


def test_cma_es_goes_on_from_its_mean_if_it_cannot_retrace_its_steps(tmp_path):
    interrupted(tmp_path, optimiser="cma-es")
    path = tmp_path / "checkpoints" / "0000004.npz"
    header, arrays = read_archive(path, "genome", 2)
    arrays["optimiser.0.position"] = np.array([[0.25] * 6, [1e-4] * 6])
    write_archive(path, "genome", 2, header, arrays)
    with pytest.warns(UserWarning, match="does not retrace"):
        run = evolve(NICHES, tmp_path, optimiser="cma-es")
    assert run.best.genes["policy.epsilon"] == pytest.approx(0.25, abs=0.01)
    assert outcome(evolve(NICHES, tmp_path, optimiser="cma-es")) == outcome(run)


def test_a_finished_run_can_be_extended_from_its_own_config(whole, tmp_path):
    evolve(NICHES, tmp_path, generations=2)
    evolve(tmp_path / "config.json", tmp_path, generations=6)
    assert contents(tmp_path, RESULTS) == contents(whole[1], RESULTS)


def test_what_a_run_writes(whole):
    run, folder = whole
    table = np.loadtxt(folder / "history.csv", delimiter=",", skiprows=1)
    assert table.tolist() == [list(row) for row in run.history.tolist()]
    assert json.loads((folder / "best.json").read_text())["fitness"] == run.fitness
    assert json.loads((folder / "versions.json").read_text())["used"][0]["numpy"] == np.__version__
    assert (folder / "history.png").read_bytes().startswith(b"\x89PNG")
    assert len(list((folder / "checkpoints").iterdir())) == 3
    assert ecoenvs.load_genome(folder / "best.npz").numbers.tolist() == run.best.numbers.tolist()


def test_the_best_genome_is_a_policy(whole, tmp_path):
    path = whole[1] / "best.npz"
    genome = ecoenvs.load_genome(path)
    player = genome.policy()
    assert player.policy.epsilon == genome.genes["policy.epsilon"]
    assert player.mind.values[:, 0].tolist() == genome.genes["memory.values[:, 0]"].tolist()
    assert ecoenvs.rollout(genome.make_env(), player, 50)["return"].mean() > 80
    gif = tmp_path / "best.gif"
    watch = ["watch", "Niches", "--policy", str(path), "--gif", str(gif), "--steps", "3"]
    CliRunner().invoke(app, [*watch, "--set", "change=0.5"], catch_exceptions=False)
    assert gif.read_bytes().startswith(b"GIF")
    with pytest.raises(ValueError, match="evolved on ecoenvs/Niches-v0"):
        genome.policy("SeedBank-v0")


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"seed": 1}, "different run.*seed was 0 and is now 1"),
        ({"genes": {"policy.epsilon": {"high": 0.5}}}, "different run.*high was 1.0"),
        ({"generations": 5}, "already has 6 generations"),
    ],
)
def test_a_different_run_is_never_overwritten(whole, settings, message):
    before = contents(whole[1])
    with pytest.raises(ValueError, match=message):
        evolve(NICHES, whole[1], **settings)
    assert contents(whole[1]) == before


def test_another_function_is_a_different_run(tmp_path):
    experiment = {"env": "Niches-v0", "genes": {"x": {}}, "population": 2, "generations": 1}
    evolve(experiment, tmp_path, life={"function": lambda env, genes, seed: genes["x"]})
    with pytest.raises(ValueError, match=r"different run.*life\.function"):
        evolve(experiment, tmp_path, life={"function": lambda env, genes, seed: -genes["x"]})


def test_a_folder_in_use_is_refused(tmp_path):
    with pytest.raises(ValueError, match=r"another process.*\.lock"):
        evolve(NICHES, tmp_path / "busy", report=lambda row: evolve(NICHES, tmp_path / "busy"))


def test_a_full_disk_loses_one_generation(whole, tmp_path, monkeypatch):
    def no_space(file):
        raise OSError(errno.ENOSPC, "No space left on device")

    def fill_disk(row):
        if row["generation"] == 2:
            patch.setattr(os, "fsync", no_space)

    with monkeypatch.context() as patch, pytest.raises(OSError, match=r"No space.*are safe"):
        evolve(NICHES, tmp_path, report=fill_disk)
    with (tmp_path / "history.csv").open("a") as file:
        file.write("3,-1,17")  # as far as it might have got
    resumed = []
    evolve(NICHES, tmp_path, report=resumed.append)
    assert len(resumed) == 3 and contents(tmp_path, RESULTS) == contents(whole[1], RESULTS)


def test_a_damaged_checkpoint_gives_way_to_the_one_before(whole, tmp_path):
    interrupted(tmp_path)
    newest = tmp_path / "checkpoints" / "0000004.npz"
    newest.write_bytes(newest.read_bytes()[:500])
    with pytest.warns(UserWarning, match="damaged.*going on from generation 3"):
        assert outcome(evolve(NICHES, tmp_path)) == outcome(whole[0])
    for checkpoint in (tmp_path / "checkpoints").iterdir():
        checkpoint.write_bytes(b"")
    before = contents(tmp_path)
    with pytest.raises(ValueError, match="no checkpoint is whole"):
        evolve(NICHES, tmp_path)
    assert contents(tmp_path) == before


def test_extinction_leaves_earlier_generations(tmp_path):
    reckless = {"genes": {"policy.germination": {"start": 1, "spread": 0}}, "generations": 50}
    reckless |= {"optimiser": {"selection": "proportional", "mutation_rate": 0}}
    years = [dict(one, chance=n) for one, n in zip(SEEDS["conditions"], (5, 1), strict=True)]
    with pytest.raises(Extinction, match="zero or less") as caught:
        evolve(SEEDS, tmp_path, conditions=years, change={"between_generations": 1}, **reckless)
    lived = caught.value.generation
    assert len((tmp_path / "history.csv").read_text().splitlines()) == 1 + lived > 1
    last = ecoenvs.load_genome(tmp_path / "checkpoints" / f"{lived:07}.npz")
    assert last.genes == {"policy.germination": 1}


@pytest.mark.parametrize("name", ["genetic", "cma-es"])
@pytest.mark.filterwarnings("ignore:CMA-ES does not retrace")
def test_a_run_in_format_1_resumes(name, tmp_path):
    folder = shutil.copytree(STORED / f"evolution-1-{name}", tmp_path / "run")
    stored = np.loadtxt(folder / "history.csv", delimiter=",", skiprows=1)
    genes = json.loads((folder / "best.json").read_text())["genes"]
    assert ecoenvs.load_genome(folder / "best.npz").genes == genes
    run = evolve(SEEDS, folder, optimiser=name, fitness={"mean": "geometric"}, generations=30)
    assert [list(row) for row in run.history[:4].tolist()] == stored.tolist()
    assert run.best.genes["policy.germination"] == pytest.approx(0.39, abs=0.02)


def test_a_run_from_a_later_release_is_left_alone(tmp_path):
    interrupted(tmp_path)
    (tmp_path / "versions.json").write_text('{"format": 99}')
    with pytest.raises(ValueError, match="upgrade"):
        evolve(NICHES, tmp_path)
