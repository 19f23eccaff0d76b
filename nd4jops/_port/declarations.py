"""What the Java declares: the op, merged with its parents, and the classes that they use."""

import functools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from tree_sitter import Node

from nd4jops._java.source_tree import Source
from nd4jops._nd4j.versions import LEGACY, likely_versions
from nd4jops._port import searches
from nd4jops._port.javatypes import VOID, Type, array_of, read_type, with_dimensions
from nd4jops._port.project import JavaFile, Project
from nd4jops._port.source import MAX_DEPTH, Refusal, name_of, part, parts, text, walk

BASE = "BaseIndexAccumulation"
EXTREMA = ("IMax", "IMin", "IAMax", "IAMin")
INHERITED_FIELDS = {"x", "y", "z", "n", "extraArgs", "finalResult", "numProcessed", "passThrough"}
_LIBRARIES = ("java.", "javax.", "org.nd4j.", "org.deeplearning4j.", "org.datavec.")
_NO_OP = (
    f"no index op here. Only a class that extends {BASE}, IMax, FirstIndex or their kin can be "
    "ported. Rewrite other code by hand, and check the rewrite: nd4jops check rewrite.py:function "
    "--against File.java:method --like sample.npy"
)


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
    # The class that it is in, if that is not one of those.
    holder: Node | None = None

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
    holder: Node | None = None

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
    project: Project
    # The ND4J that it was most likely written for.
    version: str
    # ND4J's FirstIndex or LastIndex, if the last of the classes only stands in for that.
    search: str | None = None
    enums: dict[str, Node] = field(default_factory=dict)
    # By name, the nearest to the op's own class first. Only constants hide one another.
    fields: dict[str, list[Field]] = field(default_factory=dict)
    methods: list[Method] = field(default_factory=list)
    constructors: list[list[Method]] = field(default_factory=list)
    # What runs before a constructor's body, in order: fields and blocks, for each class.
    initializers: list[list[Field | Node]] = field(default_factory=list)
    # The signatures that its classes, or its file, declare with no body.
    abstract: set[str] = field(default_factory=set)

    @property
    def name(self) -> str:
        return name_of(self.classes[0])

    @property
    def root(self) -> Node:
        return self.project.main.root

    @property
    def all_fields(self) -> list[Field]:
        return [each for namesakes in self.fields.values() for each in namesakes]

    @property
    def takes_dimensions(self) -> bool:
        """Whether its constructors take the dimensions, and no y or n."""
        return self.version not in LEGACY

    def field_named(self, name: str, depth: int = 0) -> Field | None:
        """The field that the class at `depth` has under a name."""
        return next((each for each in self.fields.get(name, ()) if each.depth >= depth), None)

    def declaration(self, name: str, file: JavaFile) -> Node | None:
        """The user's class of a name. The op also inherits those that are nested in its parents."""
        if found := self.project.resolve(name, file):
            return found
        others = (each for each in self.files if name.partition(".")[0] in each.types)
        return next((self.project.resolve(name, each) for each in others), None)

    @functools.cached_property
    def files(self) -> list[JavaFile]:
        return list(dict.fromkeys(map(self.project.file_of, self.classes)))

    def read_type(self, node: Node) -> Type:
        return read_type(node, self._is_enum)

    def _is_enum(self, node: Node) -> bool:
        return self.is_enum(self.declaration(dotted(node), self.project.file_of(node)))

    def is_enum(self, declaration: Node | None) -> bool:
        """If so, the port gets a copy of it."""
        if declaration is None or declaration.type != "enum_declaration":
            return False
        if self.enums.setdefault(name_of(declaration), declaration) != declaration:
            raise Refusal(f"two enums are named {name_of(declaration)}. Rename one", declaration)
        return True


def dotted(name: Node) -> str:
    """A class's name as it is written, without type arguments."""
    return "".join(text(name).partition("<")[0].split())


def last_word(dotted_name: str) -> str:
    return dotted_name.rpartition(".")[2]


def supertypes(declaration: Node) -> Iterator[str]:
    """The names after `extends` and `implements`."""
    for clause in declaration.children:
        if clause.type == "superclass":
            yield from map(dotted, parts(clause))
        elif clause.type in ("super_interfaces", "extends_interfaces"):
            yield from map(dotted, parts(parts(clause)[0]))


def modifiers_of(declaration: Node) -> set[str]:
    """Its keywords, and its annotations' simple names."""
    lists = (child for child in declaration.children if child.type == "modifiers")
    words = (word.child_by_field_name("name") or word for each in lists for word in each.children)
    return {last_word(text(word)) for word in words}


def read_op(project: Project, usual: str | None) -> DeclaredOp:
    """`usual` is the version to take if the code suits several."""
    classes = _lineage(project)
    code = "\n".join(file.source.code for file in dict.fromkeys(map(project.file_of, classes)))
    parent = _parent(classes[-1])
    op = DeclaredOp(classes, BASE, project, likely_versions(code, usual)[0])
    if parent in searches.NAMES:
        source = Source(searches.parent_source(parent, op.takes_dimensions))
        classes += project.add(f"ND4J's {parent}", source).types[parent]
        op.search, parent = parent, _parent(classes[-1])
    op.base = parent if parent in EXTREMA else BASE
    for namesakes in project.main.types.values():
        op.is_enum(namesakes[-1])
    for depth, declaration in enumerate(classes):
        _read_members(op, declaration, depth)
    for node in (node for file in op.files for node in walk(file.root)):
        if node.type == "method_declaration" and not node.child_by_field_name("body"):
            op.abstract.add(read_method(op, node, VOID, 0).signature)
    return op


def _extends(declaration: Node) -> str | None:
    return next(map(dotted, parts(declaration.child_by_field_name("superclass"))), None)


def _parent(declaration: Node) -> str | None:
    return (name := _extends(declaration)) and last_word(name)


def _ancestry(declaration: Node, project: Project) -> list[Node]:
    """A class, and then its parents for as long as the user has their sources."""
    lineage = {declaration: None}
    while name := _extends(declaration):
        parent = project.resolve(name, project.file_of(declaration))
        if parent is None or parent in lineage:
            break
        if len(lineage) == MAX_DEPTH:
            raise Refusal(f"this class has over {MAX_DEPTH} ancestors. Merge some", parent)
        lineage[declaration := parent] = None
    return list(lineage)


def _lineage(project: Project) -> list[Node]:
    declared = (each for namesakes in project.main.types.values() for each in namesakes)
    everyone = [_ancestry(each, project) for each in declared if each.type == "class_declaration"]
    lineages = [each for each in everyone if "abstract" not in modifiers_of(each[0])]
    lineages = list(filter(_is_op, lineages))
    public = [lineage for lineage in lineages if "public" in modifiers_of(lineage[0])]
    if len(candidates := public or lineages) == 1:
        return candidates[0]
    if candidates:
        names = ", ".join(name_of(lineage[0]) for lineage in candidates)
        raise Refusal(f"there are several ops ({names}). Give each a file", candidates[1][0])
    for lineage in everyone:
        first, last = lineage[0], lineage[-1]
        if _is_op(lineage):
            raise Refusal(f"{name_of(first)} is abstract. Port a subclass of it", first)
        if _may_be_op(lineage, project):
            raise Refusal(
                f"{name_of(last)} extends {_parent(last)}, whose source was not found. If that is "
                "an index op, pass the folder that holds its package as sourcepath. If not, there "
                f"is {_NO_OP}",
                last,
            )
    raise Refusal(f"there is {_NO_OP}", project.main.root)


def _may_be_op(lineage: list[Node], project: Project) -> bool:
    """Whether its parent is missing, and is no library's: we know all of their index ops."""
    if (name := _extends(lineage[-1])) is None:
        return False
    source = project.file_of(lineage[-1]).source
    if "." in name or name in source.imports:
        return not source.imports.get(name, name).startswith(_LIBRARIES)
    return True


def _is_op(lineage: list[Node]) -> bool:
    if _parent(lineage[-1]) in (BASE, *EXTREMA, *searches.NAMES):
        return True
    lists = (declaration.child_by_field_name("interfaces") for declaration in lineage)
    interfaces = {text(node) for each in lists if each is not None for node in walk(each)}
    return _parent(lineage[-1]) in (None, "BaseOp") and "IndexAccumulation" in interfaces


def read_fields(op: DeclaredOp, member: Node, depth: int) -> list[Field]:
    type_, modifiers = op.read_type(part(member, "type")), modifiers_of(member)
    return [
        Field(name_of(each), with_dimensions(type_, each), modifiers, each, depth)
        for each in member.children_by_field_name("declarator")
    ]


def _read_members(op: DeclaredOp, declaration: Node, depth: int) -> None:
    op.initializers.append([])
    constructors = []
    for member in parts(part(declaration, "body")):
        if member.type == "field_declaration":
            for found in read_fields(op, member, depth):
                if found.name in INHERITED_FIELDS and _parent(op.classes[-1]) is None:
                    continue  # its own copy of what BaseOp would hold
                namesakes = op.fields.setdefault(found.name, [])
                if found.is_static or not namesakes:
                    namesakes.append(found)
                    op.initializers[depth] += [found] * (not found.is_static)
                elif found.type.annotation:
                    raise Refusal(f"a subclass hides the field {found.name}. Rename one", member)
        elif member.type == "method_declaration" and member.child_by_field_name("body"):
            op.methods.append(read_method(op, member, op.read_type(part(member, "type")), depth))
        elif member.type == "constructor_declaration":
            constructors.append(read_method(op, member, VOID, depth))
        elif member.type == "block":
            op.initializers[depth].append(member)
        elif member.type == "static_initializer":
            raise Refusal("cannot translate a static block. Give each constant its value", member)
    constructors += _generated_constructors(op, declaration, depth, bool(constructors))
    # One that takes a SameDiff adds the op to a graph, which Python has none of.
    op.constructors.append([each for each in constructors if Type("SameDiff") not in each.types])


def read_method(op: DeclaredOp, node: Node, returns: Type, depth: int) -> Method:
    parameters = []
    for parameter in parts(part(node, "parameters")):
        if parameter.type == "formal_parameter":
            type_ = with_dimensions(op.read_type(part(parameter, "type")), parameter)
            parameters.append(Variable(name_of(parameter), type_))
        elif parameter.type == "spread_parameter":
            *_, element, declarator = parts(parameter)
            parameters.append(Variable(name_of(declarator), array_of(op.read_type(element))))
    return Method(name_of(node), parameters, returns, depth, node, modifiers_of(node))


def _generated_constructors(
    op: DeclaredOp, declaration: Node, depth: int, has_any: bool
) -> list[Method]:
    """Those of Lombok, or else the one that Java gives to a class with none."""
    asked = modifiers_of(declaration)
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
