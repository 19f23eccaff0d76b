import os

from hypothesis import HealthCheck, settings

# Seeded, and with no deadline, since the first example of a test may compile a kernel.
settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=int(os.environ.get("ND4JOPS_TEST_EXAMPLES", "100")),
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")


def pytest_collection_modifyitems(items):
    """The slow files go first, so that no worker is left to run one alone at the end."""
    slow = "tests/test_wheel.py", "tests/test_manual.py", "tests/hard_use/", "tests/user/"
    items.sort(key=lambda item: not item.nodeid.startswith(slow))
