"""What `nd4jops check` prints."""

import os
from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from nd4jops._cli import arrays

if TYPE_CHECKING:
    from nd4jops._check.builtins.survey import Row
    from nd4jops._check.trial.report import KnownFault, Mismatch, Report


_IN_TEXT = ("headline", "described", "remarks", "details")


def text(reports: "Sequence[Report]") -> str:
    """Sets of arguments tend to earn the same notes, so only the first with any shows them."""
    noted = next((report for report in reports if report.notes), None)
    return "\n\n".join(str(one if one is noted else replace(one, notes=[])) for one in reports)


def table(rows: "Sequence[Row]", seed: int, data: str | None) -> str:
    """The known faults, then the tables and the verdict, which stay on the screen."""
    from nd4jops._check.builtins.survey import TIMED_SIZE

    reports = [row.report for row in rows]
    sides = _sides(reports)
    times = [
        [report.name, *(f"{1000 * seconds[s]:.2f}" if s in seconds else "-" for s in sides)]
        for report, seconds in rows
    ]
    timed = data or f"{TIMED_SIZE:,} float32 elements"
    return "\n\n".join(
        [
            *map(_fault, _sightings(reports).values()),
            *(str(mismatch) for report in reports for mismatch in report.unexplained),
            _agreement(reports),
            f"Milliseconds for {timed}. ND4J's include the copy to its own process:\n"
            + _aligned([["", *sides], *times], ">"),
            _verdict(reports, seed),
        ]
    )


def summary(reports: "Sequence[Report]", seed: int) -> str:
    """One screen, unless there is a mismatch to show."""
    from nd4jops._nd4j.faults import FAULTS

    seen = _sightings(reports)
    faults = [[fault.name, fault.summary] for fault in FAULTS if fault.name in seen]
    parts = [str(mismatch) for report in reports for mismatch in report.unexplained]
    parts.append(_agreement(reports))
    if faults:
        parts.append(
            f"Known faults of ND4J, which nd4jops does not share:\n{_aligned(faults, '<')}"
        )
    more = "For every type, with an example of each fault and a way round it: nd4jops check OP"
    return "\n\n".join([*parts, f"{_verdict(reports, seed)}\n{more}"])


def _sides(reports: "Sequence[Report]") -> list[str]:
    from nd4jops._check.trial.loop import LOOP

    return list(dict.fromkeys(side for one in reports for side in one.tallies if side != LOOP))


def _sightings(reports: "Sequence[Report]") -> "dict[str, list[KnownFault]]":
    faults: dict[str, list[KnownFault]] = {}
    for fault in (fault for report in reports for fault in report.known_faults):
        faults.setdefault(fault.name, []).append(fault)
    return faults


def _agreement(reports: "Sequence[Report]") -> str:
    sides = _sides(reports)
    rows = [[one.name, *(str(one.tallies.get(side, "-")) for side in sides)] for one in reports]
    heading = "Inputs on which each side agrees with the plain loop, or shows a known fault:"
    return f"{heading}\n{_aligned([['', *sides], *rows], '<')}"


def _verdict(reports: "Sequence[Report]", seed: int) -> str:
    count = sum(len(report.unexplained) for report in reports)
    verdict = f"UNEXPLAINED mismatches: {count}." if count else "Nothing unexplained."
    if not count and not all(reports):
        verdict = "MISMATCH: a known fault changes ND4J's answer on your data."
    return f"{verdict} Known faults of ND4J: {len(_sightings(reports))}. Seed: {seed}."


def _fault(sightings: "Sequence[KnownFault]") -> str:
    """The smallest example, and where else the fault showed."""
    smallest = min(sightings, key=lambda one: 0 if one.x is None else one.x.size)
    if len(sightings) == 1:
        return str(smallest)
    ops = ", ".join(dict.fromkeys(one.op for one in sightings))
    versions = ", ".join(dict.fromkeys(one.version for one in sightings))
    return f"{smallest}\n  Seen in {ops}; on {versions}."


def _aligned(rows: list[list[str]], alignment: str) -> str:
    first, *widths = (max(map(len, column)) for column in zip(*rows, strict=True))
    lines = (
        [f"{name:<{first}}", *(f"{c:{alignment}{w}}" for c, w in zip(cells, widths, strict=True))]
        for name, *cells in rows
    )
    return "\n".join(f"  {'  '.join(cells)}".rstrip() for cells in lines)


def as_json(reports: "Sequence[Report]", rows: "Sequence[Row]", seed: int) -> dict[str, Any]:
    times = {report.name: seconds for report, seconds in rows}
    checks = [
        {
            "op": report.name,
            "ok": report.ok,
            "sides": {
                side: vars(tally) | {"seconds": times.get(report.name, {}).get(side)}
                for side, tally in report.tallies.items()
            },
            "mismatches": [_finding(one) for one in report.mismatches],
            "known_faults": [_finding(one) for one in report.known_faults],
            "notes": report.notes,
        }
        for report in reports
    ]
    return {"ok": all(report.ok for report in reports), "seed": seed, "checks": checks}


def _finding(finding: "Mismatch") -> dict[str, Any]:
    import numpy as np

    public = {name: _plain(one) for name, one in vars(finding).items() if name not in _IN_TEXT}
    arguments = finding.x if isinstance(finding.x, tuple) else [finding.x]
    dtype = next((one.dtype.name for one in arguments if isinstance(one, np.ndarray)), None)
    return {**public, **_plain(finding.details), "dtype": dtype, "text": str(finding)}


def _plain(value: Any) -> Any:
    import numpy as np

    from nd4jops._check.trial.report import Failure
    from nd4jops._functions.result import IndexResult

    if isinstance(value, IndexResult):
        value = value._asdict()
    if isinstance(value, dict):
        return {str(name): _plain(one) for name, one in value.items()}
    if isinstance(value, tuple | list):
        return [_plain(one) for one in value]
    if isinstance(value, os.PathLike):
        return os.fsdecode(value)
    if isinstance(value, Failure):
        return {"error": value.message}
    if isinstance(value, np.ndarray) and value.dtype.kind in "SUTMm":
        return value.astype(str).tolist()
    if isinstance(value, np.ndarray | np.generic | float | complex):
        return arrays.to_json(np.asarray(value))
    return value if isinstance(value, int | str | None) else repr(value)
