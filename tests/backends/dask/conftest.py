import dask
import pytest

from nd4jops._backends.dask import graphs


@pytest.fixture(scope="module")
def small_graphs():
    """The synchronous scheduler, deep trees from few chunks, and both ways to pass a carry."""
    with dask.config.set(scheduler="synchronous"), pytest.MonkeyPatch.context() as patch:
        patch.setattr(graphs, "FAN_IN", 2)
        patch.setattr(graphs, "LONG_CHUNK", 2)
        yield
