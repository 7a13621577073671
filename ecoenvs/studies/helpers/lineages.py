"""What studies of evolution by births share: replicate runs, a control for drift, and assays."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from ecoenvs.core.jit.cache import digest
from ecoenvs.evolution.experiment import read_experiment
from ecoenvs.evolution.results import Generation, Run
from ecoenvs.studies.helpers.job import Job
from ecoenvs.studies.helpers.replicates import evolve_quietly

PER_STEPS = 1000  # a rate is for each agent in so many steps
NEUTRAL = "neutral"


def evolve_replicate(
    job: Job, config: str | Mapping[str, Any] | None, seed: int, **settings: Any
) -> Run:
    """Evolve on one thread, in a folder under the study's `populations`.

    The folder is named after the seed and the experiment, so a study that was stopped resumes.
    """
    experiment = read_experiment(config, {**settings, "seed": seed})
    name = f"seed-{seed}-{digest(experiment.described())[:8]}"
    return evolve_quietly(config, job.folder.path / "populations" / name, seed=seed, **settings)


def neutral_gene(address: str, value: float, **like: Any) -> dict[str, Any]:
    """A gene that is inherited and mutates as one with the keywords `like` does, to no effect.

    All of its alleles put the same `value` at `address`, which no other gene may set.
    """
    knots = [value] * len(like.get("choices") or range(2))
    return {NEUTRAL: {**like, "sets": {address: knots}}}


class Tally(NamedTuple):
    """What happened in each world of an assay."""

    counts: dict[str, np.ndarray]
    """Of "births", of "deaths", of deaths by the name of their cause, and of each deed."""
    agent_steps: np.ndarray
    mean_population: np.ndarray

    def rates(self, name: str) -> np.ndarray:
        """For each agent in `PER_STEPS` steps, by world."""
        return PER_STEPS * self.counts[name] / self.agent_steps

    def rate(self, name: str) -> float:
        """The same, over all the worlds."""
        return float(PER_STEPS * self.counts[name].sum() / self.agent_steps.sum())


def tally(
    run: Run, generation: Generation = -1, lost: Sequence[str] = (), *, steps: int, **common: Any
) -> Tally:
    """Assay a stored generation. `common` has more keywords of `run.assay`."""
    worlds, everyone = run.assay(generation, lost, steps=steps, **common)
    deeds, model = everyone["deeds"], run.best.decoder.organisms[0].env
    each = {name: deeds[name] for name in deeds.dtype.names or () if deeds[name].ndim == 1}
    each |= {one: everyone["cause"] == one for one in getattr(model, "causes_of_death", ())}
    counts = {
        name: np.bincount(everyone["world"], values * everyone["weight"], len(worlds))
        for name, values in each.items()
    }
    counts |= {name: worlds[name] for name in ("births", "deaths")}
    return Tally(counts, steps * worlds["mean_population"], worlds["mean_population"])


def knock_outs(
    run: Run, lost: Mapping[str, Sequence[str]], *, steps: int, **common: Any
) -> dict[str, Tally]:
    """The last generation "intact", and with each of these losses, all in the same worlds."""
    treatments = {"intact": (), **lost}
    return {name: tally(run, -1, one, steps=steps, **common) for name, one in treatments.items()}
