"""Rain patterns, laid out for the kernels that compute them."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from ecoenvs.core.state import Fields, Shared
from ecoenvs.world.rain import kernels as rain
from ecoenvs.world.rain.patterns import Array, Choice, Function, Pattern


def has_own_calendar(pattern: Pattern) -> bool:
    """Arrays and functions say what happens at t = 0, so episodes begin there unless told."""
    return any(isinstance(factor, Array | Function) for factor in pattern.factors())


def rain_tables(past: Sequence[Pattern], present: Pattern) -> Fields:
    """What kernels need to compute the rain of each era, and of each climate of a choice."""
    eras = [*past, *present.climates()]
    choice = present if isinstance(present, Choice) else Choice(of=(present,))
    up_to = choice.chances().cumsum()
    rows: list[dict[str, Any]] = []
    records: list[np.ndarray] = []
    era_starts = [0]
    for pattern in eras:
        salts: dict[int, int] = {}  # a factor that is multiplied out keeps one set of weather
        for term in pattern.terms():
            for factor in term:
                salt = salts.setdefault(id(factor), len(salts))
                start = sum(len(values) for values in records)
                rows.append(factor.row() | {"pattern": factor.shape, "salt": salt, "start": start})
                if isinstance(factor, Array):
                    records.append(factor.values.ravel())
            rows[-1]["ends_term"] = True
        era_starts.append(len(rows))
    factors = np.array(
        [tuple(row.get(name, 0) for name in rain.FACTOR_FIELDS) for row in rows], rain.FACTOR
    )
    values = Shared(np.concatenate([*records, [0.0]]))
    return {
        "factors": Shared(factors),
        "era_starts": Shared(np.array(era_starts)),
        "rain_records": values,
        "uniform": Shared(np.array([not era.varies_in_space() for era in eras])),
        "cycles": Shared(np.array([era.cycle() for era in eras])),
        "climate_chances": Shared(up_to / up_to[-1]),
        "climate_order": rain.ORDERS.index(choice.order),
    }
