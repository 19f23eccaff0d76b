"""`nd4jops pipeline`: run a saved model."""

import contextlib
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer

from nd4jops._cli import arrays, java_options, models, tables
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
    backend: Annotated[
        Literal["jvm", "onnx"],
        typer.Option(help="ND4J itself, or for a DL4J zip ONNX Runtime, which needs no Java."),
    ] = "jvm",
    normalizer: models.Normalizer = None,
    no_normalizer: models.NoNormalizer = False,
    saved_by: models.SavedBy = None,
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
    project: java_options.Project = None,
    version: models.Version = None,
) -> None:
    """Run a SameDiff or DL4J model, with its normalizer. With no inputs, describe it.

    \b
    Examples:
      nd4jops pipeline model.fb
      nd4jops pipeline model.fb input=x.npy -o out.npz
      nd4jops pipeline model.fb x.csv --columns age,mass --select hidden
      nd4jops pipeline model.zip x.csv --classpath app.jar
      nd4jops pipeline model.zip x.npy --backend onnx
    """
    from nd4jops._files import writing
    from nd4jops._models.model import load_model, pipeline_of

    holds_one = output is not None and writing.choose_format(output) != ".npz"
    options = models.load_options(normalizer, no_normalizer, saved_by)
    if weights is not None and weights.suffix.lower() != ".npz":
        fail(f"{weights} cannot hold several named arrays. Pass a name that ends in .npz.")
    with contextlib.ExitStack() as stack:
        if backend == "jvm":
            from nd4jops import jvm

            own: dict[str, Any] = {
                "classpath": classpath or (),
                "maven": maven or (),
                "project": project,
            }
            # In a child JVM, so that a crash in a model's op is only an error.
            nd4j = stack.enter_context(jvm.connect(version=version, transport="py4j", **own))
            loaded = nd4j.load_model(model, **options)
        elif classpath or maven or project or version:
            fail("--backend onnx starts no Java. Drop --nd4j, --classpath, --maven and --project.")
        else:
            loaded = load_model(model, **options)
        if weights is not None:
            arrays.write(weights, dict(_flattened(loaded.weights)))
        if not inputs and output is None and not select and not mask:
            typer.echo(loaded)
            return
        names = list(dict.fromkeys(select or loaded.outputs))
        if holds_one and len(names) > 1:
            fail(f"{output} can hold one array, not {len(names)}. Use .npz, or --select one.")
        feeds, masks = models.read_batch(inputs, mask, loaded.inputs, wanted)
        results = pipeline_of(loaded).run(feeds, names, masks or None)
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
