"""Conditions as plain functions, for users' ops that apply one."""

import math
from collections.abc import Callable

from nd4jops._ops.conditions import Combination, Comparison, Predicate


def predicate(condition: Predicate) -> Callable[[float], bool]:
    """`condition.apply` on one float64, in code that compiles."""
    if isinstance(condition, Combination):
        first = predicate(condition.parts[0])
        if condition.logic == "not":
            return lambda x: not first(x)
        if len(condition.parts) == 1:
            return first
        rest = predicate(Combination(condition.logic, condition.parts[1:]))
        if condition.logic == "and":
            return lambda x: first(x) and rest(x)
        return lambda x: first(x) or rest(x)
    assert isinstance(condition, Comparison)
    return _comparison(condition)


def _comparison(condition: Comparison) -> Callable[[float], bool]:
    value, eps = condition.value, condition.eps
    others: dict[str, Callable[[float], bool]] = {
        "epsEquals": lambda x: x == value or abs(x - value) <= eps,
        "epsNotEquals": lambda x: x != value and abs(x - value) > eps,
        "isInfinite": lambda x: math.isinf(x),
        "isNan": lambda x: math.isnan(x),
        "isFinite": lambda x: math.isfinite(x),
        "notFinite": lambda x: not math.isfinite(x),
    }
    if condition.test in others:
        return others[condition.test]
    relation = condition.relation
    if condition.test.startswith("abs"):
        return lambda x: relation(abs(x), value)
    return lambda x: relation(x, value)
