"""`nd4jops info`."""

import json
from typing import TYPE_CHECKING, Annotated, Any

import typer

from nd4jops._cli import arrays

if TYPE_CHECKING:
    from nd4jops._dtypes import Array


def command(
    file: Annotated[str, typer.Argument(metavar="FILE", help=arrays.FILE_HELP)],
    as_json: arrays.JsonOption = False,
) -> None:
    """Describe a file: its format, and the type and shape of each array.

    \b
    Examples:
      nd4jops info coefficients.bin
      nd4jops info results.npz --json
    """
    contents = arrays.contents(file)
    described = [_describe(name, array) for name, array in contents.arrays.items()]
    if as_json:
        print(json.dumps({"format": contents.format, "arrays": described}))
        return
    print(f"format: {contents.format}")
    for facts in described:
        name = facts.pop("name")
        if name is not None:
            print(f"{name}:")
        for key, value in facts.items():
            print(f"{'' if name is None else '  '}{key}: {value}")


def _describe(name: str, array: "Array") -> dict[str, Any]:
    order = "C" if array.flags.c_contiguous else "F" if array.flags.f_contiguous else "strided"
    return {
        "name": name or None,
        "dtype": array.dtype.name,
        "shape": array.shape,
        "order": order,
        "elements": array.size,
        "bytes": array.nbytes,
    }
