"""What only a real process shows: start-up, pipes, terminals and memory."""

import contextlib
import os
import pty
import subprocess
import sys
import tracemalloc

import numpy as np
import pytest

import nd4jops
from tests.files.samples import oldest_file

PROGRAM = [sys.executable, "-m", "nd4jops"]


def imports_of(*arguments):
    """The output of a command, and the packages that it loaded."""
    command = [sys.executable, "-X", "importtime", *PROGRAM[1:], *arguments]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    return done.stdout, {line.split()[-1].split(".")[0] for line in done.stderr.splitlines()}


@pytest.mark.parametrize(("flag", "text"), [("--version", nd4jops.__version__), ("--help", "run")])
def test_help_and_version_load_nothing_heavy(flag, text):
    output, loaded = imports_of(flag)
    assert text in output
    assert "typer" in loaded and not loaded & {"numpy", "numba", "jpype", "rich"}


@pytest.mark.parametrize("name", ["", "run", "convert", "info"])
def test_help_has_examples(shell, name):
    assert "nd4jops " in shell(f"{name} --help").partition("Example")[2]


def test_the_largest_weight_of_an_old_model_needs_no_jvm(tmp_path):
    weights = np.random.default_rng(0).normal(size=781)
    (tmp_path / "coefficients.bin").write_bytes(oldest_file((1, 781), (1, 1), weights))
    output, loaded = imports_of("run", "argamax", tmp_path / "coefficients.bin")
    assert int(output) == np.abs(weights).argmax()
    assert not loaded & {"jpype", "py4j", "requests"}


def test_input_from_a_pipe_and_a_plain_error():
    def info(*flags):
        command = [*PROGRAM, "info", "/dev/stdin", *flags]
        return subprocess.run(command, input=b"1,2\n,\n3,4", capture_output=True)

    assert b"shape: (2, 2)" in info("--no-keep-empty-rows").stdout
    refused = info()
    assert refused.returncode == 2 and refused.stderr.count(b"\n") == 1
    assert b"/dev/stdin, line 2" in refused.stderr


def test_a_reader_that_stops_early_is_no_error(tmp_path):
    nd4jops.save(tmp_path / "x.npy", np.ones(50_000))
    command = [*PROGRAM, "run", "cumsum", tmp_path / "x.npy"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as child:
        assert child.stdout.readline() == b"1.0\n"
        child.stdout.close()
        assert child.stderr.read() == b""


def test_a_terminal_gets_a_progress_bar(shell):
    screen, terminal = pty.openpty()
    command, shown = [*PROGRAM, "convert", "m.npy", "m.bin"], b""
    environment = {**os.environ, "TERM": "xterm"}
    with subprocess.Popen(
        command, stdout=subprocess.PIPE, stderr=terminal, env=environment
    ) as child:
        os.close(terminal)
        with contextlib.suppress(OSError):  # Linux ends a terminal's output with EIO.
            while chunk := os.read(screen, 4096):
                shown += chunk
        assert child.stdout.read() == b""
    os.close(screen)
    assert b"Writing m.bin" in shown and b"100%" in shown


@pytest.mark.parametrize(
    "line",
    [
        "run argamax {}",
        "run cumsum {} -o out.npy",
        "run cumsum {} -o out.bin",
        "run cummax {} -o out.npz",
        "run argamax {} --running -o out.npz",
        "run linear_recurrence {} --a 0.5 -o out.npy",
        "convert {} out.npy",
    ],
)
def test_a_mapped_file_streams(shell, line):
    x = np.broadcast_to(np.float32(1), 2**23)
    nd4jops.save("small.bin", x[: 2**18])
    nd4jops.save("large.bin", x)
    shell(line.format("small.bin") + " --threads 2" * line.startswith("run"))  # Compiles.
    tracemalloc.start()
    try:
        shell(line.format("large.bin") + " --threads 2" * line.startswith("run"))
        assert tracemalloc.get_traced_memory()[1] < x.size * x.itemsize / 4
    finally:
        tracemalloc.stop()


def test_a_pipeline_refuses_a_bad_output_before_it_starts_java(shell):
    assert "does not tell the format" in shell("pipeline model.fb m.npy -o out.what", status=2)
