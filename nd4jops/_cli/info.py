"""`nd4jops info`."""

import json
import sys
from collections.abc import Iterator
from typing import TYPE_CHECKING, Annotated, Any

import typer

from nd4jops._cli import arrays, tables

if TYPE_CHECKING:
    from nd4jops._files.contents import Contents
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
    contents, network = with_network(contents)
    if as_json:
        print(json.dumps(_as_json(contents, network)))
        return
    for line in _lines(contents, network):
        print(_visible(line))


def with_network(contents: "Contents") -> tuple["Contents", dict[str, Any] | None]:
    """What a model zip's configuration describes, which the list of its entries then tells."""
    if contents.configuration is None:
        return contents, None
    from nd4jops._errors import FileFormatError
    from nd4jops._files.model_zip import THE_CONFIGURATION
    from nd4jops._models.network import configuration

    try:
        network = configuration.parse(contents.configuration).summary()
        holds = f"{THE_CONFIGURATION} of a {network['kind']}"
    except FileFormatError as error:
        network, holds = None, f"not read: {error}."
    entries = (
        e._replace(holds=holds) if e.holds == THE_CONFIGURATION else e for e in contents.entries
    )
    return contents._replace(entries=tuple(entries)), network


def _as_json(contents: "Contents", network: dict[str, Any] | None) -> dict[str, Any]:
    described = [_describe(contents, name) for name in contents.arrays]
    facts: dict[str, Any] = {"format": contents.format, "arrays": described}
    if contents.unread:
        facts["unread"] = contents.unread
    if contents.entries:
        facts["entries"] = [entry._asdict() for entry in contents.entries]
    if network:
        facts["network"] = network
    return facts


def _lines(contents: "Contents", network: dict[str, Any] | None) -> Iterator[str]:
    yield f"format: {contents.format}"
    if contents.entries:
        yield "entries:"
        yield from _columns([(e.name, f"{e.bytes:,} bytes", e.holds) for e in contents.entries])
    if network:
        yield f"network: {network['kind']}"
        if network["inputs"]:
            yield f"  inputs: {', '.join(network['inputs'])}"
            yield f"  outputs: {', '.join(network['outputs'])}"
        yield "layers:"
        yield from _columns(
            [(one["name"], one["type"], _details(one)) for one in network["layers"]]
        )
    for name in contents.arrays:
        if name:
            yield f"{name}:"
        for key, value in _describe(contents, name).items():
            if key != "name":
                yield f"{'  ' if name else ''}{key}: {value}"
    if contents.unread:
        yield f"not read: {' and '.join(contents.unread)}, which only Java can read"


def _details(layer: dict[str, Any]) -> str:
    details = [
        layer["n_in"] and f"{layer['n_in']} in",
        layer["n_out"] and f"{layer['n_out']} out",
        layer["activation"],
        *layer["details"],
        layer["inputs"] and f"from {' and '.join(layer['inputs'])}",
        layer["preprocessor"] and f"through {layer['preprocessor']}",
        layer["refusal"] and f"not read: {layer['refusal']}",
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
