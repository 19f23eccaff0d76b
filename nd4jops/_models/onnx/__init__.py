"""A DL4J network as an ONNX graph, and running that."""

from nd4jops._errors import UnsupportedError

try:
    from nd4jops._models.onnx.runner import OnnxRunner
except ModuleNotFoundError as error:
    raise UnsupportedError(
        f"running a network with no JVM needs the package {error.name}. Install it with "
        "pip install 'nd4jops[onnx]'."
    ) from error

__all__ = ["OnnxRunner"]
