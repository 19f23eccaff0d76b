"""From a configuration.json to its vertices, in the order of computing and of the weights."""

import collections
import json
import re
from collections.abc import Sequence
from typing import Any, NamedTuple

from nd4jops._errors import FileFormatError
from nd4jops._models.network.layers import Layer, build
from nd4jops._models.network.settings import Settings

STACK, GRAPH = "MultiLayerNetwork", "ComputationGraph"
#: A layer has about ten objects.
MOST_VERTICES, MOST_OBJECTS = 10_000, 200_000
#: What any release writes around the layers: in a network, a LayerVertex, or a layer's "conf".
_OUTER_KEYS = re.compile(
    "@class|confs|inputPreProcessors|vertices|vertexInputs|network(In|Out)puts|dataType|layer"
    "|topologicalOrder(Str)?|layerConf|preProcessor|outputVertex|variables|defaultConfiguration"
    "|backprop(Type)?|cacheMode|(epoch|iteration)Count|extraArgs|(inference|training)WorkspaceMode"
    "|(l1|l2|learningRate)ByParam|leakyreluAlpha|learningRatePolicy|lrPolicy.*|legacyBatchScaledL2"
    "|maxNumLineSearchIterations|miniBatch|minimize|numIterations|optimizationAlgo|pretrain|seed"
    "|redistributeParams|stepFunction|tbptt(Back|Fwd)Length|useDropConnect|useRegularization"
    "|validateOutputLayerConfig|dampingFactor|useSchedules|timeSeriesLength"
)


class Vertex(NamedTuple):
    name: str
    layer: Layer
    #: The inputs and vertices that it reads.
    sources: Sequence[str]
    preprocessor: Layer | None = None

    @property
    def steps(self) -> list[Layer]:
        return [*filter(None, [self.preprocessor]), self.layer]

    def describe(self, step: Layer) -> str:
        role = "the layer" if step is self.layer else "the preprocessor of"
        return f"{role} {self.name[:200]!r} ({step.type[:200]})"


class Configuration(NamedTuple):
    kind: str
    inputs: list[str]
    #: The vertex that gives each.
    outputs: dict[str, str]
    vertices: list[Vertex]
    #: As DL4J spells it. It counts only if there are no weights.
    element_type: str
    #: Those outside the layers, which refuse their own.
    unknown_keys: Sequence[str] = ()

    def summary(self) -> dict[str, Any]:
        """For `nd4jops info`. Only a graph names its inputs, and the sources of its layers."""
        is_graph, layers = self.kind == GRAPH, []
        for name, layer, sources, before in self.vertices:
            refusal = layer.refusal or (before and before.refusal)
            layers.append({
                "name": name,
                "type": layer.type,
                "n_in": layer.n_in,
                "n_out": layer.n_out,
                "activation": layer.activation_name,
                "details": list(layer.details),
                "inputs": list(sources) * is_graph,
                "preprocessor": before and " ".join([before.type, *before.details]),
                "refusal": refusal and str(refusal),
            })  # fmt: skip
        names = {"inputs": self.inputs * is_graph, "outputs": list(self.outputs) * is_graph}
        return {"kind": self.kind, **names, "layers": layers}


def parse(text: str) -> Configuration:
    if text.count("{") > MOST_OBJECTS:
        raise FileFormatError(f"it has more than {MOST_OBJECTS:,} objects")
    try:
        whole = json.loads(text)
        parsed = _graph(whole) if "vertices" in whole else _stack(whole)
        return parsed._replace(unknown_keys=_unknown_keys(whole))
    except FileFormatError:
        raise
    except json.JSONDecodeError as error:
        raise FileFormatError(f"the JSON is damaged at line {error.lineno}") from error
    except (AttributeError, LookupError, RecursionError, TypeError, ValueError) as error:
        raise FileFormatError(f"it describes no {STACK} or {GRAPH}") from error


def _unknown_keys(whole: Any) -> list[str]:
    outer = [whole, *whole.get("confs", ())]
    for vertex in whole.get("vertices", {}).values():
        fields = vertex.get("underlying") or vertex.get("LayerVertex") or vertex
        if "layerConf" in fields:
            outer += fields, fields["layerConf"]
    keys = {key for fields in outer for key, value in fields.items() if value is not None}
    return sorted(key for key in keys if not _OUTER_KEYS.fullmatch(key))


def _stack(whole: Any) -> Configuration:
    confs, preprocessors = _bounded(whole["confs"]), whole.get("inputPreProcessors") or {}
    if stray := set(preprocessors).difference(map(str, range(len(confs)))):
        raise FileFormatError(
            f"it has a preprocessor for a layer {min(stray)[:20]}, and no such layer"
        )
    vertices: dict[str, Vertex] = {}
    before = "input"
    for position, conf in enumerate(confs):
        settings = _layer_settings(conf)
        name = settings.text("layerName") or f"layer{position}"
        # DL4J lets a stack's layers share a name.
        while name in vertices or name == "input" or (name == "output" and conf is not confs[-1]):
            name += f"_{position}"
        preprocessor = _preprocessor(preprocessors.get(str(position)))
        vertices[name], before = Vertex(name, build(settings), [before], preprocessor), name
    return Configuration(
        STACK, ["input"], {"output": before}, list(vertices.values()), _element_type(whole)
    )


def _graph(whole: Any) -> Configuration:
    inputs, outputs = _names(whole["networkInputs"]), _names(whole["networkOutputs"])
    vertices = {
        name: _vertex(name, Settings(value), _names(whole["vertexInputs"][name]))
        for name, value in _bounded(whole["vertices"]).items()
    }
    known = {*inputs, *vertices}
    if len(known) < len(inputs) + len(vertices):
        raise FileFormatError("it has two inputs or vertices of one name")
    for name in (*outputs, *(source for vertex in vertices.values() for source in vertex.sources)):
        if name not in known:
            raise FileFormatError(f"it uses a vertex {name[:200]!r}, and has none of that name")
    # The order is stored from 1.0 on.
    order = whole.get("topologicalOrderStr") or _java_order(inputs, vertices)
    done = set(inputs)
    for name in filter(vertices.__contains__, order):
        if name not in done and done.issuperset(vertices[name].sources):
            done.add(name)
    if len(order) != len(known) or done != known:
        raise FileFormatError("its vertices form a loop, or are listed in an impossible order")
    ordered = [vertices[name] for name in order if name in vertices]
    return Configuration(
        GRAPH, inputs, dict(zip(outputs, outputs, strict=True)), ordered, _element_type(whole)
    )


def _vertex(name: str, settings: Settings, sources: list[str]) -> Vertex:
    if settings.type == "FrozenVertex" and settings.child("underlying").type == "LayerVertex":
        settings = settings.child("underlying")
    if settings.type != "LayerVertex":
        return Vertex(name, build(settings), sources)
    layer = build(_layer_settings(settings.raw("layerConf")))
    return Vertex(name, layer, sources, _preprocessor(settings.raw("preProcessor")))


def _layer_settings(conf: Any) -> Settings:
    return Settings(conf["layer"], conf)


def _preprocessor(value: Any) -> Layer | None:
    return None if value is None else build(Settings(value))


def _java_order(inputs: list[str], vertices: dict[str, Vertex]) -> list[str]:
    """DL4J's breadth-first sort. It visits a vertex's readers in the order of a Java HashSet."""
    names = [*inputs, *vertices]
    waiting = {name: set(vertex.sources) for name, vertex in vertices.items()}
    readers = collections.defaultdict(list)
    for number, name in enumerate(vertices, len(inputs)):
        for source in waiting[name]:
            readers[source].append(number)
    order = list(inputs)
    for name in order:
        slots = 16
        while len(readers[name]) > slots * 3 // 4:
            slots *= 2
        for _, number in sorted((number % slots, number) for number in readers[name]):
            waiting[names[number]].remove(name)
            if not waiting[names[number]]:
                order.append(names[number])
    return order


def _element_type(whole: Any) -> str:
    return str(whole.get("dataType"))


def _bounded(vertices: Any) -> Any:
    if not 0 < len(vertices) <= MOST_VERTICES:
        raise FileFormatError(
            f"it has {len(vertices):,} layers, and may have 1 to {MOST_VERTICES:,}"
        )
    return vertices


def _names(values: Any) -> list[str]:
    if not isinstance(values, list) or not all(isinstance(name, str) for name in _bounded(values)):
        raise TypeError(values)
    return values
