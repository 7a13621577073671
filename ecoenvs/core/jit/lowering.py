"""What numba is taught beyond plain Python: rows of state, views and scratch space.

A row reaches machine code as two words: the address of its state's table, and its index. For each
field the table holds the address of the array, the bytes between rows, and the shape of one row.
So passing a whole world to a kernel is free, and sizes are data that never force a recompile.
"""

import functools
import hashlib
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.imputils import lower_builtin, lower_getattr_generic, lower_setattr_generic
from numba.core.typing.templates import AbstractTemplate, AttributeTemplate, infer, infer_getattr
from numba.core.typing.templates import signature as signature_of
from numba.extending import NativeValue, intrinsic, models, register_model, unbox

WORD = ir.IntType(64)


class RowType(types.Type):
    """The numba type of a row: its fields' names and types, in order.

    If it `is_packed`, each single value lies next to that of the row before, and is found sooner.
    """

    def __init__(self, fields: dict[str, types.Type], is_constant: bool, is_packed: bool) -> None:
        self.fields, self.is_constant, self.is_packed = fields, is_constant, is_packed
        self.offsets, self.words = {}, 0
        for name, field in fields.items():
            self.offsets[name] = self.words
            self.words += 2 + (field.ndim if isinstance(field, types.Array) else 0)
        layout = hashlib.sha256(repr((fields, is_constant, is_packed)).encode()).hexdigest()[:16]
        super().__init__(name=f"Row_{layout}")


@register_model(RowType)
class RowModel(models.StructModel):
    def __init__(self, manager: Any, row_type: RowType) -> None:
        super().__init__(manager, row_type, [("table", types.int64), ("index", types.int64)])


@infer_getattr
class RowFields(AttributeTemplate):
    key = RowType

    def generic_resolve(self, row_type: RowType, name: str) -> types.Type | None:
        return row_type.fields.get(name)


@unbox(RowType)
def unbox_row(row_type: RowType, row: Any, c: Any) -> NativeValue:
    words = []
    for name in ("_table", "_index"):
        number = c.pyapi.object_getattr_string(row, name)
        words.append(c.pyapi.long_as_longlong(number))
        c.pyapi.decref(number)
    return NativeValue(cgutils.make_anonymous_struct(c.builder, words))


def load_constant(builder: Any, pointer: Any) -> Any:
    """Read what no kernel writes, so that the compiler may read it once for a whole loop."""
    value = builder.load(pointer)
    value.set_metadata("invariant.load", builder.module.add_metadata([]))
    return value


def table_word(builder: Any, row: Any, offset: int) -> Any:
    table = builder.inttoptr(builder.extract_value(row, 0), WORD.as_pointer())
    return load_constant(builder, builder.gep(table, [WORD(offset)]))


def field_pointer(context: Any, builder: Any, row_type: RowType, row: Any, name: str) -> Any:
    field, offset = row_type.fields[name], row_type.offsets[name]
    start = builder.inttoptr(table_word(builder, row, offset), cgutils.voidptr_t)
    is_array, index = isinstance(field, types.Array), builder.extract_value(row, 1)
    pointer_type = context.get_data_type(field.dtype if is_array else field).as_pointer()
    if row_type.is_packed and not is_array:
        return builder.gep(builder.bitcast(start, pointer_type), [index])
    skipped = builder.mul(table_word(builder, row, offset + 1), index)
    return builder.bitcast(builder.gep(start, [skipped]), pointer_type)


def array_at(context: Any, builder: Any, array_type: Any, data: Any, shape: list[Any]) -> Any:
    """A C-ordered array over memory that something else owns.

    numba's `populate_array` would do, but in five times the code, at every use of a field.
    """
    strides = [WORD(bytes_in(context.target_data, context.get_data_type(array_type.dtype)))]
    for length in reversed(shape[1:]):
        strides.insert(0, builder.mul(strides[0], length))
    parts = {
        "nitems": functools.reduce(functools.partial(builder.mul, flags=["nsw"]), shape),
        "itemsize": strides[-1],
        "data": data,
        "shape": cgutils.pack_array(builder, shape),
        "strides": cgutils.pack_array(builder, strides),
    }
    model = context.data_model_manager[array_type]
    array = model.get_value_type()(None)
    for name, part in parts.items():
        array = model.set(builder, array, part, name)
    return array


@functools.cache
def bytes_in(target: Any, kind: Any) -> int:
    """llvmlite compiles a module to find out, each time that it is asked."""
    return kind.get_abi_size(target)


@lower_getattr_generic(RowType)
def get_field(context: Any, builder: Any, row_type: RowType, row: Any, name: str) -> Any:
    field, offset = row_type.fields[name], row_type.offsets[name]
    if isinstance(field, RowType):
        return builder.insert_value(row, table_word(builder, row, offset), 0)
    pointer = field_pointer(context, builder, row_type, row, name)
    if isinstance(field, types.Array):
        shape = [table_word(builder, row, offset + 2 + axis) for axis in range(field.ndim)]
        return array_at(context, builder, field, pointer, shape)
    if row_type.is_constant and isinstance(field, types.Number):
        return load_constant(builder, pointer)
    return context.unpack_value(builder, field, pointer)


@lower_setattr_generic(RowType)
def set_field(context: Any, builder: Any, signature: Any, arguments: Any, name: str) -> None:
    row_type, given = signature.args
    field = row_type.fields[name]
    if row_type.is_constant:
        raise TypeError(f"'{name}' is a parameter, which kernels cannot change: keep it in state()")
    if isinstance(field, types.Array | RowType):
        raise TypeError(f"'{name}' is not a single value: assign to its elements instead")
    value = context.cast(builder, arguments[1], given, field)
    pointer = field_pointer(context, builder, row_type, arguments[0], name)
    context.pack_value(builder, field, value, pointer)


@infer
class RowItems(AbstractTemplate):
    """`row["view"]`, for fields whose names numba reserves as attributes."""

    key = "static_getitem"

    def generic(self, arguments: Any, keywords: Any) -> Any:
        row_type, name = arguments
        return (
            signature_of(row_type.fields[name], *arguments)
            if isinstance(row_type, RowType)
            else None
        )


@lower_builtin("static_getitem", RowType, types.StringLiteral)
def get_item(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    return get_field(context, builder, signature.args[0], *arguments)


@intrinsic
def flat(typing: Any, array: Any) -> Any:
    """A C-ordered array seen as one-dimensional, at no cost."""
    flat_type = array.copy(ndim=1)

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        whole = context.make_array(array)(context, builder, arguments[0])
        return array_at(context, builder, flat_type, whole.data, [whole.nitems])

    return (flat_type(array), generate) if array.layout == "C" else None


@intrinsic
def as_bytes(typing: Any, array: Any) -> Any:
    """The memory of a C-ordered array, at no cost."""
    byte_array = types.Array(types.uint8, 1, "C")

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        whole = context.make_array(array)(context, builder, arguments[0])
        data = builder.bitcast(whole.data, cgutils.voidptr_t)
        return array_at(
            context, builder, byte_array, data, [builder.mul(whole.nitems, whole.itemsize)]
        )

    return (byte_array(array), generate) if array.layout == "C" else None


@intrinsic
def row_at(typing: Any, row: Any, index: Any) -> Any:
    """Another row of the same state."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.insert_value(arguments[0], arguments[1], 1)

    return row(row, types.int64), generate


@intrinsic
def index_of(typing: Any, row: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.extract_value(arguments[0], 1)

    return types.int64(row), generate


def clear_fields(context: Any, builder: Any, row_type: RowType, row: Any, count: Any) -> None:
    for name, field in row_type.fields.items():
        if isinstance(field, RowType):
            inner = get_field(context, builder, row_type, row, name)
            clear_fields(context, builder, field, inner, count)
        else:
            size = builder.mul(table_word(builder, row, row_type.offsets[name] + 1), count)
            cgutils.memset(builder, field_pointer(context, builder, row_type, row, name), size, 0)


@intrinsic
def clear_rows(typing: Any, first: Any, count: Any) -> Any:
    """Set every field of so many rows to zeros. Their state must be no view of other memory."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        clear_fields(context, builder, first, *arguments)

    return types.void(first, types.int64), generate


@intrinsic(prefer_literal=True)
def scratch(typing: Any, length: Any, dtype: Any) -> Any:
    """An uninitialised array of constant length that lasts until the calling kernel returns."""
    if not isinstance(length, types.IntegerLiteral):
        return None
    array_type, size = types.Array(dtype.instance_type, 1, "C"), length.literal_value

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        with builder.goto_entry_block():
            data = builder.alloca(context.get_data_type(array_type.dtype), size=size)
        data.align = 64
        return array_at(context, builder, array_type, data, [WORD(size)])

    return array_type(length, dtype), generate


@intrinsic
def read_afresh(typing: Any, array: Any, index: Any) -> Any:
    """An element of an int64 array that another thread may be changing."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        data = context.make_array(array)(context, builder, arguments[0]).data
        return builder.load_atomic(builder.gep(data, [arguments[1]]), "acquire", align=8)

    return types.int64(array, types.int64), generate


@intrinsic
def call_address(typing: Any, address: Any, t: Any, x: Any, y: Any) -> Any:
    """Call the C function `double f(int64, int64, int64)` that lies at an address."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        function = ir.FunctionType(ir.DoubleType(), [WORD] * 3).as_pointer()
        return builder.call(builder.inttoptr(arguments[0], function), arguments[1:])

    return types.float64(types.int64, types.int64, types.int64, types.int64), generate
