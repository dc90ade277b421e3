"""MCL within a memory budget: from Python, from the command and in a project."""

import re
import tracemalloc

import numpy as np
import pytest
from click.testing import CliRunner
from projects import write_settings
from scipy import sparse
from sklearn.metrics import adjusted_rand_score

from uniz_pipeline import build_defs, machine
from uniz_pipeline.cli import app
from uniz_pipeline.clustering import markov, markov_cluster, markov_clustering
from uniz_pipeline.clustering.abc import PROGRAM
from uniz_pipeline.clustering.budget import column_limit
from uniz_pipeline.errors import UniZError
from uniz_pipeline.machine import parse_size

NODES = 2000
TIGHT = 9_000_000


@pytest.fixture(scope="module")
def graph():
    random = np.random.default_rng(0)
    a, far = random.integers(NODES, size=(2, 8 * NODES))
    near = a // 25 * 25 + random.integers(25, size=len(a))
    b = np.where(random.random(len(a)) < 0.2, far, near)
    return sparse.coo_array((np.ones(len(a)), (a, b)), shape=(NODES, NODES))


def test_a_smaller_budget_drops_more_and_keeps_the_clusters(graph):
    free, *tight = (markov_clustering(graph, 1.5, memory=m) for m in (None, 2 * TIGHT, TIGHT))
    assert free.note is None
    assert free.dropped == 0 < tight[0].dropped < tight[1].dropped < 0.5
    assert adjusted_rand_score(free.labels, tight[1].labels) > 0.95


@pytest.mark.parametrize("memory", [TIGHT, 3 * TIGHT])
def test_the_budget_holds_at_any_thread_count(graph, memory):
    alone = markov_clustering(graph, 1.5, threads=1, memory=memory)
    tracemalloc.start()
    found = markov_clustering(graph, 1.5, threads=8, memory=memory)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak <= memory
    assert found.dropped == alone.dropped
    assert np.array_equal(found.labels, alone.labels)


def test_a_wrong_forecast_is_made_good(graph, monkeypatch):
    monkeypatch.setattr(markov, "MARGIN", 10)
    monkeypatch.setattr(markov.Budget, "allocate", lambda *_: (60 * NODES, 4))
    one, four = (markov_clustering(graph, 1.5, threads=threads) for threads in (1, 4))
    assert one.dropped == four.dropped > 0
    assert np.array_equal(one.labels, four.labels)
    assert adjusted_rand_score(one.labels, np.arange(NODES) // 25) > 0.9


def test_the_default_budget_says_when_it_bites(graph, monkeypatch):
    monkeypatch.setattr(machine, "memory", lambda: 2 * TIGHT)
    with pytest.warns(UserWarning, match=r"within 9 MB.*% of the flow"):
        assert len(markov_cluster(graph, 1.5)) == NODES


def test_a_refusal_names_a_budget_that_is_enough(graph):
    with pytest.raises(UniZError, match="1 MB is too small: a graph of 2,000 nodes") as refusal:
        markov_cluster(graph, memory=1e6)
    enough = parse_size(re.search(r"at least (\S+ .B)", str(refusal.value))[1])
    assert len(markov_clustering(graph, memory=enough).labels) == NODES


def test_the_command_reports_or_refuses(graph, tmp_path):
    np.savetxt(tmp_path / "edges", np.column_stack(graph.coords), fmt="%d")

    def run(memory):
        words = ["-C", str(tmp_path), "cluster", "edges", "-I", "1.5", "-o", "out"]
        return CliRunner().invoke(app, [*words, "--memory", memory], catch_exceptions=False)

    with pytest.raises(UniZError, match="too small"):
        run("1MB")
    assert not (tmp_path / "out").exists()
    assert "% of the flow" in run(str(PROGRAM + TIGHT)).stderr
    assert re.fullmatch(r"\d+ clusters\n", run("4GB").stderr)


def test_only_a_given_budget_enters_the_version_of_the_clusters(tmp_path, monkeypatch):
    def version(**given):
        write_settings(tmp_path, {"libraries": {"ml": {"documents": "*.md"} | given}})
        specs = build_defs(tmp_path).resolve_all_asset_specs()
        return next(spec.code_version for spec in specs if spec.key.path[1] == "markov_clusters")

    default = version()
    monkeypatch.setattr(machine, "memory", lambda: TIGHT)
    assert version() == default
    assert version(cluster_memory="4GB") == version(cluster_memory=4 * 10**9) != default
    with pytest.raises(UniZError, match="not a size"):
        version(cluster_memory="plenty")


def test_sizes():
    assert list(map(parse_size, ["1.5 GiB", "500m", "12"])) == [3 * 2**29, 5 * 10**8, 12]
    for wrong in ("", "0GB", "-1GB", "4 GBs", "nan"):
        with pytest.raises(UniZError, match="not a size"):
            parse_size(wrong)


@pytest.mark.parametrize("seed", range(5))
def test_columns_are_cut_no_shorter_than_they_must_be(seed):
    sizes = np.random.default_rng(seed).geometric(0.02, 300).astype(np.uint32)
    most = column_limit(sizes, 30)
    assert np.minimum(sizes, most).mean() <= 30 < np.minimum(sizes, most + 1).mean()
