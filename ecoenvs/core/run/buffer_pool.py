"""New arrays for large observations, in the memory of those that their holders have let go.

Memory straight from the system has to be wiped page by page, which can cost as much as a step.
"""

import weakref
from collections import deque

import numpy as np

from ecoenvs.core.state import aligned_zeros

KEPT = 3  # a trainer holds this step's observations and the last, while the next are written


class BufferPool:
    """Lends arrays like `example`. None shares memory with an array or a view that still exists."""

    def __init__(self, example: np.ndarray) -> None:
        self.shape, self.dtype, self.size = example.shape, example.dtype, example.size
        self.loans: deque[list] = deque(maxlen=KEPT)

    def lend(self) -> tuple[np.ndarray, int]:
        """An array, with anything in it, and its address."""
        for loan in self.loans:
            if loan[2]() is None:
                break
        else:
            memory = aligned_zeros((self.size,), self.dtype)
            self.loans.append(loan := [memory.data, memory.ctypes.data, None])
        # Its base is not an array, so every view that is ever taken refers to this very object.
        lent = np.frombuffer(loan[0], self.dtype)
        loan[2] = weakref.ref(lent)
        return lent.reshape(self.shape), loan[1]
