"""What the plan sees of any user's code, and how a run on a chunk is stopped."""

import contextlib
import math
from collections.abc import Iterator, Sequence
from contextvars import ContextVar
from dataclasses import dataclass

from nd4jops._engine.jit.loading import UserCode
from nd4jops._engine.runtime.operands import Operand
from nd4jops._engine.runtime.records import Words
from nd4jops._engine.scan.contract import Kernels

# Each costs a compilation, so rarer types are staged.
_IN_PLACE = {"f8": 8, "f4": 4, "i8": 8, "i4": 4}


@dataclass(unsafe_hash=True)
class UsersKernels(Kernels):
    code: UserCode
    #: As `splittable`.
    setting: bool | None
    is_guess: bool = False
    goes_along: bool = False

    verifies = True

    @property
    def min_lanes(self) -> float:  # type: ignore[override]
        return math.inf if self.goes_along else Kernels.min_lanes

    def are_adjacent(self, operands: Sequence[Operand]) -> bool:
        return all(one.strides[0] == _IN_PLACE.get(one.element) for one in operands)

    def link(self, factory: str, *arguments: object, stub: str = "main") -> int:
        return self.code.address((f"jit.{factory}", *arguments), stub, self.setting is True)


class ChunkStop(Words):
    """Stops the chunks that are running now. Ctrl-C itself reaches only the main thread."""

    current: "ChunkStop"
    #: For a task that runs many chunks: the stop that was current as it began.
    held: ContextVar["ChunkStop | None"] = ContextVar("held", default=None)

    @classmethod
    def of_this_task(cls) -> "ChunkStop":
        return cls.held.get() or cls.current

    @classmethod
    @contextlib.contextmanager
    def holding(cls) -> Iterator[None]:
        token = cls.held.set(cls.of_this_task())
        try:
            yield
        finally:
            cls.held.reset(token)

    @classmethod
    def stop_all(cls) -> None:
        running, cls.current = cls.current, cls([0])
        running.values[0] = 1

    def raise_if_set(self) -> None:
        if self.values[0]:
            raise KeyboardInterrupt


ChunkStop.current = ChunkStop([0])
