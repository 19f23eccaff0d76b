"""Look for slow corners: every built-in over types, layouts, shapes and sizes, beside its peers.

python -m benchmarks.sweep [--ops argmax cumsum] [--sizes 5 7] [--sample 500] [--json FILE]
"""

import argparse
import itertools
import json
import math
import random
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from statistics import geometric_mean
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
import torch

import nd4jops
from benchmarks import timing
from benchmarks.peers import as_numpy, with_jax, with_numpy, with_torch
from benchmarks.timing import at_least, at_most, best_time, duration, machine, markdown
from nd4jops import Conditions

DTYPES = "float64 float32 float16 bfloat16 int64 int32 int8 bool complex64".split()  # noqa: SIM905
LAYOUTS = ["C", "Fortran", "transposed", "stepped", "reversed"]
#: For each power of ten, how many of its 2451 cells are drawn by default.
SIZES = {2: 30, 3: 30, 4: 30, 5: 200, 6: 100, 7: 30, 8: 5}
#: From 10**5 up: the least mean speed-up over the fastest peer. No cell may lose to NumPy.
FLOOR = 3
#: For each name: the shape for n elements, and the axes.
SHAPES: dict[str, tuple[Callable[[int], tuple[int, ...]], tuple[int, ...]]] = {
    "long": (lambda n: (n,), (0,)),
    "square, axis 0": (lambda n: (math.isqrt(n),) * 2, (0,)),
    "square, axis 1": (lambda n: (math.isqrt(n),) * 2, (1,)),
    "square, both": (lambda n: (math.isqrt(n),) * 2, (0, 1)),
    "tall, axis 0": (lambda n: (n // 4, 4), (0,)),
    "tall, axis 1": (lambda n: (n // 4, 4), (1,)),
    "wide, axis 0": (lambda n: (4, n // 4), (0,)),
    "wide, axis 1": (lambda n: (4, n // 4), (1,)),
    "rank 4, axes 1 and 3": (lambda n: (round(n**0.25),) * 4, (1, 3)),
}
ABOVE = Conditions.greaterThan(100)  # Nothing is, so that every element is read.


def _size(xp: Any, x: Any) -> Any:
    """What an extremum ranks: peers order complex numbers otherwise, or not at all."""
    return xp.abs(x) if "complex" in str(x.dtype) else x


def _first_above(xp: Any, x: Any, axis: int) -> Any:
    hits = _size(xp, x) > 100
    return xp.argmax(hits.view(torch.uint8) if xp is torch else hits, axis)


class Op(NamedTuple):
    ours: Callable[..., Any]
    #: peer(xp, x, axis), for NumPy, PyTorch and JAX.
    peer: Callable[..., Any]
    is_scan: bool = False
    kinds: str = "fVibc"


def _cummax(xp: Any, x: Any, axis: int) -> Any:
    """Values and indices, which only PyTorch gives in one call."""
    if xp is torch:
        return torch.cummax(x, axis)
    running = np.maximum.accumulate if xp is np else jax.lax.cummax
    values = running(x, axis)
    positions = xp.arange(x.shape[axis]).reshape(-1, *[1] * (x.ndim - 1 - axis))
    return running((x == values) * positions, axis), values


def _logcumsumexp(xp: Any, x: Any, axis: int) -> Any:
    return {np: np.logaddexp.accumulate, torch: torch.logcumsumexp, jnp: jax.lax.cumlogsumexp}[xp](
        x, axis
    )


OPS = {
    "argmax": Op(nd4jops.argmax, lambda xp, x, axis: xp.argmax(_size(xp, x), axis)),
    "argamin": Op(nd4jops.argamin, lambda xp, x, axis: xp.argmin(xp.abs(x), axis)),
    "first_index": Op(lambda x, axis: nd4jops.first_index(x, ABOVE, axis), _first_above),
    "cumsum": Op(nd4jops.cumsum, lambda xp, x, axis: xp.cumsum(x, axis), True),
    "cumprod": Op(nd4jops.cumprod, lambda xp, x, axis: xp.cumprod(x, axis), True),
    "cummax": Op(nd4jops.cummax, _cummax, True, "fVib"),
    "logcumsumexp": Op(nd4jops.logcumsumexp, _logcumsumexp, True, "fV"),
}


class Cell(NamedTuple):
    op: str
    dtype: str
    layout: str
    shape: str
    power: int


def cells(options: argparse.Namespace, power: int) -> Iterator[Cell]:
    choices = (options.ops, options.dtypes, options.layouts, options.shapes, [power])
    for cell in itertools.starmap(Cell, itertools.product(*choices)):
        is_repeat = cell.shape == "long" and cell.layout in ("Fortran", "transposed")
        if not is_repeat and np.dtype(cell.dtype).kind in OPS[cell.op].kinds:
            yield cell


def make_input(cell: Cell) -> np.ndarray:
    shape, dtype = SHAPES[cell.shape][0](10**cell.power), np.dtype(cell.dtype)
    count = math.prod(shape) * (2 if cell.layout == "stepped" else 1)
    rng = np.random.default_rng(0)
    values = rng.standard_normal(min(count, 1_000_003), np.float32)
    if cell.op == "cumprod":  # Products that neither vanish nor overflow.
        values = np.sign(values) * (1 + values[::-1] / 1e4 if dtype.kind in "fVc" else 1)
    elif dtype.kind == "b":  # No early winner, which would end the search at once.
        values = values > 0 if OPS[cell.op].is_scan else np.full(len(values), cell.op == "argamin")
    elif dtype.kind == "i":
        values = np.sign(values) + np.trunc(values * 15)
    if dtype.kind == "c":
        values = values * np.exp(1j * rng.random(len(values)))
    flat = np.resize(values.astype(dtype), count)
    if cell.layout == "transposed":  # The last two axes change places in memory.
        return flat.reshape(*shape[:-2], shape[-1], shape[-2]).swapaxes(-1, -2)
    flat = flat[:: {"stepped": 2, "reversed": -1}.get(cell.layout, 1)]
    return flat.reshape(shape, order="F" if cell.layout == "Fortran" else "C")


def peer_call(op: Op, xp: Any, axes: tuple[int, ...]) -> Callable[[Any], Any]:
    """Peers take one axis, so several are moved last and flattened, as their users must."""

    def call(x: Any) -> Any:
        if len(axes) == 1:
            return op.peer(xp, x, axes[0])
        moved = xp.moveaxis(x, axes, tuple(range(x.ndim - len(axes), x.ndim)))
        return op.peer(xp, moved.reshape(*moved.shape[: -len(axes)], -1), x.ndim - len(axes))

    return call


def check(cell: Cell, x: np.ndarray, axes: tuple[int, ...], answer: Any) -> None:
    op = OPS[cell.op]
    wide = x.astype({"c": complex, "i": int, "b": int}.get(x.dtype.kind, float))
    truth = peer_call(op, np, axes)(wide)
    if cell.op == "cummax":
        answer, truth = answer.value, truth[-1]
    elif cell.op == "first_index":
        truth = truth - 1  # With no match, NumPy's idiom gives 0.
    if op.is_scan:
        answer = np.moveaxis(answer, axes, range(-len(axes), 0)) if answer.ndim > 2 else answer
        with np.errstate(over="ignore"):
            truth = truth.astype(answer.dtype).reshape(answer.shape)
    rtol = op.is_scan * (1e-2 if x.itemsize == 2 else 1e-6)
    if not np.allclose(as_numpy(answer), as_numpy(truth), rtol, rtol):
        raise SystemExit(f"wrong answer for {cell}")


def measure(cell: Cell, peers: list[str]) -> dict[str, float]:
    op, x, axes = OPS[cell.op], make_input(cell), SHAPES[cell.shape][1]
    axis = axes[0] if len(axes) == 1 else None if len(axes) == x.ndim else axes
    check(cell, x, axes, op.ours(x, axis))
    budget = 0.02 if cell.power < 7 else 0.15
    times = {"ours": best_time(lambda: op.ours(x, axis), budget)}
    for name, prepare, xp in (
        ("NumPy", with_numpy, np),
        ("JAX", with_jax, jnp),
        ("PyTorch", with_torch, torch),
    ):
        if name in peers:
            try:
                with np.errstate(all="ignore"):
                    call = prepare(peer_call(op, xp, axes))(x)
                    if name == "JAX":
                        call()  # It compiles.
                    times[name] = best_time(call, budget)
            except (RuntimeError, TypeError, ValueError):
                continue  # It lacks this type, or negative strides.
    if times["NumPy"] < times["ours"]:  # A slow spell of the machine may have hit only one.
        calls = {"NumPy": partial(peer_call(op, np, axes), x), "ours": partial(op.ours, x, axis)}
        for name, call in [*calls.items()] * 2:
            times[name] = min(times[name], best_time(call, budget))
    return times


def summary(results: dict[Cell, dict[str, float]], worst: int) -> str:
    def speedup(cell: Cell) -> float:
        times = results[cell]
        return min(seconds for name, seconds in times.items() if name != "ours") / times["ours"]

    def over_numpy(cell: Cell) -> float:
        return results[cell]["NumPy"] / results[cell]["ours"]

    def mean(ratio: Callable[[Cell], float], group: list[Cell]) -> float:
        """Every size counts the same, as in the whole grid, however few of its cells were drawn."""
        sizes = [[c for c in group if c.power == power] for power in {c.power for c in group}]
        return geometric_mean(geometric_mean(map(ratio, size)) for size in sizes)

    def row(name: str, group: list[Cell]) -> list[str]:
        gain, losses = mean(speedup, group), sum(over_numpy(cell) < 1 for cell in group)
        shown = f"{gain:.3g}x", str(losses)
        if group is large:
            shown = at_least("the mean", gain, FLOOR), at_most("cells lost to NumPy", losses, 0)
        return [name, str(len(group)), shown[0], f"{mean(over_numpy, group):.3g}x", shown[1]]

    large = [cell for cell in results if cell.power >= 5]
    groups = {f"10**{p}": [c for c in results if c.power == p] for p in SIZES}
    groups |= {f"{op}, from 10**5": [c for c in large if c.op == op] for op in OPS}
    groups["**all, from 10**5**"] = large
    header = ["Cells", "Count", "Against the fastest peer", "Against NumPy", "Slower than NumPy"]
    slowest = [
        [
            *cell[:4],
            f"10**{cell.power}",
            duration(results[cell]["ours"]),
            f"{over_numpy(cell):.2f}x",
        ]
        for cell in sorted(large, key=over_numpy)[:worst]
    ]
    return "\n\n".join(
        [
            markdown(header, (row(name, group) for name, group in groups.items() if group)),
            markdown(
                ["Op", "Type", "Layout", "Shape", "Size", "nd4jops", "Against NumPy"], slowest
            ),
        ]
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for name, choices in {
        "ops": OPS,
        "dtypes": DTYPES,
        "layouts": LAYOUTS,
        "shapes": SHAPES,
    }.items():
        parser.add_argument(f"--{name}", nargs="+", choices=list(choices), default=list(choices))
    parser.add_argument(
        "--sizes", nargs="+", type=int, choices=SIZES, default=SIZES, help="powers of ten"
    )
    parser.add_argument("--peers", nargs="*", default=["PyTorch", "JAX"], help="besides NumPy")
    parser.add_argument("--sample", type=int, help="how many cells to draw of each size")
    parser.add_argument("--worst", type=int, default=10, help="how many slow cells to list")
    parser.add_argument("--json", type=Path, help="save every cell's times")
    options = parser.parse_args()
    chosen = []
    for power in options.sizes:
        grid = list(cells(options, power))
        count = min(options.sample or SIZES[power], len(grid))
        chosen += random.Random(power).sample(grid, count)
    results = {cell: measure(cell, ["NumPy", *options.peers]) for cell in chosen}
    print(machine(), summary(results, options.worst), sep="\n\n")
    if options.json:
        options.json.write_text(json.dumps([[*cell, times] for cell, times in results.items()]))


if __name__ == "__main__":
    timing.run(main)
