import numpy as np
import pytest

import ecoenvs
from ecoenvs.evolution.evaluate.workers import start_workers
from ecoenvs.evolution.experiment import read_experiment
from ecoenvs.evolution.genes.decoder import GenomeDecoder
from ecoenvs.evolution.genes.imitation import Imitation
from ecoenvs.evolution.search.imitation_run import ImitationRun
from ecoenvs.studies.imitation import NICHES
from ecoenvs.studies.study import reproduce

SMALL = NICHES | {"population": 12, "worlds": 2}
BLANK = SMALL | {"genes": {"policy.step_size": {"low": 0.4}}}


def culture(config, **imitation):
    experiment = read_experiment(config, {"imitation": imitation})
    return ImitationRun(GenomeDecoder(experiment), experiment.imitation)


def test_what_parents_learn_builds_up_without_genes():
    alone = ecoenvs.evolve(BLANK, generations=12, progress=False)
    taught = ecoenvs.evolve(BLANK, generations=12, progress=False, imitation={"source": "parents"})
    assert taught.history["mean"][0] == alone.history["mean"][0]
    assert alone.fitness < 0.6 < 0.95 < taught.fitness


def test_a_child_has_the_lesson_of_the_one_whose_genes_it_has():
    clones = BLANK | {"optimiser": {"crossover": "none", "mutation_rate": 0}}
    search = culture(clones, source="parents")
    with start_workers(search.decoder, 1, None) as workers:
        search.advance(workers)
    knew = dict(zip(search.optimisers[0].genomes[:, 0].tolist(), search.learned, strict=True))
    for gene, *lesson in search.ask(0).tolist():
        assert lesson == knew[gene].tolist()


def test_peers_show_their_genes_but_nobody_watches_itself():
    pair = culture(SMALL | {"population": 2}, source="peers").ask(0)
    assert np.array_equal(pair[:, 64:], pair[::-1, :64] >= 0.5)


def test_errors_come_at_their_rate_and_from_the_same_array():
    lessons = np.tile(np.arange(200.0), (100, 1))
    imitation = Imitation(source="peers", error=0.3)
    copies = imitation.miscopy(lessons, [100, 100], np.random.default_rng(0))
    assert (copies != lessons).mean() == pytest.approx(0.3 * 0.99, abs=0.015)
    assert np.array_equal(copies < 100, lessons < 100)


@pytest.mark.parametrize("source", ["parents", "peers"])
def test_a_run_resumes_on_other_threads_and_its_champion_keeps_its_lesson(source, tmp_path):
    config = SMALL | {"imitation": {"source": source, "error": 0.1, "weight": 0.5}}
    whole = ecoenvs.evolve(config, generations=4, threads=1, progress=False)
    ecoenvs.evolve(config, tmp_path, generations=2, threads=1, progress=False)
    resumed = ecoenvs.evolve(config, tmp_path, generations=4, threads=2, progress=False)
    assert np.array_equal(resumed.history, whole.history)
    best = ecoenvs.load_genome(tmp_path / "best.npz")
    expected = (best.genes["memory.values"] + whole.best.numbers[64:].reshape(8, 8)) / 2
    assert np.allclose(best.policy().mind.values, expected)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"imitation.memory": "visits"}, "this mind has values"),
        ({"imitation.error": 2}, "imitation.error"),
        ({"optimiser": "cma-es"}, "only the genetic optimiser"),
        ({"opponent": {"genes": {"env.usual": {}}}}, "no opponent"),
    ],
)
def test_bad_imitation_is_refused(changes, message):
    with pytest.raises(ValueError, match=message):
        ecoenvs.evolve(SMALL | {"imitation": {"source": "parents"}}, **changes)


def test_the_study_runs(tmp_path):
    assert len(reproduce("imitation", tmp_path, quick=True)) == 8
    assert (tmp_path / "imitation.png").exists()
