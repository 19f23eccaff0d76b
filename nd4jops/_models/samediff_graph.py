"""What a SameDiff graph needs and gives, worked out from its ops."""

import re
from collections.abc import Iterable
from typing import Any

import numpy as np

from nd4jops._dtypes import from_nd4j
from nd4jops._errors import UnsupportedError
from nd4jops._models.signature import Input, Signature

_LABEL_NAME = re.compile(r"(^|[^a-z])(labels?|targets?|y_?true)\d*$", re.IGNORECASE)


class Graph(Signature):
    """Built from nd4jops.modern.SameDiffModel.describe()."""

    def __init__(self, described: dict[str, Any]) -> None:
        self.placeholders = {
            name: Input(
                name,
                np.dtype(str) if (dtype := from_nd4j(type_name)) is None else dtype,
                () if shape is None else (tuple(n if n >= 0 else None for n in shape),),
            )
            for name, (type_name, shape) in described["placeholders"].items()
        }
        self._weights = set(described["weights"])
        self._sources: dict[str, list[str]] = {}
        self._uses: dict[str, list[str]] = {}
        self._dropouts: list[str] = []
        for java_class, inputs, outputs in described["ops"]:
            self._sources.update(dict.fromkeys(outputs, inputs))
            self._dropouts += outputs * ("dropout" in java_class.lower())
            for name in inputs:
                self._uses.setdefault(name, []).extend(outputs)
        self.layers = list(self._sources)
        #: The variables that hold strings.
        self.texts = set(described["texts"])
        self.names = {*self._sources, *self.placeholders, *self._weights, *described["constants"]}
        self.outputs = described["outputs"] or self._predictions(described["losses"])

    def require_inference(self, outputs: Iterable[str]) -> None:
        """SameDiff drops out at inference too, and its kinds of dropout scale differently."""
        upstream = _reachable(outputs, self._sources) if self._dropouts else set()
        for name in upstream.intersection(self._dropouts):
            raise UnsupportedError(
                f"the graph's {name!r} is a dropout, which SameDiff applies at inference too, so "
                "each call would give another answer. Save the graph without it, or ask for "
                f"{self._sources[name][0]!r}, which comes before it."
            )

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
