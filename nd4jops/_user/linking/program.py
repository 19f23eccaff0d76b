"""A user's functions, with everything that they read from outside looked up at one moment.

Numbers, and tuples and arrays of them, are `fields`, which kernels read at run time: attributes,
globals, closures and default arguments alike. The `key` covers all else, which compiled code holds
fixed, and the `guards` notice any change in that.
"""

import builtins
import dis
import functools
import inspect
import linecache
import os
import sys
import sysconfig
from collections.abc import Callable, Collection, Hashable
from dataclasses import dataclass, field
from pathlib import Path
from types import BuiltinMethodType, CellType, FunctionType, MethodType, ModuleType
from typing import Any, NamedTuple

import numpy as np

from nd4jops._ops.conditions import Predicate
from nd4jops._user.linking import overloads
from nd4jops._user.linking.guards import Guards, dotted
from nd4jops._user.linking.overloads import Declaration
from nd4jops._user.linking.predicates import predicate
from nd4jops._user.linking.sites import Site, reads
from nd4jops._user.linking.values import copied, form_of, freeze, numbers_in, widen

_PACKAGE = f"{Path(__file__).parents[2]}{os.sep}"
_INSTALLED = (
    *{sysconfig.get_path(name) for name in ("stdlib", "purelib", "platlib")},
    f"{Path(np.__file__).parent}{os.sep}",  # `pip install --target` puts it among a user's files.
    "<frozen",
)
_METHODS = FunctionType, staticmethod, classmethod
_DATA = (int, float, complex, str, tuple, list, dict, set, np.ndarray, np.generic)
_CONSTANT_MODULES = "math", "cmath", "numpy"


@dataclass(eq=False)
class Unit:
    """One function. `receiver` is its self: the op, another object, or None if it has none."""

    number: int
    function: Any
    receiver: Any
    self_name: str | None
    links: dict[Site, "Link"] = field(default_factory=dict)
    #: By the parameter's name, in order. Each is a field or a value.
    defaults: dict[str, "Link"] = field(default_factory=dict)

    @property
    def is_ours(self) -> bool:
        return bool(self.function.__code__.co_filename.startswith(_PACKAGE))


class Link(NamedTuple):
    """What a site's root and first `depth` attributes stand for."""

    #: "field": `target` is its number. "value": a widened value. "function": a unit's number.
    #: "method" and "given self": the number of a unit that takes the op first, or a `call_table`
    #: of them; the second is called as `Parent.update(self, ...)`. "bound": likewise for a method
    #: that brings its own self. "broken": the exception from looking it up.
    kind: str
    depth: int
    target: Any
    #: What Python itself finds there.
    found: Any = None

    @property
    def callees(self) -> list[int]:
        if self.kind in ("field", "value", "broken"):
            return []
        return list(self.target.values()) if isinstance(self.target, dict) else [self.target]


class Program:
    def __init__(self, op: Any = None, bindings: Collection[str] = ()) -> None:
        """`bindings` are the op's attributes that hold data or results."""
        self.op, self._bindings = op, bindings
        self.units: list[Unit] = []
        self.fields: list[Any] = []
        #: The fields that are not the op's own. Some code compiles only if they are constants.
        self.outer_slots: list[int] = []
        self.constants: list[float] = []
        self.is_frozen = False
        #: Their root is the op, or else the first function.
        self.guards = Guards()
        self._known: dict[tuple[Any, int], Unit] = {}
        self._waiting: list[Unit] = []
        self._slots: dict[str, int] = {}
        self._parts: list[Hashable] = []

    @property
    def key(self) -> tuple[Hashable, ...]:
        return tuple(self._parts)

    @property
    def opcodes(self) -> set[str]:
        return {step.opname for unit in self.units for step in dis.get_instructions(unit.function)}

    @property
    def has_handlers(self) -> bool:
        return "PUSH_EXC_INFO" in self.opcodes

    def frozen(self, keep: Callable[[Any], Any] = copied, pin: Collection[int] = ()) -> "Program":
        """A copy that reads nothing from outside. No later change reaches it, and it pickles.

        `keep` makes its fields. Those whose numbers are in `pin` become values.
        """

        def bare(link: Link) -> Link:
            if link.kind == "field" and link.target in pin:
                return Link("value", link.depth, copied(self.fields[link.target]))
            return link._replace(found=None)

        made = Program()
        made.fields, made.outer_slots = list(map(keep, self.fields)), self.outer_slots
        made.constants, made.is_frozen = self.constants, True
        for unit in self.units:
            code = unit.function.__code__
            cells = tuple(CellType() for _ in code.co_freevars)
            function = FunctionType(code, {"__name__": __name__}, closure=cells)
            links = {site: bare(link) for site, link in unit.links.items()}
            defaults = {name: bare(link) for name, link in unit.defaults.items()}
            made.units.append(Unit(unit.number, function, None, unit.self_name, links, defaults))
        return made

    def add(self, function: Any, receiver: Any = None) -> int:
        """Link a plain function, and all that it calls. Gives its unit's number."""
        if (known := self._known.get((function, id(receiver)))) is not None:
            if self._is_root(known):  # It calls itself, but another root might call this one.
                self.guards.expect("root", function)
            return known.number
        code = function.__code__
        self_name = code.co_varnames[0] if receiver is not None and code.co_argcount else None
        unit = self._known[function, id(receiver)] = Unit(
            len(self.units), function, receiver, self_name
        )
        self.units.append(unit)
        self._waiting.append(unit)
        # Not by recursion, which a long chain of helpers would exhaust.
        if len(self._waiting) == 1:
            for waiting in self._waiting:
                self._link_unit(waiting)
            self._waiting.clear()
        return unit.number

    def _link_unit(self, unit: Unit) -> None:
        code = unit.function.__code__
        sites, numbers = reads(code, unit.self_name)
        self._parts.append((code, unit.self_name))
        if not unit.is_ours:
            self.constants += numbers
        if self._is_watched(unit):
            self.guards.expect(f"{self._name(unit)}.__code__", code)
        self._link_defaults(unit)
        for site in sites:
            unit.links[site] = link = self._link(unit, site)
            if link.kind != "field":
                self._guard_site(unit, site, link)
            self._parts.append(self._describe(unit, link))

    def _link_defaults(self, unit: Unit) -> None:
        function, name = unit.function, self._name(unit)
        code, given = function.__code__, function.__defaults__ or ()
        names = code.co_varnames[code.co_argcount - len(given) : code.co_argcount]
        places = {one: (f"{name}.__defaults__[{k}]", given[k]) for k, one in enumerate(names)}
        for one, value in (function.__kwdefaults__ or {}).items():
            places[one] = f"{name}.__kwdefaults__[{one!r}]", value
        if is_watched := self._is_watched(unit):
            count = f"len({name}.__defaults__) == {len(given)}"
            self.guards.require(count if given else f"not {name}.__defaults__")
        for parameter, (expression, value) in places.items():
            link = Link("value", 0, widen(value), value)
            # Numba wants a variable that an inner function reads to be set only once.
            if is_watched and parameter not in code.co_cellvars and form_of(link.target):
                link = self._field(expression, 0, value, is_outer=True)
            elif is_watched:
                self.guards.expect(expression, value)
            unit.defaults[parameter] = link
            self._parts.append((parameter, self._describe(unit, link)))

    def add_method(self, declaration: Declaration, receiver: Any) -> int:
        """Link a method, as a function that takes its receiver first."""
        if type(declaration.method) is FunctionType:
            return self.add(declaration.method, receiver)
        function = declaration.bind(receiver)
        return self.add(lambda self, *arguments: function(*arguments), receiver)

    def _is_root(self, unit: Unit) -> bool:
        return self.op is None and unit.number == 0

    def _name(self, unit: Unit) -> str:
        """A unit's function, as the guards know it."""
        return "root" if self._is_root(unit) else self.guards.constant(unit.function)

    def _is_watched(self, unit: Unit) -> bool:
        """Our own functions never change."""
        return self._is_root(unit) or not unit.is_ours

    def _guard_site(self, unit: Unit, site: Site, link: Link) -> None:
        if link.kind == "broken":
            self.guards.require("False")
        elif site.scope != "global" or self._is_watched(unit):
            # A method of the op's goes with whichever op a call brings.
            self.guards.expect(self._expression(unit, site, link.depth), link.found, self.op)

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
            if receiver is self.op and _may_see_arrays(receiver, site.path[0], self._bindings):
                owner = "root._detached()"
            found = owner if site.scope == "self" else f"super({found}, {owner})"
        return dotted(found, site.path[:depth])

    def _describe(self, unit: Unit, link: Link) -> Hashable:
        kind, depth, target, _ = link
        if kind == "field":
            return kind, depth, target, form_of(self.fields[target]), target in self.outer_slots
        if kind == "value":
            if not unit.is_ours:
                self.constants += numbers_in(target)
            return kind, depth, freeze(target)
        if kind == "broken":
            return kind, depth
        return kind, depth, tuple(target.items()) if isinstance(target, dict) else target

    def _link(self, unit: Unit, site: Site) -> Link:
        is_of_op = site.scope in ("self", "super") and unit.receiver is self.op
        try:
            value, depth, owner = _follow(unit, site)
        except Exception as error:  # It matters only if that line runs, or has to compile.
            return Link("broken", len(site.path), LookupError(str(error)))
        if isinstance(value, MethodType):
            if value.__self__ is self.op and is_of_op and depth == 1 and site.is_called:
                return Link("method", depth, self._method(value.__func__, self.op), value)
            if isinstance(value.__self__, Predicate) and value.__name__ == "apply":
                return Link("function", depth, self.add(predicate(value.__self__)), value)
            if _is_linkable(value.__func__, unit):
                return Link("bound", depth, self._method(value.__func__, value.__self__), value)
        if callable(value):
            function = _plain_function(value)
            if _is_linkable(function, unit):
                if site.is_given_self and unit.receiver is self.op:
                    return Link("given self", depth, self._method(function, self.op), value)
                return Link("function", depth, self.add(function), value)
            return Link("value", depth, value, value)
        if isinstance(value, ModuleType):
            # Its attributes would be read behind our back, and could go stale.
            return Link("broken", depth, TypeError("a module can only be used by dotted names"))
        is_constant = isinstance(owner, ModuleType) and owner.__name__ in _CONSTANT_MODULES
        is_constant |= site.scope == "global" and not self._is_watched(unit)
        if is_constant or form_of(widen(value)) is None:
            return Link("value", depth, widen(value), value)
        return self._field(self._expression(unit, site, depth), depth, value, not is_of_op)

    def _field(self, expression: str, depth: int, value: Any, is_outer: bool) -> Link:
        slot = self._slots.setdefault(expression, len(self.fields))
        if slot == len(self.fields):
            self.fields.append(widen(value))
            self.outer_slots += [slot] * is_outer
            self.guards.add_field(expression, value)
        return Link("field", depth, slot, value)

    def _method(self, function: Any, receiver: Any) -> int | dict[tuple[int, bool], int]:
        if (owner := overloads.owner_of(function)) is None:
            return self.add(function, receiver)
        classes = overloads.lineage(type(receiver), owner)
        table = overloads.call_table(classes, function.__name__)
        if len(set(table.values())) == 1:
            return self.add_method(next(iter(table.values())), receiver)
        return {call: self.add_method(declared, receiver) for call, declared in table.items()}

    def place(self, filename: str, line: int) -> str:
        """A line of the user's code, for an error."""
        source = linecache.getline(filename, line).strip()
        return f"line {line} of {filename}" + (f" (`{source}`)" if source else "")

    def home(self, number: int) -> str:
        """Where a unit is defined, or else the first of the user's functions after it."""
        own = [other for other in self.units[number:] if not other.is_ours]
        code = (own or self.units[number:])[0].function.__code__
        return self.place(code.co_filename, code.co_firstlineno)

    def origin(self, error: BaseException, number: int) -> str:
        """The innermost line of the user's code that an exception passed through."""
        files = {other.function.__code__.co_filename for other in self.units if not other.is_ours}
        place, trace = self.home(number), error.__traceback__
        while trace is not None:
            if trace.tb_frame.f_code.co_filename in files:
                place = self.place(trace.tb_frame.f_code.co_filename, trace.tb_lineno)
            trace = trace.tb_next
        return place


def _may_see_arrays(op: Any, name: str, bindings: Collection[str]) -> bool:
    """Whether an attribute could differ between an op and the copy that was linked."""
    held = inspect.getattr_static(op, name, property())
    is_computed = hasattr(type(held), "__get__") and not isinstance(held, _METHODS)
    return is_computed or name in bindings


def _follow(unit: Unit, site: Site) -> tuple[Any, int, Any]:
    """A dotted name's value, depth and owner. A number's or container's method is left alone."""
    if site.scope == "self":
        value = unit.receiver
    else:
        value = _lookup(unit.function, site.root, site.scope != "global")
        if site.scope == "super":
            value = super(value, unit.receiver)
    owner = None
    for depth, name in enumerate(site.path):
        inner = getattr(value, name)
        if isinstance(inner, BuiltinMethodType) and isinstance(value, _DATA):
            return value, depth, owner
        owner, value = value, inner
    return value, len(site.path), owner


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
    if package == "numba" and _declares_types(value):
        return value
    return getattr(value, {"numba": "py_func", "nd4jops": "__wrapped__"}.get(package, ""), value)


def _declares_types(jitted: Any) -> bool:
    """Whether a signature or `locals=` converts its numbers, as its Python alone would not."""
    return bool(getattr(jitted, "locals", None)) or not getattr(jitted, "_can_compile", True)


def _is_linkable(function: Any, caller: Unit) -> bool:
    """Whether this is Python of the user's or ours, rather than a library that Numba may know."""
    if type(function) is not FunctionType:
        return False
    package = package_of(function)
    if package in ("nd4jops", package_of(caller.function)):
        return True
    if caller.is_ours:  # Only a user can have handed it to us.
        return package not in ("numpy", "scipy") and package not in sys.stdlib_module_names
    return not is_installed(function.__code__.co_filename)


def package_of(function: Any) -> str:
    return str(function.__globals__.get("__name__")).partition(".")[0]


@functools.cache
def is_installed(filename: str) -> bool:
    return filename.startswith(_INSTALLED) or "site-packages" in filename
