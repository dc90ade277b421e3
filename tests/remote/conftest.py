import pytest


@pytest.fixture(scope="module")
def cluster():
    """A real scheduler and two worker processes on loopback. A killed worker is replaced."""
    distributed = pytest.importorskip("distributed")
    import dask

    # By default each process looks at itself a hundred times a second.
    idle = {
        "distributed.worker.profile.enabled": False,
        "distributed.admin.tick.interval": "1s",
        "distributed.admin.system-monitor.interval": "5s",
        "distributed.admin.system-monitor.gil.enabled": False,
        "distributed.worker.memory.monitor-interval": "2s",
    }
    local = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
    with (
        dask.config.set(idle),
        distributed.LocalCluster(n_workers=2, threads_per_worker=1, **local) as cluster,
    ):
        yield cluster
