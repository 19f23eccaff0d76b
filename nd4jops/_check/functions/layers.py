"""The layers of a network, live or recorded, of which a check compares those that ours names."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from nd4jops._errors import InvalidValueError


@dataclass(frozen=True)
class Layers:
    inputs: list[str]
    layers: list[str]
    outputs: list[str]

    @cached_property
    def names(self) -> list[str]:
        """All that it can give, in the order of computing. An input is given as normalized."""
        inner = [name for name in self.layers if name not in self.outputs]
        return [*self.inputs, *inner, *self.outputs]

    def in_order(self, wanted: Collection[str]) -> list[str]:
        if unknown := [name for name in wanted if name not in self.names]:
            raise InvalidValueError(
                f"the model has no layer {unknown[0]!r}. Use its names: {', '.join(self.names)}."
            )
        return [name for name in self.names if name in wanted]

    def pick(self, results: Mapping[str, Any], wanted: Collection[str] | None) -> Any:
        """From the results of all, a dict of the `wanted`, or else what the model itself gives."""
        if wanted is None and len(self.outputs) == 1:
            return results[self.outputs[0]]
        names = self.outputs if wanted is None else self.in_order(wanted)
        return {name: results[name] for name in names}

    def left_out(self, compared: Collection[Any]) -> list[str]:
        """The outputs that a dict with these keys says nothing of."""
        if self.outputs == ["output"] and self.layers[-1] in compared:
            return []  # the same layer, before any normalization of the labels is undone
        return [name for name in self.outputs if name not in compared]
