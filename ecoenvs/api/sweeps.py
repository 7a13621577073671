"""Solving a model at every combination of some parameters' values."""

import itertools
import math
from collections.abc import Callable, Iterable, Mapping
from typing import Any

import numpy as np

from ecoenvs.api.adapters.base import model_of
from ecoenvs.api.solution import Solution
from ecoenvs.core.parameters import whole_number
from ecoenvs.core.progress import track

MOST_SOLUTIONS = 1_000_000


def sweep(
    env: Any,
    parameters: Mapping[str, Iterable[Any]],
    measure: Callable[[Solution], Mapping[str, Any]] | None = None,
    *,
    discount: float | None = None,
    currency: str = "return",
) -> np.ndarray:
    """Solve for each combination of the `parameters`' values, and return a tidy table.

    Its columns are the parameters, `start_value` or `rate`, and whatever `measure(solution)` gives
    by name. If it gives arrays, each element has a row. "discount" may be among the parameters.
    """
    model, levels = model_of(env), {}
    for name, values in parameters.items():
        if isinstance(values, str) or not isinstance(values, Iterable):
            raise ValueError(f"a sweep takes a list of values for {name}, not {values!r}")
        levels[name] = list(values)
    count = math.prod(map(len, levels.values()))
    whole_number("the number of combinations", count, most=MOST_SOLUTIONS)
    cases = [dict(zip(levels, one, strict=True)) for one in itertools.product(*levels.values())]
    ours = {"discount"} - type(model).model_fields.keys()
    models = [model.replace(**{k: v for k, v in one.items() if k not in ours}) for one in cases]
    parts: list[dict[str, np.ndarray]] = []
    for case, varied in track(list(zip(cases, models, strict=True)), "Sweeping"):
        try:
            best = Solution(varied, case.get("discount", discount) if ours else discount, currency)
        except ValueError as error:
            raise ValueError(f"With {case}: {error}") from None
        row = {name: one if np.isscalar(one) else str(one) for name, one in case.items()}
        row["rate" if currency == "rate" else "start_value"] = best.start_value
        found = {} if measure is None else measure(best)
        if not isinstance(found, Mapping) or found.keys() & row.keys():
            raise ValueError(f"measure must return a dict, with names other than {list(row)}")
        row |= found
        if parts and row.keys() != parts[0].keys():
            raise ValueError(f"measure must give the same names each time, but changed at {case}")
        parts.append(dict(zip(row, np.broadcast_arrays(*row.values()), strict=True)))
    columns = [np.concatenate([part[name].ravel() for part in parts]) for name in parts[0]]
    dtype = [(name, column.dtype) for name, column in zip(parts[0], columns, strict=True)]
    return np.asarray(np.rec.fromarrays(columns, dtype))
