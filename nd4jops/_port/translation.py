"""The porter's steps in order, and its refusals by file and line."""

from dataclasses import dataclass
from typing import Any

from nd4jops._errors import CompileError, UnsupportedError
from nd4jops._java.source_tree import JavaSource, SourcePath, source_roots
from nd4jops._port import hazards
from nd4jops._port.declarations import read_op
from nd4jops._port.loading import run_module
from nd4jops._port.module import Module
from nd4jops._port.project import Project
from nd4jops._port.reduction import FromBeta4
from nd4jops._port.source import JavaSyntaxError, Refusal, read
from nd4jops._port.tidy import tidy


@dataclass(frozen=True)
class Port:
    source: str
    class_name: str
    warnings: list[str]

    def load(self) -> Any:
        """The ported class."""
        return getattr(run_module(self.source), self.class_name)


def make_port(java_source: JavaSource, sourcepath: SourcePath | None, version: str | None) -> Port:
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
