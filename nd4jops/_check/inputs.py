"""Strategies for hard inputs. Hypothesis draws the recipe, and NumPy fills the array."""

import math
from collections.abc import Sequence
from typing import Any

import ml_dtypes
import numpy as np
from hypothesis import strategies as st

from nd4jops import _dtypes
from nd4jops._check.cases import LAYOUTS, PLAIN, Case
from nd4jops._dtypes import Array, DType

FLOATS = (np.dtype("f8"), np.dtype("f4"), np.dtype("f2"), _dtypes.bfloat16())
INTEGERS = tuple(np.dtype(f"{kind}{size}") for kind in "iu" for size in (1, 2, 4, 8))
DTYPES: tuple[DType, ...] = (*FLOATS, *INTEGERS, np.dtype(bool), np.dtype("c8"), np.dtype("c16"))

# Either side of the widths of vectors, tiles and blocks, here and in ND4J.
_EDGES = [n + step for n in (8, 16, 32, 64, 256, 1024, 2048, 4096) for step in (-1, 0, 1)]
_ORDINARY = (0, 1, 2, 3, 7, 100, -1, -2, -3, -7, -100)
_FRACTIONS = (-0.0, 0.1, 0.5, -0.5, 1.5, 2.5, -2.5, 1.000001)
_NOT_FINITE = (math.inf, -math.inf, math.nan)


def ordinary_values(dtype: DType) -> list[Any]:
    if dtype.kind == "b":
        return [False, True]
    if dtype.kind in "iu":
        return [value for value in _ORDINARY if value >= 0 or dtype.kind == "i"]
    return [*_ORDINARY, *_FRACTIONS, *([3 + 4j, -5j, 5, 1j] if dtype.kind == "c" else [])]


def hard_values(dtype: DType) -> list[Any]:
    """The ends of a type's range, and what lies beyond."""
    if dtype.kind == "b":
        return [False, True]
    if dtype.kind in "iu":
        low, high = np.iinfo(dtype).min, np.iinfo(dtype).max
        return [low, low + 1, high - 1, high]
    info = ml_dtypes.finfo(dtype)  # type: ignore[no-untyped-call]
    largest, least = float(info.max), float(info.smallest_subnormal)
    ends = [largest, -largest, largest / 2, -largest / 2, least, 1 + float(info.eps)]
    return [*_NOT_FINITE, math.nan, *ends]


def palettes(dtype: DType, hard: bool = True) -> st.SearchStrategy[Array]:
    """A few values to fill an array with, so that it has many ties."""
    usual = ordinary_values(dtype)
    unusual = hard_values(dtype) if hard else usual
    signs = [[v for v in usual if v.real > 0], [v for v in usual if v.real < 0] or usual]
    return st.one_of(
        _few(st.sampled_from(usual)),
        _few(st.sampled_from(usual) | st.sampled_from(unusual)),
        _few(st.sampled_from(usual + unusual)),
        _few(st.sampled_from(unusual)),
        *(_few(st.sampled_from(values)) for values in signs),
    ).map(lambda values: np.array(values, dtype))


def _few(values: st.SearchStrategy[Any]) -> st.SearchStrategy[list[Any]]:
    return st.lists(values, min_size=2, max_size=5)


_SHORT = st.integers(1, 5)
_EXTENTS = st.one_of(_SHORT, st.integers(2, 12), st.integers(2, 40), st.sampled_from(_EDGES))


@st.composite
def shapes(draw: st.DrawFn, most: int) -> tuple[int, ...]:
    shape: list[int] = []
    for _ in range(draw(st.sampled_from([1, 1, 1, 2, 2, 2, 3, 4]))):
        shape.append(min(draw(_SHORT if shape else _EXTENTS), max(most // math.prod(shape), 1)))
    return tuple(draw(st.permutations(shape)))


@st.composite
def filled(draw: st.DrawFn, palette: Array, shape: tuple[int, ...]) -> Array:
    rng = np.random.default_rng(draw(st.integers(0, 2**16 - 1)))
    # Rare values put the winner far from the start.
    rarity = draw(st.sampled_from([1.0, 1.0, min(1.0, 1 / math.prod(shape))]))
    weights = np.array([1.0] + [rarity] * (len(palette) - 1))
    return np.asarray(palette[rng.choice(len(palette), shape, p=weights / weights.sum())])


@st.composite
def cases(draw: st.DrawFn, sources: Sequence[st.SearchStrategy[Array]], most: int = 4200) -> Case:
    """An input of any shape, layout, axis and split, with one array for each source of palettes."""
    shape = draw(shapes(most))
    rank, size = len(shape), math.prod(shape)
    one = st.integers(0, rank - 1)
    several = st.lists(one, min_size=1, max_size=3).map(lambda axes: tuple(sorted(set(axes))))
    least = size // 40 + 1
    return Case(
        values=tuple(draw(filled(draw(source), shape)) for source in sources),
        axis=draw(st.one_of(st.none(), one, st.integers(-rank, -1), several)),
        layout=draw(st.sampled_from([PLAIN, PLAIN, "Fortran", *LAYOUTS])),
        chunk_size=draw(st.none() | st.integers(least, least + 7)),
    )


@st.composite
def long_runs(draw: st.DrawFn, dtype: DType) -> Case:
    """One ordinary value some thousands of times, with a few others among them."""
    values = st.sampled_from([value for value in ordinary_values(dtype) if value])
    x = np.full(draw(st.sampled_from(_EDGES[-5:])), draw(values), dtype)
    for _ in range(draw(st.integers(0, 2))):
        x[draw(st.integers(0, len(x) - 1))] = draw(st.sampled_from(ordinary_values(dtype)))
    return Case((x,))
