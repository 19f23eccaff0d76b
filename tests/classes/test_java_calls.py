"""The classes against calls recorded from ND4J's own."""

import math
import re
from pathlib import Path

import pytest

import nd4jops
from tests.recordings import UPDATE_CALLS, numbers

OLD = {(call["op"], call["method"]) for call in UPDATE_CALLS if call["version"] == "0.7.2"}
# 0.7.2 is the model, and 0.9.1 for what it lacks.
CALLS = [
    call
    for call in UPDATE_CALLS
    if call["op"] != "Conditions"
    and (call["version"] == "0.7.2" or (call["op"], call["method"]) not in OLD)
]


def arguments(call):
    decode = {"complex": lambda parts: complex(*parts), "pair": tuple, "int": int}
    kinds = call["signature"].split(",") if call["signature"] else []
    given = zip(kinds, numbers(call["args"]), strict=True)
    return [decode.get(kind, float)(value) for kind, value in given]


def flat(value):
    if isinstance(value, list | tuple):
        return [part for item in value for part in flat(item)]
    return [value.real, value.imag] if isinstance(value, complex) else [value]


def answer(call):
    searches = call["op"] in ("FirstIndex", "LastIndex")
    op = getattr(nd4jops, call["op"])(None, *[nd4jops.Conditions.lessThan(0)] * searches)
    return getattr(op, call["method"])(*arguments(call))


def agrees(call):
    ours = answer(call)
    if call["method"] == "name":
        return ours == call["result"]
    if call["method"] == "op" and call["signature"].startswith("complex"):
        ours = complex(ours)
    pairs = zip(flat(ours), flat(numbers(call["result"])), strict=True)
    return all(a == b or (a != a and b != b) for a, b in pairs)


def difference(call):
    """The row of the documented table that covers a call."""
    given = arguments(call)
    indices = [a[1] if type(a) is tuple else a for a in given if type(a) in (tuple, int)]
    if call["op"] in ("FirstIndex", "LastIndex") and indices:
        return "`update` and `combineSubResults` of `FirstIndex` and `LastIndex`"
    if -1 in indices:
        return "Calls with index -1"
    if any(map(math.isnan, flat(given))):
        return "NaN"
    if call["op"] in ("IAMax", "IAMin") and call["method"] == "op":
        return "`op` of `IAMax` and `IAMin`"
    return None


def test_only_the_documented_differences_from_java_exist():
    assert len(CALLS) > 700
    differing = [call for call in CALLS if not agrees(call)]
    assert [call for call in differing if difference(call) is None] == []
    page = (Path(__file__).parents[2] / "docs" / "nd4j-classes.md").read_text()
    table = page.partition("## Differences from Java's answers")[2].partition("\n## ")[0]
    rows = set(re.findall(r"^\| (.+?) \|", table, re.MULTILINE)[1:])
    assert rows == {difference(call) for call in differing} | {"`Conditions`"}


@pytest.mark.parametrize("name", ["IMax", "IMin", "IAMax", "IAMin"])
def test_where_they_differ_the_methods_follow_the_kernels(name):
    op, nan = getattr(nd4jops, name)(), math.nan
    for first in (-5.0, 0.0, math.inf, nan):
        assert op.update(op.zeroDouble(), -1, first, 0) == 0
    assert (op.update(nan, 3, 1.0, 7), op.update(1.0, 3, nan, 7), op.update(nan, 3, nan, 7)) == (
        (3, 7, 3)
    )
    assert op.combineSubResults((9.0, -1), (1.0, 4)) == (1.0, 4)
    assert op.combineSubResults((1.0, 4), op.zeroPair()) == (1.0, 4)
    assert op.op(-3.0) == (3.0 if "A" in name else -3.0)


def test_searches_use_their_condition():
    negative = nd4jops.Conditions.lessThan(0)
    first, last = nd4jops.FirstIndex(None, negative), nd4jops.LastIndex(None, negative)
    assert [op.update(0.0, -1, -5.0, 0) for op in (first, last)] == [0, 0]
    assert [op.update(0.0, -1, 5.0, 0) for op in (first, last)] == [-1, -1]
    assert [op.update(-1.0, 2, -5.0, 7) for op in (first, last)] == [2, 7]
    assert [op.combineSubResults(-1.0, 2, -5.0, 7) for op in (first, last)] == [2, 7]
