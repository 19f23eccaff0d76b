import shlex

import pytest
from typer.testing import CliRunner

import nd4jops
from nd4jops._cli import app


@pytest.fixture
def shell(tmp_path, monkeypatch):
    """Run a command line in a folder with a few arrays, and check its exit status."""
    monkeypatch.chdir(tmp_path)
    nd4jops.save("m.npy", [[1.0, -9.0, 4.0], [4.0, 2.0, 3.0]])
    (tmp_path / "v.csv").write_text("value\n1\nNaN\n3\n2\n")

    def run(line, status=0, stdin=None):
        result = CliRunner().invoke(app, shlex.split(line), stdin, catch_exceptions=False)
        assert result.exit_code == status, result.output
        if status:
            assert result.stdout == ""
            return result.stderr
        assert result.stderr == ""
        return result.stdout

    return run
