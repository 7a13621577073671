"""The ledger of laid items that have been taken: a hash table of squares, with a bit per cell."""

from typing import Any

import numpy as np

from ecoenvs.core.jit.kernel import kernel, large_kernel
from ecoenvs.core.jit.lowering import row_at
from ecoenvs.core.random import mix
from ecoenvs.core.resources import require_memory
from ecoenvs.core.state import Row, State, aligned_zeros, record

SQUARE = 8  # cells a side
ENTRY = record(x=np.int64, y=np.int64, taken=np.uint64)  # in squares; unused if none is taken


@kernel
def entry_for(layout: Row, x: int, y: int) -> Any:
    """The entry of a square, or the unused one that would become it."""
    ledger = layout.ledger
    at = np.int64(mix(mix(0, x), y)) & len(ledger) - 1
    while ledger[at].taken and (ledger[at].x != x or ledger[at].y != y):
        at = at + 1 & len(ledger) - 1
    return ledger[at]


@kernel
def bit_of(x: int, y: int) -> Any:
    return np.uint64(1) << np.uint64(y % SQUARE * SQUARE + x % SQUARE)


@large_kernel
def enter(layout: Row, x: int, y: int, taken: Any) -> None:
    entry = entry_for(layout, x, y)
    layout.entries += entry.taken == 0
    entry.x, entry.y, entry.taken = x, y, entry.taken | taken


@kernel
def ledger_is_crowded(layout: Row) -> bool:
    return 2 * (layout.entries + layout.params.taken_per_step) > len(layout.ledger)


@large_kernel
def enter_all(layouts: Row, entries: np.ndarray, worlds: np.ndarray) -> None:
    for index in range(len(entries)):
        entry = entries[index]
        enter(row_at(layouts, worlds[index]), entry.x, entry.y, entry.taken)


def sorted_entries(layouts: State) -> tuple[np.ndarray, np.ndarray]:
    """The entries in order of world and place, and how many each world has."""
    used = layouts["ledger"]["taken"] != 0
    entries = layouts["ledger"][used]
    return entries[np.lexsort([entries["x"], entries["y"], np.nonzero(used)[0]])], used.sum(axis=1)


def rebuild(layouts: State, entries: np.ndarray, counts: np.ndarray) -> None:
    """Put what `sorted_entries` gave into tables with room for more."""
    length = 1 << int(2 * (counts + layouts["params.taken_per_step"]).max()).bit_length()
    require_memory(layouts.rows * length * ENTRY.itemsize, "The record of what has been eaten")
    layouts.replace("ledger", aligned_zeros((layouts.rows, length), ENTRY))
    layouts["entries"][:] = 0
    enter_all(layouts.row(), entries, np.repeat(np.arange(layouts.rows), counts))
