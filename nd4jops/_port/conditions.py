"""ND4J's conditions, whose Java `apply` does not always mean what their names say."""

from dataclasses import replace

from tree_sitter import Node

from nd4jops._ops.conditions import FACTORIES, Combination
from nd4jops._port.javatypes import BOOLEAN, CONDITION, DOUBLE, INT, boxed
from nd4jops._port.source import Refusal, name_of
from nd4jops._port.symbols import Symbols
from nd4jops._port.values import Value, build, call, convert

_LOGIC = {"And": "and_", "Or": "or_", "Not": "not_"}
_TESTS = {
    "AbsValueGreaterOrEqualsThan": "absGreaterThanOrEqual",
    "AbsValueGreaterThan": "absGreaterThan",
    "AbsValueLessOrEqualsThan": "absLessThanOrEqual",
    "AbsValueLessThan": "absLessThan",
    "EpsilonEquals": "epsEquals",
    "EpsilonNotEquals": "epsNotEquals",
    "EqualsCondition": "equals",
    "GreaterThan": "greaterThan",
    "GreaterThanOrEqual": "greaterThanOrEqual",
    "IsInfinite": "isInfinite",
    "IsNaN": "isNan",
    "LessThan": "lessThan",
    "LessThanOrEqual": "lessThanOrEqual",
    "NotEqualsCondition": "notEquals",
}
CLASSES = {*_LOGIC, *_TESTS}
_INVERTED = ("notEquals", "epsNotEquals")
_QUIRKY = (*_INVERTED, "epsEquals", "greaterThanOrEqual", "lessThanOrEqual", "isInfinite")
_OF_NO_VALUE = ("isInfinite", "isNan", "isFinite", "notFinite")


def as_in_java(condition: Value, symbols: Symbols, version: str | None = None) -> Value:
    """An op with no rule hands its condition to a kernel, which does as the name says."""
    if not symbols.has_rule:
        return condition
    wrapped = build(
        f"legacy.as_in_java(a, {version or symbols.op.version!r})",
        CONDITION,
        replace(condition, known=None),
    )
    return replace(wrapped, known=condition.known, unwrapped=None if version else condition)


def factory(node: Node, arguments: list[Value], symbols: Symbols) -> Value | None:
    """`Conditions.name(arguments)`."""
    name = name_of(node).replace("ThanOEqual", "ThanOrEqual")
    if name in _INVERTED and symbols.has_rule:
        symbols.note(node, f"ND4J's {name} is inverted: its apply is true for equal numbers")
    return _test(name, arguments, symbols) if name in FACTORIES else None


def construct(class_name: str, arguments: list[Value], symbols: Symbols) -> Value | None:
    """`new class_name(arguments)`."""
    if class_name in _TESTS:
        # 0.7.2's factory passes over its class for epsEquals, which is the same as 0.9.1's.
        return _test(_TESTS[class_name], arguments, symbols, "0.9.1")
    if not arguments or any(each.type != CONDITION for each in arguments):
        return None
    joined = call(
        f"Conditions.{_LOGIC[class_name]}",
        CONDITION,
        [each.unwrapped or each for each in arguments],
    )
    if all(each.known is not None for each in arguments):
        parts = tuple(each.known for each in arguments)
        joined = replace(joined, known=Combination(class_name.lower(), parts))
    return as_in_java(joined, symbols)


def _test(
    name: str, arguments: list[Value], symbols: Symbols, version: str | None = None
) -> Value | None:
    counts = [0] if name in _OF_NO_VALUE else [1, 2] if name.startswith("eps") else [1]
    if len(arguments) not in counts or not all(each.type.is_number for each in arguments):
        return None
    template = f"Conditions.{name}({', '.join('ab'[: len(arguments)])})"
    plain = build(template, CONDITION, *(convert(each, DOUBLE) for each in arguments))
    return as_in_java(plain, symbols, version) if name in _QUIRKY else plain


def method_call(
    condition: Value, node: Node, arguments: list[Value], symbols: Symbols
) -> Value | None:
    name, condition = name_of(node), replace(condition, known=None)
    if name in ("getValue", "condtionNum") and not arguments:
        return build(f"a.{name}()", DOUBLE if name == "getValue" else INT, condition)
    if name != "apply" or len(arguments) != 1 or not symbols.has_rule:
        return None
    if not arguments[0].type.is_number:
        raise Refusal(f"cannot apply a condition to {arguments[0].type}. Apply it to a real number")
    return build("a.apply(b)", boxed(BOOLEAN), condition, convert(arguments[0], DOUBLE))
