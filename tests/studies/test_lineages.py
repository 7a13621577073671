"""Replicate runs with births, the neutral gene, and the tallies of assays."""

import numpy as np
import pytest

from ecoenvs.core.storage.run_folder import RunFolder
from ecoenvs.studies.helpers.job import Job
from ecoenvs.studies.helpers.lineages import NEUTRAL, evolve_replicate, knock_outs, neutral_gene

FOUNDERS, STEPS = 20, 300
SMALL = {
    "parameters": {"num_agents": FOUNDERS, "max_agents": 60, "thirst_steps": 150, "lifespan": 400}
    | {"birth_interval": 50, "breeding_energy": 50},
    "life": {"steps": STEPS},
    "generations": 2,
    "worlds": 1,
    "final_worlds": 1,
}


@pytest.fixture
def job(tmp_path):
    return Job(RunFolder(tmp_path, ()), 0, 1, False)


def test_a_replicate_resumes_only_its_own_run(job):
    first, again, other = (
        evolve_replicate(job, "rift-valley-brains", s, **SMALL) for s in (0, 0, 1)
    )
    shorter = evolve_replicate(job, "rift-valley-brains", 0, **SMALL | {"generations": 1})
    assert first.folder == again.folder and again.seconds_living == 0 < first.seconds_living
    assert len({first.folder, other.folder, shorter.folder}) == 3
    assert first.history.tobytes() == again.history.tobytes() != other.history.tobytes()


def test_a_neutral_gene_varies_and_changes_no_mind(job):
    genes = neutral_gene("policy.discount", 0.5, low=-1)
    run = evolve_replicate(job, "rift-valley-brains", 0, genes=genes, **SMALL)
    world = run.world()
    assert np.ptp(run.genomes()["genes"][NEUTRAL]) > 0
    assert set(world.minds["params.discount"][world.slots]) == {0.5}


def test_a_tally_accounts_for_every_birth_and_death(job):
    run = evolve_replicate(job, "rift-valley-brains", 0, **SMALL)
    found = knock_outs(run, {"no craft": ["craft"]}, steps=STEPS, worlds=2)
    intact, causes = found["intact"], run.world().model.causes_of_death
    assert intact.counts["births"].all() and intact.counts["thirst"].all()
    assert np.array_equal(intact.counts["gave_birth"], intact.counts["births"])
    assert np.array_equal(sum(intact.counts[one] for one in causes), intact.counts["deaths"])
    assert intact.rate("made_tool") > 0 == found["no craft"].rate("made_tool")
    assert intact.rates("deaths").min() <= intact.rate("deaths") <= intact.rates("deaths").max()
