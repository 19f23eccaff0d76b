"""A saved model as one side of a cross-check, which gives the layers that the other side names."""

from collections.abc import Collection
from functools import cached_property
from typing import Any

import numpy as np

from nd4jops._check.cases import connection, literal
from nd4jops._check.functions.subjects import Subject
from nd4jops._dtypes import Array
from nd4jops._errors import InvalidTypeError, InvalidValueError
from nd4jops._jvm.feeds import fit
from nd4jops._jvm.models import LoadedModel


class Network(Subject):
    """Its arguments are the model's inputs, and then their masks."""

    is_guarded = True

    @staticmethod
    def takes(function: Any) -> bool:
        return isinstance(getattr(function, "_loaded", None), LoadedModel)

    @property
    def name(self) -> str:
        return str(self.function._path.name)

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
        if len(arguments) > 2 * count:
            raise InvalidTypeError(
                f"got {len(arguments)} arguments. Pass {', '.join(model.inputs)}, and then a mask "
                "or None for each."
            )
        inputs, given = arguments[:count], zip(model.inputs, arguments[count:], strict=False)
        masks = {name: mask for name, mask in given if mask is not None}
        answer = model(*inputs, mask=masks or None)
        if wanted is None:
            return answer
        if unknown := [name for name in wanted if name not in self.names]:
            raise InvalidValueError(
                f"{self.name} has no layer {unknown[0]!r}. Use its names: {', '.join(self.names)}."
            )
        results = answer if len(model.outputs) > 1 else {model.outputs[0]: answer}
        if inner := [name for name in wanted if name not in results]:
            results |= self._inner(dict(zip(model.inputs, inputs, strict=True)), masks, inner)
        return {name: results[name] for name in self.names if name in wanted}

    def _inner(
        self, feeds: dict[str, Array], masks: dict[str, Array], names: list[str]
    ) -> dict[str, Array]:
        loaded: LoadedModel = self.function._loaded
        session, wanted = loaded._session(), loaded.graph.placeholders
        singles = [k for k, x in feeds.items() if loaded._is_one_example(x.ndim, wanted[k])]
        feeds, masks = (
            {k: x[np.newaxis] if k in singles else x for k, x in each.items()}
            for each in (feeds, masks)
        )
        feeds = {k: fit(session, k, x, wanted[k], widens=True) for k, x in feeds.items()}
        results = list(self.function.run(feeds, names, mask=masks or None).values())
        if len(singles) == len(feeds):
            results = [one[0] if one.shape[:1] == (1,) else one for one in results]
        return dict(zip(names, results, strict=True))

    def left_out(self, compared: Collection[Any]) -> list[str]:
        """The outputs that a dict with these keys says nothing of."""
        model = self.function
        if model.outputs == ["output"] and model.layers[-1] in compared:
            return []  # the same layer, before any normalization of the labels is undone
        return [name for name in model.outputs if name not in compared]

    def setup(self) -> list[str]:
        model, link = self.function, self.function._link
        arguments = [literal(str(model._path))]
        if (file := model._loaded.normalizer) != model._loaded._file.normalizer:
            arguments.append(f"normalizer={file is not None and literal(str(file.path))}")
        where = connection(link.version, link.own, link.transport)
        return [f"{self.role} = {where}.load_model({', '.join(arguments)})"]
