"""A scan's function as kernels call it: on two flat tuples of numbers."""

import itertools
import math
from collections.abc import Iterator
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.np.arrayobj import load_item

from nd4jops._engine.jit.code import SCALARS, Code, Entry, tuple_type
from nd4jops._engine.jit.isolation import Export
from nd4jops._engine.jit.pipeline import jit
from nd4jops._engine.jit.unroll import unroll
from nd4jops._engine.jit.words import make_array
from nd4jops._engine.vectors.memory import WORD
from nd4jops._user.linking.values import TupleForm, seen_as
from nd4jops._user.rules.scan_rule import HOLDS, Leaf, ScanRule, leaves_of

_KINDS = {types.Boolean: "b", types.Integer: "i", types.Float: "f", types.Complex: "c"}


def _scalar(leaf: Leaf) -> Any:
    return SCALARS[seen_as(leaf.dtype).kind]


def _numbers(rule: ScanRule) -> list[Leaf]:
    return [leaf._replace(shape=()) for leaf in rule.leaves for _ in range(math.prod(leaf.shape))]


def combiner(rule: ScanRule) -> Export:
    """`combine(a, b)`, for `(whether it returned an element, that element)`."""
    flat, form = types.Tuple([_scalar(leaf) for leaf in _numbers(rule)]), rule.form
    if (unrolled := unroll(rule)) is not None:
        form, entry = TupleForm(tuple, tuple(_numbers(rule))), Entry(jit(unrolled), (flat, flat))
    else:
        entry = Code(rule.name, rule.program).compile(0, (_type_of(form),) * 2)
    _check_result(rule, form, entry.returns)
    returns = types.Tuple((types.boolean, flat))
    may_wrap = [leaf.kind in "iu" for leaf in leaves_of(form)]

    def combine(context: Any, builder: Any, *operands: Any) -> Any:
        numbers = [iter(cgutils.unpack_tuple(builder, value)) for value in operands]
        elements = [_build(context, builder, form, given) for given in numbers]
        is_ok, result = entry.call(context, builder, elements, may_wrap)
        outcome = cgutils.alloca_once(builder, context.get_value_type(returns))
        builder.store(context.get_constant_null(returns), outcome)
        with builder.if_then(is_ok, likely=True):
            parts = list(_parts(context, builder, form, entry.returns, result))
            with builder.if_then(_fits(context, builder, parts), likely=True):
                held = [n for part in parts for n in _held(context, builder, *part)]
                both = [cgutils.true_bit, context.make_tuple(builder, flat, held)]
                builder.store(context.make_tuple(builder, returns, both), outcome)
            context.nrt.decref(builder, entry.returns, result)
        return builder.load(outcome)

    return (flat, flat), returns, combine


def _type_of(form: Any) -> Any:
    if isinstance(form, TupleForm):
        return tuple_type(form.type, [_type_of(item) for item in form.items])
    return types.Array(_scalar(form), len(form.shape), "C") if form.shape else _scalar(form)


def _check_result(rule: ScanRule, form: Any, whole: Any) -> None:
    def check(form: Any, kind: Any) -> None:
        if isinstance(form, TupleForm):
            if not isinstance(kind, types.BaseTuple) or len(kind) != len(form.items):
                raise rule.wrong_structure(str(whole))
            for item, inner in zip(form.items, kind, strict=True):
                check(item, inner)
            return
        is_array = isinstance(kind, types.Array)
        scalar = kind.dtype if is_array else kind
        letter = next((v for base, v in _KINDS.items() if isinstance(scalar, base)), None)
        if letter is None:
            raise rule.wrong_structure(str(whole))
        if (kind.ndim if is_array else 0) != len(form.shape):
            raise rule.wrong_shape(form, f"{kind.ndim if is_array else 0} axes")
        if letter not in HOLDS[form.kind]:
            raise rule.wrong_type(form, str(scalar))

    check(form, whole)


def _build(context: Any, builder: Any, form: Any, numbers: Iterator[Any]) -> Any:
    """An element as the function sees it. Its arrays live on the stack."""
    kind = _type_of(form)
    if isinstance(form, TupleForm):
        items = [_build(context, builder, item, numbers) for item in form.items]
        return context.make_tuple(builder, kind, items)
    if not form.shape:
        return next(numbers)
    size = math.prod(form.shape)
    data = cgutils.alloca_once(builder, context.get_data_type(kind.dtype), size=size)
    for i in range(size):
        context.pack_value(builder, kind.dtype, next(numbers), builder.gep(data, [WORD(i)]))
    return make_array(context, builder, kind, data, [WORD(extent) for extent in form.shape])


def _parts(context: Any, builder: Any, form: Any, kind: Any, value: Any) -> Iterator[Any]:
    """The leaf, type and value of each part of a result."""
    if isinstance(form, Leaf):
        yield form, kind, value
    else:
        for inner in zip(form.items, kind, cgutils.unpack_tuple(builder, value), strict=True):
            yield from _parts(context, builder, *inner)


def _fits(context: Any, builder: Any, parts: list[Any]) -> Any:
    fits = cgutils.true_bit
    for leaf, kind, value in parts:
        if leaf.shape:
            shape = cgutils.unpack_tuple(
                builder, context.make_array(kind)(context, builder, value).shape
            )
            for have, want in zip(shape, leaf.shape, strict=True):
                fits = builder.and_(fits, builder.icmp_signed("==", have, WORD(want)))
    return fits


def _held(context: Any, builder: Any, leaf: Leaf, kind: Any, value: Any) -> Iterator[Any]:
    """The numbers of a part, as its leaf holds them: narrow integers wrap."""
    numbers = [value]
    if isinstance(kind, types.Array):
        array, numbers = context.make_array(kind)(context, builder, value), []
        for place in itertools.product(*map(range, leaf.shape)):
            pointer = cgutils.get_item_pointer(
                context, builder, kind, array, list(map(WORD, place))
            )
            numbers.append(load_item(context, builder, kind, pointer))
        kind = kind.dtype
    for number in numbers:
        number = context.cast(builder, number, kind, _scalar(leaf))
        if leaf.kind in "iu" and leaf.dtype.itemsize < 8:
            extend = builder.sext if leaf.kind == "i" else builder.zext
            number = extend(builder.trunc(number, ir.IntType(8 * leaf.dtype.itemsize)), WORD)
        yield number
