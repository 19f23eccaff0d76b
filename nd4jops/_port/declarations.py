"""What a Java file declares: its op, merged with any of its parents that the file holds."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from tree_sitter import Node

from nd4jops._port.javatypes import VOID, Type, array_of, read_type, with_dimensions
from nd4jops._port.source import Refusal, part, parts, text, walk

BASE = "BaseIndexAccumulation"
EXTREMA = ("IMax", "IMin", "IAMax", "IAMin")
INHERITED_FIELDS = {"x", "y", "z", "n", "extraArgs", "finalResult", "numProcessed", "passThrough"}


@dataclass(frozen=True)
class Variable:
    name: str
    type: Type


@dataclass(eq=False)
class Field:
    name: str
    type: Type
    modifiers: set[str]
    declarator: Node
    # 0 in the op's own class, 1 in its parent, and so on.
    depth: int

    @property
    def is_static(self) -> bool:
        return "static" in self.modifiers

    @property
    def initializer(self) -> Node | None:
        return self.declarator.child_by_field_name("value")


@dataclass(eq=False)
class Method:
    """A method or a constructor. One that ND4J or Lombok supplies has no node."""

    name: str
    parameters: list[Variable]
    returns: Type
    depth: int
    node: Node | None = None
    modifiers: set[str] = field(default_factory=set)

    @property
    def types(self) -> tuple[Type, ...]:
        return tuple(parameter.type for parameter in self.parameters)

    @property
    def signature(self) -> str:
        return f"{self.name}({', '.join(map(str, self.types))})"

    @property
    def is_static(self) -> bool:
        return "static" in self.modifiers

    @property
    def body(self) -> Node | None:
        return None if self.node is None else self.node.child_by_field_name("body")

    @property
    def only_statement(self) -> Node | None:
        statements = parts(self.body)
        return statements[0] if len(statements) == 1 else None

    @property
    def returned(self) -> Node | None:
        """The expression, if the whole method is one `return`."""
        only = self.only_statement
        is_return = only is not None and only.type == "return_statement"
        return next(iter(parts(only)), None) if is_return else None


@dataclass
class DeclaredOp:
    # The op's class, then its parents.
    classes: list[Node]
    # The ND4J class that the last of them extends.
    base: str
    root: Node
    enums: dict[str, Node]
    fields: dict[str, Field] = field(default_factory=dict)
    methods: list[Method] = field(default_factory=list)
    constructors: list[Method] = field(default_factory=list)
    # What runs before a constructor's body, in order: fields and blocks, for each class.
    initializers: list[list[Field | Node]] = field(default_factory=list)
    # The signatures that the file declares with no body.
    abstract: set[str] = field(default_factory=set)

    @property
    def name(self) -> str:
        return name_of(self.classes[0])

    def read_type(self, node: Node) -> Type:
        return read_type(node, self.enums)


def name_of(declaration: Node) -> str:
    return text(part(declaration, "name"))


def modifiers_of(declaration: Node) -> set[str]:
    """Its keywords, and its annotations' simple names."""
    lists = (child for child in declaration.children if child.type == "modifiers")
    words = (word.child_by_field_name("name") or word for each in lists for word in each.children)
    return {text(word).rpartition(".")[2] for word in words}


def read_op(root: Node) -> DeclaredOp:
    everything = list(walk(root))
    classes = _lineage([node for node in everything if node.type == "class_declaration"], root)
    enums = {name_of(node): node for node in everything if node.type == "enum_declaration"}
    parent = _parent(classes[-1])
    op = DeclaredOp(classes, parent if parent in EXTREMA else BASE, root, enums)
    for depth, declaration in enumerate(classes):
        _read_members(op, declaration, depth)
    for node in everything:
        if node.type == "method_declaration" and not node.child_by_field_name("body"):
            op.abstract.add(_method(op, node, VOID, 0).signature)
    return op


def _parent(declaration: Node) -> str | None:
    extends = parts(declaration.child_by_field_name("superclass"))
    return read_type(extends[0], ()).name if extends else None


def _lineage(declarations: list[Node], root: Node) -> list[Node]:
    by_name = {name_of(declaration): declaration for declaration in declarations}
    lineages = []
    for declaration in declarations:
        lineage = [declaration]
        while (parent := by_name.get(_parent(lineage[-1]) or "")) and parent not in lineage:
            lineage.append(parent)
        if "abstract" not in modifiers_of(declaration) and _is_op(lineage):
            lineages.append(lineage)
    public = [lineage for lineage in lineages if "public" in modifiers_of(lineage[0])]
    if len(candidates := public or lineages) == 1:
        return candidates[0]
    if candidates:
        names = ", ".join(name_of(lineage[0]) for lineage in candidates)
        raise Refusal(f"there are several ops ({names}). Give each a file", candidates[1][0])
    wanted = f"{BASE}, {', '.join(EXTREMA[:-1])} or {EXTREMA[-1]}"
    for declaration in declarations:
        if "abstract" in modifiers_of(declaration):
            reason = f"{name_of(declaration)} is abstract. Paste it into the file of a subclass"
            raise Refusal(reason, declaration)
        if _parent(declaration):
            raise Refusal(
                f"{name_of(declaration)} extends {_parent(declaration)}, which is not in this "
                f"file. Paste that class in, or extend {wanted}",
                declaration,
            )
    raise Refusal(f"there is no index op here. Pass a class that extends {wanted}", root)


def _is_op(lineage: list[Node]) -> bool:
    if _parent(lineage[-1]) in (BASE, *EXTREMA):
        return True
    lists = (declaration.child_by_field_name("interfaces") for declaration in lineage)
    interfaces = {text(node) for each in lists if each is not None for node in walk(each)}
    return _parent(lineage[-1]) in (None, "BaseOp") and "IndexAccumulation" in interfaces


def _read_members(op: DeclaredOp, declaration: Node, depth: int) -> None:
    op.initializers.append([])
    for member in parts(part(declaration, "body")):
        if member.type == "field_declaration":
            for declarator in member.children_by_field_name("declarator"):
                type_ = with_dimensions(op.read_type(part(member, "type")), declarator)
                found = Field(name_of(declarator), type_, modifiers_of(member), declarator, depth)
                if found.name in INHERITED_FIELDS and _parent(op.classes[-1]) is None:
                    continue  # its own copy of what BaseOp would hold
                if op.fields.setdefault(found.name, found) is not found and type_.annotation:
                    if found.name != "serialVersionUID":
                        raise Refusal(
                            f"a subclass hides the field {found.name}. Rename one", member
                        )
                elif not found.is_static:
                    op.initializers[depth].append(found)
        elif member.type == "method_declaration" and member.child_by_field_name("body"):
            op.methods.append(_method(op, member, op.read_type(part(member, "type")), depth))
        elif member.type == "constructor_declaration":
            op.constructors.append(_method(op, member, VOID, depth))
        elif member.type == "block":
            op.initializers[depth].append(member)
        elif member.type == "static_initializer":
            raise Refusal("cannot translate a static block. Give each constant its value", member)
    op.constructors += _generated_constructors(op, declaration, depth)


def _method(op: DeclaredOp, node: Node, returns: Type, depth: int) -> Method:
    parameters = []
    for parameter in parts(part(node, "parameters")):
        if parameter.type == "formal_parameter":
            type_ = with_dimensions(op.read_type(part(parameter, "type")), parameter)
            parameters.append(Variable(name_of(parameter), type_))
        elif parameter.type == "spread_parameter":
            *_, element, declarator = parts(parameter)
            parameters.append(Variable(name_of(declarator), array_of(op.read_type(element))))
    return Method(name_of(node), parameters, returns, depth, node, modifiers_of(node))


def _generated_constructors(op: DeclaredOp, declaration: Node, depth: int) -> list[Method]:
    """Those of Lombok, or else the one that Java gives to a class with none."""
    asked = modifiers_of(declaration)
    has_any = any(constructor.depth == depth for constructor in op.constructors)
    if not has_any and not any(word.endswith("ArgsConstructor") for word in asked):
        implied = "All" if asked & {"Builder", "Value"} else "Required" if "Data" in asked else "No"
        asked.add(f"{implied}ArgsConstructor")
    fields = [each for each in op.initializers[depth] if isinstance(each, Field)]
    chosen = {
        "NoArgsConstructor": [],
        "RequiredArgsConstructor": [
            each
            for each in fields
            if not each.initializer and each.modifiers & {"final", "NonNull"}
        ],
        "AllArgsConstructor": [
            each for each in fields if not (each.initializer and "final" in each.modifiers)
        ],
    }
    return [
        Method(name_of(declaration), [Variable(f.name, f.type) for f in fields], VOID, depth)
        for annotation, fields in chosen.items()
        if annotation in asked
    ]


def most_specific(candidates: list[Method], arguments: list[Type]) -> Method | None:
    """The overload that Java calls. Of two with one signature, the earlier candidate wins."""

    def accepts(method: Method, types: Sequence[Type]) -> bool:
        return len(types) == len(method.types) and all(map(Type.widens_to, types, method.types))

    fitting = [method for method in candidates if accepts(method, arguments)]
    # Java boxes and unboxes only if no overload fits without.
    fitting = [each for each in fitting if _boxing(each.types) == _boxing(arguments)] or fitting
    return next((m for m in fitting if all(accepts(other, m.types) for other in fitting)), None)


def overrider(method: Method, methods: list[Method]) -> Method:
    """The method that runs when `method` is called on the op."""
    if method.modifiers & {"static", "private"}:
        return method
    wanted = method.signature, _boxing(method.types)
    return next((m for m in methods if (m.signature, _boxing(m.types)) == wanted), method)


def _boxing(types: Sequence[Type]) -> list[bool]:
    return [type_.boxed for type_ in types]
