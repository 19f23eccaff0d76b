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


def cumsum(x: np.ndarray) -> np.ndarray:
    return _cumsum(x, np.empty_like(x))


def cummax(x: np.ndarray) -> tuple[np.ndarray, ...]:
    return _cummax(x, np.empty_like(x), np.empty(len(x), np.int64))


def recurrence(a: np.ndarray, x: np.ndarray) -> np.ndarray:
    """It works in the type of x."""
    if np.ndim(a):
        return _varying(a, x, np.empty_like(x))
    return _constant(x.dtype.type(a), x, np.empty_like(x))


def argmax_of_rows(x: np.ndarray) -> np.ndarray:
    return _argmax_of_rows(x, np.empty(len(x), np.int64))
