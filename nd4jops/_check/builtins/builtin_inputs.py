"""The inputs and options on which the built-ins are checked."""

import enum
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from nd4jops import _dtypes
from nd4jops._check.drawing import inputs
from nd4jops._check.drawing.inputs import Dice
from nd4jops._check.trial.cases import AS_GIVEN, PLAIN, Case
from nd4jops._dtypes import Array, DType
from nd4jops._nd4j.faults import MATCHES
from nd4jops._ops.builtins import BUILTINS
from nd4jops._ops.conditions import FACTORIES, Comparison
from nd4jops._ops.records import Monoid
from nd4jops._slices import slice_length

_FLOATS = (np.dtype("f8"), np.dtype("f4"), np.dtype("f2"), _dtypes.bfloat16())
_INTEGERS = tuple(np.dtype(f"{kind}{size}") for kind in "iu" for size in (1, 2, 4, 8))
DTYPES: tuple[DType, ...] = (*_FLOATS, *_INTEGERS, np.dtype(bool), np.dtype("c8"), np.dtype("c16"))
RECURRENCE, TOP_K = "linear_recurrence", "top_k"
NOT_IN_ND4J = ("logcumsumexp", "cummax", "cummin", RECURRENCE)
# Between them they have each kind of kernel. A report spells out every code, so they are few.
_BY_GROUP, _MOST_GROUPED = ("argmax", "argamin", "argminmax", "cummax", "cumsum"), 1000

# What the wheel has kernels for, with any layout and options.
SHIPPED_OPS = (
    *("argmax", "argmin", "argamax", "argamin", "argminmax"),
    *(*MATCHES, "cumsum", "cummax", "cummin"),
)
SHIPPED_TYPES = tuple(map(np.dtype, ("float64", "float32", "int64", "int32", "bool")))

# Short inputs and long ones. The old versions hold only the first two types.
_COUNTS = {"float64": (50, 3), "float32": (50, 3), "float16": (24, 8), "bfloat16": (16, 2)}
_OTHER_COUNTS = (10, 1)


class Breadth(enum.Enum):
    """How much to try, since each type and layout has a kernel to compile."""

    #: Only the types that the wheel has kernels for.
    QUICK = enum.auto()
    #: Layouts and axes only for float32 and float64, and only those two for ops that ND4J lacks.
    BRIEF = enum.auto()
    FULL = enum.auto()


def generated(op: str, options: Mapping[str, Any], seed: int, breadth: Breadth) -> list[Case]:
    """`options` are those that the caller's op fixes."""
    needs_complex = any(isinstance(test.value, complex) for test in _comparisons(options))
    cases: list[Case] = []
    for dtype in SHIPPED_TYPES if breadth is Breadth.QUICK else DTYPES:
        if needs_complex and dtype.kind != "c":
            continue
        is_reduced = breadth is Breadth.BRIEF and dtype not in _FLOATS[:2]
        if (is_reduced and op in NOT_IN_ND4J) or (op == "logcumsumexp" and dtype.kind == "c"):
            continue
        # Complex arithmetic on infinities has no one right answer.
        is_tame = op == RECURRENCE or (dtype.kind == "c" and isinstance(BUILTINS[op].op, Monoid))
        dice = Dice(seed, op, dtype.name)
        for one in _arrays(dtype, seed, is_tame, has_factors=op == RECURRENCE):
            case = _flattened(one) if is_reduced else one
            cases.append(_with_options(dice, case, op, options, breadth is not Breadth.QUICK))
    return cases


def _comparisons(options: Mapping[str, Any]) -> Iterable[Comparison]:
    return options["condition"].tests() if "condition" in options else ()


def _flattened(case: Case) -> Case:
    return replace(case, values=tuple(map(np.ravel, case.values)), axis=None, layout=PLAIN)


def given(op: str, options: Mapping[str, Any], x: Array, axis: Any) -> list[Case]:
    """The caller's array, with whatever else the op needs."""
    if op == RECURRENCE:
        return [Case((x, np.full(x.shape, 0.5, np.float32)), axis, AS_GIVEN)]
    if op == TOP_K:
        length = slice_length(x.shape, Case((x,), axis).axes)
        return [Case((x,), axis, AS_GIVEN, {"k": k}) for k in sorted({1, min(length, 10), length})]
    if op in MATCHES and not options:
        middle = x.flat[x.size // 2].real if x.size else 0
        value = float(middle) if _dtypes.kind(x.dtype) in "fc" else int(middle)
        conditions = [Comparison(test, value) for test in ("greaterThan", "lessThan", "equals")]
        return [Case((x,), axis, AS_GIVEN, {"condition": one}) for one in conditions]
    return [Case((x,), axis, AS_GIVEN, options)]


def _with_options(
    dice: Dice, case: Case, op: str, fixed: Mapping[str, Any], is_thorough: bool
) -> Case:
    if fixed:
        x = case.values[0].copy()
        for test in _comparisons(fixed):  # Plant a value on either side of each.
            near = test.value + dice.choice([0, 0, test.eps, -2 * test.eps, 1, -1])
            with np.errstate(all="ignore"):
                planted = np.array(float(near.real)).astype(x.dtype)
            x.flat[dice.randrange(x.size)] = planted
        return replace(case, values=(x,), options=fixed)
    if op in MATCHES:
        return replace(case, options={"condition": _condition(dice, case.values[0])})
    choices: dict[str, Any] = {}
    if BUILTINS[op].is_scan:
        choices["reverse"] = True
    if isinstance(BUILTINS[op].op, Monoid):
        choices["exclusive"] = True
    elif op != RECURRENCE:
        choices["ties"] = "last"
    if op == TOP_K:
        choices["largest"] = False
    if op != RECURRENCE:
        choices["nan"] = "skip"
    # Seldom, since ND4J lacks most of them.
    options = {name: value for name, value in choices.items() if dice.one_in(8)}
    if op in ("cummax", "cummin") and is_thorough and dice.one_in(3):
        options["window"] = dice.choice([1, 2, 3, 10, 130, 1000])
    elif op in _BY_GROUP and is_thorough and case.size <= _MOST_GROUPED and dice.one_in(8):
        options["groups"] = [dice.choice([-1, 0, 1, 1, 4]) for _ in range(dice.choice([2, 7, 30]))]
    if op == TOP_K:
        options["k"] = dice.choice([1, 2, 2, 3, 3, 5, 50])
    return replace(case, options=options)


def _arrays(dtype: DType, seed: int, is_tame: bool, has_factors: bool) -> Iterator[Case]:
    dice = Dice(seed, dtype.name)
    short, long = _COUNTS.get(dtype.name, _OTHER_COUNTS)
    factors = [1, 0, 1] if dtype.kind in "biu" else [0.5, 1, -1, 0.9, 0]
    for _ in range(short):
        palettes = [inputs.palette(dice, dtype, hard=not is_tame)]
        if has_factors:
            palettes.append(np.array(dice.sample(factors, len(factors)), dtype))
        yield inputs.case(dice, palettes)
    for _ in range(0 if has_factors else long):
        yield inputs.long_run(dice, dtype)


def _condition(dice: Dice, x: Array) -> Comparison:
    """A test against one of the array's own values, or one near it."""
    test = dice.choice(FACTORIES)
    if test.startswith("is") or test == "notFinite":
        return Comparison(test, -1)  # as the factories make it
    element = x.flat[dice.randrange(x.size)]
    value: Any = complex(element).real
    if x.dtype.kind in "biu":
        # ND4J takes the value as a double, and the cast of one out of range is undefined.
        value = min(max(int(element), -100), 100) + dice.choice([0, 0, 0, 0.5])
    elif dice.one_in(4):
        value = dice.choice([-value, value * (1 + 1e-6), 0.1, 2.5])
    return Comparison(test, value)
