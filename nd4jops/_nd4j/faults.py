"""Warnings, each given once, about calls that an ND4J version is known to get wrong."""

import contextlib
import contextvars
from collections.abc import Iterator

import numpy as np

from nd4jops._dtypes import Array, kind
from nd4jops._errors import warn
from nd4jops._nd4j.versions import LEGACY, MODERN, between
from nd4jops._ops.conditions import Comparison
from nd4jops._ops.records import Extremum, Match

_LARGEST_FLOAT32_INDEX = 2**24
_THREADED_FROM = 2**15
_FIRST_INDEX_THREADED_FROM = 2048
_RACING_FROM = 1024
_BETAS = between("1.0.0-beta4", "1.0.0-beta7")

_given: set[tuple[str, str]] = set()
_is_quiet = contextvars.ContextVar("is_quiet", default=False)


@contextlib.contextmanager
def quiet() -> Iterator[None]:
    """Give none of these warnings in this thread, and use none up."""
    token = _is_quiet.set(True)
    try:
        yield
    finally:
        _is_quiet.reset(token)


def _warn_once(version: str, fault: str) -> None:
    if not _is_quiet.get() and (version, fault) not in _given:
        _given.add((version, fault))
        warn(
            f'ND4J {version} {fault}. This is its answer; pass backend="native" for the right one.'
        )


def warn_of_reduction(
    version: str, op: Extremum | Match, x: Array, length: int, threads: int | None
) -> None:
    """`length` is that of one slice."""
    if op.name == "argamin" and version in between("1.0.0-M1"):
        _warn_once(version, "takes the first element's sign into account in ArgAmin")
    if op.name == "argamin" and version in between("0.9.1", "1.0.0-beta2"):
        _warn_once(version, "runs IMin in place of IAMin")
    if op.name == "argmax" and version in _BETAS and x.dtype.kind == "u":
        _warn_once(version, "answers 0 in IMax if no unsigned element is above 1")
    races = version in between("1.0.0-beta4", "1.0.0-beta5") and threads != 1
    if races and isinstance(op, Extremum) and _RACING_FROM <= length == x.size:
        _warn_once(version, "breaks ties at random on several threads")
    is_fortran = x.flags.f_contiguous and not x.flags.c_contiguous
    if is_fortran and length == x.size and version in (*LEGACY, *_BETAS):
        _warn_once(version, "counts a whole Fortran-ordered array in memory order")
    if is_fortran and length == 1 and isinstance(op, Match) and version in LEGACY:
        _warn_once(version, "tests one-element slices of a Fortran array in memory order")
    if version not in LEGACY and isinstance(op, Match) and isinstance(op.condition, Comparison):
        _warn_of_condition(version, op.name, op.condition, x, length)
    if version in LEGACY:
        _warn_of_legacy_reduction(version, op, x, length, threads)


def _warn_of_condition(
    version: str, name: str, condition: Comparison, x: Array, length: int
) -> None:
    if version != MODERN and x.dtype.kind in "biu" and x.itemsize < 8:
        _warn_once(version, "treats most conditions on booleans and narrow integers as equals")
    if version in between("1.0.0-M2") and condition.test == "equals" and kind(x.dtype) == "f":
        _warn_once(version, "lets Conditions.equals match anything within 1e-5")
    if condition.test == "absEquals":
        _warn_once(version, "takes no absolute value in Conditions.absEquals")
    if kind(x.dtype) == "f" and x.itemsize == 2:
        _warn_once(version, "tests 16-bit NaN, -0.0 and infinity by their bits in a condition")
    if (
        version == MODERN
        and x.dtype == bool
        and condition.test not in ("equals", "epsEquals", "notEquals")
    ):
        _warn_once(version, "treats most conditions on booleans as notEquals")
    is_threaded = name == "first_index" and version in between("1.0.0-beta6")
    if is_threaded and _FIRST_INDEX_THREADED_FROM <= length == x.size:
        lowest = np.iinfo(x.dtype).min if kind(x.dtype) in "iu" else -np.inf
        if x.dtype != bool and condition._mask(np.array(lowest, x.dtype)):
            _warn_once(version, "can lose FirstIndex's match if the lowest value would match")


def _warn_of_legacy_reduction(
    version: str, op: Extremum | Match, x: Array, length: int, threads: int | None
) -> None:
    if (
        version == "0.8.0"
        and isinstance(op, Match)
        and getattr(op.condition, "test", "") == "epsEquals"
    ):
        _warn_once(version, "ignores the eps of Conditions.epsEquals")
    if x.itemsize == 4 and length > _LARGEST_FLOAT32_INDEX:
        _warn_once(version, "rounds the indices of a float32 array to float32")
    if (threads or 1) > 1 and length == x.size and isinstance(op, Extremum):
        if version != "0.7.2":
            _warn_once(version, "breaks ties at random on several threads")
        elif length >= _THREADED_FROM:
            _warn_once(version, "gives an index within one thread's share of a long array")


def warn_of_scan_op(version: str, name: str, x: Array) -> None:
    if kind(x.dtype) == "f" and x.itemsize == 2:
        _warn_once(version, f"keeps the running value of {name} in 16 bits, where it soon stalls")


def warn_of_cumsum_method(version: str, x: Array, length: int) -> None:
    if length == 1 and x.size > 1:
        _warn_once(version, "ignores the axis in the cumsum of a row or a column")
    if kind(x.dtype) != "f":
        # It sums in float64, then saturates or wraps in ways of its own.
        sums = abs(x.astype(float)).sum()
        if sums >= 2.0 ** min(53, 8 * x.itemsize - 1):
            _warn_once(version, "sums integers in float64, so that large sums round or saturate")
