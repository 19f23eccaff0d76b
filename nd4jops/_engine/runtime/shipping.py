"""Compile the kernels that a wheel carries: python -m nd4jops._engine.runtime.shipping ARCHIVE

They cover the index reductions, `cumsum` and `cummax`, on the common types; and for floats,
the extrema and `cumsum` by group.
"""

import itertools
import os
import sys
import zipfile
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor

from nd4jops._engine.runtime import archive, reuse
from nd4jops._engine.runtime.bridge import RECORD_OFFSET
from nd4jops._engine.runtime.kernels import Recipe, name_of
from nd4jops._engine.runtime.target import levels
from nd4jops._engine.runtime.threads import thread_count
from nd4jops._engine.scan.families import step_kernels
from nd4jops._ops.builtins import SUM
from nd4jops._ops.records import Step
from nd4jops._storage import atomic_write

_TYPES = "f4", "f8", "i8", "i4", "b1"
_DRIVERS = [
    "runtime.board.lead",
    "runtime.board.assist",
    "runtime.signals.turn",
    "search.driver.task",
    "scan.driver.task",
    "scan.staging.along",
    "scan.staging.across",
    *reuse.KERNELS,
]
# Each compiler takes a few hundred megabytes.
_MOST_PROCESSES = 8


def _searches(element: str, *rankings: str, masked: int = 0) -> list[Recipe]:
    ways = itertools.product(("along", "across", "short"), rankings, (0, 1))
    return [(f"search.kernels.{way}", element, *variant, masked) for way, *variant in ways]


def _sums(element: str) -> list[Recipe]:
    kind = "f" if element[0] == "f" else "i"
    step = next(step for step in SUM.steps if step.kind == kind)
    results = sorted({element, f"{kind}8"} - {"b1"})
    variants: list[tuple[Step, tuple[str, ...]]] = [(step, (element, result)) for result in results]
    if kind == "f" and SUM.with_resets:
        variants += [(SUM.with_resets, (element, "b1", result)) for result in results]
        variants += [(SUM.with_resets, ("f8",) * 3)] * (element == "f8")  # On planes.
    recipes = [
        step_kernels(step, False, False).recipe(across, elements)
        for step, elements in variants
        for across in (False, True)
    ]
    loaders = [("vectors.movers.loader", element, plane) for plane in sorted({kind, "f"})]
    return [*recipes, *loaders, ("vectors.movers.storer", element, kind)]


def _selections() -> list[Recipe]:
    typed = itertools.product(("peaks", "collect"), ("f4", "f8"), (0, 1), (0, 1))
    steps = [(f"search.selection.{step}",) for step in ("select", "take_best", "write", "deal")]
    found = [(f"search.candidates.{way}", name, "value", *variant) for way, name, *variant in typed]
    return [("search.ordering.order",), *steps, *found]


def batches() -> list[list[Recipe]]:
    """The kernels of one batch share their helpers, and so compile faster together."""
    entries = [(f"runtime.launcher.{name}", RECORD_OFFSET) for name in ("launch", "describe")]
    fillers = [("vectors.filling.task", size) for size in (4, 8)]
    found = [[*entries, *zip(_DRIVERS), *fillers], _selections(), *map(_sums, _TYPES)]
    found.append(
        [("vectors.movers.loader", codes, "i") for codes in ("i1", "i2", "u1", "u2", "u4")]
    )
    for element in ("f4", "f8"):
        found[-1] += [("scan.flagged_winners.best_by_group", element, "value")]
        found[-1] += [("scan.serial.by_group", "add", "f", 1, 1, element, element)]
    for element in _TYPES:
        families = itertools.product(("winners", "flagged_winners"), ("along", "across"))
        winners = [(f"scan.{family}.{way}", element, "value", 0) for family, way in families]
        narrow = [(*recipe, 1) for recipe in winners[:2] if element in ("f4", "i4")]  # For JAX.
        rankings = ["value"] + ["magnitude"] * (element[0] == "i")
        found += [
            [*_searches(element, *rankings), *winners, *narrow],
            _searches(element, *rankings, masked=1),
        ]
    # A condition tests bits, so types of one size share its kernels. Few have over two ranges, and
    # masked kernels for those would add a tenth to the build.
    sizes = "i1", "i4", "i8"
    found += [_searches(bits, "match1", "match2", "match4") for bits in sizes]
    return found + [_searches(bits, "match2", masked=1) for bits in sizes]


def _compile(batch: list[Recipe]) -> dict[str, bytes]:
    from nd4jops._engine.runtime.compiler import build

    # Only the last stage of compiling is repeated for each level, so every kernel has them all.
    return {
        archive.folder(level) + name_of(recipe): build(recipe, level)
        for recipe in batch
        for level in levels()
    }


def main(path: str) -> None:
    # Numba then optimises for the lowest level, whatever this machine has.
    lowest, needs = next(iter(levels().items()))
    os.environ["NUMBA_CPU_NAME"] = lowest
    os.environ["NUMBA_CPU_FEATURES"] = ",".join(f"+{feature}" for feature in needs.split())
    processes = min(thread_count(None), _MOST_PROCESSES)
    with (
        (ProcessPoolExecutor if processes > 1 else ThreadPoolExecutor)(processes) as pool,
        atomic_write(path) as stream,
        zipfile.ZipFile(stream, "w") as zipped,
    ):
        for kernels in pool.map(_compile, batches()):
            for name, code in kernels.items():
                # A `ZipInfo` has a fixed date, so that builds can be reproduced.
                zipped.writestr(zipfile.ZipInfo(name), code)


if __name__ == "__main__":
    main(*sys.argv[1:])
