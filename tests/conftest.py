import gc
import os
import signal
import threading

import pytest
import pytest_timeout
from hypothesis import HealthCheck, settings
from hypothesis.internal.conjecture import providers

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
# Hypothesis also draws numbers from whichever of our modules are imported, so a test's examples
# would depend on what its worker ran before. It has no setting for that.
providers.is_local_module_file = lambda path: False

# ND4J's threads would spin between calls, which is many times slower while the cores are shared.
os.environ.setdefault("OMP_WAIT_POLICY", "passive")
# One of ND4J's faults shows only when it has two threads.
os.environ.pop("OMP_NUM_THREADS", None)
# For the tests that import ONNX Runtime before nd4jops does.
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")

# A background job starts with SIGINT ignored, and its children would inherit that. A handler is not
# inherited, so with one that does nothing they get Ctrl-C, while pytest goes on ignoring it.
if signal.getsignal(signal.SIGINT) is signal.SIG_IGN:
    signal.signal(signal.SIGINT, lambda number, frame: None)

if os.name == "nt":  # These need terminals, users, signals or page protection as POSIX has them.
    collect_ignore = [
        "cli/test_process.py",
        "files/test_saving.py",
        "hard_use",
        "java/test_downloads.py",
    ]

_LAST_RESORT = pytest.StashKey[threading.Timer]()


@pytest.fixture(scope="module", autouse=True)
def restore_environment():
    """No file leaves variables to the next, as a Dask cluster would. Call it to restore sooner."""
    before = dict(os.environ)

    def restore():
        # Only what changed, since a JVM's threads may be reading the rest.
        for name in os.environ.keys() - before.keys():
            del os.environ[name]
        os.environ.update(before.items() - os.environ.items())

    yield restore
    restore()


def pytest_addoption(parser):
    parser.addoption("--no-skips", action="store_true", help="Fail if any test is skipped.")


def pytest_timeout_set_timer(item, settings):
    """The time limit is a signal, which fails one test and lets it end its children. A test that
    is stuck in Java never sees that, so a little later a thread ends the whole process."""
    timer = threading.Timer(1.1 * settings.timeout, pytest_timeout.timeout_timer, (item, settings))
    timer.daemon = True
    item.stash[_LAST_RESORT] = timer
    timer.start()


def pytest_timeout_cancel_timer(item):
    if timer := item.stash.get(_LAST_RESORT, None):
        timer.cancel()


def pytest_sessionfinish(session):
    reporter = session.config.pluginmanager.get_plugin("terminalreporter")
    if session.config.getoption("no_skips") and reporter and reporter.stats.get("skipped"):
        reporter.write_line("\nFAILED: --no-skips was given, and tests were skipped.", red=True)
        session.exitstatus = session.exitstatus or pytest.ExitCode.TESTS_FAILED


def pytest_collection_finish():
    """PyTorch, JAX and the rest are imported, and no full collection need walk them again."""
    gc.freeze()


def pytest_collection_modifyitems(items):
    """The slow files go first, so that no worker is left to run one alone at the end."""
    slow = "tests/test_", "tests/hard_use/", "tests/user/"
    items.sort(key=lambda item: not item.nodeid.startswith(slow))
