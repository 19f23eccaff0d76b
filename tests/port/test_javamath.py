"""javamath at its edges. The generated expressions compare it with the JVM at large."""

import math
import subprocess
import sys

import pytest

from nd4jops import javamath as jm
from nd4jops._user.plain.ieee import quick_wrap

LONG_MIN, LONG_MAX = -(2**63), 2**63 - 1


@pytest.mark.parametrize(
    ("name", "arguments", "expected"),
    [
        ("wrap", (2**31,), -(2**31)),
        ("wrap", (2**100 + 130, 8), -126),
        ("saturate", (2.0**63, 64), LONG_MAX),
        ("saturate", (-2.9,), -2),
        ("saturate", (math.nan,), 0),
        ("float32", (2**62 + 2**38 + 1,), 2.0**62 + 2.0**39),
        ("float32", (2.0**128 - 2.0**103,), math.inf),
        ("float32", (math.nextafter(2.0**128 - 2.0**103, 0),), 2.0**128 - 2.0**104),
        ("add64", (LONG_MAX, 1), LONG_MIN),
        ("idiv", (LONG_MIN, -1, 64), LONG_MIN),
        ("idiv", (-(2**31), -1), -(2**31)),
        ("irem", (-7, 2), -1),
        ("ushr", (-1, 33), 2**31 - 1),
        ("div", (-1.0, -0.0), math.inf),
        ("rem", (-4.0, 2.0), -0.0),
        ("max", (-0.0, 0.0), 0.0),
        ("min", (0.0, -0.0), -0.0),
        ("min", (1.0, math.nan), math.nan),
        ("round", (-2.5,), -2),
        ("round", (0.49999999999999994,), 0),
        ("round", (-math.inf,), LONG_MIN),
        ("exp", (math.nextafter(709.782712893384, 800),), math.inf),
        ("pow", (-2.0, 1025.0), -math.inf),
        ("pow", (2.0, 1024.0), math.inf),
        ("pow", (-0.0, -3.0), -math.inf),
        ("pow", (1.0, math.nan), math.nan),
        ("modulus", (1e200 + 0j,), math.inf),
    ],
)
def test_edge(name, arguments, expected):
    assert repr(getattr(jm, name)(*arguments)) == repr(expected)


@pytest.mark.parametrize("n", [5, 2**31 - 1, 2**31, -(2**31), -(2**31) - 1, 2**70 + 3, True, 2.5])
@pytest.mark.parametrize("bits", [8, 32, 64])
def test_the_plain_loop_wraps_alike(n, bits):
    assert repr(quick_wrap(n, bits)) == repr(jm.wrap(n, bits))


def test_its_public_names_are_those_it_lists():
    assert sorted(name for name in vars(jm) if not name.startswith("_")) == sorted(jm.__all__)


def test_a_port_imports_no_compiler_or_parser():
    code = (
        "import sys; from nd4jops import javamath, legacy; "
        "sys.exit(any(name in sys.modules for name in ('numba', 'tree_sitter')))"
    )
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
