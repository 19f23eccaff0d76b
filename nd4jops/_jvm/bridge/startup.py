"""The settings of a JVM that runs ND4J."""

import os
import re

from nd4jops._java.programs import is_spellable, require_spellable
from nd4jops._java.runtime import common_options
from nd4jops._java.secrecy import users_options
from nd4jops._nd4j.versions import LEGACY
from nd4jops._storage import cache_directory, make_folder

#: Set beside `dtype` when that is our choice, and not that of whoever started the JVM.
OUR_CHOICE = "nd4jops.dtype"


def users_float_type() -> str:
    """The float type of an old version under plain `java`."""
    chosen = ["float", *re.findall(r"-Ddtype=[\"']?(\w+)", users_options())][-1]
    return "DOUBLE" if chosen == "double" else "FLOAT"


def properties(version: str, float_type: str = "DOUBLE") -> dict[str, str]:
    """What ND4J must find set when it loads. An old version holds one float type a process."""
    # JavaCPP counts the whole process, NumPy's arrays included, against its limits.
    javacpp = {f"org.bytedeco.javacpp.{name}": "0" for name in ("maxphysicalbytes", "maxbytes")}
    if not is_spellable(os.path.expanduser("~")):  # Java could not load what JavaCPP unpacks there.
        require_spellable([folder := cache_directory().absolute() / "java" / "javacpp"])
        make_folder(folder)
        javacpp["org.bytedeco.javacpp.cachedir"] = str(folder)
    return javacpp | dict.fromkeys(("dtype", OUR_CHOICE) * (version in LEGACY), float_type.lower())


def options(version: str, float_type: str = "DOUBLE") -> list[str]:
    """The options for a JVM that runs ND4J."""
    settings = [f"-D{name}={value}" for name, value in properties(version, float_type).items()]
    if os.name == "nt":
        # An old version's DLL turns on flush-to-zero, in whichever thread first reaches for it.
        settings.append("-XX:+RestoreMXCSROnJNICalls")
    # With a smaller stack, a JVM in this process makes numpy.linalg segfault.
    return [*common_options(), "-Xss8m", *settings]
