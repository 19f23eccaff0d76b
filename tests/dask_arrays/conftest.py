import dask
import pytest

from nd4jops._backends.dask import graphs


@pytest.fixture(scope="module")
def small_graphs():
    """The synchronous scheduler, and deep trees from few chunks."""
    with dask.config.set(scheduler="synchronous"), pytest.MonkeyPatch.context() as patch:
        patch.setattr(graphs, "FAN_IN", 2)
        yield
