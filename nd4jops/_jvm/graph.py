"""What a saved model needs and gives, worked out from its graph."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

_LABEL_NAME = re.compile(r"(^|[^a-z])(labels?|targets?|y_?true)\d*$", re.IGNORECASE)


@dataclass(frozen=True)
class Placeholder:
    #: ND4J's name for the element type; None takes any.
    type: str | None
    #: None for an unknown rank, or for an axis of any length.
    shape: tuple[int | None, ...] | None
    #: Whether a vector may be a batch, though the shape is unknown.
    takes_vector: bool = True

    @property
    def shape_text(self) -> str:
        if self.shape is None:
            return "any shape"
        extents = ["any" if extent is None else str(extent) for extent in self.shape]
        return f"({', '.join(extents)}{',' * (len(extents) == 1)})"


class Graph:
    """Built from nd4jops.modern.Model.describe()."""

    def __init__(self, described: dict[str, Any]) -> None:
        self.placeholders = {
            name: Placeholder(
                type_name,
                None if shape is None else tuple(n if n >= 0 else None for n in shape),
                *more,
            )
            for name, (type_name, shape, *more) in described["placeholders"].items()
        }
        self._weights = set(described["weights"])
        self._sources: dict[str, list[str]] = {}
        self._uses: dict[str, list[str]] = {}
        for inputs, outputs in described["ops"]:
            self._sources.update(dict.fromkeys(outputs, inputs))
            for name in inputs:
                self._uses.setdefault(name, []).extend(outputs)
        #: In the order of computing.
        self.layers = list(self._sources)
        #: The variables that hold strings.
        self.texts = set(described["texts"])
        #: Everything that can be asked for.
        self.names = [*self._sources, *self.placeholders, *self._weights, *described["constants"]]
        for name in set(described["outputs"]).difference(self.names):  # A MultiLayerNetwork's.
            self._sources[name] = self.layers[-1:]
            self.names.append(name)
        self.outputs: list[str] = described["outputs"] or self._predictions(described["losses"])
        self.inputs = self.needed_for(self.outputs)

    def needed_for(self, outputs: Iterable[str]) -> list[str]:
        """The placeholders that these depend on."""
        upstream = _reachable(outputs, self._sources)
        return [name for name in self.placeholders if name in upstream]

    def _predictions(self, losses: list[str]) -> list[str]:
        """For a file that declares no outputs: the last results before training's part."""
        labels = [name for name in self.placeholders if self._is_label(name, set(losses))]
        if len(labels) == len(self.placeholders):
            labels = []
        features = [name for name in self.placeholders if name not in labels]
        usable = _reachable(features, self._uses) if features else set(self._sources)
        usable -= _reachable([*labels, *losses], self._uses)
        last = [
            name
            for name in self._sources
            if name in usable and usable.isdisjoint(self._uses.get(name, ()))
        ]
        # One that only the loss uses, such as the logarithm of a prediction, is the second choice.
        unused = [name for name in last if name not in self._uses]
        return unused or last or [name for name in self._sources if name not in self._uses]

    def _is_label(self, name: str, losses: set[str]) -> bool:
        """A label leads to a loss, and no weight is applied to it on the way. Or it is so named."""
        downstream = _reachable([name], self._uses)
        if any(self._weights.intersection(self._sources.get(later, ())) for later in downstream):
            return False
        return bool(_LABEL_NAME.search(name)) or not losses.isdisjoint(downstream)


def _reachable(starts: Iterable[str], edges: dict[str, list[str]]) -> set[str]:
    found = set(starts)
    waiting = list(found)
    while waiting:
        fresh = set(edges.get(waiting.pop(), ())) - found
        found |= fresh
        waiting += fresh
    return found
