"""A program as plain Python with IEEE arithmetic, for the reference back end and the law checks.

Only calls and operators are replaced. All else is read as the user wrote it, so any Python runs.
"""

import functools
from collections.abc import Callable
from types import FunctionType, MethodType
from typing import Any

import numpy as np

from nd4jops._user import ieee
from nd4jops._user.patience import count_turn
from nd4jops._user.program import Link, Program, Unit
from nd4jops._user.recent import Recent
from nd4jops._user.sites import Patch, Site, rewrite
from nd4jops._user.values import widen

_FUNCTIONS: Recent[list[Any]] = Recent(128)


def interpret(program: Program) -> list[Callable[..., Any]]:
    """A function for each of the program's units."""
    links = (link for unit in program.units for link in unit.links.values())
    if any(map(_holds_data, links)):
        return _translate(program)
    # The copies share the originals' globals and cells, so they serve only those originals.
    key = (program.key, *[unit.function for unit in program.units])
    return _FUNCTIONS.get(key, lambda: _translate(program))


def _holds_data(link: Link) -> bool:
    """Whether the translation holds something of this call's that the program's key may not."""
    return _is_narrow(link.found) or link.kind == "bound"


def _is_narrow(value: Any) -> bool:
    """Whether NumPy would pull arithmetic with this value down to its type."""
    if isinstance(value, tuple):
        return any(map(_is_narrow, value))
    if isinstance(value, np.ndarray):
        return value.dtype.kind in "iufV" and value.dtype.itemsize < 8
    return isinstance(value, np.generic)


def _translate(program: Program) -> list[Any]:
    functions = [copy_function(unit.function, unit.function.__globals__) for unit in program.units]
    for unit, function in zip(program.units, functions, strict=True):
        patch = functools.partial(_patch, unit, functions)
        if defaults := function.__defaults__:
            function.__defaults__ = tuple(widen(d) if _is_narrow(d) else d for d in defaults)
        function.__code__ = rewrite(
            function.__code__, unit.self_name, patch, ieee.OPERATORS, on_turn=count_turn
        )
    return functions


def copy_function(function: Any, namespace: dict[str, Any]) -> Any:
    made = FunctionType(
        function.__code__, namespace, function.__name__, function.__defaults__, function.__closure__
    )
    made.__kwdefaults__ = function.__kwdefaults__
    return made


def _patch(unit: Unit, functions: list[Any], site: Site) -> Patch | None:
    kind, depth, target, found = unit.links[site]
    if kind in ("method", "bound"):
        if isinstance(target, Unit):
            method = functions[target.number]
        else:
            method = _dispatcher({call: functions[to.number] for call, to in target.items()}, found)
        if kind == "bound":
            return Patch("value", depth, MethodType(method, found.__self__))
        return Patch("method" if type(found) is MethodType else "value", depth, method)
    if kind == "function":
        # Only a condition's `apply` is a method here, and Python can run the real one.
        return (
            None if type(found) is MethodType else Patch("value", depth, functions[target.number])
        )
    if found is int and site.is_called:
        return Patch("value", depth, ieee.saturating_int)
    if id(found) in ieee.FUNCTIONS:
        return Patch("value", depth, ieee.FUNCTIONS[id(found)])
    return Patch("value", depth, widen(found)) if _is_narrow(found) else None


def _dispatcher(table: dict[tuple[int, bool], Any], original: Any) -> Callable[..., Any]:
    refuse = getattr(original, "__func__", original)

    def dispatch(op: Any, *arguments: Any, **keywords: Any) -> Any:
        given = (*arguments, *keywords.values())
        is_complex = any([isinstance(value, complex) for value in given])  # noqa: C419  # faster
        return table.get((len(given), is_complex), refuse)(op, *arguments, **keywords)

    return dispatch
