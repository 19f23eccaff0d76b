"""Constructor arguments for an op that was given none."""

from collections.abc import Sequence
from typing import Any

from hypothesis import strategies as st

from nd4jops._check.drawing import examples

_SETS = 4
_WHOLE = st.integers(0, 4) | st.integers(-9, 40)
# Eighths are exact in any float type, so ties occur; hundredths are exact in none.
_REAL = st.integers(-24, 40).map(lambda n: n / 8) | st.integers(1, 999).map(lambda n: n / 100)
_BY_TYPE: dict[str, st.SearchStrategy[Any]] = {
    **dict.fromkeys(("double", "float", "number"), _REAL),
    **dict.fromkeys(("long", "int", "integer", "short", "byte"), _WHOLE),
    **dict.fromkeys(("boolean", "bool"), st.booleans()),
}


def draw_arguments(types: Sequence[str], seed: int) -> list[tuple[Any, ...]] | None:
    """Several distinct sets for these Java or Python types; None if one is not a plain number."""
    names = [name.rpartition(".")[2].lower() for name in types]
    if not set(names) <= _BY_TYPE.keys():
        return None
    drawn = examples(st.tuples(*(_BY_TYPE[name] for name in names)), 3 * _SETS, seed, "arguments")
    return list(dict.fromkeys(drawn))[:_SETS]
