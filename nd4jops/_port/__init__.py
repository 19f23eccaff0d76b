"""Java index ops as Python ones.

`source` parses, `declarations` reads the class, `expressions` and `statements` translate code with
Java's types, `module` chooses and writes the methods, and `hazards` looks for the op's faults.
"""

from dataclasses import dataclass
from typing import Any

from nd4jops._errors import CompileError, UnsupportedError, names_errors, warn
from nd4jops._port import hazards
from nd4jops._port.declarations import read_op
from nd4jops._port.loading import run_module
from nd4jops._port.module import Module
from nd4jops._port.source import JavaSource, JavaSyntaxError, Refusal, parse, read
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
def port(java_source: JavaSource) -> str:
    """Translate a Java index op into the source of a Python module.

    `java_source` is the text of a .java file, its bytes or its path. The port keeps Java's
    arithmetic and the op's bugs, and gives an `Nd4jOpsWarning` for each bug that it sees. Code
    with no faithful translation is refused by its line. No JVM is needed.

    >>> import nd4jops
    >>> java = '''
    ... public class LastMax extends IMax {
    ...     public int update(double accum, int accumIdx, double x, int xIdx) {
    ...         return accumIdx < 0 || x >= accum ? xIdx : accumIdx;
    ...     }
    ... }'''
    >>> print(nd4jops.port(java).splitlines()[-1].strip())
    return xIdx if accumIdx < 0 or x >= accum else accumIdx
    """
    result = translate(java_source)
    for message in result.warnings:
        warn(message)
    return result.source


def translate(java_source: JavaSource, sourcepath: Any = None) -> Port:
    """The port, with its warnings as values."""
    java = read(java_source)

    def at(line: int | None, message: object) -> str:
        place = f"{java.name}, line {line}" if line else java.name
        return f"{place}: {str(message).rstrip('.')}."

    try:
        module = Module(read_op(parse(java.text)))
        compile(module.source(), "<port>", "exec")  # to meet Python's limits here, if at all
        hazards.examine(module)
        source = tidy(module.source())
    except Refusal as refusal:
        kind = CompileError if isinstance(refusal, JavaSyntaxError) else UnsupportedError
        raise kind(at(refusal.line, refusal)) from None
    except (RecursionError, MemoryError, SyntaxError) as error:
        # Python's own limits on nesting are below Java's.
        if isinstance(error, SyntaxError) and "too many" not in str(error):
            raise
        reason = "the code is nested too deeply for Python. Split it into methods"
        raise UnsupportedError(at(None, reason)) from None
    notes = [at(note.line, note.message) for note in sorted(module.symbols.notes)]
    return Port(source, module.symbols.class_name, notes)
