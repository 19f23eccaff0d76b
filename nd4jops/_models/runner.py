"""What computes a model, below the checks of `Model`."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, Protocol, TypeAlias

from nd4jops._dtypes import Array

#: Arrays by the name of the input, in the model's order. They may be the caller's own, so a runner
#: never writes to them. Each is in C order, has a batch axis, and has the signature's type: for
#: an embedding that is int64, within its table.
Feeds: TypeAlias = Mapping[str, Array]
#: From the next time steps to the model's outputs. Each feed has a time axis, and the same batch
#: as in the first call. A call that fails leaves the state as it was.
Step: TypeAlias = Callable[[Feeds], Sequence[Array]]


class Runner(Protocol):
    """The whole pipeline. Each runner applies the normalizer itself, so one checks the other."""

    def run(self, feeds: Feeds, masks: Feeds, wanted: Sequence[str]) -> Sequence[Array]:
        """An array for each name, which the caller may keep and change. Threads may call at once.

        An input's name stands for that input, normalized. Only the model's outputs have the labels'
        normalization undone: in a MultiLayerNetwork "output" has, and its last layer has not.
        `masks` has only the inputs that have one, each as 0 and 1 in the network's float type.
        """

    def stream(self) -> Step:
        """With a state of its own. `Model` has refused a network that cannot be run in pieces."""

    def weights(self) -> dict[str, Any]:
        """Copies, under DL4J's names and in its shapes: `{layer: {"W": array}}`."""

    def export(
        self, *, masked: tuple[str, ...], stream: bool, ranks: dict[str, int] | None
    ) -> bytes:
        """An ONNX file. `ranks` chooses among an input's shapes."""
