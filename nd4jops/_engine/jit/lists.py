"""A compiled list has one type of item, where each of Python's items keeps its own."""

import operator
from typing import Any

from numba import types
from numba.core import ir

from nd4jops._engine.jit import either, integers

REFUSAL = (
    "a compiled list would make floats of its integers, or would not wrap its uint64s. Use a "
    "tuple, or write each item as a float"
)
_ADDING = "append", "extend", "insert", "add", "update"


def changing_an_item(state: Any) -> Any:
    """The place, if any, where a list takes a number that would come out as another kind."""
    statements = [each for block in state.func_ir.blocks.values() for each in block.body]
    # The types from before `settle`, which hides that a float may be an integer.
    kinds = dict(state.typemap)
    for statement in statements:
        value: Any = getattr(statement, "value", None)
        if _function_in(state, value) is integers.settle:
            kinds[statement.target.name] = kinds[value.args[0].name]
        container, items = _stored(state, statement)
        if not isinstance(container, types.List | types.Set):
            continue
        if any(_differs(container.dtype, kinds[item.name]) for item in items):
            is_new = getattr(value, "op", None) in ("build_list", "build_set")
            if not is_new or _is_unpacked(state, statements, statement.target):
                return statement.loc
    return None


def _stored(state: Any, statement: Any) -> tuple[Any, list[Any]]:
    """The type of what a statement may put items in, and the variables that hold them."""
    if isinstance(statement, ir.SetItem | ir.StaticSetItem):
        return state.typemap[statement.target.name], [statement.value]
    if not isinstance(value := getattr(statement, "value", None), ir.Expr):
        return None, []
    if value.op in ("build_list", "build_set"):
        return state.typemap[statement.target.name], value.items
    if _function_in(state, value) in (operator.add, operator.iadd) and value.op != "call":
        return state.typemap[statement.target.name], [value.lhs, value.rhs]
    if value.op == "call" and any(name in str(_function_in(state, value)) for name in _ADDING):
        return getattr(state.typemap[value.func.name], "this", None), value.args[-1:]
    return None, []


def _differs(held: Any, given: Any) -> bool:
    if isinstance(given, types.BaseTuple):
        is_one_item = isinstance(held, types.BaseTuple)
        return any(map(_differs, held if is_one_item else [held] * len(given), given))
    given = getattr(given, "dtype", given)
    return held == types.uint64 or (held == types.float64 and either.may_be_whole(given))


def _is_unpacked(state: Any, statements: list[Any], variable: Any) -> bool:
    """Whether anything takes items from this list but NumPy, whose arrays have one type too."""
    holders = [variable.name]
    for name in holders:
        for statement in statements:
            if name not in (one.name for one in statement.list_vars()):
                continue
            if not isinstance(statement, ir.Assign):
                return True
            if statement.target.name in holders:
                continue
            function = _function_in(state, value := statement.value)
            is_list = getattr(value, "op", None) in ("build_list", "build_tuple")
            if isinstance(value, ir.Var) or is_list or function is integers.settle:
                holders.append(statement.target.name)
            elif function is not operator.contains and not _is_numpys(function):
                return True
    return False


def _function_in(state: Any, value: Any) -> Any:
    """What a call or an operator of two operands calls."""
    kind = getattr(value, "op", None)
    if kind == "call":
        return getattr(state.typemap[value.func.name], "typing_key", None)
    return value.fn if kind in ("binop", "inplace_binop") else None


def _is_numpys(function: Any) -> bool:
    return str(getattr(function, "__module__", "")).partition(".")[0] == "numpy"
