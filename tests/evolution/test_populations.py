"""What a run with births keeps of its individuals, against population genetics and head counts."""

import json
import re
import shutil
import subprocess
import sys
import threading
import time
from pathlib import Path

import numpy as np
import psutil
import pytest
from experiments import evolve, outcome
from PIL import Image
from test_heredity import HEADS, Annuals, annuals
from typer.testing import CliRunner

import ecoenvs
from ecoenvs.cli import app
from ecoenvs.core.policy import Random
from ecoenvs.core.registry import build_model
from ecoenvs.display.legend import DISTINCT
from ecoenvs.evolution import pedigree
from ecoenvs.evolution.knock_out import KnockedOut
from ecoenvs.evolution.watching import CHART_HEIGHT, chart, frames
from ecoenvs.learners.player import Player

pytestmark = pytest.mark.slow
STORED = Path(__file__).parents[1] / "stored"
CROWDED = {"num_agents": 20, "max_agents": 60, "birth_interval": 50, "breeding_energy": 50}
SHORT_LIVED = {
    "parameters": CROWDED | {"thirst_steps": 150, "lifespan": 400},
    "life": {"steps": 300},
    "optimiser": {"genomes_every": 2, "sampled_deaths": 1000},
    "generations": 5,
    "final_worlds": 1,
}
MARKS = {"memory.marks": {}}


@pytest.fixture(scope="module", autouse=True)
def _register():
    ecoenvs.register("tests/Annuals-v0", Annuals)


@pytest.fixture(scope="module")
def valley(tmp_path_factory):
    evolve("rift-valley-brains", folder := tmp_path_factory.mktemp("valley"), **SHORT_LIVED)
    return ecoenvs.load_run(folder)


def everything(run):
    tables = run.history_by_world, run.individuals, run.genomes(1), run.genomes()
    with np.load(run.folder / "checkpoints" / "0000005.npz") as last:
        stored = {name: array.tobytes() for name, array in last.items()}
    return outcome(run), [table.tobytes() for table in tables], run.newick(0), run.newick(1), stored


def test_the_individuals_account_for_every_census(valley):
    everyone = valley.individuals
    assert valley.history["refoundings"][-1] > 2
    for row in valley.history_by_world:
        own, step = everyone[everyone["world"] == row["world"]], row["step"]
        end = np.where(own["death"] < 0, 10**9, own["death"])
        assert ((own["birth"] <= step) & (end > step)).sum() == row["population"]
        assert ((end > step - 300) & (end <= step)).sum() == row["deaths"]
        born = own["birth"] + (own["deeds"]["generation"] == 0)  # founders first count a step on
        lived = (np.minimum(end, step + 1) - np.maximum(born, step - 299)).clip(0).sum()
        assert lived / 300 == pytest.approx(row["mean_population"])
    assert set(everyone["cause"]) >= {"", "thirst"}
    assert np.array_equal(everyone["offspring"], everyone["deeds"]["gave_birth"])
    assert (everyone["deeds"]["age"][everyone["cause"] == "old age"] == 400).all()


def test_a_world_is_founded_again_from_mutants_of_its_last_dead(valley):
    own = valley.individuals[valley.individuals["world"] == 0]
    assert np.array_equal(own["id"], np.arange(len(own)))
    founders = own[(own["deeds"]["generation"] == 0) & (own["birth"] > 0)]
    assert len(founders) == 20 * valley.history_by_world["refoundings"][-2] > 0
    for founder, parent in zip(founders, own[founders["parent"]], strict=True):
        assert ((parent["death"] < own["death"]) & (own["death"] <= founder["birth"])).sum() < 20
        weights = [one["genes"]["memory.input_weights"] for one in (founder, parent)]
        assert 0.01 < (weights[0] != weights[1]).mean() < 0.16


def test_stored_genomes_are_those_of_the_living(valley):
    assert valley.stored_generations == ["founders", 1, 3, 4]
    everyone = valley.individuals
    for generation, step in (("founders", 0), (1, 600), (-1, 1500)):
        is_alive = (everyone["death"] < 0) | (everyone["death"] > step)
        then = everyone[is_alive & (everyone["birth"] <= step)]
        assert valley.genomes(generation)["genes"].tobytes() == then["genes"].tobytes()
    with pytest.raises(ValueError, match="not among"):
        valley.genomes(2)


def test_the_final_world_lives_on_as_a_longer_run_does(valley, tmp_path):
    world = valley.world(1)
    for _ in range(3):
        world.step(100)
    folder = shutil.copytree(valley.folder, tmp_path / "run")
    longer = evolve("rift-valley-brains", folder, **SHORT_LIVED | {"generations": 6})
    assert world.individuals.tobytes() == longer.world(1).individuals.tobytes()
    inborn = world.individuals["genes"]["memory.output_bias"]
    assert world.minds["output_bias"][world.slots] == pytest.approx(inborn, abs=1e-5)


def test_threads_and_kill_9_leave_the_same_records(valley, tmp_path):
    program = f"""import ecoenvs, time
ecoenvs.evolve("rift-valley-brains", {str(tmp_path)!r}, threads=1, **{SHORT_LIVED!r},
               report=lambda row: time.sleep(600 * (row["generation"] == 2)))"""
    with subprocess.Popen([sys.executable, "-c", program]) as process:
        while not (tmp_path / "checkpoints" / "0000002.npz").exists() and process.poll() is None:
            time.sleep(0.002)
        process.kill()
    unfinished = ecoenvs.load_run(tmp_path)
    assert 2 <= len(unfinished.history) <= 3 and np.isnan(unfinished.fitness)
    resumed = evolve("rift-valley-brains", tmp_path, threads=2, **SHORT_LIVED)
    assert everything(resumed) == everything(valley)


def test_dask_leaves_the_same_records_though_its_worker_is_killed(valley, tmp_path):
    distributed = pytest.importorskip("distributed")
    local = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
    local |= {"worker_dashboard_address": "127.0.0.1:0", "scheduler_kwargs": {"dashboard": False}}
    with distributed.LocalCluster(n_workers=1, threads_per_worker=2, **local) as cluster:
        address = cluster.scheduler_address
        victim = psutil.Process(cluster.workers[0].pid)

        def report(row):
            if row["generation"] == 1:
                victim.suspend()  # so that it dies holding the next census's worlds
                threading.Timer(0.3, victim.kill).start()

        run = evolve(
            "rift-valley-brains", tmp_path, scheduler=address, report=report, **SHORT_LIVED
        )
        assert cluster.workers[0].pid != victim.pid
    assert everything(run) == everything(valley)


def test_a_gene_costs_energy_in_every_step():
    quiet = dict.fromkeys(("predators", "game", "thirst", "ageing"), False)
    barren = CROWDED | quiet | {"move_cost": 0, "breeding_energy": 100, "precipitation": 0.0}
    genes = {"policy.step_size": {"high": 0.01, "cost": 30}}
    settings = {"life": {"steps": 100, "cost": 0.02}, "worlds": 1, "generations": 1}
    run = evolve("rift-valley-brains", parameters=barren, genes=genes, **settings)
    everyone = run.world().individuals
    unfed = everyone[everyone["deeds"]["ate_plant"] + everyone["deeds"]["cracked_nut"] == 0]
    burnt = 100 * (0.06 + 0.02 + 30 * unfed["genes"]["policy.step_size"])
    assert len(unfed) > 5 and unfed["deeds"]["energy"] == pytest.approx(60 - burnt)
    with pytest.raises(ValueError, match="cannot be negative"):
        evolve("rift-valley-brains", life={"cost": -1})


def test_the_dead_are_sampled_evenly(tmp_path):
    run = evolve(annuals(MARKS, 10, sampled_deaths=400), tmp_path, worlds=1, generations=2)
    dead = run.individuals[run.individuals["death"] >= 0]
    assert len(set(dead["id"])) == 800 and dead["weight"].sum() == 20 * HEADS
    assert np.bincount(dead["death"])[1:] == pytest.approx(40, abs=22)


def distances(newick):
    """Between every two tips, by name."""
    stack, apart = [{}], {}
    for mark, name, length in re.findall(r"([(),])(\d*)(?::(\d+))?", newick):
        if mark == ")":
            below = {tip: far + int(length or 0) for tip, far in stack.pop().items()}
        else:
            stack += [{}] * (mark == "(")
            below = {int(name): int(length)} if name else {}
        apart |= {frozenset((a, b)): below[a] + stack[-1][b] for a in below for b in stack[-1]}
        stack[-1] = stack[-1] | below
    return apart


def test_the_pedigree_agrees_with_the_parents_of_all_who_lived(valley):
    own = valley.individuals[valley.individuals["world"] == 0]

    def line(one):
        return [*line(own["parent"][one]), one] if one >= 0 else [-1]

    apart, living = distances(valley.newick()), own["id"][own["death"] < 0]
    assert len(apart) == len(living) * (len(living) - 1) / 2 > 0
    for pair, distance in apart.items():
        first, second = map(set, map(line, pair))
        split = own["birth"][min(first ^ second)]
        assert distance == 2 * (1500 - split)


def test_lines_of_descent_meet_as_the_coalescent_says():
    """Two lines are still apart t generations back with chance (1 - 1/N)**t."""
    run = evolve(annuals(MARKS, 300), worlds=12, generations=1, final_worlds=1)
    apart = [np.mean(np.array([*distances(run.newick(n)).values()]) == 600) for n in range(12)]
    assert np.mean(apart) == pytest.approx((1 - 1 / HEADS) ** 300, abs=0.15)
    assert len(run.world().evaluator.pedigree) < 2 * HEADS


def test_families_are_the_oldest_branches():
    rows = [(0, -1, 0), (1, 0, 10), (2, 0, 20), (3, 1, 30), (4, 2, 40), (5, 2, 50)]
    tree, living = np.array(rows, pedigree.BRANCH), np.array([1, 3, 4, 5])
    groups = [np.unique(pedigree.families(tree, living, n), return_inverse=True) for n in (1, 2, 3)]
    assert [one[1].tolist() for one in groups] == [[0, 0, 0, 0], [1, 1, 0, 0], [1, 2, 0, 0]]


def test_an_assay_has_common_worlds_no_mutation_and_its_knock_out(valley):
    intact, again = (valley.assay(1, worlds=2, from_world=0) for _ in range(2))
    assert intact.individuals.tobytes() == again.individuals.tobytes()
    assert intact.worlds["births"].all()
    stored = {one.tobytes() for one in valley.genomes(1, 0)["genes"]}
    assert {one.tobytes() for one in intact.individuals["genes"]} <= stored
    still = valley.assay(1, ["north", "east", "south", "west"], worlds=2, from_world=0)
    places = [valley.assay(one, ["north", "east", "south", "west"], steps=1) for one in (1, 3)]
    first, later = (one.individuals[one.individuals["id"] < 20]["place"] for one in places)
    assert np.array_equal(first, later)
    assert np.array_equal(still.individuals[:20]["place"], first[:20])
    blind = valley.assay(1, ["water", "hydration"], worlds=2, from_world=0)
    assert blind.individuals.tobytes() != intact.individuals.tobytes()
    with pytest.raises(ValueError, match="cannot knock out 'wings'; use water"):
        valley.assay(knock_out="wings")


@pytest.mark.parametrize("kind", ["flat", "planes", "symbols", "directions"])
def test_a_knocked_out_sense_reads_as_if_nothing_were_there(kind):
    model = build_model("Climate-v0", observation=kind)
    player = Player(model, KnockedOut(intact=Random(), lost=["jelly_bean", "humidity"]))
    space = model.observation_space()
    space.seed(0)
    player(seen := space.sample())
    dulled = player._seen["observation"]
    if kind == "flat":
        view, body, dulled_view, dulled_body = seen[:-5], seen[-5:], dulled[0, :-5], dulled[0, -5:]
    else:
        view, body, dulled_view, dulled_body = (
            *map(seen.get, ("view", "body")),
            *(dulled[part][0] for part in ("view", "body")),
        )
    if kind == "symbols":
        view[view == 2] = 0
    else:
        view.reshape(4, -1)[1] = 0
    assert np.array_equal(dulled_view, view) and dulled_body.tolist() == [0, *body[1:]]


def test_watch_shows_the_population_in_its_colours(valley, tmp_path):
    first = next(frames(valley.world(), "lineage", 1, 1))
    assert (first[:500] == DISTINCT[0]).all(axis=2).any()
    for colour in ("lineage", "age", "memory.output_bias[3]"):
        gif = tmp_path / "seen.gif"
        options = ["--gif", str(gif), "--steps", "400", "--every", "200", "--colour", colour]
        assert CliRunner().invoke(app, ["watch", str(valley.folder), *options]).exit_code == 0
        with Image.open(gif) as image:
            assert image.n_frames == 3
    refused = CliRunner().invoke(app, ["watch", str(valley.folder), "--colour", "wings"])
    assert "there is no trait 'wings'" in str(refused.exception)


def test_the_chart_of_the_living_stacks_each_group_in_proportion():
    picture = chart([np.array([10, 30]), np.array([20, 0])], 4, np.array(DISTINCT), 538)
    heights = [(picture == colour).all(axis=2).sum(axis=0) for colour in DISTINCT[:2]]
    shares = np.array(heights)[:, [60, 160, 260]] / CHART_HEIGHT
    assert shares.tolist() == [[0.25, 0.5, 0], [0.75, 0, 0]]


OPENABLE = ["1-genetic", "1-cma-es", "1-gene-called-mean", "1-world-al", "1-rift-valley"]


@pytest.mark.parametrize("name", [*OPENABLE, "2-world-al", "2-refounded"])
def test_stored_runs_load(name):
    run = ecoenvs.load_run(folder := STORED / f"evolution-{name}")
    assert len(run.history) == len((folder / "history.csv").read_text().splitlines()) - 1
    result = json.loads((folder / "best.json").read_text())
    assert (run.fitness, run.lives.tolist()) == (result["fitness"], result["lives"])
    assert run.plot().axes
    assert len(ecoenvs.to_frame(run.history)) == len(run.history)
    if not run.has_births:
        with pytest.raises(ValueError, match="births"):
            run.newick()
        return
    living = run.individuals[run.individuals["death"] < 0]
    assert len(living) == run.history["population"][-1] == len(run.genomes())
    tips = re.findall(r"[(,](\d+):", run.newick())
    assert sorted(map(int, tips)) == living["id"][living["world"] == 0].tolist()


def test_a_stored_run_with_records_resumes(tmp_path):
    folder = shutil.copytree(STORED / "evolution-2-refounded", tmp_path / "run")
    before, after = ecoenvs.load_run(folder), evolve(folder / "config.json", folder, generations=3)
    dead = before.individuals[before.individuals["death"] >= 0]
    assert len(dead) and np.isin(dead["id"], after.individuals["id"]).all()
    assert after.history["refoundings"][-1] >= before.history["refoundings"][-1] > 0


def test_to_frame_spreads_out_arrays_and_nested_columns():
    table = np.zeros(
        (2, 3), [("a", "U3"), ("b", [("c", int, (2, 2)), ("d", float)]), ("e", int, 2)]
    )
    table["b"]["c"][1, 2] = [[1, 2], [3, 4]]
    frame = ecoenvs.to_frame(table)
    assert list(frame)[:3] == ["a", "b.c[0, 0]", "b.c[0, 1]"] and frame.shape == (6, 8)
    assert frame.loc[(1, 2), "b.c[1, 0]"] == 3
    assert ecoenvs.to_frame(table[0, :0]).shape == (0, 8)
    with pytest.raises(TypeError, match="named columns"):
        ecoenvs.to_frame(np.zeros(3))
