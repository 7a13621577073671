"""Genes that pass down through births: against population genetics, and across interruptions."""

import csv
from pathlib import Path

import numpy as np
import pytest
from experiments import evolve, outcome, stop_after
from gymnasium import spaces
from typer.testing import CliRunner

import ecoenvs
from ecoenvs.cli import app
from ecoenvs.core.jit.kernel import kernel
from ecoenvs.core.model import Rules
from ecoenvs.core.policy import Behaviour, Policy
from ecoenvs.core.population import Population, give_birth
from ecoenvs.core.random import chance, integer
from ecoenvs.core.state import blank
from ecoenvs.evolution.evaluate.births import BirthsEvaluator, CensusTask
from ecoenvs.evolution.experiment import read_experiment
from ecoenvs.evolution.genes.decoder import GenomeDecoder
from ecoenvs.evolution.search.births_run import BirthsRun
from ecoenvs.evolution.search.generational_run import Extinction

CONFIGS = Path(__file__).parents[2] / "configs" / "evolution"
HEADS = 500


@kernel
def reset(world):
    world.next_id = HEADS
    for agent in range(2 * HEADS):
        world.alive[agent] = agent < HEADS


@kernel
def step(world):
    """Wright and Fisher's model: all die, and those who chose action 1 are likelier parents."""
    elders = HEADS * (world.t % 2)
    for elder in range(elders, elders + HEADS):
        world.terminated[elder] = True
    while world.next_id < HEADS * (world.t + 2):
        parent = elders + integer(world.rng, HEADS)
        if world.action[parent] or chance(world.rng, 1 / world.params.advantage):
            world.mate_slot[give_birth(world, parent)] = elders + integer(world.rng, HEADS)


@kernel
def observe(world, agent, out):
    out[0] = 0


class Annuals(Population):
    actions = ("plain", "showy")
    breeds = endless = True
    advantage: float = 1.0

    def agent_slots(self):
        return 2 * HEADS

    def state(self):
        return {"mate_slot": blank(np.int64, 2 * HEADS)}

    def observation_space(self):
        return spaces.Discrete(1)

    def rules(self):
        return Rules(reset, step, observe)


@kernel
def act(mind, observation):
    mind.age += 1
    mind.marks[0] += 1000
    return mind.params.showy


class Plant(Policy):
    showy: bool = False

    def memory(self, model):
        return {"age": 0, "marks": blank(np.float32, 6), "pair": blank(float, 2)}

    def behaviour(self, model):
        return Behaviour(act)


@pytest.fixture(scope="module", autouse=True)
def _register():
    ecoenvs.register("tests/Annuals-v0", Annuals)


def annuals(genes, steps=1, **optimiser):
    life, optimiser = {"policy": Plant(), "steps": steps}, {"kind": "births", **optimiser}
    return {"env": "tests/Annuals-v0", "life": life, "genes": genes, "optimiser": optimiser}


def first_children(experiment):
    """The founders' alleles, and the world after their children are born."""
    decoder = GenomeDecoder(read_experiment(experiment, {}))
    new_world = BirthsRun(decoder).new_world(0)
    return new_world.alleles, BirthsEvaluator(decoder, lambda: None).measure(
        CensusTask(new_world, 1)
    )


def test_selection_follows_the_haploid_recursion():
    genes = {"policy.showy": {"choices": [False, True], "chances": [4, 1]}}
    experiment = annuals(genes, 2, mutation_rate=0, crossover="none")
    run = evolve(experiment, parameters={"advantage": 1.3}, worlds=30, generations=5)
    odds = 1.3 ** run.history["step"] / 4
    assert run.history["policy.showy=True"] == pytest.approx(odds / (1 + odds), abs=0.03)
    assert np.array_equal(run.history["depth"], run.history["step"])
    assert set(run.history["births"]) == {30 * 2 * HEADS} and run.fitness == HEADS


@pytest.mark.parametrize(("bits", "chances"), [(None, 1), (4, 4)])
def test_neutral_mutations_gather_at_the_rate_at_which_they_arise(bits, chances):
    experiment = annuals({"memory.marks": {}}, 20, mutation_rate=0.01, bits=bits)
    history = evolve(experiment, worlds=4, generations=1, final_worlds=1).history
    assert history["mutations in memory.marks"] == pytest.approx(20 * 0.01 * chances, rel=0.15)


@pytest.mark.parametrize(
    ("crossover", "switches"), [("none", 0), ("one-point", 1), ("uniform", 2.5)]
)
def test_children_have_their_parents_genes_and_nothing_that_those_learned(crossover, switches):
    genes = {"memory.marks": {"high": 10}}
    founders, after = first_children(annuals(genes, mutation_rate=0, crossover=crossover))
    mothers, fathers = (after[f"world.{who}_slot"][0, HEADS:] for who in ("parent", "mate"))
    maternal, paternal = (after["alleles"] == founders[who] for who in (mothers, fathers))
    assert (maternal | paternal).all()
    assert np.diff(maternal).sum(axis=1).mean() == pytest.approx(switches, abs=0.15)
    assert maternal.mean() == pytest.approx(0.5 if switches else 1, abs=0.05)
    assert np.allclose(after["mind.marks"], 10 * (after["alleles"] + 0.5) / 2**16)
    assert len(set(after["mind.rng"]["key"])) == HEADS


def test_a_slot_that_is_used_again_holds_a_new_mind_with_its_traits():
    trait = {"height": {"sets": {"memory.pair": [3, 5], "memory.marks[1]": [0, 1, 0]}}}
    decoder = GenomeDecoder(read_experiment(annuals(trait), {}))
    after = BirthsEvaluator(decoder, lambda: None).measure(
        CensusTask(BirthsRun(decoder).new_world(0), 4)
    )
    height = (after["alleles"] + 0.5) / 2**16
    assert not after["mind.age"].any() and not after["mind.marks"][:, 0].any()
    assert np.allclose(after["mind.pair"], 3 + 2 * height)
    assert np.allclose(after["mind.marks"][:, 1:2], 1 - abs(2 * height - 1))


def test_nudges_have_their_size_and_are_reflected_at_the_ends():
    alike = {"start": [0.5, 0.5, 0.5, 0, 1, 1], "spread": 0}
    _, after = first_children(annuals({"memory.marks": alike}, mutation_rate=1, mutation_size=0.05))
    assert after["mind.marks"][:, :3].std() == pytest.approx(0.05, rel=0.1)
    folded = 0.05 * np.sqrt(2 / np.pi)
    assert after["mind.marks"][:, 3:].mean(axis=0) == pytest.approx(
        [folded, 1 - folded, 1 - folded], abs=0.005
    )


FERTILE = {"birth_interval": 50, "breeding_energy": 50}
SMALL = {
    "world-al": {"worlds": 5, "life": {"steps": 400}},
    "rift-valley": {"worlds": 2, "life": {"steps": 300}, "parameters": {"birth_interval": 50}},
    "rift-valley-brains": {
        "life": {"steps": 300, "parameters": {"recurrent": True}, "reward": {"cues": [0, 1]}},
        "parameters": {"num_agents": 20, "thirst_steps": 200, "lifespan": 400} | FERTILE,
        "genes": {"policy.step_size": {"high": 0.01, "cost": 1}, "reward.weights": {"low": -1}},
    },
}


@pytest.mark.parametrize("name", SMALL)
def test_one_thread_two_and_a_resumed_run_agree(name, tmp_path):
    config, small = CONFIGS / f"{name}.toml", SMALL[name] | {"generations": 4, "final_worlds": 2}
    whole = evolve(config, **small)
    assert whole.history["births"].all() and whole.history["depth"][-1] > 1
    assert outcome(evolve(config, threads=2, **small)) == outcome(whole)
    assert outcome(evolve(config, seed=1, **small)) != outcome(whole)
    with pytest.raises(KeyboardInterrupt):
        evolve(config, tmp_path, report=stop_after(2), **small)
    (tmp_path / "checkpoints" / "0000003.npz").write_bytes(b"torn")
    with pytest.warns(UserWarning, match="going on from generation 2"):
        assert outcome(evolve(config, tmp_path, threads=2, **small)) == outcome(whole)
    best = ecoenvs.load_genome(tmp_path / "best.npz")
    assert np.array_equal(best.numbers, whole.best.numbers)
    env = best.make_env()
    assert best.policy(env)(env.reset(seed=0)[0]) in env.action_space


def test_a_dask_cluster_gives_the_same_run():
    distributed = pytest.importorskip("distributed")
    config, small = CONFIGS / "world-al.toml", SMALL["world-al"] | {"generations": 2}
    local = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
    local |= {"worker_dashboard_address": "127.0.0.1:0", "scheduler_kwargs": {"dashboard": False}}
    with distributed.LocalCluster(n_workers=1, threads_per_worker=2, **local) as cluster:
        run = evolve(config, scheduler=cluster.scheduler_address, **small)
    assert outcome(run) == outcome(evolve(config, **small))


def test_extinction_says_when_and_keeps_the_censuses_before_it(tmp_path):
    famine = {"plants": 0, "fewest_plants": 0, "mouthful": 1e-6, "metabolism": 0.7}
    arguments = ["evolve", str(CONFIGS / "world-al.toml"), "--out", str(tmp_path)]
    for name, value in famine.items():
        arguments += ["--set", f"parameters.{name}={value}"]
    arguments += ["--set", "life.steps=40", "--set", "worlds=2"]
    first, again = (CliRunner().invoke(app, arguments) for _ in range(2))
    assert "Step 80: " in first.output and not again.output
    for result in (first, again):
        assert isinstance(result.exception, Extinction) and result.exception.generation == 2
        assert result.exception.lasted.tolist() == [86, 86]  # 60 of energy, at 0.7 a step
    with (tmp_path / "history.csv").open() as file:
        assert [row["step"] for row in csv.DictReader(file)] == ["40", "80"]


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"population": 10, "fitness": {"baseline": 1}}, "leave out population, fitness"),
        ({"genes": {"policy.reward_step": {"cost": 1}}}, "leave out the cost of policy.reward"),
        ({"parameters": {"others": "reference"}}, "leave out parameters.others"),
        ({"genes": {"env.healing": {}}}, "all share one world"),
        ({"genes": {"policy.rehearsals": {"low": 1, "high": 9, "whole": True}}}, "rebuilds"),
        ({"life": {"steps": None}}, "steps between censuses"),
        ({"optimiser": {"bits": 17}}, "bits = 17"),
    ],
)
def test_settings_that_births_cannot_honour_are_refused(settings, message):
    with pytest.raises(ValueError, match=message):
        evolve(CONFIGS / "world-al.toml", **settings)


def test_births_need_a_model_that_breeds():
    with pytest.raises(ValueError, match="nothing is born"):
        evolve(CONFIGS / "rift-valley.toml", parameters={"births": False})
