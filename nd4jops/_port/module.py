"""The ported module: which of the Java methods it needs, and its text."""

import graphlib
import re
from collections import deque
from collections.abc import Container, Iterable
from dataclasses import dataclass, field, replace

from tree_sitter import Node

from nd4jops._nd4j import op_kernels
from nd4jops._nd4j.versions import FOR_JAVA_OPS, between
from nd4jops._port import protocol
from nd4jops._port.blocks import INDENT, Block, If, Line, code_of, render
from nd4jops._port.construction import field_comments
from nd4jops._port.constructor import fold_constructors
from nd4jops._port.declarations import BASE, DeclaredOp, Field, Method
from nd4jops._port.expressions import Expressions
from nd4jops._port.javatypes import BOOLEAN, COMPLEX, DOUBLE
from nd4jops._port.prose import (
    WIDTH,
    as_comment,
    as_docstring,
    comments_before,
    lines_of,
    split_documentation,
)
from nd4jops._port.source import (
    Refusal,
    assigned_names,
    is_comment,
    name_of,
    part,
    parts,
    text,
    walk,
)
from nd4jops._port.statements import Statements
from nd4jops._port.symbols import Symbols
from nd4jops._port.values import Value, named

# `tidy` removes those that a port does not use.
_IMPORTS = """\
import enum
import math
from typing import Any

import numpy as np

from nd4jops import {classes}, legacy
from nd4jops import javamath as jm
"""
_SUB_RESULTS = "first: float", "idxFirst: int", "second: float", "idxSecond: int"
_OP_NUM: protocol.Key = ("opNum", ())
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
    loose_condition: Node | None = None

    @property
    def constant(self) -> object:
        """What it returns, if it begins by returning a constant."""
        first = next(iter(code_of(self.body)), None)
        return (
            first.value.known if isinstance(first, Line) and first.value and first.exits else None
        )


class Module:
    def __init__(self, op: DeclaredOp) -> None:
        self.op, self.symbols = op, Symbols(op, self._constant)
        self._functions: dict[Method, Function] = {}
        self._constant_calls: set[Method] = set()
        # Why some methods, or any that they call, do not translate.
        self._unsound: dict[Method, Refusal] = {}
        for constant in sorted(op.all_fields, key=lambda each: -each.depth):
            if (
                constant.is_static
                and constant.name != "serialVersionUID"
                and constant.type.annotation
            ):
                self.symbols.constant(constant)
        #: Its opNum: -1 if that names no kernel, and None if it depends on the op's fields.
        self.kernel = self._kernel()
        is_chosen = self.kernel != -1 and _OP_NUM in self.symbols.declared
        #: Whether the op means only the kernel that it names.
        self.by_kernel = not self.symbols.has_rule and (is_chosen or op.version not in FOR_JAVA_OPS)
        rule = self._kernel_rule() if self.by_kernel else self._rule()
        self.methods = self.closure(rule)
        self._refuse_state(self.methods)
        self.initializer = fold_constructors(self.symbols)
        self.include(self.initializer.calls)
        self._add_conveniences()
        self._drop_unread_fields()

    def function(self, method: Method) -> Function:
        if method not in self._functions:
            assert method.node is not None and method.body is not None
            translator = Statements(self.symbols, method.depth, method.returns, method.holder)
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
                parameters,
                body,
                translator.calls,
                translator.reads,
                translator.writes,
                translator.loose_condition,
            )
        return self._functions[method]

    def closure(self, roots: Iterable[Method], known: Container[Method] = ()) -> set[Method]:
        """These methods and all that they call, short of the `known` ones."""
        calls: dict[Method, dict[Method, Node]] = {}
        callers: dict[Method, Method] = {}
        pending = deque(roots)
        try:
            while pending:
                if (method := pending.popleft()) in self._unsound:
                    raise self._unsound[method].with_traceback(None)
                if method not in calls and method not in known:
                    calls[method] = self.function(method).calls
                    pending += calls[method]
                    callers |= {each: method for each in calls[method] if each not in callers}
            graphlib.TopologicalSorter(calls).prepare()
        except (Refusal, graphlib.CycleError) as error:
            if isinstance(error, graphlib.CycleError):
                callee, method = error.args[1][:2]
                reason = (
                    f"{callee.name} calls itself, which a compiled op cannot. Write it as a loop"
                )
                error = Refusal(reason, calls[method][callee])
            # So that a long chain of callers is not followed again from each of them.
            culprit: Method | None = method
            while culprit is not None and culprit not in self._unsound:
                self._unsound[culprit], culprit = error, callers.get(culprit)
            raise error from None
        return set(calls)

    def include(self, roots: Iterable[Method]) -> None:
        self.methods |= self.closure(roots, self.methods)

    def _constant(self, constant: Field) -> Value:
        if constant in self.symbols.holders.variables:
            raise Refusal(
                f"{constant.name} can change while the program runs. Make it a constant, or "
                "pass its value to the constructor"
            )
        if constant.initializer is None:
            raise Refusal(f"{constant.name} has no value. Make it a constant")
        translator = Expressions(self.symbols, constant.depth, constant.holder)
        value = translator.value_as(constant.initializer, constant.type)
        self._constant_calls |= self.closure(translator.calls, self._constant_calls)
        return value

    def _kernel(self) -> int | None:
        method = self.symbols.declared.get(_OP_NUM)
        if method is None:
            if self.op.base == "IAMin" and self.op.version in between("0.9.1", "1.0.0-beta2"):
                return op_kernels.CLASSES.index("IMin")  # as ND4J has it
            return -1 if self.op.base == BASE else op_kernels.CLASSES.index(self.op.base)
        if protocol.is_stub(method):
            return -1
        try:
            known = self.function(method).constant
        except Refusal:
            return None
        return op_kernels.named_by(known) if isinstance(known, int) else None

    def _kernel_rule(self) -> list[Method]:
        method = self.symbols.declared.get(_OP_NUM)
        if self.kernel == -1:
            reason = f"{self.op.name} has no update, and its opNum names no kernel. Return 0 to 5"
            raise Refusal(reason, method.node if method else self.op.classes[0])
        return [method] if method and self.kernel is None else []

    def _drop_unread_fields(self) -> None:
        """Those of ND4J's FirstIndex or LastIndex."""
        read = {each for method in self.methods for each in self.function(method).reads}
        theirs = self.op.initializers[-1] if self.op.search else []
        unread = (each for each in theirs if isinstance(each, Field) and each not in read)
        self.initializer = self.initializer.without(
            {f"self.{self.symbols.names[f]}" for f in unread}
        )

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
        return repr(function.constant) in ("0.0", "0j")  # not -0.0

    def _refuse_state(self, rule: set[Method]) -> None:
        for method in (each for each in (*self.op.methods, *self.symbols.helpers) if each in rule):
            if node := self.function(method).loose_condition:
                reason = "a compiled op can apply only a condition that is in a field or a constant"
                raise Refusal(f"{reason}. Keep it in one, and call apply on that", node)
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
        reached, seen = [start], {start}
        for body in (method.body for method in reached if method.body):
            assigned |= assigned_names(body)
            for call in (node for node in walk(body) if node.type == "method_invocation"):
                owner, name = call.child_by_field_name("object"), name_of(call)
                if owner is not None and owner.type not in ("this", "super"):
                    continue
                if set_by_lombok := self.symbols.accessed_field(name, ("set",)):
                    assigned.add(set_by_lombok.name)
                callees = set(self.symbols.namesakes.get(name, ())) - harmless - seen
                reached += callees
                seen |= callees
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
                or method.name in protocol.BOILERPLATE
                or method.name in protocol.RULE
                or (self.by_kernel and (key == _OP_NUM or method.name.startswith("zero")))
                or (self.by_kernel and self.op.search and method.depth == len(self.op.classes) - 1)
                or protocol.is_stub(method)
                or self.symbols.plain_accessor(method)
                or (key == _OP_NUM and method.returned and text(method.returned) == "-1")
            ):
                continue
            try:
                if not (is_fact and self._is_default_zero(method)):
                    self.include([method])
            except Refusal as refusal:
                self.symbols.note(method.node, f"{method.signature} is left out: {refusal}")

    def keep_mixed(self, mixed: Method, general: Method) -> None:
        """Have a complex `update` pass a real x on to the overload for one."""
        self.include([mixed])
        function = self.function(general)
        arguments = [parameter.code for parameter in function.parameters]
        is_real = named(f"not isinstance({arguments[2]}, complex)", BOOLEAN)
        handover = Line(f"return self.{self.symbols.names[mixed]}({', '.join(arguments)})")
        self._functions[general] = replace(
            function, body=[If(is_real, [handover], []), *function.body]
        )

    # The text

    def source(self, probed: set[Method] | None = None) -> str:
        """The module, not yet formatted.

        To be `probed`, it has those methods too, its Java parent's rule, and a search's test.
        """
        wanted = self.methods | self._constant_calls | (probed or set())
        methods = [each for each in (*self.symbols.helpers, *self.op.methods) if each in wanted]
        functions = [line for m in methods if m.is_static for line in self._definition(m, "")]
        constants = self._constants()
        licence = [node for node in self.op.root.children[:1] if is_comment(node)]
        while licence and (after := licence[-1].next_sibling) and is_comment(after):
            licence.append(after)
        own = {comment for each in self.op.classes for comment in comments_before(each)}
        body = functions + constants if self._constant_calls else constants + functions
        body += ["", *self._class([each for each in methods if not each.is_static], probed)]
        words = set(re.findall(r"\w+", "\n".join(body)))
        enums = [
            node
            for name, node in self.op.enums.items()
            if name in words or name in self.op.project.main.types
        ]
        limits = [item for item in sorted(self.symbols.limits.items()) if item[0] in words]
        classes = [BASE, "Conditions", *filter(None, [self._built_in])]
        lines = [
            f'"""{self.symbols.class_name}, ported from Java by nd4jops."""',
            "",
            *as_comment(lines_of(comment for comment in licence if comment not in own)),
            "",
            _IMPORTS.format(classes=", ".join(classes)),
            *(f"{name} = {value.code}" for name, value in limits),
            *(line for enum in enums for line in self._enum(enum)),
            *body,
        ]
        return "\n".join(lines) + "\n"

    def _constants(self) -> list[str]:
        return [
            line
            for constant, value in self.symbols.constants.items()
            if isinstance(value, Value)
            for line in (
                *as_comment(field_comments(constant)),
                f"{self.symbols.name(constant)} = {value.code}",
            )
        ]

    def _enum(self, node: Node) -> list[str]:
        remarks, javadoc = split_documentation(node)
        body = as_docstring(javadoc, INDENT)
        members = self.symbols.members(name_of(node))
        for constant in (each for each in walk(part(node, "body")) if each.type == "enum_constant"):
            member = members[name_of(constant)]
            body += as_comment(lines_of(comments_before(constant)), INDENT)
            body.append(f"{INDENT}{member.code.partition('.')[2]} = {member.known}")
        header = f"class {name_of(node)}(enum.IntEnum):"
        return ["", *as_comment(remarks), header, *(body or [f"{INDENT}pass"]), ""]

    @property
    def _built_in(self) -> str | None:
        """The class of the one kernel that the op means."""
        is_fixed = self.by_kernel and self.kernel is not None
        return op_kernels.CLASSES[self.kernel or 0] if is_fixed else None

    def _parent(self, is_probed: bool) -> str:
        if is_probed or not self.by_kernel:
            return BASE if self.op.base == BASE else f"legacy.{self.op.base}"
        return self._built_in or "legacy.ByOpNum"

    def _class(self, methods: list[Method], probed: set[Method] | None) -> list[str]:
        remarks, javadoc = split_documentation(self.op.classes[0])
        if self._built_in:
            remarks.append(f"For opNum {self.kernel}, ND4J's executioner runs {self._built_in}.")
        base = self._parent(probed is not None)
        body = [*as_docstring(javadoc, INDENT), *self._init(probed is not None)]
        body += [line for method in methods for line in self._definition(method, INDENT)]
        pairs = self.symbols.declared.get(protocol.COMBINE_PAIRS)
        if pairs in methods and self.symbols.declared.get(protocol.COMBINE) not in self.methods:
            body += [
                "",
                _header("combineSubResults", ["self", *_SUB_RESULTS], "int", INDENT),
                f"{INDENT * 2}return self.{self.symbols.names[pairs]}"
                "((first, idxFirst), (second, idxSecond))[1]",
            ]
        header = f"class {self.symbols.class_name}({base}):"
        return [*as_comment(remarks), header, *(body or [f"{INDENT}pass"])]

    def _init(self, is_probed: bool) -> list[str]:
        initializer = self.initializer
        rest = initializer.reduction.code if self.op.takes_dimensions else "y"
        is_search = (self.kernel or 0) >= op_kernels.FIRST_SEARCH
        body: Block
        if is_search and self.by_kernel and not is_probed:
            more = f", {rest}" * self.op.takes_dimensions
            body, is_told = initializer.statements(f"super().__init__(x, {{}}{more})")
            if not is_told or ("extraArgs", ()) in self.symbols.declared:
                raise Refusal(
                    f"opNum {self.kernel} is a search, but its condition cannot be read here. "
                    f"Extend {self._built_in}, or have the constructor set extraArgs as "
                    "that does",
                    initializer.origin.node or self.op.classes[0],
                )
        else:
            body, _ = initializer.statements("self._search = [{}]" if is_probed else None)
            if not (initializer.keywords or code_of(body) or initializer.reduction.fixed):
                return []
            body = [Line(f"super().__init__(x, {'None' if is_probed else rest})"), *body]
        arrays = ["x: Any = None"]
        if self.op.takes_dimensions:
            arrays.append("*dimensions: Any")
        elif not (is_search and self.by_kernel):
            arrays.append("y: Any = None")
        keywords = ["*"] * bool(initializer.keywords and not self.op.takes_dimensions)
        parameters = ["self", *arrays, *keywords, *(each.code for each in initializer.keywords)]
        header = _header("__init__", parameters, "None", INDENT)
        return _documented(initializer.origin, header, body, INDENT)

    def _definition(self, method: Method, indent: str) -> list[str]:
        function = self.function(method)
        parameters = ["self"] * (not method.is_static)
        parameters += [f"{each.code}: {each.type.annotation}" for each in function.parameters]
        header = _header(self.symbols.name(method), parameters, method.returns.annotation, indent)
        return _documented(method, header, function.body, indent)


def _header(name: str, parameters: list[str], returns: str | None, indent: str) -> str:
    start, end = f"{indent}def {name}(", f") -> {returns}:"
    if len(whole := start + ", ".join(parameters) + end) <= WIDTH or not parameters:
        return whole
    # With no last comma, which would bind Ruff to this layout.
    listed = ",\n".join(indent + INDENT + each for each in parameters)
    return f"{start}\n{listed}\n{indent}{end}"


def _documented(method: Method, header: str, body: Block, indent: str) -> list[str]:
    remarks, javadoc = split_documentation(method.node)
    docstring = as_docstring(javadoc, indent + INDENT)
    code = render(body, indent + INDENT) if body or not docstring else []
    return ["", *as_comment(remarks, indent), header, *docstring, *code, ""]
