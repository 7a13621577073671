"""Copying and adding up rows of state, whatever their fields are."""

from typing import Any

from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from ecoenvs.core.jit.lowering import WORD, RowType, field_pointer, get_field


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


def copy_fields(context: Any, builder: Any, kinds: Any, rows: Any) -> None:
    for name, field in kinds[0].fields.items():
        pairs = list(zip(kinds, rows, strict=True))
        values = [get_field(context, builder, kind, row, name) for kind, row in pairs]
        if isinstance(field, RowType):
            copy_fields(context, builder, [kind.fields[name] for kind in kinds], values)
            continue
        to, source = (field_pointer(context, builder, kind, row, name) for kind, row in pairs)
        is_array = isinstance(field, types.Array)
        count = (
            context.make_array(field)(context, builder, values[0]).nitems if is_array else WORD(1)
        )
        with builder.if_then(builder.icmp_unsigned("!=", to, source)):  # unless it is `Shared`
            cgutils.raw_memcpy(builder, to, source, count, context.get_abi_sizeof(to.type.pointee))


@intrinsic
def copy_row(typing: Any, target: Any, source: Any) -> Any:
    """Make one row like another, whose fields have the same names, types and shapes."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        copy_fields(context, builder, signature.args, arguments)

    return types.void(target, source), generate
