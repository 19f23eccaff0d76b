"""What every command writes to stderr: errors, warnings and progress."""

import contextlib
import os
import sys
import warnings
from collections.abc import Callable, Iterator
from typing import Any, NoReturn

import typer

_BAD_INPUT = 2


def note(message: str) -> None:
    print(message, file=sys.stderr)


def fail(message: str) -> NoReturn:
    """End the command over a user's mistake."""
    note(f"error: {message}")
    raise typer.Exit(_BAD_INPUT)


@contextlib.contextmanager
def plain_errors() -> Iterator[None]:
    """Show warnings and users' mistakes as plain lines. Our own faults keep their traceback."""
    with warnings.catch_warnings():
        warnings.showwarning = _show_warning
        try:
            yield
            sys.stdout.flush()
        except (typer.Exit, typer.Abort, BrokenPipeError):
            raise
        except OSError as error:
            name = "" if error.filename is None else f"{os.fsdecode(error.filename)}: "
            fail(f"{name}{error.strerror or error}")
        except MemoryError as error:
            fail(f"out of memory. {error}".strip())
        except Exception as error:
            from nd4jops._errors import Nd4jOpsError, name_call

            if not isinstance(error, Nd4jOpsError):
                raise
            # The name of the Python function means nothing at a shell.
            name_call(error, None)
            fail(str(error))


def _show_warning(message: Warning | str, *_: Any, **__: Any) -> None:
    note(f"warning: {message}")


@contextlib.contextmanager
def progress(description: str, total: int | None = None) -> Iterator[Callable[..., None]]:
    """Show a bar if stderr is a terminal, and erase it at the end.

    Yields `update`, which takes the keywords `advance`, `completed`, `total` and `description`.
    With no total the bar pulses.
    """
    if not sys.stderr.isatty():
        yield lambda **_: None
        return
    from rich.console import Console
    from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeElapsedColumn

    with Progress(
        TextColumn("{task.description}", markup=False),
        BarColumn(),
        TaskProgressColumn(),
        TimeElapsedColumn(),
        console=Console(stderr=True),
        transient=True,
        redirect_stdout=False,
    ) as bar:
        task = bar.add_task(description, total=total)
        yield lambda **changes: bar.update(task, **changes)
