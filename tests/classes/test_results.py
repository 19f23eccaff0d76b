"""Results with Java's readers are still NumPy's values."""

import copy
import json
import pickle

import dask.array as da
import numpy as np
import pandas as pd
import pytest

import nd4jops
from nd4jops import ArgMax, Conditions, CumSum, IMax, Nd4j, Nd4jOpsError
from nd4jops._classes.readers import ArrayReaders, NumberReaders
from tests.optional import device_library
from tests.strategies import BFLOAT16, assert_same

X = np.array([[4.0, -9.5, 6.0], [2.0, 7.0, 3.0]])
executioner = Nd4j.getExecutioner()
RESULTS = {
    "vector": (lambda: Nd4j.argMax(X, 0), X.argmax(0)),
    "matrix": (lambda: Nd4j.cumsum(X, 1), X.cumsum(1)),
    "custom": (lambda: executioner.exec(ArgMax(X, 0))[0], X.argmax(0)),
    "rank 0": (lambda: Nd4j.cumsum(X, 1).getScalar(0), np.array(4.0)),
    "index": (lambda: executioner.exec(IMax(X)), X.argmax()),
    "final": (lambda: executioner.execAndReturn(IMax(X)).getFinalResult(), 4),
    "number": (lambda: Nd4j.cumsum(X, 1).getNumber(1), -5.5),
}
USES = """
    repr(r); str(r); f"{r}"; f"{r:5}"; repr([r]); hash(r); {4: "found"}[r]; json.dumps(r);
    json.dumps({r: 1}); json.dumps(r.tolist()); bool(r); pickle.loads(pickle.dumps(r, 2));
    pickle.loads(pickle.dumps(r, 5)); r == 4; r < r; r + 1; 1.5 * r; -r; abs(r); r @ r;
    divmod(r, 2); r.sum(); r.max(0); r.mean(); r.cumsum(); r.dtype; repr(list(r)); 0 in r;
    np.sqrt(abs(r)); np.sort(r); np.ravel(r); np.reshape(r, -1); np.transpose(a=r); np.unique(r);
    np.concatenate([r, r]); np.stack((r, r)); np.where(r, r, 0); np.broadcast_to(r, (2, 3));
    np.zeros_like(r); np.ones(2, like=r); np.array([r]); np.isscalar(r); np.iterable(r);
    np.arange(9)[r]; "abcde"[r]; np.zeros(r); np.ma.masked_equal(r, 0).tolist();
    repr(pd.Series(r)); repr(pd.DataFrame([r]));
    repr(pd.DataFrame({"a": r}, copy=False)); repr(pd.Index(r));
    nd4jops.argmax(r); nd4jops.first_index(X, Conditions.greaterThan(r))
"""


def outcome(use, value):
    try:
        answer = eval(use, globals() | {"r": value, "pd": pd, "Conditions": Conditions})
    except (TypeError, ValueError, AttributeError, IndexError, KeyError) as error:
        return type(error)
    return type(answer), repr(answer)


@pytest.mark.parametrize("name", RESULTS)
def test_a_result_behaves_as_the_plain_value(name):
    make, plain = RESULTS[name]
    assert isinstance(make(), type(plain))
    for use in map(str.strip, USES.split(";")):
        assert outcome(use, make()) == outcome(use, plain), use
    assert b"nd4jops" not in pickle.dumps(make())
    assert repr(copy.copy(make())) == repr(copy.deepcopy(make())) == repr(plain)


def test_json_takes_the_final_result():
    assert json.dumps({"label": RESULTS["final"][0]()}) == '{"label": 4}'


def test_no_reader_hides_a_name_of_numpys():
    readers = {name for name in [*vars(ArrayReaders), *vars(NumberReaders)] if name[0] != "_"}
    assert readers and readers.isdisjoint([*dir(np.ndarray), *dir(np.int64), *dir(int)])


def test_writing_into_a_result_keeps_it():
    result = same = Nd4j.cumsum(X, 1)
    result += 1
    assert result is same is np.clip(result, 0, 9, out=result)
    result.getRow(1)[0] = 8
    assert (result.getInt(0, 1), result.getInt([1, 0]), result.T.getInt(1)) == (0, 8, 8)


def test_only_numpy_results_of_the_classes_get_readers():
    assert type(nd4jops.argmax(X, 1)) is type(nd4jops.cumsum(X)) is np.ndarray
    assert type(nd4jops.argmax(X)) is np.int64
    assert isinstance(Nd4j.exec(ArgMax(da.from_array(X), 1))[0], da.Array)
    op = CumSum(X, z := np.empty_like(X), False, False, 1)
    assert executioner.execAndReturn(op).z() is z
    assert Nd4j.exec(op)[0].getDouble(1, 2) == op.getOutputArgument(0).getDouble(5) == 12


def test_results_pass_to_torch_and_its_own_get_no_readers():
    torch = device_library("torch")
    for make, plain in RESULTS.values():
        assert repr(torch.tensor(make())) == repr(torch.tensor(plain))
    assert type(Nd4j.exec(IMax(torch.tensor(X), [1]))) is type(nd4jops.argmax(torch.tensor(X), 1))


def test_an_op_keeps_its_result_through_a_pickle():
    op = pickle.loads(pickle.dumps(executioner.execAndReturn(IMax(X))))
    assert op.getFinalResult().intValue() == op.z().getInt(0) == 4


@pytest.mark.parametrize("dtype", [np.float16, BFLOAT16, np.longdouble, np.uint8])
def test_every_real_type_is_read(dtype):
    result = Nd4j.cumsum(np.array([1.5, 2], dtype))
    assert (result.getInt(1), result.getLong(0, 1), result.maxNumber().intValue()) == (3, 3, 3)
    assert_same(result.toIntVector(), np.int32([1, 3]))


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda: Nd4j.argMax(X, 1).getInt(2), ValueError, "getInt: the index is 2.* below 2"),
        (lambda: Nd4j.argMax(X, 1).getDouble(-1), ValueError, "the index is -1"),
        (lambda: Nd4j.argMax(X, 1).getLong(1, 1), ValueError, r"has shape \(2,\)"),
        (lambda: Nd4j.argMax(X, 1).getInt(), ValueError, "one for each axis"),
        (lambda: Nd4j.argMax(X, 1).getInt(0.0), TypeError, "the index is 0.0"),
        (lambda: Nd4j.argMax(X).getInt(0.0), TypeError, "the index is 0.0"),
        (lambda: Nd4j.argMax(X).getInt(1), ValueError, "the index is 1"),
        (lambda: Nd4j.argMax(X, 1).getRow(0), ValueError, "is no matrix"),
        (lambda: Nd4j.cumsum(X, 1).getColumn(3), ValueError, "the index is 3"),
        (lambda: Nd4j.cumsum(X, 1).toIntVector(), ValueError, "is no vector"),
        (lambda: Nd4j.cumsum([]).maxNumber(), ValueError, "is empty"),
        (lambda: Nd4j.cumsum([1j]).getDouble(0), TypeError, "complex128"),
        (lambda: Nd4j.cumsum([1j]).toDoubleVector(), TypeError, "complex128"),
    ],
)
def test_bad_reading(call, error, message):
    with pytest.raises(error, match=message) as caught:
        call()
    assert isinstance(caught.value, Nd4jOpsError)
