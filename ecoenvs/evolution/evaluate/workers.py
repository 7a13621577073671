"""Sharing trials among threads, processes or a Dask cluster. The result never depends on how."""

import contextlib
import itertools
import math
import threading
import uuid
from collections.abc import Callable, Iterator
from concurrent.futures import CancelledError, ThreadPoolExecutor
from dataclasses import dataclass, field
from typing import Any

import numpy as np

import ecoenvs
from ecoenvs.core.model import Model
from ecoenvs.core.registry import register
from ecoenvs.core.run.pools import cluster_client, cluster_threads, process_pool
from ecoenvs.evolution.evaluate.births import BirthsEvaluator, CensusTask, Stored
from ecoenvs.evolution.evaluate.compiled import BINDING, CompiledEvaluator
from ecoenvs.evolution.evaluate.python import PythonEvaluator
from ecoenvs.evolution.evaluate.trials import Trials
from ecoenvs.evolution.experiment import Experiment
from ecoenvs.evolution.genes.decoder import GenomeDecoder
from ecoenvs.evolution.search.births import Births

# More pieces balance the load but add overhead, so each must have SECONDS_EACH of work.
PIECES_EACH, SECONDS_EACH = (1, 4, 16), 0.005

here = threading.local()


@dataclass
class CensusTaker:
    """Runs each world in new memory, so that no trace of another reaches its checkpoint."""

    decoder: GenomeDecoder
    check: Callable[[], object]
    seconds: float = 0.0

    def measure(self, task: CensusTask) -> Stored:
        with BINDING:
            evaluator = BirthsEvaluator(self.decoder, self.check)
        world = evaluator.measure(task)
        self.seconds += evaluator.seconds
        return world


Evaluator = CompiledEvaluator | PythonEvaluator | CensusTaker


@dataclass
class RemoteEvaluator:
    """What a worker in another process needs to know. It is called with trials to run."""

    experiment: Experiment
    model: type[Model]
    version: str = ecoenvs.__version__
    token: str = field(default_factory=lambda: uuid.uuid4().hex)

    def __call__(self, trials: Trials) -> tuple[np.ndarray, float]:
        if getattr(here, "token", None) != self.token:
            if self.version != ecoenvs.__version__:
                raise ValueError(f"a worker has ecoenvs {ecoenvs.__version__}, not {self.version}")
            with BINDING:
                register(self.experiment.env, self.model)
                here.evaluator = evaluator_for(GenomeDecoder(self.experiment), lambda: None)
            here.token = self.token
        return timed(here.evaluator, trials)


def evaluator_for(decoder: GenomeDecoder, check: Callable[[], object]) -> Evaluator:
    if isinstance(decoder.experiment.optimiser, Births):
        return CensusTaker(decoder, check)
    return CompiledEvaluator(decoder, check) if decoder.is_compiled else PythonEvaluator(decoder)


def timed(evaluator: Evaluator, trials: Any) -> tuple[Any, float]:
    evaluator.seconds = 0.0
    return evaluator.measure(trials), evaluator.seconds


def cuts(length: int, parts: int) -> list[slice]:
    parts = min(parts, length)
    edges = [length * part // parts for part in range(parts + 1)]
    return [slice(*ends) for ends in itertools.pairwise(edges)]


def equal_pieces(genomes: int, worlds: int, wanted: int) -> list[tuple[slice, slice]]:
    """Worlds are cut first, so that a piece meets few conditions."""
    by_world = cuts(worlds, worlds if worlds < 2 * wanted and wanted > 1 else wanted)
    by_genome = cuts(genomes, math.ceil(wanted / len(by_world)))
    return [(some, these) for these in by_world for some in by_genome]


class Workers:
    """`run` maps pieces of trials to their results, and `count` says how many can run at once."""

    def __init__(self, run: Callable[[list[Any]], Any], count: Callable[[], int]) -> None:
        self.run, self.count = run, count
        self.seconds = 0.0
        """The mean time that a worker has spent inside lifetimes."""
        self.pieces_each = 4

    def measure(self, trials: Trials) -> np.ndarray:
        count = self.count()
        pieces = equal_pieces(*trials.shape, 1 if count == 1 else self.pieces_each * count)
        results = list(self.run([trials.part(*piece) for piece in pieces]))
        measured, before = np.zeros(trials.shape + results[0][0].shape[2:]), self.seconds
        for piece, (values, seconds) in zip(pieces, results, strict=True):
            measured[piece] = values
            self.seconds += seconds / count
        affordable = max(1, (self.seconds - before) / SECONDS_EACH)
        self.pieces_each = max(each for each in PIECES_EACH if each <= affordable)
        return measured


@contextlib.contextmanager
def on_threads(decoder: GenomeDecoder, threads: int) -> Iterator[Workers]:
    stopping, mine = threading.Event(), threading.local()

    def check() -> None:
        if stopping.is_set():
            raise CancelledError

    def run(trials: Trials) -> tuple[np.ndarray, float]:
        if not hasattr(mine, "evaluator"):
            with BINDING:
                mine.evaluator = evaluator_for(decoder, check)
        return timed(mine.evaluator, trials)

    with ThreadPoolExecutor(threads) as pool:
        share: Any = map if threads == 1 else pool.map
        try:
            yield Workers(lambda pieces: share(run, pieces), lambda: threads)
        finally:
            stopping.set()


@contextlib.contextmanager
def on_processes(remote: RemoteEvaluator, processes: int) -> Iterator[Workers]:
    with process_pool(processes) as pool:
        yield Workers(lambda pieces: pool.map(remote, pieces), lambda: processes)


@contextlib.contextmanager
def on_cluster(remote: RemoteEvaluator, scheduler: str) -> Iterator[Workers]:
    with cluster_client(scheduler) as client:

        def run(pieces: list[Trials]) -> Any:
            return client.gather(client.map(remote, pieces, key="lives", pure=False))

        yield Workers(run, lambda: cluster_threads(client))


def start_workers(
    decoder: GenomeDecoder, threads: int, scheduler: str | None
) -> contextlib.AbstractContextManager[Workers]:
    """Compiled lifetimes release the GIL, so they use threads. Those in Python use processes."""
    remote = RemoteEvaluator(decoder.experiment, type(decoder.organisms[0].env))
    if scheduler is not None:
        return on_cluster(remote, str(scheduler))
    if decoder.is_compiled or threads == 1:
        return on_threads(decoder, threads)
    return on_processes(remote, threads)
