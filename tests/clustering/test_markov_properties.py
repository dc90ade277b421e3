"""What must hold of MCL on any graph and any edge file, on seeded random ones."""

import os
import random
import re
import threading

import numpy as np
import pytest
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from uniz_pipeline.clustering import abc, markov, markov_cluster
from uniz_pipeline.clustering.abc import read_edges
from uniz_pipeline.clustering.budget import Budget
from uniz_pipeline.clustering.kernels.flow import Flow, Pruning
from uniz_pipeline.errors import InputError, UniZError


def any_graph(seed):
    draw = np.random.default_rng(seed)
    nodes = int(draw.integers(1, 700))
    a, b = (nodes * draw.random((2, draw.integers(8 * nodes))) ** draw.uniform(1, 4)).astype(int)
    return sparse.coo_array((draw.lognormal(0, seed % 4, len(a)), (a, b)), shape=(nodes, nodes))


def dense(flow: Flow):
    matrix = np.zeros((len(flow.sizes),) * 2)
    for column, (start, size) in enumerate(zip(flow.starts, flow.sizes, strict=True)):
        entries = flow.entries[start : start + size]
        matrix[entries.astype(np.uint32), column] = np.uint32(entries >> 32).view(np.float32)
    return matrix


@pytest.mark.parametrize("seed", range(20))
def test_clusters_are_in_order_and_within_components_at_any_thread_count(seed):
    graph, inflation = any_graph(seed), [1.2, 1.4, 2, 3, 7][seed % 5]
    labels = markov_cluster(graph, inflation, threads=1)
    assert np.array_equal(labels, markov_cluster(graph.T, inflation, threads=3))
    sizes = np.bincount(labels)
    assert sizes.all()
    assert (np.diff(sizes) <= 0).all()
    parts = connected_components(graph, directed=False)[1]
    assert len(set(zip(labels, parts, strict=True))) == len(sizes)


@pytest.mark.parametrize("overlap", [0.0, np.inf], ids=["in groups", "one by one"])
@pytest.mark.parametrize("seed", range(4))
def test_each_round_is_the_dense_one(seed, overlap, monkeypatch):
    pruning = Pruning(select=40, recover=40, mass=2.0, faint=1e-12, product=1e-20, overlap=overlap)
    fit = markov._next_flow

    def checked(flow, after, *rest):
        fit(flow, after, *rest)
        squared, made = np.linalg.matrix_power(dense(flow), 2), dense(after)
        kept = np.where(made > 0, squared, 0)
        assert np.allclose(made, kept**1.7 / (kept**1.7).sum(axis=0), rtol=1e-3, atol=1e-7)
        assert np.allclose(kept.sum(axis=0), np.sort(squared, axis=0)[-40:].sum(axis=0), atol=1e-4)
        assert after.sizes.max() <= 40

    monkeypatch.setattr(markov, "PRUNING", pruning)
    monkeypatch.setattr(markov, "_next_flow", checked)
    markov_cluster(any_graph(seed).tocsr()[:140, :140], 1.7)


def plain_reading(text):
    numbers, edges = {}, []
    for line in text.split(b"\n"):
        fields = re.split(b"\t[ \t]*", line.rstrip(b"\r")) if b"\t" in line else line.split()
        if line.lstrip()[:1] not in b"#" and len(fields) > 1 and all(fields[:2]):
            weight = float(fields[2]) if len(fields) > 2 and fields[2].strip() else 1
            edges.append((*(numbers.setdefault(name, len(numbers)) for name in fields[:2]), weight))
    return list(numbers), edges


@pytest.mark.parametrize("seed", range(5))
def test_the_parser_reads_as_python_does(seed, tmp_path, monkeypatch):
    monkeypatch.setattr(abc, "BATCH", 10_000)
    draw, lines = random.Random(seed), []
    weights = ["", " ", "7", ".5", "2.", "1E3", "1e-7", "+2", "1e-300", " 3 ", "9" * 30]
    while len(lines) < 3000:
        names = ["".join(draw.choices("aaaaaab#é ", k=draw.randrange(20))) for _ in "ab"]
        fields = [*names, draw.choice([*weights, repr(draw.random())]), "more"]
        line = draw.choice(["\t", " ", "  "]).join(fields[: draw.randrange(5)])
        line = (line + draw.choice(["", "\r"])).encode()
        try:
            plain_reading(line)
        except ValueError:
            continue
        lines.append(line)
    (tmp_path / "edges").write_bytes(b"\n".join(lines))
    names, edges = read_edges(tmp_path / "edges", Budget.of(None))
    expected_names, expected = plain_reading(b"\n".join(lines))
    assert [name.encode(abc.ENCODING) for name in names] == expected_names
    assert np.allclose(np.column_stack(edges[1:]), expected, rtol=1e-15, atol=0)


@pytest.mark.parametrize("weight", [".", "1e", "e1", "1.2.3", "1e999", "1x", "nan", "1e+", "1_0"])
@pytest.mark.parametrize("batch", [3, 1000])
def test_a_weight_that_is_nearly_a_number(weight, batch, tmp_path, monkeypatch):
    monkeypatch.setattr(abc, "BATCH", batch)
    (tmp_path / "edges").write_text(f"a b\n\nb c {weight}")
    with pytest.raises(InputError, match="line 3"):
        read_edges(tmp_path / "edges", Budget.of(None))


def test_edges_from_a_pipe(tmp_path):
    os.mkfifo(tmp_path / "edges")
    threading.Thread(target=(tmp_path / "edges").write_text, args=["a b 2\n" * 50_000]).start()
    assert read_edges(tmp_path / "edges", Budget.of(None))[1].weights.sum() == 100_000


@pytest.mark.parametrize(
    ("text", "what"),
    [("a" * 10**6, "reading"), ("a b\n" * 30_000, "the graph in")],
    ids=["line", "edges"],
)
def test_a_file_too_large_for_the_budget_is_refused_while_it_is_read(text, what, tmp_path):
    (tmp_path / "edges").write_text(text)
    with pytest.raises(UniZError, match=f"too small: {what}"):
        read_edges(tmp_path / "edges", Budget(2 * 10**6))
