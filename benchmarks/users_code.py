"""Users' code against its own Numba loop: python -m benchmarks.users_code [WORD]

Each loop has the rule written into it, computes in float64 as ours does, and fills `np.empty`.
"""

import functools
import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numba
import numpy as np
from numba.extending import register_jitable

import nd4jops
from benchmarks import timing
from benchmarks.cases import LargestGap, compose
from benchmarks.timing import (
    at_least,
    at_most,
    best_in_turns,
    duration,
    extra_memory,
    machine,
    markdown,
    read_time,
)

N = 2**24
HOUR = 3600


def closest(best: float, best_idx: int, x: float, idx: int) -> int:
    return idx if abs(x - 0.3) < abs(best - 0.3) else best_idx


def clearly_larger(best: float, best_idx: int, x: float, idx: int) -> int:
    return idx if x > best + 0.001 else best_idx


def daily_peak(best: float, best_idx: int, x: float, idx: int) -> int:
    return idx if idx % (24 * HOUR) == 0 or x > best else best_idx


@register_jitable
def wrapped(angle: float) -> float:
    while angle > math.pi:
        angle -= 2 * math.pi
    return angle


def largest_angle(best: float, best_idx: int, x: float, idx: int) -> int:
    return idx if wrapped(x) > wrapped(best) else best_idx


def fill_forward(last: float, new: float) -> float:
    return last if math.isnan(new) else new


def compose_trusted(f: Any, g: Any) -> Any:
    return f[0] * g[0], g[0] * f[1] + g[1]


compose_trusted.splittable = True


def add(total: Any, x: Any) -> Any:
    return total + x


def decay(level: float, x: float) -> float:
    return 0.9 * level + x


def floored_sum(total: float, x: float) -> float:
    return max(0.0, total + x)


#: Each rule as the `if` of a loop. A rule of one input is given x as y, and never reads it.
TESTS = {
    closest: lambda best, x, y, i: abs(x - 0.3) < abs(best - 0.3),
    clearly_larger: lambda best, x, y, i: x > best + 0.001,
    daily_peak: lambda best, x, y, i: i % (24 * HOUR) == 0 or x > best,
    largest_angle: lambda best, x, y, i: wrapped(x) > wrapped(best),
    LargestGap: lambda best, x, y, i: abs(x - y) > best,
}


@functools.cache
def index_loop(update: Callable[..., Any]) -> Callable[..., Any]:
    """`loop(x, y, axis)`, on tables."""
    takes = numba.njit(TESTS[update], inline="always")
    is_gap = update is LargestGap
    value = numba.njit((lambda x, y: abs(x - y)) if is_gap else lambda x, y: x, inline="always")

    @numba.njit
    def along_rows(x: Any, y: Any, values: Any, indices: Any) -> None:
        for row in range(x.shape[0]):
            best, at = value(np.float64(x[row, 0]), np.float64(y[row, 0])), 0
            for i in range(1, x.shape[1]):
                a, b = np.float64(x[row, i]), np.float64(y[row, i])
                if takes(best, a, b, i):
                    best, at = value(a, b), i
            values[row], indices[row] = best, at

    @numba.njit
    def down_columns(x: Any, y: Any, values: Any, indices: Any) -> None:
        for k in range(x.shape[1]):
            values[k], indices[k] = value(np.float64(x[0, k]), np.float64(y[0, k])), 0
        for i in range(1, x.shape[0]):  # Row by row, in the order of memory.
            for k in range(x.shape[1]):
                a, b = np.float64(x[i, k]), np.float64(y[i, k])
                if takes(values[k], a, b, i):
                    values[k], indices[k] = value(a, b), i

    def loop(x: Any, y: Any, axis: int) -> Any:
        results = np.empty(x.shape[1 - axis]), np.empty(x.shape[1 - axis], np.int64)
        (along_rows if axis else down_columns)(x, y, *results)
        return results

    return loop


@functools.cache
def scan_loop(fn: Callable[..., Any]) -> Callable[..., Any]:
    step = numba.njit(fn, inline="always")

    @numba.njit
    def singles(x: Any, out: Any) -> Any:
        out[0] = carry = np.float64(x[0])
        for i in range(1, len(x)):
            out[i] = carry = step(carry, np.float64(x[i]))
        return out

    @numba.njit
    def integers(x: Any, out: Any) -> Any:
        out[0] = carry = np.int64(x[0])
        for i in range(1, len(x)):
            out[i] = carry = step(carry, np.int64(x[i]))
        return out

    @numba.njit
    def pairs(a: Any, x: Any, products: Any, sums: Any) -> Any:
        products[0], sums[0] = carry = np.float64(a[0]), np.float64(x[0])
        for i in range(1, len(x)):
            products[i], sums[i] = carry = step(carry, (np.float64(a[i]), np.float64(x[i])))
        return products, sums

    def loop(*x: Any) -> Any:
        kind = pairs if len(x) == 2 else integers if x[0].dtype.kind == "i" else singles
        return kind(*x, *map(np.empty_like, x))

    return loop


class Row(NamedTuple):
    name: str
    code: Callable[..., Any]
    #: "random", "sorted", "axis 0", "rows of 10", "gaps", "wide", "pairs" or "integers".
    data: str
    floor: float


ROWS = [
    Row("closest to 0.3", closest, "random", 3),
    Row("largest gap", LargestGap, "random", 2),
    *(
        Row(name, update, data, floor)
        for data, floor in (("sorted", 1), ("axis 0", 1.5), ("rows of 10", 1.5))
        for name, update in (("closest to 0.3", closest), ("largest gap", LargestGap))
    ),
    Row("largest angle, with a `while` loop", largest_angle, "random", 0.95),
    Row("larger by a margin, not associative", clearly_larger, "random", 0.95),
    Row("larger by a margin, not associative", clearly_larger, "sorted", 0.95),
    Row("peak since midnight, not associative", daily_peak, "random", 0.95),
    Row("`scan`: a sum that rounds", add, "wide", 0.95),
    Row("`scan`: forward fill", fill_forward, "gaps", 1.2),
    Row("`scan`: a sum", add, "integers", 1.2),
    Row("`scan`: decay by 0.9", decay, "random", 0.95),
    Row("`scan`: affine maps that decay", compose, "pairs", 0.95),
    Row("`scan`: the same, `splittable = True`", compose_trusted, "pairs", 1.7),
    Row("`scan`: floored sum, not associative", floored_sum, "random", 0.95),
]


def calls(row: Row, dtype: type) -> tuple[Callable[[], Any], Callable[[], Any], list[Any]]:
    """Ours, the loop, and the inputs."""
    rng = np.random.default_rng(0)
    x, y = rng.standard_normal((2, N)).astype(dtype)
    if row.name.startswith("`scan`"):
        x = np.where(y > 1, np.nan, x) if row.data == "gaps" else x
        x = (9 * x).astype(f"i{x.itemsize}") if row.data == "integers" else x
        x = x**9 if row.data == "wide" else x  # A float64 sum of float32s seldom rounds otherwise.
        inputs = [rng.random(N).astype(dtype), x] if row.data == "pairs" else [x]
        elems = tuple(inputs) if row.data == "pairs" else x
        return lambda: nd4jops.scan(row.code, elems), lambda: scan_loop(row.code)(*inputs), inputs
    if row.data == "sorted":  # All below 0.3, so that each beats the last unless they tie.
        x, y = np.sort(-abs(x)), np.full_like(y, -9)
    shape, axis = {"axis 0": ((4096, 4096), 0), "rows of 10": ((N // 10, 10), 1)}.get(
        row.data, ((1, N), 1)
    )
    inputs = [a[: math.prod(shape)].reshape(shape) for a in (x, y)[: 1 + (row.code is LargestGap)]]
    op = LargestGap() if row.code is LargestGap else nd4jops.index_op(row.code)
    ours = functools.partial(nd4jops.index_reduce, op, *inputs, axis=axis)
    return ours, functools.partial(index_loop(row.code), inputs[0], inputs[-1], axis), inputs


def measure(row: Row, dtype: type) -> list[str]:
    ours, loop, inputs = calls(row, dtype)
    rounding = 1e-6 * (row.code is compose_trusted)
    if not np.allclose(ours(), loop(), rtol=rounding, atol=rounding, equal_nan=True):
        raise SystemExit(f"{row.name}, {row.data}: the answers differ")
    case = f"{row.name}, {row.data}, {np.dtype(dtype)}"
    most = 0.05 * sum(a.nbytes for a in inputs) / 1e6 + 8
    at_most(case, extra_memory(ours) / 1e6, most, " MB beyond the result")
    mine, theirs = best_in_turns({"ours": ours, "loop": loop}, 0.15).values()
    reads = f", {mine / sum(map(read_time, inputs)):.2f} reads" if row.floor >= 2 else ""
    return [f"{duration(mine)}{reads}", at_least(case, theirs / mine, row.floor)]


def measure_batches(power: int, dtype: type) -> list[str]:
    """`scan_associative` against JAX's, jitted, and against `scan` on trust."""
    import jax

    jax.config.update("jax_enable_x64", True)
    pairs = tuple(np.random.default_rng(0).random((2, 2**power), dtype))
    held = jax.device_put(pairs)
    jitted = jax.jit(functools.partial(jax.lax.associative_scan, compose))
    rivals = {
        "ours": lambda: nd4jops.scan_associative(compose, pairs),
        "JAX": lambda: jax.block_until_ready(jitted(held)),
        "scan": lambda: nd4jops.scan(compose_trusted, pairs),
    }
    case = f"scan_associative on 2**{power}, {np.dtype(dtype)}"
    if not all(np.allclose(rivals["ours"](), call(), 1e-5) for call in rivals.values()):
        raise SystemExit(f"{case}: the answers differ")
    mine, theirs, trusted = best_in_turns(rivals).values()
    return [duration(mine), at_least(case, theirs / mine, 2), f"{trusted / mine:.2f}x"]


def main(word: str = "") -> None:
    lines = [
        [row.name, row.data, *measure(row, np.float32), *measure(row, np.float64)]
        for row in ROWS
        if word in f"{row.name} {row.data}"
    ]
    header = ["Rule", "Data", "float32", "Speed-up", "float64", "Speed-up"]
    print(machine(), markdown(header, lines), sep="\n\n")
    if word in "scan_associative":
        lines = [
            [
                f"2**{power}",
                *measure_batches(power, np.float32),
                *measure_batches(power, np.float64),
            ]
            for power in (20, 22)
        ]
        against = ["Against JAX", "Against `scan`"]
        print("", markdown(["Pairs", "float32", *against, "float64", *against], lines), sep="\n")


if __name__ == "__main__":
    timing.run(main)
