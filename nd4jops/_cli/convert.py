"""`nd4jops convert`."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from nd4jops._cli import arrays, tables

if TYPE_CHECKING:
    from nd4jops._files.tables import Options


@tables.with_flags
def command(
    source: Annotated[str, typer.Argument(metavar="IN", help=arrays.FILE_HELP)],
    target: Annotated[
        Path,
        typer.Argument(
            metavar="OUT",
            help="Its suffix sets the format: .npy, .npz, .bin (ND4J binary), .txt (ND4J text), "
            ".csv or .tsv.",
        ),
    ],
    nd4j: Annotated[
        str | None,
        typer.Option(
            metavar="VERSION", help="The ND4J that must read OUT: 1.0.0-M2.1, 0.9.1 or 0.7.2."
        ),
    ] = None,
    *,
    wanted: "Options",
) -> None:
    """Write an array in another format.

    \b
    Examples:
      nd4jops convert model.zip weights.npy
      nd4jops convert table.csv table.bin --nd4j 0.9.1
      nd4jops convert prices.csv prices.npy --columns open,close
      nd4jops convert results.npz:index index.csv
      nd4jops convert dataset.bin dataset.npz
      nd4jops convert model.zip:normalizer.bin:mean mean.csv
    """
    from nd4jops._files import writing

    if writing.choose_format(target, nd4j) == ".npz":
        found = arrays.contents(source, wanted).arrays
    else:
        found = {"": arrays.read(source, wanted)}
    if sys.platform == "win32" and target.resolve() == Path(source).resolve():
        # Windows replaces no file that is mapped.
        found = {name: array.copy("K") for name, array in found.items()}
    arrays.write(target, found, nd4j)
