"""Running a model on a real ND4J: a network on DL4J, or a SameDiff graph."""

import base64
import hashlib
import tempfile
import textwrap
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from nd4jops._dtypes import Array
from nd4jops._errors import FileFormatError, JvmCrashError, JvmError, UnsupportedError
from nd4jops._java.compiler import is_sound_zip
from nd4jops._jvm.bridge import pool, wire
from nd4jops._jvm.bridge.link import Link, is_java
from nd4jops._jvm.bridge.resident import Resident
from nd4jops._jvm.bridge.session import Session
from nd4jops._models import network as networks, pipeline, source as sources
from nd4jops._models.runner import Feeds, Step
from nd4jops._models.samediff_graph import Graph
from nd4jops._models.samediff_guard import Guard, UnsafeHere
from nd4jops._models.signature import Signature
from nd4jops._models.source import KINDS, Source

_LONGEST_CAUSE = 500


def load(link: Link, source: Source) -> pipeline.Pipeline:
    runner = SameDiffRunner(link, source) if source.network is None else Dl4jRunner(link, source)
    return pipeline.Pipeline(source, runner.signature, runner, runner.adopt)


class JvmRunner:
    signature: Signature

    def __init__(self, link: Link, source: Source) -> None:
        self.link, self._source, self._path = link, source, source.path.absolute()
        self._digest = _digest(self._path)
        self._has_loaded = False
        #: Whether the user holds the Java object, and so may have changed it.
        self._is_lent = False
        self._model = Resident(self._load)

    def _load(self, session: Session) -> Any:
        path = self._source.path
        if self._has_loaded and (self._is_lent or _digest(self._path) != self._digest):
            cause = "any change made through .java" if self._is_lent else f"what {path} once held"
            raise JvmError(f"the JVM died, and {cause} is lost with it. Load the model again.")
        try:
            reply = self._open(session, self._path)
        except JvmCrashError:
            raise
        except JvmError as error:
            cause = textwrap.shorten(str(error), _LONGEST_CAUSE)
            if self._source.network is not None and is_sound_zip(path):
                raise UnsupportedError(
                    f"{path} is a whole zip, but DL4J {session.version} cannot load it ({cause}). "
                    "Connect to the version that saved it."
                ) from None
            raise sources.refusal(path, f"is damaged, or is not {KINDS} ({cause}).") from None
        self._has_loaded = True
        return reply

    def _open(self, session: Session, path: Path) -> Any:
        loader, normalizer = "nd4jops.modern.SameDiffModel", self._source.normalizer
        if self._source.network is not None:
            session.add_dl4j()
            loader = "nd4jops.dl4j.Network"
        scaling = base64.b64encode(normalizer.content if normalizer else b"").decode()
        return session.call("loadModel", loader, str(path), scaling)

    def _save(self, folder: str) -> Path:
        """The model as it now stands."""
        session, path = self.link.session(), Path(folder, self._path.name)
        session.call("saveModel", self._model.handle(session), str(path))
        return path

    def adopt(self, x: Any, name: str) -> Array:
        if is_java(x):
            return self.link.owner_of(x).read(x)
        is_text = isinstance(x, np.ndarray) and x.dtype.kind == "U" and name != "mask"
        return x if is_text else pipeline.adopt(x, name)

    def java(self) -> Any:
        session = self.link.session()
        model = session.bridge.take(session.call("modelItself", self._model.handle(session)))
        self._is_lent = True
        return model

    def _weights(self) -> list[tuple[list[str], Array]]:
        session = self.link.session()
        handle = self._model.handle(session)
        names, arrays = session.call("weightNames", handle), session.compute("weights", handle)
        return list(zip(names, arrays, strict=True))

    def _asked(self, wanted: Sequence[str]) -> tuple[Sequence[str], int]:
        """With the number that are labels: a normalizer restores all of them at once, or none."""
        outputs, normalizer = self.signature.outputs, self._source.normalizer
        if normalizer and normalizer.scales_labels and not set(wanted).isdisjoint(outputs):
            return list(dict.fromkeys([*outputs, *wanted])), len(outputs)
        return wanted, 0

    def _compute(
        self, session: Session, handles: tuple[int, int, int], feeds: Feeds, masks: Feeds,
        keys: Sequence[str], labels: int, as_java: bool = False,
    ) -> list[Any]:  # fmt: skip
        """The handles are the model's, a stream's and a watch's, with 0 for none."""
        names, arrays = list(feeds), [_for_java(session, x) for x in feeds.values()]
        covers = [_for_java(session, mask) for mask in masks.values()]
        request = names, arrays, covers, *map(names.index, masks), keys
        counts = len(self.signature.inputs), labels
        return session.compute("model", *handles, *request, *counts, as_java=as_java)


class Dl4jRunner(JvmRunner):
    def __init__(self, link: Link, source: Source) -> None:
        assert source.network is not None
        self._network = network = source.network
        self.signature = Signature.of(network)
        #: The weights as this version must have them, if it would misread the file's.
        self._rearranged = network.flat_for(link.version, source.saved_by)
        #: Java knows a MultiLayerNetwork's layers by their numbers.
        self._keys: dict[str, str] = {}
        if network.kind == "MultiLayerNetwork":
            self._keys = {name: str(number) for number, name in enumerate(self.signature.layers)}
        super().__init__(link, source)
        self._model.reply(link.session())

    def _load(self, session: Session) -> Any:
        reply = super()._load(session)
        if self._rearranged is not None:
            flat = wire.holdable(self._rearranged.reshape(1, -1))
            session.compute("setParameters", reply["handle"], flat)
        return reply

    def run(
        self, feeds: Feeds, masks: Feeds, wanted: Sequence[str], stream: int = 0
    ) -> list[Array]:
        asked, labels = self._asked(wanted)
        outputs = self.signature.outputs
        keys = [name if name in outputs else self._keys.get(name, name) for name in asked]
        session = self.link.session()
        handles = self._model.handle(session), stream, 0
        results = self._compute(session, handles, feeds, masks, keys, labels)
        return results if asked is wanted else [results[asked.index(name)] for name in wanted]

    def stream(self) -> Step:
        home = self.link.session()
        self._model.reply(home)
        state = Resident(lambda session: session.call("newStream"))

        def step(feeds: Feeds) -> list[Array]:
            if self.link.session() is not home:
                raise JvmError("the JVM died, and this stream's state with it. Start a new stream.")
            return self.run(feeds, {}, self.signature.outputs, state.handle(home))

        return step

    def weights(self) -> dict[str, Any]:
        if self._rearranged is not None and not self._is_lent:
            return self._network.weights()
        found: dict[str, dict[str, Array]] = {}
        for (key, name), array in self._weights():
            found.setdefault(key, {})[name] = array
        keys = {layer: self._keys.get(layer, layer) for layer in self.signature.layers}
        return {layer: found[key] for layer, key in keys.items() if key in found}

    def export(self, **options: Any) -> bytes:
        from nd4jops._models.onnx import OnnxRunner

        normalizer = self._source.normalizer
        network, saved_by = self._network, self._source.saved_by
        if self._is_lent:
            with tempfile.TemporaryDirectory() as folder:
                network, saved_by = networks.read(self._save(folder)), self.link.version
        runner = OnnxRunner(network, normalizer.arrays if normalizer else {}, saved_by)
        return runner.export(**options)


class SameDiffRunner(JvmRunner):
    signature: Graph

    def __init__(self, link: Link, source: Source) -> None:
        super().__init__(link, source)
        self.signature = Graph(self._model.reply(link.session())["graph"])
        if not self.signature.outputs:
            raise FileFormatError(f"{source.path} holds no ops. Pass {KINDS}.")
        self._guard = Guard()
        #: The graph in the spare JVM, and the op for which every run goes there.
        self._copy = Resident(self._copy_to)
        self._unsafe_op: str | None = None

    def run(self, feeds: Feeds, masks: Feeds, wanted: Sequence[str]) -> list[Array]:
        self.signature.require_inference(self._asked(wanted)[0])
        home, op = self.link.session(), self._unsafe_op
        if op is None:
            try:
                return self._run_in(home, self._model, feeds, wanted)
            except UnsafeHere as unsafe:
                op = unsafe.op
                self._unsafe_op = op if unsafe.is_usual else None
        copy = Resident(self._copy_to) if self._is_lent else self._copy
        with pool.spare(home.version, feeds.values()) as child:
            try:
                return self._run_in(child, copy, feeds, wanted)
            except JvmCrashError as error:
                shapes = ", ".join(f"{name!r} of shape {x.shape}" for name, x in feeds.items())
                raise JvmCrashError(
                    f"the graph crashed on {shapes}. For the sake of its {op} it ran in a JVM of "
                    f"its own, so nothing else is lost ({str(error).partition('. ')[0]})."
                ) from None

    def _run_in(
        self, session: Session, model: Resident, feeds: Feeds, wanted: Sequence[str]
    ) -> list[Array]:
        (asked, labels), handle = self._asked(wanted), model.handle(session)
        has_text = not self.signature.texts.isdisjoint(asked)

        def compute(watch: int) -> list[Any]:
            return self._compute(session, (handle, 0, watch), feeds, {}, asked, labels, has_text)

        results = self._guard.run(session, compute)
        results = [results[asked.index(name)] for name in wanted]
        return [session.read(array) for array in results] if has_text else results

    def _copy_to(self, child: Session) -> Any:
        with tempfile.TemporaryDirectory() as folder:
            return self._open(child, self._save(folder))

    def weights(self) -> dict[str, Any]:
        return {name: array for (name,), array in self._weights()}

    def stream(self) -> Step:
        raise UnsupportedError("a SameDiff graph keeps no state. Feed its state in yourself.")

    def export(self, **options: Any) -> bytes:
        raise UnsupportedError("a SameDiff graph cannot be written as ONNX. Keep it on the JVM.")


def _for_java(session: Session, x: Array) -> Any:
    """A copy, since some layers write to their input. Another process gets one anyway."""
    if x.dtype.kind == "U":
        return session.make_text(x)
    return x.copy() if session.shares_memory else x


def _digest(path: Path) -> bytes | None:
    try:
        with path.open("rb") as stream:
            return hashlib.file_digest(stream, "sha256").digest()
    except OSError:
        return None
