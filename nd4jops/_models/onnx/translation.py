"""A network and its normalizer as one ONNX graph."""

from collections.abc import Mapping, Sequence

import numpy as np

import nd4jops
from nd4jops._dtypes import Array
from nd4jops._errors import UnsupportedError
from nd4jops._models.network import Network, Vertex, versions
from nd4jops._models.network.layers.base import Flow, Layer, Mask, Parameters
from nd4jops._models.network.shapes import Free, Shape
from nd4jops._models.onnx.graph import Graph
from nd4jops._models.onnx.messages import protos, value_info
from nd4jops._models.onnx.normalizing import scalings

#: The first in which pooling has dilations, and the file format that goes with it.
_OPSET, _IR_VERSION = 19, 9
#: A protocol buffer ends at 2 GiB.
_MOST_BYTES = 2**31 - 2**24


def mask_name(name: str) -> str:
    return f"{name}_mask"


def normalized_name(name: str) -> str:
    return f"{name}/normalized"


class Translation:
    """For inputs, and masks, of given numbers of dimensions. It names tensors after the layers."""

    def __init__(
        self, network: Network, normalizer: Mapping[str, Array], saved_by: str | None,
        ranks: Mapping[str, int],
        mask_ranks: Mapping[str, int], is_stream: bool = False,
    ) -> None:  # fmt: skip
        self._network = network
        self._features = scalings(normalizer, list(network.inputs))
        self._labels = scalings(normalizer, network.outputs, "label_")
        parameters = network.parameters()
        names = self._names(mask_ranks)
        older = network.changes(saved_by)
        self._turns = saved_by is None or not versions.is_before(saved_by, "1.0.0-M1")
        if network.dtype not in (np.float16, np.float32, np.float64):
            raise network.refusal("its weights", f"the type {network.dtype} is not translated")
        # ONNX Runtime has few ops in float16.
        self.graph = g = Graph(np.promote_types(network.dtype, "f4"), names, is_stream)
        self._inputs: list[protos.ValueInfoProto] = []
        for name in network.inputs:
            g.scope = name
            g.inputs[name] = self._input(name, ranks[name], mask_ranks.get(name))
        self._flows = dict(g.inputs)
        previous = None
        for vertex in network.vertices:
            g.scope, g.is_older = vertex.name, older.get(vertex.name, False)
            self._flows[vertex.name] = self._vertex(vertex, previous, parameters[vertex.name])
            previous = vertex
        for name, source in network.output_sources.items():
            g.scope = name
            self._flows[name] = self._output(name, self._flows[source])

    def model(self, wanted: Sequence[str], is_described: bool = False) -> protos.ModelProto:
        """A stream's states follow the inputs, and their next values the outputs."""
        g, inputs = self.graph, list(self._inputs)
        outputs = [
            value_info(flow.name, self._network.dtype, [None] * flow.rank)
            if is_described
            else protos.ValueInfoProto(name=flow.name)
            for flow in map(self._flows.__getitem__, wanted)
        ]
        for name, width in g.widths.items():
            inputs.append(value_info(name, g.dtype, ["batch", width]))
            outputs.append(value_info(g.carried[name], g.dtype, ["batch", width]))
        if sum(values.nbytes for values in g.constants.values()) > _MOST_BYTES:
            raise self._network.refusal("its weights", "one ONNX file holds 2 GiB at most")
        model = protos.ModelProto(
            ir_version=_IR_VERSION, producer_name="nd4jops", producer_version=nd4jops.__version__
        )
        model.opset_import.add(version=_OPSET)
        model.graph.name = self._network.kind
        model.graph.input.extend(inputs)
        model.graph.output.extend(outputs)
        g.fill(model.graph)
        return model

    def _names(self, mask_ranks: Mapping[str, int]) -> set[str]:
        network = self._network
        own = {*network.inputs, *(vertex.name for vertex in network.vertices), *network.outputs}
        made = {*map(mask_name, mask_ranks), *map(normalized_name, network.inputs)}
        for name in own:
            is_both = name in network.inputs and name in network.outputs
            if not name or not name.isprintable() or name in made or is_both:
                raise network.refusal(f"the name {name[:200]!r}", "ONNX cannot name a tensor so")
        return own | made

    def _input(self, name: str, rank: int, mask_rank: int | None) -> Flow:
        g, wanted, scaling = (
            self.graph,
            self._network.inputs[name],
            self._features.get(name),
        )
        form = next((form for form in wanted.forms if len(form) == rank), (Free(),) * rank)
        x = Flow(self._declared(name, (Free("batch"), *form[1:]), bool(wanted.table)), rank)
        if mask_rank:
            is_timed = wanted.time_axis is not None and mask_rank == 2
            axes = (Free("time"),) if is_timed else (Free(),) * (mask_rank - 1)
            mask = self._declared(mask_name(name), (Free("batch"), *axes), False, name)
            x = x._replace(mask=Mask(mask, mask_rank))
        if scaling is None:
            return x
        x = scaling.apply(g, x, is_checked=rank > 1 and isinstance(form[1], int))
        return x.but(g.named(x.name, normalized_name(name)))

    def _declared(self, name: str, form: Shape, is_ids: bool, owner: str = "") -> str:
        g, stored = self.graph, self._network.dtype
        # Axes of one name must be equally long, which among several inputs only the batch is.
        prefix = f"{owner or name}_" * (len(self._network.inputs) > 1)
        axes = [n if isinstance(n, int) else (n.name and prefix + n.name) or None for n in form]
        dtype = np.int64 if is_ids else stored
        self._inputs.append(value_info(name, dtype, ["batch", *axes[1:]]))
        return name if is_ids or stored == g.dtype else g.cast(name, g.dtype)

    def _vertex(self, vertex: Vertex, previous: Vertex | None, p: Parameters) -> Flow:
        g, xs = self.graph, [self._flows[source] for source in vertex.sources]
        for step in vertex.steps:
            try:
                if step is vertex.layer and previous and previous.name in vertex.sources:
                    xs = [self._turned(x, previous.layer, step) for x in xs]
                xs = [step.join(g, xs, p)]
            except UnsupportedError as error:
                raise self._network.refusal(vertex.describe(step), str(error)) from None
        is_changed_later = vertex.name in self._labels or g.dtype != self._network.dtype
        if vertex.name in self._network.outputs and is_changed_later:
            return xs[0]
        return xs[0].but(g.named(xs[0].name, vertex.name))

    def _turned(self, x: Flow, before: Layer, layer: Layer) -> Flow:
        """From 1.0.0-M1 on, DL4J transposes between some neighbours whose formats differ."""
        layouts = {before.layout, layer.layout}
        if layouts == {"NCHW", "NHWC"} and self._turns:
            raise UnsupportedError("DL4J scrambles the axes after a layer of another format")
        if layouts == {"NCW", "NWC"} and self._turns:
            return x.but(self.graph("Transpose", x.of_rank(3), perm=[0, 2, 1]))
        return x

    def _output(self, name: str, x: Flow) -> Flow:
        g = self.graph
        if scaling := self._labels.get(name):
            x = scaling.revert(g, x)
        if g.dtype != self._network.dtype:
            x = x.but(g.cast(x.name, self._network.dtype))
        return x if x.name == name else x.but(g.named(x.name, name))
