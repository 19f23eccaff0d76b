"""Faults of the Java that the port keeps, found by running the translation on small values."""

import ast
import cmath
import contextlib
import itertools
import math
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np

from nd4jops._check.laws.index_ops import check_op
from nd4jops._check.ops import meanings
from nd4jops._classes import FirstIndex
from nd4jops._dtypes import Array
from nd4jops._errors import Nd4jOpsError
from nd4jops._functions import reductions
from nd4jops._nd4j import op_kernels
from nd4jops._nd4j.versions import FOR_JAVA_OPS
from nd4jops._ops.conditions import Conditions
from nd4jops._ops.records import Match
from nd4jops._port import protocol
from nd4jops._port.constructor import Keyword
from nd4jops._port.declarations import Method
from nd4jops._port.javatypes import BOOLEAN, COMPLEX, CONDITION, DOUBLE, STRING
from nd4jops._port.loading import run_module
from nd4jops._port.module import Module
from nd4jops._port.protocol import OPS, UPDATES, Key, op_key, update_key
from nd4jops._port.source import Refusal
from nd4jops._user.plain.patience import GAVE_UP, Patience, spend
from nd4jops._user.rules.resolve import builtin_of
from nd4jops._user.rules.user_rule import UserRule

# Exact in single precision, so that rounding alone does not set overloads apart.
_VALUES = (-3.0, 2.0, 5.0, -6.0, 0.5, 0.0, -0.25, 1.0, 96.0, -80.0)
_MOST_TURNS = 2_000_000
_RAISES = "an exception"
# What a ported `throw` and a division by zero raise.
_OWN_ERRORS = (ArithmeticError, RuntimeError, ValueError)


def examine(module: Module) -> None:
    """Note the op's faults, and keep any overload that it needs to stay faithful."""
    leftover = protocol.own_updates(module.symbols.declared) if module.by_kernel else []
    if not leftover and (
        module.op.version not in FOR_JAVA_OPS or (module.by_kernel and module.op.search)
    ):
        return  # It has no update, or one that ignores its condition and was never meant to run.
    try:
        probe = _Probe(module)
    except Refusal:
        for method in leftover:
            reason = (
                f"{method.signature} is left out, since ND4J {module.op.version} never calls it"
            )
            module.symbols.note(method.node, reason)
        return
    patience = Patience(_MOST_TURNS)
    with np.errstate(all="ignore"):
        patience.attempt(probe.search)
    if patience.abandoned or probe.gave_up:
        cause = "the op's length or a loop that may not end"
        module.symbols.note(None, f"the search for faults was cut short, by {cause}")


class _Probe:
    def __init__(self, module: Module) -> None:
        self.module, self.symbols = module, module.symbols
        self.gave_up = False
        self._reported: set[object] = set()
        # A form that is only inherited is not one that the author meant to run.
        own = self.symbols.declared.keys() & self.symbols.interface.keys()
        self._forms = [
            (element, pairwise)
            for element, pairwise in protocol.FORMS
            if own & {update_key(element, element, pairwise), op_key(element, pairwise)}
        ] or protocol.FORMS[:1]
        # Overloads that the port leaves out, but that the Java implements.
        self._others: dict[Key, Method] = {}
        # The port of a kernel has none of the rule that is to be compared with it.
        rule = own & {*UPDATES, *OPS, ("zeroDouble", ())} if module.by_kernel else set()
        methods = (self.symbols.declared[key] for key in rule)
        self._extra = module.closure(filter(protocol.is_implemented, methods))
        for key in (*protocol.FOLDED, protocol.COMBINE_PAIRS):
            method = self.symbols.declared.get(key)
            if method and protocol.is_implemented(method):
                with contextlib.suppress(Refusal):
                    self._extra |= module.closure([method])
                    self._others[key] = method

    def search(self) -> None:
        for op, settings in self.instances():
            self.try_kernel(op, settings)
            if not self.module.by_kernel:
                self.compare_overloads(op)
                self.try_zero(op)
                self.try_splitting(op)

    def instances(self) -> Iterator[tuple[Any, dict[str, Any]]]:
        """The op with a few settings. Its calls and loops take turns, more if they are long."""
        tree = ast.parse(self.module.source(self._extra))
        for node in list(ast.walk(tree)):
            if isinstance(node, ast.For | ast.While | ast.FunctionDef):
                cost = 1 + sum(isinstance(each, ast.Call) for each in ast.walk(node)) // 4
                node.body.insert(0, ast.parse(f"_spend({cost})").body[0])
        keywords = self.module.initializer.keywords
        for attempt in range(2 if keywords else 1):
            settings = {each.name: _setting(each, attempt + i) for i, each in enumerate(keywords)}
            if attempt == 0:
                settings = {k.name: settings[k.name] for k in keywords if k.default is None}
            # The constructor may turn these values down.
            with contextlib.suppress(Exception):
                probed = run_module(ast.unparse(tree), _spend=partial(spend))
                yield getattr(probed, self.symbols.class_name)(**settings), settings

    def _report(self, topic: object, key: Key, message: str) -> None:
        if topic not in self._reported:
            self._reported.add(topic)
            method = self.symbols.declared.get(key)
            self.symbols.note(method.node if method else None, message)

    def _callable(self, op: Any, key: Key) -> Callable[..., Any] | None:
        method = self._others.get(key)
        name = self.symbols.names[method] if method else self.symbols.interface.get(key)
        return getattr(op, name) if name else None

    def compare_overloads(self, op: Any) -> None:
        for key, main in protocol.FOLDED.items():
            if key in self._others:
                self._compare(op, key, main, _calls(key), _unchanged)
        if protocol.COMBINE_PAIRS in self._others and self.symbols.declared.get(protocol.COMBINE):
            pairs = [((a, i), (b, j)) for a, i, b, j in _calls(protocol.COMBINE)]
            self._compare(op, protocol.COMBINE_PAIRS, protocol.COMBINE, pairs, _unchanged)
        for single, pairwise in (UPDATES, OPS):
            if {single, pairwise} <= self.symbols.declared.keys() and self._ignores_y(op):
                self._compare(op, pairwise, single, _calls(pairwise), _without_y)

    def _ignores_y(self, op: Any) -> bool:
        for key in (UPDATES[True], OPS[True]):
            function, seen = self._callable(op, key), dict[Any, str]()
            for call in _calls(key) if function else ():
                answer = repr(_answer(function, call))
                if seen.setdefault(_without_y(call), answer) != answer:
                    return False
        return True

    def _compare(
        self,
        op: Any,
        key: Key,
        main: Key,
        calls: list[tuple[Any, ...]],
        adapt: Callable[[tuple[Any, ...]], tuple[Any, ...]],
    ) -> None:
        """Report the first call on which two overloads part."""
        other, standard = self._callable(op, key), self._callable(op, main)
        if other is None or standard is None or key in self._reported:
            return
        method, general = self.symbols.declared[key], self.symbols.declared.get(main)
        for call in calls:
            given, expected = _answer(other, call), _answer(standard, adapt(call))
            if _RAISES in (given, expected) or _agree(given, expected):
                continue
            if key[0] == "update" and key[1][0] == COMPLEX and general in self.module.methods:
                self.module.keep_mixed(method, general)
            self._report(
                key,
                key,
                f"overloads disagree: on ({', '.join(map(repr, call))}), {method.signature} gives "
                f"{given!r} and {main[0]}({', '.join(map(str, main[1]))}) gives {expected!r}. "
                f"The port keeps {'both' if method in self.module.methods else 'the second'}",
            )
            return

    def try_zero(self, op: Any) -> None:
        """Look for an element that loses to the zero value, although it beats other data."""
        zero = _answer(op.zeroPair, ())
        for pairwise in [p for element, p in self._forms if element == DOUBLE and zero != _RAISES]:
            key, keep_key = UPDATES[pairwise], OPS[pairwise]
            update, keep = self._callable(op, key), self._callable(op, keep_key)
            if update is None or keep is None:
                continue
            elements = _calls(keep_key)
            rivals = {value for each in elements if (value := _answer(keep, each)) != _RAISES}
            for element in elements:
                if _answer(update, (*zero, *element, 0)) == zero[1] != 0 and any(
                    _answer(update, (rival, 0, *element, 1)) == 1 for rival in rivals
                ):
                    data = " and ".join(f"{n} = [{v}]" for n, v in zip("xy", element, strict=False))
                    hint = " (Double.MIN_VALUE is tiny and positive)" * (zero[0] == math.ulp(0.0))
                    has_zero = ("zeroDouble", ()) in self.symbols.declared
                    self._report(
                        "zero",
                        ("zeroDouble", ()) if has_zero else key,
                        f"the zero value {zero[0]!r}{hint} beats real data: {data} gives index "
                        f"{zero[1]}. Have update take any element while accumIdx < 0",
                    )

    def try_kernel(self, op: Any, settings: dict[str, Any]) -> None:
        """Look for an input on which the kernel that `opNum` names answers otherwise."""
        pairwise = (DOUBLE, False) not in self._forms and (DOUBLE, True) in self._forms
        update, keep = (self._callable(op, keys[pairwise]) for keys in (UPDATES, OPS))
        kernel = _answer(op.opNum, ()) if self.module.kernel is None else self.module.kernel
        if update is None or keep is None or kernel == _RAISES or "kernel" in self._reported:
            return
        kernel = op_kernels.named_by(kernel)
        arguments = vars(op).get("_search")
        match = arguments and builtin_of(FirstIndex(None, *arguments))
        search = [match.condition] if isinstance(match, Match) else []
        if kernel >= op_kernels.FIRST_SEARCH and not search:
            return  # What it would test is unknown. The check runs it, and says.

        def fold(*rows: list[float]) -> int:
            value, index = op.zeroPair()
            for position, element in enumerate(zip(*rows, strict=True)):
                if update(value, index, *element, position) == position:
                    value, index = keep(*element), position
            return int(index)

        def by_update(table: meanings.Table) -> Array:
            answers = (
                _answer(fold, row) for row in zip(*map(np.ndarray.tolist, table), strict=True)
            )
            return np.array([meanings.THROWS if one == _RAISES else one for one in answers])

        def by_kernel(table: meanings.Table) -> Any:
            if kernel < 0:
                return np.zeros(len(table[0]), int)
            test = search * (kernel >= op_kernels.FIRST_SEARCH)
            function = getattr(reductions, op_kernels.FUNCTIONS[kernel])
            return function(table[0], *test, axis=1, backend="reference")

        numbers = [each.getValue() for each in search]
        numbers += [each for each in vars(op).values() if isinstance(each, int | float)]
        tables = meanings.telling_tables(numbers, pairwise)
        if parting := meanings.first_parting(tables, by_update, by_kernel):
            given = (f"{name} = {value!r}" for name, value in settings.items())
            message = parting.told(kernel, lambda row: repr(row.tolist()), given)
            follows = "the kernel" if self.module.by_kernel else "update"
            key = ("opNum", ()) if ("opNum", ()) in self.symbols.declared else UPDATES[pairwise]
            self._report("kernel", key, f"{message}. The port follows {follows}")

    def try_splitting(self, op: Any) -> None:
        for element, pairwise in self._forms:
            # A run says best what is wrong with an op that fails here.
            with contextlib.suppress(Nd4jOpsError, *_OWN_ERRORS):
                report = check_op(UserRule(op, pairwise, element == COMPLEX))
                if report.reason == GAVE_UP:
                    self.gave_up = True
                elif not report.ok:
                    message = str(report)
                    if "depends on the split" not in message:
                        message = f"the answer may depend on the split: {message}"
                    self._report("split", update_key(element, element, pairwise), message)


def _setting(keyword: Keyword, variant: int) -> Any:
    type_ = keyword.type
    if type_.name == "array":
        return (1, 2, 3, 4)
    if type_ == STRING or type_.is_enum:
        return keyword.default.known if keyword.default else "" if type_ == STRING else 0
    if type_ == CONDITION:
        return Conditions.lessThan(0.5) if variant % 2 else Conditions.greaterThan(0.5)
    if type_.name == "Pair":
        return (1, 2)
    if type_ == BOOLEAN:
        return variant % 2 == 0
    return variant + (0.5 if type_.is_floating else 1)


def _calls(key: Key) -> list[tuple[Any, ...]]:
    """Arguments for an overload, the most telling first."""
    name, types = key
    columns = []
    for position, type_ in enumerate(types):
        is_y = len(types) == (2 if name == "op" else 5) and position == (1 if name == "op" else 3)
        if type_ == COMPLEX:
            columns.append([3 + 4j, -1 + 0j, 6j][: 2 if is_y else None])
        elif type_.is_floating:
            columns.append(list(_VALUES[: 3 if is_y else None]))
        else:
            columns.append([0, -1] if position == 1 else [1])
    return list(itertools.product(*columns))


def _unchanged(call: tuple[Any, ...]) -> tuple[Any, ...]:
    return call


def _without_y(call: tuple[Any, ...]) -> tuple[Any, ...]:
    return call[:1] if len(call) == 2 else call[:3] + call[4:]


def _answer(function: Any, call: tuple[Any, ...]) -> Any:
    try:
        return function(*call)
    except Exception:
        return _RAISES


def _agree(given: Any, expected: Any) -> bool:
    if isinstance(given, tuple):
        return bool(given[1] == expected[1])
    both_nan = cmath.isnan(given) and cmath.isnan(expected)
    return both_nan or cmath.isclose(given, expected, rel_tol=1e-4, abs_tol=1e-4)
