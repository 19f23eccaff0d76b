"""Java expressions as Python expressions."""

import functools
from collections.abc import Callable
from dataclasses import replace

from tree_sitter import Node

from nd4jops._port import library, operators, protocol
from nd4jops._port.blocks import Block, If, assignment
from nd4jops._port.declarations import BASE, INHERITED_FIELDS, Field, Method, name_of
from nd4jops._port.javatypes import BOOLEAN, COMPLEX, FLOAT, INFERRED, INT, Type, array_of
from nd4jops._port.literals import read_literal
from nd4jops._port.source import (
    Refusal,
    assigned_names,
    assignments,
    bare,
    part,
    parts,
    quote,
    text,
)
from nd4jops._port.symbols import Scope, Symbols, limit_name
from nd4jops._port.values import Value, build, call, convert, literal, named, tuple_of

_UNSUPPORTED = {
    "lambda_expression": "a lambda",
    "method_reference": "a method reference",
    "instanceof_expression": "instanceof",
    "this": "`this` as a value",
}


class Expressions:
    """Translates the expressions of one function, and records what they call and change."""

    def __init__(self, symbols: Symbols, depth: int = 0) -> None:
        self.symbols, self.op = symbols, symbols.op
        self.scope = Scope(symbols)
        # That of the class whose code this is, which decides what `super` means.
        self.depth = depth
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
        if assigned_names(node):
            raise Refusal("this assigns to a variable. Do that in a statement of its own", node)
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

    def field_of(self, node: Node) -> Field | None:
        """The field of the op that a name such as `limit` or `this.limit` stands for."""
        name = self.member_name(node)
        return None if name is None else self.op.fields.get(name)

    def member_name(self, node: Node) -> str | None:
        if node.type == "identifier":
            return text(node) if self.scope.find(text(node)) is None else None
        if node.type == "field_access" and self._is_own(part(node, "object")):
            return text(part(node, "field"))
        return None

    def _is_own(self, owner: Node) -> bool:
        own = [name_of(declaration) for declaration in self.op.classes]
        return owner.type in ("this", "super") or self._class_name(owner) in own

    def _class_name(self, node: Node) -> str | None:
        """The last word of a dotted name that does not start with a variable."""
        first = node
        while first.type == "field_access":
            first = part(first, "object")
        name = text(first)
        if first.type != "identifier" or self.scope.find(name) or name in self.op.fields:
            return None
        last = text(node.child_by_field_name("field") or node)
        is_constant = first != node and (last.isupper() or last in self.op.fields or last == "NaN")
        return None if name in INHERITED_FIELDS or is_constant else last

    def read(self, field: Field) -> Value:
        if field.type.annotation is None:
            raise Refusal(
                f"cannot translate {field.name}, whose type is {field.type}. "
                "Compute with numbers, booleans, pairs and complex numbers"
            )
        if not field.is_static:
            self.reads.add(field)
            return named(f"self.{self.symbols.names[field]}", field.type)
        constant = self.symbols.constants.get(field)
        if not isinstance(constant, Value):
            raise constant or Refusal(f"{field.name} is used before its declaration. Move it up")
        return named(self.symbols.names[field], field.type, constant.known)

    def _on_identifier(self, node: Node) -> Value:
        name = text(node)
        if isinstance(local := self.scope.find(name), Refusal):
            raise Refusal(str(local))
        if local is not None:
            return self._as_of(node, local)
        if name not in self.op.fields:
            for owner in self.symbols.imported_from(name):
                if value := self._foreign_constant(owner, name):
                    return value
        return self._member(name)

    def _member(self, name: str) -> Value:
        if name in self.op.fields:
            return self.read(self.op.fields[name])
        if name in INHERITED_FIELDS:
            raise Refusal(f"reads the op's `{name}`, but a rule sees only its arguments and fields")
        raise Refusal(f"`{name}` is not declared in this class. Copy its value in")

    def _on_field_access(self, node: Node) -> Value:
        owner, name = part(node, "object"), text(part(node, "field"))
        if self._is_own(owner):
            return self._member(name)
        if class_name := self._class_name(owner):
            value = self._foreign_constant(class_name, name)
        else:
            array = self.value(owner)
            value = build("len(a)", INT, array) if array.type.name == "array" else None
            value = value and replace(value, range=(0, INT.bounds[1] - 8))
        if value is None:
            raise Refusal(f"{quote(node)} belongs to another library. Copy its value in")
        return value

    def _foreign_constant(self, owner: str, name: str) -> Value | None:
        if limit := library.LIMITS.get((owner, name)):
            self.symbols.limits[limit_name(owner, name)] = limit
            return named(limit_name(owner, name), limit.type, limit.known)
        return self.symbols.members.get(owner, {}).get(name) or library.constant(owner, name)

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
        is_known = type_.name == "Pair" or type_ == COMPLEX or type_.boxed
        is_known &= parts(node)[-1].type != "class_body"
        if is_known and (value := library.construct(type_, self.arguments(node))):
            return value
        raise Refusal(f"cannot translate {quote(node)}. Only pairs and complex numbers can be made")

    def _on_switch_expression(self, node: Node) -> Value:
        subject = self.value(part(node, "condition"))
        tests, results = [], []
        for rule in parts(part(node, "body")):
            if rule.type != "switch_rule" or parts(rule)[-1].type != "expression_statement":
                raise Refusal("cannot translate this case. Write `case A -> value;`", rule)
            tests.append(self.matches(subject, parts(rule)[:1]))
            results.append(self.value(parts(parts(rule)[-1])[0]))
        if not results or assigned_names(node):
            raise Refusal("cannot translate this switch. Write it as a statement")
        type_ = operators.common_type(results)
        if type_ == FLOAT and any(result.type != FLOAT for result in results):
            # Whether Java rounds the integer cases to float depends on where the value goes.
            raise Refusal("this switch mixes float and integer cases. Cast them to one type", node)
        cases = sorted(zip(tests, results, strict=True), key=lambda case: case[0] is None)
        return functools.reduce(
            lambda rest, case: operators.conditional(case[0] or subject, case[1], rest),
            reversed(cases[:-1]),
            convert(cases[-1][1], type_),
        )

    def matches(self, subject: Value, labels: list[Node]) -> Value | None:
        """The test for a group of `case` labels; None if `default` is among them."""
        if not all(map(parts, labels)):
            return None
        members = self.symbols.members.get(subject.type.name, {})
        cases = [members.get(text(n)) or self.value(n) for label in labels for n in parts(label)]
        if len(cases) == 1:
            return build("a == b", BOOLEAN, subject, cases[0])
        return build("a in b", BOOLEAN, subject, tuple_of(array_of(subject.type), cases))

    # Calls

    def _on_method_invocation(self, node: Node) -> Value:
        owner, name = node.child_by_field_name("object"), name_of(node)
        value: Value | None
        if owner is None or self._is_own(owner):
            qualifier = "this" if owner is None else self._class_name(owner) or owner.type
            value = self._own_call(node, name, self.arguments(node), qualifier)
        elif class_name := self._class_name(owner):
            # The refusal should name an unknown class, and not whatever is passed to it.
            arguments = self.arguments(node) if class_name in library.CLASSES else []
            value = library.static_call(class_name, name, arguments)
        else:
            value = library.method_call(self.value(owner), name, self.arguments(node))
        if value is None:
            called = f"{quote(owner)[:-1]}.{name}`" if owner else f"`{name}`"
            raise Refusal(
                f"calls {called}, which is outside this class and the arithmetic that can be "
                "translated. Remove the call, or write it as a method of the op"
            )
        return value

    def _own_call(self, node: Node, name: str, values: list[Value], owner: str) -> Value | None:
        method = self.symbols.called(name, [value.type for value in values], self.depth, owner)
        if method is None:
            if not values and (field := self.symbols.accessed_field(name, ("get", "is"))):
                return self.read(field)
            owners = self.symbols.imported_from(name)
            return next(filter(None, (library.static_call(o, name, values) for o in owners)), None)
        values = list(map(convert, values, method.types))
        if method.node is None:
            return self._inherited_call(node, method, values, owner == "super")
        if not values and (field := self.symbols.plain_accessor(method)):
            return self.read(field)
        self.calls.setdefault(method, node)
        receiver = "" if method.is_static else "self."
        return call(receiver + self.symbols.names[method], method.returns, values)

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
