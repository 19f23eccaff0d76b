"""Ported arithmetic against the JVM's, interpreted and compiled."""

import itertools
import math
import os

import numpy as np
import pytest

import nd4jops
from nd4jops._backends import jvm
from nd4jops._port import translate
from tests.port.expression_generator import LOCALS, Generator
from tests.port.helpers import assert_same_calls, java_op

SEED = int(os.environ.get("ND4JOPS_TEST_SEED", "0"))
INTERPRETED, COMPILED = 600, 40

NUMBERS = [0.0, -0.0, 1.0, -1.0, 2.5, -2.5, -7.0, 0.1, 33.0, 46341.0, 2.0**31, -(2.0**31)]
NUMBERS += [-(2.0**63), 123456789012345.0, 3.5e38, 5e-324, math.inf, -math.inf, math.nan]
X, Y = np.array(list(itertools.product(NUMBERS, repeat=2))).T

# Their last bits are each library's own, but not where they overflow or have no answer.
INEXACT = [
    *(f"Math.{name}(x)" for name in ("log", "log10", "log1p", "exp", "expm1", "cbrt")),
    *(f"Math.{name}(x)" for name in ("sin", "cos", "tan", "asin", "acos", "atan")),
    *(f"Math.{name}(x)" for name in ("sinh", "cosh", "tanh", "toRadians", "toDegrees")),
    *(f"Math.{name}(x, y)" for name in ("pow", "atan2", "hypot")),
    "FastMath.log(x)",
    "FastMath.exp(x)",
    "Math.pow(x, 1024 + y)",
    "Math.pow(x, 2)",
]


def load(folder, name, bodies, compiled):
    """A class with a method for each body. Its `op` runs the one that a field chooses."""
    methods = [
        f"public double e{n}(double x, double y) {{ {LOCALS} {body} }}"
        for n, body in enumerate(bodies)
    ]
    cases = "".join(f"case {n}: {body}\n" for n, body in enumerate(bodies[:compiled]))
    members = f"""
        private int which;
        public {name}() {{}}
        public {name}(INDArray x, int which) {{ this.which = which; }}
        public int update(double accum, int accumIdx, double x, double y, int idx) {{ return idx; }}
        public double op(double x, double y) {{ {LOCALS} switch (which) {{ {cases} }} return 0; }}
    """
    path = folder / f"{name}.java"
    path.write_text(java_op(members="\n".join([members, *methods]), name=name))
    return jvm.load_op(path, 0), translate(path).load(), bodies


@pytest.fixture(scope="module")
def generated(tmp_path_factory):
    generator = Generator(SEED)
    bodies = [generator.statements() for _ in range(INTERPRETED)]
    return load(tmp_path_factory.mktemp("java"), "Generated", bodies, COMPILED)


@pytest.fixture(scope="module")
def inexact(tmp_path_factory):
    bodies = [f"return {expression};" for expression in INEXACT]
    return load(tmp_path_factory.mktemp("java"), "Inexact", bodies, len(bodies))


def assert_interpreted(java, cls, bodies, ulps):
    for n, body in enumerate(bodies):
        try:
            assert_same_calls(java, cls(which=0), f"e{n}", "double,double", X, Y, ulps=ulps)
        except AssertionError as error:
            error.add_note(body)
            raise


def assert_runs(java, cls, bodies, backend, ulps):
    cls.splittable = False
    for n, body in enumerate(bodies):
        expected = java.instance.call(f"e{n}", "double,double", [X, Y])
        rows = [row for row in range(X.size) if row not in expected.errors]
        x, y, wanted = X[rows, None], Y[rows, None], expected.results[rows]
        value = nd4jops.index_reduce(cls(which=n), x, y, axis=1, backend=backend).value
        np.testing.assert_allclose(value, wanted, rtol=ulps * 2.0**-52, atol=0, err_msg=body)
        assert (np.signbit(value) == np.signbit(wanted))[wanted == 0].all(), body


def test_generated_expressions_called_directly(generated):
    assert_interpreted(*generated, ulps=0)


@pytest.mark.parametrize("backend", ["native", "reference"])
def test_generated_expressions_in_a_run(generated, backend):
    java, cls, bodies = generated
    assert_runs(java, cls, bodies[:COMPILED], backend, ulps=0)


def test_inexact_functions_called_directly(inexact):
    assert_interpreted(*inexact, ulps=4)


@pytest.mark.parametrize("backend", ["native", "reference"])
def test_inexact_functions_in_a_run(inexact, backend):
    assert_runs(*inexact, backend, ulps=4)
