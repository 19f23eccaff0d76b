"""Moving numbers, and tuples of them, between compiled code and planes of 8-byte words.

Word k of item i is at `address + k * pitch + 8 * i`. With a pitch of 8 the words are adjacent.
"""

import itertools
from collections.abc import Callable, Iterator
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.np.arrayobj import populate_array

from nd4jops._engine.vectors.memory import WORD, intrinsic

_F64 = ir.DoubleType()


def _pointers(builder: Any, address: Any, pitch: Any, item: Any) -> Iterator[Any]:
    # Stepping from a fixed pointer by the item lets LLVM see a loop's stride, and vectorise it.
    for k in itertools.count():
        plane = builder.inttoptr(
            builder.add(address, builder.mul(pitch, WORD(k))), WORD.as_pointer()
        )
        yield builder.gep(plane, [item], inbounds=True)


def _as_double(builder: Any, pointer: Any) -> Any:
    return builder.bitcast(pointer, _F64.as_pointer())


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


def _load(context: Any, builder: Any, kind: Any, pointers: Iterator[Any]) -> Any:
    if isinstance(kind, types.BaseTuple):
        items = [_load(context, builder, item, pointers) for item in kind]
        return context.make_tuple(builder, kind, items)
    if isinstance(kind, types.Array):
        address, *shape = (builder.load(next(pointers)) for _ in range(1 + kind.ndim))
        return make_array(
            context, builder, kind, builder.inttoptr(address, WORD.as_pointer()), shape
        )
    if isinstance(kind, types.Complex):
        number = context.make_complex(builder, kind)
        number.real, number.imag = (_load(context, builder, types.float64, pointers) for _ in "ri")
        return number._getvalue()
    if isinstance(kind, types.Float):
        return builder.load(_as_double(builder, next(pointers)))
    word = builder.load(next(pointers))
    return builder.icmp_signed("!=", word, WORD(0)) if kind == types.boolean else word


def _words_of(context: Any, builder: Any, kind: Any, value: Any) -> Iterator[Any]:
    """The doubles and int64s that make up a value."""
    if isinstance(kind, types.BaseTuple):
        for item, inner in zip(kind, cgutils.unpack_tuple(builder, value, len(kind)), strict=True):
            yield from _words_of(context, builder, item, inner)
    elif isinstance(kind, types.Complex):
        number = context.make_complex(builder, kind, value)
        yield from (number.real, number.imag)
    else:
        yield builder.zext(value, WORD) if kind == types.boolean else value


def reader(kind: Any) -> Callable[..., Any]:
    """`read(address, pitch, i)`, for values of one type."""

    def read(typing: Any, address: Any, pitch: Any, item: Any) -> Any:
        def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
            return _load(context, builder, kind, _pointers(builder, *args))

        return kind(types.int64, types.int64, types.int64), generate

    return intrinsic(read)


@intrinsic
def write(typing: Any, address: Any, pitch: Any, item: Any, value: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        words = list(_words_of(context, builder, value, args[3]))
        for word, pointer in zip(words, _pointers(builder, *args[:3]), strict=False):
            builder.store(word, _as_double(builder, pointer) if word.type == _F64 else pointer)
        return context.get_dummy_value()

    return types.none(types.int64, types.int64, types.int64, value), generate


def _float_test(make: Callable[[Any, Any], Any]) -> Callable[..., Any]:
    def test(typing: Any, value: Any) -> Any:
        def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
            found = cgutils.false_bit
            for word in _words_of(context, builder, value, args[0]):
                if word.type == _F64:
                    probe = make(builder, word)
                    found = builder.or_(found, builder.fcmp_unordered("uno", probe, probe))
            return builder.zext(found, WORD)

        return types.int64(value), generate

    return intrinsic(test)


#: 1 if any float in a value is NaN, or NaN or infinite; otherwise 0.
has_nan = _float_test(lambda builder, word: word)
is_irregular = _float_test(lambda builder, word: builder.fsub(word, word))
