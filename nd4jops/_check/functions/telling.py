"""How a difference between two functions is told: where it lies, and a test that shows it."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from nd4jops._check.functions.answers import Part, Path, gaps, magnitudes, parts
from nd4jops._check.functions.arguments import Call
from nd4jops._check.functions.pair import Pair
from nd4jops._check.functions.spread import beside, default_rtol, narrowest
from nd4jops._check.functions.tolerance import Doubt
from nd4jops._check.trial.cases import brief, literal
from nd4jops._check.trial.loop import crashed
from nd4jops._check.trial.report import Failure, Mismatch, pytest_function
from nd4jops._dtypes import Array

_MOST_NUMBERED = 20


def mismatch(
    pair: Pair, call: Call, both: tuple[Any, Any], part: Part | None, doubt: Doubt | None, test: str
) -> Mismatch:
    """`both` are our answer and theirs, and `part` is the first place in which they differ."""
    ours, theirs = pair.names
    answers = {theirs: both[1], ours: both[0]}
    side, headline, output = ours, f"{ours} differs from {theirs}", None
    remarks: list[str] = []
    details: dict[str, Any] = {}
    if failed := [name for name, answer in answers.items() if isinstance(answer, Failure)]:
        side = max(failed, key=lambda name: crashed(answers[name]))
        headline = f"{side} {'crashed' if crashed(answers[side]) else 'raised'}"
        if len(failed) == 1:
            headline += f" where {theirs if side == ours else ours} answers"
    elif part is None:
        remarks.append("On a second run they did not differ: a side is random, or has a state.")
    else:
        if doubt is None:
            remarks = [f"{ours} gives {part.forms[0]}, and {theirs} gives {part.forms[1]}."]
        else:
            remarks, details = _worst_element(part, doubt)
            remarks += _narrower(part, doubt, ours)
            remarks += _hints(pair, call, doubt) if pair.theirs.is_live else []
        if part.path:
            output = part.path if len(part.path) > 1 else part.path[0]
            headline += f", first at {_spelled(part.path)}"
            found = parts(*both)
            errors = {one.path: one.gaps.max(initial=0) if one.fits else None for one in found}
            remarks += table(errors, pair, part.path)
            details["errors"] = {_spelled(path): error for path, error in errors.items()}
        elif pair.layers is not None:
            names = ", ".join(pair.layers.names)
            remarks.append(f"To find the layer, return a dict with any of the keys {names}.")
    if call.number is not None:
        details["case"] = call.number
    return Mismatch(
        op=ours,
        side=side,
        x=call.arguments[0] if len(call.arguments) == 1 else tuple(call.arguments),
        y=None,
        axis=None,
        answers=answers,
        test=test,
        output=output,
        headline=f"Unexplained{f' in case {call.number}' * bool(call.number)}: {headline}",
        described=call.describe(),
        remarks=tuple(remarks),
        details=details,
    )


def _worst_element(part: Part, doubt: Doubt) -> tuple[list[str], dict[str, Any]]:
    is_beyond = part.gaps > doubt.allowed
    worst = np.where(is_beyond, part.gaps, -1).argmax()
    index = tuple(map(int, np.unravel_index(worst, is_beyond.shape)))
    gap, allowed = float(part.gaps[index]), float(doubt.allowed[index])
    place = f"{is_beyond.sum()} of {is_beyond.size} elements differ, most at {list(index)}: "
    values = f"{brief(part.ours[index])} against {brief(part.theirs[index])}"
    remarks = [f"{place if index else 'They give '}{values}."]
    if np.isfinite(gap):
        remarks.append(f"That is {gap:.3g} apart, where {allowed:.2g} is allowed.")
    return remarks, {"index": index, "error": gap, "tolerance": allowed}


def _narrower(part: Part, doubt: Doubt, ours: str) -> list[str]:
    """If the difference is within what our own type of float would have been allowed."""
    if doubt.precision is None or (own := narrowest([part.ours.dtype])).eps <= doubt.precision.eps:
        return []
    rtol = default_rtol(own)
    if not (part.gaps <= doubt.allowed + rtol * magnitudes(part.theirs).max()).all():
        return []
    return [
        f"{ours} gives {own.dtype}, and is held to {doubt.precision.dtype}. If it may lose those "
        f"digits, pass rtol={rtol:.0e}."
    ]


def _hints(pair: Pair, call: Call, doubt: Doubt) -> list[str]:
    """They call both sides again."""
    part, size = doubt.part, default_rtol(doubt.precision or np.finfo(np.float32))

    def again(by: float) -> Part | None:
        values = [beside(x, by) if x.dtype.kind == "f" and by else x for x in call.values]
        both = pair.both(replace(call, values=tuple(values)))
        found = [] if any(isinstance(one, Failure) for one in both) else parts(*both)
        return next(
            (one for one in found if (one.path, one.forms) == (part.path, part.forms)), None
        )

    def is_allowed(first: Array, second: Array) -> bool:
        return bool((gaps(first, second) <= doubt.allowed).all())

    same = again(0)
    if not (same and is_allowed(same.ours, part.ours) and is_allowed(same.theirs, part.theirs)):
        return ["A side gives another answer each time. Is it random, as dropout is?"]
    if all(one and is_allowed(one.ours, one.theirs) for one in map(again, (size, -size))):
        return ["They agree just beside this input: look at > and >=, or at rounding."]
    return []


def table(errors: dict[Path, Any], pair: Pair, first: Path | None = None) -> list[str]:
    width = max(len(_spelled(path)) for path in errors)
    lines = [f"Largest error of each {'layer' if pair.layers else 'result'}:"]
    for path, error in errors.items():
        size = "another shape" if error is None else f"{error:.3g}"
        mark = "  <- the first that differs" * (path == first)
        lines.append(f"  {_spelled(path):<{width}}  {size}{mark}")
    return lines


def count(differing: Sequence[int], total: int, shown: int) -> str:
    numbers = ", ".join(map(str, differing[:_MOST_NUMBERED]))
    more = " and more" * (len(differing) > _MOST_NUMBERED)
    first = f" The first {shown} are shown." * (len(differing) > shown)
    return f"Cases that differ: {len(differing)} of {total} ({numbers}{more}).{first}"


def test(pair: Pair, call: Call, tolerances: dict[str, float], recording: str | None) -> str:
    """With a recording it replays all of that, which need not hold a shrunk input."""
    lines = ["from nd4jops.testing import assert_matches_jvm", *pair.ours.setup()]
    if recording is None:
        lines += [*pair.theirs.setup(), *call.source()]
        given = f"{'x' if call.number is None else 'cases=[x]'}, against=against"
    else:
        given = f"against={literal(recording)}"
    options = "".join(f", {name}={literal(one)}" for name, one in tolerances.items())
    return pytest_function(pair.ours.name, [*lines, f"assert_matches_jvm(op, {given}{options})"])


def _spelled(path: Path) -> str:
    return "".join(f".{key}" if isinstance(key, str) else f"[{key}]" for key in path).lstrip(".")
