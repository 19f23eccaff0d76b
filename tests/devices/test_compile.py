"""Every op inside `torch.compile`, with no break in the graph."""

import numpy as np
import pytest

import nd4jops
from nd4jops import Conditions
from tests.devices.test_devices import every_builtin
from tests.optional import device_library

torch = device_library("torch")


def compiled(function, backend="eager", **options):
    return torch.compile(function, fullgraph=True, backend=backend, **options)


def test_every_builtin():
    x = torch.tensor([[0.6, np.nan, 0.9], [0.7, 0.0, 0.1]])
    torch.testing.assert_close(compiled(every_builtin)(x), every_builtin(x), equal_nan=True)


def test_gradients_reach_the_input_and_what_a_function_closes_over():
    x = torch.tensor([-np.inf, -np.inf, 1], requires_grad=True)
    scale = torch.tensor(2.0, requires_grad=True)

    def loss(x):
        elems = {"sum": torch.ones(2)}
        scaled = nd4jops.scan_associative(lambda a, b: {"sum": a["sum"] * b["sum"] * scale}, elems)
        return nd4jops.logcumsumexp(x)[-1] + scaled["sum"][-1]

    compiled(loss, "aot_eager")(x).backward()
    assert (x.grad.tolist(), scale.grad.item()) == ([0, 0, 1], 1)


def test_lengths_and_thresholds_may_change_between_calls():
    find = compiled(lambda x, level: nd4jops.first_index(x, Conditions.epsEquals(level, 0.25)))
    for length, level in (4, 1.1), (6, 4.9), (7, 2.5):
        assert find(torch.arange(float(length)), level) == {4: 1, 6: 5, 7: -1}[length]


def test_an_error_keeps_its_message():
    with pytest.raises(nd4jops.Nd4jOpsError, match="argmax: axis 3 is out of bounds"):
        compiled(lambda x: nd4jops.argmax(x, 3))(torch.ones(2))


def test_work_on_numpy_arrays_runs_between_graphs():
    shifted = torch.compile(lambda x: x + int(nd4jops.argmax(np.arange(3.0))), backend="eager")
    assert shifted(torch.ones(())) == 3
