"""Other processes to work in: a pool on this machine, or the workers of a Dask cluster."""

import contextlib
import itertools
import sys
import time
from collections.abc import Callable, Generator, Iterator, Sequence
from concurrent.futures import CancelledError, Executor, as_completed
from pathlib import Path
from typing import Any

from ecoenvs.core.files import read_json

# A cluster's scheduler may be slow to start, so it is tried again and again.
SECONDS_TO_WAIT, SECONDS_TO_CONNECT = 600, 10
WORKERS_DIED = (
    "the workers died while running some lives, perhaps for want of memory. "
    "Finished work is in the run's folder, if it has one: rerun to resume"
)


@contextlib.contextmanager
def process_pool(processes: int) -> Iterator[Executor]:
    from loky import BrokenProcessPool, ProcessPoolExecutor

    # The timeout ends workers whose parent was killed.
    pool = ProcessPoolExecutor(processes, timeout=60, env={"OMP_NUM_THREADS": "1"})
    try:
        yield pool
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
def cluster_client(scheduler: str) -> Iterator[Any]:
    try:
        from distributed import KilledWorker
    except ModuleNotFoundError as error:
        raise ModuleNotFoundError(f"{error}: install ecoenvs with its [cluster] extra") from error

    with connect(scheduler) as client:
        try:
            yield client
        except CancelledError as error:
            raise ConnectionError(f"lost {scheduler}; rerun to resume ({error})") from None
        except KilledWorker:
            raise ChildProcessError(WORKERS_DIED) from None


def cluster_threads(client: Any) -> int:
    """How many its workers have, once there are any."""
    while not (threads := sum(client.nthreads().values())):
        address = client.scheduler.address
        print(f"ecoenvs: waiting for a worker to join {address}", file=sys.stderr)
        client.wait_for_workers(1)
    return threads


def results_as_they_come(
    work: Callable[..., Any], cases: Sequence[Sequence[Any]], processes: int, scheduler: object
) -> Generator[Any, None, None]:
    """`work(*case)` for each case, on a cluster, or in so many processes, or with one in this."""
    if scheduler is None and min(processes, len(cases)) <= 1:
        yield from itertools.starmap(work, cases)
        return
    with contextlib.ExitStack() as stack:
        if scheduler is None:
            pool = stack.enter_context(process_pool(processes))
        else:
            cluster_threads(client := stack.enter_context(cluster_client(str(scheduler))))
            pool = client.get_executor(pure=False)
        for future in as_completed([pool.submit(work, *case) for case in cases]):
            yield future.result()
