"""A program as plain Python with IEEE arithmetic, for the reference back end and `check_laws`.

Only calls and operators are replaced. All else is read as the user wrote it, so any Python runs.
A frozen program has nothing to read but its links.
"""

import functools
import weakref
from collections.abc import Callable, Mapping, Sequence
from types import CodeType, FunctionType, MethodType
from typing import Any

import numpy as np

from nd4jops import javamath
from nd4jops._user.linking.program import Link, Program, Unit
from nd4jops._user.linking.sites import Patch, Site, rewrite
from nd4jops._user.linking.values import widen
from nd4jops._user.plain import ieee
from nd4jops._user.plain.patience import count_turn


class _Blank:
    """A constant of rewritten code that is filled in later: a site's target, or an operator."""

    def __init__(self, key: Site | str) -> None:
        self.key = key


def interpret(
    program: Program,
    fields: Sequence[Any] | None = None,
    operators: Mapping[str, Callable[..., Any]] = ieee.OPERATORS,
) -> list[Callable[..., Any]]:
    """A function for each of the program's units. A frozen one may be given other fields."""
    fields = program.fields if fields is None else fields
    functions = [
        _copy_frozen(unit, fields) if program.is_frozen else _copy_live(unit)
        for unit in program.units
    ]
    # The garbage collector cannot see a code's constants, so they must never close a cycle.
    callees = list(map(weakref.proxy, functions))
    for unit, function in zip(program.units, functions, strict=True):
        function.callees = [functions[k] for link in unit.links.values() for k in link.callees]
        patches = {}
        for site, link in unit.links.items():
            if program.is_frozen and link.kind in ("field", "value"):
                value = _value_of(link, fields)
                patches[site] = Patch("value", link.depth, _with_ieee(value, site) or value)
            elif patch := _patch(unit, callees, site):
                patches[site] = patch
        code, shapes = function.__code__, tuple((s, p.kind, p.depth) for s, p in patches.items())
        targets = {site: patch.target for site, patch in patches.items()}
        template = _template(code, code.co_filename, unit.self_name, shapes)
        function.__code__ = _fill(template, {**operators, **targets})
    return functions


@functools.lru_cache(maxsize=1024)
def _template(
    code: CodeType, filename: str, self_name: str | None, shapes: tuple[tuple[Site, str, int], ...]
) -> CodeType:
    """Rewriting is slow, and this holds nothing of the user's. Equal code may be of two files."""
    patches = {site: Patch(kind, depth, _Blank(site)) for site, kind, depth in shapes}
    operators: dict[str, Any] = {name: _Blank(name) for name in ieee.OPERATORS}
    return rewrite(code, self_name, patches.get, operators, on_turn=count_turn)


def _fill(constant: Any, values: Mapping[Any, Any]) -> Any:
    if type(constant) is CodeType:
        return constant.replace(co_consts=tuple(_fill(one, values) for one in constant.co_consts))
    return values[constant.key] if type(constant) is _Blank else constant


def _is_narrow(value: Any) -> bool:
    """Whether NumPy would pull arithmetic with this value down to its type."""
    if isinstance(value, tuple):
        return any(map(_is_narrow, value))
    if isinstance(value, np.ndarray):
        kind, size = value.dtype.kind, value.dtype.itemsize
        return kind in "iufcV" and size < (16 if kind == "c" else 8)
    return isinstance(value, np.generic)


def _value_of(link: Link, fields: Sequence[Any]) -> Any:
    return fields[link.target] if link.kind == "field" else link.target


def _copy_live(unit: Unit) -> Any:
    made = copy_function(unit.function, unit.function.__globals__)
    if defaults := made.__defaults__:
        made.__defaults__ = tuple(widen(one) if _is_narrow(one) else one for one in defaults)
    if named := made.__kwdefaults__:
        made.__kwdefaults__ = {k: widen(v) if _is_narrow(v) else v for k, v in named.items()}
    return made


def _copy_frozen(unit: Unit, fields: Sequence[Any]) -> Any:
    made = copy_function(unit.function, {"__name__": __name__})
    defaults = {name: _value_of(link, fields) for name, link in unit.defaults.items()}
    positional = made.__code__.co_varnames[: made.__code__.co_argcount]
    made.__defaults__ = tuple(defaults.pop(name) for name in positional if name in defaults)
    made.__kwdefaults__ = defaults
    return made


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
    return ieee.FUNCTIONS.get(id(value)) or (ieee.CASTS.get(id(value)) if site.is_called else None)


def _dispatcher(table: dict[tuple[int, bool], Any], original: Any) -> Callable[..., Any]:
    refuse = getattr(original, "__func__", original)

    def dispatch(op: Any, *arguments: Any, **keywords: Any) -> Any:
        given = (*arguments, *keywords.values())
        is_complex = any([isinstance(value, complex) for value in given])  # noqa: C419  # faster
        return table.get((len(given), is_complex), refuse)(op, *arguments, **keywords)

    return dispatch
