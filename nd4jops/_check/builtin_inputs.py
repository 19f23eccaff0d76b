"""The inputs and options on which the built-ins are checked."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from functools import lru_cache
from typing import Any

import numpy as np
from hypothesis import strategies as st

from nd4jops import _dtypes
from nd4jops._check import inputs
from nd4jops._check.cases import AS_GIVEN, PLAIN, Case
from nd4jops._check.drawing import examples
from nd4jops._check.faults import MATCHES
from nd4jops._dtypes import Array, DType
from nd4jops._ops.builtins import BUILTINS
from nd4jops._ops.conditions import FACTORIES, Comparison
from nd4jops._ops.records import Monoid

RECURRENCE = "linear_recurrence"
NOT_IN_ND4J = ("logcumsumexp", "cummax", "cummin", RECURRENCE)

# Short inputs and long ones. The old versions hold only the first two types.
_COUNTS = {"float64": (50, 3), "float32": (50, 3), "float16": (24, 8), "bfloat16": (16, 2)}
_OTHER_COUNTS = (10, 1)


def generated(op: str, options: Mapping[str, Any], seed: int, is_brief: bool) -> list[Case]:
    """Inputs of every type. `options` are those that the caller's op fixes.

    Each type and layout has a kernel to compile, so a brief run keeps the layouts and axes for
    float32 and float64, and gives only those two to the ops that ND4J lacks.
    """
    needs_complex = any(isinstance(test.value, complex) for test in _comparisons(options))
    cases: list[Case] = []
    for dtype in inputs.DTYPES:
        if needs_complex and dtype.kind != "c":
            continue
        is_reduced = is_brief and dtype not in inputs.FLOATS[:2]
        if (is_reduced and op in NOT_IN_ND4J) or (op == "logcumsumexp" and dtype.kind == "c"):
            continue
        # Complex arithmetic on infinities has no one right answer.
        is_tame = op == RECURRENCE or (dtype.kind == "c" and isinstance(BUILTINS[op].op, Monoid))
        arrays = _arrays(dtype, seed, is_tame, has_factors=op == RECURRENCE)
        each = (
            _with_options(_flattened(one) if is_reduced else one, op, options) for one in arrays
        )
        cases += examples(st.tuples(*each), 1, seed, op, dtype.name)[0]
    return cases


def _comparisons(options: Mapping[str, Any]) -> Iterable[Comparison]:
    return options["condition"]._tests() if "condition" in options else ()


def _flattened(case: Case) -> Case:
    return replace(case, values=tuple(map(np.ravel, case.values)), axis=None, layout=PLAIN)


def given(op: str, options: Mapping[str, Any], x: Array, axis: Any) -> list[Case]:
    """The caller's array, with whatever else the op needs."""
    if op == RECURRENCE:
        return [Case((x, np.full(x.shape, 0.5, np.float32)), axis, AS_GIVEN)]
    if op in MATCHES and not options:
        middle = x.flat[x.size // 2].real if x.size else 0
        value = float(middle) if _dtypes.kind(x.dtype) in "fc" else int(middle)
        conditions = [Comparison(test, value) for test in ("greaterThan", "lessThan", "equals")]
        return [Case((x,), axis, AS_GIVEN, {"condition": one}) for one in conditions]
    return [Case((x,), axis, AS_GIVEN, options)]


@st.composite
def _with_options(draw: st.DrawFn, case: Case, op: str, fixed: Mapping[str, Any]) -> Case:
    if fixed:
        x = case.values[0].copy()
        for test in _comparisons(fixed):  # Plant a value on either side of each.
            near = test.value + draw(st.sampled_from([0, 0, test.eps, -2 * test.eps, 1, -1]))
            with np.errstate(all="ignore"):
                planted = np.array(float(near.real)).astype(x.dtype)
            x.flat[draw(st.integers(0, x.size - 1))] = planted
        return replace(case, values=(x,), options=fixed)
    if op in MATCHES:
        return replace(case, options={"condition": draw(_conditions(case.values[0]))})
    choices: dict[str, Any] = {}
    if BUILTINS[op].is_scan:
        choices["reverse"] = True
    if isinstance(BUILTINS[op].op, Monoid):
        choices["exclusive"] = True
    elif op != RECURRENCE:
        choices["ties"] = "last"
    if op != RECURRENCE:
        choices["nan"] = "skip"
    # Seldom, since ND4J lacks most of them.
    options = {name: value for name, value in choices.items() if draw(st.integers(0, 7)) == 7}
    return replace(case, options=options)


@lru_cache(maxsize=32)
def _arrays(dtype: DType, seed: int, is_tame: bool, has_factors: bool) -> list[Case]:
    """The ops share these, since drawing an array takes longer than checking it."""
    short, long = _COUNTS.get(dtype.name, _OTHER_COUNTS)
    palettes = [inputs.palettes(dtype, hard=not is_tame)]
    if has_factors:
        factors = [1, 0, 1] if dtype.kind in "biu" else [0.5, 1, -1, 0.9, 0]
        palettes.append(st.permutations(factors).map(lambda some: np.array(some, dtype)))
    return [
        *examples(inputs.cases(palettes), short, seed, dtype.name),
        *examples(inputs.long_runs(dtype), 0 if has_factors else long, seed, dtype.name, "long"),
    ]


@st.composite
def _conditions(draw: st.DrawFn, x: Array) -> Comparison:
    """A test against one of the array's own values, or one near it."""
    test = draw(st.sampled_from(FACTORIES))
    if test.startswith("is") or test == "notFinite":
        return Comparison(test, -1)  # as the factories make it
    element = x.flat[draw(st.integers(0, x.size - 1))]
    value: Any = complex(element).real
    if x.dtype.kind in "biu":
        # ND4J takes the value as a double, and the cast of one out of range is undefined.
        value = min(max(int(element), -100), 100) + draw(st.sampled_from([0, 0, 0, 0.5]))
    elif draw(st.integers(0, 3)) == 3:
        value = draw(st.sampled_from([-value, value * (1 + 1e-6), 0.1, 2.5]))
    return Comparison(test, value)
