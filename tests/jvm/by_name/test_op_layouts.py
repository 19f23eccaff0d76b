"""An op by name gives one answer for every layout of its inputs, and leaves them as they were."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from tests.jvm.survey import calls

SAMPLE = """
    add divide floormod maximum greater argmax reduce_sum reduce_variance moments softmax cumsum
    matmul tensordot xw_plus_b biasadd layer_norm batchnorm cholesky matrix_inverse trace solve svd
    cross triu cast bitcast reshape flatten permute squeeze expand_dims tile repeat roll reverse
    concat stack split split_v unstack slice strided_slice pad gather gather_nd scatter_add
    scatter_nd segment_sum onehot histogram top_k percentile select huber_loss adam_updater conv2d
    maxpool2d im2col depth_to_space resize_bilinear adjust_contrast_v2 gruCell scatter_update
""".split()  # noqa: SIM905


def beside_junk(x, axis):
    return np.stack([np.full_like(x, 99), x], axis)


def first_columns(x):
    return np.concatenate([x, np.full_like(x[..., :1], 99)], -1)[..., :-1]


NUMPY_LAYOUTS = {
    "fortran": np.asfortranarray,
    "stepped": lambda x: beside_junk(x, -1)[..., 1],
    "first columns": first_columns,
    "permuted": lambda x: np.moveaxis(np.moveaxis(x, 0, -1).copy(), -1, 0),
    "reversed": lambda x: x[::-1].copy()[::-1],
    "swapped": lambda x: x.astype(x.dtype.newbyteorder()),
    "read-only": lambda x: np.frombuffer(x.tobytes(), x.dtype).reshape(x.shape),
}
JAVA_LAYOUTS = {
    "plain": lambda nd4j, x: nd4j.to_java(x.copy()),
    "fortran": lambda nd4j, x: nd4j.to_java(np.asfortranarray(x)),
    "first columns": lambda nd4j, x: nd4j.to_java(first_columns(x)),
    "offset view": lambda nd4j, x: nd4j.to_java(beside_junk(x, 0)).slice(1, 0),
    "stepped view": lambda nd4j, x: nd4j.to_java(beside_junk(x, -1)).slice(1, x.ndim),
}


def assert_layouts_agree(nd4j, name, call):
    def run(inputs):
        return nd4j.exec_op(name, *inputs, iargs=call.iargs, targs=call.targs, bargs=call.bargs)

    expected = run([x.copy() for x in call.inputs])
    assert expected
    in_numpy = [
        (layout, [arrange(x) if x.ndim else x.copy() for x in call.inputs])
        for layout, arrange in NUMPY_LAYOUTS.items()
    ]
    in_java = [
        (f"Java, {layout}", [arrange(nd4j, x) if x.ndim else x for x in call.inputs])
        for layout, arrange in JAVA_LAYOUTS.items()
    ]
    for layout, inputs in in_numpy + in_java:
        for result, right in zip(run(inputs), expected, strict=True):
            assert_array_equal(result, right, layout, strict=True)
        for x, before in zip(inputs, call.inputs, strict=True):
            assert_array_equal(x if isinstance(x, np.ndarray) else nd4j.to_numpy(x), before, layout)


@pytest.mark.parametrize("name", SAMPLE)
def test_every_layout_gives_one_answer(nd4j, name):
    assert_layouts_agree(nd4j, name, calls.listed([name])[0])


@pytest.mark.parametrize("in_java", [False, True])
def test_split_reads_only_the_columns_of_its_view(nd4j, in_java):
    table = np.array([[1.0, 2, 3, 4, 99], [5, 6, 7, 8, 99], [9, 10, 11, 12, 99]])
    x = nd4j.to_java(table[:, :4]) if in_java else table[:, :4]
    left, right = nd4j.exec_op("split", x, iargs=[2, 1])
    assert (left + right).tolist() == [[4, 6], [12, 14], [20, 22]]


@pytest.mark.parametrize("in_java", [False, True])
def test_a_broadcast_input(nd4j, in_java):
    x = np.broadcast_to(np.arange(4.0), (3, 4))
    halves = nd4j.exec_op("split", nd4j.to_java(x) if in_java else x, iargs=[2, 1])
    assert_array_equal(np.hstack(halves), x)


def test_a_view_of_large_integers_is_copied_exactly(nd4j):
    x = 2**62 + np.arange(12).reshape(3, 4)
    assert_array_equal(nd4j.exec_op("identity", nd4j.to_java(x[:, ::2]))[0], x[:, ::2])


@pytest.mark.parametrize("dtype", ["?", "i1", "u1", "i2", "u2", "u4", "u8", "f2", "f4"])
def test_the_copy_of_an_input_is_exact_in_every_type(nd4j, dtype):
    x = np.array([[1, 0, -1], [-3, 2, 7]]).astype(dtype)
    for given in (x, nd4j.to_java(np.asfortranarray(x))):
        assert_array_equal(nd4j.exec_op("identity", given)[0], x, strict=True)
