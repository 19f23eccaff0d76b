"""What the survey saw each op do wrong. `python -m tests.jvm.survey` writes the table."""

import functools
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from nd4jops import _dtypes
from nd4jops._dtypes import Array

SURVEYED_VERSION = "1.0.0-M2.1"
TABLE = Path(__file__).with_suffix(".tsv")
ALWAYS = "always"
#: Many ops go wrong only on inputs of one of these sorts, and need no guard on others.
TRAITS: dict[str, Callable[[Sequence[Array]], bool]] = {
    "empty": lambda inputs: any(x.size == 0 for x in inputs),
    "scalar": lambda inputs: bool(inputs) and inputs[0].ndim == 0,
    "integers": lambda inputs: bool(inputs) and _dtypes.kind(inputs[0].dtype) != "f",
    "mixed": lambda inputs: len({x.dtype for x in inputs}) > 1,
    ALWAYS: lambda inputs: True,
}


@dataclass(frozen=True, slots=True)
class Hazards:
    #: Every name of the op.
    names: tuple[str, ...]
    #: The traits of the calls that crashed, hung or read stray memory.
    unsafe_when: tuple[str, ...] = ()
    #: The traits of the calls that read outside an input.
    strays_when: tuple[str, ...] = ()
    #: Pairs of inputs, one of which the op reads as if it had the other's type.
    same_types: tuple[tuple[int, ...], ...] = ()

    def is_unsafe(self, inputs: Sequence[Array]) -> bool:
        has_text = any(x.dtype.kind == "U" for x in inputs)  # The survey tries only numbers.
        return has_text or any(TRAITS[trait](inputs) for trait in self.unsafe_when)

    def may_stray(self, inputs: Sequence[Array]) -> bool:
        return any(TRAITS[trait](inputs) for trait in self.strays_when)

    def to_row(self) -> str:
        pairs = [f"{first}={second}" for first, second in self.same_types]
        columns = (self.names, self.unsafe_when, self.strays_when, pairs)
        return "\t".join(" ".join(column) or "-" for column in columns)

    @classmethod
    def from_row(cls, row: str) -> "Hazards":
        names, unsafe, strays, pairs = (tuple(cell.strip("-").split()) for cell in row.split("\t"))
        return cls(names, unsafe, strays, tuple(tuple(map(int, p.split("="))) for p in pairs))


def of(name: str, version: str) -> Hazards:
    """An op of a version that was not surveyed is never taken to be safe."""
    known = _table().get(name) or Hazards((name,), (ALWAYS,))
    return known if version == SURVEYED_VERSION else replace(known, unsafe_when=(ALWAYS,))


@functools.cache
def _table() -> dict[str, Hazards]:
    rows = [row for row in TABLE.read_text("utf-8").splitlines() if not row.startswith("#")]
    return {name: op for op in map(Hazards.from_row, rows) for name in op.names}
