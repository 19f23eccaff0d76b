"""The Java types that an op can compute with, and Java's rules between them."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace

from tree_sitter import Node

from nd4jops._port.source import part, parts, text

_BITS = {"byte": 8, "short": 16, "char": 16, "int": 32, "long": 64}
_WIDENING = ("byte", "short", "int", "long", "float", "double")
_ANNOTATIONS = dict.fromkeys(_BITS, "int") | {
    "float": "float",
    "double": "float",
    "boolean": "bool",
    "IComplexNumber": "complex",
    "String": "str",
    "Condition": "legacy.Condition",
    "void": "None",
}
_BOXES = {
    "Byte": "byte",
    "Short": "short",
    "Character": "char",
    "Integer": "int",
    "Long": "long",
    "Float": "float",
    "Double": "double",
    "Number": "double",
    "Boolean": "boolean",
}
_SYNONYMS = {
    "IComplexDouble": "IComplexNumber",
    "ComplexDouble": "IComplexNumber",
    "ImmutablePair": "Pair",
    "val": "var",
}


@dataclass(frozen=True)
class Type:
    name: str
    # Of a Pair or an array.
    elements: tuple["Type", ...] = ()
    is_enum: bool = False
    boxed: bool = field(default=False, compare=False)

    def __str__(self) -> str:
        return f"{self.elements[0]}[]" if self.name == "array" else self.name

    @property
    def is_integer(self) -> bool:
        return self.name in _BITS

    @property
    def is_floating(self) -> bool:
        return self.name in ("float", "double")

    @property
    def is_number(self) -> bool:
        return self.is_integer or self.is_floating

    @property
    def bits(self) -> int:
        return _BITS[self.name]

    @property
    def bounds(self) -> tuple[int, int]:
        half = 1 << (self.bits - 1)
        return (0, 2 * half - 1) if self.name == "char" else (-half, half - 1)

    @property
    def annotation(self) -> str | None:
        """The Python type, or None for one that a port cannot hold."""
        if self.is_enum:
            return self.name
        if self.name == "array":
            element = self.elements[0]
            return f"tuple[{element.annotation}, ...]" if element.is_number else None
        if self.name == "Pair" and self.elements and all(e.is_number for e in self.elements):
            return f"tuple[{', '.join(str(e.annotation) for e in self.elements)}]"
        return _ANNOTATIONS.get(self.name)

    def widens_to(self, other: "Type") -> bool:
        """Whether Java passes this type, with no cast, where `other` is expected."""
        if self.name == "null":
            return other.annotation is None
        if not (self.is_number and other.is_number) or self == other:
            return self == other
        if other.name == "char" or other.boxed:
            return False
        narrow = "short" if self.name == "char" else self.name
        return _WIDENING.index(narrow) < _WIDENING.index(other.name)


BOOLEAN, CHAR, INT, LONG = Type("boolean"), Type("char"), Type("int"), Type("long")
FLOAT, DOUBLE, COMPLEX = Type("float"), Type("double"), Type("IComplexNumber")
STRING, VOID, NULL, INFERRED = Type("String"), Type("void"), Type("null"), Type("var")
INDARRAY, CONDITION = Type("INDArray"), Type("Condition")
PAIR = Type("Pair", (DOUBLE, INT))


def boxed(type_: Type) -> Type:
    return replace(type_, boxed=True)


def array_of(element: Type) -> Type:
    return Type("array", (element,))


def promoted(*types: Type) -> Type:
    """The type in which Java does arithmetic on these."""
    return next((wide for wide in (DOUBLE, FLOAT, LONG) if wide in types), INT)


def read_type(node: Node, is_enum: Callable[[Node], bool]) -> Type:
    if node.type == "array_type":
        return with_dimensions(read_type(part(node, "element"), is_enum), node)
    if node.type == "generic_type":
        outer, arguments = parts(node)
        elements = tuple(read_type(argument, is_enum) for argument in parts(arguments))
        return Type(read_type(outer, is_enum).name, elements)
    name = text(node).rpartition(".")[2].strip()
    if node.type.endswith("type_identifier") and is_enum(node):
        return Type(name, is_enum=True)
    if name in _BOXES:
        return Type(_BOXES[name], boxed=True)
    return Type(_SYNONYMS.get(name, name))


def with_dimensions(type_: Type, node: Node) -> Type:
    """`type_` with the brackets that follow it or its variable, as in `double weights[]`."""
    dimensions = node.child_by_field_name("dimensions")
    for _ in range(0 if dimensions is None else text(dimensions).count("[")):
        type_ = array_of(type_)
    return type_
