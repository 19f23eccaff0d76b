"""The parts of Java's, Commons Math's and ND4J's libraries that an op computes with."""

import math
import sys
from dataclasses import replace

import numpy as np

from nd4jops._port.javatypes import (
    BOOLEAN,
    COMPLEX,
    DOUBLE,
    FLOAT,
    INT,
    LONG,
    STRING,
    Type,
    boxed,
    promoted,
)
from nd4jops._port.operators import binary, wrapped
from nd4jops._port.values import Value, build, convert, literal, named, tuple_of

_MATH_CLASSES = ("Math", "StrictMath", "FastMath")
PAIR_CLASSES = ("Pair", "ImmutablePair")
_BOXES = {"Double": DOUBLE, "Float": FLOAT, "Integer": INT, "Long": LONG}
# Those whose static methods an op may call.
CLASSES = (*_MATH_CLASSES, *PAIR_CLASSES, *_BOXES, "Nd4j")

# Limits that become constants of the ported module, such as DOUBLE_MAX_VALUE.
LIMITS = {
    ("Double", "MAX_VALUE"): literal(sys.float_info.max, DOUBLE),
    ("Double", "MIN_VALUE"): literal(math.ulp(0.0), DOUBLE),
    ("Double", "MIN_NORMAL"): literal(sys.float_info.min, DOUBLE),
    ("Float", "MAX_VALUE"): literal(float(np.finfo(np.float32).max), FLOAT),
    ("Float", "MIN_VALUE"): literal(2.0**-149, FLOAT, "2.0**-149"),
    ("Float", "MIN_NORMAL"): literal(2.0**-126, FLOAT, "2.0**-126"),
    ("Integer", "MAX_VALUE"): literal(2**31 - 1, INT, "2**31 - 1"),
    ("Integer", "MIN_VALUE"): literal(-(2**31), INT, "-(2**31)"),
    ("Long", "MAX_VALUE"): literal(2**63 - 1, LONG, "2**63 - 1"),
    ("Long", "MIN_VALUE"): literal(-(2**63), LONG, "-(2**63)"),
    ("Short", "MAX_VALUE"): literal(2**15 - 1, Type("short")),
    ("Short", "MIN_VALUE"): literal(-(2**15), Type("short")),
    ("Byte", "MAX_VALUE"): literal(127, Type("byte")),
    ("Byte", "MIN_VALUE"): literal(-128, Type("byte")),
    ("Nd4j", "EPS_THRESHOLD"): literal(1e-5, DOUBLE),
}
_SPECIAL = {"POSITIVE_INFINITY": math.inf, "NEGATIVE_INFINITY": -math.inf, "NaN": math.nan}

# `math` raises where Java gives NaN or infinity, so it serves only for functions that cannot.
_OF_DOUBLES = {
    **{(name, 1): f"jm.{name}(a)" for name in ("floor", "ceil", "sqrt", "log", "exp")},
    **{(name, 1): f"math.{name}(a)" for name in ("atan", "tanh")},
    **{
        (name, 1): f"float(np.{name}(a))"
        for name in ("sin", "cos", "tan", "sinh", "cosh", "log10", "log1p", "expm1", "cbrt", "rint")
    },
    ("asin", 1): "float(np.arcsin(a))",
    ("acos", 1): "float(np.arccos(a))",
    ("toRadians", 1): "math.radians(a)",
    ("toDegrees", 1): "math.degrees(a)",
    ("pow", 2): "jm.pow(a, b)",
    ("atan2", 2): "math.atan2(a, b)",
    ("hypot", 2): "float(np.hypot(a, b))",
}
_OF_EITHER_FLOAT = {
    ("abs", 1): "abs(a)",
    ("signum", 1): "jm.signum(a)",
    ("max", 2): "jm.max(a, b)",
    ("min", 2): "jm.min(a, b)",
    ("copySign", 2): "math.copysign(a, b)",
}
_NEIGHBOURS = {"nextUp": "math.inf", "nextDown": "-math.inf"}
_TESTS = {"isNaN": "math.isnan(a)", "isInfinite": "math.isinf(a)", "isFinite": "math.isfinite(a)"}
_BITS = {
    "doubleToRawLongBits": (LONG, "int(np.float64(a).view(np.int64))"),
    "doubleToLongBits": (LONG, "0x7FF8 << 48 if math.isnan(a) else {doubleToRawLongBits}"),
    "floatToRawIntBits": (INT, "int(np.float32(a).view(np.int32))"),
    "floatToIntBits": (INT, "0x7FC00000 if math.isnan(a) else {floatToRawIntBits}"),
}
_OF_COMPLEX = {
    "realComponent": (boxed(DOUBLE), "a.real"),
    "imaginaryComponent": (boxed(DOUBLE), "a.imag"),
    "absoluteValue": (boxed(DOUBLE), "jm.modulus(a)"),
    "complexArgument": (boxed(DOUBLE), "float(np.arccos(jm.div(a.real, jm.modulus(a))))"),
    "conj": (COMPLEX, "a.conjugate()"),
    "neg": (COMPLEX, "-a"),
    "dup": (COMPLEX, "a"),
    "asDouble": (COMPLEX, "a"),
    # ND4J's isZero ignores the imaginary part.
    "isZero": (BOOLEAN, "a.real == 0"),
    "isImag": (BOOLEAN, "a.real == 0"),
    "isReal": (BOOLEAN, "a.imag == 0"),
}
_EQUAL = "jm.compare(a.real, b.real) == 0 and jm.compare(a.imag, b.imag) == 0"
_NORM = "b.real * b.real + b.imag * b.imag"
_WITH_COMPLEX = {
    "add": (COMPLEX, "a + b"),
    "sub": (COMPLEX, "a - b"),
    "mul": (COMPLEX, "a * b"),
    "div": (
        COMPLEX,
        f"complex(jm.div(a.real * b.real + a.imag * b.imag, {_NORM}), "
        f"jm.div(a.imag * b.real - a.real * b.imag, {_NORM}))",
    ),
    "eq": (BOOLEAN, _EQUAL),
    "ne": (BOOLEAN, f"not ({_EQUAL})"),
    "equals": (BOOLEAN, "not (abs(b.real - a.real) > 1e-12 or abs(b.imag - a.imag) > 1e-12)"),
}
# Part by part: Python would make the real number complex first, and 0 * inf is NaN.
_WITH_REAL = {
    "add": "complex(a.real + b, a.imag)",
    "sub": "complex(a.real - b, a.imag)",
    "mul": "complex(a.real * b, a.imag * b)",
    "div": "complex(jm.div(a.real, b), jm.div(a.imag, b))",
}
_PAIR_GETTERS = {
    "getFirst": 0,
    "getKey": 0,
    "getLeft": 0,
    "getSecond": 1,
    "getValue": 1,
    "getRight": 1,
}
_PAIR_FACTORIES = ("of", "create", "makePair", "pairOf")
_UNBOXERS = {
    f"{name}Value": Type(name) for name in ("byte", "short", "int", "long", "float", "double")
}


def constant(owner: str, name: str) -> Value | None:
    if owner in ("Double", "Float") and name in _SPECIAL:
        return literal(_SPECIAL[name], _BOXES[owner])
    if owner in _MATH_CLASSES and name in ("PI", "E"):
        return named(f"math.{name.lower()}", DOUBLE, getattr(math, name.lower()))
    return None


def construct(type_: Type, arguments: list[Value]) -> Value | None:
    """`new type_(arguments)`."""
    if not all(argument.type.is_number for argument in arguments):
        return None
    if type_.name == "Pair" and len(arguments) == 2:
        return tuple_of(Type("Pair", tuple(boxed(item.type) for item in arguments)), arguments)
    if type_ == COMPLEX and len(arguments) in (1, 2):
        template = "complex(a, b)" if len(arguments) == 2 else "complex(a)"
        return build(template, COMPLEX, *_doubles(arguments))
    if type_.boxed and len(arguments) == 1:
        return convert(convert(arguments[0], replace(type_, boxed=False)), type_)
    return None


def static_call(owner: str, name: str, arguments: list[Value]) -> Value | None:
    if not arguments or not all(argument.type.is_number for argument in arguments):
        return None
    if owner in _MATH_CLASSES:
        return _math(owner, name, arguments)
    if owner in _BOXES:
        return _of_box(_BOXES[owner], name, [convert(each, _BOXES[owner]) for each in arguments])
    if owner == "Nd4j" and name in ("createComplexNumber", "createDouble"):
        return construct(COMPLEX, arguments)
    if owner in PAIR_CLASSES and name in _PAIR_FACTORIES:
        return construct(Type("Pair"), arguments)
    return None


def method_call(receiver: Value, name: str, arguments: list[Value]) -> Value | None:
    type_ = receiver.type
    if not arguments:
        if type_ == COMPLEX and name in _OF_COMPLEX:
            return build(_OF_COMPLEX[name][1], _OF_COMPLEX[name][0], receiver)
        if type_.name == "Pair" and name in _PAIR_GETTERS:
            position = _PAIR_GETTERS[name]
            return build(f"a[{position}]", boxed(type_.elements[position]), receiver)
        if type_.is_number and name in _UNBOXERS:
            return convert(receiver, _UNBOXERS[name])
        if type_.is_floating and name in _TESTS:
            return build(_TESTS[name], BOOLEAN, receiver)
        if type_.is_enum and name == "ordinal":
            return build("int(a)", INT, receiver)
        return receiver if type_.name == "array" and name == "clone" else None
    other = arguments[0]
    if len(arguments) > 1:
        return None
    if type_ == COMPLEX == other.type and name in _WITH_COMPLEX:
        return build(_WITH_COMPLEX[name][1], _WITH_COMPLEX[name][0], receiver, other)
    if type_ == COMPLEX and other.type.is_number and name in _WITH_REAL:
        return build(_WITH_REAL[name], COMPLEX, receiver, convert(other, DOUBLE))
    if type_ == other.type and name == "equals" and type_.is_floating:
        return build("jm.compare(a, b) == 0", BOOLEAN, receiver, other)
    if type_ == other.type and name == "equals" and (type_ in (INT, LONG, STRING) or type_.is_enum):
        return build("a == b", BOOLEAN, receiver, other)
    if type_ == other.type and name == "compareTo" and type_ in _BOXES.values():
        return _of_box(type_, "compare", [receiver, other])
    return None


def _doubles(values: list[Value]) -> list[Value]:
    return [convert(value, DOUBLE) for value in values]


def _math(owner: str, name: str, arguments: list[Value]) -> Value | None:
    key = (name, len(arguments))
    if key in _OF_DOUBLES:
        return build(_OF_DOUBLES[key], DOUBLE, *_doubles(arguments))
    type_ = promoted(*(argument.type for argument in arguments))
    if type_.is_integer and (result := _integer_math(key, [convert(a, type_) for a in arguments])):
        # Since Java 9, a long modulo an int is an int.
        if key == ("floorMod", 2) and owner != "FastMath":
            return replace(result, type=promoted(arguments[1].type))
        return result
    # Of the overloads for float and double, Java gives an integer to the first.
    type_ = promoted(type_, FLOAT)
    arguments = [convert(argument, type_) for argument in arguments]
    if key in _OF_EITHER_FLOAT:
        return build(_OF_EITHER_FLOAT[key], type_, *arguments)
    if key == ("round", 1):
        whole = LONG if type_ == DOUBLE else INT
        if owner == "FastMath":
            # It adds a half first, which Math.round no longer does, and the sum may round.
            raised = binary("+", arguments[0], literal(0.5, type_))
            return convert(build("jm.floor(a)", DOUBLE, raised), whole)
        return build("jm.round(a)" if whole == LONG else "jm.round(a, 32)", whole, *arguments)
    if name in _NEIGHBOURS and len(arguments) == 1 and type_ == DOUBLE:
        return build(f"math.nextafter(a, {_NEIGHBOURS[name]})", type_, *arguments)
    return None


def _integer_math(key: tuple[str, int], arguments: list[Value]) -> Value | None:
    first, last = arguments[0], arguments[-1]
    type_ = replace(first.type, boxed=False)
    if key == ("abs", 1):
        exact = replace(build("abs(a)", type_, first), range=(0, max(map(abs, first.bounds))))
        if exact.fits(LONG.bounds):
            return wrapped(exact)
        return build("jm.sub64(0, a) if a < 0 else a", type_, first)
    if key in (("max", 2), ("min", 2)):
        low, high = map(max if key[0] == "max" else min, first.bounds, last.bounds)
        return replace(build(f"{key[0]}(a, b)", type_, first, last), range=(low, high))
    if key == ("floorMod", 2):
        template = "a % b" if last.bounds[0] > 0 else "0 if jm.irem(a, b) == 0 else a % b"
        return build(template, type_, first, last)
    if key == ("floorDiv", 2):
        inexact = f"a // b if jm.irem(a, b) != 0 else jm.idiv(a, b, {type_.bits})"
        return build("a // b" if last.bounds[0] > 0 else inexact, type_, first, last)
    return None


def _of_box(type_: Type, name: str, arguments: list[Value]) -> Value | None:
    if len(arguments) == 2 and name == "compare":
        template = "jm.compare(a, b)" if type_.is_floating else "int(a > b) - int(a < b)"
        return replace(build(template, INT, *arguments), range=(-1, 1))
    if len(arguments) == 2 and name in ("max", "min"):
        return _math("Math", name, arguments)
    if len(arguments) == 2:
        return binary("+", *arguments) if name == "sum" else None
    if name == "valueOf":
        return convert(arguments[0], boxed(type_))
    if type_.is_integer and name == "signum":
        return replace(build("int(a > 0) - int(a < 0)", INT, *arguments), range=(-1, 1))
    if type_.is_floating and name in _TESTS:
        return build(_TESTS[name], BOOLEAN, *arguments)
    if name in _BITS:
        result, template = _BITS[name]
        raw = {function: code for function, (_, code) in _BITS.items()}
        return build(template.format(**raw), result, *arguments)
    return None
