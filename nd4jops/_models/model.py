"""The one class of loaded models, and loading one with no JVM."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

from nd4jops._dtypes import Array
from nd4jops._errors import InvalidTypeError, names_errors
from nd4jops._models import source as sources
from nd4jops._models.pipeline import Pipeline
from nd4jops._models.signature import Signature
from nd4jops._models.source import NormalizerChoice, PathLike
from nd4jops._storage import atomic_write


@names_errors
def load_model(
    path: PathLike, *, normalizer: NormalizerChoice = None, saved_by: str | None = None
) -> "Model":
    """Open a DL4J MultiLayerNetwork or ComputationGraph zip, to run on ONNX Runtime with no JVM.

    It needs the `onnx` extra. `jvm.connect().load_model` runs DL4J itself, and SameDiff graphs.

    Args:
        normalizer: A file of NormalizerSerializer's. The default is the zip's own, if any, and
            False gives the bare network.
        saved_by: The DL4J version that saved it, such as "1.0.0-beta7". It is needed only where
            versions read the same bytes differently, and an error then asks for it.
    """
    source = sources.read(path, normalizer, saved_by)
    if source.network is None:
        raise sources.refusal(
            source.path,
            "is no DL4J model zip. A SameDiff graph runs only on ND4J: open it with "
            "jvm.connect().load_model, or with `nd4jops pipeline --backend jvm`.",
        )
    from nd4jops._models.onnx import OnnxRunner

    runner = OnnxRunner(
        source.network, source.normalizer.arrays if source.normalizer else {}, saved_by
    )
    return Model(Pipeline(source, Signature.of(source.network), runner))


class Model:
    """A saved model, from either `load_model`. Printing it shows its inputs and outputs."""

    def __init__(self, pipeline: Pipeline) -> None:
        self._pipeline, self._signature = pipeline, pipeline.signature

    def __repr__(self) -> str:
        return f"<Model {self._pipeline.source.path.name}: {self.inputs} -> {self.outputs}>"

    def __str__(self) -> str:
        lines = [str(self._pipeline.source.path)]
        for name, placeholder in self._signature.placeholders.items():
            note = "" if name in self.inputs else ", not needed for these outputs"
            lines.append(f"  input   {name}: {placeholder}{note}")
        lines += [f"  output  {name}" for name in self.outputs]
        if normalizer := self._pipeline.source.normalizer:
            lines.append(f"  normalizer  {normalizer.file.entry or normalizer.file}")
        return "\n".join(lines)

    @names_errors
    def __call__(self, *inputs: Any, mask: Any = None) -> Any:
        """The whole pipeline: normalize, run, and undo the labels' normalization if it was fitted.

        It takes an array for each of `inputs`, or one dict of them. An array may be one example
        with no batch axis. It gives an array, or a dict if there are several outputs. `mask` is an
        array, or a dict by input.
        """
        return _sole(self._pipeline.call(inputs, mask))

    @property
    def inputs(self) -> list[str]:
        """The names of the inputs that `outputs` need."""
        return list(self._signature.inputs)

    @property
    def outputs(self) -> list[str]:
        """The declared outputs, or else the last results that need no label."""
        return list(self._signature.outputs)

    @property
    def layers(self) -> list[str]:
        """The layers and vertices, or a SameDiff graph's results, in the order of computing."""
        return list(self._signature.layers)

    @property
    def weights(self) -> dict[str, Any]:
        """Copies, as `{layer: {"W": array, "b": array}}`, or for SameDiff `{variable: array}`."""
        return self._pipeline.runner.weights()

    @property
    def java(self) -> Any:
        """The network or the SameDiff itself, on a JVM. Training it changes this model."""
        if (java := getattr(self._pipeline.runner, "java", None)) is None:
            raise AttributeError(
                "this model runs with no JVM. For one with .java, use jvm.connect().load_model."
            )
        return java()

    @names_errors
    def run(
        self, inputs: Mapping[str, Any], outputs: Sequence[str] | None = None, *, mask: Any = None
    ) -> dict[str, Array]:
        """The whole pipeline, by name. `outputs` may name any layer, variable or input."""
        if not isinstance(inputs, Mapping):
            example = ", ".join(f"{name!r}: x" for name in self.inputs)
            raise InvalidTypeError(f"inputs must map names to arrays, as in {{{example}}}.")
        names = self._signature.outputs if outputs is None else _names(outputs, "outputs")
        return self._pipeline.run(inputs, names, mask, is_lenient=False)

    @names_errors
    def stream(self) -> Callable[..., Any]:
        """A function like the model itself, whose recurrent layers keep their state between calls.

        It takes one time step as (batch, features), or several as the model does. A network whose
        stream would not give what the whole sequence gives is refused.
        """
        advance = self._pipeline.stream()

        @names_errors
        def step(*inputs: Any) -> Any:
            return _sole(advance(self._pipeline.by_name(inputs)))

        return step

    @names_errors
    def to_onnx(
        self, path: PathLike, *, masks: Sequence[str] = (), stream: bool = False, like: Any = None
    ) -> None:
        """Write the network as it now stands, with its normalizer, as one ONNX file.

        Args:
            masks: The inputs for which the file takes a mask too.
            stream: Whether it takes and gives the recurrent layers' state.
            like: A sample of the input, or a dict of them, if the network takes several shapes.
        """
        pipeline = self._pipeline
        samples = {} if like is None else pipeline.samples(pipeline.by_name([like]))
        content = pipeline.export(_names(masks, "masks"), bool(stream), samples)
        with atomic_write(path) as file:
            file.write(content)


def pipeline_of(model: Model) -> Pipeline:
    """For the layers above, which need more of a model than its users do."""
    return model._pipeline


def _names(given: Any, role: str) -> list[str]:
    is_several = isinstance(given, Iterable) and not isinstance(given, str)
    names = list(given) if is_several else [given]
    if not all(isinstance(name, str) for name in names):
        raise InvalidTypeError(f"{role} is {given!r}. Pass names, as a list of strings.")
    return list(dict.fromkeys(names))


def _sole(results: dict[str, Array]) -> Any:
    return results.popitem()[1] if len(results) == 1 else results
