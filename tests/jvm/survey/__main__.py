"""Run every op of ND4J with good and bad arguments, and write the table of those to guard.

It needs Linux with glibc 2.34 or later. The exit status is 3 if time ran out; run it again then.
"""

import argparse
import collections
import math
import os
import sys
from pathlib import Path

from nd4jops._jvm.by_name import op_hazards
from nd4jops._storage import cache_directory
from tests.jvm.survey import findings, records, trials

_UNFINISHED = 3


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m tests.jvm.survey", description=__doc__)
    parser.add_argument(
        "--records",
        type=Path,
        default=cache_directory() / "survey",
        help="where outcomes are kept between runs; name a new folder to start afresh",
    )
    parser.add_argument("--seconds", type=float, default=math.inf, help="stop after about so long")
    parser.add_argument(
        "--show", metavar="OP", help="list an op's recorded faults, and run nothing"
    )
    options = parser.parse_args()
    if options.show:
        _show(options.records, options.show)
        return 0
    if not trials.environment().items() <= os.environ.items():
        os.execve(sys.executable, sys.orig_argv, os.environ | trials.environment())
    options.records.mkdir(parents=True, exist_ok=True)
    runner = trials.Trials(op_hazards.SURVEYED_VERSION)
    if left := records.complete(runner, options.records, options.seconds):
        print(f"{left} ops are left.")
        return _UNFINISHED
    _write_table(options.records)
    return 0


def _show(folder: Path, name: str) -> None:
    for names, results in records.read(folder, name):
        op = findings.hazards(names, results)
        print(op.to_row())
        for call, outcome in results:
            if outcome not in (trials.ANSWER, trials.ERROR):
                print(outcome + ", refused" * findings.is_refused(op, call), call, sep="\t")


def _write_table(folder: Path) -> None:
    table = []
    calls: collections.Counter[str] = collections.Counter()
    ops: collections.Counter[str] = collections.Counter()
    for names, results in records.read(folder):
        table.append(findings.hazards(names, results))
        outcomes = [outcome for _, outcome in results]
        calls.update(outcomes)
        ops.update(set(outcomes))
    rows = "".join(f"{op.to_row()}\n" for op in table)
    op_hazards.TABLE.write_text(findings.HEADING + rows, "utf-8")
    print(f"{len(table)} ops, {sum(len(op.names) for op in table)} names, {calls.total()} calls")
    for outcome, count in calls.most_common():
        print(f"{outcome}: {count} calls of {ops[outcome]} ops")
    always = sum(op_hazards.ALWAYS in op.unsafe_when for op in table)
    never = sum(not op.unsafe_when for op in table)
    print(f"fenced: {sum(bool(op.strays_when) for op in table)} ops")
    print(f"isolated: {always} ops always, {len(table) - always - never} at times, {never} never")


sys.exit(main())
