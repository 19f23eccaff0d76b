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


def operation(result: Any, operands: tuple[Any, ...], emit: Callable[..., Any]) -> Any:
    """An intrinsic's definition. `emit(builder, *values)` gets the values as `operands` types."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        value = emit(builder, *args)
        return context.get_dummy_value() if result is types.none else value

    return result(*operands), generate


def on_word(result: Any, emit: Callable[[Any, Any], Any]) -> Callable[..., Any]:
    """An intrinsic of one int64, whose code is `emit(builder, word)`."""
    return intrinsic(lambda typing, word: operation(result, (types.int64,), emit))


def call_llvm(builder: Any, name: str, result: Any, *values: Any) -> Any:
    kind = ir.FunctionType(result, [value.type for value in values])
    function = cgutils.get_or_insert_function(builder.module, kind, f"llvm.{name}")
    return builder.call(function, values)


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


def _pointer_maker(pointer: Any, item: Any) -> Callable[..., Any]:
    return on_word(pointer, lambda builder, at: builder.inttoptr(at, item.as_pointer()))


#: words(address)[i] reads or writes the i-th int64 there; doubles does float64.
words = _pointer_maker(types.CPointer(types.int64), WORD)
doubles = _pointer_maker(types.CPointer(types.float64), ir.DoubleType())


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
    kind, row = types.UniTuple(types.int64, count), ir.ArrayType(WORD, count).as_pointer()
    return on_word(kind, lambda builder, at: builder.load(builder.inttoptr(at, row)))


def record(fields: tuple[str, ...]) -> Callable[..., Any]:
    """A function that sees the int64s at an address as a record with these fields."""
    kind = types.Record.make_c_struct([(name, types.int64) for name in fields])
    return _pointer_maker(kind, ir.ArrayType(ir.IntType(8), kind.size))


@intrinsic
def stack(typing: Any, size: Any) -> Any:
    """The address of `size` bytes (a constant) that last until the calling function returns."""
    if not isinstance(size, types.IntegerLiteral):
        return None

    def emit(builder: Any, _: Any) -> Any:
        slot = cgutils.alloca_once(builder, ir.IntType(8), size=size.literal_value)
        slot.align = 64
        return builder.ptrtoint(slot, WORD)

    return operation(types.int64, (size,), emit)


@intrinsic
def call(typing: Any, kernel: Any, arguments: Any) -> Any:
    """Call the kernel at an address with a tuple of integers."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        given = zip(cgutils.unpack_tuple(builder, args[1]), arguments, strict=True)
        values = [context.cast(builder, value, kind, types.int64) for value, kind in given]
        pointer = ir.FunctionType(WORD, [WORD] * len(values)).as_pointer()
        return builder.call(builder.inttoptr(args[0], pointer), values)

    return types.int64(types.int64, arguments), generate


def _prefetch(locality: int, builder: Any, address: Any) -> None:
    for_reading_data = map(ir.IntType(32), (0, locality, 1))
    pointer = builder.inttoptr(address, ir.IntType(8).as_pointer())
    call_llvm(builder, "prefetch.p0", ir.VoidType(), pointer, *for_reading_data)


#: Hint that an address will be read soon. Any address is safe.
prefetch = on_word(types.none, functools.partial(_prefetch, 3))
#: The same, for data that is read once, and should not push a table out of the last-level cache.
prefetch_once = on_word(types.none, functools.partial(_prefetch, 0))


@intrinsic
def rarely(typing: Any, test: Any) -> Any:
    """The same truth value. LLVM lays the code out for its being false."""

    def emit(builder: Any, value: Any) -> Any:
        return call_llvm(builder, "expect.i1", value.type, value, cgutils.false_bit)

    return operation(types.boolean, (types.boolean,), emit)


def hide(builder: Any, value: Any) -> Any:
    """The same integer, through empty assembly that LLVM can neither move nor see into."""
    return builder.asm(ir.FunctionType(WORD, [WORD]), "", "=r,0", [value], side_effect=True)


#: `hide`, for Numba code.
opaque = on_word(types.int64, hide)


@intrinsic
def stay_small(typing: Any) -> Any:
    """Keep LLVM from unrolling and vectorising the calling function's loops.

    Bookkeeping loops run two or three times, and expanding them triples the time to compile.
    """
    return operation(types.none, (), lambda builder: builder.function.attributes.add("optsize"))
