"""Running a loaded model: bare, as a whole pipeline, or as a stream."""

import difflib
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, Literal

import numpy as np

from nd4jops._dtypes import Array
from nd4jops._errors import (
    FileFormatError,
    InvalidTypeError,
    InvalidValueError,
    JvmCrashError,
    JvmError,
    UnsupportedError,
    warn,
)
from nd4jops._jvm.feeds import fit, fit_mask
from nd4jops._jvm.graph import Graph, Placeholder
from nd4jops._jvm.link import Link
from nd4jops._jvm.model_files import KINDS, ModelFile, NormalizerFile, normalizer_at
from nd4jops._jvm.resident import Resident
from nd4jops._jvm.session import Session


class LoadedModel:
    """Its inputs and masks are NumPy or Java arrays."""

    def __init__(self, link: Link, path: Path, normalizer: Path | Literal[False] | None) -> None:
        self._link = link
        session = link.require_models()
        self._file = file = ModelFile(path)
        self.normalizer = normalizer_at(normalizer) if normalizer else None
        if normalizer is None:
            self.normalizer = file.normalizer
        self._model = Resident(file.load)
        self.graph = Graph(self._model.reply(session)["graph"])
        if not self.graph.outputs:
            raise FileFormatError(f"{path} holds no ops. Pass {KINDS}.")
        self._whole = self._pipeline(self.normalizer)
        self._whole.reply(session)
        #: The JVM whose model the user holds, and so may have changed.
        self._lent_from: Session | None = None

    def _pipeline(self, normalizer: NormalizerFile | None, is_stream: bool = False) -> Resident:
        model = self._model
        place = (str(normalizer.path), normalizer.entry) if normalizer else ("", "")

        def make(session: Session) -> Any:
            handle = model.handle(session)
            try:
                return session.call("pipeline", handle, *place, is_stream)
            except JvmCrashError:
                raise
            except JvmError as error:
                raise FileFormatError(
                    f"cannot read a normalizer from {normalizer} ({error}). Pass the file that "
                    "DL4J's NormalizerSerializer wrote."
                ) from None

        return Resident(make)

    def _session(self) -> Session:
        session = self._link.session()
        if self._lent_from not in (None, session):
            self._lent_from = None
            warn(f"the JVM died, so {self._file.path} is read again. Any change to it is lost.")
        return session

    def java(self) -> Any:
        self._lent_from = session = self._session()
        return session.bridge.take(session.call("modelItself", self._model.handle(session)))

    def weights(self) -> dict[str, Any]:
        session = self._session()
        handle, weights = self._model.handle(session), dict[str, Any]()
        names, arrays = session.call("weightNames", handle), session.compute("weights", handle)
        for (*layer, name), array in zip(names, arrays, strict=True):
            (weights.setdefault(layer[0], {}) if layer else weights)[name] = array
        return weights

    def run(self, feeds: Mapping[str, Any], outputs: Sequence[str], mask: Any) -> dict[str, Array]:
        graph, outputs = self.graph, list(dict.fromkeys(outputs))
        _require_known(outputs, graph.names, "output", graph.outputs)
        _require_known(feeds, graph.placeholders, "input", graph.inputs)
        asked = outputs
        if self.normalizer and not set(outputs).isdisjoint(graph.outputs):
            asked = list(dict.fromkeys([*graph.outputs, *outputs]))
        needed = graph.needed_for(asked)
        if self.normalizer:
            needed = list(dict.fromkeys([*graph.inputs, *needed]))
        if missing := [name for name in needed if name not in feeds]:
            raise InvalidValueError(
                f"computing {_listing(outputs)} needs the input {_listing(missing)}. Pass it, or "
                "ask for other outputs."
            )
        session, wanted = self._session(), graph.placeholders
        arrays = {name: fit(session, name, feeds[name], wanted[name]) for name in needed}
        results = self._compute(session, self._whole, arrays, self._masks(mask), asked)
        return {name: results[asked.index(name)] for name in outputs}

    def call(self, inputs: Sequence[Any], mask: Any, stream: "Stream | None" = None) -> Any:
        graph, session = self.graph, self._session()
        if len(inputs) != len(graph.inputs):
            raise InvalidTypeError(
                f"got {len(inputs)} arrays. Pass one for each of {_listing(graph.inputs)}, in "
                "that order."
            )
        arrays, masks, singles = {}, self._masks(mask), []
        has_new_axis = False
        for name, x in zip(graph.inputs, inputs, strict=True):
            wanted = graph.placeholders[name]
            rank = x.ndim if isinstance(x, np.ndarray) else len(session.describe(x)[1])
            if stream and 0 < rank < 3 and wanted.shape and len(wanted.shape) == 3:  # One step.
                if wanted.shape[1]:
                    wanted = replace(wanted, shape=wanted.shape[:2])
                else:  # DL4J would put the time axis last.
                    x, rank, has_new_axis = np.expand_dims(x, -2), rank + 1, True
            singles.append(self._is_one_example(rank, wanted))
            if singles[-1]:
                x = np.asarray(x)[None]
                if name in masks:
                    masks[name] = np.asarray(masks[name])[None]
            arrays[name] = fit(session, name, x, wanted, widens=True)
        pipeline = stream.pipeline_in(session) if stream else self._whole
        results = self._compute(session, pipeline, arrays, masks, graph.outputs)
        if has_new_axis:
            results = [one[:, 0] if one.ndim == 3 else one for one in results]
        if singles and all(singles):
            results = [one[0, ...] if one.shape[:1] == (1,) else one for one in results]
        return results[0] if len(results) == 1 else dict(zip(graph.outputs, results, strict=True))

    def stream(self) -> "Stream":
        if not self._file.is_dl4j:
            raise UnsupportedError("a SameDiff graph keeps no state. Feed its state in yourself.")
        return Stream(self._session(), self._pipeline(self.normalizer, is_stream=True))

    def _is_one_example(self, rank: int, wanted: Placeholder) -> bool:
        if wanted.shape is not None:
            return rank == len(wanted.shape) - 1 and wanted.shape[0] in (None, 1)
        return rank == 1 and not wanted.takes_vector

    def _masks(self, mask: Any) -> dict[str, Any]:
        if mask is None:
            return {}
        if not self._file.is_dl4j:
            raise InvalidValueError("a SameDiff graph takes a mask only as one of its inputs.")
        names = self.graph.inputs
        if isinstance(mask, dict):
            _require_known(mask, names, "input", names)
            return mask
        if len(names) > 1:
            raise InvalidValueError(f"say whose mask it is, as in {{{names[0]!r}: mask}}.")
        return {names[0]: mask}

    def _compute(
        self, session: Session, pipeline: Resident, arrays: dict[str, Any], masks: dict[str, Any],
        outputs: Sequence[str],
    ) -> list[Array]:  # fmt: skip
        if not outputs:
            return []
        names, fitted, owners = list(arrays), [], []
        for name, mask in masks.items():
            wanted = self.graph.placeholders[name]
            fitted.append(fit_mask(session, name, mask, arrays[name], wanted))
            owners.append(names.index(name))
        request = names, list(arrays.values()), fitted, *owners, outputs
        labels = len(self.graph.outputs) * (outputs[0] in self.graph.outputs)
        request += len(self.graph.inputs), labels
        has_text = not self.graph.texts.isdisjoint(outputs)
        results = session.compute("model", pipeline.handle(session), *request, as_java=has_text)
        return [_read(session, array) for array in results] if has_text else results


class Stream:
    """The state of the recurrent layers, which cannot outlive its JVM."""

    def __init__(self, session: Session, pipeline: Resident) -> None:
        self._session, self._pipeline = session, pipeline

    def pipeline_in(self, session: Session) -> Resident:
        if session is not self._session:
            raise JvmError("the JVM died, and this stream's state with it. Start a new stream.")
        return self._pipeline


def _read(session: Session, array: Any) -> Array:
    type_name, shape = session.describe(array)
    if type_name != "UTF8":
        return session.to_numpy(array)
    return np.array(session.call("readText", int(session.bridge.hold(array))), str).reshape(shape)


def _listing(names: Collection[str]) -> str:
    return ", ".join(map(repr, names))


def _require_known(
    names: Collection[str], known: Collection[str], role: str, usual: Sequence[str]
) -> None:
    for name in names:
        if name not in known:
            near = difflib.get_close_matches(str(name), known, n=1)
            hint = f"Did you mean {near[0]!r}? " if near else ""
            raise InvalidValueError(
                f"the model has no {role} {name!r}. {hint}Its {role}s are {_listing(usual)}."
            )
