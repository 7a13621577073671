"""Small runs of the studies that, unlike quick ones, give verdicts."""

from pathlib import Path

from ecoenvs.core.files import read_json
from ecoenvs.studies import study

RESULTS = Path(__file__).parents[1] / "docs" / "results"
SEED = 2  # not that of the stored results


def by_id(claims):
    return {claim.id: claim.verdict for claim in claims}


def stored_verdicts(name):
    return {one["id"]: one["verdict"] for one in read_json(RESULTS / f"{name}.json")["claims"]}


def verdicts(name, folder, **settings):
    """By id, from a run of the quick size but for `settings`."""
    small = {**study.design_class(study.find(name)).QUICK, **settings}
    return by_id(study.reproduce(name, folder, settings=small, seed=SEED, threads=1))


def confirm(name, folder, noisy=(), skip=(), **settings):
    """Each claim gets its stored verdict, but a `noisy` one may be inconclusive in either run."""
    found, stored = verdicts(name, folder, **settings), stored_verdicts(name)
    assert {*noisy, *skip} <= stored.keys(), "no such claim"
    excused = [one for one in noisy if "inconclusive" in (found.get(one), stored[one])]
    compared = [one for one in stored if one not in (*skip, *excused)]
    differing = {one: found.get(one) for one in compared if found.get(one) != stored[one]}
    assert compared and not differing, f"not as stored: {differing}"
