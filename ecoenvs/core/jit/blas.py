"""Products of float32 matrices by BLAS, for kernels. They find SciPy's `sgemm` by name."""

from typing import Any

import llvmlite.binding as llvm
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import get_cython_function_address, intrinsic

llvm.add_symbol("ecoenvs_sgemm", get_cython_function_address("scipy.linalg.cython_blas", "sgemm"))


def product(turns_left: bool, turns_right: bool) -> Any:
    """Makes `add(total, left, right)`, which adds `left @ right` with either one transposed."""

    @intrinsic
    def add(typing: Any, total: Any, left: Any, right: Any) -> Any:
        def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
            def pointer(value: Any) -> Any:
                return builder.bitcast(cgutils.alloca_once_value(builder, value), cgutils.voidptr_t)

            def unpack(kind: Any, matrix: Any) -> list[Any]:
                array = context.make_array(kind)(context, builder, matrix)
                shape = cgutils.unpack_tuple(builder, array.shape)
                sizes = (pointer(builder.trunc(size, cgutils.int32_t)) for size in shape)
                return [builder.bitcast(array.data, cgutils.voidptr_t), *sizes]

            (c, rows, columns), (a, a_rows, a_columns), (b, _, b_columns) = map(
                unpack, signature.args, arguments
            )
            # BLAS reads matrices by column, so it is asked for the transpose: right' @ left'.
            turns = [pointer(cgutils.int8_t(b"NT"[turn])) for turn in (turns_right, turns_left)]
            one, inner = pointer(ir.FloatType()(1)), a_rows if turns_left else a_columns
            given = [*turns, columns, rows, inner, one, b, b_columns, a, a_columns, one, c, columns]
            kind = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t] * len(given))
            builder.call(
                cgutils.get_or_insert_function(builder.module, kind, "ecoenvs_sgemm"), given
            )

        matrix = types.Array(types.float32, 2, "C")
        return (
            (types.void(total, left, right), generate) if total == left == right == matrix else None
        )

    return add


add_product = product(turns_left=False, turns_right=False)
add_transposed_product = product(turns_left=False, turns_right=True)
add_outer_product = product(turns_left=True, turns_right=False)
