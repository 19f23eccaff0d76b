"""A program as plain Python with IEEE arithmetic, for the reference back end and `check_laws`.

Only calls and operators are replaced. All else is read as the user wrote it, so any Python runs.
A frozen program has nothing to read but its links.
"""

import functools
from collections.abc import Callable, Sequence
from types import FunctionType, MethodType
from typing import Any

import numpy as np

from nd4jops import javamath
from nd4jops._user import ieee
from nd4jops._user.patience import count_turn
from nd4jops._user.program import Link, Program, Unit
from nd4jops._user.recent import Recent
from nd4jops._user.sites import Patch, Site, rewrite
from nd4jops._user.values import Identity, widen

_FUNCTIONS: Recent[list[Any]] = Recent(128)


def interpret(program: Program, fields: Sequence[Any] | None = None) -> list[Callable[..., Any]]:
    """A function for each of the program's units. A frozen one may be given other fields."""
    if program.is_frozen:
        return _translate_frozen(program, program.fields if fields is None else fields)
    links = (link for unit in program.units for link in unit.links.values())
    originals = [unit.function for unit in program.units]
    defaults = [
        value
        for function in originals
        for value in (*(function.__defaults__ or ()), *(function.__kwdefaults__ or {}).values())
    ]
    if any(map(_holds_data, links)) or any(map(_is_narrow, defaults)):
        return _translate(program)
    # The copies share the originals' globals, cells and defaults, so they serve only those.
    key = (program.key, *originals, *map(Identity, defaults))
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
        if defaults := function.__defaults__:
            function.__defaults__ = tuple(widen(d) if _is_narrow(d) else d for d in defaults)
        _rewrite(function, unit, functools.partial(_patch, unit, functions))
    return functions


def _translate_frozen(program: Program, fields: Sequence[Any]) -> list[Any]:
    def value_of(link: Link) -> Any:
        return fields[link.target] if link.kind == "field" else link.target

    def patch(unit: Unit, site: Site) -> Patch | None:
        link = unit.links[site]
        if link.callees or link.kind == "broken":
            return _patch(unit, functions, site)
        value = value_of(link)
        return Patch("value", link.depth, _with_ieee(value, site) or value)

    functions = [copy_function(unit.function, {"__name__": __name__}) for unit in program.units]
    for unit, function in zip(program.units, functions, strict=True):
        defaults, code = {k: value_of(v) for k, v in unit.defaults.items()}, function.__code__
        positional = code.co_varnames[: code.co_argcount]
        function.__defaults__ = tuple(defaults.pop(name) for name in positional if name in defaults)
        function.__kwdefaults__ = defaults
        _rewrite(function, unit, functools.partial(patch, unit))
    return functions


def _rewrite(function: Any, unit: Unit, patch: Callable[[Site], Patch | None]) -> None:
    code = function.__code__
    function.__code__ = rewrite(code, unit.self_name, patch, ieee.OPERATORS, on_turn=count_turn)


def copy_function(function: Any, namespace: dict[str, Any]) -> Any:
    made = FunctionType(
        function.__code__, namespace, function.__name__, function.__defaults__, function.__closure__
    )
    made.__kwdefaults__ = function.__kwdefaults__
    return made


def _patch(unit: Unit, functions: list[Any], site: Site) -> Patch | None:
    kind, depth, target, found = link = unit.links[site]
    if kind == "function" and type(found) is MethodType:
        return None  # It is a condition's `apply`, and Python can run the real one.
    if found is javamath.wrap:
        return Patch("value", depth, ieee.quick_wrap)
    if link.callees:
        if isinstance(target, dict):
            callee = _dispatcher({call: functions[to] for call, to in target.items()}, found)
        else:
            callee = functions[target]
        if kind == "bound":
            callee = MethodType(callee, found.__self__ if found else unit)
        return Patch("method" if kind == "method" else "value", depth, callee)
    if replacement := _with_ieee(found, site):
        return Patch("value", depth, replacement)
    return Patch("value", depth, widen(found)) if _is_narrow(found) else None


def _with_ieee(value: Any, site: Site) -> Callable[..., Any] | None:
    return ieee.saturating_int if value is int and site.is_called else ieee.FUNCTIONS.get(id(value))


def _dispatcher(table: dict[tuple[int, bool], Any], original: Any) -> Callable[..., Any]:
    refuse = getattr(original, "__func__", original)

    def dispatch(op: Any, *arguments: Any, **keywords: Any) -> Any:
        given = (*arguments, *keywords.values())
        is_complex = any([isinstance(value, complex) for value in given])  # noqa: C419  # faster
        return table.get((len(given), is_complex), refuse)(op, *arguments, **keywords)

    return dispatch
