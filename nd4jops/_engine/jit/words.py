"""Numbers, and tuples of them, as 8-byte words: in memory, and between templates and stubs.

In planes, word k of item i is at `address + k * pitch + 8 * i`. A pitch of 8 makes them adjacent.
"""

import functools
from collections.abc import Callable, Iterator
from typing import Any

from llvmlite import binding as llvm, ir
from numba import types
from numba.core import cgutils
from numba.np.arrayobj import populate_array

from nd4jops._engine.jit.either import EITHER
from nd4jops._engine.jit.integers import Residue, settled
from nd4jops._engine.vectors.memory import WORD, call_llvm, intrinsic

_F64 = ir.DoubleType()
#: The element types that templates read and write in place.
_ELEMENTS = {"f8": types.float64, "f4": types.float32, "i8": types.int64, "i4": types.int32}
_ELEMENTS["b1"] = types.uint8


def word_tuple_type(kinds: str) -> Any:
    """A tuple with a float64 for each "f", and an int64 for each "i"."""
    return types.BaseTuple.from_types([_ELEMENTS[f"{kind}8"] for kind in kinds])


def word_types(kind: Any) -> list[Any]:
    """An array is its address and shape."""
    if isinstance(kind, types.BaseTuple):
        return [word for item in kind for word in word_types(item)]
    if isinstance(kind, types.Array):
        return [WORD] * (1 + kind.ndim)
    if isinstance(kind, types.Complex):
        return [_F64, _F64]
    return [_F64 if isinstance(settled(kind), types.Float) else WORD]


def from_words(context: Any, builder: Any, kind: Any, words: Iterator[Any]) -> Any:
    if isinstance(kind, types.BaseTuple):
        items = [from_words(context, builder, item, words) for item in kind]
        return context.make_tuple(builder, kind, items)
    if isinstance(kind, types.Array):
        data = builder.inttoptr(next(words), WORD.as_pointer())
        return make_array(context, builder, kind, data, [next(words) for _ in range(kind.ndim)])
    if isinstance(kind, types.Complex):
        number = context.make_complex(builder, kind)
        number.real, number.imag = next(words), next(words)
        return number._getvalue()
    word = next(words)
    if kind == EITHER:  # A field is so only if it is an integer beyond 64 bits.
        return cgutils.make_anonymous_struct(builder, [word, cgutils.true_bit])
    if isinstance(kind, Residue):
        return context.cast(builder, word, kind.base, kind)
    return builder.icmp_signed("!=", word, WORD(0)) if kind == types.boolean else word


def to_words(context: Any, builder: Any, kind: Any, value: Any) -> Iterator[Any]:
    if isinstance(kind, types.BaseTuple):
        for item, inner in zip(kind, cgutils.unpack_tuple(builder, value, len(kind)), strict=True):
            yield from to_words(context, builder, item, inner)
    elif isinstance(kind, types.Complex):
        number = context.make_complex(builder, kind, value)
        yield from (number.real, number.imag)
    else:
        yield builder.zext(value, WORD) if isinstance(kind, types.Boolean) else value


def make_array(context: Any, builder: Any, kind: Any, data: Any, shape: list[Any]) -> Any:
    """A C-ordered array over memory that it does not own."""
    array = context.make_array(kind)(context, builder)
    strides: list[Any] = []
    stride = size = WORD(context.get_abi_sizeof(context.get_data_type(kind.dtype)))
    for extent in reversed(shape):
        strides.insert(0, stride)
        stride = builder.mul(stride, extent)
    data = builder.bitcast(data, array.data.type)
    populate_array(array, data=data, shape=shape, strides=strides, itemsize=size, meminfo=None)
    return array._getvalue()


def _pointer(builder: Any, address: Any, kind: Any, item: Any) -> Any:
    # Stepping from a fixed pointer by the item lets LLVM see a loop's stride, and vectorise it.
    return builder.gep(builder.inttoptr(address, kind.as_pointer()), [item], inbounds=True)


def _in_plane(builder: Any, k: int, kind: Any, address: Any, pitch: Any, item: Any) -> Any:
    return _pointer(builder, builder.add(address, builder.mul(pitch, WORD(k))), kind, item)


def _apart(access: Any, memory: str) -> Any:
    """Tell LLVM that "inputs" and "states" never overlap, so that it vectorises with no checks."""
    node = access.module.add_metadata
    kind = node([memory, node(["nd4jops"]), WORD(0)])
    access.set_metadata("tbaa", node([kind, kind, WORD(0)]))
    return access


def reader(kind: Any) -> Callable[..., Any]:
    """`read(address, pitch, i)`, for values of one type."""

    def read(typing: Any, address: Any, pitch: Any, item: Any) -> Any:
        def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
            places = (_in_plane(builder, *word, *args) for word in enumerate(word_types(kind)))
            return from_words(context, builder, kind, map(builder.load, places))

        return kind(types.int64, types.int64, types.int64), generate

    return intrinsic(read)


@intrinsic
def write(typing: Any, address: Any, pitch: Any, item: Any, value: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        for k, word in enumerate(list(to_words(context, builder, value, args[3]))):
            _apart(builder.store(word, _in_plane(builder, k, word.type, *args[:3])), "states")
        return context.get_dummy_value()

    return types.none(types.int64, types.int64, types.int64, value), generate


@intrinsic
def choose(typing: Any, test: Any, yes: Any, no: Any) -> Any:
    """`yes if test else no`, with no branch for the data to mispredict."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        sides = [list(to_words(context, builder, yes, side)) for side in args[1:]]
        chosen = [builder.select(args[0], *pair) for pair in zip(*sides, strict=True)]
        for word in chosen:
            word.set_metadata("unpredictable", builder.module.add_metadata([]))
        return from_words(context, builder, yes, iter(chosen))

    return yes(types.boolean, yes, yes), generate


@intrinsic
def fenced(typing: Any, value: Any) -> Any:
    """The same words. LLVM would test a widened float32 as one, and then choose by a slower way."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        fence = functools.partial(call_llvm, builder, "arithmetic.fence.f64", _F64)
        words = to_words(context, builder, value, args[0])
        kept = [fence(word) if word.type == _F64 else word for word in words]
        return from_words(context, builder, value, iter(kept))

    return value(value), generate


@functools.cache
def operands(*elements: str) -> tuple[Callable[..., Any], Callable[..., Any]]:
    """`read(at, i)` and `write(at, i, words)`. `at` has the addresses of adjacent elements."""
    wide = word_tuple_type("".join(element[0] for element in elements).replace("b", "i"))

    def places(context: Any, builder: Any, at: Any, item: Any) -> Iterator[Any]:
        addresses = cgutils.unpack_tuple(builder, at)
        for address, element, word in zip(addresses, elements, wide, strict=True):
            kind = _ELEMENTS[element]
            yield _pointer(builder, address, context.get_value_type(kind), item), kind, word

    def read(typing: Any, at: Any, item: Any) -> Any:
        def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
            words = [
                context.cast(builder, _apart(builder.load(pointer, align=1), "inputs"), kind, word)
                for pointer, kind, word in places(context, builder, *args)
            ]
            return context.make_tuple(builder, wide, words)

        return wide(at, types.int64), generate

    def write(typing: Any, at: Any, item: Any, value: Any) -> Any:
        def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
            given = to_words(context, builder, value, args[2])
            for (pointer, kind, word), number in zip(
                places(context, builder, *args[:2]), given, strict=True
            ):
                builder.store(context.cast(builder, number, word, kind), pointer, align=1)
            return context.get_dummy_value()

        return types.none(at, types.int64, value), generate

    return intrinsic(read), intrinsic(write)


@functools.cache
def from_stub(name: str, returns: Any) -> Callable[..., Any]:
    """For a template: `call(arguments)`, of a function that the linker will supply."""
    # Numba loads each template as it compiles it, although that copy never runs.
    llvm.add_symbol(f"user.{name}", 1)

    def call(typing: Any, arguments: Any) -> Any:
        def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
            given = list(to_words(context, builder, arguments, args[0]))
            results = word_types(returns)
            kind = ir.FunctionType(ir.LiteralStructType(results), [word.type for word in given])
            function = cgutils.get_or_insert_function(builder.module, kind, f"user.{name}")
            words = cgutils.unpack_tuple(builder, builder.call(function, given), len(results))
            return from_words(context, builder, returns, iter(words))

        return returns(arguments), generate

    return intrinsic(call)


def _float_test(make: Callable[[Any, Any], Any]) -> Callable[..., Any]:
    def test(typing: Any, value: Any) -> Any:
        def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
            found = cgutils.false_bit
            for word in to_words(context, builder, value, args[0]):
                if word.type == _F64:
                    probe = make(builder, word)
                    found = builder.or_(found, builder.fcmp_unordered("uno", probe, probe))
            return builder.zext(found, WORD)

        return types.int64(value), generate

    return intrinsic(test)


#: 1 if any float in a value is NaN, or NaN or infinite; otherwise 0.
has_nan = _float_test(lambda builder, word: word)
is_irregular = _float_test(lambda builder, word: builder.fsub(word, word))
