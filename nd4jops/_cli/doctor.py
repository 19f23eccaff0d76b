"""`nd4jops doctor`: report what this machine has, and how to get what it lacks."""

import itertools
import platform

import typer


def command() -> None:
    """Report Java, the jars, the CPU and threads, with the fix for anything missing.

    It downloads nothing. The exit status is 1 if something stops ND4J from running.

    \b
    Examples:
      nd4jops doctor
    """
    from importlib import metadata

    from nd4jops._engine.runtime.work import thread_count
    from nd4jops._errors import Nd4jOpsError
    from nd4jops._jvm.diagnosis import Finding, examine

    packages = [f"{name} {metadata.version(name)}" for name in ("nd4jops", "numpy", "numba")]
    python = Finding("Python", "ok", f"{platform.python_version()}; {', '.join(packages)}")
    try:
        threads = Finding("Threads", "ok", f"{thread_count(None)} for the native kernels")
    except Nd4jOpsError as error:
        threads = Finding("Threads", "problem", str(error))
    has_problem = False
    for finding in itertools.chain([python, threads], examine()):
        typer.echo(f"{finding.status:<8} {finding.subject:<16} {finding.text}")
        has_problem |= finding.status == "problem"
    if has_problem:
        raise typer.Exit(1)
