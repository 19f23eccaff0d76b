"""`nd4jops doctor`: report what this machine has, and how to get what it lacks."""

import itertools
import platform
from typing import TYPE_CHECKING

import typer

from nd4jops._cli import java_options

if TYPE_CHECKING:
    from nd4jops._jvm.diagnosis import Finding


def command(project: java_options.Project = None) -> None:
    """Report Java, the jars, the CPU, threads and kernels, with the fix for anything missing.

    It downloads nothing but a project's dependencies. The exit status is 1 if something stops ND4J
    from running.

    \b
    Examples:
      nd4jops doctor
    """
    from importlib import metadata

    from nd4jops._engine.runtime.threads import thread_count
    from nd4jops._errors import Nd4jOpsError
    from nd4jops._jvm.diagnosis import Finding, examine

    packages = [f"{name} {metadata.version(name)}" for name in ("nd4jops", "numpy", "numba")]
    python = Finding("Python", "ok", f"{platform.python_version()}; {', '.join(packages)}")
    try:
        threads = Finding("Threads", "ok", f"{thread_count(None)} for the native kernels")
    except Nd4jOpsError as error:
        threads = Finding("Threads", "problem", str(error))
    has_problem = False
    for finding in itertools.chain([python, threads, _shipped_kernels()], examine(project)):
        typer.echo(f"{finding.status:<8} {finding.subject:<16} {finding.text}")
        has_problem |= finding.status == "problem"
    if has_problem:
        raise typer.Exit(1)


def _shipped_kernels() -> "Finding":
    from nd4jops._engine.runtime import archive
    from nd4jops._jvm.diagnosis import Finding

    if usable := archive.usable_kernels():
        counts = ", ".join(f"{count} for {level}" for level, count in usable.items())
        return Finding("Kernels", "ok", f"shipped with this install: {counts}")
    cause = (
        "the shipped ones are damaged, or are for another CPU or other source files"
        if archive.PATH.exists()
        else "none are shipped, since the install is editable or its build step could not run"
    )
    return Finding("Kernels", "note", f"{cause}. Each compiles on first use, and is then cached.")
