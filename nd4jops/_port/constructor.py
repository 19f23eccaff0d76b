"""Java's constructors as one `__init__`.

The constructor with the most arguments gives the body, and the others give the defaults.
"""

import ast
import re
from dataclasses import dataclass, replace

from tree_sitter import Node

from nd4jops._nd4j.versions import FOR_JAVA_OPS
from nd4jops._ops.conditions import DEFAULT_EPS
from nd4jops._port import conditions
from nd4jops._port.blocks import Block, Comment, Line, Statement, assignment, code_of, flat, render
from nd4jops._port.declarations import (
    INHERITED_FIELDS,
    Field,
    Method,
    Variable,
    most_specific,
)
from nd4jops._port.javatypes import (
    BOOLEAN,
    CONDITION,
    DOUBLE,
    FLOAT,
    INDARRAY,
    INFERRED,
    INT,
    LONG,
    NULL,
    STRING,
    Type,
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
from nd4jops._port.values import Value, build, convert, literal, named, tuple_of

_BINDERS = ("init", "setX", "setY", "setZ", "setN", "setExtraArgs")
# Each is written out whole to be compared with the fullest.
_MOST_COMPARED = 32
_OF_THE_DATA = Refusal(
    "the constructor computes with its arrays, but a ported op is made without them. "
    "Pass the number in as an argument"
)


@dataclass(frozen=True)
class Keyword:
    """A keyword argument of `__init__`."""

    name: str
    type: Type
    default: Value | None = None

    @property
    def code(self) -> str:
        annotation = f"{self.type.annotation} | str" if self.type.is_enum else self.type.annotation
        default = f" = {_without_calls(self.default).code}" if self.default else ""
        return f"{self.name}: {annotation}{default}"


@dataclass(frozen=True)
class Initializer:
    origin: Method
    keywords: list[Keyword]
    body: Block
    calls: dict[Method, Node]
    reduction: Reduction

    def without(self, unread: set[str]) -> "Initializer":
        """Without its stores to some attributes, unless it reads them itself."""
        unread = unread.difference(*map(_attributes_read, code_of(self.body)))
        body = [
            each for each in self.body if not (isinstance(each, Line) and each.target in unread)
        ]
        return replace(self, body=body)

    def statements(self, template: str | None) -> tuple[Block, bool]:
        """Its body, and whether that tells a search what to test.

        If it does, `template` takes the place of that, with the condition and the tolerance in it.
        """
        told = [each for each in flat(self.body, True) if isinstance(each, ExtraArgs)]
        is_certain = told and template and any(each is told[-1] for each in self.body)
        search = told[-1].search(_stores(self.body)) if is_certain else None
        arguments = [each.code for each in search or () if each.known != DEFAULT_EPS]
        line = Line(str(template).format(", ".join(arguments)))
        body = [line if search and each is told[-1] else each for each in self.body]
        return [each for each in body if not isinstance(each, ExtraArgs)], search is not None


def fold_constructors(symbols: Symbols) -> Initializer:
    own = symbols.op.constructors[0]
    own = [each for each in own if "private" not in each.modifiers] or own
    if not own:
        reason = "every constructor takes a SameDiff. Add one that takes an INDArray"
        raise Refusal(reason, symbols.op.classes[0])
    settings = _Construction(symbols).settings
    fullest = max(own, key=lambda c: (len(settings(c)), INDARRAY in c.types, not _delegates(c)))
    main = _Construction(symbols)
    keywords = [main.keyword(setting, fullest) for setting in settings(fullest)]
    body = main.build(fullest, [_received(keyword, symbols) for keyword in keywords])
    others = sorted((c for c in own if c is not fullest), key=lambda c: -len(settings(c)))
    reduction, unported = main.reduction, []
    for number, other in enumerate(others):
        merged = number < _MOST_COMPARED and _absorb(symbols, fullest, keywords, reduction, other)
        if merged:
            reduction = merged
        else:
            unported.append(other)
    for other in unported:
        _leave_out(symbols, fullest, keywords, other)
    return Initializer(fullest, keywords, body, main.calls, reduction)


def _leave_out(symbols: Symbols, fullest: Method, keywords: list[Keyword], other: Method) -> None:
    """A call written for `other` must then be an error, and not run `fullest` in its place."""
    reason = f"it is not known to be {fullest.signature} with default values"
    # Python has no overloads for the kinds of number.
    settings = map(_Construction(symbols).settings, (fullest, other))
    wanted, given = ([(s.name, s.type.is_number or s.type) for s in each] for each in settings)
    needed = {each for each, keyword in zip(wanted, keywords, strict=True) if not keyword.default}
    if needed <= set(given) <= set(wanted):
        raise Refusal(
            f"the constructor {other.signature} would be called in the same way as another, but "
            f"{reason}. Remove one of the two, or give one a further argument",
            other.node or symbols.op.classes[0],
        )
    symbols.note(other.node, f"the constructor {other.signature} is not ported, since {reason}")


def _received(keyword: Keyword, symbols: Symbols) -> Value:
    """A keyword's value, as Java would hold it."""
    value, type_ = named(keyword.name, keyword.type), keyword.type
    if type_ == CONDITION:
        return conditions.as_in_java(value, symbols)
    if type_.is_enum:
        return build(f"{type_}[{keyword.name}] if isinstance(a, str) else a", type_, value)
    if type_.name == "array":
        element = type_.elements[0]
        cast = "jm.float32" if element == FLOAT else element.annotation
        return build(f"tuple(map({cast}, a))", type_, value)
    return build("jm.float32(a)", type_, value) if type_ == FLOAT else value


def _absorb(
    symbols: Symbols, fullest: Method, keywords: list[Keyword], reduction: Reduction, other: Method
) -> Reduction | None:
    """Give `keywords` and `reduction` the defaults that `other` implies, if that reproduces it."""
    trial = _Construction(symbols)
    wanted, given = trial.settings(fullest), trial.settings(other)
    types = {setting.name: setting.type for setting in wanted}
    if all(each.name in types and each.type.widens_to(types[each.name]) for each in given):
        places = [list(types).index(setting.name) for setting in given]
    elif [setting.type for setting in given] == [s.type for s in wanted[: len(given)]]:
        places = list(range(len(given)))
    else:
        return None
    inputs = [named(keyword.name, keyword.type) for keyword in keywords]
    arguments = [named(keywords[p].name, each.type) for p, each in zip(places, given, strict=True)]
    try:
        effects = trial.build(other, arguments)
    except Refusal:
        return None
    full = _Construction(symbols)
    stored_in = {
        value.code: target for target, value in _stores(full.build(fullest, inputs)).items()
    }
    # A constructor with no settings that leaves fields at zero is there for frameworks.
    stores = {t: v for t, v in _stores(effects).items() if given or not trial.is_zero(v)}
    for place, argument in zip(places, arguments, strict=True):
        inputs[place] = convert(argument, keywords[place].type)
    defaults = {}
    for place, keyword in enumerate(keywords):
        if place not in places:
            passed = trial.passed.get((fullest, wanted[place].name))
            value = keyword.default or passed or stores.get(stored_in.get(keyword.name, ""))
            if value is None or value.known is None:
                return reduction if not given and value is None else None
            defaults[place] = inputs[place] = convert(value, keyword.type)
    again = _Construction(symbols)
    if _summary(again.build(fullest, inputs)) != _summary(effects):
        is_idle = not given and not stores and len(_stores(effects)) == len(code_of(effects))
        return reduction if is_idle else None
    # With the defaults in place of the keywords, the two may be seen to fix the same.
    is_same = trial.reduction == again.reduction and reduction == full.reduction
    if INDARRAY in other.types and not is_same:
        if not (merged := reduction.shared_with(trial.reduction, len(given) == len(wanted))):
            return None
        reduction = merged
    for place, value in defaults.items():
        keywords[place] = replace(keywords[place], default=value)
    return reduction


def _without_calls(value: Value) -> Value:
    """A default as it can be written in a signature. `__init__` rounds a float itself."""
    if isinstance(value.node, ast.Call) and value.code.startswith("jm.float32("):
        value = replace(value, node=value.node.args[0])
    if value.type == CONDITION:
        return named(re.sub(r"\b(inf|nan)\b", r"math.\1", repr(value.known)), CONDITION)
    has_call = any(isinstance(node, ast.Call) for node in ast.walk(value.node))
    return literal(value.known, value.type) if has_call else value


def _stores(block: Block) -> dict[str, Value]:
    lines = (each for each in block if isinstance(each, Line))
    return {line.target: line.value for line in lines if line.target and line.value}


def _summary(block: Block) -> tuple[dict[str, str], list[str]]:
    """What a constructor does, apart from the order of its assignments."""
    stores = _stores(block)
    rest = [s for s in code_of(block) if not (isinstance(s, Line) and s.target)]
    return (
        {
            t: value.code if value.known is None else repr(value.known)
            for t, value in stores.items()
        },
        [code for code in render(rest, "") if not code.lstrip().startswith("#")],
    )


def _invocation(constructor: Method) -> Node | None:
    """Its `this(...)` or `super(...)`."""
    first = parts(constructor.body)[:1]
    return next((each for each in first if each.type == "explicit_constructor_invocation"), None)


def _delegates(constructor: Method) -> bool:
    first = _invocation(constructor)
    return first is not None and part(first, "constructor").type == "this"


class _Construction(Statements):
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
        goes_to_nd4j = constructor.depth == len(self.op.classes) - 1 and not _delegates(constructor)
        if first and goes_to_nd4j and parameter.name in map(text, parts(part(first, "arguments"))):
            return True
        return parameter == Variable("n", LONG) and "n" not in self.op.fields

    def keyword(self, setting: Variable, constructor: Method) -> Keyword:
        if setting.type.annotation is None:
            raise Refusal(
                f"the constructor takes {setting.name}, whose type is {setting.type}. "
                "Pass numbers, booleans, strings, enums or conditions",
                constructor.node or self.op.classes[0],
            )
        return Keyword(self.scope.names.claim(setting.name), setting.type)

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
            if _delegates(constructor):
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


def _attributes_read(statement: Statement) -> set[str]:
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
        read = set() if isinstance(each, Comment) else _attributes_read(each)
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
