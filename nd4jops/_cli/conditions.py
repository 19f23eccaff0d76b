"""Conditions as they are typed at a shell: `'> 0.5'` or `'greaterThan(0.5) & ~isInfinite()'`."""

import ast
import re
from typing import Any

from nd4jops._cli.console import fail
from nd4jops._cli.values import parse_value

_COMPARISONS = {
    "==": "equals",
    "!=": "notEquals",
    "<=": "lessThanOrEqual",
    ">=": "greaterThanOrEqual",
    "<": "lessThan",
    ">": "greaterThan",
}


def parse_condition(text: str) -> Any:
    """Read it without evaluating it."""
    from nd4jops._ops.conditions import FACTORIES, Conditions

    def build(node: ast.expr) -> Any:
        match node:
            case ast.BinOp(left, ast.BitAnd(), right):
                return build(left) & build(right)
            case ast.BinOp(left, ast.BitOr(), right):
                return build(left) | build(right)
            case ast.UnaryOp(ast.Invert(), operand):
                return ~build(operand)
            case ast.Name(name) if name in FACTORIES:
                return getattr(Conditions, name)()
            case ast.Call(ast.Name(name), arguments, []) if name in FACTORIES:
                return getattr(Conditions, name)(*map(parse_value, map(ast.unparse, arguments)))
        raise SyntaxError

    source = text.strip().replace("Conditions.", "")
    if short := re.fullmatch(r"([<>]=?|[=!]=)\s*([\w.+-]+)", source):
        source = f"{_COMPARISONS[short[1]]}({short[2]})"
    try:
        return build(ast.parse(source, mode="eval").body)
    except (SyntaxError, TypeError):
        fail(
            f"{text!r} is not a condition. Write a comparison such as '> 0.5', or tests such as "
            f"'greaterThan(0.5) & ~isInfinite()'. The tests are {', '.join(FACTORIES)}."
        )
