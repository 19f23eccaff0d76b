"""The native kernels under PyTorch's transforms, and the programs that it compiles and exports."""

import queue

import numpy as np
import pytest

import nd4jops
from nd4jops import Conditions
from nd4jops._engine.runtime.threads import Helpers
from tests.backends.dask.ops import NaiveMax, fill_forward
from tests.backends.device.test_devices import every_builtin
from tests.optional import device_library

torch = device_library("torch")

X = torch.tensor(np.random.default_rng(0).random((3, 4), np.float32))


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


def test_the_graph_holds_the_kernels_unless_the_device_is_named():
    aot_autograd = device_library("torch._dynamo.backends.common").aot_autograd

    def graphs(backend):
        found = []
        keep = aot_autograd(fw_compiler=lambda graph, _: found.append(graph.code) or graph)
        x = X.clone().requires_grad_()
        compiled(lambda x: nd4jops.cumsum(x, 1, backend=backend), keep)(x).sum().backward()
        assert x.grad.tolist() == [[4, 3, 2, 1]] * 3
        return ["nd4jops" in code for code in found]

    assert graphs(None) == [True, True]
    assert graphs("device") == [False, False]


def test_inductor_on_a_transposed_input():
    scan = compiled(lambda x: nd4jops.cumsum(x.T, 0), "inductor", dynamic=True)
    assert torch.equal(scan(X), nd4jops.cumsum(X.T, 0))


@pytest.mark.parametrize("in_dims", [(0, None), (None, 1), (0, 1)])
def test_vmap(in_dims):
    def calls(a, x):
        states = nd4jops.linear_recurrence(a, x, initial=a[0], resets=a > 0.8)
        slopes = torch.func.grad(lambda x: nd4jops.cumprod(x, where=a > 0.3).sum())(x)
        return states, slopes, *nd4jops.cummax(x, where=a > 0.3), nd4jops.scan(fill_forward, x)

    a, x = X if in_dims[0] == 0 else X[0], X.T if in_dims[1] else X[0]
    found = torch.vmap(calls, in_dims)(a, x)
    for row in range(3):
        expected = calls(X[row * (in_dims[0] == 0)], X[row * (in_dims[1] == 1)])
        torch.testing.assert_close([one[row] for one in found], list(expected), equal_nan=True)


def users_calls(x):
    pair = nd4jops.scan(lambda a, b: (a[0] + b[0], max(a[1], b[1])), (x, -x), 1)
    return *nd4jops.index_reduce(NaiveMax(), x, axis=1), *nd4jops.index_scan(NaiveMax(), x), *pair


def test_users_code():
    expected = [torch.from_numpy(result) for result in users_calls(X.numpy())]
    for calls in users_calls, torch.compile(users_calls, backend="aot_eager"):
        torch.testing.assert_close(list(calls(X)), expected, rtol=0, atol=0)
    with torch.no_grad():
        torch.testing.assert_close(list(users_calls(torch.nn.Parameter(X))), expected)


@pytest.mark.parametrize(
    "call",
    [lambda x: nd4jops.scan(fill_forward, x), lambda x: nd4jops.index_scan(NaiveMax(), x).value],
)
def test_users_code_has_no_gradient(call):
    for attempt in (
        lambda: call(X.clone().requires_grad_()),
        lambda: torch.vmap(call)(X.clone().requires_grad_()),
        lambda: torch.func.jvp(call, (X,), (X,)),
    ):
        with pytest.raises(ValueError, match=r"needs a gradient.*detach"):
            attempt()


def test_an_index_needs_no_gradient():
    found = nd4jops.Nd4j.exec(NaiveMax(X.clone().requires_grad_(), [1]))
    assert found.reshape(-1).tolist() == X.argmax(1).tolist()


def test_a_result_and_the_input_of_a_sum_may_be_changed_in_place():
    x = torch.ones(3, requires_grad=True)
    terms = x * 1
    sums, products = nd4jops.cumsum(terms), nd4jops.cumprod(x)
    terms += 1
    (sums.mul_(2) + products.mul_(10)).sum().backward()
    assert x.grad.tolist() == [36, 24, 12]


def test_a_recorded_program_holds_no_constant_result():
    make_fx = device_library("torch.fx.experimental.proxy_tensor").make_fx

    def sums(x):
        return nd4jops.cumsum(x, 1)

    for program in make_fx(sums)(X), torch.func.functionalize(sums):
        torch.testing.assert_close(program(X + 1), (X + 1).cumsum(1))


class Scans(torch.nn.Module):
    def forward(self, x):
        return (
            *nd4jops.cummax(x, 1),
            *nd4jops.top_k(x, 2),
            *nd4jops.cummin(x, 1, resets=x > 0.8, reverse=True),
            nd4jops.logcumsumexp(x, 1),
            nd4jops.linear_recurrence(0.5, x, 1),
            nd4jops.cumsum(x, 1, resets=x > 0.8, exclusive=True),
            nd4jops.cumprod(x, include_initial=True),
            nd4jops.last_index(x, Conditions.greaterThan(0.5), 1),
            nd4jops.argmax(x, ties="last", where=x < 0.9),
            nd4jops.scan_associative(lambda a, b: a + b, x, axis=1),
        )


def test_export_for_many_lengths():
    lengths = {"x": {1: torch.export.Dim("length", max=16)}}
    program = torch.export.export(Scans(), (X,), dynamic_shapes=lengths)
    assert "ops.nd4jops" not in program.graph_module.code
    for length in 1, 2, 7, 16:
        x = torch.tensor(np.random.default_rng(length).random((3, length), np.float32))
        torch.testing.assert_close(program.module()(x), Scans()(x), equal_nan=True)


def test_an_input_can_still_be_resized():
    x = torch.ones(3)
    assert nd4jops.argmax(x) == 0
    assert x.resize_(1000).shape == (1000,)


def test_views_and_subclasses():
    class Marked(torch.Tensor):
        pass

    z = torch.complex(X, X + 1)
    for view in z.conj(), z.conj().imag, X.T[1::2], X[:1].expand(3, 4), X.bfloat16().T, X[:0]:
        torch.testing.assert_close(nd4jops.cumsum(view, 1), view.cumsum(1))
    assert type(nd4jops.cumsum(X.as_subclass(Marked))) is Marked


def test_no_gradient_is_dropped_in_a_list_or_an_identity():
    row = torch.ones(4, requires_grad=True)
    for a in [row] * 3, list(row):
        with pytest.raises(TypeError, match=r"as in torch.stack\(a\)"):
            nd4jops.linear_recurrence(a, X)
    with pytest.raises(ValueError, match="identity needs a gradient"):
        nd4jops.scan(fill_forward, X, identity=row[0])
    with torch.no_grad():
        assert nd4jops.argmax([row, row * 2]) == 4


def test_a_helper_flushes_subnormals_only_if_its_caller_does():
    helpers, flushed, tiny = Helpers(2), queue.Queue(), np.float32(1e-42)
    helpers._assist = lambda *_: flushed.put(tiny + tiny == 0)
    try:
        for flushes in (True, False, True):
            assert torch.set_flush_denormal(flushes)
            helpers.disband()
            helpers.wake(2, 2)
            assert flushed.get() == flushes
    finally:
        torch.set_flush_denormal(False)
