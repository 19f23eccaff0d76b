"""JVMs are slow to start, so the tests share them unless they end one."""

import pytest

from nd4jops import jvm
from nd4jops._nd4j.faults import quiet


@pytest.fixture(scope="session")
def in_process():
    return jvm.connect()


@pytest.fixture(scope="session")
def in_child():
    with jvm.connect(transport="py4j") as connection:
        yield connection


@pytest.fixture(scope="session", params=["in_process", "in_child"], ids=["jpype", "py4j"])
def nd4j(request):
    return request.getfixturevalue(request.param)


@pytest.fixture(scope="session")
def old_versions():
    with jvm.connect("0.9.1") as newer, jvm.connect("0.7.2") as older:
        yield {"0.9.1": newer, "0.7.2": older}


@pytest.fixture(scope="session", params=["0.9.1", "0.7.2"])
def legacy(request, old_versions):
    return old_versions[request.param]


@pytest.fixture(scope="session", params=["jpype", "py4j", "0.9.1", "0.7.2"])
def any_nd4j(request):
    if request.param in ("jpype", "py4j"):
        return request.getfixturevalue("in_process" if request.param == "jpype" else "in_child")
    return request.getfixturevalue("old_versions")[request.param]


@pytest.fixture
def unwarned():
    with quiet():
        yield


@pytest.fixture(scope="session")
def on_beta7():
    with jvm.connect("1.0.0-beta7") as connection:
        yield connection


@pytest.fixture(scope="session", params=["in_process", "in_child", "on_beta7"])
def with_models(request):
    return request.getfixturevalue(request.param)
