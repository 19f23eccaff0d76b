"""Arithmetic in users' code means the same on both back ends."""

import math

import numba
import numpy as np
import pytest

from nd4jops import Nd4jOpsError, index_op, index_reduce, index_scan, javamath, scan
from tests.hard_use.support import IS_SOAK
from tests.user.backends import BACKENDS, both
from tests.user.plain import expressions


def differences(batch, count, has_arrays=False, rel_tol=None):
    """Where compiled code differs from the reference, and the share of calls that it refuses."""
    function, found, refused = expressions.as_function(batch, has_arrays), [], 0
    for which, expression in enumerate(batch):
        for point in expressions.points(which, count):
            ours, loop = (expressions.answer(function, which, point, b) for b in BACKENDS)
            if isinstance(ours, Nd4jOpsError):
                assert "cannot compile" not in str(ours)
                refused += 1
            elif isinstance(loop, Nd4jOpsError) or not (
                repr(ours) == repr(loop)
                or (rel_tol and math.isclose(ours[0], loop[0], rel_tol=rel_tol))
            ):
                found.append((expression.text, point, ours, loop))
    return found, refused / (count * len(batch))


@pytest.mark.hard_use
@pytest.mark.parametrize("start", range(0, 3000 if IS_SOAK else 180, 30))
def test_drawn_expressions_give_the_references_answer_or_an_error(start):
    found, refused = differences(expressions.drawn(0, start + 30)[start:], 100 if IS_SOAK else 16)
    assert found == []
    assert refused < 0.15


@pytest.mark.hard_use
@pytest.mark.parametrize("part", range(20 if IS_SOAK else 1))
def test_so_does_each_allowed_function_but_for_rounding(part):
    batch = list(map(expressions.Expression, expressions.library_calls()[::-1][part::20]))
    found, refused = differences(batch if IS_SOAK else batch[:6], 60, True, rel_tol=1e-13)
    assert found == []
    assert refused < 0.15


LARGE, MASK, ODD = 10**11 + 3, 2**32 - 1, np.uint64(0x9E3779B97F4A7C15)


def modular(a, b):
    product = a * b
    return product % 1000000000039


def hidden(a, b):
    try:
        return a * b // 7
    except Exception:
        return 0


def factorial(n):
    return 1 if n < 2 else n * factorial(n - 1)


def passed_on(a, b):
    return applied(lambda n: n * n % 7, b)


def applied(function, n):
    return function(n)


@pytest.mark.parametrize(
    ("fn", "x", "line", "exact"),
    [
        (modular, [LARGE, LARGE], r"product = a \* b", 210000000009),
        (modular, np.array([LARGE, LARGE], "u8"), r"product = a \* b", 210000000009),
        (hidden, [2**32, 2**32], "// 7", 2**64 // 7),
        (passed_on, [0, LARGE], "% 7", LARGE**2 % 7),
        (lambda a, b: factorial(b) % 23, [0, 22], r"n \* factorial", 22),
        (lambda a, b: int(a) * int(b), [2.0**40, 2.0**40], r"int\(a\)", 2.0**80),
    ],
)
def test_an_overflow_that_would_change_the_answer_is_an_error(fn, x, line, exact):
    with pytest.raises(ValueError, match=rf"at line \d+ .*{line}.*more than 64 bits.*reference"):
        scan(fn, x)
    assert scan(fn, x, backend="reference")[1] == exact
    assert scan(fn, np.ones_like(x) * 5)[1] == fn(5, 5)


@pytest.mark.parametrize("fn", [lambda a, b: sum((2, b)) // 2, lambda a, b: sum((a, a), b) // 2])
def test_so_it_is_in_a_sum(fn):
    x = [1, 2**63 - 2]
    with pytest.raises(ValueError, match="leaves the range of its 64 bits"):
        scan(fn, x)
    assert scan(fn, x, backend="reference")[1] == 2**62
    assert scan(fn, [3, 8])[1] == fn(3, 8)


def test_so_it_is_in_an_op():
    op = index_op(lambda best, at, x, i: i if int(x) ** 3 > int(best) ** 3 else at)
    x = np.ones(5000)
    x[4000] = 3e6
    with pytest.raises(ValueError, match=r"at line \d+ .*more than 64 bits"):
        index_reduce(op, x)
    assert index_reduce(op, x, backend="reference").index == 4000


def low_half(n):
    return n & MASK


@both
def test_integers_wrap_where_only_their_low_bits_matter(backend):
    def wrapping(a, b):
        square, mixed = a[0] * b[0], a[4] * ODD + b[4]
        return (
            square + 1,
            low_half(square),
            square % 2**40,
            javamath.wrap(square),
            mixed ^ mixed >> 33,
        )

    x = np.array([LARGE, LARGE])
    results = [leaf[1] for leaf in scan(wrapping, (x, x, x, x, x.astype("u8")), backend=backend)]
    square, mixed = LARGE**2, (LARGE * int(ODD) + LARGE) % 2**64
    low = [(square + 1) % 2**64, square % 2**32, square % 2**40, square % 2**32]
    assert results == [*low, mixed ^ mixed >> 33]


@both
def test_numpys_numbers_have_one_meaning(backend):
    def cases(which, x):
        results = (
            *(1.0 * ~(x <= 0), float(np.float32(x) + 1e-9), np.floor_divide(x, 0.1)),
            *(float(np.uint8(200) + np.uint8(100)), np.median(np.array([x, math.nan, 1.0]))),
            *(1.0 * (2**53 + int(2 * x) == 2.0**53), 1.0 * (np.isnan(x / 0 * 0) + np.isfinite(x))),
        )
        return results[int(which)]

    op = index_op(lambda best, best_idx, x, y, idx: idx, op=cases)
    values = index_scan(op, np.arange(7), np.full(7, 0.5), backend=backend).value
    np.testing.assert_array_equal(values, [1, 0.5, 4, 44, math.nan, 0, 2])


def pick(is_first, first, second):
    """The two paths meet here. From 3.12 on, Python may copy a short tail into each branch."""
    return first if is_first else second


@pytest.mark.parametrize(
    ("fn", "cause"),
    [
        (lambda a, b: np.argsort(np.array([a, b]))[0], "argsort is not known"),
        (lambda a, b: np.maximum(np.float32(a), b), "float32 and float64 would not"),
        (lambda a, b: (np.float32(a) if b else b) + 1e-9, "float32 on one path"),
        (lambda a, b: [int(b), 0.5][int(a)], "make floats of its integers"),
        (lambda a, b: [1 if a else 0.5, b][int(a)], "make floats of its integers"),
        (lambda a, b: sum([1 if k else b for k in range(2)]), "make floats of its integers"),
        (lambda a, b: [np.uint64(b)][int(a)] - 1, "wrap its uint64s"),
        (lambda a, b: max(pick(a, 1, b), 2, 3), "may be an integer"),
        (lambda a, b: [n - 1 for n in np.zeros(1, np.uint64)][0], "uint64 would not wrap"),  # noqa: RUF015
    ],
)
def test_what_might_differ_is_refused_with_its_line(fn, cause):
    with pytest.raises(Nd4jOpsError, match=rf"line {fn.__code__.co_firstlineno} .*{cause}"):
        scan(fn, [1.0, 2.0])


def test_an_integer_is_not_rounded_to_share_a_variable_with_a_float():
    def either(a, b):
        return int(pick(a, b, 0.5))

    assert scan(either, [1, 2**60])[1] == 2**60
    with pytest.raises(ValueError, match=r"line \d+ .*shares a variable with a float"):
        scan(either, [1, 2**60 + 1])


def test_a_list_of_integers_and_floats_may_be_searched_or_made_an_array():
    def mixed(a, b):
        rows = [[1, b], [0, 0.5]]
        return np.array(rows).sum() + (b in [2, 0.5]) + round(b if a else 0, 1) + [a, 1.0][1]

    for backend in BACKENDS:
        assert scan(mixed, [1.0, 2.0, 0.25], backend=backend).tolist() == [1, 7.5, 2.95]
    with pytest.raises(ValueError, match=r"line \d+"):
        scan(lambda a, b: int(round(pick(a, b, 0.5), -1)), [1, 2**60])


def whole_or_half(n):
    if n < 0:
        return 0.5
    return n


def paired(a, b):
    gap, _ = (a, 0) if a >= 0 else (0.5, 0)
    return int(max(gap, 0) + b)


def signed(a, b):
    return int(pick(a < 9, a, -1) + b)


@pytest.mark.parametrize(
    ("fn", "dtype"),
    [(lambda a, b: int(whole_or_half(a) + b), "i8"), (paired, "i8"), (signed, "u8")],
)
def test_nor_is_a_sum_rounded_that_python_makes_of_integers(fn, dtype):
    assert scan(fn, np.array([1, 2, 3], dtype)).tolist() == [1, 3, 6]
    with pytest.raises(ValueError, match=r"line \d+ .*shares a variable with a float"):
        scan(fn, np.array([1, 2**60], dtype))


def test_such_a_variable_is_whichever_python_has():
    def signs(a, b):
        n = 0 if b[0] > 0 else b[0]
        return -n, n * -3, divmod(n, -2)[1], -math.floor(n**2 + abs(n)) + n

    x = (np.array([0.0, 1.0, 0.0, -2.5, -1e100]),) * 4
    ours, loop = (np.array(scan(signs, x, backend=backend)) for backend in BACKENDS)
    assert ours.tobytes() == loop.tobytes()
    assert np.signbit(ours[0, 1:3]).tolist() == [False, True]


def test_a_uint64_that_is_numpys_on_one_path_keeps_only_its_low_bits():
    def mixed(a, b):
        for _ in range(b % 3):
            a = (a ^ a >> 30) * ODD
        return a - 5 if b < 9 else (a - 5) // 2

    x = np.array([1, 2, 3, 4, 8], "u8")
    assert scan(mixed, x).tolist() == scan(mixed, x, backend="reference").tolist()
    with pytest.raises(ValueError, match=r"line \d+ "):
        scan(mixed, np.array([0, 10], "u8"))


def test_a_uint64_shares_a_variable_with_0():
    x = np.array([2**63 + 1, 2, 0, 5], "u8")
    assert scan(lambda a, b: a + b if b else 0, x).tolist() == [2**63 + 1, 2**63 + 3, 0, 5]


def test_a_captured_integer_beyond_64_bits_is_not_rounded():
    modulus = 2**89 - 1
    assert scan(lambda a, b: int(min(modulus, a + b)), [1, 2]).tolist() == [1, 3]
    assert scan(lambda a, b: b / modulus, [1.0, 2.0])[1] == 2.0 / modulus
    with pytest.raises(ValueError, match=r"line \d+ "):
        scan(lambda a, b: int((a + b) % modulus), [2**60, 1])


def test_a_numbers_bits_can_be_viewed():
    def doubled(a, b):
        bits = np.float64(b).view(np.uint64) + 2**52
        return np.uint64(bits).view(np.float64) + int(np.float32(0).view(np.int32))

    assert scan(doubled, [0.0, 1.5, -3.0]).tolist() == [0, 3, -6]


def test_a_variable_with_no_value_is_an_error():
    def last_large(a, b):
        for k in range(int(b)):
            if k > 1:
                found = 1.0 * k
        return found

    assert scan(last_large, [0.0, 3.0, 5.0]).tolist() == [0, 2, 4]
    with pytest.raises(ValueError, match=r"UnboundLocalError at line \d+ .*return found"):
        scan(last_large, [0.0, 3.0, 2.0])


def through_a_local(x):
    whole = x
    return whole


@pytest.mark.parametrize(
    "how", [{"signature_or_function": "int64(float64)"}, {"locals": {"whole": numba.int32}}]
)
def test_a_helper_keeps_the_types_that_it_declares_to_numba(how):
    whole = numba.jit(**how)(through_a_local)
    for backend in BACKENDS:
        assert scan(lambda a, b: a + whole(b), [0, 1.5, 2.5], backend=backend).tolist() == [0, 1, 3]


@both
@pytest.mark.parametrize("dtype", ["i8", "u8", ">i8"])
def test_an_op_takes_only_integers_that_float64_holds(backend, dtype):
    largest = index_op(lambda best, at, x, i: i if x > best else at)
    for rounded in 1700000000000000001, 2**53 + 1, np.iinfo(dtype).max:
        x = np.array([3, 2**62, rounded, 2**53 + 2], dtype)
        with pytest.raises(ValueError, match=rf"would round {rounded} .*astype"):
            index_reduce(largest, x, backend=backend)
        assert index_reduce(largest, x, where=x != rounded, backend=backend).index == 1


def edge_cases(which, x):
    zero = 0
    results = (
        *(1 / 0.0, 1 / x, x / zero, x // 0.0, x % 0.0, 1.0 * (7 // zero), 1.0 * (7 % zero)),
        *(x**0.5, x**-1, x**3, 10.0**x, math.pow(x, 0.5), math.fmod(1.0, x), x % 3, x // 3),
        *(math.log(x), math.log(x, 2), math.log1p(x), math.log10(x), math.sqrt(x), math.exp(x)),
        *(math.acos(x), math.atanh(x), math.sin(x), math.cosh(x), np.log(x), np.sign(x)),
        *(1.0 * math.floor(x), 1.0 * math.ceil(x), 1.0 * round(x), 1.0 * int(x)),
        *(max(x, 1.0), min(1.0, x), 1.0 * math.isclose(x, -1.0), 1.0 * ((x > 0) - (x < 0))),
    )
    return results[int(which)]


def test_arithmetic_is_ieee_on_both_back_ends():
    op = index_op(lambda best, best_idx, x, y, idx: idx, op=edge_cases)
    values = [0.0, -0.0, -1.0, 2.5, -7.3, 1e300, -1e300, math.inf, -math.inf, math.nan]
    which, x = np.meshgrid(np.arange(35), values, indexing="ij")
    native, loop = (index_scan(op, which, x, axis=None, backend=b).value for b in BACKENDS)
    np.testing.assert_allclose(native.reshape(x.shape), loop.reshape(x.shape), rtol=1e-15)
    table = loop.reshape(x.shape)
    assert (table[0, 0], table[15, 0], str(table[19, 2])) == (math.inf, -math.inf, "nan")


@pytest.mark.parametrize("dtype", ["f8", "f4", "i8"])
@pytest.mark.parametrize(
    "root",
    [lambda a, b: math.cbrt(b), lambda a, b: np.cbrt(b), lambda a, b: np.cbrt(np.full(2, b))[1]],
)
def test_the_root_of_a_cube_is_whole(root, dtype):
    roots = np.array([0, 4, -4, 2**10, 2**20])
    found = scan(lambda a, b: int(root(a, b)), (roots**3).astype(dtype))
    assert found.tolist() == roots.tolist()


@pytest.mark.parametrize("core_dims", [0, 1])
def test_a_uint64_is_divided_as_unsigned(core_dims):
    def split_up(a, b):
        return b // 2 + b % 7

    split_up.splittable = False
    x = np.array([[1], [2**63 + 9], [2**64 - 9], [12]], np.uint64)
    expected = [1, *(n // 2 + n % 7 for n in x[1:, 0].tolist())]
    assert scan(split_up, x, core_dims=core_dims)[:, 0].tolist() == expected


def test_rounding_to_digits_is_pythons():
    def rounded(a, b):
        return round(b[0], b[1]), b[1]

    rounded.splittable = False
    numbers = [*np.arange(-2000, 2000, 5) / 1000, 2.675, 150.0, 250.0, 1e17, 1e300, np.inf, 5e-324]
    x, digits = np.meshgrid([0.0, *numbers], [-2, 0, 1, 2, 15, 22])
    expected = [
        round(*pair) for pair in zip(x.ravel().tolist(), digits.ravel().tolist(), strict=True)
    ]
    assert scan(rounded, (x, digits), axis=None)[0].tolist() == expected


@pytest.mark.parametrize(
    ("fn", "x", "expected"),
    [
        (lambda a, b: 2.0**b, [[0.0, 0.0], [2.0, 3.0]], [4, 8]),
        (lambda a, b: a + b[0] ** 2, [[0, 1], [2j, 0]], [-4, -3]),
    ],
)
def test_powers_of_and_to_small_arrays(fn, x, expected):
    fn.splittable = False
    assert scan(fn, x, core_dims=1, backend="reference")[1].tolist() == expected
