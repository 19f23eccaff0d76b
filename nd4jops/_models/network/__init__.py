"""The network in a DL4J zip, read with no JVM."""

import math
import reprlib
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from nd4jops._dtypes import Array
from nd4jops._errors import FileFormatError, UnsupportedError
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
        if not stored.size:
            self.dtype = np.dtype({"DOUBLE": "f8", "HALF": "f2"}.get(parsed.element_type, "f4"))
        # Only 1.0.0-M2.1 saves the weights as a vector, not as a row.
        self._is_newest = stored.ndim == 1 and stored.size > 0
        #: Whether it is from before 1.0.0-beta4, which brought the configuration's dataType.
        self._is_untyped = parsed.element_type == "None"
        self._unknown_keys = parsed.unknown_keys
        self.flat = stored.astype(self.dtype, copy=False).ravel()

    def require_known(self) -> None:
        """That each layer has a record, and that together they use all the weights."""
        for words, step in self._steps():
            if isinstance(step.refusal, FileFormatError):
                raise FileFormatError(f"{self.label} is damaged: in {words}, {step.refusal}.")
            if step.refusal:
                raise self.refusal(words, str(step.refusal))
        if self._unknown_keys:
            key = reprlib.repr(self._unknown_keys[0])
            raise self.refusal("its configuration", f"the option {key} is not known")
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
        found, start = {}, 0
        for vertex in self.vertices:
            found[vertex.name] = _blocks(vertex.layer, self.flat, start)
            start += sum(block.size for block in vertex.layer.blocks)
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

    def changes(self, saved_by: str | None) -> dict[str, bool]:
        return versions.changes(self.label, self.vertices, saved_by, self._is_newest)

    def require_maskable(self, saved_by: str | None, has_gaps: bool) -> None:
        given = ["mask", "gap"][: 1 + has_gaps]
        versions.require_faultless(self.label, self.vertices, saved_by, given)

    def divides_constants_by_one(self, saved_by: str | None) -> bool:
        """Whether its DL4J standardized a constant feature so, and not by the least deviation."""
        versions.require_release(saved_by)
        if saved_by is not None:
            return not versions.is_before(saved_by, "1.0.0-M2")
        if self._is_newest or self._is_untyped:
            return self._is_newest
        what = "how a feature that never varied is scaled"
        raise versions.undecided(self.label, "its normalizer", "1.0.0-M2", what)

    def flat_for(self, version: str, saved_by: str | None) -> Array | None:
        """The weights that give its meaning on this DL4J, if those of the file do not."""
        flat, changed, end = None, self.changes(saved_by), 0
        is_placed = True
        for vertex in self.vertices:
            layer, start = vertex.layer, end
            end += sum(block.size for block in layer.blocks)
            is_placed &= layer.refusal is None and end <= self.flat.size
            if layer.change is None or vertex.name not in changed:
                continue
            to_older = versions.is_before(version, layer.change.version)
            if to_older == changed[vertex.name]:
                continue
            converted = is_placed and layer.converted(_blocks(layer, self.flat, start), to_older)
            if not converted:
                raise UnsupportedError(
                    f"DL4J {version} would not give the answers of the one that saved "
                    f"{self.label}: for {vertex.describe(layer)}, {layer.change.version} changed "
                    f"{layer.change.what}. Run it with nd4jops.load_model, or to get this DL4J's "
                    f'answers, pass saved_by="{version}" (--saved-by).'
                )
            flat = self.flat.copy() if flat is None else flat
            for name, view in _blocks(layer, flat, start).items():
                view[...] = converted[name]
        return flat

    def _steps(self) -> Iterator[tuple[str, Layer]]:
        return ((vertex.describe(step), step) for vertex in self.vertices for step in vertex.steps)


def _blocks(layer: Layer, flat: Array, start: int) -> dict[str, Array]:
    views = {}
    for name, shape, order in layer.blocks:
        views[name] = flat[start : start + math.prod(shape)].reshape(shape, order=order)
        start += views[name].size
    return views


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
