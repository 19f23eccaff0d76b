"""The other libraries, each given its own kind of array before the clock starts."""

from collections.abc import Callable
from typing import Any

import jax
import ml_dtypes
import numpy as np
import polars
import torch

from benchmarks.timing import CORES
from nd4jops._nd4j.faults import quiet

jax.config.update("jax_enable_x64", True)  # Or it would narrow float64 and int64 inputs.
jax.config.update("jax_platforms", "cpu")
torch.set_num_threads(CORES)

#: A peer prepares its inputs, and returns the call to time.
Peer = Callable[..., Callable[[], Any]]


def with_numpy(function: Callable[..., Any]) -> Peer:
    return lambda *arrays: lambda: function(*arrays)


def with_torch(function: Callable[..., Any]) -> Peer:
    def prepare(*arrays: np.ndarray) -> Callable[[], Any]:
        tensors = [_tensor(array) for array in arrays]
        return lambda: function(*tensors)

    return prepare


def with_jax(function: Callable[..., Any]) -> Peer:
    """Jitted. JAX has no strided arrays, so it gets a contiguous copy for free."""

    def prepare(*arrays: np.ndarray) -> Callable[[], Any]:
        compiled, inputs = jax.jit(function), [jax.numpy.asarray(array) for array in arrays]
        return lambda: jax.block_until_ready(compiled(*inputs))

    return prepare


def with_polars(function: Callable[..., Any]) -> Peer:
    def prepare(*arrays: np.ndarray) -> Callable[[], Any]:
        series = [polars.Series(array) for array in arrays]
        return lambda: function(*series)

    return prepare


def with_nd4j(function: Callable[..., Any]) -> Peer:
    """ND4J 1.0.0-M2.1 in this process, on the same memory, and not charged for our warnings."""
    unwarned = quiet()(function)
    return lambda *arrays: lambda: unwarned(*arrays, backend="jvm")


def _tensor(array: np.ndarray) -> torch.Tensor:
    if array.dtype == ml_dtypes.bfloat16:
        return torch.from_numpy(array.view(np.int16)).view(torch.bfloat16)
    return torch.from_numpy(array)


def as_numpy(answer: Any) -> np.ndarray:
    """Any peer's answer as float64 or complex128. Of several arrays, the last."""
    if isinstance(answer, tuple):
        answer = answer[-1]
    if isinstance(answer, torch.Tensor) and answer.dtype == torch.bfloat16:
        answer = answer.float()
    answer = np.asarray(answer)
    return answer.astype(complex if answer.dtype.kind == "c" else float)
