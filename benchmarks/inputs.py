"""Every function on every kind of input: python -m benchmarks.inputs [-k KIND] [-f FUNCTION]

Each call is timed beside the same call on the same data in NumPy arrays, and beside the input's
own method if it has one. All three answers must agree. The data are float64, unless it says
otherwise.
"""

import argparse
import functools
import operator
import re
import time
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

import nd4jops
from benchmarks import timing
from benchmarks.timing import Panel, at_least, at_most, machine, markdown

SMALL, LARGE, COLUMNS, CHUNKS = 1000, 2**22, 8, 16
#: Large: the most time as a multiple of NumPy's, and the least speed-up over its own method.
MOST_COST, LEAST_GAIN = 1.2, 1
#: Small: the most time beyond NumPy's, in units of `np.argmax`; and that for each further piece.
MOST_EXTRA, EXTRA_FOR_A_PIECE = 5, 3
#: Large: the speed-ups that must be greater, by the start of the kind's name and the function.
GREATER_GAINS = {
    ("PyTorch float32, with gradient", "cumsum"): 2,
    ("PyTorch", "argmax"): 4,
    ("PyTorch", "cumsum"): 2.5,
    ("JAX", "cumsum"): 3,
    ("JAX", "cummax"): 3,
}
CHARTED_KINDS = "PyTorch float32", "JAX float32, jit", "pandas frame", "Polars frame"
CHARTED_FUNCTIONS = "argmax", "cumsum", "cummax"

RARE = nd4jops.Conditions.greaterThan(9)
LARGEST_MAGNITUDE = nd4jops.IAMax()


@nd4jops.index_op
def closest_to_one(best: float, best_idx: int, x: float, idx: int) -> int:
    return idx if best != best or abs(x - 1) < abs(best - 1) else best_idx


def fill_forward(last: float, new: float) -> float:
    return new if new > 1 else last


FUNCTIONS: dict[str, Callable[..., Any]] = {
    "argmax": nd4jops.argmax,
    "argamin": nd4jops.argamin,
    "argminmax": nd4jops.argminmax,
    "first_index": functools.partial(nd4jops.first_index, condition=RARE),
    "index_reduce": functools.partial(nd4jops.index_reduce, closest_to_one),
    "cumsum": nd4jops.cumsum,
    "cumprod": nd4jops.cumprod,
    "logcumsumexp": nd4jops.logcumsumexp,
    "cummax": nd4jops.cummax,
    "index_scan": functools.partial(nd4jops.index_scan, LARGEST_MAGNITUDE),
    "linear_recurrence": functools.partial(nd4jops.linear_recurrence, 0.5),
    "scan": functools.partial(nd4jops.scan, fill_forward),
    "scan_associative": functools.partial(nd4jops.scan_associative, np.add),
}
TAKES_NAN = {"argmax", "argamin", "argminmax", "cumsum", "cumprod", "logcumsumexp", "cummax"}


class Case(NamedTuple):
    x: Any
    #: The same data, with NaN for nulls.
    plain: np.ndarray
    #: The library's own method for some of the functions.
    own: dict[str, Callable[[Any], Any]]
    pieces: int = 1
    has_nulls: bool = False
    #: What the NumPy array needs beside it to be the same data.
    where: np.ndarray | None = None
    #: A transform of our function, such as `jit`, and a back end for it.
    through: Callable[[Any], Any] | None = None
    backend: str | None = None
    #: Whether the kernels do the same work on the NumPy array. If not, only `own` compares.
    has_twin: bool = True


def values(size: int, columns: int = 0) -> np.ndarray:
    """Near 1, so that products stay in range."""
    x = np.exp(np.random.default_rng(0).standard_normal(size) / 1000)
    return x.reshape(columns, -1).T if columns else x


def gaps(x: np.ndarray) -> np.ndarray:
    return np.random.default_rng(1).random(x.shape[::-1]).T < 0.1


def of_pandas(size: int, columns: int = 0, nulls: bool = False) -> Case:
    import pandas

    own = {name: getattr(pandas.Series, name) for name in ("argmax", "cumsum", "cumprod", "cummax")}
    x = values(size, columns)
    if nulls:
        column = pandas.Series(pandas.arrays.FloatingArray(x, gaps(x)))
        return Case(column, np.where(gaps(x), np.nan, x), own, has_nulls=True)
    if not columns:
        return Case(pandas.Series(x), x, own)
    own = {name: getattr(pandas.DataFrame, name.replace("arg", "idx")) for name in own}
    frame = pandas.DataFrame(index=range(len(x)))
    for k in range(columns):  # Each is then an array of its own, as from `read_csv`.
        frame[k] = x[:, k]
    return Case(frame, x, own, columns)


def arrow_data(size: int, columns: int = 0, chunks: int = 1, nulls: bool = False) -> Case:
    import pyarrow
    import pyarrow.compute as pc

    x = values(size, columns)
    hidden = gaps(x) if nulls else np.zeros(x.shape, bool)

    def column(own: np.ndarray, mask: np.ndarray) -> Any:
        parts = zip(np.array_split(own, chunks), np.array_split(mask, chunks), strict=True)
        arrays = [pyarrow.array(part.copy(), mask=is_null.copy()) for part, is_null in parts]
        return pyarrow.chunked_array(arrays) if chunks > 1 else arrays[0]

    own = {
        "argmax": lambda x: pc.index(x, pc.max(x)).as_py(),
        "cumsum": functools.partial(pc.cumulative_sum, skip_nulls=True),
        "cumprod": functools.partial(pc.cumulative_prod, skip_nulls=True),
        "cummax": functools.partial(pc.cumulative_max, skip_nulls=True),
    }
    plain = np.asfortranarray(np.where(hidden, np.nan, x))
    if not columns:
        return Case(column(x, hidden), plain, own, chunks, nulls)
    table = pyarrow.table({str(k): column(x[:, k], hidden[:, k]) for k in range(columns)})
    own = {name: lambda t, f=f: np.array([*map(f, t.columns)]).T for name, f in own.items()}
    return Case(table, plain, {"argmax": own["argmax"]}, columns * chunks, nulls)


def of_polars(size: int, columns: int = 0, **options: Any) -> Case:
    import polars

    case = arrow_data(size, columns, **options)
    names = {"argmax": "arg_max", "cumsum": "cum_sum", "cumprod": "cum_prod", "cummax": "cum_max"}
    own: dict[str, Any] = {name: getattr(polars.Series, method) for name, method in names.items()}
    if columns:
        queries = {name: getattr(polars.all(), method)() for name, method in names.items()}
        own = {name: lambda x, query=query: x.select(query) for name, query in queries.items()}
    return case._replace(x=polars.from_arrow(case.x, rechunk=False), own=own)


def masked(size: int) -> Case:
    own = {name: getattr(np.ma.MaskedArray, name) for name in ("argmax", "cumsum", "cumprod")}
    x = values(size)
    return Case(np.ma.array(x, mask=gaps(x)), x, own, where=~gaps(x))


def of_xarray(size: int) -> Case:
    import xarray

    own = {name: lambda x, n=name: getattr(x, n)("t") for name in ("argmax", "cumsum", "cumprod")}
    return Case(xarray.DataArray(x := values(size), {"t": np.arange(size)}), x, own)


def of_torch(size: int, dtype: str = "f8", route: str = "") -> Case:
    import torch

    names = "argmax", "cumsum", "cumprod", "logcumsumexp", "cummax"
    own = {name: functools.partial(getattr(torch, name), dim=0) for name in names}
    case = Case(torch.from_numpy(x := values(size).astype(dtype)), x, own)
    if route == "device":
        return case._replace(backend="device", has_twin=False)
    if route != "gradient":
        return case
    weights = torch.ones_like(case.x)

    def with_gradient(function: Callable[[Any], Any]) -> Callable[[Any], Any]:
        def both_ways(x: Any) -> Any:
            result = function(x)
            value = result[0] if isinstance(result, tuple) else result
            return torch.autograd.grad(value, x, weights)[0]

        return both_ways

    own = {name: with_gradient(own[name]) for name in names[1:]}
    return Case(case.x.requires_grad_(), x, own, through=with_gradient, has_twin=False)


def of_jax(size: int, dtype: str = "f8", route: str = "") -> Case:
    import jax

    jax.config.update("jax_enable_x64", dtype == "f8")
    own = {
        "argmax": jax.numpy.argmax,
        "cumsum": jax.numpy.cumsum,
        "cumprod": jax.numpy.cumprod,
        "logcumsumexp": jax.lax.cumlogsumexp,
        "cummax": jax.lax.cummax,
        "scan_associative": functools.partial(jax.lax.associative_scan, jax.numpy.add),
    }
    x = values(size).astype(dtype)
    case = Case(jax.numpy.asarray(x), x, {name: jax.jit(f) for name, f in own.items()})
    if route == "device":
        return case._replace(through=jax.jit, backend="device", has_twin=False)
    return case._replace(through=jax.jit) if route == "jit" else case


KINDS: dict[str, Callable[[int], Case]] = {
    "pandas column": of_pandas,
    "pandas column, nulls": functools.partial(of_pandas, nulls=True),
    "pandas frame": functools.partial(of_pandas, columns=COLUMNS),
    "Polars column": of_polars,
    "Polars column, nulls": functools.partial(of_polars, nulls=True),
    "Polars chunks": functools.partial(of_polars, chunks=CHUNKS),
    "Polars frame": functools.partial(of_polars, columns=COLUMNS),
    "Polars frame, nulls": functools.partial(of_polars, columns=COLUMNS, nulls=True),
    "Arrow column": arrow_data,
    "Arrow chunks": functools.partial(arrow_data, chunks=CHUNKS),
    "Arrow table": functools.partial(arrow_data, columns=COLUMNS),
    "masked array": masked,
    "xarray": of_xarray,
    "PyTorch": of_torch,
    "PyTorch float32": functools.partial(of_torch, dtype="f4"),
    "PyTorch float32, with gradient": functools.partial(of_torch, dtype="f4", route="gradient"),
    "PyTorch float32, device route": functools.partial(of_torch, dtype="f4", route="device"),
    "JAX": of_jax,
    "JAX float32": functools.partial(of_jax, dtype="f4"),
    "JAX float32, jit": functools.partial(of_jax, dtype="f4", route="jit"),
    "JAX float32, device route": functools.partial(of_jax, dtype="f4", route="device"),
}


def calls(name: str, case: Case) -> dict[str, Callable[[], Any]] | None:
    """Ours, ours on NumPy arrays, and the library's own. None if the function cannot take it."""
    function, options = FUNCTIONS[name], {"axis": 0}
    if case.where is not None and name in ("scan", "scan_associative"):
        return None
    if not case.has_twin and name not in case.own:
        return None
    if name == "scan_associative" and type(case.x).__module__.startswith(("torch", "jax")):
        function = functools.partial(nd4jops.scan_associative, operator.add)
    skip = {"nan": "skip"} if case.has_nulls and name in TAKES_NAN else {}
    where = {} if case.where is None else {"where": case.where}
    named = {} if case.backend is None else {"backend": case.backend}
    ours = functools.partial(function, **options, **skip, **named)
    found = {"ours": functools.partial(case.through(ours) if case.through else ours, case.x)}
    if case.has_twin:
        found["plain"] = functools.partial(function, case.plain, **options, **skip, **where)
    if name in case.own:
        found["own"] = functools.partial(case.own[name], case.x)
    if type(case.x).__module__.startswith("jax"):
        from jax import block_until_ready

        found |= {k: lambda f=f: block_until_ready(f()) for k, f in found.items() if k != "plain"}
    return found


def check(label: str, found: dict[str, Callable[[], Any]]) -> None:
    """Libraries differ in what they show at a gap, and in whether `cummax` has indices."""
    right = found.get("plain", found["ours"])()
    for side, call in found.items():
        answer = call()
        parts = answer if isinstance(answer, tuple) else [answer]
        for part, wanted in zip(
            parts, right if isinstance(right, tuple) else [right], strict=False
        ):
            got = np.asarray(part.filled(-1) if np.ma.isMA(part) else part, float).squeeze()
            is_gap = (
                np.ma.getmaskarray(part) if np.ma.isMA(part) else (got != got) & (side == "own")
            )
            # The libraries accumulate float32 in float32.
            tolerance = 1e-2 if (wanted := np.asarray(wanted)).dtype == np.float32 else 1e-8
            if not (np.isclose(got, wanted, tolerance, equal_nan=True) | is_gap).all():
                raise SystemExit(f"{label}: the answer of {side} differs")


def best_times(found: dict[str, Callable[[], Any]], batch: int) -> dict[str, float]:
    """They take turns, which spreads a shared machine's slow spells over them all."""
    best = dict.fromkeys(found, np.inf)
    for turn in range(3):
        for side, call in found.items():
            for _ in range(1 if side == "own" else 3):
                if turn > 1 and best[side] > 0.05:  # The first may have compiled.
                    continue
                start = time.perf_counter()
                for _ in range(batch):
                    call()
                best[side] = min(best[side], (time.perf_counter() - start) / batch)
    return best


def least_gain(kind: str, name: str) -> float:
    gains = GREATER_GAINS.items()
    return next(
        (n for (start, of), n in gains if kind.startswith(start) and of == name), LEAST_GAIN
    )


def cell(kind: str, name: str, case: Case, found: dict[str, Callable[[], Any]]) -> str:
    label, is_small = f"{name} of {kind}, {case.plain.size:,} elements", case.plain.size == SMALL
    if is_small and case.has_twin:
        times = best_times(found | {"unit": functools.partial(np.argmax, values(SMALL))}, 40)
        extra = (times["ours"] - times["plain"]) / times["unit"]
        most = MOST_EXTRA + EXTRA_FOR_A_PIECE * (case.pieces - 1)
        return at_most(label, extra, most, is_brief=True)
    times, parts = best_times(found, 40 if is_small else 1), []
    if case.has_twin:
        parts.append(at_most(label, times["ours"] / times["plain"], MOST_COST, is_brief=True))
    if "own" in times:
        gain = times["own"] / times["ours"]
        floor = 0 if is_small or case.backend == "device" else least_gain(kind, name)
        parts.append(at_least(label, gain, floor, is_brief=True))
        if kind in CHARTED_KINDS and name in CHARTED_FUNCTIONS and not is_small:
            timing.chart(Panel.INPUTS, f"{name}, {kind}", gain)
    return " / ".join(parts)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("-k", "--kind", default="", help="only the kinds that match it")
    parser.add_argument("-f", "--function", default="", help="only the functions that match it")
    parser.add_argument("--size", type=int, choices=[SMALL, LARGE], help="only this size")
    parser.add_argument("--only", choices=["check", "time"], help="leave out the other")
    options = parser.parse_args()
    names = [name for name in FUNCTIONS if re.search(options.function, name)]
    titles = {
        LARGE: "2**22 elements: time against NumPy arrays / speed-up over its own method",
        SMALL: "1,000 elements: time beyond that on NumPy arrays, in calls of np.argmax",
    }
    print(machine())
    for size in [options.size] if options.size else titles:
        rows = []
        for kind in filter(re.compile(options.kind).search, KINDS):
            case, cells = KINDS[kind](size), []
            for name in names:
                if (found := calls(name, case)) and options.only != "time":
                    check(f"{name} of {kind}", found)
                cells.append(
                    cell(kind, name, case, found) if found and options.only != "check" else ""
                )
            rows.append([kind, *cells])
        print(f"\n{titles[size]}. Bold misses its target.\n\n{markdown(['Input', *names], rows)}")


if __name__ == "__main__":
    timing.run(main)
