"""Java expressions as Python expressions."""

import ast
from collections.abc import Callable
from dataclasses import replace

from tree_sitter import Node

from nd4jops._port import conditions, library, operators, protocol
from nd4jops._port.blocks import LONGEST_CHAIN, Block, If, assignment
from nd4jops._port.declarations import (
    BASE,
    INHERITED_FIELDS,
    Field,
    Method,
    dotted,
    last_word,
    modifiers_of,
)
from nd4jops._port.javatypes import (
    BOOLEAN,
    COMPLEX,
    CONDITION,
    FLOAT,
    INFERRED,
    INT,
    Type,
    array_of,
)
from nd4jops._port.literals import read_literal
from nd4jops._port.project import JavaFile
from nd4jops._port.source import (
    Refusal,
    assigned_names,
    assignments,
    bare,
    name_of,
    part,
    parts,
    quote,
    refuse_assignments,
    text,
)
from nd4jops._port.symbols import Scope, Symbols, limit_name
from nd4jops._port.values import Value, build, call, convert, literal, named, tuple_of

_WAY_OUT = "Pass the folder of its sources as sourcepath, or "
_UNSUPPORTED = {
    "lambda_expression": "a lambda",
    "method_reference": "a method reference",
    "instanceof_expression": "instanceof",
    "this": "`this` as a value",
}


class Expressions:
    """Translates the expressions of one function, and records what they call and change."""

    def __init__(self, symbols: Symbols, depth: int = 0, holder: Node | None = None) -> None:
        self.symbols, self.op = symbols, symbols.op
        self.scope = Scope(symbols, [self.op.project.file_of(holder)] if holder else self.op.files)
        # That of the class whose code this is, which decides what `super` means.
        self.depth = depth
        # The class, if it is neither the op's nor one of its parents.
        self.holder = holder
        # Where a condition is used that compiled code could not follow to a field.
        self.loose_condition: Node | None = None
        self.calls: dict[Method, Node] = {}
        self.reads: set[Field] = set()
        self.writes: dict[Field, Node] = {}
        # An assignment inside an expression becomes a statement before it. (Python has `:=`, but
        # nothing like `i++`, and Numba cannot compile `(i := f(i))`.)
        self._hoisted: Block = []
        # For the expression in hand, where the last assignment to each variable starts.
        self._assigned_at: dict[str, int] | None = None

    def value(self, node: Node) -> Value:
        node, is_outermost = bare(node), self._assigned_at is None
        if is_outermost:
            self._assigned_at = {text(target): target.start_byte for target in assignments(node)}
        try:
            if node.type.endswith("_literal") or node.type in ("true", "false"):
                return read_literal(node)
            translate: Callable[[Node], Value] | None = getattr(self, f"_on_{node.type}", None)
            if translate is None:
                raise Refusal(f"cannot translate {_UNSUPPORTED.get(node.type) or quote(node)}")
            return translate(node)
        except Refusal as refusal:
            raise refusal.at(node) from None
        finally:
            if is_outermost:
                self._assigned_at = None

    def value_alone(self, node: Node) -> Value:
        """An expression in a place where no statement can go before it."""
        refuse_assignments(node)
        return self.value(node)

    def hoisted(self) -> Block:
        """The statements that must run before the values that were translated since last time."""
        block, self._hoisted = self._hoisted, []
        return block

    def value_as(self, node: Node, type_: Type) -> Value:
        if node.type == "array_initializer":
            if type_.annotation is None or type_.name != "array":
                raise Refusal(f"cannot translate an array of type {type_}", node)
            items = [convert(self.value_alone(item), type_.elements[0]) for item in parts(node)]
            return tuple_of(type_, items)
        value = self.value(node)
        return value if type_ == INFERRED else convert(value, type_)

    def test(self, node: Node) -> Value:
        return self.value_as(node, BOOLEAN)

    def arguments(self, node: Node) -> list[Value]:
        return [self.value(argument) for argument in parts(part(node, "arguments"))]

    # Variables

    @property
    def _home(self) -> Node:
        return self.holder or self.op.classes[self.depth]

    @property
    def _file(self) -> JavaFile:
        return self.op.project.file_of(self._home)

    def field_of(self, node: Node) -> Field | None:
        """The field that a name such as `limit`, `this.limit` or `Limits.TOP` stands for."""
        if node.type == "identifier":
            return None if self.scope.find(text(node)) else self._field_named(text(node))
        if node.type != "field_access":
            return None
        owner, name = part(node, "object"), text(part(node, "field"))
        if owner.type in ("this", "super"):
            return self._field_named(name, owner.type == "super")
        class_name = self._class_name(owner)
        return self._static_field(class_name, name) if class_name else None

    def _field_named(self, name: str, is_super: bool = False) -> Field | None:
        own = None if self.holder else self.op.field_named(name, self.depth + is_super)
        if own is not None and (not own.is_static or is_super):
            return own
        return self.symbols.holders.field(name, self._home, False) or own

    def _static_field(self, class_name: str, name: str) -> Field | None:
        holder = self._users_class(class_name)
        return self.symbols.holders.field(name, holder, True) if holder else None

    def _users_class(self, class_name: str) -> Node | None:
        is_pair = last_word(class_name) in library.PAIR_CLASSES  # Every team's is much the same.
        return None if is_pair else self.op.declaration(class_name, self._file)

    def member_name(self, node: Node) -> str | None:
        if node.type == "identifier":
            return text(node) if self.scope.find(text(node)) is None else None
        if node.type == "field_access" and part(node, "object").type in ("this", "super"):
            return text(part(node, "field"))
        return None

    def _class_name(self, node: Node) -> str | None:
        """A dotted name that neither starts with a variable nor ends with a constant."""
        first = node
        while first.type == "field_access":
            first = part(first, "object")
        if first.type != "identifier" or self.scope.find(text(first)) or self.field_of(first):
            return None
        name = dotted(node)
        outer, _, last = name.rpartition(".")
        if outer and not self._users_class(name):
            return (
                None if last.isupper() or last == "NaN" or self._static_field(outer, last) else name
            )
        return None if text(first) in INHERITED_FIELDS else name

    def _imported_from(self, name: str) -> list[str]:
        """The classes whose static member `name` may be used without naming them."""
        imports = self._file.source.static_imports
        return [*imports.get(name, ()), *imports.get("*", ())]

    def read(self, field: Field) -> Value:
        if field.type.annotation is None:
            raise Refusal(
                f"cannot translate {field.name}, whose type is {field.type}. "
                "Compute with numbers, booleans, pairs and complex numbers"
            )
        if not field.is_static:
            self.reads.add(field)
            return named(f"self.{self.symbols.names[field]}", field.type)
        constant = self.symbols.constant(field)
        if isinstance(constant, Refusal):
            raise constant.with_traceback(None)
        return named(self.symbols.name(field), field.type, constant.known)

    def _on_identifier(self, node: Node) -> Value:
        name = text(node)
        if isinstance(local := self.scope.find(name), Refusal):
            raise Refusal(str(local))
        if local is not None:
            return self._as_of(node, local)
        if field := self.field_of(node):
            return self.read(field)
        for owner in self._imported_from(name):
            if value := self._foreign_constant(owner, name):
                return value
        raise _unknown(name)

    def _on_field_access(self, node: Node) -> Value:
        owner, name = part(node, "object"), text(part(node, "field"))
        if field := self.field_of(node):
            return self.read(field)
        if self.member_name(node):
            raise _unknown(name)
        if class_name := self._class_name(owner):
            value = self._foreign_constant(class_name, name)
        else:
            array = self.value(owner)
            if array.type.is_enum:
                raise _member_of_an_enum(quote(node))
            value = build("len(a)", INT, array) if array.type.name == "array" else None
            value = value and replace(value, range=(0, INT.bounds[1] - 8))
        if value is None:
            raise Refusal(f"{quote(node)} belongs to another library. {_WAY_OUT}copy its value in")
        return value

    def _foreign_constant(self, class_name: str, name: str) -> Value | None:
        owner = last_word(class_name)
        if self.op.is_enum(self._users_class(class_name)):
            return self.symbols.members(owner).get(name)
        if limit := library.LIMITS.get((owner, name)):
            self.symbols.limits[limit_name(owner, name)] = limit
            return named(limit_name(owner, name), limit.type, limit.known)
        return library.constant(owner, name)

    # Assignments

    def place(self, node: Node) -> Value:
        """The variable or field on the left of an assignment."""
        node = bare(node)
        if field := self.field_of(node):
            return self.write(field, node)
        if name := self.member_name(node):
            raise Refusal(f"changes the op's `{name}`, which is not state that a port has", node)
        if node.type != "identifier":
            raise Refusal(f"changes {quote(node)}. Only variables and fields can change", node)
        variable = self.scope.find(text(node))
        return variable if isinstance(variable, Value) else self.value(node)

    def write(self, field: Field, node: Node) -> Value:
        if field.is_static:
            raise Refusal(f"changes the static field {field.name}. Make it a constant", node)
        self.writes.setdefault(field, node)
        return self.read(field)

    def change(self, node: Node) -> tuple[Value, Value]:
        """What an assignment, `++` or `--` changes, and to what."""
        place = self.place(parts(node)[0])
        if node.type == "update_expression":
            symbol = "+" if any(child.type == "++" for child in node.children) else "-"
            return place, convert(operators.binary(symbol, place, literal(1, INT)), place.type)
        symbol, source = text(part(node, "operator"))[:-1], part(node, "right")
        if not symbol:
            return place, self.value_as(source, place.type)
        left = self._copy(place) if text(bare(parts(node)[0])) in assigned_names(source) else place
        return place, convert(operators.binary(symbol, left, self.value(source)), place.type)

    def _on_assignment_expression(self, node: Node) -> Value:
        if self.field_of(target := bare(parts(node)[0])):
            raise Refusal("changes a field inside an expression. Do that in a statement of its own")
        place, value = self.change(node)
        is_postfix = node.type == "update_expression" and node.children[0].is_named
        before = self._copy(place) if is_postfix else None
        self._hoisted.append(assignment(place.code, value))
        return before or self._as_of(target, place, node.end_byte)

    _on_update_expression = _on_assignment_expression

    def _as_of(self, name: Node, variable: Value, moment: int | None = None) -> Value:
        """A variable as it is at this point of the expression, whatever happens to it later."""
        changes_at = (self._assigned_at or {}).get(text(name), -1)
        return self._copy(variable) if changes_at >= (moment or name.end_byte) else variable

    def _copy(self, variable: Value) -> Value:
        name = self.scope.names.claim(f"old_{variable.code}")
        self._hoisted.append(assignment(name, variable))
        return named(name, variable.type)

    def _if_reached(self, node: Node) -> tuple[Block, Value]:
        """An operand that Java may skip, and what must run only if it does not."""
        earlier, value = self.hoisted(), self.value(node)
        own, self._hoisted = self._hoisted, earlier
        return own, value

    # Operators

    def _on_unary_expression(self, node: Node) -> Value:
        symbol, operand = text(part(node, "operator")), self.value(part(node, "operand"))
        return operators.unary(symbol, operand)

    def _on_binary_expression(self, node: Node) -> Value:
        symbol, left = text(part(node, "operator")), self.value(part(node, "left"))
        if symbol not in ("&&", "||"):
            return operators.binary(symbol, left, self.value(part(node, "right")))
        needs, right = self._if_reached(part(node, "right"))
        if not needs:
            return operators.binary(symbol, left, right)
        holds = named(self.scope.names.claim("holds"), BOOLEAN)
        undecided = holds if symbol == "&&" else operators.negation(holds)
        decide = If(undecided, [*needs, assignment(holds.code, right)], [])
        self._hoisted += [assignment(holds.code, left), decide]
        return holds

    def _on_ternary_expression(self, node: Node) -> Value:
        test = self.test(part(node, "condition"))
        sides = [self._if_reached(part(node, side)) for side in ("consequence", "alternative")]
        result = operators.conditional(test, *(value for _, value in sides))
        if not any(needs for needs, _ in sides):
            return result
        name = self.scope.names.claim("chosen")
        branches = ([*needs, assignment(name, convert(v, result.type))] for needs, v in sides)
        self._hoisted.append(If(test, *branches))
        return named(name, result.type)

    def _on_cast_expression(self, node: Node) -> Value:
        return convert(self.value(part(node, "value")), self.op.read_type(part(node, "type")))

    def _on_array_access(self, node: Node) -> Value:
        array, index = self.value(part(node, "array")), self.value_as(part(node, "index"), INT)
        if array.type.name != "array":
            raise Refusal(f"cannot index a value of type {array.type}")
        # Python would count a negative index from the end. Unsigned, it fails as in Java.
        template = "a[b]" if index.bounds[0] >= 0 else "a[b % 2**32]"
        return build(template, array.type.elements[0], array, index)

    def _on_array_creation_expression(self, node: Node) -> Value:
        if (items := node.child_by_field_name("value")) is None:
            raise Refusal("cannot translate an array that is filled later. List its elements")
        return self.value_as(items, array_of(self.op.read_type(part(node, "type"))))

    def _on_object_creation_expression(self, node: Node) -> Value:
        type_ = self.op.read_type(part(node, "type"))
        if type_.name in conditions.CLASSES and parts(node)[-1].type != "class_body":
            self.loose_condition = node
            if value := conditions.construct(type_.name, self.arguments(node), self.symbols):
                return value
        is_known = type_.name == "Pair" or type_ == COMPLEX or type_.boxed
        is_known &= parts(node)[-1].type != "class_body"
        if is_known and (value := library.construct(type_, self.arguments(node))):
            return value
        raise Refusal(
            f"cannot translate {quote(node)}. Only pairs, complex numbers and conditions can be"
            " made"
        )

    def _on_switch_expression(self, node: Node) -> Value:
        subject = self.value(part(node, "condition"))
        labels, results = [], []
        for rule in parts(part(node, "body")):
            if rule.type != "switch_rule" or parts(rule)[-1].type != "expression_statement":
                raise Refusal("cannot translate this case. Write `case A -> value;`", rule)
            labels.append(parts(rule)[0])
            results.append(self.value(parts(parts(rule)[-1])[0]))
        if not results or assigned_names(node):
            raise Refusal("cannot translate this switch. Write it as a statement")
        type_ = operators.common_type(results)
        if type_ == FLOAT and any(result.type != FLOAT for result in results):
            # Whether Java rounds the integer cases to float depends on where the value goes.
            raise Refusal("this switch mixes float and integer cases. Cast them to one type", node)
        cases = sorted(zip(labels, results, strict=True), key=lambda case: not parts(case[0]))

        def chain(choices: list[tuple[list[Node], Value]]) -> Value:
            if len(choices) > LONGEST_CHAIN:
                starts = range(0, len(choices), LONGEST_CHAIN)
                groups = [choices[start : start + LONGEST_CHAIN] for start in starts]
                return chain([([n for each, _ in g for n in each], chain(g)) for g in groups])
            value = convert(choices[-1][1], type_)
            for own, result in reversed(choices[:-1]):
                value = operators.conditional(self.matches(subject, own) or subject, result, value)
            return value

        return chain([([label], result) for label, result in cases])

    def matches(self, subject: Value, labels: list[Node]) -> Value | None:
        """The test for a group of `case` labels; None if `default` is among them."""
        if not all(map(parts, labels)):
            return None
        members = self.symbols.members(subject.type.name)
        cases = [members.get(text(n)) or self.value(n) for label in labels for n in parts(label)]
        if len(cases) == 1:
            return build("a == b", BOOLEAN, subject, cases[0])
        return build("a in b", BOOLEAN, subject, tuple_of(array_of(subject.type), cases))

    # Calls

    def _on_method_invocation(self, node: Node) -> Value:
        owner, name = node.child_by_field_name("object"), name_of(node)
        value: Value | None
        class_name = self._class_name(owner) if owner else None
        if owner is None or owner.type in ("this", "super"):
            value = self._own_call(
                node, name, self.arguments(node), owner.type if owner else "this"
            )
        elif class_name is not None:
            value = self._static_call(node, class_name, name)
        else:
            receiver = self.value(owner)
            value = self._call_on(receiver, node)
            if value is None and receiver.type.is_enum:
                raise _member_of_an_enum(quote(node))
        if value is None:
            called = f"{quote(owner)[:-1]}.{name}`" if owner else f"`{name}`"
            if owner is None or class_name is None or self._users_class(class_name):
                self._refuse_own_method(name, called)
            way_out = f"{_WAY_OUT}write" if class_name else "Remove the call, or write"
            raise Refusal(
                f"calls {called}, which is outside your sources and the arithmetic that can be "
                f"translated. {way_out} it as a method of the op"
            )
        return value

    def _refuse_own_method(self, name: str, called: str) -> None:
        """Say why, if the user has such a method and it is of a kind that is never looked at."""
        for method in (m for file in self.op.project.files for m in file.methods.get(name, ())):
            if "default" in modifiers_of(method):
                raise Refusal(f"calls {called}, a default method. Copy it into the op's class")
            if any(one.type == "spread_parameter" for one in parts(part(method, "parameters"))):
                raise Refusal(
                    f"calls {called} with a variable number of arguments. Pass them as an array"
                )

    def _call_on(self, receiver: Value, node: Node) -> Value | None:
        if receiver.type != CONDITION:
            return library.method_call(receiver, name_of(node), self.arguments(node))
        is_field = isinstance(receiver.node, ast.Name) and not self.scope.find(
            text(bare(part(node, "object")))
        )
        self.loose_condition = self.loose_condition if is_field else node
        return conditions.method_call(receiver, node, self.arguments(node), self.symbols)

    def _static_call(self, node: Node, class_name: str, name: str) -> Value | None:
        holder, owner = self._users_class(class_name), last_word(class_name)
        # The refusal should name an unknown class, and not whatever is passed to it.
        if holder is None and owner not in (*library.CLASSES, "Conditions"):
            return None
        values = self.arguments(node)
        if holder is None:
            return self._library_call(node, owner, values)
        method = self.symbols.holders.method(name, [value.type for value in values], holder, True)
        return self._call_of(method, node, values) if method else None

    def _library_call(self, node: Node, owner: str, values: list[Value]) -> Value | None:
        if owner == "Conditions":
            return conditions.factory(node, values, self.symbols)
        return library.static_call(owner, name_of(node), values)

    def _own_call(self, node: Node, name: str, values: list[Value], owner: str) -> Value | None:
        types = [value.type for value in values]
        method = None if self.holder else self.symbols.called(name, types, self.depth, owner)
        is_getter = method is None and not self.holder and not values
        if is_getter and (field := self.symbols.accessed_field(name, ("get", "is"))):
            return self.read(field)
        method = method or self.symbols.holders.method(name, types, self._home, False)
        if method is None:
            owners = map(last_word, self._imported_from(name))
            return next(filter(None, (self._library_call(node, o, values) for o in owners)), None)
        if method.node is None:
            values = list(map(convert, values, method.types))
            return self._inherited_call(node, method, values, owner == "super")
        return self._call_of(method, node, values)

    def _call_of(self, method: Method, node: Node, values: list[Value]) -> Value:
        if not values and (field := self.symbols.plain_accessor(method)):
            return self.read(field)
        self.calls.setdefault(method, node)
        receiver = "" if method.is_static else "self."
        values = list(map(convert, values, method.types))
        return call(receiver + self.symbols.name(method), method.returns, values)

    def _inherited_call(
        self, node: Node, method: Method, values: list[Value], is_super: bool
    ) -> Value | None:
        key = protocol.key_of(method)
        if key == protocol.COMBINE_PAIRS:
            halves = [
                build(f"a[{position}]", type_, pair)
                for pair in values
                for position, type_ in enumerate(pair.type.elements)
            ]
            index = self._own_call(node, "update", halves, "this")
            return index and build("a if c == a[1] else b", method.returns, *values, index)
        if method.name == protocol.COMBINE[0]:
            return self._own_call(node, "update", values, "this")
        if method.name == "op" and key in protocol.FOLDED:
            size = "complex(jm.modulus(a))" if method.returns == COMPLEX else "abs(a)"
            return build(size if "IA" in self.op.base else "a", method.returns, values[0])
        if self.op.base == BASE and method.name in ("name", "opNum"):
            return None
        receiver = "super()" if is_super or key in protocol.FOLDED else "self"
        name = self.symbols.interface[protocol.FOLDED.get(key, key)]
        return call(f"{receiver}.{name}", method.returns, values)


def _member_of_an_enum(use: str) -> Refusal:
    return Refusal(
        f"cannot translate {use}, since a port keeps only an enum's constants. Switch on it"
    )


def _unknown(name: str) -> Refusal:
    if name in INHERITED_FIELDS:
        return Refusal(f"reads the op's `{name}`, but a rule sees only its arguments and fields")
    return Refusal(f"`{name}` is not declared in the sources that were found. {_WAY_OUT}copy it in")
