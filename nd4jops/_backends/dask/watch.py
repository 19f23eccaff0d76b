"""What a function reads that `capture` could not copy, and an error if that has changed.

It is reached through a class, or through a library's wrapper such as `torch.vmap`.
"""

import contextlib
import gc
from collections.abc import Callable, Collection, Iterable
from types import CellType, FunctionType, MethodType, ModuleType, SimpleNamespace
from typing import Any

import numpy as np

from nd4jops._backends.dask.capture import is_users
from nd4jops._errors import InvalidValueError
from nd4jops._user.linking.sites import reads
from nd4jops._user.linking.values import freeze

_CONTAINERS = dict, list, tuple, CellType, property, classmethod


class Watch:
    def __init__(self, fn: Any, element: Any, copies: Collection[int]) -> None:
        """`copies` has the ids of what nobody else can change."""
        search = _Search(copies)
        search.visit(element, is_fixed=True)
        if isinstance(fn, MethodType) and fn.__name__ == "__call__":
            search.ignored = type(fn.__self__).__call__  # Its copy is called instead.
        search.visit(fn)
        self._states = [
            (owner, name, _state(_variables(owner)[name])) for owner, name in search.finish()
        ]

    def before(self, function: Callable[[Any], Any], argument: Any) -> Any:
        for owner, name, state in self._states:
            if _state(_variables(owner).get(name)) != state:
                raise InvalidValueError(
                    f"scan_associative: {name} has changed since the call. fn reads it through "
                    f"{getattr(owner, '__qualname__', type(owner).__name__)}, which could not be "
                    "copied. Compute the result before you change it, or read it in a plain "
                    "function."
                )
        return function(argument)


class _Search:
    def __init__(self, copies: Collection[int]) -> None:
        self._copies, self.ignored = copies, object()
        self._seen: dict[int, Any] = {}
        #: The attributes that some code of the user's names.
        self._names: set[str] = set()
        #: Variables that count once they are named: the owner, the name, and if it is fixed.
        self._waiting: list[tuple[Any, str, bool]] = []
        self._found: list[tuple[Any, str]] = []

    def visit(self, value: Any, is_fixed: bool = False) -> None:
        if id(value) in self._seen or value is self.ignored:
            return
        self._seen[id(value)] = value
        is_own = is_fixed or id(value) in self._copies
        if isinstance(value, FunctionType) and is_users(value):
            self._names |= _names_in(value.__code__)
            for name in _variables(value):
                self._take(value, name, id(value) in self._copies)
            self.visit((value.__defaults__, value.__kwdefaults__))
        elif isinstance(value, FunctionType):
            self.visit((value.__closure__, value.__defaults__, vars(value)))
        elif isinstance(value, ModuleType):
            self._wait_for(value, vars(value) if is_users(value) else ())
        elif isinstance(value, type):
            self._wait_for_class(value, ())
        elif is_users(type(value)) or type(value) is SimpleNamespace:
            self._wait_for(value, _variables(value), is_own)
            self._wait_for_class(type(value), _variables(value))
        if isinstance(value, _CONTAINERS) or (callable(value) and not _has_variables(value)):
            for inner in gc.get_referents(value):
                self.visit(inner, is_fixed)

    def finish(self) -> list[tuple[Any, str]]:
        while named := [one for one in self._waiting if self._may_be_read(*one[:2])]:
            self._waiting = [one for one in self._waiting if not self._may_be_read(*one[:2])]
            for one in named:
                self._take(*one)
        return self._found

    def _may_be_read(self, owner: Any, name: str) -> bool:
        is_special = name.startswith("__") and type(_variables(owner)[name]) is FunctionType
        return name in self._names or (is_special and name not in ("__repr__", "__str__"))

    def _take(self, owner: Any, name: str, is_fixed: bool) -> None:
        value = _variables(owner)[name]
        if not is_fixed and _state(value) is not None:
            self._found.append((owner, name))
        self.visit(value, is_fixed and not isinstance(owner, FunctionType))

    def _wait_for(self, owner: Any, names: Iterable[str], is_fixed: bool = False) -> None:
        self._waiting += [(owner, name, is_fixed) for name in names]

    def _wait_for_class(self, kind: type, hidden: Collection[str]) -> None:
        for owner in filter(is_users, kind.__mro__):
            self._wait_for(owner, [name for name in vars(owner) if name not in hidden])


def _has_variables(value: Any) -> bool:
    return isinstance(value, FunctionType | type) or is_users(type(value))


def _names_in(code: Any) -> set[str]:
    inner = [_names_in(one) for one in code.co_consts if type(one) is type(code)]
    return set(code.co_names).union(*inner)


def _variables(owner: Any) -> Any:
    """An object's attributes; or a function's globals, as far as it reads them, and closure."""
    if not isinstance(owner, FunctionType):
        return getattr(owner, "__dict__", {})
    code, namespace = owner.__code__, owner.__globals__
    found = {s.root: namespace[s.root] for s in reads(code, None).sites if s.root in namespace}
    for name, cell in zip(code.co_freevars, owner.__closure__ or (), strict=True):
        with contextlib.suppress(ValueError):  # The variable has no value yet.
            found[name] = cell.cell_contents
    return found


def _state(value: Any, depth: int = 8) -> Any:
    """Equal for equal data, in any process. None for any other object."""
    if isinstance(value, dict | list | tuple) and depth:
        items = value.items() if isinstance(value, dict) else value
        return [_state(item, depth - 1) for item in items]
    if isinstance(value, FunctionType):
        return value.__code__.co_name, value.__code__.co_firstlineno
    is_array = isinstance(value, np.ndarray | np.generic) and not value.dtype.hasobject
    return freeze(value) if is_array or isinstance(value, int | float | complex | str) else None
