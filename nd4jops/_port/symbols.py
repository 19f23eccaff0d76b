"""The Python name and meaning of everything that a ported op refers to."""

import contextlib
import functools
import keyword
import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass

from tree_sitter import Node

from nd4jops._classes import BaseIndexAccumulation
from nd4jops._nd4j import op_kernels
from nd4jops._port import protocol
from nd4jops._port.declarations import (
    BASE,
    DeclaredOp,
    Field,
    Method,
    modifiers_of,
    most_specific,
    overrider,
)
from nd4jops._port.holders import Holders
from nd4jops._port.javatypes import DOUBLE, Type
from nd4jops._port.library import LIMITS
from nd4jops._port.project import JavaFile
from nd4jops._port.source import Refusal, assigned_names, line, name_of, part, parts, text
from nd4jops._port.values import Value, named

# What the generated code needs for itself, and the three letters that read as digits.
_RESERVED = {
    *keyword.kwlist,
    *("self", "super", "math", "np", "jm", "enum", "legacy", "Any", "Conditions", BASE),
    *("bool", "complex", "float", "int", "isinstance", "str", "tuple"),
    *("ArithmeticError", "NotImplementedError", "RuntimeError", "ValueError"),
    *("l", "I", "O"),
}
# Built-ins that make good variable names, so a variable avoids one only if its Java brings it in.
_BUILTINS = {
    "abs": r"\b(abs|equals)\s*\(|IAM",
    "len": r"\.\s*length\b",
    "map": r"\[|\.\.\.",
    "max": r"\bmax\s*\(",
    "min": r"\bmin\s*\(",
    "ord": r"'.+'",
    "range": r"\bfor\s*\(",
}


def limit_name(owner: str, name: str) -> str:
    return f"{owner.upper()}_{name}"


class Names:
    """One Python namespace, which avoids the names of some others too."""

    def __init__(self, taken: Iterable[str], *others: set[str]) -> None:
        self.taken, self.others = set(taken), list(others)
        self._repeats: Counter[str] = Counter()

    def is_free(self, name: str) -> bool:
        return not keyword.iskeyword(name) and all(
            name not in s for s in (self.taken, *self.others)
        )

    def claim(self, java_name: str) -> str:
        """The nearest name to Java's that is legal and free."""
        stem = unicodedata.normalize("NFKC", java_name)
        stem = "".join(c if f"a{c}".isidentifier() else "_" for c in stem)
        name = stem = re.sub("^_+", "_", stem)  # Python mangles two
        while not self.is_free(name):
            self._repeats[stem] += 1
            name = f"{stem}_{self._repeats[stem] if self._repeats[stem] > 1 else ''}"
        self.taken.add(name)
        return name


@dataclass(frozen=True, order=True)
class Note:
    """A warning about the Java. Those about the op's own file sort first."""

    is_elsewhere: bool
    file: str
    line: int
    message: str


class Symbols:
    """The op's members, as the whole module sees them."""

    def __init__(self, op: DeclaredOp, translate_constant: Callable[[Field], Value]) -> None:
        self.op, self.holders, self._translate_constant = op, Holders(op), translate_constant
        self.notes: set[Note] = set()
        #: Those of every function so far. A helper that is found later must not take one.
        self.locals: set[str] = set()
        reserved = _RESERVED | {limit_name(*key) for key in LIMITS} | op.enums.keys()
        self.module = Names(reserved, set(_BUILTINS), self.locals)
        self._builtins: dict[JavaFile, set[str]] = {}
        self.class_name = self.module.claim(op.name)
        # Of methods with one signature, the one in the class nearest to the op's own.
        self.declared = {protocol.key_of(method): method for method in reversed(op.methods)}
        self.has_rule = protocol.has_rule(op, self.declared)
        if not self.has_rule:
            self.module.taken.update(op_kernels.CLASSES)
        self.namesakes: dict[str, list[Method]] = {}
        for method in (*op.methods, *protocol.inherited_methods(op)):
            self.namesakes.setdefault(method.name, []).append(method)
        self.interface = protocol.python_names(op, self.declared)
        self.limits: dict[str, Value] = {}
        #: In an order in which Python can compute them.
        self.constants: dict[Field, Value | Refusal] = {}
        #: The methods of other classes that have been called.
        self.helpers: list[Method] = []
        self._enum_members: dict[str, dict[str, Value]] = {}
        self._annotations = [modifiers_of(each) for each in op.classes]
        self._accessible = {
            each.name[:1].upper() + each.name[1:]: each for each in op.all_fields[::-1]
        }

        attributes = Names([*dir(BaseIndexAccumulation), *self.interface.values()])
        self.names: dict[Field | Method, str] = {
            field: (self.module if field.is_static else attributes).claim(field.name)
            for field in op.all_fields
        }
        # Of several overloads, the one on doubles keeps the plain name.
        seen: Counter[str] = Counter()
        for method in sorted(op.methods, key=lambda each: DOUBLE not in each.types):
            key, name = protocol.key_of(method), method.name
            if self.declared[key] is not method:
                name += f"Of{name_of(op.classes[method.depth])}"
            elif key in self.interface:
                self.names[method] = self.interface[key]
                continue
            elif seen[name] or name in protocol.BOILERPLATE or name in protocol.RULE:
                name += protocol.overload_suffix(method)
            seen[name] += 1
            self.names[method] = (self.module if method.is_static else attributes).claim(name)

    def name(self, member: Field | Method) -> str:
        """A member of another class gets its name when it is first used."""
        if member not in self.names:
            assert member.holder is not None
            name = member.name
            if not self.module.is_free(name):
                name = f"{name_of(member.holder)}_{name}"
            self.names[member] = self.module.claim(name)
            if isinstance(member, Method):
                self.helpers.append(member)
        return self.names[member]

    def constant(self, field: Field) -> Value | Refusal:
        if field not in self.constants:
            self.constants[field] = Refusal(f"{field.name} is defined by itself. Give it a value")
            try:
                meaning: Value | Refusal = self._translate_constant(field)
            except Refusal as refusal:  # It matters only if the op uses it.
                meaning = refusal.at(field.declarator)
            del self.constants[field]
            self.constants[field] = meaning
        return self.constants[field]

    def builtins(self, files: Iterable[JavaFile]) -> Iterator[set[str]]:
        """Python's built-ins that the code of each file may need."""
        for file in files:
            if file not in self._builtins:
                uses = (name for name, use in _BUILTINS.items() if re.search(use, file.source.text))
                self._builtins[file] = set(uses)
            yield self._builtins[file]

    @functools.cached_property
    def methods_change_fields(self) -> bool:
        changes = (assigned_names(each.body) for each in self.op.methods if each.body)
        return any(not self.op.fields.keys().isdisjoint(names) for names in changes)

    def members(self, enum: str) -> dict[str, Value]:
        if enum in self.op.enums and enum not in self._enum_members:
            self._enum_members[enum] = self._members(self.op.enums[enum])
        return self._enum_members.get(enum, {})

    def _members(self, enum: Node) -> dict[str, Value]:
        type_, names = Type(name_of(enum), is_enum=True), Names(["name", "value", "mro"])
        self.module.taken.add(type_.name)
        constants = [node for node in parts(part(enum, "body")) if node.type == "enum_constant"]
        return {
            name_of(node): named(f"{type_.name}.{names.claim(name_of(node))}", type_, ordinal)
            for ordinal, node in enumerate(constants)
        }

    def note(self, node: Node | None, message: str) -> None:
        file = self.op.project.file_of(node or self.op.classes[0])
        if node is None or (self.op.search and file is self.op.files[-1]):
            node, file = self.op.classes[0], self.op.project.main
        self.notes.add(Note(file is not self.op.project.main, file.name, line(node), message))

    def called(self, name: str, arguments: list[Type], depth: int, owner: str) -> Method | None:
        """What `owner.name(arguments)` runs, in the code of the class at `depth`.

        The owner is `this` or `super`. Java chooses among the overloads that the owner's
        own type has, so one that only a subclass adds is never called from its parent.
        """

        def is_visible(method: Method) -> bool:
            if owner == "super":
                return method.depth > depth
            if "private" in method.modifiers:
                return method.depth == depth
            is_promised = method.signature in self.op.abstract or protocol.is_in_interface(method)
            return method.depth >= depth or is_promised

        namesakes = self.namesakes.get(name, [])
        method = most_specific(list(filter(is_visible, namesakes)), arguments)
        return overrider(method, namesakes) if method and owner == "this" else method

    def accessed_field(self, name: str, prefixes: tuple[str, ...]) -> Field | None:
        """The field behind an accessor that Lombok writes."""
        field = self._field_in(name, prefixes)
        asked = field.modifiers | self._annotations[field.depth] if field else set()
        return field if asked & {"Getter", "Setter", "Data", "Value"} else None

    def plain_accessor(self, method: Method) -> Field | None:
        """The field that a getter only returns, or a setter only assigns."""
        field = self._field_in(method.name, ("set",) if method.types else ("get", "is"))
        only = method.only_statement
        if field is None or only is None or method.holder is not None:
            return None
        if field is not self.op.field_named(field.name, method.depth):
            return None
        if method.types == () and method.returns == field.type:
            expected = ["return", field.name]
        elif method.types == (field.type,):
            expected = [field.name, "=", method.parameters[0].name]
        else:
            return None
        code = re.sub(r"\s+|\bthis\s*\.", " ", text(only)[:200])
        return field if code.rstrip(";").split() == expected else None

    def _field_in(self, accessor: str, prefixes: tuple[str, ...]) -> Field | None:
        names = (accessor.removeprefix(each) for each in prefixes if accessor.startswith(each))
        return self._accessible.get(next(names, ""))


class _Locals(Names):
    def __init__(self, symbols: Symbols, files: Iterable[JavaFile]) -> None:
        super().__init__((), symbols.module.taken, set().union(*symbols.builtins(files)))
        self._everyones = symbols.locals

    def claim(self, java_name: str) -> str:
        self._everyones.add(name := super().claim(java_name))
        return name


class Scope:
    """The local variables of one Python function."""

    def __init__(self, symbols: Symbols, files: Iterable[JavaFile]) -> None:
        self.names = _Locals(symbols, files)
        self._frames: list[dict[str, Value | Refusal]] = [{}]
        # Python has one scope where Java has many, so a name is reused only for the same type.
        self._finished: dict[tuple[str, Type], str] = {}

    def declare(self, java_name: str, type_: Type) -> str:
        if type_.annotation is None:
            raise Refusal(f"cannot translate {java_name}, whose type is {type_}")
        name = self._finished.pop((java_name, type_), None) or self.names.claim(java_name)
        self.bind(java_name, named(name, type_))
        return name

    def bind(self, java_name: str, meaning: Value | Refusal) -> None:
        self._frames[-1][java_name] = meaning

    def find(self, java_name: str) -> Value | Refusal | None:
        return next((f[java_name] for f in reversed(self._frames) if java_name in f), None)

    @contextlib.contextmanager
    def block(self) -> Iterator[None]:
        self._frames.append({})
        yield
        for java_name, value in self._frames.pop().items():
            if isinstance(value, Value):
                self._finished[java_name, value.type] = value.code

    @contextlib.contextmanager
    def isolated(self) -> Iterator[None]:
        """Hide every variable, for another Java method's code within this function."""
        outer, self._frames = self._frames, [{}]
        try:
            yield
        finally:
            self._frames = outer
