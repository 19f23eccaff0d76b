"""Running a translated network on ONNX Runtime."""

import re
import threading
import weakref
from collections.abc import Collection, Mapping, Sequence
from typing import Any, TypeAlias

import numpy as np
import onnxruntime

from nd4jops._dtypes import Array
from nd4jops._engine.runtime.threads import thread_count
from nd4jops._errors import InvalidValueError
from nd4jops._models.network import Network, versions
from nd4jops._models.onnx.messages import protos
from nd4jops._models.onnx.translation import Translation, mask_name, normalized_name
from nd4jops._models.runner import Feeds, Step

#: Each holds a copy of the weights, and threads.
_MOST_SESSIONS = 4
_FATAL_ONLY = 4
_Key: TypeAlias = tuple[Any, ...]


class Session:
    def __init__(self, model: protos.ModelProto) -> None:
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = thread_count(None)
        options.log_severity_level = _FATAL_ONLY
        # Otherwise its threads would hold their cores long after a call.
        options.add_session_config_entry("session.force_spinning_stop", "1")
        self._content, self._options = model.SerializeToString(), options
        self._outputs = [output.name for output in model.graph.output]
        self._open()
        _sessions.add(self)

    def _open(self) -> None:
        try:
            self._session = onnxruntime.InferenceSession(
                self._content, self._options, ["CPUExecutionProvider"], enable_fallback=False
            )
        except Exception as error:  # ONNX Runtime's errors have no common class.
            raise InvalidValueError(
                f"the network's layers do not fit together ({_cause(error)}). If DL4J runs it, "
                "load it with jvm.connect().load_model."
            ) from None

    def run(self, feeds: Feeds) -> list[Array]:
        try:
            results: list[Array] = self._session.run(self._outputs, feeds)
        except Exception as error:
            given = " and ".join(f"{name!r} of shape {x.shape}" for name, x in feeds.items())
            raise InvalidValueError(
                f"the network cannot take {given} ({_cause(error)}). Pass what it was trained on."
            ) from None
        return results


def _cause(error: Exception) -> str:
    """ONNX Runtime's message, without the places in its own source."""
    text = " ".join(str(error).split())
    node = re.search(r"Name:'(.*?)' Status|Node \((.*?)\) Op", text)
    cause = re.split(r" was false\. |\] |Status Message: ", text)[-1][:300].rstrip(". ")
    return f"at {node[1] or node[2]}: {cause}" if node else cause


_sessions: weakref.WeakSet[Session] = weakref.WeakSet()


class OnnxRunner:
    """It keeps a session for each way in which it is called. `normalizer` is that file's arrays."""

    def __init__(
        self, network: Network, normalizer: Mapping[str, Array], saved_by: str | None
    ) -> None:
        network.require_known()
        versions.changes(network.label, network.vertices, saved_by)
        self._network, self._saved_by = network, saved_by
        self._normalizer = normalizer
        self._sessions: dict[_Key, Session] = {}
        self._lock = threading.Lock()
        # What cannot be translated is refused now, if the network fixes its inputs' ranks.
        if all(wanted.forms for wanted in network.inputs.values()):
            self._translation(self._ranks({}), {})

    def run(self, feeds: Feeds, masks: Feeds, wanted: Sequence[str]) -> Sequence[Array]:
        mask_ranks = tuple((name, mask.ndim) for name, mask in masks.items()) if masks else ()
        key = (tuple(wanted), mask_ranks, *[x.ndim for x in feeds.values()])
        session = self._sessions.get(key) or self._session(key)
        return session.run(_with_masks(feeds, masks) if masks else feeds)

    def stream(self) -> Step:
        count, state = len(self._network.outputs), dict[str, Array]()
        sessions: dict[tuple[int, ...], Session] = {}

        def step(feeds: Feeds) -> Sequence[Array]:
            ranks = tuple(x.ndim for x in feeds.values())
            if ranks not in sessions:
                translation = self._translation(dict(zip(feeds, ranks, strict=True)), {}, True)
                sessions[ranks] = Session(translation.model(self._network.outputs))
                batch, g = len(next(iter(feeds.values()))), translation.graph
                for name, width in g.widths.items():
                    state.setdefault(name, np.zeros((batch, width), g.dtype))
            results = sessions[ranks].run({**feeds, **state})
            state.update(zip(list(state), results[count:], strict=True))
            return results[:count]

        return step

    def weights(self) -> dict[str, Any]:
        return self._network.weights()

    def export(
        self, masked: Collection[str] = (), stream: bool = False,
        ranks: Mapping[str, int] | None = None,
    ) -> bytes:  # fmt: skip
        """An ONNX file, with a mask for each of the `masked` inputs."""
        import onnx

        ranks = self._ranks(ranks or {})
        mask_ranks = {name: 4 if ranks[name] == 4 else 2 for name in masked}
        model = self._translation(ranks, mask_ranks, stream).model(self._network.outputs, True)
        Session(model)
        inferred = onnx.shape_inference.infer_shapes(model.SerializeToString()).graph.output
        for output, known in zip(model.graph.output, inferred, strict=True):
            axes = output.type.tensor_type.shape.dim, known.type.tensor_type.shape.dim
            for axis, found in zip(*axes, strict=True):
                if not found.dim_param.startswith("unk__"):
                    axis.CopyFrom(found)
        content: bytes = model.SerializeToString()
        onnx.checker.check_model(content)
        return content

    def exported(self, content: bytes) -> "Exported":
        return Exported(content)

    def _ranks(self, given: Mapping[str, int]) -> dict[str, int]:
        ranks = {}
        for name, wanted in self._network.inputs.items():
            if name not in given and not wanted.forms:
                raise InvalidValueError(
                    f"the network does not fix the number of dimensions of its input {name!r}. "
                    "Pass an example as like= or --like."
                )
            ranks[name] = given.get(name) or len(wanted.forms[0])
        return ranks

    def _translation(
        self, ranks: Mapping[str, int], mask_ranks: Mapping[str, int], is_stream: bool = False
    ) -> Translation:
        network, normalizer = self._network, self._normalizer
        return Translation(network, normalizer, self._saved_by, ranks, mask_ranks, is_stream)

    def _session(self, key: _Key) -> Session:
        wanted, mask_ranks, *ranks = key
        by_input = dict(zip(self._network.inputs, ranks, strict=True))
        session = Session(self._translation(by_input, dict(mask_ranks)).model(wanted))
        with self._lock:
            self._sessions[key] = session
            if len(self._sessions) > _MOST_SESSIONS:
                del self._sessions[next(iter(self._sessions))]
        return session


class Exported:
    """An exported file, which is asked for any of its layers."""

    def __init__(self, content: bytes) -> None:
        self._content = content
        self._sessions: dict[tuple[str, ...], Session] = {}

    def run(self, feeds: Feeds, masks: Feeds, wanted: Sequence[str]) -> Sequence[Array]:
        if tuple(wanted) not in self._sessions:
            model = protos.ModelProto.FromString(self._content)
            tensors = {name for node in model.graph.node for name in node.output}
            del model.graph.output[:]
            for name in wanted:
                is_normalized = normalized_name(name) in tensors
                model.graph.output.add(name=normalized_name(name) if is_normalized else name)
            self._sessions[tuple(wanted)] = Session(model)
        return self._sessions[tuple(wanted)].run(_with_masks(feeds, masks))


def _with_masks(feeds: Feeds, masks: Feeds) -> Feeds:
    return {**feeds, **{mask_name(name): mask for name, mask in masks.items()}}
