"""Arrays as they are named at a shell, `FILE` or `FILE:NAME`, and as they are printed."""

import io
import math
import os
import re
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from nd4jops._cli import console

if TYPE_CHECKING:
    from nd4jops._dtypes import Array
    from nd4jops._files.contents import Contents
    from nd4jops._files.tables import Options

STANDARD_INPUT = "-"
FILE_HELP = (
    "An ND4J array, normalizer or DataSet, a DL4J zip, word vectors, .npy, .npz, CSV or TSV, or - "
    "for standard input. FILE:NAME picks one array of several, or columns of a table."
)
JsonOption = Annotated[bool, typer.Option("--json", help="Print one JSON object.")]


def contents(spec: str | Path, wanted: "Options", *, whole: bool = False) -> "Contents":
    """What a file holds, mapped where its format allows. `whole` asks for all of a model zip."""
    from nd4jops._files import reading

    path, member = path_and_member(str(spec))
    if path != STANDARD_INPUT:
        return reading.read(path, "if possible", member, whole, wanted)
    if sys.stdin is None or sys.stdin.closed:
        console.fail("standard input is closed, or was read already. Pass - for one file only.")
    with sys.stdin.buffer as stream:
        content = io.BytesIO(stream.read())
    return reading.read_stream(content, "standard input", "never", member, whole, wanted)


def path_and_member(spec: str) -> tuple[str, str | None]:
    # Both the path and the name may have colons, as in C:/model.zip:normalizer.bin:mean.
    path = spec
    while ":" in path and not os.path.exists(spec):
        path = path.rpartition(":")[0]
        if path == STANDARD_INPUT or os.path.isfile(path):
            return path, spec[len(path) + 1 :]
    return spec, None


def read(spec: str | Path, wanted: "Options") -> "Array":
    return only_array(contents(spec, wanted), spec)


def only_array(held: "Contents", spec: str | Path) -> "Array":
    from nd4jops._files.contents import is_text

    found = held.arrays
    arrays = {name: array for name, array in found.items() if not is_text(array)}
    if not arrays:
        console.fail(f"{spec} is text, not numbers. Only an .npz can hold the words.")
    if len(arrays) > 1:
        choices = " or ".join(f"{spec}:{name}" for name in arrays)
        console.fail(f"{spec} holds several arrays. Pass {choices}.")
    return next(iter(arrays.values()))


def write(path: Path, arrays: "dict[str, Array]", nd4j_version: str | None = None) -> None:
    """Save one array, or several to an .npz. An array named "" needs no name."""
    from nd4jops._files import writing

    with console.progress(f"Writing {path}", sum(a.size for a in arrays.values())) as update:

        def advance(count: int) -> None:
            update(advance=count)

        keeps_names = "" not in arrays and writing.choose_format(path, nd4j_version) == ".npz"
        if len(arrays) > 1 or keeps_names:
            writing.save_named(path, arrays, advance)
        else:
            writing.write(path, next(iter(arrays.values())), nd4j_version, advance)


def picks_by_position(spec: str) -> bool:
    return re.fullmatch(r"[-\d, ]+", path_and_member(spec)[1] or "") is not None


def print_rows(array: "Array") -> None:
    """Print every element: a matrix as CSV, a vector one to a line, higher ranks by matrices."""
    width = array.shape[-1] if array.ndim > 1 else 1
    page = math.prod(array.shape[-2:])
    # NumPy's scalars print the fewest digits that tell them apart in their own type.
    for count, element in enumerate(array.flat, 1):
        end = "," if count % width else "\n" if count % page or count == array.size else "\n\n"
        sys.stdout.write(f"{element!s}{end}")


def to_json(array: "Array") -> Any:
    """Nested lists. JSON has no NaN or infinity, so those are strings; complex is [re, im]."""
    import numpy as np

    from nd4jops import _dtypes

    if array.dtype.kind == "c":
        array = np.stack([array.real, array.imag], axis=-1)
    if _dtypes.kind(array.dtype) != "f":
        return array.tolist()
    wide = array.astype(np.float64)
    spelled = wide.astype(object)
    for word, where in (("NaN", np.isnan), ("Infinity", np.isposinf), ("-Infinity", np.isneginf)):
        spelled[where(wide)] = word
    return spelled.tolist()
