"""Blocks of 512 bits as Numba values, and the few bit instructions that Numba lacks.

LLVM's loop vectoriser gives up on a carry that ripples through eight bit planes, so the vectors are explicit.
LLVM splits them into whatever registers the processor has. Offsets are in bytes from the start of a
contiguous array, need no alignment, and are not checked.

An intrinsic returns its signature, and a function of (context, builder, signature, arguments) that emits it.
"""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import extending, types
from numba.core import cgutils
from numba.extending import models, overload, register_model

intrinsic: Callable[..., Any] = extending.intrinsic  # callers leave out the first argument

BLOCK = 64  # bytes
_WORD = ir.IntType(64)
_VECTOR = ir.VectorType(_WORD, BLOCK // 8)


class _Block(types.Type):
    pass


_block = _Block("har_block")


@register_model(_Block)
class _BlockModel(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: Any) -> None:
        super().__init__(manager, kind, _VECTOR)


def _pointer(context: Any, builder: Any, signature: Any, args: Any, to: Any) -> Any:
    data = cgutils.create_struct_proxy(signature.args[0])(context, builder, args[0]).data
    start = builder.bitcast(data, ir.IntType(8).as_pointer())
    return builder.bitcast(builder.gep(start, [args[1]]), to.as_pointer())


@intrinsic
def load(typing: Any, array: Any, offset: Any) -> Any:
    return _block(array, types.intp), lambda c, b, s, a: b.load(_pointer(c, b, s, a, _VECTOR), align=1)


@intrinsic
def load_word(typing: Any, array: Any, offset: Any) -> Any:
    return types.uint64(array, types.intp), lambda c, b, s, a: b.load(_pointer(c, b, s, a, _WORD), align=1)


@intrinsic
def store(typing: Any, array: Any, offset: Any, value: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        builder.store(args[2], _pointer(context, builder, signature, args, _VECTOR), align=1)

    return types.none(array, types.intp, _block), emit


@intrinsic
def nonzero_words(typing: Any, value: Any) -> Any:
    """Bit i is set where the block's i-th 64-bit word is not zero."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        flags = builder.icmp_unsigned("!=", args[0], _VECTOR(None))
        return builder.zext(builder.bitcast(flags, ir.IntType(_VECTOR.count)), _WORD)

    return types.uint64(_block), emit


@intrinsic
def lowest_bit(typing: Any, word: Any) -> Any:
    return types.int64(types.uint64), lambda c, b, s, a: b.cttz(a[0], ir.IntType(1)(0))


@intrinsic
def count_bits(typing: Any, word: Any) -> Any:
    return types.int64(types.uint64), lambda c, b, s, a: b.ctpop(a[0])


@intrinsic
def _invert(typing: Any, value: Any) -> Any:
    return _block(_block), lambda c, b, s, a: b.not_(a[0])


@overload(operator.invert, strict=False)
def _overload_invert(value: Any) -> Any:
    return (lambda value: _invert(value)) if value == _block else None


def _define(symbol: Callable[..., Any], instruction: str) -> None:
    @intrinsic
    def apply(typing: Any, left: Any, right: Any) -> Any:
        return _block(_block, _block), lambda c, b, s, a: getattr(b, instruction)(*a)

    @overload(symbol, strict=False)
    def choose(left: Any, right: Any) -> Any:
        return (lambda left, right: apply(left, right)) if left == right == _block else None


_define(operator.and_, "and_")
_define(operator.or_, "or_")
_define(operator.xor, "xor")
