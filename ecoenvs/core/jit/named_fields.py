"""Moving numbers between an array of floats and a tuple, or the fields of a row that are named."""

from typing import Any

from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from ecoenvs.core.jit.lowering import WORD, field_pointer, get_field


def element(context: Any, builder: Any, kind: Any, array: Any, index: int) -> Any:
    return builder.gep(context.make_array(kind)(context, builder, array).data, [WORD(index)])


@intrinsic
def count_numbers(typing: Any, numbers: Any) -> Any:
    """The length of a tuple, or 1 for a number."""
    count = len(numbers) if isinstance(numbers, types.BaseTuple) else 1
    return types.int64(numbers), lambda *_: WORD(count)


@intrinsic
def put_numbers(typing: Any, out: Any, numbers: Any) -> Any:
    """Write a number, or a tuple of numbers of any types, at the start of an array."""
    is_tuple = isinstance(numbers, types.BaseTuple)
    kinds = list(numbers) if is_tuple else [numbers]
    if not all(isinstance(kind, types.Number | types.Boolean) for kind in kinds):
        return None

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        values = cgutils.unpack_tuple(builder, arguments[1]) if is_tuple else [arguments[1]]
        for index, (kind, value) in enumerate(zip(kinds, values, strict=True)):
            number = context.cast(builder, value, kind, types.float64)
            builder.store(number, element(context, builder, out, arguments[0], index))

    return types.void(out, numbers), generate


def field_writer(names: tuple[str, ...]) -> Any:
    """A function `write(row, values)` for kernels, which sets the fields of these names."""

    def write_fields(typing: Any, row: Any, values: Any) -> Any:
        def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
            for index, name in enumerate(names):
                number = builder.load(element(context, builder, values, arguments[1], index))
                value = context.cast(builder, number, types.float64, row.fields[name])
                pointer = field_pointer(context, builder, row, arguments[0], name)
                context.pack_value(builder, row.fields[name], value, pointer)

        return types.void(row, values), generate

    return intrinsic(write_fields)


def field_reader(names: tuple[str, ...]) -> Any:
    """A function `read(row, out)` for kernels, which copies the fields of these names."""

    def read_fields(typing: Any, row: Any, out: Any) -> Any:
        def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
            for index, name in enumerate(names):
                value = get_field(context, builder, row, arguments[0], name)
                number = context.cast(builder, value, row.fields[name], out.dtype)
                builder.store(number, element(context, builder, out, arguments[1], index))

        return types.void(row, out), generate

    return intrinsic(read_fields)
