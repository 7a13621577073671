"""Many small runs side by side, which keeps cores busier than sharing out each one in turn."""

import functools
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any, TypeVar

import numpy as np

from ecoenvs.core.progress import track
from ecoenvs.core.resources import all_cores
from ecoenvs.evolution.loop import evolve

Result = TypeVar("Result")

evolve_quietly = functools.partial(evolve, threads=1, progress=False)


def histories(experiment: Any, seeds: int, description: str, **settings: Any) -> np.ndarray:
    """The `history` of one run for each seed."""
    runs = track(range(seeds), description)
    return np.array([evolve_quietly(experiment, seed=seed, **settings).history for seed in runs])


def side_by_side(
    run: Callable[..., Result], cases: Sequence[tuple[Any, ...]], description: str
) -> list[Result]:
    """`run(*case)` for each case, in order. Each should use one thread."""
    pool = ThreadPoolExecutor(all_cores())
    try:
        futures = [pool.submit(run, *case) for case in cases]
        return [future.result() for future in track(futures, description)]
    finally:
        pool.shutdown(cancel_futures=True)
