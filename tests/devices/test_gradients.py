"""Gradients beside infinities, skipped NaN and resets, against derivatives worked out by a loop."""

import itertools
import math

import numpy as np
import pytest

import nd4jops
from tests.optional import device_library

torch, jax = device_library("torch"), device_library("jax")

INF, NAN = math.inf, math.nan
LIBRARIES = pytest.mark.parametrize("library", ["torch", "jax"])


def gradient(library, call, x, weights):
    """Of the weighted sum of those results whose weight is not zero."""
    chosen = np.nonzero(weights)
    if library == "jax":
        with jax.enable_x64(True):
            return jax.jit(jax.grad(lambda x: (call(x)[chosen] * weights[chosen]).sum()))(x)
    tensor = torch.tensor(x, requires_grad=True)
    (call(tensor)[chosen] * torch.tensor(weights[chosen])).sum().backward()
    return tensor.grad.numpy()


@LIBRARIES
def test_logcumsumexp_after_minus_infinity(library):
    found = gradient(library, nd4jops.logcumsumexp, np.array([-INF, -INF, 1]), np.array([0, 0, 1]))
    assert found.tolist() == [0, 0, 1]


#: The derivatives of one result by its terms.
DERIVATIVES = {
    "cumsum": np.ones_like,
    "cumprod": lambda terms: [np.prod(np.delete(terms, i)) for i in range(len(terms))],
    "logcumsumexp": lambda terms: np.exp(terms - np.logaddexp.reduce(terms)),
}


def by_loop(name, x, weights, resets, exclusive, reverse):
    expected, segments = np.zeros(x.shape), np.cumsum(resets, 1)
    positions = np.arange(x.shape[1])
    for row, i in zip(*np.nonzero(weights), strict=True):
        is_reached = (i - positions) * (-1 if reverse else 1) >= exclusive
        is_term = is_reached & (segments[row] == segments[row, i]) & ~np.isnan(x[row])
        expected[row, is_term] += weights[row, i] * np.array(DERIVATIVES[name](x[row, is_term]))
    return expected


#: Skipping NaN, with resets, exclusive, reverse. JAX compiles each, so it gets only a few.
OPTIONS = [("torch", *flags) for flags in itertools.product([False, True], repeat=4)]
OPTIONS += [("jax", True, False, True, False), ("jax", False, True, False, True)]


@pytest.mark.parametrize("name", DERIVATIVES)
@pytest.mark.parametrize(("library", "skips", "has_resets", "exclusive", "reverse"), OPTIONS)
def test_finite_results_have_their_true_gradient(
    name, library, skips, has_resets, exclusive, reverse
):
    rng, shape = np.random.default_rng(0), (60, 7)
    values = [0.0, 0.5, -2.0, 3.0, *([-INF, -INF, INF] * (name != "cumprod")), *([NAN] * skips)]
    x, resets = rng.choice(values, shape), (rng.random(shape) < 0.3) & has_resets
    # Some segments are spoilt altogether, which must not matter to the others.
    is_spoilt = (np.cumsum(resets, 1) + np.arange(60)[:, None]) % 3 == 0
    x[is_spoilt] = INF if skips else NAN
    options = {"exclusive": exclusive, "reverse": reverse, "resets": resets if has_resets else None}

    def call(x):
        return getattr(nd4jops, name)(x, 1, nan="skip" if skips else "propagate", **options)

    weights = rng.integers(1, 4, shape) * (np.isfinite(call(x)) & ~is_spoilt)
    expected = by_loop(name, x, weights, resets, exclusive, reverse)
    found = gradient(library, call, x, weights)
    np.testing.assert_allclose(found[~is_spoilt], expected[~is_spoilt], atol=1e-12)


@LIBRARIES
def test_a_running_extreme_passes_its_gradient_to_the_winner(library):
    x = np.array([NAN, -INF, 2, NAN, 1, INF])
    found = gradient(library, lambda x: nd4jops.cummax(x, nan="skip").value, x, np.arange(6))
    assert found.tolist() == [0, 1, 9, 0, 0, 5]


@LIBRARIES
def test_the_modulus_of_zero(library):
    def call(x):
        return nd4jops.index_scan(nd4jops.IAMax(), x * (3 + 4j)).value

    found = gradient(library, call, np.array([0.0, 2, 1]), np.ones(3))
    np.testing.assert_allclose(found, [0, 10, 0])
