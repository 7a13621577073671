"""What the loop finds, and what genes can do."""

from pathlib import Path

import numpy as np
import pytest
from experiments import NICHES, SEEDS, distance_from_target, evolve, outcome, steps_right
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import gmean
from toy import Gambler

import ecoenvs
from ecoenvs.core.jit.kernel import kernel
from ecoenvs.core.policy import Behaviour, Policy
from ecoenvs.core.registry import ENTRIES, Entry
from ecoenvs.core.state import Shared
from ecoenvs.evolution.evaluate.trials import fitness_of
from ecoenvs.evolution.experiment import read_experiment
from ecoenvs.evolution.genes.decoder import GenomeDecoder
from ecoenvs.evolution.genes.gene import Gene
from ecoenvs.evolution.search.generational_run import Extinction

CONFIGS = sorted((Path(__file__).parents[2] / "configs" / "evolution").glob("*.toml"))
FUNCTION = {"env": "Niches-v0", "population": 6, "generations": 2, "worlds": 1}


class Scripted:
    """An optimiser of a user's own, which always asks the same and notes what it is told."""

    def __init__(self, *genomes):
        self.genomes, self.told = np.array(genomes, float).reshape(len(genomes), -1), []

    def __call__(self, search):
        return self

    def ask(self):
        return self.genomes

    def tell(self, fitness):
        self.told.append(fitness)


def fitness(experiment, *genomes, generations=1, **settings):
    script = Scripted(*genomes)
    size = {"population": len(genomes), "generations": generations}
    evolve(experiment, optimiser=script, **size, **settings)
    return np.squeeze(script.told)


@pytest.mark.parametrize("optimiser", ["genetic", "cma-es"])
@pytest.mark.parametrize(("mean", "best"), [("geometric", 1.6 / 4.1), ("arithmetic", 1)])
def test_germination_evolves_to_the_closed_form(optimiser, mean, best):
    run = evolve(SEEDS, optimiser=optimiser, fitness={"mean": mean}, generations=40)
    assert run.best.genes["policy.germination"] == pytest.approx(best, abs=0.01)


def test_fitness_is_the_weighted_mean_less_costs():
    good, bad = np.array([0.9, 2.95, 5]), np.array([0.9, 0.45, 0])
    years = [dict(one, chance=n) for one, n in zip(SEEDS["conditions"], (3, 1), strict=True)]
    found = fitness(SEEDS, 0, 0.5, 1, conditions=years, fitness={"mean": "geometric"})
    assert found == pytest.approx(good**0.75 * bad**0.25)
    priced = {"genes": {"policy.germination": {"cost": 2}}, "life": {"cost": 0.1}}
    found = fitness(SEEDS, 0, 0.5, 1, fitness={"baseline": 1, "scale": 3}, **priced)
    assert found == pytest.approx(1 + 3 * (good + bad) / 2 - 0.1 - np.array([0, 1, 2]))


@given(st.lists(st.floats(1e-3, 1e6), min_size=6, max_size=6))
def test_lives_are_averaged_within_a_condition_first(lives):
    lives, chances = np.reshape(lives, (1, 3, 2)), np.array([0.2, 0.3, 0.5])
    expected = gmean(lives[0].mean(axis=1), weights=chances)
    assert fitness_of(lives, chances, "geometric") == pytest.approx([expected])


def test_zero_negative_and_nan_have_defined_fitness():
    lives = np.array([[4, 9], [0, 9], [-4, -9], [np.nan, 9], [np.inf, 9]])[:, :, None]
    halves, failed = np.array([0.5, 0.5]), -np.inf
    assert fitness_of(lives, halves, "geometric") == pytest.approx([6, 0, 0, failed, failed])
    assert fitness_of(lives, halves, "arithmetic") == pytest.approx(
        [6.5, 4.5, -6.5, failed, failed]
    )


@pytest.mark.parametrize("optimiser", ["genetic", "cma-es", {"selection": "proportional"}])
def test_lives_that_give_nan_are_counted_and_never_win(optimiser):
    def fragile(env, genes, seed):
        return genes["x"] if genes["x"] < 0.5 else np.nan

    run = evolve(FUNCTION, life={"function": fragile}, genes={"x": {}}, optimiser=optimiser)
    assert run.history["failed"][0] > 0
    assert run.fitness == run.best.genes["x"] < 0.5
    with pytest.raises(Extinction, match=r"generation 0.*NaN"):
        evolve(FUNCTION, life={"function": fragile}, genes={"x": {"low": 0.5}})


def test_rivals_share_worlds_that_change_each_generation():
    twins = [[0.5] * 6] * 3
    shared = fitness(NICHES, *twins, generations=2)
    assert (shared == shared[:, :1]).all() and shared[0, 0] != shared[1, 0]
    assert len(set(fitness(NICHES, *twins, common_worlds=False))) == 3


def test_the_champion_is_scored_on_worlds_that_nobody_has_met():
    seeds = []
    life = {"function": lambda env, genes, seed: seeds.append(seed) or genes["x"]}
    run = evolve(FUNCTION, life=life, genes={"x": {}}, final_worlds=7)
    assert run.lives.shape == (1, 7)
    assert len(set(seeds[-7:])) == 7 and not set(seeds[-7:]) & set(seeds[:-7])


def test_conditions_change_between_generations_at_the_given_rate():
    run = evolve(SEEDS, change={"between_generations": 0.4}, generations=600, population=2)
    condition = run.history["condition"]
    assert np.mean(np.diff(condition) != 0) == pytest.approx(0.2, abs=0.05)
    assert (
        run.history["best"][condition == 1].max()
        <= 0.9
        <= run.history["best"][condition == 0].min()
    )


def test_conditions_change_within_a_life():
    life = {"life": {"episodes": 4}, "genes": {"policy.germination": {"start": 1, "spread": 0}}}
    settings = life | {"optimiser": {"mutation_rate": 0}, "final_worlds": 400}
    steady = evolve(SEEDS, change={"spells": 4, "between_spells": 0}, **settings)
    assert steady.lives.mean(axis=1).tolist() == [20, 0]
    changing = evolve(SEEDS, change={"spells": 4}, **settings)
    assert changing.lives.mean(axis=1) == pytest.approx([12.5, 7.5], abs=0.7)


def test_a_mind_keeps_what_it_learned_from_spell_to_spell():
    still = {"parameters": {"change": 0, "max_episode_steps": 1, "reliability": 1}, "worlds": 20}
    life = {"policy": "q-learning", "parameters": {"epsilon": 0}, "episodes": 30}
    experiment = still | {"env": "Niches-v0", "life": life, "genes": {"policy.step_size": {}}}
    learner, dunce = fitness(experiment, 1, 0, change={"spells": 30})
    assert learner > 24 and dunce < 10


def test_a_trait_sets_several_of_the_models_params():
    sets = {"env.seed_yield": [2, 8, 4], "env.survival": [1, 0]}
    experiment = SEEDS | {"genes": {"size": {"sets": sets}}}
    half = {"life": {"parameters": {"germination": 0.5}}}
    yields, survival = np.array([2, 5, 8, 4]), np.array([1, 0.75, 0.5, 0])
    assert fitness(experiment, 0, 0.25, 0.5, 1, **half) == pytest.approx(yields / 4 + survival / 2)
    best = evolve(experiment, **half).best
    assert best.make_env().model.survival == pytest.approx(1 - best.genes["size"])


def test_keywords_that_other_things_depend_on_take_full_effect():
    """`usual` follows from `niches`, as do the actions and the shape of the table."""
    genes = {"env.niches": {"low": 2, "high": 5, "whole": True}}
    guesser = {"policy": "q-learning", "parameters": {"epsilon": 1}}
    experiment = {"env": "Niches-v0", "life": guesser, "genes": genes, "worlds": 100}
    assert fitness(experiment, 0, 0.3, 0.6, 1) / 200 == pytest.approx(
        [1 / 2, 1 / 3, 1 / 4, 1 / 5], abs=0.02
    )
    bird = {"env": "BirdForaging-v0", "life": {"policy": "random"}}
    genes = {"env.food_chance[1]": {}, "env.meal_chances[2]": {}}
    sites = GenomeDecoder(read_experiment(bird, {"genes": genes})).sites
    assert [site.is_written for site in sites] == [False, True]


@kernel
def bet_if_bold(mind, seen):
    return int(mind.nerve[0] + mind.params.boldness + mind.task.luck > 2)


class Punter(Policy):
    boldness: float = 0

    def memory(self, model):
        return {"nerve": Shared(np.zeros(2))}

    def behaviour(self, model):
        return Behaviour(bet_if_bold)


def test_a_users_model_and_policy(tmp_path, monkeypatch):
    monkeypatch.setitem(ENTRIES, "tests/Punt-v0", Entry(Gambler, ""))
    genes = {"memory.nerve[0]": {}, "policy.boldness": {}, "env.luck": {}}
    experiment = {"env": "tests/Punt-v0", "life": {"policy": Punter()}, "genes": genes}
    experiment |= {"parameters": {"max_episode_steps": 50}, "population": 30, "generations": 8}
    assert fitness(experiment, [1, 1, 1], [0, 0.5, 1], [1, 0.5, 1], [1, 1, 0.01]).tolist() == [
        1,
        0,
        1,
        0,
    ]
    assert evolve(experiment, tmp_path).fitness > 0.9
    with pytest.raises(ValueError, match=r"life\.policy.*Punter.*pass it again"):
        ecoenvs.load_genome(tmp_path / "best.npz")
    player = ecoenvs.load_genome(tmp_path / "best.npz", life={"policy": Punter()}).policy()
    assert player(np.float32([0.3])) == 1


def test_opponents_evolve_against_each_other():
    """The plant gains by germinating. Its opponent gains too, and controls something else."""
    opponent = {"genes": {"env.seeds": {"choices": [10, 30]}}, "fitness": {"measure": "germinated"}}
    run = evolve(SEEDS, opponent=opponent, life={"episodes": 2}, generations=6, population=8)
    assert run.best.genes["env.seeds"] == 30
    last = run.history[-1]
    assert last["policy.germination"] > 0.7
    assert 2 * 30 * 0.6 < last["opponent_best"] <= 2 * 30


@pytest.mark.parametrize("diagonal", [False, True])
def test_cma_es_finds_the_minimum_of_a_function(diagonal):
    genes = {"place": {"low": -1, "high": 1, "shape": [3]}}
    optimiser = {"kind": "cma-es", "diagonal": diagonal}
    life = {"function": distance_from_target}
    run = evolve(FUNCTION, life=life, genes=genes, optimiser=optimiser, generations=70)
    assert run.best.genes["place"] == pytest.approx([0.2, -0.5, 0.7], abs=1e-3)


def test_functions_give_the_same_run_in_several_processes():
    settings = {"life": {"function": steps_right}, "genes": {"action": {"choices": [0, 1, 2]}}}
    alone = evolve(FUNCTION, **settings)
    assert alone.best.genes["action"] == 0
    assert outcome(evolve(FUNCTION, threads=2, **settings)) == outcome(alone)


def test_the_slow_path_lives_the_same_life_as_the_compiled_one():
    def by_hand(env, genes, seed):
        player = ecoenvs.policy(env, "reference")
        for _ in range(4):
            observation, done = env.reset()[0], False
            while not done:
                observation, felt, _, done, info = env.step(player(observation))
                assert felt == info["payoff"] + genes["reward.table[0]"]
                player.learn(felt, observation, False)
        return env.earned

    life = {"episodes": 4, "reward": {}}
    genes = {"env.change": {}, "reward.table[0]": {"low": -1, "high": 1}}
    experiment = FUNCTION | {
        "genes": genes,
        "change": {"spells": 2},
        "parameters": {"max_episode_steps": 20},
    }
    genomes = [0.1, 0.4], [0.5, 0.9]
    slow = fitness(experiment, *genomes, life=life | {"function": by_hand})
    assert (
        slow.tolist() == fitness(experiment, *genomes, life=life | {"policy": "reference"}).tolist()
    )


def test_an_sb3_algorithm_as_a_life():
    pytest.importorskip("stable_baselines3")
    life = {"algorithm": "A2C", "steps": 150, "parameters": {"gamma": 0}}
    genes = {"policy.learning_rate": {"high": 0.01}}
    experiment = FUNCTION | {"life": life, "genes": genes, "parameters": {"change": 0}}
    script = Scripted(0, 1)
    run = evolve(experiment, optimiser=script, population=2, generations=1, final_worlds=1)
    dunce, learner = script.told[0]
    assert dunce < 60 and learner > 100
    assert ecoenvs.rollout(run.best.make_env(), run.best.policy(), 1)["return"] > 150


@given(st.floats(1e-3, 10), st.floats(1.5, 1e3), st.booleans(), st.floats(0, 1))
def test_a_genes_start_decodes_to_itself(low, ratio, log, share):
    start = min(low + share * low * (ratio - 1), low * ratio)
    gene = Gene(low=low, high=low * ratio, log=log, start=start)
    assert gene.value(gene.founders((1,))) == pytest.approx([start])


def test_choices_and_whole_numbers_get_their_shares():
    evenly = np.append(np.arange(0.0005, 1, 0.001), [0, 1])
    alleles = Gene(choices=("a", "b", "c"), chances=(1, 1, 2)).value(evenly)
    assert np.unique(alleles, return_counts=True)[1].tolist() == [251, 250, 501]
    numbers = Gene(low=-1, high=2, whole=True).value(evenly)
    assert np.bincount(numbers + 1).tolist() == [251, 250, 250, 251]


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"populaton": 3}, "did you mean population"),
        ({"env": "Nitches-v0"}, "Did you mean ecoenvs/Niches-v0"),
        ({"genes": {"epsilon": {}}}, "must begin with one of env, policy"),
        ({"genes": {"policy.epsilom": {}}}, "no 'epsilom'; it has discount, epsilon"),
        ({"genes": {"policy.epsilon": {"high": 2}}}, "epsilon = 2.0: .* less than or equal to 1"),
        ({"genes": {"policy.epsilon": {"start": 3}}}, "start must lie from 0.0 to 1.0"),
        ({"genes": {"policy.epsilon": {"log": True}}}, "log scale needs low above 0"),
        ({"genes": {"memory.values[9]": {}}}, "out of bounds"),
        ({"genes": {"memory.values[0]": {}}}, "another gene already sets"),
        ({"genes": {"memory.visits": {}}}, "holds int64"),
        ({"genes": {"reward.table": {}}}, "reward has no 'table'"),
        ({"genes": {"env.reliability": {}}}, "set by a condition"),
        ({"life": {"policy": "os:system"}}, "use one of random, q-learning"),
        ({"life": {"policy": None, "function": "os:system"}}, "pass the function itself"),
        ({"life": {"steps": 5}}, "either episodes or steps"),
        ({"parameters": {"max_episode_steps": None}}, "never end"),
        ({"change": {"spells": 3}}, "3 spells need as many episodes"),
        ({"conditions": [{}, {"parameters": {"niches": 3}}]}, "differs between conditions"),
        ({"fitness": {"measure": "eggs"}}, r"use \['return', 'niche'\]"),
        ({"optimiser": "annealing"}, "genetic, cma-es, births"),
        ({"optimiser": {"elites": 10}}, "elites"),
        ({"optimiser": Scripted(2, 3)}, "numbers from 0 to 1 in shape"),
        ({"threads": 0}, "threads must be"),
    ],
)
def test_bad_experiments_are_refused_and_leave_the_folder_free(settings, message, tmp_path):
    with pytest.raises(ValueError, match=message):
        evolve(NICHES, tmp_path, **settings)
    assert not list(tmp_path.glob("[a-z]*"))


def test_dotted_settings_change_one_value_and_keep_the_rest():
    changes = {"genes.policy.step_size.high": 0.5, "life.parameters.epsilon": 0.3}
    experiment = read_experiment(NICHES, changes)
    assert experiment.genes["policy.step_size"] == Gene(high=0.5, cost=5)
    assert experiment.life.parameters == {"discount": 0, "epsilon": 0.3}


def test_a_run_too_large_for_memory_is_refused():
    with pytest.raises(MemoryError):
        evolve(NICHES, population=1_000_000, worlds=1_000_000)


@pytest.mark.parametrize("config", CONFIGS, ids=lambda path: path.stem)
def test_ready_configs_are_valid_and_survive_storing(config):
    experiment = read_experiment(config, {})
    decoder = GenomeDecoder(experiment)
    assert all(site.is_written == decoder.is_compiled for site in decoder.sites)
    assert read_experiment(experiment.described(), {}).described() == experiment.described()
