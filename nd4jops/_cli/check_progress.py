"""What `nd4jops check` shows while it runs."""

import contextlib
import itertools
import sys
import threading
from collections.abc import Callable, Iterator

from nd4jops._cli.console import note, progress


class Step:
    """The bar's label. It is read at each redraw, and so keeps up while an input is under way."""

    def __init__(self, name: str) -> None:
        self._name, self._inputs = name, 0

    def count_input(self) -> None:
        self._inputs += 1

    def __str__(self) -> str:
        is_compiling = any(thread.name == "nd4jops-compile" for thread in threading.enumerate())
        where = f", input {self._inputs}" if self._inputs else ""
        return f"Checking {self._name}{where}{' (compiling a kernel)' * is_compiling}"


@contextlib.contextmanager
def steps(total: int, is_long: bool = False) -> Iterator[Callable[[str], Callable[[], None]]]:
    """Yields a function that begins a named step, and returns what to call for each input.

    Where no bar can be drawn, as in a CI log, a long run has a line for each step.
    """
    with progress("Starting", total) as update:
        numbers = itertools.count()

        def begin(name: str) -> Callable[[], None]:
            step, done = Step(name), next(numbers)
            update(completed=done, description=step)
            if is_long and not sys.stderr.isatty():
                note(f"{step} ({done + 1} of {total})")
            return step.count_input

        yield begin
