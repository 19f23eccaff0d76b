"""ND4J's known faults: the table from which the back end warns, and a cross-check explains.

`_check.builtins.simulation` says exactly what each does to an answer.
"""

import contextlib
import contextvars
import functools
from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np

from nd4jops._errors import warn
from nd4jops._nd4j.calls import Nd4jCall, lowest
from nd4jops._nd4j.versions import LEGACY, MODERN, VERSIONS, between

_EXTREMA = ("argmax", "argmin", "argamax", "argamin", "argminmax")
MATCHES = ("first_index", "last_index")
_TYPED = between("1.0.0-beta4")

FAULTS: "list[Fault]" = []
_warned: set[tuple[str, str]] = set()
_is_quiet = contextvars.ContextVar("is_quiet", default=False)


@dataclass(frozen=True)
class Fault:
    name: str
    #: Short enough to share a line with the name.
    summary: str
    versions: tuple[str, ...]
    ops: tuple[str, ...]
    description: str
    workaround: str
    #: Quick, and true of every call whose answer the fault changes by more than rounding.
    may_show: Callable[[Nd4jCall], object]

    def __post_init__(self) -> None:
        FAULTS.append(self)

    def is_suspect(self, call: Nd4jCall) -> bool:
        with np.errstate(all="ignore"):
            return bool(self.may_show(call))


@functools.cache
def of(version: str, op: str) -> tuple[Fault, ...]:
    return tuple(fault for fault in FAULTS if version in fault.versions and op in fault.ops)


def suspects(call: Nd4jCall) -> list[Fault]:
    """The faults that may have changed this call's answer."""
    return [fault for fault in of(call.version, call.op) if fault.is_suspect(call)]


def warn_of(call: Nd4jCall) -> None:
    """Each fault of a version is told of once, and then costs no more time."""
    for fault in () if _is_quiet.get() else of(call.version, call.op):
        if (call.version, fault.name) not in _warned and fault.is_suspect(call):
            _warned.add((call.version, fault.name))
            warn(
                f"ND4J {call.version} has a fault, {fault.name}, that can show in this call. "
                f'{fault.summary} This is its answer; pass backend="native" for the right one.'
            )


@contextlib.contextmanager
def quiet() -> Iterator[None]:
    """Give none of these warnings in this thread, and use none up."""
    token = _is_quiet.set(True)
    try:
        yield
    finally:
        _is_quiet.reset(token)


ARGAMIN_SIGN = Fault(
    "argamin-sign",
    "ArgAmin lets nothing beat a negative first element.",
    between("1.0.0-M1"),
    ("argamin",),
    "ArgAmin starts from the first element with its sign, so nothing beats a negative one.",
    "Take ArgMin of the absolute values.",
    lambda call: (call.x < 0).any(),
)
IAMIN_IS_IMIN = Fault(
    "iamin-runs-imin",
    "IAMin ignores magnitudes, as IMin does.",
    between("0.9.1", "1.0.0-beta2"),
    ("argamin",),
    "IAMin has the op number of IMin, and so ignores magnitudes.",
    "Take IMin of the absolute values.",
    lambda call: (call.x < 0).any(),
)
NAN_ORDER = Fault(
    "nan-order",
    "NaN wins, is skipped or hides other elements, by its position.",
    VERSIONS,
    _EXTREMA,
    "NaN has no rule: by its position it wins, is skipped, or hides the elements after it.",
    "Replace NaN first, with the infinity that loses.",
    Nd4jCall.has_nan,
)
START_VALUE = Fault(
    "start-value",
    "A search among very large or very small numbers answers 0.",
    between("0.7.2", "1.0.0-beta7"),
    _EXTREMA,
    "The search answers 0 if nothing beats its start: -1e37 or 1e37, in the betas the end of the "
    "finite range (from beta5, only in 16 bits), and for IAMax up to beta3 1e-37.",
    "Scale the data into that range.",
    Nd4jCall.is_past_float_start,
)
INTEGER_START = Fault(
    "integer-start",
    "IMax misses the lowest integers of a type.",
    between("1.0.0-beta4", "1.0.0-beta7"),
    ("argmax", "argminmax"),
    "IMax starts from minus the type's largest value, which in an unsigned type is 1, and answers "
    "0 if nothing beats that.",
    "Cast to a wider signed type, or to float64.",
    Nd4jCall.is_past_integer_start,
)
MEMORY_ORDER = Fault(
    "memory-order",
    "A Fortran-ordered array is searched in memory order.",
    between("0.7.2", "1.0.0-beta7"),
    (*_EXTREMA, *MATCHES),
    "A Fortran-ordered array is read in memory order, whole or in slices of one element.",
    "Pass a copy in C order: dup('c').",
    Nd4jCall.is_read_in_fortran_order,
)
ROUNDED_INDEX = Fault(
    "rounded-index",
    "An index into a float32 array is rounded above 2**24.",
    LEGACY,
    (*_EXTREMA, *MATCHES),
    "The index into a float32 array is itself a float32, so it is rounded above 2**24.",
    "Use float64, or search the array in parts.",
    lambda call: call.x.itemsize == 4 and call.length > 2**24,
)
MOST_NEGATIVE = Fault(
    "most-negative-integer",
    "The most negative integer has a negative magnitude.",
    _TYPED,
    ("argamax", "argamin", *MATCHES),
    "The absolute value of the most negative integer stays negative.",
    "Cast to a wider type, or to float64.",
    lambda call: (
        (call.op not in MATCHES or "abs" in call.condition.test) and call.has_most_negative()
    ),
)
LOOSE_EQUALS = Fault(
    "loose-equals",
    "Conditions.equals matches anything within 1e-5.",
    between("1.0.0-M2"),
    MATCHES,
    "Conditions.equals runs epsEquals, and so matches anything within 1e-5.",
    "Pass an eps of 0 to the op.",
    lambda call: call.condition.test == "equals" and call.is_loosely_equal(),
)
EXACT_EPS_EQUALS = Fault(
    "exact-eps-equals",
    "Conditions.epsEquals ignores its eps.",
    ("0.8.0",),
    MATCHES,
    "Conditions.epsEquals ignores its eps, and matches only the value itself.",
    "Subtract the value, and test with absLessThan.",
    lambda call: call.condition.test == "epsEquals",
)
ABS_EQUALS = Fault(
    "abs-equals-sign",
    "Conditions.absEquals takes no absolute value.",
    ("0.9.1", *between("1.0.0-M2")),
    MATCHES,
    "Conditions.absEquals takes no absolute value.",
    "Test the absolute values with equals.",
    lambda call: call.condition.test == "absEquals",
)
CAST_CONDITION = Fault(
    "truncated-condition",
    "On integers, a condition's value loses its fraction.",
    _TYPED,
    MATCHES,
    "A condition's value is truncated to the array's type: on integers, less than 2.5 acts as "
    "less than 2.",
    "Use a value that the type holds, or cast the array to float64.",
    Nd4jCall.cast_changes_condition,
)
WIDE_CONDITION = Fault(
    "misread-condition",
    "On narrow integers, most conditions act as equals.",
    between("1.0.0-beta4", "1.0.0-M2"),
    MATCHES,
    "A condition is written as 64-bit integers and read in the array's type: on booleans and "
    "narrower integers, most conditions act as equals.",
    "Cast to int64 or float64 first.",
    lambda call: call.kind != "f" and call.x.itemsize < 8,
)
NARROW_DISTANCE = Fault(
    "narrow-distance",
    "The distance from a condition's value can wrap, or be NaN.",
    between("0.9.1"),
    MATCHES,
    "The distance from a condition's value is taken in the array's type: integers wrap, and an "
    "infinity is not close to itself.",
    "Cast integers to a wider signed type, and look for infinities with isInfinite.",
    Nd4jCall.distance_is_misjudged,
)
LOST_MATCH = Fault(
    "lost-first-match",
    "FirstIndex can lose a match among 2048 elements or more.",
    between("1.0.0-beta6"),
    ("first_index",),
    "From 2048 elements FirstIndex runs on several threads. If -inf (or the type's lowest value) "
    "meets the condition, a thread that finds nothing erases the matches before its share.",
    "Take LastIndex of the reversed array, or search rows of a matrix.",
    lambda call: call.is_whole and call.length >= 2048 and call.condition.apply(lowest(call.x)[0]),
)
HALF_BITS = Fault(
    "16-bit-patterns",
    "Conditions test 16-bit floats by their bits.",
    _TYPED,
    MATCHES,
    "Conditions test 16-bit floats by their bits: most NaNs are not NaN, -0.0 is not 0.0, and a "
    "bfloat16 above 32768 is infinite.",
    "Cast to float32 first.",
    lambda call: call.is_16_bit_float and "Than" not in call.condition.test,
)
BOOLEAN_CONDITION = Fault(
    "boolean-condition",
    "On booleans, most conditions act as notEquals.",
    (MODERN,),
    MATCHES,
    "On booleans, every condition but equals and epsEquals acts as notEquals.",
    "Use equals, or cast to a numeric type.",
    lambda call: call.kind == "b",
)
TOP_K_TIES = Fault(
    "top-k-ties",
    "top_k drops equal elements, or gives them all one index.",
    _TYPED,
    ("top_k",),
    "After the first k elements, top_k passes over one that equals any that it holds. For a k "
    "above 1, each value gets the index of the last element that equals it.",
    "Make the elements distinct, or sort their indices.",
    Nd4jCall.repeats_a_winner,
)
STALLED_SUM = Fault(
    "stalled-float16-sum",
    "A float16 sum of ones stops growing at 2048.",
    _TYPED,
    ("cumsum",),
    "CumSum keeps a float16 total, which stops growing: a sum of ones ends at 2048.",
    "Cast to float32 first, or call INDArray.cumsum, which sums in float64.",
    lambda call: call.is_16_bit_float and call.x.dtype.name == "float16",
)
NARROW_TOTAL = Fault(
    "narrow-total",
    "A running float total drifts or overflows in its own type.",
    _TYPED,
    ("cumsum", "cumprod"),
    "The running value is kept in the array's own float type, where it drifts, stalls, "
    "overflows or underflows.",
    "Cast to float64 first.",
    Nd4jCall.total_leaves_its_type,
)
FLOAT_TOTAL = Fault(
    "integer-sum-in-float64",
    "Sums of integers are rounded beyond 2**53.",
    _TYPED,
    ("cumsum",),
    "Integers are summed in float64, so sums beyond 2**53 round, and saturate rather than wrap.",
    "Sum the high and low halves of the numbers apart.",
    Nd4jCall.sum_outgrows_float64,
)
IGNORED_AXIS = Fault(
    "ignored-axis",
    "cumsum of a row or a column ignores its axis.",
    VERSIONS,
    ("cumsum",),
    "INDArray.cumsum scans a row or a column along its long side, whatever the axis.",
    "Skip the call: along an axis of length 1 the answer is the input.",
    lambda call: call.is_cumsum_method and call.length == 1 < call.x.size,
)
# A cross-check runs ND4J on one thread, since no seed could repeat these two.
RANDOM_TIES = Fault(
    "random-ties",
    "On several threads, ties are broken at random.",
    between("0.8.0", "1.0.0-beta5"),
    _EXTREMA,
    "On several threads, a search of a whole array breaks ties at random.",
    "Use one thread.",
    lambda call: (
        call.is_whole and call.is_threaded and (call.length >= 1024 or call.version in LEGACY)
    ),
)
THREADS_INDEX = Fault(
    "index-in-a-share",
    "On several threads, an index counts from the start of one thread's share.",
    ("0.7.2",),
    _EXTREMA,
    "On several threads, an index into 32768 elements or more counts from the start of one "
    "thread's share.",
    "Use one thread.",
    lambda call: call.is_whole and call.is_threaded and call.length >= 2**15,
)
