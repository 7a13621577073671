"""Plain threads over separate worlds. They pass work in compiled code, and never wait for the GIL.

Each has a share of the worlds, which stays in its core's cache. One that finishes early takes what
the others have not yet begun, so a thread that is asleep or has lost its core holds nobody up.
"""

import ctypes
import os
import threading
import weakref
from typing import Any

import numpy as np

from ecoenvs.core.jit.between_threads import (
    IN_PYTHON,
    MOST_WORDS,
    acquire_lock,
    address_of,
    atomic_add,
    atomic_or,
    atomic_swap,
    call_words,
    offer_core,
    raise_again,
    release_lock,
    standing_alone,
)
from ecoenvs.core.jit.kernel import PLAIN_PYTHON, Kernel, entry_point, kernel, large_kernel
from ecoenvs.core.jit.lowering import read_afresh, scratch
from ecoenvs.core.parameters import whole_number
from ecoenvs.core.resources import all_cores
from ecoenvs.core.state import Row, aligned_zeros

MOST_THREADS = 1024
SPINS = 2**21  # turns of a spin: about a millisecond
SPINS_PER_OFFER = 2**15
CALLER = 0

# Threads meet in a table. Each has a row, in which what others change has a line of the cache to
# itself: the signals that it has yet to answer, and the pieces of its share that have been taken.
SIGNALS, LOCK, TAKEN, COLUMNS = 0, 1, 16, 48
# The last row is the job: how it is divided and has gone so far, and the call that does it.
COUNT, PIECES, SPIN, STOPPING, ADDRESS, LENGTH, WORDS = range(7)
FINISHED, FLAGS, ERROR = range(32, 35)

Work = Any  # from `ThreadPool.prepare`


def thread_count(threads: int | None) -> int:
    """As many as a user asked for, or else one for each core."""
    return all_cores() if threads is None else whole_number("threads", threads, most=MOST_THREADS)


@kernel
def signal(thread: np.ndarray) -> None:
    if atomic_add(thread, SIGNALS, 1) < 0:
        release_lock(thread[LOCK])


@kernel
def signal_others(table: np.ndarray) -> None:
    for thread in range(CALLER + 1, len(table) - 1):
        signal(table[thread])


@kernel
def await_signal(thread: np.ndarray, spins: int) -> None:
    """Waking a thread can take as long as a whole step, so it spins a while before it sleeps."""
    while spins and read_afresh(thread, SIGNALS) <= 0:
        spins -= 1
        if spins % SPINS_PER_OFFER == 0:  # the thread that it waits for may need this very core
            offer_core()
    if atomic_add(thread, SIGNALS, -1) <= 0:
        acquire_lock(thread[LOCK], 1)


@kernel
def left_before(piece: int, pieces: int, share: int) -> int:
    """How much of a share is left: the first piece is three quarters, and the others halve."""
    return share if piece == 0 else 0 if piece == pieces else share >> piece + 1


@large_kernel
def take_pieces(table: np.ndarray, own: int) -> None:
    """Work on a thread's own share and then on others'. Whoever finishes last tells the caller."""
    job, threads, words = table[-1], len(table) - 1, scratch(MOST_WORDS, np.int64)
    count, pieces, finished, flags = job[COUNT], job[PIECES], 0, 0
    for turn in range(threads):
        owner = (own + turn) % threads
        first, end = count * owner // threads, count * (owner + 1) // threads
        while read_afresh(table[owner], TAKEN) < pieces:
            piece = atomic_add(table[owner], TAKEN, 1)
            if piece >= pieces:
                break
            for word in range(MOST_WORDS):  # only now is the job sure not to change
                words[word] = job[WORDS + word]
            words[job[LENGTH]] = end - left_before(piece, pieces, end - first)
            words[job[LENGTH] + 1] = end - left_before(piece + 1, pieces, end - first)
            result, error = call_words(job[ADDRESS], words)
            finished, flags = finished + 1, flags | result
            if error:
                atomic_swap(job, ERROR, error)
    if finished:
        atomic_or(job, FLAGS, flags)
        if atomic_add(job, FINISHED, finished) + finished == threads * pieces:
            signal(table[CALLER])


@kernel
def lead(table: np.ndarray) -> int:
    """Ctrl-C has to wait for this, so no thread is ever left writing to the worlds."""
    job, threads = table[-1], len(table) - 1
    job[FINISHED] = job[FLAGS] = job[ERROR] = 0
    for thread in range(threads):
        atomic_swap(table[thread], TAKEN, 0)
    signal_others(table)
    take_pieces(table, CALLER)
    await_signal(table[CALLER], job[SPIN])
    if job[ERROR] == IN_PYTHON:
        raise RuntimeError("Python code that a kernel called has failed: threads=1 shows how")
    raise_again(job[ERROR])
    return job[FLAGS]


@kernel
def serve(table: np.ndarray, own: int) -> None:
    while not read_afresh(table[-1], STOPPING):
        await_signal(table[own], table[-1, SPIN])
        take_pieces(table, own)


def add_lock(table: np.ndarray, thread: int) -> None:
    """One that is held, for the thread to sleep on. It lasts as long as the table."""
    pointer, python = ctypes.c_void_p, ctypes.pythonapi
    lock = ctypes.PYFUNCTYPE(pointer)(("PyThread_allocate_lock", python))()
    ctypes.PYFUNCTYPE(None, pointer, ctypes.c_int)(("PyThread_acquire_lock", python))(lock, 1)
    free = ctypes.PYFUNCTYPE(None, pointer)(("PyThread_free_lock", python))
    weakref.finalize(table, free, lock).atexit = False
    table[thread, LOCK] = lock


class ThreadPool:
    """Shares `count` worlds among threads, the caller's being one. A share is done in `pieces`."""

    def __init__(self, count: int, threads: int, pieces: int = 1) -> None:
        self.count, self.pieces, self.process = count, pieces, 0
        self.posted: tuple[Any, ...] = ()
        self.threads = min(whole_number("threads", threads, most=MOST_THREADS), count)
        self.threads = 1 if PLAIN_PYTHON else self.threads  # so that a debugger meets one world

    def prepare(self, work: Kernel, *examples: Row | int) -> Work:
        """Compile `work(*examples, start, stop)`, which returns an integer, for `run`."""
        if PLAIN_PYTHON:
            return work
        find = entry_point if self.threads == 1 else address_of
        return find(standing_alone(work), *examples, 0, 0)

    def run(self, work: Work, *arguments: Row | int) -> int:
        """Call `work(*arguments, start, stop)` for each piece, and OR the results together."""
        if self.threads == 1:
            return work(*arguments, 0, self.count)
        if self.process != os.getpid():  # the first call, or the first after a fork
            self.start()
        if self.posted != (work, arguments):
            self.post(work, arguments)
        return self.lead(self.table)

    def post(self, address: int, arguments: tuple[Row | int, ...]) -> None:
        words: list[int] = []
        for one in arguments:
            words += (one._table, one._index) if isinstance(one, Row) else (one,)
        self.posted = ()  # should Ctrl-C come between these lines
        self.table[-1, ADDRESS : WORDS + len(words)] = address, len(words), *words
        self.posted = address, arguments

    def start(self) -> None:
        self.stop()  # any threads from an attempt that was interrupted
        table = aligned_zeros((self.threads + 1, COLUMNS), np.dtype(np.int64))
        table[:-1, TAKEN] = self.pieces
        table[-1, :STOPPING] = self.count, self.pieces, SPINS * (self.threads <= all_cores())
        for thread in range(self.threads):
            add_lock(table, thread)
        self.lead, serving = entry_point(lead, table), entry_point(serve, table, 0)
        self.wake, self.table, self.posted = entry_point(signal_others, table), table, ()
        self.process = -os.getpid()  # until they have all started
        for thread in range(1, self.threads):
            threading.Thread(target=serving, args=(table, thread), daemon=True).start()
        self.process = os.getpid()

    def stop(self, this_process: Any = os.getpid) -> None:
        process, self.process = self.process, 0
        if abs(process) == this_process():
            self.table[-1, STOPPING] = True
            self.wake(self.table)

    __del__ = stop
