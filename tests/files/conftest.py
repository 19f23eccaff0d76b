import pytest

import nd4jops


@pytest.fixture
def load_bytes(tmp_path):
    """Load some content from a file whose name says nothing."""

    def load(content, **options):
        path = tmp_path / "data"
        path.unlink(missing_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return nd4jops.load(path, **options)

    return load
