"""Where ND4J's own op is known to be wrong, `exec_op` gives the right value or an error."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from nd4jops._jvm.by_name import op_mends

INTS, FRACTIONS = np.array([3, 2, 7]), np.array([0.5, 2.5, 7.25])
LIKE_NUMPY = {
    "add": np.add,
    "subtract": np.subtract,
    "multiply": np.multiply,
    "divide": np.divide,
    "floordiv": np.floor_divide,
    "floormod": np.mod,
    "Pow": np.power,
    "maximum": np.maximum,
    "minimum": np.minimum,
    "less": np.less,
    "equals": np.equal,
    "squaredsubtract": lambda x, y: (x - y) ** 2,
    "cross": np.cross,
    "stack": lambda *rows: np.stack(rows),
}


def test_every_mended_op_exists(in_process):
    listed = {
        *op_mends._OPERANDS,
        *op_mends._CANNOT_BROADCAST,
        *op_mends._SEARCHES,
        *op_mends._SORTS,
    }
    assert op_mends._NEED_FLOATS <= listed <= set(in_process.ops())


@pytest.mark.parametrize("name", LIKE_NUMPY)
def test_operands_of_two_types(in_process, name):
    for x, y in ((INTS, FRACTIONS), (FRACTIONS, INTS), (np.float32(INTS), FRACTIONS)):
        (found,) = in_process.exec_op(name, x, y, iargs=[0] * (name == "stack"))
        assert_allclose(found, LIKE_NUMPY[name](x, y), strict=True)


@pytest.mark.parametrize(
    ("name", "inputs", "right"),
    [
        ("multiply", [[3], 0.5], np.array([1.5])),
        ("multiply", [np.float32([3]), 0.5], np.float32([1.5])),
        ("multiply", [np.float32([2]), 2.0**200], np.array([2.0**201])),
        ("add", [np.int8([3]), 1], np.int8([4])),
        ("add", [np.int8([3]), 300], np.array([303])),
        ("add", [np.int8([3]), [300]], np.array([303])),
        ("select", [[True, False], [1, 2], [0.5, 0.25]], np.array([1, 0.25])),
        ("dynamic_stitch", [[0], [1], [1], [0.5]], np.array([1, 0.5])),
        ("mergeadd", [[1], [0.5], [2]], np.array([3.5])),
        ("floordiv", [[-7, 7, -6, 7], [2, -2, 2, 2]], np.array([-4, -4, -3, 3])),
        ("floordiv", [-7, 2], np.array(-4)),
        ("tf_atan2", [[0], [-1]], np.array([np.pi])),
        ("argamin", [[-3.0, 7, 1]], np.array(2)),
        ("argamin", [[9, 9, -8, 1, 9, 9, 9, 9]], np.array(3)),
        ("argamax", [np.int8([5, -128, 127])], np.array(1)),
    ],
)
def test_the_right_value_from_numpy_and_java_arrays(nd4j, name, inputs, right):
    iargs = [2] * (name == "dynamic_stitch")
    assert_allclose(nd4j.exec_op(name, *inputs, iargs=iargs)[0], right, strict=True)
    (kept,) = nd4j.exec_op(name, *map(nd4j.to_java, inputs), iargs=iargs, as_java=True)
    assert_allclose(nd4j.to_numpy(kept), right, strict=True)


def test_a_search_among_nan_is_refused(nd4j):
    x = np.tile([0, 0, np.nan, 9, 0, 0, 1, 0], 9)
    for given in (x, nd4j.to_java(x)):
        with pytest.raises(ValueError, match=r"nan-order.* call nd4jops\.argmax"):
            nd4j.exec_op("argmax", given)
        with pytest.raises(ValueError, match="in no order"):
            nd4j.exec_op("top_k", given, iargs=[2])
    assert nd4j.exec_op("argmax", nd4j.to_java([-np.inf, np.inf, 0]))[0] == 1


@pytest.mark.parametrize("name", [*sorted(op_mends._CANNOT_BROADCAST), "multiply_bp", "Pow_bp"])
def test_a_broadcast_gradient_is_the_slope_of_its_op(in_process, name):
    rng = np.random.default_rng(1)
    upstream = rng.uniform(1, 2, (3, 4))

    def loss(inputs):
        return (in_process.exec_op(name.removesuffix("_bp"), *inputs)[0] * upstream).sum()

    for shapes in (((3, 4), (4,)), ((3, 1), (1, 4)), ((3, 4), ()), ((3, 4), (3, 4))):
        inputs = [np.array(rng.uniform(1, 5, shape)) for shape in shapes]
        for i, gradient in enumerate(in_process.exec_op(name, *inputs, upstream)):
            step = rng.uniform(1, 2, shapes[i]) * 1e-7
            moved = [x + step * (i == j) for j, x in enumerate(inputs)]
            assert gradient.shape == shapes[i]
            assert_allclose((gradient * step).sum(), loss(moved) - loss(inputs), 1e-4, 1e-12)


def test_any_other_op_that_drops_fractions_is_refused(nd4j, monkeypatch):
    monkeypatch.delitem(op_mends._OPERANDS, "multiply")
    for as_java in (False, True):
        with pytest.raises(TypeError, match="multiply would drop the fractions"):
            nd4j.exec_op("multiply", [3], 0.5, as_java=as_java)


@pytest.mark.parametrize(
    ("name", "inputs", "bargs"),
    [
        ("qr", [np.ones((2, 3))], []),
        ("reversemod", [[2.5], [5.75]], []),
        ("mod_bp", [[2.5], [2.0], [1.0]], []),
        ("image_resize", [np.ones((1, 3, 4, 1), "f4"), np.int32([2, 2])], [True]),
    ],
)
def test_a_call_that_would_give_junk_is_refused(in_process, name, inputs, bargs):
    with pytest.raises(ValueError, match="gives junk for"):
        in_process.exec_op(name, *inputs, bargs=bargs)


@pytest.mark.parametrize(
    ("name", "x", "targs"),
    [
        ("random_normal", [2000], [0, 1]),
        ("randomuniform", [2000], [0, 1]),
        ("random_shuffle", np.arange(2000.0), []),
    ],
)
def test_a_random_op_draws_new_numbers_and_a_seed_repeats_them(nd4j, name, x, targs):
    def draws():
        nd4j.Nd4j.getRandom().setSeed(7)
        return np.array([nd4j.exec_op(name, x, targs=targs)[0] for _ in range(3)])

    drawn = draws()
    assert abs(np.corrcoef(drawn) - np.eye(3)).max() < 0.15
    assert_array_equal(draws(), drawn)
