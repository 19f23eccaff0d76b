"""What one Java constructor does, as Python statements."""

import ast
import re

from tree_sitter import Node

from nd4jops._nd4j.versions import FOR_JAVA_OPS
from nd4jops._port.blocks import Block, Comment, Line, Statement, assignment, render
from nd4jops._port.declarations import (
    INHERITED_FIELDS,
    Field,
    Method,
    Variable,
    most_specific,
)
from nd4jops._port.javatypes import (
    BOOLEAN,
    DOUBLE,
    INDARRAY,
    INFERRED,
    INT,
    LONG,
    NULL,
    STRING,
)
from nd4jops._port.prose import comment_after, comments_before, lines_of
from nd4jops._port.reduction import (
    DIMENSIONS,
    NAMES_OF_AN_AXIS,
    Argument,
    FromBeta4,
    Reduction,
    is_of_shape,
    packed,
)
from nd4jops._port.searches import ExtraArgs
from nd4jops._port.source import (
    Refusal,
    assigned_names,
    assignments,
    bare,
    name_of,
    part,
    parts,
    refuse_assignments,
    text,
    walk,
)
from nd4jops._port.statements import Statements
from nd4jops._port.symbols import Symbols
from nd4jops._port.values import Value, convert, literal, tuple_of

_BINDERS = ("init", "setX", "setY", "setZ", "setN", "setExtraArgs")
_OF_THE_DATA = Refusal(
    "the constructor computes with its arrays, but a ported op is made without them. "
    "Pass the number in as an argument"
)


def _invocation(constructor: Method) -> Node | None:
    """Its `this(...)` or `super(...)`."""
    first = parts(constructor.body)[:1]
    return next((each for each in first if each.type == "explicit_constructor_invocation"), None)


def delegates(constructor: Method) -> bool:
    first = _invocation(constructor)
    return first is not None and part(first, "constructor").type == "this"


class Construction(Statements):
    """One run of a constructor, with those that it calls written out in place."""

    def __init__(self, symbols: Symbols) -> None:
        super().__init__(symbols)
        self.scope.names.taken |= {"x", "dimensions" if self.op.takes_dimensions else "y"}
        # The arguments that each constructor on the way was given.
        self.passed: dict[tuple[Method, str], Value] = {}
        # The values of fields that Java sets to zero by itself.
        self._zeros: dict[int, Value] = {}
        self._running: list[Method] = []
        self.reduction = Reduction()

    def settings(self, constructor: Method) -> list[Variable]:
        """Its parameters, apart from the arrays, and their length or dimensions."""
        if self.op.takes_dimensions:
            return [each for each in constructor.parameters if not is_of_shape(each, constructor)]
        types = (None, *constructor.types)
        return [
            parameter
            for previous, parameter in zip(types, constructor.parameters, strict=False)
            if parameter.type != INDARRAY
            and not (previous == INDARRAY and self._is_length(parameter, constructor))
        ]

    def _is_length(self, parameter: Variable, constructor: Method) -> bool:
        if parameter.type not in (INT, LONG):
            return False
        first = _invocation(constructor)
        goes_to_nd4j = constructor.depth == len(self.op.classes) - 1 and not delegates(constructor)
        if first and goes_to_nd4j and parameter.name in map(text, parts(part(first, "arguments"))):
            return True
        return parameter == Variable("n", LONG) and "n" not in self.op.fields

    def claim(self, setting: Variable, constructor: Method) -> str:
        """A name for it in Python."""
        if setting.type.annotation is None:
            raise Refusal(
                f"the constructor takes {setting.name}, whose type is {setting.type}. "
                "Pass numbers, booleans, strings, enums or conditions",
                constructor.node or self.op.classes[0],
            )
        return self.scope.names.claim(setting.name)

    def build(self, constructor: Method, values: list[Value]) -> Block:
        """What `constructor` does, given the values of its settings."""
        given = dict(zip(self.settings(constructor), values, strict=True))
        block = self._run(constructor, [given.get(each) for each in constructor.parameters])
        fields = [field for field in self.op.all_fields if not field.is_static]
        fields = [field for field in fields if field.type.annotation is not None]
        zeroed: Block = []
        for field in fields:
            # Only a method can read a final field before it is set.
            if ("final" not in field.modifiers or self.calls) and (zero := self._zero(field)):
                zeroed.append(assignment(self.read(field).code, zero))
        comments = {self.read(field).code: field_comments(field) for field in fields}
        return _with_comments(_without_dead_stores(zeroed + block), comments)

    def is_zero(self, value: Value) -> bool:
        return id(value) in self._zeros

    def _zero(self, field: Field) -> Value | None:
        if field.type.boxed or not (field.type.is_number or field.type == BOOLEAN):
            return None
        zero = literal(False, BOOLEAN) if field.type == BOOLEAN else literal(0, INT)
        zero = convert(zero, field.type)
        return self._zeros.setdefault(id(zero), zero)

    def _run(self, constructor: Method, arguments: list[Value | None]) -> Block:
        if constructor in self._running:
            raise Refusal("the constructor calls itself", constructor.node)
        self._running.append(constructor)
        body, first = constructor.body, _invocation(constructor)
        returns = body and any(node.type == "return_statement" for node in walk(body))
        if returns and len(self._running) > 1:
            raise Refusal("another constructor calls this one, which returns early", body)
        with self.scope.isolated():
            self.depth = constructor.depth
            block = self._bind(constructor, arguments)
            if delegates(constructor):
                block += self._call(first, constructor.depth)
            else:
                block += self._call(first, constructor.depth + 1)
                block += self._initializers(constructor.depth)
            self.depth = constructor.depth
            if body is not None:
                return block + self.body(body, skip=first is not None)
        fields = [self.op.fields[parameter.name][0] for parameter in constructor.parameters]
        stores = zip(fields, arguments, strict=True)
        return block + [assignment(self.read(f).code, value) for f, value in stores if value]

    def _bind(self, constructor: Method, arguments: list[Value | None]) -> Block:
        block: Block = []
        changed = set(map(text, assignments(constructor.body))) if constructor.body else set()
        for parameter, value in zip(constructor.parameters, arguments, strict=True):
            if value is None:
                self.scope.bind(parameter.name, _OF_THE_DATA)
                continue
            self.passed[constructor, parameter.name] = value
            is_keyword = len(self._running) == 1 and value.code == parameter.name
            if is_keyword or parameter.name not in changed:
                self.scope.bind(parameter.name, value)
            else:
                block.append(assignment(self.scope.declare(parameter.name, parameter.type), value))
        return block

    def _call(self, invocation: Node | None, depth: int) -> Block:
        """A call of `this(...)` or `super(...)`, written or implied."""
        nodes = parts(part(invocation, "arguments")) if invocation else []
        arguments = [self._argument(bare(node)) for node in nodes]
        types = [type_ for type_, _ in arguments]
        goes_to_nd4j = depth == len(self.op.classes) - bool(self.op.search) > self.depth
        if goes_to_nd4j and not self.op.takes_dimensions:
            self._require_no_dimensions(nodes, arguments)
        if depth == len(self.op.classes):
            if self.op.takes_dimensions:
                self.reduction = Reduction.of(arguments, invocation)
            return []
        candidates = self.op.constructors[depth]
        callee = most_specific(candidates, types)
        # Any number of the last arguments may be the dimensions: as many as can be.
        for kept in range(len(types) + 1 if self.op.takes_dimensions else 0):
            if callee is None and all(type_ == INT for type_ in types[kept:]):
                callee = most_specific(candidates, [*types[:kept], DIMENSIONS])
                if callee is not None:
                    arguments = [*arguments[:kept], packed(arguments[kept:], invocation)]
        if callee is None:
            raise Refusal("no constructor takes these arguments", invocation or self.op.classes[0])
        pairs = zip(arguments, callee.types, strict=True)
        return self._run(callee, [value and convert(value, type_) for (_, value), type_ in pairs])

    def _require_no_dimensions(self, nodes: list[Node], arguments: list[Argument]) -> None:
        """An old constructor takes arrays and then n, or a condition and then a tolerance."""
        types = [type_ for type_, _ in arguments]
        has_later_number = INT in types[1:-1] or types[1:] == [INT]
        if has_later_number or types[2:] == [DOUBLE, INT] or {BOOLEAN, DIMENSIONS} & {*types}:
            raise FromBeta4("no constructor of an old ND4J takes these arguments", nodes[0])
        if types[2:] != [INT] or self.symbols.has_rule or self.op.version not in FOR_JAVA_OPS:
            return
        if self.op.search or arguments[2][1] or text(nodes[2]) in NAMES_OF_AN_AXIS:
            old, cast = ("the tolerance", "double") if self.op.search else ("n", "long")
            raise Refusal(
                f"{text(nodes[2])} is {old} to an old ND4J, but a dimension to ND4J 1.0. Cast it "
                f"to {cast} for the first, or give the op an opName() for the second",
                nodes[2],
            )

    def _argument(self, node: Node) -> Argument:
        """An argument's type, and its value unless it is an array or the length of one."""
        if node.type == "null_literal":
            return NULL, None
        if node.type == "identifier" and self.scope.find(text(node)) is _OF_THE_DATA:
            parameters = self._running[-1].parameters
            return next(each.type for each in parameters if each.name == text(node)), None
        if re.fullmatch(r"\w+\s*\.\s*length(Long)?\s*\(\s*\)", text(node)):
            return (LONG if "Long" in name_of(node) else INT), None
        value = self.value_alone(node)
        return value.type, value

    def _initializers(self, depth: int) -> Block:
        block: Block = []
        self.depth = depth
        for initializer in self.op.initializers[depth]:
            with self.scope.isolated():
                if not isinstance(initializer, Field):
                    block += self.body(initializer)
                elif initializer.initializer and initializer.type.annotation:
                    value = self.value_as(initializer.initializer, initializer.type)
                    block.append(assignment(self.read(initializer).code, value))
        return block

    def effect(self, node: Node) -> Block:
        """Leaves out the binding of arrays, which Python's base class does."""
        if node.type == "assignment_expression":
            target = bare(part(node, "left"))
            target = target.child_by_field_name("array") or target
            field, name = self.field_of(target), self.member_name(target)
            if name == "extraArgs" and field is None:
                return self._extra_args(part(node, "right"))
            if name in ("x", "y") and field is None:
                _require_as_given([part(node, "right")])
            is_foreign = field.type.annotation is None if field else name in INHERITED_FIELDS
            if is_foreign and not assigned_names(part(node, "right")) & self.op.fields.keys():
                return []
        elif node.type == "method_invocation" and name_of(node) in _BINDERS:
            owner = node.child_by_field_name("object")
            is_own = owner is None or owner.type in ("this", "super")
            given = parts(part(node, "arguments"))
            if is_own and (name_of(node) != "init" or len(given) == 4):
                _require_as_given(given[:2] if name_of(node) in ("init", "setX", "setY") else [])
                return []
        return super().effect(node)

    def _extra_args(self, array: Node) -> Block:
        """Only a search's kernel reads them."""
        refuse_assignments(array)
        items = parts(bare(array).child_by_field_name("value"))
        try:
            # Without their casts to double, by which a condition's number would not be known.
            values = [self.value(_uncast(item)) for item in items] if len(items) == 3 else []
        except Refusal:
            values = []
        if not values:
            return [ExtraArgs("pass", target="extraArgs")]
        return [ExtraArgs("pass", tuple_of(INFERRED, values), "extraArgs", operands=tuple(values))]

    def _do_if_statement(self, node: Node) -> Block:
        """Leaves out a check of the arrays, which a run makes for itself."""
        names = (text(inner) for inner in walk(part(node, "condition")))
        then = part(node, "consequence")
        kinds = [each.type for each in (parts(then) if then.type == "block" else [then])]
        only_throws = kinds == ["throw_statement"] and not node.child_by_field_name("alternative")
        if only_throws and any(self.scope.find(name) is _OF_THE_DATA for name in names):
            self.symbols.note(node, "this check of the arrays is left out of the port")
            return []
        return super()._do_if_statement(node)

    def message(self, pieces: list[Value]) -> str:
        if len(pieces) == 1 or any(re.search("['\"]", p.code) for p in pieces if not p.is_literal):
            return super().message(pieces)
        texts: list[ast.expr] = [
            ast.Constant(piece.known)
            if piece.is_literal and piece.type == STRING
            else ast.FormattedValue(piece.node, -1)
            for piece in pieces
        ]
        return ast.unparse(ast.JoinedStr(texts))


def _require_as_given(arrays: list[Node]) -> None:
    """The port is run on the caller's arrays, and not on something like `x.neg()`."""
    for node in (node for array in arrays for node in walk(array)):
        if node.type == "method_invocation" and name_of(node) not in ("x", "y", "dup"):
            raise Refusal("the constructor changes its arrays. Have the caller do that", node)


def _uncast(node: Node) -> Node:
    is_cast = node.type == "cast_expression" and text(part(node, "type")) == "double"
    return part(node, "value") if is_cast else node


def attributes_read(statement: Statement) -> set[str]:
    is_store = isinstance(statement, Line) and statement.target and statement.value
    code = statement.value.code if is_store else "\n".join(render([statement], ""))  # type: ignore[union-attr]
    return set(re.findall(r"self\.\w+\(?|super\(|\breturn\b", code))


def _without_dead_stores(block: Block) -> Block:
    """Drop a constant that is stored in a field and replaced before anything can read it."""
    kept: Block = []
    replaced: set[str] = set()
    for each in reversed(block):
        if isinstance(each, Line) and each.value and (each.target or "").startswith("self."):
            if each.target in replaced and each.value.known is not None:
                continue
            replaced.add(str(each.target))
        kept.append(each)
        read = set() if isinstance(each, Comment) else attributes_read(each)
        replaced -= read
        if any(name.endswith("(") or name == "return" for name in read):
            replaced = set()
    return kept[::-1]


def _with_comments(block: Block, comments: dict[str, list[str]]) -> Block:
    """Put each field's comments above its first assignment."""
    result: Block = []
    for each in block:
        if isinstance(each, Line) and (lines := comments.pop(each.target or "", None)):
            result.append(Comment(lines))
        result.append(each)
    return [*(Comment(lines) for lines in comments.values() if lines), *result]


def field_comments(field: Field) -> list[str]:
    declaration = field.declarator.parent
    if declaration is None or part(declaration, "declarator") != field.declarator:
        return []
    return lines_of(comments_before(declaration) + comment_after(declaration))
