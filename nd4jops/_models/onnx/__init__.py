"""A DL4J network as an ONNX graph, and running that."""

import os

from nd4jops._errors import UnsupportedError

# By default ONNX Runtime reports to its maker, from a thread that also keeps a fork from exiting.
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")

try:
    from nd4jops._models.onnx.runner import OnnxRunner
except ModuleNotFoundError as error:
    raise UnsupportedError(
        f"running a network with no JVM needs the package {error.name}. Install it with "
        "pip install 'nd4jops[onnx]'."
    ) from error

__all__ = ["OnnxRunner"]
