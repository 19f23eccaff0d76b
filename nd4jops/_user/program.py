"""A user's functions, with everything that they read from outside looked up at one moment.

The `key` covers all that compiled code would hold fixed, and the `guards` notice any change in it,
so a changed global, closure or method finds no stale kernel. Numeric attributes of the op are
`fields` instead, which kernels read at run time.
"""

import builtins
import functools
import inspect
import linecache
import os
import sys
import sysconfig
from collections.abc import Hashable
from dataclasses import dataclass, field
from types import BuiltinMethodType, FunctionType, MethodType, ModuleType
from typing import Any, NamedTuple

import numpy as np

from nd4jops._ops.conditions import Condition
from nd4jops._user import overloads
from nd4jops._user.guards import Guards, dotted
from nd4jops._user.overloads import Declaration
from nd4jops._user.predicates import predicate
from nd4jops._user.sites import Site, reads
from nd4jops._user.values import form_of, freeze, numbers_in, widen

_PACKAGE = os.path.dirname(os.path.dirname(__file__)) + os.sep
_INSTALLED = tuple(
    {sysconfig.get_path(name) for name in ("stdlib", "purelib", "platlib")} | {"<frozen"}
)
_METHODS = FunctionType, staticmethod, classmethod
_DATA = (int, float, complex, str, tuple, list, dict, set, np.ndarray, np.generic)


@dataclass(eq=False)
class Unit:
    """One function. `receiver` is its self: the op, another object, or None if it has none."""

    number: int
    function: Any
    receiver: Any
    self_name: str | None
    links: dict[Site, "Link"] = field(default_factory=dict)

    @property
    def is_ours(self) -> bool:
        return bool(self.function.__code__.co_filename.startswith(_PACKAGE))


class Link(NamedTuple):
    """What a site's root and first `depth` attributes stand for."""

    #: "field": `target` is its number. "value": a widened value. "function": a `Unit`.
    #: "method": a `Unit` that takes the op first, or a `call_table` of them. "bound": the same
    #: for another object, whose attributes are values rather than fields.
    #: "broken": the exception from looking it up.
    kind: str
    depth: int
    target: Any
    #: What Python itself finds there.
    found: Any = None


class Program:
    def __init__(self, op: Any = None) -> None:
        self.op = op
        self.units: list[Unit] = []
        self.fields: list[Any] = []
        self.constants: list[float] = []
        #: Their root is the op, or else the first function.
        self.guards = Guards()
        self._frozen = _Frozen(op)
        self._known: dict[tuple[Any, int], Unit] = {}
        self._slots: dict[tuple[Any, ...], int] = {}
        self._parts: list[Hashable] = []

    @property
    def key(self) -> tuple[Hashable, ...]:
        return tuple(self._parts)

    def add(self, function: Any, receiver: Any = None) -> Unit:
        """Link a plain function, and all that it calls."""
        if (known := self._known.get((function, id(receiver)))) is not None:
            if self._is_root(known):  # It calls itself, but another root might call this one.
                self.guards.expect("root", function)
            return known
        code = function.__code__
        self_name = code.co_varnames[0] if receiver is not None and code.co_argcount else None
        unit = Unit(len(self.units), function, receiver, self_name)
        self.units.append(unit)
        self._known[function, id(receiver)] = unit
        sites, numbers = reads(code, self_name)
        defaults = (*(function.__defaults__ or ()), *(function.__kwdefaults__ or {}).values())
        defaults = widen(defaults) if defaults else ()
        self._parts.append((code, code.co_filename, receiver is self.op, freeze(defaults)))
        if not unit.is_ours:
            self.constants += (*numbers, *numbers_in(defaults))
        self._guard_function(unit)
        for site in sites:
            unit.links[site] = link = self._link(unit, site)
            if link.kind != "field":
                self._guard_site(unit, site, link)
            self._parts.append((link.kind, link.depth, self._describe(unit, link)))
        return unit

    def add_method(self, declaration: Declaration, receiver: Any) -> Unit:
        """Link a method, as a function that takes its receiver first."""
        if type(declaration.method) is FunctionType:
            return self.add(declaration.method, receiver)
        function = declaration.bind(_thawed(receiver))
        return self.add(lambda self, *arguments: function(*arguments), receiver)

    def _is_root(self, unit: Unit) -> bool:
        return self.op is None and unit.number == 0

    def _name(self, unit: Unit) -> str:
        """A unit's function, as the guards know it."""
        return "root" if self._is_root(unit) else self.guards.constant(unit.function)

    def _guard_function(self, unit: Unit) -> None:
        if self._is_root(unit) or not unit.is_ours:
            function, name = unit.function, self._name(unit)
            self.guards.expect(f"{name}.__code__", function.__code__)
            self.guards.expect(f"{name}.__defaults__", function.__defaults__)
            for parameter, value in (function.__kwdefaults__ or {}).items():
                self.guards.expect(f"{name}.__kwdefaults__[{parameter!r}]", value)

    def _guard_site(self, unit: Unit, site: Site, link: Link) -> None:
        if link.kind == "broken" or unit.receiver is self._frozen:
            self.guards.require("False")
        elif site.scope != "global" or not unit.is_ours or self._is_root(unit):
            # Only a method that the op calls on itself goes with whichever op a call brings.
            root = self.op if link.kind == "method" else None
            self.guards.expect(self._expression(unit, site, link.depth), link.found, root)

    def _expression(self, unit: Unit, site: Site, depth: int) -> str:
        """What `_follow` does, for the guards."""
        cells, receiver = unit.function.__code__.co_freevars, unit.receiver
        if site.scope == "self":
            found = ""
        elif site.scope != "global" and site.root in cells:
            found = f"{self._name(unit)}.__closure__[{cells.index(site.root)}].cell_contents"
        else:
            space, name = f"{self._name(unit)}.__globals__", repr(site.root)
            others = self.guards.constant(vars(builtins))
            found = f"({space} if {name} in {space} else {others})[{name}]"
        if site.scope in ("self", "super"):
            owner = "root" if receiver is self.op else self.guards.constant(receiver)
            if receiver is self.op and _may_see_arrays(receiver, site.path[0]):
                owner = "root._detached()"
            found = owner if site.scope == "self" else f"super({found}, {owner})"
        return dotted(found, site.path[:depth])

    def _describe(self, unit: Unit, link: Link) -> Hashable:
        if link.kind == "field":
            return link.target, form_of(self.fields[link.target])
        if link.kind == "value":
            if not unit.is_ours:
                self.constants += numbers_in(link.target)
            return freeze(link.target)
        if isinstance(link.target, dict):
            return tuple([(call, callee.number) for call, callee in link.target.items()])
        return None if link.kind == "broken" else link.target.number

    def _link(self, unit: Unit, site: Site) -> Link:
        is_of_op = site.scope in ("self", "super") and unit.receiver is self.op
        try:
            value, depth = _follow(unit, site)
        except Exception as error:  # It matters only if that line runs, or has to compile.
            return Link("broken", len(site.path), error)
        if isinstance(value, MethodType):
            if value.__self__ is self.op and is_of_op and depth == 1 and site.is_called:
                return Link("method", depth, self._method(value.__func__, self.op), value)
            if isinstance(value.__self__, Condition) and value.__name__ == "apply":
                return Link("function", depth, self.add(predicate(value.__self__)), value)
            if _is_linkable(value.__func__, unit):
                receiver = self._frozen if value.__self__ is self.op else value.__self__
                return Link("bound", depth, self._method(value.__func__, receiver), value)
        if callable(value):
            function = _plain_function(value)
            if _is_linkable(function, unit):
                if site.is_given_self and unit.receiver is self.op:
                    return Link("method", depth, self._method(function, self.op), value)
                return Link("function", depth, self.add(function), value)
            return Link("value", depth, value, value)
        if isinstance(value, ModuleType):
            # Its attributes would be read behind our back, and could go stale.
            return Link("broken", depth, TypeError("a module can only be used by dotted names"))
        wide = widen(value)
        if not is_of_op or form_of(wide) is None:
            return Link("value", depth, wide, value)
        name = (site.scope == "super" and unit.number, *site.path[:depth])
        slot = self._slots.setdefault(name, len(self.fields))
        if slot == len(self.fields):
            self.fields.append(wide)
            self.guards.add_field(self._expression(unit, site, depth), value)
        return Link("field", depth, slot, value)

    def _method(self, function: Any, receiver: Any) -> Unit | dict[tuple[int, bool], Unit]:
        if "_declared" not in vars(function):
            return self.add(function, receiver)
        classes = overloads.lineage(type(_thawed(receiver)), function._owner)
        table = overloads.call_table(classes, function.__name__)
        if len(set(table.values())) == 1:
            return self.add_method(next(iter(table.values())), receiver)
        return {call: self.add_method(declared, receiver) for call, declared in table.items()}

    def place(self, filename: str, line: int) -> str:
        """A line of the user's code, for an error."""
        source = linecache.getline(filename, line).strip()
        return f"line {line} of {filename}" + (f" (`{source}`)" if source else "")

    def home(self, unit: Unit) -> str:
        """Where a unit is defined, or else the first of the user's functions after it."""
        own = [other for other in self.units[unit.number :] if not other.is_ours]
        code = (own or [unit])[0].function.__code__
        return self.place(code.co_filename, code.co_firstlineno)

    def origin(self, error: BaseException, unit: Unit) -> str:
        """The innermost line of the user's code that an exception passed through."""
        files = {other.function.__code__.co_filename for other in self.units if not other.is_ours}
        place, trace = self.home(unit), error.__traceback__
        while trace is not None:
            if trace.tb_frame.f_code.co_filename in files:
                place = self.place(trace.tb_frame.f_code.co_filename, trace.tb_lineno)
            trace = trace.tb_next
        return place


class _Frozen:
    """The op as seen by code that was not handed it, and so cannot read its fields at run time."""

    def __init__(self, op: Any) -> None:
        self._frozen_op = op

    def __getattr__(self, name: str) -> Any:
        return getattr(self._frozen_op, name)


def _may_see_arrays(op: Any, name: str) -> bool:
    """Whether an attribute could differ between an op and the copy that was linked."""
    held = inspect.getattr_static(op, name, property())
    is_computed = hasattr(type(held), "__get__") and not isinstance(held, _METHODS)
    return is_computed or name in op._bindings


def _thawed(receiver: Any) -> Any:
    return receiver._frozen_op if type(receiver) is _Frozen else receiver


def _follow(unit: Unit, site: Site) -> tuple[Any, int]:
    """Look up a dotted name. A method of a number or container is left to run time."""
    if site.scope == "self":
        value = unit.receiver
    else:
        value = _lookup(unit.function, site.root, site.scope != "global")
        if site.scope == "super":
            value = super(value, _thawed(unit.receiver))
    for depth, name in enumerate(site.path):
        inner = getattr(value, name)
        if isinstance(inner, BuiltinMethodType) and isinstance(value, _DATA):
            return value, depth
        value = inner
    return value, len(site.path)


def _lookup(function: Any, name: str, may_be_cell: bool) -> Any:
    if may_be_cell and name in (names := function.__code__.co_freevars):
        return function.__closure__[names.index(name)].cell_contents
    if name in function.__globals__:
        return function.__globals__[name]
    if hasattr(builtins, name):
        return getattr(builtins, name)
    raise NameError(f"name {name!r} is not defined")


def _plain_function(value: Any) -> Any:
    """The Python function behind one that Numba or `index_op` has wrapped."""
    if type(value) is FunctionType or isinstance(value, type):
        return value
    package = type(value).__module__.partition(".")[0]
    return getattr(value, {"numba": "py_func", "nd4jops": "__wrapped__"}.get(package, ""), value)


def _is_linkable(function: Any, caller: Unit) -> bool:
    """Whether this is Python of the user's or ours, rather than a library that Numba may know."""
    if type(function) is not FunctionType:
        return False
    package = _package(function)
    if package in ("nd4jops", _package(caller.function)):
        return True
    if caller.is_ours:  # Only a user can have handed it to us.
        return package not in ("numpy", "scipy") and package not in sys.stdlib_module_names
    return not _is_installed(function.__code__.co_filename)


def _package(function: Any) -> str:
    return str(function.__globals__.get("__name__")).partition(".")[0]


@functools.cache
def _is_installed(filename: str) -> bool:
    return filename.startswith(_INSTALLED) or "site-packages" in filename
