"""Our tables, which are NumPy arrays with named columns, as pandas DataFrames."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

import numpy as np

if TYPE_CHECKING:
    import pandas as pd


def plain_columns(name: str, values: np.ndarray) -> Iterator[tuple[str, np.ndarray]]:
    if values.ndim > 1:
        for index in np.ndindex(values.shape[1:]):
            yield from plain_columns(f"{name}{list(index)}", values[:, *index])
    elif values.dtype.names is None:
        yield name, values
    else:
        for inner in values.dtype.names:
            yield from plain_columns(f"{name}.{inner}" if name else inner, values[inner])


def to_frame(table: np.ndarray) -> "pd.DataFrame":
    """A copy of a table, such as a run's `history` or what `rollout` returns, as a DataFrame.

    A column of arrays becomes `place[0]`, `place[1]` and so on, and a nested one `deeds.drank`.
    A table with several axes, such as `Census.counts`, gets an index with a level for each.
    """
    import pandas as pd

    if not isinstance(table, np.ndarray | np.void) or table.dtype.names is None:
        raise TypeError(f"to_frame takes a NumPy array with named columns, not {table!r:.60}")
    table = np.asarray(table)
    columns = list(plain_columns("", table.reshape(-1)))
    index = pd.MultiIndex.from_product(list(map(range, table.shape))) if table.ndim > 1 else None
    frame = pd.DataFrame(dict(enumerate(values for _, values in columns)), index)
    return frame.set_axis([name for name, _ in columns], axis="columns")
