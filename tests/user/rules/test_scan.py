"""Scans with a user's function against the plain loop."""

import collections
import functools
import math
import operator

import numpy as np
import pytest
from hypothesis import given, settings, strategies as st

from nd4jops import Nd4jOpsError, scan
from nd4jops._engine.jit import scans
from nd4jops._engine.jit.scans import Scanner
from nd4jops._engine.jit.unroll import unroll
from nd4jops._functions.user_scan import scan_function
from nd4jops._slices import Split
from nd4jops._user.rules.scan_rule import Leaf, ScanRule
from tests import strategies
from tests.memory import peak_memory
from tests.recordings import FAULTS, fault_array
from tests.strategies import assert_same
from tests.user import ops
from tests.user.backends import BACKENDS, both


@pytest.fixture(scope="module", autouse=True)
def regroup_short_slices():
    """So that arrays which the reference can afford take the path of long ones."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(scans, "_FEWEST_REGROUPED", 0)
        yield


def in_order(a, b):
    """Associative, exact and not commutative: the first and last non-zero, and a count."""
    return a[0] if a[0] != 0 else b[0], b[1] if b[1] != 0 else a[1], a[2] + b[2]


NON_FINITE = [0.0, 1.0, -1.0, 2.0, math.inf, -math.inf, math.nan]
# Function, the types of its leaves, their values, and identity.
FUNCTIONS = {
    "add": (ops.add, ["f4"], [1.0, -2.0, 0.5, *NON_FINITE], 0),
    "wrapping": (ops.add, ["i1"], None, 0),
    "complex": (ops.add, ["c8"], [1.0, 2j, -3 + 1j, math.inf], 0),
    "rounding": (ops.add, ["f8"], [0.1, -0.0, 1e15, -0.7, 1 / 3], -0.0),
    "larger": (ops.larger, [">f4"], NON_FINITE, -math.inf),
    "affine": (ops.affine, ["f8", "f2"], [1.0, 0.0, -1.0], (1, 0)),
    "mixed": (in_order, ["f8", "i4", "u8"], [0, 1, 2, 3], (0, 0, 0)),
    "bool": (operator.xor, ["?"], None, False),
    "unlawful": (ops.floored_sum, ["f8"], [1.0, -3.0, 2.0], 0),
}


@st.composite
def options(draw, shape, identity):
    exclusive = draw(st.booleans())
    resets = draw(st.none() | strategies.arrays(np.dtype(bool), shape))
    return {
        "identity": identity if exclusive or draw(st.booleans()) else None,
        "axis": draw(strategies.axes(len(shape))),
        "reverse": draw(st.booleans()),
        "exclusive": exclusive,
        "resets": resets,
    }


long_shapes = st.sampled_from([(3100,), (2, 2049), (2048, 2), (0,), (3, 0)])


@pytest.mark.parametrize("name", FUNCTIONS)
@settings(max_examples=50)
@given(data=st.data())
def test_no_split_or_layout_changes_the_answer(name, data):
    fn, dtypes, values, identity = FUNCTIONS[name]
    shape = data.draw(strategies.shapes(2500) | long_shapes)
    leaves = tuple(data.draw(strategies.arrays(np.dtype(d), shape, values)) for d in dtypes)
    elems, drawn = leaves if len(leaves) > 1 else leaves[0], data.draw(options(shape, identity))
    backend, split = data.draw(strategies.routes(math.prod(shape)))
    native, loop = (
        scan_function(fn, elems, **drawn, backend=b, split=split) for b in (backend, "reference")
    )
    for pair in zip(native, loop, strict=True) if len(leaves) > 1 else [(native, loop)]:
        assert_same(*pair)


def product_with_a_branch(a, b):
    """It branches on its data, so it cannot be unrolled."""
    return a if b[0, 0] == b[1, 1] == 1 and b[0, 1] == b[1, 0] == 0 else a @ b


@pytest.mark.parametrize("fn", [ops.product, product_with_a_branch])
@settings(max_examples=20)
@given(data=st.data())
def test_matrices(fn, data):
    shape = data.draw(st.sampled_from([(1,), (5,), (800,), (3, 260), (4, 13)]))
    m = np.random.default_rng(len(shape)).integers(-1, 2, (*shape, 2, 2))
    m[..., 0, 0], m[..., 1, 1] = 1 + m[..., 0, 1] * m[..., 1, 0], 1  # invertible: never all zero
    m = data.draw(strategies.laid_out(m))
    drawn = data.draw(options(shape, np.eye(2, dtype=int))) | {"core_dims": 2}
    backend, split = data.draw(strategies.routes(math.prod(shape)))
    assert_same(
        *(scan_function(fn, m, **drawn, backend=b, split=split) for b in (backend, "reference"))
    )


def test_only_what_cannot_go_stale_is_unrolled():
    weights, settings = np.ones(2), {"scale": 1.0}

    def unrolls(fn, dtype="f8", pin=()):
        rule = ScanRule(fn, Leaf("elems", np.dtype(dtype), (2, 2)))
        return unroll(rule.frozen(pin=pin)) is not None

    assert unrolls(lambda a, b: np.dot(a, b) * weights, pin=[0])
    assert not unrolls(lambda a, b: np.dot(a, b) * weights)
    assert not unrolls(lambda a, b: a @ b * settings["scale"])
    assert not unrolls(product_with_a_branch)
    assert unrolls(ops.product, "c16")
    assert unrolls(lambda a, b: a @ b % 7, "i1")


def test_tests_that_a_symbol_cannot_refuse_are_not_unrolled():
    def guarded(a, b):
        try:
            if b[0] > 100:
                return b
        except Exception:
            pass
        return a + b

    x = np.array([[1.0, 1], [200, 1], [1, 1]])
    assert scan(guarded, x, core_dims=1)[-1].tolist() == [201, 2]
    for flag, expected in (False, 3), (True, -1):
        found = scan(lambda a, b, flag=flag: a - b if flag is True else a + b, x, core_dims=1)
        assert found[-1, 1] == expected


def test_what_an_unrolled_function_captures_is_read_at_each_call():
    m, weights = np.array([[[1.0, 1], [1, 0]]] * 5), np.ones(2)
    for weights[1], scale in (1, 1.0), (2, 1.0), (2, 0.5):
        for fn in lambda a, b: a @ b * weights, lambda a, b, scale=scale: a @ b * scale:
            assert_same(*(scan(fn, m, core_dims=2, backend=backend) for backend in BACKENDS))


@both
@pytest.mark.parametrize(
    ("fn", "x", "expected"),
    [
        (lambda a, b: b.real + 2 * b.imag, [[0, 0], [1 + 2j, 3j]], [5, 6]),
        (lambda a, b: (b * 1j).imag + 1, [[0.0, 0.0], [1.0, 2.0]], [2, 3]),
        (lambda a, b: a + np.nan_to_num(b), [[1.0, 2.0], [math.nan, 3.0]], [1, 5]),
    ],
)
def test_functions_that_numpy_would_run_differently_on_symbols(fn, x, expected, backend):
    fn.splittable = False
    assert scan(fn, x, core_dims=1, backend=backend)[1].tolist() == expected


def test_named_and_nested_tuples_with_their_own_core_dims():
    Step = collections.namedtuple("Step", "matrix rest")

    def compose(a, b):
        return Step(b.matrix @ a.matrix, (b.matrix @ a.rest[0] + b.rest[0], a.rest[1] + b.rest[1]))

    rng = np.random.default_rng(2)
    steps = Step(rng.normal(0, 0.5, (600, 2, 2)), (rng.random((600, 2)), np.ones(600, int)))
    native, loop = (scan(compose, steps, core_dims=(2, (1, 0)), backend=b) for b in BACKENDS)
    np.testing.assert_allclose(native.rest[0], loop.rest[0], atol=1e-12)
    assert_same(native.rest[1], np.arange(1, 601))


@pytest.mark.parametrize("reverse", [False, True])
def test_regrouped_bits_depend_on_neither_threads_nor_chunks(reverse, monkeypatch):
    monkeypatch.setattr(ops.affine, "splittable", True, raising=False)
    rng = np.random.default_rng(3)
    pairs, resets = (rng.uniform(0.9, 1.1, 20_000), rng.normal(size=20_000)), rng.random(20_000)
    run = functools.partial(scan_function, ops.affine, pairs, reverse=reverse)
    for flags in (None, resets < 3e-4):
        first, loop = (run(resets=flags, backend=b, split=Split(1))[1] for b in BACKENDS)
        assert not np.array_equal(first, loop)  # or this would not be testing the regrouping
        np.testing.assert_allclose(first, loop, rtol=1e-6)
        for split in (Split(2, 1), Split(3, 1500), Split(7, 9000), Split(1, 700)):
            assert_same(run(resets=flags, split=split)[1], first)


def test_floats_round_once_and_use_little_memory():
    ones = np.ones(2**21, np.float32)
    assert scan(ops.add, np.ones(3000, np.float16))[-1] == 3000
    assert scan(ops.add, ones * np.float32(0.1), threads=2)[-1] == np.float32(0.1) * 2**21
    peak = peak_memory(lambda: scan(ops.add, ones, threads=2, reverse=True))
    assert peak < ones.nbytes + 2**20


def test_faults():
    def run(name, fn, **more):
        assert (
            scan(fn, fault_array(FAULTS[name]["input"]["x"]), **more).tolist()
            == (FAULTS[name]["expected"])
        )

    run("S05", lambda a, b: b if b != 0 else a)
    run("S02", ops.product, core_dims=2, reverse=True)
    run("R02", lambda s, x: max(0, s + x), identity=0)


@both
def test_the_scan_starts_from_the_identity_and_again_at_each_reset(backend):
    resets = [False, False, True, False]
    run = functools.partial(scan, identity=0, resets=resets, backend=backend)
    assert run(ops.floored_sum, [-3.0, 4, -1, 2]).tolist() == [0, 4, 0, 2]
    assert run(ops.add, [1.0, 2, 3, 4], exclusive=True).tolist() == [0, 1, 0, 3]
    assert run(ops.add, [1.0, 2, 3, 4], reverse=True).tolist() == [3, 2, 7, 4]


class Clamped:
    def __init__(self, limit):
        self.limit = limit

    def __call__(self, a, b):
        return min(max(a, b), self.limit)


def at_most(limit, a, b, floor=0):
    return min(max(a, b, floor), limit)


@both
def test_other_callables(backend):
    x = np.array([1, 7, 2])
    assert scan(np.maximum, x, backend=backend).tolist() == [1, 7, 7]
    assert scan(functools.partial(at_most, 9, floor=8), x, backend=backend).tolist() == [1, 8, 8]
    clamped = Clamped(5)
    assert scan(clamped, x, backend=backend).tolist() == [1, 5, 5]
    clamped.limit = 4
    assert scan(clamped, x, backend=backend).tolist() == [1, 4, 4]


def checked_sum(a, b):
    if a + b > 2500:
        raise OverflowError("too large")
    return a + b


@both
def test_an_exception_names_its_line_and_operands(backend):
    line = checked_sum.__code__.co_firstlineno + 2
    expected = rf"checked_sum\(2500.0, 1.0\) raised OverflowError at line {line} .*too large"
    for x in (np.ones(5000), np.ones((5000, 13))):
        with pytest.raises(ValueError, match=expected):
            scan_function(checked_sum, x, backend=backend, split=Split(3, 1))


def test_a_failure_that_only_regrouping_meets_is_not_reported():
    x = np.zeros(5000)
    x[0], x[1024:1027] = -4000, 2000
    x[1027:1030] = -2000
    for split in (Split(1), Split(3, 1)):
        assert_same(scan_function(checked_sum, x, split=split), np.cumsum(x))


ONE, TWO = np.ones(4), (np.ones(4), np.ones(4))


@both
@pytest.mark.parametrize(
    ("fn", "elems", "more", "error", "message"),
    [
        (ops.affine, (ONE, np.ones(3)), {}, ValueError, r"elems\[1\] has shape \(3,\)"),
        (
            lambda a, b: a[0],
            TWO,
            {},
            TypeError,
            r"line \d+ .* an element is \(a number, a number\)",
        ),
        (lambda a, b: None, ONE, {}, TypeError, r"line \d+ .* returns (None|none)"),
        (lambda a, b: a / b, [1, 2], {}, TypeError, "returns float64 for elems, which is int64"),
        (lambda a, b: a[:1], np.ones((4, 2)), {"core_dims": 1}, ValueError, r"\(1,\) for elems"),
        (lambda a, b: a[0], np.ones((4, 2)), {"core_dims": 1}, ValueError, "keep the shape"),
        (ops.add, ONE, {"exclusive": True}, ValueError, "needs an identity"),
        (ops.add, [1, 2], {"identity": -math.inf}, ValueError, "cannot hold the identity"),
        (ops.affine, TWO, {"identity": 1}, TypeError, "identity is 1"),
        (ops.add, ONE, {"identity": [0, 0]}, ValueError, r"identity for elems has shape \(2,\)"),
        (ops.add, ONE, {"core_dims": 2}, ValueError, "core_dims=2"),
        (ops.affine, TWO, {"core_dims": (0,)}, ValueError, "core_dims has 1 entries"),
        (ops.add, ONE, {"axis": 1}, np.exceptions.AxisError, "axis 1"),
        (ops.add, ONE, {"resets": [1, 0, 0, 0]}, TypeError, "resets has type"),
        (ops.add, {"a": ONE}, {}, TypeError, "is a dict"),
        (ops.add, ["a"], {}, TypeError, "elems has elements of type"),
        (lambda a: a, ONE, {}, TypeError, "a function of two elements"),
    ],
)
def test_bad_input(fn, elems, more, error, message, backend):
    with pytest.raises(error, match=message) as caught:
        scan(fn, elems, backend=backend, **more)
    assert isinstance(caught.value, Nd4jOpsError)
    assert str(caught.value).startswith("scan: ")


def test_a_tuple_of_numpy_booleans_is_one_array():
    flags = tuple(np.array([False, True, False]))
    assert scan(operator.or_, flags, backend="reference").tolist() == [False, True, True]


def test_elements_too_large_to_compile_are_refused():
    with pytest.raises(ValueError, match="scan_associative"):
        scan(ops.product, np.ones((2, 17, 17)), core_dims=2)


@settings(max_examples=60)
@given(data=st.data())
def test_chunks_chain(data):
    shape = (*data.draw(st.sampled_from([(), (3,), (14,)])), data.draw(st.integers(0, 8)))
    x, axes = data.draw(strategies.arrays(np.dtype("i1"), shape)), (len(shape) - 1,)
    drawn = data.draw(options(shape, 5)) | {"axis": -1}
    whole = scan(ops.add, x, **drawn)
    reverse, identity, resets = drawn["reverse"], drawn["identity"], drawn["resets"]
    rule = ScanRule(ops.add, Leaf("elems", x.dtype), identity and [identity])
    cut, carry = data.draw(st.integers(0, shape[-1])), None
    for part in (slice(cut), slice(cut, None))[:: -1 if reverse else 1]:
        scanner = Scanner(rule, axes, drawn["exclusive"], reverse, Split())
        chunk = [x[..., part]], None if resets is None else resets[..., part], carry
        (results,), carry = scanner.run_chunk(*chunk, is_scan=True, is_guess=False)
        assert_same(results, whole[..., part])
        assert_same(scanner.run_chunk(*chunk, is_scan=False, is_guess=False)[1], carry)
