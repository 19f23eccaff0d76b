"""Python's unbounded integers, in 64 bits.

An operator gives a `Residue`: the low 64 bits of Python's answer, and whether the rest was lost.
Sums, products and masks need only the low bits, so they pass that flag on. Anything else settles
the residue first, and fails if the flag is set. A hash or a sum that wraps never reads the flag,
so LLVM drops its tests.
"""

import functools
import operator
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
from llvmlite import ir
from numba import extending, types
from numba.core import cgutils
from numba.extending import lower_cast, models, register_model
from numba.np.numpy_support import as_dtype, from_dtype

from nd4jops._engine.vectors.memory import WORD, call_llvm, intrinsic

#: Failing code calls this first, and its stub defines it. Python would not have raised, so a
#: handler in the user's code must not be able to hide the failure.
ON_OVERFLOW = "nd4jops_on_overflow"
WHOLE = types.Integer, types.Boolean
_DOUBLE, _WIDE = ir.DoubleType(), ir.IntType(128)
_with_literals: Callable[..., Callable[..., Any]] = extending.intrinsic(prefer_literal=True)
RELATIONS = {
    operator.lt: "<",
    operator.le: "<=",
    operator.eq: "==",
    operator.ne: "!=",
    operator.gt: ">",
    operator.ge: ">=",
}


class Flagged(types.Type):  # type: ignore[misc]
    """A number of the type `base`, and a flag. Only users' code and its operators see both."""

    def __init__(self, base: Any, name: str) -> None:
        self.base = base
        super().__init__(name)


class Residue(Flagged):
    """`base` is int64 or uint64."""

    def __init__(self, base: Any, owner: str = "python") -> None:
        super().__init__(base, f"{owner}.{base}")

    def unify(self, context: Any, other: Any) -> Any:
        if not isinstance(number := settled(other), types.Number | types.Boolean):
            return None
        if isinstance(number, WHOLE) and {self, other} & {NUMPY_UINT64, ANY_UINT64}:
            return ANY_UINT64
        if isinstance(other, Flagged) and not isinstance(other, Residue):
            return other
        base = context.unify_pairs(self.base, types.unliteral(number))
        return Residue(base) if isinstance(base, types.Integer) else base


#: It wraps, and so loses nothing.
NUMPY_UINT64 = Residue(types.uint64, "numpy")
#: NumPy's on one path and Python's on another. Out of range, they share only their low bits.
ANY_UINT64 = Residue(types.uint64, "any")
SOURCES = Residue, *WHOLE, types.IntegerLiteral, types.BooleanLiteral


@register_model(Residue)
class _ResidueModel(models.StructModel):  # type: ignore[misc]
    def __init__(self, manager: Any, kind: Residue) -> None:
        super().__init__(manager, kind, [("low", kind.base), ("is_lost", types.boolean)])


def map_types(change: Callable[[Any], Any], kind: Any) -> Any:
    """A type with `change` applied to each number in it."""
    if isinstance(kind, types.Optional):
        return types.Optional(map_types(change, kind.type))
    if not isinstance(kind, types.BaseTuple):
        return change(kind)
    return retyped(kind, [map_types(change, item) for item in kind.types])


def retyped(kind: Any, items: list[Any]) -> Any:
    """A tuple's type, with these items."""
    if items == list(kind.types):
        return kind
    return types.BaseTuple.from_types(items, getattr(kind, "instance_class", None))


def types_in(kind: Any) -> list[Any]:
    if isinstance(kind, types.Optional):
        return types_in(kind.type)
    if isinstance(kind, types.BaseTuple):
        return [one for item in kind.types for one in types_in(item)]
    return [kind]


def settled(kind: Any) -> Any:
    """The type with plain integers in place of residues."""
    return map_types(lambda one: one.base if isinstance(one, Flagged) else one, kind)


def is_narrow(kind: Any) -> bool:
    """Whether it is a number that only NumPy has, such as a float32."""
    bits = 128 if isinstance(kind, types.Complex) else 64
    return isinstance(kind, types.Number) and kind.bitwidth < bits


def fail_if(context: Any, builder: Any, test: Any) -> None:
    with builder.if_then(test, likely=False):
        kind = ir.FunctionType(ir.VoidType(), [])
        notice = cgutils.get_or_insert_function(builder.module, kind, ON_OVERFLOW)
        if notice.is_declaration:
            notice.linkage = "weak"
            ir.IRBuilder(notice.append_basic_block()).ret_void()
        builder.call(notice, [])
        context.call_conv.return_user_exc(builder, OverflowError)


class _Whole(NamedTuple):
    low: Any
    is_signed: bool
    is_lost: Any = cgutils.false_bit

    def wide(self, builder: Any) -> Any:
        return (builder.sext if self.is_signed else builder.zext)(self.low, _WIDE)

    def is_negative(self, builder: Any) -> Any:
        return builder.icmp_signed("<", self.low, WORD(0)) if self.is_signed else cgutils.false_bit

    def size(self, builder: Any) -> Any:
        """As an unsigned word."""
        return builder.select(self.is_negative(builder), builder.neg(self.low), self.low)


def _unpack(context: Any, builder: Any, kind: Any, value: Any) -> _Whole:
    if isinstance(kind, Residue):
        low, is_lost = cgutils.unpack_tuple(builder, value, 2)
        return _Whole(low, kind.base.signed, is_lost)
    base = types.uint64 if types.unliteral(kind) == types.uint64 else types.int64
    if isinstance(kind, types.IntegerLiteral):
        return _Whole(WORD(kind.literal_value), base.signed)
    return _Whole(context.cast(builder, value, kind, base), base.signed)


def _settle(context: Any, builder: Any, source: Any, target: Any, value: Any) -> Any:
    whole = _unpack(context, builder, source, value)
    fail_if(context, builder, whole.is_lost)
    return context.cast(builder, whole.low, source.base, target)


def _unsettle(context: Any, builder: Any, source: Any, target: Any, value: Any) -> Any:
    whole = _unpack(context, builder, source, value)
    return cgutils.make_anonymous_struct(builder, [whole.low, whole.is_lost])


for _target in types.Number, types.Boolean:
    lower_cast(Residue, _target)(_settle)
for _source in SOURCES:
    lower_cast(_source, Residue)(_unsettle)


def low_bits(context: Any, builder: Any, kind: Any, value: Any, lost: list[Any]) -> Any:
    """A value as its `settled` type, with no test. `lost` gets the flag of each number in it."""
    if isinstance(kind, types.BaseTuple):
        pairs = zip(kind, cgutils.unpack_tuple(builder, value, len(kind)), strict=True)
        items = [low_bits(context, builder, *pair, lost) for pair in pairs]
        return context.make_tuple(builder, settled(kind), items)
    whole = _unpack(context, builder, kind, value) if isinstance(kind, Residue) else None
    lost.append(whole.is_lost if whole else cgutils.false_bit)
    return builder.extract_value(value, 0) if isinstance(kind, Flagged) else value


def _either(builder: Any, *flags: Any) -> Any:
    return functools.reduce(builder.or_, flags)


def _narrowed(builder: Any, exact: Any, is_signed: bool, *flags: Any) -> _Whole:
    whole = _Whole(builder.trunc(exact, WORD), is_signed)
    is_cut = builder.icmp_signed("!=", whole.wide(builder), exact)
    return whole._replace(is_lost=_either(builder, is_cut, *flags))


def _product_overflows(builder: Any, a: _Whole, b: _Whole) -> Any:
    for known, other in (a.low, b.low), (b.low, a.low):
        if isinstance(known, ir.Constant) and (factor := known.constant) > 0:
            is_below = builder.icmp_signed("<", other, WORD(-(2**63 // factor)))
            return builder.or_(
                is_below, builder.icmp_signed(">", other, WORD((2**63 - 1) // factor))
            )
    return builder.extract_value(builder.smul_with_overflow(a.low, b.low), 1)


def _ring(name: str, builder: Any, a: _Whole, b: _Whole, is_signed: bool) -> _Whole:
    apply = getattr(builder, name)
    if not (a.is_signed and b.is_signed):
        exact = apply(a.wide(builder), b.wide(builder))
        return _narrowed(builder, exact, is_signed, a.is_lost, b.is_lost)
    # LLVM's own tests of overflow would keep an index op from being vectorised, so they
    # serve only for a product of two variables.
    low, is_cut = apply(a.low, b.low), cgutils.false_bit
    if name == "mul":
        is_cut = _product_overflows(builder, a, b)
    elif name in ("add", "sub"):
        other = builder.xor(b.low, low if name == "add" else a.low)
        is_cut = builder.icmp_signed("<", builder.and_(builder.xor(a.low, low), other), WORD(0))
    return _Whole(low, True, _either(builder, is_cut, a.is_lost, b.is_lost))


def _and(builder: Any, a: _Whole, b: _Whole, is_signed: bool) -> _Whole:
    """A mask that is not negative clears all that the other operand lost."""
    high = [builder.or_(one.is_lost, one.is_negative(builder)) for one in (a, b)]
    is_lost = builder.and_(builder.or_(a.is_lost, b.is_lost), builder.and_(*high))
    return _narrowed(builder, builder.and_(a.wide(builder), b.wide(builder)), is_signed, is_lost)


def _shift(is_left: bool, builder: Any, a: _Whole, b: _Whole, is_signed: bool) -> _Whole:
    is_far = builder.icmp_unsigned(">", b.low, WORD(63))
    count = builder.select(is_far, WORD(63), b.low)
    right = builder.ashr if a.is_signed else builder.lshr
    if not is_left:
        low = right(a.low, count)
        return _Whole(low if a.is_signed else builder.select(is_far, WORD(0), low), a.is_signed)
    low = builder.select(is_far, WORD(0), builder.shl(a.low, count))
    is_cut = builder.icmp_signed("!=", right(low, count), a.low)
    return _Whole(low, a.is_signed, builder.or_(is_cut, a.is_lost))


def _divide(is_quotient: bool, builder: Any, a: _Whole, b: _Whole, is_signed: bool) -> _Whole:
    """Both parts are 0 where `b` is."""
    is_zero, signs = cgutils.is_null(builder, b.low), [one.is_negative(builder) for one in (a, b)]
    x, y = a.size(builder), builder.select(is_zero, WORD(1), b.size(builder))
    rest, differ = builder.urem(x, y), builder.xor(*signs)
    goes_down = builder.and_(differ, cgutils.is_not_null(builder, rest))
    if not is_quotient:
        low = builder.select(signs[0], builder.neg(rest), rest)
        low = builder.add(low, builder.select(goes_down, b.low, WORD(0)))
        return _narrowed(builder, _Whole(low, b.is_signed).wide(builder), is_signed)
    size = builder.add(builder.udiv(x, y), builder.zext(goes_down, WORD))
    size = builder.zext(builder.select(is_zero, WORD(0), size), _WIDE)
    return _narrowed(builder, builder.select(differ, builder.neg(size), size), is_signed)


def _absolute(builder: Any, a: _Whole, is_signed: bool) -> _Whole:
    size = _Whole(a.size(builder), is_signed)
    return size._replace(is_lost=size.is_negative(builder))


_BINARY: dict[Any, Callable[..., _Whole]] = {
    operator.add: functools.partial(_ring, "add"),
    operator.sub: functools.partial(_ring, "sub"),
    operator.mul: functools.partial(_ring, "mul"),
    operator.or_: functools.partial(_ring, "or_"),
    operator.xor: functools.partial(_ring, "xor"),
    operator.and_: _and,
    operator.lshift: functools.partial(_shift, True),
    operator.rshift: functools.partial(_shift, False),
    operator.floordiv: functools.partial(_divide, True),
    operator.mod: functools.partial(_divide, False),
}
OPERATORS: dict[Any, Callable[..., _Whole]] = _BINARY | {
    operator.neg: lambda builder, a, s: _ring("sub", builder, _Whole(WORD(0), True), a, s),
    operator.invert: lambda builder, a, s: _ring("sub", builder, _Whole(WORD(-1), True), a, s),
    operator.pos: lambda builder, a, is_signed: a,
    abs: _absolute,
}


def _faults(function: Any, builder: Any, a: _Whole, b: _Whole | None = None) -> Iterator[Any]:
    """The conditions on which not even the low bits of the result are known."""
    if function in (abs, operator.rshift, operator.floordiv):
        yield a.is_lost
    if b is not None and function in (operator.lshift, operator.rshift):
        yield builder.or_(b.is_lost, b.is_negative(builder))
    if b is not None and function in (operator.floordiv, operator.mod):
        yield b.is_lost
    if b is not None and function is operator.mod:  # A power of two is a mask.
        other_bits = builder.and_(b.low, builder.sub(b.low, WORD(1)))
        yield builder.and_(a.is_lost, cgutils.is_not_null(builder, other_bits))


def numpy_type(kinds: Sequence[Any]) -> Any:
    """The type in which NumPy wraps an operation on these integers; None if all are Python's."""
    own = [as_dtype(settled(kind)) for kind in kinds if is_narrow(kind) or kind == NUMPY_UINT64]
    return from_dtype(np.result_type(*own)) if own else None


def result_type(function: Any, kinds: Sequence[Any]) -> Any:
    if (own := numpy_type(kinds)) is not None:
        return NUMPY_UINT64 if own == types.uint64 else own
    if ANY_UINT64 in kinds:
        return ANY_UINT64
    bases = [types.unliteral(settled(kind)) for kind in kinds]
    if function in (operator.lshift, operator.rshift, operator.pow):
        bases = bases[:1]
    elif function is operator.and_:  # The mask is usually written last.
        bases = bases[1:]
    return Residue(types.uint64 if set(bases) == {types.uint64} else types.int64)


def _pack(context: Any, builder: Any, whole: _Whole, kind: Any) -> Any:
    if not isinstance(kind, Residue):
        return context.cast(builder, whole.low, types.int64, kind)
    is_lost = cgutils.false_bit if kind == NUMPY_UINT64 else whole.is_lost
    if kind == ANY_UINT64:
        is_lost = builder.or_(is_lost, whole.is_negative(builder))
    return cgutils.make_anonymous_struct(builder, [whole.low, is_lost])


def _in_range(context: Any, builder: Any, whole: _Whole, own: Any) -> _Whole:
    """NumPy refuses a Python integer that its own operand's type cannot hold."""
    offset = builder.sub(whole.wide(builder), _WIDE(own.minval))
    is_outside = builder.icmp_unsigned(">", offset, _WIDE(own.maxval - own.minval))
    fail_if(context, builder, builder.or_(is_outside, whole.is_lost))
    return _Whole(whole.low, own != types.uint64)


@functools.cache
def operation(function: Any) -> Callable[..., Any]:
    """One of `OPERATORS`, for compiled code."""

    def define(*kinds: Any) -> Any:
        result, own = result_type(function, kinds), numpy_type(kinds)

        def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
            given = [_unpack(context, builder, *pair) for pair in zip(kinds, args, strict=True)]
            if own is not None:
                given = [_in_range(context, builder, whole, own) for whole in given]
            for fault in _faults(function, builder, *given):
                fail_if(context, builder, fault)
            whole = OPERATORS[function](builder, *given, settled(result) != types.uint64)
            return _pack(context, builder, whole, result)

        return result(*kinds), generate

    if function in _BINARY:
        return _with_literals(lambda typing, a, b: define(a, b))
    return intrinsic(lambda typing, a: define(a))


@functools.cache
def cast(target: Any) -> Callable[..., Any]:
    """`np.uint8(value)` and its kin, which keep the low bits. `int` is a `Residue` of int64."""

    def define(typing: Any, kind: Any) -> Any:
        result = NUMPY_UINT64 if target == types.uint64 else target
        if target is int:
            result = Residue(types.uint64 if settled(kind) == types.uint64 else types.int64)

        def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
            if not isinstance(settled(kind), types.Float):
                return _pack(context, builder, _unpack(context, builder, kind, args[0]), result)
            number = context.cast(builder, args[0], kind, types.float64)
            low = call_llvm(builder, "fptosi.sat.i64.f64", WORD, number)
            if target == types.uint64:
                is_negative = builder.fcmp_ordered("<", number, _DOUBLE(0))
                high = call_llvm(builder, "fptoui.sat.i64.f64", WORD, number)
                low = builder.select(is_negative, low, high)
            return _pack(context, builder, _Whole(low, True), result)

        return result(kind), generate

    return intrinsic(define)


def _as_float(builder: Any, whole: _Whole) -> tuple[Any, Any]:
    """The nearest float, and exactly what it is short by."""
    convert = builder.sitofp if whole.is_signed else builder.uitofp
    near, bottom = convert(whole.low, _DOUBLE), builder.and_(whole.low, WORD(2**32 - 1))
    gap = builder.fsub(convert(builder.sub(whole.low, bottom), _DOUBLE), near)
    return near, builder.fadd(gap, convert(bottom, _DOUBLE))


def _bound(builder: Any, whole: _Whole, test: str) -> Any:
    """The float for which `x test float` is `x test whole`. A loop works it out only once."""
    near, rest = _as_float(builder, whole)
    if test in ("==", "!="):
        return builder.select(builder.fcmp_ordered("==", rest, _DOUBLE(0)), near, _DOUBLE(np.nan))
    goes_up = test in ("<", ">=")
    step = WORD(1 if goes_up else -1)
    step = builder.select(whole.is_negative(builder), builder.neg(step), step)
    beside = builder.bitcast(builder.add(builder.bitcast(near, WORD), step), _DOUBLE)
    is_short = builder.fcmp_ordered(">" if goes_up else "<", rest, _DOUBLE(0))
    return builder.select(is_short, beside, near)


@functools.cache
def comparison(relation: Any) -> Callable[..., Any]:
    """Of exact values, where Numba would first convert an integer to a float or to int64."""

    def define(*kinds: Any) -> Any:
        def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
            test, pairs = RELATIONS[relation], list(zip(kinds, args, strict=True))
            if types.float64 not in kinds:
                wide = [_unpack(context, builder, *pair).wide(builder) for pair in pairs]
                return builder.icmp_signed(test, *wide)
            if kinds[0] != types.float64:
                test, pairs = test.translate(str.maketrans("<>", "><")), pairs[::-1]
            compare = builder.fcmp_unordered if test == "!=" else builder.fcmp_ordered
            whole = _unpack(context, builder, *pairs[1])
            return compare(test, pairs[0][1], _bound(builder, whole, test))

        return types.boolean(*kinds), generate

    return intrinsic(lambda typing, a, b: define(a, b))


def _require_fit(context: Any, builder: Any, source: Any, target: Any, value: Any) -> None:
    if isinstance(source, types.BaseTuple) and isinstance(target, types.BaseTuple):
        items = cgutils.unpack_tuple(builder, value, len(source))
        for inner in zip(source, target, items, strict=False):
            _require_fit(context, builder, *inner)
    elif isinstance(settled(source), types.Integer):
        whole = _unpack(context, builder, source, value)
        if isinstance(target, types.Float | types.Complex):
            rest = _as_float(builder, whole)[1]
            fail_if(context, builder, builder.fcmp_ordered("!=", rest, _DOUBLE(0)))
        elif isinstance(target, types.Integer) and whole.is_signed != (target != types.uint64):
            fail_if(context, builder, builder.icmp_signed("<", whole.low, WORD(0)))


@functools.cache
def fit_test(target: Any) -> Callable[..., Any]:
    """`test(value)` fails if converting it to `target` would change an integer in it."""

    def define(typing: Any, source: Any) -> Any:
        def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
            kind = target.type if isinstance(target, types.Optional) else target
            _require_fit(context, builder, source, settled(kind), args[0])
            return context.get_dummy_value()

        return types.none(source), generate

    return intrinsic(define)


@intrinsic
def forbid(typing: Any, test: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        fail_if(context, builder, args[0])
        return context.get_dummy_value()

    return types.none(types.boolean), generate


@intrinsic
def settle(typing: Any, kind: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        value = context.cast(builder, args[0], kind, settled(kind))
        context.nrt.incref(builder, settled(kind), value)
        return value

    return settled(kind)(kind), generate
