"""The network in a DL4J zip, read with no JVM."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from nd4jops._dtypes import Array
from nd4jops._errors import FileFormatError, InvalidValueError, UnsupportedError
from nd4jops._files import model_zip
from nd4jops._models.network import configuration, inputs, versions
from nd4jops._models.network.configuration import Configuration, Vertex
from nd4jops._models.network.inputs import Input
from nd4jops._models.network.layers import Layer

__all__ = ["Input", "Network", "Vertex", "read"]


class Network:
    """It may hold layers that only DL4J can run. What needs their records refuses them by name."""

    def __init__(
        self, label: str, parsed: Configuration, stored: Array, has_normalizer: bool = False
    ) -> None:
        self.label, self.has_normalizer = label, has_normalizer
        self.kind, self.vertices = parsed.kind, parsed.vertices
        self.inputs = inputs.inferred(parsed)
        #: The vertex that gives each output.
        self.output_sources = parsed.outputs
        self.outputs = list(parsed.outputs)
        #: The weights' type decides, whatever the configuration says.
        self.dtype = stored.dtype.newbyteorder("=")
        self.flat = stored.astype(self.dtype, copy=False).ravel()

    def require_known(self) -> None:
        """That each layer has a record, and that together they use all the weights."""
        for words, step in self._steps():
            if isinstance(step.refusal, FileFormatError):
                raise FileFormatError(f"{self.label} is damaged: in {words}, {step.refusal}.")
            if step.refusal:
                raise self.refusal(words, str(step.refusal))
        needed = sum(block.size for vertex in self.vertices for block in vertex.layer.blocks)
        if needed != self.flat.size:
            raise FileFormatError(
                f"{self.label} has {self.flat.size:,} weights, but its layers take {needed:,}. "
                "It is damaged, or its configuration and its weights are of different networks."
            )

    def refusal(self, words: str, cause: str) -> UnsupportedError:
        return UnsupportedError(
            f"{self.label} cannot run without DL4J: in {words}, {cause}. Load it with "
            "jvm.connect().load_model."
        )

    def parameters(self) -> dict[str, dict[str, Array]]:
        """Each vertex's blocks, as views."""
        self.require_known()
        found: dict[str, dict[str, Array]] = {vertex.name: {} for vertex in self.vertices}
        end = 0
        for vertex in self.vertices:
            for block in vertex.layer.blocks:
                start, end = end, end + block.size
                values = self.flat[start:end].reshape(block.shape, order=block.order)
                found[vertex.name][block.name] = values
        return found

    def weights(self) -> dict[str, dict[str, Array]]:
        """Copies, for the layers that have any."""
        return {
            layer: {name: values.copy() for name, values in blocks.items()}
            for layer, blocks in self.parameters().items()
            if blocks
        }

    def stream_obstacle(self) -> str | None:
        """The first layer that needs the whole sequence, or is not known not to."""
        time_axes = {step.time_axis for _, step in self._steps()} - {None}
        for words, step in self._steps():
            if not step.streams or (step.axis is not None and step.axis % 3 in time_axes):
                return words
        return None

    def is_older(self, saved_by: str | None) -> bool:
        """Whether it was saved before 1.0.0-M1. That is an error only if it matters and is open."""
        said = None if saved_by is None else versions.is_older(saved_by)
        for words, step in self._steps():
            if step.is_older is not None:
                if said not in (None, step.is_older):
                    raise InvalidValueError(
                        f"{self.label} was not saved by {saved_by}: {words} is written as "
                        f"{'before' if step.is_older else 'after'} 1.0.0-M1. Leave out saved_by."
                    )
                return step.is_older
        for words, step in self._steps():
            if step.change and said is None:
                raise InvalidValueError(
                    f"{self.label} does not say which DL4J saved it, and for {words}, 1.0.0-M1 "
                    f'changed {step.change}. Pass the version, as in saved_by="1.0.0-beta7" or '
                    "--saved-by 1.0.0-beta7."
                )
        return bool(said)

    def flat_for(self, version: str, saved_by: str | None) -> Array | None:
        """The weights that give its meaning on this DL4J, if those of the file do not."""
        to_older = versions.is_older(version)
        if self.is_older(saved_by) == to_older:
            return None
        changed = [vertex for vertex in self.vertices if vertex.layer.change]
        if not changed:
            return None
        try:
            parameters = self.parameters()
            for vertex in changed:
                parameters[vertex.name] |= vertex.layer.converted(parameters[vertex.name], to_older)
        except UnsupportedError:
            raise UnsupportedError(
                f"DL4J {version} would give other answers than the one that saved {self.label}: "
                f"for {changed[0].describe(changed[0].layer)}, 1.0.0-M1 changed "
                f"{changed[0].layer.change}. Connect to the version that saved it."
            ) from None
        return np.concatenate([
            parameters[vertex.name][block.name].ravel(block.order)
            for vertex in self.vertices
            for block in vertex.layer.blocks
        ])  # fmt: skip

    def _steps(self) -> Iterator[tuple[str, Layer]]:
        return ((vertex.describe(step), step) for vertex in self.vertices for step in vertex.steps)


def read(path: Path) -> Network:
    try:
        text, stored, has_normalizer = model_zip.read_network(path)
    except FileFormatError as error:
        raise FileFormatError(f"{path}: {error}") from error.__cause__
    try:
        parsed = configuration.parse(text)
    except FileFormatError as error:
        raise FileFormatError(f"{path} is damaged: in configuration.json, {error}.") from None
    return Network(str(path), parsed, stored, has_normalizer)
