"""Keeping passwords and tokens out of messages and logs. Addresses and JVM options hold them."""

import contextlib
import logging
import os
import re
import shlex
import threading
from collections.abc import Iterable, Iterator
from pathlib import Path

from nd4jops._errors import InvalidValueError

#: Java takes options from these, and prints them as it starts. The last is for `java` alone.
_OPTION_VARIABLES = ("JAVA_TOOL_OPTIONS", "_JAVA_OPTIONS", "JDK_JAVA_OPTIONS")
_HOST = r"((?:[\w.-]+|\[[0-9a-fA-F:.]+\])(?::\d+)?)(?=[/?#]|$)"
_ADDRESS = re.compile(r"(?i)\b(?:[a-z][a-z0-9]*://|file:)[^\s'\"]*[^\s'\"),.:;]")
_SECRET_NAME = r"[\w.-]*(?:pass|token|secret|key|credential)[\w.-]*"
_SHORTEST_SECRET = 3


def origin(url: str) -> str:
    """An address's scheme and host. A token may be anywhere in the rest."""
    if not (scheme := re.match(r"(?i)file:|\w+://", url)):
        return "..."
    rest = url[scheme.end() :]
    host = re.match(rf"(?:[^/?#]*@)?{_HOST}", rest)
    if host is None and rest.count("@") == 1:
        host = re.match(rf"[^@]*@{_HOST}", rest)
    # With an "@" still to come, what looks like the host may be part of a password.
    is_certain = host is not None and "@" not in rest[host.end() :] and "//" in scheme[0]
    return scheme[0] + (host[1] if host and is_certain else "...")


def users_options() -> str:
    return " ".join(os.environ.get(name, "") for name in _OPTION_VARIABLES)


def without_options(output: str) -> str:
    """What a JVM printed, less its echo of the user's options and the values of their -D."""
    for name in _OPTION_VARIABLES:
        # The value may have several lines, and Java may print it in another encoding.
        lines = os.environ.get(name, "").count("\n") + 1
        output = re.sub(rf"(NOTE: )?Picked up {name}:(.*\n?){{{lines}}}", "", output)
    for option in re.findall(r"-D[^\s=\"']+=", users_options()):
        output = re.sub(rf"({re.escape(option)}).*", r"\1...", output)
    return output


def without_secrets(output: str, files: Iterable[Path] = ()) -> str:
    """What a build tool printed, less addresses' tokens and the secrets of its configuration."""
    options = [os.environ.get(name, "") for name in ("MAVEN_OPTS", "MAVEN_ARGS", "GRADLE_OPTS")]
    secrets = re.findall(rf"(?i)-[DP]{_SECRET_NAME}=[\"']?([^\s\"']+)", " ".join(options))
    secrets += [v for name, v in os.environ.items() if re.fullmatch(_SECRET_NAME, name, re.I)]
    addresses = [os.environ[name] for name in os.environ if name.lower().endswith("_proxy")]
    for path in files:
        with contextlib.suppress(OSError):
            text = path.read_text("utf-8", "replace")
            secrets += re.findall(r"<(?:password|passphrase|value)>\s*([^<]*[^<\s])", text)
            secrets += re.findall(rf"(?im)^\s*{_SECRET_NAME}\s*[=:]\s*(.*\S)", text)
    # A parser's complaint may quote the part of a login that it took for a host or a port.
    for address in [*_ADDRESS.findall(output), *addresses]:
        secrets += re.split("[:/@#?]", address.partition("://")[2].rpartition("@")[0])[1:]
    output = _ADDRESS.sub(lambda found: origin(found[0]), without_options(output))
    # An XML parser quotes the text before a mistake, and a server's phrase may quote the address.
    output = re.sub(r"\(position: .* @(\d+):\d+\)", r"(line \1)", output)
    output = re.sub(r"(?i)(,? ?reason ?phrase:|(?<=status code \d{3} from server):).*", "", output)
    for secret in sorted(secrets, key=len, reverse=True):
        if len(secret) >= _SHORTEST_SECRET:
            output = re.sub(rf"(?<![^\W_]){re.escape(secret)}(?![^\W_])", "...", output)
    return output


@contextlib.contextmanager
def options_taken_from_environment() -> Iterator[tuple[list[str], list[str]]]:
    """The options that Java would put before and after ours. Passed by us, they are not printed."""
    held = {name: os.environ[name] for name in _OPTION_VARIABLES[:2] if name in os.environ}
    before, after = (_split(name) for name in _OPTION_VARIABLES[:2])
    try:
        for name in held:
            del os.environ[name]
        yield before, after
    finally:
        os.environ.update(held)


def _split(name: str) -> list[str]:
    words = shlex.shlex(os.environ.get(name, ""), posix=True)
    words.whitespace_split, words.escape, words.commenters = True, "", ""
    try:
        # JPype takes only one class path, and ours overrides this one anyway.
        return [word for word in words if not word.startswith("-Djava.class.path=")]
    except ValueError:
        raise InvalidValueError(f"{name} has a quote that is never closed. Correct it.") from None


@contextlib.contextmanager
def unlogged(*loggers: str) -> Iterator[None]:
    """Drop what this thread logs there, for libraries that log whatever they send."""
    thread = threading.get_ident()

    def is_anothers(record: logging.LogRecord) -> bool:
        return threading.get_ident() != thread

    with contextlib.ExitStack() as stack:
        for logger in map(logging.getLogger, loggers):
            logger.addFilter(is_anothers)
            stack.callback(logger.removeFilter, is_anothers)
        yield
