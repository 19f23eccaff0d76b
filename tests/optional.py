"""PyTorch and JAX take gigabytes, so the tests that need them are skipped where they are absent."""

import functools

import pytest

DEVICE_LIBRARIES = ("torch", "jax")

#: Imports one of those, or else skips the test or the file that asks for it.
device_library = functools.partial(
    pytest.importorskip,
    reason="it needs PyTorch or JAX. To run it: pip install -e '.[test-devices]'",
    exc_type=ModuleNotFoundError,
)
