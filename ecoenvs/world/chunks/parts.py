"""The parts that a land may have or lack, told apart by its type as kernels are compiled.

numba drops the other side of `if part is None` for an argument, so a world compiles, and runs,
nothing of a part that it lacks.
"""

from typing import Any

from numba import types
from numba.extending import intrinsic

from ecoenvs.core.jit.lowering import RowType, get_field


def nothing(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    return context.get_dummy_value()


@intrinsic
def layout_of(typing: Any, land: Any) -> Any:
    """The land's `layout` of laid items, or None."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return get_field(context, builder, land, arguments[0], "layout")

    if "layout" not in land.fields:
        return types.none(land), nothing
    return land.fields["layout"](land), generate


@intrinsic
def climate_of(typing: Any, land: Any) -> Any:
    """The land without its last field, `layout`, or None if it has no climate.

    All lands then have one type, and the climate is compiled once for them all.
    """

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return arguments[0]

    if "no_climate" in land.fields:
        return types.none(land), nothing
    plain = {name: field for name, field in land.fields.items() if name != "layout"}
    return RowType(plain, land.is_constant, land.is_packed)(land), generate
