"""Which kernels each built-in scan has, and for which operands."""

import functools
import math
from collections.abc import Sequence
from dataclasses import dataclass

from nd4jops._engine.runtime.kernels import Recipe, kernel
from nd4jops._engine.runtime.operands import Operand
from nd4jops._engine.runtime.records import float_bits, pack
from nd4jops._engine.scan.contract import Kernels
from nd4jops._engine.search.ranking import Ranking
from nd4jops._engine.vectors.element import Element
from nd4jops._ops.records import Step

# Three words for each of a block's eight strips; or a state.
_SUMMARY_WORDS = {"serial": 0, "prefix": 24, "strips": 24, "logsumexp": 3}
_STRIP_TYPES = {"f8", "f4", "f2", "g2"}


class StepKernels(Kernels):
    # Going across pays as soon as the lanes fill one vector, since a row has no fixed cost.
    min_lanes = 8

    def __init__(self, step: Step, is_masked: bool, skips_nan: bool) -> None:
        if skips_nan and step.skipping:
            step = step._replace(name=step.skipping)
        self._reads_mask = is_masked and not step.neutral
        if self._reads_mask:
            step = Step(step.kind, f"masked_{step.name}", step.initial, step.inputs)
        self.step, self._kind = step, {"c": "f", "m": "i"}.get(step.kind, step.kind)
        self.outputs = self._kind * (1 + (step.kind == "c"))
        self.inputs = self.outputs * step.inputs + self._kind * self._reads_mask
        self.state_size, self.is_exact = len(step.initial), step.is_exact
        self.summary_size = self.state_size if step.is_exact else _SUMMARY_WORDS[step.family]
        self.neutral = self._words(step.neutral)

    @functools.cache  # noqa: B019  # `step_kernels` keeps every instance anyway.
    def params(self, skip_nan: bool = False, shows_identity: bool = False) -> bytes:
        """Where the identity itself may be shown, it should read 0.0 rather than -0.0."""
        initial = [word + 0 if skip_nan or shows_identity else word for word in self.step.initial]
        return pack(*self._words(initial), skip_nan)

    def _words(self, numbers: Sequence[float]) -> list[int]:
        return [float_bits(number) if self._kind == "f" else int(number) for number in numbers]

    def reads_in_place(self, operands: Sequence[Operand], across: bool) -> bool:
        source, result = (Element.parse(operands[k].element) for k in (0, -1))
        # Rarer pairs of types are staged, which spares a kernel for each.
        is_widened = result.size == 8 and result.is_float == source.is_float
        if not (is_widened or (result[:2] == source[:2] and result.kind != "b")):
            return False
        if across or self.step.family in ("serial", "prefix"):
            return True
        if self.step.family == "logsumexp":
            return False
        names = [operand.element for operand in operands]
        # The second input may be one number, and a fold's output has no stride either.
        steps = [one.strides[0] / Element.parse(one.element).size for one in operands]
        is_adjacent = steps[0] == 1 and {0, 1}.issuperset(steps)
        is_mask = names[1] == "b1" and self.step.name == "add_in_segments"
        return is_adjacent and _STRIP_TYPES.issuperset(names[:: 2 if is_mask else 1])

    def recipe(self, across: bool, elements: Sequence[str]) -> Recipe:
        exact = "serial.durations" if self.step.kind == "m" else "serial.exact"
        along = exact if self.is_exact else f"{self.step.family}.along"
        factory = f"scan.{'serial.across' if across else along}"
        return factory, self.step.name, self._kind, self.state_size, len(self.inputs), *elements

    def address(self, mode: int, across: bool, elements: Sequence[str]) -> int:
        return kernel(*self.recipe(across, elements)).address

    def by_group(self, mode: int, inputs: Sequence[str], outputs: Sequence[str]) -> int:
        return kernel("scan.serial.by_group", *self.recipe(False, [*inputs, *outputs])[1:]).address


step_kernels = functools.cache(StepKernels)


@dataclass(frozen=True)
class WinnerKernels(Kernels):
    """The running value and index of a built-in index op."""

    ranking: Ranking
    #: Whether the value is a magnitude that the ranking's settings do not already make of it.
    is_magnitude: bool
    #: Whether a mask and resets are two more inputs.
    has_flags: bool

    outputs, state_size, summary_size, is_exact = "ii", 4, 4, True

    @property
    def inputs(self) -> str:  # type: ignore[override]
        return "iii" if self.has_flags else "i"

    def reads_in_place(self, operands: Sequence[Operand], across: bool) -> bool:
        return True

    def address(self, mode: int, across: bool, elements: Sequence[str]) -> int:
        factory = f"scan.{'flagged_' * self.has_flags}winners.{'across' if across else 'along'}"
        narrow = (1,) if elements[-1] == "i4" else ()
        return kernel(factory, *self.ranking[:2], int(self.is_magnitude), *narrow).address

    def by_group(self, mode: int, inputs: Sequence[str], outputs: Sequence[str]) -> int:
        variant = *self.ranking[:2], int(self.is_magnitude)
        return kernel("scan.flagged_winners.by_group", *variant).address


@dataclass(frozen=True)
class BestKernels(Kernels):
    """A built-in index reduction by group. A state is the best key and its index."""

    ranking: Ranking

    inputs, outputs, state_size = "i", "", 2

    def address(self, mode: int, across: bool, elements: Sequence[str]) -> int:
        raise NotImplementedError  # A whole slice is searched in `search/`.

    def by_group(self, mode: int, inputs: Sequence[str], outputs: Sequence[str]) -> int:
        return kernel("scan.flagged_winners.best_by_group", *self.ranking[:2]).address


class MatrixKernels(Kernels):
    """Threads share the slices, but one slice is never split: regrouped products can cancel."""

    inputs = outputs = "i"
    min_lanes = math.inf

    def __init__(self, size: int, kind: str) -> None:
        self._recipe = size, "f" if kind in "fc" else "i", 1 + (kind == "c")
        self.state_size = size * size * self._recipe[2]

    def reads_in_place(self, operands: Sequence[Operand], across: bool) -> bool:
        return True

    def address(self, mode: int, across: bool, elements: Sequence[str]) -> int:
        return kernel("scan.matrices.products", *self._recipe, *elements).address


matrix_kernels = functools.cache(MatrixKernels)
