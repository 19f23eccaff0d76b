"""The checks that every call of a model passes, whichever runner computes it."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

from nd4jops._dtypes import Array, DType
from nd4jops._errors import InvalidTypeError, InvalidValueError, Nd4jOpsError, UnsupportedError
from nd4jops._models.runner import Feeds, Runner
from nd4jops._models.signature import Input, Signature, listing, require_known
from nd4jops._models.source import Source

_MOST_REMEMBERED = 256
#: The elements of a sample that are kept, since a check holds every layer of them.
_MOST_SAMPLED = 1 << 17


def adopt(x: Any, name: str) -> Array:
    if type(x) is np.ndarray and x.dtype.kind in "biuf":
        return x
    from nd4jops._backends.base import to_numpy

    return to_numpy(x, name)


class Pipeline:
    def __init__(
        self,
        source: Source,
        signature: Signature,
        runner: Runner,
        adopt: Callable[[Any, str], Array] = adopt,
    ) -> None:
        self.source, self.signature, self.runner, self._adopt = source, signature, runner, adopt
        #: The shapes on which the normalizer has been found to fit.
        self._suited: set[tuple[tuple[int, ...], ...]] = set()
        #: The shapes and types of a sole input that needs no change, and no look at its values.
        self._passed: set[tuple[tuple[int, ...], DType]] = set()

    def call(self, inputs: Sequence[Any], mask: Any) -> dict[str, Array]:
        """`run` for the outputs. On one row the checks would take as long as a small network."""
        signature = self.signature
        if mask is not None or len(inputs) != 1 or type(x := inputs[0]) is not np.ndarray:
            return self.run(self.by_name(inputs), signature.outputs, mask)
        flags, form = x.flags, (x.shape, x.dtype)
        if form in self._passed and flags.c_contiguous and flags.aligned:
            results = self.runner.run({signature.inputs[0]: x}, {}, signature.outputs)
            return dict(zip(signature.outputs, results, strict=True))
        answer = self.run(self.by_name(inputs), signature.outputs, None)
        spec = signature.placeholders[signature.inputs[0]]
        is_as_given = x.dtype == spec.dtype and not self._is_one_example(x, spec)
        if is_as_given and x.size and spec.table is None and len(self._passed) < _MOST_REMEMBERED:
            self._passed.add(form)
        return answer

    def by_name(self, inputs: Sequence[Any]) -> Mapping[str, Any]:
        """The arguments of a call: an array for each input, or one dict."""
        names = self.signature.inputs
        if (
            len(inputs) == 1
            and type(inputs[0]) is not np.ndarray
            and isinstance(inputs[0], Mapping)
        ):
            return inputs[0]
        if len(names) > 1 and self.signature.network is None:
            example = ", ".join(f"{name!r}: ..." for name in names)
            raise InvalidTypeError(
                "a SameDiff file does not keep the order of its inputs. Pass them by name, as in "
                f"model({{{example}}})."
            )
        if len(inputs) != len(names):
            raise InvalidTypeError(
                f"got {len(inputs)} arrays. Pass one for each of {listing(names)}, in that order."
            )
        return dict(zip(names, inputs, strict=True))

    def run(
        self, inputs: Mapping[str, Any], wanted: Sequence[str], mask: Any, is_lenient: bool = True
    ) -> dict[str, Array]:
        """If it `is_lenient`, it takes integers for floats, and one example with no batch axis."""
        feeds, masks, are_single = {}, self._masks(mask), is_lenient
        for name in self._needed(inputs, wanted):
            spec = self.signature.placeholders[name]
            x = self._adopt(inputs[name], name)
            if is_lenient and self._is_one_example(x, spec):
                x = x[np.newaxis]
                if name in masks:
                    masks[name] = masks[name][np.newaxis]
            else:
                are_single = False
            feeds[name] = spec.fit(x, is_lenient)
            if name in masks:
                masks[name] = spec.fit_mask(masks[name], feeds[name])
        if masks and (network := self.signature.network):
            has_gaps = any((one[:, 1:] > one[:, :-1]).any() for one in masks.values())
            network.require_maskable(self.source.saved_by, has_gaps)
        results = self._compute(feeds, masks, wanted) if wanted else {}
        return _unbatched(results) if are_single and feeds else results

    def stream(self) -> Callable[[Mapping[str, Any]], dict[str, Array]]:
        self._require_streamable()
        signature, step = self.signature, self.runner.stream()
        specs = {name: spec.of_any_length() for name, spec in signature.placeholders.items()}
        first_batch: list[int] = []

        def advance(inputs: Mapping[str, Any]) -> dict[str, Array]:
            feeds, are_single, are_steps = {}, True, []
            for name in self._needed(inputs, signature.outputs):
                spec, x = specs[name], self._adopt(inputs[name], name)
                if spec.time_axis is not None:
                    are_steps.append(len(spec.shapes[0]) == 3 and 0 < x.ndim < 3)
                    if are_steps[-1]:
                        x = np.expand_dims(x, spec.time_axis - 3)
                is_single = self._is_one_example(x, spec)
                feeds[name] = spec.fit(x[np.newaxis] if is_single else x, True)
                are_single &= is_single
            self._require_sound(feeds)
            batch = [len(x) for x in feeds.values()]
            if 0 in batch or batch != (first_batch or batch):
                expected = f"the {first_batch[0]} that it began with" if first_batch else "some"
                raise InvalidValueError(
                    f"got {batch[0]} examples. A stream has a state for each, so pass {expected}."
                )
            results = self._results(signature.outputs, step(feeds))
            first_batch[:] = batch
            if are_steps and all(are_steps):
                results = {
                    k: y.reshape(len(y), -1) if y.ndim == 3 else y for k, y in results.items()
                }
            return _unbatched(results) if are_single else results

        return advance

    def samples(self, like: Mapping[str, Any]) -> dict[str, Array]:
        """The first few examples of some inputs, as a runner takes them."""
        require_known(like, self.signature.inputs, "input", self.signature.inputs)
        fitted = {}
        for name, given in like.items():
            spec, x = self.signature.placeholders[name], self._adopt(given, name)
            x = x[np.newaxis] if self._is_one_example(x, spec) else x
            if x.ndim == 0 or x.size == 0:
                raise InvalidValueError(f"the sample of {name!r} holds no example. Pass some.")
            fitted[name] = spec.fit(x[: min(32, 1 + _MOST_SAMPLED // x[0].size)], widens=True)
        return fitted

    def export(self, masks: Sequence[str], stream: bool, like: Feeds) -> bytes:
        """An ONNX file, for inputs of the usual rank or of that of `like`."""
        signature = self.signature
        require_known(masks, signature.inputs, "input", signature.inputs)
        if stream:
            self._require_streamable()
        if masks and signature.network:
            signature.network.require_maskable(self.source.saved_by, has_gaps=True)
        if self.source.normalizer:
            shapes = {name: next(iter(x.shapes), ()) for name, x in signature.placeholders.items()}
            shapes |= {name: x.shape for name, x in like.items()}
            self.source.normalizer.require_suited(signature, shapes)
        ranks = {name: x.ndim for name, x in like.items()} if like else None
        return self.runner.export(masked=tuple(masks), stream=stream, ranks=ranks)

    def _require_streamable(self) -> None:
        network, normalizer = self.signature.network, self.source.normalizer
        if network is None:
            return
        obstacle = network.stream_obstacle()
        for position, spec in enumerate(self.signature.placeholders.values()):
            if normalizer and spec.time_axis == 1 and normalizer.statistics(position):
                obstacle = f"the normalizer scales the time-first (NWC) {spec.name!r} along time"
        if obstacle:
            raise UnsupportedError(
                f"a stream would not give what the whole sequence gives: {obstacle}. Call the "
                "model itself."
            )

    def _needed(self, inputs: Mapping[str, Any], wanted: Sequence[str]) -> list[str]:
        signature = self.signature
        if wanted is signature.outputs and list(inputs) == signature.inputs:
            return signature.inputs
        require_known(wanted, signature.names, "output", signature.outputs)
        require_known(inputs, signature.placeholders, "input", signature.inputs)
        needed = signature.needed_for(wanted)
        if self.source.normalizer:  # It takes its inputs by their position.
            needed = list(dict.fromkeys([*signature.inputs, *needed]))
        if missing := [name for name in needed if name not in inputs]:
            raise InvalidValueError(
                f"computing {listing(wanted)} needs the input {listing(missing)}. Pass it, or "
                "ask for other outputs."
            )
        return needed

    def _masks(self, mask: Any) -> dict[str, Array]:
        if mask is None:
            return {}
        if self.signature.network is None:
            raise InvalidValueError("a SameDiff graph takes a mask only as one of its inputs.")
        names = self.signature.inputs
        if not isinstance(mask, Mapping):
            if len(names) > 1:
                raise InvalidValueError(f"say whose mask it is, as in {{{names[0]!r}: mask}}.")
            mask = {names[0]: mask}
        require_known(mask, names, "input", names)
        return {name: self._adopt(one, "mask") for name, one in mask.items() if one is not None}

    def _is_one_example(self, x: Array, spec: Input) -> bool:
        if spec.shapes:
            return spec.lacks_batch_axis(x.shape)
        return x.ndim == 1 and spec.table is None and self.signature.network is not None

    def _require_sound(self, feeds: Feeds) -> None:
        shapes = tuple([x.shape for x in feeds.values()])
        if shapes in self._suited:
            return
        for name, x in feeds.items():
            if self.signature.network is not None and (not x.ndim or 0 in x.shape[1:]):
                raise InvalidValueError(
                    f"the input {name!r} has shape {x.shape}, which leaves an example with no "
                    "elements. Only the batch may be empty."
                )
        if self.source.normalizer:
            self.source.normalizer.require_suited(
                self.signature, dict(zip(feeds, shapes, strict=True))
            )
        if len(self._suited) > _MOST_REMEMBERED:
            self._suited.clear()
        self._suited.add(shapes)

    def _compute(self, feeds: Feeds, masks: Feeds, wanted: Sequence[str]) -> dict[str, Array]:
        self._require_sound(feeds)
        for x in feeds.values():
            if x.ndim and not len(x) and (empty := self._of_no_examples(feeds, masks, wanted)):
                return empty
        results = self._results(wanted, self.runner.run(feeds, masks, wanted))
        for name, y in results.items():
            if not y.size and self.signature.network is not None:
                raise InvalidValueError(
                    f"{name!r} leaves nothing of so small an input. Pass a larger one."
                )
        return results

    def _results(self, names: Sequence[str], arrays: Sequence[Array]) -> dict[str, Array]:
        results = dict(zip(names, arrays, strict=True))
        if (normalizer := self.source.normalizer) and normalizer.scales_labels:
            normalizer.require_suited_to_outputs(self.signature, results)
        return results

    def _of_no_examples(
        self, feeds: Feeds, masks: Feeds, wanted: Sequence[str]
    ) -> dict[str, Array] | None:
        """Many ops crash on an empty batch, so one and two examples show the results' shapes.

        None if a SameDiff graph's results do not grow with the batch, as a total does not.
        """
        is_network = self.signature.network is not None

        def results_of(count: int) -> Sequence[Array]:
            def filled(arrays: Feeds, value: int) -> Feeds:
                return {
                    name: x
                    if x.shape[:1] != (0,)
                    else np.full((count, *x.shape[1:]), value, x.dtype)
                    for name, x in arrays.items()
                }

            # 0 is an id in any table, and 1 can be divided by.
            return self.runner.run(filled(feeds, int(not is_network)), filled(masks, 1), wanted)

        try:
            pairs = list(zip(results_of(1), results_of(2), strict=True))
        except Nd4jOpsError:
            if is_network:
                raise
            return None
        if all(one.ndim and two.shape == (2 * len(one), *one.shape[1:]) for one, two in pairs):
            return self._results(wanted, [one[:0] for one, _ in pairs])
        if is_network:
            raise InvalidValueError("this network cannot take an empty batch. Pass an example.")
        return None


def _unbatched(results: dict[str, Array]) -> dict[str, Array]:
    return {name: y[0, ...] if y.shape[:1] == (1,) else y for name, y in results.items()}
