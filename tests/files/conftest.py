import pytest

import nd4jops
from nd4jops import jvm
from tests.files.samples import CURRENT


@pytest.fixture(scope="module")
def current():
    return jvm.connect()


@pytest.fixture(scope="module", params=[CURRENT, "0.9.1", "0.7.2"])
def nd4j(request, current):
    if request.param == CURRENT:
        yield current
        return
    with jvm.connect(request.param) as connection:
        yield connection


@pytest.fixture
def load_bytes(tmp_path):
    """Load some content from a file whose name says nothing."""

    def load(content, **options):
        path = tmp_path / "data"
        path.unlink(missing_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return nd4jops.load(path, **options)

    return load
