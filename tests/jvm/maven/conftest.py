import os

import pytest

from nd4jops._jvm.maven import downloads
from tests.jvm.maven.server import Server, configure


@pytest.fixture
def home(tmp_path, monkeypatch):
    for name in [*os.environ]:
        is_mavens = name.startswith(("M2_", "MAVEN_"))
        if is_mavens or name.lower().endswith("_proxy") or name == "ND4JOPS_OFFLINE":
            monkeypatch.delenv(name)
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("MAVEN_HOME", str(tmp_path / "maven"))
    monkeypatch.setenv("ND4JOPS_CACHE_DIR", str(tmp_path / "cache"))
    (tmp_path / ".m2").mkdir()
    (tmp_path / "maven/conf").mkdir(parents=True)
    return tmp_path


@pytest.fixture
def server(home):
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
