"""ND4J's conditions: tests of one element, as plain values."""

import datetime
import math
import numbers
import operator
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from fractions import Fraction
from typing import Any, NoReturn

import numpy as np

from nd4jops import _dtypes
from nd4jops._dtypes import NOT_A_TIME, Array, DType
from nd4jops._errors import InvalidTypeError, InvalidValueError

DEFAULT_EPS = 1e-5
# Halfway from the largest float to the next power of two.
_ROUNDS_TO_INFINITY = 2**1024 - 2**970
_TIMES = np.datetime64, np.timedelta64

# ND4J's number for each test. absEquals has none of its own, and shares that of equals.
_NUMBERS = {
    "epsEquals": 0,
    "epsNotEquals": 1,
    "lessThan": 2,
    "greaterThan": 3,
    "lessThanOrEqual": 4,
    "greaterThanOrEqual": 5,
    "absLessThan": 6,
    "absGreaterThan": 7,
    "isInfinite": 8,
    "isNan": 9,
    "equals": 10,
    "absEquals": 10,
    "notEquals": 11,
    "absGreaterThanOrEqual": 12,
    "absLessThanOrEqual": 13,
    "isFinite": 14,
    "notFinite": 15,
}
_RELATIONS: dict[str, Callable[[Any, Any], Any]] = {
    "equals": operator.eq,
    "notequals": operator.ne,
    "lessthan": operator.lt,
    "greaterthan": operator.gt,
    "lessthanorequal": operator.le,
    "greaterthanorequal": operator.ge,
}
_CLASSIFIERS: dict[str, Callable[[Array], Any]] = {
    "isInfinite": np.isinf,
    "isNan": np.isnan,
    "isFinite": np.isfinite,
    "notFinite": lambda x: ~np.isfinite(x),
}


class Condition:
    """A test of one element. Make one with `Conditions`; join them with `&`, `|` and `~`."""

    def apply(self, element: Any) -> bool:
        """Whether one number meets the condition."""
        array = np.asarray(element)
        if not _dtypes.is_time(array.dtype):
            _dtypes.require_numeric(array.dtype, "element")
        return bool(require_condition(self).mask(array.reshape(1))[0])

    def condtionNum(self) -> int:
        """ND4J's number for the test, under ND4J's spelling; -1 for a combination."""
        return -1

    def getValue(self) -> Any:
        """The value that elements are compared with; -1 for a combination."""
        return -1

    def epsThreshold(self) -> float:
        """The tolerance of `epsEquals` and `epsNotEquals`."""
        return DEFAULT_EPS

    def __and__(self, other: "Condition") -> "Predicate":
        return Conditions.and_(self, other)

    def __or__(self, other: "Condition") -> "Predicate":
        return Conditions.or_(self, other)

    def __invert__(self) -> "Predicate":
        return Conditions.not_(self)

    def __bool__(self) -> NoReturn:
        raise InvalidTypeError("a condition has no truth value. Join conditions with &, | and ~.")


class Predicate(Condition):
    """What every condition has for the back ends, beside the methods that users see."""

    def mask(self, x: Array) -> Array:
        """Which elements of a NumPy array meet the condition. This defines its meaning."""
        raise NotImplementedError

    def takes_nan(self) -> bool:
        """Whether NaN meets it, and so NaT and a null."""
        raise NotImplementedError

    def tests(self) -> Iterator["Comparison"]:
        raise NotImplementedError

    def replacing(self, change: Callable[["Comparison"], "Predicate"]) -> "Predicate":
        raise NotImplementedError

    def with_eps(self, eps: float) -> "Predicate":
        return self.replacing(lambda test: replace(test, eps=eps))

    def sees_only_moduli(self) -> bool:
        """Whether its answer for a complex number depends on the modulus alone."""
        return all("Than" in test.test or test.test == "absEquals" for test in self.tests())

    def asks_about_order(self) -> bool:
        return any(test.test.startswith(("less", "greater")) for test in self.tests())

    def in_utc(self) -> "Predicate":
        """The same condition, for times with a zone, which are held in UTC."""

        def without_zone(test: Comparison) -> Comparison:
            value = test.value
            if isinstance(value, np.datetime64) and not np.isnat(value):
                raise InvalidTypeError(
                    f"x has times with a zone, and {test!r} has one with none. Give it the zone "
                    "that it is in, as in pandas.Timestamp(value, tz=zone)."
                )
            if not isinstance(value, datetime.datetime):
                return test
            return replace(test, value=value.astimezone(datetime.UTC).replace(tzinfo=None))

        return self.replacing(without_zone)

    def for_moduli(self, dtype: DType) -> "Predicate":
        """Such a condition, as one on the float64 moduli of elements of a complex type."""

        def real(test: Comparison) -> Comparison:
            value = test.operand(dtype)
            return replace(
                test, value=_dtypes.modulus(np.asarray(value)) if value.imag else value.real
            )

        return self.replacing(real)

    def for_ticks(self, dtype: DType) -> "Predicate":
        """The same condition, as one on the int64s that hold dates or durations of this type."""

        def on_ticks(test: Comparison) -> Predicate:
            is_unknown = Comparison("equals", NOT_A_TIME)
            if test.test not in _CLASSIFIERS:
                test = replace(test, value=_ticks(test, dtype))
            return test | is_unknown if test.takes_nan() else test & ~is_unknown

        return self.replacing(on_ticks)


@dataclass(frozen=True, init=False, repr=False)
class Comparison(Predicate):
    """One of ND4J's tests, under the name of its factory."""

    test: str
    value: Any = 0
    eps: float = DEFAULT_EPS

    def __init__(self, test: str, value: Any = 0, eps: Any = DEFAULT_EPS) -> None:
        if type(value) is not float and type(value) is not int:
            time = _as_time(value := _unboxed(value))
            value = _number(value, f"the value of {test}") if time is None else time
        if eps is not DEFAULT_EPS:
            eps = _number(eps, "eps")
            if isinstance(eps, complex) or not eps >= 0:
                raise InvalidValueError(f"eps is {eps!r}. Pass a tolerance of 0 or more.")
            eps = float(eps)
        state = self.__dict__
        state["test"], state["value"], state["eps"] = test, value, eps

    def __repr__(self) -> str:
        arguments = "" if self.test in _CLASSIFIERS else repr(self.value)
        if self.test.startswith("eps") and self.eps != DEFAULT_EPS:
            arguments += f", {self.eps!r}"
        return f"Conditions.{self.test}({arguments})"

    def condtionNum(self) -> int:
        return _NUMBERS[self.test]

    def getValue(self) -> Any:
        return self.value

    def epsThreshold(self) -> float:
        return self.eps

    def takes_nan(self) -> bool:
        return self.test in ("isNan", "notFinite", "notEquals")

    def tests(self) -> Iterator["Comparison"]:
        yield self

    def replacing(self, change: Callable[["Comparison"], "Predicate"]) -> Predicate:
        return change(self)

    @property
    def relation(self) -> Callable[[Any, Any], Any]:
        """The operator of a test that compares x, or its magnitude, with the value."""
        return _RELATIONS[self.test.removeprefix("abs").lower()]

    def operand(self, dtype: DType) -> Any:
        """The value as elements of `dtype` meet it: rounded for floats, exact for integers."""
        value = self.value
        # NumPy gives the finest times as plain counts.
        value = value.item() if isinstance(value, _TIMES) else value
        if value is None or isinstance(value, datetime.date | datetime.timedelta):
            raise InvalidTypeError(
                f"{self!r} has a time for its value, but the array is {dtype}. Pass a number."
            )
        if isinstance(value, complex) and dtype.kind != "c":
            raise InvalidTypeError(
                f"{self!r} has a complex value, but the array is {dtype}. Pass a real value."
            )
        if _dtypes.kind(dtype) not in "fc":
            return Fraction(*value.as_integer_ratio()) if abs(value) < math.inf else float(value)
        near = value
        if isinstance(value, int) and abs(value) >= _ROUNDS_TO_INFINITY:
            near = math.inf if value > 0 else -math.inf
        wide = np.array(near, _dtypes.accumulator(dtype))
        rounded = _dtypes.round_once(wide, dtype := _dtypes.native(dtype))
        kept = rounded.astype(wide.dtype)[()]
        if (kept != 0 or value == 0) and (abs(kept) != math.inf or abs(value) == math.inf):
            return kept
        if self.test.startswith("eps") or dtype.kind == "c":  # These are tested in float64.
            if np.isinf(wide):
                raise InvalidValueError(
                    f"the value of {self.test} is beyond every float. Pass a smaller one, or inf."
                )
            return wide[()]
        return wide.dtype.type(self._beside(rounded, is_rounded_up=(value > 0) == (kept != 0)))

    def _beside(self, rounded: Array, is_rounded_up: bool) -> Any:
        """For a value beyond the type's range: the element that gives the test the same answers."""
        away = np.array(-math.inf if is_rounded_up else math.inf, rounded.dtype)
        with np.errstate(all="ignore"):
            other = np.nextafter(rounded, away)
        below, above = (other, rounded) if is_rounded_up else (rounded, other)
        if self.relation in (operator.eq, operator.ne):
            return math.nan
        return below if self.relation in (operator.gt, operator.le) else above

    def mask(self, x: Array) -> Array:
        if _dtypes.is_time(x.dtype):
            return self.for_ticks(x.dtype).mask(x.astype(_dtypes.INT64))
        with np.errstate(all="ignore"):
            if self.test in _CLASSIFIERS:
                return np.asarray(_CLASSIFIERS[self.test](x))
            if x.dtype.kind == "c" and self.sees_only_moduli():
                return self.for_moduli(x.dtype).mask(_dtypes.modulus(x))
            value = self.operand(x.dtype)
            is_exact = _dtypes.kind(x.dtype) not in "fc"
            x = x.astype(object if is_exact else _dtypes.accumulator(x.dtype))
            size = _dtypes.modulus if x.dtype.kind == "c" else np.abs
            if self.test.startswith("eps"):
                # inf - inf is NaN, yet equal infinities are close.
                close = (x == value) | (size(x - value) <= self.eps)
                comparable = (x == x) & (value == value)
                return np.asarray(close if self.test == "epsEquals" else ~close & comparable)
            compared = size(x) if self.test.startswith("abs") else x
            return np.asarray(self.relation(compared, value), bool)


def as_double(test: Comparison) -> float:
    """Its real value, as Java's `Conditions` take it."""
    return float(test.operand(_dtypes.FLOAT64))


@dataclass(frozen=True, repr=False)
class Combination(Predicate):
    """The "and" or "or" of some conditions, or the "not" of one."""

    logic: str
    parts: tuple[Predicate, ...]

    def __post_init__(self) -> None:
        if not self.parts:
            raise InvalidValueError(f"Conditions.{self.logic}_ needs at least one condition.")

    def __repr__(self) -> str:
        return f"Conditions.{self.logic}_({', '.join(map(repr, self.parts))})"

    def takes_nan(self) -> bool:
        answers = [part.takes_nan() for part in self.parts]
        return {"and": all(answers), "or": any(answers), "not": not answers[0]}[self.logic]

    def tests(self) -> Iterator[Comparison]:
        for part in self.parts:
            yield from part.tests()

    def replacing(self, change: Callable[[Comparison], Predicate]) -> Predicate:
        return replace(self, parts=tuple(part.replacing(change) for part in self.parts))

    def mask(self, x: Array) -> Array:
        masks = [part.mask(x) for part in self.parts]
        if self.logic == "not":
            return np.asarray(~masks[0])
        return np.asarray((np.all if self.logic == "and" else np.any)(masks, axis=0))


def require_condition(condition: Any) -> Predicate:
    if not isinstance(condition, (Comparison, Combination)):
        raise InvalidTypeError(
            f"a {type(condition).__name__} is not a condition. Make one with Conditions, as in "
            "Conditions.greaterThan(0), or write the test as an op with @index_op."
        )
    return condition


def _unboxed(value: Any) -> Any:
    """The content of what a reduction gives in PyArrow or xarray."""
    if hasattr(type(value), "as_py"):
        return value.as_py()
    return value.values if hasattr(type(value), "dims") and value.dims == () else value


def _as_time(value: Any) -> Any:
    """NumPy's form of a date or a duration, unless it has a zone. None for anything else."""
    if not isinstance(value, datetime.date | datetime.timedelta):
        is_time = isinstance(value, np.generic | np.ndarray) and _dtypes.is_time(value.dtype)
        return value[()] if is_time and value.ndim == 0 else None
    if isinstance(value, datetime.datetime) and value.tzinfo:
        return value
    if hasattr(value, "to_numpy"):  # pandas' own have nanoseconds.
        return value.to_numpy()
    if not isinstance(value, datetime.timedelta):
        return np.datetime64(value)
    if abs(value.days) < 10**8:
        return np.timedelta64(value)
    # Microseconds would overflow, as they do for `timedelta.max`.
    return np.timedelta64(value // datetime.timedelta(milliseconds=1), "ms")


def _ticks(test: Comparison, dtype: DType) -> Any:
    """A test's value in the units of a type. Halfway between two stands for anywhere between."""
    value, dtype = test.value, _dtypes.native(dtype)
    if dtype.kind == "m" and type(value) in (int, float):
        return value
    if dtype.kind == "M" and isinstance(value, datetime.datetime):
        raise InvalidTypeError(
            f"x has times with no zone, and {test!r} has one with a zone. Give x its zone; or if "
            "it is in UTC, pass value.astimezone(datetime.UTC).replace(tzinfo=None)."
        )
    if not isinstance(value, _TIMES) or not np.can_cast(value.dtype, dtype, "same_kind"):
        example = "np.datetime64('2030-01-31')" if dtype.kind == "M" else "np.timedelta64(5, 's')"
        raise InvalidTypeError(f"{test!r} cannot test {dtype}. Pass a value such as {example}.")
    if np.isnat(value):
        return math.nan
    below = value.astype(dtype)
    if below.astype(value.dtype) == value:
        return int(below.astype(_dtypes.INT64))
    if np.can_cast(value.dtype, dtype):  # It is too far off for the finer unit.
        return math.copysign(math.inf, value.astype(_dtypes.INT64))
    return int(below.astype(_dtypes.INT64)) + Fraction(1, 2)


def _number(value: Any, name: str) -> Any:
    if isinstance(value, (np.generic, np.ndarray)) and value.ndim == 0:
        value = value.item()
    if type(value) in (float, int):
        return value
    if not isinstance(value, numbers.Complex):
        may_be_date = isinstance(value, str) and name != "eps"
        date = f" For a date, pass np.datetime64({value!r})." if may_be_date else ""
        raise InvalidTypeError(f"{name} is {value!r}. Pass a single number.{date}")
    if isinstance(value, numbers.Real):
        return value
    return complex(value) if value.imag else value.real


class Conditions:
    """ND4J's factories. Each means what its name says: `equals` is exact.

    The value is rounded to a float array's type, and compared exactly with integers.

    >>> (Conditions.greaterThan(1) & ~Conditions.equals(3)).apply(2)
    True
    """

    @staticmethod
    def equals(value: complex) -> Predicate:
        """x == value, exactly."""
        return Comparison("equals", value)

    @staticmethod
    def notEquals(value: complex) -> Predicate:
        """x != value; true for NaN."""
        return Comparison("notEquals", value)

    @staticmethod
    def lessThan(value: complex) -> Predicate:
        """x < value."""
        return Comparison("lessThan", value)

    @staticmethod
    def greaterThan(value: complex) -> Predicate:
        """x > value."""
        return Comparison("greaterThan", value)

    @staticmethod
    def lessThanOrEqual(value: complex) -> Predicate:
        """x <= value."""
        return Comparison("lessThanOrEqual", value)

    @staticmethod
    def greaterThanOrEqual(value: complex) -> Predicate:
        """x >= value."""
        return Comparison("greaterThanOrEqual", value)

    @staticmethod
    def absEquals(value: complex) -> Predicate:
        """abs(x) == value."""
        return Comparison("absEquals", value)

    @staticmethod
    def absLessThan(value: complex) -> Predicate:
        """abs(x) < value."""
        return Comparison("absLessThan", value)

    @staticmethod
    def absGreaterThan(value: complex) -> Predicate:
        """abs(x) > value."""
        return Comparison("absGreaterThan", value)

    @staticmethod
    def absLessThanOrEqual(value: complex) -> Predicate:
        """abs(x) <= value."""
        return Comparison("absLessThanOrEqual", value)

    @staticmethod
    def absGreaterThanOrEqual(value: complex) -> Predicate:
        """abs(x) >= value."""
        return Comparison("absGreaterThanOrEqual", value)

    @staticmethod
    def epsEquals(value: complex, eps: float = DEFAULT_EPS) -> Predicate:
        """abs(x - value) <= eps."""
        return Comparison("epsEquals", value, eps)

    @staticmethod
    def epsNotEquals(value: complex, eps: float = DEFAULT_EPS) -> Predicate:
        """abs(x - value) > eps; false for NaN."""
        return Comparison("epsNotEquals", value, eps)

    @staticmethod
    def isInfinite() -> Predicate:
        """x is an infinity."""
        return Comparison("isInfinite", -1)

    @staticmethod
    def isNan() -> Predicate:
        """x is NaN."""
        return Comparison("isNan", -1)

    @staticmethod
    def isFinite() -> Predicate:
        """x is neither an infinity nor NaN."""
        return Comparison("isFinite", -1)

    @staticmethod
    def notFinite() -> Predicate:
        """x is an infinity or NaN."""
        return Comparison("notFinite", -1)

    @staticmethod
    def and_(*conditions: Condition) -> Predicate:
        """All of them hold: Java's `new And(...)`."""
        return Combination("and", tuple(map(require_condition, conditions)))

    @staticmethod
    def or_(*conditions: Condition) -> Predicate:
        """At least one holds: Java's `new Or(...)`."""
        return Combination("or", tuple(map(require_condition, conditions)))

    @staticmethod
    def not_(condition: Condition) -> Predicate:
        """It does not hold: Java's `new Not(...)`."""
        return Combination("not", (require_condition(condition),))


#: The names of the functions that make a condition.
FACTORIES = [name for name in vars(Conditions) if "_" not in name]
