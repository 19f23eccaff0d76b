"""The ported module: which of the Java methods it needs, and its text."""

import graphlib
from collections.abc import Iterable
from dataclasses import dataclass, field, replace

from tree_sitter import Node

from nd4jops._port import protocol
from nd4jops._port.blocks import INDENT, Block, If, Line, code_of, render
from nd4jops._port.constructor import field_comments, fold_constructors
from nd4jops._port.declarations import BASE, DeclaredOp, Field, Method, name_of
from nd4jops._port.expressions import Expressions
from nd4jops._port.javatypes import BOOLEAN, COMPLEX, DOUBLE
from nd4jops._port.prose import (
    as_comment,
    as_docstring,
    comments_before,
    lines_of,
    split_documentation,
)
from nd4jops._port.source import Refusal, assigned_names, is_comment, part, parts, text, walk
from nd4jops._port.statements import Statements
from nd4jops._port.symbols import Symbols
from nd4jops._port.values import Value, named

# The formatter removes those that a port does not use.
_IMPORTS = f"""\
import enum
import math
from typing import Any

import numpy as np

from nd4jops import {BASE}, legacy
from nd4jops import javamath as jm
"""
# Boilerplate that ND4J calls on the way to a run, so that what it stores may reach the rule.
_HOOKS = ("init", "exec", "setX", "setY", "setZ", "setN", "setExtraArgs", "setFinalResult")


@dataclass(frozen=True)
class Function:
    """A Java method in Python."""

    parameters: list[Value]
    body: Block
    calls: dict[Method, Node]
    reads: set[Field] = field(default_factory=set)
    writes: dict[Field, Node] = field(default_factory=dict)


class Module:
    def __init__(self, op: DeclaredOp) -> None:
        self.op, self.symbols = op, Symbols(op)
        self._functions: dict[Method, Function] = {}
        self._constant_calls: set[Method] = set()
        self._translate_constants()
        rule = self._rule()
        self._refuse_state(self.closure(rule))
        self.initializer = fold_constructors(self.symbols)
        self.methods = self.closure([*rule, *self.initializer.calls, *self._constant_calls])
        self._add_conveniences()

    def function(self, method: Method) -> Function:
        if method not in self._functions:
            assert method.node is not None and method.body is not None
            translator = Statements(self.symbols, method.depth, method.returns)
            try:
                if method.returns.annotation is None:
                    raise Refusal(f"cannot translate {method.name}, which returns {method.returns}")
                parameters = [
                    named(translator.scope.declare(each.name, each.type), each.type)
                    for each in method.parameters
                ]
            except Refusal as refusal:
                raise refusal.at(method.node) from None
            if method.returned and protocol.is_stub(method):
                body: Block = [Line("raise NotImplementedError", exits=True)]
            else:
                body = translator.body(method.body)
            self._functions[method] = Function(
                parameters, body, translator.calls, translator.reads, translator.writes
            )
        return self._functions[method]

    def closure(self, roots: Iterable[Method]) -> set[Method]:
        """These methods and all that they call."""
        calls: dict[Method, dict[Method, Node]] = {}
        pending = list(roots)
        while pending:
            if (method := pending.pop(0)) not in calls:
                calls[method] = self.function(method).calls
                pending += calls[method]
        try:
            graphlib.TopologicalSorter(calls).prepare()
        except graphlib.CycleError as error:
            callee, caller = error.args[1][:2]
            reason = f"{callee.name} calls itself, which a compiled op cannot. Write it as a loop"
            raise Refusal(reason, calls[caller][callee]) from None
        return set(calls)

    def _translate_constants(self) -> None:
        constants = [each for each in self.op.fields.values() if each.is_static]
        for constant in sorted(constants, key=lambda each: -each.depth):
            if constant.name == "serialVersionUID" or constant.type.annotation is None:
                continue
            translator = Expressions(self.symbols, constant.depth)
            try:
                if constant.initializer is None:
                    raise Refusal(f"{constant.name} has no value. Make it a constant")
                value = translator.value_as(constant.initializer, constant.type)
                self._constant_calls |= self.closure(translator.calls)
                self.symbols.constants[constant] = value
            except Refusal as refusal:  # It matters only if the op uses it.
                self.symbols.constants[constant] = refusal.at(constant.declarator)

    def _rule(self) -> list[Method]:
        """The declared methods that decide the op's answer."""
        interface, declared = self.symbols.interface, self.symbols.declared
        forms = {key: declared[key] for key in interface if key in declared}
        if not any(key[0] == "update" and key[1][0] == DOUBLE for key in interface):
            raise Refusal(
                "no `update` on doubles is implemented. Write the rule there, as the one that runs",
                self.op.classes[0],
            )
        ops = [method for method in forms.values() if method.name == "op"]
        keeps_x = self.op.base == BASE and all(map(protocol.is_identity, ops))
        rule = [m for m in forms.values() if m.name == "update" or (m in ops and not keeps_x)]
        merges = [declared.get(key) for key in (protocol.COMBINE, protocol.COMBINE_PAIRS)]
        rule += [method for method in merges if method and not protocol.is_stub(method)][:1]
        needed = ["zeroDouble", "zeroPair"]
        needed += ["zeroComplex"] * any(COMPLEX in method.types for method in rule)
        zeros = [forms[name, ()] for name in needed if (name, ()) in forms]
        for key, method in declared.items():
            if protocol.is_placeholder(method) and key not in interface | protocol.FOLDED:
                self.symbols.note(
                    method.node, f"{method.signature} ignores its input, and is left out"
                )
        return rule + [method for method in zeros if not self._is_default_zero(method)]

    def _is_default_zero(self, method: Method) -> bool:
        """Whether this only returns the zero that Python's base class would."""
        if self.op.base != BASE or not method.name.startswith("zero"):
            return False
        function = self.function(method)
        returned = method.returned
        if returned and text(returned) == "zeroFloat()" and method.name != "zeroFloat":
            return all(map(self._is_default_zero, function.calls))
        only = code_of(function.body)[0]
        known = only.value.known if isinstance(only, Line) and only.value and only.exits else None
        return repr(known) in ("0.0", "0j")  # not -0.0

    def _refuse_state(self, rule: set[Method]) -> None:
        for method in (each for each in self.op.methods if each in rule):
            for changed, node in self.function(method).writes.items():
                raise Refusal(
                    f"{method.name} changes the field {changed.name} during a run, and an op is "
                    "shared between threads. Keep what it must remember in the accumulator",
                    node,
                )
        read = {each.name for method in rule for each in self.function(method).reads}
        for method in self.op.methods:
            is_hook = method.name in _HOOKS and (method.name != "init" or method.types)
            if is_hook and (changed_names := read & self._assigned_through(method, rule)):
                raise Refusal(
                    f"{method.name} changes the field {min(changed_names)}, which the rule reads. "
                    "Set it in the constructor instead",
                    method.node,
                )

    def _assigned_through(self, start: Method, harmless: set[Method]) -> set[str]:
        """What a method and those that it calls assign to. By name, as it may not translate."""
        assigned: set[str] = set()
        reached = [start]
        for body in (method.body for method in reached if method.body):
            assigned |= assigned_names(body)
            for call in (node for node in walk(body) if node.type == "method_invocation"):
                owner, name = call.child_by_field_name("object"), name_of(call)
                if owner is not None and owner.type not in ("this", "super"):
                    continue
                if set_by_lombok := self.symbols.accessed_field(name, ("set",)):
                    assigned.add(set_by_lombok.name)
                callees = {each for each in self.op.methods if each.name == name}
                reached += callees - harmless - set(reached)
        return assigned

    def _add_conveniences(self) -> None:
        """Keep what a caller of the Java class could use, as far as it translates."""
        for key, method in self.symbols.declared.items():
            is_fact = method.name in protocol.FACTS and not method.types
            if method.name == "exec" and parts(method.body) and not protocol.is_stub(method):
                self.symbols.note(method.node, "exec is left out: a port runs by its `update`")
            if (
                method in self.methods
                or "private" in method.modifiers
                or method.name in protocol.BOILERPLATE | protocol.RULE
                or protocol.is_stub(method)
                or self.symbols.plain_accessor(method)
                or (key == ("opNum", ()) and method.returned and text(method.returned) == "-1")
            ):
                continue
            try:
                if not (is_fact and self._is_default_zero(method)):
                    self.methods |= self.closure([method])
            except Refusal as refusal:
                self.symbols.note(method.node, f"{method.signature} is left out: {refusal}")

    def keep_mixed(self, mixed: Method, general: Method) -> None:
        """Have a complex `update` pass a real x on to the overload for one."""
        self.methods |= self.closure([mixed])
        function = self.function(general)
        arguments = [parameter.code for parameter in function.parameters]
        is_real = named(f"not isinstance({arguments[2]}, complex)", BOOLEAN)
        handover = Line(f"return self.{self.symbols.names[mixed]}({', '.join(arguments)})")
        self._functions[general] = replace(
            function, body=[If(is_real, [handover], []), *function.body]
        )

    # The text

    def source(self, extra: Iterable[Method] = ()) -> str:
        """The module, not yet formatted. With `extra`, also methods that the port leaves out."""
        wanted = self.methods | set(extra)
        methods = [method for method in self.op.methods if method in wanted]
        functions = [line for m in methods if m.is_static for line in self._definition(m, "")]
        constants = self._constants()
        licence = [node for node in self.op.root.children[:1] if is_comment(node)]
        while licence and (after := licence[-1].next_sibling) and is_comment(after):
            licence.append(after)
        own = [comment for each in self.op.classes for comment in comments_before(each)]
        code = "\n".join(
            [
                *(line for enum in self.op.enums.values() for line in self._enum(enum)),
                *(functions + constants if self._constant_calls else constants + functions),
                "",
                *self._class([method for method in methods if not method.is_static]),
            ]
        )
        limits = [item for item in sorted(self.symbols.limits.items()) if item[0] in code]
        lines = [
            f'"""{self.symbols.class_name}, ported from Java by nd4jops."""',
            "",
            *as_comment(lines_of(comment for comment in licence if comment not in own)),
            "",
            _IMPORTS,
            *(f"{name} = {value.code}" for name, value in limits),
            code,
        ]
        return "\n".join(lines) + "\n"

    def _constants(self) -> list[str]:
        return [
            line
            for constant, value in self.symbols.constants.items()
            if isinstance(value, Value)
            for line in (
                *as_comment(field_comments(constant)),
                f"{self.symbols.names[constant]} = {value.code}",
            )
        ]

    def _enum(self, node: Node) -> list[str]:
        remarks, javadoc = split_documentation(node)
        body = as_docstring(javadoc, INDENT)
        members = self.symbols.members[name_of(node)]
        for constant in (each for each in walk(part(node, "body")) if each.type == "enum_constant"):
            member = members[name_of(constant)]
            body += as_comment(lines_of(comments_before(constant)), INDENT)
            body.append(f"{INDENT}{member.code.partition('.')[2]} = {member.known}")
        header = f"class {name_of(node)}(enum.IntEnum):"
        return ["", *as_comment(remarks), header, *(body or [f"{INDENT}pass"]), ""]

    def _class(self, methods: list[Method]) -> list[str]:
        remarks, javadoc = split_documentation(self.op.classes[0])
        base = BASE if self.op.base == BASE else f"legacy.{self.op.base}"
        body = [*as_docstring(javadoc, INDENT), *self._init()]
        body += [line for method in methods for line in self._definition(method, INDENT)]
        pairs = self.symbols.declared.get(protocol.COMBINE_PAIRS)
        if pairs in methods and self.symbols.declared.get(protocol.COMBINE) not in self.methods:
            body += [
                "",
                f"{INDENT}def combineSubResults(self, first: float, idxFirst: int, "
                "second: float, idxSecond: int) -> int:",
                f"{INDENT * 2}return self.{self.symbols.names[pairs]}"
                "((first, idxFirst), (second, idxSecond))[1]",
            ]
        header = f"class {self.symbols.class_name}({base}):"
        return [*as_comment(remarks), header, *(body or [f"{INDENT}pass"])]

    def _init(self) -> list[str]:
        initializer = self.initializer
        if not initializer.keywords and not code_of(initializer.body):
            return []
        keywords = ["*"] * bool(initializer.keywords) + [each.code for each in initializer.keywords]
        parameters = ", ".join(["self", "x: Any = None", "y: Any = None", *keywords])
        body = [Line("super().__init__(x, y)"), *initializer.body]
        return _documented(initializer.origin, f"__init__({parameters}) -> None", body, INDENT)

    def _definition(self, method: Method, indent: str) -> list[str]:
        function = self.function(method)
        parameters = ["self"] * (not method.is_static)
        parameters += [f"{each.code}: {each.type.annotation}" for each in function.parameters]
        name, returns = self.symbols.names[method], method.returns.annotation
        return _documented(
            method, f"{name}({', '.join(parameters)}) -> {returns}", function.body, indent
        )


def _documented(method: Method, signature: str, body: Block, indent: str) -> list[str]:
    remarks, javadoc = split_documentation(method.node)
    docstring = as_docstring(javadoc, indent + INDENT)
    code = render(body, indent + INDENT) if body or not docstring else []
    return ["", *as_comment(remarks, indent), f"{indent}def {signature}:", *docstring, *code, ""]
