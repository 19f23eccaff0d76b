"""ND4J's kernels in Python, with a switch for each known fault.

A wrong answer is put down to some faults only if the model gives that very answer with them
switched on, and gives ours with none. So no fault can cover for a mistake on our side.
"""

import itertools
import math
from collections.abc import Callable, Collection
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from nd4jops import _dtypes
from nd4jops._backends.reference.slices import from_rows, to_rows
from nd4jops._builtins import ARGMAX, ARGMIN, BUILTINS
from nd4jops._check import faults
from nd4jops._check.cases import Case
from nd4jops._check.faults import Fault
from nd4jops._check.trial import same
from nd4jops._dtypes import Array
from nd4jops._jvm.jars import MODERN
from nd4jops._rules.conditions import Comparison
from nd4jops._rules.ops import Extremum

_LEGACY_START = 1e37


def explain(
    op: str, version: str, case: Case, theirs: Array, is_ours: Callable[[Array], bool]
) -> tuple[Fault, ...]:
    """The fewest faults that give ND4J's answer; none if it is unexplained.

    `is_ours` says whether a flat answer is the one that we hold to be right.
    """
    suspects = [fault for fault in faults.FAULTS if version in fault.versions and op in fault.ops]
    if not suspects or not is_ours(Model(op, version, case, ()).predict()[0]):
        return ()
    for count in range(1, len(suspects) + 1):
        for chosen in itertools.combinations(suspects, count):
            predictions = Model(op, version, case, chosen).predict()
            if np.any([same(one, theirs.reshape(-1)) for one in predictions], axis=0).all():
                return chosen
    return ()


@dataclass(frozen=True)
class Model:
    op: str
    version: str
    case: Case
    faults: Collection[Fault]

    def predict(self) -> list[Array]:
        """Flat answers. There are two where ND4J picks between two loops, slice by slice."""
        if BUILTINS[self.op].is_scan:
            return [self._scan().reshape(-1)]
        if self.op in ("first_index", "last_index"):
            return [self._stored(self._match())]
        ops: Any = [ARGMIN, ARGMAX] if self.op == "argminmax" else [BUILTINS[self.op].op]
        return [
            self._stored([index for op in ops for index in self._extremum(op, parts)])
            for parts in ((1, 4) if self.version == MODERN else (1,))
        ]

    def _rows(self) -> Array:
        x = self.case.x
        rows = to_rows(x, self.case.axes).astype(_dtypes.native(x.dtype))
        is_flat = len(rows) == 1 or (rows.shape[1] == 1 and "condition" in self.case.options)
        if faults.MEMORY_ORDER in self.faults and x.flags.f_contiguous and is_flat:
            return x.reshape(-1, order="F").reshape(rows.shape).astype(rows.dtype)
        return rows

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
            if self.version == MODERN or (self.version == "0.7.2" and len(rows) > 1):
                return first if faults.ARGAMIN_SIGN in self.faults else key(first)
            if faults.START_VALUE not in self.faults:
                return -sign * math.inf
            value = 1 / _LEGACY_START if op.magnitude and op.largest else -sign * _LEGACY_START
            return float(rows.dtype.type(value))

        def winner(row: list[Any]) -> int:
            if faults.NAN_ORDER not in self.faults:
                for index, number in enumerate(row):
                    if number != number:
                        return index
            cuts = [len(row) // parts * part for part in range(parts)] + [len(row)]
            bests = [
                fold((start(row[low]), low), zip(row[low:high], itertools.count(low)))
                for low, high in itertools.pairwise(cuts)
            ]
            return fold(bests[0], bests[1:])[1]

        return [winner(row) for row in rows.astype(_dtypes.accumulator(rows.dtype)).tolist()]

    def _match(self) -> Array:
        meets = self._meets(self._rows(), self.case.options["condition"])
        first, last = meets.argmax(axis=1), meets.shape[1] - 1 - meets[:, ::-1].argmax(axis=1)
        return np.where(meets.any(axis=1), first if self.op == "first_index" else last, -1)

    def _meets(self, x: Array, condition: Comparison) -> Array:
        is_whole = x.dtype.kind in "biu"
        if faults.CAST_CONDITION in self.faults and is_whole:
            value, eps = (_cast(one, x).item() for one in (condition.value, condition.eps))
            condition = replace(condition, value=value, eps=max(eps, 0))
        if faults.LOOSE_EQUALS in self.faults and condition.test == "equals":
            condition = replace(condition, test="epsEquals")
        if faults.ABS_EQUALS in self.faults and condition.test == "absEquals":
            condition = replace(condition, test="equals")
        test = condition.test
        if faults.NARROW_DISTANCE in self.faults and test.startswith("eps") and x.dtype != bool:
            distance, eps = abs(x - _cast(condition.value, x)), _cast(condition.eps, x)
            return np.asarray(distance <= eps if test == "epsEquals" else distance > eps)
        if faults.MOST_NEGATIVE in self.faults and test.startswith("abs") and is_whole:
            return replace(condition, test=test[3].lower() + test[4:])._mask(abs(x))
        return condition._mask(x)

    def _scan(self) -> Array:
        x, axes, options = self.case.x, self.case.axes, self.case.options
        dtype = _dtypes.widened(x.dtype)
        is_float, is_sum = _dtypes.kind(dtype) == "f", self.op == "cumsum"
        is_method = is_sum and not (is_float and self.version == MODERN)
        if faults.IGNORED_AXIS in self.faults and is_method and x.ndim == 2 and 1 in x.shape:
            axes = (0, 1)
        order = slice(None, None, -1 if options.get("reverse") else 1)
        rows = to_rows(x, axes)[:, order].astype(dtype)
        combine = np.add if is_sum else np.multiply
        totals = combine.accumulate(rows.astype(_dtypes.accumulator(dtype)), axis=1)
        if faults.FLOAT_TOTAL in self.faults and is_method and not is_float:
            totals = _summed_in_float64(rows)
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


def _cast(number: Any, like: Array) -> Any:
    return np.array(float(number)).astype(like.dtype)[()]


def _summed_in_float64(rows: Array) -> Array:
    low, high = np.iinfo(rows.dtype).min, np.iinfo(rows.dtype).max
    sums = np.add.accumulate(rows.astype(np.float64), axis=1)
    stored = [[min(max(int(total), low), high) for total in row] for row in sums.tolist()]
    return np.array(stored, rows.dtype)
