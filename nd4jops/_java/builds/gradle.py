"""Asking Gradle: the project's wrapper, or the user's own. describe.gradle is our part in it."""

import os
import re
import shutil
from pathlib import Path

from nd4jops._errors import JvmError
from nd4jops._java.builds import tool
from nd4jops._java.builds.tool import Rows
from nd4jops._java.fetching.settings import read_settings
from nd4jops._java.runtime import find_java

#: They change what Gradle answers.
VARIABLES = ("GRADLE_OPTS", "GRADLE_HOME", "GRADLE_USER_HOME", "ORG_GRADLE_PROJECT_*")


def describe(script: Path, unwanted: str) -> Rows:
    """A project and its modules."""
    folder = script.parent
    tops = (one for one in script.parents if any(one.glob("settings.gradle*")))
    top = next(tops, folder)
    command = [
        *_program(top),
        *("--no-daemon", "--console=plain", "--project-dir", str(folder)),
        *("--init-script", str(Path(__file__).with_name("describe.gradle"))),
        # Either would keep our task from looking at the project.
        *(
            "-Dorg.gradle.configuration-cache=false",
            "-Dorg.gradle.unsafe.configuration-cache=false",
        ),
        "--no-configure-on-demand",
        *["--offline"] * read_settings().offline,
        "nd4jopsDescribe",
    ]
    variables = {"ND4JOPS_UNWANTED": unwanted}
    # An old Gradle needs the old Java that its user has chosen for it, though we cannot use that.
    variables["JAVA_HOME"] = os.environ.get("JAVA_HOME") or str(find_java().home)
    home = Path(os.environ.get("GRADLE_USER_HOME") or Path.home() / ".gradle")
    secrets = [one / "gradle.properties" for one in (home, top, folder)]
    return tool.run(command, folder, variables, f"Opening {folder} with Gradle", _cause, secrets)


def _program(top: Path) -> list[str]:
    wrapper = top / ("gradlew.bat" if os.name == "nt" else "gradlew")
    if wrapper.is_file() and (top / "gradle" / "wrapper" / "gradle-wrapper.jar").is_file():
        # An archive, or a commit from Windows, drops its permission to run.
        return [str(wrapper)] if os.access(wrapper, os.X_OK) else ["sh", str(wrapper)]
    home = os.environ.get("GRADLE_HOME")
    if program := shutil.which("gradle", path=Path(home, "bin") if home else None):
        return [program]
    raise JvmError(
        f"{top} is a Gradle project with no wrapper, and no Gradle is installed. Put `gradle` on "
        "the PATH, or set GRADLE_HOME."
    )


def _cause(output: str) -> list[str]:
    """The first failure's start and its end, since Gradle gives the innermost cause last."""
    found = re.search(r"(?s)(?:\* Where:\n([^\n]*)\s*)?\* What went wrong:\n(.*?)\n\* Try:", output)
    if found is None:
        return []
    where = [found[1]] if found[1] and "describe.gradle" not in found[1] else []
    # Several missing dependencies often have one cause.
    told = re.split(r"\n {3}> (?=Could not (?:resolve|find) )", found[2])[:2]
    lines = re.sub(r" *Required by:\n.*\n?", "", "\n> ".join(told)).splitlines()
    lines = [*dict.fromkeys(line.strip() for line in lines if line.strip())]
    if "Unsupported class file major version" in found[2]:
        lines.append("This Gradle needs an older Java. Name one as org.gradle.java.home.")
    return where + lines[:3] + lines[3:][-4:]
