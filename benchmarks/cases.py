"""The headline cases: one table of inputs, calls, peers and targets."""

import functools
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import jax
import jax.numpy as jnp
import ml_dtypes
import numpy as np
import scipy.linalg.blas
import scipy.signal
import torch

import nd4jops
from benchmarks import loops
from benchmarks.peers import Peer, with_jax, with_nd4j, with_numpy, with_polars, with_torch
from nd4jops import Conditions

N = 2**24
MATRIX = (4001, 4190)
WIDE_TYPES = np.float32, np.float64, np.int64


@dataclass(frozen=True)
class Case:
    name: str
    inputs: Callable[[], tuple[np.ndarray, ...]]
    ours: Callable[..., Any]
    peers: dict[str, Peer]
    #: The least speed-up over the fastest peer that we accept.
    floor: float
    #: "read" or "copy": what the machine needs just to move the last input.
    limit: str | None = None
    #: The right answer, from NumPy in float64, where the first peer's is not good enough.
    truth: Callable[..., Any] | None = None
    #: Our largest error, as a share of the largest result. Indices must be equal.
    tolerance: float = 0


def normal(shape: Any = N, dtype: Any = np.float32, seed: int = 0) -> np.ndarray:
    x = np.random.default_rng(seed).standard_normal(shape, np.float32)
    return (1000 * x if dtype is np.int64 else x).astype(dtype)


def rounding(dtype: Any) -> float:
    """One rounding to the result's type, and what 2**24 steps in float64 come to."""
    return 0 if dtype is np.int64 else float(ml_dtypes.finfo(dtype).eps) + 1e-12


def argmax_case(name: str, shape: Any, dtype: Any, axis: int | None, floor: float) -> Case:
    peers = {
        "NumPy": with_numpy(lambda x: np.argmax(x, axis)),
        "PyTorch": with_torch(lambda x: torch.argmax(x, axis)),
        "JAX": with_jax(lambda x: jnp.argmax(x, axis)),
        "ND4J": with_nd4j(lambda x, backend: nd4jops.argmax(x, axis, backend=backend)),
    }
    if axis is None and dtype is np.float32:
        peers["Polars"] = with_polars(lambda x: x.arg_max())
    if dtype is np.float32:  # Numba has no 16-bit floats.
        peers["Numba loop"] = with_numpy(lambda x: loops.argmax(x, axis))
    ours = functools.partial(nd4jops.argmax, axis=axis)
    return Case(name, lambda: (normal(shape, dtype),), ours, peers, floor, "read")


def cumsum_case(name: str, shape: Any, dtype: Any, floor: float) -> Case:
    peers = {
        "NumPy": with_numpy(lambda x: np.cumsum(x, 0)),
        "PyTorch": with_torch(lambda x: torch.cumsum(x, 0)),
        "JAX": with_jax(lambda x: jnp.cumsum(x, 0)),
        "ND4J": with_nd4j(lambda x, backend: nd4jops.cumsum(x, 0, backend=backend)),
    }
    if np.dtype(dtype).itemsize > 2:
        peers["Numba loop"] = with_numpy(loops.cumsum)
        if shape == N:
            peers["Polars"] = with_polars(lambda x: x.cum_sum())
    if dtype is np.int64:
        del peers["ND4J"]  # Its only integer sum takes minutes.
    return Case(
        name,
        lambda: (normal(shape, dtype),),
        lambda x: nd4jops.cumsum(x, 0),
        peers,
        floor,
        "copy",
        truth=lambda x: np.cumsum(x.astype(float), 0),
        tolerance=rounding(dtype),
    )


def cummax_case(dtype: Any) -> Case:
    """Each peer gives the indices too. NumPy, JAX and Polars have only the values."""
    peers = {
        "PyTorch": with_torch(lambda x: torch.cummax(x, 0)),
        "Numba loop": with_numpy(loops.cummax),
    }
    name, ours = f"cummax, {np.dtype(dtype)}", functools.partial(nd4jops.cummax, ties="last")
    return Case(name, lambda: (normal(N, dtype),), ours, peers, 1.5, "copy")


def recurrence_case(dtype: Any, is_constant: bool) -> Case:
    is_exact, peers = dtype is np.int64, {"Numba loop": with_numpy(loops.recurrence)}

    def inputs() -> tuple[Any, np.ndarray]:
        rng = np.random.default_rng(1)
        if is_constant:
            return -1 if is_exact else 0.875, normal(N, dtype)
        return rng.integers(-1, 2, N) if is_exact else rng.random(N).astype(dtype), normal(N, dtype)

    def truth(a: Any, x: np.ndarray) -> np.ndarray:
        return plain_recurrence(np.broadcast_to(a, x.shape), x)

    if not is_constant:
        peers["JAX loop"] = with_jax(jax_loop)
    elif not is_exact:
        peers["lfilter"] = with_numpy(
            lambda a, x: scipy.signal.lfilter(np.ones(1, dtype), np.array([1, -a], dtype), x)
        )
        # A moving average is the same recurrence, on x scaled by 1 - a.
        peers["Polars"] = lambda a, x: with_polars(
            lambda scaled: scaled.ewm_mean(alpha=1 - a, adjust=False)
        )(np.concatenate([x[:1], x[1:] / (1 - a)]))
    name = f"linear_recurrence, {'constant' if is_constant else 'varying'} a, {np.dtype(dtype)}"
    return Case(name, inputs, nd4jops.linear_recurrence, peers, 1.5, "copy", truth, rounding(dtype))


class LargestGap(nd4jops.BaseIndexAccumulation):
    def op(self, x: float, y: float) -> float:
        return abs(x - y)

    def update(self, accum: float, accumIdx: int, x: float, y: float, idx: int) -> int:
        return idx if accumIdx < 0 or self.op(x, y) > accum else accumIdx


def early_match() -> tuple[np.ndarray]:
    x = normal()
    x[N // 100 - 1] = 100
    return (x,)


def decay_and_input() -> tuple[np.ndarray, np.ndarray]:
    return np.random.default_rng(1).random(N, np.float32), normal()


def compose(left: Any, right: Any) -> Any:
    return left[0] * right[0], right[0] * left[1] + right[1]


def plain_recurrence(a: np.ndarray, x: np.ndarray) -> np.ndarray:
    return np.asarray(jax_loop(jnp.asarray(a, float), jnp.asarray(x, float)))


def jax_loop(a: Any, x: Any) -> Any:
    start = jnp.zeros((), x.dtype)
    return jax.lax.scan(lambda h, pair: (pair[0] * h + pair[1],) * 2, start, (a, x))[1]


def jax_pair_loop(a: Any, x: Any) -> Any:
    start = jnp.ones((), x.dtype), jnp.zeros((), x.dtype)
    return jax.lax.scan(lambda state, pair: (compose(state, pair),) * 2, start, (a, x))[1]


def jax_matrix_loop(m: Any) -> Any:
    return jax.lax.scan(lambda p, q: (p @ q,) * 2, jnp.eye(2, dtype=m.dtype), m)[1]


def rotations() -> tuple[np.ndarray]:
    angles = normal(2**18)
    cos, sin = np.cos(angles), np.sin(angles)
    return (np.stack([cos, -sin, sin, cos], -1).reshape(-1, 2, 2),)


def segmented_sum(x: np.ndarray, resets: np.ndarray) -> np.ndarray:
    return plain_recurrence(~resets, x)


SINGLE = float(np.finfo(np.float32).eps)
ABOVE_TEN = Conditions.greaterThan(10)
GAP = LargestGap()

CASES = [
    argmax_case("argmax", N, np.float32, None, 1.5),
    Case(
        "argamax",
        lambda: (normal(),),
        nd4jops.argamax,
        {
            "NumPy": with_numpy(lambda x: np.abs(x).argmax()),
            "BLAS": with_numpy(scipy.linalg.blas.isamax),
            "PyTorch": with_torch(lambda x: x.abs().argmax()),
            "JAX": with_jax(lambda x: jnp.abs(x).argmax()),
            "ND4J": with_nd4j(nd4jops.argamax),
            "Numba loop": with_numpy(loops.argamax),
        },
        1.5,
        "read",
    ),
    argmax_case("argmax, float16", N, np.float16, None, 5),
    argmax_case("argmax, bfloat16", N, ml_dtypes.bfloat16, None, 5),
    argmax_case("argmax, axis 0 of 4001 x 4190", MATRIX, np.float32, 0, 4),
    argmax_case("argmax, rows of 10", (N // 10, 10), np.float32, 1, 1),
    Case(
        "a user's pairwise op",
        lambda: (normal(), normal(seed=1)),
        lambda x, y: nd4jops.index_reduce(GAP, x, y),
        {
            "NumPy": with_numpy(lambda x, y: np.abs(x - y).argmax()),
            "PyTorch": with_torch(lambda x, y: (x - y).abs().argmax()),
            "JAX": with_jax(lambda x, y: jnp.abs(x - y).argmax()),
            "Numba loop": with_numpy(loops.largest_gap),
        },
        2,
    ),
    Case(
        "first_index, match at 1%",
        early_match,
        lambda x: nd4jops.first_index(x, ABOVE_TEN),
        {
            "NumPy": with_numpy(lambda x: (x > 10).argmax()),
            "PyTorch": with_torch(lambda x: (x > 10).view(torch.uint8).argmax()),
            "JAX": with_jax(lambda x: (x > 10).argmax()),
            "Numba loop": with_numpy(lambda x: loops.first_above(x, 10.0)),
            "ND4J": with_nd4j(
                lambda x, backend: nd4jops.first_index(x, ABOVE_TEN, backend=backend)
            ),
        },
        2,
    ),
    *(cumsum_case(f"cumsum, {np.dtype(dtype)}", N, dtype, 1.5) for dtype in WIDE_TYPES),
    cumsum_case("cumsum, float16", N, np.float16, 2.5),
    cumsum_case("cumsum, bfloat16", N, ml_dtypes.bfloat16, 2.5),
    cumsum_case("cumsum, axis 0 of 4001 x 4190", MATRIX, np.float32, 1.5),
    cumsum_case("cumsum, axis 0 of 10 columns", (N // 10, 10), np.float32, 1),
    *map(cummax_case, WIDE_TYPES),
    *(recurrence_case(dtype, is_constant) for is_constant in (True, False) for dtype in WIDE_TYPES),
    Case(
        "scan, a user's function on pairs",
        decay_and_input,
        lambda a, x: nd4jops.scan(compose, (a, x)),
        {
            "JAX": with_jax(lambda a, x: jax.lax.associative_scan(compose, (a, x))),
            "JAX loop": with_jax(jax_pair_loop),
            "Numba loop": with_numpy(loops.affine_maps),
        },
        0.95,
        truth=plain_recurrence,
        tolerance=SINGLE,
    ),
    Case(
        "prefix products of 2**18 2 x 2 matrices",
        rotations,
        lambda m: nd4jops.scan_associative(np.matmul, m),
        {
            "JAX": with_jax(lambda m: jax.lax.associative_scan(jnp.matmul, m)),
            "JAX loop": with_jax(jax_matrix_loop),
            "Numba loop": with_numpy(loops.products),
        },
        2,
        truth=lambda m: jax_matrix_loop(jnp.asarray(m, float)),
        tolerance=SINGLE,
    ),
    Case(
        "logcumsumexp",
        lambda: (normal(),),
        nd4jops.logcumsumexp,
        {
            "NumPy": with_numpy(np.logaddexp.accumulate),
            "PyTorch": with_torch(lambda x: torch.logcumsumexp(x, 0)),
            "JAX": with_jax(jax.lax.cumlogsumexp),
            "Numba loop": with_numpy(loops.logcumsumexp),
        },
        4,
        truth=lambda x: np.logaddexp.accumulate(x.astype(float)),
        tolerance=SINGLE,
    ),
    *(
        Case(
            f"cumsum, resets at {percent}%",
            lambda percent=percent: (normal(), np.random.default_rng(1).random(N) < percent / 100),
            lambda x, resets: nd4jops.cumsum(x, resets=resets),
            {"our cumsum": with_numpy(lambda x, resets: nd4jops.cumsum(x))},
            1 / 1.5,
            truth=segmented_sum,
            tolerance=SINGLE,
        )
        for percent in (1, 30)
    ),
]
