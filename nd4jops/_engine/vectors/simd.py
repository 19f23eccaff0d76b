"""Fixed-width vectors for Numba code, on LLVM's portable vector types.

LLVM will not vectorise a search or a scan by itself. These vectors compile to whatever the CPU
has, and give the same bits on all: no operation here is fused or reassociated.

Operators work lane by lane and keep the lane type, so integers wrap; a scalar operand is converted
to the lane type. Comparisons give vectors of booleans. A *form* is any vector, passed for its type:
`F64X4 = form(np.float64, 4)` is one, and `load(F64X4, address)` reads four doubles.
"""

import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import from_dtype, types
from numba.core import cgutils
from numba.core.imputils import lower_builtin, lower_constant
from numba.core.typing.templates import AbstractTemplate, infer_global
from numba.extending import models, register_model, typeof_impl

from nd4jops._engine.vectors.memory import WORD, call_llvm, hide, intrinsic, on_word, operation

INDEX = ir.IntType(32)


class Vector(types.Type):  # type: ignore[misc]
    """The Numba type of a vector."""

    def __init__(self, lane: Any, lanes: int) -> None:
        self.lane, self.lanes = lane, lanes
        self.is_float = isinstance(lane, types.Float)
        self.is_signed = getattr(lane, "signed", False)
        self.bits = getattr(lane, "bitwidth", 1)
        super().__init__(f"{lane}x{lanes}")

    @property
    def llvm(self) -> Any:
        floats = {32: ir.FloatType(), 64: ir.DoubleType()}
        return ir.VectorType(
            floats[self.bits] if self.is_float else ir.IntType(self.bits), self.lanes
        )

    @property
    def suffix(self) -> str:
        return f"v{self.lanes}{'f' if self.is_float else 'i'}{self.bits}"


class _Form:
    def __init__(self, vector: Vector) -> None:
        self.vector = vector


def form(dtype: Any, lanes: int) -> Any:
    """A constant that Numba code sees as a vector of zeros."""
    return _Form(Vector(from_dtype(np.dtype(dtype)), lanes))


#: Lanes in the vectors that scans use: eight float64s fill one AVX-512 register, or two of AVX2.
WIDTH = 8
F64, F32, I64, I32, U32, U16 = (form(name, WIDTH) for name in ("f8", "f4", "i8", "i4", "u4", "u2"))

register_model(Vector)(lambda manager, vector: models.PrimitiveModel(manager, vector, vector.llvm))
typeof_impl.register(_Form)(lambda value, context: value.vector)
lower_constant(Vector)(lambda context, builder, vector, value: vector.llvm(None))


def shuffle(builder: Any, first: Any, second: Any, order: Any) -> Any:
    mask = ir.VectorType(INDEX, len(order))([int(lane) for lane in order])
    return builder.shuffle_vector(first, second, mask)


def _spread(builder: Any, vector: Vector, value: Any) -> Any:
    if isinstance(value.type, ir.VectorType):
        return value
    single = builder.insert_element(vector.llvm(None), value, INDEX(0))
    return shuffle(builder, single, single, [0] * vector.lanes)


def _common(*operands: Any) -> tuple[Any, tuple[Any, ...]]:
    """The operands' vector type, and their types once scalars are converted to its lanes."""
    vectors = {operand for operand in operands if isinstance(operand, Vector)}
    if len(vectors) != 1:
        return None, ()
    (vector,) = vectors
    return vector, tuple(vector if operand == vector else vector.lane for operand in operands)


def _compare(builder: Any, vector: Vector, symbol: str, left: Any, right: Any) -> Any:
    if vector.is_float:
        compare = builder.fcmp_unordered if symbol == "!=" else builder.fcmp_ordered
    else:
        compare = builder.icmp_signed if vector.is_signed else builder.icmp_unsigned
    return compare(symbol, left, right)


def _define_operator(function: Any, instruction: str) -> None:
    is_comparison = not instruction[0].isalpha()

    class Template(AbstractTemplate):  # type: ignore[misc]
        def generic(self, args: Any, keywords: Any) -> Any:
            vector, operands = _common(*args)
            if vector is None:
                return None
            return (Vector(types.boolean, vector.lanes) if is_comparison else vector)(*operands)

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        vector, _ = _common(*signature.args)
        left, right = (_spread(builder, vector, value) for value in args)
        if is_comparison:
            return _compare(builder, vector, instruction, left, right)
        name = "lshr" if instruction == "ashr" and not vector.is_signed else instruction
        return getattr(builder, f"f{name}" if vector.is_float else name)(left, right)

    infer_global(function)(Template)
    for scalar in (types.Number, types.Boolean):
        lower_builtin(function, Vector, scalar)(generate)
        lower_builtin(function, scalar, Vector)(generate)
    lower_builtin(function, Vector, Vector)(generate)


_INSTRUCTIONS = {
    "add": "add", "sub": "sub", "mul": "mul", "truediv": "div",
    "and_": "and_", "or_": "or_", "xor": "xor", "lshift": "shl", "rshift": "ashr",
    "lt": "<", "le": "<=", "gt": ">", "ge": ">=", "eq": "==", "ne": "!=",
}  # fmt: skip
for _name, _instruction in _INSTRUCTIONS.items():
    _define_operator(getattr(operator, _name), _instruction)


@intrinsic
def splat(typing: Any, form: Any, value: Any) -> Any:
    """`value` in every lane."""
    return operation(form, (form, form.lane), lambda builder, _, v: _spread(builder, form, v))


def constant(values: Any) -> Callable[[], Any]:
    """A function that returns the vector with this NumPy array's elements."""
    vector = Vector(from_dtype(values.dtype), len(values))

    def make(typing: Any) -> Any:
        return operation(vector, (), lambda builder: vector.llvm(values.tolist()))

    return intrinsic(make)


@intrinsic
def load(typing: Any, form: Any, address: Any) -> Any:
    def emit(builder: Any, _: Any, at: Any) -> Any:
        return builder.load(builder.inttoptr(at, form.llvm.as_pointer()), align=1)

    return operation(form, (form, types.int64), emit)


@intrinsic
def store(typing: Any, address: Any, vector: Any) -> Any:
    def emit(builder: Any, at: Any, value: Any) -> None:
        builder.store(value, builder.inttoptr(at, vector.llvm.as_pointer()), align=1)

    return operation(types.none, (types.int64, vector), emit)


@intrinsic
def lane(typing: Any, vector: Any, index: Any) -> Any:
    return operation(vector.lane, (vector, types.int64), lambda b, v, i: b.extract_element(v, i))


@intrinsic
def load_all(typing: Any, forms: Any, address: Any, pitch: Any) -> Any:
    """A tuple of vectors, which lie `pitch` bytes apart."""

    def emit(builder: Any, vectors: Any, at: Any, by: Any) -> Any:
        for k, form in enumerate(forms):
            pointer = builder.inttoptr(at, form.llvm.as_pointer())
            vectors = builder.insert_value(vectors, builder.load(pointer, align=1), k)
            at = builder.add(at, by)
        return vectors

    return operation(forms, (forms, types.int64, types.int64), emit)


@intrinsic
def store_all(typing: Any, address: Any, pitch: Any, vectors: Any) -> Any:
    def emit(builder: Any, at: Any, by: Any, values: Any) -> None:
        for value in cgutils.unpack_tuple(builder, values):
            builder.store(value, builder.inttoptr(at, value.type.as_pointer()), align=1)
            at = builder.add(at, by)

    return operation(types.none, (types.int64, types.int64, vectors), emit)


@intrinsic
def opaque_lane(typing: Any, vectors: Any) -> Any:
    """The same tuple of vectors of one lane, whose integers LLVM cannot regroup."""

    def emit(builder: Any, values: Any) -> Any:
        for k, vector in enumerate(vectors):
            if not vector.is_float:
                word = hide(builder, builder.bitcast(builder.extract_value(values, k), WORD))
                values = builder.insert_value(values, builder.bitcast(word, vector.llvm), k)
        return values

    return operation(vectors, (vectors,), emit)


def _on_each(results: list[Any], operands: tuple[Any, ...], emit: Callable[..., Any]) -> Any:
    """`operation`, where the last two operands are tuples and `emit` takes one item of each."""
    result = types.BaseTuple.from_types(results)

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        pairs = zip(*(cgutils.unpack_tuple(builder, both) for both in args[-2:]), strict=True)
        return context.make_tuple(builder, result, [emit(builder, *args[:-2], *p) for p in pairs])

    return result(*operands), generate


def shuffler(order: Any) -> Callable[..., Any]:
    """A function of two vectors whose lane i is lane `order[i]` of the two laid end to end.

    Given two tuples of vectors, it gives a tuple.
    """
    order = list(order)

    def emit(builder: Any, first: Any, second: Any) -> Any:
        return shuffle(builder, first, second, order)

    def pick(typing: Any, first: Any, second: Any) -> Any:
        if isinstance(first, types.BaseTuple):
            return _on_each([Vector(one.lane, len(order)) for one in first], (first, first), emit)
        return operation(Vector(first.lane, len(order)), (first, first), emit)

    return intrinsic(pick)


@intrinsic
def select(typing: Any, mask: Any, chosen: Any, other: Any) -> Any:
    """Lane by lane, between two vectors, a vector and a scalar, or two tuples of vectors."""
    if isinstance(chosen, types.BaseTuple):
        return _on_each(list(chosen), (mask, chosen, chosen), ir.IRBuilder.select)
    vector, operands = _common(chosen, other)

    def emit(builder: Any, which: Any, *values: Any) -> Any:
        return builder.select(which, *(_spread(builder, vector, value) for value in values))

    return operation(vector, (mask, *operands), emit)


def _pick(builder: Any, vector: Vector, symbol: str, first: Any, second: Any) -> Any:
    return builder.select(_compare(builder, vector, symbol, first, second), first, second)


def _picker(symbol: str) -> Callable[..., Any]:
    def pick(typing: Any, first: Any, second: Any) -> Any:
        vector, operands = _common(first, second)

        def emit(builder: Any, *values: Any) -> Any:
            return _pick(builder, vector, symbol, *(_spread(builder, vector, v) for v in values))

        return operation(vector, operands, emit)

    return intrinsic(pick)


#: Lane by lane. Where either is NaN they give the second, as x86's instructions do.
larger, smaller = _picker(">"), _picker("<")


@intrinsic
def largest(typing: Any, vector: Any) -> Any:
    """The largest lane, of a vector with no NaN."""

    def emit(builder: Any, value: Any) -> Any:
        if not vector.is_float:
            name = f"vector.reduce.{'s' if vector.is_signed else 'u'}max.{vector.suffix}"
            return call_llvm(builder, name, vector.llvm.element, value)
        while (count := value.type.count) > 1:
            halves = range(count // 2), range(count // 2, count)
            value = _pick(
                builder, vector, ">", *(shuffle(builder, value, value, h) for h in halves)
            )
        return builder.extract_element(value, INDEX(0))

    return operation(vector.lane, (vector,), emit)


@intrinsic
def mask_bits(typing: Any, mask: Any) -> Any:
    """An integer with bit i set where lane i is true."""

    def emit(builder: Any, value: Any) -> Any:
        return builder.zext(builder.bitcast(value, ir.IntType(mask.lanes)), WORD)

    return operation(types.int64, (mask,), emit)


#: The place of a word's lowest or highest bit that is set.
lowest_bit = on_word(types.int64, lambda b, bits: b.cttz(bits, cgutils.false_bit))
highest_bit = on_word(types.int64, lambda b, bits: b.sub(WORD(63), b.ctlz(bits, cgutils.false_bit)))


@intrinsic
def reinterpret(typing: Any, form: Any, vector: Any) -> Any:
    """The same bits, in as many lanes of the form's type as they fill."""
    result = Vector(form.lane, vector.lanes * vector.bits // form.bits)
    return operation(result, (form, vector), lambda builder, _, v: builder.bitcast(v, result.llvm))


@intrinsic
def convert(typing: Any, form: Any, vector: Any) -> Any:
    """The same numbers in the form's type: integers wrap, floats round. Not floats to integers."""
    result = Vector(form.lane, vector.lanes)

    def emit(builder: Any, _: Any, value: Any) -> Any:
        if form.is_float and not vector.is_float:
            name = "sitofp" if vector.is_signed else "uitofp"
        elif form.bits == vector.bits:
            return value
        elif form.is_float:
            name = "fpext" if form.bits > vector.bits else "fptrunc"
        else:
            name = "trunc" if form.bits < vector.bits else "sext" if vector.is_signed else "zext"
        return getattr(builder, name)(value, result.llvm)

    return operation(result, (form, vector), emit)


def _unary(name: str) -> Callable[..., Any]:
    def apply(typing: Any, vector: Any) -> Any:
        def emit(builder: Any, value: Any) -> Any:
            return call_llvm(builder, f"{name}.{vector.suffix}", vector.llvm, value)

        return operation(vector, (vector,), emit)

    return intrinsic(apply)


absolute, square_root, swap_bytes = _unary("fabs"), _unary("sqrt"), _unary("bswap")


@intrinsic
def widen_half(typing: Any, bits: Any) -> Any:
    """float16 bits as float32. Only for CPUs that have the instruction."""
    result = Vector(types.float32, bits.lanes)
    halves = ir.VectorType(ir.HalfType(), bits.lanes)
    return operation(result, (bits,), lambda b, v: b.fpext(b.bitcast(v, halves), result.llvm))


@intrinsic
def narrow_to_half(typing: Any, floats: Any) -> Any:
    """float32 rounded to float16 bits. Only for CPUs that have the instruction."""
    result = Vector(types.uint16, floats.lanes)
    halves = ir.VectorType(ir.HalfType(), floats.lanes)
    return operation(result, (floats,), lambda b, v: b.bitcast(b.fptrunc(v, halves), result.llvm))


def polynomial(coefficients: list[float]) -> Callable[..., Any]:
    """Lowest coefficient first. Estrin's scheme keeps the chains of operations short."""

    def evaluate(typing: Any, vector: Any) -> Any:
        def emit(builder: Any, power: Any) -> Any:
            terms = [vector.llvm([number] * vector.lanes) for number in coefficients]
            while len(terms) > 1:
                pairs = zip(terms[::2], terms[1::2], strict=False)
                joined = [builder.fadd(low, builder.fmul(high, power)) for low, high in pairs]
                terms, power = joined + terms[2 * len(joined) :], builder.fmul(power, power)
            return terms[0]

        return operation(vector, (vector,), emit)

    return intrinsic(evaluate)
