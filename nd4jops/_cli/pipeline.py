"""`nd4jops pipeline`: run a saved model."""

from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from nd4jops._cli import arrays, java_options, tables
from nd4jops._cli.console import fail

if TYPE_CHECKING:
    from nd4jops._files.tables import Options


@tables.with_flags
def command(
    model: Annotated[Path, typer.Argument(help="A SameDiff .fb file, or a DL4J model zip.")],
    inputs: Annotated[
        list[str] | None,
        typer.Argument(
            metavar="[NAME=FILE]...",
            help="An array for each input. NAME= may be left out if the model has only one.",
        ),
    ] = None,
    output: Annotated[
        Path | None,
        typer.Option("-o", "--output", metavar="OUT", help="Save the results; several need .npz."),
    ] = None,
    select: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME", help="Compute this variable in place of the usual outputs."),
    ] = None,
    normalizer: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Apply this in place of the zip's own.")
    ] = None,
    no_normalizer: Annotated[
        bool, typer.Option("--no-normalizer", help="Run the bare network.")
    ] = False,
    mask: Annotated[
        list[str] | None,
        typer.Option(metavar="[NAME=]FILE", help="Which time steps of an input count."),
    ] = None,
    weights: Annotated[
        Path | None, typer.Option(metavar="OUT.npz", help="Save the weights, as LAYER/NAME.")
    ] = None,
    *,
    wanted: "Options",
    classpath: java_options.ClassPath = None,
    maven: java_options.Maven = None,
    version: Annotated[
        str | None,
        typer.Option("--nd4j", metavar="VERSION", help="By default the class path's, or the last."),
    ] = None,
) -> None:
    """Run a SameDiff or DL4J model on ND4J. With no inputs, describe it.

    \b
    Examples:
      nd4jops pipeline model.fb
      nd4jops pipeline model.fb input=x.npy -o out.npz
      nd4jops pipeline model.fb x.csv --columns age,mass --select hidden
      nd4jops pipeline model.zip x.csv --classpath app.jar
    """
    from nd4jops import jvm
    from nd4jops._files import writing

    holds_one = output is not None and writing.choose_format(output) != ".npz"
    if no_normalizer and normalizer is not None:
        fail("--normalizer and --no-normalizer contradict each other. Leave one out.")
    if weights is not None and weights.suffix.lower() != ".npz":
        fail(f"{weights} cannot hold several named arrays. Pass a name that ends in .npz.")
    own = {"classpath": classpath or (), "maven": maven or ()}
    # In a child JVM, so that a crash in a model's op is only an error.
    with jvm.connect(version=version, transport="py4j", **own) as nd4j:
        loaded = nd4j.load_model(model, normalizer=False if no_normalizer else normalizer)
        if weights is not None:
            arrays.write(weights, dict(_flattened(loaded.weights)))
        if not inputs and output is None and not select and not mask:
            typer.echo(loaded)
            return
        names = select or loaded.outputs
        if holds_one and len(names) > 1:
            fail(f"{output} can hold one array, not {len(names)}. Use .npz, or --select one.")
        feeds = _read(inputs or [], loaded.inputs, wanted)
        masks = _read(mask or [], loaded.inputs, wanted._replace(columns=None))
        if select:
            results = loaded.run(feeds, names, mask=masks or None)
        elif feeds.keys() != set(loaded.inputs):
            fail(f"give the inputs {', '.join(loaded.inputs)}, and no other.")
        else:
            results = loaded(*map(feeds.get, loaded.inputs), mask=masks or None)
            results = results if len(names) > 1 else {names[0]: results}
    if output is None:
        for name, result in results.items():
            if len(results) > 1:
                print(f"# {name}")
            arrays.print_rows(result)
    else:
        arrays.write(output, results)


def _flattened(weights: dict[str, Any]) -> Iterator[tuple[str, Any]]:
    for layer, held in weights.items():
        if isinstance(held, dict):
            yield from ((f"{layer}/{name}", array) for name, array in held.items())
        else:
            yield layer, held


def _read(arguments: list[str], needed: list[str], wanted: "Options") -> dict[str, Any]:
    files = _by_name(arguments, needed)
    return {name: arrays.read(file, wanted) for name, file in files.items()}


def _by_name(arguments: list[str], needed: list[str]) -> dict[str, str]:
    files: dict[str, str] = {}
    for argument in arguments:
        name, equals, file = argument.partition("=")
        if not equals:
            if len(needed) != 1:
                fail(f"say which input {argument} is, as NAME={argument}: {', '.join(needed)}.")
            name, file = needed[0], argument
        if name in files:
            fail(f"the input {name} is given twice.")
        files[name] = file
    return files
