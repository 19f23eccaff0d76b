"""Building an ONNX graph, one node at a time."""

import itertools
from collections.abc import Callable, Collection, Mapping, Sequence
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import DTypeLike

from nd4jops._dtypes import Array
from nd4jops._errors import UnsupportedError
from nd4jops._models.network.layers.base import Flow
from nd4jops._models.onnx.messages import element_type, node, protos, tensor, value_info

#: A tensor's name; or a constant, whose floats get the graph's type and whose integers are int64.
#: None leaves out an optional input.
Operand: TypeAlias = str | Array | float | list[int] | None
_MOST_TENSORS = 200_000


class Graph:
    """Calling it adds a node, and gives the name of its output."""

    def __init__(self, dtype: DTypeLike, reserved: Collection[str], is_stream: bool) -> None:
        self.dtype: np.dtype[Any] = np.dtype(dtype)
        self.is_double = self.dtype == np.float64
        #: Whether the layer at hand was saved before its `change`.
        self.is_older = False
        #: New nodes and tensors are named after this.
        self.scope = ""
        self.inputs: dict[str, Flow] = {}
        #: Of a stream: each state's width, and the tensor that holds its next value.
        self.widths: dict[str, int] = {}
        self.carried: dict[str, str] = {}
        self.constants: dict[str, Array] = {}
        self.nodes: list[protos.NodeProto] = []
        self._is_stream, self._taken, self._numbers = is_stream, set(reserved), itertools.count(2)
        self._fresh: str | None = None

    def __call__(self, op: str, *inputs: Operand, **attributes: Any) -> str:
        self._fresh = self.several(1, op, *inputs, **attributes)[0]
        return self._fresh

    def several(self, count: int, op: str, *inputs: Operand, **attributes: Any) -> list[str]:
        if len(self._taken) > _MOST_TENSORS:
            raise UnsupportedError(f"the graph grows past {_MOST_TENSORS:,} tensors")
        names = [self._operand(one) for one in inputs]
        while not names[-1]:
            names.pop()
        outputs = [self.unique(f"{self.scope}/{op}") for _ in range(count)]
        self.nodes.append(node(op, names, outputs, **attributes))
        self._fresh = None
        return outputs

    def cast(self, x: str, dtype: DTypeLike) -> str:
        return self("Cast", x, to=element_type(dtype))

    def pad(
        self, x: str, rank: int, margins: Mapping[int, tuple[int, int]], fill: float = 0
    ) -> str:
        """ONNX Runtime misreads a Pad that lists only some axes, if a Transpose is beside it."""
        pads = [margins.get(axis, (0, 0))[side] for side in (0, 1) for axis in range(rank)]
        return self("Pad", x, pads, float(fill))

    def named(self, x: str, name: str) -> str:
        """The same values, under a reserved name."""
        if x != self._fresh:
            self("Identity", x)
        self.nodes[-1].output[0], self._fresh = name, None
        return name

    def unique(self, name: str) -> str:
        found = name
        while found in self._taken:
            found = f"{name}_{next(self._numbers)}"
        self._taken.add(found)
        return found

    def given(self, name: str) -> Flow:
        """One of the network's inputs."""
        if name not in self.inputs:
            raise UnsupportedError(f"it needs an input {name[:200]!r}, which the network lacks")
        return self.inputs[name]

    def batch(self) -> str:
        """The number of examples, as a vector of one."""
        return self("Shape", next(iter(self.inputs.values())).name, end=1)

    def state(self, label: str, width: int) -> str | None:
        """In a stream, a new input of the shape (batch, width)."""
        if not self._is_stream:
            return None
        name = self.unique(f"{self.scope}/{label}")
        self.widths[name] = width
        return name

    def carry(self, state: str, end: str) -> None:
        self._fresh = None
        self.carried[state] = self.named(end, self.unique(f"{state}_next"))

    def scan(
        self,
        step: Callable[[Sequence[str], Sequence[str]], Sequence[str]],
        states: Sequence[str],
        sequences: Sequence[str],
    ) -> list[str]:
        """The last states, and then the first state after every step."""
        outer, self.nodes = self.nodes, []
        before = [self.unique(f"{self.scope}/state") for _ in states]
        now = [self.unique(f"{self.scope}/step") for _ in sequences]
        after = step(before, now)
        outputs = [self("Identity", name) for name in (*after, after[0])]
        takes, gives = (
            [value_info(name, self.dtype) for name in names] for names in (before + now, outputs)
        )
        body = protos.GraphProto(node=self.nodes, name=self.scope, input=takes, output=gives)
        self.nodes = outer
        return self.several(
            len(outputs), "Scan", *states, *sequences, body=body, num_scan_inputs=len(sequences)
        )

    def fill(self, graph: protos.GraphProto) -> None:
        """With the nodes and the constants on which its outputs depend."""
        needed, nodes = {output.name for output in graph.output}, []
        for outer in reversed(self.nodes):
            if not needed.isdisjoint(outer.output):
                nodes.append(outer)
                inner = [one for attribute in outer.attribute for one in attribute.g.node]
                needed.update(name for one in (outer, *inner) for name in one.input)
        graph.node.extend(reversed(nodes))
        for name, values in self.constants.items():
            if name in needed:
                graph.initializer.append(tensor(name, values))

    def _operand(self, operand: Operand) -> str:
        if operand is None or isinstance(operand, str):
            return operand or ""
        values, name = np.asarray(operand), self.unique(f"{self.scope}/constant")
        is_whole = values.dtype.kind == "i" or not values.size
        self.constants[name] = values.astype(np.int64 if is_whole else self.dtype, copy=False)
        return name
