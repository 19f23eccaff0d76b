"""Putting the bridge into a JVM that the user started, by either transport."""

from collections.abc import Sequence
from typing import Any, Protocol

from nd4jops._errors import JvmError
from nd4jops._java import runtime
from nd4jops._jvm import compiler
from nd4jops._jvm.bridge import startup
from nd4jops._jvm.bridge.session import bridge_class, class_path
from nd4jops._nd4j.versions import between

# Which versions a JVM can have, by the first of these classes in it. A fat jar may tell no more.
_MARKERS = {
    "org.nd4j.common.config.ND4JClassLoading": between("1.0.0-M1"),
    "org.nd4j.linalg.api.buffer.DataType": between("1.0.0-beta4", "1.0.0-beta7"),
    "org.nd4j.linalg.api.ops.DynamicCustomOp": between("1.0.0-beta2", "1.0.0-beta3"),
    "org.nd4j.linalg.api.ops.impl.indexaccum.FirstIndex": between("0.8.0", "0.9.1"),
    "org.nd4j.linalg.api.ops.IndexAccumulation": ("0.7.2",),
}


class Host(Protocol):
    """The little that joining needs from a transport."""

    def find(self, name: str) -> Any:
        """The java.lang.Class of that name, or None."""

    def static(self, name: str) -> Any:
        """A class to construct, or to call static methods of."""

    def array(self, component: str, items: Sequence[Any]) -> Any: ...


def _stated_version(host: Host, marker: Any) -> tuple[str, ...]:
    """The version in nd4j-api's own Maven record, if the JVM has that."""
    stream = marker.getResourceAsStream("/META-INF/maven/org.nd4j/nd4j-api/pom.properties")
    if stream is None:
        return ()
    record = host.static("java.util.Properties")()
    record.load(stream)
    return (str(record.getProperty("version")),)


def join(host: Host, version: str, float_type: str) -> Any:
    """A bridge in the host, over its own ND4J if it has one."""
    system = host.static("java.lang.System")
    release = str(system.getProperty("java.specification.version"))
    if int(release.removeprefix("1.")) < runtime.OLDEST_JAVA:
        raise JvmError(
            f"the running JVM is Java {release}, and nd4jops needs {runtime.OLDEST_JAVA} or later. "
            'Pass transport="py4j" and no gateway, for a JVM of its own.'
        )
    for marker, possible in _MARKERS.items():
        if (found := host.find(marker)) is None:
            continue
        present = _stated_version(host, found) or possible
        if version not in present:
            raise JvmError(
                f"the running JVM has ND4J {' or '.join(present)}, and one JVM cannot hold two "
                f'versions. Pass transport="py4j" and no gateway, to run {version} in a JVM of its '
                "own."
            )
        parent, files = found.getClassLoader(), [str(compiler.bridge_jar(version))]
        break
    else:
        # Apart from the host's own libraries, whose versions may clash with ND4J's.
        parent = host.static("java.lang.ClassLoader").getPlatformClassLoader()
        files = class_path(version)
    if host.find("nd4jops.bridge.ArrayBridge") is not None and (
        (bridge := host.static("nd4jops.bridge.ArrayBridge").started()) is not None
    ):
        return bridge
    unset = startup.properties(version, float_type)
    if system.getProperty("dtype") is not None:
        unset.pop(startup.OUR_CHOICE, None)
    for name, value in unset.items():
        if system.getProperty(name) is None:
            system.setProperty(name, value)
    urls = [host.static("java.io.File")(file).toURI().toURL() for file in files]
    loader = host.static("java.net.URLClassLoader")(host.array("java.net.URL", urls), parent)
    return loader.loadClass(bridge_class(version)).newInstance()
