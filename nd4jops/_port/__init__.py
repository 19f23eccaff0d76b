"""Java index ops as Python ones.

`source` parses, `project` finds the other files, `declarations` reads the class and `holders` those
that it uses, `expressions` and `statements` translate code with Java's types, `module` chooses and
writes the methods, and `hazards` looks for the op's faults.
"""

from dataclasses import dataclass
from typing import Any

from nd4jops._errors import CompileError, UnsupportedError, names_errors, warn
from nd4jops._java.source_tree import SourcePath, source_roots
from nd4jops._port import hazards
from nd4jops._port.declarations import read_op
from nd4jops._port.loading import run_module
from nd4jops._port.module import Module
from nd4jops._port.project import Project
from nd4jops._port.reduction import FromBeta4
from nd4jops._port.source import JavaSource, JavaSyntaxError, Refusal, read
from nd4jops._port.tidy import tidy

__all__ = ["Port", "port", "translate"]


@dataclass(frozen=True)
class Port:
    source: str
    class_name: str
    warnings: list[str]

    def load(self) -> Any:
        """The ported class."""
        return getattr(run_module(self.source), self.class_name)


@names_errors
def port(java_source: JavaSource, *, sourcepath: SourcePath = ()) -> str:
    """Translate a Java index op into the source of a Python module.

    `java_source` is the text of a .java file, its bytes or its path. The port keeps Java's
    arithmetic and the op's bugs, and gives an `Nd4jOpsWarning` for each bug that it sees. Code
    with no faithful translation is refused by its line. No JVM is needed.

    Parents and helpers are looked for beside the file, under the root that its `package` line
    implies, and then in the folders of `sourcepath`.

    >>> import nd4jops
    >>> java = '''
    ... public class Largest extends IMax {
    ...     public int update(double accum, int accumIdx, double x, int xIdx) {
    ...         return accumIdx < 0 || x > accum ? xIdx : accumIdx;
    ...     }
    ... }'''
    >>> print(nd4jops.port(java).splitlines()[-1].strip())
    return xIdx if accumIdx < 0 or x > accum else accumIdx
    """
    result = translate(java_source, sourcepath)
    for message in result.warnings:
        warn(message)
    return result.source


def translate(
    java_source: JavaSource, sourcepath: SourcePath | None = None, version: str | None = None
) -> Port:
    """The port, with its warnings as values. `version` serves if the code suits several."""
    name, java = read(java_source)

    def at(file: str, line: int | None, message: object) -> str:
        place = f"{file}, line {line}" if line else file
        return f"{place}: {str(message).rstrip('.')}."

    try:
        project = Project(name, java, source_roots(sourcepath))
        try:
            module = Module(read_op(project, version))
        except FromBeta4:
            module = Module(read_op(project, "1.0.0-beta7"))
        compile(module.source(), "<port>", "exec")  # to meet Python's limits here, if at all
        hazards.examine(module)
        source = tidy(module.source())
    except Refusal as refusal:
        kind = CompileError if isinstance(refusal, JavaSyntaxError) else UnsupportedError
        file = refusal.file or (project.file_of(refusal.node).name if refusal.node else name)
        raise kind(at(file, refusal.line, refusal)) from None
    except (RecursionError, MemoryError, SyntaxError) as error:
        # Python's own limits on nesting are below Java's.
        if isinstance(error, SyntaxError) and "too many" not in str(error):
            raise
        reason = "the code is nested too deeply for Python. Split it into methods"
        raise UnsupportedError(at(name, None, reason)) from None
    notes = [at(note.file, note.line, note.message) for note in sorted(module.symbols.notes)]
    return Port(source, module.symbols.class_name, notes)
