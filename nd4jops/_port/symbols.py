"""The Python name and meaning of everything that a ported op refers to."""

import contextlib
import keyword
import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from tree_sitter import Node

from nd4jops._classes import BaseIndexAccumulation
from nd4jops._port import protocol
from nd4jops._port.declarations import (
    BASE,
    DeclaredOp,
    Field,
    Method,
    modifiers_of,
    most_specific,
    name_of,
    overrider,
)
from nd4jops._port.javatypes import DOUBLE, Type
from nd4jops._port.library import LIMITS
from nd4jops._port.source import Refusal, line, part, parts, text
from nd4jops._port.values import Value, named

# What the generated code needs for itself, and the three letters that read as digits.
_RESERVED = {
    *keyword.kwlist,
    *("self", "super", "math", "np", "jm", "enum", "legacy", "Any", BASE),
    *("bool", "complex", "float", "int", "isinstance", "str", "tuple"),
    *("ArithmeticError", "NotImplementedError", "RuntimeError", "ValueError"),
    *("l", "I", "O"),
}
# Built-ins that make good variable names, each reserved only if this Java brings it in.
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
    """One Python namespace."""

    def __init__(self, taken: Iterable[str]) -> None:
        self.taken = set(taken)

    def claim(self, java_name: str) -> str:
        """The nearest name to Java's that is legal and free."""
        name = unicodedata.normalize("NFKC", java_name)
        name = "".join(c if f"a{c}".isidentifier() else "_" for c in name)
        name = re.sub("^_+", "_", name)  # Python mangles two
        while name in self.taken or keyword.iskeyword(name):
            name += "_"
        self.taken.add(name)
        return name


@dataclass(frozen=True, order=True)
class Note:
    """A warning about the Java."""

    line: int
    message: str


class Symbols:
    """The op's members, as the whole module sees them."""

    def __init__(self, op: DeclaredOp) -> None:
        self.op = op
        self.notes: set[Note] = set()
        java = text(op.root)
        self.module = Names(_RESERVED | {limit_name(*key) for key in LIMITS})
        self.module.taken |= {name for name, use in _BUILTINS.items() if re.search(use, java)}
        self.class_name = self.module.claim(op.name)
        self.imports = [text(node) for node in parts(op.root) if node.type == "import_declaration"]
        # Of methods with one signature, the one in the class nearest to the op's own.
        self.declared = {protocol.key_of(method): method for method in reversed(op.methods)}
        self.inherited = protocol.inherited_methods(op)
        self.interface = protocol.python_names(op, self.declared)
        self.limits: dict[str, Value] = {}
        self.constants: dict[Field, Value | Refusal] = {}
        self.members = {name: self._members(node) for name, node in op.enums.items()}

        attributes = Names([*dir(BaseIndexAccumulation), *self.interface.values()])
        self.names: dict[Field | Method, str] = {
            field: (self.module if field.is_static else attributes).claim(field.name)
            for field in op.fields.values()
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
            elif seen[name] or name in protocol.BOILERPLATE | protocol.RULE:
                name += protocol.overload_suffix(method)
            seen[name] += 1
            self.names[method] = (self.module if method.is_static else attributes).claim(name)

    def _members(self, enum: Node) -> dict[str, Value]:
        type_, names = Type(name_of(enum), is_enum=True), Names(["name", "value", "mro"])
        self.module.taken.add(type_.name)
        constants = [node for node in parts(part(enum, "body")) if node.type == "enum_constant"]
        return {
            name_of(node): named(f"{type_.name}.{names.claim(name_of(node))}", type_, ordinal)
            for ordinal, node in enumerate(constants)
        }

    def note(self, node: Node | None, message: str) -> None:
        self.notes.add(Note(line(node or self.op.classes[0]), message))

    def called(self, name: str, arguments: list[Type], depth: int, owner: str) -> Method | None:
        """What `owner.name(arguments)` runs, in the code of the class at `depth`.

        The owner is `this`, `super` or a class. Java chooses among the overloads that the owner's
        own type has, so one that only a subclass adds is never called from its parent.
        """
        classes = list(map(name_of, self.op.classes))
        nearest = classes.index(owner) if owner in classes else depth + (owner == "super")

        def is_visible(method: Method) -> bool:
            if owner != "this":
                return method.depth >= nearest
            if "private" in method.modifiers:
                return method.depth == depth
            is_promised = method.signature in self.op.abstract or protocol.is_in_interface(method)
            return method.depth >= depth or is_promised

        namesakes = [each for each in (*self.op.methods, *self.inherited) if each.name == name]
        method = most_specific(list(filter(is_visible, namesakes)), arguments)
        return overrider(method, namesakes) if method and owner == "this" else method

    def imported_from(self, name: str) -> list[str]:
        """The classes whose static member `name` may be used without naming them."""
        pattern = rf"static\s.*?(\w+)\s*\.\s*(?:{re.escape(name)}|\*)\s*;"
        return [found[1] for each in self.imports if (found := re.search(pattern, each))]

    def accessed_field(self, name: str, prefixes: tuple[str, ...]) -> Field | None:
        """The field behind an accessor that Lombok writes."""
        for field in self.op.fields.values():
            asked = field.modifiers | modifiers_of(self.op.classes[field.depth])
            if asked & {"Getter", "Setter", "Data", "Value"} and _accesses(name, field, prefixes):
                return field
        return None

    def plain_accessor(self, method: Method) -> Field | None:
        """The field that a getter only returns, or a setter only assigns."""
        code = re.sub(r"\s+|\bthis\s*\.", " ", text(method.only_statement or self.op.root)[:200])
        for field in self.op.fields.values():
            if method.types == () and method.returns == field.type:
                prefixes, expected = ["get", "is"], ["return", field.name]
            elif method.types == (field.type,):
                prefixes, expected = ["set"], [field.name, "=", method.parameters[0].name]
            else:
                continue
            if code.rstrip(";").split() == expected and _accesses(method.name, field, prefixes):
                return field
        return None


def _accesses(name: str, field: Field, prefixes: Iterable[str]) -> bool:
    return name in [prefix + field.name[:1].upper() + field.name[1:] for prefix in prefixes]


class Scope:
    """The local variables of one Python function."""

    def __init__(self, symbols: Symbols) -> None:
        self.names = Names(symbols.module.taken)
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
