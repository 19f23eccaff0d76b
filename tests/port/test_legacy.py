"""nd4jops.legacy against the calls recorded from Java."""

import numpy as np
import pytest

import nd4jops
from nd4jops import legacy
from tests.recordings import UPDATE_CALLS, numbers

DECODE = {
    "int": int,
    "double": float,
    "float": np.float32,
    "complex": lambda parts: complex(*parts),
    "pair": lambda pair: (float(pair[0]), pair[1]),
}


def assert_answers_as_recorded(op, calls):
    assert len(calls) > 50
    for call in calls:
        types = filter(None, call["signature"].split(","))
        arguments = [DECODE[t](numbers(a)) for t, a in zip(types, call["args"], strict=True)]
        answer = getattr(op, call["method"])(*arguments)
        answer = [answer.real, answer.imag] if isinstance(answer, complex) else answer
        expected = call["result"] if call["method"] == "name" else numbers(call["result"])
        np.testing.assert_array_equal(answer, expected, err_msg=str(call))


@pytest.mark.parametrize("name", ["IAMax", "IAMin", "IMax", "IMin"])
def test_every_recorded_call(name):
    calls = [call for call in UPDATE_CALLS if call["op"] == name]
    if name == "IAMin":  # 0.9.1 gives it the number of IMin
        calls = [call for call in calls if (call["version"], call["method"]) != ("0.9.1", "opNum")]
    assert_answers_as_recorded(getattr(legacy, name)(), calls)


@pytest.mark.parametrize("backend", ["native", "reference"])
@pytest.mark.parametrize(
    ("name", "x", "index"),
    [
        ("IMax", [-3.0, -1.0], -1),
        ("IMax", [1.0, 9.0, np.nan, 2.0], 3),
        ("IMin", [np.inf, np.inf], -1),
        ("IMin", [4.0, 2.0, 2.0], 1),
        ("IAMax", [1.0, -5.0, 4.0], 1),
        ("IAMax", [1 + 1j, 3j, 2.0], 1),
        ("IAMin", [3.0, 1.0], -1),
    ],
)
def test_runs_keep_the_faults(name, x, index, backend):
    assert nd4jops.index_reduce(getattr(legacy, name)(), x, backend=backend).index == index
