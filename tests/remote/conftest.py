import pytest


@pytest.fixture(scope="module")
def cluster():
    """A real scheduler and two worker processes on loopback. A killed worker is replaced."""
    distributed = pytest.importorskip("distributed")
    import dask

    local = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
    with (
        dask.config.set({"distributed.worker.profile.enabled": False}),  # it polls every 10 ms
        distributed.LocalCluster(n_workers=2, threads_per_worker=1, **local) as cluster,
    ):
        yield cluster
