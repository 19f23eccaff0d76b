"""What crossing into the JVM costs: `python -m benchmarks.jvm [--calls N] [--only pipelines]`.

Every row checks its answer before it is timed.
"""

import argparse
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import jpype
import numpy as np
import psutil

import nd4jops
from benchmarks import timing
from benchmarks.timing import (
    at_most,
    best_time,
    duration,
    elapsed,
    machine,
    markdown,
    median_in_turns,
)
from nd4jops import jvm
from nd4jops._java import runtime
from nd4jops._jvm import compiler, jars
from nd4jops._nd4j.versions import FOR_JAVA_OPS, MODERN

Row = tuple[str, str]

SIZE = 2**24
NAMES = {"jpype": "JPype", "py4j": "Py4J"}
TEAM = Path(__file__).parents[1] / "examples" / "team"
OPS = Path(__file__).parents[1] / "java" / "examples"
# The same ops as the back end runs, timed with no Python in between.
STOPWATCH = """
import org.nd4j.linalg.api.ndarray.INDArray;
import org.nd4j.linalg.api.ops.impl.indexaccum.custom.ArgMax;
import org.nd4j.linalg.api.ops.impl.transforms.custom.CumSum;
import org.nd4j.linalg.factory.Nd4j;

public class Stopwatch {
    public static double seconds(String name, INDArray x) {
        long start = System.nanoTime();
        int[] all = {};
        var op = name.equals("argmax") ? new ArgMax(x, false, all) : new CumSum(x, false, false);
        Nd4j.exec(op)[0].close();
        return (System.nanoTime() - start) / 1e9;
    }
}
"""


def typical_time(call: Callable[[], Any], runs: int) -> float:
    return median_in_turns([call], runs)[0]


def row(case: str, measured: float, ceiling: float, unit: str) -> Row:
    return case, at_most(case, measured, ceiling, unit)


def against(case: str, ours: float, theirs: float, ceiling: float, peer: str) -> Row:
    return case, f"{duration(ours)}; {at_most(case, ours / theirs, ceiling, f' of {peer}')}"


def handover(local: jvm.Connection, child: jvm.Connection, x: np.ndarray) -> Iterator[Row]:
    for part in (x[:100], x):
        array = local.to_java(part)
        assert np.shares_memory(local.to_numpy(array), part)
        for name, call, argument in (
            ("to_java", local.to_java, part),
            ("to_numpy", local.to_numpy, array),
        ):
            seconds = typical_time(partial(call, argument), 3000)
            label = f"`{name}` by JPype, {part.size:,} elements"
            yield row(label, seconds * 1e6, 100, " µs")
    array, copy = child.to_java(x), typical_time(x.copy, 5)
    assert np.array_equal(child.to_numpy(array), x)
    assert child.exec_op("size", x)[0] == x.size
    # An op's input goes into memory that is reused, but to_java needs new pages, which cost more.
    for name, call in (
        ("An op's input", lambda: child.exec_op("size", x)),
        ("`to_java`", lambda: child.to_java(x)),
        ("`to_numpy`", lambda: child.to_numpy(array)),
    ):
        label = f"{name} by Py4J, {x.nbytes >> 20} MiB"
        yield against(label, typical_time(call, 5), copy, 3, "`x.copy()`")


def pipelines(nd4j: jvm.Connection, calls: int) -> Iterator[Row]:
    """Against the same calls through raw JPype, on the example's network."""
    x = np.random.default_rng(0).random((10_000, 20), np.float32)
    with tempfile.TemporaryDirectory() as folder:
        path = f"{folder}/network.zip"
        nd4j.function(TEAM / "Trainer.java", "train")(path, x[:3], np.eye(3))
        model = nd4j.load_model(path)
        model(x)
        serializer = nd4j.java_class("org.deeplearning4j.util.ModelSerializer")
        normalizer = serializer.restoreNormalizerFromFile(nd4j.java_class("java.io.File")(path))
    network, create = model.java, nd4j.Nd4j.create

    def raw(rows: np.ndarray) -> np.ndarray:
        features = create(jpype.JFloat[:](rows.ravel()), jpype.JLong[:](rows.shape), "c")
        normalizer.transform(features)
        output = network.output(features).dup("c")
        return np.array(output.data().asFloat()).reshape(len(rows), -1)

    for rows, runs, most in ((x[:1], 3000, 1.5), (x, 100, 1.1)):
        assert np.allclose(model(rows), raw(rows))
        ours, theirs = median_in_turns([partial(model, rows), partial(raw, rows)], runs)
        yield against(f"`model(x)`, {len(rows):,} x 20", ours, theirs, most, "raw JPype")

    prepare = nd4j.function(TEAM / "Features.java", "prepare")
    count = nd4j.function("java.util.Objects", "nonNull")
    seconds = typical_time(partial(count, x[0]), 5000)
    yield row("A `function` that does nothing, on one row", seconds * 1e6, 150, " µs")
    large = np.ones(SIZE, np.float32)
    measured = duration(typical_time(partial(count, large), 10))
    yield f"The same on {large.nbytes >> 20} MiB", measured

    start = time.perf_counter()
    assert nd4jops.crosscheck(np.log1p, like=x[:150], against=prepare).ok
    yield row("`crosscheck` of a small function", time.perf_counter() - start, 10, " s")

    sizes = []
    for _ in range(2):
        for _ in range(calls):
            model(prepare(x[:1000]))
        sizes.append(psutil.Process().memory_info().rss)
    growth = (sizes[1] - sizes[0]) / 1e6
    label = f"{calls:,} more calls of a `function` and a model, on 1,000 rows"
    yield row(label, growth, 50, " MB more")


def large_ops(nd4j: jvm.Connection, x: np.ndarray) -> Iterator[Row]:
    class_path = jars.fetch(MODERN)
    jar = compiler.compile_jar({Path("Stopwatch.java"): STOPWATCH}, class_path)
    nd4j._link.session().call("addJars", [str(jar)])
    stopwatch, array = nd4j.java_class("Stopwatch"), nd4j.to_java(x)
    assert nd4jops.argmax(x, backend=nd4j) == x.argmax()
    assert np.allclose(nd4jops.cumsum(x[:1000], backend=nd4j), x[:1000].cumsum())
    # By Py4J a NumPy array is copied, so there the op is given one that is in Java already.
    calls = {
        "jpype": {
            "argmax": lambda: nd4jops.argmax(x, backend=nd4j),
            "cumsum": lambda: nd4jops.cumsum(x, backend=nd4j),
        },
        "py4j": {"argmax": lambda: nd4j.exec_op("argmax", array)},
    }
    for name, call in calls[nd4j.transport].items():
        pairs = [(elapsed(call), stopwatch.seconds(name, array)) for _ in range(25)]
        ours, inside = np.min(pairs, axis=0)
        label = f"{name} of {x.size:,} by " + (
            "JPype" if nd4j.transport == "jpype" else "Py4J, on a Java array"
        )
        yield against(label, ours, inside, 1.1, "the call inside Java")


def small_calls(connections: list[jvm.Connection], x: np.ndarray) -> Iterator[Row]:
    for nd4j in connections:
        assert nd4jops.argmax(x, backend=nd4j) == x.argmax()
        seconds = typical_time(partial(nd4jops.argmax, x, backend=nd4j), 2000)
        yield f"argmax of {x.size} by {NAMES[nd4j.transport]}", duration(seconds)


def runner(nd4j: jvm.Connection, x: np.ndarray) -> Iterator[Row]:
    y = x[::-1].copy()
    last_max, gap = (nd4j.load_op(OPS / f"{name}.java") for name in ("LastMax", "LargestGap"))
    ordered = np.sort(x)
    for label, op, inputs, expected in (
        ("`LastMax`", last_max, [x], np.flatnonzero(x == x.max())[-1]),
        ("`LastMax`, sorted input", last_max, [ordered], x.size - 1),
        ("`LargestGap`", gap, [x, y], np.abs(np.float64(x) - y).argmax()),
    ):
        assert nd4jops.index_reduce(op, *inputs).index == expected
        each = best_time(partial(nd4jops.index_reduce, op, *inputs), 2) / x.size * 1e9
        yield row(f"Java runner, {label}, copy included", each, 10, " ns an element")


def warm_starts() -> Iterator[Row]:
    for version, transport in [
        (MODERN, "jpype"),
        *((v, "py4j") for v in (MODERN, *FOR_JAVA_OPS)),
    ]:
        script = (
            f"import nd4jops; nd4j = nd4jops.jvm.connect({version!r}, {transport!r}); "
            "assert nd4jops.argmax([1.0, 2.0], backend=nd4j) == 1"
        )
        seconds = best_time(partial(subprocess.check_call, [sys.executable, "-c", script]), 9, 2)
        label = f"A new process to its first answer, {version} by {NAMES[transport]}"
        yield row(label, seconds, 3, " s")


def growth(nd4j: jvm.Connection, calls: int) -> Row:
    def resident() -> int:
        processes = [psutil.Process(), *psutil.Process().children()]
        return sum(process.memory_info().rss for process in processes)

    x = np.ones(2_000_000)
    nd4j.exec_op("add", x, x)
    before = peak = resident()
    for call in range(calls):
        assert nd4j.exec_op("add", x, x)[0][call % x.size] == 2
        peak = max(peak, resident()) if call % 17 == 0 else peak
    grown = (peak - before) / 1e6
    label = f"{calls:,} calls with 16 MB results by {NAMES[nd4j.transport]}"
    return row(label, grown, 200, " MB more at the peak")


def arrays_and_ops(calls: int) -> list[Row]:
    x = np.random.default_rng(0).random(SIZE, np.float32)
    rows = list(warm_starts())
    with jvm.connect() as local, jvm.connect(transport="py4j") as child:
        rows += [growth(local, calls), growth(child, calls)]
        rows += [*large_ops(local, x), *large_ops(child, x), *small_calls([local, child], x[:100])]
        rows += [*runner(local, x), *handover(local, child, x)]
    return rows


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--calls", type=int, default=2000, help="for the memory rows")
    parser.add_argument("--only", choices=["pipelines"], help="the rows of models and functions")
    arguments = parser.parse_args()
    rows = [] if arguments.only else arrays_and_ops(arguments.calls)
    with jvm.connect() as local:
        rows += pipelines(local, arguments.calls)
    print(markdown(["Case", "Measured"], rows))
    print(f"\n{machine()}, Java {runtime.find_java().version}")


if __name__ == "__main__":
    timing.run(main)
