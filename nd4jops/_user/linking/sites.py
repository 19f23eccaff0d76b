"""The places where a function's bytecode reads from outside itself, and their rewriting.

Bytecode, rather than source, so that ops typed at a prompt or unpickled on a worker work too.
This is the only module that knows how Python's versions differ in it.
"""

import functools
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from types import CodeType
from typing import Any, NamedTuple

from bytecode import BinaryOp, Bytecode, Compare, Instr
from bytecode.instr import CellVar, FreeVar

_HAS_PRECALL = sys.version_info < (3, 12)
_NULL_GOES_FIRST = sys.version_info < (3, 13)


class Site(NamedTuple):
    """A dotted name, such as `math.log`, `self.limit` or `super().update`."""

    #: "global", "cell", "self" or "super".
    scope: str
    #: The first name. For `super`, the class that it was given.
    root: str
    path: tuple[str, ...]
    #: Whether it is called at once, and whether with `self` as the first argument.
    is_called: bool
    is_given_self: bool

    def spelling(self, depth: int) -> str:
        root = f"super({self.root})" if self.scope == "super" else self.root
        return ".".join((root, *self.path[:depth]))


class Patch(NamedTuple):
    """What takes the place of a site's root and its first `depth` attributes."""

    #: "value": the target itself. "method": the target, called with self. "field": what the
    #: target returns, given None.
    kind: str
    depth: int
    target: Any


class Reads(NamedTuple):
    sites: tuple[Site, ...]
    numbers: tuple[float, ...]


@functools.lru_cache(maxsize=1024)
def reads(code: CodeType, self_name: str | None) -> Reads:
    """Every site and literal number in a function, and in the functions that it defines."""
    sites: list[Site] = []
    literals: list[Any] = []

    def note(site: Site) -> None:
        sites.append(site)

    _Rewriter(note, {}, None, literals).run(code, self_name, frozenset(code.co_freevars))
    numbers = [float(n) for n in literals if type(n) in (int, float) and abs(n) < 1e308]
    return Reads(tuple(dict.fromkeys(sites)), tuple(dict.fromkeys(numbers)))


def rewrite(
    code: CodeType,
    self_name: str | None,
    patch: Callable[[Site], Patch | None],
    operators: Mapping[str, Callable[..., Any]],
    namespace: dict[str, Any] | None = None,
    on_turn: Callable[[None], None] | None = None,
    on_entry: Mapping[str | None, Callable[[Any], Any]] | None = None,
) -> CodeType:
    """The code with its sites patched, and calls in place of some operators.

    Targets become constants of the code; or, given a namespace, globals in it. Loops call
    `on_turn(None)` each time that they go round. The code begins with `name = function(name)` for
    each item of `on_entry`, or only `function(None)` where the name is None.
    """
    rewriter = _Rewriter(patch, operators, namespace, [], on_turn)
    entry = []
    for name, function in (on_entry or {}).items():
        load = Instr("LOAD_FAST", name) if name else Instr("LOAD_CONST", None)
        store = Instr("STORE_FAST", name) if name else Instr("POP_TOP")
        entry += [rewriter.load(f"<{name}>", function), load, *_call(0), store]
    return rewriter.run(code, self_name, frozenset(code.co_freevars), entry)


class _Rewriter(NamedTuple):
    patch: Callable[[Site], Patch | None]
    operators: Mapping[str, Callable[..., Any]]
    namespace: dict[str, Any] | None
    literals: list[Any]
    on_turn: Callable[[None], None] | None = None

    def run(
        self,
        code: CodeType,
        self_name: str | None,
        cells: frozenset[str],
        entry: Sequence[Instr] = (),
    ) -> CodeType:
        program = Bytecode.from_code(code)
        old, new, at = list(_unfused(program)), [], 0
        load_self = _self_loader(code, self_name)
        while at < len(old):
            first = old[at]
            found = _match(old, at, self_name, cells)
            if found is None:
                made, at = self._plain(first, self_name, cells), at + 1
                if _name(first) == "RESUME":
                    made, entry = [*made, *entry], ()
            else:
                site, ends = found
                patch = self.patch(site)
                stop = ends[-1 if patch is None else patch.depth]
                made = old[at:stop]
                if patch is not None:
                    made = self._patched(site, patch, made, load_self)
                at = stop
            for instruction in made:
                if isinstance(instruction, Instr) and instruction.location is None:
                    instruction.location = first.location
            new += made
        program[:] = new
        return program.to_code()

    def _plain(self, item: Any, self_name: str | None, cells: frozenset[str]) -> list[Any]:
        name = _name(item)
        if name in ("LOAD_CONST", "LOAD_SMALL_INT"):
            if isinstance(inner := item.arg, CodeType):
                inner_self = self_name if self_name in inner.co_freevars else None
                item.arg = self.run(inner, inner_self, cells.intersection(inner.co_freevars))
            self.literals.extend(item.arg if isinstance(item.arg, tuple) else [item.arg])
        elif function := self.operators.get((key := _operator(item)).removesuffix("_CAST")):
            # With the function under its operands, the first passes for the self of a method.
            count = 1 if name.startswith("UNARY") else 2
            swaps = [Instr("SWAP", depth) for depth in range(count + 1, 1, -1)]
            truth = [Instr("TO_BOOL")] if key.endswith("_CAST") else []
            return [self.load(f"<{key}>", function), *swaps, *_call(count - 1), *truth]
        elif self.on_turn and "JUMP_BACKWARD" in name and "NO_INTERRUPT" not in name:
            load = self.load("<turn>", self.on_turn)
            return [load, Instr("LOAD_CONST", None), *_call(0), Instr("POP_TOP"), item]
        return [item]

    def _patched(
        self, site: Site, patch: Patch, old: list[Any], load_self: Callable[[], Instr]
    ) -> list[Any]:
        load = [self.load(site.spelling(patch.depth), patch.target)]
        if patch.kind == "method":
            return [*load, load_self()]
        if patch.kind == "field":
            load += [Instr("LOAD_CONST", None), *_call(0)]
        if not (_pushes_null(old[-1]) or (site.scope == "global" and _pushes_null(old[0]))):
            return load
        return [Instr("PUSH_NULL"), *load] if _NULL_GOES_FIRST else [*load, Instr("PUSH_NULL")]

    def load(self, name: str, value: Any) -> Instr:
        if self.namespace is None:
            return Instr("LOAD_CONST", value)
        while self.namespace.setdefault(name, value) is not value:
            name += " "
        return Instr("LOAD_GLOBAL", (False, name))


def _call(count: int) -> list[Instr]:
    return [Instr(name, count) for name in ("PRECALL", "CALL")[not _HAS_PRECALL :]]


def _unfused(program: Iterable[Any]) -> Iterator[Any]:
    """The instructions, with the pairs that newer Pythons fuse taken apart."""
    for item in program:
        name = _name(item).replace("_BORROW", "")
        if name in ("LOAD_FAST_LOAD_FAST", "STORE_FAST_LOAD_FAST"):
            yield Instr(name.removesuffix("_LOAD_FAST"), item.arg[0], location=item.location)
            yield Instr("LOAD_FAST", item.arg[1], location=item.location)
        else:
            yield item


def _name(item: Any) -> str:
    return item.name if isinstance(item, Instr) else ""


def _operator(item: Any) -> str:
    """As in "ADD", "LT" or "UNARY_INVERT". A comparison that must give a bool ends in "_CAST"."""
    kind = {"BINARY_OP": BinaryOp, "COMPARE_OP": Compare}.get(_name(item))
    return _name(item) if kind is None else str(kind(item.arg).name)


def _variable(item: Any) -> str | None:
    """The name that an instruction loads."""
    name = _name(item)
    if name == "LOAD_GLOBAL":
        return str(item.arg[1])
    if name == "LOAD_DEREF" or name.startswith("LOAD_FAST"):
        return str(getattr(item.arg, "name", item.arg))
    return None


def _attribute(item: Any) -> str | None:
    if _name(item) not in ("LOAD_ATTR", "LOAD_METHOD", "LOAD_SUPER_ATTR"):
        return None
    return str(item.arg[-1] if isinstance(item.arg, tuple) else item.arg)


def _pushes_null(item: Any) -> bool:
    """Whether an instruction also fills the second slot that a call needs."""
    return _name(item) == "LOAD_METHOD" or (isinstance(item.arg, tuple) and item.arg[0] is True)


def _is_self(item: Any, self_name: str | None) -> bool:
    # Newer Pythons also load the cell itself, to build a closure, with LOAD_FAST.
    is_cell = _name(item) != "LOAD_DEREF" and isinstance(getattr(item, "arg", 0), CellVar | FreeVar)
    return self_name is not None and _variable(item) == self_name and not is_cell


def _self_loader(code: CodeType, self_name: str | None) -> Callable[[], Instr]:
    name = self_name or ""
    if name in code.co_cellvars or name in code.co_freevars:
        return lambda: Instr("LOAD_DEREF", (CellVar if name in code.co_cellvars else FreeVar)(name))
    return lambda: Instr("LOAD_FAST", name)


def _match(
    items: list[Any], at: int, self_name: str | None, cells: frozenset[str]
) -> tuple[Site, list[int]] | None:
    """The site that starts here, with the position after its root and after each attribute."""
    first, end = items[at], at + 1
    root = _variable(first)
    if root is None:
        return None
    if _name(first) == "LOAD_GLOBAL":
        scope = "global"
        if root == "super" and self_name and (found := _match_super(items, end, self_name)):
            scope, (root, end) = "super", found
    elif _is_self(first, self_name):
        scope = "self"
    elif _name(first) == "LOAD_DEREF" and root in cells:
        scope = "cell"
    else:
        return None
    ends, path = [end], []
    is_called = scope == "global" and _pushes_null(first)
    while end < len(items) and (attribute := _attribute(items[end])) is not None:
        is_called |= _pushes_null(items[end])
        path.append(attribute)
        ends.append(end := end + 1)
    if scope == "self" and not path:
        return None
    after = [item for item in items[end : end + 3] if _name(item) != "PUSH_NULL"]
    is_callee = is_called or _name(items[at - 1 if _NULL_GOES_FIRST else end]) == "PUSH_NULL"
    is_given_self = is_callee and _is_self(after[0], self_name) and not _attribute(after[1])
    return Site(scope, root, tuple(path), is_called, is_given_self), ends


def _match_super(items: list[Any], at: int, self_name: str) -> tuple[str, int] | None:
    """The class that `super` was given, and the position of the attribute that follows it."""
    owner = "__class__"
    if (
        len(items) > at + 2
        and (given := _variable(items[at]))
        and _is_self(items[at + 1], self_name)
    ):
        owner, at = given, at + 2
    while _name(items[at]) in ("PRECALL", "CALL"):
        at += 1
    return (owner, at) if _attribute(items[at]) else None
