import functools
import json
import shutil
from pathlib import Path

import numpy as np
import pytest
from stored_runs import RUNS, scaled

import ecoenvs
from ecoenvs import evolve
from ecoenvs.core.registry import build_model

STORED = Path(__file__).parents[1] / "stored"


@pytest.mark.parametrize("name", RUNS)
def test_a_run_of_the_first_release_opens_and_resumes(name, tmp_path):
    folder = shutil.copytree(STORED / f"evolution-1-{name}", tmp_path / "run")
    genes = ecoenvs.load_genome(folder / "best.npz").genes
    genes = {gene: np.asarray(value).tolist() for gene, value in genes.items()}
    assert genes == json.loads((folder / "best.json").read_text())["genes"]
    stored = np.loadtxt(folder / "history.csv", delimiter=",", skiprows=1)
    run = evolve(RUNS[name], folder, generations=3, threads=1)
    assert [list(row) for row in run.history[:2].tolist()] == stored.tolist()
    assert len(run.history) == 3
    if name != "partial":
        assert len(ecoenvs.rollout(run.best.make_env(max_episode_steps=5), run.best.policy(), 1))


@pytest.mark.parametrize("name", ["levels-without-cue", "reward-without-learning", "unbounded-cue"])
def test_a_new_run_refuses_settings_that_have_no_effect(name, tmp_path):
    with pytest.raises(ValueError, match=r"no effect|finite range"):
        evolve(RUNS[name], tmp_path / "run")
    assert not (tmp_path / "run").exists()


def test_a_whole_number_trait_keeps_to_its_range():
    with pytest.raises(ValueError, match="holds 4, outside its range of -1 to 3"):
        evolve(RUNS["food-corner"], genes={"env.food_corner": {"choices": [0, 4]}})
    with pytest.raises(ValueError, match="holds 4, outside its range of -1 to 3"):
        build_model("HungryThirsty-v0", evolved_traits={"food_corner": 4})
    with pytest.raises(ValueError, match="may be an index"):
        build_model("FeederWorld-v0", evolved_traits={"bird_symbol": 4})


def test_a_partial_function_with_other_arguments_is_another_run(tmp_path):
    evolve(RUNS["partial"], tmp_path, generations=1, threads=1)
    for changed in (functools.partial(scaled, by=3), functools.partial(max, by=2)):
        with pytest.raises(ValueError, match="holds a different run"):
            evolve(RUNS["partial"], tmp_path, life={"function": changed}, threads=1)
    same = {"function": functools.partial(scaled, by=2)}
    assert len(evolve(RUNS["partial"], tmp_path, life=same, generations=2, threads=1).history) == 2
