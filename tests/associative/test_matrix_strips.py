"""Long products of 2 x 2 floats are regrouped, but only where that keeps the loop's answer."""

import math

import numpy as np
import pytest
from hypothesis import given, strategies as st

from nd4jops import scan_associative
from tests.strategies import assert_same

LENGTH = 2100  # The first block and the ragged last one are never regrouped.
FIBONACCI, ITS_INVERSE = [[1, 1], [1, 0]], [[0, 1], [1, -1]]


def plain_loop(x):
    (a, b), (c, d) = x[0].tolist()
    products = [(a, b, c, d)]
    for (e, f), (g, h) in x[1:].tolist():
        a, b, c, d = a * e + b * g, a * f + b * h, c * e + d * g, c * f + d * h
        products.append((a, b, c, d))
    with np.errstate(over="ignore"):
        return np.array(products).reshape(x.shape).astype(x.dtype)


def rotations(shape, dtype, seed=0):
    angles = np.random.default_rng(seed).standard_normal(shape)
    cos, sin = np.cos(angles), np.sin(angles)
    return np.stack([cos, -sin, sin, cos], -1).reshape((*shape, 2, 2)).astype(dtype)


def identities_with(dtype, runs):
    x = np.tile(np.eye(2, dtype=dtype), (LENGTH, 1, 1))
    for start, matrices in runs.items():
        x[start : start + len(matrices)] = matrices
    return x


def scalings(*exponents):
    return [np.diag([1, 2.0**exponent]) for exponent in exponents]


@given(st.integers(0, 999), st.integers(1025, 3000), st.sampled_from(["f4", "f8"]))
def test_they_differ_from_the_loop_only_by_rounding(seed, length, dtype):
    x = rotations((2, length), dtype, seed)
    tolerance = np.finfo(dtype).eps + length * 2.0**-53
    for actual, one in zip(scan_associative(np.matmul, x, axis=1), x, strict=True):
        np.testing.assert_allclose(actual, plain_loop(one), rtol=0, atol=tolerance)


def test_rotations_are_in_fact_regrouped():
    x = rotations((LENGTH,), "f8")
    assert not np.array_equal(scan_associative(np.matmul, x), plain_loop(x))


@pytest.mark.parametrize("dtype", ["f4", "f8"])
@pytest.mark.parametrize("shape", [(200_001,), (3, 70_000)])
def test_the_bits_do_not_depend_on_threads(shape, dtype):
    x, axis = rotations(shape, dtype), len(shape) - 1
    x[..., 50_000, :, :] *= 2.0**100  # A block that is refused, in the middle of a piece.
    x[..., 50_001, :, :] /= 2.0**100
    expected = scan_associative(np.matmul, x, axis=axis, threads=1)
    for threads in (2, 5):
        assert_same(scan_associative(np.matmul, x, axis=axis, threads=threads), expected)


@pytest.mark.parametrize(
    ("dtype", "runs"),
    [
        # The strip at 1024 would overflow or underflow by itself, but not after its carry.
        ("f8", {9: scalings(-1000), 1024: scalings(700, 700), 1600: scalings(-400)}),
        ("f8", {9: [[[2.0**400, 2.0**400], [1, 1]]], 1024: scalings(-400, -900, 900, 400)}),
        ("f4", {9: [[[2.0**120] * 2] * 2], 1024: scalings(*[-120] * 9, *[120] * 9)}),
        # The loop overflows, and so all that follows must too.
        ("f8", {9: [np.eye(2) * 2.0**1020], 1024: [np.eye(2) * 16, np.eye(2) / 16]}),
        # The loop's integers stay exact, where the carry times the strip's product would round.
        ("f8", {9: [ITS_INVERSE] * 30, 1024: [FIBONACCI] * 60}),
        ("f4", {9: [ITS_INVERSE] * 30, 1024: [FIBONACCI] * 60}),
        ("f8", {700: [[[math.inf, 1], [1, 1]], *[[[0.5, 0.5], [0.5, 0.5]]] * 900]}),
        ("f4", {700: [[[math.nan, 1], [1, 1]]]}),
        ("f4", {0: [[[math.nan, 1], [1, 2]]], 700: [FIBONACCI]}),
        ("f8", {700: [np.zeros((2, 2))], 1100: scalings(1000, 1000)}),
    ],
)
def test_what_regrouping_would_spoil_takes_the_loop(dtype, runs):
    x = identities_with(dtype, runs)
    np.testing.assert_array_equal(scan_associative(np.matmul, x), plain_loop(x))
