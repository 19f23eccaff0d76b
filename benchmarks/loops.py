"""The plain loops that a user would write under `numba.njit`, each filling NumPy's `np.empty`."""

import numba
import numpy as np


@numba.njit
def _cumsum(x: np.ndarray, out: np.ndarray) -> np.ndarray:
    total = x.dtype.type(0)
    for i in range(len(x)):
        total += x[i]
        out[i] = total
    return out


@numba.njit
def _cummax(x: np.ndarray, values: np.ndarray, indices: np.ndarray) -> tuple[np.ndarray, ...]:
    best, at = x[0], 0
    for i in range(len(x)):
        if x[i] >= best:
            best, at = x[i], i
        values[i], indices[i] = best, at
    return values, indices


@numba.njit
def _varying(a: np.ndarray, x: np.ndarray, out: np.ndarray) -> np.ndarray:
    h = x.dtype.type(0)
    for i in range(len(x)):
        out[i] = h = a[i] * h + x[i]
    return out


@numba.njit
def _constant(a: float, x: np.ndarray, out: np.ndarray) -> np.ndarray:
    h = x.dtype.type(0)
    for i in range(len(x)):
        out[i] = h = a * h + x[i]
    return out


@numba.njit
def _argmax_of_rows(x: np.ndarray, out: np.ndarray) -> np.ndarray:
    for i in range(x.shape[0]):
        best, at = x[i, 0], 0
        for j in range(1, x.shape[1]):
            if x[i, j] > best:
                best, at = x[i, j], j
        out[i] = at
    return out


@numba.njit
def _argmax_of_columns(x: np.ndarray, best: np.ndarray, out: np.ndarray) -> np.ndarray:
    best[:], out[:] = x[0], 0
    for i in range(1, x.shape[0]):
        for j in range(x.shape[1]):
            if x[i, j] > best[j]:
                best[j], out[j] = x[i, j], i
    return out


@numba.njit
def _argmax(x: np.ndarray) -> int:
    best, at = x[0], 0
    for i in range(1, len(x)):
        if x[i] > best:
            best, at = x[i], i
    return at


@numba.njit
def argmax_where(x: np.ndarray, where: np.ndarray) -> int:
    best, at = x[0], -1
    for i in range(len(x)):
        if (at < 0 or x[i] > best) and where[i]:
            best, at = x[i], i
    return at


@numba.njit
def argamax(x: np.ndarray) -> int:
    best, at = abs(x[0]), 0
    for i in range(1, len(x)):
        if abs(x[i]) > best:
            best, at = abs(x[i]), i
    return at


@numba.njit
def largest_gap(x: np.ndarray, y: np.ndarray) -> int:
    best, at = abs(x[0] - y[0]), 0
    for i in range(1, len(x)):
        if abs(x[i] - y[i]) > best:
            best, at = abs(x[i] - y[i]), i
    return at


@numba.njit
def first_above(x: np.ndarray, threshold: float) -> int:
    for i in range(len(x)):
        if x[i] > threshold:
            return i
    return -1


@numba.njit
def _cumsum_of_columns(x: np.ndarray, out: np.ndarray) -> np.ndarray:
    out[0] = x[0]
    for i in range(1, x.shape[0]):
        for j in range(x.shape[1]):
            out[i, j] = out[i - 1, j] + x[i, j]
    return out


@numba.njit
def _affine_maps(a: np.ndarray, x: np.ndarray, gains: np.ndarray, out: np.ndarray) -> None:
    gain, h = a.dtype.type(1), x.dtype.type(0)
    for i in range(len(x)):
        gains[i] = gain = gain * a[i]
        out[i] = h = a[i] * h + x[i]


@numba.njit
def _products(m: np.ndarray, out: np.ndarray) -> np.ndarray:
    a, b, c, d = 1.0, 0.0, 0.0, 1.0
    for i in range(len(m)):
        a, b = a * m[i, 0, 0] + b * m[i, 1, 0], a * m[i, 0, 1] + b * m[i, 1, 1]
        c, d = c * m[i, 0, 0] + d * m[i, 1, 0], c * m[i, 0, 1] + d * m[i, 1, 1]
        out[i, 0, 0], out[i, 0, 1], out[i, 1, 0], out[i, 1, 1] = a, b, c, d
    return out


@numba.njit
def _logcumsumexp(x: np.ndarray, out: np.ndarray) -> np.ndarray:
    total = -np.inf
    for i in range(len(x)):
        out[i] = total = np.logaddexp(total, x[i])
    return out


def cumsum(x: np.ndarray) -> np.ndarray:
    return (_cumsum if x.ndim == 1 else _cumsum_of_columns)(x, np.empty_like(x))


def cummax(x: np.ndarray) -> tuple[np.ndarray, ...]:
    return _cummax(x, np.empty_like(x), np.empty(len(x), np.int64))


def recurrence(a: np.ndarray, x: np.ndarray) -> np.ndarray:
    """It works in the type of x."""
    if np.ndim(a):
        return _varying(a, x, np.empty_like(x))
    return _constant(x.dtype.type(a), x, np.empty_like(x))


def argmax(x: np.ndarray, axis: int | None) -> np.ndarray:
    if axis is None:
        return _argmax(x)
    out = np.empty(x.shape[1 - axis], np.int64)
    return _argmax_of_rows(x, out) if axis else _argmax_of_columns(x, np.empty_like(x[0]), out)


def affine_maps(a: np.ndarray, x: np.ndarray) -> tuple[np.ndarray, ...]:
    results = np.empty_like(a), np.empty_like(x)
    _affine_maps(a, x, *results)
    return results


def products(matrices: np.ndarray) -> np.ndarray:
    return _products(matrices, np.empty_like(matrices))


def logcumsumexp(x: np.ndarray) -> np.ndarray:
    return _logcumsumexp(x, np.empty_like(x))
