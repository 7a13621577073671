"""Adding up rows of state, whatever their fields are."""

from typing import Any

from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from ecoenvs.core.jit.lowering import WORD, get_field


@intrinsic
def add_fields(typing: Any, totals: Any, row: Any) -> Any:
    """Add each number in a row, field after field, to the next element of an array of floats."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        place = context.make_array(totals)(context, builder, arguments[0]).data

        def add(pointer: Any, value: Any, kind: Any) -> None:
            number = context.cast(builder, value, kind, types.float64)
            builder.store(builder.fadd(builder.load(pointer), number), pointer)

        for name, field in row.fields.items():
            value, count = get_field(context, builder, row, arguments[1], name), WORD(1)
            if isinstance(field, types.Array):
                array = context.make_array(field)(context, builder, value)
                count = array.nitems
                with cgutils.for_range(builder, count) as loop:
                    pointer = builder.gep(array.data, [loop.index])
                    element = context.unpack_value(builder, field.dtype, pointer)
                    add(builder.gep(place, [loop.index]), element, field.dtype)
            else:
                add(place, value, field)
            place = builder.gep(place, [count])

    return types.void(totals, row), generate
