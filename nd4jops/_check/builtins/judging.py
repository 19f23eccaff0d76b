"""The cross-check of a built-in: the plain loop, the native kernels and ND4J."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np

from nd4jops import _backends, _dtypes
from nd4jops._backends import jvm
from nd4jops._backends.base import Backend
from nd4jops._check.builtins import simulation
from nd4jops._check.builtins.accuracy import Standard
from nd4jops._check.builtins.builtin_inputs import RECURRENCE, TOP_K
from nd4jops._check.trial.cases import Case, literal
from nd4jops._check.trial.loop import LOOP, NATIVE, Side, Trial, Verdict, crashed, same
from nd4jops._check.trial.report import Failure, KnownFault, Mismatch, pytest_function
from nd4jops._dtypes import Array
from nd4jops._functions import reductions, scans, top
from nd4jops._functions.arguments import with_rules
from nd4jops._functions.cumulation import cumulate
from nd4jops._functions.recurrence import recur
from nd4jops._functions.result import IndexResult
from nd4jops._functions.running import scan_op
from nd4jops._nd4j.faults import Fault
from nd4jops._ops.builtins import BUILTINS
from nd4jops._ops.records import Extremum, Match, Monoid
from nd4jops._slices import Split, slice_length

# The second array of a built-in is the factors of a recurrence.
_ARRAY_NAMES = "xa"


def call(op: str, case: Case, backend: Any, threads: int | None = None) -> Any:
    """The public function, as a user calls it."""
    home = scans if BUILTINS[op].is_scan else top if op == TOP_K else reductions
    function = getattr(home, op)
    arrays = reversed(case.arrays)  # a recurrence takes its factors first
    return function(*arrays, axis=case.axis, **_keywords(case), backend=backend, threads=threads)


def _keywords(case: Case) -> dict[str, Any]:
    """A case has only a pattern of codes, which still fits after it has been shrunk."""
    options = dict(case.options)
    if "groups" in options:
        options["groups"] = np.resize(options["groups"], slice_length(case.x.shape, case.axes))
    return options


def _call_natively(op: str, backend: Any, case: Case) -> Any:
    """With the split that the case asks for, which the public functions have no keyword for."""
    builtin, options, x = BUILTINS[op], dict(case.options), case.x
    split = Split(chunk_size=case.chunk_size)
    rule: Any = builtin.op
    if case.chunk_size is None or op == "argminmax" or "groups" in options:
        return call(op, case, backend)
    if op == RECURRENCE:
        return recur(case.arrays[1], x, case.axis, 0, "reverse" in options, backend, split)
    if isinstance(rule, Monoid):
        return cumulate(rule, x, case.axis, backend=backend, split=split, **options)
    if op == TOP_K:
        rule = Extremum(largest=options.get("largest", True))
    if isinstance(rule, Extremum):
        rule = with_rules(rule, options.get("nan", "propagate"), options.get("ties", "first"))
    else:
        rule = Match(options["condition"], last=op == "last_index")
    if op == TOP_K:
        return top.top_of(rule, x, options["k"], case.axis, backend, split)
    if builtin.is_scan:
        how = "reverse" in options, backend, split
        return scan_op(rule, x, None, case.axis, *how, window=options.get("window"))
    return reductions.reduce_op(rule, x, None, case.axis, False, backend, split).index


def _source(op: str, extra: str, case: Case) -> str:
    arguments = ["a, x" if op == RECURRENCE else "x", f"axis={case.axis}"]
    arguments += [f"{name}={literal(value)}" for name, value in _keywords(case).items()]
    return f"nd4jops.{op}({', '.join(arguments)}{extra})"


def side_name(backend: jvm.JvmBackend) -> str:
    return f"ND4J {backend.version}"


def _nd4j_side(op: str, backend: jvm.JvmBackend) -> Side:
    source = partial(_source, op, f', backend="{backend.name}", threads=1')
    # On more threads ND4J's answer can change from run to run, and a seed could not repeat it.
    run = partial(call, op, backend=backend, threads=1)
    return Side(side_name(backend), run, source, backend.version)


def backend_for(backend: Any) -> Backend:
    """A back end, with ND4J in a child JVM so that a crash is only a finding."""
    chosen = _backends.choose(backend)
    if isinstance(backend, str) and isinstance(chosen, jvm.JvmBackend):
        return jvm.isolated(chosen.version)
    return chosen


class BuiltinTrial(Trial):
    def __init__(
        self, op: str, nd4j: Sequence[jvm.JvmBackend], loop: Any = "reference", native: Any = None
    ) -> None:
        """`loop` and `native` are the back ends that stand for our own two sides."""
        self.op = op
        self.sides = [
            Side(
                LOOP,
                partial(call, op, backend=loop),
                partial(_source, op, ', backend="reference"'),
            ),
            Side(NATIVE, partial(_call_natively, op, native), partial(_source, op, "")),
            *(_nd4j_side(op, backend) for backend in nd4j),
        ]

    def judge(self, case: Case, answers: dict[Side, Any]) -> list[Verdict]:
        loop = self.sides[0]
        ours = answers[loop]
        if isinstance(ours, Failure):
            return [Verdict(loop)]
        standard = self._standard(case, ours)

        def is_right(answer: Any, in_own_type: bool = False) -> bool:
            pairs = list(zip(_parts(answer), _parts(ours), strict=True))
            if any((one.shape, one.dtype) != (other.shape, other.dtype) for one, other in pairs):
                return False
            if standard is not None:
                return standard.accepts(answer, in_own_type)
            return all(same(one, other).all() for one, other in pairs)

        def is_ours(flat: Array) -> bool:
            return bool(standard.accepts(flat) if standard else same(flat, _flat(ours)).all())

        verdicts = []
        for side, answer in answers.items():
            version = side.nd4j_version
            if isinstance(answer, Failure):
                verdicts.append(Verdict(side, is_crash=crashed(answer)))
            elif not is_right(answer, in_own_type=version is not None):
                causes = (
                    simulation.explain(self.op, version, case, _flat(answer), is_ours)
                    if version
                    else ()
                )
                verdicts.append(Verdict(side, causes))
        return verdicts

    def _standard(self, case: Case, ours: Any) -> Standard | None:
        """For the ops that round. The rest must equal the plain loop, as must a sum by group."""
        rounds = isinstance(ours, np.ndarray) and _dtypes.kind(ours.dtype) in "fc"
        return (
            Standard(self.op, case, ours.dtype) if rounds and "groups" not in case.options else None
        )

    def explain(
        self, case: Case, answers: dict[Side, Any], side: Side, fault: Fault | None
    ) -> Mismatch:
        ours = answers[self.sides[0]]
        standard = self._standard(case, ours)
        if fault is not None:
            answers = {one: answers[one] for one in (self.sides[1], side) if one in answers}
        remarks = []
        if standard is not None:
            remarks.append(_closer(standard, answers, ours.size))
        if side.name == NATIVE and case.chunk_size is not None:
            remarks.append(f"The native run was cut into chunks of {case.chunk_size}.")
        fields: dict[str, Any] = {
            "op": self.op,
            "side": side.name,
            "x": case.x,
            "y": None,
            "axis": case.axis,
            "answers": {one.name: answer for one, answer in answers.items()},
            "test": self._test(case, side, ours, standard),
            "described": case.describe(_ARRAY_NAMES),
            "remarks": tuple(remarks),
        }
        if fault is None:
            what = "crashed" if crashed(answers.get(side)) else "is wrong"
            return Mismatch(**fields, headline=f"Unexplained: {side.name} {what} in {self.op}")
        return KnownFault(
            **fields,
            headline=f"Known fault {fault.name}: {self.op} on {side.name}",
            name=fault.name,
            version=str(side.nd4j_version),
            description=fault.description,
            workaround=fault.workaround,
        )

    def _test(self, case: Case, side: Side, ours: Any, standard: Standard | None) -> str:
        lines = [*case.source(_ARRAY_NAMES), f"actual = {side.source(case)}"]
        if side.name == NATIVE and case.chunk_size is not None:
            lines[-1] += f"  # seen with ParallelExecutor(chunk_size={case.chunk_size})"
        loop, native, *_ = self.sides
        lines.append(f"expected = {(native if side is loop else loop).source(case)}")
        if standard is not None:
            relative, absolute = standard.tolerances(side.nd4j_version is not None)
            wide = "complex" if ours.dtype.kind == "c" else "float"
            tolerances = f"rtol={relative:.2g}, atol={literal(float(f'{absolute:.2g}'))}"
            compared = f"actual.astype({wide}), expected.astype({wide}), {tolerances}"
            lines.append(f"np.testing.assert_allclose({compared})")
        elif isinstance(ours, IndexResult):
            lines.append("np.testing.assert_array_equal(actual.index, expected.index)")
            lines.append("np.testing.assert_array_equal(actual.value, expected.value)")
        else:
            lines.append("np.testing.assert_array_equal(actual, expected)")
        return pytest_function(f"{self.op} {side.name}", lines)


def _closer(standard: Standard, answers: dict[Side, Any], size: int) -> str:
    errors = {
        side.name: standard.error(answer)
        for side, answer in answers.items()
        if isinstance(answer, np.ndarray) and answer.size == size
    }
    least = min(errors.values())
    listed = ", ".join(f"{name} {error:.3g}" for name, error in errors.items())
    closest = " and ".join(name for name, error in errors.items() if error == least)
    return f"Largest error against extended precision: {listed}. Closest: {closest}."


def _parts(answer: Any) -> list[Array]:
    if isinstance(answer, IndexResult):
        answer = answer.index, answer.value
    return [np.asarray(part) for part in (answer if isinstance(answer, tuple) else [answer])]


def _flat(answer: Any) -> Array:
    return np.concatenate([part.reshape(-1) for part in _parts(answer)])
