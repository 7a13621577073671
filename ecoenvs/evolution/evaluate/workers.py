"""Sharing trials among threads, processes or a Dask cluster. The result never depends on how."""

import contextlib
import itertools
import math
import sys
import threading
import time
import uuid
from collections.abc import Callable, Iterator
from concurrent.futures import CancelledError, ThreadPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

import ecoenvs
from ecoenvs.core.files import read_json
from ecoenvs.core.model import Model
from ecoenvs.core.registry import register
from ecoenvs.evolution.evaluate.births import BirthsEvaluator, CensusTask, Stored
from ecoenvs.evolution.evaluate.compiled import BINDING, CompiledEvaluator
from ecoenvs.evolution.evaluate.python import PythonEvaluator
from ecoenvs.evolution.evaluate.trials import Trials
from ecoenvs.evolution.experiment import Experiment
from ecoenvs.evolution.genes.decoder import GenomeDecoder
from ecoenvs.evolution.search.births import Births

# More pieces balance the load but add overhead, so each must have SECONDS_EACH of work.
PIECES_EACH, SECONDS_EACH = (1, 4, 16), 0.005
# A cluster's scheduler may be slow to start, so it is tried again and again.
SECONDS_TO_WAIT, SECONDS_TO_CONNECT = 600, 10
WORKERS_DIED = (
    "the workers died while running some lives, perhaps for want of memory. "
    "Finished generations are in the run's folder, if it has one: rerun to resume"
)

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
    from loky import BrokenProcessPool, ProcessPoolExecutor

    # The timeout ends workers whose parent was killed.
    pool = ProcessPoolExecutor(processes, timeout=60, env={"OMP_NUM_THREADS": "1"})
    try:
        yield Workers(lambda pieces: pool.map(remote, pieces), lambda: processes)
    except BrokenProcessPool as error:
        raise ChildProcessError(f"{WORKERS_DIED} ({error})") from error
    finally:
        pool.shutdown(kill_workers=True)


def connect(scheduler: str) -> Any:
    """A Dask client. A scheduler file is read at each try, as it may be absent or an old one."""
    from distributed import Client

    deadline = time.monotonic() + SECONDS_TO_WAIT
    for tries in itertools.count():
        try:
            is_file = scheduler.endswith(".json")
            is_written = is_file and Path(scheduler).read_bytes().rstrip().endswith(b"}")
            if is_file and not is_written:
                raise OSError("its file is unfinished")
            address = read_json(Path(scheduler)).get("address") if is_file else scheduler
            if not isinstance(address, str):
                raise ValueError(f"{scheduler} is not a Dask scheduler file: it has no address")
            return Client(address, timeout=SECONDS_TO_CONNECT, set_as_default=False)
        except OSError as error:
            if time.monotonic() > deadline:
                raise ConnectionError(f"no Dask scheduler at {scheduler} ({error})") from None
            if not tries:
                wait = f"waiting up to {SECONDS_TO_WAIT} s for the scheduler at {scheduler}"
                print(f"ecoenvs: {wait} ({error})", file=sys.stderr)
            time.sleep(0.5)


@contextlib.contextmanager
def on_cluster(remote: RemoteEvaluator, scheduler: str) -> Iterator[Workers]:
    try:
        from distributed import KilledWorker
    except ModuleNotFoundError as error:
        raise ModuleNotFoundError(f"{error}: install ecoenvs with its [cluster] extra") from error

    with connect(scheduler) as client:

        def count() -> int:
            while not (threads := sum(client.nthreads().values())):
                print(f"ecoenvs: waiting for a worker to join {scheduler}", file=sys.stderr)
                client.wait_for_workers(1)
            return threads

        def run(pieces: list[Trials]) -> Any:
            try:
                return client.gather(client.map(remote, pieces, key="lives", pure=False))
            except CancelledError as error:
                raise ConnectionError(f"lost {scheduler}; rerun to resume ({error})") from None
            except KilledWorker:
                raise ChildProcessError(WORKERS_DIED) from None

        yield Workers(run, count)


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
