"""Plain threads over separate worlds. Kernels release the GIL, so no threading layer is needed."""

import itertools
import os
import threading
from collections import deque
from queue import SimpleQueue
from typing import Any

import numpy as np

from ecoenvs.core.jit.kernel import PLAIN_PYTHON, Kernel, entry_point, kernel
from ecoenvs.core.jit.lowering import read_afresh
from ecoenvs.core.parameters import whole_number
from ecoenvs.core.resources import all_cores

MOST_THREADS = 1024
SPINS = 1_000_000  # turns of a spin: under a millisecond
EXTRA_SPINS = 8_000  # turns more, in which the other thread lets go of the GIL
FOREVER = 2**62
POSTED, FINISHED = 0, 1


def thread_count(threads: int | None) -> int:
    """As many as a user asked for, or else one for each core."""
    return all_cores() if threads is None else whole_number("threads", threads, most=MOST_THREADS)


@kernel
def spin_until(counts: np.ndarray, index: int, wanted: int, spins: int) -> None:
    """Spin, without the GIL, until a count is reached or spins runs out.

    Waking a sleeping thread can take as long as a whole step, so threads stay awake briefly.
    """
    for _ in range(spins):
        if read_afresh(counts, index) >= wanted:
            for _ in range(EXTRA_SPINS):
                read_afresh(counts, index)
            return


def serve(jobs: SimpleQueue, counts: np.ndarray, watch: Kernel, spins: int) -> None:
    while (job := jobs.get()) is not None:
        results, work, arguments = job
        try:
            result = work(*arguments)
        except Exception as error:
            result = error
        counts[FINISHED] += 1
        results.put(result)
        del job, results, arguments, result  # they would keep the worlds alive
        watch(counts, POSTED, counts.item(POSTED) + jobs.empty(), spins)


class ThreadPool:
    """Shares `count` worlds among threads, the caller's being one of them."""

    def __init__(self, count: int, threads: int) -> None:
        self.inboxes: list[SimpleQueue] = []
        self.process = 0
        self.threads = min(whole_number("threads", threads, most=MOST_THREADS), count)
        self.threads = 1 if PLAIN_PYTHON else self.threads  # so that a debugger meets one world
        edges = [count * thread // self.threads for thread in range(self.threads + 1)]
        self.own, *self.others = itertools.pairwise(edges)

    def run(self, work: Kernel, *arguments: Any) -> int:
        """Call `work(*arguments, start, stop)` for each share, and OR the results together.

        However it ends, no thread is left writing to the worlds.
        """
        if not self.others:
            return work(*arguments, *self.own)
        if self.process != os.getpid():  # the first call, or the first after a fork
            self.start()
        outbox: SimpleQueue = SimpleQueue()  # a new one, which can hold no result of an older call
        jobs = [(outbox, work, arguments + share) for share in self.others]
        finished = self.counts, FINISHED, self.counts.item(FINISHED) + len(jobs)
        # These do their work as they are iterated over.
        posting = map(SimpleQueue.put, self.inboxes, jobs)
        finishing = itertools.chain(posting, itertools.starmap(self.watch, [(*finished, FOREVER)]))
        try:
            deque(posting, 0)
            self.counts[POSTED] += 1
            flags = work(*arguments, *self.own)
            self.watch(*finished, self.spins)
            results = [outbox.get() for _ in jobs]
        except BaseException:
            deque(finishing, 0)  # runs no Python, so that a second Ctrl-C has to wait for it
            raise
        for result in results:
            if isinstance(result, Exception):
                raise result
            flags |= result
        return flags

    def start(self) -> None:
        self.stop()  # any threads from an attempt that was interrupted
        self.counts = np.zeros(2, np.int64)
        self.watch = entry_point(spin_until, self.counts, 0, 0, 0)
        self.spins = SPINS if self.threads <= all_cores() else 0
        self.inboxes = [SimpleQueue() for _ in self.others]
        shared = self.counts, self.watch, self.spins
        for inbox in self.inboxes:
            threading.Thread(target=serve, args=(inbox, *shared), daemon=True).start()
        self.process = os.getpid()

    def stop(self) -> None:
        self.process = 0
        for inbox in self.inboxes:
            inbox.put(None)
        self.inboxes = []

    __del__ = stop
