"""Raw addresses in Numba code, and the compilation of kernels.

A kernel is a C function of int64 arguments. Passing addresses rather than arrays makes one
compiled kernel serve read-only, unaligned and strided data, and lets kernels call one another
through pointers, so that element types and ops are compiled separately instead of in every pairing.
"""

import functools
from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic as _intrinsic

from nd4jops._errors import UnsupportedError

# Whatever compiles imports this first, and its decorators would fail obscurely.
if numba.config.DISABLE_JIT:
    raise UnsupportedError(
        "NUMBA_DISABLE_JIT is set, so nothing can be compiled. Unset it, or pass "
        'backend="reference".'
    )

_F = TypeVar("_F", bound=Callable[..., Any])

WORD = ir.IntType(64)


def intrinsic(define: Callable[..., Any]) -> Callable[..., Any]:
    """`numba.extending.intrinsic`, with types that mypy accepts."""
    return cast(Callable[..., Any], _intrinsic(define))


def routine(function: _F, **options: Any) -> _F:
    """A helper for kernels. It cannot allocate, and Python cannot call it."""
    options |= {"no_cpython_wrapper": True, "no_cfunc_wrapper": True, "_nrt": False}
    dispatcher = numba.njit(error_model="numpy", **options)(function)
    # Numba would otherwise compile it again for each constant that a caller passes.
    find_template = dispatcher.get_call_template
    dispatcher.get_call_template = lambda args, keywords: find_template(
        tuple(map(types.unliteral, args)), keywords
    )
    return cast(_F, dispatcher)


def inline(function: _F) -> _F:
    """A routine that LLVM always inlines."""
    return routine(function, forceinline=True)


def _pointer_maker(pointer: Any) -> Callable[..., Any]:
    def at(typing: Any, address: Any) -> Any:
        def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
            return builder.inttoptr(args[0], context.get_value_type(pointer))

        return pointer(types.int64), generate

    return intrinsic(at)


#: words(address)[i] reads or writes the i-th int64 there; doubles does float64.
words = _pointer_maker(types.CPointer(types.int64))
doubles = _pointer_maker(types.CPointer(types.float64))


@inline
def copy_words(destination: int, source: int, count: int) -> None:
    for w in range(count):
        words(destination)[w] = words(source)[w]


@inline
def same_words(one: int, other: int, count: int) -> bool:
    differences = 0
    for w in range(count):
        differences |= words(one)[w] ^ words(other)[w]
    return differences == 0


@functools.cache
def word_tuple(count: int) -> Callable[..., Any]:
    """A function that reads `count` int64s into a tuple, which can then stay in registers."""

    def read(typing: Any, address: Any) -> Any:
        def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
            return builder.load(builder.inttoptr(args[0], ir.ArrayType(WORD, count).as_pointer()))

        return types.UniTuple(types.int64, count)(types.int64), generate

    return intrinsic(read)


def record(fields: tuple[str, ...]) -> Callable[..., Any]:
    """A function that sees the int64s at an address as a record with these fields."""
    return _pointer_maker(types.Record.make_c_struct([(name, types.int64) for name in fields]))


@intrinsic
def stack(typing: Any, size: Any) -> Any:
    """The address of `size` bytes (a constant) that last until the calling function returns."""
    if not isinstance(size, types.IntegerLiteral):
        return None

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        slot = cgutils.alloca_once(builder, ir.IntType(8), size=size.literal_value)
        slot.align = 64
        return builder.ptrtoint(slot, WORD)

    return types.int64(size), generate


@intrinsic
def call(typing: Any, kernel: Any, arguments: Any) -> Any:
    """Call the kernel at an address with a tuple of integers."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        given = zip(cgutils.unpack_tuple(builder, args[1]), arguments, strict=True)
        values = [context.cast(builder, value, kind, types.int64) for value, kind in given]
        pointer = ir.FunctionType(WORD, [WORD] * len(values)).as_pointer()
        return builder.call(builder.inttoptr(args[0], pointer), values)

    return types.int64(types.int64, arguments), generate


@intrinsic
def prefetch(typing: Any, address: Any) -> Any:
    """Hint that an address will be read soon. Any address is safe."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        i32, pointer = ir.IntType(32), ir.IntType(8).as_pointer()
        kind = ir.FunctionType(ir.VoidType(), [pointer, i32, i32, i32])
        function = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        builder.call(function, [builder.inttoptr(args[0], pointer), i32(0), i32(3), i32(1)])
        return context.get_dummy_value()

    return types.none(types.int64), generate


def hide(builder: Any, value: Any) -> Any:
    """The same integer, through empty assembly that LLVM can neither move nor see into."""
    return builder.asm(ir.FunctionType(WORD, [WORD]), "", "=r,0", [value], side_effect=True)


@intrinsic
def opaque(typing: Any, value: Any) -> Any:
    """`hide`, for Numba code."""
    return types.int64(types.int64), lambda context, builder, _, args: hide(builder, args[0])


@intrinsic
def stay_small(typing: Any) -> Any:
    """Keep LLVM from unrolling and vectorising the calling function's loops.

    Bookkeeping loops run two or three times, and expanding them triples the time to compile.
    """

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        builder.function.attributes.add("optsize")
        return context.get_dummy_value()

    return types.none(), generate
