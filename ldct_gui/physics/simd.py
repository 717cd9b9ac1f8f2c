"""Sixteen float32 values as one vector inside numba kernels.

The kernels work on sixteen images at once, stored with the image as the innermost axis, so that
one index and one weight serve a whole vector. LLVM splits the vector to suit the processor.
"""

import math
import operator
from typing import Any

import numpy as np
from llvmlite import binding, ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, models, overload, register_model

LANES = 16
BLOCK = 12 if binding.get_host_cpu_features().get("avx512f") else 6
"""How many vectors of sums the processor's registers hold, with room for the terms."""

_FLOAT, _WORD = ir.FloatType(), ir.IntType(32)


class _Lanes(types.Type):
    def __init__(self, groups: int, element: Any = _FLOAT) -> None:
        super().__init__(name=f"Lanes{groups}{element}")
        self.vector = ir.VectorType(element, groups * LANES)


@register_model(_Lanes)
class _LanesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, numba_type: _Lanes) -> None:
        super().__init__(manager, numba_type, numba_type.vector)


_lanes = _Lanes(1)


def _address(
    context: Any, builder: Any, signature: Any, arguments: Any, kind: _Lanes = _lanes
) -> Any:
    array = cgutils.create_struct_proxy(signature.args[0])(context, builder, value=arguments[0])
    return builder.gep(builder.bitcast(array.data, kind.vector.as_pointer()), [arguments[1]])


def _loader(kind: _Lanes) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        address = _address(context, builder, signature, arguments, kind)
        return builder.load(address, align=4, typ=kind.vector)

    return emit


@intrinsic
def zeros(typing: Any) -> Any:
    """A vector of zeros."""
    return _lanes(), lambda *_: ir.Constant(_lanes.vector, None)


@intrinsic
def load(typing: Any, array: Any, index: Any) -> Any:
    """Vector number `index` of a contiguous float32 array, without a bounds check."""
    return _lanes(array, types.intp), _loader(_lanes)


@intrinsic
def load_groups(typing: Any, array: Any, index: Any, groups: Any) -> Any:
    """The same for vectors with `LANES` values for each item of the tuple `groups`."""
    kind = _Lanes(len(groups))
    return kind(array, types.intp, groups), _loader(kind)


@intrinsic
def store(typing: Any, array: Any, index: Any, vector: Any) -> Any:
    """Set vector number `index` of a contiguous float32 array, without a bounds check."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        address = _address(context, builder, signature, arguments, vector)
        builder.store(arguments[2], address, align=4)
        return context.get_dummy_value()

    return types.void(array, types.intp, vector), emit


@intrinsic
def prefetch(typing: Any, array: Any, index: Any) -> Any:
    """Start to bring that vector into the cache. Any index is safe."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        address, word = _address(context, builder, signature, arguments), _WORD
        kind = ir.FunctionType(ir.VoidType(), [address.type, word, word, word])
        function = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        builder.call(function, [address, word(0), word(3), word(1)])
        return context.get_dummy_value()

    return types.void(array, types.intp), emit


@intrinsic
def add_scaled(typing: Any, total: Any, weight: Any, vector: Any) -> Any:
    """`total + weight * vector` for a scalar weight."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        total, weight, vector = arguments
        return multiply_add(builder, broadcast(builder, weight, vector.type.count), vector, total)

    return vector(vector, types.float32, vector), emit


@intrinsic
def whole_zeros(typing: Any, groups: Any) -> Any:
    """Zeros of int32, `LANES` for each item of the tuple."""
    kind = _Lanes(len(groups), _WORD)
    return kind(groups), lambda *_: ir.Constant(kind.vector, None)


@intrinsic
def add_pairs(typing: Any, total: Any, weights: Any, array: Any, index: Any) -> Any:
    """`total` plus the dot product of two int16 `weights` with each pair of int16 in a vector.

    Each pair is packed in an int32. x86 has one instruction for this (pmaddwd).
    """

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        sums, pair, *place = arguments
        count = total.vector.count
        address = _address(context, builder, types.void(array), place, total)
        one, other = (
            builder.sext(
                builder.bitcast(pairs, ir.VectorType(ir.IntType(16), 2 * count)),
                ir.VectorType(_WORD, 2 * count),
            )
            for pairs in (
                builder.load(address, align=4, typ=total.vector),
                broadcast(builder, pair, count),
            )
        )
        products = builder.mul(one, other)
        even, odd = (
            builder.shuffle_vector(products, products, total.vector(list(range(i, 2 * count, 2))))
            for i in range(2)
        )
        return builder.add(sums, builder.add(even, odd))

    return total(total, types.int32, array, types.intp), emit


@intrinsic
def add_converted(typing: Any, total: Any, units: Any, whole: Any) -> Any:
    """`total + units * whole`, lane by lane, for a vector of int32."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        sums, factors, values = arguments
        return multiply_add(builder, factors, builder.sitofp(values, total.vector), sums)

    return total(total, units, whole), emit


def _overload(operation: Any, instruction: str) -> None:
    """Let kernels write this operation on two vectors, or on a number and a vector."""

    @intrinsic
    def apply(typing: Any, one: Any, other: Any) -> Any:
        def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
            first, second = arguments
            if one != _lanes:
                first = broadcast(builder, context.cast(builder, first, one, types.float32), LANES)
            return getattr(builder, instruction)(first, second, flags=("contract",))

        return _lanes(one, other), emit

    @overload(operation)
    def choose(one: Any, other: Any) -> Any:
        def applied(one: Any, other: Any) -> Any:
            return apply(one, other)

        return applied if other == _lanes else None


_overload(operator.add, "fadd")
_overload(operator.sub, "fsub")
_overload(operator.mul, "fmul")


@intrinsic
def rectified(typing: Any, vector: Any) -> Any:
    """Zero in the place of each negative value."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        zero = ir.Constant(_lanes.vector, None)
        return builder.select(builder.fcmp_ordered("<", arguments[0], zero), zero, arguments[0])

    return _lanes(_lanes), emit


@intrinsic
def repeated(typing: Any, vector: Any) -> Any:
    """A block: a tuple of `BLOCK` vectors."""
    block = types.UniTuple(_lanes, BLOCK)
    return block(_lanes), lambda context, builder, _, one: context.make_tuple(
        builder, block, one * BLOCK
    )


@intrinsic
def add_outer(
    typing: Any, block: Any, array: Any, at: Any, step: Any, count: Any, vector: Any
) -> Any:
    """`block[i] + array.flat[at + i * step] * vector`. From `count` on, i stays at the last."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        totals, _, at, step, count, vector = arguments
        data = cgutils.create_struct_proxy(array)(context, builder, value=arguments[1]).data
        first, last, sums = builder.gep(data, [at]), builder.sub(count, count.type(1)), []
        for number, total in enumerate(cgutils.unpack_tuple(builder, totals)):
            own = count.type(number)
            row = builder.select(builder.icmp_signed("<", own, last), own, last)
            scalar = builder.load(builder.gep(first, [builder.mul(row, step)]))
            sums.append(multiply_add(builder, broadcast(builder, scalar, LANES), vector, total))
        return context.make_tuple(builder, block, sums)

    return block(block, array, types.intp, types.intp, types.intp, _lanes), emit


def broadcast(builder: Any, scalar: Any, lanes: int) -> Any:
    vector = ir.Constant(ir.VectorType(scalar.type, lanes), None)
    first = builder.insert_element(vector, scalar, ir.IntType(32)(0))
    return builder.shuffle_vector(first, first, ir.VectorType(ir.IntType(32), lanes)(None))


def multiply_add(builder: Any, one: Any, other: Any, total: Any) -> Any:
    return builder.fadd(total, builder.fmul(one, other, flags=("contract",)), flags=("contract",))


def aligned(*shape: int, make: Any = np.zeros) -> np.ndarray:
    """An array of (*shape, LANES) in which each vector is one cache line."""
    count = math.prod(shape) * LANES
    memory = make(count + LANES, np.float32)
    first = -memory.ctypes.data // memory.itemsize % LANES
    return memory[first : first + count].reshape(*shape, LANES)
