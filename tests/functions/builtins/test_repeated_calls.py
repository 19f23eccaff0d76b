"""Plain calls, large enough for threads, which take a shorter way each time they are repeated."""

import math

import numpy as np
import pytest

import nd4jops
from nd4jops import Conditions
from tests.hard_use.support import soak_except

SHAPES = [
    ((150_001,), None),
    ((401, 379), 0),
    ((401, 379), 1),
    ((401, 379), None),
    ((50_001, 3), 0),
    ((50_001, 3), 1),
    ((4, 40_001), 0),
    ((4, 40_001), 1),
    ((17, 21, 23, 19), (1, 3)),
    ((17, 21, 23, 19), (0, 2)),
]
LAYOUTS = {
    "C": lambda flat, shape: flat[: len(flat) // 2].reshape(shape),
    "Fortran": lambda flat, shape: flat[: len(flat) // 2].reshape(shape, order="F"),
    "stepped": lambda flat, shape: flat[::2].reshape(shape),
    "reversed": lambda flat, shape: flat[: len(flat) // 2][::-1].reshape(shape),
}
KINDS = [(dtype, layout) for dtype in ("f4", "i1") for layout in LAYOUTS]


def as_rows(array, axes):
    moved = np.moveaxis(array, axes, range(array.ndim - len(axes), array.ndim))
    return moved.reshape(*moved.shape[: -len(axes)], -1)


@pytest.mark.parametrize(("dtype", "layout"), soak_except(KINDS[:5], KINDS))
@pytest.mark.parametrize(("shape", "axis"), SHAPES, ids=str)
def test_each_repeat_answers_for_its_own_array(shape, axis, layout, dtype):
    rng = np.random.default_rng(0)
    flats = [rng.binomial(60, 0.5, 2 * math.prod(shape)).astype(dtype) for _ in range(4)]
    arrays = [LAYOUTS[layout](flat, shape) for flat in flats]
    axes = tuple(range(len(shape))) if axis is None else tuple(np.atleast_1d(axis))
    rows = [as_rows(x, axes) for x in arrays]

    for found, row in zip([nd4jops.argmax(x, axis) for x in arrays], rows, strict=True):
        assert np.array_equal(found, row.argmax(-1))
    above = Conditions.greaterThan(42)
    for found, row in zip([nd4jops.first_index(x, above, axis) for x in arrays], rows, strict=True):
        assert np.array_equal(found, np.where((row > 42).any(-1), (row > 42).argmax(-1), -1))
    for sums, row in zip([nd4jops.cumsum(x, axis) for x in arrays], rows, strict=True):
        assert np.array_equal(as_rows(sums.reshape(shape), axes), row.cumsum(-1))
    for result, row in zip([nd4jops.cummax(x, axis) for x in arrays], rows, strict=True):
        value, index = (as_rows(part.reshape(shape), axes) for part in result)
        assert np.array_equal(value, np.maximum.accumulate(row, -1))
        is_record = np.diff(value, prepend=-1) > 0
        assert np.array_equal(
            index, np.maximum.accumulate(is_record * np.arange(row.shape[-1]), -1)
        )


@pytest.mark.parametrize("call", [nd4jops.argmax, nd4jops.cumsum, nd4jops.cummax])
@pytest.mark.parametrize(("good", "bad"), [(1, True), (0, False), (1, 1.0), ((1,), (True,))])
def test_a_remembered_call_still_refuses_an_axis_that_only_equals_its_own(call, good, bad):
    x = np.ones((3, 3) if good else 3, "f4")
    call(x, good)
    with pytest.raises(TypeError, match="Pass an integer"):
        call(x, bad)
