"""`nd4jops info`."""

import dataclasses
import json
import sys
from collections.abc import Iterator
from typing import TYPE_CHECKING, Annotated, Any

import typer

from nd4jops._cli import arrays, tables

if TYPE_CHECKING:
    from nd4jops._files.contents import Contents
    from nd4jops._files.network import Layer
    from nd4jops._files.tables import Options


@tables.with_flags
def command(
    file: Annotated[str, typer.Argument(metavar="FILE", help=arrays.FILE_HELP)],
    as_json: arrays.JsonOption = False,
    *,
    wanted: "Options",
) -> None:
    """Describe a file: its format, and the type and shape of each array.

    For a DL4J model zip, it also lists every entry and the network's layers.

    \b
    Examples:
      nd4jops info coefficients.bin
      nd4jops info model.zip
      nd4jops info results.npz --json
    """
    contents = arrays.contents(file, wanted, whole=True)
    if as_json:
        print(json.dumps(_as_json(contents)))
        return
    for line in _lines(contents):
        print(_visible(line))


def _as_json(contents: "Contents") -> dict[str, Any]:
    described = [_describe(contents, name) for name in contents.arrays]
    facts: dict[str, Any] = {"format": contents.format, "arrays": described}
    if contents.unread:
        facts["unread"] = contents.unread
    if contents.entries:
        facts["entries"] = [entry._asdict() for entry in contents.entries]
    if contents.network:
        facts["network"] = dataclasses.asdict(contents.network)
    return facts


def _lines(contents: "Contents") -> Iterator[str]:
    yield f"format: {contents.format}"
    if contents.entries:
        yield "entries:"
        yield from _columns([(e.name, f"{e.bytes:,} bytes", e.holds) for e in contents.entries])
    if network := contents.network:
        yield f"network: {network.kind}"
        if network.inputs:
            yield f"  inputs: {', '.join(network.inputs)}"
            yield f"  outputs: {', '.join(network.outputs)}"
        yield "layers:"
        yield from _columns([(each.name, each.type, _details(each)) for each in network.layers])
    for name in contents.arrays:
        if name:
            yield f"{name}:"
        for key, value in _describe(contents, name).items():
            if key != "name":
                yield f"{'  ' if name else ''}{key}: {value}"
    if contents.unread:
        yield f"not read: {' and '.join(contents.unread)}, which only Java can read"


def _details(layer: "Layer") -> str:
    details = [
        f"{layer.n_in} in" if layer.n_in else "",
        f"{layer.n_out} out" if layer.n_out else "",
        layer.activation,
        f"from {' and '.join(layer.inputs)}" if layer.inputs else "",
    ]
    return ", ".join(filter(None, details))


def _columns(rows: list[tuple[str, str, str]]) -> Iterator[str]:
    rows = [(_visible(name), _visible(kind), details) for name, kind, details in rows]
    # One very long name must not pad every other row.
    widths = [min(max(map(len, column)), 100) for column in zip(*rows, strict=True)]
    for row in rows:
        yield "  " + "  ".join(map(str.ljust, row, widths)).rstrip()


def _visible(line: str) -> str:
    """Escape what a terminal would obey, or could not encode, since names come from the file."""
    line = "".join(c if c.isprintable() else ascii(c)[1:-1] for c in line)
    encoding = sys.stdout.encoding or "utf-8"
    return line.encode(encoding, "backslashreplace").decode(encoding)


def _describe(contents: "Contents", name: str) -> dict[str, Any]:
    from nd4jops._files.contents import is_text

    array = contents.arrays[name]
    if is_text(array):
        return {"name": name, "dtype": "text", "shape": array.shape, "first": [*array.flat[:5]]}
    order = "C" if array.flags.c_contiguous else "F" if array.flags.f_contiguous else "strided"
    # A normalizer's settings, such as its range, are the only arrays whose values are shown.
    is_setting = array.ndim == 0 and (contents.is_record or name.startswith("normalizer.bin:"))
    value = {"value": arrays.to_json(array)} if is_setting else {}
    return {
        "name": name or None,
        "dtype": array.dtype.name,
        "shape": array.shape,
        "order": order,
        "elements": array.size,
        "bytes": array.nbytes,
        **value,
    }
