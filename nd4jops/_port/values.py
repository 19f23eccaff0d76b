"""Python expressions, each with its Java type and whatever is known of its value."""

import ast
import functools
import math
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from nd4jops import javamath
from nd4jops._ops.conditions import Conditions
from nd4jops._port.javatypes import CHAR, DOUBLE, FLOAT, INT, LONG, Type
from nd4jops._port.source import Refusal

_PLACEHOLDERS = "abcd"
# A template may repeat an operand, so nesting can double the size at every level.
_MAX_SIZE = 20_000
# So can a string, with every constant that joins the last to itself. This is Java's own limit.
_MAX_STRING = 65_535
_MODULES = {"jm": javamath, "math": math, "np": np, "Conditions": Conditions}


@dataclass(frozen=True)
class Value:
    node: ast.expr
    type: Type
    # The value itself, for a constant expression.
    known: Any = None
    is_literal: bool = False
    size: int = 1
    # For an integer, a range narrower than its type's. It saves wrapping what cannot overflow.
    range: tuple[int, int] | None = None
    # For an int, a simpler expression with the same low 32 bits: `a + b + c` wraps only once.
    # For a condition, the plain one that it was made from.
    unwrapped: "Value | None" = None
    # A simpler expression that is zero exactly when this one is.
    zero_test: "Value | None" = None

    @property
    def code(self) -> str:
        return ast.unparse(self.node)

    @property
    def bounds(self) -> tuple[int, int]:
        if self.known is not None:
            return self.known, self.known
        return self.range or self.type.bounds

    def fits(self, bounds: tuple[int, int]) -> bool:
        return bounds[0] <= self.bounds[0] and self.bounds[1] <= bounds[1]


def named(code: str, type_: Type, known: Any = None) -> Value:
    """An expression that never needs parentheses. `ast.unparse` prints a name as it is."""
    return Value(ast.Name(code), type_, known)


def literal(value: Any, type_: Type, spelling: str | None = None) -> Value:
    if isinstance(value, float) and not math.isfinite(value):
        spelling = "math.nan" if math.isnan(value) else "math.inf" if value > 0 else "-math.inf"
    spelling = spelling or repr(value)
    node: ast.expr = ast.Name(spelling.removeprefix("-"))
    if spelling.startswith("-"):
        node = ast.UnaryOp(ast.USub(), node)
    return Value(node, type_, value, is_literal=True)


def build(template: str, type_: Type, *operands: Value) -> Value:
    """The Python expression `template`, with the operands in place of a, b, c and d."""
    by_name = dict(zip(_PLACEHOLDERS, operands, strict=False))
    used: list[Value] = []

    class Substitute(ast.NodeTransformer):
        def visit_Name(self, node: ast.Name) -> ast.expr:
            if node.id not in by_name:
                return node
            used.append(by_name[node.id])
            return used[-1].node

    node = Substitute().visit(ast.parse(template, mode="eval").body)
    known = None
    if all(operand.known is not None for operand in operands):
        known = _evaluate(template, {name: value.known for name, value in by_name.items()})
    if isinstance(known, str) and len(known) > _MAX_STRING:
        raise Refusal("this string is too long for Java too. Shorten it")
    return combined(node, type_, used, known)


def combined(node: ast.expr, type_: Type, operands: list[Value], known: Any = None) -> Value:
    size = 1 + sum(operand.size for operand in operands)
    if size > _MAX_SIZE:
        raise Refusal("this expression is too large. Split it into statements")
    return Value(node, type_, known, size=size)


@functools.cache
def _compiled(template: str) -> Any:
    return compile(template, "<template>", "eval")


def _evaluate(template: str, operands: dict[str, Any]) -> Any:
    # Only the porter's own templates are evaluated, never text from the Java file.
    try:
        with np.errstate(all="ignore"):
            return eval(_compiled(template), _MODULES | operands)
    except (ArithmeticError, IndexError):
        return None


def call(function: str, type_: Type, arguments: list[Value]) -> Value:
    return combined(ast.Call(ast.Name(function), [a.node for a in arguments], []), type_, arguments)


def tuple_of(type_: Type, items: list[Value]) -> Value:
    known = tuple(item.known for item in items)
    node = ast.Tuple([item.node for item in items])
    return combined(node, type_, items, None if None in known else known)


def with_bits(function: str, type_: Type, *operands: Value) -> Value:
    """A call of one of javamath's functions that work on 32 bits unless told otherwise."""
    arguments = [*_PLACEHOLDERS[: len(operands)], *([] if type_ == INT else [str(type_.bits)])]
    return build(f"jm.{function}({', '.join(arguments)})", type_, *operands)


def convert(value: Value, type_: Type) -> Value:
    """Java's cast, which is also what an assignment, a call and a return do."""
    source = value.type
    if source == type_:
        return replace(value, type=type_)
    if not (source.is_number and type_.is_number):
        raise Refusal(f"cannot use a value of type {source} as {type_}")
    if source == LONG and type_ == DOUBLE and type_.boxed and not is_exact_in(value, DOUBLE):
        # A Number is held as a double, which would round this and then narrow it otherwise.
        raise Refusal("cannot hold a long in a Number. Declare it as a long or a double")
    if type_.is_floating:
        return _to_floating(value, type_)
    if source.is_floating:
        return convert(with_bits("saturate", LONG if type_ == LONG else INT, value), type_)
    if value.fits(type_.bounds):
        return replace(value, type=type_, range=value.bounds, unwrapped=None)
    if type_ == CHAR:
        return build("a % 65536", type_, value.unwrapped or value)
    return with_bits("wrap", type_, value.unwrapped or value)


def is_exact_in(value: Value, type_: Type) -> bool:
    """Whether a floating type holds every value that this integer may have."""
    limit = 2**53 if type_ == DOUBLE else 2**24
    return value.type.is_integer and value.fits((-limit, limit))


def _to_floating(value: Value, type_: Type) -> Value:
    if value.type == FLOAT:
        return replace(value, type=type_)
    if type_ == FLOAT and not is_exact_in(value, FLOAT):
        rounded = build("jm.float32(a)", type_, value)
        if value.type == DOUBLE and value.known is not None and rounded.known == value.known:
            return replace(value, type=type_)
        return rounded
    if value.is_literal:
        return literal(float(value.known), type_)
    return build("float(a)", type_, value)
