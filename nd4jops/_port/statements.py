"""Java statements as Python statements, with their comments."""

import ast
from collections import deque
from collections.abc import Callable
from dataclasses import replace

from tree_sitter import Node

from nd4jops._port import blocks, operators
from nd4jops._port.blocks import Block, Comment, If, Jump, Line, Target, assignment
from nd4jops._port.expressions import Expressions
from nd4jops._port.javatypes import (
    BOOLEAN,
    INFERRED,
    INT,
    LONG,
    STRING,
    VOID,
    Type,
    with_dimensions,
)
from nd4jops._port.prose import comment_after, lines_of
from nd4jops._port.source import (
    ASSIGNMENTS,
    Refusal,
    assigned_names,
    assignments,
    bare,
    is_comment,
    name_of,
    part,
    parts,
    quote,
    text,
    walk,
)
from nd4jops._port.symbols import Symbols
from nd4jops._port.values import Value, convert, literal, named

_EXCEPTIONS = {
    "IllegalArgumentException": "ValueError",
    "UnsupportedOperationException": "NotImplementedError",
    "ArithmeticException": "ArithmeticError",
}
_SIMPLE = ("expression", "return", "throw", "break", "continue", "assert", "local")
_JUMPS = ("break_statement", "continue_statement", "return_statement")


class Statements(Expressions):
    """Translates the body of one function."""

    def __init__(
        self, symbols: Symbols, depth: int = 0, returns: Type = VOID, holder: Node | None = None
    ) -> None:
        super().__init__(symbols, depth, holder)
        self.returns = returns
        self._comments: deque[Node] = deque()
        self._targets: list[Target] = []
        self._label: str | None = None

    def body(self, node: Node, skip: int = 0) -> Block:
        """A method's body, or an initializer, without its first `skip` statements."""
        self._comments = deque(filter(is_comment, walk(node)))
        return self._sequence(parts(node)[skip:]) + self._comments_before(node.end_byte)

    def _comments_before(self, position: int) -> Block:
        taken = []
        while self._comments and self._comments[0].start_byte < position:
            taken.append(self._comments.popleft())
        return [Comment(lines_of(taken))] if taken else []

    def _sequence(self, nodes: list[Node]) -> Block:
        block: Block = []
        for position, node in enumerate(nodes):
            first = min(node, self._comments[0] if self._comments else node, key=_start)
            if block and first.start_point[0] > nodes[position - 1].end_point[0] + 1:
                block.append(Comment([]))
            block += self._statement(node)
        return block

    def _statement(self, node: Node) -> Block:
        is_simple = node.type.startswith(_SIMPLE)
        block = self._comments_before(node.end_byte if is_simple else node.start_byte)
        translate: Callable[[Node], Block] | None = getattr(self, f"_do_{node.type}", None)
        if translate is None and node.is_named:
            raise Refusal(f"cannot translate {quote(node)}", node)
        try:
            code = translate(node) if translate else []
            code = self.hoisted() + code
        except Refusal as refusal:
            raise refusal.at(node) from None
        if is_simple and code and (after := comment_after(node)):
            self._comments.popleft()
            remark, last = lines_of(after), code[-1]
            if isinstance(last, Line) and len(remark) == 1:
                return [*block, *code[:-1], replace(last, remark=remark[0])]
            block.append(Comment(remark))
        return block + code

    def _do_block(self, node: Node) -> Block:
        with self.scope.block():
            return self._sequence(parts(node)) + self._comments_before(node.end_byte)

    # Simple statements

    def _do_local_variable_declaration(self, node: Node) -> Block:
        block: Block = []
        for declarator in node.children_by_field_name("declarator"):
            type_ = with_dimensions(self.op.read_type(part(node, "type")), declarator)
            initial = declarator.child_by_field_name("value")
            value = None if initial is None else self.value_as(initial, type_)
            type_ = value.type if value and type_ == INFERRED else type_
            name = self.scope.declare(name_of(declarator), type_)
            block += [*self.hoisted(), assignment(name, value)] if value else []
        return block

    def _do_expression_statement(self, node: Node) -> Block:
        return self.effect(parts(node)[0])

    def effect(self, node: Node) -> Block:
        """An expression whose value is not used."""
        if node.type == "switch_expression":
            return self._do_switch_expression(node)
        if node.type not in ASSIGNMENTS:
            block = self._set_by_lombok(node) or [Line(self.value(node).code)]
            return self.hoisted() + block
        target = bare(parts(node)[0])
        if self.member_name(target) == "numProcessed" and not self.field_of(target):
            return []  # Python's base class counts for itself.
        place, value = self.change(node)
        result = value.node
        if isinstance(result, ast.BinOp) and ast.unparse(result.left) == place.code:
            code = ast.unparse(ast.AugAssign(ast.Name(place.code), result.op, result.right))
            return [*self.hoisted(), Line(code)]
        return [*self.hoisted(), assignment(place.code, value)]

    def _set_by_lombok(self, node: Node) -> Block:
        owner = node.child_by_field_name("object")
        if node.type != "method_invocation" or (owner is not None and owner.type != "this"):
            return []
        field = self.symbols.accessed_field(name_of(node), ("set",))
        values = parts(part(node, "arguments"))
        if not field or len(values) != 1 or name_of(node) in self.symbols.namesakes:
            return []
        return [assignment(self.write(field, node).code, self.value_as(values[0], field.type))]

    def _do_return_statement(self, node: Node) -> Block:
        if not parts(node):
            return [Line("return", exits=True)]
        value = self.value_as(parts(node)[0], self.returns)
        is_pair = isinstance(value.node, ast.Tuple) and value.type.name == "Pair"
        return [Line(f"return {value.code[1:-1] if is_pair else value.code}", value, exits=True)]

    def _do_assert_statement(self, node: Node) -> Block:
        # Java skips assertions unless it is started with -ea.
        words = text(node).encode("ascii", "replace").decode().split()
        return [Comment([" ".join(words)])]

    def _do_throw_statement(self, node: Node) -> Block:
        thrown = bare(parts(node)[0])
        if thrown.type != "object_creation_expression":
            raise Refusal("cannot translate this `throw`. Throw a new exception")
        kind = _EXCEPTIONS.get(self.op.read_type(part(thrown, "type")).name, "RuntimeError")
        pieces = [
            p for argument in parts(part(thrown, "arguments")) for p in self._pieces(argument)
        ]
        return [Line(f"raise {kind}{f'({self.message(pieces)})' if pieces else ''}", exits=True)]

    def message(self, pieces: list[Value]) -> str:
        """The arguments of an exception. Compiled code cannot format numbers."""
        return ", ".join(piece.code for piece in pieces)

    def _pieces(self, node: Node) -> list[Value]:
        """The parts of a message that is joined with `+`."""
        node = bare(node)
        if node.type == "binary_expression" and text(part(node, "operator")) == "+":
            pieces = self._pieces(part(node, "left")) + self._pieces(part(node, "right"))
            if any(piece.type == STRING for piece in pieces):
                return pieces
        return [self.value_alone(node)]

    # Branches

    def _do_if_statement(self, node: Node) -> Block:
        test, before = self.test(part(node, "condition")), self.hoisted()
        then, otherwise = self._statement(part(node, "consequence")), []
        if alternative := node.child_by_field_name("alternative"):
            otherwise = self._statement(alternative)
        return [*before, If(test, then, otherwise)]

    def _do_switch_expression(self, node: Node) -> Block:
        subject, before = self.value(part(node, "condition")), self.hoisted()
        # A long switch tests its subject again after a case has run.
        is_steady = text(bare(part(node, "condition"))) not in assigned_names(node)
        if (
            not isinstance(subject.node, ast.Name)
            or not is_steady
            or ("self." in subject.code and self._may_change_fields(node))
        ):
            before.append(assignment(name := self.scope.names.claim("selector"), subject))
            subject = named(name, subject.type)
        self._targets.append(target := Target(None, is_switch=True))
        cases: list[tuple[Value | None, Block]] = []
        labels: list[Node] = []
        groups = parts(part(node, "body"))
        named_labels = [
            n for g in groups for n in parts(g) if n.type == "switch_label" and parts(n)
        ]
        # What shares a group with `default` is matched by it.
        with_default: list[Node] = []
        with self.scope.block():
            for group in groups:
                labels += [child for child in parts(group) if child.type == "switch_label"]
                statements = [child for child in parts(group) if child.type != "switch_label"]
                if statements or group == groups[-1]:
                    test = self.matches(subject, labels)
                    with_default, labels = labels if test is None else with_default, []
                    body = self._sequence(statements)
                    if group.type == "switch_rule":
                        body = blocks.followed_by(body, [Jump("break", target)])
                    elif not blocks.exits(body):  # a remark such as "falls through"
                        body += self._comments_before(_start(group.next_named_sibling or group) + 1)
                    cases.append((test, body))
        self._targets.pop()
        if (chain := blocks.switch_as_chain(cases, target)) is not None:
            return [*before, *chain]
        shared = set(with_default)
        others = self.matches(subject, [each for each in named_labels if each not in shared])
        default = operators.negation(others or literal(False, BOOLEAN))
        row = [(test or default, body) for test, body in cases]
        flag = self.scope.names.claim("falling")
        return [*before, *blocks.switch_as_row(row, target, flag, bool(with_default))]

    def _do_labeled_statement(self, node: Node) -> Block:
        label, statement = text(parts(node)[0]), node.children[-1]
        if statement.type.startswith(("for", "enhanced_for", "while", "do")):
            self._label = label
            return self._statement(statement)
        self._targets.append(target := Target(label))
        block = self._statement(statement)
        self._targets.pop()
        return blocks.without_breaks(block, target, self.scope.names.claim)

    def _do_break_statement(self, node: Node) -> Block:
        word, label = node.type.partition("_")[0], next(map(text, parts(node)), None)
        for target in reversed(self._targets):
            is_nearest = target.is_loop or (target.is_switch and word == "break")
            if target.label == label if label else is_nearest:
                return [Jump(word, target)]
        raise Refusal(f"this `{word}` has nothing to leave")

    _do_continue_statement = _do_break_statement

    # Loops

    def _loop(self, node: Node, header: str, step: Block, entry: Block | None = None) -> Block:
        target, self._label = Target(self._label, is_loop=True), None
        self._targets.append(target)
        before, body = [], [*(entry or []), *self._statement(part(node, "body"))]
        self._targets.pop()
        if not blocks.is_small(step) and blocks.continues(body, target):
            # Each `continue` would need a copy of the step, so the next round begins with it.
            started = named(self.scope.names.claim("started"), BOOLEAN)
            finished = named(f"not ({header.removeprefix('while ')})", BOOLEAN)
            test: Block = [If(finished, [Jump("break", None)], [])] * (header != "while True")
            body = [If(started, step, []), Line(f"{started.code} = True"), *test, *body]
            before, header, step = [Line(f"{started.code} = False")], "while True", []
        return [*before, *blocks.loop(header, body, step, target, self.scope.names.claim)]

    def _do_while_statement(self, node: Node) -> Block:
        return self._while(node, [])

    def _while(self, node: Node, step: Block) -> Block:
        condition = node.child_by_field_name("condition")
        if condition is None or assigned_names(condition):
            return self._loop(node, "while True", step, self._exit(condition) if condition else [])
        return self._loop(node, f"while {self.test(condition).code}", step)

    def _exit(self, condition: Node) -> Block:
        finished = operators.negation(self.test(condition))
        return [*self.hoisted(), If(finished, [Jump("break", None)], [])]

    def _do_do_statement(self, node: Node) -> Block:
        return self._loop(node, "while True", self._exit(part(node, "condition")))

    def _do_enhanced_for_statement(self, node: Node) -> Block:
        items, type_ = self.value_alone(part(node, "value")), self.op.read_type(part(node, "type"))
        if items.type.name != "array" or type_ not in (INFERRED, items.type.elements[0]):
            raise Refusal(f"cannot loop over {items.type} with a variable of type {type_}")
        with self.scope.block():
            name = self.scope.declare(name_of(node), items.type.elements[0])
            return self._loop(node, f"for {name} in {items.code}", [])

    def _do_for_statement(self, node: Node) -> Block:
        with self.scope.block():
            start: Block = []
            for initial in node.children_by_field_name("init"):
                if initial.type == "local_variable_declaration":
                    start += self._do_local_variable_declaration(initial)
                else:
                    start += self.effect(initial)
            if header := self._counting(node, start):
                return self._loop(node, header, [])
            step = [line for n in node.children_by_field_name("update") for line in self.effect(n)]
            return start + self._while(node, step)

    def _counting(self, node: Node, start: Block) -> str | None:
        """The header of a `for` over a range, if that is what this loop is."""
        declaration, test = node.child_by_field_name("init"), node.child_by_field_name("condition")
        updates = node.children_by_field_name("update")
        declarators = declaration.children_by_field_name("declarator") if declaration else []
        if not (len(declarators) == len(updates) == len(start) == 1 and test):
            return None
        name, first, test = name_of(declarators[0]), start[0], bare(test)
        assert isinstance(first, Line) and first.value and first.target
        if (
            test.type != "binary_expression"
            or text(part(test, "left")) != name
            or assigned_names(test)
        ):
            return None
        symbol, limit = text(part(test, "operator")), part(test, "right")
        step, stop, begin = self._step(updates[0], name), self.value(limit), first.value
        changing = assigned_names(part(node, "body"))
        is_steady = name not in changing and not any(
            text(inner) in changing | {name} for inner in walk(limit) if inner.type == "identifier"
        )
        if not (
            symbol in (("<", "<=") if step > 0 else (">", ">=") if step < 0 else ())
            and begin.type in (INT, LONG)
            and stop.type.is_integer
            and is_steady
            # A call in the body may change a field that the limit reads.
            and not ("self." in stop.code and self._may_change_fields(part(node, "body")))
        ):
            return None
        if symbol.endswith("="):
            stop = _beyond(convert(stop, LONG), step)
        ends = (
            (begin.bounds[0], stop.bounds[1] - 1)
            if step > 0
            else (stop.bounds[0] + 1, begin.bounds[1])
        )
        past = ends[step > 0] + step
        # A counter that wraps in steps of 1 never fails its test, so only a jump can show it.
        if not begin.type.bounds[0] <= past <= begin.type.bounds[1] and (
            abs(step) > 1 or any(inner.type in _JUMPS for inner in walk(part(node, "body")))
        ):
            return None
        self.scope.bind(
            name, replace(named(first.target, begin.type), range=(min(ends), max(ends)))
        )
        arguments = [begin.code, stop.code, str(step)]
        arguments = arguments if step != 1 else arguments[begin.code == "0" : 2]
        return f"for {first.target} in range({', '.join(arguments)})"

    def _may_change_fields(self, body: Node) -> bool:
        calls = any(node.type == "method_invocation" for node in walk(body))
        changes_here = not self.op.fields.keys().isdisjoint(assigned_names(body))
        return changes_here or (calls and self.symbols.methods_change_fields)

    def _step(self, update: Node, name: str) -> int:
        """The constant that `update` adds to a counter, or 0."""
        if update.type not in ASSIGNMENTS or list(map(text, assignments(update))) != [name]:
            return 0
        if update.type == "update_expression":
            return 1 if "++" in text(update) else -1
        sign = {"+=": 1, "-=": -1}.get(text(part(update, "operator")), 0)
        amount = self.value(part(update, "right"))
        return sign * (amount.known or 0) if amount.type == INT else 0


def _beyond(last: Value, step: int) -> Value:
    """The number after `last`, in the direction of `step`."""
    beyond = operators.binary("+" if step > 0 else "-", last, literal(1, INT))
    return literal(beyond.known, LONG) if last.is_literal else beyond


def _start(node: Node) -> int:
    return node.start_byte
