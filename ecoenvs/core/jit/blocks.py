"""Moving, adding and testing blocks of an array at once, where loops would not be vectorised."""

import functools
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from ecoenvs.core.jit.lowering import WORD, array_at

CACHE_LINE = 64  # bytes


def block_at(
    context: Any, builder: Any, length: int, array_type: Any, array: Any, start: Any
) -> Any:
    """A pointer to `array[start:start + length]` as one vector."""
    array = context.make_array(array_type)(context, builder, array)
    if context.enable_boundscheck:
        for end in (start, builder.add(start, WORD(length - 1))):
            cgutils.do_boundscheck(context, builder, end, array.nitems)
    block = ir.VectorType(context.get_data_type(array_type.dtype), length)
    return builder.bitcast(builder.gep(array.data, [start]), block.as_pointer())


def repeated(builder: Any, value: Any, length: int) -> Any:
    """A vector with one value in every lane."""
    first = builder.insert_element(ir.VectorType(value.type, length)(None), value, WORD(0))
    return builder.shuffle_vector(first, first, ir.VectorType(ir.IntType(32), length)(None))


def block_move(length: int) -> Any:
    """Makes `move(target, to, source, start)`, which copies `length` elements as a single move."""

    @intrinsic
    def move(typing: Any, target: Any, to: Any, source: Any, start: Any) -> Any:
        def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
            into = block_at(context, builder, length, target, *arguments[:2])
            out_of = block_at(context, builder, length, source, *arguments[2:])
            builder.store(builder.load(out_of, align=1), into, align=1)

        return types.void(target, types.int64, source, types.int64), generate

    return move


move_4, move_8, move_16, move_32 = map(block_move, (4, 8, 16, 32))


@intrinsic
def add_16_scaled(typing: Any, target: Any, to: Any, source: Any, start: Any, scale: Any) -> Any:
    """`target[to:to + 16] += scale * source[start:start + 16]`, in float32, as one vector."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        into = block_at(context, builder, 16, target, *arguments[:2])
        values = builder.load(block_at(context, builder, 16, source, *arguments[2:4]), align=4)
        scales = values
        for lane in range(16):
            scales = builder.insert_element(scales, arguments[4], WORD(lane))
        total = builder.fadd(builder.load(into, align=4), builder.fmul(values, scales))
        builder.store(total, into, align=4)

    return types.void(target, types.int64, source, types.int64, types.float32), generate


@intrinsic
def add_16(typing: Any, target: Any, to: Any, source: Any, start: Any, adding: Any) -> Any:
    """`target[to:to + 16] += source[start:start + 16]` as one vector, or else `-=`."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        into = block_at(context, builder, 16, target, *arguments[:2])
        values = builder.load(block_at(context, builder, 16, source, *arguments[2:4]), align=4)
        values = builder.select(arguments[4], values, builder.neg(values))
        builder.store(builder.add(builder.load(into, align=4), values), into, align=4)

    return types.void(target, types.int64, source, types.int64, types.boolean), generate


@intrinsic
def count_64(typing: Any, counts: Any, to: Any, masks: Any, start: Any, change: Any) -> Any:
    """Change those of `counts[to:to + 64]` that have a bit in uint16 `masks[start:start + 4]`."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        into = block_at(context, builder, 64, counts, *arguments[:2])
        bits = builder.load(block_at(context, builder, 4, masks, *arguments[2:4]), align=2)
        before = builder.load(into, align=1)
        after = builder.add(before, repeated(builder, arguments[4], 64))
        is_set = builder.bitcast(bits, ir.VectorType(ir.IntType(1), 64))
        builder.store(builder.select(is_set, after, before), into, align=1)

    return types.void(counts, types.int64, masks, types.int64, counts.dtype), generate


@intrinsic
def sum_where(typing: Any, cells: Any, code: Any, weights: Any) -> Any:
    """The sum of the int32 `weights`, 16 at a time, in the places where `cells` hold a code."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        zeros = ir.VectorType(ir.IntType(32), 16)(None)
        codes, totals = (
            ir.VectorType(ir.IntType(8), 16)(None),
            cgutils.alloca_once_value(builder, zeros),
        )
        for lane in range(16):
            codes = builder.insert_element(codes, arguments[1], WORD(lane))
        length = context.make_array(weights)(context, builder, arguments[2]).nitems
        with cgutils.for_range_slice(builder, WORD(0), length, WORD(16)) as (start, _):
            there, values = (
                builder.load(block_at(context, builder, 16, kind, array, start), align=1)
                for kind, array in ((cells, arguments[0]), (weights, arguments[2]))
            )
            wanted = builder.select(builder.icmp_unsigned("==", there, codes), values, zeros)
            builder.store(builder.add(builder.load(totals), wanted), totals)
        lanes = [builder.extract_element(builder.load(totals), WORD(lane)) for lane in range(16)]
        return functools.reduce(builder.add, lanes)

    return types.int32(cells, types.uint8, weights), generate


@intrinsic
def nonzero_among_64(typing: Any, array: Any, start: Any) -> Any:
    """A bit for each of `array[start:start + 64]`, lowest first, that is set unless it is 0."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        values = builder.load(block_at(context, builder, 64, array, *arguments), align=1)
        is_float = isinstance(array.dtype, types.Float)
        compare = builder.fcmp_unordered if is_float else builder.icmp_unsigned
        return builder.bitcast(compare("!=", values, values.type(None)), WORD)

    return types.uint64(array, types.int64), generate


@intrinsic
def equal_among_64(typing: Any, array: Any, start: Any, code: Any) -> Any:
    """A bit for each of the bytes `array[start:start + 64]`, lowest first, that holds a code."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        values = builder.load(block_at(context, builder, 64, array, *arguments[:2]), align=1)
        codes = repeated(builder, arguments[2], 64)
        return builder.bitcast(builder.icmp_unsigned("==", values, codes), WORD)

    return types.uint64(array, types.int64, types.uint8), generate


@intrinsic
def count_bits(typing: Any, bits: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.ctpop(arguments[0])

    return types.int64(types.uint64), generate


@intrinsic
def lowest_bit(typing: Any, bits: Any) -> Any:
    """The place of the lowest bit that is set. One must be."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.cttz(arguments[0], cgutils.true_bit)

    return types.uint64(types.uint64), generate


@intrinsic
def prefetch(typing: Any, array: Any, index: Any) -> Any:
    """Start fetching an element that will soon be needed. Any index is harmless."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        data = context.make_array(array)(context, builder, arguments[0]).data
        pointer = builder.bitcast(builder.gep(data, [arguments[1]]), cgutils.voidptr_t)
        word = ir.IntType(32)
        kind = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, word, word, word])
        fetch = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        builder.call(fetch, [pointer, word(0), word(3), word(1)])  # to read, and to keep close

    return types.void(array, types.int64), generate


@intrinsic
def rows_of(typing: Any, matrix: Any, first: Any, count: Any) -> Any:
    """`matrix[first:first + count]` at no cost, unchecked."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        whole = context.make_array(matrix)(context, builder, arguments[0])
        width = builder.extract_value(whole.shape, 1)
        data = builder.gep(whole.data, [builder.mul(arguments[1], width)])
        return array_at(context, builder, matrix, data, [arguments[2], width])

    return matrix(matrix, types.int64, types.int64), generate
