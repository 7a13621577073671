"""An evolved genome has the same genes wherever it is used."""

import copy
import pickle
from pathlib import Path

import numpy as np
import pytest
from experiments import NICHES, evolve
from typer.testing import CliRunner

import ecoenvs
from ecoenvs.cli import app
from ecoenvs.core.state import bounded
from ecoenvs.envs.rift_valley.env import RiftValley
from ecoenvs.evolution.experiment import read_experiment
from ecoenvs.evolution.genes.decoder import GenomeDecoder
from ecoenvs.evolution.genes.genome import Genome
from ecoenvs.learners.q_learning import QLearning

CONFIGS = Path(__file__).parents[2] / "configs" / "evolution"
STORED = Path(__file__).parents[1] / "stored"


def genome_of(config, numbers, **changes):
    return Genome(GenomeDecoder(read_experiment(config, changes)), np.array(numbers, float))


def stepped(env, player, seed):
    (observation, _), earned, done = env.reset(seed=int(seed)), 0, False
    player.reset(int(seed))
    while not done:
        observation, reward, terminated, truncated, _ = env.step(player(observation))
        player.learn(reward, observation, terminated)
        earned, done = earned + reward, terminated or truncated
    return earned


def test_a_genome_prints_its_small_genes_and_the_shapes_of_its_large_ones():
    genes = {"policy.step_size": {"high": 0.5}}
    decoder = GenomeDecoder(read_experiment("rift-valley-brains", {"genes": genes}))
    genome = Genome(decoder, np.full(decoder.size, 0.5))
    large = {name: gene.shape for name, gene in genome.genes.items() if np.size(gene) > 10}
    assert "memory.input_weights" in large
    for name, shape in large.items():
        assert f"'{name}': <array of shape {shape}>" in repr(genome)
    assert "'policy.step_size': 0.25" in repr(genome)
    assert len(repr(genome)) < 50 * len(genome.genes)


def test_a_specialist_starves_in_a_drought_however_it_is_played(tmp_path):
    short = {"parameters": {"max_episode_steps": 300}}
    specialist, generalist = (
        genome_of(CONFIGS / "diet-breadth.toml", [breadth, 0.9], **short) for breadth in (0, 0.5)
    )
    for genome in (specialist, generalist):
        env = genome.make_env(1)
        table = ecoenvs.rollout(env, genome.policy(), episodes=1)
        assert table["return"][0] == pytest.approx(stepped(env, genome.policy(), table["seed"][0]))
        assert (table["return"][0] > 0) == (genome is generalist)
    ecoenvs.save(env, tmp_path / "env.npz")
    for twin in (copy.deepcopy(env), ecoenvs.load(tmp_path / "env.npz")):
        assert twin.unwrapped.batch.worlds["params.worth"][0, 2:4].tolist() == [0.5, 3.25]


def test_a_mind_keeps_its_genes_and_its_lesson_in_copies_and_rollouts():
    genes = {"policy.epsilon": {}, "memory.values[:, 0]": {}, "reward.payoff": {"low": -1}}
    life = {"policy": "q-learning", "reward": {}}
    experiment = {"env": "Niches-v0", "life": life, "genes": genes}
    experiment["imitation"] = {"source": "peers", "weight": 0.5}
    genome = genome_of(experiment, [0.1, 1, 1, 1, 1, 0.25, *[4] * 16])
    for player in (
        pickle.loads(pickle.dumps(genome)).policy(),
        pickle.loads(pickle.dumps(genome.policy())),
    ):
        assert player.mind.values.tolist() == [[2.5, 2, 2, 2]] * 4
        assert (player.mind.params.epsilon, player.mind.inborn_reward.payoff) == (0.1, -0.5)
        table = ecoenvs.rollout(genome.make_env(), player, episodes=1)
        assert table["return"][0] == stepped(genome.make_env(), player, table["seed"][0])


def test_a_q_learners_first_update_does_not_wipe_out_what_it_copied():
    experiment = {"env": "Niches-v0", "imitation": {"source": "peers"}}
    experiment |= {"life": {"policy": "q-learning"}, "genes": {"policy.epsilon": {}}}
    player, cue = genome_of(experiment, [0, *[10] * 16]).policy(), np.float32([1, 0, 0, 0])
    action = player(cue)
    player.learn(0, cue, True)
    assert player.mind.values[0, action] == pytest.approx(10 * (1 - 2**-0.7))


class Bookmarked(QLearning):
    def memory(self, model):
        return {**super().memory(model), "page": bounded(0, 0, 3)}


@pytest.mark.parametrize(
    ("experiment", "gene", "message"),
    [
        (
            {"env": "FeederWorld-v0", "life": {"policy": "random", "steps": 1}},
            "env.bird_symbol",
            "index",
        ),
        ({"env": "Niches-v0", "life": {"policy": "random"}}, "memory.action_count", "index"),
        (NICHES | {"life": {"policy": Bookmarked()}}, "memory.page", "outside its range of 0 to 3"),
    ],
)
def test_a_gene_cannot_put_an_index_out_of_range(experiment, gene, message):
    genes = {gene: {"high": 10**6, "whole": True}}
    with pytest.raises(ValueError, match=message):
        evolve(experiment | {"genes": genes, "change": {}})


def test_watching_after_births_shows_the_genome_in_every_slot(tmp_path, monkeypatch):
    """Its last frame is of the world that a compiled life of clones comes to."""
    path, seen = STORED / "evolution-1-rift-valley" / "best.npz", []

    def picture(model, world):
        seen.append((model.others, world.t, world.next_id, world.action.copy()))
        return np.full((8, 8, 3), len(seen), np.uint8)

    monkeypatch.setattr(RiftValley, "picture", picture)
    words = ["watch", "RiftValley", "--policy", str(path), "--gif", str(tmp_path / "a.gif")]
    words += ["--steps", "100", "--every", "1", "--seed", "3"]
    CliRunner().invoke(app, words, catch_exceptions=False)
    assert [(others, t) for others, t, _, _ in seen] == [(None, t) for t in range(101)]
    assert seen[-1][2] > seen[0][2]

    from ecoenvs.core.run.compiled_runner import CompiledRunner

    best = ecoenvs.load_genome(path)
    player = best.policy()
    clones = CompiledRunner(best.make_world().model, player.policy, 1, like=player.minds)
    clones.reseed(np.uint64(3))
    before_births = max(t for _, t, born, _ in seen if born == seen[0][2])
    clones.run(steps=before_births)
    assert before_births and np.array_equal(clones.worlds["action"][0], seen[before_births][3])


def test_fitness_does_not_depend_on_slots_that_stay_empty():
    experiment = {"env": "RiftValley-v0", "life": {"policy": "reference", "steps": 40}}
    experiment |= {"genes": {"policy.thirsty": {}}, "population": 2, "generations": 1}
    few, many = (
        evolve(experiment, worlds=1, final_worlds=1, parameters={"max_agents": slots}).fitness
        for slots in (200, 400)
    )
    assert few > 0 and many == pytest.approx(few, rel=0.25)


def test_a_shipped_experiment_runs_by_name_from_anywhere(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert "bet-hedging" in CliRunner().invoke(app, ["list"]).output
    words = ["evolve", "bet-hedging", "--out", "bet-hedging", "--threads", "1"]
    for generations in (1, 2):
        CliRunner().invoke(
            app, [*words, "--set", f"generations={generations}"], catch_exceptions=False
        )
    assert len(evolve("bet-hedging", "bet-hedging", generations=2).history) == 2
