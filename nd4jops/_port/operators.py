"""Java's operators, as the simplest Python that gives the same answer."""

import ast
import operator
from dataclasses import replace

from nd4jops._port.javatypes import BOOLEAN, CHAR, DOUBLE, FLOAT, INT, LONG, STRING, Type, promoted
from nd4jops._port.source import Refusal
from nd4jops._port.values import Value, build, convert, is_exact_in, literal, with_bits

_COMPARISONS = ("<", "<=", ">", ">=", "==", "!=")
_NARROW = (Type("byte"), Type("short"), CHAR)
_RING = {"+": (operator.add, "add64"), "-": (operator.sub, "sub64"), "*": (operator.mul, "mul64")}


def unary(symbol: str, value: Value) -> Value:
    if symbol == "!":
        return negation(convert(value, BOOLEAN))
    if not (value.type.is_integer if symbol == "~" else value.type.is_number):
        raise Refusal(f"cannot apply {symbol} to {value.type}")
    value = convert(value, promoted(value.type))
    if symbol == "+":
        return value
    if symbol == "~":
        return build("~a", value.type, value)
    result = replace(build("-a", value.type, value), is_literal=value.is_literal)
    if value.type.is_floating:
        return result
    result = replace(result, range=(-value.bounds[1], -value.bounds[0]))
    if value.type == LONG and not result.fits(LONG.bounds):
        return build("jm.sub64(0, a)", LONG, value)
    return wrapped(result)


def negation(test: Value) -> Value:
    """`not test`. An ordering is never flipped, since `not a < b` is not `a >= b` for NaN."""
    if isinstance(test.node, ast.UnaryOp) and isinstance(test.node.op, ast.Not):
        return replace(test, node=test.node.operand, known=None)
    if isinstance(node := test.node, ast.Compare) and isinstance(node.ops[0], ast.In):
        return replace(
            test, node=ast.Compare(node.left, [ast.NotIn()], node.comparators), known=None
        )
    return build("not a", BOOLEAN, test)


def binary(symbol: str, left: Value, right: Value) -> Value:
    types = (left.type, right.type)
    if symbol in ("==", "!=") and left.type.boxed and right.type.boxed:
        raise Refusal(f"{symbol} on two boxed values compares their identity. Unbox one of them")
    if types == (BOOLEAN, BOOLEAN) and symbol in ("&&", "||"):
        return _logical("and" if symbol == "&&" else "or", left, right)
    if types == (BOOLEAN, BOOLEAN) and symbol in ("==", "!=") and right.is_literal:
        return left if right.known == (symbol == "==") else negation(left)
    if (types == (BOOLEAN, BOOLEAN) and symbol in ("&", "|", "^", "==", "!=")) or (
        left.type.is_enum and symbol in ("==", "!=")
    ):
        return build(f"a {symbol} b", BOOLEAN, left, right)
    if types == (STRING, STRING) and symbol == "+":
        return build("a + b", STRING, left, right)
    if left.type.is_number and right.type.is_number:
        type_ = promoted(*types)
        if symbol in _COMPARISONS:
            return _comparison(symbol, *_balanced(left, right, type_))
        if type_.is_floating and symbol in ("+", "-", "*", "/", "%"):
            return _floating(symbol, type_, *_balanced(left, right, type_))
        if type_.is_integer and symbol in ("<<", ">>", ">>>"):
            return _shift(symbol, convert(left, promoted(left.type)), right)
        if type_.is_integer and symbol not in ("&&", "||"):
            return _integer(symbol, convert(left, type_), convert(right, type_), type_)
    raise Refusal(f"cannot translate {symbol} between {left.type} and {right.type}")


def conditional(test: Value, then: Value, otherwise: Value) -> Value:
    type_ = common_type([then, otherwise])
    return build("b if a else c", type_, test, convert(then, type_), convert(otherwise, type_))


def common_type(values: list[Value]) -> Type:
    """The type of an expression that chooses among these."""
    types = [value.type for value in values]
    if len(set(types)) > 1 and all(type_.is_number for type_ in types):
        for narrow in _NARROW:
            if narrow in types and all(_is_a(value, narrow) for value in values):
                return narrow
        return promoted(*types)
    return replace(types[0], boxed=all(type_.boxed for type_ in types))


def _is_a(value: Value, narrow: Type) -> bool:
    """Whether this operand of a choice takes a type narrower than int from the other."""
    if value.type == INT:
        return value.known is not None and value.fits(narrow.bounds)
    return value.type.widens_to(narrow) and (value.type == CHAR) == (narrow == CHAR)


def wrapped(exact: Value) -> Value:
    """The result of integer arithmetic, brought back into its type if it can leave it."""
    if exact.fits(exact.type.bounds):
        return exact
    result = with_bits("wrap", exact.type, exact)
    return replace(result, unwrapped=exact) if exact.type == INT else result


def _logical(word: str, left: Value, right: Value) -> Value:
    result = build(f"a {word} b", BOOLEAN, left, right)
    joined, first = result.node, left.node
    assert isinstance(joined, ast.BoolOp)
    if isinstance(first, ast.BoolOp) and isinstance(first.op, type(joined.op)):
        joined.values[:1] = first.values
    return result


def _balanced(left: Value, right: Value, type_: Type) -> list[Value]:
    """Both operands in one type, except where Python converts an integer just as Java does."""
    return [
        value if type_.is_floating and is_exact_in(value, type_) else convert(value, type_)
        for value in (left, right)
    ]


def _comparison(symbol: str, left: Value, right: Value) -> Value:
    if symbol in ("==", "!=") and right.known == 0:
        left = left.zero_test or left
    is_nan_test = symbol in ("==", "!=") and left.type.is_floating
    if is_nan_test and left.size == right.size and left.code == right.code:
        return build("math.isnan(a)" if symbol == "!=" else "not math.isnan(a)", BOOLEAN, left)
    return build(f"a {symbol} b", BOOLEAN, left, right)


def _floating(symbol: str, type_: Type, left: Value, right: Value) -> Value:
    if symbol == "%":
        return build("jm.rem(a, b)", type_, convert(left, type_), convert(right, type_))
    template = "jm.div(a, b)" if symbol == "/" and not right.known else f"a {symbol} b"
    # A double has over twice the digits of a float, so rounding twice is as good as once.
    result = build(template, DOUBLE, left, right)
    return convert(result, FLOAT) if type_ == FLOAT else result


def _integer(symbol: str, left: Value, right: Value, type_: Type) -> Value:
    if symbol in _RING:
        for a, b in ((left.unwrapped or left, right.unwrapped or right), (left, right)):
            corners = [_RING[symbol][0](p, q) for p in a.bounds for q in b.bounds]
            exact = replace(build(f"a {symbol} b", type_, a, b), range=(min(corners), max(corners)))
            if exact.fits(LONG.bounds):
                return wrapped(exact)
        return build(f"jm.{_RING[symbol][1]}(a, b)", type_, left, right)
    if symbol in ("/", "%"):
        return _division(symbol, left, right, type_)
    result = build(f"a {symbol} b", type_, _grouped(left), _grouped(right))
    masks = [value.bounds[1] for value in (left, right) if value.bounds[0] >= 0]
    return replace(result, range=(0, min(masks))) if symbol == "&" and masks else result


def _grouped(value: Value) -> Value:
    """An operand of a bitwise operator, whose precedence few readers remember."""
    is_compound = isinstance(value.node, ast.BinOp)
    return replace(value, node=ast.Name(f"({value.code})")) if is_compound else value


def _division(symbol: str, left: Value, right: Value, type_: Type) -> Value:
    low, high = min(left.bounds[0], 0), max(left.bounds[1], 0)
    least, most = right.bounds
    if least <= 0:
        if symbol == "/":
            return with_bits("idiv", type_, left, right)
        return replace(build("jm.irem(a, b)", type_, left, right), range=(low, high))
    if symbol == "/":
        quotient = (
            build("a // b", type_, left, right)
            if low == 0
            else with_bits("idiv", type_, left, right)
        )
        return replace(quotient, range=(low // least, high // least))
    floored = build("a % b", type_, left, right)
    remainder = floored if low == 0 else build("jm.irem(a, b)", type_, left, right)
    return replace(remainder, range=(max(low, 1 - most), min(high, most - 1)), zero_test=floored)


def _shift(symbol: str, value: Value, count: Value) -> Value:
    type_ = value.type
    if symbol == ">>>" and value.bounds[0] < 0:
        result = with_bits("ushr", type_, value, count)
        places = (count.known or 0) % type_.bits
        return replace(result, range=(0, (1 << (type_.bits - places)) - 1)) if places else result
    if not count.fits((0, type_.bits - 1)):
        count = binary("&", count, literal(type_.bits - 1, INT))
    shift = operator.lshift if symbol == "<<" else operator.rshift
    corners = [shift(p, q) for p in value.bounds for q in count.bounds]
    exact = build("a << b" if symbol == "<<" else "a >> b", type_, _grouped(value), _grouped(count))
    result = wrapped(replace(exact, range=(min(corners), max(corners))))
    if exact.known is not None and not exact.fits(LONG.bounds):
        # Python would fold this to a constant that is too wide to compile.
        return literal(result.known, type_)
    return result
