"""Control flow, constructors and complex numbers against the JVM."""

import itertools
import math

import numpy as np
import pytest

import nd4jops
from nd4jops._backends import jvm
from nd4jops._port import translate
from tests.port.helpers import FIXTURES, assert_same_calls, faults

# In the order in which Statements.op chooses them.
METHODS = [
    *("fallThrough", "switchInLoop", "arrows", "enums", "labels", "doWhile", "movingLimit"),
    *("sideEffects", "narrowing", "scopes", "overloads", "pairs"),
]
INTS = [*range(-3, 9), 13, 100, -1000, 2**31 - 1, -(2**31)]
A, B = np.array(list(itertools.product(INTS, repeat=2))).T


def both(name, *arguments):
    port = translate(FIXTURES / f"{name}.java")
    assert faults(port) == []
    return jvm.load_op(FIXTURES / f"{name}.java", *arguments), port.load()


@pytest.fixture(scope="module")
def statements():
    return both("Statements", 0)


@pytest.mark.parametrize("method", METHODS)
def test_statements(statements, method):
    java, cls = statements
    op = cls(which=METHODS.index(method))
    assert_same_calls(java, op, method, "int,int", A, B)
    compiled = nd4jops.index_reduce(op, A[:, None], B[:, None], axis=1).value
    np.testing.assert_array_equal(compiled, java.instance.call(method, "int,int", [A, B]).results)


@pytest.fixture(scope="module")
def dispatch():
    java, cls = both("Dispatch")
    return java, cls()


@pytest.mark.parametrize(
    "method",
    [
        *("overloadOfSubclass", "hiddenStatic", "overridden", "namedStatic", "boxing"),
        *("narrowChoice", "mixedFloorMod", "lookUp", "longStride", "upToTheTop"),
    ],
)
def test_javas_less_obvious_choices(dispatch, method):
    assert_same_calls(*dispatch, method, "int,int", A, B)


def test_a_negative_index_fails_when_compiled_too(dispatch):
    _, op = dispatch
    assert nd4jops.index_reduce(op, [0.0, 2.0, 1.0]).index == 1
    with pytest.raises(nd4jops.Nd4jOpsError, match="raised IndexError"):
        nd4jops.index_reduce(op, [0.0, -1.0])


def test_complex_numbers():
    java, cls = both("Complexes")
    parts = [0.0, -0.0, 1.5, -3.0, 1e200, math.inf, math.nan]
    numbers = [complex(*pair) for pair in itertools.product(parts, repeat=2)]
    a, b = np.array(list(itertools.product(numbers, repeat=2))).T
    for method in ("add", "sub", "mul", "div", "shift", "scale", "inherited", "tests"):
        assert_same_calls(java, cls(), method, "complex,complex", a, b)


@pytest.mark.parametrize("arguments", [(), (0.0,), (-9.0,), (-1.0, 0.3, [0.5], "BELOW")])
def test_constructors(arguments):
    java, cls = both("Constructors", *arguments)
    op = cls(**dict(zip(("low", "high", "weights", "side"), arguments, strict=False)))
    x = np.linspace(-8, 8, 33)
    assert_same_calls(java, op, "scoreOf", "double", x)
    assert nd4jops.index_reduce(op, x).index == nd4jops.index_reduce(java, x).index
