"""The cross-check of a user's op: against another op, and its own kernels against its loop."""

import itertools
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from nd4jops import _classes
from nd4jops._backends.jvm import JavaOp
from nd4jops._check.drawing.samples import Samples
from nd4jops._check.ops import executioner
from nd4jops._check.ops.entrants import Entrant, enter
from nd4jops._check.ops.methods import Difference, Pair, close
from nd4jops._check.trial import loop
from nd4jops._check.trial.cases import Case, literal
from nd4jops._check.trial.loop import LOOP, NATIVE, Progress, Side, Trial, Verdict, crashed
from nd4jops._check.trial.report import Failure, Mismatch, Report, Tally, pytest_function, shown
from nd4jops._dtypes import Array
from nd4jops._errors import InvalidTypeError, InvalidValueError
from nd4jops._nd4j import op_kernels
from nd4jops._nd4j.faults import Fault

_MOST_TRACED = 2000
_MOST_CUT = 16


class OpTrial(Trial):
    """Holds one side to another. Indices compare exactly, and values but for their last bits."""

    def __init__(self, standard: Side, side: Side, entrants: Sequence[Entrant]) -> None:
        self.sides = [standard, side]
        self._entrants = entrants
        self._has_answered, self._failure = False, Failure("")

    def run(self, cases: Sequence[Case], report: Report, progress: Progress) -> None:
        loop.run(self, cases, report, progress)
        if report.ok and not self._has_answered:
            name, cause = self._entrants[0].name, self._failure.message
            raise InvalidValueError(f"{name} gave no answer to compare, on any input: {cause}")

    def heading(self, side: Side) -> str | None:
        standard = self.sides[0]
        return None if side is standard else f"{side.name} against {standard.name}"

    def judge(self, case: Case, answers: dict[Side, Any]) -> list[Verdict]:
        if crashes := [side for side, answer in answers.items() if crashed(answer)]:
            return [Verdict(side, is_crash=True) for side in crashes]
        if len(answers) < 2:
            return []
        expected, actual = answers.values()
        if isinstance(expected, Failure) or isinstance(actual, Failure):
            self._failure = actual if isinstance(actual, Failure) else expected
            agrees = isinstance(expected, Failure) and isinstance(actual, Failure)
            if agrees and len((tables := case.rows())[0]) > 1:
                # One slice that throws on both sides must not hide the others.
                slices = (replace(case, values=row, axis=None) for row in zip(*tables, strict=True))
                for one in itertools.islice(slices, _MOST_TRACED):
                    if verdicts := self.judge(one, self.answers(one, self.sides)):
                        return verdicts
        else:
            self._has_answered = True
            agrees = np.array_equal(expected.index, actual.index)
            agrees = agrees and bool(close(*map(_values, (expected, actual))).all())
        return [] if agrees else [Verdict(self.sides[1])]

    def explain(
        self, case: Case, answers: dict[Side, Any], side: Side, fault: Fault | None
    ) -> Mismatch:
        standard, other = self.sides
        lines = [line for entrant in self._entrants for line in entrant.setup()]
        lines += case.source()
        if len(self._entrants) == 1:
            # No public function both forces a split and gives the value, but this one tries splits.
            arguments = f'{self._entrants[0].arguments(case)}, against="reference"'
            lines += [f"report = nd4jops.crosscheck({arguments})", "assert report.ok, str(report)"]
        else:
            lines += [
                f"actual = {other.source(case)}",
                f"expected = {standard.source(case)}",
                "np.testing.assert_array_equal(actual.index, expected.index)",
                "np.testing.assert_allclose(actual.value, expected.value, rtol=1e-15)",
            ]
        remarks = list(self._parting(case))
        if case.chunk_size is not None and len(self._entrants) == 1:
            remarks.append(f"The split run was cut into chunks of {case.chunk_size}.")
        name = self._entrants[0].name
        what = "crashed" if crashed(answers.get(side)) else f"differs from {standard.name}"
        return Mismatch(
            op=name,
            side=side.name,
            x=case.x,
            y=case.arrays[1] if len(case.arrays) > 1 else None,
            axis=case.axis,
            answers={one.name: answer for one, answer in answers.items()},
            test=pytest_function(name, lines),
            headline=f"Unexplained: {side.name} {what} in {name}",
            described=case.describe(),
            remarks=tuple(remarks),
        )

    def _parting(self, case: Case) -> Iterator[str]:
        pair = _pair(self._entrants, len(case.values) > 1)
        if pair is None or case.size > _MOST_TRACED or case.x.dtype.kind == "c":
            return
        tables = [table.astype(float).tolist() for table in case.rows()]
        for row in zip(*tables, strict=True):
            if parting := pair.first_parting(list(zip(*row, strict=True))):
                position, difference = parting
                yield f"They part at element {position}:"
                for which, entrant in enumerate(self._entrants):
                    answer = shown(difference.answers[which])
                    yield f"  {entrant.label}: {difference.spelled(which)} -> {answer}"
                return


def _values(result: Any) -> Array:
    return np.asarray(result.value).astype(complex)


def _pair(entrants: Sequence[Entrant], pairwise: bool, is_complex: bool = False) -> Pair | None:
    methods = [entrant.methods(pairwise, is_complex) for entrant in entrants]
    if len(methods) != 2 or methods[0] is None or methods[1] is None:
        return None
    return Pair(methods[0], methods[1])


def compare(
    ours: Entrant,
    others: Sequence[Entrant],
    given: Sequence[Case],
    report: Report,
    progress: Progress,
) -> None:
    """Check an op against each of the others, and Java ops against ND4J's executioner."""
    if _is_a_kernel(ours):
        for other in others or [_builtin_twin(ours)]:
            _compare_with_kernel(ours, other, given, report, progress)
    else:
        with_rules = [other for other in others if not _is_a_kernel(other)]
        for java in filter(_is_a_kernel, others):
            _compare_with_kernel(java, ours, given, report, progress)
        if with_rules or not others:
            _compare_rules(ours, with_rules, given, report, progress)
    if not any(crashed(one) for found in report.mismatches for one in found.answers.values()):
        for entrant in (ours, *others):
            if isinstance(entrant.op, JavaOp) and not _is_a_kernel(entrant):
                executioner.note_two_meanings(entrant.op, given, report)


def _is_a_kernel(entrant: Entrant) -> bool:
    """Whether it is a Java op with no `update` of its own, so that `opNum` is all it means."""
    return isinstance(entrant.op, JavaOp) and entrant.op.instance.by_kernel


def _builtin_twin(java: Entrant) -> Entrant:
    kernel, condition = (
        java.op.instance.kernel,
        op_kernels.condition_of(java.op.instance.extra_args),
    )
    is_search = kernel >= op_kernels.FIRST_SEARCH
    if kernel < 0 or (is_search and condition is None):
        return java  # It has none, and the comparison says why.
    twin = getattr(_classes, op_kernels.CLASSES[kernel])
    return enter([twin(None, condition) if is_search else twin()])[0]


def _compare_with_kernel(
    java: Entrant, other: Entrant, given: Sequence[Case], report: Report, progress: Progress
) -> None:
    before = len(report.mismatches)
    executioner.compare_with_kernel(java, other, given, report, progress)
    # Against a built-in it is ND4J that is wrong, but here production is the standard.
    for number, found in enumerate(report.mismatches[before:], before):
        if found.side not in (LOOP, NATIVE) and not crashed(found.answers.get(found.side)):
            headline = f"Unexplained: {other.name} differs from {java.name} on {found.side}"
            report.mismatches[number] = replace(found, op=other.name, headline=headline)


def _compare_rules(
    ours: Entrant,
    others: Sequence[Entrant],
    given: Sequence[Case],
    report: Report,
    progress: Progress,
) -> None:
    """The loops and the methods, and then each op against its own split runs."""
    everyone = [ours, *others]
    forms = [len(given[0].values) > 1] if given else _shared_forms(everyone)
    uncompiled = [one for one in everyone if others and one.compiles_slowly()]
    report.notes += [
        f"Note: {one.name} is long and would be slow to compile, so only its plain loop was "
        "compared. To check its kernels too, check the Python op by itself, with nd4jops check "
        'my_op.py or against="reference".'
        for one in uncompiled
    ]
    for pairwise in forms:
        samples = Samples(
            (c for one in everyone for c in one.constants(pairwise)), pairwise, report.seed
        )
        for other in () if given else others:
            _drop_near_ties([ours, other], samples, report)
        cases = given or [*samples.tables(), *samples.arrays()]
        for other in others:
            pair = [ours, other]
            OpTrial(other.loop(), ours.loop(), pair).run(cases, report, progress)
            if not given:
                _compare_calls(pair, samples, report)
        # Compiling takes seconds, and tells nothing new about an op whose loop is wrong.
        for entrant in everyone if report.ok else ():
            split = OpTrial(entrant.loop(), entrant.split(), [entrant])
            if isinstance(entrant.op, JavaOp) and others:
                _note_split(split, _every_split(given) or cases, report, progress)
            elif entrant not in uncompiled:
                split.run(_every_split(given) or cases, report, progress)


def _every_split(given: Sequence[Case]) -> list[Case]:
    """The caller's arrays: short ones cut in every way, and long ones in a few chunks."""
    return [
        replace(case, chunk_size=size)
        for case in given
        for size in (range(1, case.size + 2) if case.size <= _MOST_CUT else [case.size // 7])
    ]


def _shared_forms(everyone: Sequence[Entrant]) -> list[bool]:
    """Every form that one op is meant for and the others can run."""
    meant = {form for entrant in everyone for form in entrant.forms()}
    shared = [form for form in sorted(meant) if all(one.runs(form) for one in everyone)]
    if not shared:
        kinds = (
            f"{one.label} takes {'x and y' if any(one.forms()) else 'x alone'}" for one in everyone
        )
        raise InvalidTypeError(f"{', but '.join(kinds)}. Give both the same form of update.")
    return shared


def _drop_near_ties(pair: Sequence[Entrant], samples: Samples, report: Report) -> None:
    """Where the two maths libraries round an element's value apart, either may win a near tie."""
    methods = _pair(pair, samples.pairwise)
    if methods is None:
        return
    apart = methods.rounded_apart(samples.elements)
    if 0 < sum(apart) < len(apart):
        samples.elements = [e for e, drop in zip(samples.elements, apart, strict=True) if not drop]
        report.notes.append(
            f"Note: op differs in its last bits on {sum(apart)} of {len(apart)} values, as exp, "
            "log and pow do between languages. They were left out: either may win a near tie."
        )


def _compare_calls(pair: Sequence[Entrant], samples: Samples, report: Report) -> None:
    tally = report.tallies.setdefault("calls of methods", Tally())
    meetings = samples.meetings()
    for is_complex in (False, True):
        methods = _pair(pair, samples.pairwise, is_complex)
        if methods is None:
            continue
        elements = samples.elements
        if is_complex:
            parts = itertools.cycle((0.0, 1.0, -2.0, 4.0, 0.5))
            elements = [tuple(complex(real, next(parts)) for real in one) for one in elements]
        merges = not is_complex and all(one.merges(samples.pairwise) for one in pair)
        for difference in methods.differences(elements, meetings, merges):
            report.mismatches.append(_call_mismatch(pair, difference))
        tally.agreed += methods.agreed
        tally.unexplained += methods.differed


def _call_mismatch(pair: Sequence[Entrant], difference: Difference) -> Mismatch:
    # The test holds the Python side to the other's answer, which needs no JVM.
    tested = int(isinstance(pair[0].op, JavaOp))
    ours, expected = pair[tested], difference.answers[1 - tested]
    call = f"{ours.variable}.{difference.spelled(tested)}"
    if isinstance(expected, Failure):
        lines = ["import pytest", *ours.setup(), "with pytest.raises(Exception):", f"    {call}"]
    else:
        lines = [
            *ours.setup(),
            f"np.testing.assert_allclose({call}, {literal(expected)}, rtol=1e-15)",
        ]
    return Mismatch(
        op=pair[0].name,
        side=ours.label,
        x=None,
        y=None,
        axis=None,
        answers={one.label: answer for one, answer in zip(pair, difference.answers, strict=True)},
        test=pytest_function(f"{pair[0].name} {difference.method}", lines),
        headline=f"Unexplained: a call of {difference.method} differs in {pair[0].name}",
        described=difference.spelled(tested),
        remarks=(),
    )


def _note_split(split: OpTrial, cases: Sequence[Case], report: Report, progress: Progress) -> None:
    """A rule that depends on the split is the Java op's own trait, and no fault of its port."""
    apart = Report(report.name, report.seed)
    split.run(cases, apart, progress)
    for mismatch in apart.mismatches:
        if any(map(crashed, mismatch.answers.values())):
            report.mismatches.append(mismatch)
            continue
        lines = [
            "Note: the Java op's answer depends on the split. nd4jops gives the loop's answer."
        ]
        report.notes.append("\n  ".join([*lines, *mismatch.comparison()]))
    if apart.ok:
        for heading, tally in apart.tallies.items():
            report.tallies.setdefault(heading, Tally()).agreed += tally.agreed
