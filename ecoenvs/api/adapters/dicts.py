"""A dict for each agent, as PettingZoo and Stable-Baselines3 want: most of what a step costs."""

import itertools
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

MANY_ROWS = 64  # from here on, it pays to write only the values that differ from the first


def copies(template: dict[str, Any], count: int) -> list[dict[str, Any]]:
    return list(map(dict.copy, itertools.repeat(template, count)))


def split_rows(columns: Mapping[str, np.ndarray], count: int) -> list[dict[str, Any]]:
    """A dict for each row, of Python numbers and of views into the `columns`."""
    if not count:
        return []
    if len(columns) == 2 and all(column.ndim > 1 for column in columns.values()):
        one, other = columns  # a view and a body, most often
        return [{one: a, other: b} for a, b in zip(*columns.values(), strict=False)]
    first = {name: column.item(0) for name, column in columns.items()}
    dicts = copies(first, count)
    for name, column in columns.items():
        targets: Iterable[dict[str, Any]] = dicts
        if count >= MANY_ROWS and column.ndim == 1:
            (others,) = (column != first[name]).nonzero()
            if 2 * len(others) < count:
                targets, column = map(dicts.__getitem__, others.tolist()), column[others]
        for row, value in zip(targets, column.tolist() if column.ndim == 1 else column):  # noqa: B905
            row[name] = value
    return dicts


def one_each(values: Any, rows: np.ndarray) -> Any:
    """Some rows of an array, or of a dict of arrays, copied and ready to be taken one by one."""
    if isinstance(values, dict):
        return split_rows({name: part.take(rows, 0) for name, part in values.items()}, len(rows))
    return values.take(rows, 0)


def by_name(names: dict[str, Any], values: Iterable[Any]) -> dict[str, Any]:
    """The keys of `names`, with these values."""
    named = names.copy()  # which is already of the right size
    named.update(zip(names, values, strict=False))
    return named
