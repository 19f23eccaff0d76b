"""Surveys one op at a time, and keeps the outcomes in files so that no call is made twice."""

import collections
import hashlib
import json
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from nd4jops._jvm.by_name.op_hazards import TRAITS
from tests.jvm.survey import calls
from tests.jvm.survey.calls import Call
from tests.jvm.survey.trials import ANSWER, CRASH, HANG, UNSTEADY, WRITE, Trials

Results = list[tuple[Call, str]]

#: Past these an op is guarded already, and further calls only cost time.
_MOST_HANGS, _MOST_CRASHES_ON_EMPTY, _MOST_CRASHES_WITH_NO_ANSWER = 2, 2, 5


def complete(trials: Trials, folder: Path, seconds: float) -> int:
    """Make the calls that have no outcome yet, until time is up. Returns how many ops are left."""
    deadline, plan = time.monotonic() + seconds, _plan()
    ops = [op | {"outcomes": {}} | _stored(folder, op) for op in trials.ops()]
    unfinished = [op for op in ops if op.get("plan") != plan]
    while unfinished and time.monotonic() < deadline:
        op = unfinished.pop(0)
        _results(op, lambda batch, op=op: _try_new(trials, op, batch))
        _path(folder, op).write_text(json.dumps(op | {"plan": plan}))
    return len(unfinished)


def read(folder: Path, name: str | None = None) -> Iterator[tuple[list[str], Results]]:
    """The names of each op, or of one, with its calls and their outcomes."""
    for path in sorted(folder.glob("*.json")):
        op = json.loads(path.read_text())
        if name is None or name in op["names"]:
            yield op["names"], _results(op, lambda batch: None)


def _plan() -> str:
    """Changes whenever the calls to make may have changed."""
    files = [Path(calls.__file__), calls.GOOD_CALLS]
    return hashlib.sha256(b"".join(file.read_bytes() for file in files)).hexdigest()


def _path(folder: Path, op: dict[str, Any]) -> Path:
    return folder / f"{op['names'][0]}.json"


def _stored(folder: Path, op: dict[str, Any]) -> dict[str, Any]:
    path = _path(folder, op)
    return json.loads(path.read_text()) if path.exists() else {}


def _try_new(trials: Trials, op: dict[str, Any], batch: list[Call]) -> None:
    known = op["outcomes"]
    new = {call.key: call for call in batch if call.key not in known}
    ordered = sorted(new.values(), key=_has_empty_input)
    outcomes = trials.outcomes(op["names"][0], ordered)
    crashes_on_empty = sum(known.get(c.key) == CRASH for c in batch if _has_empty_input(c))
    for call in ordered:
        seen = collections.Counter(known.values())
        if (
            seen[HANG] >= _MOST_HANGS
            or (seen[CRASH] >= _MOST_CRASHES_WITH_NO_ANSWER and not seen[ANSWER])
            or (crashes_on_empty >= _MOST_CRASHES_ON_EMPTY and _has_empty_input(call))
        ):
            return
        known[call.key] = next(outcomes)
        crashes_on_empty += known[call.key] == CRASH and _has_empty_input(call)


def _has_empty_input(call: Call) -> bool:
    return TRAITS["empty"](call.inputs)


def _results(op: dict[str, Any], run: Callable[[list[Call]], None]) -> Results:
    """Find good calls first, and then spoil them."""

    def results_of(batch: list[Call]) -> Results:
        run(batch)
        return [(call, op["outcomes"][call.key]) for call in batch if call.key in op["outcomes"]]

    listed = results_of(calls.listed(op["names"]))
    guessed = results_of(list(calls.guesses(*op["counts"])))
    # The first and last guesses are the least alike.
    seeds = _good(listed) or _good(guessed)[:1] + _good(guessed)[1:][-1:]
    bad = [call for seed in seeds for call in (*calls.retyped(seed), *calls.spoiled(seed))]
    bad += calls.at_random(op["names"][0], op["counts"], seeds)
    return list(
        {call.key: (call, one) for call, one in listed + guessed + results_of(bad)}.values()
    )


def _good(results: Results) -> list[Call]:
    return [call for call, outcome in results if outcome in (ANSWER, UNSTEADY, WRITE)]
