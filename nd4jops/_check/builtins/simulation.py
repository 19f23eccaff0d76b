"""ND4J's kernels in Python, with a switch for each known fault.

A wrong answer is put down to some faults only if the simulation gives that very answer with them
switched on, and gives ours with none. So no fault can cover for a mistake on our side.
"""

import itertools
import math
from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from nd4jops import _dtypes
from nd4jops._backends.reference.slices import from_rows, to_rows
from nd4jops._check.trial.cases import Case
from nd4jops._check.trial.loop import same
from nd4jops._dtypes import Array
from nd4jops._jvm.bridge import wire
from nd4jops._nd4j import faults
from nd4jops._nd4j.calls import LEGACY_START, cast, is_close, lowest
from nd4jops._nd4j.faults import Fault
from nd4jops._nd4j.versions import LEGACY, between
from nd4jops._ops.builtins import ARGMAX, ARGMIN, BUILTINS
from nd4jops._ops.conditions import Comparison
from nd4jops._ops.records import Extremum
from nd4jops._slices import kept_shape

_MOST_AT_ONCE = 4
_LEAST_PER_THREAD, _MOST_THREADS = 1024, 64
#: The one pattern of each type that ND4J takes for NaN.
_NAN_BITS = {"float16": 0x7FFF, "bfloat16": 0x7FC0}
_LARGEST_FINITE_BFLOAT16 = 32768
_FROM_M1, _BETAS = between("1.0.0-M1"), between("1.0.0-beta2", "1.0.0-beta7")
#: These start a search from an infinity, except in the 16-bit types.
_UNBOUNDED = between("1.0.0-beta5", "1.0.0-beta7")


def explain(
    op: str, version: str, case: Case, theirs: Array, is_ours: Callable[[Array], bool]
) -> tuple[Fault, ...]:
    """The fewest faults that give ND4J's answer; none if it is unexplained.

    `is_ours` says whether a flat answer is the one that we hold to be right.
    """
    faultless = Simulation(op, version, case, ()).predict()[0]
    if faultless.shape != theirs.shape or not is_ours(faultless) or same(faultless, theirs).all():
        return ()
    for count in range(1, _MOST_AT_ONCE + 1):
        for chosen in itertools.combinations(faults.of(version, op), count):
            predictions = Simulation(op, version, case, chosen).predict()
            if np.any([same(one, theirs) for one in predictions], axis=0).all():
                return chosen
    return ()


@dataclass(frozen=True)
class Simulation:
    op: str
    version: str
    case: Case
    faults: Collection[Fault]

    def predict(self) -> list[Array]:
        """Flat answers. There are several where ND4J's choice of loop, slice by slice, matters."""
        if BUILTINS[self.op].is_scan:
            return [self._scan().reshape(-1)]
        if self.op == "top_k":
            rows = self._rows()
            index = np.array([self._top(row.tolist()) for row in rows])
            parts = index, np.take_along_axis(rows, index, axis=1)
            shape, axes = self.case.x.shape, self.case.axes
            kept, place = kept_shape(shape, axes), (*axes, len(shape))[0]
            laid = [np.moveaxis(part.reshape(*kept, -1), -1, place) for part in parts]
            return [np.concatenate([part.reshape(-1) for part in laid])]
        if self.op in faults.MATCHES:
            return [self._stored(found) for found in self._matches()]
        ops: Any = [ARGMIN, ARGMAX] if self.op == "argminmax" else [BUILTINS[self.op].op]
        return [
            self._stored([index for op in ops for index in self._extremum(op, parts)])
            for parts in ((1, 4) if self.version in _FROM_M1 else (1,))
        ]

    def _rows(self) -> Array:
        x = wire.holdable(self.case.x)
        rows = to_rows(x, self.case.axes).astype(_dtypes.native(x.dtype))
        tests_singly = rows.shape[1] == 1 and "condition" in self.case.options
        is_flat = len(rows) == 1 or (tests_singly and self.version in LEGACY)
        if faults.MEMORY_ORDER in self.faults and x.flags.f_contiguous and is_flat:
            return x.reshape(-1, order="F").reshape(rows.shape).astype(rows.dtype)
        return rows

    def _top(self, row: list[Any]) -> list[int]:
        k = self.case.options["k"]
        if k == 1 or faults.TOP_K_TIES not in self.faults:
            return sorted(range(len(row)), key=row.__getitem__, reverse=True)[:k]
        held, last = sorted(row[:k]), {number: index for index, number in enumerate(row)}
        for number in row[k:]:
            if number > held[0] and number not in held:
                held = sorted([number, *held[1:]])
        return [last[number] for number in reversed(held)]

    def _stored(self, indices: Any) -> Array:
        rounds = faults.ROUNDED_INDEX in self.faults and self.case.x.dtype.name == "float32"
        return np.array(indices, np.float32 if rounds else np.int64).astype(np.int64)

    def _extremum(self, op: Extremum, parts: int) -> list[int]:
        rows = self._rows()
        if faults.IAMIN_IS_IMIN in self.faults:
            op = replace(op, magnitude=False)
        wraps = faults.MOST_NEGATIVE in self.faults and rows.dtype.kind == "i"
        stays_negative = np.iinfo(rows.dtype).min if wraps else None
        sign = 1 if op.largest else -1

        def key(number: Any) -> Any:
            return abs(number) if op.magnitude and number != stays_negative else number

        def fold(best: tuple[Any, int], challengers: Any) -> tuple[Any, int]:
            for number, index in challengers:
                if sign * key(number) > sign * best[0]:
                    best = key(number), index
            return best

        def start(first: Any) -> Any:
            if self.version in _FROM_M1 or (self.version == "0.7.2" and len(rows) > 1):
                return first if faults.ARGAMIN_SIGN in self.faults else key(first)
            if self.version not in LEGACY and op.largest and op.magnitude:
                return 0
            if faults.INTEGER_START in self.faults and op.largest and rows.dtype.kind in "iu":
                return lowest(rows).item()
            is_bounded = self.version not in _UNBOUNDED or rows.itemsize == 2
            if faults.START_VALUE not in self.faults or rows.dtype.kind in "iu" or not is_bounded:
                return -sign * math.inf
            if self.version in _BETAS and not (op.magnitude and op.largest):
                info = _dtypes.finfo(rows.dtype)
                return -sign * float(info.max)
            value = 1 / LEGACY_START if op.magnitude and op.largest else -sign * LEGACY_START
            return float(rows.dtype.type(value))

        def winner(row: list[Any]) -> int:
            if faults.NAN_ORDER not in self.faults:
                for index, number in enumerate(row):
                    if number != number:
                        return index
            bests = [
                fold((start(row[low]), low), zip(row[low:high], itertools.count(low)))
                for low, high in _shares(len(row), parts)
            ]
            return fold(bests[0], bests[1:])[1]

        return [winner(row) for row in rows.astype(_dtypes.accumulator(rows.dtype)).tolist()]

    def _matches(self) -> list[Array]:
        rows = self._rows()
        meets = self._meets(rows)
        first, last = meets.argmax(axis=1), meets.shape[1] - 1 - meets[:, ::-1].argmax(axis=1)
        found = np.where(meets.any(axis=1), first if self.op == "first_index" else last, -1)
        if faults.LOST_MATCH not in self.faults or len(rows) > 1 or not self._meets(lowest(rows)):
            return [found]
        # How many threads it takes depends on the machine.
        counts = range(2, min(rows.size // _LEAST_PER_THREAD, _MOST_THREADS) + 1)
        return [found, *(np.array([_after_last_empty_share(meets[0], n)]) for n in counts)]

    def _meets(self, x: Array) -> Array:
        condition: Comparison = self.case.options["condition"]
        is_whole, is_half = x.dtype.kind in "biu", x.dtype.name in _NAN_BITS
        if faults.WIDE_CONDITION in self.faults and is_whole and x.itemsize < 8:
            return _meets_misread(x, condition)
        if faults.CAST_CONDITION in self.faults and (is_whole or is_half):
            condition = replace(condition, value=cast(condition.value, x).item())
        if faults.BOOLEAN_CONDITION in self.faults and x.dtype == bool:
            test = "equals" if condition.test in ("equals", "epsEquals") else "notEquals"
            condition = replace(condition, test=test, value=cast(condition.value, x).item())
        if faults.LOOSE_EQUALS in self.faults and condition.test == "equals":
            condition = replace(condition, test="epsEquals")
        if faults.EXACT_EPS_EQUALS in self.faults and condition.test == "epsEquals":
            condition = replace(condition, test="equals")
        if faults.ABS_EQUALS in self.faults and condition.test == "absEquals":
            condition = replace(condition, test="equals")
        test = condition.test
        if faults.NARROW_DISTANCE in self.faults and test.startswith("eps") and x.dtype != bool:
            close = is_close(x, condition)
            is_number = ~np.isnan(x - cast(condition.value, x))
            return close if test == "epsEquals" else np.asarray(~close & is_number)
        if faults.MOST_NEGATIVE in self.faults and test.startswith("abs") and is_whole:
            return replace(condition, test=test[3].lower() + test[4:]).mask(abs(x))
        if faults.HALF_BITS in self.faults and is_half:
            return _meets_by_bits(x, condition)
        return condition.mask(x)

    def _scan(self) -> Array:
        x, axes, options = self.case.x, self.case.axes, self.case.options
        dtype = _dtypes.widened(x.dtype)
        is_float, is_sum = _dtypes.kind(dtype) == "f", self.op == "cumsum"
        is_method = is_sum and not (is_float and self.version not in LEGACY)
        if faults.IGNORED_AXIS in self.faults and is_method and x.ndim == 2 and 1 in x.shape:
            axes = (0, 1)
        order = slice(None, None, -1 if options.get("reverse") else 1)
        rows = to_rows(x, axes)[:, order].astype(dtype)
        combine = np.add if is_sum else np.multiply
        totals = combine.accumulate(rows.astype(_dtypes.accumulator(dtype)), axis=1)
        if faults.FLOAT_TOTAL in self.faults and is_method and not is_float:
            totals = _summed_in_float64(rows)
            if len(rows) == 1 and x.size > max(x.shape, default=1):
                # The loop over a whole matrix starts at its second element.
                totals[:, 0] = rows[:, 0]
        if is_float and not is_method:
            narrow = combine.accumulate(rows, axis=1, dtype=dtype)
            stalls = (
                is_sum and dtype == np.float16 and (np.isfinite(narrow) == np.isfinite(rows)).all()
            )
            if (faults.STALLED_SUM if stalls else faults.NARROW_TOTAL) in self.faults:
                totals = narrow
        if options.get("exclusive"):
            totals = np.insert(totals[:, :-1], 0, combine.identity, axis=1)
        return from_rows(_dtypes.round_once(totals, dtype)[:, order], x.shape, axes)


def _after_last_empty_share(meets: Array, threads: int) -> int:
    found = -1
    for low, high in _shares(len(meets), threads):
        if not meets[low:high].any():
            found = -1
        elif found < 0:
            found = low + int(meets[low:high].argmax())
    return found


def _shares(length: int, count: int) -> Iterator[tuple[int, int]]:
    """Equal ranges, of which the last takes the remainder."""
    return itertools.pairwise([*(length // count * share for share in range(count)), length])


def _meets_misread(x: Array, condition: Comparison) -> Array:
    """The kernel takes its value, eps and condition number from the bytes of the first two."""
    written = np.array([condition.value, condition.eps], np.float64).astype(np.int64)
    value, eps, number = written.view(np.int8 if x.dtype == bool else x.dtype)[:3]
    if x.dtype == bool:
        number &= 1
    if number > 1 or number < 0:
        return np.asarray(x != 0)  # An unknown condition gives the element back.
    return np.asarray((abs(x - value) <= eps) != bool(number))


def _meets_by_bits(x: Array, condition: Comparison) -> Array:
    bits, is_half = x.view(np.uint16), x.dtype == np.float16
    is_nan = bits == _NAN_BITS[x.dtype.name]
    is_infinite = np.isinf(x) if is_half else abs(x) > _LARGEST_FINITE_BFLOAT16
    is_equal = bits == cast(condition.value, x).view(np.uint16)
    if is_half:
        is_equal &= x == x
    by_bits = {
        "equals": is_equal,
        "notEquals": ~is_equal,
        "isNan": is_nan,
        "isInfinite": is_infinite,
        "isFinite": ~(is_nan | is_infinite),
        "notFinite": is_nan | is_infinite,
    }
    return np.asarray(by_bits.get(condition.test, condition.mask(x)))


def _summed_in_float64(rows: Array) -> Array:
    low, high = np.iinfo(rows.dtype).min, np.iinfo(rows.dtype).max
    sums = np.add.accumulate(rows.astype(np.float64), axis=1)
    stored = [[min(max(int(total), low), high) for total in row] for row in sums.tolist()]
    return np.array(stored, rows.dtype)
