"""A copy of any Python function, with all that it reads as that stands now.

A lazy result calls its function later, when a global, a closure's variable or an object's attribute
may have changed. Libraries' own functions and modules are taken to stay as they are.
"""

import contextlib
import copy
import functools
import sys
from collections.abc import Iterable, Sequence
from types import CellType, FunctionType, MethodType, ModuleType, SimpleNamespace
from typing import Any

from nd4jops._user.linking.program import is_installed, package_of
from nd4jops._user.linking.sites import reads


def captured(fn: Any) -> tuple[Any, set[int]]:
    """The copy, and the id of each copy within it."""
    has_method = type(type(fn).__call__) is FunctionType and is_users(type(fn))
    copier = _Copier()
    return copier.copy(fn.__call__ if has_method else fn), copier.copies()


class _Copier:
    def __init__(self) -> None:
        #: As `copy.deepcopy` keeps it. That would leave a function as it is, unless it is in here.
        self._memo: dict[int, Any] = {}
        self._seen: dict[int, Any] = {}

    def copy(self, value: Any) -> Any:
        if id(value) in self._seen:
            return self._memo.get(id(value), value)
        self._seen[id(value)] = value
        if type(value) is FunctionType and is_users(value):
            return self._function(value)
        if isinstance(value, FunctionType | ModuleType | type):
            made: Any = value
        elif isinstance(value, MethodType):
            made = MethodType(self.copy(value.__func__), self.copy(value.__self__))
        else:
            made = self._object(value)
        self._memo[id(value)] = made
        return made

    def copies(self) -> set[int]:
        return {id(made) for original, made in self._memo.items() if id(made) != original}

    def _function(self, function: Any) -> Any:
        code = function.__code__
        namespace = {name: function.__globals__.get(name) for name in ("__name__", "__package__")}
        cells = {name: CellType() for name in code.co_freevars}
        made = FunctionType(code, namespace, closure=tuple(cells.values()))
        self._memo[id(function)] = made
        made.__defaults__ = self.copy(function.__defaults__)
        made.__kwdefaults__ = self.copy(function.__kwdefaults__)
        vars(made).update(self.copy(vars(function)))
        sites = reads(code, None).sites

        def as_read(name: str, value: Any) -> Any:
            return self._as_read(value, [site.path for site in sites if site.root == name])

        for name in {site.root for site in sites} & function.__globals__.keys():
            namespace[name] = as_read(name, function.__globals__[name])
        for name, cell in zip(cells, function.__closure__ or (), strict=True):
            with contextlib.suppress(ValueError):  # The variable has no value yet.
                cells[name].cell_contents = as_read(name, cell.cell_contents)
        return made

    def _as_read(self, value: Any, paths: Sequence[tuple[str, ...]]) -> Any:
        """A module or class cannot be copied, but the attributes that these paths read can."""
        if not (isinstance(value, ModuleType | type) and is_users(value) and paths and all(paths)):
            return self.copy(value)
        view = SimpleNamespace()
        self._memo[id(vars(view))] = view
        for name in {path[0] for path in paths if hasattr(value, path[0])}:
            rests = [path[1:] for path in paths if path[0] == name]
            vars(view)[name] = self._as_read(getattr(value, name), rests)
        return view

    def _object(self, value: Any) -> Any:
        for member in _members(value):
            self.copy(member)
        try:
            made = copy.deepcopy(value, self._memo)
        except Exception:  # Such as a lock or an open file, which is meant to be shared.
            return value
        if made is not value and hasattr(made, "__dict__"):
            # What it finds in its classes becomes its own.
            for owner in filter(is_users, type(value).__mro__):
                for name, held in vars(owner).items():
                    if name.startswith("__") or name in vars(made):
                        continue
                    if type(held) is FunctionType:
                        vars(made)[name] = MethodType(self.copy(held), made)
                    elif not hasattr(held, "__get__"):
                        vars(made)[name] = self.copy(held)
        return made


def _members(value: Any) -> Iterable[Any]:
    if isinstance(value, functools.partial):
        return value.func, value.args, value.keywords
    if isinstance(value, dict):
        return list(value.values())
    return (
        value if isinstance(value, list | tuple) else list(getattr(value, "__dict__", {}).values())
    )


def is_users(owner: ModuleType | type | FunctionType) -> bool:
    if isinstance(owner, FunctionType):
        return not is_installed(owner.__code__.co_filename) and package_of(owner) != "nd4jops"
    name = owner.__name__ if isinstance(owner, ModuleType) else owner.__module__
    file = getattr(sys.modules.get(name), "__file__", None) or ""
    package = name.partition(".")[0]
    return (
        package not in sys.stdlib_module_names and package != "nd4jops" and not is_installed(file)
    )
