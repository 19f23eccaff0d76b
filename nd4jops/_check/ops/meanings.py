"""The search for an input on which an op's `update` and the kernel of its `opNum` part ways.

The cross-check runs it on the real executioner, and the porter, with no JVM, on the built-ins.
"""

import itertools
from collections.abc import Callable, Iterable
from dataclasses import dataclass

import numpy as np

from nd4jops._check.drawing.constants import plain_values
from nd4jops._dtypes import Array
from nd4jops._nd4j.op_kernels import CLASSES

#: An x, with a y for a pairwise op. Each row is a slice.
Table = list[Array]

#: In place of an index, for a slice on which `update` throws.
THROWS = -2


@dataclass(frozen=True)
class Parting:
    table: Table
    #: Of every row.
    by_update: Array
    by_kernel: Array

    @property
    def differs(self) -> Array:
        return np.asarray((self.by_update != self.by_kernel) & (self.by_update > THROWS))

    def told(self, kernel: int, spell: Callable[[Array], str], settings: Iterable[str] = ()) -> str:
        """On one row, if possible one where `update` finds something. `kernel` may be -1."""
        finds = self.differs & (self.by_update >= 0)
        row = (finds if finds.any() else self.differs).argmax()
        arrays = (
            f"{name} = {spell(one[row])}" for name, one in zip("xy", self.table, strict=False)
        )
        which = f"that of {CLASSES[kernel]}" if kernel >= 0 else "and this op's names none"
        return (
            f"ND4J's executioner never calls update. It runs the kernel that opNum names, {which}: "
            f"on {' and '.join([*arrays, *settings])}, update gives index {self.by_update[row]}, "
            f"but production gives {self.by_kernel[row]}"
        )


def telling_tables(constants: Iterable[float], pairwise: bool = False) -> list[Table]:
    """Of short slices, the easiest to read first."""
    values = plain_values(constants)
    pairs = np.array(list(itertools.product(values, repeat=2)))
    tables = pairs, np.random.default_rng(0).choice(values, (60, 5))
    return [[x, np.roll(x, 1, axis=0)][: 1 + pairwise] for x in tables]


def first_parting(
    tables: Iterable[Table],
    by_update: Callable[[Table], Array],
    by_kernel: Callable[[Table], Array],
) -> Parting | None:
    partings = (Parting(table, by_update(table), by_kernel(table)) for table in tables)
    return next((one for one in partings if one.differs.any()), None)
