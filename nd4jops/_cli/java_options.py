"""The options of every command that starts Java."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

if TYPE_CHECKING:
    from nd4jops._jvm.users_jars import UsersJars

ClassPath = Annotated[
    list[str] | None,
    typer.Option(metavar="PATH", help="A jar, a folder of classes or 'lib/*' for Java to see."),
]
Maven = Annotated[
    list[str] | None,
    typer.Option(metavar="GROUP:ARTIFACT:VERSION", help="The same from Maven, with dependencies."),
]
Project = Annotated[
    Path | None,
    typer.Option(metavar="FOLDER", help="A Maven or Gradle project. This runs its build tool."),
]
#: Its value goes, as it is, to `sourcepath=` of `ops.load_op`, `OpClass` and `_port.translate`.
SourcePath = Annotated[
    list[str] | None,
    typer.Option(
        metavar="FOLDER", help="A root of Java sources, such as src/main/java, that the op needs."
    ),
]


def gather(
    classpath: list[str] | None, maven: list[str] | None, project: Path | None
) -> "UsersJars | None":
    if not (classpath or maven or project):
        return None
    from nd4jops._jvm import users_jars

    return users_jars.gather(classpath, maven, project)
