"""Lines of Java, carried over."""

import numpy as np
import pytest

import nd4jops
from nd4jops import (
    ArgAmax,
    ArgAmin,
    ArgMax,
    ArgMin,
    BooleanIndexing,
    Conditions,
    CumProd,
    CumSum,
    CumsumOperation,
    CumsumParam,
    FirstIndex,
    IAMax,
    IMax,
    IndexAccumulation,
    LastIndex,
    Nd4j,
    Nd4jOpsError,
    Op,
    ParallelExecutor,
)
from tests.recordings import FAULTS, fault_array
from tests.strategies import BFLOAT16, assert_same
from tests.user.ops import LargestGap

X = np.random.default_rng(0).normal(size=(3, 4, 5))
executioner = Nd4j.getExecutioner()


def test_fault_n02():
    x = fault_array(FAULTS["N02"]["input"]["x"])
    for name, expected in FAULTS["N02"]["expected"].items():
        result = executioner.execAndReturn(getattr(nd4jops, name)(x)).getFinalResult()
        assert isinstance(result, int) and result == expected


@pytest.mark.parametrize("runner", [executioner, ParallelExecutor(threads=3, chunk_size=2)])
def test_dimensions(runner):
    expected = np.abs(X).transpose(1, 0, 2).reshape(4, -1).argmax(1)
    for dimensions in ((0, 2), (2, 0), (-1, 0), ([0, 2],), (np.array([0, 2]),)):
        assert_same(runner.exec(IAMax(X), *dimensions), expected)
    for dimensions in ((), (2**31 - 1,), (0, 1, 2), ([],)):
        assert_same(runner.exec(IAMax(X), *dimensions), np.abs(X).argmax())


def test_todays_names_take_dimensions_in_the_constructor():
    assert_same(executioner.exec(ArgMax(X, 1))[0], X.argmax(1))
    assert_same(executioner.exec(ArgMax(X, 1), 2)[0], X.argmax(2))
    assert_same(executioner.execAndReturn(ArgMin(X, True, 0)).z(), X.argmin(0, keepdims=True))
    assert_same(
        executioner.exec(ArgAmax(X, [2], keepDims=True))[0], abs(X).argmax(2, keepdims=True)
    )
    assert executioner.execAndReturn(ArgAmin(X)).getFinalResult() == abs(X).argmin()


@pytest.mark.parametrize("x", [X, X.tolist()])
def test_the_constructors_of_the_betas(x):
    class Own(IMax):
        def op(self, x):
            return x

    over_two = X.transpose(1, 0, 2).reshape(4, -1).argmax(1)
    for arguments in ((0, 2), ([0, 2],), (False, 0, 2), (None, 0, 2), (None, (2, 0)), (-1, 0)):
        assert_same(Nd4j.exec(IMax(x, *arguments)), over_two)
    for arguments in ((2,), (np.int8(2),), (None, -1), (np.False_, 2)):
        assert_same(Nd4j.exec(Own(x, *arguments), backend="reference"), X.argmax(2))
    for arguments in ((0, 1, 2), (2**31 - 1,), (None, 2**31 - 1), ([],), (None, 0, 1, 2)):
        assert_same(Nd4j.exec(IMax(x, *arguments)), X.argmax())
    assert_same(Nd4j.exec(IMax(x, True, 0, 2)), over_two.reshape(1, 4, 1))
    for dimensions, expected in (((0, 2), over_two), ((1,), X.argmax(1)), ((), X.argmax())):
        Nd4j.exec(IMax(x, z := np.zeros(expected.shape, np.int64), *dimensions))
        assert_same(z, expected)
    positive, first = Conditions.greaterThan(-9), np.zeros((3, 1, 5), np.int64)
    for arguments in ((True, positive, 1), (positive, True, [1])):
        assert_same(Nd4j.exec(FirstIndex(x, *arguments)), first)
    assert Nd4j.exec(FirstIndex([0, 3], Conditions.epsEquals(1), eps=1)) == 0


def test_a_second_argument_in_the_shape_of_x_is_still_y():
    assert executioner.exec(LargestGap([1, 5], [0, 1]), backend="reference") == 1
    assert executioner.exec(LargestGap(5.0, 1), backend="reference") == 0
    assert executioner.exec(LargestGap(X, -X, 1), backend="reference") == 0


def test_a_number_after_none_is_refused_where_it_could_be_a_dimension():
    with pytest.raises(ValueError, match=r"Write IMax\(x, 1\) .* IMax\(x, n=1\)"):
        IMax(X, None, 1)
    assert executioner.exec(IMax(X, None, 3)) == X.flat[:3].argmax()  # No dimension is 3.


@pytest.mark.parametrize(
    ("op", "expected"), [(ArgMax(X, 1), X.argmax(1)), (CumSum(np.eye(2), 1), np.tri(2).T)]
)
def test_a_custom_op_gives_a_list(op, expected):
    for results in (executioner.exec(op), Nd4j.exec(op), ParallelExecutor(2).exec(op, 1)):
        assert type(results) is list and len(results) == 1
        assert_same(results[0], expected)


@pytest.mark.parametrize("function", [nd4jops.index_reduce, nd4jops.index_scan])
def test_the_functions_do_not_ignore_an_ops_own_dimensions(function):
    for op in (IMax(X, 1), ArgMax(None, -2), FirstIndex(X, Conditions.isFinite(), [1])):
        for more in ({}, {"axis": 2}, {"axis": (0, 1)}):
            with pytest.raises(ValueError, match=r"made with the dimensions .* Pass axis=(1|-2),"):
                function(op, X, **more)
    for x in (X, X.tolist()):
        assert_same(function(IMax(X, 1), x, axis=-2).index, function(IMax(), X, axis=1).index)
    assert_same(function(IMax(X, 0, 1, 2), X, axis=None), function(IMax(), X, axis=None))


def test_a_vector_is_summed_along_its_long_side():
    row, sums = np.array([[1, 2, 3, 4]]), np.array([[1, 3, 6, 10]])
    for dimension in (0, 1, -1):
        assert_same(Nd4j.cumsum(row.tolist(), dimension), sums)
        assert_same(Nd4j.cumsum(row.T, dimension), sums.T)
    assert_same(nd4jops.cumsum(row, 0), row)
    assert_same(Nd4j.exec(CumSum(row, 0))[0], row)


def test_shortcuts():
    assert_same(Nd4j.argMax(X, 1), X.argmax(1))
    assert_same(Nd4j.argMin(X, 2**31 - 1), X.argmin())
    assert_same(Nd4j.cumsum(np.full((2, 2), 100, np.int8), 0), np.int8([[100, 100], [-56, -56]]))
    assert_same(Nd4j.cumsum([[1, 2], [3, 4]]), [1, 3, 6, 10])
    positive = Conditions.greaterThan(0)
    assert BooleanIndexing.firstIndex([0, 2, 3], positive) == 1
    assert Nd4j.getBlasWrapper().iamax([4.0, -9, 6]) == 1
    for op in (IMax(X), IMax(X, True)):
        assert executioner.exec(op).getFinalResult().intValue() == X.argmax()
    assert_same(BooleanIndexing.lastIndex([[0, 2, 3], [0, 0, 0]], positive, 1), [2, -1])


def test_searches():
    x, near = [0.0, 2.05, 2.0, 2.05], Conditions.epsEquals(2)
    assert [executioner.exec(op(x, near)) for op in (FirstIndex, LastIndex)] == [2, 2]
    assert [executioner.exec(op(x, near, 0.1)) for op in (FirstIndex, LastIndex)] == [1, 3]
    assert FirstIndex(x, near, 0.1).extraArgs() == [2, 0.1, 0]
    assert executioner.execAndReturn(FirstIndex(x, Conditions.isNan())).getFinalResult() == -1


def test_a_huge_integer_in_a_condition_never_equals_infinity():
    x = [np.inf, 2.0**1023]
    assert [BooleanIndexing.firstIndex(x, Conditions.equals(2**n)) for n in (1023, 1024)] == [1, -1]


@pytest.mark.parametrize("x", [X, np.asfortranarray(X), X.ravel()])
def test_n_limits_a_whole_array_run(x):
    op = IMax(x)
    assert op.n() == 60
    for n in (1, 7, 23, 60):
        op.setN(n)
        assert executioner.exec(op) == executioner.exec(op, range(x.ndim)) == x.ravel()[:n].argmax()
        assert op.numProcessed() == op.n() == n
    gap = LargestGap(x, -x, 7)
    assert executioner.exec(gap) == abs(x.ravel()[:7]).argmax()
    assert_same(executioner.exec(IMax(X, n=2), 0), X.argmax(0))
    assert nd4jops.index_reduce(gap, [0, 9], [0, 0]).index == 1


def test_the_result_slots():
    op = IMax(X, -X)  # a built-in ignores y, as in Java
    assert (op.x() is X, op.z() is X, op.getFinalResult()) == (True, True, 0)
    op.exec(0)
    assert_same(op.z(), X.argmax(0))
    assert op.getFinalResult() == 0
    op.exec()
    assert op.getFinalResult() == op.z() == X.argmax()
    op.setFinalResult(3)
    assert op.getFinalResult() == 3
    op.setZ(z := np.zeros((4, 5), np.float32))
    executioner.exec(op, 0)
    assert op.z() is z
    assert_same(z, X.argmax(0).astype(np.float32))


def test_z_given_as_x_leaves_x_alone():
    x = np.array([5.0])
    assert executioner.execAndReturn(IMax(x, None, x, 1)).z() == 0
    assert x[0] == 5


def test_op_for_dimension():
    gap = LargestGap(X, X**2)
    expected = executioner.exec(gap, 0, 2)
    parts = [gap.opForDimension(index, 0, 2) for index in range(4)]
    assert [executioner.exec(part) for part in parts] == expected.tolist()
    assert type(parts[0]) is LargestGap
    assert_same(IMax(X).opForDimension(7, 1).x(), X[1, :, 2])


def test_facts_about_an_op():
    op = nd4jops.IMin(X)
    assert isinstance(op, IndexAccumulation) and isinstance(op, Op)
    assert op.extraArgs() == op.extraArgsBuff().tolist() == [op.zeroDouble()]
    op.setExtraArgs([1, 2])
    assert_same(op.extraArgsDataBuff(), [1.0, 2.0])
    assert (op.isPassThrough(), op.isExecSpecial(), op.y()) == (False, False, None)
    assert (LargestGap().name(), LargestGap().opNum(), LargestGap().n()) == ("LargestGap", -1, 0)
    assert (len(Op.Type), Op.Type.INDEXREDUCE.value) == (12, 6)


def test_a_pass_through_op_runs_itself():
    class Own(IMax):
        def isPassThrough(self):
            return True

        def exec(self, *dimension):
            self.setFinalResult(42)

    assert executioner.execAndReturn(Own(X)).getFinalResult() == 42


def test_cumsum_and_cumprod_keep_shape_and_type():
    x = np.int8([[100, 2], [100, 4]])
    assert_same(executioner.exec(CumSum(x))[0], np.int8([[100, 102], [-54, -50]]))
    assert_same(executioner.exec(CumSum(x, 1, 0))[0], executioner.exec(CumSum(x))[0])
    assert_same(executioner.exec(CumSum(x), 0)[0], np.int8([[100, 2], [-56, 6]]))
    assert_same(executioner.exec(CumProd(x, True, True, 1))[0], np.int8([[2, 1], [4, 1]]))
    assert_same(executioner.exec(CumSum(x, reverse=True, axis=0))[0], np.int8([[-56, 6], [100, 4]]))
    assert_same(executioner.exec(CumSum(np.float32(3)))[0], np.float32(3))
    op = CumSum(x)
    op.setN(3)
    assert_same(executioner.exec(op)[0], np.int8([100, 102, -54]))
    assert executioner.execAndReturn(CumSum(x, x, True, False, 1)).z() is x
    assert_same(x, np.int8([[0, 100], [0, 100]]))


@pytest.mark.parametrize("dtype", [np.float16, BFLOAT16])
def test_cumsum_operation(dtype):
    ones = np.ones((2, 3072), dtype)
    result = CumsumOperation(CumsumParam(axes=[1]))(ones)
    assert (result.dtype, result.shape, result[1, -1]) == (ones.dtype, ones.shape, 3072)
    param = CumsumParam()
    param.axes, param.exclusive, param.reverse = [0], True, True
    assert_same(CumsumOperation(param)(ones[:, :1]), np.array([[1], [0]], dtype))


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda: executioner.exec(IMax()), ValueError, "exec: this IMax has no input"),
        (lambda: executioner.exec(IMax), TypeError, "is not an op"),
        (lambda: executioner.exec(Op(X)), TypeError, "neither an index accumulation nor a scan"),
        (lambda: executioner.exec(IMax(X), 3), np.exceptions.AxisError, "axis 3"),
        (lambda: executioner.exec(IMax(X), 1, 1), ValueError, "repeated"),
        (lambda: executioner.exec(IMax(X), 0.5), TypeError, "a dimension is 0.5"),
        (lambda: executioner.exec(IMax(X, None, 61)), ValueError, "only 60 elements"),
        (lambda: executioner.exec(IMax(X, n=0)), ValueError, "empty"),
        (lambda: executioner.exec(IMax(X, None, np.zeros(2), None), 0), ValueError, "z cannot"),
        (lambda: executioner.exec(IMax(np.arange(300), z=np.int8([0]))), ValueError, "z cannot"),
        (lambda: executioner.exec(LargestGap(X)), TypeError, "no y was given"),
        (lambda: executioner.exec(LargestGap(X, X[0], 3)), ValueError, "y has shape"),
        (lambda: executioner.exec(FirstIndex(X)), ValueError, "has no condition"),
        (lambda: Nd4j.exec(IMax(X, np.array([1]))), ValueError, "exec: .*meant as dimensions"),
        (lambda: Nd4j.exec(IMax(X, np.zeros(3), 1)), ValueError, "z cannot"),
        (lambda: Nd4j.exec(IMax(X, 3)), np.exceptions.AxisError, "axis 3"),
        (lambda: Nd4j.cumsum([[1, 2]], 2), np.exceptions.AxisError, "axis 2"),
        (lambda: executioner.exec(IMax(X), 0).getFinalResult(), ValueError, "no single index"),
        (lambda: Nd4j.exec("argmax"), TypeError, "is not an op"),
        (lambda: IMax(X, 1, 0.5), TypeError, "a dimension is 0.5"),
        (lambda: IMax([[1], [2, 3]], 1), ValueError, "not a rectangular"),
        (lambda: LastIndex(X, Conditions.isNan(), 1, 0.5), TypeError, "a dimension is 0.5"),
        (lambda: FirstIndex(X, True), TypeError, "is not a condition"),
        (lambda: CumSum(X).getOutputArgument(0), ValueError, "has not run"),
        (lambda: ArgMax(X).getOutputArgument(1), ValueError, "has one output"),
        (lambda: FirstIndex(X, 3), TypeError, "is not a condition"),
        (lambda: IMax(X).setX(None), ValueError, "setX: x is None"),
        (lambda: IMax(X).setN(-1), ValueError, "n is -1"),
        (lambda: IMax(X).opForDimension(4, 0, 2), ValueError, "has 4 sub-arrays"),
        (lambda: ParallelExecutor(chunk_size=0), ValueError, "chunk_size is 0"),
        (lambda: CumSum(X, 0, axis=1), TypeError, "given twice"),
        (lambda: CumSum(X, True), TypeError, "a dimension is True"),
        (lambda: CumsumOperation(CumsumParam(axes=[0, 1])), ValueError, "exactly one axis"),
        (lambda: CumsumOperation(CumsumParam()), ValueError, "exactly one axis"),
        (lambda: CumsumOperation([0]), TypeError, "needs a CumsumParam"),
        (lambda: CumsumOperation(CumsumParam([3]))(X), ValueError, "CumsumOperation: axis 3"),
    ],
)
def test_bad_input(call, error, message):
    with pytest.raises(error, match=message) as caught:
        call()
    assert isinstance(caught.value, Nd4jOpsError)
