"""Arithmetic in users' code means the same on both back ends."""

import math

import numpy as np
import pytest

from nd4jops import index_op, index_scan, scan
from tests.user.backends import BACKENDS


def edge_cases(which, x):
    zero = 0
    results = (
        *(1 / 0.0, 1 / x, x / zero, x // 0.0, x % 0.0, 1.0 * (7 // zero), 1.0 * (7 % zero)),
        *(x**0.5, x**-1, x**3, 10.0**x, math.pow(x, 0.5), math.fmod(1.0, x), x % 3, x // 3),
        *(math.log(x), math.log(x, 2), math.log1p(x), math.log10(x), math.sqrt(x), math.exp(x)),
        *(math.acos(x), math.atanh(x), math.sin(x), math.cosh(x), np.log(x), np.sign(x)),
        *(1.0 * math.floor(x), 1.0 * math.ceil(x), 1.0 * round(x), 1.0 * int(x)),
        *(max(x, 1.0), min(1.0, x), 1.0 * math.isclose(x, -1.0), 1.0 * ((x > 0) - (x < 0))),
    )
    return results[int(which)]


def test_arithmetic_is_ieee_on_both_back_ends():
    op = index_op(lambda best, best_idx, x, y, idx: idx, op=edge_cases)
    values = [0.0, -0.0, -1.0, 2.5, -7.3, 1e300, -1e300, math.inf, -math.inf, math.nan]
    which, x = np.meshgrid(np.arange(35), values, indexing="ij")
    native, loop = (index_scan(op, which, x, axis=None, backend=b).value for b in BACKENDS)
    np.testing.assert_allclose(native.reshape(x.shape), loop.reshape(x.shape), rtol=1e-15)
    table = loop.reshape(x.shape)
    assert (table[0, 0], table[15, 0], str(table[19, 2])) == (math.inf, -math.inf, "nan")


@pytest.mark.parametrize("core_dims", [0, 1])
def test_a_uint64_is_divided_as_unsigned(core_dims):
    def split_up(a, b):
        return b // 2 + b % 7

    split_up.splittable = False
    x = np.array([[1], [2**63 + 9], [2**64 - 9], [12]], np.uint64)
    expected = [1, *(n // 2 + n % 7 for n in x[1:, 0].tolist())]
    assert scan(split_up, x, core_dims=core_dims)[:, 0].tolist() == expected


def test_rounding_to_digits_is_pythons():
    def rounded(a, b):
        return round(b[0], b[1]), b[1]

    rounded.splittable = False
    numbers = [*np.arange(-2000, 2000, 5) / 1000, 2.675, 150.0, 250.0, 1e17, 1e300, np.inf, 5e-324]
    x, digits = np.meshgrid([0.0, *numbers], [-2, 0, 1, 2, 15, 22])
    expected = [
        round(*pair) for pair in zip(x.ravel().tolist(), digits.ravel().tolist(), strict=True)
    ]
    assert scan(rounded, (x, digits), axis=None)[0].tolist() == expected


@pytest.mark.parametrize(
    ("fn", "x", "expected"),
    [
        (lambda a, b: 2.0**b, [[0.0, 0.0], [2.0, 3.0]], [4, 8]),
        (lambda a, b: a + b[0] ** 2, [[0, 1], [2j, 0]], [-4, -3]),
    ],
)
def test_powers_of_and_to_small_arrays(fn, x, expected):
    fn.splittable = False
    assert scan(fn, x, core_dims=1, backend="reference")[1].tolist() == expected
