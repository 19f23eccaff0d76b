"""Index ops of any kind, Python or Java, as a cross-check of ops needs them."""

import inspect
from abc import ABC, abstractmethod
from typing import Any

from nd4jops._backends.jvm import JavaOp
from nd4jops._check.ops.methods import JavaMethods, Methods, PythonMethods
from nd4jops._check.trial.cases import Case, connection, imported, literal
from nd4jops._check.trial.loop import LOOP, NATIVE, Side
from nd4jops._functions.reductions import reduce_op
from nd4jops._functions.result import IndexResult, result_maker
from nd4jops._slices import Split, kept_shape
from nd4jops._user.linking.overloads import declarations
from nd4jops._user.rules import resolve
from nd4jops._user.rules.identity import name_of
from nd4jops._user.rules.user_rule import UserRule

# The time to compile grows faster than the code: a few seconds here, and half a minute at twice it.
_MOST_LINES = 450


def _reduce(op: Any, case: Case, backend: str | None, chunk_size: int | None = None) -> IndexResult:
    x, y, *_ = (*case.arrays, None)
    return reduce_op(op, x, y, case.axis, False, backend, Split(chunk_size=chunk_size))


def _is_required(parameter: inspect.Parameter) -> bool:
    is_named = parameter.kind not in (parameter.VAR_POSITIONAL, parameter.VAR_KEYWORD)
    return is_named and parameter.default is parameter.empty


class Entrant(ABC):
    def __init__(self, op: Any, name: str, label: str, variable: str) -> None:
        self.op, self.name = op, name
        #: What the report calls it, and what a test in the report does.
        self.label, self.variable = label, variable

    @abstractmethod
    def forms(self) -> list[bool]:
        """The values of `pairwise` that it is meant for."""

    def runs(self, pairwise: bool) -> bool:
        return pairwise in self.forms()

    def compiles_slowly(self) -> bool:
        return False

    @abstractmethod
    def constants(self, pairwise: bool) -> list[float]: ...

    @abstractmethod
    def methods(self, pairwise: bool, is_complex: bool) -> Methods | None: ...

    @abstractmethod
    def merges(self, pairwise: bool) -> bool:
        """Whether it has a `combineSubResults` to compare."""

    @abstractmethod
    def loop(self) -> Side:
        """The loop that defines its answer."""

    @abstractmethod
    def split(self) -> Side:
        """The run in chunks."""

    @abstractmethod
    def setup(self) -> list[str]:
        """Statements that assign the op to its variable."""

    def arguments(self, case: Case) -> str:
        return ", ".join([self.variable, *"xy"[: len(case.values)], f"axis={case.axis}"])

    def _source(self, case: Case, extra: str = "") -> str:
        return f"nd4jops.index_reduce({self.arguments(case)}{extra})"


class PythonEntrant(Entrant):
    def __init__(self, op: Any, label: str, variable: str) -> None:
        super().__init__(op, name_of(resolve.require_rule(op)), label, variable)
        if not self.forms():
            resolve.refuse_missing_update(op, False)

    def forms(self) -> list[bool]:
        return resolve.forms(self.op)

    def _rule(self, pairwise: bool, is_complex: bool = False) -> UserRule | None:
        rule = resolve.resolve(self.op, pairwise=pairwise, is_complex=is_complex)
        return rule if isinstance(rule, UserRule) else None

    def compiles_slowly(self) -> bool:
        rules = filter(None, map(self._rule, self.forms()))
        codes = {u.function.__code__ for rule in rules for u in rule.program.units if not u.is_ours}
        return sum(len({line for *_, line in code.co_lines()}) for code in codes) > _MOST_LINES

    def constants(self, pairwise: bool) -> list[float]:
        rule = self._rule(pairwise)
        return rule.constants if rule else []

    def methods(self, pairwise: bool, is_complex: bool) -> Methods | None:
        if is_complex:
            own = [type(self.op)]
            if not any(declarations(own, f"updateComplex{end}") for end in ("", "Pairwise")):
                return None
            if pairwise not in resolve.forms(self.op, is_complex):
                return None
        rule = self._rule(pairwise, is_complex)
        return PythonMethods(rule) if rule else None

    def merges(self, pairwise: bool) -> bool:
        rule = self._rule(pairwise)
        return rule is not None and rule.python.combine is not None

    def loop(self) -> Side:
        return Side(
            self._side_name(LOOP),
            lambda case: _reduce(self.op, case, "reference"),
            lambda case: self._source(case, ', backend="reference"'),
        )

    def split(self) -> Side:
        return Side(
            self._side_name(NATIVE),
            lambda case: _reduce(self.op, case, "native", case.chunk_size),
            self._source,
        )

    def _side_name(self, way: str) -> str:
        return way if self.variable == "op" else f"{self.label} {way}"

    def setup(self) -> list[str]:
        author = vars(self.op).get("__wrapped__", type(self.op))
        built = author.__name__
        if isinstance(author, type):
            keywords = [
                f"{name}={literal(vars(self.op)[name]) if name in vars(self.op) else '...'}"
                for name, parameter in inspect.signature(author).parameters.items()
                if name in vars(self.op) or _is_required(parameter)
            ]
            built += f"({', '.join(keywords)})"
        return imported(author, f"{self.variable} = {built}")


class JavaEntrant(Entrant):
    op: JavaOp

    def __init__(self, op: JavaOp, label: str, variable: str) -> None:
        super().__init__(op, op.name, label, variable)

    def forms(self) -> list[bool]:
        return [self.op.instance.is_pairwise]

    def runs(self, pairwise: bool) -> bool:
        return ("pairwise" if pairwise else "single") in self.op.instance.forms

    def constants(self, pairwise: bool) -> list[float]:
        arguments = [one for one in self.op.arguments if isinstance(one, int | float)]
        return [*arguments, *self.op.instance.fields.values(), *self.op.op_class.constants]

    def methods(self, pairwise: bool, is_complex: bool) -> Methods:
        return JavaMethods(self.op)

    def merges(self, pairwise: bool) -> bool:
        return True

    def loop(self) -> Side:
        return Side(self.label, lambda case: _reduce(self.op, case, None), self._source)

    def split(self) -> Side:
        def run(case: Case) -> IndexResult:
            tables = case.rows()
            if any(table.dtype.kind == "c" for table in tables):
                return _reduce(self.op, case, None)  # which refuses them
            x, y, *_ = (*tables, None)
            chunk_size = case.chunk_size or 1024
            parts = self.op.instance.reduce(x, y, 1, chunk_size=chunk_size, merges=True)
            value, index = (part.reshape(kept_shape(case.x.shape, case.axes)) for part in parts)
            return result_maker(case.x.shape, case.axes)((value, index))

        return Side(f"{self.label} split", run, self._source)

    def setup(self) -> list[str]:
        op = self.op
        path = op.op_class.path
        arguments = [
            literal(path and str(path)),
            *map(literal, op.arguments),
            f"class_name={literal(op.name)}",
        ]
        if roots := op.op_class.sourcepath:
            arguments.append(f"sourcepath={literal([str(root) for root in roots])}")
        load = f"{connection(op.op_class.version, op.op_class.own)}.load_op({', '.join(arguments)})"
        return [f"{self.variable} = {load}"]


def enter(ops: list[Any]) -> list[Entrant]:
    """The op under test and then the others, each under a name of its own."""
    entrants: list[Entrant] = []
    for number, op in enumerate(ops):
        is_java = isinstance(op, JavaOp)
        label = "Java" if is_java else "Python"
        variable = "java" if is_java else "other" if number else "op"
        if any(one.label == label for one in entrants):
            label, variable = f"{label} op {number + 1}", f"{variable}{number + 1}"
        entrants.append((JavaEntrant if is_java else PythonEntrant)(op, label, variable))
    return entrants
