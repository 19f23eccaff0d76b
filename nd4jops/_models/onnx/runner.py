"""Running a translated network on ONNX Runtime."""

from collections.abc import Collection, Mapping, Sequence
from typing import Any

from nd4jops._dtypes import Array
from nd4jops._errors import InvalidValueError
from nd4jops._models.network import Network
from nd4jops._models.onnx.messages import protos
from nd4jops._models.onnx.session import Session
from nd4jops._models.onnx.translation import Translation, mask_name, normalized_name
from nd4jops._models.runner import Feeds, Step

#: Each holds a copy of the weights, and threads.
_MOST_SESSIONS = 4


class OnnxRunner:
    """It keeps a session for each way in which it is called. `normalizer` is that file's arrays."""

    def __init__(
        self, network: Network, normalizer: Mapping[str, Array], saved_by: str | None
    ) -> None:
        network.require_known()
        network.changes(saved_by)
        self._network, self._saved_by = network, saved_by
        self._normalizer = normalizer
        self._sessions: dict[tuple[Any, ...], Session] = {}
        # What cannot be translated is refused now, if the network fixes its inputs' ranks.
        if all(wanted.forms for wanted in network.inputs.values()):
            self._translation(self._ranks({}), {})

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_sessions": {}}

    def run(self, feeds: Feeds, masks: Feeds, wanted: Sequence[str]) -> Sequence[Array]:
        session = self._session(feeds, masks, wanted, is_stream=False)
        return session.run(_with_masks(feeds, masks) if masks else feeds)

    def stream(self) -> Step:
        outputs, state = self._network.outputs, dict[str, Array]()

        def step(feeds: Feeds) -> Sequence[Array]:
            session = self._session(feeds, {}, outputs, is_stream=True)
            results = session.run({**feeds, **(state or session.first_states(feeds))})
            state.update(zip(session.inputs[len(feeds) :], results[len(outputs) :], strict=True))
            return results[: len(outputs)]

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

    def _session(
        self, feeds: Feeds, masks: Feeds, wanted: Sequence[str], is_stream: bool
    ) -> Session:
        mask_ranks = tuple((name, mask.ndim) for name, mask in masks.items()) if masks else ()
        key = (is_stream, mask_ranks, *wanted, *[x.ndim for x in feeds.values()])
        session = self._sessions.get(key)
        if session is None or session.is_inherited:
            ranks = {name: x.ndim for name, x in feeds.items()}
            session = Session(self._translation(ranks, dict(mask_ranks), is_stream).model(wanted))
            # A new dict, since other threads may be reading this one.
            self._sessions = dict([*self._sessions.items(), (key, session)][-_MOST_SESSIONS:])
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
