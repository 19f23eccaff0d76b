"""A saved model as one side of a cross-check."""

from collections.abc import Collection
from typing import Any

import numpy as np

from nd4jops._check.functions.layers import Layers
from nd4jops._check.functions.subjects import Subject, is_a
from nd4jops._check.trial.cases import connection, literal
from nd4jops._errors import InvalidTypeError


class SavedModel(Subject):
    """Its arguments are the model's inputs, and then their masks."""

    is_guarded = True
    layers: Layers

    @staticmethod
    def takes(function: Any) -> bool:
        return is_a(function, "nd4jops._models.model", "Model")

    def __init__(self, function: Any, role: str) -> None:
        from nd4jops._models.model import pipeline_of

        super().__init__(function, role)
        self._pipeline = pipeline_of(function)
        needed_for, inputs = self._pipeline.signature.needed_for, function.inputs
        # A SameDiff graph's loss needs the labels too.
        usable = [name for name in function.layers if {*needed_for([name])} <= {*inputs}]
        self.layers = Layers(inputs, usable, function.outputs)

    @property
    def name(self) -> str:
        return self._pipeline.source.path.name

    def constants(self) -> list[float]:
        return []

    def call(self, arguments: list[Any], wanted: Collection[str] | None = None) -> Any:
        """What the model gives, or a dict of the `wanted`."""
        names = self.layers.inputs
        if not len(names) <= len(arguments) <= 2 * len(names):
            raise InvalidTypeError(
                f"got {len(arguments)} arguments. Pass {', '.join(names)}, and then a mask or "
                "None for each."
            )
        inputs = dict(zip(names, arguments, strict=False))
        given = zip(names, arguments[len(names) :], strict=False)
        masks = {name: mask for name, mask in given if mask is not None} or None
        if wanted is None:
            return self.function(inputs, mask=masks)
        return self._pipeline.run(inputs, self.layers.in_order(wanted), masks)

    def free_axes(self, arguments: list[Any]) -> dict[int, tuple[int, ...]]:
        free, names = {}, self.layers.inputs
        for place, (name, x) in enumerate(zip(names, arguments, strict=False)):
            spec = self._pipeline.signature.placeholders[name]
            if isinstance(x, np.ndarray) and (axes := spec.free_axes(x.shape)):
                free[place], masks = axes, arguments[len(names) :]
                if spec.time_axis_of(x) in axes and place < len(masks) and masks[place] is not None:
                    free[len(names) + place] = (1,)
        return free

    def setup(self) -> list[str]:
        from nd4jops._models.on_jvm import JvmRunner

        source, runner, owner = self._pipeline.source, self._pipeline.runner, "nd4jops"
        if isinstance(runner, JvmRunner):
            owner = connection(runner.link.version, runner.link.own, runner.link.transport)
        options = "".join(f", {name}={literal(value)}" for name, value in source.options.items())
        return [f"{self.role} = {owner}.load_model({literal(str(source.path))}{options})"]
