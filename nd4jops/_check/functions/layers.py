"""A saved model as one side of a cross-check, which gives the layers that the other side names."""

from collections.abc import Collection
from functools import cached_property
from typing import Any

from nd4jops._check.functions.subjects import Subject
from nd4jops._check.trial.cases import connection, literal
from nd4jops._errors import InvalidTypeError, InvalidValueError
from nd4jops._models.model import Model, pipeline_of
from nd4jops._models.on_jvm import JvmRunner


class Network(Subject):
    """Its arguments are the model's inputs, and then their masks."""

    is_guarded = True

    @staticmethod
    def takes(function: Any) -> bool:
        return isinstance(function, Model)

    def __init__(self, function: Model, role: str) -> None:
        super().__init__(function, role)
        self._pipeline = pipeline_of(function)

    @property
    def name(self) -> str:
        return self._pipeline.source.path.name

    @cached_property
    def names(self) -> list[str]:
        """All that it can give, in the order of computing."""
        model = self.function
        inner = [name for name in model.layers if name not in model.outputs]
        return [*model.inputs, *inner, *model.outputs]

    def constants(self) -> list[float]:
        return []

    def call(self, arguments: list[Any], wanted: Collection[str] | None = None) -> Any:
        """What the model gives, or a dict of the `wanted`. An input is given as normalized."""
        model = self.function
        count = len(model.inputs)
        if not count <= len(arguments) <= 2 * count:
            raise InvalidTypeError(
                f"got {len(arguments)} arguments. Pass {', '.join(model.inputs)}, and then a mask "
                "or None for each."
            )
        inputs = dict(zip(model.inputs, arguments, strict=False))
        given = zip(model.inputs, arguments[count:], strict=False)
        masks = {name: mask for name, mask in given if mask is not None} or None
        if wanted is None:
            return model(inputs, mask=masks)
        if unknown := [name for name in wanted if name not in self.names]:
            raise InvalidValueError(
                f"{self.name} has no layer {unknown[0]!r}. Use its names: {', '.join(self.names)}."
            )
        return self._pipeline.run(inputs, [name for name in self.names if name in wanted], masks)

    def left_out(self, compared: Collection[Any]) -> list[str]:
        """The outputs that a dict with these keys says nothing of."""
        model = self.function
        if model.outputs == ["output"] and model.layers[-1] in compared:
            return []  # the same layer, before any normalization of the labels is undone
        return [name for name in model.outputs if name not in compared]

    def setup(self) -> list[str]:
        source, runner, owner = self._pipeline.source, self._pipeline.runner, "nd4jops"
        if isinstance(runner, JvmRunner):
            owner = connection(runner.link.version, runner.link.own, runner.link.transport)
        options = "".join(f", {name}={literal(value)}" for name, value in source.options.items())
        return [f"{self.role} = {owner}.load_model({literal(str(source.path))}{options})"]
