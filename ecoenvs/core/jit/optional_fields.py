"""Parts that a row may have or lack, told apart by its type as kernels are compiled.

numba drops the other side of `if part is None` for an argument, so a world compiles, and runs,
nothing of a part that it lacks.
"""

import itertools
from typing import Any

from numba import types
from numba.extending import intrinsic

from ecoenvs.core.jit.lowering import RowType, get_field


def nothing(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    return context.get_dummy_value()


def optional_field(name: str) -> Any:
    """A function for kernels that gives a row's field of this name, or None."""

    def field_or_none(typing: Any, row: Any) -> Any:
        if name not in row.fields:
            return types.none(row), nothing
        return row.fields[name](row), lambda context, builder, _, arguments: get_field(
            context, builder, row, arguments[0], name
        )

    return intrinsic(field_or_none)


def without_last_field(name: str, none_with: str) -> Any:
    """One that gives a row less any last field `name`, or None if it has a field `none_with`."""

    def shortened(typing: Any, row: Any) -> Any:
        if none_with in row.fields:
            return types.none(row), nothing
        rest = {key: field for key, field in row.fields.items() if key != name}
        shorter = RowType(rest, row.is_constant, row.is_packed)
        return shorter(row), lambda context, builder, signature, arguments: arguments[0]

    return intrinsic(shortened)


def fields_before(name: str) -> Any:
    """One that gives a row less this field and all after it, as a row that never had them."""

    def first_part(typing: Any, row: Any) -> Any:
        kept = dict(itertools.takewhile(lambda field: field[0] != name, row.fields.items()))
        shorter = RowType(kept, row.is_constant, row.is_packed)
        return shorter(row), lambda context, builder, signature, arguments: arguments[0]

    return intrinsic(first_part)
