"""Java index ops as Python ones.

`source` parses, `project` finds the other files, `declarations` reads the class and `holders` those
that it uses, `expressions` and `statements` translate code with Java's types, `module` chooses and
writes the methods, and `hazards` looks for the op's faults. `translation` runs them in turn.
"""

import importlib.util
from typing import TYPE_CHECKING

from nd4jops._errors import UnsupportedError, names_errors, warn
from nd4jops._java.source_tree import JavaSource, SourcePath

if TYPE_CHECKING:
    from nd4jops._port.translation import Port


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
) -> "Port":
    """The port, with its warnings as values. `version` serves if the code suits several."""
    if not all(map(importlib.util.find_spec, ("tree_sitter", "tree_sitter_java"))):
        raise UnsupportedError(
            "the porter needs tree-sitter and tree-sitter-java, which do not install on "
            "free-threaded Python. Port with an ordinary Python that has both; the port then runs "
            "on either."
        )
    from nd4jops._port.translation import make_port

    return make_port(java_source, sourcepath, version)
