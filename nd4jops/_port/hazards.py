"""Faults of the Java that the port keeps, found by running the translation on small values."""

import ast
import cmath
import contextlib
import itertools
import math
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from nd4jops._errors import Nd4jOpsError
from nd4jops._port import protocol
from nd4jops._port.constructor import Keyword
from nd4jops._port.declarations import Method
from nd4jops._port.javatypes import BOOLEAN, COMPLEX, DOUBLE, STRING
from nd4jops._port.loading import run_module
from nd4jops._port.module import Module
from nd4jops._port.protocol import Key, op_key, update_key
from nd4jops._port.source import Refusal
from nd4jops._user import index_laws
from nd4jops._user.user_rule import UserRule

# Exact in single precision, so that rounding alone does not set overloads apart.
_VALUES = (-3.0, 2.0, 5.0, -6.0, 0.5, 0.0, -0.25, 1.0, 96.0, -80.0)
_MAX_STEPS = 2_000_000
_RAISES = "an exception"
# What a ported `throw`, a division by zero and the end of the steps raise.
_OWN_ERRORS = (ArithmeticError, RuntimeError, StopIteration, ValueError)
# On doubles: for one input, and pairwise.
_UPDATES = [update_key(DOUBLE, DOUBLE, pairwise) for pairwise in (False, True)]
_OPS = [op_key(DOUBLE, pairwise) for pairwise in (False, True)]


def examine(module: Module) -> None:
    """Note the op's faults, and keep any overload that it needs to stay faithful."""
    probe = _Probe(module)
    with np.errstate(all="ignore"):
        for op in probe.instances():
            probe.compare_overloads(op)
            probe.try_zero(op)
            probe.try_splitting(op)
    if next(probe.steps, None) is None:
        module.symbols.note(None, "the search for faults was cut short, by a loop that may not end")


class _Probe:
    def __init__(self, module: Module) -> None:
        self.module, self.symbols = module, module.symbols
        # Every loop and call takes a step, and raises once there are none left.
        self.steps = iter(range(_MAX_STEPS))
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
        self._extra: set[Method] = set()
        for key in (*protocol.FOLDED, protocol.COMBINE_PAIRS):
            method = self.symbols.declared.get(key)
            if method and not protocol.is_stub(method) and not protocol.is_placeholder(method):
                with contextlib.suppress(Refusal):
                    self._extra |= module.closure([method])
                    self._others[key] = method

    def instances(self) -> Iterator[Any]:
        """The op with a few settings."""
        tree = ast.parse(self.module.source(self._extra))
        for node in list(ast.walk(tree)):
            if isinstance(node, ast.For | ast.While | ast.FunctionDef):
                node.body.insert(0, ast.parse("_step()").body[0])
        keywords = self.module.initializer.keywords
        for attempt in range(2 if keywords else 1):
            settings = {each.name: _setting(each, attempt + i) for i, each in enumerate(keywords)}
            if attempt == 0:
                settings = {k.name: settings[k.name] for k in keywords if k.default is None}
            # The constructor may turn these values down.
            with contextlib.suppress(Exception):
                probed = run_module(ast.unparse(tree), _step=self.steps.__next__)
                yield getattr(probed, self.symbols.class_name)(**settings)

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
        for single, pairwise in (_UPDATES, _OPS):
            if {single, pairwise} <= self.symbols.declared.keys() and self._ignores_y(op):
                self._compare(op, pairwise, single, _calls(pairwise), _without_y)

    def _ignores_y(self, op: Any) -> bool:
        for key in (_UPDATES[True], _OPS[True]):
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
            key, keep_key = _UPDATES[pairwise], _OPS[pairwise]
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

    def try_splitting(self, op: Any) -> None:
        for element, pairwise in self._forms:
            # A run says best what is wrong with an op that fails here.
            with contextlib.suppress(Nd4jOpsError, *_OWN_ERRORS):
                report = index_laws.check_probes(UserRule(op, pairwise, element == COMPLEX))
                if not report.ok:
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
