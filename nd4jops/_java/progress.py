"""One line that says what is being waited for: on a terminal or in a notebook, never in a log."""

import contextlib
import sys
from collections.abc import Callable, Iterator


@contextlib.contextmanager
def progress(label: str) -> Iterator[Callable[[str], None]]:
    """Yields a function that sets the detail after the label."""
    if not (sys.stderr and sys.stderr.isatty()) and "ipykernel" not in sys.modules:
        yield lambda detail: None
        return
    from rich.console import Console
    from rich.progress import Progress, SpinnerColumn, TextColumn

    columns = SpinnerColumn(), TextColumn("{task.description}", markup=False)
    with Progress(*columns, console=Console(stderr=True), transient=True) as line:
        task = line.add_task(label)
        yield lambda detail: line.update(task, description=f"{label}: {detail}")
