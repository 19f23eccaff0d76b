"""`--groups`: from a column or an array to codes, and a reduction's results by name."""

import csv
import functools
import io
import os
import re
import sys
import unicodedata
from decimal import Decimal
from typing import TYPE_CHECKING, Any, NamedTuple

from nd4jops._cli import arrays, console, tables

if TYPE_CHECKING:
    from nd4jops._dtypes import Array
    from nd4jops._files.contents import Contents
    from nd4jops._files.tables import Options

_composed = functools.partial(unicodedata.normalize, "NFC")
_NUMBER = re.compile(r"-?[0-9]+(\.[0-9]+)?")
_ZEROS = re.compile(r"\.0+$")
# A spreadsheet runs a cell that starts with one of these.
_FORMULA = "=", "+", "-", "@", "\t", "\r"


class Groups(NamedTuple):
    codes: "Array"
    #: One for each code.
    names: list[str]
    #: Of x's table.
    columns: tuple[str, ...]


def own_column(spec: str, x: str) -> str | None:
    """The column of x's table that is meant, if any. It is read with x, which may be a pipe."""
    path, member = arrays.path_and_member(spec)
    if member is not None:
        return member if path == arrays.path_and_member(x)[0] else None
    return None if spec == arrays.STANDARD_INPUT or os.path.isfile(spec) else spec


def read(spec: str, x: "Contents", wanted: "Options") -> Groups:
    """`wanted` is what x was read with."""
    import numpy as np

    held = x
    if wanted.groups is None:
        held = arrays.contents(spec, wanted._replace(columns=None, is_all_groups=True))
    elif x.groups is None:
        console.fail(f"there is no file {spec}, and the input is no table that has such a column.")
    if held.groups is None:
        values = arrays.only_array(held, spec)
        if values.dtype.kind == "c" or (values % 1 > 0).any():
            console.fail(f"{spec} has numbers that are not whole. Pass an integer for each group.")
        codes, is_member = np.full(values.shape, -1), values >= 0
        known, codes[is_member] = np.unique(values[is_member], return_inverse=True)
        return Groups(codes, [str(name).removesuffix(".0") for name in known.tolist()], x.columns)
    cells = set(held.groups) - {""}
    key: Any = Decimal if all(map(_NUMBER.fullmatch, cells)) else _composed
    names = {key(cell): cell for cell in sorted(cells, key=lambda cell: (key(cell), cell))}
    for cell in sorted(cells) if key is Decimal else ():
        if _ZEROS.sub("", cell) != _ZEROS.sub("", other := names[key(cell)]):
            console.fail(
                f"{spec} has both {cell} and {other}, which may be one number or two names. Spell "
                "them alike, or put a letter before one."
            )
    places = {name: code for code, name in enumerate(names)}
    numbers = {cell: places[key(cell)] for cell in cells} | {"": -1}
    codes = np.fromiter(map(numbers.__getitem__, held.groups), np.int64)
    if held is not x:
        codes = tables.rows_lined_up(codes, held.labels, x.labels, spec)
    return Groups(codes, list(names.values()), x.columns)


def print_table(groups: Groups, results: dict[str, "Array"], axis: int) -> None:
    """CSV, with a row for each group. They lie along that axis of the results."""
    import numpy as np

    titles, parts = ["group"], []
    for name, result in results.items():
        parts.append(part := np.moveaxis(result, axis, 0))
        places = ["_".join(map(str, place)) for place in np.ndindex(part.shape[1:])]
        if axis == 0 and len(places) == len(groups.columns) > 1 and all(groups.columns):
            places = list(groups.columns)
        titles += [name] if len(places) == 1 else [f"{name}_{place}" for place in places]
    if isinstance(sys.stdout, io.TextIOWrapper):  # Its encoding may lack a name's letters.
        sys.stdout.reconfigure(errors="backslashreplace")
    writer = csv.writer(sys.stdout, lineterminator="\n")
    writer.writerow(titles)
    for name, *rows in zip(groups.names, *parts, strict=True):
        text = f"'{name}" if name.startswith(_FORMULA) and not _NUMBER.fullmatch(name) else name
        writer.writerow([text, *[str(cell) for row in rows for cell in row.flat]])
