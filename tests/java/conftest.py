import os
import shutil

import pytest

from nd4jops._java.builds import maven
from nd4jops._java.fetching import downloads, pinned
from nd4jops._java.repository import obtain
from tests.java.server import Server, configure


@pytest.fixture(scope="session")
def tools():
    """Before HOME moves: the pinned Maven, its archive, and our extension as compiled for it."""
    (archive,) = obtain([pinned.MAVEN])
    installed = maven._pinned_maven()
    return installed, archive, maven._extension(installed)


@pytest.fixture
def home(tmp_path, monkeypatch):
    """That of a user with no Maven, no settings and no proxy."""
    for name in [*os.environ]:
        is_mavens = name.startswith(("M2_", "MAVEN_"))
        if is_mavens or name.lower().endswith("_proxy") or name == "ND4JOPS_OFFLINE":
            monkeypatch.delenv(name)
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("USERPROFILE", str(tmp_path))  # Or Windows would lose its real settings.
    monkeypatch.setenv("MAVEN_HOME", str(tmp_path / "no maven"))
    monkeypatch.setenv("ND4JOPS_CACHE_DIR", str(tmp_path / "cache"))
    (tmp_path / ".m2").mkdir()
    return tmp_path


@pytest.fixture
def with_maven(tools, home, monkeypatch):
    installed, _, extension = tools
    monkeypatch.setenv("MAVEN_HOME", str(installed))
    (home / "cache/java").mkdir(parents=True)
    shutil.copy(extension, home / "cache/java")


@pytest.fixture
def server(home):
    """The mirror of every repository, so that nothing leaves this machine."""
    with Server() as server:
        configure(server.url)
        yield server


@pytest.fixture
def other_server():
    with Server() as server:
        yield server


@pytest.fixture(autouse=True)
def waits(monkeypatch):
    """The seconds that downloads would have slept."""
    seconds = []
    monkeypatch.setattr(downloads, "sleep", seconds.append)
    return seconds
