"""One ND4J version over one transport, and the arrays that it can hold."""

import sys
from typing import Any, NoReturn

import numpy as np

from nd4jops._dtypes import Array
from nd4jops._errors import InvalidTypeError, InvalidValueError, UnsupportedError
from nd4jops._jvm.bridge import remote, startup, wire
from nd4jops._jvm.bridge.pool import Pool
from nd4jops._jvm.bridge.session import Session
from nd4jops._jvm.users_jars import UsersJars
from nd4jops._nd4j.versions import LEGACY, MODERN, release, require_version

_TRANSPORTS = ("jpype", "py4j")


class Link:
    def __init__(
        self, version: str, transport: str | None = None, gateway: Any = None,
        own: UsersJars | None = None, pool: Pool | None = None,
    ) -> None:  # fmt: skip
        self.version = require_version(version)
        self.is_legacy = version in LEGACY
        if transport is None:
            # A process holds one version, and that place is kept for the default one.
            transport = "jpype" if version == MODERN and gateway is None else "py4j"
        if transport not in _TRANSPORTS:
            raise InvalidValueError(f'transport={transport!r} is unknown. Pass "jpype" or "py4j".')
        if gateway is not None and transport != "py4j":
            raise InvalidValueError('a gateway is Py4J\'s. Leave out transport="jpype".')
        self.transport = transport
        self.pool = pool or Pool()
        self._gateway, self.own = gateway, own or UsersJars()
        self._users_type = startup.users_float_type()
        #: With the user's jars, any class may be theirs. Without, nothing is lost to rounding.
        self._usual_type = self._users_type if self.is_legacy and self.own.paths else "DOUBLE"

    def session(self, float_type: str | None = None) -> Session:
        """A live JVM. Only the old versions, in child JVMs, have one for each float type."""
        if not (float_type and self.is_legacy and self.transport == "py4j" and not self._gateway):
            float_type = self._usual_type
        key = self.version, self.transport, float_type
        return self.pool.session(key, lambda: self._start(float_type))

    def users_session(self) -> Session:
        """The JVM in which a user's Java computes as it does under plain `java`."""
        session = self.session(self._users_type)
        if session.float_type not in (None, self._users_type) and session.java_class(
            "java.lang.System"
        ).getProperty(startup.OUR_CHOICE):
            raise UnsupportedError(
                f"this JVM is set to {session.float_type}, and under plain java your code would "
                f'compute in {self._users_type}. Pass transport="py4j" and no gateway, or put '
                f"-Ddtype={str(session.float_type).lower()} in JAVA_TOOL_OPTIONS."
            )
        return session

    def to_java(self, x: Array) -> Any:
        """Beside the user's own classes, an old version's floats take the type that those use."""
        if self.is_legacy and self.own.paths and x.dtype.kind == "f":
            x = x.astype(wire.dtype_named(str(self.session().float_type)), copy=False)
        session, array = self.admit(x)
        return session.to_java(array)

    def _start(self, float_type: str) -> Session:
        session: Session
        if self.transport == "jpype":
            from nd4jops._jvm.bridge import in_process

            session = in_process.session(self.version, float_type, self.own.paths)
        elif self._gateway is not None:
            session = remote.join(self.version, float_type, self._gateway)
        else:
            session = remote.launch(self.version, float_type, self.own.paths)
        try:
            session.add_users_jars(self.own)
        except BaseException:
            session.close()
            raise
        return session

    def admit(self, x: Array) -> tuple[Session, Array]:
        """The JVM for an array, and the array as this version can hold it."""
        x = wire.holdable(x)
        if not self.is_legacy:
            return self.session(), x
        name = wire.type_name(x.dtype)
        if name not in ("FLOAT", "DOUBLE"):
            self._refuse(f"{x.dtype} arrays", "Convert it, as in x.astype(float)")
        if not 0 < x.size <= wire.LARGEST_INT:
            self._refuse(f"an array of {x.size} elements", "Pass from 1 to 2**31 - 1")
        session = self.session(name)
        if session.float_type != name:
            held = wire.dtype_named(str(session.float_type))
            self._refuse(f"{x.dtype} in a JVM set to {held}", 'Convert it, or use transport="py4j"')
        if x.ndim < 2:
            x = x.reshape(1, -1)
        is_broadcast = 0 in wire.strides_of(x)
        is_too_wide = wire.span_of(x.shape, wire.strides_of(x)) > wire.LARGEST_INT
        return session, x.copy() if is_broadcast or is_too_wide else x

    def _refuse(self, what: str, way_out: str) -> NoReturn:
        raise UnsupportedError(
            f"ND4J {self.version} cannot hold {what}. {way_out}, or use {MODERN}."
        )

    def owner_of(self, value: object) -> Session:
        """The JVM that a Java object lives in."""
        for session in self.pool.sessions():
            if session.owns(value):
                return session
        if is_java(value):
            raise InvalidValueError(
                "the Java object belongs to another connection, or to a JVM that has died. Pass "
                "arrays between connections as NumPy arrays."
            )
        raise InvalidTypeError(f"got a {type(value).__name__}. Pass a Java INDArray.")

    def require_modern(self, what: str) -> Session:
        if self.is_legacy:
            raise UnsupportedError(
                f"ND4J {self.version} has no {what}. Connect to {MODERN} for those."
            )
        return self.session()

    def require_models(self) -> Session:
        if not release(self.version).has_models:
            raise UnsupportedError(
                f"ND4J {self.version} has no SameDiff or DL4J models here. Connect to "
                "1.0.0-beta7 or later for those."
            )
        return self.session()


def is_java(value: object) -> bool:
    """Whether this stands for a Java object, told without importing either transport."""
    return type(value) is not np.ndarray and any(
        isinstance(value, getattr(sys.modules.get(module), name, ()))
        for module, name in (("jpype", "JObject"), ("py4j.java_gateway", "JavaObject"))
    )
