"""Java's overloads for Python classes: one name, several signatures.

A class declares `update` and `op` in whichever forms it has. Every one of those names is then
replaced by a dispatcher, which picks a declaration by the arguments of each call. So a one-input
`update` does not hide a parent's pairwise one, and `super().update(...)` takes any signature.
"""

import functools
import inspect
import itertools
import math
from collections.abc import Callable, Sequence
from types import FunctionType
from typing import Any, NamedTuple

import numpy as np

from nd4jops._errors import InvalidTypeError

#: The arguments of each family's one-input form. The pairwise form has one more.
ARGUMENTS = {"update": 4, "op": 1}
_SUFFIXES = ("", "Pairwise", "Complex", "ComplexPairwise")
OVERLOADED = {family + suffix: family for family in ARGUMENTS for suffix in _SUFFIXES}
COMBINE = "combineSubResults"
DISPATCHED = (*OVERLOADED, COMBINE)


class Declaration(NamedTuple):
    """A method as the class `owner` wrote it."""

    owner: type
    method: Any

    @property
    def function(self) -> Any:
        return getattr(self.method, "__func__", self.method)

    def bind(self, op: Any) -> Any:
        return self.method.__get__(op, type(op))


_ANY_METHOD = inspect.signature(lambda self, *args, **keywords: None)
_DEFAULTS: list[Any] = []


def default(method: Any) -> Any:
    """Mark an `op` that serves only a class with none of its own."""
    _DEFAULTS.append(method)
    return method


def owner_of(function: Any) -> type | None:
    """The class whose dispatcher this is, if it is one."""
    return vars(function)["_owner"] if "_declared" in vars(function) else None


def install_dispatchers(owner: type) -> None:
    for name in DISPATCHED:
        setattr(owner, name, _dispatcher(owner, name, vars(owner).get(name)))


def _dispatcher(owner: type, name: str, method: Any) -> Callable[..., Any]:
    def dispatch(self: Any, /, *args: Any, **keywords: Any) -> Any:
        return _call(self, owner, name, args, keywords)

    # A class that is rebuilt from another's namespace, as by a dataclass, brings its dispatchers.
    method = getattr(method, "_declared", method)
    if method is not None:
        functools.update_wrapper(dispatch, method)
    else:
        vars(dispatch)["__signature__"] = _ANY_METHOD
    dispatch.__name__ = name
    vars(dispatch).update(_owner=owner, _declared=method)
    return dispatch


def _call(op: Any, owner: type, name: str, args: tuple[Any, ...], keywords: dict[str, Any]) -> Any:
    classes = lineage(type(op), owner)
    if name != COMBINE:
        given = (*args, *keywords.values())
        is_complex = any(isinstance(value, complex | np.complexfloating) for value in given)
        return select(classes, name, len(given), is_complex).bind(op)(*args, **keywords)
    if len(args) == 2 and not keywords:
        return _combine_pairs(op, *args)
    return declarations(classes, COMBINE)[0].bind(op)(*args, **keywords)


def _combine_pairs(self: Any, first: Any, second: Any) -> Any:
    index = self.combineSubResults(first[0], first[1], second[0], second[1])
    return first if index == first[1] else second


def call_table(classes: Sequence[type], name: str) -> dict[tuple[int, bool], Declaration]:
    """What answers each call of `name`, by its number of arguments and whether any is complex."""
    kinds = (False, True)
    if name == COMBINE:
        forms = {4: declarations(classes, name)[0], 2: Declaration(classes[0], _combine_pairs)}
        return {(count, kind): found for count, found in forms.items() for kind in kinds}
    table, least = {}, ARGUMENTS[OVERLOADED[name]]
    for call in itertools.product((least, least + 1), kinds):
        if (found := _answer(classes, name, *call)) is not None:
            table[call] = found
    return table


def lineage(op_type: type, start: type) -> tuple[type, ...]:
    """The classes that a lookup passes through from `start` on."""
    classes = op_type.__mro__
    return classes[classes.index(start) :] if start in classes else start.__mro__


def declarations(classes: Sequence[type], name: str) -> list[Declaration]:
    found = []
    for owner in classes:
        method = owner.__dict__.get(name)
        if method is not None and (method := getattr(method, "_declared", method)) is not None:
            found.append(Declaration(owner, method))
    return found


def find(
    classes: Sequence[type], family: str, pairwise: bool, is_complex: bool
) -> Declaration | None:
    """The nearest declaration of one form. A real one serves complex numbers if no other does."""
    count = ARGUMENTS[family] + pairwise
    for stem in (family + "Complex", family) if is_complex else (family,):
        names = (stem + "Pairwise", stem) if pairwise else (stem,)
        for owner in classes:
            for name in names:
                method = owner.__dict__.get(name)
                method = getattr(method, "_declared", method)
                if method is not None and _takes(method, count):
                    return Declaration(owner, method)
    return None


def _answer(classes: Sequence[type], name: str, count: int, is_complex: bool) -> Declaration | None:
    family = OVERLOADED[name]
    if name != family:
        is_complex = "Complex" in name
    pairwise = count - ARGUMENTS[family]
    found = find(classes, family, bool(pairwise), is_complex) if pairwise in (0, 1) else None
    if found is not None and family == "op" and found.method in _DEFAULTS:
        # A class whose only `op` has the other form meant that one, unless it needs both.
        other = find(classes, "op", not pairwise, is_complex)
        needs_both = all(find(classes, "update", form, is_complex) for form in (False, True))
        if other is not None and other.owner is not found.owner and not needs_both:
            return None
    return found


def select(classes: Sequence[type], name: str, count: int, is_complex: bool) -> Declaration:
    """The declaration that answers a call of `name` with `count` arguments."""
    family, found = OVERLOADED[name], _answer(classes, name, count, is_complex)
    if found is None:
        shapes = {
            "update": "update(self, accum, accumIdx, x, idx), with y before idx if it is pairwise",
            "op": "op(self, x), or op(self, x, y) if it is pairwise, to match update",
        }
        raise InvalidTypeError(
            f"{classes[0].__name__} has no {name} that takes {count} "
            f"argument{'s' * (count != 1)}. Define {shapes[family]}. A class with both forms "
            f"names the second {family}Pairwise."
        )
    return found


def _takes(method: Any, count: int) -> bool:
    count += not isinstance(method, staticmethod)
    return accepts(getattr(method, "__func__", method), count)


def accepts(function: Any, count: int) -> bool:
    """Whether a function can be called with this many positional arguments."""
    if type(function) is FunctionType and "__wrapped__" not in function.__dict__:
        code = function.__code__
        most = math.inf if code.co_flags & inspect.CO_VARARGS else code.co_argcount
        return code.co_argcount - len(function.__defaults__ or ()) <= count <= most
    try:
        inspect.signature(function).bind(*[None] * count)
    except TypeError:
        return False
    except ValueError:  # a built-in with no recorded signature
        pass
    return True
