"""Evolution for a study's many small runs, which `Job.map` runs side by side."""

import functools

from ecoenvs.evolution.loop import evolve

evolve_quietly = functools.partial(evolve, threads=1, progress=False)
