"""A dot product in vectors. The compiler may not reorder a sum of floats, so loops stay scalar."""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from ecoenvs.core.jit.blocks import block_at
from ecoenvs.core.jit.lowering import WORD


@intrinsic
def dot_by_16(typing: Any, one: Any, other: Any) -> Any:
    """`one @ other` in float32, whose length is a multiple of 16. Its order of adding is fixed."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        totals = cgutils.alloca_once_value(builder, ir.VectorType(ir.FloatType(), 16)(None))
        length = context.make_array(one)(context, builder, arguments[0]).nitems
        with cgutils.for_range_slice(builder, WORD(0), length, WORD(16)) as (start, _):
            left, right = (
                builder.load(block_at(context, builder, 16, kind, array, start), align=4)
                for kind, array in zip((one, other), arguments, strict=True)
            )
            builder.store(builder.fadd(builder.load(totals), builder.fmul(left, right)), totals)
        lanes = builder.load(totals)
        for half in (8, 4, 2, 1):
            places = ir.VectorType(ir.IntType(32), half)
            low, high = (
                builder.shuffle_vector(lanes, lanes, places(list(range(first, first + half))))
                for first in (0, half)
            )
            lanes = builder.fadd(low, high)
        return builder.extract_element(lanes, WORD(0))

    return types.float32(one, other), generate
