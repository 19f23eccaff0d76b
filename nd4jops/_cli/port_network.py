"""`nd4jops port model.zip`: a network as ONNX, checked against DL4J."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import typer

from nd4jops._cli import models
from nd4jops._cli.console import fail, note, progress

if TYPE_CHECKING:
    from nd4jops._files.tables import Options


def translate(
    path: Path,
    options: dict[str, Any],
    like: list[str] | None,
    wanted: "Options",
    takes_masks: bool,
    java: dict[str, Any] | None,
) -> bytes:
    """`options` are for `load_model`. `java` is for `connect`, or None to skip the check."""
    from nd4jops._models.model import load_model, pipeline_of

    ours = pipeline_of(load_model(path, **options))
    inputs, specs = ours.signature.inputs, ours.signature.placeholders
    masked = [name for name in inputs if takes_masks and specs[name].time_axis is not None]
    if takes_masks and not masked:
        fail(f"{path} takes no sequences, so there is nothing to mask. Leave out --mask.")
    samples = ours.samples(models.read_inputs(like, inputs, wanted))
    content = ours.export(masked, stream=False, like=samples)
    if java is None:
        return content
    from nd4jops import jvm
    from nd4jops._check.functions import translation

    translation.require_shapes(ours, samples)
    with progress("Comparing with DL4J"), jvm.connect(transport="py4j", **java) as nd4j:
        dl4j = pipeline_of(nd4j.load_model(path, **options))
        comparison = translation.compare(content, ours, dl4j, samples, masked)
    note(str(comparison))
    if comparison.first_difference is not None:
        note("The port and DL4J disagree, so nothing was written. --no-check writes it.")
        raise typer.Exit(1)
    return content
