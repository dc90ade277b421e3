"""MCL against planted clusters, a dense statement of the process, and `mcl` itself."""

import shutil
import subprocess

import numba
import numpy as np
import pytest
from scipy import sparse
from scipy.sparse.csgraph import connected_components
from sklearn.metrics import adjusted_rand_score

from uniz_pipeline.clustering import markov, markov_cluster
from uniz_pipeline.clustering.abc import cluster_file, read_edges
from uniz_pipeline.clustering.budget import Budget
from uniz_pipeline.clustering.kernels.first_flow import link
from uniz_pipeline.clustering.kernels.flow import Neighbours, Pruning
from uniz_pipeline.clustering.kernels.prune import largest, power
from uniz_pipeline.errors import UniZError
from uniz_pipeline.tables.notes import noting_to

needs_mcl = pytest.mark.skipif(not shutil.which("mcl"), reason="mcl is not on the path")


def communities(nodes, noise, seed=0):
    """Groups of 25, and a share of edges that go anywhere, most often to a few hubs."""
    random = np.random.default_rng(seed)
    a = random.integers(nodes, size=7 * nodes)
    near = a // 25 * 25 + random.integers(25, size=len(a))
    far = random.permutation(nodes)[(nodes * random.random(len(a)) ** 2).astype(int)]
    b = np.where(random.random(len(a)) < noise, far, near)
    return sparse.coo_array((random.uniform(0.5, 3, len(a)), (a, b)), shape=(nodes, nodes))


def dense_mcl(matrix, inflation):
    flow = np.maximum(matrix.toarray(), matrix.toarray().T)
    np.fill_diagonal(flow, 0)
    np.fill_diagonal(flow, flow.max(axis=0))
    for _ in range(40):
        flow /= flow.sum(axis=0)
        flow = (flow @ flow) ** inflation
    return connected_components(flow > 1e-3, directed=False)[1]


def callable_(kernel):
    return numba.njit(kernel.py_func)


def run_mcl(source, target, *options):
    command = ["mcl", source, "--abc", *options, "-o", target]
    subprocess.run([str(part) for part in command], check=True, capture_output=True)


def labels_in(path):
    lines = enumerate(path.read_text().splitlines())
    return [at for _, at in sorted((name, at) for at, line in lines for name in line.split("\t"))]


def test_clusters_are_numbered_by_size_and_a_lone_node_has_its_own():
    matrix = sparse.block_diag([np.zeros((1, 1)), np.ones((3, 3)), np.ones((4, 4))]).tolil()
    matrix[3, 4] = 0.1
    assert markov_cluster(matrix).tolist() == [2, 1, 1, 1, 0, 0, 0, 0]


def test_a_node_between_two_clusters_is_in_one():
    path = sparse.diags_array(np.ones(4), offsets=1)
    assert markov_cluster(path).tolist() == [0, 0, 0, 1, 1]


def test_no_nodes():
    assert markov_cluster(sparse.csr_array((0, 0))).tolist() == []


def test_planted_clusters_come_back():
    labels = markov_cluster(communities(500, 0.05), 1.6)
    assert adjusted_rand_score(labels, np.arange(500) // 25) > 0.99


@pytest.mark.parametrize("inflation", [1.5, 2, 4])
@pytest.mark.parametrize("seed", range(3))
def test_pruning_changes_little(inflation, seed):
    matrix = communities(150, 0.2, seed)
    labels = markov_cluster(matrix, inflation)
    assert adjusted_rand_score(labels, dense_mcl(matrix, inflation)) > 0.98


def test_threads_direction_scale_and_loops_change_nothing():
    matrix = communities(1000, 0.3)
    expected = markov_cluster(matrix, threads=1)
    for same in (matrix, matrix.T, matrix * 2.0**900, matrix + 50 * sparse.eye_array(1000)):
        assert np.array_equal(markov_cluster(same, threads=3), expected)


@pytest.mark.parametrize("inflation", [1.5, 1000])
def test_weights_far_apart_keep_components_apart(inflation):
    part = communities(100, 0.3)
    part.data = 10.0 ** np.random.default_rng(0).uniform(-200, 200, part.nnz)
    labels = markov_cluster(sparse.block_diag([part, part]), inflation)
    assert not set(labels[:100]) & set(labels[100:])


def test_a_clique_or_a_star_larger_than_a_column_stays_whole(monkeypatch):
    assert not markov_cluster(
        sparse.coo_array(([1] * 3000, ([0] * 3000, range(3000))), (3000,) * 2)
    ).any()
    monkeypatch.setattr(markov, "PRUNING", Pruning(select=20, recover=30))
    assert not markov_cluster(sparse.csr_array(np.ones((100, 100)))).any()


def test_selection_finds_the_value_of_each_rank():
    values = (np.random.default_rng(0).random(200) ** 8).astype(np.float32).repeat(2)
    left, tally, threshold = np.empty(400, np.uint32), np.empty(256, np.uint32), callable_(largest)
    found = [threshold(values, 400, rank, left, tally) for rank in range(1, 401)]
    assert found == sorted(values, reverse=True)


@pytest.mark.parametrize("exponent", [1.01, 1.4, 3, 30])
def test_powers_are_nearly_exact(exponent):
    values = np.float32(np.geomspace(1e-5 ** (1 / exponent), 1, 300))
    raised, exponent = callable_(power), np.float32(exponent)
    exact = values.astype(float) ** float(exponent)
    assert [raised(value, exponent) for value in values] == pytest.approx(exact, rel=3e-6)


@pytest.mark.parametrize(
    ("matrix", "settings", "message"),
    [
        ([[0, -1], [1, 0]], {}, "row 0, column 1 holds -1"),
        ([[0, np.nan], [1, 0]], {}, "holds nan"),
        ([[0, np.inf], [1, 0]], {}, "holds inf"),
        ([[0, 1, 1]], {}, "square"),
        ([[1j]], {}, "real"),
        ([[1]], {"inflation": 1}, "above 1"),
        ([[1]], {"inflation": np.nan}, "above 1"),
        ([[1]], {"threads": 0}, "at least 1"),
        ([[1]], {"memory": "4GB"}, "number of bytes"),
        ([[1]], {"memory": 0}, "number of bytes"),
    ],
)
def test_refusals(matrix, settings, message):
    with pytest.raises(UniZError, match=message):
        markov_cluster(sparse.csr_array(matrix), **settings)


@needs_mcl
@pytest.mark.parametrize(("inflation", "least"), [(1.4, 0.95), (3, 0.99), (5, 0.99)])
def test_agreement_with_mcl(tmp_path, inflation, least):
    matrix = communities(1600, 0.3)  # more nodes than a column keeps
    edges, ours, theirs = (tmp_path / name for name in ("edges", "ours", "theirs"))
    np.savetxt(edges, np.column_stack([*matrix.coords, matrix.data]), fmt="%d %d %.3f")
    assert cluster_file(edges, ours, inflation, 1).clusters > 20
    run_mcl(edges, theirs, "-I", inflation)
    assert adjusted_rand_score(labels_in(ours), labels_in(theirs)) >= least


ODD = b"a b 1\nb a 3\na b 2\n# c d\n  # d e\n\nc d\ne e 5\nf g 0\nlone\nh i\tj\t2\tmore\nj\tk\t\n"


def test_an_edge_takes_its_largest_weight(tmp_path):
    (tmp_path / "edges").write_bytes(ODD)
    names, edges = read_edges(tmp_path / "edges", Budget.of(None))
    assert ",".join(names) == "a,b,c,d,e,f,g,h i,j,k"
    assert edges.weights.tolist() == [1, 3, 2, 1, 5, 0, 2, 1]
    graph = Neighbours(np.zeros(11, np.int64), np.empty(16, np.uint32), np.empty(16), np.zeros(10))
    link(edges, graph, np.empty(10, np.int64))
    assert graph.weights[: graph.starts[-1]].tolist() == [3, 3, 1, 1, 2, 2, 1, 1]


@needs_mcl
def test_the_file_is_the_one_that_mcl_writes(tmp_path):
    (tmp_path / "edges").write_bytes(ODD)
    assert cluster_file(tmp_path / "edges", tmp_path / "ours", 2, 1).clusters == 6
    run_mcl(tmp_path / "edges", tmp_path / "theirs")
    assert (tmp_path / "ours").read_bytes() == (tmp_path / "theirs").read_bytes()


@needs_mcl
@pytest.mark.parametrize(
    "text",
    [
        "a\tb\nb\t\tq\t1\nx\t y\t\t2\nz \t \tx\n\tlost\ta\n",
        "1,2 3,4\n3,4 5,6 2\n",
        "sp|P1|A sp|P2|B 3\nsp|P3|C sp|P2|B 1\n",
        "source target\ntarget a\nb c\n",
        "source target 2\na b 1\n",
    ],
)
def test_odd_lines_are_read_as_mcl_reads_them(tmp_path, text):
    (tmp_path / "edges").write_text(text)
    cluster_file(tmp_path / "edges", tmp_path / "ours", 2, 1)
    run_mcl(tmp_path / "edges", tmp_path / "theirs")
    assert (tmp_path / "ours").read_bytes() == (tmp_path / "theirs").read_bytes()


@pytest.mark.parametrize("header", ["Source\tTarget", "from to weight", "FromNodeId ToNodeId"])
def test_a_header_and_a_lone_name_are_skipped_aloud(tmp_path, header):
    (tmp_path / "edges").write_text(f"# made by hand\n{header}\na b\nlone\nb c 2\n")
    said = []
    with noting_to(said.append):
        names, edges = read_edges(tmp_path / "edges", Budget.of(None))
    assert (names.to_list(), edges.weights.tolist()) == (["a", "b", "c"], [1, 2])
    assert said == [
        "Skipped line 2, which is a header.",
        "Skipped 1 line without two names. The first is line 4.",
    ]


@pytest.mark.parametrize(
    ("text", "written"), [(b"", b""), (b"\xef\xbb\xbfa\t\xe9\r\n\xe9\ta\r\n", b"a\t\xe9\n")]
)
def test_empty_and_windows_files(tmp_path, text, written):
    (tmp_path / "edges").write_bytes(text)
    cluster_file(tmp_path / "edges", tmp_path / "out", 2, None)
    assert (tmp_path / "out").read_bytes() == written


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (b"a b\na c -1\n", "line 2"),
        (b"from to weight\n", "`weight`"),
        (b"a,b,1\n", "two names"),
        (b"a\nb\n", "two names"),
        (b"Ann,Bo,9\nDi,Fay Wold,9\n", "`,` between"),
        (b"Ann, Bo\nBo, Cy\n", "`,` between"),
        (b"from;to\nAnn Moss;Bo\n", "`;` between"),
        ("a b".encode("utf-16"), "UTF-16"),
        (None, "Cannot read"),
    ],
)
def test_a_bad_file_leaves_the_target_as_it_was(tmp_path, text, message):
    if text:
        (tmp_path / "edges").write_bytes(text)
    (tmp_path / "out").write_text("before")
    with pytest.raises(UniZError, match=message):
        cluster_file(tmp_path / "edges", tmp_path / "out", 2, 1)
    assert (tmp_path / "out").read_text() == "before"


def test_the_edges_are_never_overwritten(tmp_path):
    (tmp_path / "edges").write_text("a b 2\n")
    with pytest.raises(UniZError, match="overwrite"):
        cluster_file(tmp_path / "edges", tmp_path / "edges", 2, 1)


def test_a_flow_that_never_settles_is_stopped(monkeypatch):
    rounds = []
    fit = markov._next_flow

    def restless(flow, after, plan, buffers):
        rounds.append(fit(flow, after, plan, buffers))
        plan.chaos[:] = 1

    monkeypatch.setattr(markov, "_next_flow", restless)
    markov_cluster(sparse.csr_array(np.ones((3, 3))))
    assert len(rounds) == 2
