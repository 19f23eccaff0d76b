"""ND4J's known faults. `builtins.simulation` says exactly what each does to an answer."""

from dataclasses import dataclass

from nd4jops._nd4j.versions import LEGACY, MODERN, VERSIONS, between

_EXTREMA = ("argmax", "argmin", "argamax", "argamin", "argminmax")
MATCHES = ("first_index", "last_index")
_TYPED = between("1.0.0-beta4")


@dataclass(frozen=True)
class Fault:
    name: str
    #: Short enough to share a line with the name.
    summary: str
    versions: tuple[str, ...]
    ops: tuple[str, ...]
    description: str
    workaround: str


FAULTS: list[Fault] = []


def _fault(
    name: str, summary: str, versions: tuple[str, ...], ops: tuple[str, ...], *texts: str
) -> Fault:
    FAULTS.append(Fault(name, summary, versions, ops, *texts))
    return FAULTS[-1]


ARGAMIN_SIGN = _fault(
    "argamin-sign",
    "ArgAmin lets nothing beat a negative first element.",
    between("1.0.0-M1"),
    ("argamin",),
    "ArgAmin starts from the first element with its sign, so nothing beats a negative one.",
    "Take ArgMin of the absolute values.",
)
IAMIN_IS_IMIN = _fault(
    "iamin-runs-imin",
    "IAMin ignores magnitudes, as IMin does.",
    between("0.9.1", "1.0.0-beta2"),
    ("argamin",),
    "IAMin has the op number of IMin, and so ignores magnitudes.",
    "Take IMin of the absolute values.",
)
NAN_ORDER = _fault(
    "nan-order",
    "NaN wins, is skipped or hides other elements, by its position.",
    VERSIONS,
    _EXTREMA,
    "NaN has no rule: by its position it wins, is skipped, or hides the elements after it.",
    "Replace NaN first, with the infinity that loses.",
)
START_VALUE = _fault(
    "start-value",
    "A search among very large or very small numbers answers 0.",
    between("0.7.2", "1.0.0-beta7"),
    _EXTREMA,
    "The search answers 0 if nothing beats its start: -1e37 or 1e37, in the betas the end of the "
    "finite range (from beta5, only in 16 bits), and for IAMax up to beta3 1e-37.",
    "Scale the data into that range.",
)
INTEGER_START = _fault(
    "integer-start",
    "IMax misses the lowest integers of a type.",
    between("1.0.0-beta4", "1.0.0-beta7"),
    ("argmax", "argminmax"),
    "IMax starts from minus the type's largest value, which in an unsigned type is 1, and answers "
    "0 if nothing beats that.",
    "Cast to a wider signed type, or to float64.",
)
MEMORY_ORDER = _fault(
    "memory-order",
    "A Fortran-ordered array is searched in memory order.",
    between("0.7.2", "1.0.0-beta7"),
    (*_EXTREMA, *MATCHES),
    "A Fortran-ordered array is read in memory order, whole or in slices of one element.",
    "Pass a copy in C order: dup('c').",
)
ROUNDED_INDEX = _fault(
    "rounded-index",
    "An index into a float32 array is rounded above 2**24.",
    LEGACY,
    (*_EXTREMA, *MATCHES),
    "The index into a float32 array is itself a float32, so it is rounded above 2**24.",
    "Use float64, or search the array in parts.",
)
MOST_NEGATIVE = _fault(
    "most-negative-integer",
    "The most negative integer has a negative magnitude.",
    _TYPED,
    ("argamax", "argamin", *MATCHES),
    "The absolute value of the most negative integer stays negative.",
    "Cast to a wider type, or to float64.",
)
LOOSE_EQUALS = _fault(
    "loose-equals",
    "Conditions.equals matches anything within 1e-5.",
    between("1.0.0-M2"),
    MATCHES,
    "Conditions.equals runs epsEquals, and so matches anything within 1e-5.",
    "Pass an eps of 0 to the op.",
)
EXACT_EPS_EQUALS = _fault(
    "exact-eps-equals",
    "Conditions.epsEquals ignores its eps.",
    ("0.8.0",),
    MATCHES,
    "Conditions.epsEquals ignores its eps, and matches only the value itself.",
    "Subtract the value, and test with absLessThan.",
)
ABS_EQUALS = _fault(
    "abs-equals-sign",
    "Conditions.absEquals takes no absolute value.",
    ("0.9.1", *between("1.0.0-M2")),
    MATCHES,
    "Conditions.absEquals takes no absolute value.",
    "Test the absolute values with equals.",
)
CAST_CONDITION = _fault(
    "truncated-condition",
    "On integers, a condition's value loses its fraction.",
    _TYPED,
    MATCHES,
    "A condition's value is truncated to the array's type: on integers, less than 2.5 acts as "
    "less than 2.",
    "Use a value that the type holds, or cast the array to float64.",
)
WIDE_CONDITION = _fault(
    "misread-condition",
    "On narrow integers, most conditions act as equals.",
    between("1.0.0-beta4", "1.0.0-M2"),
    MATCHES,
    "A condition is written as 64-bit integers and read in the array's type: on booleans and "
    "narrower integers, most conditions act as equals.",
    "Cast to int64 or float64 first.",
)
NARROW_DISTANCE = _fault(
    "narrow-distance",
    "The distance from a condition's value can wrap, or be NaN.",
    between("0.9.1"),
    MATCHES,
    "The distance from a condition's value is taken in the array's type: integers wrap, and an "
    "infinity is not close to itself.",
    "Cast integers to a wider signed type, and look for infinities with isInfinite.",
)
LOST_MATCH = _fault(
    "lost-first-match",
    "FirstIndex can lose a match among 2048 elements or more.",
    between("1.0.0-beta6"),
    ("first_index",),
    "From 2048 elements FirstIndex runs on several threads. If -inf (or the type's lowest value) "
    "meets the condition, a thread that finds nothing erases the matches before its share.",
    "Take LastIndex of the reversed array, or search rows of a matrix.",
)
HALF_BITS = _fault(
    "16-bit-patterns",
    "Conditions test 16-bit floats by their bits.",
    _TYPED,
    MATCHES,
    "Conditions test 16-bit floats by their bits: most NaNs are not NaN, -0.0 is not 0.0, and a "
    "bfloat16 above 32768 is infinite.",
    "Cast to float32 first.",
)
BOOLEAN_CONDITION = _fault(
    "boolean-condition",
    "On booleans, most conditions act as notEquals.",
    (MODERN,),
    MATCHES,
    "On booleans, every condition but equals and epsEquals acts as notEquals.",
    "Use equals, or cast to a numeric type.",
)
STALLED_SUM = _fault(
    "stalled-float16-sum",
    "A float16 sum of ones stops growing at 2048.",
    _TYPED,
    ("cumsum",),
    "CumSum keeps a float16 total, which stops growing: a sum of ones ends at 2048.",
    "Cast to float32 first, or call INDArray.cumsum, which sums in float64.",
)
NARROW_TOTAL = _fault(
    "narrow-total",
    "A running float total drifts or overflows in its own type.",
    _TYPED,
    ("cumsum", "cumprod"),
    "The running value is kept in the array's own float type, where it drifts, stalls, "
    "overflows or underflows.",
    "Cast to float64 first.",
)
FLOAT_TOTAL = _fault(
    "integer-sum-in-float64",
    "Sums of integers are rounded beyond 2**53.",
    _TYPED,
    ("cumsum",),
    "Integers are summed in float64, so sums beyond 2**53 round, and saturate rather than wrap.",
    "Sum the high and low halves of the numbers apart.",
)
IGNORED_AXIS = _fault(
    "ignored-axis",
    "cumsum of a row or a column ignores its axis.",
    VERSIONS,
    ("cumsum",),
    "INDArray.cumsum scans a row or a column along its long side, whatever the axis.",
    "Skip the call: along an axis of length 1 the answer is the input.",
)
