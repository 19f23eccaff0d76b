"""What a network takes. A zip does not say, but its layers imply much of it."""

import collections
from typing import NamedTuple

from nd4jops._models.network import shapes
from nd4jops._models.network.configuration import Configuration, Vertex
from nd4jops._models.network.layers.preprocessors import StepsToRows
from nd4jops._models.network.shapes import Free, Shape


class Input(NamedTuple):
    #: The shapes that it takes, the usual one first. Empty if not even the rank is known.
    forms: tuple[Shape, ...]
    #: If only embeddings read it, the number of ids that they have.
    table: int | None

    @property
    def shapes(self) -> tuple[tuple[int | None, ...], ...]:
        """With None for each free axis."""
        return tuple(tuple(None if isinstance(n, Free) else n for n in one) for one in self.forms)

    @property
    def time_axis(self) -> int | None:
        """In the usual shape."""
        axes = enumerate(self.forms[0] if self.forms else ())
        return next((i for i, n in axes if isinstance(n, Free) and n.name == "time"), None)

    @property
    def example(self) -> tuple[int | None, ...] | None:
        """A batch of one that suits all the layers, with None where they leave the choice."""
        return (1, *map(shapes.usual, self.forms[0][1:])) if self.forms else None


def inferred(configuration: Configuration) -> dict[str, Input]:
    wanted: dict[str, Shape | None] = {}
    readers = collections.defaultdict(list)
    for vertex in reversed(configuration.vertices):
        shape = wanted.get(vertex.name)
        for step in reversed(vertex.steps):
            shape = None if step.refusal else step.expects(shape)
        for source in vertex.sources:
            wanted[source] = shapes.combined(shape, wanted.get(source))
            readers[source].append(vertex)
    return {name: _input(wanted.get(name), readers[name]) for name in configuration.inputs}


def _input(shape: Shape | None, readers: list[Vertex]) -> Input:
    others = {reader.steps[0].other_shape for reader in readers}
    forms = filter(None, [shape, others.pop() if len(others) == 1 else None])
    tables = [
        reader.layer.table if isinstance(reader.preprocessor, StepsToRows | None) else None
        for reader in readers
    ]
    return Input(tuple(forms), min(filter(None, tables)) if tables and all(tables) else None)
